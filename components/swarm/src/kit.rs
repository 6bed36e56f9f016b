//! A group's hardware in plain numbers, with every default filled in.

use std::f64::consts::TAU;
use std::ops::Range;

use simbraid_engine::{Error, RandomKey, Result, Span, Text};
use simbraid_roads::Point;

use crate::config::{Drive, DriveModel, Group, Sensor, SensorModel, SwarmConfig};
use crate::geometry::towards;

pub(crate) struct Motor {
    pub name: Text,
    /// Pairs are for driving and for turning. A limit that is not set is infinite.
    pub limits: [f64; 2],
    pub accelerations: [f64; 2],
    /// Zero without wheels.
    pub half_base: f64,
    pub error: f64,
    pub power: f64,
    pub is_scripted: bool,
}

impl Motor {
    fn new(name: &str, drive: &Drive, radius: f64) -> Self {
        let if_wheeled = |value: f64| if drive.model == DriveModel::Differential { value } else { 0.0 };
        let (half_base, or_endless) =
            (if_wheeled(drive.wheel_base.map_or(radius, |it| it.0 / 2.0)), |it: Option<f64>| {
                it.unwrap_or(f64::INFINITY)
            });
        Self {
            name: name.into(),
            limits: [drive.speed.0, or_endless(drive.turn_rate.map(|it| it.0)).min(drive.speed.0 / half_base)],
            accelerations: [drive.acceleration.map(|it| it.0), drive.turn_acceleration.map(|it| it.0)].map(or_endless),
            half_base,
            error: drive.error.map_or(if_wheeled(0.05), |it| it.0),
            power: 2.0 * drive.voltage.0 * drive.motor_current.map_or(if_wheeled(0.2), |it| it.0),
            is_scripted: drive.scripted,
        }
    }

    /// The most that it can really drive at.
    pub fn top_speed(&self) -> f64 {
        self.limits[0] * if self.is_scripted { 2.0 } else { 1.0 + self.error }
    }
}

pub(crate) struct Instrument {
    pub name: Text,
    pub model: SensorModel,
    pub range: f64,
    pub offset: f64,
    pub half_view: f64,
    /// Of `rays`: each one's bearing, and its direction from a robot that faces east.
    pub rays: Vec<(f64, Point)>,
    /// For each group, and then for the targets.
    pub detects: Vec<bool>,
    pub identifies: bool,
    pub error: f64,
    pub time: Span,
    pub power: f64,
    pub steps: Option<u64>,
    pub width: usize,
    pub is_scripted: bool,
    pub key: RandomKey,
}

impl Instrument {
    fn new(name: &str, sensor: &Sensor, config: &SwarmConfig) -> Self {
        let (is_sonar, width, view) =
            (sensor.model == SensorModel::Sonar, sensor.width(), sensor.field_of_view.map_or(TAU, |it| it.0));
        // All round, the first looks ahead. Otherwise they go from the right edge of the view to the left.
        let bearing = |ray: f64| match view < TAU - 1e-9 {
            true if width == 1 => 0.0,
            true => view * (ray / (width - 1) as f64 - 0.5),
            false => TAU * ray / width as f64,
        };
        let bearings = (0..width).map(|ray| crate::geometry::wrapped(sensor.offset.0 + bearing(ray as f64)));
        let names =
            |word: &str| sensor.detects.as_ref().map_or(word == "robots", |all| all.iter().any(|it| it == word));
        Self {
            name: name.into(),
            model: sensor.model,
            range: sensor.range.map_or(if sensor.model == SensorModel::Ideal { 6.0 } else { 3.0 }, |it| it.0),
            offset: sensor.offset.0,
            half_view: view / 2.0,
            rays: bearings.map(|bearing| (bearing, towards(bearing))).collect(),
            detects: config
                .groups
                .keys()
                .map(|group| names("robots") || names(group))
                .chain([names("targets")])
                .collect(),
            identifies: sensor.identifies,
            error: sensor.error.map_or(if is_sonar { 0.05 } else { 0.0 }, |it| it.0),
            time: sensor.time(),
            // The SRF04 takes 30 mA at 5 V.
            power: sensor.power.map_or(if is_sonar { 0.15 } else { 0.01 }, |it| it.0),
            steps: sensor.steps(config.step),
            width,
            is_scripted: sensor.scripted || sensor.model == SensorModel::Point,
            key: RandomKey::default().named(name),
        }
    }
}

pub(crate) struct Kit {
    pub name: Text,
    pub robots: Range<usize>,
    pub motors: Vec<Motor>,
    pub instruments: Vec<Instrument>,
    /// The battery's, and what can be used of it. Both are infinite without one.
    pub capacity: f64,
    pub reserve: f64,
    pub idle_power: f64,
}

impl Kit {
    pub fn new(name: &str, group: &Group, first: usize, config: &SwarmConfig) -> Self {
        let (capacity, threshold) =
            group.battery.as_ref().map_or((f64::INFINITY, 0.0), |it| (it.capacity.0, it.threshold.0));
        Self {
            name: name.into(),
            robots: first..first + group.len(),
            motors: group.drives.iter().map(|(name, drive)| Motor::new(name, drive, group.radius.0)).collect(),
            instruments: group.sensors.iter().map(|(name, sensor)| Instrument::new(name, sensor, config)).collect(),
            capacity,
            reserve: capacity * (1.0 - threshold),
            idle_power: group.idle_power.0,
        }
    }
}

/// The place of the part that a command names, or of the only one.
pub(crate) fn choose<'a>(kind: &str, name: &str, names: impl Iterator<Item = &'a Text> + Clone) -> Result<usize> {
    match names.clone().count() {
        0 => Err(Error::new(format!("it has no {kind}"))),
        1 if name.is_empty() => Ok(0),
        _ if name.is_empty() => {
            Err(Error::new(format!("it has more than one {kind}, so the command needs the field `{kind}`")))
        }
        _ => names.clone().position(|own| own == name).ok_or_else(|| Error::unknown(kind, name, names)),
    }
}
