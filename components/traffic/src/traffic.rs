//! The `traffic` component: connects a [`World`] to its ports.

use std::sync::Arc;

use simbraid_engine::{
    Advanced, Build, Component, Error, Events, Input, InputFile, Io, Output, Result, Time, Value, state,
};
use simbraid_roads::{RoadId, RoadMap, VehicleClass};

use crate::commands::{self, Command};
use crate::config::{Patience, TrafficConfig};
use crate::demand::Way;
use crate::handover::Handover;
use crate::metrics::METRICS;
use crate::pedestrians::Pedestrians;
use crate::reports::Reports;
use crate::sumo::{Defaults, Schedule};
use crate::vehicle_type::VehicleType;
use crate::world::{Request, Settings, World};
use crate::{ports, requests, tables};

pub(crate) struct Traffic {
    map: Arc<RoadMap>,
    types: Arc<[VehicleType]>,
    world: World,
    schedule: Schedule,
    pedestrians: Pedestrians,
    reports: Reports,
    handover: Handover,
    /// Whether the run has a duration.
    has_end: bool,
    events: Events,
    trips: Input,
    commands: Input,
    external: Input,
    speed_factor: Input,
    vehicles: Output,
    signals: Output,
    arrivals: Output,
    interventions: Output,
    detour: Output,
}

impl Traffic {
    pub(crate) fn new(config: &TrafficConfig, map: Arc<RoadMap>, build: &mut Build) -> Result<Self> {
        let (mut types, start) = (config.vehicle_types(|_, _| {}), build.clock().start);
        let files: Vec<_> = config.routes.iter().map(InputFile::path).collect();
        let end = build.clock().duration.map(|duration| start + duration);
        let defaults = Defaults { model: config.model, start, end, step: Some(config.step.seconds()) };
        let schedule = Schedule::read(&files, &map, &mut types, defaults, build.random().named("routes"))?;
        let (reports, loops) = Reports::new(config, &map, schedule.detectors(), build)?;
        let settings = Settings {
            start,
            step: config.step.seconds() as f32,
            teleport_after: if let Patience::For(span) = config.teleport_after {
                span.seconds() as f32
            } else {
                f32::INFINITY
            },
            max_depart_delay: config.max_depart_delay,
            skip_unroutable: config.skip_unroutable,
            rerouting: config.rerouting,
            loops,
            ranks: build.ranks(),
        };
        let types: Arc<[_]> = types.into();
        Ok(Self {
            world: World::new(map.network().clone(), types.clone(), settings, build.random()),
            pedestrians: Pedestrians::new(map.network(), build)?,
            handover: Handover::new(build)?,
            has_end: end.is_some(),
            events: Events::default(),
            trips: build.input("trips")?,
            commands: build.input("commands")?,
            external: build.input("external")?,
            speed_factor: build.input("speed_factor")?,
            vehicles: build.output("vehicles")?,
            signals: build.output("signals")?,
            arrivals: build.output("arrivals")?,
            interventions: build.output("interventions")?,
            detour: build.output("detour")?,
            map,
            types,
            schedule,
            reports,
        })
    }

    fn take_trips(&mut self, io: &mut Io, until: Time) -> Result<()> {
        let (mut trips, mut walks) = (Vec::new(), Vec::new());
        self.schedule.due(until, &mut trips, &mut walks);
        // As in SUMO, a trip of a route file is routed by the travel times at its departure.
        if trips.iter().any(|trip| matches!(trip.way, Way::Through(_))) {
            self.world.watch_travel_times();
        }
        let mut requests: Vec<_> = trips
            .into_iter()
            .map(|trip| Request { trip, roaming: None, steadfast: true, behind: Vec::new() })
            .collect();
        let scheduled = requests.len();
        if io.receive(self.trips, &mut self.events) {
            requests::read(&self.map, self.world.router(), &self.types, &self.events, &mut requests)?;
        }
        if let Some(request) = requests.iter().find(|request| request.roaming.is_some() && !self.has_end) {
            return Err(requests::endless().context(format!("trip `{}`", request.trip.id)));
        }
        let kind = |request: &Request| &self.types[usize::from(request.trip.kind.0)];
        for request in requests.extract_if(scheduled.., |request| kind(request).class == VehicleClass::Pedestrian) {
            let kind = kind(&request);
            walks.push(self.pedestrians.walk_of(request, kind)?);
        }
        self.pedestrians.add(walks, &mut self.world)?;
        if requests.is_empty() { Ok(()) } else { self.world.request(requests) }
    }

