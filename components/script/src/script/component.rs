//! A running script: its ports, and the order of its handlers within an instant.

use std::sync::Arc;

use rhai::{Dynamic, Map};
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Batch, Build, Cause, Column, Component, Error, Events, Input, Io, MICROSTEP_LIMIT, Output, Port, Result, Shape,
    Text, Time, Value, state,
};

use super::actor::Cell;
use super::cast::{Cast, Population, Who};
use super::config::ScriptConfig;
use super::declarations::{Declaration, ME, Role};
use super::frame::Stage;
use super::machine::Machine;
use super::outlet::{Keys, Outlet, id_field, unknown_field};
use super::program::{INSTANCES, Program, UNDELIVERED};
use super::timers::SHORTEST_PERIOD;
use crate::host::columns::Rows;
use crate::host::convert;

/// An input or a tunable parameter.
pub(super) struct Inlet {
    pub declaration: usize,
    pub input: Input,
    pub port: Port,
    pub names: Arc<[Text]>,
    /// A map with a key for each field. Copying it is quicker than building one.
    pub record: Map,
    /// The field behind each of the record's keys, in the order of the keys.
    pub record_fields: Vec<usize>,
    /// The field that says which instance an event is for.
    pub route: Option<usize>,
    pub events: Events,
    previous: bool,
    is_me: bool,
    /// Whether its handler has yet to see its latest value.
    changed: bool,
}

impl Inlet {
    fn new(declaration: usize, declared: &Declaration, port: &Port, input: Input, per: bool) -> Self {
        let names: Arc<[Text]> = port.fields.iter().map(|field| field.name.clone()).collect();
        let record: Map = names.iter().map(|name| (name.as_str().into(), Dynamic::UNIT)).collect();
        Self {
            declaration,
            input,
            port: port.clone(),
            names,
            record_fields: record.keys().filter_map(|name| port.field(name)).collect(),
            record,
            route: port.field(declared.id_field()).filter(|_| per),
            events: Events::default(),
            previous: declared.previous,
            is_me: port.name == ME,
            changed: false,
        }
    }

    fn rows(&self, io: &Io) -> Rows {
        Rows { names: self.names.clone(), table: io.table(self.input) }
    }
}

pub(super) struct Script {
    program: Arc<Program>,
    cast: Cast,
    inlets: Vec<Inlet>,
    /// The signal outputs of a single script, or the one table that those of instances are gathered to.
    outputs: Vec<Output>,
    /// Whether the frame holds the inputs' values. It does not at the start, or after a restore.
    primed: bool,
    /// What the engine's timer is set to.
    wake: Time,
}

/// Checks the fields and queries that the script uses against what is connected to it.
fn check_uses(machine: &Machine, inlets: &[Inlet]) -> Result<()> {
    let (program, mut mistakes) = (&machine.program, Vec::new());
    for (declaration, field, place) in &program.uses.fields {
        let port = inlets.iter().find(|inlet| inlet.declaration == *declaration).map(|inlet| &inlet.port);
        // An open input without fields is not connected, so its handler never runs.
        if let Some(port) = port.filter(|port| !port.fields.is_empty() && port.field(field).is_none()) {
            mistakes.push((unknown_field(port, field), *place));
        }
    }
    let queries = machine.frame().map.as_ref().map_or(&[][..], |map| map.queries());
    for (name, arity, place) in &program.uses.queries {
        let error = match queries.iter().find(|query| query.name == name) {
            Some(query) if query.arguments.len() == *arity => continue,
            Some(query) => {
                let arguments: Vec<&str> = query.arguments.iter().map(|&(name, _)| name).collect();
                Error::new(format!("this query is written `map.{name}({})`", arguments.join(", ")))
            }
            None => Error::unknown("query", name, queries.iter().map(|query| query.name)),
        };
        mistakes.push((error, *place));
    }
    mistakes.sort_by_key(|&(_, place)| place);
    let mut errors = mistakes.into_iter().map(|(error, place)| program.place(error, place));
    // Building gives one error, so the others follow its advice.
    let Some(first) = errors.next() else { return Ok(()) };
    let lines: Vec<String> =
        first.advice().map(String::from).into_iter().chain(errors.map(|other| format!("also {other}"))).collect();
    Err(if lines.is_empty() { first } else { first.help(lines.join("\n")) })
}

