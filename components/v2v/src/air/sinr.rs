//! The radio of the Maheshdas simulator. A bit is corrupt while the signal's ratio to noise and interference is below a
//! threshold, and a frame is lost if too great a share of it is. Ours are the queue, and that a sender is deaf.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use simbraid_engine::Time;

use super::{Air, Attempt, Event, Frame, Outcome, Packet, Receiver};
use crate::config::Model;
use crate::field::slots;

/// As many as wait in a queue of 802.11p.
const QUEUE_LENGTH: usize = 500;

/// A frame at a node. The node's own has infinite power.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Signal {
    serial: u64,
    start: Time,
    end: Time,
    power: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Transceiver {
    /// In the order of their starts: those on the air, and those that they overlap.
    signals: Vec<Signal>,
    is_sending: bool,
    queue: VecDeque<Packet>,
}

impl Transceiver {
    fn hear(&mut self, new: Signal) {
        let earliest = self.signals.iter().find(|old| old.end >= new.start).map_or(new.start, |old| old.start);
        self.signals.retain(|old| old.end > earliest);
        self.signals.push(new);
    }

    /// The share of a frame in which other signals add up to more than `bearable`, and whether the node's own was one.
    fn corrupt_share(&self, frame: &Frame, bearable: f64) -> (f64, bool) {
        let others = || {
            self.signals.iter().filter(|it| it.serial != frame.serial && it.start < frame.end && it.end > frame.start)
        };
        let (mut from, mut corrupt) = (frame.start, 0);
        while from < frame.end {
            let (mut until, mut sum) = (frame.end, 0.0);
            for other in others().filter(|other| other.end > from) {
                until = until.min(if other.start > from { other.start } else { other.end });
                sum += if other.start > from { 0.0 } else { other.power };
            }
            corrupt += if sum > bearable { (until - from).nanos() } else { 0 };
            from = until;
        }
        (corrupt as f64 / (frame.end - frame.start).nanos() as f64, others().any(|other| other.power.is_infinite()))
    }
}

impl Air {
    pub(super) fn sinr_send(&mut self, packet: Packet, now: Time) {
        let (node, own) = (packet.sender, &mut self.state.transceivers[packet.sender as usize]);
        if own.queue.len() >= QUEUE_LENGTH {
            return self.discard(packet, now);
        }
        own.queue.push_back(packet);
        if !own.is_sending {
            self.send_next(node, now);
        }
    }

    pub(super) fn send_next(&mut self, node: u32, now: Time) {
        let own = &mut self.state.transceivers[node as usize];
        own.is_sending = !own.queue.is_empty();
        if let Some(packet) = own.queue.pop_front() {
            let end = now + self.physics.airtime(packet.payload, &self.origin(&packet, now).0);
            self.schedule(end, Event::Free(node));
            self.transmit(packet, now);
        }
    }

    pub(super) fn sinr_start(&mut self, frame: &mut Frame, now: Time) {
        let (least, own) = (
            self.physics.least_interfering(),
            Signal { serial: frame.serial, start: now, end: frame.end, power: f64::INFINITY },
        );
        self.state.transceivers[frame.packet.sender as usize].hear(own);
        for (place, slot) in slots(&frame.runs).enumerate().filter(|&(place, _)| frame.powers[place] >= least) {
            let (node, power) = (self.state.field.nodes[slot], frame.powers[place]);
            let station = &mut self.state.stations[node as usize];
            let radio = &self.physics.radios[station.radio as usize];
            if radio.model != Model::Sinr {
                continue;
            }
            self.state.transceivers[node as usize].hear(Signal { power, ..own });
            if power >= radio.noise * radio.min_sinr {
                station.busy.cover(now, frame.end);
                let (receiver, outcome, distance) = (Receiver::Sinr, Outcome::Open, self.squares[place].sqrt());
                frame.attempts.push(Attempt { node, receiver, outcome, distance, power });
            }
        }
    }

    pub(super) fn sinr_end(&mut self, frame: &mut Frame) {
        for place in 0..frame.attempts.len() {
            let Attempt { node, receiver: Receiver::Sinr, power, .. } = frame.attempts[place] else { continue };
            let radio = &self.physics.radios[self.state.stations[node as usize].radio as usize];
            let bearable = power / radio.min_sinr - radio.noise;
            frame.attempts[place].outcome = match self.state.transceivers[node as usize].corrupt_share(frame, bearable)
            {
                (share, _) if share <= radio.max_corrupt => Outcome::Received,
                (_, true) => Outcome::Sending,
                (_, false) => Outcome::Collision,
            };
        }
    }
}
