//! Frames: the same over TCP, where they follow each other, and over UDP, where each is a datagram.

use serde::{Deserialize, Serialize};

use crate::Mode;
use crate::token::{Key, TAG};

const MAGIC: &[u8; 4] = b"SBRD";
pub(crate) const VERSION: u8 = 1;
pub(crate) const HEAD: usize = 24;
/// Enough for a table of 250,000 vehicles.
pub(crate) const LARGEST_MESSAGE: usize = 32 << 20;
/// The payload of any frame from someone who has not been admitted.
pub(crate) const LARGEST_GREETING: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Hello = 1,
    Welcome,
    Refuse,
    Ping,
    Data,
    Again,
    Bye,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Head {
    pub kind: Kind,
    pub number: u64,
    pub part: u16,
    pub parts: u16,
}

pub(crate) struct Frame<'a> {
    pub head: Head,
    pub payload: &'a [u8],
    signed: &'a [u8],
    tag: &'a [u8],
}

/// The payload of `Hello` and `Welcome`, in JSON.
#[derive(Serialize, Deserialize)]
pub(crate) struct Greeting {
    pub name: String,
    pub mode: Mode,
    /// Empty from a side that has no token.
    #[serde(default)]
    pub nonce: String,
}

impl Head {
    pub fn new(kind: Kind, number: u64) -> Self {
        Self { kind, number, part: 0, parts: 1 }
    }

    /// Appends the frame with this head.
    pub fn write(self, payload: &[u8], key: Option<&Key>, bytes: &mut Vec<u8>) {
        let start = bytes.len();
        bytes.extend(MAGIC);
        bytes.extend([VERSION, self.kind as u8, if key.is_some() { TAG as u8 } else { 0 }, 0]);
        bytes.extend(self.number.to_le_bytes());
        bytes.extend([self.part, self.parts].map(u16::to_le_bytes).as_flattened());
        bytes.extend((payload.len() as u32).to_le_bytes());
        bytes.extend_from_slice(payload);
        let tag = key.map(|key| key.tag(&bytes[start..]));
        bytes.extend(tag.iter().flatten());
    }
}

impl<'a> Frame<'a> {
    /// The frame at the start of `bytes`, if it is all there. Its payload may be `largest` at most.
    pub fn read(bytes: &'a [u8], largest: usize) -> Result<Option<Self>, String> {
        use Kind::*;
        if !MAGIC.starts_with(&bytes[..bytes.len().min(4)]) {
            return Err("it sent bytes that are no frame".into());
        }
        let Some(head) = bytes.first_chunk::<HEAD>() else { return Ok(None) };
        let [_, _, _, _, version, kind, tag, _, number @ .., p0, p1, n0, n1, l0, l1, l2, l3] = *head;
        if version != VERSION {
            return Err(format!("one side speaks version {version} of the format, and the other version {VERSION}"));
        }
        let kind = [Hello, Welcome, Refuse, Ping, Data, Again, Bye].into_iter().find(|&known| known as u8 == kind);
        let (part, parts) = (u16::from_le_bytes([p0, p1]), u16::from_le_bytes([n0, n1]));
        let Some(kind) = kind.filter(|_| part < parts && [0, TAG].contains(&tag.into())) else {
            return Err("it sent a frame with a faulty head".into());
        };
        let length = u32::from_le_bytes([l0, l1, l2, l3]) as usize;
        if length > largest {
            return Err(format!("it sent a frame of {length} bytes, over the limit of {largest}"));
        }
        let Some(whole) = bytes.get(..HEAD + length + usize::from(tag)) else { return Ok(None) };
        let (signed, tag) = whole.split_at(HEAD + length);
        let head = Head { kind, number: u64::from_le_bytes(number), part, parts };
        Ok(Some(Self { head, payload: &signed[HEAD..], signed, tag }))
    }

    pub fn len(&self) -> usize {
        self.signed.len() + self.tag.len()
    }

    pub fn is_signed_by(&self, key: Option<&Key>) -> bool {
        key.is_none_or(|key| key.verifies(self.signed, self.tag))
    }
}

/// Whether a bridge may be called so. Its name becomes part of ids and of errors.
pub(crate) fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it))
}
