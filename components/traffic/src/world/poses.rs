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

    fn point(&self, network: &Network, position: f32) -> Point {
        let beyond = position - network[self.lane].length;
        match (self.behind, self.ahead) {
            (_, Some(link)) if beyond > 0.0 => network.link_path(link).at(beyond.into()),
            (Some(link), _) if position < 0.0 => {
                let (along, from) = (position + network[link].length, network[link].from);
                if along >= 0.0 {
                    network.link_path(link).at(along.into())
                } else {
                    network.lane_path(from).at((network[from].length + along).into())
                }
            }
            _ => network.lane_path(self.lane).at(position.into()),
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
