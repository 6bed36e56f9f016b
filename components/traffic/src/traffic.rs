//! The `traffic` component: connects a [`World`] to its ports.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Advanced, Build, Component, Config, Describe, Error, Events, Input, Interface, Io, Output, Period, Result, Time,
    Timing, Value,
};
use simbraid_roads::{RoadId, RoadMap};

use crate::commands::{self, Setting, Target};
use crate::driver::HEADWAY;
use crate::metrics::METRICS;
use crate::ports;
use crate::world::{Trip, World};

/// In a shorter step, a car's movement would be lost in the rounding of its position.
const MIN_STEP: f64 = 0.01;

/// Cars on a road map, each with its own route. They follow each other by the Krauss model, change
/// lanes for their turns, obey signals, give way, and find a way round closed roads.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrafficConfig {
    /// The name of a `road-map` component.
    pub map: String,
    /// The time between updates of the vehicles, from `10ms` to `1s`.
    #[serde(default = "default_step")]
    pub step: Period,
}

fn default_step() -> Period {
    Period::from_millis(500)
}

impl Config for TrafficConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        describe.resource("map", &self.map, Some(RoadMap::KIND));
        if !(MIN_STEP..=HEADWAY.into()).contains(&self.step.seconds()) {
            let error = Error::new(format!("the step is {}, but must be from 10ms to 1s", self.step));
            describe.problem("step", error.help("drivers keep a gap of one second, and must react within it"));
        }
        let interface = Interface::new(Timing::Advance(self.step))
            .input(ports::trips())
            .input(ports::commands())
            .output(ports::vehicles(&self.map))
            .output(ports::arrivals())
            .output(ports::detour());
        Some(METRICS.iter().fold(interface, |interface, (name, unit, doc, _)| interface.metric(name, unit, doc)))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let map = build.resource::<RoadMap>(&self.map)?;
        Ok(Box::new(Traffic {
            world: World::new(map.network().clone(), build.clock().start, self.step.seconds(), build.random()),
            map,
            trips: (build.input("trips")?, Events::default()),
            commands: (build.input("commands")?, Events::default()),
            vehicles: build.output("vehicles")?,
            arrivals: build.output("arrivals")?,
            detour: build.output("detour")?,
        }))
    }
}

struct Traffic {
    map: Arc<RoadMap>,
    world: World,
    trips: (Input, Events),
    commands: (Input, Events),
    vehicles: Output,
    arrivals: Output,
    detour: Output,
}

impl Traffic {
    fn take_trips(&mut self, io: &mut Io) -> Result<()> {
        let (input, events) = &mut self.trips;
        if !io.receive(*input, events) {
            return Ok(());
        }
        let [ids, from, to] = [0, 1, 2].map(|field| events.rows().column(field).texts());
        let trip = |row: usize| {
            let id = ids[row].clone();
            let found = |road: Result<_>| road.map_err(|error| error.context(format!("trip `{id}`")));
            Ok(Trip {
                from: found(self.map.find_start(&from[row]))?,
                to: found(self.map.find_one(&to[row]))?,
                requested: events.time(row),
                id,
            })
        };
        self.world.request((0..ids.len()).map(trip).collect::<Result<_>>()?)
    }

    fn take_commands(&mut self, io: &mut Io) -> Result<()> {
        let (input, events) = &mut self.commands;
        if !io.receive(*input, events) {
            return Ok(());
        }
        let resolved = commands::resolve(&self.map, events.rows())?;
        self.world.totals_mut().command_conflicts += resolved.conflicts;
        let mut closed = Vec::new();
        for (target, setting) in resolved.commands {
            match target {
                Target::Closure(road) => {
                    let close = setting == Setting::Closed;
                    if self.world.set_closed(road, close) && close {
                        closed.push(road);
                    }
                }
                Target::RoadLimit(road) => self.world.set_limit(road, setting.limit()),
                Target::VehicleLimit(id) => self.world.set_top_speed(&id, setting.limit()),
            }
        }
        if closed.is_empty() { Ok(()) } else { self.announce(io, closed) }
    }

    /// Lets the `detour` port decide who reroutes now.
    fn announce(&mut self, io: &mut Io, mut closed: Vec<RoadId>) -> Result<()> {
        closed.sort_unstable();
        let affected = self.world.affected_by(&closed);
        if affected.is_empty() {
            return Ok(());
        }
        let answers = io.ask(self.detour, &ports::detour_questions(self.map.network(), &affected)?)?;
        for (row, vehicle) in affected.iter().enumerate() {
            self.world.detour(vehicle.slot, answers.as_ref().is_none_or(|answers| answers.column(0).bools()[row]));
        }
        Ok(())
    }
}

impl Component for Traffic {
    fn advance(&mut self, io: &mut Io, until: Time) -> Result<Advanced> {
        // Trips come first, so that a command can address a vehicle that was only just requested.
        self.take_trips(io)?;
        self.take_commands(io)?;
        for arrival in self.world.step(io.now(), until) {
            io.emit(self.arrivals, ports::arrival_event(arrival))?;
        }
        if io.is_connected(self.vehicles) {
            io.publish(self.vehicles, ports::vehicle_table(self.map.network(), self.world.sightings()))?;
        }
        Ok(Advanced::Fully)
    }

    fn busy(&self) -> bool {
        self.world.running() + self.world.waiting() > 0
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        METRICS.iter().map(|&(name, _, _, read)| (name, read(self.world.totals(), &self.world))).collect()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.world.save()
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.world.restore(bytes)
    }
}
