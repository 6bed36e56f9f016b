//! What a bus tells: frames and signals as they end, losses, load, and each message's timing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Io, Result, Span, Text, Time, Value};

use super::node::Origin;
use super::wire::{Fault, Transmission};
use super::{CanBus, CanBusConfig, QueueOrder};
use crate::analysis::{Stream, response_time};
use crate::frame::{Frame, to_hex};
use crate::frame_bits::Stuffing;
use crate::nm::millis;

#[derive(Serialize, Deserialize)]
struct Timing {
    frames: u64,
    first: Time,
    last: Time,
    least: Span,
    most: Span,
    sum: f64,
    /// The nanoseconds of its longest frame, and whether any was not its message's own.
    longest: i64,
    is_foreign: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    frames: u64,
    error_frames: u64,
    pub bus_offs: u64,
    /// By their causes.
    losses: BTreeMap<Text, u64>,
    /// Those that `errors` has not had yet: the node, the id, the cause and the signal.
    untold: Vec<(usize, u32, Text, Text)>,
    unknown_frames: u64,
    short_frames: u64,
    pub failed_transfers: u64,
    wake_ups: u64,
    awake: u64,
    max_latency: Span,
    /// The run's start, the latest time that is known, and the nanoseconds of the frames that had ended by then.
    start: Time,
    now: Time,
    busy: i64,
    pub next_report: Time,
    /// The busy nanoseconds by the last report.
    reported: i64,
    /// By the frames' keys.
    timings: BTreeMap<u32, Timing>,
}

fn interval(config: &CanBusConfig) -> Span {
    config.interval.unwrap_or(millis(100))
}

impl Tally {
    pub fn new(start: Time, config: &CanBusConfig, reports_load: bool) -> Self {
        Self {
            start,
            now: start,
            next_report: if reports_load { start + interval(config) } else { Time::NEVER },
            ..Self::default()
        }
    }

    pub fn note_loss(&mut self, node: usize, id: u32, cause: &'static str, signal: &str) {
        *self.losses.entry(Text::new_static(cause)).or_default() += 1;
        self.untold.push((node, id, Text::new_static(cause), signal.into()));
    }

    pub fn has_untold(&self) -> bool {
        !self.untold.is_empty()
    }

    pub fn note_sleep(&mut self, was_asleep: bool, is_asleep: bool) {
        self.wake_ups += u64::from(self.awake == 0 && was_asleep && !is_asleep);
        self.awake = self.awake + u64::from(was_asleep) - u64::from(is_asleep);
    }

    pub fn metrics(&self) -> Vec<(&str, Value)> {
        let lost = |cause: &str| self.losses.get(cause).copied().unwrap_or(0);
        let counts = [
            ("error_frames", self.error_frames),
            ("bus_offs", self.bus_offs),
            ("overflows", lost("overflow")),
            ("overwritten", lost("overwritten")),
            ("lost_arbitration", lost("arbitration")),
            ("unsent", lost("not-running")),
            ("out_of_range", lost("out-of-range")),
            ("unknown_frames", self.unknown_frames),
            ("short_frames", self.short_frames),
            ("failed_transfers", self.failed_transfers),
            ("wake_ups", self.wake_ups),
            ("awake", self.awake),
        ];
        let load = self.busy as f64 / (self.now - self.start).nanos().max(1) as f64;
        let first =
            [("frames", self.frames.into()), ("load", load.into()), ("max_latency", self.max_latency.seconds().into())];
        first.into_iter().chain(counts.map(|(name, count)| (name, count.into()))).collect()
    }
}

impl CanBus {
    pub(super) fn publish(&mut self, ended: &Transmission, io: &mut Io) -> Result<()> {
        let (frame, tally, now) = (&ended.queued.frame, &mut self.state.tally, io.now());
        let nanos = (now - ended.start).nanos();
        (tally.busy, tally.now) = (tally.busy + nanos, now);
        self.logs
            .iter_mut()
            .try_for_each(|log| log.add(now, ended.fault.is_none().then_some(frame), ended.bits, nanos))?;
        if let Some(fault) = ended.fault {
            let cause = match fault {
                Fault::Bit => "bit",
                Fault::Ack => "ack",
                Fault::Clash => "clash",
                Fault::Logged => "logged",
            };
            tally.error_frames += 1;
            tally.untold.push((ended.node, frame.id, Text::new_static(cause), Text::default()));
            return Ok(());
        }
        let latency = now - ended.queued.since.max(tally.start);
        (tally.frames, tally.max_latency) = (tally.frames + 1, tally.max_latency.max(latency));
        if io.is_connected(self.ports.messages) {
            let new = Timing {
                frames: 0,
                first: now,
                last: now,
                least: latency,
                most: latency,
                sum: 0.0,
                longest: 0,
                is_foreign: false,
            };
            let it = tally.timings.entry(frame.key()).or_insert(new);
            it.longest = it.longest.max(nanos);
            it.is_foreign |= !matches!(ended.queued.origin, Origin::Message(_));
            (it.frames, it.last, it.least, it.most, it.sum) =
                (it.frames + 1, now, it.least.min(latency), it.most.max(latency), it.sum + latency.seconds());
        }
        if io.is_connected(self.ports.frames) {
            let sender = self.layout.name(ended.node);
            io.emit_with(self.ports.frames, |columns| {
                let [id, extended, data, bits, bytes, remote, fd, brs, node, start, waited] = columns else {
                    return Ok(());
                };
                id.push(i64::from(frame.id).into())?;
                extended.push(frame.extended.into())?;
                data.push(to_hex(frame.data()).into())?;
                bits.push(i64::from(ended.bits).into())?;
                bytes.push(i64::from(frame.len).into())?;
                remote.push(frame.remote.into())?;
                fd.push(frame.fd.into())?;
                brs.push(frame.brs.into())?;
                node.push(sender.into())?;
                start.push(ended.start.seconds().into())?;
                waited.push(latency.seconds().into())
            })?;
        }
        self.publish_signals(frame, io)
    }

