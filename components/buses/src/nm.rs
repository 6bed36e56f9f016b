//! Network management: nodes agree on when their bus may sleep.

mod autosar;
mod osek;

pub(crate) use autosar::ACTIVE_WAKE_UP;
pub(crate) use osek::{ALIVE, LIMP_HOME, RING, SLEEP_ACK, SLEEP_IND, is_between};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Time};

use crate::frame::{Frame, LARGEST_ID};

/// The network management of a bus. Each node with an `address` takes part.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct NmSettings {
    /// `osek` for OSEK's direct network management, or `autosar` for CanNm.
    pub protocol: Protocol,
    /// A node's frames have this id plus its address.
    pub base_id: u32,
    /// How many ids from there on belong to it, up to 256.
    pub addresses: u16,
    /// OSEK's TTyp, or CanNm's message cycle.
    pub cycle: Span,
    /// OSEK's TMax, or CanNm's timeout. Without it, 260 ms and 1 s.
    pub timeout: Option<Span>,
    /// OSEK's TError, or CanNm's repeat message time.
    pub repeat: Span,
    /// The time from agreeing to sleep until sleep.
    pub wait_bus_sleep: Span,
}

/// A protocol of network management.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// A logical ring.
    Osek,
    /// Broadcasts by whoever needs the bus.
    Autosar,
}

pub(crate) const fn millis(count: i64) -> Span {
    Span::from_nanos(count * 1_000_000)
}

impl Default for NmSettings {
    fn default() -> Self {
        let (cycle, repeat, wait_bus_sleep) = (millis(100), millis(1000), millis(5000));
        Self { protocol: Protocol::Osek, base_id: 0x400, addresses: 128, cycle, timeout: None, repeat, wait_bus_sleep }
    }
}

impl NmSettings {
    pub(crate) fn timeout(&self) -> Span {
        self.timeout.unwrap_or(millis(if self.protocol == Protocol::Osek { 260 } else { 1000 }))
    }

    /// The sender's address and the first two bytes, if the frame is one of network management.
    pub(crate) fn read(&self, frame: &Frame) -> Option<(u8, [u8; 2])> {
        let address = frame.id.checked_sub(self.base_id).filter(|address| *address < self.addresses.into())?;
        Some((address as u8, *frame.data().first_chunk()?)).filter(|_| frame.extended == self.frame(0, [0; 2]).extended)
    }

    pub(crate) fn frame(&self, address: u8, [first, second]: [u8; 2]) -> Frame {
        Frame::new(i64::from(self.base_id) + i64::from(address), false, &[first, second, 0, 0, 0, 0, 0, 0])
            .unwrap_or_default()
    }

    pub(crate) fn mistakes(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let last = self.base_id.saturating_add(self.addresses.into());
        let rules = [
            ("addresses", (1..=256).contains(&self.addresses), "there are 1 to 256 addresses"),
            (
                "base_id",
                last <= 0x800 || (self.base_id >= 0x800 && last <= LARGEST_ID + 1),
                "its ids must all have 11 bits, or all 29",
            ),
            ("cycle", self.cycle >= millis(1), "it must be at least 1ms"),
            ("repeat", self.repeat >= millis(1), "it must be at least 1ms"),
            ("timeout", self.timeout() > self.cycle, "the timeout must be longer than the cycle"),
        ];
        rules.into_iter().filter(|rule| !rule.1).map(|(setting, _, rule)| (setting, rule))
    }
}

/// What happens to a node's network management.
#[derive(Clone, Copy)]
pub(crate) enum Stimulus {
    /// Its application needs the bus, or no longer does.
    Request(bool),
    /// It is to take part without needing the bus.
    Wake,
    /// CanNm's request that all nodes show themselves.
    Repeat,
    Received(u8, [u8; 2]),
    Sent([u8; 2]),
    BusOff,
    Timer,
}

/// What both protocols have.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Common {
    pub address: u8,
    requested: bool,
    /// What it wants to send, and since when.
    pub mailbox: Option<([u8; 2], Time)>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Machine {
    Osek(osek::Osek),
    Autosar(autosar::CanNm),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Nm {
    pub common: Common,
    machine: Machine,
}

/// What others see of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Status {
    pub name: &'static str,
    /// Whether the node's applications may send.
    pub talks: bool,
    /// Whether another node needs the bus.
    pub is_needed_by_others: bool,
    pub timer: Time,
}

/// The name of the state in which a node sleeps.
pub(crate) const ASLEEP: &str = "bus-sleep";

/// Whether a node in the state of this name has agreed to sleep.
pub(crate) fn is_going_to_sleep(state: &str) -> bool {
    state.ends_with(ASLEEP)
}

impl Nm {
    /// It sleeps.
    pub fn new(settings: &NmSettings, address: u8) -> Self {
        let machine = match settings.protocol {
            Protocol::Osek => Machine::Osek(osek::Osek::default()),
            Protocol::Autosar => Machine::Autosar(autosar::CanNm::default()),
        };
        Self { common: Common { address, requested: false, mailbox: None }, machine }
    }

    pub fn take(&mut self, stimulus: Stimulus, settings: &NmSettings, now: Time) {
        if let Stimulus::Request(requested) = stimulus {
            self.common.requested = requested;
        }
        match &mut self.machine {
            Machine::Osek(osek) => osek.take(stimulus, &mut self.common, settings, now),
            Machine::Autosar(nm) => nm.take(stimulus, &mut self.common, settings, now),
        }
    }

    pub fn status(&self) -> Status {
        match &self.machine {
            Machine::Osek(osek) => osek.status(),
            Machine::Autosar(nm) => nm.status(),
        }
    }
}
