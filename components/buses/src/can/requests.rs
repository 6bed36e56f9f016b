//! What arrives at a bus's inputs: frames, values, transfers and commands.

use simbraid_engine::{Error, Io, Result};

use super::CanBus;
use super::layout::{Sending, TESTER};
use super::node::{Node, Origin, Queued, RECOVERY_SEQUENCES};
use super::wire::Injection;
use crate::database::SignalId;
use crate::fields::{Row, rows};
use crate::frame::{Frame, data_of, to_hex};
use crate::nm::Stimulus;

const COMMANDS: [&str; 12] = [
    "on",
    "off",
    "request",
    "release",
    "wake",
    "repeat",
    "recover",
    "single-shot",
    "retry",
    "corrupt",
    "stop",
    "start",
];

impl CanBus {
    /// Commands go first, so that a node which is switched on can send in the same instant.
    pub(super) fn take_requests(&mut self, io: &mut Io) -> Result<()> {
        type Handler = fn(&mut CanBus, Row, &mut Io) -> Result<()>;
        const HANDLERS: [(usize, &str, Handler); 4] = [
            (3, "control", CanBus::obey),
            (1, "write", CanBus::write_row),
            (0, "send", CanBus::send),
            (2, "transfer", CanBus::transfer),
        ];
        for (port, name, handle) in HANDLERS {
            if io.take_changed(self.ports.requests[port]) {
                let mut inbox = std::mem::take(&mut self.inboxes[port]);
                io.receive(self.ports.requests[port], &mut inbox);
                rows(inbox.rows())
                    .try_for_each(|row| handle(self, row, io))
                    .map_err(|error| error.context(format!("input `{name}`")))?;
                self.inboxes[port] = inbox;
            }
        }
        for place in 0..self.ports.signals.written.len() {
            let (signal, input) = self.ports.signals.written[place];
            if io.take_changed(input) {
                self.write(signal, self.layout.database[signal].raw(io.float(input)), io);
            }
        }
        Ok(())
    }

    fn send(&mut self, row: Row, io: &mut Io) -> Result<()> {
        let node = self.layout.node(if row.text(0).is_empty() { TESTER } else { row.text(0) })?;
        self.enqueue(node, Queued { frame: Frame::requested(row, 1)?, since: io.now(), origin: Origin::Application });
        Ok(())
    }

    fn write_row(&mut self, row: Row, io: &mut Io) -> Result<()> {
        let id = self.layout.database.signal(row.text(1), row.text(2))?;
        let (message, signal) = (&self.layout.database.messages[id.0].name, &self.layout.database[id]);
        if self.layout.sendings[id.0].is_none() {
            return Err(Error::new(format!("`{message}` is too long for a frame")));
        }
        self.layout.database.messages[id.0].check_writer(row.text(0))?;
        self.layout.database.messages[id.0].check_fit(id.1)?;
        match (row.float(3), row.text(4).as_str()) {
            (None, "") => {
                let mut is_released =
                    |it: &&Sending| self.state.cycles[id.0].buffer.release(id.1, signal, &it.form.pages);
                if let Some(sending) = self.layout.sendings[id.0].as_ref().filter(|it| !is_released(it)) {
                    self.state.tally.note_loss(sending.node, sending.form.blank.id, "out-of-range", &signal.name);
                }
            }
            (Some(value), "") => self.write(id, signal.raw(value), io),
            (_, label) => self.write(id, (signal.labelled(label)?, false), io),
        }
        Ok(())
    }

    fn write(&mut self, id @ (number, signal): SignalId, (raw, was_cut): (u64, bool), io: &Io) {
        let (message, Some(sending)) = (&self.layout.database.messages[number], &self.layout.sendings[number]) else {
            return;
        };
        let cycle = &mut self.state.cycles[number];
        if was_cut {
            self.state.tally.note_loss(sending.node, message.id, "out-of-range", &self.layout.database[id].name);
        }
        cycle.buffer.write(message, signal, raw, sending.cycle.is_none());
        if sending.cycle.is_none() && !cycle.is_stopped && !self.state.written.contains(&number) {
            self.state.written.push(number);
        }
        if !std::mem::replace(&mut cycle.is_enabled, true) {
            self.update_cycle(number, io.now());
        }
    }

