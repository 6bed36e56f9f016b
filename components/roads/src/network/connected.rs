//! The part of a network within which a class of vehicle can drive from anywhere to anywhere.

use std::sync::OnceLock;

use petgraph::graph::DiGraph;

use super::bans::Stage;
use super::{Network, RoadId};
use crate::rules::VehicleClass;

/// For each class, worked out on first use.
pub(crate) type Cores = [OnceLock<Vec<RoadId>>; VehicleClass::Ignoring as usize + 1];

impl Network {
    /// The largest set of roads that `class` can all reach from each other, in ascending order.
    pub fn core_of(&self, class: VehicleClass) -> &[RoadId] {
        self.cores[class as usize].get_or_init(|| self.largest_strongly_connected_part(class))
    }

    fn largest_strongly_connected_part(&self, class: VehicleClass) -> Vec<RoadId> {
        let mut graph = DiGraph::<(), ()>::with_capacity(self.stage_count(), self.links.len());
        for _ in 0..self.stage_count() {
            graph.add_node(());
        }
        for stage in (0..self.stage_count() as u32).map(Stage) {
            self.stages_after(stage, class).for_each(|next| _ = graph.add_edge(stage.0.into(), next.0.into(), ()));
        }
        let roads_of = |part: Vec<petgraph::graph::NodeIndex>| -> Vec<_> {
            part.iter().map(|node| self.road_of(Stage(node.index() as u32))).collect()
        };
        let open = |roads: &Vec<RoadId>| self.lanes_open_to(roads[0], class).next().is_some();
        // Kosaraju's is the one of petgraph's two searches that does not recurse.
        let parts = petgraph::algo::kosaraju_scc(&graph).into_iter().map(roads_of).filter(open);
        let mut roads = parts.max_by_key(Vec::len).unwrap_or_default();
        roads.sort_unstable();
        roads.dedup();
        roads
    }

    /// The lanes of `road` that `class` may use, from the kerb.
    #[inline]
    pub fn lanes_open_to(&self, road: RoadId, class: VehicleClass) -> impl Iterator<Item = crate::LaneId> + Clone {
        let first = self[road].lane(0).0;
        (first..first + self[road].lanes().len() as u32)
            .map(crate::LaneId)
            .filter(move |&lane| self[lane].access.allows(class))
    }
}
