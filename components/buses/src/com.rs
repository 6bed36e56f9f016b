//! The values that senders hold for their messages, and the frames that they make of them.

use serde::{Deserialize, Serialize};
use simbraid_engine::Random;

use crate::database::{Message, Number, Role, Signal};
use crate::frame::Frame;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Held {
    raw: u64,
    /// Once it is, it no longer counts, sums, turns its pages or varies.
    is_written: bool,
    /// Of a multiplexer: how often it has been sent.
    turns: u32,
}

/// What is fixed about a message that CAN can send.
pub(crate) struct Form {
    pub blank: Frame,
    pub pages: Pages,
}

impl Form {
    pub fn of(message: &Message) -> Option<Self> {
        Some(Self { blank: message.blank_frame()?, pages: Pages::of(message) })
    }
}

/// For each signal, a raw value for each set of signals that it selects.
pub(crate) struct Pages(Vec<Vec<u64>>);

impl Pages {
    pub fn of(message: &Message) -> Self {
        let mut pages = vec![Vec::new(); message.signals.len()];
        for (multiplexer, ranges) in message.signals.iter().filter_map(|signal| signal.condition.as_ref()) {
            pages[*multiplexer].extend(ranges.iter().map(|range| *range.start()));
        }
        for values in &mut pages {
            values.sort_unstable();
            values.dedup();
        }
        Self(pages)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Buffer {
    signals: Vec<Held>,
    /// Makes up the values that nobody writes.
    random: Option<Random>,
}

impl Buffer {
    pub fn new(message: &Message, random: Option<Random>) -> Self {
        Self {
            signals: message.signals.iter().map(|it| Held { raw: it.initial, is_written: false, turns: 0 }).collect(),
            random,
        }
    }

    /// With `select`, the multiplexers turn to the signal.
    pub fn write(&mut self, message: &Message, mut signal: usize, raw: u64, select: bool) {
        (self.signals[signal].raw, self.signals[signal].is_written) = (raw, true);
        while let Some((multiplexer, ranges)) = message.signals[signal].condition.as_ref().filter(|_| select) {
            let held = &mut self.signals[*multiplexer];
            if !ranges.iter().any(|range| range.contains(&held.raw)) {
                held.raw = ranges.first().map_or(0, |range| *range.start());
            }
            (held.is_written, signal) = (true, *multiplexer);
        }
    }

    /// Lets a counter, a checksum, a multiplexer or a random value run by itself again, and says whether it is one.
    pub fn release(&mut self, number: usize, signal: &Signal, pages: &Pages) -> bool {
        self.signals[number].is_written = false;
        signal.role != Role::Plain || !pages.0[number].is_empty() || self.random.is_some()
    }

    pub fn next_frame(&mut self, message: &Message, form: &Form) -> Frame {
        let mut frame = form.blank;
        self.fill(message, &form.pages, usize::from(frame.len), frame.padded_mut());
        frame
    }

    /// Writes the signals into the next frame's `len` bytes, which have padding after them.
    pub fn fill(&mut self, message: &Message, pages: &Pages, len: usize, padded: &mut [u8]) {
        let mut checksums = Vec::new();
        for (number, signal) in
            message.signals.iter().enumerate().filter(|(_, signal)| signal.end_byte <= message.bytes)
        {
            if !message.selects(signal, |multiplexer| Some(self.signals[multiplexer].raw)) {
                continue;
            }
            let (held, pages) = (&mut self.signals[number], &pages.0[number]);
            let mut raw = held.raw;
            match (signal.role, &mut self.random) {
                _ if held.is_written => {}
                (Role::Counter, _) => {
                    let is_last = signal.limits.as_ref().is_some_and(|limits| signal.physical(raw + 1) > *limits.end());
                    held.raw = if is_last { 0 } else { raw.wrapping_add(1) & signal.mask() };
                }
                (Role::Checksum(sum), _) => {
                    raw = 0;
                    checksums.push((signal, sum));
                }
                _ if !pages.is_empty() => {
                    raw = pages[held.turns as usize % pages.len()];
                    (held.raw, held.turns) = (raw, held.turns.wrapping_add(1));
                }
                (_, Some(random)) if signal.number == Number::Float => raw = signal.encode(random.uniform()).0,
                (_, Some(random)) => raw = random.bits(),
                _ => {}
            }
            signal.write(raw, padded);
        }
        for (signal, sum) in checksums {
            signal.write(sum.of(signal, &padded[..len]), padded);
        }
    }
}
