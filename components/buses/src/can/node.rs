//! A node's controller: its queue, and its counters of errors by ISO 11898-1.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use simbraid_engine::Time;

use super::{NodeSettings, QueueOrder};
use crate::frame::Frame;
use crate::iso_tp::Transport;
use crate::nm::{ASLEEP, Nm, NmSettings};

const PASSIVE_FROM: u16 = 128;
const BUS_OFF_FROM: u16 = 256;
/// A node recovers after this many sequences of 11 recessive bits.
pub(super) const RECOVERY_SEQUENCES: i64 = 128;

/// Who has queued a frame.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Origin {
    Application,
    Message(usize),
    Management,
    /// With its channel.
    Transport(usize),
    Log,
    Adapter,
    /// An error frame of a log.
    LoggedError,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Queued {
    pub frame: Frame,
    pub since: Time,
    pub origin: Origin,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Node {
    pub is_on: bool,
    /// In the order in which it offers them.
    pub queue: VecDeque<Queued>,
    pub transmit_errors: u16,
    pub receive_errors: u16,
    /// While it is recovering from bus-off, the sequences that are still needed.
    pub recovery: Option<i64>,
    /// An error-passive sender lets others go first.
    pub suspended_until: Option<Time>,
    pub nm: Option<Nm>,
    pub transports: Vec<Transport>,
    /// Whether its cyclic messages run.
    pub is_cycling: bool,
    /// Whether it gives up a frame that loses arbitration or fails.
    pub is_single_shot: bool,
}

impl Node {
    pub fn new(settings: &NodeSettings, nm: Option<&NmSettings>, is_on: bool) -> Self {
        Self {
            is_on,
            queue: VecDeque::new(),
            transmit_errors: 0,
            receive_errors: 0,
            recovery: None,
            suspended_until: None,
            nm: nm.zip(settings.address).map(|(nm, address)| Nm::new(nm, address)),
            transports: settings.transport.values().map(|_| Transport::default()).collect(),
            is_cycling: false,
            is_single_shot: false,
        }
    }

    pub fn is_bus_off(&self) -> bool {
        self.transmit_errors >= BUS_OFF_FROM
    }

    pub fn is_passive(&self) -> bool {
        self.transmit_errors.max(self.receive_errors) >= PASSIVE_FROM
    }

    pub fn is_asleep(&self) -> bool {
        self.nm.as_ref().is_some_and(|nm| nm.status().name == ASLEEP)
    }

    /// Whether it takes frames from the bus.
    pub fn listens(&self) -> bool {
        self.is_on && !self.is_bus_off() && !self.is_asleep()
    }

    /// Whether its applications may queue frames.
    pub fn talks(&self, settings: &NodeSettings) -> bool {
        self.is_on && !settings.listen_only && self.nm.as_ref().is_none_or(|nm| nm.status().talks)
    }

    /// Its state in each aspect of the port `states`.
    pub fn states(&self) -> [(&'static str, &'static str); 4] {
        let errors = if self.is_bus_off() {
            "bus-off"
        } else if self.is_passive() {
            "error-passive"
        } else {
            "error-active"
        };
        let status = self.nm.as_ref().map(Nm::status);
        let others = if status.is_some_and(|status| status.is_needed_by_others) { "needing" } else { "ready" };
        [
            ("power", if self.is_on { "on" } else { "off" }),
            ("errors", errors),
            ("nm", status.map_or("", |status| status.name)),
            ("others", others),
        ]
    }

    pub fn timer(&self) -> Time {
        self.transports
            .iter()
            .map(Transport::timer)
            .chain(self.nm.as_ref().map(|nm| nm.status().timer))
            .fold(Time::NEVER, Time::min)
    }

    /// Says why a frame is lost, if one is. A message has one place, in which its latest frame waits.
    pub fn enqueue(&mut self, new: Queued, settings: &NodeSettings) -> Option<&'static str> {
        let is_message = |queued: &Queued| matches!(queued.origin, Origin::Message(_));
        if is_message(&new)
            && let Some(old) = self.queue.iter_mut().find(|old| old.origin == new.origin)
        {
            *old = new;
            return Some("overwritten");
        }
        if !is_message(&new) && self.queue.iter().filter(|old| !is_message(old)).count() >= settings.queue_length.into()
        {
            return Some("overflow");
        }
        let place = match settings.queue {
            QueueOrder::Priority => self.queue.partition_point(|old| old.frame.priority() <= new.frame.priority()),
            QueueOrder::Fifo => self.queue.len(),
        };
        self.queue.insert(place, new);
        None
    }

    /// Takes back a frame that has failed, unless a newer one has taken its place.
    pub fn requeue(&mut self, failed: Queued, settings: &NodeSettings) {
        let talks = self.talks(settings);
        match (failed.origin, &mut self.nm) {
            (Origin::Management, Some(nm)) if nm.status().talks => {
                nm.common.mailbox.get_or_insert(([0, 1].map(|place| failed.frame.padded()[place]), failed.since));
            }
            (Origin::Management, _) => {}
            (Origin::Message(_), _) if self.queue.iter().any(|queued| queued.origin == failed.origin) => {}
            _ if !talks || self.is_single_shot => {}
            _ if settings.queue == QueueOrder::Fifo => self.queue.push_front(failed),
            _ => self
                .queue
                .insert(self.queue.partition_point(|old| old.frame.priority() < failed.frame.priority()), failed),
        }
    }

    /// The frame of its network management, if that goes before its queue.
    fn management(&self, nm: Option<&NmSettings>) -> Option<Queued> {
        let common = &self.nm.as_ref()?.common;
        let (message, since) = common.mailbox?;
        let frame = nm?.frame(common.address, message);
        self.queue.front().is_none_or(|first| frame.priority() < first.frame.priority()).then_some(Queued {
            frame,
            since,
            origin: Origin::Management,
        })
    }

    /// The priority of the frame that it offers.
    #[inline]
    pub fn offer(&self, nm: Option<&NmSettings>) -> Option<u32> {
        let management =
            if self.nm.is_some() { self.management(nm).map(|queued| queued.frame.priority()) } else { None };
        management.or(self.queue.front().map(|first| first.frame.priority()))
    }

    pub fn take_offer(&mut self, nm: Option<&NmSettings>) -> Option<Queued> {
        let management = self.management(nm);
        self.nm.iter_mut().filter(|_| management.is_some()).for_each(|nm| nm.common.mailbox = None);
        management.or_else(|| self.queue.pop_front())
    }
}
