//! All that is fixed about a swarm during a run.

use rustc_hash::FxHashMap;
use simbraid_engine::{Error, Period, RandomKey, Result, Text, Time};
use simbraid_roads::Point;

use crate::config::{Collisions, SwarmConfig, Target};
use crate::kit::{Kit, Motor};
use crate::terrain::Terrain;

/// A target's way, and how far along it each point is.
pub(crate) struct Track {
    pub name: Text,
    points: Vec<(f64, Point)>,
    speed: f64,
    repeats: bool,
}

impl Track {
    fn new(name: &str, target: &Target) -> Self {
        let mut points: Vec<(f64, Point)> = Vec::new();
        for &[x, y] in target.path.iter().chain(target.path.first().filter(|_| target.repeat)) {
            let point = Point::new(x, y);
            points.push((points.last().map_or(0.0, |last| last.0 + last.1.distance(point)), point));
        }
        Self { name: name.into(), points, speed: target.speed.0, repeats: target.repeat }
    }

    /// Its position and velocity this long after the start.
    pub fn at(&self, seconds: f64) -> (Point, Point) {
        let (length, last) = self.points[self.points.len() - 1];
        let along = if self.repeats && length > 0.0 { self.speed * seconds % length } else { self.speed * seconds };
        match self.points[self.points.partition_point(|point| point.0 <= along).max(1) - 1..] {
            [(from, start), (to, end), ..] => {
                (start.towards(end, (along - from) / (to - from)), (end - start) * (self.speed / (to - from)))
            }
            _ => (last, Point::default()),
        }
    }
}

pub(crate) struct Layout {
    pub terrain: Terrain,
    pub tracks: Vec<Track>,
    pub kits: Vec<Kit>,
    /// By robot.
    pub ids: Vec<Text>,
    pub keys: Vec<RandomKey>,
    by_id: FxHashMap<Text, usize>,
    pub collisions: Collisions,
    pub start: Time,
    pub step: Period,
    /// The largest radius, and the furthest that a robot can get in a step.
    pub radius: f64,
    pub travel: f64,
    /// The seconds in which no robot can get a radius away from where it was heading.
    pub steadiness: f64,
}

impl Layout {
    pub fn new(config: &SwarmConfig, key: RandomKey, start: Time) -> Self {
        let (mut kits, mut ids) = (Vec::new(), Vec::new());
        for (name, group) in &config.groups {
            kits.push(Kit::new(name, group, ids.len(), config));
            ids.extend((1..=group.len()).map(|number| Text::from(format!("{name}_{number}"))));
        }
        let top_speed = kits.iter().flat_map(|kit| &kit.motors).map(Motor::top_speed).fold(0.0, f64::max);
        Self {
            steadiness: config
                .groups
                .values()
                .map(|group| group.radius.0 / (2.0 * top_speed))
                .fold(f64::INFINITY, f64::min),
            terrain: Terrain::new(Point::new(config.size[0].0, config.size[1].0), &config.obstacles),
            tracks: config.targets.iter().map(|(name, target)| Track::new(name, target)).collect(),
            keys: ids.iter().map(|id| key.named(id)).collect(),
            by_id: ids.iter().cloned().zip(0..).collect(),
            collisions: config.collisions,
            start,
            step: config.step,
            radius: config.groups.values().map(|group| group.radius.0).fold(0.0, f64::max),
            travel: top_speed * config.step.seconds() * 1.001,
            kits,
            ids,
        }
    }

    pub fn find(&self, id: &Text) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// Commands often come in the robots' order, so the `likely` one is tried first.
    #[inline]
    pub fn robot(&self, id: &Text, likely: usize) -> Result<usize> {
        match self.ids.get(likely) {
            Some(own) if own == id => Ok(likely),
            _ => self.find(id).ok_or_else(|| Error::unknown("robot", id, &self.ids)),
        }
    }
}
