//! Vehicles that enter at one edge of the map and leave at another.

use std::f64::consts::TAU;

use simbraid_engine::{Error, Random, Result};
use simbraid_roads::{Network, Point, Purpose, RoadId, RoadMap, VehicleClass};
use simbraid_traffic::Shares;
use simbraid_traffic::routing::{Query, Router};

use crate::config::ThroughSettings;
use crate::vocabulary::{DAY, HOUR};

/// The directions from the centre, each of which has one gate.
const SECTORS: usize = 16;
const PERSONS_PER_TRIP: f64 = 20.0;
/// On a map with a longer side than this, in metres, there are fewer: persons grow with its area, and its edge does not.
const WIDEST: f64 = 16_000.0;
/// The most roads that are tried for a gate that is a street.
const MOST_ROADS: usize = 64;

/// A road on which trips enter, one on which they leave, and how much traffic it takes.
struct Gate {
    roads: [RoadId; 2],
    weight: f64,
}

pub(crate) struct Through {
    /// The first and last road, and whether trucks can go that way.
    ways: Vec<([RoadId; 2], bool)>,
    shares: Shares,
    /// Trips a second, in each hour.
    rates: Vec<f64>,
    trucks: f64,
}

/// That of a square as large as the rectangle round the junctions.
fn side(map: &RoadMap) -> f64 {
    let extent = |axis: fn(Point) -> f64| {
        let all = map.network().junctions().iter().map(|junction| axis(junction.position));
        all.clone().fold(f64::MIN, f64::max) - all.fold(f64::MAX, f64::min)
    };
    (extent(|point| point.x) * extent(|point| point.y)).sqrt()
}

impl Through {
    /// Nothing if there is to be none, or the map has no way through.
    pub(crate) fn new(settings: &ThroughSettings, map: &RoadMap, persons: usize) -> Result<Option<Self>> {
        let trips = settings.trips.map_or(persons as f64 / PERSONS_PER_TRIP * (WIDEST / side(map)).min(1.0), f64::from);
        let (network, mut router, is_given) = (map.network(), Router::new(map.network()), !settings.gates.is_empty());
        let junctions = network.junctions().iter();
        let centre =
            junctions.fold(Point::default(), |sum, one| sum + one.position) * (1.0 / network.junctions().len() as f64);
        let gates = settings.gates.iter().map(|place| given_gate(map, place, centre));
        let gates = if is_given { gates.collect::<Result<_>>()? } else { edge_gates(network, centre) };
        if trips == 0.0 {
            return Ok(None);
        }
        let (mut ways, mut weights) = (Vec::new(), Vec::new());
        for (index, entry) in gates.iter().enumerate() {
            for (_, exit) in gates.iter().enumerate().filter(|exit| exit.0 != index) {
                let roads @ [from, to] = [entry.roads[0], exit.roads[1]];
                let crosses = is_given || (end(network, from, 0) - centre).dot(end(network, to, 1) - centre) <= 0.0;
                let mut leads = |class| {
                    network.lanes_open_to(from, class).next().is_some()
                        && router.route(Query { from: from.into(), to, class }).is_some()
                };
                if crosses && leads(VehicleClass::Car) {
                    ways.push((roads, leads(VehicleClass::Truck)));
                    weights.push(entry.weight * exit.weight);
                }
            }
        }
        let sum: f64 = settings.profile.iter().sum();
        let rates = settings.profile.iter().map(|weight| trips * weight / sum / HOUR as f64).collect();
        match Shares::new(weights) {
            Ok(shares) => Ok(Some(Self { ways, shares, rates, trucks: settings.trucks.0 })),
            Err(_) if !is_given && settings.trips.is_none() => Ok(None),
            Err(_) => Err(Error::new("no route leads from one gate of the through traffic to another")
                .help("list two or more connected places as `gates`")),
        }
    }

    /// The seconds on the clock of the first trip after `time`, in a Poisson process.
    pub(crate) fn next(&self, mut time: f64, random: &mut Random) -> f64 {
        let mut rest = random.exponential();
        loop {
            let hour = (time / HOUR as f64).floor();
            let (rate, end) = (self.rates[(hour as i64).rem_euclid(DAY / HOUR) as usize], (hour + 1.0) * HOUR as f64);
            if rest < rate * (end - time) {
                return time + rest / rate;
            }
            (rest, time) = (rest - rate * (end - time), end);
        }
    }

    /// A trip's first and last road, and its vehicle type.
    pub(crate) fn draw(&self, random: &mut Random) -> ([RoadId; 2], &'static str) {
        let (roads, takes_trucks) = self.ways[self.shares.draw(random)];
        (roads, if random.uniform() < self.trucks && takes_trucks { "truck" } else { "car" })
    }
}

/// Where a road starts (`which` 0) or ends (1).
fn end(network: &Network, road: RoadId, which: usize) -> Point {
    network[[network[road].from, network[road].to][which]].position
}

/// Long-distance traffic keeps to fast, wide roads.
fn importance(network: &Network, road: RoadId) -> f64 {
    let speed = f64::from(network[road].speed);
    speed * speed * network.car_lanes(road).count() as f64
}

/// Of the roads that `place` stands for, and their opposites, the outermost that lead in and out. At an
/// intersection they are those to and from the centre.
fn given_gate(map: &RoadMap, place: &str, centre: Point) -> Result<Gate> {
    let (network, point) = (map.network(), map.locate(place)?);
    if map.is_intersection(place) {
        let inmost = |purpose, which| {
            let away = |road: &RoadId| end(network, *road, which).distance(centre).to_bits();
            map.roads_for(place, purpose).map(|roads| roads.iter().copied().min_by_key(away).unwrap_or(roads[0]))
        };
        let roads = [inmost(Purpose::Start(VehicleClass::Car), 1)?, inmost(Purpose::End(VehicleClass::Car), 0)?];
        return Ok(Gate { roads, weight: 1.0 });
    }
    let mut roads = map.find(place)?.to_vec();
    let near = map.by_distance(point).take(MOST_ROADS).map(|near| near.0);
    let joins = |a: RoadId, b: RoadId| (network[a].from, network[a].to) == (network[b].to, network[b].from);
    roads.extend(near.filter(|&other| roads.iter().any(|&road| joins(road, other))).collect::<Vec<_>>());
    let outermost =
        |which| roads.iter().copied().max_by_key(|&road| end(network, road, which).distance(centre).to_bits());
    Ok(Gate { roads: [0, 1].map(|which| outermost(which).unwrap_or(roads[0])), weight: 1.0 })
}

/// In each direction, the roads in and out that are best by their importance and by how far out they reach.
fn edge_gates(network: &Network, centre: Point) -> Vec<Gate> {
    let mut best = [[(0.0, RoadId(0)); 2]; SECTORS];
    for (road, which) in (0..network.roads().len() as u32).flat_map(|road| [(RoadId(road), 0), (RoadId(road), 1)]) {
        let out = end(network, road, which) - centre;
        let sector = (libm::atan2(out.y, out.x) / TAU * SECTORS as f64).round().rem_euclid(SECTORS as f64) as usize;
        let leads_in = out.norm() >= end(network, road, 1 - which).distance(centre);
        let merit = importance(network, road) * out.dot(out) * out.dot(out);
        if leads_in && merit > best[sector][which].0 {
            best[sector][which] = (merit, road);
        }
    }
    let gate = |[entry, exit]: [(f64, RoadId); 2]| {
        let weight = importance(network, entry.1);
        (entry.0 > 0.0 && exit.0 > 0.0).then_some(Gate { roads: [entry.1, exit.1], weight })
    };
    best.into_iter().filter_map(gate).collect()
}
