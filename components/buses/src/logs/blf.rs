//! Vector's binary logs: a head, and then containers whose contents join into one stream of objects.

use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Result, SizeLimit};

use super::{Record, SIZE_LIMIT, civil};
use crate::frame::{Frame, LARGEST_ID};

const FILE_MARK: &[u8] = b"LOGG";
const OBJECT_MARK: &[u8] = b"LOBJ";
const HEAD_SIZE: usize = 144;
const CONTAINER_SIZE: usize = 128 << 10;
const LIMIT: SizeLimit = SizeLimit { what: "a log", least: 64 << 20, most: SIZE_LIMIT, advice: "split it" };

/// The types of object.
const CAN_MESSAGE: u32 = 1;
const CAN_ERROR: u32 = 2;
const CONTAINER: u32 = 10;
const CAN_ERROR_EXT: u32 = 73;
const CAN_MESSAGE_2: u32 = 86;
const CAN_FD_MESSAGE: u32 = 100;
const CAN_FD_MESSAGE_64: u32 = 101;
const CAN_FD_ERROR_64: u32 = 104;

/// A little-endian number of up to eight bytes.
fn field(bytes: &[u8], at: usize, size: usize) -> Option<u64> {
    Some(bytes.get(at..at + size)?.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
}

/// Takes the type and bytes of the first object, after any padding. `None` if it is incomplete.
fn take_object<'a>(stream: &mut &'a [u8]) -> Result<Option<(u32, &'a [u8])>> {
    let Some(start) = (0..8).find(|&start| stream.get(start..).is_some_and(|rest| rest.starts_with(OBJECT_MARK)))
    else {
        return if stream.len() < 12 { Ok(None) } else { Err(Error::new("an object lacks its mark")) };
    };
    let (Some(size), Some(kind)) = (field(stream, start + 8, 4), field(stream, start + 12, 4)) else { return Ok(None) };
    if size < 16 {
        return Err(Error::new("an object is smaller than its head"));
    }
    let Some((object, rest)) = stream[start..].split_at_checked(size as usize) else { return Ok(None) };
    *stream = rest;
    Ok(Some((kind as u32, object)))
}

pub(super) fn read(path: &Path) -> Result<Vec<Record>> {
    let file = LIMIT.read(path, std::fs::File::open(path).map_err(|error| Error::file(path, error))?, SIZE_LIMIT)?;
    let body = field(&file, 4, 4).and_then(|size| file.get(size as usize..)).filter(|_| file.starts_with(FILE_MARK));
    let mut outer = body.ok_or_else(|| Error::file(path, "it does not begin as a BLF does"))?;
    let (mut records, mut inner, mut allowance) = (Vec::new(), Vec::new(), LIMIT.allowance(file.len() as u64));
    loop {
        let offset = file.len() - outer.len();
        let damaged =
            |error: Error| Error::file(path, format!("it is damaged after byte {offset}: {}", error.message()));
        let Some((kind, object)) = take_object(&mut outer).map_err(damaged)? else {
            let is_whole = outer.len() < 8 && inner.len() < 8;
            return if is_whole { Ok(records) } else { Err(damaged(Error::new("it is cut short"))) };
        };
        let content = match (kind, field(object, 16, 2), object.get(32..)) {
            (CONTAINER, Some(0), Some(stored)) => stored.to_vec(),
            (CONTAINER, Some(2), Some(packed)) => LIMIT.read(path, ZlibDecoder::new(packed), allowance)?,
            (CONTAINER, ..) => return Err(damaged(Error::new("a container is packed in an unknown way"))),
            _ => object.to_vec(),
        };
        allowance = allowance.saturating_sub(content.len() as u64);
        inner.extend(content);
        let mut stream = &inner[..];
        while let Some((kind, object)) = take_object(&mut stream).map_err(damaged)? {
            records.extend(record(kind, object).ok_or_else(|| damaged(Error::new("a frame's object is invalid")))?);
        }
        inner.drain(..inner.len() - stream.len());
    }
}

/// `None` if it is invalid, and `Some(None)` if it is no frame.
fn record(kind: u32, object: &[u8]) -> Option<Option<Record>> {
    let body = object.get(field(object, 4, 2)? as usize..)?;
    let number = |at, size| field(body, at, size);
    let frame = |data_at: usize, len: u64, [remote, fd, brs, esi]: [bool; 4], code: u64| {
        let (id, data) = (number(4, 4)?, body.get(data_at..data_at + if remote { 0 } else { len as usize })?);
        let mut frame = Frame::new((id as u32 & LARGEST_ID).into(), id >> 31 != 0, data).ok()?.as_fd(fd, brs);
        frame.esi = frame.fd && esi;
        Some(if remote && !fd { frame.as_remote(code as u8) } else { frame })
    };
    let (channel, frame) = match kind {
        CAN_MESSAGE | CAN_MESSAGE_2 => (
            number(0, 2)?,
            Some(frame(8, number(3, 1)?.min(8), [number(2, 1)? & 0x80 != 0, false, false, false], number(3, 1)?)?),
        ),
        CAN_FD_MESSAGE => {
            let (flags, remote) = (number(13, 1)?, number(2, 1)? & 0x80 != 0);
            (
                number(0, 2)?,
                Some(frame(
                    20,
                    number(14, 1)?,
                    [remote && flags & 1 == 0, flags & 1 != 0, flags & 2 != 0, flags & 4 != 0],
                    number(3, 1)?,
                )?),
            )
        }
        CAN_FD_MESSAGE_64 => {
            let [remote, fd, brs, esi] =
                [0x10, 0x1000, 0x2000, 0x4000].map(|flag| number(12, 4).is_some_and(|flags| flags & flag != 0));
            (number(0, 1)?, Some(frame(40, number(2, 1)?, [remote && !fd, fd, brs, esi], number(1, 1)?)?))
        }
        CAN_ERROR | CAN_ERROR_EXT => (number(0, 2)?, None),
        CAN_FD_ERROR_64 => (number(0, 1)?, None),
        _ => return Some(None),
    };
    let unit = if field(object, 16, 4)? == 1 { 10_000 } else { 1 };
    let time = i64::try_from(field(object, 24, 8)?).ok()?.checked_mul(unit)?;
    Some(Some(Record { time, channel: channel.to_string().into(), frame }))
}

