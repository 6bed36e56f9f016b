//! What `traffic` counts, and the metrics that it reports.

use simbraid_engine::Value;

use crate::world::{Intervention, Totals, World};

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
