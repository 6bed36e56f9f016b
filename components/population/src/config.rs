//! The settings of the `population` component.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Build, Component, Config, Describe, Error, InputFile, Interface, Length, Period, Rate, Result, Share, Source, Span,
    Speed, Time, Timing, Value,
};
use simbraid_roads::RoadMap;
use simbraid_traffic::TrafficConfig;

use crate::component::Population;
use crate::metrics::METRICS;
use crate::ports;
use crate::tables::{Tables, check_sum};
use crate::vocabulary::Mode;

/// People who live on a map. Each goes between home, work, chores and leisure as its needs rise and fall, on foot
/// or by bicycle, car, taxi, bus or metro.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PopulationConfig {
    /// The name of a `road-map` component.
    pub map: String,
    /// How many persons to make up.
    pub size: Option<u32>,
    /// A CSV file of persons, in place of `size`.
    pub persons: Option<InputFile>,
    /// A GeoJSON file of polygons, each with a `district`, in place of the map's buildings.
    pub zones: Option<InputFile>,
    /// Lays out this many places by the rule for bare maps, in place of the map's buildings.
    pub places: Option<u32>,
    /// CSV files in place of the built-in tables.
    #[serde(default)]
    pub tables: TableFiles,
    /// 24 factors on the work, chore and relax curves, for the hours from 00:00. `simbraid calibrate` fits them.
    pub curve_factors: Option<Vec<f64>>,
    /// A row of the weather table: `dry`, `rain`, `storm` or `snow`.
    #[serde(default = "default_weather")]
    pub weather: String,
    /// The bus lines that are laid out by rule.
    #[serde(default)]
    pub buses: BusSettings,
    /// Bus and metro lines of your own, by name.
    #[serde(default)]
    pub lines: BTreeMap<String, LineSettings>,
    /// How many taxis there are. Without it, one for 200 persons.
    pub taxis: Option<u32>,
    /// Vehicles that cross the map from edge to edge.
    #[serde(default)]
    pub through: ThroughSettings,
    /// Events that draw a crowd and release it, by name.
    #[serde(default)]
    pub events: BTreeMap<String, EventSettings>,
    /// Hands `walk` or `bicycle` trips to the traffic too. Otherwise they take the time that the modes table gives.
    #[serde(default)]
    pub in_traffic: Vec<OwnMode>,
    /// The time between reports of `states` and `whereabouts`.
    #[serde(default = "span::<900>")]
    pub interval: Span,
}

/// A mode in which people move by their own strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OwnMode {
    /// On foot.
    Walk,
    /// By bicycle.
    Bicycle,
}

/// Each file replaces one built-in table.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TableFiles {
    /// The strata: their shares, what they own and how they like each mode.
    pub strata: Option<InputFile>,
    /// The demand indexes over the day.
    pub curves: Option<InputFile>,
    /// How long people stay, and how soon an index recovers.
    pub stays: Option<InputFile>,
    /// Which districts each stratum goes to, and how far.
    pub destinations: Option<InputFile>,
    /// What each kind of district holds, and where the rule for bare maps puts it.
    pub districts: Option<InputFile>,
    /// What each kind of building holds.
    pub uses: Option<InputFile>,
    /// The modes' speeds, and their weights by distance.
    pub modes: Option<InputFile>,
    /// What each weather does to speeds and modes.
    pub weather: Option<InputFile>,
}

/// Bus lines from west to east and from south to north.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct BusSettings {
    /// Whether there are any.
    pub generate: bool,
    /// The width of the band that each serves.
    pub spacing: Length,
    /// The distance between stops.
    pub stop_spacing: Length,
    /// The time between buses. Without it, from 5min to 2h by the persons for each kilometre of line.
    pub every: Option<Span>,
    /// The riders that a bus holds.
    pub capacity: u32,
}

