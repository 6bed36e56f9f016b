//! The roads that a search has yet to visit, cheapest first to within a fraction of a second.
//!
//! Costs only rise during a search, so a ring of buckets (Dial, 1969) does the work of a heap in
//! constant time. A search stays exact by revisiting a road whose cost it has lowered.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Cost;

const BUCKET_WIDTH: Cost = 16;
const BUCKETS: u32 = 1024;
const NONE: u32 = u32::MAX;

struct Entry {
    cost: Cost,
    road: u32,
    /// The entry below it in its bucket.
    below: u32,
}

pub(super) struct Frontier {
    entries: Vec<Entry>,
    /// The top entry of each bucket.
    tops: Box<[u32; BUCKETS as usize]>,
    /// The number of the cheapest bucket that may have entries.
    current: u32,
    in_ring: usize,
    /// Roads too costly for the ring as it stands.
    beyond: BinaryHeap<Reverse<(Cost, u32)>>,
}

impl Default for Frontier {
    fn default() -> Self {
        let tops = Box::new([NONE; BUCKETS as usize]);
        Self { entries: Vec::new(), tops, current: 0, in_ring: 0, beyond: BinaryHeap::new() }
    }
}

impl Frontier {
    /// Starts again with `road` alone.
    pub(super) fn restart(&mut self, cost: Cost, road: u32) {
        self.entries.clear();
        self.tops.fill(NONE);
        self.beyond.clear();
        (self.current, self.in_ring) = (cost / BUCKET_WIDTH, 0);
        self.push(cost, road);
    }

    #[inline]
    pub(super) fn push(&mut self, cost: Cost, road: u32) {
        let bucket = (cost / BUCKET_WIDTH).max(self.current);
        if bucket - self.current >= BUCKETS {
            return self.beyond.push(Reverse((cost, road)));
        }
        let below = std::mem::replace(&mut self.tops[(bucket % BUCKETS) as usize], self.entries.len() as u32);
        self.entries.push(Entry { cost, road, below });
        self.in_ring += 1;
    }

    /// One of the cheapest roads, unless all that are left cost more than `limit`.
    #[inline]
    pub(super) fn pop(&mut self, limit: Cost) -> Option<(Cost, u32)> {
        while self.current <= limit / BUCKET_WIDTH {
            let top = &mut self.tops[(self.current % BUCKETS) as usize];
            if let Some(entry) = self.entries.get(*top as usize) {
                *top = entry.below;
                self.in_ring -= 1;
                return Some((entry.cost, entry.road));
            }
            self.current = if self.in_ring > 0 { self.current + 1 } else { self.beyond.peek()?.0.0 / BUCKET_WIDTH };
            while let Some(&Reverse((cost, road))) = self.beyond.peek()
                && cost / BUCKET_WIDTH - self.current < BUCKETS
            {
                self.beyond.pop();
                self.push(cost, road);
            }
        }
        None
    }
}
