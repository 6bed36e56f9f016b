//! Counts vehicles that overlap inside a junction, as rectangles.

use simbraid_roads::{Network, Point};

use super::poses::Body;
use super::snapshot::Passage;

/// Bodies are compared in pieces of at most this length, and as wide as a car or their lane allows.
const PIECE: f32 = 5.0;
const WIDTH: f32 = 1.8;

/// The pairs among a junction's `passages` that overlap.
#[inline]
pub(super) fn in_junction(network: &Network, passages: &[Passage]) -> u64 {
    let inside = |passage: &&Passage| passage.front > 0.0;
    let mut count = 0;
    for (rank, later) in passages.iter().enumerate().skip(1).filter(|(_, passage)| inside(passage)) {
        for earlier in passages[..rank].iter().filter(inside).filter(|earlier| earlier.slot != later.slot) {
            count += u64::from(if earlier.number == later.number {
                later.front > earlier.rear() && earlier.front > later.rear()
            } else {
                are_near(network, later, earlier) && touch(network, later, earlier)
            });
        }
    }
    count
}

/// Whether each is on the part of its link that comes near to the other's, and neither is well behind.
#[inline]
fn are_near(network: &Network, ours: &Passage, theirs: &Passage) -> bool {
    let conflict = network.interior(ours.junction).conflict(ours.number.into(), theirs.number.into());
    conflict.is_some_and(|conflict| {
        (ours.front > conflict.enter && ours.rear() < conflict.leave && ours.front > theirs.rear() + conflict.lag)
            && (theirs.front > conflict.foe_enter && theirs.rear() < conflict.foe_leave)
    })
}

#[cold]
fn touch(network: &Network, ours: &Passage, theirs: &Passage) -> bool {
    pieces(network, ours).any(|piece| pieces(network, theirs).any(|other| piece.overlaps(&other)))
}

fn pieces<'a>(network: &'a Network, passage: &'a Passage) -> impl Iterator<Item = Body> + 'a {
    let point = move |along: f32| -> Point {
        match along {
            _ if along < 0.0 => network.lane_path(passage.from).at((network[passage.from].length + along).into()),
            _ if along > passage.link_length => network.lane_path(passage.to).at((along - passage.link_length).into()),
            _ => network.link_path(passage.link(network)).at(along.into()),
        }
    };
    let count = (passage.length / PIECE).ceil();
    let (length, width) = (passage.length / count, WIDTH.min(network[passage.to].width / 2.0 + 0.2));
    (0..count as u32).map(move |piece| {
        let front = passage.front - piece as f32 * length;
        Body::between(point(front), point(front - length), length, width)
    })
}
