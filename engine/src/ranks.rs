//! One run on several processes, which are called ranks.
//!
//! The first rank runs the whole pipeline. The others build only the components that
//! [split](crate::Interface::splits) their work, and [follow](crate::Plan::follow) the first in every call of
//! those. What such a component does on each rank, and what it [shares](Ranks::share), is its own affair.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::state;

/// What carries bytes between the ranks, such as MPI.
pub trait Transport: Send + Sync {
    /// This process's number, from 0.
    fn rank(&self) -> usize;

    /// How many there are.
    fn size(&self) -> usize;

    /// Waits until every rank has called it, and gives each one's bytes in their order. Unless
    /// `to_all`, only the first rank needs them.
    fn gather(&self, own: &[u8], to_all: bool) -> Vec<Vec<u8>>;

    /// Ends every rank at once, since this one cannot keep in step.
    fn abort(&self, reason: &str) -> !;
}

/// The ranks of a run, as one of them sees them. All must share the same things in the same order.
pub struct Ranks {
    transport: Box<dyn Transport>,
    rounds: AtomicU64,
    bytes: AtomicU64,
    nanoseconds: AtomicU64,
}

/// What one rank has taken part in so far.
#[derive(Clone, Copy, Debug)]
pub struct Exchange {
    /// The times that the ranks have shared something.
    pub rounds: u64,
    /// What it has sent and received.
    pub bytes: u64,
    /// The time for that, with encoding, decoding and waiting for the others.
    pub time: Duration,
}

impl Ranks {
    /// The ranks that a transport joins.
    pub fn new(transport: impl Transport + 'static) -> Self {
        let (rounds, bytes, nanoseconds) = Default::default();
        Self { transport: Box::new(transport), rounds, bytes, nanoseconds }
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.transport.rank()
    }

    /// How many there are.
    pub fn size(&self) -> usize {
        self.transport.size()
    }

    /// Gives a value to every other rank, and each other's number and value to this one, in their order.
    pub fn share<T: DeserializeOwned>(&self, own: &impl Serialize) -> Vec<(usize, T)> {
        self.gather(own, true)
    }

    /// The same, but only the first rank gets any.
    pub fn send_to_first<T: DeserializeOwned>(&self, own: &impl Serialize) -> Vec<(usize, T)> {
        if self.rank() == 0 { self.gather(&(), false) } else { self.gather(own, false) }
    }

    /// The first rank's value, which it gives, for each of the others.
    pub(crate) fn tell<T: DeserializeOwned>(&self, value: Option<&impl Serialize>) -> Option<T> {
        self.share::<Option<T>>(&value).into_iter().find_map(|(_, value)| value)
    }

    fn gather<T: DeserializeOwned>(&self, own: &impl Serialize, to_all: bool) -> Vec<(usize, T)> {
        let (began, rank) = (Instant::now(), self.rank());
        let own = state::encode(own).unwrap_or_else(|error| self.abort(error.message()));
        let mut all: Vec<_> = self.transport.gather(&own, to_all).into_iter().enumerate().collect();
        all.retain(|&(other, _)| other != rank && (to_all || rank == 0));
        let bytes = own.len() + all.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
        let decoded = |bytes| state::decode(bytes).unwrap_or_else(|_| self.abort("the ranks are out of step"));
        let values = all.iter().map(|(other, bytes)| (*other, decoded(bytes))).collect();
        self.rounds.fetch_add(1, Relaxed);
        self.bytes.fetch_add(bytes as u64, Relaxed);
        self.nanoseconds.fetch_add(began.elapsed().as_nanos() as u64, Relaxed);
        values
    }

    /// Ends every rank at once.
    pub fn abort(&self, reason: &str) -> ! {
        self.transport.abort(&format!("rank {}: {reason}", self.rank()))
    }

    /// What this rank has taken part in so far.
    pub fn exchange(&self) -> Exchange {
        let time = Duration::from_nanos(self.nanoseconds.load(Relaxed));
        Exchange { rounds: self.rounds.load(Relaxed), bytes: self.bytes.load(Relaxed), time }
    }
}
