//! Where a car's body is in the map's plane.

use simbraid_roads::{LaneId, LinkId, Network, Point};

use super::lanes::Car;
use crate::driver::WIDTH;

/// Where a car is along the network: enough to work out its [`Body`] later.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Location {
    lane: LaneId,
    position: f32,
    pub(crate) length: f32,
    behind: Option<LinkId>,
    ahead: Option<LinkId>,
}

/// A distance along a lane or a link.
enum Track {
    Lane(LaneId, f32),
    Link(LinkId, f32),
}

/// The rectangle that a car covers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Body {
    pub(crate) centre: Point,
    /// A unit vector from its rear to its front.
    pub(crate) direction: Point,
    length: f64,
}

impl Location {
    pub(super) fn of(lane: LaneId, car: &Car) -> Self {
        let ahead = car.links().first().copied();
        Self { lane, position: car.position, length: car.length, behind: car.entered_by, ahead }
    }

    /// The body lies along the line between the points of its path at its front and rear.
    pub(crate) fn body(&self, network: &Network) -> Body {
        let [front, rear] = [0.0, self.length].map(|back| self.point(network, self.position - back));
        let length = self.length.into();
        Body { centre: front.towards(rear, 0.5), direction: (front - rear).unit(), length }
    }

    /// The level of its middle or, if that is on the ground, of any part that is on a bridge or in a tunnel.
    pub(crate) fn level(&self, network: &Network) -> i8 {
        let level = |share: f32| match self.track(network, self.position - share * self.length) {
            Track::Lane(lane, along) => network.lane_level(lane, along),
            Track::Link(link, along) => network.link_level(link, along),
        };
        [0.5, 0.0, 1.0].into_iter().map(level).find(|&level| level != 0).unwrap_or(0)
    }

    fn point(&self, network: &Network, position: f32) -> Point {
        match self.track(network, position) {
            Track::Lane(lane, along) => network.lane_path(lane).at(along.into()),
            Track::Link(link, along) => network.link_path(link).at(along.into()),
        }
    }

    #[inline]
    fn track(&self, network: &Network, position: f32) -> Track {
        let beyond = position - network[self.lane].length;
        match (self.behind, self.ahead) {
            (_, Some(link)) if beyond > 0.0 => Track::Link(link, beyond),
            (Some(link), _) if position < 0.0 => {
                let (along, from) = (position + network[link].length, network[link].from);
                if along >= 0.0 { Track::Link(link, along) } else { Track::Lane(from, network[from].length + along) }
            }
            _ => Track::Lane(self.lane, position),
        }
    }
}

impl Body {
    /// Whether two bodies share any ground: no side of either separates them.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let between = other.centre - self.centre;
        let reach = |body: &Self, axis: Point| {
            body.length * body.direction.dot(axis).abs() + WIDTH * body.direction.cross(axis).abs()
        };
        let axes = [self.direction, self.direction.right(), other.direction, other.direction.right()];
        axes.iter().all(|&axis| 2.0 * between.dot(axis).abs() < reach(self, axis) + reach(other, axis))
    }
}
