//! Receivers with a range, after GrooveNet. Fading and buildings shift its edge as they shift the power.

use simbraid_engine::Time;

use super::physics::{Disc, Radio};
use super::{Air, Attempt, Frame, Outcome, Receiver};
use crate::field::slots;

/// Beacons and alerts, from vehicles and from roadside units.
pub(super) const CHANNELS: usize = 4;

impl Radio {
    /// The receiver that takes a frame, and the frame's channel.
    fn disc_for(&self, frame: &Frame) -> (Disc, usize) {
        let own = self.from_roadside.filter(|_| frame.emission.is_roadside);
        let is_apart = self.separate_channels && frame.packet.hop.is_some();
        (own.unwrap_or(self.disc), 2 * usize::from(own.is_some()) + usize::from(is_apart))
    }
}

impl Air {
    pub(super) fn discs_start(&mut self, frame: &mut Frame, now: Time) {
        let strong_enough = frame.emission.power * self.physics.least_disc_gain;
        for (place, slot) in slots(&frame.runs).enumerate().filter(|&(place, _)| frame.powers[place] > strong_enough) {
            let (node, power) = (self.state.field.nodes[slot], frame.powers[place]);
            let station = &mut self.state.stations[node as usize];
            let radio = &self.physics.radios[station.radio as usize];
            let (disc, channel) = radio.disc_for(frame);
            if !radio.model.is_disc()
                || power <= frame.emission.power * disc.least_gain
                || radio.ignores(&frame.emission)
            {
                continue;
            }
            station.busy.cover(now, frame.end);
            let (taken_until, last_clash) = &mut self.state.channels[node as usize][channel];
            if now < *taken_until {
                *last_clash = Some(now);
            }
            *taken_until = frame.end.max(*taken_until);
            let outcome = Outcome::Open;
            frame.attempts.push(Attempt {
                node,
                receiver: Receiver::Disc,
                outcome,
                distance: self.squares[place].sqrt(),
                power,
            });
        }
    }

    /// A frame is lost if it, or another while it lasted, began on a taken channel.
    pub(super) fn discs_end(&mut self, frame: &mut Frame) {
        for place in 0..frame.attempts.len() {
            let Attempt { node, receiver: Receiver::Disc, outcome: Outcome::Open, .. } = frame.attempts[place] else {
                continue;
            };
            let (disc, channel) =
                self.physics.radios[self.state.stations[node as usize].radio as usize].disc_for(frame);
            let has_clashed = self.state.channels[node as usize][channel].1 >= Some(frame.start);
            frame.attempts[place].outcome =
                if disc.collides && has_clashed { Outcome::Collision } else { Outcome::Received };
        }
    }
}
