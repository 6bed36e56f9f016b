//! A* search with landmarks (Goldberg and Harrelson, 2005).
//!
//! The bounds come from the open network and stay valid when roads become slower or close, so
//! surcharges need no new preparation.

use rayon::prelude::*;
use simbraid_roads::{Network, Point, RoadId, Stage};

use super::frontier::Frontier;
use super::graph::{FRACTION_BITS, Graph, NO_WAY, Weight};
use super::{Cost, Found, Query};

const LANDMARKS: usize = 8;
const UNREACHABLE: Cost = Cost::MAX;

/// For each landmark, the cost from it to a stage, and the negated cost from the stage to it. By
/// the triangle inequality no route is cheaper than the greatest rise between its two ends.
/// They are in coarse units, so that one stage's fit two vector registers.
type Bearings = [i16; 2 * LANDMARKS];

pub(super) struct Landmarks {
    bearings: Vec<Bearings>,
    /// The cost of one unit of the bearings.
    unit: Cost,
}

#[derive(Default)]
pub(super) struct Search {
    labels: Vec<Label>,
    round: u32,
    frontier: Frontier,
}

#[derive(Clone, Copy, Default)]
struct Label {
    weight: Weight,
    /// The search that set it, plus one if its steps have been followed since. Searches count in twos.
    round: u32,
    previous: u32,
}

fn whole(weight: Weight) -> Cost {
    Cost::try_from(weight >> FRACTION_BITS).unwrap_or(UNREACHABLE)
}

impl Landmarks {
    pub(super) fn new(network: &Network, graph: &Graph) -> Self {
        let reversed = graph.reversed();
        let landmarks = outermost(network);
        let greatest = costs_from(graph, landmarks[0], 1).into_iter().filter(|&cost| cost != UNREACHABLE).max();
        let unit = (greatest.unwrap_or(0) / 28_000 + 1).next_power_of_two();
        let searches = landmarks.map(|road| [(graph, road), (&reversed, road)]);
        let columns: Vec<_> =
            searches.as_flattened().par_iter().map(|&(graph, road)| costs_from(graph, road, unit)).collect();
        let bearing = |stage: usize, column: usize| {
            (columns[column][stage] >> unit.ilog2()).min(i16::MAX as Cost) as i16
                * if column.is_multiple_of(2) { 1 } else { -1 }
        };
        let bearings = (0..graph.len()).map(|stage| std::array::from_fn(|column| bearing(stage, column))).collect();
        Self { bearings, unit }
    }

    pub(super) fn route(
        &self,
        network: &Network,
        graph: &Graph,
        surcharges: &[Cost],
        search: &mut Search,
        Query { from, to, .. }: Query,
    ) -> Found {
        let goal = graph.stages_of(to).fold([i16::MAX; 2 * LANDMARKS], |least, stage| {
            std::array::from_fn(|column| least[column].min(self.bearings[stage.0 as usize][column]))
        });
        let remaining = |stage: u32| {
            let rises = goal.iter().zip(&self.bearings[stage as usize]).map(|(goal, at)| goal - at);
            rises.fold(0, i16::max) as Cost * self.unit
        };
        let round = search.begin(graph.len());
        let Search { labels, frontier, .. } = search;
        labels[from.0 as usize] = Label { round, ..Label::default() };
        frontier.restart(remaining(from.0), from.0);
        let road_of = |stage| network.road_of(Stage(stage));
        let (mut best, mut last, mut visits) = (NO_WAY, None, 0);
        while let Some((_, stage)) = frontier.pop(whole(best)) {
            let here = &mut labels[stage as usize];
            if here.round != round {
                continue;
            }
            here.round += 1;
            visits += 1;
            let so_far = here.weight;
            if road_of(stage) == to {
                if so_far < best {
                    (best, last) = (so_far, Some(stage));
                }
                continue;
            }
            for step in graph.steps(stage) {
                // Every route pays for its last road alike. Leaving that out keeps the search short.
                let surcharge = step.surcharge(network, surcharges);
                let weight = so_far + step.weight(if surcharge > 0 && road_of(step.to) == to { 0 } else { surcharge });
                let (label, weight) = (&mut labels[step.to as usize], weight.min(NO_WAY));
                if (label.round < round) | (weight < label.weight) {
                    *label = Label { weight, round, previous: stage };
                    frontier.push(whole(weight).saturating_add(remaining(step.to)), step.to);
                }
            }
        }
        let previous = |&stage: &u32| (stage != from.0).then(|| labels[stage as usize].previous);
        let mut route: Vec<_> = std::iter::successors(last, previous).map(road_of).collect();
        route.reverse();
        (last.map(|_| route), visits)
    }
}

impl Search {
    fn begin(&mut self, stages: usize) -> u32 {
        if self.labels.len() != stages || self.round > u32::MAX - 4 {
            (self.labels, self.round) = (vec![Label::default(); stages], 0);
        }
        self.round += 2;
        self.round
    }
}

/// The cost from `origin` to every stage, by Dijkstra's search. Each step is rounded down to whole
/// units, a power of two, so that no bound falls along a step by more than the step costs.
fn costs_from(graph: &Graph, origin: RoadId, unit: Cost) -> Vec<Cost> {
    let mut costs = vec![UNREACHABLE; graph.len()];
    costs[origin.index()] = 0;
    let mut frontier = Frontier::default();
    frontier.restart(0, origin.0);
    while let Some((so_far, stage)) = frontier.pop(UNREACHABLE) {
        if so_far == costs[stage as usize] {
            for step in graph.steps(stage) {
                let cost = so_far.saturating_add(step.cost & !(unit - 1));
                if cost < costs[step.to as usize] {
                    costs[step.to as usize] = cost;
                    frontier.push(cost, step.to);
                }
            }
        }
    }
    costs
}

/// Cuts the network's core into sectors with equally many roads, and picks the outermost of each.
fn outermost(network: &Network) -> [RoadId; LANDMARKS] {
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
