//! Finds how far from a node each street is clear of the others: there its lanes begin.

use super::stretches::{Arm, Graph};
use crate::geometry::{Path, Point};

/// Room for a car to turn round in.
const MIN_SETBACK: f64 = 3.0;
/// Streets that have not parted after this distance are taken to run side by side.
const MAX_SETBACK: f64 = 100.0;
/// Streets are clear of each other when their edges overlap by no more than this, since a car
/// does not fill its lane.
const EDGE_OVERLAP: f64 = 0.6;
/// Extra room for turning at a corner.
const CORNER: f64 = 1.0;

/// How far along `arm` it is clear of all `others`, which belong to the same junction.
pub(super) fn setback(graph: &Graph, arm: Arm, others: &[Arm]) -> f64 {
    let path = graph.path(arm);
    let limit = path.length().min(MAX_SETBACK);
    let mut setback = MIN_SETBACK;
    for &other in others.iter().filter(|other| other.stretch != arm.stretch) {
        let needed = graph.profile(arm).half_width() + graph.profile(other).half_width();
        let mut along = setback - CORNER;
        while along < limit {
            let lacking = needed - EDGE_OVERLAP - distance_beside(graph.path(other), path.at(along));
            if lacking <= 0.05 {
                break;
            }
            along += lacking.max(0.5);
        }
        setback = setback.max(along + CORNER);
    }
    setback
}

/// The distance from `point` to the first part of `path`. A point well behind the start counts as
/// far away, since the street does not reach there however wide it is.
fn distance_beside(path: &Path, point: Point) -> f64 {
    let offset = point - path.start();
    let behind = offset.dot(path.start_direction()) < -0.8 * offset.norm();
    let mut nearest = f64::INFINITY;
    let mut along = 0.0;
    for (index, (start, end)) in path.segments().enumerate() {
        let foot = point.nearest_on(start, end);
        if !(behind && index == 0) {
            nearest = nearest.min((point - foot).dot(point - foot));
        }
        along += start.distance(end);
        if along > MAX_SETBACK {
            break;
        }
    }
    nearest.sqrt()
}
