//! The receiver and the carrier sense of 802.11p.
//!
//! Every slot has the sum of the signals there, and an alarm: the sum from which a change matters to
//! its node. Most of those that a frame reaches are far away and stay below it, at the cost of one addition.

use serde::{Deserialize, Serialize};
use simbraid_engine::{RandomKey, Time};

use super::edca::AFTER_ERROR;
use super::ofdm::{DETECTION, HEADER_END, PREAMBLE};
use super::{Air, Attempt, Event, Frame, NOWHERE, Outcome, Packet, Physics};
use crate::field::placed;

/// No frame survives this much hazard.
const HOPELESS: f32 = 40.0;

/// The frame that a node is receiving.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Lock {
    signal: f64,
    start: Time,
    /// The hazard of its bits, up to this many nanoseconds after its start.
    hazard: f32,
    summed_to: u32,
}

impl Lock {
    /// Adds the time up to `now`, in which noise and interference were `disturbance`.
    #[inline]
    fn sum_up(&mut self, rate: u8, disturbance: f64, now: Time, physics: &Physics) {
        let (ratio, since, until) = (disturbance / self.signal, i64::from(self.summed_to), (now - self.start).nanos());
        let in_header = until.min(HEADER_END.nanos()) - since.max(PREAMBLE.nanos());
        if in_header > 0 {
            self.hazard += (physics.errors(0).hazard.at(ratio) * in_header as f64) as f32;
        }
        let in_payload = (until - since.max(HEADER_END.nanos())).max(0);
        self.hazard += (physics.errors(rate.into()).hazard.at(ratio) * in_payload as f64) as f32;
        self.summed_to = until as u32;
    }

    /// Why it is lost by now, if it is. It is a collision unless the same draw would have lost it to noise alone.
    #[inline]
    fn loss(&self, rate: u8, noise: f64, keys: [RandomKey; 2], now: Time, physics: &Physics) -> Option<Outcome> {
        let draw = (keys[0].bits_with(keys[1]) >> 11) as f64 / (1_u64 << 53) as f64;
        let fails =
            |hazard: f32| draw < hazard.into() && (hazard > HOPELESS || draw < -libm::expm1(-f64::from(hazard)));
        fails(self.hazard).then(|| {
            let mut alone = Self { hazard: 0.0, summed_to: 0, ..*self };
            alone.sum_up(rate, noise, now, physics);
            if fails(alone.hazard) { Outcome::Noise } else { Outcome::Collision }
        })
    }
}

impl Air {
    pub(super) fn wifi_send(&mut self, packet: Packet, now: Time) {
        let node = packet.sender as usize;
        let station = &mut self.state.stations[node];
        station.contends = true;
        if let Some(refused) = self.state.access[node].enqueue(packet, station.busy.is_on()) {
            self.discard(refused, now);
        }
        self.plan_turn(node, now);
    }

    fn plan_turn(&mut self, node: usize, now: Time) {
        let station = &self.state.stations[node];
        let turn =
            if station.busy.is_on() { Time::NEVER } else { self.state.access[node].turn(station.idle_from, now) };
        if std::mem::replace(&mut self.state.access[node].planned, turn) != turn && turn != Time::NEVER {
            self.schedule(turn, Event::Turn(node as u32));
        }
    }

    pub(super) fn take_turn(&mut self, node: usize, now: Time) {
        let (station, mut stale) = (&mut self.state.stations[node], Vec::new());
        if self.state.access[node].planned != now {
            return;
        }
        self.state.access[node].planned = Time::NEVER;
        if let Some(packet) = self.state.access[node].take(station.idle_from, now, &mut stale) {
            station.is_sending = true;
            station.busy.switch_on(now);
            self.state.alarms[station.slot as usize] = f64::INFINITY;
            self.transmit(packet, now);
        }
        stale.into_iter().for_each(|packet| self.discard(packet, now));
        self.plan_turn(node, now);
    }

