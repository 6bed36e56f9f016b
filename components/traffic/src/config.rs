//! The settings of the `traffic` component.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Acceleration, Describe, Error, InputFile, Length, Mass, Period, Span, Speed};
use simbraid_roads::VehicleClass;

use crate::vehicle_type::{Drive, Model, VehicleType};

/// In a shorter step a car's movement would be lost in the rounding of its position, and in a longer one
/// drivers could not react within the gap that they keep.
const STEPS: std::ops::RangeInclusive<f64> = 0.01..=1.0;
/// The types that need no declaring. The first is the default.
const USUAL_TYPES: [(&str, VehicleClass); 7] = [
    ("car", VehicleClass::Car),
    ("bus", VehicleClass::Bus),
    ("truck", VehicleClass::Truck),
    ("taxi", VehicleClass::Taxi),
    ("motorcycle", VehicleClass::Motorcycle),
    ("bicycle", VehicleClass::Bicycle),
    ("pedestrian", VehicleClass::Pedestrian),
];

/// Vehicles on a road map, each with its own route. They follow each other, change lanes, obey
/// signals, give way, halt at stops, and find ways round closures and jams.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrafficConfig {
    /// The name of a `road-map` component.
    pub map: String,
    /// The time between updates of the vehicles, from `10ms` to `1s`.
    #[serde(default = "default_step")]
    pub step: Period,
    /// How drivers pick their speeds, unless their type says otherwise.
    #[serde(default)]
    pub model: Model,
    /// Vehicle types by name. `car`, `bus`, `truck`, `taxi`, `motorcycle`, `bicycle` and `pedestrian` exist already, and can be changed.
    #[serde(default)]
    pub types: BTreeMap<String, TypeSettings>,
    /// SUMO's additional and route files, with vehicles, flows, people and loops.
    #[serde(default)]
    pub routes: Vec<InputFile>,
    /// Makes routes go by the current travel times, and drivers look for faster ones.
    #[serde(default)]
    pub rerouting: Option<Rerouting>,
    /// Loops in the road, by name. They report to the `detectors` output.
    #[serde(default)]
    pub detectors: BTreeMap<String, DetectorSettings>,
    /// The time that each report of `roads` and `detectors` covers.
    #[serde(default = "default_interval")]
    pub interval: Span,
    /// How long a vehicle stands first in its lane before it is teleported, or `never`.
    #[serde(default = "default_patience")]
    pub teleport_after: Patience,
    /// A trip that has found no room to depart for this long is cancelled.
    #[serde(default)]
    pub max_depart_delay: Option<Span>,
    /// Cancels a trip or walk that has no route, which otherwise fails the run.
    #[serde(default)]
    pub skip_unroutable: bool,
}

/// A duration, or `never`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a duration, such as 300s, or `never`")]
pub enum Patience {
    /// This long.
    For(Span),
    /// Without end.
    Endless(Never),
}

/// The word `never`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Never {
    /// Never.
    Never,
}

/// Which drivers look for a faster route, and how often.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Rerouting {
    /// The time between a driver's searches.
    pub every: Span,
    /// The share of the drivers, from 0 to 1.
    pub share: f64,
}

impl Default for Rerouting {
    fn default() -> Self {
        Self { every: default_interval(), share: 1.0 }
    }
}

/// Where a loop lies.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DetectorSettings {
    /// Its road, or an address or coordinates.
    pub road: String,
    /// Its lane, from 0 at the kerb. Without it, it spans them all.
    #[serde(default)]
    pub lane: Option<u8>,
    /// Its distance from the road's start or, if negative, from the end. Without it, it lies at the address or in the middle.
    #[serde(default)]
    pub position: Option<Length>,
}

/// How a vehicle type differs from the usual one of its class.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TypeSettings {
    /// Decides which lanes it may use, and its other defaults. Without it, a new type is a car.
    pub class: Option<VehicleClass>,
    /// How its drivers pick their speeds.
    pub model: Option<Model>,
    /// The length of its body.
    pub length: Option<Length>,
    /// The width of its body.
    pub width: Option<Length>,
    /// The gap to a standing leader.
    pub min_gap: Option<Length>,
    /// Its greatest acceleration.
    pub acceleration: Option<Acceleration>,
    /// Its firm but ordinary deceleration.
    pub deceleration: Option<Acceleration>,
    /// The time gap that its drivers keep.
    pub headway: Option<Span>,
    /// How much they dawdle, from 0 to 1.
    pub imperfection: Option<f32>,
    /// The speed that it cannot exceed.
    pub max_speed: Option<Speed>,
    /// The share of the limit that its drivers want, on average.
    pub speed_factor: Option<f32>,
    /// The standard deviation of that share.
    pub speed_deviation: Option<f32>,
    /// How keen they are to overtake: 1 is usual and 0 is never.
    pub overtaking: Option<f32>,
    /// Its mass, laden.
    pub mass: Option<Mass>,
    /// Its frontal area times its drag coefficient, in square metres.
    pub drag_area: Option<f32>,
    /// Where its energy comes from.
    pub drive: Option<Drive>,
}

