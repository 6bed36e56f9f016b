//! Decides which lanes of an approach serve which turn, and which lanes they lead into. Lanes count
//! from the kerb, among those open to the class at hand.

use std::ops::Range;

use crate::rules::{Arrows, Turn};

/// An arrow may be meant for an exit that lies this many degrees from where it points.
const ARROW_TOLERANCE: f64 = 65.0;

/// A road that an approach leads to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exit {
    pub(super) turn: Turn,
    /// The sine and cosine of the angle to the left through which a car turns.
    pub(super) bend: (f64, f64),
    pub(super) lanes: usize,
    /// Whether it is too short to change lanes on, so that drivers pick their lane on the way in.
    pub(super) short: bool,
}

/// A set of lanes, one bit each.
pub(super) type LaneSet = u16;

/// The lanes, out of an approach's `lanes`, that may be used for each exit. `arrows` are those of
/// each lane, or none. An exit that no arrow points at is still served: only a restriction closes it.
pub(super) fn serving(lanes: usize, exits: &[Exit], arrows: &[Arrows]) -> Vec<LaneSet> {
    let mut serving = if arrows.is_empty() { vec![0; exits.len()] } else { marked(exits, arrows) };
    for (set, &exit) in serving.iter_mut().zip(exits).filter(|(set, _)| **set == 0) {
        *set = guessed(lanes, exit, exits).fold(0, |set, lane| set | 1 << lane);
    }
    serving
}

fn marked(exits: &[Exit], arrows: &[Arrows]) -> Vec<LaneSet> {
    let with =
        |arrow| (0..).zip(arrows).filter(|lane| lane.1.contains(arrow)).fold(0, |set, lane: (u8, _)| set | 1 << lane.0);
    let angle = |exit: usize| libm::atan2(exits[exit].bend.0, exits[exit].bend.1).to_degrees();
    let (back, mut onward): (Vec<_>, Vec<_>) = (0..exits.len()).partition(|&exit| exits[exit].turn == Turn::Around);
    onward.sort_by(|&a, &b| angle(a).total_cmp(&angle(b)));
    let painted: Vec<_> = arrows.iter().fold(Arrows::default(), |all, &lane| all | lane).onward().collect();
    let error = |exit: usize, pointing: f64| (angle(exit) - pointing).abs();
    // Where a road forks in a bend, the order of the exits says more than their angles.
    let in_order = painted.len() == onward.len()
        && painted.iter().zip(&onward).all(|(arrow, &exit)| error(exit, arrow.1) < ARROW_TOLERANCE);
    let mut serving = vec![0; exits.len()];
    for (index, &(arrow, pointing)) in painted.iter().enumerate() {
        let nearest = onward.iter().copied().min_by(|&a, &b| error(a, pointing).total_cmp(&error(b, pointing)));
        let exit = if in_order { Some(onward[index]) } else { nearest };
        if let Some(exit) = exit.filter(|&exit| error(exit, pointing) < ARROW_TOLERANCE) {
            serving[exit] |= with(arrow);
        }
    }
    back.into_iter().for_each(|exit| serving[exit] = with(Arrows::REVERSE));
    // A lane whose arrows are for a later junction goes straight on, or else to the exit on its side.
    let used = serving.iter().fold(0, |all, set| all | set);
    let ahead = onward.iter().find(|&&exit| exits[exit].turn == Turn::Straight);
    for lane in (0..arrows.len()).filter(|lane| used >> lane & 1 == 0) {
        if let Some(&exit) = ahead.or(onward.get(lane * onward.len() / arrows.len())) {
            serving[exit] |= 1 << lane;
        }
    }
    serving
}

fn guessed(lanes: usize, exit: Exit, exits: &[Exit]) -> Range<usize> {
    let mut widths = [0; 4];
    for other in exits {
        widths[other.turn as usize] = other.lanes.max(widths[other.turn as usize]);
    }
    let [ahead, right, left, _] = widths;
    // Lanes that the road ahead has no room for are turning lanes, to the left first.
    let spare = lanes.saturating_sub(ahead);
    let (right_only, left_only) = match (right > 0, left > 0) {
        (true, true) => (spare / 2, spare - spare / 2),
        (true, false) => (spare, 0),
        (false, true) => (0, spare),
        (false, false) => (0, 0),
    };
    match exit.turn {
        Turn::Straight => right_only..lanes - left_only,
        Turn::Right => 0..right_only.max(1),
        Turn::Left => lanes - left_only.max(1)..lanes,
        Turn::Around if ahead + right + left == 0 => 0..lanes,
        Turn::Around => lanes - 1..lanes,
    }
}

/// The lanes of `exit` that `lane` leads into, if it is one of those `serving` it. Every lane on
/// either side is used.
pub(super) fn targets(lane: usize, serving: LaneSet, exit: Exit) -> Range<usize> {
    if serving >> lane & 1 == 0 {
        return 0..0;
    }
    if exit.short {
        return 0..exit.lanes;
    }
    let share = |position: u32| position as usize * exit.lanes / serving.count_ones() as usize;
    let position = (serving & ((1 << lane) - 1)).count_ones();
    share(position)..share(position + 1).max(share(position) + 1)
}
