//! One peer's messages, put together from their parts and kept until a step takes them.

use std::collections::{BTreeMap, VecDeque};

use crate::delivery::Trouble;
use crate::frame::{Frame, Head, LARGEST_MESSAGE};
use crate::{Mode, message};

/// What may wait from one peer. In real time, more displaces the oldest.
pub(super) const MOST_BYTES: usize = LARGEST_MESSAGE;
const MOST_MESSAGES: usize = 4096;

#[derive(Default)]
pub(super) struct Inbox {
    whole: VecDeque<Vec<u8>>,
    bytes: usize,
    /// The number of the first message that is not whole yet, once any has been.
    next: Option<u64>,
    /// At most two, by number: over UDP, the parts of the next may overtake what is sent again.
    partial: BTreeMap<u64, Partial>,
    /// How many parts have been of use.
    pub progress: u64,
}

struct Partial {
    parts: u16,
    got: BTreeMap<u16, Vec<u8>>,
    bytes: usize,
}

impl Inbox {
    pub fn add(&mut self, frame: &Frame, peer: &str, mode: Mode, trouble: &mut Trouble) -> Result<(), String> {
        let Head { number, part, parts, .. } = frame.head;
        if self.next.is_some_and(|next| number < next) {
            return Ok(());
        }
        if mode == Mode::LockStep && number > self.wanted() + 1 {
            return Err(format!("it sent message {number} before message {}", self.wanted()));
        }
        let partial = self.partial.entry(number).or_insert(Partial { parts, got: BTreeMap::new(), bytes: 0 });
        if partial.parts != parts || partial.bytes + frame.payload.len() > LARGEST_MESSAGE {
            self.partial.remove(&number);
            return Err("the parts of a message do not agree, or are too large".into());
        }
        if partial.got.insert(part, frame.payload.to_vec()).is_none() {
            partial.bytes += frame.payload.len();
            self.progress += 1;
        } else if partial.got.values().map(Vec::len).sum::<usize>() != partial.bytes {
            self.partial.remove(&number);
            return Err("a part came twice, in two sizes".into());
        }
        while let Some(message) = self.complete(if mode == Mode::LockStep { self.wanted() } else { number }, trouble) {
            // A flood of nonsense must take neither the run's time nor room in its recording.
            if let Some(fault) = (mode == Mode::RealTime).then(|| message::blocks(&message).err()).flatten() {
                trouble.garbled += 1;
                trouble.note(format!("a message from `{peer}` is faulty: {fault}"));
                continue;
            }
            self.bytes += message.len();
            self.whole.push_back(message);
        }
        if self.partial.len() > 2 {
            self.partial.pop_first();
        }
        while self.bytes > MOST_BYTES || self.whole.len() > MOST_MESSAGES {
            if mode == Mode::LockStep && self.whole.len() <= 2 {
                break;
            } else if mode == Mode::LockStep {
                return Err("it runs far ahead of the steps".into());
            }
            self.take();
            trouble.lost += 1;
        }
        Ok(())
    }

    /// The message with this number if it is whole. Earlier ones are then given up.
    fn complete(&mut self, number: u64, trouble: &mut Trouble) -> Option<Vec<u8>> {
        let is_whole = |partial: &Partial| partial.got.len() == usize::from(partial.parts);
        if !self.partial.get(&number).is_some_and(is_whole) {
            return None;
        }
        let mut parts = self.partial.remove(&number).into_iter().flat_map(|partial| partial.got.into_values());
        let mut message = parts.next().unwrap_or_default();
        parts.for_each(|part| message.extend_from_slice(&part));
        self.partial.retain(|&other, _| other > number);
        trouble.lost = trouble.lost.saturating_add(number - self.next.unwrap_or(number));
        self.next = Some(number.saturating_add(1));
        Some(message)
    }

    pub fn has_message(&self) -> bool {
        !self.whole.is_empty()
    }

    pub fn take(&mut self) -> Option<Vec<u8>> {
        self.whole.pop_front().inspect(|message| self.bytes -= message.len())
    }

    /// The number of the first message that is not whole.
    pub fn wanted(&self) -> u64 {
        self.next.unwrap_or(0)
    }

    /// The payload of a request for the first parts that it lacks of that message.
    pub fn request(&self) -> Vec<u8> {
        const MOST_LISTED: usize = 256;
        let Some(partial) = self.partial.get(&self.wanted()) else { return Vec::new() };
        let missing = (0..partial.parts).filter(|part| !partial.got.contains_key(part));
        missing.take(MOST_LISTED).flat_map(u16::to_le_bytes).collect()
    }
}
