//! Fastest routes, for each class of vehicle.
//!
//! Two exact searches give the same routes: one with landmarks, which needs little preparation,
//! and one in a contraction hierarchy, which is far quicker but must be prepared, and customised
//! again whenever costs change. The router measures the first and moves to the second when it pays.

mod dissection;
mod frontier;
mod graph;
mod hierarchy;
mod landmarks;
mod shortcuts;

use std::sync::{Arc, Mutex, PoisonError};

use graph::Graph;
use hierarchy::{Climb, Hierarchy};
use landmarks::{Landmarks, Search};
use rayon::prelude::*;
use shortcuts::Shortcuts;
use simbraid_roads::{Network, RoadId, Stage, VehicleClass};

/// A travel time in hundredths of a second. Whole numbers make every comparison exact.
pub type Cost = u32;

/// Fewer routes than this are not worth sharing among threads.
const ROUTES_PER_TASK: usize = 32;

/// The cost of `seconds`.
pub fn cost(seconds: f32) -> Cost {
    (seconds * 100.0) as Cost
}

/// A request for a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query {
    /// Where it starts.
    pub from: Stage,
    /// Where it ends.
    pub to: RoadId,
    /// Who drives it.
    pub class: VehicleClass,
}

/// Finds routes on one network. A route depends only on its query and the surcharges.
pub struct Router {
    network: Arc<Network>,
    /// Empty while there are none.
    surcharges: Vec<Cost>,
    guides: Vec<Guide>,
    scratch: Scratch,
    /// The memory of threads that are not searching.
    spare: Mutex<Vec<Scratch>>,
}

/// The memory of one search, kept so that the next need not clear or allocate any.
#[derive(Default)]
struct Scratch {
    search: Search,
    climb: Climb,
}

impl Router {
    /// Prepares nothing until a route is asked for.
    pub fn new(network: &Arc<Network>) -> Self {
        let (surcharges, guides, scratch, spare) = Default::default();
        Self { network: network.clone(), surcharges, guides, scratch, spare }
    }

    /// Sets the extra cost of entering each road. A route's own first and last road count for nothing.
    pub fn set_surcharges(&mut self, surcharges: &[Cost]) {
        let surcharges = if surcharges.iter().all(|&cost| cost == 0) { &[] } else { surcharges };
        if surcharges != self.surcharges {
            surcharges.clone_into(&mut self.surcharges);
            self.guides.iter_mut().for_each(Guide::forget_costs);
        }
    }

    /// The fastest route, both ends included.
    pub fn route(&mut self, query: Query) -> Option<Vec<RoadId>> {
        if self.network.road_of(query.from) == query.to {
            return Some(vec![query.to]);
        }
        let index = self.guide(query.class);
        let guide = &mut self.guides[index];
        guide.prepare(&self.network, &self.surcharges, 1);
        let (route, visits) = guide.route(&self.network, &self.surcharges, &mut self.scratch, query);
        guide.count(visits);
        route
    }

    /// The fastest of the routes that enter the fewest of some roads.
    pub fn route_avoiding(&mut self, query: Query, roads: &[RoadId]) -> Option<Vec<RoadId>> {
        /// About an hour and a half, and less than a closure.
        const SURCHARGE: Cost = 1 << 19;
        let mut surcharges = self.surcharges.clone();
        surcharges.resize(self.network.roads().len(), 0);
        roads.iter().for_each(|road| surcharges[road.index()] += SURCHARGE);
        let index = self.guide(query.class);
        let Guide { landmarks, graph, .. } = &self.guides[index];
        landmarks.route(&self.network, graph, &surcharges, &mut self.scratch.search, query).0
    }

    /// The route for each query, found on several threads if there are many.
    pub fn routes(&mut self, queries: &[Query]) -> Vec<Option<Vec<RoadId>>> {
        if queries.len() < 2 * ROUTES_PER_TASK {
            return queries.iter().map(|&query| self.route(query)).collect();
        }
        let guides: Vec<_> = queries.iter().map(|query| self.guide(query.class)).collect();
        let mut routes = vec![None; queries.len()];
        for index in 0..self.guides.len() {
            let mut numbers: Vec<_> = (0..queries.len()).filter(|&number| guides[number] == index).collect();
            // The first few show what the rest would cost.
            let count = numbers.len().min(ROUTES_PER_TASK);
            let (sample, rest) = numbers.split_at_mut(count);
            // Roads that lie near each other have near numbers, so one search finds the last one's memory at hand.
            rest.sort_by_key(|&number| queries[number].from);
            for numbers in [sample, rest].into_iter().filter(|numbers| !numbers.is_empty()) {
                self.guides[index].prepare(&self.network, &self.surcharges, numbers.len());
                let tasks = numbers.par_chunks(ROUTES_PER_TASK);
                let found: Vec<_> = tasks.map(|numbers| self.task(&self.guides[index], queries, numbers)).collect();
                for (&number, (route, visits)) in numbers.iter().zip(found.into_iter().flatten()) {
                    routes[number] = route;
                    self.guides[index].count(visits);
                }
            }
        }
        routes
    }

