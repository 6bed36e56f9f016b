//! The entity tables of `traffic`.

use std::sync::{Arc, LazyLock};

use simbraid_engine::{Column, Field, Kind, LazyColumn, Port, Table, Text, Time};
use simbraid_roads::{Network, SignalId};

use crate::vehicle_type::VehicleType;
use crate::world::{Body, Sighting, Sightings, SignalState, World};

pub(crate) fn vehicles(map: &str) -> Port {
    let columns = [
        Field::float("x", "m").doc("The middle of its body, east of the map's origin."),
        Field::float("y", "m").doc("The middle of its body, north of the map's origin."),
        Field::float("heading", "rad").doc("Its direction, counter-clockwise from east."),
        Field::float("speed", "m/s").doc("Its speed."),
        Field::float("length", "m").doc("The length of its body."),
        Field::float("width", "m").doc("The width of its body."),
        Field::new("level", Kind::Int).doc("0 on the ground, more on a bridge and less in a tunnel."),
        Field::text("type").doc("Its type, or `external`."),
        Field::text("road").doc("The road that its front is on or, in a junction, was on last."),
        Field::new("lane", Kind::Int).doc("Its lane there, from 0 at the kerb."),
    ];
    Port::table("vehicles", columns).frame(map).doc("The vehicles on the network, in the order of their trips.")
}

/// The bodies are worked out once, and only if `x`, `y` or `heading` is read.
pub(crate) fn vehicle_table(network: &Arc<Network>, types: &Arc<[VehicleType]>, sightings: Sightings) -> Table {
    let Sightings { keys, ids, vehicles } = sightings;
    let seen = Arc::new((network.clone(), types.clone(), vehicles));
    let located = seen.clone();
    let bodies = Arc::new(LazyLock::new(move || located.2.iter().map(|one| one.body(&located.0)).collect::<Vec<_>>()));
    let of_body = |value: fn(&Body) -> f64| {
        let bodies = bodies.clone();
        LazyColumn::new(move || Column::Float(bodies.iter().map(value).collect()))
    };
    let column = |compute: fn(&Network, &[VehicleType], &[Sighting]) -> Column| {
        let seen = seen.clone();
        LazyColumn::new(move || compute(&seen.0, &seen.1, &seen.2))
    };
    let columns = [
        Column::Text(ids).into(),
        of_body(|body| body.centre.x),
        of_body(|body| body.centre.y),
        of_body(|body| libm::atan2(body.direction.y, body.direction.x)),
        column(|_, _, all| Column::Float(all.iter().map(|one| one.speed.into()).collect())),
        column(|_, _, all| Column::Float(all.iter().map(|one| one.length.into()).collect())),
        column(|_, _, all| Column::Float(all.iter().map(|one| one.width.into()).collect())),
        column(|network, _, all| {
            Column::Int(
                all.iter().map(|one| one.location().map_or(0, |at| at.level(network, one.length).into())).collect(),
            )
        }),
        column(|_, types, all| {
            let name = |one: &Sighting| {
                one.kind.map_or(Text::new_static("external"), |kind| types[usize::from(kind.0)].id.clone())
            };
            Column::Text(all.iter().map(name).collect())
        }),
        column(|network, _, all| {
            let road = |one: &Sighting| one.location().map(|at| network[network[at.lane].road].id.clone());
            Column::Text(all.iter().map(|one| road(one).unwrap_or_default()).collect())
        }),
        column(|network, _, all| {
            Column::Int(all.iter().map(|one| one.location().map_or(0, |at| network[at.lane].number.into())).collect())
        }),
    ];
    Table::new(keys, columns)
}

pub(crate) fn signals(map: &str) -> Port {
    let count = |name, doc| Field::new(name, Kind::Int).doc(doc);
    let columns = [
        Field::float("x", "m").doc("The middle of its junction, east of the map's origin."),
        Field::float("y", "m").doc("The middle of its junction, north of the map's origin."),
        count("phase", "The phase that it shows, from 0."),
        count("phases", "How many phases its plan has."),
        Field::float("elapsed", "s").doc("For how long it has shown this one."),
        count("standing_at_green", "The vehicles that stand before it, though they have green."),
        count("standing_at_red", "Those that stand at red or yellow."),
    ];
    Port::table("signals", columns).frame(map).doc("The traffic signals.")
}

pub(crate) fn signal_table(network: &Network, world: &World, time: Time) -> Table {
    let plans = network.signals();
    let states: Vec<_> = (0..plans.len() as u32).map(|signal| world.signal_state(SignalId(signal))).collect();
    let counts =
        |count: fn(&SignalState) -> usize| Column::Int(states.iter().map(|state| count(state) as i64).collect());
    let columns = [
        Column::Text(plans.iter().map(|plan| plan.id.clone()).collect()),
        Column::Float(plans.iter().map(|plan| network[plan.junction].position.x).collect()),
        Column::Float(plans.iter().map(|plan| network[plan.junction].position.y).collect()),
        counts(|state| state.showing.phase),
        Column::Int(plans.iter().map(|plan| plan.phases.len() as i64).collect()),
        Column::Float(states.iter().map(|state| time.seconds() - state.showing.since).collect()),
        counts(|state| state.standing[0] as usize),
        counts(|state| state.standing[1] as usize),
    ];
    Table::new((0..plans.len() as u64).collect::<Vec<_>>(), columns.map(LazyColumn::from))
}
