//! Who is crossing each junction, in which order, and what its signals show.

use serde::{Deserialize, Serialize};
use simbraid_roads::{JunctionId, LaneId, Light, LinkId, Network, SignalId};

use super::fleet::Slot;
use super::lanes::Car;

/// A passage ends when the car's rear is this far into the next lane. By then the lane's own
/// record covers the car, whatever the rounding.
pub(super) const RELEASE: f32 = 0.5;

/// A car's right to cross a junction. It yields to every earlier passage that it conflicts with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Passage {
    pub(super) slot: Slot,
    pub(super) link: LinkId,
    pub(super) from: LaneId,
    pub(super) to: LaneId,
    pub(super) link_length: f32,
    /// The distance of the car's front past the stop line; negative before it.
    pub(super) front: f32,
    pub(super) length: f32,
    pub(super) speed: f32,
    /// Whether the car holds a passage through the following junction too.
    pub(super) onward: bool,
}

impl Passage {
    pub(super) fn rear(&self) -> f32 {
        self.front - self.length
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct SignalState {
    phase: usize,
    /// When the phase ends, in seconds since the run began.
    until: f64,
}

/// The state of every junction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Junctions {
    passages: Vec<Vec<Passage>>,
    /// The junctions that have passages, each once.
    busy: Vec<JunctionId>,
    listed: Vec<bool>,
    signals: Vec<SignalState>,
}

impl Junctions {
    pub(super) fn new(network: &Network) -> Self {
        let count = network.junctions().len();
        let plans = network.signals().iter();
        let signals = plans.map(|plan| SignalState { phase: 0, until: plan.phases[0].duration });
        Self {
            passages: vec![Vec::new(); count],
            busy: Vec::new(),
            listed: vec![false; count],
            signals: signals.collect(),
        }
    }

    /// The passages through `junction`, earliest first.
    pub(super) fn passages(&self, junction: JunctionId) -> &[Passage] {
        &self.passages[junction.index()]
    }

    pub(super) fn passages_mut(&mut self, junction: JunctionId) -> &mut Vec<Passage> {
        if !std::mem::replace(&mut self.listed[junction.index()], true) {
            self.busy.push(junction);
        }
        &mut self.passages[junction.index()]
    }

    /// The passages of cars that are bound for `lane` and whose fronts have yet to reach it.
    pub(super) fn inbound(&self, network: &Network, lane: LaneId) -> impl Iterator<Item = &Passage> {
        let passages = self.passages(network[network[lane].road].from).iter();
        passages.filter(move |passage| passage.to == lane && passage.front <= passage.link_length)
    }

    /// Records whether the car in `slot` holds a further passage after the one along `link`.
    pub(super) fn set_onward(&mut self, network: &Network, slot: Slot, link: LinkId, onward: bool) {
        for passage in &mut self.passages[network[link].junction.index()] {
            if (passage.slot, passage.link) == (slot, link) {
                passage.onward = onward;
            }
        }
    }

    /// Ends the passages of a car that leaves the network. Passages must have advanced as far as it has.
    pub(super) fn end_passages(&mut self, car: &Car) {
        if car.in_passage() {
            for junction in &self.busy {
                self.passages[junction.index()].retain(|passage| passage.slot != car.slot);
            }
        }
    }

    /// Moves each passage on at its car's new speed, and ends those that are complete.
    pub(super) fn advance(&mut self, speeds: &[f32], step: f32) {
        self.busy.retain(|junction| {
            let passages = &mut self.passages[junction.index()];
            passages.retain_mut(|passage| {
                passage.speed = speeds[passage.slot.index()];
                passage.front += passage.speed * step;
                passage.rear() < passage.link_length + RELEASE
            });
            self.listed[junction.index()] = !passages.is_empty();
            !passages.is_empty()
        });
    }

    /// Brings the signals to `elapsed` seconds since the run began.
    pub(super) fn switch_signals(&mut self, network: &Network, elapsed: f64) {
        for (state, plan) in self.signals.iter_mut().zip(network.signals()) {
            while state.until <= elapsed {
                state.phase = (state.phase + 1) % plan.phases.len();
                state.until += plan.phases[state.phase].duration;
            }
        }
    }

    /// What `link` is shown: green where there are no signals.
    #[inline]
    pub(super) fn light(&self, network: &Network, link: LinkId) -> Light {
        let junction = &network[network[link].junction];
        junction.signal.map_or(Light::Green, |signal: SignalId| {
            let phase = &network[signal].phases[self.signals[signal.index()].phase];
            phase.lights[junction.number_of(link)]
        })
    }

    /// The passages of cars that have yet to reach a signal's stop line.
    pub(super) fn before_signals(&self, network: &Network) -> impl Iterator<Item = &Passage> {
        let signalled = self.busy.iter().filter(|&&junction| network[junction].signal.is_some());
        signalled.flat_map(|&junction| self.passages(junction)).filter(|passage| passage.front < 0.0)
    }
}