    fn publish_signals(&mut self, frame: &Frame, io: &mut Io) -> Result<()> {
        let (database, tally) = (&self.layout.database, &mut self.state.tally);
        let Some(number) = database.identify(frame) else {
            let is_management = self.layout.config.nm.as_ref().is_some_and(|nm| nm.read(frame).is_some());
            tally.unknown_frames += u64::from(self.layout.config.database.is_some() && !is_management);
            return Ok(());
        };
        let message = &database.messages[number];
        tally.short_frames += u64::from(!frame.remote && frame.data().len() < message.bytes);
        self.ports.signals.publish((number, message), frame.payload(), io)
    }

    /// The busy nanoseconds by now, with those of a frame that is under way.
    fn busy_nanos(&self, now: Time) -> i64 {
        self.state.tally.busy + self.state.current.as_ref().map_or(0, |current| (now - current.start).nanos())
    }

    pub(super) fn report(&mut self, io: &mut Io) -> Result<()> {
        for (number, id, cause, signal) in self.state.tally.untold.drain(..) {
            let counters = [self.state.nodes[number].transmit_errors, self.state.nodes[number].receive_errors]
                .map(|it| i64::from(it).into());
            let row = [self.layout.name(number).into(), i64::from(id).into(), cause.into(), signal.into()];
            io.emit(self.ports.errors, row.into_iter().chain(counters))?;
        }
        if self.state.tally.next_report <= io.now() {
            let (busy, interval) = (self.busy_nanos(io.now()), interval(&self.layout.config));
            let within = busy - std::mem::replace(&mut self.state.tally.reported, busy);
            self.state.tally.next_report = io.now() + interval;
            io.emit(self.ports.load, [(within as f64 / interval.nanos() as f64).into()])?;
        }
        Ok(())
    }

    pub(super) fn report_end(&mut self, io: &mut Io) -> Result<()> {
        self.report(io)?;
        (self.state.tally.busy, self.state.tally.now) = (self.busy_nanos(io.now()), io.now());
        let bounds = if io.is_connected(self.ports.messages) { self.worst_cases() } else { BTreeMap::new() };
        for (key, it) in &self.state.tally.timings {
            let frame = Frame::of_key(*key);
            let name = self
                .layout
                .database
                .identify(&frame)
                .map(|message| self.layout.database.messages[message].name.clone());
            let head =
                [i64::from(frame.id).into(), frame.extended.into(), name.unwrap_or_default().into(), it.frames.into()];
            let (period, bound) =
                ((it.last - it.first).seconds() / (it.frames - 1) as f64, bounds.get(key).copied().unwrap_or(f64::NAN));
            let jitter = Span::from_nanos(it.most.nanos() - it.least.nanos());
            let times =
                [period, it.least.seconds(), it.sum / it.frames as f64, it.most.seconds(), jitter.seconds(), bound];
            io.emit(self.ports.messages, head.into_iter().chain(times.map(Value::from)))?;
        }
        Ok(())
    }

    /// In seconds, by key. The analysis holds for the cyclic messages that win over all other frames of the run, as long as
    /// there are no errors, and none of them waits in a queue that is first in, first out.
    fn worst_cases(&self) -> BTreeMap<u32, f64> {
        let stuffing = if self.layout.config.stuffing == Stuffing::None { Stuffing::None } else { Stuffing::WorstCase };
        let (tally, cycles) = (&self.state.tally, self.layout.sendings.iter().zip(&self.state.cycles));
        let own = cycles.filter(|(_, cycle)| cycle.is_enabled).filter_map(|it| it.0.as_ref()).filter_map(|it| {
            let period = it.cycle.filter(|_| self.layout.nodes[it.node].queue == QueueOrder::Priority);
            let is_sent = period.is_some() || tally.timings.contains_key(&it.form.blank.key());
            is_sent.then(|| (it.form.blank, self.layout.length(&it.form.blank, stuffing), period))
        });
        let foreign = tally
            .timings
            .iter()
            .filter(|(_, it)| it.is_foreign)
            .map(|(key, it)| (Frame::of_key(*key), it.longest, None));
        let mut sent: Vec<_> = own.chain(foreign).collect();
        sent.sort_by_key(|(frame, _, period)| (frame.priority(), period.is_some()));
        let (mut streams, mut bounds) = (Vec::new(), BTreeMap::new());
        for (place, (frame, length, cycle)) in sent.iter().enumerate() {
            let Some(period) = cycle.filter(|_| tally.error_frames == 0) else { break };
            streams.push(Stream { length: *length, period: period.nanos() });
            let blocking = sent[place + 1..].iter().map(|lower| lower.1).max().unwrap_or(0);
            let bound = response_time(&streams, blocking, self.layout.bit.round() as i64);
            bounds.extend(bound.map(|nanos| (frame.key(), Span::from_nanos(nanos).seconds())));
        }
        bounds
    }
}
