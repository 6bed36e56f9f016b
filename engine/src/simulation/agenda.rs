//! What is due later, and who is still to be called in the present instant.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};

use crate::{Cause, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Due {
    /// A group's tick, or the end of its interval.
    Group(u32),
    /// The oldest payload on a delayed connection.
    Arrival(u32),
    /// The earliest scheduled change of a tunable setting.
    Change,
    /// A component's timer.
    Wake(u32),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Agenda {
    entries: BinaryHeap<Reverse<(Time, Due)>>,
    /// Each component's one live timer. A `Wake` entry with another time is stale.
    wakes: Vec<Time>,
}

impl Agenda {
    pub fn new(components: usize) -> Self {
        Self { wakes: vec![Time::NEVER; components], ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, at: Time, due: Due) {
        self.entries.push(Reverse((at, due)));
    }

    pub fn set_wake(&mut self, node: u32, at: Time) {
        let earlier = std::mem::replace(&mut self.wakes[node as usize], at);
        if at != earlier && at != Time::NEVER {
            // A far timer that is moved again and again must not pile up stale entries.
            if self.entries.len() == self.entries.capacity() {
                let wakes = &self.wakes;
                self.entries.retain(|&Reverse((time, due))| !matches!(due, Due::Wake(owner) if owner == node || wakes[owner as usize] != time));
                self.entries.reserve(self.entries.len());
            }
            self.push(at, Due::Wake(node));
        }
    }

    pub fn has_timer(&self, node: usize) -> bool {
        self.wakes[node] != Time::NEVER
    }

    /// When the next entry is due; `NEVER` if there is none.
    #[inline]
    pub fn next(&mut self) -> Time {
        while let Some(&Reverse((time, due))) = self.entries.peek() {
            match due {
                Due::Wake(node) if self.wakes[node as usize] != time => self.entries.pop(),
                _ => return time,
            };
        }
        Time::NEVER
    }

    #[inline]
    pub fn pop(&mut self, now: Time) -> Option<Due> {
        if self.next() > now {
            return None;
        }
        let Reverse((_, due)) = self.entries.pop()?;
        if let Due::Wake(node) = due {
            self.set_wake(node, Time::NEVER);
        }
        Some(due)
    }
}

/// The components that are to be called in this instant, which come out in a fixed order.
pub(super) struct Pending {
    /// A bit for each rank.
    bits: Vec<u64>,
    /// No word before this one has a bit set.
    first_word: usize,
    causes: Vec<Cause>,
    ranks: Vec<u32>,
    by_rank: Vec<u32>,
}

impl Pending {
    pub fn new(order: impl IntoIterator<Item = usize>) -> Self {
        let by_rank: Vec<u32> = order.into_iter().map(|node| node as u32).collect();
        let mut ranks = vec![0; by_rank.len()];
        (0..).zip(&by_rank).for_each(|(rank, &node)| ranks[node as usize] = rank);
        let words = by_rank.len().div_ceil(64);
        Self { bits: vec![0; words], first_word: words, causes: vec![Cause::default(); ranks.len()], ranks, by_rank }
    }

    #[inline]
    pub fn insert(&mut self, node: u32) {
        self.insert_with(node);
    }

    /// Adds a component, and gives the cause that it will be told.
    #[inline]
    pub fn insert_with(&mut self, node: u32) -> &mut Cause {
        let rank = self.ranks[node as usize] as usize;
        self.bits[rank / 64] |= 1 << (rank % 64);
        self.first_word = self.first_word.min(rank / 64);
        &mut self.causes[rank]
    }

    /// Takes the component of the lowest rank, with that rank.
    #[inline]
    pub fn pop(&mut self) -> Option<(u32, usize, Cause)> {
        while let Some(word) = self.bits.get_mut(self.first_word) {
            if *word != 0 {
                let rank = self.first_word * 64 + word.trailing_zeros() as usize;
                *word &= *word - 1;
                return Some((self.by_rank[rank], rank, std::mem::take(&mut self.causes[rank])));
            }
            self.first_word += 1;
        }
        None
    }
}
