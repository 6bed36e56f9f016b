//! Channel access of 802.11p: a queue and a backoff counter for each priority.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Random, Span, Time};

use super::Packet;

const SLOT: i64 = 13_000;
const SIFS: i64 = 32_000;
/// What a garbled frame adds to the wait: SIFS, and an acknowledgement at the lowest rate.
pub(super) const AFTER_ERROR: Span = Span::from_nanos(120_000);
/// The AIFSN and the contention window of each priority outside a BSS, from the lowest.
const CATEGORIES: [(i64, u64); 4] = [(9, 15), (6, 15), (3, 7), (2, 3)];
const QUEUE_LENGTH: usize = 500;
const QUEUE_TIME: Span = Span::from_nanos(500_000_000);

#[derive(Serialize, Deserialize)]
pub(super) struct Edca {
    queues: [VecDeque<Packet>; 4],
    /// The slots left, as of the start of the present idle time.
    counters: [i64; 4],
    random: Random,
    /// The turn that is on the agenda.
    pub planned: Time,
}

/// The first slot boundary of a priority, on a medium that is idle from a time.
fn first_boundary(category: usize, idle_from: Time) -> i64 {
    idle_from.nanos() + SIFS + CATEGORIES[category].0 * SLOT
}

impl Edca {
    pub fn new(random: Random) -> Self {
        Self { queues: Default::default(), counters: [0; 4], random, planned: Time::NEVER }
    }

    /// Whether it has neither a frame nor a count to keep, so that the medium's changes do not matter to it.
    pub fn is_at_rest(&self) -> bool {
        self.counters == [0; 4] && self.queues.iter().all(VecDeque::is_empty)
    }

    pub fn back_off(&mut self, category: usize) {
        self.counters[category] = self.random.below(CATEGORIES[category].1 + 1) as i64;
    }

    /// Gives the packet back if its queue is full.
    pub fn enqueue(&mut self, packet: Packet, is_busy: bool) -> Option<Packet> {
        let category = packet.priority as usize;
        if self.queues[category].len() == QUEUE_LENGTH {
            return Some(packet);
        }
        if is_busy && self.queues[category].is_empty() && self.counters[category] == 0 {
            self.back_off(category);
        }
        self.queues[category].push_back(packet);
        None
    }

    /// Counts the boundaries that have passed, when the medium turns busy.
    pub fn freeze(&mut self, idle_from: Time, now: Time) {
        for (category, counter) in self.counters.iter_mut().enumerate() {
            let passed = (now.nanos() - first_boundary(category, idle_from)).div_euclid(SLOT) + 1;
            *counter = (*counter - passed.max(0)).max(0);
        }
    }

    fn turn_of(&self, category: usize, idle_from: Time, now: Time) -> Time {
        if self.queues[category].is_empty() {
            return Time::NEVER;
        }
        let first = first_boundary(category, idle_from);
        let slots = self.counters[category].max((now.nanos() - first + SLOT - 1).div_euclid(SLOT));
        Time::from_nanos(first + slots * SLOT)
    }

    /// When it sends, if the medium stays idle.
    pub fn turn(&self, idle_from: Time, now: Time) -> Time {
        (0..4).map(|category| self.turn_of(category, idle_from, now)).fold(Time::NEVER, Time::min)
    }

    /// Takes the packet whose turn it is, and freezes the counters if there is one. Lower priorities with
    /// the same turn back off.
    pub fn take(&mut self, idle_from: Time, now: Time, stale: &mut Vec<Packet>) -> Option<Packet> {
        for queue in &mut self.queues {
            while let Some(old) = queue.pop_front_if(|one| now - one.created > QUEUE_TIME || now >= one.expires) {
                stale.push(old);
            }
        }
        let due = [0, 1, 2, 3].map(|category| self.turn_of(category, idle_from, now) == now);
        let winner = due.iter().rposition(|&due| due)?;
        self.freeze(idle_from, now);
        (0..=winner).filter(|&category| due[category]).for_each(|category| self.back_off(category));
        self.queues[winner].pop_front()
    }
}
