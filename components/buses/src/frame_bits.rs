//! How many bits a frame takes on the wire, by ISO 11898-1. Every count includes the intermission.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::frame::Frame;

/// The CRC delimiter, the acknowledgement with its delimiter, the end of frame and the intermission.
const TAIL: u32 = 13;
/// The bits that follow the acknowledgement's slot.
pub(crate) const AFTER_ACK_SLOT: u32 = 11;
const CRC_POLYNOMIAL: u16 = 0x4599;

/// Which stuff bits a frame's length has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stuffing {
    /// Those of its very bits.
    #[default]
    Exact,
    /// The most that a frame of its size can have.
    WorstCase,
    /// None but the fixed ones of CAN FD.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bits {
    pub total: u32,
    /// Those at the data rate, and those before them.
    pub fast: u32,
    pub before_fast: u32,
}

const CRC_TABLE: [u16; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < 256 {
        let (mut crc, mut bit) = ((byte as u16) << 7, 0);
        while bit < 8 {
            crc = (crc << 1 ^ if crc & 0x4000 != 0 { CRC_POLYNOMIAL } else { 0 }) & 0x7FFF;
            bit += 1;
        }
        table[byte] = crc;
        byte += 1;
    }
    table
};

/// A run of equal bits on the wire, as four times its level plus its length less one, and the stuff bits so far.
#[derive(Clone, Copy)]
struct Stuffer {
    run: u8,
    stuffed: u32,
}

/// By the run before a byte and the byte: the run after it, and eight times its stuff bits.
const STUFF_TABLE: [[u8; 256]; 8] = {
    let (mut table, mut index) = ([[0; 256]; 8], 0);
    while index < 8 * 256 {
        let after = Stuffer { run: (index / 256) as u8, stuffed: 0 }.bits(index as u64 % 256, 8);
        table[index / 256][index % 256] = after.run | (after.stuffed as u8) << 3;
        index += 1;
    }
    table
};

impl Stuffer {
    /// The idle bus is recessive.
    const IDLE: Self = Self { run: 4, stuffed: 0 };

    /// Takes the last `count` bits of `value`, the highest first.
    const fn bits(mut self, value: u64, mut count: u32) -> Self {
        while count > 0 {
            count -= 1;
            let level = (value >> count & 1) as u8 * 4;
            self = match self.run {
                run if run & 4 != level => Self { run: level, ..self },
                run if run & 3 == 3 => Self { run: 4 - level, stuffed: self.stuffed + 1 },
                run => Self { run: run + 1, ..self },
            };
        }
        self
    }

    fn byte(self, byte: &u8) -> Self {
        let entry = STUFF_TABLE[usize::from(self.run & 7)][usize::from(*byte)];
        Self { run: entry & 7, stuffed: self.stuffed + u32::from(entry >> 3) }
    }
}

/// A header's bytes. The bits before it take turns, and end recessive, so they add no stuff bit.
fn whole_bytes(header: u64, count: u32) -> [u8; 5] {
    let [.., a, b, c, d, e] = (0x5555_5555_5555_5555 << count | header).to_be_bytes();
    [a, b, c, d, e]
}

/// The bits from the start of frame through the data length code, and how many they are.
fn header(frame: &Frame) -> (u64, u32) {
    let (id, remote, dlc) = (u64::from(frame.id), u64::from(frame.remote), u64::from(frame.dlc()));
    let (arbitration, length) = match frame.extended {
        true => ((id >> 18) << 21 | 0b11 << 19 | (id & 0x3FFFF) << 1 | remote, 33),
        false => (id << 2 | remote << 1, 14),
    };
    let switches = u64::from(frame.brs) << 1 | u64::from(frame.esi);
    match (frame.fd, frame.extended) {
        (true, _) => (arbitration << 8 | 1 << 7 | switches << 4 | dlc, length + 8),
        (false, true) => (arbitration << 6 | dlc, length + 6),
        (false, false) => (arbitration << 5 | dlc, length + 5),
    }
}

/// The bits before a frame's data, without stuff bits.
pub(crate) fn header_bits(frame: &Frame) -> u32 {
    header(frame).1
}

