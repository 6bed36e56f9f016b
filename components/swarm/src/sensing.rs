//! What sensors measure.

use std::sync::LazyLock;

use rayon::prelude::*;
use simbraid_engine::{Span, Time};
use simbraid_roads::Point;

use crate::config::SensorModel;
use crate::geometry::{Shape, bearing, towards, turned, wrapped};
use crate::kit::Instrument;
use crate::layout::Layout;
use crate::motion::Pose;
use crate::world::World;

/// The robots of one task for a thread.
const CHUNK: usize = 256;
/// The SRF04's least range, and its burst of eight cycles at 40 kHz in seconds.
const BLIND: f64 = 0.03;
const BURST: f64 = 8.0 / 40e3;
const SPEED_OF_SOUND: f64 = 343.0;
/// Its beam is 55° wide at -6 dB. Ours is the lobe that follows: a bell whose reach halves there, cut off at twice that.
pub(crate) const HALF_BEAM_DEGREES: f64 = 27.5;

/// The share of its range that a sonar reaches at an angle from its axis.
fn lobe(angle: f64) -> f64 {
    let widths = angle.to_degrees() / HALF_BEAM_DEGREES;
    if widths.abs() <= 2.0 + 1e-9 { libm::exp2(-widths * widths) } else { 0.0 }
}

/// For each degree left of the axis: its direction, and the lobe there.
static FAN: LazyLock<Vec<(Point, f64)>> = LazyLock::new(|| {
    (0..=55).map(|degrees| f64::from(degrees).to_radians()).map(|it| (towards(it), lobe(it))).collect()
});

/// The measurements of some robots, one after another.
#[derive(Default)]
pub(crate) struct Readings {
    ranges: Vec<f64>,
    /// Of `ideal` only.
    bearings: Vec<f64>,
    numbers: Vec<f64>,
    /// Each robot, and where its ranges end.
    ends: Vec<(usize, usize)>,
}

/// One measurement.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub robot: usize,
    pub ranges: &'a [f64],
    pub bearings: &'a [f64],
    pub numbers: &'a [f64],
}

impl Readings {
    pub fn iter(&self) -> impl Iterator<Item = Reading<'_>> {
        self.ends.iter().scan(0, |start, &(robot, end)| {
            let places = std::mem::replace(start, end)..end;
            let [ranges, bearings, numbers] =
                [&self.ranges, &self.bearings, &self.numbers].map(|it| it.get(places.clone()).unwrap_or_default());
            Some(Reading { robot, ranges, bearings, numbers })
        })
    }
}

impl Instrument {
    /// How long a measurement with these ranges takes.
    pub fn duration(&self, ranges: &[f64]) -> Span {
        match ranges {
            [echo] if self.model == SensorModel::Sonar && *echo < self.range => {
                Span::from_nanos(((BURST + 2.0 * echo / SPEED_OF_SOUND) * 1e9).round() as i64)
            }
            _ => self.time,
        }
    }
}

/// The world at an instant, as one kind of sensor looks at it.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub world: &'a World,
    pub layout: &'a Layout,
    pub sensor: &'a Instrument,
    pub now: Time,
}

