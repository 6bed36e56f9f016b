//! The settings of a group of vehicles, and what they come to on a map.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Length, Random, Result, Span, Speed, Time};

/// One mile an hour, GrooveNet's least speed. No drawn speed on a road is lower, or the next would never be drawn.
const CRAWL: f64 = 0.44704;
/// No setting may make a vehicle faster, in metres per second.
const MAX_SPEED: f64 = 1000.0;

/// Vehicles with the same settings.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Group {
    /// How many there are, with ids such as `cars.17`. Without this and `ids`, one.
    pub count: Option<u32>,
    /// The id of each, in place of a `count`.
    pub ids: Vec<String>,
    /// The id of each with where it appears, in place of `ids` and `from`.
    pub starts: BTreeMap<String, String>,
    /// When they appear. Without it, at the run's start.
    pub start: Option<Time>,
    /// Where they appear: a road, an address, an intersection or coordinates. Without it, each anywhere on the roads.
    pub from: Option<String>,
    /// Places to pass first, in order, by the fastest routes.
    pub via: Vec<String>,
    /// Where they arrive and vanish. Without it, they roam for ever.
    pub to: Option<String>,
    /// How they go on without a `to`. Without it, `walk`.
    pub roam: Option<Roam>,
    /// How far a sightseer strays from its start, in a straight line. Without it, 1000 m.
    pub max_distance: Option<Length>,
    /// The time between choices of speed and direction off the road. Without it, 10 s.
    pub interval: Option<Span>,
    /// A fixed speed; 0 stands still. Without it, the limit of each road; off the road, `spread` must give the speeds.
    pub speed: Option<Speed>,
    /// The least and the most that is added to that speed, such as `[-5mph, 10mph]` or `[-25%, 25%]`.
    /// It is drawn evenly, and anew for each road.
    pub spread: Option<[String; 2]>,
    /// Whether they go no faster than the slowest vehicle ahead on their road.
    pub following: bool,
    /// Whether they take a random lane of each road, and follow only within it. If not, they keep to the kerb.
    pub multilane: bool,
}

/// How a vehicle moves without a destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Roam {
    /// A random turn at each junction.
    Walk,
    /// The same until it is `max_distance` from its start, then the fastest way back, and so on.
    Sightseeing,
    /// Straight lines at random speeds and in random directions, whatever the roads.
    OffRoad,
}

/// How a group's vehicles choose their speed.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    fixed: Option<f64>,
    /// For either end of the spread: a share of the speed, and metres per second.
    spread: Option<[[f64; 2]; 2]>,
}

impl Pace {
    /// The speed on a road with this limit, or off the road.
    pub(super) fn draw(self, limit: Option<f32>, random: &mut Random) -> f64 {
        let base = self.fixed.or(limit.map(f64::from)).unwrap_or(0.0);
        let Some(spread) = self.spread else { return base };
        let [low, high] = spread.map(|[share, offset]| base * (1.0 + share) + offset);
        (low + (high - low) * random.uniform()).clamp(if limit.is_some() { CRAWL } else { 0.0 }, MAX_SPEED)
    }
}

impl Group {
    pub(super) fn size(&self) -> usize {
        match self.ids.len() + self.starts.len() {
            0 => self.count.unwrap_or(1) as usize,
            named => named,
        }
    }

    /// Itself, or a group for each of its `starts`.
    pub(super) fn split(&self) -> Vec<Self> {
        let common = Self { starts: BTreeMap::new(), ..self.clone() };
        let one =
            |(id, from): (&String, &String)| Self { ids: vec![id.clone()], from: Some(from.clone()), ..common.clone() };
        if self.starts.is_empty() { vec![common] } else { self.starts.iter().map(one).collect() }
    }

    pub(super) fn interval(&self) -> f64 {
        self.interval.map_or(10.0, Span::seconds)
    }

    pub(super) fn pace(&self) -> Result<Pace> {
        let end = |text: &String| match text.trim().strip_suffix('%') {
            Some(percent) => (percent.trim().parse::<f64>().ok().filter(|percent| percent.is_finite()))
                .map(|percent| [percent / 100.0, 0.0])
                .ok_or_else(|| Error::new(format!("`{text}` is not a percentage"))),
            None => text.parse::<Speed>().map(|speed| [0.0, speed.0]),
        };
        let spread = self.spread.as_ref().map(|[low, high]| Ok::<_, Error>([end(low)?, end(high)?])).transpose()?;
        if spread.is_some_and(|[low, high]| low != high && low[0] >= high[0] && low[1] >= high[1]) {
            return Err(Error::new("the lower end of the spread comes first"));
        }
        Ok(Pace { fixed: self.speed.map(|speed| speed.0), spread })
    }

    /// Whether its vehicles are there for as long as the run lasts.
    pub(super) fn is_endless(&self) -> bool {
        self.to.is_none() || (self.speed.is_some_and(|speed| speed.0 == 0.0) && self.spread.is_none())
    }

    /// Each setting that does not fit the others, and why.
    pub(super) fn mistakes(&self) -> impl Iterator<Item = (&'static str, Error)> {
        let off_road = self.roam == Some(Roam::OffRoad);
        let is_relative = self.spread.iter().flatten().all(|end| end.trim().ends_with('%'));
        let rules = [
            (
                "roam",
                off_road && self.speed.is_none() && is_relative,
                "off the road there is no limit to go by, so it needs a `speed`, or a `spread` in units of speed",
            ),
            ("count", self.count.is_some() && !self.ids.is_empty(), "a group has either a `count` or `ids`, not both"),
            (
                "starts",
                !self.starts.is_empty() && (self.count.is_some() || !self.ids.is_empty() || self.from.is_some()),
                "`starts` takes the place of `count`, `ids` and `from`",
            ),
            ("roam", self.roam.is_some() && self.to.is_some(), "a vehicle either roams or has a `to`, not both"),
            (
                "roam",
                off_road && (self.following || self.multilane || !self.via.is_empty()),
                "`via`, `following` and `multilane` are only for roads",
            ),
            (
                "max_distance",
                self.max_distance.is_some() && self.roam != Some(Roam::Sightseeing),
                "it is only for `roam: sightseeing`",
            ),
            ("max_distance", self.max_distance.is_some_and(|distance| distance.0 <= 0.0), "it must be more than 0"),
            ("interval", self.interval.is_some() && !off_road, "it is only for `roam: off-road`"),
            ("interval", self.interval() < 0.001, "it must be at least 1ms"),
            (
                "speed",
                self.speed.is_some_and(|speed| !(0.0..=MAX_SPEED).contains(&speed.0)),
                "it must be from 0 to 1000 m/s",
            ),
        ];
        let broken =
            rules.into_iter().filter(|rule| rule.1).map(|(setting, _, message)| (setting, Error::new(message)));
        broken.chain(self.pace().err().map(|error| ("spread", error)))
    }
}
