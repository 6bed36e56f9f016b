//! A channel's way through the slots of a cycle.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Io, Result, Span, Time, Value};

use super::FlexRayBus;
use super::schedule::CHANNELS;
use crate::frame::{Payload, to_hex};

/// Signals are read and written 16 bytes at a time.
pub(super) const PADDING: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Channel {
    /// The place of the next slot among those in use.
    next: usize,
    /// The minislots that this cycle's dynamic frames took beyond one each.
    stretch: i64,
    current: Option<(Turn, Vec<u8>, Option<Time>)>,
}

/// A frame in its slot. A null frame has no message.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Turn {
    place: usize,
    node: usize,
    message: Option<usize>,
    is_startup: bool,
    /// Whether too few minislots are left for it.
    is_deferred: bool,
    bytes: usize,
    start: Time,
    end: Time,
}

impl FlexRayBus {
    /// The next frame of this cycle, if nothing changes until then.
    fn next_turn(&self, channel: usize) -> Option<Turn> {
        let (schedule, state, cluster) = (&*self.schedule, &self.state, &self.schedule.cluster);
        let (cycle, own) = (state.startup.cycle?, &state.channels[channel]);
        let began = state.startup.next_cycle + cluster.ticks(-cluster.macroticks);
        schedule.slots[channel].iter().enumerate().skip(own.next).find_map(|(place, (slot, messages))| {
            let message = messages.iter().copied().find(|&message| {
                let it = &schedule.places[message];
                it.is_due(cycle)
                    && state.startup.is_active(it.node)
                    && (it.is_continuous || state.outboxes[message].written[channel].is_some())
            });
            let first = &schedule.places[message.unwrap_or(messages[0])];
            let (node, bytes) = (first.node, first.payload);
            let is_startup = schedule.cold_starters.contains(&(node, *slot));
            let (offset, is_deferred) = if cluster.is_static(*slot) {
                let sends = state.startup.is_active(node) || (is_startup && state.startup.sends_key_slot(node));
                (sends.then(|| cluster.static_start(*slot))?, false)
            } else {
                let minislot = message.map(|_| i64::from(*slot) - cluster.static_slots - 1 + own.stretch)?;
                let latest = cluster.minislots - cluster.minislots_for(bytes);
                (cluster.dynamic_start(minislot.min(cluster.minislots - 1)), minislot > latest)
            };
            let (start, length) = (began + offset, cluster.bit_times(cluster.frame_bits(bytes)));
            let end = start + if is_deferred { Span::from_nanos(1) } else { length };
            (start >= state.settled).then_some(Turn {
                place,
                node,
                message,
                is_startup,
                is_deferred,
                bytes,
                start,
                end,
            })
        })
    }

    pub(super) fn next_end(&self, channel: usize) -> Time {
        let current = self.state.channels[channel].current.as_ref().map(|current| current.0);
        current.or_else(|| self.next_turn(channel)).map_or(Time::NEVER, |turn| turn.end)
    }

    /// Begins the frames that started before now, with the values that they had then, and ends those that are over.
    pub(super) fn catch_up(&mut self, channel: usize, io: &mut Io) -> Result<()> {
        loop {
            if let Some(ended) = self.state.channels[channel].current.take_if(|current| current.0.end <= io.now()) {
                self.publish(channel, ended, io)?;
            }
            let is_free = self.state.channels[channel].current.is_none();
            let Some(turn) = is_free.then(|| self.next_turn(channel)).flatten().filter(|turn| turn.start < io.now())
            else {
                return Ok(());
            };
            self.state.channels[channel].next = turn.place + 1;
            if turn.is_deferred {
                self.state.deferred += 1;
                continue;
            }
            if !self.schedule.cluster.is_static(self.schedule.slots[channel][turn.place].0) {
                self.state.channels[channel].stretch += self.schedule.cluster.minislots_for(turn.bytes) - 1;
            }
            let (data, written) = turn
                .message
                .map_or_else(|| (vec![0; turn.bytes], None), |message| self.take_data(message, channel, turn.start));
            self.state.channels[channel].current = Some((turn, data, written));
        }
    }

    /// Both channels get the same data if they start together.
    fn take_data(&mut self, message: usize, channel: usize, start: Time) -> (Vec<u8>, Option<Time>) {
        let (outbox, place) = (&mut self.state.outboxes[message], &self.schedule.places[message]);
        if outbox.filled.replace(start) != Some(start) && !outbox.is_raw {
            outbox.data.fill(0);
            outbox.buffer.fill(
                &self.schedule.database.messages[message],
                &place.pages,
                place.payload,
                &mut outbox.data,
            );
        }
        (outbox.data.clone(), outbox.written[channel].take())
    }

    fn publish(
        &mut self,
        channel: usize,
        (turn, data, written): (Turn, Vec<u8>, Option<Time>),
        io: &mut Io,
    ) -> Result<()> {
        let (schedule, state, latency) = (&*self.schedule, &mut self.state, written.map(|written| turn.end - written));
        if state.faults.destroy(turn.node, turn.message, channel) {
            return Ok(());
        }
        *if turn.message.is_some() { &mut state.frames } else { &mut state.null_frames } += 1;
        state.max_latency = state.max_latency.max(latency.unwrap_or_default());
        let message = turn.message.map(|number| (number, &schedule.database.messages[number]));
        let is_duplicate = turn.message.is_some_and(|number| {
            std::mem::replace(&mut state.outboxes[number].delivered, state.cycles) == state.cycles
        });
        if io.is_connected(self.frames) {
            let row: [Value; 11] = [
                i64::from(schedule.slots[channel][turn.place].0).into(),
                (state.startup.cycle.unwrap_or(0) % 64).into(),
                CHANNELS[channel].into(),
                message.map(|(_, message)| message.name.clone()).unwrap_or_default().into(),
                to_hex(&data[..turn.bytes]).into(),
                schedule.nodes[turn.node].clone().into(),
                turn.is_startup.into(),
                is_duplicate.into(),
                schedule.cluster.frame_bits(turn.bytes).into(),
                turn.start.seconds().into(),
                latency.map_or(f64::NAN, Span::seconds).into(),
            ];
            io.emit(self.frames, row)?;
        }
        let payload = Payload { padded: &data, len: turn.bytes };
        message.filter(|_| !is_duplicate).map_or(Ok(()), |message| self.signals.publish(message, payload, io))
    }
}