impl Default for BusSettings {
    fn default() -> Self {
        let capacity = LineMode::Bus.usual_capacity();
        Self { generate: true, spacing: Length(1000.0), stop_spacing: Length(500.0), every: None, capacity }
    }
}

/// What runs on a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LineMode {
    /// Buses, in the traffic.
    #[default]
    Bus,
    /// Trains, on a straight track of their own between stops.
    Metro,
}

impl LineMode {
    pub(crate) fn usual_capacity(self) -> u32 {
        if self == Self::Bus { 80 } else { 1200 }
    }
}

/// A line and its timetable, which repeats every day.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LineSettings {
    /// What runs on it.
    #[serde(default)]
    pub mode: LineMode,
    /// Its stops in order: addresses, intersections, named places or coordinates.
    pub stops: Vec<String>,
    /// Whether it also runs from the last stop to the first, at the same times.
    #[serde(default = "yes")]
    pub both_ways: bool,
    /// The time between departures.
    #[serde(default = "span::<600>")]
    pub every: Span,
    /// The first departure of the day.
    #[serde(default = "first_departure")]
    pub first: Time,
    /// No departure is later than this.
    #[serde(default = "last_departure")]
    pub last: Time,
    /// The times of day of all departures, in place of `every`, `first` and `last`.
    #[serde(default)]
    pub departures: Vec<Time>,
    /// The riders that a vehicle holds. Without it, 80 on a bus and 1200 on the metro.
    pub capacity: Option<u32>,
    /// The speed between stops that the timetable allows for. Without it, 70% of the limits, or 50km/h on the metro.
    pub speed: Option<Speed>,
}

/// Through traffic.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ThroughSettings {
    /// How many trips a day, on average. Without it, one for 20 persons, and fewer on a map of over 16 by 16 km.
    pub trips: Option<u32>,
    /// The share of them that trucks make.
    pub trucks: Share,
    /// 24 weights, for the hours from 00:00.
    pub profile: Vec<f64>,
    /// The places where they enter and leave. Without it, the main road at the map's edge in each of 16 directions.
    pub gates: Vec<String>,
}

impl Default for ThroughSettings {
    fn default() -> Self {
        let profile = [1, 1, 1, 1, 2, 3, 5, 7, 7, 6, 5, 5, 5, 5, 6, 7, 7, 7, 6, 4, 3, 3, 2, 1].map(f64::from).into();
        Self { trips: None, trucks: Share(0.15), profile, gates: Vec::new() }
    }
}

/// An event, such as a match in a stadium.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventSettings {
    /// Where it is: an address, an intersection, a named place or coordinates.
    pub place: String,
    /// How many of the persons attend.
    pub crowd: u32,
    /// When it begins, on the run's clock.
    pub begin: Time,
    /// When the crowd is released.
    pub end: Time,
    /// The share of the crowd that comes and goes by each mode. Without it, each person chooses as usual.
    #[serde(default)]
    pub modes: BTreeMap<Mode, Share>,
    /// How fast people pass out through the gates.
    #[serde(default = "default_exit_rate")]
    pub exit_rate: Rate,
    /// Cars and taxis use every road within this distance.
    #[serde(default = "default_parking")]
    pub parking: Length,
}

fn default_weather() -> String {
    "dry".into()
}

fn yes() -> bool {
    true
}

fn span<const SECONDS: i64>() -> Span {
    Span::from_nanos(SECONDS * 1_000_000_000)
}

pub(crate) fn first_departure() -> Time {
    Time::ZERO + span::<{ 5 * 3600 }>()
}

pub(crate) fn last_departure() -> Time {
    Time::ZERO + span::<{ 23 * 3600 + 1800 }>()
}

fn default_exit_rate() -> Rate {
    Rate(60.0)
}

fn default_parking() -> Length {
    Length(500.0)
}

/// More than any city has.
pub(crate) const MOST_PERSONS: u32 = 50_000_000;

