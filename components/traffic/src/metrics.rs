//! What `traffic` counts, and the metrics that it reports.

use serde::{Deserialize, Serialize};
use simbraid_engine::Value;

use crate::world::{Arrival, Intervention, World};

/// Sums over the whole run. Nothing is kept of a single trip.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub(crate) requested: u64,
    pub(crate) departed: u64,
    arrived: u64,
    duration: f64,
    time_loss: f64,
    depart_delay: f64,
    energy: f64,
    co2: f64,
    pub(crate) vehicle_updates: u64,
    pub(crate) overlaps: u64,
    pub(crate) lane_changes: u64,
    pub(crate) stops: u64,
    pub(crate) rerouted: u64,
    /// How often each [`Intervention`] was made.
    interventions: [u64; 7],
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

    fn made(&self, intervention: Intervention) -> Value {
        self.interventions[intervention as usize].into()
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
    ("teleports", "", "Vehicles lifted to their next road after standing for `teleport_after`.", |t, _| {
        t.made(Intervention::Teleport)
    }),
    ("mean_time_loss", "s", "The mean time lost by driving below the desired speed.", |t, _| t.mean(t.time_loss)),
    ("mean_depart_delay", "s", "The mean wait for room to depart, of those arrived.", |t, _| t.mean(t.depart_delay)),
    ("energy", "J", "The energy used on the trips that have ended.", |t, _| t.energy.into()),
    ("co2", "kg", "The CO2 from those trips.", |t, _| t.co2.into()),
    ("running", "", "Vehicles that have departed, and have yet to arrive.", |_, world| {
        ((world.unfinished() - world.waiting()) as u64).into()
    }),
    ("waiting", "", "Vehicles that wait for room to enter it.", |_, world| (world.waiting() as u64).into()),
    ("lane_changes", "", "Lane changes.", |t, _| t.lane_changes.into()),
    ("stops", "", "Stays at stops.", |t, _| t.stops.into()),
    ("gridlocks", "", "Circles of full roads, each waiting for the next.", |t, _| t.made(Intervention::Gridlock)),
    ("diverted", "", "Times that a blocked driver took another exit.", |t, _| t.made(Intervention::Divert)),
    ("rerouted", "", "Routes changed because of a closure or the travel times.", |t, _| t.rerouted.into()),
    ("cut_short", "", "Trips that ended at a closure, with no open way on.", |t, _| t.made(Intervention::CutShort)),
    ("skipped_stops", "", "Stops and places to pass that were left out because of a closure.", |t, _| {
        t.made(Intervention::Skip)
    }),
    ("moved_starts", "", "Trips that began further on, as their first road was closed.", |t, _| {
        t.made(Intervention::MoveStart)
    }),
    ("cancelled", "", "Trips not made, for want of a route or after `max_depart_delay`.", |t, _| {
        t.made(Intervention::Cancel)
    }),
    ("command_conflicts", "", "Commands overruled within a step, per road or vehicle.", |t, _| {
        t.command_conflicts.into()
    }),
    ("commands_to_departed", "", "Commands to vehicles not under way.", |t, _| t.commands_to_departed.into()),
    ("external_skipped", "", "Rows of `external` without a usable pose or size, over all steps.", |t, _| {
        t.external_skipped.into()
    }),
];
