//! The settings of what a robot carries. The defaults of `differential` and `sonar` follow the Maheshdas paper and the
//! SRF04's data sheet where those give a figure.

use std::f64::consts::TAU;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Acceleration, Angle, Current, Energy, Length, Period, Power, Share, Span, Speed, TurnAcceleration, TurnRate,
    Voltage,
};

use super::Rule;

/// How long the SRF04 waits for an echo.
const ECHO_TIMEOUT: Span = Span::from_nanos(36_000_000);

/// A means of locomotion.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Drive {
    /// `ideal` or `differential`.
    pub model: DriveModel,
    /// The most that it drives at; of `differential`, the most for either wheel.
    pub speed: Speed,
    /// The distance between the wheels of `differential`. Without it, the robot's diameter.
    pub wheel_base: Option<Length>,
    /// The most that it turns at. Without it, `ideal` turns at once, and `differential` as its wheels allow.
    pub turn_rate: Option<TurnRate>,
    /// The most that its speed changes under `steer`. Without it, at once.
    pub acceleration: Option<Acceleration>,
    /// Likewise its rate of turning.
    pub turn_acceleration: Option<TurnAcceleration>,
    /// The most by which it is off, in distance and in angle. Without it, 5% for `differential`.
    pub error: Option<Share>,
    /// What each of its two motors draws while it moves. Without it, 200 mA for `differential`.
    pub motor_current: Option<Current>,
    /// That of its motors.
    pub voltage: Voltage,
    /// Whether the decision port `locomotion` says what each command really does.
    pub scripted: bool,
}

/// A kind of drive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DriveModel {
    /// Exact and free, with instant turns.
    #[default]
    Ideal,
    /// Two wheels.
    Differential,
}

impl Default for Drive {
    fn default() -> Self {
        let (model, wheel_base, turn_rate, acceleration, turn_acceleration, error, motor_current, scripted) =
            Default::default();
        let (speed, voltage) = (Speed(0.1), Voltage(6.0));
        Self {
            model,
            speed,
            wheel_base,
            turn_rate,
            acceleration,
            turn_acceleration,
            error,
            motor_current,
            voltage,
            scripted,
        }
    }
}

impl Drive {
    pub(super) fn rules(&self) -> [Rule; 9] {
        const POSITIVE: &str = "it must be above zero";
        [
            ("speed", (1e-6..=1e3).contains(&self.speed.0), "a speed must be above zero, and at most 1000m/s"),
            (
                "wheel_base",
                self.wheel_base.is_none() || self.model == DriveModel::Differential,
                "only `differential` has wheels",
            ),
            ("wheel_base", self.wheel_base.is_none_or(|it| it.0 > 0.0), POSITIVE),
            ("turn_rate", self.turn_rate.is_none_or(|it| it.0 >= 1e-6), POSITIVE),
            ("acceleration", self.acceleration.is_none_or(|it| it.0 > 0.0), POSITIVE),
            ("turn_acceleration", self.turn_acceleration.is_none_or(|it| it.0 > 0.0), POSITIVE),
            ("error", self.error.is_none_or(|it| it.0 <= 0.9), "an error is at most 90%"),
            ("motor_current", self.motor_current.is_none_or(|it| it.0 >= 0.0), "a current cannot be negative"),
            ("voltage", self.voltage.0 > 0.0, POSITIVE),
        ]
    }
}

/// A sensor.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Sensor {
    /// `ideal`, `sonar`, `rays` or `point`.
    pub model: SensorModel,
    /// How far it reaches. Without it, 6 m for `ideal` and 3 m for the others.
    pub range: Option<Length>,
    /// The way that it faces, counter-clockwise from the robot's front. A sonar is on the rim there.
    pub offset: Angle,
    /// The angle that `ideal` and `rays` cover. Without it, all round.
    pub field_of_view: Option<Angle>,
    /// The number of `rays`. Without it, 8.
    pub count: Option<u16>,
    /// What `ideal` detects: `robots`, `targets` or the names of groups. Without it, all robots.
    pub detects: Option<Vec<String>>,
    /// Whether `ideal` also tells each one's `number`.
    pub identifies: bool,
    /// The most by which a range is off, drawn evenly. Without it, 5% for `sonar`.
    pub error: Option<Share>,
    /// How long a measurement takes. Without it, 10 ms; a sonar's takes as long as its echo.
    pub time: Option<Span>,
    /// What it draws meanwhile. Without it, 150 mW for `sonar` and 10 mW for the others.
    pub power: Option<Power>,
    /// The time between its own measurements, which is a multiple of the step; 0 for none. Without it, never for `ideal`, and else as often as it can.
    pub every: Option<Span>,
    /// Whether the decision port `sensing` says what it reads, as it always does for `point`.
    pub scripted: bool,
}

