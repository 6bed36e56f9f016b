//! Runs one component on a map, and records one of its outputs.

use std::io::Write as _;
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde_json::json;
use simbraid_engine::*;
use simbraid_roads::RoadMapConfig;
use tempfile::NamedTempFile;

/// A time, and the values of an event or of a table's row.
pub type Row = (f64, Vec<Value>);

/// Five streets each way, 200 m apart, at 10 m/s.
pub fn grid() -> serde_json::Value {
    json!({"grid": {"columns": 5, "rows": 5, "speed": 10}})
}

pub fn file(text: &str) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

pub fn text(row: &Row) -> String {
    let cells = row.1.iter().map(|value| if let Value::Text(text) = value { text.as_str() } else { "?" });
    format!("{} {}", row.0, cells.collect::<Vec<_>>().join(",").trim_end_matches(','))
}

pub fn number(row: &Row, field: usize) -> f64 {
    row.1[field].as_float().unwrap()
}

/// The rows of `port`, or the first error. It also checks that a run which is saved and restored gives the same.
pub fn run<C: Config + DeserializeOwned>(
    map: serde_json::Value,
    mut settings: serde_json::Value,
    port: &str,
    duration: Option<&str>,
) -> std::result::Result<Vec<Row>, String> {
    settings["map"] = "city".into();
    let recorder = Recorder::default();
    let mut system = System::new(duration.map_or_else(Clock::default, |span| Clock::lasting(span.parse().unwrap())));
    system.add("city", serde_json::from_value::<RoadMapConfig>(map).unwrap());
    system.add("it", serde_json::from_value::<C>(settings).unwrap());
    system.add("log", recorder.clone()).connect(&format!("it.{port}"), "log");
    let plan = system.plan().map_err(|problems| problems.to_string())?;
    let build = || plan.build(&Environment::default()).map_err(|problems| problems.to_string());
    build()?.run().unwrap();
    let rows = std::mem::take(&mut *recorder.0.lock().unwrap());
    let (mut first, mut second) = (build()?, build()?);
    first.run_until(Time::from_seconds(rows.get(rows.len() / 2).map_or(0.0, |row| row.0)).unwrap()).unwrap();
    second.restore(&first.save().unwrap()).unwrap();
    second.run().unwrap();
    assert_eq!(*recorder.0.lock().unwrap(), rows);
    Ok(rows)
}

#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<Row>>>);

impl Config for Recorder {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        let port = describe.incoming()?.pop()?.port;
        Some(Interface::new(Timing::OnEvents).input(port.trigger(Trigger::EndOfInstant)))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let name = &build.interface().inputs[0].name;
        Ok(Box::new(Recording(self.clone(), build.input(name)?, name == "vehicles")))
    }
}

struct Recording(Recorder, Input, bool);

impl Component for Recording {
    fn end_instant(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let (mut events, time) = (Events::default(), io.now().seconds());
        let columns: Vec<_> = if self.2 {
            io.table(self.1).columns().iter().map(|column| column.get().clone()).collect()
        } else {
            io.receive(self.1, &mut events);
            events.rows().columns().to_vec()
        };
        let row = |row| (time, columns.iter().map(|column| column.get(row)).collect());
        self.0.0.lock().unwrap().extend((0..columns.first().map_or(0, Column::len)).map(row));
        Ok(())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}
