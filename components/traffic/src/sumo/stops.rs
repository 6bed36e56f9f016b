//! The stops of vehicles and routes.

use simbraid_engine::{Error, Result, Span, Text, Time};
use simbraid_roads::sumo::xml::Tag;
use simbraid_roads::sumo::{StopKind, StoppingPlace, range_on};
use simbraid_roads::{Network, RoadId, RoadMap, VehicleClass};

use super::instant;
use crate::demand::Stop;

#[rustfmt::skip]
const UNMODELLED: [(&str, &str); 12] = [
    ("triggered", "false"), ("containerTriggered", "false"), ("expected", ""), ("expectedContainers", ""),
    ("speed", "0"), ("onDemand", "false"), ("jump", "-1"), ("split", ""), ("join", ""), ("x", ""), ("lon", ""),
    ("priority", "-1"),
];

#[derive(Clone)]
pub(super) struct Halt {
    pub(super) stop: Stop,
    /// Only its road was given, so it is in the first lane that is open to the vehicle.
    any_lane: bool,
}

/// The bus stop or the like that an element names.
pub(super) fn place_named(tag: &Tag, map: &RoadMap) -> Result<Option<StoppingPlace>> {
    let named =
        |(name, id): (_, &str)| Some((name, (StopKind::named(name).filter(|_| !id.is_empty())?, Text::from(id))));
    let Some((name, key)) = tag.attributes().find_map(named) else { return Ok(None) };
    let stops = &map.scenery().stops;
    let known = stops.keys().filter(|known| known.0 == key.0).map(|known| &known.1);
    let unknown = || Error::unknown(name, &key.1, known.collect::<std::collections::BTreeSet<_>>());
    stops.get(&key).map(|&place| Some(place)).ok_or_else(unknown)
}

/// Where a `stop` is, and whether it leaves the lane open.
pub(super) fn place_of(tag: &Tag, map: &RoadMap) -> Result<Option<(StoppingPlace, bool)>> {
    if let Some(place) = place_named(tag, map)? {
        return Ok(Some((place, false)));
    }
    let (lane, any_lane) = match (tag.get("lane"), tag.get("edge")) {
        (Some(lane), _) => (map.lane_with_id(lane)?, false),
        (None, Some(edge)) => (map.network()[map.road_with_id(edge)?].lane(0), true),
        (None, None) => return Ok(None),
    };
    let range = range_on(tag, map.network()[lane].length, 0.0)?;
    Ok(Some((StoppingPlace::new(lane, range), any_lane)))
}

/// The least seconds that a `stop` lasts, and the time before which it does not end.
pub(super) fn timing(tag: &Tag) -> Result<(f32, Option<Time>)> {
    let given = |name| Ok(tag.time(name)?.filter(|&seconds| seconds >= 0.0));
    match (given("duration")?, given("until")?) {
        (None, None) => Err(Error::new(format!("{tag} needs `duration` or `until`"))),
        (duration, until) => Ok((duration.unwrap_or(0.0) as f32, until.map(instant))),
    }
}

impl Halt {
    pub(super) fn read(tag: &Tag, map: &RoadMap) -> Result<Self> {
        tag.refuse(&UNMODELLED)?;
        if tag.get("index").is_some_and(|index| !matches!(index, "end" | "fit")) {
            return Err(tag.unmodelled_attribute("index"));
        }
        let nowhere = || Error::new(format!("{tag} needs a `lane`, an `edge` or a stopping place such as `busStop`"));
        let (StoppingPlace { lane, range, off_road, .. }, any_lane) = place_of(tag, map)?.ok_or_else(nowhere)?;
        let parking = match tag.get("parking") {
            Some("opportunistic") => return Err(tag.unmodelled_attribute("parking")),
            _ => off_road || tag.flag("parking")? == Some(true),
        };
        let (duration, until) = timing(tag)?;
        Ok(Self { stop: Stop { lane, range, duration, until, parking, lap_start: 0 }, any_lane })
    }

    pub(super) fn road(&self, network: &Network) -> RoadId {
        network[self.stop.lane].road
    }

    /// The same, with its `until` later by `shift`.
    pub(super) fn later(&self, shift: Span) -> Self {
        let until = self.stop.until.map(|until| Time::from_nanos(until.nanos().saturating_add(shift.nanos())));
        Self { stop: Stop { until, ..self.stop }, ..*self }
    }

    /// The stop for a vehicle of `class`, if its lane is open to that.
    pub(super) fn for_class(&self, class: VehicleClass, network: &Network) -> Option<Stop> {
        let mut lanes = network[self.road(network)].lanes().filter(|&lane| self.any_lane || lane == self.stop.lane);
        Some(Stop { lane: lanes.find(|&lane| network[lane].access.allows(class))?, ..self.stop })
    }

    /// Whether it lies behind `other` on one road.
    pub(super) fn is_behind(&self, other: &Self, network: &Network) -> bool {
        self.road(network) == other.road(network) && self.stop.range[1] < other.stop.range[0]
    }
}

/// An error unless `roads` pass the stops in their order.
pub(super) fn check_order<'a>(
    halts: impl Iterator<Item = &'a Halt>,
    roads: &[RoadId],
    network: &Network,
) -> Result<()> {
    let (mut reached, mut last) = (0, None);
    for (number, halt) in (1..).zip(halts) {
        let road = halt.road(network);
        reached += usize::from(last.is_some_and(|last| halt.is_behind(last, network)));
        let Some(ahead) = roads[reached..].iter().position(|&passed| passed == road) else {
            let cause = if roads.contains(&road) { "behind the stop before it" } else { "not on the route" };
            return Err(Error::new(format!("stop {number}, on the edge `{}`, is {cause}", network[road].id)));
        };
        (reached, last) = (reached + ahead, Some(halt));
    }
    Ok(())
}
