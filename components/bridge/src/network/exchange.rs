//! A step's exchange of messages in either mode, and the end of it all.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use simbraid_engine::Result;

use super::link::{Link, Stage, Wire};
use super::real_time::Background;
use super::{Network, Settings, TICK};
use crate::Mode;
use crate::delivery::Arrival;
use crate::frame::{Head, Kind};

/// How long the end of a run waits for a silent peer to take its last frames.
const LINGER: Duration = Duration::from_millis(500);

pub(crate) struct Exchange(Way);

enum Way {
    LockStep(Box<Network>, Arc<AtomicBool>),
    RealTime(Background),
}

impl Exchange {
    pub fn open(settings: Settings, stop: Arc<AtomicBool>) -> Result<Self> {
        let network = Network::open(settings)?;
        Ok(Self(match network.settings.mode {
            Mode::LockStep => Way::LockStep(Box::new(network), stop),
            Mode::RealTime => Way::RealTime(Background::spawn(network)?),
        }))
    }

    /// Sends a message to every peer, and appends what has come.
    pub fn step(&mut self, message: &[u8], arrivals: &mut Vec<Arrival>) -> Result<()> {
        match &mut self.0 {
            Way::LockStep(network, stop) => network.lock_step(message, stop, arrivals),
            Way::RealTime(background) => background.step(message, arrivals),
        }
    }

    /// Tells the peers that the run has ended as it should. In lock step, one that is interrupted has not.
    pub fn say_goodbye(self) {
        match self.0 {
            Way::LockStep(_, stop) if stop.load(Relaxed) => {}
            Way::LockStep(mut network, _) => network.say_goodbye(),
            Way::RealTime(background) => background.say_goodbye(),
        }
    }
}

impl Network {
    /// In lock step a peer answers with its own goodbye once it has our last message, which it may still ask for.
    pub(super) fn say_goodbye(&mut self) {
        let (began, lock_step) = (Instant::now(), self.settings.mode == Mode::LockStep);
        let longest = if lock_step { self.settings.timeout } else { LINGER };
        let (head, mut said) = (Head::new(Kind::Bye, self.next_number), None);
        self.closed = true;
        loop {
            if said.is_none_or(|said| self.now - said >= 5 * TICK) {
                let peers = self.links.values_mut().filter(|link| link.stage == Stage::Admitted);
                peers
                    .filter(|link| said.is_none() || link.is_datagram())
                    .for_each(|link| link.send(head, &[], self.now));
                said = Some(self.now);
            }
            let waits = |link: &Link| {
                let is_there =
                    !matches!(link.wire, Wire::Gone(_)) && self.now - link.heard.max(began).min(self.now) < LINGER;
                !link.is_idle() || (is_there && link.ends_at.is_none() && (lock_step || !link.is_datagram()))
            };
            if !self.peers().any(waits) || self.now.saturating_duration_since(began) >= longest {
                return self.links.clear();
            }
            self.turn(TICK);
        }
    }
}

/// Peers in lock step must not take a failed run for a finished one, nor wait for it.
impl Drop for Network {
    fn drop(&mut self) {
        let waiting = |link: &&mut Link| link.stage == Stage::Admitted && self.settings.mode == Mode::LockStep;
        for link in self.links.values_mut().filter(waiting) {
            link.send(Head::new(Kind::Refuse, 0), b"its run has failed or was interrupted", self.now);
        }
    }
}