/// Reports the settings that are out of their ranges.
struct Ranges<'a, 'b>(&'a mut Describe<'b>);

impl Ranges<'_, '_> {
    fn within(&mut self, setting: &str, value: impl Into<Option<f64>>, [low, high]: [f64; 2], unit: &str) {
        if let Some(value) = value.into().filter(|value| !(low..=high).contains(value)) {
            let name = setting.rsplit('.').next().unwrap_or(setting);
            self.problem(setting, format!("`{name}` is {value}{unit}, but must be from {low} to {high}{unit}"));
        }
    }

    fn count(&mut self, setting: &str, value: impl Into<Option<u32>>, range: [u32; 2]) {
        self.within(setting, value.into().map(f64::from), range.map(f64::from), "");
    }

    fn hourly(&mut self, setting: &str, values: &[f64]) {
        if values.len() != 24 {
            self.problem(setting, format!("it has {} numbers, and needs one for each of the 24 hours", values.len()));
        } else if values.iter().any(|value| !(0.0..=1e9).contains(value)) || values.iter().all(|&value| value == 0.0) {
            self.problem(setting, "its numbers must be from 0 up, and not all 0");
        }
    }

    fn problem(&mut self, setting: &str, message: impl std::fmt::Display) {
        self.0.problem(setting, Error::new(message));
    }

    /// A bare number is seconds, and whoever writes `19` for a time of day means the hour.
    fn time_of_day(&mut self, setting: &str, time: Time) {
        let seconds = time.seconds();
        if seconds > 0.0 && seconds < 30.0 {
            let error = Error::new(format!("this is {seconds} s after midnight"));
            self.0.problem(setting, error.help("write a time of day in quotes, such as \"19:00\""));
        }
    }

    fn headway(&mut self, setting: &str, every: Span) {
        self.within(setting, every.seconds(), [10.0, 86_400.0], " s");
        if (10.0..60.0).contains(&every.seconds()) {
            self.0.warn(format!("`{setting}` is {0} s; for minutes write `{0}min`", every.seconds()));
        }
    }

    fn line(&mut self, setting: &str, line: &LineSettings) {
        let at = |key| format!("{setting}.{key}");
        if !(2..=1000).contains(&line.stops.len()) {
            self.problem(&at("stops"), "a line has from 2 to 1000 stops");
        }
        self.headway(&at("every"), line.every);
        self.time_of_day(&at("first"), line.first);
        self.time_of_day(&at("last"), line.last);
        line.departures.iter().for_each(|&time| self.time_of_day(&at("departures"), time));
        self.count(&at("capacity"), line.capacity, [1, 100_000]);
        self.within(&at("speed"), line.speed.map(|speed| speed.0), [1.0, 100.0], " m/s");
        if !(0.0..=86_400.0).contains(&(line.last - line.first).seconds()) {
            self.problem(&at("last"), "`last` must be within a day after `first`; write 00:30 as 24:30");
        }
    }

    fn event(&mut self, setting: &str, event: &EventSettings) {
        let at = |key| format!("{setting}.{key}");
        self.time_of_day(&at("begin"), event.begin);
        self.time_of_day(&at("end"), event.end);
        if event.end <= event.begin {
            self.problem(&at("end"), "an event must end after it begins; write 01:00 of the next day as 25:00");
        }
        self.within(&at("exit_rate"), event.exit_rate.0, [0.01, 1e6], "/s");
        self.within(&at("parking"), event.parking.0, [0.0, 5000.0], " m");
        if !event.modes.is_empty() {
            self.0.check(&at("modes"), check_sum("the modes", event.modes.values().map(|share| share.0).sum()));
        }
    }
}

