//! Moves apart streets that leave a junction side by side, drawn closer than their lanes are wide.

use super::clusters::Layout;
use super::stretches::{Arm, Graph};

/// How far from the junction two streets are compared, and at what intervals.
const REACH: f64 = 150.0;
const SPACING: f64 = 4.0;
/// The edges of two streets may overlap by this much, since a car does not fill its lane.
pub(super) const EDGE_OVERLAP: f64 = 0.5;

/// The furthest that each stretch is pushed to the left, and to the right.
pub(super) struct Pushes(Vec<[f64; 2]>);

impl Pushes {
    pub(super) fn new(graph: &Graph) -> Self {
        Self(vec![[0.0; 2]; graph.stretches.len()])
    }

    /// Pushes a stretch to the right, seen from its first node.
    pub(super) fn add(&mut self, stretch: usize, push: f64) {
        let [left, right] = &mut self.0[stretch];
        (*left, *right) = (left.min(push), right.max(push));
    }
}

/// How far to move each stretch to the right of its middle line, with the `pushes` found elsewhere.
pub(super) fn shifts(graph: &Graph, layout: &Layout, mut pushes: Pushes) -> Vec<f64> {
    let mut arms = Vec::new();
    for junction in 0..layout.members.len() {
        arms.clear();
        arms.extend(layout.arms(graph, junction).filter(|arm| !layout.inner[arm.stretch]).map(|arm| {
            let (path, setback) = (graph.path(arm), layout.setbacks[arm.stretch][arm.end]);
            (arm, (path.at(setback + SPACING) - path.at(setback)).unit())
        }));
        for &(arm, direction) in &arms {
            let beside = arms.iter().filter(|other| other.0.stretch != arm.stretch && other.1.dot(direction) > 0.5);
            for push in beside.filter_map(|other| push(graph, layout, arm, other.0)) {
                pushes.add(arm.stretch, if arm.end == 0 { push } else { -push });
            }
        }
    }
    pushes.0.iter().map(|[left, right]| left + right).collect()
}

/// `arm`'s half of the move to its right that clears `other`; none if it crosses `other`, which
/// takes a bridge.
fn push(graph: &Graph, layout: &Layout, arm: Arm, other: Arm) -> Option<f64> {
    let lanes = |arm: Arm| {
        let setbacks = layout.setbacks[arm.stretch];
        setbacks[arm.end]..graph.path(arm).length() - setbacks[1 - arm.end]
    };
    let (path, ours, theirs) = (graph.path(arm), lanes(arm), lanes(other));
    let needed = graph.profile(arm).half_width() + graph.profile(other).half_width() - EDGE_OVERLAP;
    let (mut left, mut right) = (0.0_f64, 0.0_f64);
    let mut along = ours.start;
    while along < ours.end.min(ours.start + REACH) {
        let point = path.at(along);
        let (foot, distance) = graph.path(other).locate(point);
        if distance < needed && (theirs.start - SPACING..theirs.end + SPACING).contains(&foot) {
            let other_on_left = (path.at(along + 1.0) - point).cross(graph.path(other).at(foot) - point) > 0.0;
            let side = if other_on_left { &mut right } else { &mut left };
            *side = side.max((needed - distance) / 2.0);
        }
        along += SPACING.max(distance - needed);
    }
    (left == 0.0 || right == 0.0).then_some(right - left)
}
