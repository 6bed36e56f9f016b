//! Bus and metro lines with their published timetables.

mod generated;
mod planner;
mod written;

pub(crate) use planner::{Journey, Planner, Ride};
use simbraid_engine::{Result, Text};
use simbraid_roads::{Network, Point, RoadId, VehicleClass};
use simbraid_traffic::routing::{Query, Router};

use crate::config::{LineMode, PopulationConfig};
use crate::places::{Kerb, Places};
use crate::vocabulary::{DAY, Seconds};

/// The seconds that a timetable allows at each stop.
pub(crate) const DWELL: Seconds = 20;
/// The share of the limits that a bus's timetable counts on, and the seconds for braking and pulling away.
const BUS_PACE: f64 = 0.7;
const STOPPING: f64 = 10.0;

pub(crate) struct Stop {
    pub(crate) name: Text,
    pub(crate) position: Point,
    /// None on the metro.
    pub(crate) kerb: Option<Kerb>,
    /// From the first stop: the metres, and the seconds until it leaves this one.
    pub(crate) distance: f64,
    pub(crate) offset: Seconds,
}

/// One direction of a line. Its runs are numbered without end, from 0 for the first of the clock's first day.
pub(crate) struct Route {
    pub(crate) name: Text,
    pub(crate) mode: LineMode,
    pub(crate) capacity: u32,
    pub(crate) stops: Vec<Stop>,
    /// The times of day at which runs leave the first stop, in ascending order.
    departures: Vec<Seconds>,
}

impl Route {
    fn new(name: String, mode: LineMode, capacity: u32) -> Self {
        Self { name: name.into(), mode, capacity, stops: Vec::new(), departures: Vec::new() }
    }

    /// Adds a stop that is some metres, and some seconds of driving, after the last.
    fn add_stop(&mut self, name: Text, (position, kerb): (Point, Option<Kerb>), (metres, seconds): (f64, f64)) {
        let after = |last: &Stop| (last.distance + metres, last.offset + (seconds + STOPPING) as Seconds + DWELL);
        let (distance, offset) = self.stops.last().map_or((0.0, 0), after);
        self.stops.push(Stop { name, position, kerb, distance, offset });
    }

    fn set_departures(&mut self, times: impl IntoIterator<Item = Seconds>) {
        self.departures = times.into_iter().map(|time| time.rem_euclid(DAY)).collect();
        self.departures.sort_unstable();
        self.departures.dedup();
    }

    /// When a run is due to leave a stop.
    pub(crate) fn due(&self, run: i64, stop: usize) -> Seconds {
        let count = self.departures.len() as i64;
        run.div_euclid(count) * DAY + self.departures[run.rem_euclid(count) as usize] + self.stops[stop].offset
    }

    /// The first run that is due to leave a stop at `time` or later.
    pub(crate) fn next_run(&self, stop: usize, time: Seconds) -> i64 {
        let time = time - self.stops[stop].offset;
        let earlier = self.departures.partition_point(|&departure| departure < time.rem_euclid(DAY));
        time.div_euclid(DAY) * self.departures.len() as i64 + earlier as i64
    }

    /// How long it is from `time` until a run is due to leave a stop.
    fn wait(&self, stop: usize, time: Seconds) -> Seconds {
        let time = (time - self.stops[stop].offset).rem_euclid(DAY);
        let next = self.departures.get(self.departures.partition_point(|&departure| departure < time));
        next.copied().unwrap_or(self.departures[0] + DAY) - time
    }

    /// The seconds of driving that the timetable allows from the stop before to this one.
    pub(crate) fn driving_time(&self, stop: usize) -> Seconds {
        self.stops[stop].offset - self.stops[stop - 1].offset - DWELL
    }
}

/// Both directions of the written and the generated lines.
pub(crate) fn routes(config: &PopulationConfig, places: &Places, persons: usize) -> Result<Vec<Route>> {
    let (mut router, mut routes) = (Router::new(places.streets.network()), Vec::new());
    for (name, line) in &config.lines {
        let placed = |error: simbraid_engine::Error| {
            error.context(format!("line `{name}`")).in_setting(&format!("lines.{name}.stops"))
        };
        routes.extend(written::routes(name, line, places, &mut router).map_err(placed)?);
    }
    if config.buses.generate {
        routes.extend(generated::routes(&config.buses, places, &mut router, persons));
    }
    Ok(routes)
}

fn serves_buses(network: &Network, road: RoadId) -> bool {
    network.core_of(VehicleClass::Bus).binary_search(&road).is_ok()
}

/// The parts of roads that a bus drives between two points, each from and to a distance along it.
fn bus_way(network: &Network, router: &mut Router, [start, end]: [Kerb; 2]) -> Option<Vec<(RoadId, [f32; 2])>> {
    if start.road == end.road && start.along > end.along {
        return None;
    }
    let roads = router.route(Query { from: start.road.into(), to: end.road, class: VehicleClass::Bus })?;
    let mut parts: Vec<_> = roads.into_iter().map(|road| (road, [0.0, network[road].length])).collect();
    parts.first_mut()?.1[0] = start.along;
    parts.last_mut()?.1[1] = end.along;
    Some(parts)
}

/// The seconds that a timetable allows for some metres of a road.
fn bus_time(network: &Network, road: RoadId, metres: f32) -> f64 {
    const TOP_SPEED: f32 = 80.0 / 3.6;
    f64::from(metres / network[road].speed.min(TOP_SPEED)) / BUS_PACE
}
