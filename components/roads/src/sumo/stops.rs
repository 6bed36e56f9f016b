//! Places where vehicles halt, and positions along lanes as SUMO gives them.

use simbraid_engine::Result;

use super::xml::Tag;
use crate::network::{LaneId, Network};
use crate::rules::VehicleClass;

/// The shortest range that a stop covers: SUMO's.
const SHORTEST: f32 = 0.2;

/// A kind of stopping place. Each kind has its own ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StopKind {
    /// A stop for buses or trains.
    Transit,
    /// A place to load goods.
    Goods,
    /// A place to charge a battery.
    Charging,
    /// Parking spaces.
    Parking,
}

impl StopKind {
    /// The kind that an element or attribute of this name stands for.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "busStop" | "trainStop" => Some(Self::Transit),
            "containerStop" => Some(Self::Goods),
            "chargingStation" => Some(Self::Charging),
            "parkingArea" => Some(Self::Parking),
            _ => None,
        }
    }
}

/// A stretch of a lane where vehicles halt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StoppingPlace {
    /// The lane.
    pub lane: LaneId,
    /// The distances of its ends from the lane's start.
    pub range: [f32; 2],
    /// Whether vehicles wait beside the road.
    pub off_road: bool,
    /// The lane, and the distance along it, at which people on foot reach it.
    pub entrance: (LaneId, f32),
}

impl StoppingPlace {
    /// A stretch of the carriageway, which people reach at its middle.
    pub fn new(lane: LaneId, range: [f32; 2]) -> Self {
        Self { lane, range, off_road: false, entrance: (lane, (range[0] + range[1]) / 2.0) }
    }

    pub(super) fn read(tag: &Tag, kind: StopKind, lane: LaneId, network: &Network) -> Result<Self> {
        let off_road = kind == StopKind::Parking && tag.flag("onRoad")? != Some(true);
        Ok(Self { off_road, ..Self::new(lane, range_on(tag, network[lane].length, f32::INFINITY)?) })
    }

    /// Reads an `access`. It is the entrance if there is none yet that people can walk to.
    pub(super) fn add_access(&mut self, tag: &Tag, lane: LaneId, network: &Network) {
        let mut lanes = network[network[self.entrance.0].road].lanes();
        if !lanes.any(|lane| network[lane].access.allows(VehicleClass::Pedestrian)) {
            let length = network[lane].length;
            self.entrance = (lane, position_on(tag, "pos", length).ok().flatten().unwrap_or(length / 2.0));
        }
    }
}

/// The position in the attribute `name` on a lane of this `length`. A negative one counts from the
/// end. One beyond the lane is an error, unless the element has `friendlyPos`.
pub fn position_on(tag: &Tag, name: &str, length: f32) -> Result<Option<f32>> {
    let Some(given) = tag.number(name)?.map(|given| given as f32) else { return Ok(None) };
    if given.abs() > length + SHORTEST && tag.flag("friendlyPos")? != Some(true) {
        return Err(tag.invalid(name, &format!("on its lane, which is {length} m long")));
    }
    Ok(Some(if given < 0.0 { length + given } else { given }.clamp(0.0, length)))
}

/// The range from `startPos` to `endPos`. Without them it ends with the lane, and is `usual` metres long.
pub fn range_on(tag: &Tag, length: f32, usual: f32) -> Result<[f32; 2]> {
    let end = position_on(tag, "endPos", length)?.unwrap_or(length).max(SHORTEST.min(length));
    let start = position_on(tag, "startPos", length)?.unwrap_or(end - usual);
    if start > end && tag.flag("friendlyPos")? != Some(true) {
        return Err(tag.invalid("startPos", "before `endPos`"));
    }
    Ok([start.min(end - SHORTEST).max(0.0), end])
}
