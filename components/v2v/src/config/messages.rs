//! When nodes send: their beacons, and the alerts that they pass on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{DataSize, Length, Share, Span};

use super::{Checker, millis};

/// An access category of EDCA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Priority {
    /// The lowest.
    Background,
    /// The usual one.
    #[default]
    BestEffort,
    /// The second highest.
    Video,
    /// The highest.
    Voice,
}

/// When and how a node tells where it is.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Beacons {
    /// `periodic`, `cam` for the triggers of ETSI EN 302 637-2, or `none`.
    pub trigger: BeaconTrigger,
    /// The period; for `cam`, that at which the triggers are checked.
    pub every: Span,
    /// The size of each, without the headers of 802.11p.
    pub payload: DataSize,
    /// Whether a periodic one is sent at a new random time in each period, or always at the node's own.
    pub jitter: bool,
    /// `background`, `best-effort`, `video` or `voice`.
    pub priority: Priority,
    /// Whether they are sent less often as the medium gets busy.
    pub congestion_control: bool,
    /// Its states, in rising order. The defaults are those of ETSI TS 102 687, table A.1.
    pub congestion_states: Vec<CongestionState>,
}

/// How a group's beacons differ from the component's.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct GroupBeacons {
    /// As for the component.
    pub trigger: Option<BeaconTrigger>,
    /// As for the component.
    pub every: Option<Span>,
    /// As for the component.
    pub payload: Option<DataSize>,
    /// As for the component.
    pub jitter: Option<bool>,
    /// As for the component.
    pub priority: Option<Priority>,
    /// As for the component.
    pub congestion_control: Option<bool>,
    /// As for the component.
    pub congestion_states: Option<Vec<CongestionState>>,
}

impl GroupBeacons {
    pub(super) fn over(&self, common: &Beacons) -> Beacons {
        Beacons {
            trigger: self.trigger.unwrap_or(common.trigger),
            every: self.every.unwrap_or(common.every),
            payload: self.payload.unwrap_or(common.payload),
            jitter: self.jitter.unwrap_or(common.jitter),
            priority: self.priority.unwrap_or(common.priority),
            congestion_control: self.congestion_control.unwrap_or(common.congestion_control),
            congestion_states: self.congestion_states.as_ref().unwrap_or(&common.congestion_states).clone(),
        }
    }
}

/// What makes a node send a beacon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BeaconTrigger {
    /// Each period.
    Periodic,
    /// A change of 4 m, 4 degrees or 0.5 m/s, or else a second.
    Cam,
    /// Nothing.
    None,
}

/// A state of reactive congestion control.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CongestionState {
    /// The busy ratio from which it holds.
    pub from: Share,
    /// The least time between beacons.
    pub every: Span,
}

impl Default for Beacons {
    fn default() -> Self {
        let state = |(from, every)| CongestionState { from: Share(from), every: millis(every) };
        Self {
            trigger: BeaconTrigger::Periodic,
            every: millis(100),
            payload: DataSize(300.0 * 8.0),
            jitter: true,
            priority: Priority::BestEffort,
            congestion_control: false,
            congestion_states: [(0.0, 100), (0.3, 200), (0.4, 400), (0.5, 500), (0.6, 1000)].map(state).into(),
        }
    }
}

impl Beacons {
    pub(super) fn check(&self, check: &mut Checker) {
        check.period("every", self.every);
        check.payload(self.payload);
        let rises = self.congestion_states.is_sorted_by(|a, b| a.from < b.from);
        let starts_at_zero = self.congestion_states.first().is_some_and(|first| first.from.0 == 0.0);
        check.require("congestion_states", rises && starts_at_zero, "the states' `from` must start at 0, and rise");
    }
}

/// How a node passes alerts on.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Forwarding {
    /// `simple`, `adaptive`, `groove`, `contention`, `script` or `none`. Without it `script` if `forward` is
    /// connected, and otherwise `simple`.
    pub policy: Option<Policy>,
    /// The first three send once in each window of this length. Without it, 1 s.
    pub interval: Option<Span>,
    /// Whether they send at a random time in the window, or at its end. Without it, true.
    pub jitter: Option<bool>,
    /// Makes the first window short. Without it, true for `adaptive` and false for `groove`.
    pub fast_first: Option<bool>,
    /// The length of that window. Without it, 500 µs.
    pub first_window: Option<Span>,
    /// Of `adaptive`: windows grow from `interval` at `near` to `max_interval` at `far` from the origin. Without it, true.
    pub by_distance: Option<bool>,
    /// Without it, 500 m.
    pub near: Option<Length>,
    /// Without it, 2000 m.
    pub far: Option<Length>,
    /// Without it, 5 s.
    pub max_interval: Option<Span>,
    /// Of `adaptive`: windows double for each other sender heard within `load_window`, up to five times. Without it, true.
    pub by_load: Option<bool>,
    /// Without it, 5 s.
    pub load_window: Option<Span>,
    /// Of `adaptive`: a vehicle keeps quiet for `max_interval` after hearing a sender further from the origin. Without it, true.
    pub by_location: Option<bool>,
    /// Of `contention`: the wait at `max_distance` from the sender, and beyond. Without it, 1 ms.
    pub min_wait: Option<Span>,
    /// Of `contention`: the wait beside the sender. Without it, 100 ms.
    pub max_wait: Option<Span>,
    /// Of `contention`. Without it, 1000 m.
    pub max_distance: Option<Length>,
}

