//! Many timers behind a component's one wake-up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Time;

/// Timers with at most one pending per key. Those due together fire in the order they were set.
/// After changing them, pass [`next`](Self::next) to [`Io::wake_at`](crate::Io::wake_at).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timers<K: Ord> {
    queue: BTreeMap<(Time, u64), K>,
    pending: BTreeMap<K, (Time, u64)>,
    sequence: u64,
}

impl<K: Ord> Default for Timers<K> {
    fn default() -> Self {
        Self { queue: BTreeMap::new(), pending: BTreeMap::new(), sequence: 0 }
    }
}

impl<K: Ord + Clone> Timers<K> {
    /// Sets a timer, in place of any with the same key.
    pub fn set(&mut self, key: K, at: Time) {
        self.sequence += 1;
        if let Some(earlier) = self.pending.insert(key.clone(), (at, self.sequence)) {
            self.queue.remove(&earlier);
        }
        self.queue.insert((at, self.sequence), key);
    }

    /// Cancels a timer, if it is pending.
    pub fn cancel(&mut self, key: &K) {
        if let Some(entry) = self.pending.remove(key) {
            self.queue.remove(&entry);
        }
    }

    /// When the first is due; [`Time::NEVER`] if none is pending.
    pub fn next(&self) -> Time {
        self.queue.first_key_value().map_or(Time::NEVER, |(&(at, _), _)| at)
    }

    /// Takes the first timer that is due by `now`.
    pub fn pop(&mut self, now: Time) -> Option<K> {
        let key = self.queue.first_entry().filter(|entry| entry.key().0 <= now)?.remove();
        self.pending.remove(&key);
        Some(key)
    }
}