impl Script {
    pub fn new(machine: Machine, config: &ScriptConfig, build: &Build) -> Result<Self> {
        let (program, per) = (machine.program.clone(), config.per.is_some());
        let mut inlets = Vec::new();
        for port in &build.interface().inputs {
            let number =
                program.find(0, &port.name).ok_or_else(|| Error::new("the script has changed since it was checked"))?;
            inlets.push(Inlet::new(number, &program.declarations[number], port, build.input(&port.name)?, per));
        }
        let mut frame = machine.frame();
        frame.stage = Stage::Reacting;
        frame.map = match (&config.map, program.uses.queries.first()) {
            (Some(map), _) => Some(build.any_resource(map)?),
            (None, Some((.., place))) => Some(build.only_resource().ok_or_else(|| {
                let error = Error::new("the script queries `map`, and the pipeline has no map or several");
                program.place(error.help("name one in the script's settings, such as `map: city`"), *place)
            })?),
            (None, None) => None,
        };
        for (number, output) in program.those(Declaration::is_outlet) {
            frame.outlets.push(Outlet::new(
                output.port.clone(),
                build.output(output.name())?,
                id_field(&program, number),
            ));
        }
        drop(frame);
        check_uses(&machine, &inlets)?;
        if let Some(Inlet { port, .. }) = inlets.iter().find(|inlet| inlet.is_me) {
            let field = |name: &Text| port.field(name).ok_or_else(|| unknown_field(port, name));
            let mut frame = machine.frame();
            frame.own_columns = program.uses.own_columns.iter().map(field).collect::<Result<_>>()?;
            frame.row_fields = port.fields.clone();
        }
        let outputs = build.interface().outputs.iter().filter(|port| match per {
            true => port.shape == Shape::Table,
            false => port.shape == Shape::Signal,
        });
        let outputs = outputs.map(|port| build.output(&port.name)).collect::<Result<_>>()?;
        let cast = Cast::new(machine, per, build.random());
        Ok(Self { program, cast, inlets, outputs, primed: false, wake: Time::NEVER })
    }

    /// Brings the time and the inputs in the frame up to date.
    fn refresh(&mut self, io: &mut Io, stage: Stage) {
        let mut frame = self.cast.machine.frame();
        (frame.now, frame.stage) = (io.now(), stage);
        frame.provide(0, io.now().seconds().into());
        for inlet in self.inlets.iter_mut().filter(|inlet| matches!(inlet.port.shape, Shape::Signal | Shape::Table)) {
            if inlet.previous {
                continue;
            }
            let changed = io.take_changed(inlet.input);
            inlet.changed |= changed;
            match inlet.port.shape {
                _ if self.primed && !changed && !inlet.port.extrapolated => {}
                // The instances must be bound to a new table before they can read it.
                Shape::Table if inlet.is_me && inlet.changed => {}
                Shape::Table if inlet.is_me => frame.rows = inlet.rows(io),
                Shape::Table => frame.provide(inlet.declaration, Dynamic::from(inlet.rows(io))),
                _ => frame.provide(inlet.declaration, convert::dynamic(&io.value(inlet.input))),
            }
        }
        self.primed = true;
    }

    fn follow_table(&mut self, io: &Io) -> Result<()> {
        match self.inlets.iter_mut().find(|inlet| inlet.is_me && inlet.changed) {
            Some(inlet) => {
                inlet.changed = false;
                self.cast.follow(inlet.rows(io), &self.program)
            }
            None => Ok(()),
        }
    }

    fn handle_inputs(&mut self, io: &mut Io) -> Result<()> {
        for inlet in &mut self.inlets {
            let Some(reaction) = self.program.handlers.reactions.get(&inlet.declaration) else { continue };
            if inlet.port.shape == Shape::Events && io.receive(inlet.input, &mut inlet.events) {
                self.cast.deliver(inlet, reaction)?;
            } else if std::mem::take(&mut inlet.changed) {
                let value = self.cast.machine.frame().common[inlet.declaration].flatten_clone();
                self.cast.call_all(&reaction.body, Some(&value))?;
            }
        }
        Ok(())
    }

    fn fire_timers(&mut self, now: Time) -> Result<()> {
        let limit = MICROSTEP_LIMIT as usize * self.cast.population.instances.slots().len().max(1);
        self.cast.population.schedule.immediate = 0;
        while let Some((who, name)) = self.cast.due_timer(now) {
            let body = self.program.handlers.timer(&name)?;
            if self.cast.population.schedule.immediate > limit {
                let error =
                    Error::new(format!("the timer `{name}` keeps firing in one instant")).help("give it a delay");
                return Err(self.program.place(error, body.place));
            }
            if self.cast.population.schedule.hasty.0 > limit {
                let error =
                    Error::new(format!("the timer `{name}` keeps firing more often than every {SHORTEST_PERIOD}"));
                return Err(self.program.place(error.help("give it a longer delay"), body.place));
            }
            let takes_name = !self.program.handlers.timers.contains_key(&name);
            self.cast.call(who, body, takes_name.then(|| name.as_str().into())).map(drop)?;
        }
        Ok(())
    }

    fn set_wake(&mut self, io: &mut Io, soonest: Time) -> Result<()> {
        if self.cast.machine.frame().ends_run {
            io.end_run(io.now());
        }
        let next = self.cast.population.schedule.next().max(soonest);
        if std::mem::replace(&mut self.wake, next) != next || next == io.now() { io.wake_at(next) } else { Ok(()) }
    }

