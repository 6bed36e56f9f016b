//! Fastest routes by A* search with landmarks (Goldberg and Harrelson, 2005).
//!
//! The bounds come from the open network and stay valid when roads become slower or close, so a
//! closure needs no new preparation.

mod frontier;

use std::sync::Arc;

use frontier::Frontier;
use rayon::prelude::*;
use simbraid_roads::{Link, Network, Point, RoadId, Stage, Turn};

/// A travel time in hundredths of a second. Whole numbers make every comparison exact.
pub(crate) type Cost = u32;

const LANDMARKS: usize = 8;
const UNREACHABLE: Cost = Cost::MAX;
/// Fewer routes than this are not worth sharing among threads.
const ROUTES_PER_TASK: usize = 32;

/// Seconds that drivers expect to lose, beyond the time at the limit.
const GIVE_WAY_DELAY: f32 = 1.5;
const SIGNAL_DELAY: f32 = 8.0;
const U_TURN_DELAY: f32 = 40.0;

/// The cost of `seconds`.
pub(crate) fn cost(seconds: f32) -> Cost {
    (seconds * 100.0) as Cost
}

/// The [stages](Stage) that follow each stage, with the cost from its end to theirs.
struct Graph {
    starts: Vec<u32>,
    arcs: Vec<(u32, Cost)>,
}

impl Graph {
    /// Unless `restricted`, it has only the roads, and ignores restrictions that span junctions.
    fn new(network: &Network, restricted: bool) -> Self {
        let mut graph = Self { starts: vec![0], arcs: Vec::with_capacity(network.links().len()) };
        let count = if restricted { network.stage_count() } else { network.roads().len() };
        for stage in (0..count as u32).map(Stage) {
            let first = graph.arcs.len();
            for link in network.links_from(network.road_of(stage)) {
                let next = network.road_after(link);
                let after = if restricted { network.stage_after(stage, next) } else { Some(next.into()) };
                if let Some(after) = after.filter(|after| graph.arcs[first..].iter().all(|arc| arc.0 != after.0)) {
                    let seconds = crossing_time(network, &network[link]) + network[next].length / network[next].speed;
                    graph.arcs.push((after.0, cost(seconds).max(1)));
                }
            }
            graph.starts.push(graph.arcs.len() as u32);
        }
        graph
    }

    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn arcs(&self, road: u32) -> &[(u32, Cost)] {
        &self.arcs[self.starts[road as usize] as usize..self.starts[road as usize + 1] as usize]
    }

    fn reversed(&self) -> Self {
        let mut starts = vec![0_u32; self.starts.len()];
        self.arcs.iter().for_each(|arc| starts[arc.0 as usize] += 1);
        (1..starts.len()).for_each(|road| starts[road] += starts[road - 1]);
        let mut arcs = vec![(0, 0); self.arcs.len()];
        for road in 0..self.len() as u32 {
            for &(next, cost) in self.arcs(road) {
                starts[next as usize] -= 1;
                arcs[starts[next as usize] as usize] = (road, cost);
            }
        }
        Self { starts, arcs }
    }

    /// The cost from `origin` to every road, by Dijkstra's search.
    fn costs_from(&self, origin: RoadId) -> Vec<Cost> {
        let mut costs = vec![UNREACHABLE; self.len()];
        costs[origin.index()] = 0;
        let mut frontier = Frontier::default();
        frontier.restart(0, origin.0);
        while let Some((so_far, road)) = frontier.pop(UNREACHABLE) {
            if so_far == costs[road as usize] {
                for &(next, cost) in self.arcs(road) {
                    let cost = so_far.saturating_add(cost);
                    if cost < costs[next as usize] {
                        costs[next as usize] = cost;
                        frontier.push(cost, next);
                    }
                }
            }
        }
        costs
    }
}

fn crossing_time(network: &Network, link: &Link) -> f32 {
    let delays = [
        (link.minor, GIVE_WAY_DELAY),
        (network[link.junction].signal.is_some(), SIGNAL_DELAY),
        (link.turn == Turn::Around, U_TURN_DELAY),
    ];
    let delay: f32 = delays.iter().filter(|delay| delay.0).map(|delay| delay.1).sum();
    link.length / link.speed + delay
}

/// For each landmark, the cost from it to a road, and the negated cost from the road to it. By
/// the triangle inequality no route is cheaper than the greatest rise between its two ends.
/// They are in coarse units, so that one road's fit two vector registers.
type Bearings = [i16; 2 * LANDMARKS];

/// Finds routes on one network.
pub(crate) struct Router {
    network: Arc<Network>,
    graph: Graph,
    /// Those of each stage's road.
    bearings: Vec<Bearings>,
    /// The cost of one unit of the bearings.
    unit: Cost,
}

/// The memory of one search, kept so that the next need not clear or allocate any.
#[derive(Default)]
pub(crate) struct Search {
    labels: Vec<Label>,
    round: u32,
    frontier: Frontier,
}

#[derive(Clone, Copy, Default)]
struct Label {
    round: u32,
    cost: Cost,
    remaining: Cost,
    previous: u32,
}