/// A way of passing alerts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    /// Once in each window, until the alert expires.
    Simple,
    /// The same with GrooveNet's four adaptive features.
    Adaptive,
    /// The same, but quiet for a window after hearing a sender further from the origin.
    Groove,
    /// Once, the furthest node first, unless another is heard before.
    Contention,
    /// As the answers to `forward` say.
    Script,
    /// Not at all.
    None,
}

impl Forwarding {
    /// A group's settings with the component's in their gaps, unless it has another policy.
    pub(super) fn over(&self, common: &Self) -> Self {
        macro_rules! filled {
            ($($setting:ident)*) => { Self { $($setting: self.$setting.or(common.$setting)),* } };
        }
        if self.policy.is_some_and(|own| own != common.policy.unwrap_or(Policy::Simple)) {
            return self.clone();
        }
        filled!(policy interval jitter fast_first first_window by_distance near far max_interval by_load load_window
            by_location min_wait max_wait max_distance)
    }

    pub(super) fn check(&self, check: &mut Checker) {
        macro_rules! given {
            ($($setting:ident),*) => { &[$((stringify!($setting), self.$setting.is_some())),*] };
        }
        use Policy::{Adaptive, Contention, Groove, Simple};
        let is = |policies: &[Policy]| policies.contains(&self.policy.unwrap_or(Simple));
        check.only_for("`simple`, `adaptive` and `groove`", is(&[Simple, Adaptive, Groove]), given!(interval, jitter));
        check.only_for("`adaptive` and `groove`", is(&[Adaptive, Groove]), given!(fast_first, first_window));
        let adaptive = given!(by_distance, near, far, max_interval, by_load, load_window, by_location);
        check.only_for("`policy: adaptive`", is(&[Adaptive]), adaptive);
        check.only_for("`policy: contention`", is(&[Contention]), given!(min_wait, max_wait, max_distance));
        for (setting, period) in [("interval", self.interval), ("max_interval", self.max_interval)] {
            period.into_iter().for_each(|period| check.period(setting, period));
        }
        let ((near, far), (min_wait, max_wait)) = (self.distances(), self.waits());
        check.require("far", 0.0 <= near && near <= far, "`near` must be from zero to `far`");
        check.require("max_wait", min_wait <= max_wait, "`max_wait` must not be less than `min_wait`");
        check.require("max_distance", self.max_distance.is_none_or(|it| it.0 > 0.0), "a distance must be above zero");
    }

    pub(crate) fn distances(&self) -> (f64, f64) {
        (self.near.map_or(500.0, |near| near.0), self.far.map_or(2000.0, |far| far.0))
    }

    pub(crate) fn waits(&self) -> (Span, Span) {
        (self.min_wait.unwrap_or(millis(1)), self.max_wait.unwrap_or(millis(100)))
    }
}

/// What holds for every alert.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AlertDefaults {
    /// The size of each, without the headers of 802.11p.
    pub payload: DataSize,
    /// `background`, `best-effort`, `video` or `voice`.
    pub priority: Priority,
    /// The lifetime of one that gives none.
    pub lifetime: Span,
    /// An alert has reached its destination when a node that has it is this near.
    pub arrival_distance: Length,
}

impl Default for AlertDefaults {
    fn default() -> Self {
        let (payload, arrival_distance) = (DataSize(300.0 * 8.0), Length(100.0));
        Self { payload, priority: Priority::Video, lifetime: millis(60_000), arrival_distance }
    }
}

impl AlertDefaults {
    pub(super) fn check(&self, check: &mut Checker) {
        check.payload(self.payload);
        check.period("lifetime", self.lifetime);
        check.require("arrival_distance", self.arrival_distance.0 >= 0.0, "a distance cannot be negative");
    }
}
