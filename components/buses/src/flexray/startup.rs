//! Which nodes take part in each cycle: waking, the cold start, and joining a running cluster.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Time};

use super::schedule::Schedule;

/// The leader's cycles alone, and those after which it, its followers and the others are active.
const ALONE: u64 = 4;
const LEADER_ACTIVE: u64 = 6;
const FOLLOWER_ACTIVE: u64 = 7;
const OTHERS_ACTIVE: u64 = 8;
/// A node that joins a running cluster listens for two double cycles.
const INTEGRATION: u64 = 4;
/// A cold starter listens for this many cycles before it begins.
const LISTENING: i64 = 2;
/// Two symbols of 6 µs low and 18 µs idle.
const WAKE_UP_PATTERN: Span = Span::from_nanos(48_000);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Phase {
    Asleep,
    /// Nobody sends, and nobody will until a cold starter is switched on or woken.
    Listening,
    /// The first cycle of the latest attempt, and the number of that.
    Starting {
        leader: usize,
        since: u64,
        attempt: i64,
    },
    Running,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Node {
    is_on: bool,
    /// The cycles from which it sends in its key slot, and in all.
    keyed_from: u64,
    active_from: u64,
}

const WAITING: Node = Node { is_on: true, keyed_from: u64::MAX, active_from: u64::MAX };

#[derive(Serialize, Deserialize)]
pub(super) struct Startup {
    phase: Phase,
    nodes: Vec<Node>,
    /// The present cycle from 0, if there is one, and when the next begins.
    pub cycle: Option<u64>,
    pub next_cycle: Time,
}

impl Startup {
    pub fn asleep(are_on: impl Iterator<Item = bool>) -> Self {
        let nodes = are_on.map(|is_on| Node { is_on, ..WAITING }).collect();
        Self { phase: Phase::Asleep, nodes, cycle: None, next_cycle: Time::NEVER }
    }

    pub fn run_from(&mut self, start: Time) {
        (self.phase, self.next_cycle) = (Phase::Running, start);
        self.nodes.iter_mut().for_each(|node| node.active_from = 0);
    }

    fn halt(&mut self, phase: Phase) {
        (self.phase, self.cycle, self.next_cycle) = (phase, None, Time::NEVER);
        self.nodes.iter_mut().for_each(|node| *node = Node { is_on: node.is_on, ..WAITING });
    }

    pub fn sleep(&mut self) {
        self.halt(Phase::Asleep);
    }

    pub fn wake(&mut self, schedule: &Schedule, now: Time) {
        if matches!(self.phase, Phase::Asleep | Phase::Listening) {
            self.begin(schedule, now + WAKE_UP_PATTERN);
        }
    }

    /// The first cold starter that is on listens, and sends its collision avoidance symbol in the slot before cycle 0.
    pub fn begin(&mut self, schedule: &Schedule, now: Time) {
        self.halt(Phase::Listening);
        if let Some(&(leader, _)) = schedule.cold_starters.iter().find(|(node, _)| self.nodes[*node].is_on) {
            let wait = schedule.cluster.ticks(LISTENING * schedule.cluster.macroticks + schedule.cluster.static_slot);
            (self.phase, self.next_cycle) = (Phase::Starting { leader, since: 0, attempt: 1 }, now + wait);
            self.nodes[leader].keyed_from = 0;
        }
    }

    pub fn switch(&mut self, node: usize, is_on: bool, schedule: &Schedule, now: Time) {
        if std::mem::replace(&mut self.nodes[node].is_on, is_on) == is_on {
            return;
        }
        self.nodes[node] = Node { is_on, ..WAITING };
        let is_starter = schedule.cold_starters.iter().any(|starter| starter.0 == node);
        let has_starter = schedule.cold_starters.iter().any(|starter| self.nodes[starter.0].is_on);
        match self.phase {
            Phase::Listening if is_on && is_starter => self.begin(schedule, now),
            Phase::Starting { leader, .. } if leader == node => self.begin(schedule, now),
            Phase::Running if is_starter && !has_starter => self.halt(Phase::Listening),
            Phase::Running if is_on => {
                self.nodes[node].active_from =
                    self.cycle.map_or(0, |cycle| (cycle + 1).next_multiple_of(2) + INTEGRATION);
            }
            _ => {}
        }
    }

    /// Begins the cycle that is due.
    pub fn turn(&mut self, schedule: &Schedule) {
        let cycle = self.cycle.map_or(0, |cycle| cycle + 1);
        (self.cycle, self.next_cycle) =
            (Some(cycle), self.next_cycle + schedule.cluster.ticks(schedule.cluster.macroticks));
        let Phase::Starting { leader, since, attempt } = self.phase else { return };
        let is_starter = |node| schedule.cold_starters.iter().any(|starter| starter.0 == node);
        let has_follower = schedule.cold_starters.iter().any(|&(node, _)| node != leader && self.nodes[node].is_on);
        match cycle.saturating_sub(since) {
            ALONE if has_follower => {
                self.phase = Phase::Running;
                for (number, node) in self.nodes.iter_mut().enumerate() {
                    let (keyed, active) = match is_starter(number) {
                        true if number == leader => (0, LEADER_ACTIVE),
                        true => (ALONE, FOLLOWER_ACTIVE),
                        false => (OTHERS_ACTIVE, OTHERS_ACTIVE),
                    };
                    (node.keyed_from, node.active_from) = (since + keyed, since + active);
                }
            }
            ..=ALONE => {}
            // It is silent for a cycle before it tries again.
            _ if attempt < schedule.cluster.cold_start_attempts => {
                self.nodes[leader].keyed_from = cycle + 1;
                self.phase = Phase::Starting { leader, since: cycle + 1, attempt: attempt + 1 };
            }
            _ => self.halt(Phase::Listening),
        }
    }

    fn has_reached(&self, node: usize, from: u64) -> bool {
        self.nodes[node].is_on && self.cycle >= Some(from)
    }

    pub fn is_active(&self, node: usize) -> bool {
        self.has_reached(node, self.nodes[node].active_from)
    }

    pub fn sends_key_slot(&self, node: usize) -> bool {
        self.has_reached(node, self.nodes[node].keyed_from)
    }

    pub fn state(&self, node: usize) -> &'static str {
        match self.phase {
            _ if !self.nodes[node].is_on => "off",
            Phase::Asleep => "asleep",
            _ if self.is_active(node) => "normal-active",
            _ if self.sends_key_slot(node) => "coldstart",
            _ => "listening",
        }
    }
}
