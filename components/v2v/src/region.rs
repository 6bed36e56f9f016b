//! Where an alert is meant to be heard.

use std::fmt;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Result, Value};
use simbraid_roads::{Point, RoadMap, locate};

use crate::config::{RegionSettings, Shape};
use crate::nodes::Pose;

const SHAPES: [(&str, Shape); 4] = [
    ("rectangle", Shape::Rectangle),
    ("circle", Shape::Circle),
    ("corridor", Shape::Corridor),
    ("direction", Shape::Direction),
];
const MOST_POINTS: usize = 1000;

impl Shape {
    /// What is wrong with a region of this shape, if anything.
    pub(crate) fn mistake(
        self,
        points: usize,
        radius: Option<f64>,
        has_heading: bool,
        has_sender: bool,
    ) -> Option<&'static str> {
        let (has_point, has_radius) = (points == 1 || (points == 0 && has_sender), radius.is_some_and(|it| it >= 0.0));
        let (holds, rule) = match self {
            Self::Rectangle => {
                (points == 2 && radius.is_none() && !has_heading, "a rectangle takes two `points`, and nothing else")
            }
            Self::Circle => {
                (has_point && has_radius && !has_heading, "a circle takes a `radius`, and its centre as its only point")
            }
            Self::Corridor => (
                (2..=MOST_POINTS).contains(&points) && has_radius && !has_heading,
                "a corridor takes from 2 to 1000 `points`, and a `radius`",
            ),
            Self::Direction => (
                has_point && radius.is_none() && (has_heading || has_sender),
                "a direction takes a `heading`, and its start as its only point",
            ),
        };
        (!holds).then_some(rule)
    }

    fn name(self) -> &'static str {
        SHAPES[self as usize].0
    }
}

/// A region, in which the sender may still have to fill in its position and heading.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Region {
    shape: Shape,
    points: Vec<Point>,
    radius: Option<f64>,
    heading: Option<f64>,
}

impl Region {
    pub fn locate(settings: &RegionSettings, map: Option<&RoadMap>) -> Result<Self> {
        let points = settings.points.iter().map(|text| locate(text, map)).collect::<Result<_>>()?;
        Ok(Self {
            shape: settings.shape,
            points,
            radius: settings.radius.map(|it| it.0),
            heading: settings.heading.map(|it| it.0),
        })
    }

    /// From the fields of an event, in which NaN is not given. A radius alone is a circle.
    pub fn of_fields(shape: &str, coordinates: &[f64], radius: f64, heading: f64) -> Result<Option<Self>> {
        let [radius, heading] = [radius, heading].map(|number| Some(number).filter(|number| number.is_finite()));
        let shape = match shape {
            "" if radius.is_some() => Shape::Circle,
            "" if coordinates.is_empty() && heading.is_none() => return Ok(None),
            _ => {
                let known = SHAPES.iter().find(|known| known.0 == shape);
                known.ok_or_else(|| Error::unknown("region", shape, SHAPES.map(|known| known.0)))?.1
            }
        };
        let (pairs, []) = coordinates.as_chunks() else {
            return Err(Error::new("`points` holds an x and a y for each"));
        };
        let points = pairs.iter().map(|&[x, y]| Point::checked(x, y)).collect::<Result<Vec<_>>>()?;
        match shape.mistake(points.len(), radius, heading.is_some(), true) {
            Some(mistake) => Err(Error::new(mistake)),
            None => Ok(Some(Self { shape, points, radius, heading })),
        }
    }

    /// The reverse of that.
    pub fn values(region: Option<&Self>) -> [Value; 4] {
        let points: Vec<f64> = region.iter().flat_map(|it| &it.points).flat_map(|point| [point.x, point.y]).collect();
        let [radius, heading] = [region.and_then(|it| it.radius), region.and_then(|it| it.heading)];
        let shape = region.map_or("", |it| it.shape.name());
        [shape.into(), points.into(), radius.unwrap_or(f64::NAN).into(), heading.unwrap_or(f64::NAN).into()]
    }

    /// From the text that it is displayed as.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let mut words = text.split_whitespace();
        let Some(shape) = words.next() else { return Ok(None) };
        match &words.map(str::parse).collect::<Result<Vec<f64>, _>>().map_err(Error::new)?[..] {
            [radius, heading, coordinates @ ..] => Self::of_fields(shape, coordinates, *radius, *heading),
            _ => Err(Error::new("a region lacks its numbers")),
        }
    }

    pub fn sent_from(mut self, sender: &Pose) -> Result<Self> {
        if self.points.is_empty() {
            self.points.push(sender.position);
        }
        if self.shape == Shape::Direction && self.heading.get_or_insert(sender.heading).is_nan() {
            return Err(Error::new("the direction needs a `heading`, since its sender has none"));
        }
        Ok(self)
    }

    /// Its edge belongs to it.
    pub fn contains(&self, point: Point) -> bool {
        let is_near = |other: Point| Some(other.distance(point)) <= self.radius;
        match (self.shape, &self.points[..]) {
            (Shape::Rectangle, [a, b]) => {
                (point.x - a.x) * (point.x - b.x) <= 0.0 && (point.y - a.y) * (point.y - b.y) <= 0.0
            }
            (Shape::Circle, [centre]) => is_near(*centre),
            (Shape::Direction, [start]) => {
                let (north, east) = libm::sincos(self.heading.unwrap_or(0.0));
                (point - *start).dot(Point::new(east, north)) >= -1e-6
            }
            (_, line) => line.array_windows().any(|&[start, end]| is_near(point.nearest_on(start, end))),
        }
    }
}

/// Its shape, radius, heading and coordinates, split by spaces.
impl fmt::Display for Region {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} {}", self.shape.name(), self.radius.unwrap_or(f64::NAN), self.heading.unwrap_or(f64::NAN))?;
        self.points.iter().try_for_each(|point| write!(out, " {} {}", point.x, point.y))
    }
}
