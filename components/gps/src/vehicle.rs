//! The fixes as a vehicle on the map.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Build, Column, Error, Io, LazyColumn, Output, Result, Span, Table, Text, Time, Value};
use simbraid_roads::{Point, Projection, RoadMap};

use crate::GpsConfig;
use crate::matching::{Guess, Matcher, Sighting};
use crate::nmea::Fix;

/// Below this speed a receiver's course is mostly noise.
const MOVING: f64 = 1.0;
/// Below this it stands, and its fixes wander by up to `WANDER` metres.
const STANDING: f64 = 0.3;
const WANDER: f64 = 10.0;

pub(crate) struct Vehicle {
    map: Arc<RoadMap>,
    matcher: Matcher,
    output: Output,
    id: Text,
    size: [f64; 2],
    timeout: Span,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Track {
    last: Option<Seen>,
    guesses: Vec<Guess>,
    /// A vehicle that comes back is a new entity.
    key: u64,
    pub off_road: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Seen {
    time: Time,
    utc: i64,
    fix: [f64; 2],
    shown: [f64; 2],
    heading: f64,
    road: Text,
}

impl Vehicle {
    pub fn new(config: &GpsConfig, map: &str, build: &Build) -> Result<Self> {
        let map = placed_map(build, map)?;
        Ok(Self {
            matcher: Matcher::new(map.network().clone(), config.reach.0),
            map,
            output: build.output("vehicle")?,
            id: config.id.as_deref().unwrap_or(build.path()).into(),
            size: [config.length.0, config.width.0],
            timeout: config.timeout,
        })
    }

    pub fn move_to(&self, io: &mut Io, fix: &Fix, track: &mut Track) -> Result<()> {
        let Some((sighting, speed)) = self.sight(fix, track.last.as_ref()) else {
            track.off_road += 1;
            return Ok(());
        };
        let matched = self.matcher.follow(&sighting, &mut track.guesses);
        track.off_road += u64::from(matched.is_none() && self.matcher.is_on());
        let known_heading = sighting.direction.map(angle).or(track.last.as_ref().map(|last| last.heading));
        let (point, heading, road) = match &matched {
            Some(on) => (on.point, angle(on.direction), self.map.network()[on.road].id.clone()),
            None => (sighting.point, known_heading.unwrap_or(0.0), Text::default()),
        };
        let (time, utc, at) = (io.now(), fix.utc, [sighting.point.x, sighting.point.y]);
        let stands = |last: &Seen| {
            speed < STANDING && matched.is_some() && point_at(last.shown).distance(sighting.point) < WANDER
        };
        let (seen, speed) = match track.last.take() {
            Some(last) if stands(&last) && !last.road.is_empty() => (Seen { time, utc, fix: at, ..last }, 0.0),
            _ => (Seen { time, utc, fix: at, shown: [point.x, point.y], heading, road }, speed),
        };
        let numbers = [seen.shown[0], seen.shown[1], seen.heading, speed, self.size[0], self.size[1]].map(Value::Float);
        let offset = point_at(seen.shown).distance(sighting.point);
        let row = [self.id.clone().into()].into_iter().chain(numbers).chain([seen.road.clone().into(), offset.into()]);
        track.last = Some(seen);
        io.publish(self.output, Table::new(vec![track.key], row.map(|value| Column::filled(&value, 1).into())))
    }

    /// The fix in the map's plane, if that reaches so far, and its speed. Motion that the receiver does
    /// not give follows from the fix before.
    fn sight(&self, fix: &Fix, last: Option<&Seen>) -> Option<(Sighting, f64)> {
        let point = Some(self.map.projection().to_plane(fix.lat, fix.lon)).filter(|point| point.norm() < 1e8)?;
        let seconds = last.map(|last| Span::from_nanos(fix.utc - last.utc).seconds()).filter(|&seconds| seconds > 0.0);
        let step = last.map(|last| point - point_at(last.fix));
        let told = Some(fix.speed).filter(|speed| (0.0..1e4).contains(speed));
        let speed = told.or(step.zip(seconds).map(|(step, seconds)| step.norm() / seconds)).unwrap_or(0.0).min(1e4);
        let direction = match fix.course.is_nan() {
            _ if speed < MOVING => None,
            true => step.filter(|step| step.norm() > 0.0).map(Point::unit),
            false => {
                let heading = north(self.map.projection(), fix.lat, fix.lon) - fix.course.to_radians();
                Some(Point::new(libm::cos(heading), libm::sin(heading)))
            }
        };
        let travelled = seconds.map(|seconds| speed * seconds).or(step.map(Point::norm)).unwrap_or(0.0);
        Some((Sighting { point, direction, travelled }, speed))
    }

    /// Takes the vehicle away if its fix is too old, and otherwise gives the time at which it will be.
    pub fn expire(&self, io: &mut Io, track: &mut Track) -> Result<Time> {
        let leaves = track.last.as_ref().map_or(Time::NEVER, |last| last.time + self.timeout);
        if leaves > io.now() {
            return Ok(leaves);
        }
        *track = Track { key: track.key + 1, off_road: track.off_road, ..Track::default() };
        let columns = crate::ports::vehicle("").fields.into_iter().map(|field| Column::new(field.kind));
        io.publish(self.output, Table::new(Vec::new(), columns.map(LazyColumn::from)))?;
        Ok(Time::NEVER)
    }
}

/// The map of this name, unless its place on the Earth is unknown.
pub(crate) fn placed_map(build: &Build, name: &str) -> Result<Arc<RoadMap>> {
    let map: Arc<RoadMap> = build.resource(name)?;
    if map.projection().proj_string().is_empty() {
        let error = Error::new(format!("`{name}` has no latitudes and longitudes")).in_setting("map");
        return Err(error.help("a SUMO network needs a UTM or other transverse Mercator projection"));
    }
    Ok(map)
}

/// The heading of true north at a place, which differs from the map's `y` away from its central meridian.
pub(crate) fn north(projection: &Projection, lat: f64, lon: f64) -> f64 {
    const NUDGE: f64 = 1e-4;
    angle(projection.to_plane(lat + NUDGE, lon) - projection.to_plane(lat - NUDGE, lon))
}

fn angle(direction: Point) -> f64 {
    libm::atan2(direction.y, direction.x)
}

fn point_at([x, y]: [f64; 2]) -> Point {
    Point::new(x, y)
}
