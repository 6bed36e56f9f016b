//! What `traffic` counts, and the metrics that it reports.

use serde::{Deserialize, Serialize};
use simbraid_engine::Value;

use crate::world::{Arrival, World};

/// Sums over the whole run. Nothing is kept of a single trip.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub(crate) requested: u64,
    pub(crate) departed: u64,
    arrived: u64,
    duration: f64,
    time_loss: f64,
    depart_delay: f64,
    pub(crate) vehicle_updates: u64,
    pub(crate) overlaps: u64,
    pub(crate) teleports: u64,
    pub(crate) diverted: u64,
    pub(crate) lane_changes: u64,
    pub(crate) rerouted: u64,
    pub(crate) cut_short: u64,
    pub(crate) moved_starts: u64,
    pub(crate) cancelled: u64,
    pub(crate) command_conflicts: u64,
    pub(crate) commands_to_departed: u64,
}

impl Totals {
    pub(crate) fn add(&mut self, arrival: &Arrival) {
        self.arrived += 1;
        self.duration += arrival.duration;
        self.time_loss += arrival.time_loss;
        self.depart_delay += arrival.depart_delay;
    }

    fn mean(&self, sum: f64) -> Value {
        (sum / self.arrived as f64).into()
    }
}

/// A metric's name, unit and meaning, and how to read it.
pub(crate) type Metric = (&'static str, &'static str, &'static str, fn(&Totals, &World) -> Value);

pub(crate) const METRICS: &[Metric] = &[
    ("departed", "", "Vehicles that have entered the network.", |t, _| t.departed.into()),
    ("arrived", "", "Trips that have ended, including those cut short.", |t, _| t.arrived.into()),
    ("mean_duration", "s", "The mean time from departure to arrival.", |t, _| t.mean(t.duration)),
    ("vehicle_updates", "", "Vehicles on the network, summed over all steps.", |t, _| t.vehicle_updates.into()),
    ("overlaps", "", "Pairs that overlap on a lane or in a junction, summed over all steps.", |t, _| t.overlaps.into()),
    ("teleports", "", "Vehicles lifted to their next road after standing for 300 s.", |t, _| t.teleports.into()),
    ("mean_time_loss", "s", "The mean time lost by driving below the desired speed.", |t, _| t.mean(t.time_loss)),
    ("mean_depart_delay", "s", "The mean wait for room to depart, of those arrived.", |t, _| t.mean(t.depart_delay)),
    ("running", "", "Vehicles on the network now.", |_, world| (world.running() as u64).into()),
    ("waiting", "", "Vehicles that wait for room to enter it.", |_, world| (world.waiting() as u64).into()),
    ("lane_changes", "", "Lane changes.", |t, _| t.lane_changes.into()),
    ("diverted", "", "Times that a blocked driver took another exit.", |t, _| t.diverted.into()),
    ("rerouted", "", "Routes changed because of a closure.", |t, _| t.rerouted.into()),
    ("cut_short", "", "Trips that ended at a closure, with no open way on.", |t, _| t.cut_short.into()),
    ("moved_starts", "", "Trips that began further on, as their first road was closed.", |t, _| t.moved_starts.into()),
    ("cancelled", "", "Trips not made, as every road of their route was closed.", |t, _| t.cancelled.into()),
    ("command_conflicts", "", "Commands overruled within a step, per road or vehicle.", |t, _| {
        t.command_conflicts.into()
    }),
    ("commands_to_departed", "", "Commands to vehicles not under way.", |t, _| t.commands_to_departed.into()),
];
