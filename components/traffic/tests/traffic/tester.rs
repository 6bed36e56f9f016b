//! The components round `traffic` in a test: one that sends what a scenario lists, and one that records a port.

use serde_json::Value as Json;
use simbraid_engine::*;

use crate::harness::Scenario;
use crate::outcome::{Arrival, Row, Sample};

const TRIPS: [&str; 8] = ["id", "from", "to", "type", "via", "route", "stops", "roam"];
const COMMAND_TEXTS: [&str; 5] = ["command", "road", "vehicle", "via", "signal"];
const COMMAND_FLOATS: [(&str, &str); 2] = [("speed", "m/s"), ("duration", "s")];
const COMMAND_INTS: [&str; 2] = ["lane", "phase"];
const MOTION: [(&str, &str); 4] = [("x", "m"), ("y", "m"), ("heading", "rad"), ("speed", "m/s")];

impl Config for Scenario {
    fn describe(&self, _: &mut Describe) -> Option<Interface> {
        let float = |(name, unit)| Field::float(name, unit);
        let commands = COMMAND_TEXTS.map(Field::text).into_iter().chain(COMMAND_FLOATS.map(float));
        let commands = commands.chain(COMMAND_INTS.map(|name| Field::new(name, Kind::Int)));
        let questions = [Field::text("id"), Field::text("road"), Field::float("distance", "m")];
        let interface = Interface::new(Timing::OnEvents)
            .source(Source::Finite)
            .output(Port::events("trips", TRIPS.map(Field::text)))
            .output(Port::events("commands", commands))
            .output(Port::table("external", MOTION.map(float)).frame("city"))
            .input(Port::decision("detour", questions, [Field::new("reroute", Kind::Bool)]));
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let (trips, commands, external) =
            (build.output("trips")?, build.output("commands")?, build.output("external")?);
        Ok(Box::new(Sender { scenario: self.clone(), trips, commands, external }))
    }
}

struct Sender {
    scenario: Scenario,
    trips: Output,
    commands: Output,
    external: Output,
}

impl Sender {
    fn send(&self, io: &mut Io, port: &str, event: &Json) -> Result<()> {
        let text = |name: &str| Value::from(event[name].as_str().unwrap_or_default());
        let float = |(name, _): (&str, &str)| event[name].as_f64().unwrap_or(f64::NAN);
        match port {
            "trips" => io.emit(self.trips, TRIPS.map(text)),
            "commands" => {
                let ints = COMMAND_INTS.map(|name| event[name].as_i64().unwrap_or(-1).into());
                let values = COMMAND_TEXTS.map(text).into_iter().chain(COMMAND_FLOATS.map(|it| float(it).into()));
                io.emit(self.commands, values.chain(ints).collect::<Vec<_>>())
            }
            _ => {
                let rows = usize::from(!event.is_null());
                let ids = Column::Text(vec!["ego".into(); rows]);
                let columns = [ids].into_iter().chain(MOTION.map(|field| Column::Float(vec![float(field); rows])));
                io.publish(self.external, Table::new(vec![0; rows], columns.map(LazyColumn::from)))
            }
        }
    }
}

impl Component for Sender {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.react(io, Cause::default())
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let (events, now) = (&self.scenario.events, io.now());
        for (_, port, event) in events.iter().filter(|event| event.0 == now) {
            self.send(io, port, event)?;
        }
        io.wake_at(events.iter().map(|event| event.0).filter(|&time| time > now).min().unwrap_or(Time::NEVER))
    }

    fn answer(&mut self, _: &mut Io, _: Input, questions: &Batch) -> Result<Batch> {
        let rows = (0..questions.len()).map(|row| questions.columns().iter().map(|column| column.get(row)).collect());
        self.scenario.record.lock().unwrap().questions.extend(rows);
        let answers = Column::Bool(vec![self.scenario.reroute == Some(true); questions.len()]);
        Batch::from_columns(questions.len(), vec![answers])
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// Adds all that comes from the output of this name to a scenario's record.
pub struct Recorder(pub &'static str, pub Scenario);

impl Config for Recorder {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        let port = describe.incoming()?.pop()?.port;
        Some(Interface::new(Timing::OnEvents).input(port.trigger(Trigger::EndOfInstant)))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let names = build.interface().inputs[0].fields.iter().map(|field| field.name.as_str().into()).collect();
        Ok(Box::new(Recording { port: self.0, scenario: self.1.clone(), input: build.input(self.0)?, names }))
    }
}

struct Recording {
    port: &'static str,
    scenario: Scenario,
    input: Input,
    names: Vec<Text>,
}

impl Recording {
    fn samples(&self, table: &Table, time: f64, samples: &mut Vec<Sample>) {
        let column = |name: &str| table.column(self.names.iter().position(|known| known == name).unwrap());
        let floats = ["x", "y", "heading", "speed", "length", "width"].map(|name| column(name).floats());
        let (levels, lanes, roads) = (column("level").ints(), column("lane").ints(), column("road").texts());
        samples.extend(table.ids().iter().cloned().enumerate().map(|(row, id)| {
            let [x, y, heading, speed, length, width] = floats.map(|column| column[row]);
            let (level, lane, road) = (levels[row], lanes[row], roads[row].clone());
            Sample { time, id, x, y, heading, speed, length, width, level, road, lane }
        }));
    }

    fn rows(&self, io: &mut Io) -> Vec<Row> {
        let (mut events, time) = (Events::default(), io.now().seconds());
        let columns: Vec<_> = if self.port == "signals" {
            io.table(self.input).columns().iter().map(|column| column.get().clone()).collect()
        } else {
            io.receive(self.input, &mut events);
            events.rows().columns().to_vec()
        };
        // NaN would make equal records differ.
        let cells = |row| self.names.iter().cloned().zip(columns.iter().map(move |column| column.get(row)));
        let row = |row| cells(row).filter(|cell| !cell.1.as_float().is_some_and(f64::is_nan)).collect();
        (0..columns.first().map_or(0, Column::len)).map(|index| Row { time, cells: row(index) }).collect()
    }
}

impl Component for Recording {
    fn end_instant(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let (mut record, time) = (self.scenario.record.lock().unwrap(), io.now().seconds());
        match self.port {
            "vehicles" => self.samples(&io.table(self.input), time, &mut record.samples),
            "arrivals" => record.arrivals.extend(self.rows(io).iter().map(arrival)),
            port => record.rows.entry(port).or_default().extend(self.rows(io)),
        }
        if let Some(watch) = self.scenario.watcher.as_ref().filter(|_| self.port == "vehicles") {
            watch(&record.samples);
            record.samples.clear();
        }
        Ok(())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

fn arrival(row: &Row) -> Arrival {
    let [duration, distance, time_loss, depart_delay, energy, co2] =
        ["duration", "distance", "time_loss", "depart_delay", "energy", "co2"].map(|name| row.number(name));
    let (id, kind) = (row.text("id").into(), row.text("type").into());
    Arrival { time: row.time, id, kind, duration, distance, time_loss, depart_delay, energy, co2 }
}
