//! Publishes a recording's rows as their times come.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Build, Cause, Column, Component, Io, Kind, LazyColumn, Output, Result, Table, Time, Value, state,
};

use super::ReplayConfig;
use super::recording::Recording;

pub(super) struct Player {
    recording: Arc<Recording>,
    interpolate: bool,
    keep: bool,
    /// The table, or a signal for each field.
    outputs: Vec<Output>,
    events: Option<Output>,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// The number of rows whose time has come.
    cursor: usize,
    played: u64,
    /// The latest row of each entity that is present.
    latest: BTreeMap<u32, usize>,
}

impl Player {
    pub fn new(config: &ReplayConfig, recording: Arc<Recording>, build: &Build) -> Result<Self> {
        let outputs = match recording.has_ids {
            true => vec![build.output("table")?],
            false => recording.fields.iter().map(|field| build.output(&field.name)).collect::<Result<_>>()?,
        };
        let events = recording.has_event_port().then(|| build.output("events")).transpose()?;
        Ok(Self {
            recording,
            interpolate: config.interpolate,
            keep: config.keep,
            outputs,
            events,
            state: State::default(),
        })
    }

    fn play(&mut self, io: &mut Io) -> Result<()> {
        let (recording, state, now) = (&self.recording, &mut self.state, io.now());
        let mut due = Vec::new();
        while let Some(&time) = recording.times.get(state.cursor).filter(|&&time| time <= now) {
            state.latest.insert(recording.keys[state.cursor], state.cursor);
            // Rows from before the run's start set the values, but their events are past.
            due.extend((time == now).then_some(state.cursor));
            state.cursor += 1;
        }
        state.played += due.len() as u64;
        io.wake_at(recording.times.get(state.cursor).copied().unwrap_or(Time::NEVER))?;
        if let Some(events) = self.events.filter(|&events| io.is_connected(events)) {
            io.emit_all(events, &recording.rows.select(&due))?;
        }
        if !recording.has_ids {
            return self.publish_signals(io);
        }
        // Those that are there when the recording ends have not been seen to leave.
        let stays_until = recording.times.last().map_or(now, |&end| end.min(now));
        state
            .latest
            .retain(|_, &mut row| self.keep || recording.next[row].is_some() || recording.times[row] >= stays_until);
        self.publish_table(io)
    }

    fn publish_signals(&self, io: &mut Io) -> Result<()> {
        let Some(&row) = self.state.latest.get(&0) else { return Ok(()) };
        for (field, &output) in self.outputs.iter().enumerate() {
            match self.recording.column(field).get(row) {
                Value::Float(value) if value.is_nan() => {}
                Value::Float(_) if self.interpolate => {
                    io.set(output, self.recording.interpolated(field, row, io.now()))?
                }
                value => io.set(output, value)?,
            }
        }
        Ok(())
    }

    fn publish_table(&self, io: &mut Io) -> Result<()> {
        if !io.is_connected(self.outputs[0]) {
            return Ok(());
        }
        let keys: Vec<u64> = self.state.latest.keys().map(|&key| key.into()).collect();
        let rows: Arc<[usize]> = self.state.latest.values().copied().collect();
        let now = io.now();
        let columns = self.recording.fields.iter().enumerate().map(|(field, declared)| {
            let (recording, rows) = (self.recording.clone(), rows.clone());
            let interpolate = self.interpolate && declared.kind == Kind::Float;
            LazyColumn::new(move || match interpolate {
                true => Column::Float(rows.iter().map(|&row| recording.interpolated(field, row, now)).collect()),
                false => recording.column(field).select(&rows),
            })
        });
        io.publish(self.outputs[0], Table::new(keys, columns))
    }
}

impl Component for Player {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        match self.recording.times.first() {
            Some(&first) if first > io.now() => io.wake_at(first),
            _ => self.play(io),
        }
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        self.play(io)
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        vec![("rows", self.state.played.into())]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.state)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.state = state::decode(bytes)?;
        Ok(())
    }
}
