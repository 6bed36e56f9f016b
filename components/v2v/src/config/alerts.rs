//! Alerts on a schedule, and regions as users write them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Angle, Length, Span, Time};

use super::Checker;

/// An alert to send at a set time.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduledAlert {
    /// When.
    pub at: Time,
    /// The id of the node that sends it, which always has a radio.
    #[serde(default)]
    pub from: Option<String>,
    /// In place of `from`, a position: the nearest node with a radio sends it.
    #[serde(default)]
    pub near: Option<String>,
    /// What it says.
    #[serde(default)]
    pub text: String,
    /// A number that it carries.
    #[serde(default)]
    pub value: Option<f64>,
    /// How long it is passed on. Without it, that of `alert`.
    #[serde(default)]
    pub lifetime: Option<Span>,
    /// Nodes outside it neither take it nor pass it on.
    #[serde(default)]
    pub region: Option<RegionSettings>,
    /// A position. The time that it takes to get there is reported.
    #[serde(default)]
    pub destination: Option<String>,
    /// The most frames in a row by which it travels.
    #[serde(default)]
    pub max_hops: Option<u32>,
    /// Sends a new one at this period.
    #[serde(default)]
    pub every: Option<Span>,
    /// The time before which the last of those is sent.
    #[serde(default)]
    pub until: Option<Time>,
}

/// A part of the plane.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RegionSettings {
    /// `rectangle`, `circle`, `corridor` or `direction`.
    pub shape: Shape,
    /// Positions: a rectangle's opposite corners, a circle's centre, a corridor's line, or where a direction
    /// starts. A circle and a direction without one take the sender's.
    #[serde(default)]
    pub points: Vec<String>,
    /// A circle's radius, or how far a corridor reaches to each side.
    #[serde(default)]
    pub radius: Option<Length>,
    /// Of a direction, counter-clockwise from east. Without it, the sender's.
    #[serde(default)]
    pub heading: Option<Angle>,
}

/// The shape of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// With sides that run east and north.
    Rectangle,
    /// All within a distance of a point.
    Circle,
    /// All within a distance of a line.
    Corridor,
    /// The half of the plane that lies ahead of a point.
    Direction,
}

impl RegionSettings {
    pub(super) fn check(&self, has_sender: bool, check: &mut Checker) {
        let mistake =
            self.shape.mistake(self.points.len(), self.radius.map(|it| it.0), self.heading.is_some(), has_sender);
        mistake.into_iter().for_each(|mistake| check.require("", false, mistake));
    }
}

impl ScheduledAlert {
    pub(super) fn check(&self, check: &mut Checker) {
        let clock = check.describe.clock();
        check.require("at", self.at >= clock.start, format_args!("the run starts later, at {}", clock.start));
        check.require("", self.from.is_some() != self.near.is_some(), "an alert needs either `from` or `near`");
        check.require("max_hops", self.max_hops != Some(0), "an alert needs at least one hop");
        check.only_for("an alert with `every`", self.every.is_some(), &[("until", self.until.is_some())]);
        for (setting, period) in [("lifetime", self.lifetime), ("every", self.every)] {
            period.into_iter().for_each(|period| check.period(setting, period));
        }
        if let Some(region) = &self.region {
            region.check(true, &mut check.under("region"));
        }
    }
}
