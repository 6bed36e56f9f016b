//! AUTOSAR's CanNm. A message is its source and its control bits.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Time};

use super::{ASLEEP, Common, NmSettings, Status, Stimulus};

const REPEAT_REQUEST: u8 = 0x01;
pub(crate) const ACTIVE_WAKE_UP: u8 = 0x10;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum State {
    #[default]
    BusSleep,
    /// Until this time.
    RepeatMessage(Time),
    Normal,
    ReadySleep,
    /// Until this time.
    PrepareBusSleep(Time),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct CanNm {
    state: State,
    control: u8,
    next_message: Time,
    timeout: Time,
    /// Until when another node counts as needing the bus.
    needed_until: Option<Time>,
}

impl CanNm {
    pub fn take(&mut self, stimulus: Stimulus, node: &mut Common, settings: &NmSettings, now: Time) {
        use State::*;
        match (stimulus, self.state) {
            (Stimulus::Request(true), BusSleep | PrepareBusSleep(_)) => self.repeat(ACTIVE_WAKE_UP, settings, now),
            (Stimulus::Wake | Stimulus::Received(..), BusSleep | PrepareBusSleep(_)) => self.repeat(0, settings, now),
            (Stimulus::Request(true), ReadySleep) => (self.state, self.next_message) = (Normal, now),
            (Stimulus::Request(false), Normal) => self.state = ReadySleep,
            (Stimulus::Repeat, Normal | ReadySleep) => self.repeat(self.control | REPEAT_REQUEST, settings, now),
            (Stimulus::Received(_, [_, control]), Normal | ReadySleep) if control & REPEAT_REQUEST != 0 => {
                self.repeat(self.control, settings, now);
            }
            (Stimulus::Timer, RepeatMessage(end)) if end <= now => {
                (self.state, self.control) =
                    (if node.requested { Normal } else { ReadySleep }, self.control & !REPEAT_REQUEST);
            }
            (Stimulus::Timer, ReadySleep) if self.timeout <= now => {
                (self.state, node.mailbox) = (PrepareBusSleep(now + settings.wait_bus_sleep), None);
            }
            (Stimulus::Timer, PrepareBusSleep(end)) if end <= now => self.state = BusSleep,
            _ => {}
        }
        if let Stimulus::Received(..) = stimulus {
            // Its next message may be a little late.
            self.needed_until = Some(now + settings.cycle + Span::from_nanos(settings.cycle.nanos() / 2));
        }
        self.needed_until.take_if(|until| *until <= now);
        if matches!(stimulus, Stimulus::Received(..) | Stimulus::Sent(_)) || (self.sends() && self.timeout <= now) {
            self.timeout = now + settings.timeout();
        }
        if self.sends() && self.next_message <= now {
            (node.mailbox, self.next_message) = (Some(([node.address, self.control], now)), now + settings.cycle);
        }
    }

    fn sends(&self) -> bool {
        matches!(self.state, State::RepeatMessage(_) | State::Normal)
    }

    fn repeat(&mut self, control: u8, settings: &NmSettings, now: Time) {
        if !self.sends() {
            (self.next_message, self.timeout) = (now, now + settings.timeout());
        }
        (self.state, self.control) = (State::RepeatMessage(now + settings.repeat), control);
    }

    pub fn status(&self) -> Status {
        let (name, timer) = match self.state {
            State::BusSleep => (ASLEEP, Time::NEVER),
            State::RepeatMessage(end) => ("repeat-message", end.min(self.next_message).min(self.timeout)),
            State::Normal => ("normal", self.next_message.min(self.timeout)),
            State::ReadySleep => ("ready-sleep", self.timeout),
            State::PrepareBusSleep(end) => ("prepare-bus-sleep", end),
        };
        let talks = !matches!(self.state, State::BusSleep | State::PrepareBusSleep(_));
        Status {
            name,
            talks,
            is_needed_by_others: self.needed_until.is_some(),
            timer: timer.min(self.needed_until.unwrap_or(Time::NEVER)),
        }
    }
}
