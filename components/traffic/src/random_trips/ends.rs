//! Draws the first and last road of a random trip.

use simbraid_engine::{Error, Random, Result};
use simbraid_roads::{Network, Point, RoadId, Stage, VehicleClass};

use crate::timetable::trip_roads;

/// So many ends are tried for one start, and so many starts for one trip.
const TRIES: [usize; 2] = [64, 20_000];

/// Where the trips of one class may go.
pub(super) struct Ends {
    class: VehicleClass,
    /// In the order of the squares in which they end.
    roads: Vec<RoadId>,
    /// The row and column of each road's square, if there is a greatest distance. That is a square's side.
    squares: Vec<[i32; 2]>,
    distances: [f64; 2],
}

fn square(point: Point, side: f64) -> [i32; 2] {
    [point.y, point.x].map(|metres| (metres / side.max(1.0)).floor() as i32)
}

impl Ends {
    pub(super) fn new(network: &Network, class: VehicleClass, distances: [f64; 2]) -> Self {
        let mut ends = Self { class, roads: trip_roads(network, class), squares: Vec::new(), distances };
        if distances[1].is_finite() {
            let placed = |&road: &RoadId| (square(network[network[road].to].position, distances[1]), road);
            let mut placed: Vec<_> = ends.roads.iter().map(placed).collect();
            placed.sort_unstable();
            (ends.squares, ends.roads) = placed.into_iter().unzip();
        }
        ends
    }

    /// Two different roads, with a route from the first to the second.
    pub(super) fn draw(&self, network: &Network, random: &mut Random) -> Result<[RoadId; 2]> {
        let suits = |&[from, to]: &[RoadId; 2]| {
            let distance = network[network[from].from].position.distance(network[network[to].to].position);
            from != to && (self.distances[0]..=self.distances[1]).contains(&distance)
        };
        let mut below = |count: usize| random.below(count as u64) as usize;
        let found = (0..TRIES[1]).find_map(|_| {
            if self.roads.len() < 2 {
                return self.walk(network, &mut below).filter(suits);
            }
            let from = below(self.roads.len());
            let near = self.near(network, from);
            let mut ends = || {
                let to =
                    near.iter().flat_map(Clone::clone).nth(below(near.iter().map(ExactSizeIterator::len).sum()))?;
                Some([from, to].map(|index| self.roads[index]))
            };
            (0..TRIES[0]).filter_map(|_| ends()).find(suits)
        });
        found.ok_or_else(|| match self.distances {
            [0.0, f64::INFINITY] => Error::new("no road leads to another")
                .help("use a larger extract, or give trips with their own `from` and `to`"),
            _ => Error::new("next to no connected roads lie between `min_distance` and `max_distance` apart")
                .help("widen that range"),
        })
    }

    /// The places in `roads` of those that may end near enough to the start of the one at `from`.
    fn near(&self, network: &Network, from: usize) -> [std::ops::Range<usize>; 3] {
        if self.squares.is_empty() {
            return [from + 1..self.roads.len(), 0..from, 0..0];
        }
        let [row, column] = square(network[network[self.roads[from]].from].position, self.distances[1]);
        let first = |square: [i32; 2]| self.squares.partition_point(|&other| other < square);
        [row - 1, row, row + 1].map(|row| first([row, column - 1])..first([row, column + 2]))
    }

    /// An interchange cut out of its surroundings has no way back: walks to where the roads end.
    fn walk(&self, network: &Network, below: &mut impl FnMut(usize) -> usize) -> Option<[RoadId; 2]> {
        let link = network.links().get(below(network.links().len())).filter(|link| link.access.allows(self.class))?;
        let from = network[link.from].road;
        let onward = |stage| {
            network.stages_after(stage, self.class).filter(move |&next| network.road_of(next) != network.road_of(stage))
        };
        let mut stage = Stage::from(from);
        while let Some(next) = onward(stage).nth(below(onward(stage).count())) {
            stage = next;
        }
        Some([from, network.road_of(stage)])
    }
}