fn default_step() -> Period {
    Period::from_millis(500)
}

fn default_interval() -> Span {
    Span::from_nanos(60_000_000_000)
}

fn default_patience() -> Patience {
    Patience::For(Span::from_nanos(300_000_000_000))
}

impl TypeSettings {
    /// Changes `kind` as these settings say. Each value out of its range is a problem with its setting.
    fn apply(&self, kind: &mut VehicleType, mut problem: impl FnMut(&str, Error)) {
        kind.drive = self.drive.unwrap_or(kind.drive);
        let given = [
            ("length", self.length.map(|it| it.0), &mut kind.length, [0.1, 2000.0]),
            ("width", self.width.map(|it| it.0), &mut kind.width, [0.1, 10.0]),
            ("min_gap", self.min_gap.map(|it| it.0), &mut kind.min_gap, [0.0, 100.0]),
            ("acceleration", self.acceleration.map(|it| it.0), &mut kind.acceleration, [0.05, 100.0]),
            ("deceleration", self.deceleration.map(|it| it.0), &mut kind.deceleration, [0.05, 100.0]),
            ("headway", self.headway.map(Span::seconds), &mut kind.headway, [0.01, 60.0]),
            ("imperfection", self.imperfection.map(f64::from), &mut kind.imperfection, [0.0, 1.0]),
            ("max_speed", self.max_speed.map(|it| it.0), &mut kind.max_speed, [0.2, 200.0]),
            ("speed_factor", self.speed_factor.map(f64::from), &mut kind.speed_factor.mean, [0.2, 2.0]),
            ("speed_deviation", self.speed_deviation.map(f64::from), &mut kind.speed_factor.deviation, [0.0, 1.0]),
            ("overtaking", self.overtaking.map(f64::from), &mut kind.eagerness.speed_gain, [0.0, 100.0]),
            ("mass", self.mass.map(|it| it.0), &mut kind.mass, [1.0, 1e8]),
            ("drag_area", self.drag_area.map(f64::from), &mut kind.drag_area, [0.0, 100.0]),
        ];
        for (name, value, field, [low, high]) in given {
            match value.map(|value| value as f32) {
                Some(value) if (low..=high).contains(&value) => *field = value,
                Some(value) => problem(
                    name,
                    Error::new(format!("`{name}` is {value}, but must be from {low} to {high}, in SI units")),
                ),
                None => {}
            }
        }
    }
}

impl TrafficConfig {
    /// Traffic on the named map, with every other setting at its default.
    pub fn on(map: &str) -> Self {
        let (model, types, routes, rerouting, detectors, max_depart_delay) = Default::default();
        let (step, interval, teleport_after) = (default_step(), default_interval(), default_patience());
        Self {
            map: map.into(),
            step,
            model,
            types,
            routes,
            rerouting,
            detectors,
            interval,
            teleport_after,
            max_depart_delay,
            skip_unroutable: false,
        }
    }

    /// The usual types and those of the settings. Each mistake is a `problem` with its setting.
    pub(crate) fn vehicle_types(&self, mut problem: impl FnMut(&str, Error)) -> Vec<VehicleType> {
        let added = self.types.keys().filter(|name| USUAL_TYPES.iter().all(|usual| usual.0 != *name));
        let names = USUAL_TYPES.into_iter().chain(added.map(|name| (name.as_str(), VehicleClass::Car)));
        let declare = |(name, class): (&str, VehicleClass)| {
            let settings = self.types.get(name).cloned().unwrap_or_default();
            let usual = VehicleType::usual(name.into(), settings.class.unwrap_or(class));
            let mut kind = usual.with_model(settings.model.unwrap_or(self.model));
            settings.apply(&mut kind, |setting, error| problem(&format!("types.{name}.{setting}"), error));
            kind
        };
        names.map(declare).collect()
    }

    pub(crate) fn check(&self, describe: &mut Describe) {
        if !STEPS.contains(&self.step.seconds()) {
            let error = Error::new(format!("the step is {}, but must be from 10ms to 1s", self.step));
            describe.problem("step", error.help("drivers keep a gap of one second, and must react within it"));
        }
        let types = self.vehicle_types(|setting, error| describe.problem(setting, error));
        if self.step.seconds() != 1.0 && types.iter().any(|kind| kind.model == Model::Automaton) {
            describe.problem("step", Error::new("the automaton moves once a second").help("set `step: 1s`"));
        }
        let patience = if let Patience::For(patience) = self.teleport_after { Some(patience) } else { None };
        let periods = [
            ("interval", Some(self.interval)),
            ("rerouting.every", self.rerouting.map(|it| it.every)),
            ("teleport_after", patience),
        ];
        for (setting, _) in
            periods.into_iter().filter(|period| period.1.is_some_and(|period| period.seconds() < self.step.seconds()))
        {
            describe.problem(setting, Error::new(format!("`{setting}` must be at least the step, {}", self.step)));
        }
        if self.rerouting.is_some_and(|rerouting| !(0.0..=1.0).contains(&rerouting.share)) {
            describe.problem("rerouting.share", Error::new("a share must be from 0 to 1"));
        }
    }
}
