//! Where two links of a junction come too close for two cars, and which of them gives way.

use std::sync::OnceLock;

use crate::geometry::{Path, Point};
use crate::network::{LinkId, Network, Turn};
use crate::right_of_way::Relation;
use crate::rules::Side;

/// The body that the clearances are made for: the default car, with a margin to either side.
const BODY_LENGTH: f64 = 5.0;
const BODY_WIDTH: f64 = 2.2;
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

/// A link's conflict with each link of its junction, each worked out when it is first needed.
pub(crate) type Conflicts = Box<[OnceLock<Option<Conflict>>]>;

/// The ground that cars cover on a link.
#[derive(Debug)]
pub(crate) struct Sweep {
    pub(crate) path: Path,
    discs: OnceLock<Box<[Disc]>>,
}

/// A point of a path, measured from its junction, and how far from it a body can reach.
#[derive(Clone, Copy, Debug)]
struct Disc {
    x: f32,
    y: f32,
    radius: f32,
    along: f32,
}

impl Sweep {
    pub(crate) fn new(path: Path) -> Box<Self> {
        Box::new(Self { path, discs: OnceLock::new() })
    }
}

impl Network {
    /// How `link` meets `foe`, another link of its junction; `None` if cars on them cannot touch.
    #[inline]
    pub fn conflict(&self, link: LinkId, foe: LinkId) -> Option<&Conflict> {
        let junction = &self[self[link].junction];
        let row = self.conflicts[link.index()].get_or_init(|| junction.links().map(|_| OnceLock::new()).collect());
        row[junction.number_of(foe)].get_or_init(|| self.find_conflict(link, foe)).as_ref()
    }

    fn find_conflict(&self, link: LinkId, foe: LinkId) -> Option<Conflict> {
        const FAR: f32 = f32::INFINITY;
        let (mut enter, mut leave, mut foe_enter, mut foe_leave) = (FAR, -FAR, FAR, -FAR);
        let mut lag = FAR;
        let theirs = self.discs(foe);
        for ours in self.discs(link) {
            let touches = |other: &&Disc| {
                let (dx, dy, reach) = (ours.x - other.x, ours.y - other.y, ours.radius + other.radius);
                dx * dx + dy * dy < reach * reach
            };
            let Some(first) = theirs.iter().find(touches) else { continue };
            let last = theirs.iter().rfind(touches).unwrap_or(first);
            (enter, leave) = (enter.min(ours.along), ours.along);
            (foe_enter, foe_leave) = (foe_enter.min(first.along), foe_leave.max(last.along));
            lag = lag.min(ours.along - last.along);
        }
        let margin = SPACING as f32 / 2.0;
        (enter < FAR).then_some(Conflict {
            enter: enter - margin,
            leave: leave + margin,
            foe_enter: foe_enter - margin,
            foe_leave: foe_leave + margin,
            lag: lag - margin,
        })
    }

    fn discs(&self, id: LinkId) -> &[Disc] {
        let (link, sweep) = (&self[id], self.sweep(id));
        sweep.discs.get_or_init(|| {
            let length = sweep.path.length();
            let (before, after) = (self.lane_path(link.from), self.lane_path(link.to));
            let point_at = |along: f64| match along {
                _ if along < 0.0 => before.at(before.length() + along),
                _ if along > length => after.at(along - length),
                _ => sweep.path.at(along),
            };
            let pieces = (length / SPACING).ceil().max(1.0);
            let disc = |piece: u32| {
                let along = length * f64::from(piece) / pieces;
                let point = point_at(along);
                // A body spans its front and rear, so in a bend it lies inside the path.
                let chord = [-0.5, 0.5].map(|side| point_at(along + side * BODY_LENGTH));
                let inward = chord[0].towards(chord[1], 0.5) - point;
                let overhang = (BODY_LENGTH - chord[0].distance(chord[1])) / 2.0;
                let Point { x, y } = point + inward * 0.5 - self[link.junction].position;
                let radius = (BODY_WIDTH + inward.norm()) / 2.0 + overhang;
                Disc { x: x as f32, y: y as f32, radius: radius as f32, along: along as f32 }
            };
            (0..=pieces as u32).map(disc).collect()
        })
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
