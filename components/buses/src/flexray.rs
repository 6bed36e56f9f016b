//! The `flexray-bus` component. It wakes when a frame ends and when a cycle begins.

mod channel;
mod cluster;
mod config;
mod faults;
mod files;
mod messages;
pub(crate) mod ports;
mod schedule;
mod scheduling;
mod startup;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use channel::{Channel, PADDING};
pub use cluster::ClusterSettings;
pub use config::{FlexRayConfig, Start};
use faults::{Corruption, Faults};
pub use messages::{Channels, ScheduledMessage};
use schedule::{CHANNELS, Schedule};
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Build, Cause, Component, Error, Events, Input, InputFile, Io, Output, Result, Span, Text, Time, Value, state,
};
use startup::Startup;

use crate::can::ports::SignalPorts;
use crate::com::Buffer;
use crate::database::SignalId;
use crate::ecu_settings::EcuConfig;
use crate::fields::{Row, rows};
use crate::frame::data_of;

/// What a sender holds for a message.
#[derive(Serialize, Deserialize)]
struct Outbox {
    buffer: Buffer,
    /// Its latest payload with padding, the start of the frame that this was made for, and whether it was given whole.
    data: Vec<u8>,
    filled: Option<Time>,
    is_raw: bool,
    /// For each channel that has not sent it since, when it was last written.
    written: [Option<Time>; 2],
    /// The number of cycles that had begun when it last got through.
    delivered: u64,
}

#[derive(Serialize, Deserialize)]
struct State {
    startup: Startup,
    channels: [Channel; 2],
    outboxes: Vec<Outbox>,
    faults: Faults,
    /// The slots that began before this are over.
    settled: Time,
    /// Each node's state as it was last told.
    told: Vec<Text>,
    frames: u64,
    null_frames: u64,
    cycles: u64,
    deferred: u64,
    overwritten: u64,
    out_of_range: u64,
    max_latency: Span,
}

struct FlexRayBus {
    schedule: Arc<Schedule>,
    /// The nodes that send, and then the ECUs that only listen.
    nodes: Vec<Text>,
    requests: [(Input, Events); 3],
    frames: Output,
    states: Output,
    signals: SignalPorts,
    state: State,
}

impl FlexRayBus {
    fn new(config: &FlexRayConfig, build: &Build) -> Result<Self> {
        let (schedule, start) = (config.schedule()?.clone(), build.clock().start);
        let mut nodes: indexmap::IndexMap<Text, bool> =
            schedule.nodes.iter().map(|name| (name.clone(), true)).collect();
        let ecus = build.all::<EcuConfig>().into_iter().filter(|(_, ecu)| ecu.buses.contains_key(build.name()));
        nodes.extend(ecus.map(|(path, ecu)| (ecu.node.as_deref().unwrap_or(path).into(), ecu.on)));
        let mut startup = Startup::asleep(nodes.values().copied());
        match config.start {
            Start::Running => startup.run_from(start),
            Start::Cold => startup.begin(&schedule, start),
            Start::Asleep => {}
        }
        let outboxes = schedule.database.messages.iter().zip(&schedule.places).map(|(message, place)| Outbox {
            buffer: Buffer::new(message, None),
            data: vec![0; place.payload + PADDING],
            filled: None,
            is_raw: false,
            written: [None; 2],
            delivered: 0,
        });
        let state = State {
            startup,
            channels: Default::default(),
            outboxes: outboxes.collect(),
            faults: Faults::default(),
            settled: start,
            told: vec![Text::default(); nodes.len()],
            frames: 0,
            null_frames: 0,
            cycles: 0,
            deferred: 0,
            overwritten: 0,
            out_of_range: 0,
            max_latency: Span::ZERO,
        };
        Ok(Self {
            nodes: nodes.into_keys().collect(),
            requests: [build.input("control")?, build.input("write")?, build.input("send")?]
                .map(|input| (input, Events::default())),
            frames: build.output("frames")?,
            states: build.output("states")?,
            signals: SignalPorts::new(&schedule.database, build)?,
            schedule,
            state,
        })
    }

    fn obey(&mut self, row: Row, now: Time) -> Result<()> {
        let given = |field| Some(row.text(field)).filter(|name| !name.is_empty());
        let node = |name: &Text| {
            self.nodes.iter().position(|own| own == name).ok_or_else(|| Error::unknown("node", name, &self.nodes))
        };
        let channel = |name: &Text| {
            CHANNELS.iter().position(|own| own == name).ok_or_else(|| Error::unknown("channel", name, CHANNELS))
        };
        match row.text(1).as_str() {
            "wake" => self.state.startup.wake(&self.schedule, now),
            "sleep" => self.state.startup.sleep(),
            command @ ("on" | "off") => {
                self.state.startup.switch(node(row.text(0))?, command == "on", &self.schedule, now)
            }
            command @ ("cut" | "mend") => self.state.faults.is_cut[channel(row.text(4))?] = command == "cut",
            "corrupt" => self.state.faults.add(Corruption {
                node: given(0).map(node).transpose()?,
                message: given(2).map(|name| self.schedule.database.message(name)).transpose()?,
                channel: given(4).map(channel).transpose()?,
                count: row.count(3)?,
            }),
            other => {
                return Err(Error::unknown("command", other, ["on", "off", "wake", "sleep", "corrupt", "cut", "mend"]));
            }
        }
        Ok(())
    }

