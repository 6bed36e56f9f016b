//! Places where vehicles halt, and positions along lanes as SUMO gives them.

use simbraid_engine::Result;

use super::xml::Tag;
use crate::network::{LaneId, Network};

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
}

impl StoppingPlace {
    pub(super) fn read(tag: &Tag, kind: StopKind, lane: LaneId, network: &Network) -> Result<Self> {
        let off_road = kind == StopKind::Parking && tag.flag("onRoad")? != Some(true);
        Ok(Self { lane, range: range_on(tag, network[lane].length, f32::INFINITY)?, off_road })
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
