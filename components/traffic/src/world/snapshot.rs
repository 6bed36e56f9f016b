//! All that a car may know of other roads: the last car of each lane, and who is crossing each
//! junction. A step reads one snapshot and writes the next.

use serde::{Deserialize, Serialize};
use simbraid_roads::{JunctionId, LaneId, LinkId, Network};

use super::fleet::Slot;
use crate::driver::Lead;
use crate::vehicle_type::TypeId;

/// A passage ends when the car's rear is this far into the next lane.
pub(super) const RELEASE: f32 = 0.1;

/// A car's right to cross a junction. It yields to every earlier passage whose path meets its own.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Passage {
    pub(super) slot: Slot,
    pub(super) junction: JunctionId,
    pub(super) from: LaneId,
    pub(super) to: LaneId,
    /// The link by which the car came to `from`, if its rear may still be there.
    pub(super) previous: Option<LinkId>,
    pub(super) link_length: f32,
    /// The distance of the car's front past the stop line; negative before it.
    pub(super) front: f32,
    pub(super) length: f32,
    pub(super) min_gap: f32,
    pub(super) speed: f32,
    pub(super) deceleration: f32,
    pub(super) kind: TypeId,
    /// The link's number in its junction.
    pub(super) number: u16,
    /// Whether the car may go only as far as the link's waiting point.
    pub(super) partial: bool,
    /// Whether the car's trip ends on `to`.
    pub(super) last: bool,
}

impl Passage {
    #[inline]
    pub(super) fn rear(&self) -> f32 {
        self.front - self.length
    }

    /// Whether its car has renewed it. Only while a region settles are there any others.
    #[inline]
    pub(super) fn is_kept(&self) -> bool {
        !self.front.is_nan()
    }

    /// The car as the leader of one whose front is `front` past the same stop line.
    #[inline]
    pub(super) fn lead(&self, front: f32) -> Lead {
        Lead { space: self.rear() - front, speed: self.speed, deceleration: self.deceleration }
    }

    pub(super) fn link(&self, network: &Network) -> LinkId {
        network[self.junction].link(self.number.into())
    }
}

/// The back of a lane's traffic.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Tail {
    /// The step that wrote it. From any other, it stands for an empty lane.
    pub(super) stamp: u32,
    /// Of the last car; infinite if that has passed the stop line.
    pub(super) rear: f32,
    pub(super) speed: f32,
    pub(super) deceleration: f32,
    /// At least this much is left at the lane's start, once all have closed up to the last that stands.
    pub(super) room: f32,
    /// The last car that has yet to pass the stop line, and means to.
    pub(super) last: Slot,
    /// The index of the lane's first car in its region.
    pub(super) first: u32,
    /// The rear and the speed of the last car in a neighbouring lane that wants to be let in by those yet to come.
    pub(super) merging: (f32, f32),
    /// How many cars it has.
    pub(super) count: u16,
    /// Whether a car stands within `room`.
    pub(super) jammed: bool,
    /// Whether the last car is likely to halt soon, so that nobody counts on room beyond it.
    pub(super) may_halt: bool,
}

impl Tail {
    /// The last car as the leader of one whose front is `front` past the lane's start.
    #[inline]
    pub(super) fn lead(&self, front: f32) -> Lead {
        Lead { space: self.rear - front, speed: self.speed, deceleration: self.deceleration }
    }

    pub(super) const BLANK: Self = Self {
        stamp: 0,
        rear: f32::INFINITY,
        speed: 0.0,
        deceleration: 0.0,
        room: 0.0,
        last: Slot::NONE,
        first: 0,
        merging: (f32::INFINITY, 0.0),
        count: 0,
        jammed: false,
        may_halt: false,
    };
}

/// Where a junction's passages are.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Listing {
    pub(super) stamp: u32,
    pub(super) start: u32,
    pub(super) len: u16,
    pub(super) region: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Snapshot {
    /// Counts the steps, from 1.
    pub(super) stamp: u32,
    pub(super) tails: Vec<Tail>,
    pub(super) listings: Vec<Listing>,
    /// For each region, its junctions' passages: by junction, and earliest first.
    pub(super) boards: Vec<Vec<Passage>>,
}

impl Snapshot {
    pub(super) fn new(network: &Network) -> Self {
        Self {
            stamp: 1,
            tails: vec![Tail::BLANK; network.lanes().len()],
            listings: vec![Listing::default(); network.junctions().len()],
            boards: vec![Vec::new()],
        }
    }

    #[inline]
    pub(super) fn tail(&self, lane: LaneId) -> Option<&Tail> {
        Some(&self.tails[lane.index()]).filter(|tail| tail.stamp == self.stamp)
    }

    /// The indices of a junction's passages on its region's board.
    #[inline]
    pub(super) fn places(&self, junction: JunctionId) -> std::ops::Range<usize> {
        let Listing { stamp, start, len, .. } = self.listings[junction.index()];
        if stamp == self.stamp { start as usize..start as usize + usize::from(len) } else { 0..0 }
    }

    #[inline]
    pub(super) fn passages(&self, junction: JunctionId) -> &[Passage] {
        let Listing { stamp, start, len, region } = self.listings[junction.index()];
        if stamp == self.stamp { &self.boards[usize::from(region)][start as usize..][..len.into()] } else { &[] }
    }
}
