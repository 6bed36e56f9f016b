//! The settings of the `population` component.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{InputFile, Length, Rate, Share, Span, Speed, Time};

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

pub(crate) fn default_weather() -> String {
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
