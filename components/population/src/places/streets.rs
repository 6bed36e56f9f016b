//! The roads on which trips can begin and end.

use std::sync::Arc;

use simbraid_engine::{Error, Result};
use simbraid_roads::{Network, Point, Road, RoadId, RoadMap, VehicleClass};

use crate::config::OwnMode;

/// No road reaches a place that is further than this from every one.
const REACH: f64 = 500.0;
/// The two directions of a street are within this distance of each other.
const STREET_WIDTH: f64 = 30.0;
/// A shorter road does not hold a bus.
const SHORTEST: f32 = 15.0;

/// A point along a road.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Kerb {
    pub(crate) road: RoadId,
    pub(crate) along: f32,
}

pub(crate) struct Streets {
    pub(crate) map: Arc<RoadMap>,
    /// By road.
    usable: Vec<bool>,
}

/// Whether it is a road on which nobody stops.
pub(crate) fn is_fast(road: &Road) -> bool {
    road.class.contains("motorway") || road.class.contains("trunk")
}

impl Streets {
    /// The roads among which cars, taxis and the `further` modes can all go from any to any.
    pub(crate) fn new(map: Arc<RoadMap>, further: &[OwnMode]) -> Result<Self> {
        let network = map.network();
        let connects = |class, road| network.core_of(class).binary_search(&road).is_ok();
        let suits = |road: RoadId, mode: &OwnMode| match mode {
            OwnMode::Walk => network.lanes_open_to(road, VehicleClass::Pedestrian).next().is_some(),
            OwnMode::Bicycle => connects(VehicleClass::Bicycle, road),
        };
        let mut roads = network.core().to_vec();
        roads.retain(|&road| connects(VehicleClass::Taxi, road) && further.iter().all(|mode| suits(road, mode)));
        if roads.len() < 2 {
            return Err(Error::new(
                "the map has no roads that lead from each other and back, so nobody could return home",
            )
            .help("use a larger extract"));
        }
        let is_homely = |&road: &RoadId| !is_fast(&network[road]) && network[road].length >= SHORTEST;
        if roads.iter().any(is_homely) {
            roads.retain(is_homely);
        }
        let mut usable = vec![false; network.roads().len()];
        roads.iter().for_each(|road| usable[road.index()] = true);
        Ok(Self { map, usable })
    }

    pub(crate) fn network(&self) -> &Arc<Network> {
        self.map.network()
    }

    pub(crate) fn point(&self, kerb: Kerb) -> Point {
        let network = self.network();
        network.lane_path(network[kerb.road].lane(0)).at(kerb.along.into())
    }

    fn roads(&self) -> impl Iterator<Item = RoadId> {
        (0..).map(RoadId).zip(&self.usable).filter(|road| *road.1).map(|road| road.0)
    }

    /// Of all the roads, each direction counting.
    pub(super) fn length(&self) -> f64 {
        self.roads().map(|road| f64::from(self.network()[road].length)).sum()
    }

    /// One point in each of `count` equal stretches of all the roads.
    pub(super) fn spread(&self, count: usize) -> Vec<Point> {
        /// Steps of the golden ratio keep the points of a street's two directions apart.
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let (stretch, mut points, mut passed) = (self.length() / count as f64, Vec::with_capacity(count), 0.0);
        for road in self.roads() {
            let end = passed + f64::from(self.network()[road].length);
            let next = |number: usize| (number as f64 + (0.5 + number as f64 * GOLDEN).fract()) * stretch;
            while points.len() < count && next(points.len()) < end {
                points.push(self.point(Kerb { road, along: (next(points.len()) - passed) as f32 }));
            }
            passed = end;
        }
        points
    }

    /// The nearest point of each road that `suits`, up to `slack` further away than the nearest one.
    pub(crate) fn kerbs_where(
        &self,
        name: &str,
        (point, slack): (Point, f64),
        suits: impl Fn(RoadId) -> bool,
    ) -> Result<Vec<Kerb>> {
        let (network, mut kerbs, mut reach) = (self.network(), Vec::<Kerb>::new(), REACH);
        for (road, nearest) in self.map.by_distance(point) {
            if nearest.distance(point) > reach {
                break;
            } else if suits(road) && kerbs.iter().all(|kerb| kerb.road != road) {
                if kerbs.is_empty() {
                    reach = nearest.distance(point) + slack.max(STREET_WIDTH);
                }
                kerbs.push(Kerb { road, along: network.lane_path(network[road].lane(0)).locate(point).0 as f32 });
            }
        }
        if kerbs.is_empty() {
            let error = Error::new(format!("no road reaches `{name}`"));
            return Err(
                error.help(format!("a place must be within {REACH} m of a road that leads to the others and back"))
            );
        }
        Ok(kerbs)
    }

    pub(crate) fn kerbs_near(&self, name: &str, point: Point, slack: f64) -> Result<Vec<Kerb>> {
        self.kerbs_where(name, (point, slack), |road| self.usable[road.index()])
    }

    /// The nearest road, and its opposite if it has one.
    pub(super) fn both_sides(&self, name: &str, point: Point) -> Result<Vec<Kerb>> {
        let (near, network) = (self.kerbs_near(name, point, 0.0)?, self.network());
        let first = &network[near[0].road];
        let is_opposite = |other: &&Kerb| (network[other.road].from, network[other.road].to) == (first.to, first.from);
        Ok([near[0]].into_iter().chain(near[1..].iter().find(is_opposite).copied()).collect())
    }

    /// Points along the roads within `reach` of `centre`, each with both sides of its street.
    pub(super) fn spots(&self, centre: Point, reach: f64) -> Vec<(Point, Vec<Kerb>)> {
        const SPACING: f32 = 100.0;
        let along = |road: RoadId| {
            let (length, count) = (self.network()[road].length, (self.network()[road].length / SPACING).ceil());
            (0..count as u32).map(move |number| Kerb { road, along: (number as f32 + 0.5) * length / count })
        };
        let roads = self.kerbs_near("", centre, reach).unwrap_or_default().into_iter().map(|kerb| kerb.road);
        let points = roads.flat_map(along).map(|kerb| self.point(kerb)).filter(|point| point.distance(centre) <= reach);
        points.filter_map(|point| Some((point, self.both_sides("", point).ok()?))).collect()
    }

    /// Roughly the metres of a drive, without finding its route.
    pub(super) fn guess(&self, [start, end]: [Kerb; 2]) -> f64 {
        const DETOUR: f64 = 1.25;
        if start.road == end.road && start.along <= end.along {
            return (end.along - start.along).into();
        }
        let network = self.network();
        let (first, last) = (&network[start.road], &network[end.road]);
        let between = network[first.to].position.distance(network[last.from].position);
        f64::from(first.length - start.along + end.along) + DETOUR * between
    }
}
