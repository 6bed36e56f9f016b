//! What the signals show at any time, with every phase at its planned duration.

use rustc_hash::FxHashMap;
use simbraid_roads::{Light, LinkId, Network};

pub(super) struct Lights {
    /// For each link with a signal, the number of its plan and its own number in that.
    places: FxHashMap<LinkId, (usize, usize)>,
}

impl Lights {
    pub(super) fn new(network: &Network) -> Self {
        let plans = network.signals().iter().enumerate();
        let places =
            plans.flat_map(|(plan, signals)| signals.links.iter().zip(0..).map(move |(&link, at)| (link, (plan, at))));
        Self { places: places.collect() }
    }

    /// How many seconds after `time` the present phase ends, if it shows red to `link`.
    pub(super) fn red_for(&self, network: &Network, link: LinkId, time: f64) -> Option<f64> {
        let &(plan, number) = self.places.get(&link)?;
        let plan = &network.signals()[plan];
        let mut remaining = -(time - plan.offset).rem_euclid(plan.phases.iter().map(|phase| phase.duration).sum());
        let phase = plan.phases.iter().find(|phase| {
            remaining += phase.duration;
            remaining > 1e-6
        });
        let phase = phase.unwrap_or(&plan.phases[0]);
        (phase.lights[number] == Light::Red).then_some(remaining.max(1e-3))
    }
}