    fn transfer(&mut self, row: Row, io: &mut Io) -> Result<()> {
        let (number, data, now) = (self.layout.node(row.text(0))?, data_of(row, 2)?, io.now());
        let (channels, name) = (&self.layout.nodes[number].transport, row.text(1));
        let index = channels.keys().position(|own| own == name || (name.is_empty() && channels.len() == 1));
        let index = index.ok_or_else(|| Error::unknown("channel", name, channels.keys()))?;
        if data.is_empty() {
            return Err(Error::new("ISO-TP has no empty messages"));
        }
        self.change(number, io, |node, layout| {
            layout.nodes[number]
                .transport
                .values()
                .nth(index)
                .into_iter()
                .for_each(|channel| node.transports[index].send(data.clone(), channel, now));
        })
    }

    /// Passes on what a node's transport connections have to send and to tell.
    pub(super) fn serve_transports(&mut self, number: usize, io: &mut Io) -> Result<()> {
        for index in 0..self.state.nodes[number].transports.len() {
            let transport = &mut self.state.nodes[number].transports[index];
            let (frames, outcomes) = (std::mem::take(&mut transport.frames), std::mem::take(&mut transport.outcomes));
            frames.into_iter().for_each(|frame| {
                self.enqueue(number, Queued { frame, since: io.now(), origin: Origin::Transport(index) })
            });
            for (outcome, data) in outcomes {
                let channel = self.layout.nodes[number].transport.keys().nth(index).map_or("", String::as_str);
                self.state.tally.failed_transfers += u64::from(!matches!(outcome, "sent" | "received"));
                io.emit(
                    self.ports.transfers,
                    [self.layout.name(number).into(), channel.into(), outcome.into(), to_hex(&data).into()],
                )?;
            }
        }
        Ok(())
    }

    fn obey(&mut self, row: Row, io: &mut Io) -> Result<()> {
        let (command, now) = (row.text(1).as_str(), io.now());
        let given = |field| Some(row.text(field)).filter(|name| !name.is_empty());
        let node = given(0).map(|name| self.layout.node(name)).transpose()?;
        let message = given(2).map(|name| self.layout.database.message(name)).transpose()?;
        let needs = |what: &str| Error::new(format!("`{command}` needs {what}"));
        let stimulus = match command {
            "corrupt" => {
                self.state.injections.retain(|other| other.count > 0 && (other.node, other.message) != (node, message));
                self.state.injections.push(Injection {
                    node,
                    message,
                    count: row.count(3)?,
                    bit: row.float(4).map(|bit| bit as u32),
                });
                return Ok(());
            }
            "stop" | "start" => {
                let message = message.ok_or_else(|| needs("a `message`"))?;
                (self.state.cycles[message].is_stopped, self.state.cycles[message].is_enabled) =
                    (command == "stop", true);
                self.update_cycle(message, now);
                return Ok(());
            }
            "single-shot" | "retry" => {
                self.state.nodes[node.ok_or_else(|| needs("a `node`"))?].is_single_shot = command == "single-shot";
                self.state.has_single_shots = true;
                return Ok(());
            }
            "request" | "release" => Some(Stimulus::Request(command == "request")),
            "wake" => Some(Stimulus::Wake),
            "repeat" => Some(Stimulus::Repeat),
            "on" | "off" | "recover" => None,
            _ => return Err(Error::unknown("command", command, COMMANDS)),
        };
        let (number, idle) = (node.ok_or_else(|| needs("a `node`"))?, self.idle_sequences(now));
        if stimulus.is_some() && self.state.nodes[number].nm.is_none() {
            return Err(needs("a node with an `address`"));
        }
        self.change(number, io, |node, layout| match stimulus {
            Some(stimulus) => node.stimulate(stimulus, layout, now),
            None if command == "recover" => {
                node.recovery = node.recovery.or(node.is_bus_off().then_some(RECOVERY_SEQUENCES + idle))
            }
            None if node.is_on == (command == "on") => {}
            None => {
                *node = Node {
                    is_cycling: node.is_cycling,
                    is_single_shot: node.is_single_shot,
                    ..Node::new(&layout.nodes[number], layout.config.nm.as_ref(), command == "on")
                }
            }
        })
    }
}
