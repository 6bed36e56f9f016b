//! Groups of nodes, and the settings that hold for each.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{DataRate, Decibels, Length, Power, Share, Text};

use super::{Beacons, Checker, Forwarding, GroupBeacons, Model, V2vConfig};
use crate::air::ofdm;
use crate::propagation::FARTHEST;

/// The slowest and the fastest that a disc may send, in bits per second.
pub(crate) const BITRATES: std::ops::RangeInclusive<f64> = 5e4..=1e10;

/// Nodes with settings of their own. A setting that is left out is the component's.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Group {
    /// The ids of its nodes. One that ends in `*` stands for all that begin so.
    pub ids: Vec<String>,
    /// The share of the other equipped nodes that it takes.
    pub share: Option<Share>,
    /// Nodes that stand still, each with its id and its position.
    pub places: BTreeMap<String, String>,
    /// Whether its nodes are roadside units. Without it, whether it has `places`.
    pub roadside: Option<bool>,
    /// The share of those from its `ids` and its tables that have a radio. Without it, all.
    pub equipped: Option<Share>,
    /// As for the component.
    pub model: Option<Model>,
    /// As for the component.
    pub range: Option<Length>,
    /// As for the component.
    pub separate_channels: Option<bool>,
    /// As for the component.
    pub from_roadside: Option<RoadsideReceiver>,
    /// As for the component.
    pub tx_power: Option<Power>,
    /// As for the component.
    pub bitrate: Option<DataRate>,
    /// As for the component.
    pub sensitivity: Option<Power>,
    /// As for the component.
    pub carrier_sense: Option<Power>,
    /// As for the component.
    pub noise_figure: Option<Decibels>,
    /// As for the component.
    pub min_sinr: Option<Decibels>,
    /// As for the component.
    pub max_corrupt: Option<Share>,
    /// As for the component.
    pub beacons: Option<GroupBeacons>,
    /// As for the component. With another `policy` it takes none of the component's.
    pub forwarding: Option<Forwarding>,
    /// As for the component.
    pub gateway: Option<bool>,
}

/// A receiver for the frames of roadside units, on channels of its own.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RoadsideReceiver {
    /// `disc` or `collision`.
    pub model: Model,
    /// How far it hears.
    pub range: Length,
}

/// All the settings of one group.
pub(crate) struct Profile {
    pub name: Text,
    pub roadside: bool,
    pub model: Model,
    pub range: Length,
    pub separate_channels: bool,
    pub from_roadside: Option<RoadsideReceiver>,
    pub tx_power: Power,
    pub bitrate: DataRate,
    pub sensitivity: Power,
    pub carrier_sense: Power,
    pub noise_figure: Decibels,
    pub min_sinr: Decibels,
    pub max_corrupt: Share,
    pub beacons: Beacons,
    pub forwarding: Forwarding,
    pub gateway: bool,
}

impl V2vConfig {
    /// That of the nodes without a group, and then each group's.
    pub(crate) fn profiles(&self) -> Vec<Profile> {
        let own = self.groups.iter().map(|(name, group)| self.profile(name, group));
        [self.profile("", &Group::default())].into_iter().chain(own).collect()
    }

    fn profile(&self, name: &str, group: &Group) -> Profile {
        let model = group.model.unwrap_or(self.model);
        Profile {
            name: name.into(),
            roadside: group.roadside.unwrap_or(!group.places.is_empty()),
            model,
            range: group.range.or(self.range).unwrap_or(Length(200.0)),
            separate_channels: group.separate_channels.unwrap_or(self.separate_channels),
            from_roadside: group.from_roadside.or(self.from_roadside),
            tx_power: group.tx_power.unwrap_or(self.tx_power),
            bitrate: group.bitrate.or(self.bitrate).unwrap_or(DataRate(if model == Model::Wifi { 6e6 } else { 3e6 })),
            sensitivity: group.sensitivity.unwrap_or(self.sensitivity),
            carrier_sense: group.carrier_sense.unwrap_or(self.carrier_sense),
            noise_figure: group.noise_figure.unwrap_or(self.noise_figure),
            min_sinr: group.min_sinr.unwrap_or(self.min_sinr),
            max_corrupt: group.max_corrupt.unwrap_or(self.max_corrupt),
            beacons: group.beacons.clone().unwrap_or_default().over(&self.beacons),
            forwarding: group.forwarding.clone().unwrap_or_default().over(&self.forwarding),
            gateway: group.gateway.unwrap_or(self.gateway),
        }
    }