/// Of a classic frame. It starts at zero, so zeros before the header change nothing.
fn crc(header: u64, data: &[u8]) -> u16 {
    let step = |crc: u16, byte: &u8| (crc << 8 & 0x7FFF) ^ CRC_TABLE[usize::from((crc >> 7) as u8 ^ byte)];
    data.iter().fold(header.to_be_bytes()[3..].iter().fold(0, step), step)
}

pub(crate) fn count(frame: &Frame, stuffing: Stuffing) -> Bits {
    let ((header, header_bits), data) = (header(frame), frame.data());
    let content = header_bits + 8 * data.len() as u32;
    if !frame.fd {
        let stuffed = match stuffing {
            Stuffing::Exact => {
                let (head, crc) = (whole_bytes(header, header_bits), crc(header, data));
                let before_crc = data.iter().fold(head.iter().fold(Stuffer::IDLE, Stuffer::byte), Stuffer::byte);
                // A sixteenth bit that differs from the last adds none either.
                (crc << 1 | !crc & 1).to_be_bytes().iter().fold(before_crc, Stuffer::byte).stuffed
            }
            Stuffing::WorstCase => (content + 15 - 1) / 4,
            Stuffing::None => 0,
        };
        return Bits { total: content + 15 + stuffed + TAIL, fast: 0, before_fast: 0 };
    }
    // The rate switches after BRS, which leaves ESI and the length code.
    let slow = header_bits - 5;
    let (early, stuffed) = match stuffing {
        Stuffing::Exact => {
            let early = whole_bytes(header >> 6, slow - 1).iter().fold(Stuffer::IDLE, Stuffer::byte);
            // The stuff bit after the last data bit is left to the fixed one that follows, so that bit cannot add any.
            let all = match data.split_last() {
                Some((last, others)) => {
                    others.iter().fold(early.bits(header, 6), Stuffer::byte).bits(u64::from(last >> 1), 7)
                }
                None => early.bits(header >> 1, 5),
            };
            (early.stuffed, all.stuffed)
        }
        Stuffing::WorstCase => ((slow - 2) / 4, (content - 1) / 4),
        Stuffing::None => (0, 0),
    };
    let total = content + stuffed + if data.len() <= 16 { 27 } else { 32 } + TAIL;
    Bits { total, fast: if frame.brs { total - slow - early - (TAIL - 1) } else { 0 }, before_fast: slow + early }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::from_hex;

    fn frame(id: i64, data: &str) -> Frame {
        Frame::new(id, false, &from_hex(data).unwrap()).unwrap()
    }

    /// Two of them were captured from hardware, and all agree with can-utils.
    #[test]
    fn classic_frames_have_their_known_checksums_and_lengths() {
        for (id, data, checksum, total) in [
            (0, "", 0, 53),
            (0x123, "1122334455667788", 0x4237, 112),
            (0, "0000000000000000", 0x145B, 127),
            (0x222, "0011223344", 0x66DA, 90),
            (0x1122_3344, "00112233445566", 0x0D30, 126),
        ] {
            let frame = frame(id, data);
            assert_eq!((crc(header(&frame).0, frame.data()), count(&frame, Stuffing::Exact).total), (checksum, total));
        }
    }

    #[test]
    fn the_bounds_are_those_of_the_literature() {
        let totals = |frame: Frame| [Stuffing::None, Stuffing::WorstCase].map(|stuffing| count(&frame, stuffing).total);
        for bytes in 0..=8 {
            let data = "00".repeat(bytes as usize);
            assert_eq!(totals(frame(1, &data)), [47 + 8 * bytes, 55 + 10 * bytes]);
            assert_eq!(totals(frame(0x800, &data)), [67 + 8 * bytes, 80 + 10 * bytes]);
        }
    }

    #[test]
    fn captured_fd_frames_have_their_bits_at_each_rate() {
        for (extended, bytes, slow, fast) in [(false, 8, 30, 106), (false, 64, 30, 575), (true, 64, 52, 575)] {
            let frame = Frame::new(0x42, extended, &(0..bytes).collect::<Vec<u8>>()).unwrap().as_fd(true, true);
            let bits = count(&frame, Stuffing::Exact);
            assert_eq!((bits.total - bits.fast, bits.fast), (slow, fast));
        }
    }
}
