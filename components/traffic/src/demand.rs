//! What is asked of the traffic, whichever file or port it came from. All values are SI.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Text, Time};
use simbraid_roads::{LaneId, RoadId};

use crate::vehicle_type::TypeId;

/// One vehicle's journey.
#[derive(Clone, Debug)]
pub struct Trip {
    /// The vehicle's name.
    pub id: Text,
    /// When it wants to depart.
    pub requested: Time,
    /// Its type.
    pub kind: TypeId,
    /// Where it goes.
    pub way: Way,
    /// How it starts and ends.
    pub ends: Ends,
    /// Where it halts, in order.
    pub stops: Vec<Stop>,
    /// The share of the limit that its driver wants, in place of a draw from its type's.
    pub speed_factor: Option<f32>,
}

/// The roads of a trip. Neither list is empty.
#[derive(Clone, Debug)]
pub enum Way {
    /// Every road, each joined to the next by a link that is open to the vehicle's class.
    Route(Arc<[RoadId]>),
    /// The first road, any to pass on the way (those of its stops too), and the last.
    Through(Arc<[RoadId]>),
}

/// How a trip starts and ends. The default is from rest, from the start of its first road to the end of its last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ends {
    /// The lane that it starts in.
    pub lane: StartLane,
    /// Where its front starts.
    pub position: StartPosition,
    /// How fast it starts.
    pub speed: StartSpeed,
    /// Where along its last road its front arrives.
    pub finish: Finish,
}

/// The lane that a vehicle starts in, among those open to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum StartLane {
    /// The emptiest of those that suit its route best.
    #[default]
    Best,
    /// The emptiest of all.
    Free,
    /// The one nearest to the kerb.
    First,
    /// Any.
    Random,
    /// The one this many lanes from the kerb, which must be open to it.
    Number(u8),
}

/// Where a vehicle's front starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum StartPosition {
    /// With its rear at the road's start.
    #[default]
    Base,
    /// This far from the road's start.
    At(f32),
    /// Anywhere.
    Random,
    /// Anywhere that there is room.
    Free,
    /// Close behind the lane's last vehicle.
    Last,
}

/// How fast a vehicle starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum StartSpeed {
    /// From rest.
    #[default]
    Rest,
    /// At this speed, waiting until that is safe.
    Given(f32),
    /// At its desired speed, waiting until that is safe.
    Desired,
    /// At the road's limit, waiting until that is safe.
    Limit,
    /// As fast as is safe, up to its desired speed.
    Max,
    /// As fast as is safe, up to the mean speed on the lane.
    Average,
    /// As fast as is safe, up to the speed of the lane's last vehicle.
    Last,
    /// As fast as is safe, up to a random share of its desired speed.
    Random,
}

/// Where along its last road a trip ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Finish {
    /// At the end.
    #[default]
    End,
    /// This far from the start.
    At(f32),
    /// Anywhere.
    Random,
}

/// A halt on the way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    /// The lane, which is open to the vehicle and on its way.
    pub lane: LaneId,
    /// The front halts in this range of distances from the lane's start, as far on as there is room.
    pub range: [f32; 2],
    /// The least seconds that it stays.
    pub duration: f32,
    /// It does not leave before this time.
    pub until: Option<Time>,
    /// Whether it waits beside the road, out of the way of others.
    pub parking: bool,
    /// It is not served before the road with this index in the route, where its lap begins.
    pub lap_start: u32,
}

/// A loop in a lane that counts the vehicles which pass it.
#[derive(Clone, Debug, PartialEq)]
pub struct Detector {
    /// What users call it.
    pub id: Text,
    /// The lane.
    pub lane: LaneId,
    /// The distance from the lane's start.
    pub position: f32,
    /// The seconds that each report covers; without it, the component's `interval`.
    pub period: Option<f64>,
}

/// One person's way on foot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Walk {
    /// The person's name.
    pub id: Text,
    /// When they set out.
    pub requested: Time,
    /// The road where they set out, and the distance from its start.
    pub from: (RoadId, f32),
    /// What they do, in order.
    pub legs: Vec<Leg>,
}

/// A part of a [`Walk`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Leg {
    /// Going somewhere by the shortest way, along either direction of each road.
    Walk {
        /// Roads to pass on the way. It may begin with the first road and end with the last.
        via: Arc<[RoadId]>,
        /// The last road, and the distance from its start.
        to: (RoadId, f32),
        /// The speed that they want.
        speed: f32,
    },
    /// Standing still.
    Wait {
        /// The least seconds that it lasts.
        duration: f32,
        /// It does not end before this time.
        until: Option<Time>,
    },
}
