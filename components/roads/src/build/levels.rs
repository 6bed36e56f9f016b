//! Carries the levels of streets over to the lanes and links that follow them.

use rustc_hash::FxHashMap;

use super::restrictions::Course;
use super::stretches::{Arm, Graph};
use crate::geometry::{Point, length_of};
use crate::network::levels::Levels;
use crate::network::{LinkId, Network};

/// The distance between the points of a link whose level is looked up.
const SPACING: f64 = 1.0;
/// How much longer than a straight line a street may be between its node and its lanes.
const DETOUR: f64 = 1.3;

/// The levels of a sketch's streets, between each two neighbouring nodes.
pub(super) struct Storeys {
    steps: FxHashMap<[u32; 2], i8>,
    /// Whether each stretch leaves the ground anywhere. Few do.
    off_ground: Vec<bool>,
}

impl Storeys {
    pub(super) fn new(graph: &Graph) -> Self {
        let mut steps = FxHashMap::default();
        for street in graph.sketch.streets.iter().filter(|street| street.level != 0) {
            for pair in street.nodes.windows(2) {
                steps.extend([([pair[0], pair[1]], street.level), ([pair[1], pair[0]], street.level)]);
            }
        }
        let leaves = |nodes: &[u32]| nodes.array_windows().any(|step| steps.contains_key(step));
        Self { off_ground: graph.stretches.iter().map(|stretch| leaves(&stretch.nodes)).collect(), steps }
    }

    pub(super) fn level(&self, step: [u32; 2]) -> i8 {
        self.steps.get(&step).copied().unwrap_or(0)
    }

    /// Puts a step of `stretch` at least one level further from the ground than the `other`.
    pub(super) fn part(&mut self, stretch: usize, [first, second]: [u32; 2], other: [u32; 2]) {
        let level = self.level(other);
        let level = level.saturating_add(if level < 0 { -1 } else { 1 });
        let level = std::cmp::max_by_key(level, self.level([first, second]), |level| level.unsigned_abs());
        self.steps.extend([([first, second], level), ([second, first], level)]);
        self.off_ground[stretch] = true;
    }

    pub(super) fn leaves_ground(&self, course: &[Arm]) -> bool {
        course.iter().any(|arm| self.off_ground[arm.stretch])
    }

    /// The straight pieces of a stretch from `arm` on, each with its level.
    fn pieces(&self, graph: &Graph, arm: Arm) -> impl Iterator<Item = ([Point; 2], i8)> {
        let nodes = &graph.stretches[arm.stretch].nodes;
        let node = move |index: usize| nodes[if arm.end == 0 { index } else { nodes.len() - 1 - index }];
        let steps = (1..nodes.len()).map(move |index| [node(index - 1), node(index)]);
        steps.map(|step| (step.map(|node| graph.sketch.nodes[node as usize].position), self.level(step)))
    }

    /// Gives levels to every road, and to the links that follow `courses`.
    pub(super) fn add(&self, network: &mut Network, graph: &Graph, origins: &[Arm], courses: &[(LinkId, Course)]) {
        for (road, &origin) in network.roads.iter().zip(origins).filter(|road| self.off_ground[road.1.stretch]) {
            let pieces: Vec<_> = self.pieces(graph, origin).collect();
            for lane in road.lanes() {
                let (path, mut levels) = (network.lane_path(lane), Levels::default());
                let start = graph.path(origin).locate(path.start()).0;
                let mut along = 0.0;
                for (index, &([first, last], level)) in pieces.iter().enumerate() {
                    if index == 0 || pieces[index - 1].1 != level {
                        levels.push(if along <= start { f32::MIN } else { path.locate(first).0 as f32 }, level);
                    }
                    along += first.distance(last);
                }
                network.lane_levels.insert(lane, levels);
            }
        }
        for (link, course) in courses {
            let levels = self.along_link(network, graph, *link, course);
            network.link_levels.insert(*link, levels);
        }
    }

    /// Each point of a link is on the level of the nearest street of its course.
    fn along_link(&self, network: &Network, graph: &Graph, link: LinkId, course: &[Arm]) -> Levels {
        let tips = [network.lane_path(network[link].from).end(), network.lane_path(network[link].to).start()];
        // Further on, a ramp may curl back over the junction.
        let near = |arm: Arm, tip: Point| {
            let mut reach = DETOUR * graph.path(arm).start().distance(tip);
            self.pieces(graph, arm).take_while(move |piece| (reach >= 0.0, reach -= length_of(piece.0)).0)
        };
        let last = course.len() - 1;
        let inner = course[1..last].iter().flat_map(|&arm| self.pieces(graph, arm));
        let pieces: Vec<_> =
            near(course[0].opposite(), tips[0]).chain(inner).chain(near(course[last], tips[1])).collect();
        let mut levels = Levels::default();
        if pieces.iter().all(|piece| piece.1 == pieces[0].1) {
            levels.push(0.0, pieces[0].1);
            return levels;
        }
        let path = network.link_path(link);
        for along in (0..=(path.length() / SPACING) as u32).map(|step| f64::from(step) * SPACING) {
            let point = path.at(along);
            let distance = |[start, end]: [Point; 2]| point.distance(point.nearest_on(start, end));
            let nearest = pieces.iter().min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)));
            levels.push(along as f32, nearest.map_or(0, |piece| piece.1));
        }
        levels
    }
}