    /// Brings a node's carrier sense up to date.
    #[inline(always)]
    fn sense(&mut self, node: usize, now: Time) {
        let station = &mut self.state.stations[node];
        let slot = station.slot as usize;
        let is_busy =
            station.is_sending || station.receives.is_some() || self.state.sums[slot] >= self.state.alarms[slot];
        if is_busy == station.busy.is_on() {
            return;
        }
        if is_busy {
            station.busy.switch_on(now);
        } else {
            station.busy.switch_off(now);
            station.idle_from = station.idle_from.max(now);
        }
        if station.contends {
            if is_busy {
                self.state.access[node].freeze(station.idle_from, now);
            }
            station.contends = !self.state.access[node].is_at_rest();
            self.plan_turn(node, now);
        }
    }

    /// Leaves a node neither sending nor receiving.
    #[inline(always)]
    fn release(&mut self, node: usize, now: Time) {
        let station = &mut self.state.stations[node];
        (station.is_sending, station.receives) = (false, None);
        self.state.alarms[station.slot as usize] = self.physics.radios[station.radio as usize].carrier_sense;
        self.sense(node, now);
    }

    /// Closes the piece of a node's frame in which the sum at its slot was `sum`. Says whether it has a frame.
    #[inline(always)]
    fn close_piece(&mut self, node: usize, sum: f64, now: Time) -> bool {
        let station = &mut self.state.stations[node];
        let (Some(rate), lock) = (station.receives, &mut station.lock) else { return false };
        lock.sum_up(rate, self.physics.radios[station.radio as usize].noise + sum - lock.signal, now, &self.physics);
        if lock.hazard > HOPELESS {
            self.state.alarms[station.slot as usize] = f64::INFINITY;
        }
        true
    }

    /// Adds a frame's powers to the sums, or takes them away, and lists in `flagged` the slot and place
    /// of each that is alarmed before or after, or whose power is `notable`.
    #[inline(always)]
    fn shift_sums(&mut self, frame: &Frame, is_start: bool, notable: f64) -> usize {
        if self.flagged.len() <= frame.powers.len() {
            self.flagged.resize(frame.powers.len() + 1, (0, 0));
        }
        let (flagged, mut count) = (&mut self.flagged[..], 0);
        for (slots, places) in placed(&frame.runs) {
            let sums = self.state.sums[slots.clone()].iter_mut().zip(&self.state.alarms[slots.clone()]);
            for (index, ((sum, &alarm), &power)) in sums.zip(&frame.powers[places.clone()]).enumerate() {
                let higher = if is_start { *sum + power } else { *sum };
                *sum = if is_start { higher } else { higher - power };
                flagged[count] = ((slots.start + index) as u32, (places.start + index) as u32);
                count += usize::from((higher >= alarm) | (is_start & (power >= notable)));
            }
        }
        count
    }

    pub(super) fn wifi_start(&mut self, frame: &mut Frame, number: u32, now: Time) {
        let weakest = self.physics.weakest;
        frame.powers.iter_mut().for_each(|power| *power = if *power >= weakest { *power } else { 0.0 });
        for index in 0..self.shift_sums(frame, true, self.physics.least_sensitivity) {
            let (slot, place) = (self.flagged[index].0 as usize, self.flagged[index].1 as usize);
            let (node, power) = (self.state.field.nodes[slot], frame.powers[place]);
            let is_locked = self.close_piece(node as usize, self.state.sums[slot] - power, now);
            let station = &self.state.stations[node as usize];
            if power >= self.physics.radios[station.radio as usize].sensitivity {
                let outcome = occupation(station.is_sending, is_locked);
                frame.attempts.push(Attempt {
                    node,
                    receiver: super::Receiver::Wifi,
                    outcome,
                    distance: self.squares[place].sqrt(),
                    power,
                });
            } else if !station.busy.is_on() && self.state.sums[slot] >= self.state.alarms[slot] {
                frame.sensing.push(node);
            }
        }
        self.schedule(now + DETECTION, Event::Detection(number));
    }

