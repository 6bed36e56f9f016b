//! The wire: arbitration, a frame's fate, and what that does to every node.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Io, Result, Span, Time};

use super::CanBus;
use super::layout::ERROR_FRAME;
use super::node::{Node, Origin, Queued};
use crate::frame_bits::{self, AFTER_ACK_SLOT, header_bits};
use crate::nm::Stimulus;

/// An error-passive sender waits this many more bits.
const SUSPENSION: f64 = 8.0;
/// The recessive bits in a sequence that counts towards recovery.
const SEQUENCE: f64 = 11.0;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Fault {
    Bit,
    Ack,
    /// Another node sent other data under the same id.
    Clash,
    Logged,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Transmission {
    pub node: usize,
    pub queued: Queued,
    pub start: Time,
    pub end: Time,
    pub bits: u32,
    pub fault: Option<Fault>,
    /// Nodes with other data under the same id, which have met a bit error.
    rivals: Vec<usize>,
    /// Whether it will fail in the same way for ever.
    pub is_futile: bool,
}

/// Frames that are to be corrupted.
#[derive(Serialize, Deserialize)]
pub(super) struct Injection {
    pub node: Option<usize>,
    pub message: Option<usize>,
    pub count: u64,
    pub bit: Option<u32>,
}

impl CanBus {
    fn bit_times(&self, count: f64) -> Span {
        Span::from_nanos((count * self.layout.bit).round() as i64)
    }

    /// Gives the log's node its next frame once that is due and the last is out, so that they keep their order.
    pub(super) fn feed_log(&mut self, now: Time) {
        let (number, due) = self.state.replayed;
        if due <= now && self.state.nodes[self.layout.log_node()].queue.is_empty() {
            self.state.replayed = (number + 1, self.layout.logged(number + 1).map_or(Time::NEVER, |next| next.since));
            self.layout.logged(number).into_iter().for_each(|queued| self.enqueue(self.layout.log_node(), queued));
        }
    }

    /// When a node next ends its suspension or its recovery, if the bus stays idle.
    pub(super) fn next_chance(&self, now: Time) -> Time {
        let nodes = if self.state.has_errors { &self.state.nodes[..] } else { &[] };
        let recoveries = nodes
            .iter()
            .filter_map(|node| node.recovery)
            .map(|left| self.state.idle_since + self.bit_times(left as f64 * SEQUENCE));
        nodes
            .iter()
            .filter_map(|node| node.suspended_until)
            .chain(recoveries)
            .filter(|time| *time > now)
            .fold(Time::NEVER, Time::min)
    }

    pub(super) fn idle_sequences(&self, now: Time) -> i64 {
        let idle = if self.state.current.is_some() { 0 } else { (now - self.state.idle_since).nanos() };
        ((idle as f64 + 0.5) / (SEQUENCE * self.layout.bit)) as i64
    }

    pub(super) fn recover(&mut self, io: &mut Io) -> Result<()> {
        let sequences = self.idle_sequences(io.now());
        for number in 0..self.state.nodes.len() {
            if self.state.nodes[number].recovery.is_some_and(|left| left <= sequences) {
                self.change(number, io, |node, _| {
                    (node.recovery, node.transmit_errors, node.receive_errors) = (None, 0, 0)
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn arbitrate(&mut self, now: Time) {
        let (state, nm) = (&mut self.state, self.layout.config.nm.as_ref());
        let may_send = |node: &Node| !node.is_bus_off() && node.suspended_until <= Some(now);
        let mut bids = state.bids.iter().filter(|bid| may_send(&state.nodes[bid.1]));
        let Some((least, mut node)) = bids.next() else { return };
        let mut rivals = Vec::new();
        bids.take_while(|bid| bid.0 == least).for_each(|bid| rivals.push(bid.1));
        if !rivals.is_empty() {
            // The first dominant bit of their length codes and data holds. Equal frames go one after the other.
            let content =
                |node: &usize| state.nodes[*node].queue.front().map(|it| (it.frame.len, it.frame.data().to_vec()));
            rivals.push(node);
            rivals.sort_by_key(|rival| (content(rival), *rival));
            node = rivals.remove(0);
            rivals.retain(|rival| content(rival) != content(&node));
        }
        if let Some(queued) = state.nodes[node].take_offer(nm) {
            self.offer(node);
            self.transmit(node, queued, rivals, now);
        }
        if self.state.has_single_shots {
            self.drop_losers(node);
        }
    }

    fn drop_losers(&mut self, winner: usize) {
        for number in (0..self.state.nodes.len()).filter(|&number| number != winner) {
            let node = &mut self.state.nodes[number];
            let gives_up = node.is_single_shot && !node.is_bus_off();
            if let Some(lost) = node.queue.pop_front_if(|_| gives_up) {
                self.state.tally.note_loss(number, lost.frame.id, "arbitration", "");
                self.offer(number);
            }
        }
    }

    fn transmit(&mut self, node: usize, mut queued: Queued, rivals: Vec<usize>, now: Time) {
        let is_passive = self.state.nodes[node].is_passive();
        queued.frame.esi |= queued.frame.fd && is_passive;
        let bits = frame_bits::count(&queued.frame, self.layout.config.stuffing);
        let ack_slot = bits.total - AFTER_ACK_SLOT;
        let has_receiver = || {
            let acknowledges = |other: &usize| {
                *other != node && self.state.nodes[*other].listens() && !self.layout.nodes[*other].listen_only
            };
            self.layout.has_listener || (0..self.layout.real_nodes).any(|other| acknowledges(&other))
        };
        let fault = match rivals.iter().any(|&rival| !self.state.nodes[rival].is_passive()) {
            _ if queued.origin == Origin::LoggedError => Some((Fault::Logged, 0)),
            true => Some((Fault::Clash, header_bits(&queued.frame) + 1)),
            false if !has_receiver() => Some((Fault::Ack, ack_slot)),
            false => None,
        };
        let fault = self.corrupted_bit(node, &queued, ack_slot).map(|bit| (Fault::Bit, bit)).or(fault);
        // Nobody answers the flag of a sender that is alone.
        let (sent, extra) = fault.map_or((bits.total, 0), |(fault, at)| {
            (at, if fault == Fault::Ack { ERROR_FRAME - 6 } else { ERROR_FRAME })
        });
        let nanos = (self.layout.nanos(bits, sent) + f64::from(extra) * self.layout.bit)
            / (1.0 + self.layout.nodes[node].drift.0);
        if self.state.has_errors {
            let sequences = self.idle_sequences(now);
            self.state
                .nodes
                .iter_mut()
                .filter_map(|node| node.recovery.as_mut())
                .for_each(|left| *left -= sequences + 1);
        }
        let (fault, end) = (fault.map(|fault| fault.0), now + Span::from_nanos((nanos + 0.5) as i64));
        let is_futile = fault == Some(Fault::Ack) && is_passive;
        self.state.current =
            Some(Transmission { node, queued, start: now, end, bits: sent + extra, fault, rivals, is_futile });
    }

    /// The bit at which a command or chance destroys a frame, before its acknowledgement's slot.
    fn corrupted_bit(&mut self, node: usize, queued: &Queued, ack_slot: u32) -> Option<u32> {
        let (state, rate) = (&mut self.state, self.layout.config.bit_error_rate);
        let applies = |it: &&mut Injection| {
            it.count > 0
                && it.node.is_none_or(|own| own == node)
                && it.message.is_none_or(|own| Some(own) == self.layout.database.identify(&queued.frame))
        };
        if let Some(injection) = state.injections.iter_mut().find(applies) {
            injection.count -= 1;
            return Some(injection.bit.unwrap_or(ack_slot / 2).clamp(1, ack_slot));
        }
        // The bits up to the first error are geometric, which is exponential if it is rounded down.
        let first = (rate > 0.0).then(|| state.random.exponential() / -libm::log1p(-rate))?;
        (first < f64::from(ack_slot)).then_some(first as u32 + 1)
    }

    pub(super) fn complete(&mut self, ended: Transmission, io: &mut Io) -> Result<()> {
        let now = io.now();
        self.state.idle_since = now;
        self.state.has_errors |= ended.fault.is_some() || !ended.rivals.is_empty();
        if self.state.has_errors {
            self.count_errors(&ended, io)?;
        }
        for place in 0..self.layout.managed.len() {
            let number = self.layout.managed[place];
            self.change(number, io, |node, layout| {
                let (frame, is_own) = (&ended.queued.frame, number == ended.node);
                // A sleeping node wakes at any activity, too late to receive it.
                if node.is_asleep() {
                    return node.stimulate(Stimulus::Wake, layout, now);
                }
                if ended.fault.is_some() || !node.listens() {
                    return;
                }
                match layout.config.nm.as_ref().and_then(|nm| nm.read(frame)) {
                    Some((_, message)) if is_own => node.stimulate(Stimulus::Sent(message), layout, now),
                    Some((source, message)) => node.stimulate(Stimulus::Received(source, message), layout, now),
                    None => {}
                }
                for (index, (transport, channel)) in
                    node.transports.iter_mut().zip(layout.nodes[number].transport.values()).enumerate()
                {
                    if is_own && ended.queued.origin == Origin::Transport(index) {
                        transport.confirm(frame, channel, now);
                    } else if !is_own && frame.id == channel.receive_id {
                        transport.receive(frame, channel, now);
                    }
                }
            })?;
        }
        if let Some(outside) =
            self.outside.as_mut().filter(|_| ended.fault.is_none() && ended.queued.origin != Origin::Adapter)
        {
            outside.send(&ended.queued.frame);
        }
        self.publish(&ended, io)?;
        if ended.fault.is_some_and(|fault| fault != Fault::Logged) {
            self.state.nodes[ended.node].requeue(ended.queued, &self.layout.nodes[ended.node]);
            self.offer(ended.node);
        }
        Ok(())
    }

    /// The rules of fault confinement. What a log holds has been counted where it happened.
    fn count_errors(&mut self, ended: &Transmission, io: &mut Io) -> Result<()> {
        let suspension = io.now() + self.bit_times(SUSPENSION);
        for number in (0..self.state.nodes.len()).filter(|_| ended.fault != Some(Fault::Logged)) {
            let (has_sent, is_rival) = (number == ended.node, ended.rivals.contains(&number));
            self.change(number, io, |node, layout| {
                match ended.fault {
                    Some(Fault::Ack) if has_sent && node.is_passive() => {}
                    None if has_sent => node.transmit_errors = node.transmit_errors.saturating_sub(1),
                    _ if has_sent || is_rival => node.transmit_errors += 8 * u16::from(node.is_on),
                    _ if !node.listens() || number >= layout.real_nodes => {}
                    Some(_) => node.receive_errors = (node.receive_errors + 1).min(255),
                    None => node.receive_errors = node.receive_errors.saturating_sub(1).min(127),
                }
                node.suspended_until = ((has_sent || is_rival) && node.is_passive()).then_some(suspension);
            })?;
        }
        self.state.has_errors = self.state.nodes.iter().any(|node| node.transmit_errors > 0 || node.receive_errors > 0);
        Ok(())
    }
}