impl Scene<'_> {
    pub fn measure(self, robots: &[usize]) -> Vec<Readings> {
        match robots.len() {
            ..=CHUNK => vec![self.measure_chunk(robots)],
            _ => robots.par_chunks(CHUNK).map(|chunk| self.measure_chunk(chunk)).collect(),
        }
    }

    fn measure_chunk(self, robots: &[usize]) -> Readings {
        let (sensor, mut rays, mut all) = (self.sensor, Vec::new(), Readings::default());
        all.ranges.reserve(robots.len() * sensor.width);
        for &robot in robots {
            let (pose, first) = (self.world.pose(robot, self.now), all.ranges.len());
            match sensor.model {
                SensorModel::Ideal => self.detect(robot, pose, &mut all),
                SensorModel::Sonar => all.ranges.push(self.echo(robot, pose)),
                SensorModel::Rays => self.cast(robot, pose, &mut rays, &mut all.ranges),
                SensorModel::Point => {}
            }
            if sensor.error > 0.0 {
                let key = self.layout.keys[robot];
                let mut random = key.numbered(key.bits_with(sensor.key)).numbered(self.now.nanos() as u64).stream();
                let least = if sensor.model == SensorModel::Sonar { BLIND } else { 0.0 };
                for range in all.ranges[first..].iter_mut().filter(|range| **range < sensor.range) {
                    *range =
                        (*range * (1.0 + sensor.error * (2.0 * random.uniform() - 1.0))).clamp(least, sensor.range);
                }
            }
            all.ends.push((robot, all.ranges.len()));
        }
        all
    }

    /// Visits the other bodies and the walls within `reach` of a point, as seen from there.
    #[inline(always)]
    fn shapes(self, robot: usize, from: Point, reach: f64, mut visit: impl FnMut(Shape)) {
        self.world.near(from, reach, self.layout, self.now, |other| {
            if other != robot {
                let body = &self.world.bodies[other];
                visit(Shape::Disc(body.at(self.now) - from, body.radius));
            }
        });
        self.layout.terrain.near(from, reach, |_, wall| visit(wall.seen_from(from)));
    }

    /// Looks ever further, up to `furthest`, until `look` has found all within the reach that it is given. A long range in a
    /// crowd then costs no more than a short one.
    #[inline(always)]
    fn widen(self, furthest: f64, mut look: impl FnMut(f64) -> f64) {
        let mut reach = 4.0 * self.world.spacing();
        while look(reach.min(furthest)) > reach && reach < furthest {
            reach *= 3.0;
        }
    }

    /// Each ray goes out from the centre, and its range counts from the rim.
    fn cast(self, robot: usize, pose: Pose, rays: &mut Vec<(Point, f64)>, ranges: &mut Vec<f64>) {
        let (facing, radius, range) = (towards(pose.heading), self.world.bodies[robot].radius, self.sensor.range);
        rays.clear();
        rays.extend(self.sensor.rays.iter().map(|ray| (turned(ray.1, facing), f64::INFINITY)));
        self.widen(range + radius, |reach| {
            self.shapes(robot, pose.position, reach, |shape| {
                for (ray, least) in rays.iter_mut() {
                    let hit = shape.hit(*ray);
                    if hit < *least {
                        *least = hit;
                    }
                }
            });
            rays.iter().fold(0.0, |most, ray| ray.1.max(most))
        });
        ranges.extend(rays.iter().map(|ray| (ray.1 - radius).clamp(0.0, range)));
    }

    /// The nearest point within the lobe. Whatever might hide that is nearer, and in the lobe too.
    fn echo(self, robot: usize, pose: Pose) -> f64 {
        let (axis, range) = (towards(pose.heading + self.sensor.offset), self.sensor.range);
        let (mount, mut least) = (pose.position + axis * self.world.bodies[robot].radius, range);
        self.widen(range, |reach| {
            self.shapes(robot, mount, reach, |shape| {
                let is_behind = |point: Point, radius: f64| axis.dot(point) + radius < 0.0;
                let nearest = match shape {
                    Shape::Disc(centre, radius) if is_behind(centre, radius) => return,
                    Shape::Segment(start, end) if is_behind(start, 0.0) && is_behind(end, 0.0) => return,
                    _ => shape.nearest(),
                };
                let (distance, side) = (nearest.norm(), axis.cross(nearest));
                if distance >= least {
                    return;
                }
                let angle = libm::atan2(side.abs(), axis.dot(nearest));
                if distance <= range * lobe(angle) {
                    return least = distance;
                }
                // From its nearest point towards the axis, the shape may still enter the lobe.
                for &(ray, share) in FAN[..FAN.len().min(angle.to_degrees() as usize + 1)].iter().rev() {
                    let hit = shape.hit(turned(Point::new(ray.x, ray.y.copysign(side)), axis));
                    if hit <= range * share {
                        return least = least.min(hit);
                    }
                }
            });
            least
        });
        least.max(BLIND)
    }

    /// From centre to centre, the nearest first.
    fn detect(self, robot: usize, pose: Pose, all: &mut Readings) {
        let (Self { world, layout, sensor, now }, mut found, mut walls) = (self, Vec::new(), Vec::new());
        layout.terrain.near(pose.position, sensor.range, |_, wall| walls.push(wall.seen_from(pose.position)));
        let mut see = |position: Point, number: usize| {
            let offset = position - pose.position;
            if offset.norm() <= sensor.range && walls.iter().all(|wall| wall.hit(offset.unit()) >= offset.norm()) {
                let bearing = bearing(offset, pose.heading);
                if wrapped(bearing - sensor.offset).abs() <= sensor.half_view {
                    found.push((offset.norm(), number, bearing));
                }
            }
        };
        let [groups @ .., detects_targets] = &sensor.detects[..] else { return };
        if groups.contains(&true) {
            world.near(pose.position, sensor.range, layout, now, |other| {
                if other != robot && groups[usize::from(world.bodies[other].group)] {
                    see(world.bodies[other].at(now), other);
                }
            });
        }
        for (track, number) in layout.tracks.iter().zip(world.bodies.len()..).filter(|_| *detects_targets) {
            see(track.at((now - layout.start).seconds()).0, number);
        }
        found.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        all.ranges.extend(found.iter().map(|it| it.0));
        all.bearings.extend(found.iter().map(|it| it.2));
        all.numbers.extend(found.iter().filter(|_| sensor.identifies).map(|it| (it.1 + 1) as f64));
    }
}
