//! Runs the signal plans: fixed, actuated, or as commanded. They run one step ahead of the cars, so
//! that a driver who waits at red starts with the green.

use serde::{Deserialize, Serialize};
use simbraid_roads::{LaneId, Light, Network, SignalId, SignalPlan};

use super::roadway::Gate;

/// Times this close are the same, whatever their rounding.
const INSTANT: f64 = 1e-6;
/// A queue leaves at one vehicle of this length in this many seconds. A loop lies no further back
/// than the shortest green can clear.
const QUEUED_LENGTH: f32 = 7.5;
const PASSING_TIME: f32 = 1.9;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Showing {
    pub(crate) phase: usize,
    /// When it began, in seconds on the run's clock.
    pub(crate) since: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Signals {
    /// What each plan shows in this step and in the next.
    now: Vec<Showing>,
    next: Vec<Showing>,
    /// When each plan next has to think, and whether a command has fixed that.
    due: Vec<f64>,
    commanded: Vec<bool>,
    /// The plans whose next phase differs.
    changing: Vec<u32>,
    /// For each plan, its loops: each with its lane and its index among the run's.
    loops: Vec<Vec<(LaneId, u32)>>,
}

impl Signals {
    /// The plans at `time`. `add_loop` lays a loop in a lane and gives its index.
    pub(super) fn new(
        network: &Network,
        time: f64,
        gates: &mut [Gate],
        mut add_loop: impl FnMut(LaneId, f32) -> u32,
    ) -> Self {
        let plans = network.signals();
        let now: Vec<_> = plans.iter().map(|plan| showing_at(plan, time)).collect();
        for (plan, showing) in plans.iter().zip(&now) {
            for (link, &light) in plan.links.iter().zip(&plan.phases[showing.phase].lights) {
                let gate = &mut gates[link.index()];
                (gate.light, gate.next_light, gate.signalled) = (light, light, true);
            }
        }
        let loops = plans.iter().map(|plan| {
            loop_places(network, plan).into_iter().map(|(lane, position)| (lane, add_loop(lane, position))).collect()
        });
        Self {
            loops: loops.collect(),
            due: plans.iter().zip(&now).map(|(plan, showing)| first_due(plan, *showing)).collect(),
            commanded: vec![false; plans.len()],
            changing: Vec::new(),
            next: now.clone(),
            now,
        }
    }

    pub(super) fn showing(&self, signal: SignalId) -> Showing {
        self.now[signal.index()]
    }

    /// Makes the next step's lights the present ones.
    pub(super) fn catch_up(&mut self, network: &Network, gates: &mut [Gate]) {
        for index in self.changing.drain(..).map(|index| index as usize) {
            self.now[index] = self.next[index];
            for link in &network.signals()[index].links {
                gates[link.index()].light = gates[link.index()].next_light;
            }
        }
    }

    /// Works out the lights for the step that begins at `time`. `last_seen` is when each loop last had a vehicle.
    pub(super) fn look_ahead(&mut self, network: &Network, gates: &mut [Gate], time: f64, last_seen: &[f64]) {
        for index in 0..self.due.len() {
            if self.due[index] > time + INSTANT {
                continue;
            }
            let plan = &network.signals()[index];
            while self.due[index] <= time + INSTANT {
                let (due, Showing { phase, .. }) = (self.due[index], self.next[index]);
                let wanted = self.wanted_until(network, index, last_seen);
                if wanted > due + INSTANT && !std::mem::take(&mut self.commanded[index]) {
                    self.due[index] = wanted;
                } else {
                    let phase = plan.phases[phase].next.unwrap_or((phase + 1) % plan.phases.len());
                    self.next[index] = Showing { phase, since: due };
                    (self.due[index], self.commanded[index]) = (first_due(plan, self.next[index]), false);
                }
            }
            self.announce(network, gates, index);
        }
    }

    fn announce(&mut self, network: &Network, gates: &mut [Gate], index: usize) {
        let plan = &network.signals()[index];
        let lights = plan.links.iter().zip(&plan.phases[self.next[index].phase].lights);
        lights.for_each(|(link, &light)| gates[link.index()].next_light = light);
        self.changing.push(index as u32);
    }

    /// Until when the traffic on green keeps an actuated plan in its phase.
    fn wanted_until(&self, network: &Network, index: usize, last_seen: &[f64]) -> f64 {
        let (plan, showing) = (&network.signals()[index], self.next[index]);
        let (Some(actuation), phase) = (plan.actuation, &plan.phases[showing.phase]) else { return f64::NEG_INFINITY };
        let flows = |lane: LaneId| {
            let mut lights = plan.links.iter().zip(&phase.lights).filter(|(link, _)| network[**link].from == lane);
            lights.all(|(_, light)| matches!(light, Light::Green | Light::Protected))
        };
        let seen = self.loops[index].iter().filter(|at| flows(at.0)).map(|at| last_seen[at.1 as usize]);
        (seen.fold(f64::NEG_INFINITY, f64::max) + f64::from(actuation.max_gap)).min(showing.since + phase.range[1])
    }

    /// Shows `phase` from `time` until `until`, after which the plan goes on from it.
    pub(super) fn command(
        &mut self,
        network: &Network,
        gates: &mut [Gate],
        signal: SignalId,
        (phase, time, until): (Option<usize>, f64, f64),
    ) {
        let index = signal.index();
        let unchanged = phase.is_none_or(|phase| phase == self.now[index].phase);
        self.next[index] = if unchanged { self.now[index] } else { Showing { phase: phase.unwrap_or(0), since: time } };
        (self.due[index], self.commanded[index]) = match phase {
            Some(_) => (until, true),
            None => (first_due(&network[signal], self.next[index]).max(time), false),
        };
        self.announce(network, gates, index);
        self.catch_up(network, gates);
    }
}

fn showing_at(plan: &SignalPlan, time: f64) -> Showing {
    let cycle: f64 = plan.phases.iter().map(|phase| phase.duration).sum();
    let mut showing = Showing { phase: 0, since: time - (time - plan.offset).rem_euclid(cycle) };
    while showing.phase + 1 < plan.phases.len() && showing.since + plan.phases[showing.phase].duration <= time + INSTANT
    {
        showing = Showing { phase: showing.phase + 1, since: showing.since + plan.phases[showing.phase].duration };
    }
    showing
}

fn first_due(plan: &SignalPlan, showing: Showing) -> f64 {
    /// Keeps a plan of phases without any length from standing still in time.
    const SHORTEST: f64 = 1e-3;
    let phase = &plan.phases[showing.phase];
    showing.since + if plan.actuation.is_some() { phase.range[0] } else { phase.duration }.max(SHORTEST)
}

/// Where the loops of an actuated plan lie: one in each lane that it controls.
fn loop_places(network: &Network, plan: &SignalPlan) -> Vec<(LaneId, f32)> {
    let Some(actuation) = plan.actuation else { return Vec::new() };
    let stretching = plan.phases.iter().filter(|phase| phase.range[1] > phase.range[0]);
    let shortest = stretching.map(|phase| phase.range[0]).fold(f64::INFINITY, f64::min) as f32;
    let mut lanes: Vec<_> = plan.links.iter().map(|&link| network[link].from).collect();
    lanes.sort_unstable();
    lanes.dedup();
    let place = |lane: LaneId| {
        let back = (actuation.detector_gap * network[lane].speed).min((shortest / PASSING_TIME + 0.5) * QUEUED_LENGTH);
        (lane, (network[lane].length - back).max(0.0))
    };
    lanes.into_iter().map(place).collect()
}
