//! The shortest way on foot, as stretches of pavements, corners and crossings.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use simbraid_roads::{Crossing, Point, RoadId};

use super::pavements::{Pavements, Place};

/// A part of a way that is walked without a choice.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Stretch {
    /// Along a pavement or crossing, from one distance to another.
    Along(u32, [f32; 2]),
    /// Round a corner, from one point to another.
    Straight([[f64; 2]; 2]),
}

impl Stretch {
    pub(super) fn at((way, along): Place) -> Self {
        Self::Along(way, [along; 2])
    }

    pub(super) fn length(&self) -> f64 {
        match *self {
            Self::Along(_, [from, to]) => (to - from).abs().into(),
            Self::Straight([[x, y], [to_x, to_y]]) => Point::new(to_x - x, to_y - y).norm(),
        }
    }

    pub(super) fn crossing<'a>(&self, pavements: &'a Pavements) -> Option<&'a Crossing> {
        if let Self::Along(way, _) = *self { pavements.crossing(way) } else { None }
    }

    /// The position and direction after so many metres.
    fn after(&self, metres: f64, pavements: &Pavements) -> (Point, Point) {
        const GLANCE: f64 = 0.05;
        match *self {
            Self::Along(way, [from, to]) => {
                let (path, sign) = (pavements.path(way), if to < from { -1.0 } else { 1.0 });
                let at = |metres: f64| path.at(f64::from(from) + sign * metres);
                (at(metres), (at(metres + GLANCE) - at(metres - GLANCE)).unit())
            }
            Self::Straight(ends) => {
                let [from, to] = ends.map(|[x, y]| Point::new(x, y));
                (from + (to - from).unit() * metres, (to - from).unit())
            }
        }
    }

    /// The position and heading after so many metres.
    pub(super) fn pose(&self, metres: f64, pavements: &Pavements) -> (Point, f64) {
        let (position, direction) = self.after(metres, pavements);
        (position, libm::atan2(direction.y, direction.x))
    }
}

/// The way from one place to another, past the middle of each road in `via`.
pub(super) fn find(pavements: &Pavements, mut from: Place, via: &[RoadId], to: Place) -> Option<Vec<Stretch>> {
    let mut parts = Vec::new();
    for goals in via.iter().map(|&road| pavements.middles(road)).chain([vec![to]]) {
        let first = parts.len();
        from = search(pavements, from, &goals, &mut parts)?;
        parts[first..].reverse();
    }
    let mut stretches = Vec::with_capacity(2 * parts.len());
    for (index, &part) in parts.iter().enumerate() {
        stretches.extend(parts[..index].last().into_iter().flat_map(|before| round_corner(before, &part, pavements)));
        stretches.push(part);
    }
    stretches.retain(|stretch| stretch.length() > 0.0);
    Some(stretches)
}

/// The step from one stretch to the next. On the outside of a bend a straight line would cut into
/// the road, so there it goes by the point where the two pavements would meet.
fn round_corner(before: &Stretch, next: &Stretch, pavements: &Pavements) -> impl Iterator<Item = Stretch> + use<> {
    let ((start, leaving), (end, arriving)) = (before.after(before.length(), pavements), next.after(0.0, pavements));
    let (gap, sine) = (end - start, leaving.cross(arriving));
    let reaches = [gap.cross(arriving) / sine, leaving.cross(gap) / sine];
    let towards_road = match *before {
        Stretch::Along(way, [from, to]) => pavements.road_side(way) * f64::from(to - from) * sine > 0.0,
        Stretch::Straight(_) => false,
    };
    let outside = towards_road
        && next.crossing(pavements).is_none()
        && reaches.iter().all(|reach| (0.0..gap.norm()).contains(reach));
    let middle = if outside { start + leaving * reaches[0] } else { start };
    let line = |ends: [Point; 2]| Stretch::Straight(ends.map(|point| [point.x, point.y]));
    [[start, middle], [middle, end]].into_iter().filter(|ends| ends[0].distance(ends[1]) > 1e-3).map(line)
}

/// Appends the shortest way to any of the goals, its last part first, and gives that goal.
fn search(pavements: &Pavements, from: Place, goals: &[Place], parts: &mut Vec<Stretch>) -> Option<Place> {
    if let Some(&goal) = goals.iter().find(|goal| goal.0 == from.0) {
        parts.push(Stretch::Along(from.0, [from.1, goal.1]));
        return Some(goal);
    }
    // An A* search over the corners, in which each goal is one more node, numbered down from the top.
    let goal_of = |node: u32| goals.get(!node as usize).copied();
    let targets: Vec<_> = goals.iter().map(|&goal| pavements.point(goal)).collect();
    let estimate = |at: Point| targets.iter().map(|target| target.distance(at)).fold(f64::INFINITY, f64::min);
    let mut reached = FxHashMap::<u32, (f64, Option<u32>, Stretch)>::default();
    let mut queue = BinaryHeap::new();
    let (mut entries, mut corner, mut spent) = (vec![from], None, 0.0);
    loop {
        for (way, along) in entries.drain(..) {
            let to_way =
                corner.map_or(0.0, |at: u32| pavements.positions[at as usize].distance(pavements.point((way, along))));
            let ends = pavements.ends(way).into_iter().flatten().zip([0, 1].map(|end| pavements.end(way, end)));
            let on_way =
                goals.iter().zip(0..).filter(|(goal, _)| goal.0 == way).map(|(&goal, index): (_, u32)| (!index, goal));
            for (node, place) in ends.chain(on_way) {
                let point = pavements.point(place);
                let at = pavements.positions.get(node as usize).copied().unwrap_or(point);
                let total = spent + to_way + f64::from((place.1 - along).abs()) + point.distance(at);
                if reached.get(&node).is_none_or(|known| total < known.0) {
                    reached.insert(node, (total, corner, Stretch::Along(way, [along, place.1])));
                    queue.push(Reverse(((total + estimate(at)).to_bits(), total.to_bits(), node)));
                }
            }
        }
        let mut fresh = std::iter::from_fn(|| queue.pop()).map(|next| next.0);
        let (_, total, node) = fresh.find(|(_, total, node)| reached[node].0.to_bits() == *total)?;
        if let Some(goal) = goal_of(node) {
            parts.extend(std::iter::successors(Some(&reached[&node]), |step| reached.get(&step.1?)).map(|step| step.2));
            return Some(goal);
        }
        entries.extend(pavements.exits[node as usize].iter().map(|&(way, end)| pavements.end(way, end)));
        (corner, spent) = (Some(node), f64::from_bits(total));
    }
}
