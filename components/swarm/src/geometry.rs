//! Rays, discs and segments. Each shape is given from the point of view of whoever asks, who is at the origin.

use std::f64::consts::{PI, TAU};

use simbraid_roads::Point;

/// Anything slower is sliding along, not closing in; in metres per second.
pub(crate) const CREEP: f64 = 1e-9;

/// The unit vector at an angle.
#[inline]
pub(crate) fn towards(angle: f64) -> Point {
    let (y, x) = libm::sincos(angle);
    Point::new(x, y)
}

/// Turned by the angle of the unit vector `by`.
#[inline]
pub(crate) fn turned(point: Point, by: Point) -> Point {
    Point::new(point.x * by.x - point.y * by.y, point.x * by.y + point.y * by.x)
}

/// The same angle above -π and up to π.
#[inline]
pub(crate) fn wrapped(angle: f64) -> f64 {
    if -PI < angle && angle <= PI { angle } else { PI - (PI - angle).rem_euclid(TAU) }
}

pub(crate) fn bearing(offset: Point, heading: f64) -> f64 {
    wrapped(libm::atan2(offset.y, offset.x) - heading)
}

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Disc(Point, f64),
    Segment(Point, Point),
}

impl Shape {
    /// How far a ray in this unit direction goes before it meets the shape; infinity if it does not.
    #[inline(always)]
    pub fn hit(self, ray: Point) -> f64 {
        match self {
            Self::Disc(centre, radius) => {
                let (along, square) = (ray.dot(centre), radius * radius - ray.cross(centre) * ray.cross(centre));
                if square < 0.0 || along + square.sqrt() < 0.0 {
                    f64::INFINITY
                } else {
                    (along - square.sqrt()).max(0.0)
                }
            }
            Self::Segment(start, end) => {
                let sides = (ray.cross(start), ray.cross(end));
                if sides.0 * sides.1 > 0.0 {
                    return f64::INFINITY;
                }
                let distance = if sides.0 == sides.1 {
                    ray.dot(start).min(ray.dot(end))
                } else {
                    start.cross(end) / (sides.1 - sides.0)
                };
                if distance >= 0.0 { distance } else { f64::INFINITY }
            }
        }
    }

    pub fn nearest(self) -> Point {
        match self {
            Self::Disc(centre, radius) => centre.unit() * (centre.norm() - radius).max(0.0),
            Self::Segment(start, end) => Point::default().nearest_on(start, end),
        }
    }

    /// When a disc of this radius and velocity first touches the shape while closing in; infinity if it never does.
    #[inline]
    pub fn contact(self, radius: f64, velocity: Point) -> f64 {
        match self {
            Self::Disc(centre, own) => {
                let (closing, gap) = (centre.dot(velocity), centre.dot(centre) - (radius + own) * (radius + own));
                let square = closing * closing - velocity.dot(velocity) * gap;
                if closing <= CREEP * (radius + own) || square < 0.0 {
                    f64::INFINITY
                } else {
                    (gap / (closing + square.sqrt())).max(0.0)
                }
            }
            Self::Segment(start, end) => {
                let (along, length) = ((end - start).unit(), start.distance(end));
                let side = along.cross(start);
                let closing = along.cross(velocity) * side.signum();
                let time = ((side.abs() - radius) / closing).max(0.0);
                match closing > CREEP && (0.0..=length).contains(&(velocity * time - start).dot(along)) {
                    true => time,
                    false => Self::Disc(start, 0.0)
                        .contact(radius, velocity)
                        .min(Self::Disc(end, 0.0).contact(radius, velocity)),
                }
            }
        }
    }
}
