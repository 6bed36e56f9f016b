//! OSEK's direct network management. A message is its destination and its opcode.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use simbraid_engine::Time;

use super::{ASLEEP, Common, NmSettings, Status, Stimulus};

pub(crate) const ALIVE: u8 = 0x01;
pub(crate) const RING: u8 = 0x02;
pub(crate) const LIMP_HOME: u8 = 0x04;
pub(crate) const SLEEP_IND: u8 = 0x10;
pub(crate) const SLEEP_ACK: u8 = 0x20;
/// A node limps home after more resets without hearing another, or more messages that did not get out.
const RECEIVE_LIMIT: u8 = 4;
const TRANSMIT_LIMIT: u8 = 8;

/// Each but the first has the time at which it ends by itself.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
enum State {
    #[default]
    Asleep,
    /// It holds the token, and passes it on after TTyp.
    Holding(Time),
    /// It waits up to TMax for the next ring message.
    Watching(Time),
    Limping(Time),
    /// It has limped with its sleep indication, and waits TMax for objections.
    LimpingToSleep(Time),
    Waiting(Time),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Osek {
    state: State,
    successor: u8,
    resets: u8,
    unsent: u8,
    /// Whether it has indicated sleep in a ring message, and nobody has objected since.
    has_indicated: bool,
    /// The others whose latest message lacked the sleep indication.
    needers: BTreeSet<u8>,
}

/// Whether `address` lies after `from` and before `to` in the ring's order; from a node to itself, all others do.
pub(crate) fn is_between(from: u8, address: u8, to: u8) -> bool {
    address != from && (from == to || address.wrapping_sub(from) < to.wrapping_sub(from))
}

impl Osek {
    pub fn take(&mut self, stimulus: Stimulus, node: &mut Common, settings: &NmSettings, now: Time) {
        use State::*;
        match (stimulus, self.state) {
            (Stimulus::Request(true) | Stimulus::Wake, Asleep | Waiting(_)) => self.start(node, settings, now),
            (Stimulus::Request(true), LimpingToSleep(_)) => self.limp(node, settings, now),
            (Stimulus::Request(true), _) => {
                self.has_indicated = false;
                node.mailbox.iter_mut().for_each(|([_, opcode], _)| *opcode &= !(SLEEP_IND | SLEEP_ACK));
            }
            (Stimulus::Received(source, message), _) => self.receive(source, message, node, settings, now),
            (Stimulus::Sent([_, opcode]), Holding(_) | Watching(_)) => {
                self.unsent = 0;
                match opcode & SLEEP_ACK != 0 {
                    true if node.requested => self.start(node, settings, now),
                    true => self.wait(node, settings, now),
                    false => {}
                }
            }
            (Stimulus::BusOff, Holding(_) | Watching(_)) => self.state = Limping(now + settings.repeat),
            (Stimulus::Timer, Holding(_)) if self.unsent >= TRANSMIT_LIMIT => self.limp(node, settings, now),
            (Stimulus::Timer, Holding(_)) => {
                let acknowledges = std::mem::replace(&mut self.has_indicated, !node.requested) && !node.requested;
                self.send(self.successor, RING | if acknowledges { SLEEP_ACK } else { 0 }, node, now);
                self.state = Watching(now + settings.timeout());
            }
            (Stimulus::Timer, Watching(_)) => self.reset(node, settings, now),
            (Stimulus::Timer, Limping(_)) => self.limp(node, settings, now),
            (Stimulus::Timer, LimpingToSleep(_)) => self.wait(node, settings, now),
            (Stimulus::Timer, Waiting(_)) => self.state = Asleep,
            _ => {}
        }
    }

    fn send(&mut self, destination: u8, opcode: u8, node: &mut Common, now: Time) {
        self.unsent = self.unsent.saturating_add(1);
        node.mailbox = Some(([destination, opcode | if node.requested { 0 } else { SLEEP_IND }], now));
    }

    fn start(&mut self, node: &mut Common, settings: &NmSettings, now: Time) {
        (self.resets, self.unsent) = (0, 0);
        self.reset(node, settings, now);
    }

    fn reset(&mut self, node: &mut Common, settings: &NmSettings, now: Time) {
        (self.successor, self.resets, self.has_indicated) = (node.address, self.resets + 1, false);
        self.needers.clear();
        self.send(node.address, ALIVE, node, now);
        let is_lost = self.resets > RECEIVE_LIMIT || self.unsent > TRANSMIT_LIMIT;
        self.state = if is_lost { State::Limping(now + settings.repeat) } else { State::Holding(now + settings.cycle) };
    }

    fn limp(&mut self, node: &mut Common, settings: &NmSettings, now: Time) {
        self.send(node.address, LIMP_HOME, node, now);
        self.state = if node.requested {
            State::Limping(now + settings.repeat)
        } else {
            State::LimpingToSleep(now + settings.timeout())
        };
    }

    fn wait(&mut self, node: &mut Common, settings: &NmSettings, now: Time) {
        (self.state, node.mailbox) = (State::Waiting(now + settings.wait_bus_sleep), None);
        self.needers.clear();
    }

    fn receive(
        &mut self,
        source: u8,
        [destination, opcode]: [u8; 2],
        node: &mut Common,
        settings: &NmSettings,
        now: Time,
    ) {
        let (indicates, acknowledges) = (opcode & SLEEP_IND != 0, opcode & SLEEP_ACK != 0);
        match self.state {
            State::Waiting(_) if indicates => return,
            _ if acknowledges && !node.requested => return self.wait(node, settings, now),
            State::Holding(_) | State::Watching(_) if !acknowledges => {}
            _ => self.start(node, settings, now),
        }
        if indicates {
            self.needers.remove(&source)
        } else {
            self.needers.insert(source)
        };
        self.has_indicated &= indicates;
        if opcode & (ALIVE | RING) == 0 || acknowledges {
            return;
        }
        self.resets = 0;
        if is_between(node.address, source, self.successor) {
            self.successor = source;
        }
        if opcode & RING != 0 {
            // There is one token, so a ring message that has not got out is withdrawn.
            if node.mailbox.take_if(|([_, own], _)| *own & RING != 0).is_some() {
                self.has_indicated = false;
            }
            let has_token = destination == node.address || destination == source;
            self.state = if has_token {
                State::Holding(now + settings.cycle)
            } else {
                State::Watching(now + settings.timeout())
            };
            if !has_token && is_between(source, node.address, destination) {
                self.send(node.address, ALIVE, node, now);
            }
        }
    }

    pub fn status(&self) -> Status {
        let (name, timer) = match self.state {
            State::Asleep => (ASLEEP, Time::NEVER),
            State::Holding(end) | State::Watching(end) => ("normal", end),
            State::Limping(end) | State::LimpingToSleep(end) => ("limp-home", end),
            State::Waiting(end) => ("wait-bus-sleep", end),
        };
        Status {
            name,
            talks: !matches!(self.state, State::Asleep | State::Waiting(_)),
            is_needed_by_others: !self.needers.is_empty(),
            timer,
        }
    }
}
