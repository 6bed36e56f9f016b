//! What the nodes offer to arbitration, kept in order so that a round costs no search.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Bids {
    by_node: Vec<Option<u32>>,
    /// Each priority above its node's number. The winner is the last.
    ordered: Vec<Reverse<u64>>,
}

impl Bids {
    pub fn new(nodes: usize) -> Self {
        Self { by_node: vec![None; nodes], ordered: Vec::new() }
    }

    #[inline]
    pub fn set(&mut self, node: usize, priority: Option<u32>) {
        let earlier = std::mem::replace(&mut self.by_node[node], priority);
        if earlier == priority {
            return;
        }
        let entry = |priority: u32| Reverse(u64::from(priority) << 32 | node as u64);
        if let Some(place) = earlier.and_then(|earlier| self.ordered.iter().rposition(|it| *it == entry(earlier))) {
            self.ordered.remove(place);
        }
        if let Some(entry) = priority.map(entry) {
            self.ordered.insert(self.ordered.partition_point(|other| *other < entry), entry);
        }
    }

    /// Each priority with its node, the winner first.
    pub fn iter(&self) -> impl Iterator<Item = (u32, usize)> {
        self.ordered.iter().rev().map(|Reverse(entry)| ((entry >> 32) as u32, *entry as u32 as usize))
    }
}
