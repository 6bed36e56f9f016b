//! Puts each fix on a lane as it comes, by the forward pass of a hidden Markov model after Newson and Krumm (2009):
//! a place is likely if it is near the fix, runs its way, and can be driven to from a likely place of the fix before.

use std::sync::Arc;

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use serde::{Deserialize, Serialize};
use simbraid_roads::{LaneId, LinkId, Network, Path, Point, RoadId, VehicleClass};

// Costs are negative logarithms of likelihoods.
/// The deviation of a fix from its lane, in metres.
const DEVIATION: f64 = 4.0;
/// The cost of a right angle to the course.
const CROSSWISE: f64 = 6.0;
/// The difference between the way on the roads and the way travelled that costs 1, in metres.
const DETOUR: f64 = 4.0;
const LANE_CHANGE: f64 = 1.0;
/// The cost of a place that cannot be driven to. Drivers break rules, and maps have faults.
const LEAP: f64 = 10.0;
const MOST_GUESSES: usize = 12;
/// Bounds the search for a way after a long gap.
const MOST_VISITS: usize = 256;

/// A fix in the map's plane.
pub(crate) struct Sighting {
    pub point: Point,
    /// Known only while it moves.
    pub direction: Option<Point>,
    /// The metres since the fix before.
    pub travelled: f64,
}

pub(crate) struct Matched {
    pub point: Point,
    pub direction: Point,
    pub road: RoadId,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Piece {
    Lane(LaneId),
    Link(LinkId),
}

/// A place where the vehicle may be, and the cost of the likeliest way there.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Guess {
    piece: Piece,
    along: f64,
    cost: f64,
}

pub(crate) struct Matcher {
    network: Arc<Network>,
    pieces: RTree<GeomWithData<Rectangle<[f64; 2]>, Piece>>,
    reach: f64,
}

fn path(network: &Network, piece: Piece) -> &Path {
    match piece {
        Piece::Lane(lane) => network.lane_path(lane),
        Piece::Link(link) => network.link_path(link),
    }
}

impl Matcher {
    pub fn new(network: Arc<Network>, reach: f64) -> Self {
        let motorised = [VehicleClass::Car, VehicleClass::Bus, VehicleClass::Delivery];
        let lanes = (0..).zip(network.lanes()).map(|(lane, one)| (Piece::Lane(LaneId(lane)), one.access));
        let links = (0..).zip(network.links()).map(|(link, one)| (Piece::Link(LinkId(link)), one.access));
        let open =
            lanes.chain(links).filter(|(_, access)| reach > 0.0 && motorised.iter().any(|&it| access.allows(it)));
        let boxed = open.map(|(piece, _)| {
            let corners: Vec<[f64; 2]> = path(&network, piece).points().map(|point| [point.x, point.y]).collect();
            GeomWithData::new(Rectangle::from_aabb(AABB::from_points(&corners)), piece)
        });
        Self { pieces: RTree::bulk_load(boxed.collect()), network, reach }
    }

    pub fn is_on(&self) -> bool {
        self.reach > 0.0
    }

    /// The likeliest place for a fix, if any lane is in reach. `guesses` carries the others to the next fix.
    pub fn follow(&self, sighting: &Sighting, guesses: &mut Vec<Guess>) -> Option<Matched> {
        let near = self.pieces.locate_within_distance([sighting.point.x, sighting.point.y], self.reach * self.reach);
        let mut next: Vec<Guess> = near.filter_map(|found| self.guess(found.data, sighting)).collect();
        next.sort_unstable_by_key(|guess| guess.piece);
        let mut arrivals = vec![LEAP; next.len()];
        for before in guesses.iter() {
            for way in self.ways_from(before, sighting.travelled + self.reach) {
                let Ok(index) = next.binary_search_by_key(&way.piece, |guess| guess.piece) else { continue };
                let detour = (way.along + next[index].along - sighting.travelled).abs();
                arrivals[index] = arrivals[index].min(before.cost + way.cost + detour / DETOUR);
            }
        }
        next.iter_mut().zip(arrivals).for_each(|(guess, arrival)| guess.cost += arrival);
        next.sort_by(|a, b| a.cost.total_cmp(&b.cost).then(a.piece.cmp(&b.piece)));
        next.truncate(MOST_GUESSES);
        *guesses = next;
        let best = *guesses.first()?;
        guesses.iter_mut().for_each(|guess| guess.cost -= best.cost);
        // Leaping from the best place is cheaper than any way from these.
        guesses.retain(|guess| guess.cost < LEAP);
        let lane = match best.piece {
            Piece::Lane(lane) => lane,
            Piece::Link(link) => self.network[link].from,
        };
        let point = path(&self.network, best.piece).at(best.along);
        Some(Matched { point, direction: self.direction(best.piece, best.along), road: self.network[lane].road })
    }

    fn direction(&self, piece: Piece, along: f64) -> Point {
        let [behind, ahead] = path(&self.network, piece).at_both([along - 0.5, along + 0.5]);
        (ahead - behind).unit()
    }

    fn guess(&self, piece: Piece, sighting: &Sighting) -> Option<Guess> {
        let (along, distance) = path(&self.network, piece).locate(sighting.point);
        let askew = sighting.direction.map_or(0.0, |course| 1.0 - course.dot(self.direction(piece, along)));
        let cost = distance * distance / (2.0 * DEVIATION * DEVIATION) + CROSSWISE * askew;
        (distance <= self.reach).then_some(Guess { piece, along, cost })
    }

    /// The pieces within `range` of a guess, each with the way to its start and the cost of changing lanes.
    fn ways_from(&self, guess: &Guess, range: f64) -> Vec<Guess> {
        let network = &*self.network;
        let mut ways = Vec::with_capacity(32);
        ways.push(Guess { piece: guess.piece, along: -guess.along, cost: 0.0 });
        let mut visited = 0;
        while let Some(&way) = ways.get(visited).filter(|_| visited < MOST_VISITS) {
            visited += 1;
            let mut add = |piece, along: f64, cost| {
                if along <= range && ways.iter().all(|known: &Guess| known.piece != piece) {
                    ways.push(Guess { piece, along, cost });
                }
            };
            let end = way.along + path(network, way.piece).length();
            match way.piece {
                Piece::Link(link) => add(Piece::Lane(network[link].to), end, way.cost),
                Piece::Lane(lane) => {
                    network[lane].links().for_each(|link| add(Piece::Link(link), end, way.cost));
                    let beside = network[network[lane].road].lanes();
                    beside.for_each(|other| add(Piece::Lane(other), way.along, way.cost + LANE_CHANGE));
                }
            }
        }
        ways
    }
}
