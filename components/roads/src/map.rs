//! A road map: a network, its place on the Earth, and the record of its import.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use simbraid_engine::{Error, Result};

use crate::build::Guesses;
use crate::directory::Directory;
use crate::geometry::Point;
use crate::network::{Network, Road, RoadId};
use crate::osm::{self, Counts, WayReport};
use crate::projection::Projection;

/// The resource that a `road-map` component provides.
#[derive(Debug)]
pub struct RoadMap {
    network: Arc<Network>,
    projection: Projection,
    directory: Directory,
    counts: Counts,
    ways: WayReport,
    guesses: Guesses,
}

impl RoadMap {
    /// The kind of resource, as components ask for it.
    pub const KIND: &str = "road map";

    /// Imports an OpenStreetMap file.
    pub fn read(path: &Path) -> Result<Self> {
        let osm::Import { sketch, projection, counts, ways } = osm::read(path)?;
        let (network, guesses) = Network::build(&sketch).map_err(|error| error.context(path.display()))?;
        if network.roads().is_empty() {
            let cause = format!("it has no roads for cars among its {} ways", counts.ways);
            return Err(Error::file(path, cause).help(format!(
                "of those with a `highway` tag, {} are paths, tracks or service roads, {} are closed to cars, \
                 {} lack their nodes and {} are too short to drive on",
                ways.not_for_traffic,
                ways.no_access,
                ways.outside,
                sketch.streets.len()
            )));
        }
        let directory = Directory::default();
        Ok(Self { network: Arc::new(network), projection, directory, counts, ways, guesses })
    }

    /// Its roads, lanes and junctions.
    pub fn network(&self) -> &Arc<Network> {
        &self.network
    }

    /// How its metres lie on the Earth.
    pub fn projection(&self) -> &Projection {
        &self.projection
    }

    /// The roads that `text` stands for, at least one: a road's id, a way's id, or a street's name
    /// in any letter case.
    pub fn find(&self, text: &str) -> Result<&[RoadId]> {
        self.directory.find(&self.network, text)
    }

    /// The one road that stands for `text`: of several, the longest, from the network's
    /// [core](Network::core) if any is in it.
    pub fn find_one(&self, text: &str) -> Result<RoadId> {
        let roads = self.find(text)?;
        let merit = |road: &RoadId| (self.is_connected(*road), self.network[*road].length.to_bits());
        Ok(roads.iter().copied().max_by_key(merit).unwrap_or(roads[0]))
    }

    /// The road with a lane nearest to `point`, and the nearest point of that lane.
    pub fn nearest(&self, point: Point) -> Option<(RoadId, Point)> {
        self.directory.nearest(&self.network, point)
    }

    pub(crate) fn is_connected(&self, road: RoadId) -> bool {
        self.network.core().binary_search(&road).is_ok()
    }

    /// The length of all roads, without the insides of junctions.
    pub fn length(&self) -> f64 {
        total_length(self.network.roads())
    }

    /// What the file held, what became of it, and what was guessed or dropped on the way.
    pub fn facts(&self) -> serde_json::Value {
        let (network, ways) = (&self.network, &self.ways);
        let mut facts = json!(self.counts);
        let import = json!({
            "edges": network.roads().len(),
            "junctions": network.junctions().len(),
            "length": self.length().round(),
            "lane_length": network.lanes().iter().map(|lane| f64::from(lane.length)).sum::<f64>().round(),
            "signals": network.signals().len(),
            "connected_edges": network.core().len(),
            "connected_length": total_length(network.core().iter().map(|&road| &network[road])).round(),
            "bounds": self.bounds(),
            "projection": self.projection.proj_string(),
            "guessed": {
                "ways_without_speed_limit": ways.guessed_speed,
                "ways_without_lane_count": ways.guessed_lanes,
                "merged_junctions": self.guesses.merged_junctions,
                "stretches_inside_junctions": self.guesses.merged_stretches,
                "signal_plans": self.guesses.signal_plans,
            },
            "dropped": {
                "paths_tracks_and_service_ways": ways.not_for_traffic,
                "ways_closed_to_cars": ways.no_access,
                "ways_without_nodes": ways.outside,
                "signals_away_from_junctions": self.guesses.unused_signals,
                "turn_restrictions": self.counts.restrictions,
            },
        });
        for (key, value) in import.as_object().into_iter().flatten() {
            facts[key] = value.clone();
        }
        facts
    }

    /// The box round all lanes, in whole metres, and the degrees of its corners.
    pub(crate) fn bounds(&self) -> serde_json::Value {
        let points = self.network.lane_paths.iter().flat_map(|path| path.points());
        let corner = |pick: fn(f64, f64) -> f64| {
            let corner = points.clone().reduce(|a, b| Point::new(pick(a.x, b.x), pick(a.y, b.y)));
            corner.unwrap_or_default()
        };
        let (min, max) = (corner(f64::min), corner(f64::max));
        let [(south, west), (north, east)] = [min, max].map(|at| self.projection.to_degrees(at));
        let [south, west, north, east] = [south, west, north, east].map(|at| (at * 1e5).round() / 1e5);
        json!({
            "min_x": min.x.floor(), "min_y": min.y.floor(), "max_x": max.x.ceil(), "max_y": max.y.ceil(),
            "south": south, "west": west, "north": north, "east": east,
        })
    }
}

pub(crate) fn total_length<'a>(roads: impl IntoIterator<Item = &'a Road>) -> f64 {
    roads.into_iter().map(|road| f64::from(road.length)).sum()
}
