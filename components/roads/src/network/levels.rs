//! Which level each part of a lane or link is on: 0 on the ground, above it on bridges, below in tunnels.

use super::{LaneId, LinkId, Network};

/// The level from each distance along a path on, in order. It is 0 before the first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Levels(pub(crate) Vec<(f32, i8)>);

impl Levels {
    pub(crate) fn at(&self, along: f32) -> i8 {
        self.0.iter().rfind(|change| change.0 <= along).map_or(0, |change| change.1)
    }

    /// Puts the path on `level` from `along` on.
    pub(crate) fn push(&mut self, along: f32, level: i8) {
        if self.0.last().map_or(0, |last| last.1) != level {
            self.0.push((along, level));
        }
    }
}

impl Network {
    /// Whether every lane and link is on the ground.
    pub fn is_flat(&self) -> bool {
        self.lane_levels.is_empty() && self.link_levels.is_empty()
    }

    /// The level of the point `along` metres from a lane's start.
    pub fn lane_level(&self, lane: LaneId, along: f32) -> i8 {
        self.lane_levels.get(&lane).map_or(0, |levels| levels.at(along))
    }

    /// The level of the point `along` metres from a link's stop line.
    pub fn link_level(&self, link: LinkId, along: f32) -> i8 {
        self.link_levels.get(&link).map_or(0, |levels| levels.at(along))
    }
}
