//! What is kept of an OpenStreetMap file while it is read, and the sketch made from it.

use rustc_hash::FxHashMap;
use serde::Serialize;
use simbraid_engine::{Error, Result};

use super::Import;
use super::tags::{Reading, Refusal, Tags};
use crate::projection::{Projection, wrapped};
use crate::sketch::{Control, Node, Sketch, Street};

/// OpenStreetMap stores degrees as whole multiples of this.
pub(super) const UNITS_PER_DEGREE: f64 = 1e7;

/// Exact counts of what a file holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Counts {
    /// Nodes.
    pub(crate) nodes: usize,
    /// Ways.
    pub(crate) ways: usize,
    /// Relations.
    pub(crate) relations: usize,
    /// Ways with a `highway` tag.
    pub(crate) highway_ways: usize,
    /// Nodes tagged `highway=traffic_signals`.
    pub(crate) signal_nodes: usize,
    /// Relations tagged `type=restriction`.
    pub(crate) restrictions: usize,
    /// Ways with a `building` tag.
    pub(crate) building_ways: usize,
    /// Ways with a `highway` tag that name a node absent from the file.
    pub(crate) clipped_ways: usize,
}

/// How the ways with a `highway` tag were read.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct WayReport {
    /// Left out as paths, tracks, service roads and the like.
    pub(crate) not_for_traffic: usize,
    /// Left out as closed to the public's cars.
    pub(crate) no_access: usize,
    /// Left out because no two neighbouring nodes are in the file.
    pub(crate) outside: usize,
    /// Given their class's speed limit.
    pub(crate) guessed_speed: usize,
    /// Given their class's number of lanes.
    pub(crate) guessed_lanes: usize,
}

#[derive(Clone, Copy)]
struct OsmNode {
    id: i64,
    latitude: i32,
    longitude: i32,
    control: Control,
}

struct Highway {
    id: i64,
    nodes: Vec<i64>,
    reading: Result<Reading, Refusal>,
}

/// The nodes and highways of a file, or of a part of one.
#[derive(Default)]
pub(super) struct Extract {
    pub(super) counts: Counts,
    nodes: Vec<OsmNode>,
    highways: Vec<Highway>,
}

impl Extract {
    pub(super) fn add_node(&mut self, id: i64, position: [f64; 2], tags: Tags) -> Result<()> {
        self.counts.nodes += 1;
        self.counts.signal_nodes += usize::from(tags.get("highway") == Some("traffic_signals"));
        self.place_node(id, position, tags)
    }

    /// Notes where a node is, in [`UNITS_PER_DEGREE`], without counting it.
    pub(super) fn place_node(&mut self, id: i64, position: [f64; 2], tags: Tags) -> Result<()> {
        let [latitude, longitude] = position.map(|units| units / UNITS_PER_DEGREE);
        if !(latitude.abs() <= 90.0 && longitude.abs() <= 180.0) {
            return Err(Error::new(format!("node {id} is off the globe, at lat {latitude}, lon {longitude}")));
        }
        let control = match tags.get("highway") {
            Some("traffic_signals") => Control::Signals,
            Some("stop" | "give_way") => Control::GiveWay,
            _ => Control::None,
        };
        let [latitude, longitude] = position.map(|units| units.round() as i32);
        self.nodes.push(OsmNode { id, latitude, longitude, control });
        Ok(())
    }

    pub(super) fn add_way(&mut self, id: i64, nodes: impl Iterator<Item = i64>, tags: Tags) {
        self.counts.ways += 1;
        self.counts.building_ways += usize::from(tags.get("building").is_some());
        if let Some(highway) = tags.get("highway") {
            self.counts.highway_ways += 1;
            self.highways.push(Highway { id, nodes: nodes.collect(), reading: tags.read_road(highway) });
        }
    }

    pub(super) fn add_relation(&mut self, tags: Tags) {
        self.counts.relations += 1;
        self.counts.restrictions += usize::from(tags.get("type") == Some("restriction"));
    }

