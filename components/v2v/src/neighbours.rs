//! Who has heard whose beacons. That is kept with the sender, so that one frame touches one table.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Time};

use crate::config::MEMORY;
use crate::nodes::{Handle, Pose};

/// Those that have heard one node.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Audience {
    /// When each last did.
    heard: Vec<(Handle, Time)>,
    /// The beacons within the neighbours' timeout, by the time of their ends.
    beacons: VecDeque<(Time, Pose)>,
}

impl Audience {
    /// Notes a beacon that has just ended.
    pub fn add_beacon(&mut self, pose: Pose, timeout: Span, now: Time) {
        while self.beacons.pop_front_if(|(ended, _)| now - *ended > timeout).is_some() {}
        self.beacons.push_back((now, pose));
    }

    /// Forgets those that have not heard it for long, and writes the others' places into `places`, by node.
    pub fn open(&mut self, places: &mut [u32], now: Time) {
        self.heard.retain(|(_, heard)| now - *heard <= MEMORY);
        self.heard.iter().zip(0..).for_each(|((receiver, _), place)| places[receiver.node as usize] = place);
    }

    /// Notes that a node has received a beacon, and gives the time since it last received one. `places` is as
    /// [`open`](Self::open) left it; what it has from other audiences fits nobody here.
    #[inline]
    pub fn add_receiver(&mut self, receiver: Handle, places: &[u32], now: Time) -> Option<Span> {
        match self.heard.get_mut(places[receiver.node as usize] as usize) {
            Some((known, heard)) if *known == receiver => {
                Some(now - std::mem::replace(heard, now)).filter(|&gap| gap <= MEMORY)
            }
            _ => {
                self.heard.push((receiver, now));
                None
            }
        }
    }

    /// Those to which the node is a neighbour, each with when it last heard it.
    pub fn listeners(&self, timeout: Span, now: Time) -> impl Iterator<Item = (Handle, Time)> {
        self.heard.iter().copied().filter(move |(_, heard)| now - *heard <= timeout)
    }

    /// What the beacon that ended at a time said.
    pub fn said(&self, ended: Time) -> Pose {
        let place = self.beacons.partition_point(|beacon| beacon.0 < ended);
        self.beacons.get(place).map(|beacon| beacon.1).unwrap_or_default()
    }
}