    fn publish(&mut self, io: &mut Io) -> Result<()> {
        self.cast.machine.frame().outlets.iter_mut().try_for_each(|outlet| outlet.flush(io))?;
        let Population { single, instances, .. } = &self.cast.population;
        if !self.cast.per {
            for output in self.cast.written.drain(..) {
                io.set(self.outputs[output], single.outputs[output].clone())?;
            }
        } else if self.cast.written.drain(..).count() > 0
            && let Some(&table) = self.outputs.first().filter(|&&table| io.is_connected(table))
        {
            let mut columns: Vec<Column> =
                self.cast.blank_outputs.iter().map(|blank| Column::new(blank.kind())).collect();
            for &slot in instances.slots() {
                let values = instances[slot].state.outputs.iter().cloned();
                columns.iter_mut().zip(values).try_for_each(|(column, value)| column.push(value))?;
            }
            io.publish(table, instances.gather(columns))?;
        }
        self.set_wake(io, io.now())
    }

    /// The common variables that the inputs cannot give back after a restore.
    fn kept(&self) -> impl Iterator<Item = (usize, &Declaration)> {
        self.program.those(|declaration| declaration.previous || declaration.role == Role::Metric)
    }
}

#[derive(Serialize, Deserialize)]
struct Saved<P> {
    population: P,
    common: Vec<Cell>,
    keys: Vec<Keys>,
    rows: Rows,
    wake: Time,
}

impl Component for Script {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.refresh(io, Stage::Reacting);
        for inlet in self.inlets.iter().filter(|inlet| inlet.previous) {
            let field = &inlet.port.fields[0];
            let initial = field.default.clone().unwrap_or_else(|| super::cast::zero(field.kind));
            self.cast.machine.frame().provide(inlet.declaration, convert::dynamic(&initial));
        }
        if !self.cast.per {
            self.cast.begin(Who::Single, &self.program)?;
        }
        self.publish(io)
    }

    fn react(&mut self, io: &mut Io, cause: Cause) -> Result<()> {
        self.refresh(io, Stage::Reacting);
        self.follow_table(io)?;
        self.handle_inputs(io)?;
        self.cast.dismiss(self.program.handlers.leave.as_ref())?;
        if cause.timer {
            self.wake = Time::NEVER;
            self.fire_timers(io.now())?;
        }
        if let (true, Some(body)) = (cause.tick, &self.program.handlers.step) {
            self.cast.call_all(body, None)?;
        }
        self.publish(io)
    }

    fn end_instant(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let mut frame = self.cast.machine.frame();
        for inlet in self.inlets.iter().filter(|inlet| inlet.previous) {
            frame.provide(inlet.declaration, convert::dynamic(&io.value(inlet.input)));
        }
        Ok(())
    }

    fn answer(&mut self, io: &mut Io, input: Input, questions: &Batch) -> Result<Batch> {
        self.refresh(io, Stage::Answering);
        let inlet = self.inlets.iter().find(|inlet| inlet.input == input).expect("the engine gives our own input");
        let answers = self.cast.answer(inlet, &self.program, questions)?;
        // This instant may be over, so a timer without a delay fires a nanosecond later.
        self.set_wake(io, Time::from_nanos(io.now().nanos() + 1))?;
        Ok(answers)
    }

    fn timer_is_work(&self) -> bool {
        self.cast.population.schedule.has_work()
    }

    fn finish(&mut self, io: &mut Io) -> Result<()> {
        let program = self.program.clone();
        let Some(body) = &program.handlers.finish else { return Ok(()) };
        self.refresh(io, Stage::Reacting);
        self.cast.call_all(body, None)?;
        self.publish(io)
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        let Population { bound, undelivered, .. } = self.cast.population;
        let declared = self.program.those(|declaration| declaration.role == Role::Metric);
        let declared = declared.map(|(number, metric)| (metric.name().as_str(), self.cast.metric(number)));
        let counts = [(INSTANCES, bound.into()), (UNDELIVERED, undelivered.into())];
        declared.chain(counts.into_iter().filter(|_| self.cast.per)).collect()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.cast.check_savable()?;
        let frame = self.cast.machine.frame();
        state::encode(&Saved {
            population: &self.cast.population,
            common: self.kept().map(|(number, _)| Cell(frame.common[number].clone())).collect(),
            keys: frame.outlets.iter().map(|outlet| outlet.keys.clone()).collect(),
            rows: frame.rows.clone(),
            wake: self.wake,
        })
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        let saved: Saved<Population> = state::decode(bytes)?;
        if saved.population.variables != self.cast.population.variables {
            return Err(Error::new("the state was saved by a script with other state, outputs or metrics"));
        }
        let mut frame = self.cast.machine.frame();
        for ((number, declaration), Cell(value)) in self.kept().zip(saved.common) {
            match declaration.role {
                Role::Metric => frame.common[number] = value,
                _ => frame.provide(number, value.flatten()),
            }
        }
        frame.outlets.iter_mut().zip(saved.keys).for_each(|(outlet, keys)| outlet.keys = keys);
        frame.rows = saved.rows;
        drop(frame);
        (self.cast.population, self.wake, self.primed) = (saved.population, saved.wake, false);
        Ok(())
    }
}
