//! What an observer knows of one bus, and the rules that it holds the frames to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Time};

use crate::nm::{ACTIVE_WAKE_UP, ALIVE, LIMP_HOME, NmSettings, Protocol, RING, SLEEP_ACK, SLEEP_IND, is_between};

pub(super) struct Violation {
    pub rule: &'static str,
    pub address: Option<u8>,
    pub detail: String,
}

/// What to expect at one instant, and what was found.
pub(super) struct Rules<'a> {
    pub nm: &'a NmSettings,
    pub tolerance: Span,
    pub now: Time,
    pub found: Vec<Violation>,
}

impl Rules<'_> {
    fn report(&mut self, rule: &'static str, address: Option<u8>, detail: String) {
        self.found.push(Violation { rule, address, detail });
    }

    fn check_cycle(&mut self, source: u8, before: Time) {
        if self.now + self.tolerance < before + self.nm.cycle {
            self.report(
                "too-early",
                Some(source),
                format!("it came after {}, and the cycle is {}", self.now - before, self.nm.cycle),
            );
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Watch {
    pub is_awake: bool,
    /// When the bus last agreed to sleep, if that was seen.
    slept: Option<Time>,
    /// The time and id of the first other frame since then. A node that wakes the bus may well get one out before its
    /// message of network management, so it is told of only if none follows within a cycle.
    stray: Option<(Time, i64)>,
    /// Whether a node has needed the bus since it woke.
    was_needed: bool,
    /// The nodes since then: each one's first and latest time, and whether that message indicated sleep.
    members: BTreeMap<u8, (Time, Time, bool)>,
    /// The latest ring message, if the ring is undisturbed: its time, source and destination.
    token: Option<(Time, u8, u8)>,
    pub deadline: Option<Time>,
}

impl Watch {
    /// Takes a frame, with its source and content if it is one of network management.
    pub fn see(&mut self, message: Option<(u8, [u8; 2])>, id: i64, rules: &mut Rules) {
        let Some((source, [first, second])) = message else {
            let is_late = self.slept.is_some_and(|slept| !self.is_awake && rules.now > slept + rules.tolerance);
            if is_late && self.stray.is_none() {
                (self.stray, self.deadline) = (Some((rules.now, id)), Some(rules.now + rules.nm.cycle));
            }
            return;
        };
        if !std::mem::replace(&mut self.is_awake, true) {
            (self.stray, self.deadline) = (None, None);
        }
        let is_osek = rules.nm.protocol == Protocol::Osek;
        let indicates = is_osek && second & SLEEP_IND != 0;
        let before = self.members.get(&source).copied();
        self.members.insert(source, (before.map_or(rules.now, |before| before.0), rules.now, indicates));
        if is_osek {
            self.was_needed |= !indicates;
            return self.see_osek(source, first, second, rules);
        }
        // Whoever sends beyond the repeat message time needs the bus.
        self.was_needed |= second & ACTIVE_WAKE_UP != 0
            || before.is_some_and(|before| rules.now > before.0 + rules.nm.repeat + rules.tolerance);
        self.deadline = Some(rules.now + rules.nm.timeout());
        if first != source {
            rules.report("wrong-source", Some(source), format!("its first byte says {first}"));
        }
    }

    fn see_osek(&mut self, source: u8, destination: u8, opcode: u8, rules: &mut Rules) {
        match opcode & (ALIVE | RING | LIMP_HOME) {
            ALIVE => (self.token, self.deadline) = (None, Some(rules.now + rules.nm.timeout() + rules.tolerance)),
            RING => self.see_ring(source, destination, rules),
            LIMP_HOME => {
                self.members.remove(&source);
                rules.report("limp-home", Some(source), "it has left the ring".into());
            }
            _ => {
                rules.report("bad-opcode", Some(source), format!("0x{opcode:02X} is neither alive, ring nor limp-home"))
            }
        }
        if opcode & SLEEP_ACK != 0 {
            if let Some((needer, _)) = self.members.iter().find(|(_, member)| !member.2) {
                rules.report("early-sleep", Some(source), format!("node {needer} has not indicated sleep"));
            }
            self.sleep(rules);
        }
    }

    fn see_ring(&mut self, source: u8, destination: u8, rules: &mut Rules) {
        match self.token.replace((rules.now, source, destination)) {
            Some((_, giver, holder)) if holder != source && holder != giver => {
                rules.report("out-of-turn", Some(source), format!("node {holder} has the token"));
            }
            Some((before, ..)) => {
                rules.check_cycle(source, before);
                if let Some(skipped) = self.members.keys().find(|&&member| is_between(source, member, destination)) {
                    rules.report(
                        "skipped",
                        Some(source),
                        format!("it passes the token to node {destination}, over node {skipped}"),
                    );
                }
            }
            None => {}
        }
        self.deadline = Some(
            rules.now
                + rules.nm.timeout()
                + Span::from_nanos(-rules.tolerance.nanos().min(rules.nm.timeout().nanos() / 4)),
        );
    }

    pub fn expire(&mut self, rules: &mut Rules) {
        if self.deadline.take_if(|deadline| *deadline <= rules.now).is_none() {
            return;
        }
        if let Some((time, id)) = self.stray {
            return rules.report(
                "traffic-in-sleep",
                None,
                format!("the frame 0x{id:X} came at {time}, after the bus had agreed to sleep"),
            );
        }
        if rules.nm.protocol == Protocol::Osek {
            self.members.clear();
            return rules.report(
                "ring-broken",
                self.token.take().map(|token| token.2),
                "no ring message has come in time".into(),
            );
        }
        for (&address, &(first, last, _)) in &self.members {
            if last + rules.nm.cycle + rules.tolerance < first + rules.nm.repeat && self.slept.is_some() {
                rules.report("short-repeat", Some(address), format!("it sent for only {}", last - first));
            }
        }
        self.sleep(rules);
    }

    /// A bus that was awake when the watching began may have been needed before.
    fn sleep(&mut self, rules: &mut Rules) {
        if !self.was_needed && self.slept.is_some() {
            rules.report("needless-wake-up", None, "the bus woke, and no node needed it".into());
        }
        *self = Self { slept: Some(rules.now), ..Self::default() };
    }
}
