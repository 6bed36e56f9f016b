//! The settings of `v2v`, and the mistakes in them.

mod alerts;
mod channel;
mod group;
mod messages;

use std::collections::BTreeMap;

pub use alerts::{RegionSettings, ScheduledAlert, Shape};
pub use channel::{Fading, FadingModel, PathLoss, PathLossModel, Shadowing};
pub(crate) use group::{BITRATES, INPUTS, Profile, is_power};
pub use group::{Group, RoadsideReceiver};
pub use messages::{
    AlertDefaults, BeaconTrigger, Beacons, CongestionState, Forwarding, GroupBeacons, Policy, Priority,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{DataRate, Decibels, Describe, Error, Length, Power, Share, Span, Time};

/// No timer repeats more often, and no frame is larger, in bytes.
pub(crate) const SHORTEST_PERIOD: Span = Span::from_nanos(1_000_000);
pub(crate) const LARGEST_PAYLOAD: u32 = 4000;
const MOST_BINS: f64 = 1000.0;

/// Radio between the rows of any tables with positions: beacons, and alerts that are forwarded.
/// Cellular V2X is not modelled.
///
/// The settings from `model` to `gateway` hold for the nodes of no group, and for a group that does not give its own.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct V2vConfig {
    /// The name of a `road-map` component, for addresses, buildings, latitudes and longitudes.
    pub map: Option<String>,
    /// `802.11p`; `disc`, which gets every frame within its `range`; `collision`, which loses those that overlap; or `sinr`.
    pub model: Model,
    /// How far a `disc` or `collision` receiver hears. Without it, 200 m.
    pub range: Option<Length>,
    /// Whether a `collision` receiver has one channel for beacons and another for alerts.
    pub separate_channels: bool,
    /// A second `disc` or `collision` receiver, for the frames of roadside units.
    pub from_roadside: Option<RoadsideReceiver>,
    /// The power that is sent, with the antennas' gains.
    pub tx_power: Power,
    /// For 802.11p 3, 4.5, 6, 9, 12, 18, 24 or 27 Mbit/s. Without it 6 Mbit/s, and 3 Mbit/s for the other models.
    pub bitrate: Option<DataRate>,
    /// The least power of a frame that 802.11p tries to receive.
    pub sensitivity: Power,
    /// The least sum of signals at which 802.11p finds the medium busy.
    pub carrier_sense: Power,
    /// How much noise the receiver adds to that of 290 K.
    pub noise_figure: Decibels,
    /// The least ratio to noise and interference at which 802.11p detects a preamble, and `sinr` reads a bit.
    pub min_sinr: Decibels,
    /// The share of a frame that may be corrupt when `sinr` receives it.
    pub max_corrupt: Share,
    /// When and how nodes tell where they are.
    pub beacons: Beacons,
    /// How nodes pass alerts on.
    pub forwarding: Forwarding,
    /// Whether vehicles exchange frames with roadside units.
    pub gateway: bool,
    /// The share of the nodes that have a radio. Those of a smaller share are among those of a larger one.
    pub equipped: Share,
    /// Nodes with settings of their own, by name. A table that is connected to that name joins the group.
    pub groups: BTreeMap<String, Group>,
    /// How power falls with distance.
    pub path_loss: PathLoss,
    /// How it varies from frame to frame and between receivers.
    pub fading: Fading,
    /// Losses in the map's buildings, or in `walls`; `{}` takes the usual ones.
    pub shadowing: Option<Shadowing>,
    /// A weaker signal does not even interfere.
    pub weakest: Power,
    /// Alerts to send at set times.
    pub alerts: Vec<ScheduledAlert>,
    /// What holds for every alert.
    pub alert: AlertDefaults,
    /// How long after its last beacon a node still counts as a neighbour, up to 10 s.
    pub neighbour_timeout: Span,
    /// What the statistics cover.
    pub measure: Measure,
}

/// How a node gets on the air, and which frames it receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    /// Every frame from within its range arrives.
    Disc,
    /// The same, but frames that overlap on one channel are lost.
    Collision,
    /// Carrier sense, EDCA backoff, interference and frame errors.
    #[serde(rename = "802.11p")]
    Wifi,
    /// No carrier sense. A frame arrives unless too much of it is below a ratio to noise and interference.
    Sinr,
}

impl Model {
    pub(crate) fn is_disc(self) -> bool {
        matches!(self, Self::Disc | Self::Collision)
    }
}

/// What the statistics cover.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Measure {
    /// The time between rows of `spread`, `neighbours` and `neighbour_table`.
    pub every: Span,
    /// The width of the bins of `delivery`.
    pub bin: Length,
    /// Where the last bin ends.
    pub max_distance: Length,
    /// Leaves earlier frames and busy time out of `delivery` and the ratios and means.
    pub from: Option<Time>,
    /// Likewise those from this time on.
    pub until: Option<Time>,
    /// Likewise those of nodes outside this region, such as at the edge of the map.
    pub region: Option<RegionSettings>,
}

