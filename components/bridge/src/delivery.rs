//! What the network hands to the component at a step, and its form in a recording.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Recorder, Result, Text, Time};

pub(crate) enum Arrival {
    Joined(Text),
    Message(Text, Vec<u8>),
    Left(Text),
    Trouble(Trouble),
}

/// What went wrong over some time.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Trouble {
    /// Messages that a slow peer was not sent.
    pub unsent: u64,
    /// Messages of a peer that never came whole, or came faster than they were taken.
    pub lost: u64,
    pub garbled: u64,
    pub refused: u64,
    pub disconnects: u64,
    /// The latest, in words.
    pub problem: String,
}

impl Trouble {
    /// Keeps a problem's words, which may be a peer's, short and harmless to a terminal.
    pub fn note(&mut self, problem: impl ToString) {
        self.problem = printable(&problem.to_string());
    }

    pub fn add(&mut self, more: Self) {
        let own = [&mut self.unsent, &mut self.lost, &mut self.garbled, &mut self.refused, &mut self.disconnects];
        let counts = [more.unsent, more.lost, more.garbled, more.refused, more.disconnects];
        own.into_iter().zip(counts).for_each(|(own, count)| *own = own.saturating_add(count));
        if !more.problem.is_empty() {
            self.note(more.problem);
        }
    }
}

pub(crate) fn printable(text: &str) -> String {
    text.chars().filter(|it| !it.is_control()).take(300).collect()
}

const JOINED: u8 = 1;
const MESSAGE: u8 = 2;
const LEFT: u8 = 3;
const TROUBLE: u8 = 4;

impl Arrival {
    /// About the bytes that it takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + if let Self::Message(_, bytes) = self { bytes.len() } else { 0 }
    }

    pub fn record(&self, time: Time, recorder: &mut Recorder) -> Result<()> {
        match self {
            Self::Joined(peer) => recorder.record(time, JOINED, &[peer.as_bytes()]),
            Self::Message(peer, bytes) => recorder.record(time, MESSAGE, &[peer.as_bytes(), b"\n", bytes]),
            Self::Left(peer) => recorder.record(time, LEFT, &[peer.as_bytes()]),
            Self::Trouble(trouble) => {
                recorder.record(time, TROUBLE, &[&serde_json::to_vec(trouble).map_err(Error::new)?])
            }
        }
    }

    pub fn recorded(kind: u8, mut bytes: Vec<u8>) -> Result<Self> {
        let damaged = || Error::new("the recording is damaged").in_setting("replay");
        if kind == TROUBLE {
            return serde_json::from_slice(&bytes).map(Self::Trouble).map_err(|_| damaged());
        }
        let end = bytes.iter().position(|&byte| byte == b'\n').unwrap_or(bytes.len());
        let peer: Text = std::str::from_utf8(&bytes[..end]).map_err(|_| damaged())?.into();
        bytes.drain(..bytes.len().min(end + 1));
        match kind {
            JOINED => Ok(Self::Joined(peer)),
            MESSAGE => Ok(Self::Message(peer, bytes)),
            LEFT => Ok(Self::Left(peer)),
            _ => Err(damaged()),
        }
    }
}
