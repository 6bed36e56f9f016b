//! The part of a vehicle that every step reads.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Random, RandomKey};
use simbraid_roads::{LaneId, LinkId};

use super::fleet::Slot;
use crate::vehicle_type::{TypeId, VehicleType};

/// The most links that a driver plans ahead.
pub(super) const PLANNED: usize = 5;

/// What awaits a car after its planned links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum End {
    /// More of its route, too far off to matter yet.
    Open,
    /// A lane that does not lead its way.
    WrongLane,
    /// A closed road.
    Barred,
    /// A stop, at its `halt`.
    Stop,
    /// The end of its trip, at its `halt`.
    Arrival,
}

/// Whether a car drives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Status {
    Driving,
    /// It stands at a stop.
    Dwelling,
    /// It leaves the network in the next step, to park or to be teleported.
    Lifting,
    /// It was put here from outside, for one step.
    External,
    /// It has left its lane in this step.
    Gone,
}

/// How far a lane takes a driver along the route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Prospect {
    /// Metres from the road's start without a lane change; 0 if the lane is missing or forbidden, and
    /// the greatest number if it goes on for as far as the driver plans.
    pub(super) reach: u16,
    /// The changes to the nearest best lane, counted away from the kerb.
    pub(super) need: i16,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Car {
    pub(super) lane: LaneId,
    /// The distance of its front from the lane's start. A car stays with its lane while it crosses
    /// the junction, so this can exceed the lane's length.
    pub(super) position: f32,
    pub(super) speed: f32,
    pub(super) length: f32,
    pub(super) slot: Slot,
    /// The share of the limit that its driver wants.
    pub(super) speed_factor: f32,
    /// The most that it can do, or has been told to.
    pub(super) top_speed: f32,
    /// A limit for the coming step alone.
    pub(super) cap: f32,
    /// How long it has stood still.
    pub(super) standing: f32,
    /// Its recent speed, which falls slowly. It sets how early the driver prepares for a turn.
    pub(super) pace: f32,
    pub(super) time_loss: f32,
    pub(super) energy: f32,
    /// How far it has come, less its `position`.
    pub(super) distance: f32,
    /// Where it stops or arrives, counted like its `position`; infinite unless its `end` says so.
    pub(super) halt: f32,
    /// Its own stream of chances.
    pub(super) noise: Random,
    /// The index in its route of its lane's road.
    pub(super) leg: u32,
    /// The link by which it came onto the lane, while its rear may still be there.
    pub(super) behind: Option<LinkId>,
    /// The links ahead: the first `planned` of these. (With a named length, `Car { .., ..car }` in
    /// a closure crashes rustc 1.95.)
    pub(super) links: [LinkId; 5],
    /// For the lane towards the kerb, its own, and the one away from the kerb.
    pub(super) prospects: [Prospect; 3],
    /// How many cars were in the best lanes of the roads ahead when it last planned.
    pub(super) crowd: u16,
    pub(super) kind: TypeId,
    pub(super) planned: u8,
    /// How many of the planned links it holds a passage for.
    pub(super) held: u8,
    pub(super) end: End,
    pub(super) status: Status,
    /// The wish to overtake away from the kerb (positive) or towards it, and that to return to the kerb.
    pub(super) urge: i8,
    pub(super) kerb_urge: u8,
    /// The way in which it has to change, if nobody on its road can let it in.
    pub(super) indicating: i8,
    /// The way in which it should make room for a car that has to get into its lane.
    pub(super) making_way: i8,
    /// The lane that it has been told to keep to.
    pub(super) pinned: Option<u8>,
    /// Whether it is on a roundabout with exits to pass, and so prefers the inner lanes.
    pub(super) circling: bool,
    /// Whether it holds a passage or has just asked for one.
    pub(super) engaged: bool,
    /// Whether its route needs a lane change now.
    pub(super) pressed: bool,
    /// Whether it went slower than it wants, because of the car ahead.
    pub(super) hindered: bool,
    /// Whether it needs something that only the whole world can give, such as a new route.
    pub(super) calls: bool,
}

impl Car {
    /// A car at rest and off the network, with a driver drawn from `random`.
    pub(super) fn new(slot: Slot, (id, kind): (TypeId, &VehicleType), factor: Option<f32>, random: RandomKey) -> Self {
        let speed_factor = factor.unwrap_or_else(|| kind.speed_factor.draw(&mut random.named("speed").stream()));
        Self {
            lane: LaneId(0),
            position: 0.0,
            speed: 0.0,
            length: kind.length,
            slot,
            speed_factor,
            top_speed: own_top_speed(kind, speed_factor),
            cap: f32::INFINITY,
            standing: 0.0,
            pace: 0.0,
            time_loss: 0.0,
            energy: 0.0,
            distance: 0.0,
            halt: f32::INFINITY,
            noise: random.named("dawdling").stream(),
            leg: 0,
            behind: None,
            links: [LinkId(0); PLANNED],
            prospects: Default::default(),
            crowd: 0,
            kind: id,
            planned: 0,
            held: 0,
            end: End::Open,
            status: Status::Driving,
            urge: 0,
            kerb_urge: 0,
            indicating: 0,
            making_way: 0,
            pinned: None,
            circling: false,
            engaged: false,
            pressed: false,
            hindered: false,
            calls: false,
        }
    }

    #[inline]
    pub(super) fn rear(&self) -> f32 {
        self.position - self.length
    }

    #[inline]
    pub(super) fn links(&self) -> &[LinkId] {
        &self.links[..usize::from(self.planned)]
    }

    /// Whether it will never ask to pass the stop line after this many of its links.
    #[inline]
    pub(super) fn ends_after(&self, links: usize) -> bool {
        ((self.end == End::Arrival) & (usize::from(self.planned) == links)) | (self.status == Status::External)
    }

    /// The order of a region's cars: by lane, and from the front to the back. No position is negative.
    #[inline]
    pub(super) fn order(&self) -> u64 {
        Self::order_at(self.lane, self.position)
    }

    #[inline]
    pub(super) fn order_at(lane: LaneId, position: f32) -> u64 {
        u64::from(lane.0) << 32 | u64::from(!position.to_bits())
    }
}

/// The most that a vehicle does on any road, without a command.
pub(super) fn own_top_speed(kind: &VehicleType, speed_factor: f32) -> f32 {
    kind.max_speed.min(kind.desired_speed * speed_factor)
}
