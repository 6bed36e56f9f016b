//! The `replay` component: a recorded table as a source.

mod headings;
mod player;
mod recording;
mod times;

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Build, Clock, Component, Config, Describe, Error, InputFile, Interface, Period, Port, Result, Source, Timing, Unit,
};

use player::Player;
use recording::Recording;

/// Plays a CSV or Parquet file back. Its rows need a time, and may come in any order.
///
/// With an `id` column the output is `table`, in which an entity is present from its first row until
/// the next update after its last, or until its own next row is overdue.
/// Otherwise each column is a signal. Either way `events` gives every row as an event, so that a
/// file can hold trips or commands. An empty cell keeps the value before it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayConfig {
    /// The CSV or Parquet file. A heading such as `speed [km/h]` states a column's unit.
    pub file: InputFile,
    /// The column of times on the run's clock: seconds, `07:30:00`, or dates with times if the
    /// pipeline has a `date`. By default `time`, `timestamp` or `t`, in any letter case.
    #[serde(default)]
    pub time: Option<String>,
    /// Interpolates numbers linearly between rows, at every `step`. By default a value is held.
    #[serde(default)]
    pub interpolate: bool,
    /// The time between interpolated values.
    #[serde(default)]
    pub step: Option<Period>,
    /// The units of columns whose headings state none, such as `{speed: km/h}`. Others are in SI.
    #[serde(default)]
    pub units: IndexMap<String, Unit>,
    /// The CSV columns that are text although they look like numbers. `id` always is.
    #[serde(default)]
    pub text: Vec<String>,
    /// Takes the rows for frames, to be played into a bus's `send`: `id` is a number such as 291 or 0x123, and `data` is text.
    #[serde(default)]
    pub frames: bool,
    /// Keeps an entity in the table after its last row, as it was then.
    #[serde(default)]
    pub keep: bool,
    /// The ports depend on the file, so it is read to describe them, and kept for building.
    #[serde(skip)]
    recording: OnceLock<Result<Arc<Recording>>>,
}

impl ReplayConfig {
    /// A replay of a file with the default settings.
    pub fn new(file: InputFile) -> Self {
        let (units, text, recording) = Default::default();
        Self { file, time: None, interpolate: false, step: None, units, text, frames: false, keep: false, recording }
    }

    fn recording(&self, clock: Clock) -> Result<Arc<Recording>> {
        self.recording.get_or_init(|| Recording::load(self, clock).map(Arc::new)).clone()
    }
}

impl Config for ReplayConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        match (self.interpolate, self.step) {
            (true, None) => describe.problem("interpolate", Error::new("interpolating needs a `step`")),
            (false, Some(_)) => {
                let error = Error::new("held values change only at the file's own times, so a `step` would do nothing");
                describe.problem("step", error.help("remove it, or add `interpolate: true`"));
            }
            _ => {}
        }
        describe.file("file", &self.file)?;
        let recording = describe.check("file", self.recording(describe.clock()))?;
        let names = || recording.fields.iter().map(|field| &field.name);
        let units = self.units.keys().map(|name| (format!("units.{name}"), name));
        for (setting, name) in
            units.chain(self.text.iter().enumerate().map(|(index, name)| (format!("text.{index}"), name)))
        {
            if *name != recording.time_name && names().all(|known| known != name) {
                describe.problem(&setting, Error::unknown("column", name, names()));
            }
        }
        let mut interface = Interface::new(self.step.map_or(Timing::OnEvents, Timing::React))
            .source(Source::Finite)
            .metric("rows", "", "Rows played.");
        interface.outputs = match recording.has_ids {
            true => vec![Port::table("table", recording.fields[1..].to_vec()).doc("The entities that are present.")],
            false => recording.fields.iter().cloned().map(Port::signal).collect(),
        };
        if recording.has_event_port() {
            interface.outputs.push(Port::events("events", recording.fields.clone()).doc("Each row, at its time."));
        }
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Player::new(self, self.recording(build.clock())?, build)?))
    }
}
