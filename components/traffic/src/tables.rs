//! The entity tables of `traffic`.

use std::sync::{Arc, OnceLock};

use simbraid_engine::{Column, Field, Kind, LazyColumn, Port, Table, Time};
use simbraid_roads::Network;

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

/// What the columns of one `vehicles` table are made from.
struct Seen {
    network: Arc<Network>,
    types: Arc<[VehicleType]>,
    sightings: Sightings,
    /// The index among those of each row.
    indices: OnceLock<Vec<u32>>,
    /// The `x`, `y` and `heading` of each, if any of them has been read.
    poses: OnceLock<Vec<[f64; 3]>>,
}

impl Seen {
    fn rows<'a, T>(&'a self, values: &'a [T]) -> impl Iterator<Item = &'a T> {
        self.indices.get_or_init(|| self.sightings.by_key()).iter().map(|&index| &values[index as usize])
    }

    fn each<T>(&self, value: impl Fn(&Sighting) -> T) -> Vec<T> {
        self.rows(&self.sightings.vehicles).map(value).collect()
    }

    fn pose(&self, part: usize) -> Column {
        let pose = |one: &Sighting| {
            let Body { centre, direction, .. } = one.body(&self.network);
            [centre.x, centre.y, libm::atan2(direction.y, direction.x)]
        };
        let poses = self.poses.get_or_init(|| self.sightings.vehicles.iter().map(pose).collect());
        Column::Float(self.rows(poses).map(|pose| pose[part]).collect())
    }

    fn levels(&self) -> Column {
        let level = |one: &Sighting| one.location().map_or(0, |at| at.level(&self.network, one.length).into());
        Column::Int(if self.network.is_flat() { vec![0; self.sightings.vehicles.len()] } else { self.each(level) })
    }
}

pub(crate) fn vehicle_table(network: &Arc<Network>, types: &Arc<[VehicleType]>, sightings: Sightings) -> Table {
    let (len, (indices, poses)) = (sightings.vehicles.len(), Default::default());
    let seen = Arc::new(Seen { network: network.clone(), types: types.clone(), sightings, indices, poses });
    let columns: [fn(&Seen) -> Column; _] = [
        |seen| Column::Text(seen.each(|one| seen.sightings.name(one).1.clone())),
        |seen| seen.pose(0),
        |seen| seen.pose(1),
        |seen| seen.pose(2),
        |seen| Column::Float(seen.each(|one| one.speed.into())),
        |seen| Column::Float(seen.each(|one| one.length.into())),
        |seen| Column::Float(seen.each(|one| one.width.into())),
        Seen::levels,
        |seen| {
            Column::Text(seen.each(|one| {
                one.kind.map_or_else(|| "external".into(), |kind| seen.types[usize::from(kind.0)].id.clone())
            }))
        },
        |seen| {
            Column::Text(seen.each(|one| one.lane.map(|(road, _)| seen.network[road].id.clone()).unwrap_or_default()))
        },
        |seen| Column::Int(seen.each(|one| one.lane.map_or(0, |(_, number)| number.into()))),
    ];
    let lazy = columns.map(|compute| {
        let seen = seen.clone();
        LazyColumn::new(move || compute(&seen))
    });
    Table::with_lazy_keys(len, move || Arc::new(seen.each(|one| seen.sightings.name(one).0)), lazy)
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
    let states = world.signal_states();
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