    pub(super) fn check_groups(&self, check: &mut Checker) {
        let profiles = self.profiles();
        let has_discs = profiles.iter().any(|profile| profile.model.is_disc());
        let has_sinr = profiles.iter().any(|profile| profile.model == Model::Sinr);
        check.only_for("`sinr`", has_sinr, &[("max_corrupt", profiles.iter().any(|it| it.max_corrupt.0 > 0.0))]);
        check.only_for(
            "`disc` and `collision`, since the others go by power",
            has_discs,
            &[("range", self.range.is_some())],
        );
        self.beacons.check(&mut check.under("beacons"));
        self.forwarding.check(&mut check.under("forwarding"));
        let common: Vec<_> = profiles[0].mistakes(self.weakest).collect();
        common.iter().for_each(|(setting, rule)| check.require(setting, false, rule));
        let shares: f64 = self.groups.values().filter_map(|group| group.share).map(|share| share.0).sum();
        check.require("groups", shares < 1.0 + 1e-9, "the groups' shares add up to more than 1");
        for ((name, group), profile) in self.groups.iter().zip(&profiles[1..]) {
            let mut check = check.under(format_args!("groups.{name}"));
            let is_free = !name.is_empty() && !INPUTS.contains(&name.as_str());
            check.require("", is_free, format_args!("a group cannot be named `{name}`, like an input"));
            let is_fed = check.describe.named_inputs().contains(name.as_str());
            let has_nodes = is_fed || !group.ids.is_empty() || group.share.is_some() || !group.places.is_empty();
            check.require(
                "",
                has_nodes,
                format_args!("the group needs `ids`, `share`, `places`, or a table connected to `{name}`"),
            );
            let of_discs = [("range", group.range.is_some()), ("from_roadside", group.from_roadside.is_some())];
            check.only_for("`disc` and `collision`, since the others go by power", profile.model.is_disc(), &of_discs);
            group.beacons.iter().for_each(|_| profile.beacons.check(&mut check.under("beacons")));
            group.forwarding.iter().for_each(|_| profile.forwarding.check(&mut check.under("forwarding")));
            let own = profile.mistakes(self.weakest).filter(|mistake| !common.contains(mistake));
            own.for_each(|(setting, rule)| check.require(setting, false, rule));
        }
    }
}

impl Profile {
    fn mistakes(&self, weakest: Power) -> impl Iterator<Item = (&'static str, &'static str)> {
        let (is_wifi, is_range) = (self.model == Model::Wifi, |range: Length| range.0 > 1.0 && range.0 < FARTHEST);
        let is_disc = |own: RoadsideReceiver| own.model.is_disc() && is_range(own.range);
        let rules = [
            ("range", is_range(self.range), "a range must be above 1m and below 1000km"),
            (
                "from_roadside",
                self.from_roadside.is_none_or(is_disc),
                "it needs `disc` or `collision`, and a range above 1m",
            ),
            ("tx_power", is_power(self.tx_power.0), "the power must be from -60dBm to 60dBm"),
            (
                "bitrate",
                !is_wifi || ofdm::has_rate(self.bitrate.0),
                "802.11p sends 3, 4.5, 6, 9, 12, 18, 24 or 27 Mbit/s",
            ),
            (
                "bitrate",
                is_wifi || BITRATES.contains(&self.bitrate.0),
                "the bit rate must be from 50kbit/s to 10Gbit/s",
            ),
            ("sensitivity", self.sensitivity >= weakest, "it is below `weakest`, so lower that too"),
            ("carrier_sense", self.carrier_sense >= weakest, "it is below `weakest`, so lower that too"),
            ("sensitivity", self.sensitivity.0 <= 1e-3, "it must be below 0dBm, such as -85dBm"),
            ("carrier_sense", self.carrier_sense.0 <= 1e-3, "it must be below 0dBm, such as -85dBm"),
            ("noise_figure", self.noise_figure.0 >= 0.0, "a noise figure cannot be negative"),
        ];
        rules.into_iter().filter(|rule| !rule.1).map(|(setting, _, rule)| (setting, rule))
    }
}

/// Whether a node may send with this many watts.
pub(crate) fn is_power(watts: f64) -> bool {
    (0.999e-9..=1.001e3).contains(&watts)
}

/// Groups cannot have these names.
pub(crate) const INPUTS: [&str; 6] = ["nodes", "send", "transmit", "walls", "remote", "from_air"];
