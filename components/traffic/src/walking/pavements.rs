//! The graph that people walk on: pavements and crossings, between the corners of junctions.

use simbraid_roads::{Crossing, LaneId, Network, Path, Point, RoadId, Side, VehicleClass};

use super::corners;
use super::layout::{Layout, beside, pavement, rightward};

/// A pavement or crossing, and a distance along it.
pub(super) type Place = (u32, f32);

pub(super) struct Pavements {
    paths: Vec<Option<Path>>,
    layout: Layout,
    side: Side,
    /// For each corner, the ways that end there and which of their ends does.
    pub(super) exits: Vec<Vec<(u32, usize)>>,
    /// The middle of the ends that meet at each corner.
    pub(super) positions: Vec<Point>,
    /// For each way, a lane that it runs beside or across.
    pub(super) lanes: Vec<Option<LaneId>>,
}

impl Pavements {
    pub(super) fn new(network: &Network) -> Self {
        let layout = if network.corners().is_empty() { corners::derive(network) } else { spelled_out(network) };
        let path = |(way, ends): (usize, &Option<_>)| {
            (way % 2 == 0 || ends.is_some()).then(|| beside(network, RoadId(way as u32 / 2), way % 2 == 1))
        };
        let paths = layout.ends.iter().enumerate().map(path).collect();
        let crossed = layout.crossings.iter().map(|crossing| crossing.cuts.first().map(|&link| network[link].from));
        let lanes = network.roads().iter().flat_map(|road| [Some(road.lane(0)); 2]).chain(crossed).collect();
        let (side, exits, positions) = (network.side(), Vec::new(), Vec::new());
        let mut pavements = Self { paths, layout, side, exits, positions, lanes };
        for way in 0..(pavements.paths.len() + pavements.layout.crossings.len()) as u32 {
            let is_open = |lane: LaneId| network[lane].access.allows(VehicleClass::Pedestrian);
            if network.roads().get(way as usize / 2).is_some_and(|road| !road.lanes().any(is_open)) {
                pavements.layout.ends[way as usize] = None;
            }
            for (end, corner) in pavements.ends(way).into_iter().flatten().enumerate() {
                pavements.exits.resize(pavements.exits.len().max(corner as usize + 1), Vec::new());
                pavements.exits[corner as usize].push((way, end));
            }
        }
        let middle = |exits: &Vec<(u32, usize)>| {
            let sum =
                exits.iter().fold(Point::default(), |sum, &(way, end)| sum + pavements.point(pavements.end(way, end)));
            sum * (1.0 / exits.len().max(1) as f64)
        };
        Self { positions: pavements.exits.iter().map(middle).collect(), ..pavements }
    }

    pub(super) fn crossing(&self, way: u32) -> Option<&Crossing> {
        self.layout.crossings.get((way as usize).checked_sub(self.paths.len())?)
    }

    /// 1 if a pavement has its road on its left, -1 if on its right, and 0 for a crossing.
    pub(super) fn road_side(&self, way: u32) -> f64 {
        if self.crossing(way).is_some() { 0.0 } else { rightward(self.side, way % 2 == 1) }
    }

    pub(super) fn path(&self, way: u32) -> &Path {
        let crossing = self.crossing(way).map(|crossing| &crossing.path);
        crossing.or_else(|| self.paths[way as usize].as_ref()).expect("every kerb, and every way with ends, has a path")
    }

    pub(super) fn ends(&self, way: u32) -> Option<[u32; 2]> {
        self.crossing(way).map_or_else(|| self.layout.ends[way as usize], |crossing| Some(crossing.corners))
    }

    /// The place at the start (0) or end (1) of a way.
    pub(super) fn end(&self, way: u32, end: usize) -> Place {
        (way, if end == 0 { 0.0 } else { self.path(way).length() as f32 })
    }

    pub(super) fn point(&self, (way, along): Place) -> Point {
        self.path(way).at(along.into())
    }

    /// The place by a road's kerb that is level with a distance along the road.
    pub(super) fn place(&self, network: &Network, (road, along): (RoadId, f32)) -> Place {
        let (way, length) = self.end(pavement(road, false), 1);
        (way, (along / network[road].length).clamp(0.0, 1.0) * length)
    }

    /// The middle of each pavement of a road's street.
    pub(super) fn middles(&self, road: RoadId) -> Vec<Place> {
        let ways = [Some(pavement(road, false)), self.layout.across[road.index()]].into_iter().flatten();
        ways.map(|way| (way, self.end(way, 1).1 / 2.0)).collect()
    }
}

/// A pavement that meets no walking area ends in a corner of its own.
fn spelled_out(network: &Network) -> Layout {
    let given = network.corners().iter().flatten().flatten();
    let mut next =
        given.chain(network.crossings().iter().flat_map(|crossing| &crossing.corners)).copied().max().unwrap_or(0);
    let mut or_new = |corner: Option<u32>| {
        next += u32::from(corner.is_none());
        corner.unwrap_or(next)
    };
    Layout {
        ends: network.corners().iter().flat_map(|ends| [Some(ends.map(&mut or_new)), None]).collect(),
        across: vec![None; network.roads().len()],
        crossings: network.crossings().to_vec(),
    }
}
