//! Routes: the roads that they pass, who may drive them, and their stops.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use simbraid_engine::{Error, Result};
use simbraid_roads::sumo::classes::name_of;
use simbraid_roads::sumo::xml::Tag;
use simbraid_roads::{Access, Network, RoadId, RoadMap, VehicleClass};

use super::span;
use super::stops::{Halt, check_order};

/// How many roads and stops `repeat` may add to all routes together.
const MAX_REPEATED: usize = 20_000_000;

#[derive(Clone)]
pub(super) struct Route {
    pub(super) roads: Arc<[RoadId]>,
    /// Who is known to be able to drive all of it.
    open: Access,
    /// Their `until` counts from the departure.
    pub(super) stops: Option<Arc<Vec<Halt>>>,
}

/// A `route` whose stops are still being read.
pub(super) struct OpenRoute {
    roads: Arc<[RoadId]>,
    repeat: usize,
    cycle: Option<f64>,
    pub(super) stops: Vec<Halt>,
}

/// What is kept from one route to the next.
#[derive(Default)]
pub(super) struct Checked {
    /// What repetition has added to all routes.
    repeated: usize,
    /// Who may go from one road to another. Routes take the same few turns many times.
    turns: FxHashMap<(RoadId, RoadId), Access>,
}

impl Checked {
    fn access(&mut self, roads: &[RoadId], network: &Network) -> Access {
        roads.windows(2).fold(on(roads[0], network), |open, pair| {
            let find = || between(pair[0], pair[1], network).unwrap_or(Access::NONE);
            open & *self.turns.entry((pair[0], pair[1])).or_insert_with(find)
        })
    }
}

/// Appends the roads in a list of ids.
pub(super) fn roads_in(ids: &str, map: &RoadMap, roads: &mut Vec<RoadId>) -> Result<()> {
    for id in ids.split_ascii_whitespace() {
        roads.push(map.road_with_id(id)?);
    }
    Ok(())
}

impl OpenRoute {
    pub(super) fn read(tag: &Tag, map: &RoadMap, scratch: &mut Vec<RoadId>) -> Result<Self> {
        scratch.clear();
        roads_in(tag.required("edges")?, map, scratch)?;
        if scratch.is_empty() {
            return Err(tag.invalid("edges", "at least one edge"));
        }
        let (repeat, cycle) = (tag.count("repeat")?.unwrap_or(0), tag.time("cycleTime")?);
        Ok(Self { roads: scratch[..].into(), repeat, cycle, stops: Vec::new() })
    }

    pub(super) fn repeats(&self) -> bool {
        self.repeat > 0
    }

    pub(super) fn finish(self, network: &Network, checked: &mut Checked) -> Result<Route> {
        let Self { mut roads, repeat, cycle, mut stops } = self;
        if repeat > 0 {
            checked.repeated = checked.repeated.saturating_add(repeat.saturating_mul(roads.len() + 4 * stops.len()));
            if checked.repeated > MAX_REPEATED {
                return Err(Error::new(format!(
                    "`repeat` makes the routes longer than the limit of {MAX_REPEATED} edges"
                )));
            }
            if cycle.is_none() && stops.iter().any(|halt| halt.stop.until.is_some()) {
                return Err(Error::new("a repeated route whose stops have `until` needs `cycleTime`"));
            }
            let in_lap = |halt: &Halt, lap: usize| {
                let mut halt = halt.later(span(lap as f64 * cycle.unwrap_or(0.0)));
                halt.stop.lap_start = (lap * roads.len()) as u32;
                halt
            };
            stops = (0..=repeat).flat_map(|lap| stops.iter().map(move |halt| in_lap(halt, lap))).collect();
            roads = roads.repeat(repeat + 1).into();
        }
        check_order(stops.iter(), &roads, network)?;
        Ok(Route { open: checked.access(&roads, network), roads, stops: (!stops.is_empty()).then(|| stops.into()) })
    }
}

impl Route {
    /// One whose roads have not been found to be joined.
    pub(super) fn unchecked(roads: Arc<[RoadId]>) -> Self {
        Self { roads, open: Access::NONE, stops: None }
    }

    pub(super) fn stops(&self) -> &[Halt] {
        self.stops.as_deref().map_or(&[], Vec::as_slice)
    }

    /// An error unless a vehicle of `class` can drive it.
    pub(super) fn check(&self, class: VehicleClass, network: &Network) -> Result<()> {
        if self.open != Access::NONE && self.open.allows(class) {
            return Ok(());
        }
        self.roads.iter().try_for_each(|&road| check_open(road, class, network))?;
        for pair in self.roads.windows(2) {
            let (from, to) = (&network[pair[0]].id, &network[pair[1]].id);
            match between(pair[0], pair[1], network) {
                Some(access) if access.allows(class) => {}
                Some(_) => {
                    let class = name_of(class);
                    return Err(Error::new(format!(
                        "no connection from the edge `{from}` to `{to}` is open to `{class}`"
                    )));
                }
                None => return Err(Error::new(format!("the edge `{from}` has no connection to `{to}`"))),
            }
        }
        Ok(())
    }
}

pub(super) fn check_open(road: RoadId, class: VehicleClass, network: &Network) -> Result<()> {
    let closed = || Error::new(format!("the edge `{}` is closed to `{}`", network[road].id, name_of(class)));
    on(road, network).allows(class).then_some(()).ok_or_else(closed)
}

/// Who may use some lane of a road.
pub(super) fn on(road: RoadId, network: &Network) -> Access {
    network[road].lanes().fold(Access::NONE, |open, lane| open | network[lane].access)
}

/// Who may go from one road to the next, if any link leads there.
fn between(from: RoadId, to: RoadId, network: &Network) -> Option<Access> {
    let links = network.links_from(from).filter(|&link| network.road_after(link) == to);
    links.map(|link| network[link].access).reduce(|a, b| a | b)
}
