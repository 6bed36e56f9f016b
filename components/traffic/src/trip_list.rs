//! The `trip-list` component: trips from the rows of a CSV file.

mod rows;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Build, Component, Config, Describe, Error, InputFile, Interface, Result, Text, Time};
use simbraid_roads::{Network, RoadId, RoadMap, VehicleClass};

use crate::routing::{Query, Router};
use crate::timetable::{self, Timetable};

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
        let mut trips = rows::read(self.file.path(), &map, build.path()).map_err(|error| error.in_setting("file"))?;
        self.route(map.network(), &mut trips)?;
        Timetable::boxed(build, trips, move |trip, _| trip.event(map.network()))
    }
}

impl TripListConfig {
    /// Makes sure that each trip has a route, and fills it in if that is wanted.
    fn route(&self, network: &Arc<Network>, trips: &mut [(Time, Listed)]) -> Result<()> {
        let fills = |trip: &Listed| self.fill_routes && trip.stops.is_empty() && trip.roam.is_empty();
        let class =
            |trip: &Listed| trip.class.unwrap_or(if fills(trip) { VehicleClass::Car } else { VehicleClass::Ignoring });
        let connected =
            |trip: &Listed| trip.places.iter().all(|road| network.core_of(class(trip)).binary_search(road).is_ok());
        let drives = |trip: &Listed| trip.class != Some(VehicleClass::Pedestrian) && trip.places.len() > 1;
        let mut pending: Vec<_> = trips.iter_mut().map(|trip| &mut trip.1).collect();
        pending.retain(|trip| trip.route.is_empty() && drives(trip) && (fills(trip) || !connected(trip)));
        let mut router = Router::new(network);
        // All trips' first legs are found together, then their second, and so on.
        for leg in 1.. {
            let query = |trip: &&mut Listed| {
                let from = if leg == 1 { trip.places[0].into() } else { network.stage_at_end_of(&trip.route) };
                Query { from, to: trip.places[leg], class: class(trip) }
            };
            let routes = router.routes(&pending.iter().map(query).collect::<Vec<_>>());
            for (trip, route) in pending.iter_mut().zip(routes) {
                let route = route.ok_or_else(|| {
                    let [from, to] = [leg - 1, leg].map(|place| &network[trip.places[place]].id);
                    Error::new(format!("no route leads from `{from}` to `{to}`")).at(self.file.path(), trip.line, 1)
                })?;
                trip.route.pop();
                trip.route.extend(route);
                if leg + 1 == trip.places.len() && !fills(trip) {
                    trip.route = Vec::new();
                }
            }
            pending.retain(|trip| leg + 1 < trip.places.len());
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
    /// Its `from` and `to` if they are points along those roads; else empty.
    points: [Text; 2],
    route: Vec<RoadId>,
    stops: Text,
    roam: Text,
}

impl Listed {
    fn event(&self, network: &Network) -> Vec<Text> {
        let ids = |roads: &[RoadId], between| {
            roads.iter().map(|&road| network[road].id.as_str()).collect::<Vec<_>>().join(between).into()
        };
        let (from, rest) = self.places.split_at(1);
        let (via, to) = rest.split_at(rest.len() - usize::from(self.roam.is_empty()));
        let via = if self.route.is_empty() { via } else { &[] };
        let [id, kind, stops, roam] = [&self.id, &self.kind, &self.stops, &self.roam].map(Text::clone);
        let end = |point: &Text, road| if point.is_empty() { ids(road, "") } else { point.clone() };
        vec![
            id,
            end(&self.points[0], from),
            end(&self.points[1], to),
            kind,
            ids(via, ";"),
            ids(&self.route, " "),
            stops,
            roam,
        ]
    }
}
