//! Runs `traffic` between a scripted source and a recorder.

use std::path::Path;
use std::sync::{Arc, Mutex};

use simbraid_engine::*;
use simbraid_roads::RoadMapConfig;
use simbraid_traffic::{RandomTripsConfig, TrafficConfig};

/// One vehicle at one instant, from the `vehicles` table.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub time: f64,
    pub id: Text,
    pub x: f64,
    pub y: f64,
    pub heading: f64,
    pub speed: f64,
    pub level: i64,
}

/// One event of `arrivals`.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub time: f64,
    pub id: Text,
    pub duration: f64,
    pub distance: f64,
    pub time_loss: f64,
    pub depart_delay: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub samples: Vec<Sample>,
    pub arrivals: Vec<Arrival>,
    pub questions: Vec<Vec<Value>>,
}

/// What to run, apart from the map.
#[derive(Clone)]
pub struct Scenario {
    pub step: &'static str,
    pub seed: u64,
    pub duration: Option<&'static str>,
    /// The rate and the end of random trips.
    pub demand: Option<(&'static str, &'static str)>,
    /// The answer to every `detour` question, if that port is connected.
    pub reroute: Option<bool>,
    pub tracked: bool,
    pub events: Vec<(Time, &'static str, Vec<Value>)>,
    pub record: Arc<Mutex<Record>>,
}

pub fn seconds(seconds: f64) -> Time {
    Time::from_seconds(seconds).unwrap()
}

impl Scenario {
    pub fn new() -> Self {
        let (events, record) = Default::default();
        Self { step: "500ms", seed: 1, duration: None, demand: None, reroute: None, tracked: true, events, record }
    }

    pub fn random(rate: &'static str, until: &'static str) -> Self {
        Self { demand: Some((rate, until)), ..Self::new() }
    }

    pub fn trip(mut self, time: f64, id: &str, from: &str, to: &str) -> Self {
        self.events.push((seconds(time), "trips", vec![id.into(), from.into(), to.into()]));
        self
    }

    pub fn command(mut self, time: f64, command: &str, road: &str, vehicle: &str, speed: f64) -> Self {
        self.events.push((seconds(time), "commands", vec![command.into(), road.into(), vehicle.into(), speed.into()]));
        self
    }

    pub fn road_command(self, time: f64, command: &str, road: &str) -> Self {
        self.command(time, command, road, "", f64::NAN)
    }

    pub fn system(&self, map: &Path) -> System {
        let mut system =
            System::new(self.duration.map_or_else(Clock::default, |span| Clock::lasting(span.parse().unwrap())));
        system.add("city", RoadMapConfig::of_file(map));
        system.add("traffic", TrafficConfig { step: self.step.parse().unwrap(), ..TrafficConfig::on("city") });
        system.add("test", self.clone()).connect("traffic.arrivals", "test.arrivals");
        system.connect("test.trips", "traffic.trips").connect("test.commands", "traffic.commands");
        if let Some((rate, until)) = self.demand {
            let demand = RandomTripsConfig {
                map: "city".into(),
                rate: rate.parse().ok(),
                until: until.parse().ok(),
                ..Default::default()
            };
            system.add("demand", demand).connect("demand.trips", "traffic.trips");
        }
        if self.tracked {
            system.connect("traffic.vehicles", "test.vehicles");
        }
        if self.reroute.is_some() {
            system.connect("traffic.detour", "test.detour");
        }
        system
    }

    pub fn build(&self, map: &Path) -> Simulation {
        self.system(map).plan().unwrap().build(&Environment { seed: self.seed, ..Default::default() }).unwrap()
    }

    pub fn finish(&self, mut simulation: Simulation) -> Outcome {
        simulation.run().unwrap();
        Outcome { record: std::mem::take(&mut self.record.lock().unwrap()), simulation }
    }

    pub fn run(&self, map: impl AsRef<Path>) -> Outcome {
        self.finish(self.build(map.as_ref()))
    }

    pub fn failure(&self, map: impl AsRef<Path>) -> String {
        self.build(map.as_ref()).run().unwrap_err().to_string()
    }
}

pub struct Outcome {
    pub record: Record,
    pub simulation: Simulation,
}

impl Outcome {
    pub fn count(&self, metric: &str) -> u64 {
        self.simulation.metric("traffic", metric).and_then(|value| value.as_float()).unwrap() as u64
    }

    pub fn track(&self, id: &str) -> Vec<&Sample> {
        self.record.samples.iter().filter(|sample| sample.id == id).collect()
    }

    pub fn arrival(&self, id: &str) -> &Arrival {
        self.record.arrivals.iter().find(|arrival| arrival.id == id).unwrap()
    }

    /// Every random trip arrived, with no overlap and no teleport.
    pub fn assert_sound(&self, what: &str) {
        let trips = self.simulation.metric("demand", "trips").and_then(|value| value.as_float()).unwrap() as u64;
        assert!(trips > 0, "{what}");
        assert_eq!(["arrived", "overlaps", "teleports"].map(|name| self.count(name)), [trips, 0, 0], "{what}");
    }

