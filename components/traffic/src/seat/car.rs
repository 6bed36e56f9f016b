//! How a driven car moves: a kinematic bicycle, with the powers of a family car.

use serde::{Deserialize, Serialize};
use simbraid_roads::Point;

use crate::world::Body;

/// In metres per second squared. The engine's pull falls evenly to nothing at the top speed.
const ACCELERATION: f64 = 3.0;
const BRAKING: f64 = 8.0;
const ROLLING: f64 = 0.3;
/// The wheels turn no further than keeps the sideways acceleration to this.
const GRIP: f64 = 7.0;
/// In metres per second.
const TOP_SPEED: f64 = 50.0;
const TOP_REVERSE_SPEED: f64 = 4.0;
/// The tangent of the wheels' greatest angle, 35°.
const LOCK: f64 = 0.7;
/// The wheel base as a share of the length.
const WHEEL_BASE: f64 = 0.6;
/// The share of its way from straight to full lock that the steering wheel makes in a second.
const STEERING_RATE: f64 = 3.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Car {
    x: f64,
    y: f64,
    heading: f64,
    speed: f64,
    pub length: f64,
    width: f64,
    steering: f64,
}

impl Car {
    pub fn new([x, y, heading, speed, length, width]: [f64; 6]) -> Self {
        Self { x, y, heading, speed, length, width, steering: 0.0 }
    }

    pub fn numbers(&self) -> [f64; 6] {
        [self.x, self.y, self.heading, self.speed, self.length, self.width]
    }

    pub fn centre(&self) -> Point {
        Point::new(self.x, self.y)
    }

    fn direction(&self) -> Point {
        Point::new(libm::cos(self.heading), libm::sin(self.heading))
    }

    pub fn velocity(&self) -> Point {
        self.direction() * self.speed
    }

    pub fn body(&self, margin: f64) -> Body {
        let [length, width] = [self.length, self.width].map(|size| (size + 2.0 * margin) as f32);
        Body::between(self.centre() + self.direction(), self.centre() - self.direction(), length, width)
    }

    pub fn corners(&self, margin: f64) -> [Point; 4] {
        let ahead = self.direction() * (self.length / 2.0 + margin);
        let right = self.direction().right() * (self.width / 2.0 + margin);
        [
            self.centre() + ahead + right,
            self.centre() + ahead - right,
            self.centre() - ahead + right,
            self.centre() - ahead - right,
        ]
    }

    /// The point of its body that is nearest to another.
    pub fn nearest_to(&self, other: Point) -> Point {
        let part = |axis: Point, size: f64| axis * axis.dot(other - self.centre()).min(size / 2.0).max(-size / 2.0);
        self.centre() + part(self.direction(), self.length) + part(self.direction().right(), self.width)
    }

    pub fn stopped(self) -> Self {
        Self { speed: 0.0, ..self }
    }

    /// The car some seconds later.
    pub fn driven(self, [throttle, steering]: [f64; 2], seconds: f64) -> Self {
        let speed = if throttle == 0.0 || throttle * self.speed < 0.0 {
            let lost = ROLLING.max(BRAKING * throttle.abs()) * seconds;
            (self.speed.abs() - lost).max(0.0).copysign(self.speed)
        } else {
            let top = if throttle > 0.0 { TOP_SPEED } else { TOP_REVERSE_SPEED };
            self.speed + throttle * ACCELERATION * (1.0 - self.speed.abs() / top) * seconds
        };
        let steering =
            self.steering + (steering - self.steering).clamp(-STEERING_RATE * seconds, STEERING_RATE * seconds);
        let (distance, curvature) =
            ((self.speed + speed) / 2.0 * seconds, (LOCK / (WHEEL_BASE * self.length)).min(GRIP / (speed * speed)));
        let turn = steering * curvature * distance;
        let (north, east) = libm::sincos(self.heading + turn / 2.0);
        let heading = libm::remainder(self.heading + turn, std::f64::consts::TAU);
        Self { x: self.x + east * distance, y: self.y + north * distance, heading, speed, steering, ..self }
    }
}
