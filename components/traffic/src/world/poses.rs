//! Where a vehicle's body is in the map's plane.

use simbraid_roads::{LaneId, LinkId, Network, Point};

use super::car::Car;

/// Where a car is along the network: enough to work out its [`Body`] later.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Location {
    pub(crate) lane: LaneId,
    pub(crate) position: f32,
    behind: Option<LinkId>,
    ahead: LinkId,
}

/// A distance along a lane or a link.
enum Place {
    Lane(LaneId, f32),
    Link(LinkId, f32),
}

/// The rectangle that a vehicle covers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Body {
    pub(crate) centre: Point,
    /// A unit vector from its rear to its front.
    pub(crate) direction: Point,
    length: f64,
    width: f64,
}

impl Location {
    pub(super) fn of(car: &Car) -> Self {
        Self { lane: car.lane, position: car.position, behind: car.behind, ahead: car.links[0] }
    }

    /// The body lies along the line between the points of its path at its front and rear.
    pub(crate) fn body(&self, network: &Network, length: f32, width: f32) -> Body {
        if self.position >= length && self.position <= network[self.lane].length {
            let [rear, front] =
                network.lane_path(self.lane).at_both([self.position - length, self.position].map(f64::from));
            return Body::between(front, rear, length, width);
        }
        let [front, rear] = [0.0, length].map(|back| self.point(network, self.position - back));
        Body::between(front, rear, length, width)
    }

    /// The level of its middle or, if that is on the ground, of any part that is on a bridge or in a tunnel.
    pub(crate) fn level(&self, network: &Network, length: f32) -> i8 {
        let level = |share: f32| match self.place(network, self.position - share * length) {
            Place::Lane(lane, along) => network.lane_level(lane, along),
            Place::Link(link, along) => network.link_level(link, along),
        };
        [0.5, 0.0, 1.0].into_iter().map(level).find(|&level| level != 0).unwrap_or(0)
    }

    #[inline]
    fn point(&self, network: &Network, position: f32) -> Point {
        match self.place(network, position) {
            Place::Lane(lane, along) => network.lane_path(lane).at(along.into()),
            Place::Link(link, along) => network.link_path(link).at(along.into()),
        }
    }

    #[inline]
    fn place(&self, network: &Network, position: f32) -> Place {
        let beyond = position - network[self.lane].length;
        match self.behind {
            _ if beyond > 0.0 => Place::Link(self.ahead, beyond),
            Some(link) if position < 0.0 => {
                let (along, from) = (position + network[link].length, network[link].from);
                if along >= 0.0 { Place::Link(link, along) } else { Place::Lane(from, network[from].length + along) }
            }
            _ => Place::Lane(self.lane, position),
        }
    }
}

impl Body {
    #[inline]
    pub(crate) fn between(front: Point, rear: Point, length: f32, width: f32) -> Self {
        let (length, width) = (length.into(), width.into());
        Self { centre: front.towards(rear, 0.5), direction: (front - rear).unit(), length, width }
    }

    /// Whether two bodies share any ground: no side of either separates them.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let between = other.centre - self.centre;
        let reach = |body: &Self, axis: Point| {
            body.length * body.direction.dot(axis).abs() + body.width * body.direction.cross(axis).abs()
        };
        let axes = [self.direction, self.direction.right(), other.direction, other.direction.right()];
        axes.iter().all(|&axis| 2.0 * between.dot(axis).abs() < reach(self, axis) + reach(other, axis))
    }
}
