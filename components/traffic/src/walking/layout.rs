//! How pavements are numbered, and where they lie.

use simbraid_roads::{Crossing, LaneId, Network, Path, RoadId, Side, VehicleClass};

/// How far outside the kerb people walk where the map has no lane for them.
const CLEARANCE: f64 = 1.0;

/// Each road has two pavements, by its kerb and on its far side; the crossings follow these.
pub(super) fn pavement(road: RoadId, far: bool) -> u32 {
    2 * road.0 + u32::from(far)
}

/// What a source of corners provides.
pub(super) struct Layout {
    /// The corners at the start and end of each pavement that exists.
    pub(super) ends: Vec<Option<[u32; 2]>>,
    /// For each road, the pavement across the street that stands for it too.
    pub(super) across: Vec<Option<u32>>,
    pub(super) crossings: Vec<Crossing>,
}

/// 1 if a pavement lies to the right of its road, and -1 if to the left.
pub(super) fn rightward(side: Side, far: bool) -> f64 {
    if far == (side == Side::Left) { 1.0 } else { -1.0 }
}

/// The line that people follow by a road's kerb, or on its far side.
pub(super) fn beside(network: &Network, road: RoadId, far: bool) -> Path {
    let (road, allows) = (&network[road], |lane: LaneId, class| network[lane].access.allows(class));
    let is_footway = |&lane: &LaneId| allows(lane, VehicleClass::Pedestrian) && !allows(lane, VehicleClass::Car);
    if let Some(lane) = road.lanes().find(is_footway).filter(|&lane| !far && !allows(lane, VehicleClass::Bus)) {
        return network.lane_path(lane).clone();
    }
    let lane = road.lane(if far { road.lanes().len() - 1 } else { 0 });
    let distance = rightward(network.side(), far) * (f64::from(network[lane].width) / 2.0 + CLEARANCE);
    Path::new(network.lane_path(lane).points()).shifted(distance).measuring(network[lane].length.into())
}
