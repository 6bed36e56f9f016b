//! The paths of links for which a plain curve will not do.

use super::stretches::{Arm, Graph};
use crate::geometry::{Path, Point, rounded};
use crate::network::{LANE_WIDTH, LaneId, Network};

/// A link follows the streets inside a merged junction if they are longer than this.
const LONG_INTERIOR: f64 = 30.0;
/// The cosine of the sharpest corner that such a link follows: 100 degrees.
const SHARPEST_CORNER: f64 = -0.17;

/// The path through a junction so large, or so round, that a plain curve would leave the road.
pub(super) fn along_streets(
    graph: &Graph,
    network: &Network,
    (from, to): (LaneId, LaneId),
    through: &[Arm],
) -> Option<Path> {
    const SPACING: f64 = 5.0;
    let length: f64 = through.iter().map(|&arm| graph.path(arm).length()).sum();
    if length < LONG_INTERIOR && !through.iter().any(|&arm| graph.profile(arm).roundabout) {
        return None;
    }
    let mut guide = Vec::new();
    for &arm in through {
        let profile = graph.profile(arm);
        let number = network[from].number.min(profile.lanes[arm.end] - 1);
        let offset = profile.half_width() - (f64::from(number) + 0.5) * LANE_WIDTH;
        let lane = graph.path(arm).shifted(offset);
        let pieces = (lane.length() / SPACING).floor().max(1.0);
        let middle = |piece| lane.at(lane.length() * (f64::from(piece) + 0.5) / pieces);
        guide.extend((0..pieces as u32).map(middle));
    }
    let (before, after) = (network.lane_path(from), network.lane_path(to));
    let lead_in = before.end() + before.end_direction() * 2.5;
    let lead_out = after.start() - after.start_direction() * 2.5;
    guide.retain(|point| point.distance(lead_in).min(point.distance(lead_out)) > SPACING);
    let mut corners = [&[before.end(), lead_in], &guide[..], &[lead_out, after.start()]].concat();
    // Streets that meet at a sharp angle would take the path to their tip and back over itself.
    let folds = |p: &[Point]| (p[1] - p[0]).unit().dot((p[2] - p[1]).unit()) < SHARPEST_CORNER;
    while let Some(index) = corners.windows(3).position(folds).filter(|_| corners.len() > 4) {
        corners.remove((index + 1).clamp(2, corners.len() - 3));
    }
    let path = Path::new(rounded(&rounded(&corners)));
    (corners.len() > 4 && !touches_itself(&path)).then_some(path)
}

/// The path to a lane that starts behind the stop line, or points back at it. A plain curve would
/// fold over itself there, so this one swings round in a car's turning circle.
pub(super) fn hairpin(network: &Network, (from, to): (LaneId, LaneId)) -> Option<Path> {
    const REACH: f64 = 3.5;
    const WIDTH: f64 = 5.5;
    let (before, after) = (network.lane_path(from), network.lane_path(to));
    let chord = after.start() - before.end();
    let swing = |tip: Point, ahead: Point, towards: Point| {
        let aside = ahead.right() * WIDTH * ahead.right().dot(towards).signum();
        let corners = [tip, tip + ahead * REACH, tip + ahead * REACH + aside];
        (corners, if ahead.dot(towards) < -WIDTH { 3 } else { 2 })
    };
    let (first, first_count) = swing(before.end(), before.end_direction(), chord);
    let (last, last_count) = swing(after.start(), -after.start_direction(), -chord);
    (first_count + last_count > 4).then(|| {
        let corners: Vec<_> = first[..first_count].iter().chain(last[..last_count].iter().rev()).copied().collect();
        Path::new(rounded(&rounded(&corners)))
    })
}

/// Whether a path comes back to within a lane's width of where it has been.
fn touches_itself(path: &Path) -> bool {
    const SPACING: f64 = 2.0;
    const NEIGHBOURS: usize = 4;
    let points: Vec<_> = (0..=(path.length() / SPACING) as u32).map(|n| path.at(f64::from(n) * SPACING)).collect();
    points.iter().enumerate().any(|(index, point)| {
        points.iter().skip(index + NEIGHBOURS).any(|later| point.distance(*later) < 0.9 * LANE_WIDTH)
    })
}

/// The sum of the angles through which a path turns, either way.
pub(super) fn total_turning(path: &Path) -> f64 {
    let directions = || path.segments().map(|(start, end)| end - start);
    directions().zip(directions().skip(1)).map(|(a, b)| libm::atan2(a.cross(b), a.dot(b)).abs()).sum()
}