impl PopulationConfig {
    fn check(&self, describe: &mut Describe) {
        let TableFiles { strata, curves, stays, destinations, districts, uses, modes, weather } = &self.tables;
        let files = [
            ("persons", &self.persons),
            ("zones", &self.zones),
            ("tables.strata", strata),
            ("tables.curves", curves),
            ("tables.stays", stays),
            ("tables.destinations", destinations),
            ("tables.districts", districts),
            ("tables.uses", uses),
            ("tables.modes", modes),
            ("tables.weather", weather),
        ];
        for (setting, file) in files {
            file.iter().for_each(|file| _ = describe.file(setting, file));
        }
        let mut ranges = Ranges(describe);
        if self.size.is_some() == self.persons.is_some() {
            ranges.problem("size", "a population needs either a `size` or a file of `persons`");
        }
        if self.zones.is_some() && self.places.is_some() {
            ranges.problem("places", "places come either from `zones` or by the rule, not both");
        }
        ranges.count("size", self.size, [1, MOST_PERSONS]);
        ranges.count("places", self.places, [1, 1_000_000]);
        ranges.count("taxis", self.taxis, [0, 1_000_000]);
        ranges.count("through.trips", self.through.trips, [0, MOST_PERSONS]);
        ranges.count("buses.capacity", self.buses.capacity, [1, 100_000]);
        ranges.within("buses.spacing", self.buses.spacing.0, [100.0, 1e5], " m");
        ranges.within("buses.stop_spacing", self.buses.stop_spacing.0, [100.0, 1e4], " m");
        self.buses.every.into_iter().for_each(|every| ranges.headway("buses.every", every));
        ranges.within("interval", self.interval.seconds(), [1.0, 1e9], " s");
        ranges.hourly("through.profile", &self.through.profile);
        self.curve_factors.iter().for_each(|factors| ranges.hourly("curve_factors", factors));
        self.lines.iter().for_each(|(name, line)| ranges.line(&format!("lines.{name}"), line));
        self.events.iter().for_each(|(name, event)| ranges.event(&format!("events.{name}"), event));
    }

    /// Makes the further connections with the `traffic` that `arrivals` come from, unless the pipeline has them.
    fn join_traffic(&self, describe: &mut Describe) {
        let (incoming, all) = (describe.incoming().unwrap_or_default(), describe.all::<TrafficConfig>());
        let feeds = |name: &str| incoming.iter().any(|one| one.source == format!("{name}.arrivals"));
        let Some(&(traffic, settings)) = all.iter().find(|traffic| feeds(traffic.0)) else { return };
        if settings.map != self.map {
            describe.problem("map", Error::new(format!("`{traffic}` drives on another map, `{}`", settings.map)));
        }
        for port in ["interventions", "walks"]
            .into_iter()
            .filter(|port| !describe.named_inputs().contains(port))
            .collect::<Vec<_>>()
        {
            describe.connect("", &format!("{traffic}.{port}"), port);
        }
        let has_weather = self.weather != default_weather()
            || self.tables.weather.is_some()
            || describe.named_inputs().contains("weather");
        if has_weather {
            let from = format!("{}.road_speed", describe.name());
            describe.join("weather", &from, &format!("{traffic}.speed_factor"));
        }
    }
}

impl Config for PopulationConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        describe.resource("map", &self.map, Some(RoadMap::KIND));
        self.check(describe);
        self.join_traffic(describe);
        let mut interface = Interface::new(Timing::React(Period::from_millis(1000))).source(Source::Endless);
        (interface.inputs, interface.outputs) = (ports::inputs(&self.weather), ports::outputs(&self.map));
        Some(METRICS.iter().fold(interface, |interface, (name, unit, doc, _)| interface.metric(name, unit, doc)))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Population::new(self, build)?))
    }

    /// A misspelt weather is found before the run. A faulty table is reported when the component is built.
    fn interpret(&self, input: &str, written: &Value) -> Option<Result<Value>> {
        let tables = (input == "weather").then(|| Tables::read(self))?.ok()?;
        Some(tables.weather(&written.to_string()).map(|_| written.clone()))
    }
}