impl Default for Measure {
    fn default() -> Self {
        Self {
            every: millis(1000),
            bin: Length(50.0),
            max_distance: Length(1000.0),
            from: None,
            until: None,
            region: None,
        }
    }
}

impl Default for V2vConfig {
    fn default() -> Self {
        let power = |text: &str| text.parse().expect("the default is a power");
        Self {
            map: None,
            model: Model::Wifi,
            range: None,
            separate_channels: false,
            from_roadside: None,
            tx_power: power("20dBm"),
            bitrate: None,
            sensitivity: power("-85dBm"),
            carrier_sense: power("-85.01dBm"),
            noise_figure: Decibels(9.0),
            min_sinr: Decibels(4.0),
            max_corrupt: Share(0.0),
            beacons: Beacons::default(),
            forwarding: Forwarding::default(),
            gateway: true,
            equipped: Share(1.0),
            groups: BTreeMap::new(),
            path_loss: PathLoss::default(),
            fading: Fading::default(),
            shadowing: None,
            weakest: power("-104.01dBm"),
            alerts: Vec::new(),
            alert: AlertDefaults::default(),
            neighbour_timeout: millis(1100),
            measure: Measure::default(),
        }
    }
}

const fn millis(count: i64) -> Span {
    Span::from_nanos(count * 1_000_000)
}

/// Reports mistakes in the settings under one key.
pub(crate) struct Checker<'a, 'd> {
    describe: &'a mut Describe<'d>,
    prefix: String,
}

impl<'a, 'd> Checker<'a, 'd> {
    pub(crate) fn new(describe: &'a mut Describe<'d>) -> Self {
        Self { describe, prefix: String::new() }
    }

    fn under(&mut self, key: impl std::fmt::Display) -> Checker<'_, 'd> {
        Checker { prefix: format!("{}{key}.", self.prefix), describe: self.describe }
    }

    fn require(&mut self, setting: &str, holds: bool, rule: impl std::fmt::Display) {
        if !holds {
            self.describe.problem(format!("{}{setting}", self.prefix).trim_end_matches('.'), Error::new(rule));
        }
    }

    /// Refuses settings that are given though they would do nothing.
    fn only_for(&mut self, owner: &str, applies: bool, settings: &[(&str, bool)]) {
        for (setting, is_given) in settings {
            self.require(setting, applies || !is_given, format_args!("`{setting}` is only for {owner}"));
        }
    }

    fn period(&mut self, setting: &str, period: Span) {
        self.require(
            setting,
            period >= SHORTEST_PERIOD,
            format_args!("`{setting}` must be at least {SHORTEST_PERIOD}"),
        );
    }

    fn payload(&mut self, payload: simbraid_engine::DataSize) {
        let holds = payload.0 % 8.0 == 0.0 && (1.0..=LARGEST_PAYLOAD.into()).contains(&(payload.0 / 8.0));
        self.require("payload", holds, format_args!("a payload is whole bytes, from 1B to {LARGEST_PAYLOAD}B"));
    }
}

impl V2vConfig {
    pub(crate) fn check(&self, check: &mut Checker) {
        self.check_groups(check);
        self.path_loss.check(&mut check.under("path_loss"));
        self.fading.check(&mut check.under("fading"));
        if let Some(shadowing) = &self.shadowing {
            check.require(
                "shadowing",
                shadowing.per_wall.0.min(shadowing.per_metre.0) >= 0.0,
                "a loss cannot be negative",
            );
        }
        check.require("weakest", self.weakest.0 > 0.0, "a power must be above zero");
        self.alert.check(&mut check.under("alert"));
        for (number, alert) in self.alerts.iter().enumerate() {
            alert.check(&mut check.under(format_args!("alerts.{number}")));
        }
        let is_remembered = self.neighbour_timeout > Span::ZERO && self.neighbour_timeout <= MEMORY;
        check.require("neighbour_timeout", is_remembered, "the timeout must be above zero, and at most 10s");
        let (Measure { every, bin, max_distance, from, until, region }, mut check) =
            (&self.measure, check.under("measure"));
        check.period("every", *every);
        let has_bins = bin.0 > 0.0 && (1.0..=MOST_BINS).contains(&(max_distance.0 / bin.0));
        check.require("bin", has_bins, format_args!("`max_distance` must hold from 1 to {MOST_BINS} bins"));
        check.require("until", until.is_none() || from < until, "`until` must be after `from`");
        if let Some(region) = region {
            region.check(false, &mut check.under("region"));
        }
    }
}

/// A node that has not been heard for longer is met anew, and the time between is no gap.
pub(crate) const MEMORY: Span = Span::from_nanos(10_000_000_000);