    pub(super) fn detect(&mut self, frame: &mut Frame, number: u32, now: Time) {
        let safe = self.physics.errors(frame.rate.into()).safe;
        for attempt in frame.attempts.iter_mut().filter(|attempt| attempt.is_open_wifi()) {
            let station = &mut self.state.stations[attempt.node as usize];
            let (radio, slot, signal) =
                (&self.physics.radios[station.radio as usize], station.slot as usize, attempt.power);
            attempt.outcome = match occupation(station.is_sending, station.receives.is_some()) {
                Outcome::Open if signal < radio.min_sinr * radio.noise => Outcome::Noise,
                Outcome::Open if signal < radio.min_sinr * (radio.noise + self.state.sums[slot] - signal) => {
                    Outcome::Collision
                }
                outcome => outcome,
            };
            if attempt.outcome == Outcome::Open {
                (station.receives, station.lock) =
                    (Some(frame.rate), Lock { signal, start: frame.start, ..Lock::default() });
                self.state.alarms[slot] = signal * (1.0 + safe) - radio.noise;
            }
            self.sense(attempt.node as usize, now);
        }
        frame.sensing.iter().for_each(|&node| self.sense(node as usize, now));
        self.schedule(frame.start + HEADER_END, Event::Header(number));
    }

    pub(super) fn test_headers(&mut self, frame: &mut Frame, now: Time) {
        let safe = self.physics.errors(0).safe;
        for attempt in frame.attempts.iter_mut().filter(|attempt| attempt.is_open_wifi()) {
            let station = &self.state.stations[attempt.node as usize];
            let (noise, sum) =
                (self.physics.radios[station.radio as usize].noise, self.state.sums[station.slot as usize]);
            if noise + sum - attempt.power > safe * attempt.power || station.lock.hazard > 0.0 {
                self.close_piece(attempt.node as usize, sum, now);
                if let Some(loss) = self.loss(attempt.node as usize, frame.key, now) {
                    attempt.outcome = loss;
                    self.release(attempt.node as usize, now);
                }
            }
        }
    }

    #[inline(always)]
    fn loss(&self, node: usize, frame_key: RandomKey, now: Time) -> Option<Outcome> {
        let station = &self.state.stations[node];
        let rate = station.receives.filter(|_| station.lock.hazard > 0.0)?;
        let keys = [frame_key, self.state.keys[station.slot as usize]];
        station.lock.loss(rate, self.physics.radios[station.radio as usize].noise, keys, now, &self.physics)
    }

    pub(super) fn wifi_end(&mut self, frame: &mut Frame, now: Time) {
        for index in 0..self.shift_sums(frame, false, f64::INFINITY) {
            let (slot, place) = (self.flagged[index].0 as usize, self.flagged[index].1 as usize);
            let node = self.state.field.nodes[slot] as usize;
            let is_locked = self.close_piece(node, self.state.sums[slot] + frame.powers[place], now);
            if !is_locked && self.state.stations[node].busy.is_on() {
                self.sense(node, now);
            }
        }
        for attempt in frame.attempts.iter_mut().filter(|attempt| attempt.is_open_wifi()) {
            attempt.outcome = self.loss(attempt.node as usize, frame.key, now).unwrap_or(Outcome::Received);
            if attempt.outcome != Outcome::Received {
                self.state.stations[attempt.node as usize].idle_from = now + AFTER_ERROR;
            }
            self.release(attempt.node as usize, now);
        }
        let sender = &self.state.stations[frame.packet.sender as usize];
        if sender.is_sending && sender.slot != NOWHERE {
            self.release(frame.packet.sender as usize, now);
        }
    }
}

/// What becomes of a frame that reaches a node in this state.
fn occupation(is_sending: bool, is_locked: bool) -> Outcome {
    match (is_sending, is_locked) {
        (true, _) => Outcome::Sending,
        (_, true) => Outcome::Receiving,
        _ => Outcome::Open,
    }
}
