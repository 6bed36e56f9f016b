//! Publishes a recording's rows as their times come.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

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
    /// The keys of the entities that are present, in order. Published tables share it.
    present: Arc<Vec<u64>>,
    /// Those whose last row is played, and who leave at the next update.
    leaving: Vec<u64>,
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
        let (recording, now, first) = (self.recording.clone(), io.now(), self.state.cursor);
        self.state.cursor += recording.times[first..].iter().take_while(|&&time| time <= now).count();
        let rows = first..self.state.cursor;
        let next_row = recording.times.get(rows.end).copied().unwrap_or(Time::NEVER);
        let departure = self.update_presence(rows.clone(), now);
        io.wake_at(next_row.min(departure))?;
        // Rows from before the run's start set the values, but their events are past.
        let due: Vec<usize> = rows.filter(|&row| recording.times[row] == now).collect();
        self.state.played += due.len() as u64;
        if let Some(events) = self.events.filter(|&events| io.is_connected(events)) {
            io.emit_all(events, &recording.rows.select(&due))?;
        }
        if recording.has_ids { self.publish_table(io) } else { self.publish_signals(io) }
    }

    /// Lets entities come and go with these rows, and gives the time by which one must have left:
    /// when it would have had another row, had it kept its pace.
    fn update_presence(&mut self, rows: Range<usize>, now: Time) -> Time {
        let (Recording { keys, tracks, times, has_ids, .. }, state) = (&*self.recording, &mut self.state);
        let mut gone = std::mem::take(&mut state.leaving);
        let mut departure = Time::NEVER;
        for row in rows {
            let (key, track) = (u64::from(keys[row]), &tracks[keys[row] as usize]);
            if track[0] as usize == row {
                Arc::make_mut(&mut state.present).push(key);
            }
            if self.keep || !has_ids || track.last() != Some(&(row as u32)) {
                continue;
            }
            if times[row] < now {
                gone.push(key);
            } else {
                state.leaving.push(key);
                let before = track.iter().rev().map(|&row| times[row as usize]).find(|&time| time < now);
                // When interpolating, the next step takes it away without keeping the run going.
                let before = before.filter(|_| !self.interpolate || times.last() != Some(&now));
                departure = before.map_or(departure, |before| departure.min(now + (now - before)));
            }
        }
        if !gone.is_empty() {
            gone.sort_unstable();
            Arc::make_mut(&mut state.present).retain(|key| gone.binary_search(key).is_err());
        }
        departure
    }

    fn publish_signals(&self, io: &mut Io) -> Result<()> {
        let Some(&key) = self.state.present.first() else { return Ok(()) };
        let rows = self.recording.around(key, self.state.cursor);
        for (field, &output) in self.outputs.iter().enumerate() {
            match self.recording.column(field).get(rows.0) {
                Value::Float(value) if value.is_nan() => {}
                Value::Float(_) if self.interpolate => {
                    io.set(output, self.recording.interpolated(field, rows, io.now()))?
                }
                value => io.set(output, value)?,
            }
        }
        Ok(())
    }

    /// Costs nothing for each entity until the table is read, since rows may come one at a time.
    fn publish_table(&self, io: &mut Io) -> Result<()> {
        if !io.is_connected(self.outputs[0]) {
            return Ok(());
        }
        let (now, cursor) = (io.now(), self.state.cursor);
        let (recording, present) = (self.recording.clone(), self.state.present.clone());
        let rows = Arc::new(LazyLock::new(move || {
            present.iter().map(|&key| recording.around(key, cursor)).collect::<Vec<_>>()
        }));
        let columns = self.recording.fields.iter().enumerate().map(|(field, declared)| {
            let (recording, rows) = (self.recording.clone(), rows.clone());
            let interpolate = self.interpolate && declared.kind == Kind::Float;
            LazyColumn::new(move || match interpolate {
                true => Column::Float(rows.iter().map(|&rows| recording.interpolated(field, rows, now)).collect()),
                false => recording.column(field).select(&rows.iter().map(|&(row, _)| row).collect::<Vec<_>>()),
            })
        });
        io.publish(self.outputs[0], Table::new(self.state.present.clone(), columns))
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
