//! Who has heard whose beacons. That is kept with the sender, so that one frame touches one table.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Time};

use crate::nodes::{Handle, Pose};

/// A node that has not been heard for longer is met anew, and the time between is no gap.
pub(crate) const MEMORY: Span = Span::from_nanos(10_000_000_000);

/// Those that have heard one node.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Audience {
    /// When each last did.
    heard: FxHashMap<u64, Time>,
    /// The beacons within the neighbours' timeout, by the time of their ends.
    beacons: VecDeque<(Time, Pose)>,
}

impl Audience {
    /// Notes a beacon that has just ended.
    pub fn add_beacon(&mut self, pose: Pose, timeout: Span, now: Time) {
        while self.beacons.pop_front_if(|(ended, _)| now - *ended > timeout).is_some() {}
        self.beacons.push_back((now, pose));
    }

    /// Notes that a node has received that beacon, and gives the time since it last received one.
    #[inline]
    pub fn add_receiver(&mut self, receiver: Handle, now: Time) -> Option<Span> {
        if self.heard.len() == self.heard.capacity() {
            self.forget(now);
        }
        let before = self.heard.insert(u64::from(receiver.node) << 32 | u64::from(receiver.serial), now);
        before.map(|before| now - before).filter(|&gap| gap <= MEMORY)
    }

    #[cold]
    fn forget(&mut self, now: Time) {
        self.heard.retain(|_, heard| now - *heard <= MEMORY);
        self.heard.reserve(self.heard.len() / 4 + 1);
    }

    /// Those to which the node is a neighbour, in no order, each with when it last heard it.
    pub fn listeners(&self, timeout: Span, now: Time) -> impl Iterator<Item = (Handle, Time)> {
        let recent = self.heard.iter().filter(move |(_, heard)| now - **heard <= timeout);
        recent.map(|(key, heard)| (Handle { serial: *key as u32, node: (key >> 32) as u32 }, *heard))
    }

    /// What the beacon that ended at a time said.
    pub fn said(&self, ended: Time) -> Pose {
        let place = self.beacons.partition_point(|beacon| beacon.0 < ended);
        self.beacons.get(place).map(|beacon| beacon.1).unwrap_or_default()
    }
}
