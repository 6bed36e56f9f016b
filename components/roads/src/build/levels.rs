//! Carries the levels of streets over to the lanes and links that follow them.

use rustc_hash::FxHashMap;

use super::restrictions::Course;
use super::stretches::{Arm, Graph};
use crate::geometry::{Point, length_of};
use crate::levels::Levels;
use crate::network::{LinkId, Network};

/// The distance between the points of a link whose level is looked up.
const SPACING: f64 = 1.0;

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
    fn pieces(&self, graph: &Graph, arm: Arm) -> Vec<([Point; 2], i8)> {
        let mut nodes = graph.stretches[arm.stretch].nodes.clone();
        if arm.end == 1 {
            nodes.reverse();
        }
        let piece = |step: &[u32; 2]| (step.map(|node| graph.sketch.nodes[node as usize].position), self.level(*step));
        nodes.array_windows().map(piece).collect()
    }

    /// Gives levels to every road, and to the links that follow `courses`.
    pub(super) fn add(&self, network: &mut Network, graph: &Graph, origins: &[Arm], courses: &[(LinkId, Course)]) {
        for (road, &origin) in network.roads.iter().zip(origins).filter(|road| self.off_ground[road.1.stretch]) {
            let pieces = self.pieces(graph, origin);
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
        let path = network.link_path(link);
        // Further on, a ramp may curl back over the junction.
        let near = |arm: Arm, tip: Point| {
            let mut reach = graph.path(arm).locate(tip).0;
            let pieces = self.pieces(graph, arm).into_iter();
            pieces.take_while(move |piece| (reach >= 0.0, reach -= length_of(piece.0)).0)
        };
        let last = course.len() - 1;
        let inner = course[1..last].iter().flat_map(|&arm| self.pieces(graph, arm));
        let pieces: Vec<_> =
            near(course[0].opposite(), path.start()).chain(inner).chain(near(course[last], path.end())).collect();
        let mut levels = Levels::default();
        for along in (0..=(path.length() / SPACING) as u32).map(|step| f64::from(step) * SPACING) {
            let point = path.at(along);
            let distance = |[start, end]: [Point; 2]| point.distance(point.nearest_on(start, end));
            let nearest = pieces.iter().min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)));
            levels.push(along as f32, nearest.map_or(0, |piece| piece.1));
        }
        levels
    }
}
