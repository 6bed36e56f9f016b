//! The operations of FMI-LS-BUS 1.0 for CAN, in which an FMU's driver code talks to its bus. Numbers are little-endian.

use crate::frame::{Frame, LARGEST_STANDARD_ID};

const FORMAT_ERROR: u32 = 0x01;
const TRANSMIT: u32 = 0x10;
const FD_TRANSMIT: u32 = 0x11;
const XL_TRANSMIT: u32 = 0x12;
const CONFIRM: u32 = 0x20;
const ARBITRATION_LOST: u32 = 0x30;
const BUS_ERROR: u32 = 0x31;
const CONFIGURATION: u32 = 0x40;
const STATUS: u32 = 0x41;
const WAKE_UP: u32 = 0x42;
/// An operation's code and length.
const HEAD: usize = 8;

/// What an FMU asks for.
#[derive(Debug, PartialEq)]
pub(crate) enum Request {
    Transmit(Frame),
    Bitrate(u32),
    DataBitrate(u32),
    /// Whether a frame that loses arbitration is dropped, and not tried again.
    SingleShot(bool),
    WakeUp,
    /// Anything of CAN XL.
    Xl,
    /// It could not read something that it was given.
    FormatError,
    /// What a bus has no use for, such as the FMU's own count of errors.
    Other,
}

/// What an FMU is told.
pub(crate) enum Indication<'a> {
    Received(&'a Frame),
    Confirmed(u32),
    ArbitrationLost(u32),
    BusError { id: u32, is_ack: bool, is_sender: bool },
    WakeUp,
    Malformed(&'a [u8]),
}

/// Each operation in a buffer, or the bytes of one that is malformed. A wrong length spoils all that follows.
pub(crate) fn requests(mut bytes: &[u8]) -> impl Iterator<Item = Result<Request, &[u8]>> {
    let number = |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    std::iter::from_fn(move || {
        let length = number(bytes, 4).map(|length| length as usize).filter(|it| (HEAD..=bytes.len()).contains(it));
        let operation = bytes.split_off(..length.unwrap_or(bytes.len())).filter(|operation| !operation.is_empty())?;
        Some(length.and_then(|_| request(number(operation, 0)?, &operation[HEAD..])).ok_or(operation))
    })
}

fn request(code: u32, arguments: &[u8]) -> Option<Request> {
    let frame = |id: [u8; 4], extended: u8, length: [u8; 2], data: &[u8]| {
        let id = Some(u32::from_le_bytes(id)).filter(|id| extended != 0 || *id <= LARGEST_STANDARD_ID)?;
        Frame::new(id.into(), extended != 0, data)
            .ok()
            .filter(|_| usize::from(u16::from_le_bytes(length)) == data.len())
    };
    Some(match (code, arguments) {
        (TRANSMIT, &[a, b, c, d, extended, remote, low, high, ref data @ ..]) => {
            let frame = frame([a, b, c, d], extended, [low, high], data).filter(|frame| !frame.fd)?;
            Request::Transmit(if remote != 0 { frame.as_remote(frame.len) } else { frame })
        }
        (FD_TRANSMIT, &[a, b, c, d, extended, brs, _, low, high, ref data @ ..]) => {
            Request::Transmit(frame([a, b, c, d], extended, [low, high], data)?.as_fd(true, brs != 0))
        }
        (XL_TRANSMIT, _) | (CONFIGURATION, [3, ..]) => Request::Xl,
        (CONFIGURATION, &[1, a, b, c, d]) => Request::Bitrate(u32::from_le_bytes([a, b, c, d])),
        (CONFIGURATION, &[2, a, b, c, d]) => Request::DataBitrate(u32::from_le_bytes([a, b, c, d])),
        (CONFIGURATION, &[4, behaviour @ (1 | 2), ..]) => Request::SingleShot(behaviour == 2),
        (WAKE_UP, []) => Request::WakeUp,
        (FORMAT_ERROR, _) => Request::FormatError,
        (STATUS, [1..=3]) | (CONFIRM | ARBITRATION_LOST | BUS_ERROR, _) => Request::Other,
        _ => return None,
    })
}

impl Indication<'_> {
    pub fn encode(&self) -> Vec<u8> {
        let operation = |code: u32, arguments: &[&[u8]]| {
            let arguments = arguments.concat();
            [&code.to_le_bytes()[..], &((HEAD + arguments.len()) as u32).to_le_bytes(), &arguments].concat()
        };
        match *self {
            Self::Received(frame) => {
                let (id, extended, length) = (frame.id.to_le_bytes(), frame.extended.into(), [frame.len, 0]);
                let data = &frame.padded()[..frame.len.into()];
                match frame.fd {
                    true => {
                        operation(FD_TRANSMIT, &[&id, &[extended, frame.brs.into(), frame.esi.into()], &length, data])
                    }
                    false => operation(TRANSMIT, &[&id, &[extended, frame.remote.into()], &length, data]),
                }
            }
            Self::Confirmed(id) => operation(CONFIRM, &[&id.to_le_bytes()]),
            Self::ArbitrationLost(id) => operation(ARBITRATION_LOST, &[&id.to_le_bytes()]),
            // The sender sees it first, as an error of acknowledgement (5) or of a bit (1), and raises the primary flag (1).
            Self::BusError { id, is_ack, is_sender } => {
                let (code, flag) = (if is_ack { 5 } else { 1 }, if is_sender { 1 } else { 2 });
                operation(BUS_ERROR, &[&id.to_le_bytes(), &[code, flag, is_sender.into()]])
            }
            Self::WakeUp => operation(WAKE_UP, &[]),
            Self::Malformed(bytes) => {
                let bytes = &bytes[..bytes.len().min(u8::MAX as usize - HEAD - 2)];
                operation(FORMAT_ERROR, &[&(bytes.len() as u16).to_le_bytes(), bytes])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{from_hex, to_hex};

    /// Written out by hand from the standard's tables.
    #[test]
    fn operations_have_the_standards_layout() {
        let classic = "10000000 12000000 23010000 00 00 0200 ABCD";
        let fd = "11000000 12000000 EFCDAB01 01 01 00 0100 77";
        let frames = [
            Frame::new(0x123, false, &[0xAB, 0xCD]).unwrap(),
            Frame::new(0x1AB_CDEF, true, &[0x77]).unwrap().as_fd(true, true),
        ];
        for (digits, frame) in [classic, fd].into_iter().zip(frames) {
            assert_eq!(Indication::Received(&frame).encode(), from_hex(digits).unwrap());
        }
        let buffer =
            from_hex(&format!("{classic} 40000000 0D000000 01 20A10700 99000000 08000000 {fd} 10000000 FF")).unwrap();
        let expected = [
            Ok(Request::Transmit(frames[0])),
            Ok(Request::Bitrate(500_000)),
            Err(&[0x99, 0, 0, 0, 8, 0, 0, 0][..]),
            Ok(Request::Transmit(frames[1])),
            Err(&[0x10, 0, 0, 0, 0xFF][..]),
        ];
        assert_eq!(requests(&buffer).collect::<Vec<_>>(), expected);
        let error = Indication::BusError { id: 7, is_ack: true, is_sender: true };
        assert_eq!(to_hex(&error.encode()), "310000000F00000007000000050101");
    }
}