    fn write(&mut self, (message, signal): SignalId, (raw, was_cut): (u64, bool), now: Time) {
        let (outbox, selects) = (&mut self.state.outboxes[message], !self.schedule.places[message].is_continuous);
        outbox.buffer.write(&self.schedule.database.messages[message], signal, raw, selects);
        (outbox.written, outbox.is_raw) = ([Some(now); 2], false);
        self.state.out_of_range += u64::from(was_cut);
    }

    fn write_row(&mut self, row: Row, now: Time) -> Result<()> {
        let id = self.schedule.database.signal(row.text(1), row.text(2))?;
        self.schedule.database.messages[id.0].check_writer(row.text(0))?;
        match (row.float(3), row.text(4).as_str()) {
            (None, "") => {
                let (signal, pages) = (&self.schedule.database[id], &self.schedule.places[id.0].pages);
                self.state.out_of_range += u64::from(!self.state.outboxes[id.0].buffer.release(id.1, signal, pages));
            }
            (Some(value), "") => self.write(id, self.schedule.database[id].raw(value), now),
            (_, label) => self.write(id, (self.schedule.database[id].labelled(label)?, false), now),
        }
        Ok(())
    }

    fn send(&mut self, row: Row, now: Time) -> Result<()> {
        let (number, data) = (self.schedule.database.message(row.text(1))?, data_of(row, 2)?);
        let (message, outbox) = (&self.schedule.database.messages[number], &mut self.state.outboxes[number]);
        message.check_writer(row.text(0))?;
        if data.len() > message.bytes {
            return Err(Error::new(format!(
                "`{}` has {} bytes, and is given {}",
                message.name,
                message.bytes,
                data.len()
            )));
        }
        let channels = self.schedule.places[number].channels;
        self.state.overwritten += u64::from((0..2).all(|it| !channels.has(it) || outbox.written[it].is_some()));
        outbox.data.fill(0);
        outbox.data[..data.len()].copy_from_slice(&data);
        (outbox.written, outbox.is_raw) = ([Some(now); 2], true);
        Ok(())
    }
}

impl Component for FlexRayBus {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.signals.start(&self.schedule.database, io)?;
        io.wake_at(self.state.startup.next_cycle)
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let now = io.now();
        (0..2).try_for_each(|channel| self.catch_up(channel, io))?;
        self.state.settled = now;
        let mut may_have_changed = self.state.startup.next_cycle <= now;
        if may_have_changed {
            self.state.startup.turn(&self.schedule);
            (self.state.channels, self.state.cycles) = (Default::default(), self.state.cycles + 1);
        }
        for (port, handle) in [Self::obey, Self::write_row, Self::send].into_iter().enumerate() {
            if io.take_changed(self.requests[port].0) {
                let mut inbox = std::mem::take(&mut self.requests[port].1);
                io.receive(self.requests[port].0, &mut inbox);
                rows(inbox.rows()).try_for_each(|row| handle(self, row, now))?;
                (self.requests[port].1, may_have_changed) = (inbox, may_have_changed || port == 0);
            }
        }
        for place in 0..self.signals.written.len() {
            let (signal, input) = self.signals.written[place];
            if io.take_changed(input) {
                self.write(signal, self.schedule.database[signal].raw(io.float(input)), now);
            }
        }
        for (node, told) in self.state.told.iter_mut().enumerate().filter(|_| may_have_changed) {
            let state = Text::new_static(self.state.startup.state(node));
            if std::mem::replace(told, state.clone()) != state {
                io.emit(self.states, [self.nodes[node].clone().into(), "protocol".into(), state.into()])?;
            }
        }
        io.wake_at(self.next_end(0).min(self.next_end(1)).min(self.state.startup.next_cycle))
    }

    fn timer_is_work(&self) -> bool {
        false
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        let State { frames, null_frames, cycles, deferred, out_of_range, max_latency, .. } = self.state;
        vec![
            ("frames", frames.into()),
            ("null_frames", null_frames.into()),
            ("lost", self.state.faults.lost.into()),
            ("cycles", cycles.into()),
            ("max_latency", max_latency.seconds().into()),
            ("deferred", deferred.into()),
            ("overwritten", self.state.overwritten.into()),
            ("out_of_range", out_of_range.into()),
        ]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.state)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.state = state::decode(bytes)?;
        Ok(())
    }
}

/// Whether a file is ARXML or FIBEX, by its ending or its root element.
pub(crate) fn is_database(path: &Path) -> bool {
    let is_fibex = || {
        let mut head = Vec::new();
        File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head)).is_ok()
            && simbraid_engine::decode_text(head).contains("FIBEX ")
    };
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("arxml" | "fibex") => true,
        Some("xml") => is_fibex(),
        _ => false,
    }
}

pub(crate) fn inspect(path: &Path) -> Result<serde_json::Value> {
    let config = FlexRayConfig { database: Some(InputFile::new(path)), ..FlexRayConfig::default() };
    Ok(config.schedule()?.facts())
}