fn put(out: &mut Vec<u8>, fields: &[(u64, usize)]) {
    fields.iter().for_each(|(value, size)| out.extend(&value.to_le_bytes()[..*size]));
}

/// Gathers objects into containers.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Packer {
    waiting: Vec<u8>,
    objects: u64,
    /// The containers' bytes, as they are and as they would be unpacked.
    packed: u64,
    unpacked: u64,
    last: i64,
}

impl Packer {
    pub fn head(&self, start: i64) -> Vec<u8> {
        let (mut head, size) = (FILE_MARK.to_vec(), HEAD_SIZE as u64);
        // The application is unknown, and the format's version is 2.6.8.1.
        put(
            &mut head,
            &[
                (size, 4),
                (0, 4),
                (0x0108_0602, 4),
                (size + self.packed, 8),
                (size + self.unpacked, 8),
                (self.objects, 4),
                (0, 4),
            ],
        );
        for time in [start, start + self.last].map(civil) {
            let day =
                [time.year(), time.month().into(), time.weekday().to_sunday_zero_offset().into(), time.day().into()];
            let parts = day.into_iter().chain([
                time.hour().into(),
                time.minute().into(),
                time.second().into(),
                time.millisecond(),
            ]);
            head.extend(parts.flat_map(i16::to_le_bytes));
        }
        head.resize(HEAD_SIZE, 0);
        head
    }

    pub fn add(
        &mut self,
        time: i64,
        frame: Option<&Frame>,
        bits: u32,
        nanos: i64,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let (mut body, bits, nanos) = (Vec::with_capacity(104), u64::from(bits), nanos as u64);
        let kind = match frame {
            Some(frame @ Frame { fd: true, .. }) => {
                let flags = 0x1000 | u64::from(frame.brs) << 13 | u64::from(frame.esi) << 14;
                put(
                    &mut body,
                    &[
                        (1, 1),
                        (frame.dlc().into(), 1),
                        (frame.len.into(), 1),
                        (0, 1),
                        (frame.key().into(), 4),
                        (nanos, 4),
                        (flags, 4),
                    ],
                );
                put(&mut body, &[(0, 8), (0, 8), (bits, 2), (0, 2), (0, 4)]);
                body.extend(&frame.padded()[..usize::from(frame.len).next_multiple_of(4)]);
                CAN_FD_MESSAGE_64
            }
            Some(frame) => {
                put(
                    &mut body,
                    &[(1, 2), (u64::from(frame.remote) << 7, 1), (frame.len.into(), 1), (frame.key().into(), 4)],
                );
                body.extend(&frame.padded()[..8]);
                put(&mut body, &[(nanos, 4), (bits, 1), (0, 3)]);
                CAN_MESSAGE_2
            }
            None => {
                put(&mut body, &[(1, 2), (0, 6), (0, 8), (0, 8), (0, 8)]);
                CAN_ERROR_EXT
            }
        };
        self.waiting.extend(OBJECT_MARK);
        // Its time is in nanoseconds.
        put(
            &mut self.waiting,
            &[(32, 2), (1, 2), (32 + body.len() as u64, 4), (kind.into(), 4), (2, 4), (0, 4), (time as u64, 8)],
        );
        self.waiting.extend(body);
        (self.objects, self.last) = (self.objects + 1, time);
        if self.waiting.len() >= CONTAINER_SIZE { self.pack(out) } else { Ok(()) }
    }

    pub fn pack(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&self.waiting)?;
        let (packed, before) = (encoder.finish()?, out.len());
        let size = 32 + packed.len();
        out.extend(OBJECT_MARK);
        put(out, &[(16, 2), (1, 2), (size as u64, 4), (CONTAINER.into(), 4), (2, 8), (self.waiting.len() as u64, 8)]);
        out.extend(packed);
        // Readers skip this many bytes, and not up to a multiple of four.
        out.resize(out.len() + size % 4, 0);
        self.packed += (out.len() - before) as u64;
        self.unpacked += 32 + std::mem::take(&mut self.waiting).len() as u64;
        Ok(())
    }
}