/// A kind of sensor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SensorModel {
    /// The range and bearing of each robot or target that no obstacle hides.
    #[default]
    Ideal,
    /// Devantech's SRF04: the range of the first echo in its beam.
    Sonar,
    /// The free distance along each of several rays.
    Rays,
    /// One value that a script gives for the robot's place, such as a brightness.
    Point,
}

impl Sensor {
    /// The longest that a measurement takes.
    pub(crate) fn time(&self) -> Span {
        self.time.unwrap_or(if self.model == SensorModel::Sonar { ECHO_TIMEOUT } else { Span::from_nanos(10_000_000) })
    }

    /// The steps between its own measurements, if it makes any.
    pub(crate) fn steps(&self, step: Period) -> Option<u64> {
        match self.every {
            Some(Span::ZERO) => None,
            Some(every) => Some(((every.seconds() / step.seconds()).round() as u64).max(1)),
            None if self.model == SensorModel::Ideal => None,
            None => Some(step.last_tick(Span::from_nanos((self.time().nanos() - 1).max(0))) + 1),
        }
    }

    /// The number of its values in a table.
    pub(crate) fn width(&self) -> usize {
        if self.model == SensorModel::Rays { self.count.unwrap_or(8).into() } else { 1 }
    }

    pub(super) fn rules(&self, step: Period) -> [Rule; 12] {
        let is = |model| self.model == model;
        let period = self.steps(step).map(|steps| step.tick(steps));
        let is_whole = self.every.zip(period).is_none_or(|(every, period)| (every.nanos() - period.nanos()).abs() <= 1);
        [
            ("range", self.range.is_none_or(|it| it.0 > 0.0), "it must be above zero"),
            (
                "range",
                !is(SensorModel::Sonar) || self.range.is_none_or(|it| (0.03..=6.0).contains(&it.0)),
                "a sonar's range is from 3cm to 6m",
            ),
            (
                "field_of_view",
                self.field_of_view.is_none() || is(SensorModel::Ideal) || is(SensorModel::Rays),
                "it is only for `ideal` and `rays`",
            ),
            (
                "field_of_view",
                self.field_of_view.is_none_or(|it| (0.0..=TAU + 1e-9).contains(&it.0)),
                "it is from 0deg to 360deg",
            ),
            ("count", self.count.is_none() || is(SensorModel::Rays), "it is only for `rays`"),
            ("count", (1..=1440).contains(&self.width()), "there are 1 to 1440 rays"),
            (
                "detects",
                self.detects.is_none() || is(SensorModel::Ideal),
                "it is only for `ideal`; the others meet every body and wall",
            ),
            ("identifies", !self.identifies || is(SensorModel::Ideal), "it is only for `ideal`"),
            (
                "time",
                self.time().nanos() >= 100_000 && !(self.time.is_some() && is(SensorModel::Sonar)),
                "a time is at least 100us, and a sonar's is that of its echo",
            ),
            ("power", self.power.is_none_or(|it| it.0 >= 0.0), "a power cannot be negative"),
            ("every", is_whole, "it must be a whole number of the swarm's steps"),
            ("every", period.is_none_or(|period| period >= self.time()), "it is shorter than a measurement's `time`"),
        ]
    }
}

/// What a radio costs. All else is set on its `v2v` component.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Radio {
    /// What it draws while it sends.
    pub send_power: Power,
    /// What it draws during a packet that it receives.
    pub receive_power: Power,
}

impl Default for Radio {
    fn default() -> Self {
        Self { send_power: Power(0.1), receive_power: Power(0.05) }
    }
}

impl Radio {
    pub(super) fn rules(&self) -> [Rule; 1] {
        [("", self.send_power.0.min(self.receive_power.0) >= 0.0, "a power cannot be negative")]
    }
}

/// A store of energy, at a constant voltage.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Battery {
    /// What it holds at the start.
    pub capacity: Energy,
    /// The share of that at which the robot dies.
    #[serde(default)]
    pub threshold: Share,
}

impl Battery {
    pub(super) fn rules(&self) -> [Rule; 2] {
        [
            ("capacity", self.capacity.0 > 0.0, "it must be above zero"),
            ("threshold", self.threshold.0 < 1.0, "it must be below 100%"),
        ]
    }
}
