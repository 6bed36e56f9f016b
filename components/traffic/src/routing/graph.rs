//! The steps from stage to stage that one class of vehicle may take, and what they cost.

use simbraid_engine::RandomKey;
use simbraid_roads::{Link, Network, RoadId, Stage, Turn, VehicleClass};

use super::{Cost, cost};
use crate::vehicle_type::VehicleType;

/// A [`Cost`] with a binary fraction. Each step's fraction is a fixed random number, so two routes
/// all but never weigh the same, and every exact search finds the same one.
pub(super) type Weight = u64;

pub(super) const FRACTION_BITS: u32 = 30;
/// No route weighs this much: it is over 2,000 closed roads. Twice it does not overflow.
pub(super) const NO_WAY: Weight = 1 << 62;

/// Seconds that drivers expect to lose, beyond the time at the limit.
struct Delays {
    give_way: f32,
    signal: f32,
    u_turn: f32,
}

const DELAYS: Delays = Delays { give_way: 1.5, signal: 8.0, u_turn: 40.0 };
/// The defaults of SUMO's `--weights.minor-penalty` and `--weights.turnaround-penalty`.
const SUMO_DELAYS: Delays = Delays { give_way: 1.5, signal: 0.0, u_turn: 5.0 };

/// A step to a stage, with the cost from the end of the one before to its end.
#[derive(Clone, Copy, Default)]
pub(super) struct Step {
    pub(super) to: u32,
    pub(super) cost: Cost,
    fraction: u32,
}

impl Step {
    #[inline]
    pub(super) fn surcharge(self, network: &Network, surcharges: &[Cost]) -> Cost {
        if surcharges.is_empty() { 0 } else { surcharges[network.road_of(Stage(self.to)).index()] }
    }

    #[inline]
    pub(super) fn weight(self, surcharge: Cost) -> Weight {
        Weight::from(self.cost.saturating_add(surcharge)) << FRACTION_BITS | Weight::from(self.fraction)
    }
}

pub(super) struct Graph {
    starts: Vec<u32>,
    steps: Vec<Step>,
    /// The stages beyond the roads' own, by road.
    further: Vec<(RoadId, Stage)>,
}

impl Graph {
    pub(super) fn new(network: &Network, class: VehicleClass) -> Self {
        let usual = VehicleType::usual(Default::default(), class);
        let top_speed = usual.max_speed.min(usual.desired_speed);
        let stages = (0..network.stage_count() as u32).map(Stage);
        let mut further: Vec<_> =
            stages.clone().skip(network.roads().len()).map(|at| (network.road_of(at), at)).collect();
        further.sort_unstable();
        let (mut starts, mut steps) = (vec![0], Vec::<Step>::with_capacity(network.links().len()));
        for stage in stages {
            let (first, key) = (steps.len(), RandomKey::new(stage.0.into()));
            for link in network.links_from(network.road_of(stage)).filter(|&link| network[link].access.allows(class)) {
                let next = network.road_after(link);
                let Some(Stage(to)) = network.stage_after(stage, next) else { continue };
                let driving = network[next].length / network[next].speed.min(top_speed);
                let cost = cost(crossing_time(network, &network[link], top_speed) + driving).max(1);
                if let Some(known) = steps[first..].iter_mut().find(|step| step.to == to) {
                    known.cost = known.cost.min(cost);
                } else {
                    let fraction = key.numbered(to.into()).stream().below(1 << FRACTION_BITS) as u32;
                    steps.push(Step { to, cost, fraction });
                }
            }
            starts.push(steps.len() as u32);
        }
        Self { starts, steps, further }
    }

    /// The number of stages.
    pub(super) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub(super) fn steps(&self, stage: u32) -> &[Step] {
        &self.steps[self.starts[stage as usize] as usize..self.starts[stage as usize + 1] as usize]
    }

    /// Every step, after the stage that it leaves.
    pub(super) fn all_steps(&self) -> impl Iterator<Item = (u32, Step)> + Clone {
        (0..self.len() as u32).flat_map(|from| self.steps(from).iter().map(move |&step| (from, step)))
    }

    pub(super) fn stages_of(&self, road: RoadId) -> impl Iterator<Item = Stage> {
        let further = &self.further[self.further.partition_point(|entry| entry.0 < road)..];
        [road.into()].into_iter().chain(further.iter().take_while(move |entry| entry.0 == road).map(|entry| entry.1))
    }

    /// The graph with every step turned round.
    pub(super) fn reversed(&self) -> Self {
        let turned = self.all_steps().map(|(from, step)| (step.to, Step { to: from, ..step }));
        let (starts, steps) = grouped(self.len(), turned);
        Self { starts, steps, further: self.further.clone() }
    }
}

/// The items in the order of their groups, after where each of the `count` groups starts and the last ends.
pub(super) fn grouped<T: Copy + Default>(
    count: usize,
    items: impl Iterator<Item = (u32, T)> + Clone,
) -> (Vec<u32>, Vec<T>) {
    let mut starts = vec![0_u32; count + 1];
    items.clone().for_each(|item| starts[item.0 as usize] += 1);
    (1..=count).for_each(|group| starts[group] += starts[group - 1]);
    let mut sorted = vec![T::default(); starts[count] as usize];
    items.for_each(|(group, item)| {
        starts[group as usize] -= 1;
        sorted[starts[group as usize] as usize] = item;
    });
    (starts, sorted)
}

fn crossing_time(network: &Network, link: &Link, top_speed: f32) -> f32 {
    let (given, signalled) = (network.has_given_right_of_way(), network[link.junction].signal.is_some());
    let delays = if given { SUMO_DELAYS } else { DELAYS };
    let turns_round = link.turn == Turn::Around;
    let gives_way = link.minor && !(given && (signalled || turns_round));
    let delays = [(gives_way, delays.give_way), (signalled, delays.signal), (turns_round, delays.u_turn)];
    let delay: f32 = delays.iter().filter(|delay| delay.0).map(|delay| delay.1).sum();
    link.length / link.speed.min(top_speed) + delay
}
