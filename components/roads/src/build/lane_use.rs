//! Guesses which lanes of an approach serve which turn, and which lanes they lead into.

use std::ops::Range;

use crate::network::Turn;

/// A road that an approach leads to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exit {
    pub(super) turn: Turn,
    pub(super) lanes: usize,
    /// Whether it is too short to change lanes on, so that drivers pick their lane on the way in.
    pub(super) short: bool,
}

/// The lanes, out of an approach's `lanes`, that may be used for `exit`, one of its `exits`.
pub(super) fn serving(lanes: usize, exit: Exit, exits: impl Iterator<Item = Exit>) -> Range<usize> {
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

/// The lanes of `exit` that `lane`, one of the `serving` lanes, leads into. Every lane on either
/// side is used.
pub(super) fn targets(lane: usize, serving: &Range<usize>, exit: Exit) -> Range<usize> {
    if exit.short {
        return 0..exit.lanes;
    }
    let share = |position: usize| position * exit.lanes / serving.len();
    let position = lane - serving.start;
    share(position)..share(position + 1).max(share(position) + 1)
}