impl Router {
    pub(crate) fn new(network: &Arc<Network>) -> Self {
        let graph = Graph::new(network, false);
        let reversed = graph.reversed();
        let searches = landmarks(network).map(|road| [(&graph, road), (&reversed, road)]);
        let columns: Vec<_> = searches.as_flattened().par_iter().map(|(graph, road)| graph.costs_from(*road)).collect();
        let greatest = columns.iter().flatten().filter(|&&cost| cost != UNREACHABLE).max();
        let unit = greatest.map_or(0, |cost| cost / i16::MAX as Cost) + 1;
        let mut bearings = vec![Bearings::default(); graph.len()];
        for (column, costs) in columns.iter().enumerate() {
            let sign = if column % 2 == 0 { 1 } else { -1 };
            for (bearings, cost) in bearings.iter_mut().zip(costs) {
                bearings[column] = sign * (cost / unit).min(i16::MAX as Cost) as i16;
            }
        }
        for stage in graph.len()..network.stage_count() {
            bearings.push(bearings[network.road_of(Stage(stage as u32)).index()]);
        }
        let graph = if graph.len() < network.stage_count() { Graph::new(network, true) } else { graph };
        Self { network: network.clone(), graph, bearings, unit }
    }

    /// The fastest route, both ends included. `surcharges` adds to the cost of entering each road.
    pub(crate) fn route(
        &self,
        search: &mut Search,
        (from, to): (Stage, RoadId),
        surcharges: &[Cost],
    ) -> Option<Vec<RoadId>> {
        let goal = &self.bearings[to.index()];
        let remaining = |road: u32| {
            let rises = goal.iter().zip(&self.bearings[road as usize]).map(|(goal, at)| goal - at);
            // One unit less makes up for the rounding.
            (rises.fold(1, i16::max) - 1) as Cost * self.unit
        };
        let round = search.begin(self.graph.len());
        let Search { labels, frontier, .. } = search;
        labels[from.0 as usize] = Label { round, cost: 0, remaining: remaining(from.0), previous: from.0 };
        frontier.restart(remaining(from.0), from.0);
        let road_of = |stage| self.network.road_of(Stage(stage));
        let (mut best, mut last) = (UNREACHABLE, None);
        while let Some((estimate, road)) = frontier.pop(best) {
            let here = labels[road as usize];
            if road_of(road) == to && here.cost <= best {
                (best, last) = (here.cost, Some(road));
            }
            if estimate >= best || estimate != here.cost.saturating_add(here.remaining) {
                continue;
            }
            for &(next, cost) in self.graph.arcs(road) {
                let surcharge = if road_of(next) == to { 0 } else { surcharges[road_of(next).index()] };
                let cost = here.cost.saturating_add(cost).saturating_add(surcharge);
                let label = &mut labels[next as usize];
                if label.round != round || cost < label.cost {
                    let remaining = if label.round == round { label.remaining } else { remaining(next) };
                    *label = Label { round, cost, remaining, previous: road };
                    frontier.push(cost.saturating_add(remaining), next);
                }
            }
        }
        let previous = |&stage: &u32| (stage != from.0).then(|| labels[stage as usize].previous);
        let mut route: Vec<_> = std::iter::successors(Some(last?), previous).map(road_of).collect();
        route.reverse();
        Some(route)
    }

    /// The route for each pair of `ends`, found on several threads if there are many.
    pub(crate) fn routes(
        &self,
        search: &mut Search,
        ends: &[(RoadId, RoadId)],
        surcharges: &[Cost],
    ) -> Vec<Option<Vec<RoadId>>> {
        let route = |search: &mut Search, &(from, to): &(RoadId, _)| self.route(search, (from.into(), to), surcharges);
        if ends.len() < 2 * ROUTES_PER_TASK {
            return ends.iter().map(|ends| route(search, ends)).collect();
        }
        ends.par_iter().with_min_len(ROUTES_PER_TASK).map_init(Search::default, route).collect()
    }
}

impl Search {
    fn begin(&mut self, roads: usize) -> u32 {
        if self.labels.len() != roads || self.round == u32::MAX {
            (self.labels, self.round) = (vec![Label::default(); roads], 0);
        }

        self.round += 1;
        self.round
    }
}

/// Cuts the network's core into sectors with equally many roads, and picks the outermost of each.
fn landmarks(network: &Network) -> [RoadId; LANDMARKS] {
    let position = |road: RoadId| network[network[road].to].position;
    let core = network.core();
    let middle = core.iter().fold(Point::default(), |sum, &road| sum + position(road)) * (1.0 / core.len() as f64);
    let polar = |&road: &RoadId| {
        let offset = position(road) - middle;
        // Rises with the angle from east, as the angle itself does.
        let bearing = (1.0 - offset.unit().x).copysign(offset.y);
        (bearing, offset.norm(), road)
    };
    let mut roads: Vec<_> = core.iter().map(polar).collect();
    roads.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.2.cmp(&b.2)));
    std::array::from_fn(|index| {
        let sector = &roads[index * roads.len() / LANDMARKS..(index + 1) * roads.len() / LANDMARKS];
        sector.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(RoadId(0), |outermost| outermost.2)
    })
}
