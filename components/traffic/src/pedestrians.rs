//! Connects the [`Walkers`] of `traffic` to its vehicles, ports and metrics.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Build, Column, Error, Field, Io, LazyColumn, Output, Port, RandomKey, Result, Table, Time, Value,
};
use simbraid_roads::Network;

use crate::demand::{Finish, Leg, StartPosition, Walk, Way};
use crate::vehicle_type::VehicleType;
use crate::walking::{Crowd, Sighting, Walkers};
use crate::world::{Request, World};

/// Each metric's name, unit and meaning.
pub(crate) const METRICS: [(&str, &str, &str); 3] = [
    ("walks", "", "Walks that have ended."),
    ("mean_walk_duration", "s", "The mean time that they took."),
    ("walking", "", "People who are still on their way."),
];

pub(crate) fn walkers_port(map: &str) -> Port {
    let columns = [
        Field::float("x", "m").doc("East of the map's origin."),
        Field::float("y", "m").doc("North of the map's origin."),
        Field::float("heading", "rad").doc("The way that they face, counter-clockwise from east."),
        Field::float("speed", "m/s").doc("Their speed."),
    ];
    Port::table("walkers", columns).frame(map).doc("The people on foot, in the order in which they set out.")
}

pub(crate) fn walks_port() -> Port {
    let fields = [
        Field::text("id").doc("The person's name."),
        Field::float("duration", "s").doc("The time from setting out to arriving."),
        Field::float("distance", "m").doc("How far they walked."),
        Field::float("time_loss", "s").doc("The time that they lost by dawdling and at crossings."),
    ];
    Port::events("walks", fields).doc("One event for each walk that ends.")
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    walks: u64,
    duration: f64,
}

pub(crate) struct Pedestrians {
    network: Arc<Network>,
    walkers: Walkers,
    tally: Tally,
    random: RandomKey,
    table: Output,
    walks: Output,
}

impl Pedestrians {
    pub(crate) fn new(network: &Arc<Network>, build: &Build) -> Result<Self> {
        Ok(Self {
            network: network.clone(),
            walkers: Walkers::new(network).spread(build.ranks()),
            tally: Tally::default(),
            random: build.random().named("walks"),
            table: build.output("walkers")?,
            walks: build.output("walks")?,
        })
    }

    pub(crate) fn add(&mut self, walks: Vec<Walk>, world: &mut World) -> Result<()> {
        self.walkers.add_all(walks, world).into_iter().try_for_each(|(Walk { id, from, .. }, error)| {
            world.give_up(&id, from.0, error).map_err(|error| error.context(format!("person `{id}`")))
        })
    }

    /// The walk that a trip of the `trips` port stands for.
    pub(crate) fn walk_of(&self, Request { trip, roaming, .. }: Request, kind: &VehicleType) -> Result<Walk> {
        if roaming.is_some() {
            return Err(Error::new(format!("trip `{}`: only vehicles can roam", trip.id)));
        }
        let factor = kind.speed_factor.draw(&mut self.random.named(&trip.id).stream());
        let (speed, Way::Route(roads) | Way::Through(roads)) =
            ((kind.desired_speed * factor).min(kind.max_speed), trip.way);
        let (last, mut legs) = (roads[roads.len() - 1], Vec::new());
        for stop in &trip.stops {
            legs.push(Leg::Walk { via: [].into(), to: (self.network[stop.lane].road, stop.range[1]), speed });
            legs.push(Leg::Wait { duration: stop.duration, until: stop.until });
        }
        let start = if let StartPosition::At(position) = trip.ends.position { position } else { 0.0 };
        let end = if let Finish::At(position) = trip.ends.finish { position } else { self.network[last].length };
        let from = (roads[0], start);
        legs.push(Leg::Walk { via: if legs.is_empty() { roads } else { [].into() }, to: (last, end), speed });
        Ok(Walk { id: trip.id, requested: trip.requested, from, legs })
    }

    /// Moves everyone, before the vehicles move.
    pub(crate) fn step(&mut self, io: &mut Io, until: Time, world: &mut World) -> Result<()> {
        for arrival in self.walkers.step(io.now(), until, world) {
            self.tally = Tally { walks: self.tally.walks + 1, duration: self.tally.duration + arrival.duration };
            let [duration, distance, time_loss] =
                [arrival.duration, arrival.distance, arrival.time_loss].map(Value::from);
            io.emit(self.walks, [arrival.id.into(), duration, distance, time_loss])?;
        }
        world.hold_for_walkers(self.walkers.crossing_links());
        if io.is_connected(self.table) { io.publish(self.table, self.table()) } else { Ok(()) }
    }

    fn table(&self) -> Table {
        let all: Vec<_> = self.walkers.sightings().collect();
        let floats = |value: fn(&Sighting) -> f64| Column::Float(all.iter().map(value).collect());
        let columns = [
            Column::Text(all.iter().map(|one| one.id.clone()).collect()),
            floats(|one| one.position.x),
            floats(|one| one.position.y),
            floats(|one| one.heading),
            floats(|one| one.speed),
        ];
        Table::new(all.iter().map(|one| one.key).collect::<Vec<_>>(), columns.map(LazyColumn::from))
    }

    pub(crate) fn busy(&self) -> bool {
        !self.walkers.is_empty()
    }

    pub(crate) fn metrics(&self) -> impl Iterator<Item = (&'static str, Value)> + use<> {
        let Tally { walks, duration } = self.tally;
        let values = [walks.into(), (duration / walks as f64).into(), (self.walkers.len() as u64).into()];
        METRICS.into_iter().map(|metric| metric.0).zip(values)
    }

    pub(crate) fn state(&self) -> (Crowd, Tally) {
        (self.walkers.save(), self.tally)
    }

    pub(crate) fn restore(&mut self, (crowd, tally): (Crowd, Tally)) {
        self.walkers.restore(crowd);
        self.tally = tally;
    }
}
