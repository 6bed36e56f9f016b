//! The ports of `traffic`, each beside the code that fills it.

use std::sync::{Arc, LazyLock};

use simbraid_engine::{Batch, Column, Field, Kind, LazyColumn, Port, Result, Table, Value};
use simbraid_roads::Network;

use crate::driver::WIDTH;
use crate::world::{Affected, Arrival, Body, Sighting};

pub(crate) fn trips() -> Port {
    let fields = [
        Field::text("id").doc("The vehicle's name. No two vehicles under way may share one."),
        Field::text("from").doc(
            "The road at whose start the trip begins: its id, a street, an address, an intersection or coordinates.",
        ),
        Field::text("to").doc("The road at whose end the trip ends, given in the same ways."),
    ];
    Port::events("trips", fields).doc("Trips to make. Each departs as soon as its first road has room.")
}

pub(crate) fn commands() -> Port {
    let fields = [
        Field::text("command").doc("`close` or `open` a road, or set the `speed` of a road or a vehicle."),
        Field::text("road")
            .optional()
            .doc("A road's id; or a way's id or a street's name, for all its roads; or a position."),
        Field::text("vehicle").optional().doc("A vehicle's id."),
        Field::float("speed", "m/s").optional().doc("The new limit. Without it, `speed` lifts an earlier one."),
    ];
    Port::events("commands", fields).strict().doc("Commands for the next step. Of conflicting ones, the last wins.")
}

pub(crate) fn vehicles(map: &str) -> Port {
    let columns = [
        Field::float("x", "m").doc("The middle of its body, east of the map's origin."),
        Field::float("y", "m").doc("The middle of its body, north of the map's origin."),
        Field::float("heading", "rad").doc("Its direction, counter-clockwise from east."),
        Field::float("speed", "m/s").doc("Its speed."),
        Field::float("length", "m").doc("The length of its body."),
        Field::float("width", "m").doc("The width of its body."),
        Field::new("level", Kind::Int).doc("0 on the ground, more on a bridge and less in a tunnel."),
    ];
    Port::table("vehicles", columns).frame(map).doc("The vehicles on the network, in the order of their trips.")
}

/// The bodies are worked out once, and only if `x`, `y` or `heading` is read.
pub(crate) fn vehicle_table(network: &Arc<Network>, sightings: Vec<Sighting>) -> Table {
    let keys: Vec<_> = sightings.iter().map(|sighting| sighting.key).collect();
    let sightings = Arc::new(sightings);
    let (map, levelled) = (network.clone(), sightings.clone());
    let levels = move || Column::Int(levelled.iter().map(|sighting| sighting.location.level(&map).into()).collect());
    let (network, located) = (network.clone(), sightings.clone());
    let bodies = Arc::new(LazyLock::new(move || {
        located.iter().map(|sighting| sighting.location.body(&network)).collect::<Vec<_>>()
    }));
    let of_body = |value: fn(&Body) -> f64| {
        let bodies = bodies.clone();
        LazyColumn::new(move || Column::Float(bodies.iter().map(value).collect()))
    };
    let of_sighting = |value: fn(&Sighting) -> f64| {
        let sightings = sightings.clone();
        LazyColumn::new(move || Column::Float(sightings.iter().map(value).collect()))
    };
    let named = sightings.clone();
    let columns = [
        LazyColumn::new(move || Column::Text(named.iter().map(|sighting| sighting.id.clone()).collect())),
        of_body(|body| body.centre.x),
        of_body(|body| body.centre.y),
        of_body(|body| libm::atan2(body.direction.y, body.direction.x)),
        of_sighting(|sighting| sighting.speed.into()),
        of_sighting(|sighting| sighting.location.length.into()),
        of_sighting(|_| WIDTH),
        LazyColumn::new(levels),
    ];
    Table::new(keys, columns)
}

pub(crate) fn arrivals() -> Port {
    let fields = [
        Field::text("id").doc("The vehicle's name."),
        Field::float("duration", "s").doc("The time from its departure to its arrival."),
        Field::float("distance", "m").doc("How far it drove."),
        Field::float("time_loss", "s").doc("The time that it lost by driving below its desired speed."),
        Field::float("depart_delay", "s").doc("The time from the trip's request to its departure."),
    ];
    Port::events("arrivals", fields).doc("One event for each trip that ends.")
}

pub(crate) fn arrival_event(arrival: &Arrival) -> [Value; 5] {
    let Arrival { id, duration, distance, time_loss, depart_delay, .. } = arrival.clone();
    [id.into(), duration.into(), distance.into(), time_loss.into(), depart_delay.into()]
}

pub(crate) fn detour() -> Port {
    let questions = [
        Field::text("id").doc("The vehicle's name."),
        Field::text("road").doc("The first newly closed road on its route."),
        Field::float("distance", "m").doc("How far it has to go to that road."),
    ];
    let answer = Field::new("reroute", Kind::Bool)
        .doc("True to find a new route now; false to drive on, and find one on the road before the closure.");
    Port::decision("detour", questions, [answer])
        .doc("Asked of each vehicle whose route crosses a road that has just closed. Unconnected, all reroute now.")
}

pub(crate) fn detour_questions(network: &Network, affected: &[Affected]) -> Result<Batch> {
    let mut questions = Batch::new(&detour().fields);
    for vehicle in affected {
        let road = network[vehicle.road].id.clone();
        questions.push([vehicle.id.clone().into(), road.into(), vehicle.distance.into()])?;
    }
    Ok(questions)
}