    /// The pairs of logged rectangles that overlap, on any levels, by a test of its own: an edge of
    /// one crosses an edge of the other.
    pub fn overlaps(&self) -> Vec<(&Sample, &Sample)> {
        let mut pairs = Vec::new();
        for instant in self.record.samples.chunk_by(|a, b| a.time == b.time) {
            let mut cars: Vec<_> = instant.iter().collect();
            cars.sort_by(|a, b| a.x.total_cmp(&b.x));
            for (index, &a) in cars.iter().enumerate() {
                let near = cars[index + 1..].iter().take_while(|b| b.x - a.x < 6.0);
                pairs.extend(near.filter(|b| (a.y - b.y).abs() < 6.0 && outlines_cross(a, b)).map(|&b| (a, b)));
            }
        }
        pairs
    }

    /// The first such pair on one level.
    pub fn first_overlap(&self) -> Option<(&Sample, &Sample)> {
        self.overlaps().into_iter().find(|(a, b)| a.level == b.level)
    }
}

fn outlines_cross(a: &Sample, b: &Sample) -> bool {
    type Corner = (f64, f64);
    // The second is a hair narrower, so that two in one lane do not have sides on one line.
    let edges = |car: &Sample, half_width: f64| {
        let (sin, cos) = car.heading.sin_cos();
        let corners = [(2.5, half_width), (-2.5, half_width), (-2.5, -half_width), (2.5, -half_width)]
            .map(|(ahead, left)| (car.x + ahead * cos - left * sin, car.y + ahead * sin + left * cos));
        [0, 1, 2, 3].map(|index| (corners[index], corners[(index + 1) % 4]))
    };
    let side = |(p, q): (Corner, Corner), r: Corner| (q.0 - p.0) * (r.1 - p.1) > (q.1 - p.1) * (r.0 - p.0);
    let cross = |e: (Corner, Corner), f: (Corner, Corner)| side(e, f.0) != side(e, f.1) && side(f, e.0) != side(f, e.1);
    edges(a, 0.9).into_iter().any(|e| edges(b, 0.899).into_iter().any(|f| cross(e, f)))
}

impl Config for Scenario {
    fn describe(&self, _: &mut Describe) -> Option<Interface> {
        let floats = |names: [&str; 4]| names.map(|name| Field::new(name, Kind::Float));
        let commands =
            ["command", "road", "vehicle"].map(Field::text).into_iter().chain([Field::float("speed", "m/s")]);
        let arrivals =
            [Field::text("id")].into_iter().chain(floats(["duration", "distance", "time_loss", "depart_delay"]));
        let columns = floats(["x", "y", "heading", "speed"]).into_iter().chain([Field::new("level", Kind::Int)]);
        let questions = [Field::text("id"), Field::text("road"), Field::float("distance", "m")];
        let interface = Interface::new(Timing::OnEvents)
            .source(Source::Finite)
            .output(Port::events("trips", ["id", "from", "to"].map(Field::text)))
            .output(Port::events("commands", commands))
            .input(Port::events("arrivals", arrivals).trigger(Trigger::EndOfInstant))
            .input(Port::table("vehicles", columns).trigger(Trigger::EndOfInstant))
            .input(Port::decision("detour", questions, [Field::new("reroute", Kind::Bool)]));
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let (trips, commands) = (build.output("trips")?, build.output("commands")?);
        let (arrivals, vehicles) = (build.input("arrivals")?, build.input("vehicles")?);
        Ok(Box::new(Tester { scenario: self.clone(), trips, commands, arrivals, vehicles }))
    }
}

struct Tester {
    scenario: Scenario,
    trips: Output,
    commands: Output,
    arrivals: Input,
    vehicles: Input,
}

impl Component for Tester {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.react(io, Cause::default())
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let (events, now) = (&self.scenario.events, io.now());
        for (_, port, values) in events.iter().filter(|event| event.0 == now) {
            io.emit(if *port == "trips" { self.trips } else { self.commands }, values.clone())?;
        }
        io.wake_at(events.iter().map(|event| event.0).filter(|&time| time > now).min().unwrap_or(Time::NEVER))
    }

    fn end_instant(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let (mut record, time) = (self.scenario.record.lock().unwrap(), io.now().seconds());
        let table = io.table(self.vehicles);
        for row in 0..table.len() {
            let [x, y, heading, speed] = [1, 2, 3, 4].map(|field| table.column(field).floats()[row]);
            record.samples.push(Sample {
                time,
                id: table.ids()[row].clone(),
                x,
                y,
                heading,
                speed,
                level: table.column(5).ints()[row],
            });
        }
        let mut events = Events::default();
        io.receive(self.arrivals, &mut events);
        let rows = events.rows();
        for (row, id) in rows.column(0).texts().iter().cloned().enumerate() {
            let [duration, distance, time_loss, depart_delay] =
                [1, 2, 3, 4].map(|field| rows.column(field).floats()[row]);
            record.arrivals.push(Arrival { time, id, duration, distance, time_loss, depart_delay });
        }
        Ok(())
    }

    fn answer(&mut self, _: &mut Io, _: Input, questions: &Batch) -> Result<Batch> {
        let rows = (0..questions.len()).map(|row| questions.columns().iter().map(|column| column.get(row)).collect());
        self.scenario.record.lock().unwrap().questions.extend(rows);
        Batch::from_columns(
            questions.len(),
            vec![Column::Bool(vec![self.scenario.reroute == Some(true); questions.len()])],
        )
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}
