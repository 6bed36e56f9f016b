//! What the traffic counts.

use serde::{Deserialize, Serialize};
use simbraid_engine::Value;

use super::{Arrival, Intervention};

/// Sums over the whole run. Nothing is kept of a single trip.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub(crate) requested: u64,
    pub(crate) departed: u64,
    pub(crate) arrived: u64,
    pub(crate) duration: f64,
    pub(crate) time_loss: f64,
    pub(crate) depart_delay: f64,
    pub(crate) energy: f64,
    pub(crate) co2: f64,
    pub(crate) vehicle_updates: u64,
    pub(crate) overlaps: u64,
    pub(crate) lane_changes: u64,
    pub(crate) stops: u64,
    pub(crate) rerouted: u64,
    /// How often each [`Intervention`] was made.
    pub(crate) interventions: [u64; 7],
    pub(crate) command_conflicts: u64,
    pub(crate) commands_to_departed: u64,
    pub(crate) external_skipped: u64,
}

impl Totals {
    pub(crate) fn add(&mut self, arrival: &Arrival) {
        self.arrived += 1;
        self.duration += arrival.duration;
        self.time_loss += arrival.time_loss;
        self.depart_delay += arrival.depart_delay;
        self.energy += arrival.energy;
        self.co2 += arrival.co2;
    }

    pub(crate) fn count(&mut self, intervention: Intervention) {
        self.interventions[intervention as usize] += 1;
    }

    pub(crate) fn made(&self, intervention: Intervention) -> Value {
        self.interventions[intervention as usize].into()
    }

    pub(crate) fn mean(&self, sum: f64) -> Value {
        (sum / self.arrived as f64).into()
    }
}
