//! ISO 15765-2 with normal addressing: long messages in single, first and consecutive frames, under flow control.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Time};

use crate::frame::{Frame, LARGEST_ID, LENGTHS};
use crate::nm::millis;

/// The types of frame, and the statuses of flow control.
const SINGLE: u8 = 0;
const FIRST: u8 = 1;
const CONSECUTIVE: u8 = 2;
const FLOW_CONTROL: u8 = 3;
const CONTINUE: u8 = 0;
const WAIT: u8 = 1;
const OVERFLOW: u8 = 2;
const PADDING: u8 = 0xCC;
/// The most messages that wait to be sent on a channel.
const BACKLOG: usize = 64;

/// One end of a connection by ISO-TP.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TransportChannel {
    /// The id of its own frames.
    pub send_id: u32,
    /// That of the other end's.
    pub receive_id: u32,
    /// The frames that it takes between two flow controls; 0 for all.
    #[serde(default)]
    pub block_size: u8,
    /// The least time that it asks for between frames: up to 127 ms, or tenths of a millisecond.
    #[serde(default)]
    pub separation: Span,
    /// Whether it sends CAN FD, with up to 64 bytes in a frame.
    #[serde(default)]
    pub fd: bool,
    /// The longest message that it takes.
    #[serde(default = "default_buffer")]
    pub buffer: u32,
    /// How long it waits for the other end, or for the bus.
    #[serde(default = "default_timeout")]
    pub timeout: Span,
}

fn default_buffer() -> u32 {
    4095
}

fn default_timeout() -> Span {
    millis(1000)
}

fn separation(code: u8) -> Span {
    match code {
        0xF1..=0xF9 => Span::from_nanos(i64::from(code - 0xF0) * 100_000),
        // A reserved code stands for the longest.
        _ => millis(code.min(0x7F).into()),
    }
}

impl TransportChannel {
    fn separation_code(&self) -> Option<u8> {
        (0..=0x7F).chain(0xF1..=0xF9).find(|&code| separation(code) == self.separation)
    }

    pub(crate) fn mistake(&self) -> Option<&'static str> {
        let rules = [
            (
                self.send_id.max(self.receive_id) <= LARGEST_ID && self.send_id != self.receive_id,
                "it needs two different ids of up to 29 bits",
            ),
            (
                self.separation_code().is_some(),
                "a separation is whole milliseconds up to 127, or 100us to 900us in steps of 100",
            ),
            (self.timeout > Span::ZERO, "the timeout must be longer than zero"),
        ];
        rules.into_iter().find(|rule| !rule.0).map(|rule| rule.1)
    }

    fn capacity(&self) -> usize {
        if self.fd { 64 } else { 8 }
    }

    fn frame(&self, head: &[u8], data: &[u8]) -> Frame {
        let mut bytes = [head, data].concat();
        bytes
            .resize(LENGTHS.into_iter().map(usize::from).find(|&len| len >= bytes.len().max(8)).unwrap_or(64), PADDING);
        Frame::new(self.send_id.into(), false, &bytes).unwrap_or_default().as_fd(self.fd, true)
    }
}

/// What a sender waits for, until its deadline.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Awaited {
    OwnFrame,
    FlowControl,
    Separation,
}

#[derive(Serialize, Deserialize)]
struct Sending {
    data: Vec<u8>,
    sent: usize,
    sequence: u8,
    /// The frames that it may still send before a flow control; `None` for all.
    allowed: Option<u8>,
    separation: Span,
    awaited: Awaited,
    deadline: Time,
}

