//! What is due, by the second. A heap of every person's next change would spend its time waiting for memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use serde::{Deserialize, Serialize};

use crate::vocabulary::Seconds;

/// The seconds ahead that have a list each: more than a day.
const WHEEL: Seconds = 1 << 17;

#[derive(Serialize, Deserialize)]
pub(super) struct Agenda<T: Ord> {
    /// The second that `due` is of.
    now: Seconds,
    due: BinaryHeap<Reverse<T>>,
    coming: Vec<Vec<T>>,
    later: BTreeMap<Seconds, Vec<T>>,
}

impl<T: Ord + Copy> Agenda<T> {
    pub(super) fn new(now: Seconds) -> Self {
        Self { now, due: BinaryHeap::new(), coming: vec![Vec::new(); WHEEL as usize], later: BTreeMap::new() }
    }

    pub(super) fn push(&mut self, time: Seconds, item: T) {
        match time - self.now {
            ..=0 => self.due.push(Reverse(item)),
            1..WHEEL => self.coming[time.rem_euclid(WHEEL) as usize].push(item),
            _ => self.later.entry(time).or_default().push(item),
        }
    }

    /// Makes all up to `now` due, and gives what is.
    pub(super) fn advance(&mut self, now: Seconds) -> impl Iterator<Item = T> {
        while self.now < now {
            self.now += 1;
            let coming = std::mem::take(&mut self.coming[self.now.rem_euclid(WHEEL) as usize]);
            self.due.extend(coming.into_iter().chain(self.later.remove(&self.now).unwrap_or_default()).map(Reverse));
        }
        self.due.iter().map(|item| item.0)
    }

    /// The least of those that are due.
    pub(super) fn pop(&mut self) -> Option<T> {
        self.due.pop().map(|item| item.0)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = T> {
        let waiting = self.coming.iter().chain(self.later.values()).flatten().copied();
        self.due.iter().map(|item| item.0).chain(waiting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_comes_in_its_second_however_far_off_that_is() {
        let times = [-5, -4, 0, WHEEL - 6, WHEEL - 5, WHEEL - 4, 3 * WHEEL];
        let mut agenda = Agenda::new(-5);
        times.iter().rev().for_each(|&time| agenda.push(time, time));
        let mut popped = Vec::new();
        for now in -5..=3 * WHEEL {
            agenda.advance(now).count();
            popped.extend(std::iter::from_fn(|| agenda.pop()).map(|item| (now, item)));
        }
        assert_eq!(popped, times.map(|time| (time, time)));
    }
}
