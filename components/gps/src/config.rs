//! The settings of `gps`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Describe, Error, InputFile, Length, Period, Span, Time};

use crate::Line;

/// A GPS receiver: NMEA 0183 from a log or a serial port. With a `map`, it is a vehicle too.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct GpsConfig {
    /// A log of the receiver's output.
    pub file: Option<InputFile>,
    /// A serial port, such as `/dev/ttyUSB0` or `COM3`. The run then goes in real time, and records what comes.
    pub port: Option<String>,
    /// The port's settings.
    pub serial: Line,
    /// How often the port is looked at.
    pub step: Period,
    /// The `.recording` of a run with a `port`, which is played in place of the port.
    pub replay: Option<InputFile>,
    /// When a log's first fix happens. By default at its own time if the pipeline has a `date`, or else at the start.
    pub at: Option<Time>,
    /// Longer gaps in a log are shortened to this.
    pub max_gap: Option<Span>,
    /// How many times 1024 weeks are added to the dates, for a receiver that is in the wrong era.
    pub rollovers: i8,
    /// The map that the `vehicle` is on.
    pub map: Option<String>,
    /// The vehicle's id. By default the component's name.
    pub id: Option<String>,
    /// How far from a fix its lane may be. With 0, the vehicle is just where the fixes say.
    pub reach: Length,
    /// How long the vehicle stays without a new fix.
    pub timeout: Span,
    /// The length of the vehicle.
    pub length: Length,
    /// The width of the vehicle.
    pub width: Length,
}

impl Default for GpsConfig {
    fn default() -> Self {
        Self {
            file: None,
            port: None,
            serial: Line::default(),
            step: Period::from_millis(50),
            replay: None,
            at: None,
            max_gap: None,
            rollovers: 0,
            map: None,
            id: None,
            reach: Length(25.0),
            timeout: Span::from_nanos(5 * crate::nmea::SECOND),
            length: Length(5.0),
            width: Length(1.8),
        }
    }
}

impl GpsConfig {
    pub(crate) fn check(&self, describe: &mut Describe) {
        let is_log = self.file.is_some();
        let rules = [
            ("", is_log || self.port.is_some() || self.replay.is_some(), "it needs a `file` or a `port`"),
            ("port", !is_log || self.port.is_none(), "it reads a `file` or a `port`, not both"),
            ("replay", !is_log || self.replay.is_none(), "a `replay` stands in for a `port`, not for a `file`"),
            ("at", is_log || self.at.is_none(), "only a `file` has a time for its first fix"),
            ("max_gap", is_log || self.max_gap.is_none(), "only the gaps of a `file` can be shortened"),
            ("max_gap", self.max_gap.is_none_or(|gap| gap > Span::ZERO), "a gap must be longer than 0"),
            ("rollovers", (-2..=3).contains(&self.rollovers), "it must be from -2 to 3"),
            ("reach", (0.0..=200.0).contains(&self.reach.0), "it must be from 0 to 200m"),
            ("timeout", self.timeout > Span::ZERO, "it must be longer than 0"),
            ("length", self.length.0 > 0.0, "it must be more than 0"),
            ("width", self.width.0 > 0.0, "it must be more than 0"),
            ("map", self.map.is_some() || !describe.named_outputs().contains("vehicle"), "the `vehicle` needs a `map`"),
        ];
        for (setting, _, rule) in rules.into_iter().filter(|rule| !rule.1) {
            describe.problem(setting, Error::new(rule));
        }
        self.serial.check(describe);
    }
}