    fn take_commands(&mut self, io: &mut Io) -> Result<()> {
        if !io.receive(self.commands, &mut self.events) {
            return Ok(());
        }
        let resolved = commands::resolve(&self.map, self.events.rows())?;
        self.world.totals_mut().command_conflicts += resolved.conflicts;
        let (mut closed, mut orders, mut opened, mut limited) = (Vec::new(), Vec::new(), false, false);
        for (_, command) in resolved.commands {
            match command {
                Command::Close(road) => closed.extend(self.world.set_closed(road, true).then_some(road)),
                Command::Open(road) => opened |= self.world.set_closed(road, false),
                Command::Limit(road, limit) => limited |= self.world.set_limit(road, limit),
                Command::Phase(signal, phase, seconds) => self.world.set_phase(signal, phase, seconds, io.now()),
                Command::Vehicle(id, order) => orders.push((id, order)),
            }
        }
        if opened || limited || !closed.is_empty() {
            self.world.update_costs();
        }
        if opened || !closed.is_empty() {
            self.announce(io, closed)?;
        }
        if orders.is_empty() { Ok(()) } else { self.world.give_orders(orders) }
    }

    /// Lets the `detour` port decide who reroutes now.
    fn announce(&mut self, io: &mut Io, mut closed: Vec<RoadId>) -> Result<()> {
        closed.sort_unstable();
        let affected = self.world.announce_closures(&closed);
        if !affected.is_empty() {
            let answers = io.ask(self.detour, &ports::detour_questions(self.map.network(), &affected)?)?;
            let reroutes = |row: &usize| answers.as_ref().is_none_or(|answers| answers.column(0).bools()[*row]);
            self.world.detour((0..affected.len()).filter(reroutes).map(|row| &affected[row]));
        }
        Ok(())
    }

    fn take_guests(&mut self, io: &mut Io, until: Time) -> Result<()> {
        if !io.has_source(self.external) && !self.world.has_guests() {
            return Ok(());
        }
        let table = io.table(self.external);
        let guests = ports::guests(&table, (until - io.now()).seconds());
        self.world.totals_mut().external_skipped += (table.len() - guests.len()) as u64;
        let taken = |id| Error::new(format!("the outside vehicle `{id}` has the id of a vehicle that is under way"));
        self.world.host(&self.map, guests, io.now()).map_err(taken)
    }

    fn publish(&mut self, io: &mut Io) -> Result<()> {
        let network = self.map.network();
        for arrival in self.world.arrivals.drain(..) {
            if io.is_connected(self.arrivals) {
                io.emit(self.arrivals, ports::arrival_event(arrival))?;
            }
        }
        for incident in self.world.incidents.drain(..) {
            io.emit(self.interventions, ports::intervention_event(network, incident))?;
        }
        let table = || tables::vehicle_table(network, &self.types, self.world.sightings());
        if io.is_connected(self.vehicles) {
            io.publish(self.vehicles, table())?;
        }
        if self.world.has_guests() { self.handover.show(io, table) } else { Ok(()) }
    }

    fn publish_signals(&self, io: &mut Io, time: Time) -> Result<()> {
        if io.is_connected(self.signals) {
            io.publish(self.signals, tables::signal_table(self.map.network(), &self.world, time))?;
        }
        Ok(())
    }
}

impl Component for Traffic {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.publish_signals(io, io.now())
    }

    fn advance(&mut self, io: &mut Io, until: Time) -> Result<Advanced> {
        // Trips come first, so that a command can address a vehicle that was only just requested.
        self.take_trips(io, until)?;
        self.world.scale_limits(io.float(self.speed_factor))?;
        self.take_commands(io)?;
        self.take_guests(io, until)?;
        self.pedestrians.step(io, until, &mut self.world)?;
        self.reports.prepare(io, &mut self.world);
        let given: Vec<_> = self.handover.asked(io).into_iter().filter_map(|id| self.world.give_away(id)).collect();
        self.world.step(io.now(), until);
        for (key, guest) in given {
            let guest = guest.after((until - io.now()).seconds());
            self.handover.give(io, &guest)?;
            self.world.keep_in_sight(key, guest, until);
        }
        self.publish(io)?;
        self.publish_signals(io, until)?;
        self.reports.emit_due(io, self.map.network(), self.world.readings(), until)?;
        Ok(Advanced::Fully)
    }

    fn finish(&mut self, io: &mut Io) -> Result<()> {
        self.reports.emit_rest(io, self.map.network(), self.world.readings())
    }

    fn busy(&self) -> bool {
        self.world.unfinished() > 0 || !self.schedule.is_spent() || self.pedestrians.busy()
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        let driving = METRICS.iter().map(|&(name, _, _, read)| (name, read(self.world.totals(), &self.world)));
        driving.chain(self.pedestrians.metrics()).collect()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&(self.world.save()?, self.schedule.cursor(), &self.reports.progress, self.pedestrians.state()))
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        let (world, cursor, progress, people): (Vec<u8>, _, _, _) = state::decode(bytes)?;
        self.pedestrians.restore(people);
        self.schedule.resume(cursor);
        self.reports.progress = progress;
        self.world.restore(&world)
    }
}
