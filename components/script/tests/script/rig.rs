//! Small systems, and a probe that writes down what it is sent.

use std::sync::{Arc, Mutex};

use serde_json::json;
use simbraid_engine::*;
use simbraid_script::{ScriptConfig, TransformConfig};

/// A script with more settings, as they would be written in a pipeline.
pub fn script(code: &str, mut settings: serde_json::Value) -> ScriptConfig {
    settings["code"] = code.into();
    serde_json::from_value(settings).unwrap()
}

pub fn plain(code: &str) -> ScriptConfig {
    script(code, json!({}))
}

pub fn stepped(code: &str) -> ScriptConfig {
    script(code, json!({ "step": "1s" }))
}

pub fn transform(settings: serde_json::Value) -> TransformConfig {
    serde_json::from_value(settings).unwrap()
}

pub fn system(duration: &str) -> System {
    System::new(Clock::lasting(duration.parse().unwrap()))
}

/// A system with one component, `it`.
pub fn alone(duration: &str, config: impl Config) -> System {
    let mut system = system(duration);
    system.add("it", config);
    system
}

pub fn build(system: &System) -> Simulation {
    let built = system.plan().and_then(|plan| plan.build(&Environment::default()));
    built.unwrap_or_else(|problems| panic!("{problems}"))
}

pub fn run(system: &System) -> Simulation {
    let mut simulation = build(system);
    simulation.run().unwrap_or_else(|failure| panic!("{failure}"));
    simulation
}

/// What `check` would report.
pub fn problems(system: &System) -> String {
    system.plan().and_then(|plan| plan.build(&Environment::default())).err().expect("a mistake").to_string()
}

pub fn failure(system: &System) -> String {
    build(system).run().expect_err("a failure").to_string()
}

/// The value of the last expression of a function's body.
pub fn evaluate(declarations: &str, body: &str) -> Value {
    let code =
        format!("{declarations}\nmetric result = 0;\nfn body() {{ {body} }}\nfn on_start() {{ result = body(); }}");
    run(&alone("1s", plain(&code))).metric("it", "result").unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// Each row that reached a probe: its time in seconds, then its values.
#[derive(Clone, Default)]
pub struct Probe(Arc<Mutex<Vec<String>>>);

impl Probe {
    pub fn on(system: &mut System, source: &str) -> Self {
        let (probe, name) = (Self::default(), format!("probe-{}", source.replace('.', "-")));
        system.add(&name, probe.clone()).connect(source, &name);
        probe
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Runs a system, and gives what a port published.
pub fn watch(system: &System, source: &str) -> Vec<String> {
    let mut system = system.clone();
    let probe = Probe::on(&mut system, source);
    run(&system);
    probe.take()
}

impl Config for Probe {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        let Port { shape, fields, .. } = describe.incoming()?.pop()?.port;
        let port = Port { shape, ..Port::events("input", fields) };
        Some(Interface::new(Timing::OnEvents).input(port.trigger(Trigger::EndOfInstant)))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Listener(self.clone(), build.input("input")?, build.interface().inputs[0].shape)))
    }
}

struct Listener(Probe, Input, Shape);

impl Component for Listener {
    fn end_instant(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let (Self(probe, input, shape), mut events) = (&*self, Events::default());
        let columns: Vec<Column> = match shape {
            Shape::Signal => vec![Column::filled(&io.value(*input), 1)],
            Shape::Table => io.table(*input).columns().iter().map(|column| column.get().clone()).collect(),
            _ => {
                io.receive(*input, &mut events);
                events.rows().columns().to_vec()
            }
        };
        for row in 0..columns[0].len() {
            let values: Vec<String> = columns.iter().map(|column| column.get(row).to_string()).collect();
            probe.0.lock().unwrap().push(format!("{}: {}", io.now().seconds(), values.join(" ")));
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

/// A component without state that calls a function at each second.
#[derive(Clone)]
pub struct Each {
    pub port: Port,
    pub tick: fn(&mut Io, Output) -> Result<()>,
}

impl Config for Each {
    fn describe(&self, _: &mut Describe) -> Option<Interface> {
        Some(Interface::new(Timing::React(Period::from_millis(1000))).output(self.port.clone()))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Ticker(self.tick, build.output(&self.port.name)?)))
    }
}

struct Ticker(fn(&mut Io, Output) -> Result<()>, Output);

impl Component for Ticker {
    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        (self.0)(io, self.1)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// `road.vehicles`: `a` is there from 0 to 2 s, and `b` from 1 to 4 s. `a` drives east from the
/// origin at 10 m/s and `b` at 1 m/s. The column `costly` must never be computed.
pub fn road() -> Each {
    road_with::<true>()
}

/// Without the `TRAP`, `costly` may be computed, as saving does.
pub fn road_with<const TRAP: bool>() -> Each {
    let columns = [("x", "m"), ("y", "m"), ("heading", "rad"), ("speed", "m/s"), ("costly", "m")];
    let port = Port::table("vehicles", columns.map(|(name, unit)| Field::float(name, unit))).frame("city");
    let tick = |io: &mut Io, output| {
        let now = io.now().seconds();
        let all = [(7, "a", 0.0..=2.0, 10.0), (9, "b", 1.0..=4.0, 1.0)];
        let present: Vec<_> = all.into_iter().filter(|one| one.2.contains(&now)).collect();
        let floats = |of_speed: &dyn Fn(f64) -> f64| Column::Float(present.iter().map(|one| of_speed(one.3)).collect());
        let ids = Column::Text(present.iter().map(|one| one.1.into()).collect());
        let columns = [ids, floats(&|speed| speed * now), floats(&|_| 0.0), floats(&|_| 0.0), floats(&|speed| speed)];
        let zeros = floats(&|_| 0.0);
        let costly = LazyColumn::new(|| if TRAP { panic!("a column that nobody reads was computed") } else { zeros });
        let keys: Vec<u64> = present.iter().map(|one| one.0).collect();
        io.publish(output, Table::new(keys, columns.map(LazyColumn::from).into_iter().chain([costly])))
    };
    Each { port, tick }
}

/// A system with the [`road`], and `it` as one instance per vehicle.
pub fn per_vehicle(code: &str, mut settings: serde_json::Value) -> System {
    settings["per"] = "road.vehicles".into();
    let mut system = alone("6s", script(code, settings));
    system.add("road", road());
    system
}
