//! Moves apart streets that leave a junction side by side, drawn closer than their lanes are wide.

use super::clusters::Layout;
use super::stretches::{Arm, Graph};

/// How far from the junction two streets are compared, and at what intervals.
const REACH: f64 = 150.0;
const SPACING: f64 = 4.0;
/// The edges of two streets may overlap by this much, since a car does not fill its lane.
pub(super) const EDGE_OVERLAP: f64 = 0.5;

/// Streets with less room to spare than this may be pushed into each other by a third.
const SLACK: f64 = 2.0;
/// Each round closes at least half of what a street between two others still lacks.
const ROUNDS: usize = 6;

/// Two stretches side by side.
pub(super) struct Squeeze {
    /// Each stretch, with 1 if it moves away from the other to its right and -1 if to its left.
    pub(super) sides: [(usize, f64); 2],
    /// How much further apart they have to be; negative if there is room to spare.
    pub(super) lacking: f64,
}

/// How far to move each stretch to the right of its middle line, seen from its first node, with
/// the `squeezes` found away from junctions.
pub(super) fn shifts(graph: &Graph, layout: &Layout, mut squeezes: Vec<Squeeze>) -> Vec<f64> {
    let mut arms = Vec::new();
    for junction in 0..layout.members.len() {
        arms.clear();
        arms.extend(layout.arms(graph, junction).filter(|arm| !layout.inner[arm.stretch]).map(|arm| {
            let (path, setback) = (graph.path(arm), layout.setbacks[arm.stretch][arm.end]);
            (arm, (path.at(setback + SPACING) - path.at(setback)).unit())
        }));
        for &(arm, direction) in &arms {
            let beside = arms.iter().filter(|other| other.0.stretch != arm.stretch && other.1.dot(direction) > 0.5);
            for &(other, _) in beside {
                let Some((away, lacking)) = squeeze(graph, layout, arm, other) else { continue };
                let side = |arm: Arm, right: f64| (arm.stretch, if arm.end == 0 { right } else { -right });
                let sides = [side(arm, away), side(other, -away)];
                squeezes.push(Squeeze { sides, lacking });
            }
        }
    }
    relax(graph.stretches.len(), &squeezes)
}

fn relax(stretches: usize, squeezes: &[Squeeze]) -> Vec<f64> {
    let mut shifts = vec![0.0; stretches];
    for _ in 0..ROUNDS {
        // The furthest that each is pushed to the left, and to the right.
        let mut pushes = vec![[0.0_f64; 2]; stretches];
        for Squeeze { sides, lacking } in squeezes {
            let lacking = lacking - sides.iter().map(|&(stretch, away)| shifts[stretch] * away).sum::<f64>();
            for &(stretch, away) in sides.iter().filter(|_| lacking > 0.01) {
                let [left, right] = &mut pushes[stretch];
                (*left, *right) = (left.min(away * lacking / 2.0), right.max(away * lacking / 2.0));
            }
        }
        shifts.iter_mut().zip(pushes).for_each(|(shift, [left, right])| *shift += left + right);
    }
    shifts
}

/// Whether `other` pushes `arm` to its right (1) or left (-1), and the room that they lack; none if
/// they are far apart, or if they cross, which takes a bridge.
fn squeeze(graph: &Graph, layout: &Layout, arm: Arm, other: Arm) -> Option<(f64, f64)> {
    let lanes = |arm: Arm| {
        let setbacks = layout.setbacks[arm.stretch];
        setbacks[arm.end]..graph.path(arm).length() - setbacks[1 - arm.end]
    };
    let (path, ours, theirs) = (graph.path(arm), lanes(arm), lanes(other));
    let needed = graph.profile(arm).half_width() + graph.profile(other).half_width() - EDGE_OVERLAP;
    let (mut left, mut right) = (-SLACK, -SLACK);
    let mut along = ours.start;
    while along < ours.end.min(ours.start + REACH) {
        let point = path.at(along);
        let (foot, distance) = graph.path(other).locate(point);
        if distance < needed + SLACK && (theirs.start - SPACING..theirs.end + SPACING).contains(&foot) {
            let other_on_left = (path.at(along + 1.0) - point).cross(graph.path(other).at(foot) - point) > 0.0;
            let side = if other_on_left { &mut right } else { &mut left };
            *side = side.max(needed - distance);
        }
        along += SPACING.max(distance - needed);
    }
    (left.min(right) <= 0.0 && left.max(right) > -SLACK).then_some(if right > left {
        (1.0, right)
    } else {
        (-1.0, left)
    })
}
