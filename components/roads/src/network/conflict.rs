//! Where two links of a junction come too close for two cars, and which of them gives way.

use super::right_of_way::Relation;
use super::{LinkId, Network};
use crate::geometry::{Path, Point};
use crate::rules::{Side, Turn};

/// The length of the body that the clearances are made for: the default car.
pub(crate) const BODY_LENGTH: f64 = 5.0;
/// The greatest distance between the points at which two paths are compared.
const SPACING: f64 = 0.75;

/// How a link meets another, its foe. Distances count from each link's own stop line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conflict {
    /// A vehicle whose front stays before this point is clear of anything on the foe.
    pub enter: f32,
    /// A vehicle whose rear has passed this point is clear of anything on the foe.
    pub leave: f32,
    /// The foe's own `enter`.
    pub foe_enter: f32,
    /// The foe's own `leave`.
    pub foe_leave: f32,
    /// A vehicle whose front stays before `rear + lag` is clear of one on the foe whose rear is at
    /// `rear`. This one rule covers paths that cross, merge, part or run together.
    pub lag: f32,
}

/// A point of a path, and how far from it a body can reach.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Disc {
    x: f32,
    y: f32,
    radius: f32,
    along: f32,
}

/// The ground that bodies of a length and width cover on `path`, which they reach from `before` and leave
/// for `after`. Distances along it are stretched to make it `length` long.
pub(crate) fn ground(path: &Path, [before, after]: [Point; 2], length: f64, [body, width]: [f64; 2]) -> Box<[Disc]> {
    let point_at = |along: f64| match along {
        _ if along < 0.0 => path.start().towards(before, -along / (BODY_LENGTH / 2.0)),
        _ if along > path.length() => path.end().towards(after, (along - path.length()) / (BODY_LENGTH / 2.0)),
        _ => path.at(along),
    };
    let pieces = (path.length().max(length) / SPACING).ceil().max(1.0);
    let disc = |piece: u32| {
        let share = f64::from(piece) / pieces;
        let point = point_at(share * path.length());
        // A body spans its front and rear, so in a bend it lies inside the path.
        let chord = [-0.5, 0.5].map(|side| point_at(share * path.length() + side * body));
        let inward = chord[0].towards(chord[1], 0.5) - point;
        let overhang = (body - chord[0].distance(chord[1])) / 2.0;
        let Point { x, y } = point + inward * 0.5;
        let radius = (width + inward.norm()) / 2.0 + overhang;
        Disc { x: x as f32, y: y as f32, radius: radius as f32, along: (share * length) as f32 }
    };
    (0..=pieces as u32).map(disc).collect()
}

impl Conflict {
    /// Where bodies on the two grounds come within `margin` of each other, if they do.
    pub(crate) fn between(ours: &[Disc], theirs: &[Disc], margin: f32) -> Option<Self> {
        const FAR: f32 = f32::INFINITY;
        let (mut enter, mut leave, mut foe_enter, mut foe_leave) = (FAR, -FAR, FAR, -FAR);
        let mut lag = FAR;
        for ours in ours {
            let touches = |other: &&Disc| {
                let (dx, dy, reach) = (ours.x - other.x, ours.y - other.y, ours.radius + other.radius + margin);
                dx * dx + dy * dy < reach * reach
            };
            let Some(first) = theirs.iter().find(touches) else { continue };
            let last = theirs.iter().rfind(touches).unwrap_or(first);
            (enter, leave) = (enter.min(ours.along), ours.along);
            (foe_enter, foe_leave) = (foe_enter.min(first.along), foe_leave.max(last.along));
            lag = lag.min(ours.along - last.along);
        }
        let slack = SPACING as f32 / 2.0;
        (enter < FAR).then_some(Self {
            enter: enter - slack,
            leave: leave + slack,
            foe_enter: foe_enter - slack,
            foe_leave: foe_leave + slack,
            lag: lag - slack,
        })
    }
}

impl Network {
    /// How `link` meets `foe`, another link of its junction; `None` if cars on them cannot touch.
    pub fn conflict(&self, link: LinkId, foe: LinkId) -> Option<&Conflict> {
        let junction = self[link].junction;
        self.interior(junction).conflict(self[junction].number_of(link), self[junction].number_of(foe))
    }

    /// Whether `link` gives way to `foe` when both may go: a U-turn last, then by rank; among equals,
    /// a turn across oncoming traffic gives way to it, and everyone to traffic from the kerb's side.
    pub fn gives_way(&self, link: LinkId, foe: LinkId) -> bool {
        let (ours, theirs) = (&self[link], &self[foe]);
        if let Some(table) = &self.right_of_way {
            return table.relation(link, self[ours.junction].number_of(foe)) == Relation::GivesWay;
        }
        if self[ours.from].road == self[theirs.from].road {
            return false;
        }
        if (ours.turn == Turn::Around) != (theirs.turn == Turn::Around) {
            return ours.turn == Turn::Around;
        }
        if ours.rank != theirs.rank {
            return ours.rank < theirs.rank;
        }
        let heading = self.lane_path(ours.from).end_direction();
        let foe_heading = self.lane_path(theirs.from).end_direction();
        if heading.dot(foe_heading) < -std::f64::consts::FRAC_1_SQRT_2 {
            let far = self.side.far_turn();
            return ours.turn == far && theirs.turn != far;
        }
        heading.cross(foe_heading) * if self.side == Side::Right { 1.0 } else { -1.0 } > 0.0
    }
}