    fn task(&self, guide: &Guide, queries: &[Query], numbers: &[usize]) -> Vec<Found> {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let mut scratch = spare().pop().unwrap_or_default();
        let route = |&number: &usize| guide.route(&self.network, &self.surcharges, &mut scratch, queries[number]);
        let found = numbers.iter().map(route).collect();
        spare().push(scratch);
        found
    }

    fn guide(&mut self, class: VehicleClass) -> usize {
        self.guides.iter().position(|guide| guide.class == class).unwrap_or_else(|| {
            self.guides.push(Guide::new(&self.network, class));
            self.guides.len() - 1
        })
    }
}

/// A route, and how many stages the search with landmarks visited for it.
type Found = (Option<Vec<RoadId>>, usize);

/// What has been prepared for one class.
struct Guide {
    class: VehicleClass,
    graph: Graph,
    landmarks: Landmarks,
    shortcuts: Option<Shortcuts>,
    /// For the present surcharges.
    hierarchy: Option<Hierarchy>,
    /// The mean visits of the latest searches with landmarks, and how many that mean is of.
    visits: (f64, f64),
    /// The queries under the present surcharges, and under those before.
    queries: [usize; 2],
    /// The visits that a hierarchy would have saved under earlier surcharges, had it been there.
    regret: f64,
    /// What a query in the hierarchy costs, in visits; a guess until there has been one.
    query_work: f64,
}

impl Guide {
    fn new(network: &Network, class: VehicleClass) -> Self {
        let graph = Graph::new(network, class);
        let (landmarks, query_work) = (Landmarks::new(network, &graph), 40.0 + graph.len() as f64 / 50.0);
        Self {
            class,
            graph,
            landmarks,
            shortcuts: None,
            hierarchy: None,
            visits: (0.0, 0.0),
            queries: [0; 2],
            regret: 0.0,
            query_work,
        }
    }

    fn forget_costs(&mut self) {
        if self.queries[0] > 0 {
            self.regret += self.gain(self.queries[0]).max(0.0);
            self.queries = [0, self.queries[0]];
        }
        self.hierarchy = None;
    }

    fn count(&mut self, visits: usize) {
        self.queries[0] += 1;
        if self.hierarchy.is_none() {
            let (mean, count) = &mut self.visits;
            *count = (*count + 1.0).min(256.0);
            *mean += (visits as f64 - *mean) / *count;
        }
    }

    /// What customising for so many `queries` would save, in the time of one visit. The factors here
    /// and below are measured on towns and grids; they decide only how soon a route is found.
    fn gain(&self, queries: usize) -> f64 {
        let stages = self.graph.len() as f64;
        let customising = self.shortcuts.as_ref().map_or(0.5 * stages * stages.sqrt(), Shortcuts::work);
        queries as f64 * (self.visits.0 - self.query_work) - customising
    }

    /// Makes the hierarchy, if that pays for the `coming` queries and those that are likely to follow.
    fn prepare(&mut self, network: &Network, surcharges: &[Cost], coming: usize) {
        if self.hierarchy.is_some() {
            return;
        }
        let [now, before] = self.queries;
        let likely = if now < 2 * before { before.saturating_sub(now) } else { now };
        let gain = self.gain(likely.max(coming));
        let ordering = if self.shortcuts.is_some() { 0.0 } else { 80.0 * self.graph.len() as f64 };
        if gain > 0.0 && gain + self.regret > ordering {
            self.customise(network, surcharges);
            self.hierarchy.take_if(|_| self.query_work > self.visits.0);
        }
    }

    fn customise(&mut self, network: &Network, surcharges: &[Cost]) {
        let graph = &self.graph;
        let shortcuts = self.shortcuts.get_or_insert_with(|| Shortcuts::new(graph, dissection::order(network, graph)));
        let hierarchy = Hierarchy::new(network, shortcuts, shortcuts.customise(network, graph, surcharges));
        self.query_work = self.hierarchy.insert(hierarchy).work();
    }

    fn route(&self, network: &Network, surcharges: &[Cost], scratch: &mut Scratch, query: Query) -> Found {
        let first = network.road_of(query.from);
        if first == query.to {
            return (Some(vec![query.to]), 0);
        }
        let Some(hierarchy) = &self.hierarchy else {
            return self.landmarks.route(network, &self.graph, surcharges, &mut scratch.search, query);
        };
        let routes =
            self.graph.stages_of(query.to).filter_map(|to| hierarchy.route(&mut scratch.climb, first, query.from, to));
        (routes.min_by_key(|route| route.0).map(|route| route.1), 0)
    }
}

#[cfg(test)]
mod tests;
