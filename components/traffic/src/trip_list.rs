//! The `trip-list` component: trips from the rows of a CSV file.

mod rows;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Build, Component, Config, Describe, InputFile, Interface, Result, Text, Time};
use simbraid_roads::{Network, RoadId, RoadMap, VehicleClass};

use crate::requests;
use crate::routing::{Query, Router};
use crate::timetable::{self, Takers, Timetable, no_route};

/// Trips from a CSV file with a row for each: its `depart` time, `from` and `to`, and if wanted its
/// `id`, `type`, `via`, `route`, `stops` and `roam`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TripListConfig {
    /// The name of a `road-map` component.
    pub map: String,
    /// The CSV file.
    pub file: InputFile,
    /// Whether to give each trip its fastest `route` on the empty network, for a logger or a script to read.
    #[serde(default)]
    pub fill_routes: bool,
}

impl Config for TripListConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        describe.resource("map", &self.map, Some(RoadMap::KIND));
        describe.file("file", &self.file);
        Some(timetable::interface(8))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let map = build.resource::<RoadMap>(&self.map)?;
        let (mut router, takers) = (Router::new(map.network()), Takers::of(build));
        let trips = rows::read(self.file.path(), &map, &mut router, build.path());
        let mut trips = trips.map_err(|error| error.in_setting("file"))?;
        for (_, trip) in &trips {
            let endless = !trip.roam.is_empty() && build.clock().duration.is_none();
            let checked = if endless { Err(requests::endless()) } else { takers.check_type(&trip.kind) };
            checked.map_err(|error| error.at(self.file.path(), trip.line, 1).in_setting("file"))?;
        }
        self.route(map.network(), &mut router, &mut trips, takers.skip_unroutable)?;
        Timetable::boxed(build, trips, move |trip, _| trip.event(map.network()))
    }
}

impl TripListConfig {
    /// Makes sure that each trip has a route, unless `traffic` will `skip` it, and fills it in if that is wanted.
    fn route(&self, network: &Network, router: &mut Router, trips: &mut [(Time, Listed)], skip: bool) -> Result<()> {
        let fills =
            |trip: &Listed| self.fill_routes && trip.stops.is_empty() && trip.roam.is_empty() && !trip.goes_round;
        let class =
            |trip: &Listed| trip.class.unwrap_or(if fills(trip) { VehicleClass::Car } else { VehicleClass::Ignoring });
        let connected =
            |trip: &Listed| trip.places.iter().all(|road| network.core_of(class(trip)).binary_search(road).is_ok());
        let drives = |trip: &Listed| trip.class != Some(VehicleClass::Pedestrian) && trip.places.len() > 1;
        let mut pending: Vec<_> = trips.iter_mut().map(|trip| &mut trip.1).collect();
        pending.retain(|trip| trip.route.is_empty() && drives(trip) && (fills(trip) || !connected(trip)));
        // All trips' first legs are found together, then their second, and so on.
        for leg in 1.. {
            let query = |trip: &&mut Listed| {
                let from = if leg == 1 { trip.places[0].into() } else { network.stage_at_end_of(&trip.route) };
                Query { from, to: trip.places[leg], class: class(trip) }
            };
            let routes = router.routes(&pending.iter().map(query).collect::<Vec<_>>());
            let mut routes = routes.into_iter();
            let mut unroutable = None;
            pending.retain_mut(|trip| {
                let Some(route) = routes.next().flatten() else {
                    let [from, to] = [leg - 1, leg].map(|place| &network[trip.places[place]].id);
                    unroutable.get_or_insert_with(|| no_route(from, to).at(self.file.path(), trip.line, 1));
                    trip.route = Vec::new();
                    return false;
                };
                trip.route.pop();
                trip.route.extend(route);
                if leg + 1 == trip.places.len() && !fills(trip) {
                    trip.route = Vec::new();
                }
                leg + 1 < trip.places.len()
            });
            unroutable.filter(|_| !skip).map_or(Ok(()), Err)?;
            if pending.is_empty() {
                break;
            }
        }
        Ok(())
    }
}

/// A row, with its places found on the map.
struct Listed {
    line: usize,
    id: Text,
    kind: Text,
    /// Unknown for a type that the user has defined.
    class: Option<VehicleClass>,
    /// Its first road, those to pass, and its last unless it roams.
    places: Vec<RoadId>,
    /// For each of those, the text that gives a point along it; else empty.
    points: Vec<Text>,
    /// Whether one of those points lies behind the one before, on the same road.
    goes_round: bool,
    route: Vec<RoadId>,
    stops: Text,
    roam: Text,
}

impl Listed {
    fn event(&self, network: &Network) -> Vec<Text> {
        let name = |index: usize| match &self.points[index] {
            point if point.is_empty() => network[self.places[index]].id.as_str(),
            point => point.as_str(),
        };
        let last = self.places.len() - usize::from(self.roam.is_empty());
        let via: Vec<_> = (1..last).filter(|_| self.route.is_empty()).map(name).collect();
        let route: Vec<_> = self.route.iter().map(|&road| network[road].id.as_str()).collect();
        let to = if self.roam.is_empty() { name(last) } else { "" };
        let texts = [&self.id, name(0), to, &self.kind, &via.join(";"), &route.join(" "), &self.stops, &self.roam];
        texts.map(Text::from).into()
    }
}
