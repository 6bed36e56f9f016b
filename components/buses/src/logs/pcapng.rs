//! Wireshark's captures, with frames as SocketCAN has them.

use super::candump::{BUS_ERROR, ERROR_FLAG};
use crate::frame::Frame;

const LINK_TYPE: u16 = 227;
const REMOTE_FLAG: u32 = 0x4000_0000;
const FD_FLAG: u8 = 4;

/// The parts fill whole words.
fn block(kind: u32, parts: &[&[u8]], out: &mut Vec<u8>) {
    let size = (12 + parts.iter().map(|part| part.len()).sum::<usize>() as u32).to_le_bytes();
    [&kind.to_le_bytes()[..], &size]
        .iter()
        .chain(parts)
        .chain([&&size[..]])
        .for_each(|part| out.extend_from_slice(part));
}

/// A section, and one interface with its name and with times in nanoseconds.
pub(super) fn head(interface: &str) -> Vec<u8> {
    let (mut out, mut name) = (Vec::new(), interface.as_bytes()[..interface.floor_char_boundary(255)].to_vec());
    block(0x0A0D_0D0A, &[&0x1A2B_3C4D_u32.to_le_bytes(), &[1, 0, 0, 0], &(-1_i64).to_le_bytes()], &mut out);
    let option = [2, 0, name.len() as u8, 0];
    name.resize(name.len().next_multiple_of(4), 0);
    block(1, &[&LINK_TYPE.to_le_bytes(), &[0; 6], &option, &name, &[9, 0, 1, 0, 9, 0, 0, 0], &[0; 4]], &mut out);
    out
}

pub(super) fn write(time: i64, frame: Option<&Frame>, out: &mut Vec<u8>) {
    let (id, len, flags, data) = match frame {
        Some(frame) => {
            let flags = if frame.fd { FD_FLAG | u8::from(frame.brs) | u8::from(frame.esi) << 1 } else { 0 };
            (
                frame.key() | if frame.remote { REMOTE_FLAG } else { 0 },
                frame.len,
                flags,
                &frame.padded()[..if frame.fd { 64 } else { 8 }],
            )
        }
        None => (ERROR_FLAG | BUS_ERROR, 8, 0, &[0; 8][..]),
    };
    let [high, low, size] = [(time >> 32) as u32, time as u32, 8 + data.len() as u32].map(u32::to_le_bytes);
    block(6, &[&[0; 4], &high, &low, &size, &size, &id.to_be_bytes(), &[len, flags, 0, 0], data], out);
}
