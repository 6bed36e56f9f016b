//! A real adapter on a serial port, which speaks Lawicel's SLCAN with the usual additions for CAN FD.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use simbraid_engine::{Error, Result};
use simbraid_serial::{Heard, Line, Listener, Talker};

use crate::frame::{Frame, LENGTHS, from_hex, to_hex};

/// In kbit/s, by the digit of the command `S`.
const BITRATES: [f64; 9] = [10.0, 20.0, 50.0, 100.0, 125.0, 250.0, 500.0, 800.0, 1000.0];
/// A letter, an id, a length code and 64 bytes, and a time stamp.
const LONGEST_LINE: usize = 1 + 8 + 1 + 128 + 4;
/// Adapters on USB ignore it.
const BAUD: u32 = 115_200;

pub(crate) fn bitrate_code(bitrate: f64) -> Result<usize> {
    let code = BITRATES.iter().position(|rate| rate * 1e3 == bitrate);
    code.ok_or_else(|| Error::new("SLCAN has 10, 20, 50, 100, 125, 250, 500, 800 and 1000 kbit/s"))
}

pub(crate) fn encode(frame: &Frame) -> String {
    let letter = [(frame.remote, 'r'), (frame.brs, 'b'), (frame.fd, 'd')]
        .into_iter()
        .find(|kind| kind.0)
        .map_or('t', |kind| kind.1);
    let (letter, digits) = if frame.extended { (letter.to_ascii_uppercase(), 8) } else { (letter, 3) };
    format!("{letter}{:0digits$X}{:X}{}\r", frame.id, frame.dlc(), to_hex(frame.data()))
}

/// Of a line that begins with the letter of a frame.
pub(crate) fn decode(line: &str) -> Option<Frame> {
    let letter = line.chars().next()?;
    let (extended, kind) = (letter.is_ascii_uppercase(), letter.to_ascii_lowercase());
    let end = if extended { 9 } else { 4 };
    let (id, code) =
        (i64::from_str_radix(line.get(1..end)?, 16).ok()?, usize::from_str_radix(line.get(end..=end)?, 16).ok()?);
    let is_fd = matches!(kind, 'd' | 'b');
    let len = LENGTHS[if is_fd { code } else { code.min(8) }];
    let data = from_hex(line.get(end + 1..)?.get(..if kind == 'r' { 0 } else { 2 * usize::from(len) })?).ok()?;
    let frame = Frame::new(id, extended, &data).ok()?.as_fd(is_fd, kind == 'b');
    Some(if kind == 'r' { frame.as_remote(len) } else { frame })
}

pub(crate) struct Adapter {
    listener: Listener,
    talker: Talker,
    /// What has come of the present line, and what is to be written.
    line: Vec<u8>,
    output: String,
    /// Garbled frames, unpluggings, and writes that the port did not take.
    faults: Arc<AtomicU64>,
}

impl Adapter {
    pub fn open(port: &str, bitrate: f64) -> Result<Self> {
        let (line, faults) = (Line { baud: BAUD, ..Line::default() }, Arc::new(AtomicU64::new(0)));
        let (listener, talker) = (Listener::open(port, line)?, Talker::open(port, line, faults.clone())?);
        Ok(Self { listener, talker, line: Vec::new(), output: format!("C\rS{}\rO\r", bitrate_code(bitrate)?), faults })
    }

    pub fn send(&mut self, frame: &Frame) {
        self.output += &encode(frame);
    }

    /// Writes what is to be sent, and gives the frames that have come.
    pub fn exchange(&mut self) -> Vec<Frame> {
        if !self.output.is_empty() {
            self.talker.send(std::mem::take(&mut self.output).as_bytes());
        }
        let (mut frames, mut faults) = (Vec::new(), 0);
        for heard in self.listener.take() {
            let Heard::Bytes(bytes) = heard else {
                faults += 1;
                self.line.clear();
                continue;
            };
            for byte in bytes {
                // A bell refuses a command, and other lines answer one.
                if !matches!(byte, b'\r' | b'\n' | 7) {
                    self.line.extend((self.line.len() < LONGEST_LINE).then_some(byte));
                } else if let [b't' | b'T' | b'r' | b'R' | b'd' | b'D' | b'b' | b'B', ..] = self.line[..] {
                    let frame = str::from_utf8(&std::mem::take(&mut self.line)).ok().and_then(decode);
                    faults += u64::from(frame.is_none());
                    frames.extend(frame);
                } else {
                    self.line.clear();
                }
            }
        }
        self.faults.fetch_add(faults, Relaxed);
        frames
    }

    pub fn faults(&self) -> u64 {
        self.faults.load(Relaxed)
    }

    pub fn close(&mut self) {
        self.output += "C\r";
        self.exchange();
    }
}