    pub(super) fn append(&mut self, mut other: Self) {
        let (ours, theirs) = (&mut self.counts, other.counts);
        ours.nodes += theirs.nodes;
        ours.ways += theirs.ways;
        ours.relations += theirs.relations;
        ours.highway_ways += theirs.highway_ways;
        ours.signal_nodes += theirs.signal_nodes;
        ours.restrictions += theirs.restrictions;
        ours.building_ways += theirs.building_ways;
        self.nodes.append(&mut other.nodes);
        self.highways.append(&mut other.highways);
    }

    /// Projects the roads. The result does not depend on the order of the file's elements.
    pub(super) fn into_import(mut self) -> Import {
        // Of two nodes with one id, the one that says more is kept.
        self.nodes.sort_unstable_by_key(|node| (node.id, node.control == Control::None));
        self.nodes.dedup_by_key(|node| node.id);
        self.highways.sort_by_key(|way| way.id);
        self.highways.dedup_by_key(|way| way.id);
        let mut report = WayReport::default();
        let mut streets = Vec::new();
        let mut used = UsedNodes::default();
        for way in &self.highways {
            let find = |id: &i64| self.nodes.binary_search_by_key(id, |node| node.id).ok();
            let mut found: Vec<_> = way.nodes.iter().map(find).collect();
            self.counts.clipped_ways += usize::from(found.contains(&None));
            let reading = match &way.reading {
                Ok(reading) => reading,
                Err(Refusal::Class) => {
                    report.not_for_traffic += 1;
                    continue;
                }
                Err(Refusal::Access) => {
                    report.no_access += 1;
                    continue;
                }
            };
            if reading.reversed {
                found.reverse();
            }
            found.dedup();
            let before = streets.len();
            for run in found.split(Option::is_none).filter(|run| run.len() > 1) {
                let nodes = run.iter().flatten().map(|&node| used.number(node)).collect();
                streets.push(Street { id: way.id, nodes, profile: reading.profile.clone() });
            }
            let kept = streets.len() > before;
            report.outside += usize::from(!kept);
            report.guessed_speed += usize::from(kept && reading.guessed_speed);
            report.guessed_lanes += usize::from(kept && reading.guessed_lanes);
        }
        let (nodes, projection) = project(used.order.iter().map(|&index| self.nodes[index]));
        Import { sketch: Sketch { nodes, streets }, projection, counts: self.counts, ways: report }
    }
}

/// Numbers the nodes that roads use, in the order of their first use.
#[derive(Default)]
struct UsedNodes {
    numbers: FxHashMap<usize, u32>,
    order: Vec<usize>,
}

impl UsedNodes {
    fn number(&mut self, node: usize) -> u32 {
        *self.numbers.entry(node).or_insert_with(|| {
            self.order.push(node);
            self.order.len() as u32 - 1
        })
    }
}

/// Projects `nodes` about the middle of their bounds, rounded to a thousandth of a degree.
fn project(nodes: impl Iterator<Item = OsmNode> + Clone) -> (Vec<Node>, Projection) {
    let degrees = |units: i32| f64::from(units) / UNITS_PER_DEGREE;
    let middle = |value: &dyn Fn(OsmNode) -> f64| {
        let values = nodes.clone().map(value);
        (values.clone().fold(f64::MAX, f64::min) + values.fold(f64::MIN, f64::max)) / 2.0
    };
    // Longitudes count from the first node, so that a map across the 180th meridian stays whole.
    let first = nodes.clone().next().map_or(0.0, |node| degrees(node.longitude));
    let longitude = wrapped(first + middle(&|node| wrapped(degrees(node.longitude) - first)));
    let [latitude, longitude] = [middle(&|node| degrees(node.latitude)), longitude].map(|at| (at * 1e3).round() / 1e3);
    let projection = Projection::centred_on(latitude, longitude);
    let projected = nodes.map(|node| Node {
        position: projection.to_plane(degrees(node.latitude), degrees(node.longitude)),
        control: node.control,
    });
    (projected.collect(), projection)
}