#[derive(Serialize, Deserialize)]
struct Receiving {
    data: Vec<u8>,
    length: usize,
    sequence: u8,
    in_block: u8,
    deadline: Time,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Transport {
    waiting: VecDeque<Vec<u8>>,
    sending: Option<Sending>,
    receiving: Option<Receiving>,
    /// What it has to send, and how transfers have ended, with their data. Its owner takes these.
    #[serde(skip)]
    pub frames: Vec<Frame>,
    #[serde(skip)]
    pub outcomes: Vec<(&'static str, Vec<u8>)>,
}

impl Transport {
    pub fn timer(&self) -> Time {
        let deadlines = self
            .sending
            .as_ref()
            .map(|it| it.deadline)
            .into_iter()
            .chain(self.receiving.as_ref().map(|it| it.deadline));
        deadlines.fold(Time::NEVER, Time::min)
    }

    pub fn send(&mut self, data: Vec<u8>, channel: &TransportChannel, now: Time) {
        if self.waiting.len() == BACKLOG {
            return self.outcomes.push(("overflow", data));
        }
        self.waiting.push_back(data);
        self.send_next(channel, now);
    }

    fn send_next(&mut self, channel: &TransportChannel, now: Time) {
        let Some(data) = self.waiting.pop_front_if(|_| self.sending.is_none()) else { return };
        let head = match data.len() {
            len @ ..8 => vec![SINGLE << 4 | len as u8],
            len if len <= channel.capacity() - 2 => vec![SINGLE << 4, len as u8],
            len @ ..4096 => vec![FIRST << 4 | (len >> 8) as u8, len as u8],
            len => [&[FIRST << 4, 0][..], &(len as u32).to_be_bytes()].concat(),
        };
        let sent = data.len().min(channel.capacity() - head.len());
        self.frames.push(channel.frame(&head, &data[..sent]));
        let (awaited, deadline) = (Awaited::OwnFrame, now + channel.timeout);
        self.sending =
            Some(Sending { data, sent, sequence: 0, allowed: Some(0), separation: Span::ZERO, awaited, deadline });
    }

    fn end_sending(&mut self, outcome: &'static str, channel: &TransportChannel, now: Time) {
        self.outcomes.extend(self.sending.take().map(|sending| (outcome, sending.data)));
        self.send_next(channel, now);
    }

    fn end_receiving(&mut self, outcome: &'static str) {
        self.outcomes.extend(self.receiving.take().map(|receiving| (outcome, receiving.data)));
    }

    /// One of its frames has got out.
    pub fn confirm(&mut self, frame: &Frame, channel: &TransportChannel, now: Time) {
        let is_own =
            |sending: &&mut Sending| sending.awaited == Awaited::OwnFrame && frame.padded()[0] >> 4 != FLOW_CONTROL;
        match self.sending.as_mut().filter(is_own) {
            Some(sending) if sending.sent == sending.data.len() => self.end_sending("sent", channel, now),
            Some(sending) if sending.allowed == Some(0) => {
                (sending.awaited, sending.deadline) = (Awaited::FlowControl, now + channel.timeout)
            }
            Some(sending) => (sending.awaited, sending.deadline) = (Awaited::Separation, now + sending.separation),
            None => {}
        }
    }

    pub fn expire(&mut self, channel: &TransportChannel, now: Time) {
        if self.receiving.as_ref().is_some_and(|receiving| receiving.deadline <= now) {
            self.end_receiving("timeout");
        }
        match self.sending.as_mut().filter(|sending| sending.deadline <= now) {
            Some(sending) if sending.awaited == Awaited::Separation => {
                let end = sending.data.len().min(sending.sent + channel.capacity() - 1);
                (sending.sequence, sending.allowed) =
                    ((sending.sequence + 1) % 16, sending.allowed.map(|count| count - 1));
                self.frames
                    .push(channel.frame(&[CONSECUTIVE << 4 | sending.sequence], &sending.data[sending.sent..end]));
                (sending.sent, sending.awaited, sending.deadline) = (end, Awaited::OwnFrame, now + channel.timeout);
            }
            Some(_) => self.end_sending("timeout", channel, now),
            None => {}
        }
    }

    /// Takes a frame of the other end. One that is malformed or not expected is ignored, as the standard says.
    pub fn receive(&mut self, frame: &Frame, channel: &TransportChannel, now: Time) {
        let Some((head, rest)) = frame.data().split_first() else { return };
        // A single frame of CAN FD has its length in the next byte.
        let (low, rest) =
            rest.split_first().filter(|_| *head == 0).map_or((head & 15, rest), |(len, data)| (*len, data));
        match (head >> 4, low, rest) {
            (SINGLE, len, data) if (1..=data.len()).contains(&len.into()) => {
                self.end_receiving("interrupted");
                self.outcomes.push(("received", data[..len.into()].to_vec()));
            }
            (FIRST, 0, &[0, a, b, c, d, ref data @ ..]) => {
                self.begin(u32::from_be_bytes([a, b, c, d]), data, channel, now)
            }
            (FIRST, high, &[low, ref data @ ..]) => {
                self.begin(u16::from_be_bytes([high, low]).into(), data, channel, now)
            }
            (CONSECUTIVE, sequence, data) => self.go_on(sequence, data, channel, now),
            (FLOW_CONTROL, status, &[block_size, code, ..]) => {
                match self.sending.as_mut().filter(|it| it.awaited == Awaited::FlowControl) {
                    Some(sending) if status == CONTINUE => {
                        (sending.allowed, sending.separation) =
                            (Some(block_size).filter(|size| *size > 0), separation(code));
                        (sending.awaited, sending.deadline) = (Awaited::Separation, now);
                    }
                    Some(sending) if status == WAIT => sending.deadline = now + channel.timeout,
                    Some(_) => self.end_sending("refused", channel, now),
                    None => {}
                }
            }
            _ => {}
        }
    }

    fn control_flow(&mut self, status: u8, channel: &TransportChannel) {
        self.frames.push(
            channel
                .frame(&[FLOW_CONTROL << 4 | status, channel.block_size, channel.separation_code().unwrap_or(0)], &[]),
        );
    }

    fn begin(&mut self, length: u32, data: &[u8], channel: &TransportChannel, now: Time) {
        if length as usize <= data.len() {
            return;
        }
        self.end_receiving("interrupted");
        self.control_flow(if length > channel.buffer { OVERFLOW } else { CONTINUE }, channel);
        self.receiving = Some(Receiving {
            data: data.to_vec(),
            length: length as usize,
            sequence: 0,
            in_block: 0,
            deadline: now + channel.timeout,
        });
        if length > channel.buffer {
            self.end_receiving("overflow");
        }
    }

    fn go_on(&mut self, sequence: u8, data: &[u8], channel: &TransportChannel, now: Time) {
        let Some(receiving) = &mut self.receiving else { return };
        if sequence != (receiving.sequence + 1) % 16 {
            return self.end_receiving("out-of-sequence");
        }
        receiving.data.extend(data.iter().take(receiving.length - receiving.data.len()));
        (receiving.sequence, receiving.in_block, receiving.deadline) =
            (sequence, receiving.in_block.wrapping_add(1), now + channel.timeout);
        if receiving.data.len() == receiving.length {
            self.end_receiving("received");
        } else if channel.block_size > 0 && receiving.in_block == channel.block_size {
            receiving.in_block = 0;
            self.control_flow(CONTINUE, channel);
        }
    }
}
