//! Sequences of steps that no route may contain, and the graph of the routes that avoid them.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Network, RoadId};
use crate::rules::VehicleClass;

/// A set of forbidden sequences.
#[derive(Debug)]
pub(crate) struct Bans<T> {
    /// Every beginning of a sequence, and whether it is the whole of one.
    beginnings: FxHashMap<Vec<T>, bool>,
}

impl<T: Copy + Eq + Hash> Bans<T> {
    pub(crate) fn new<'a>(sequences: impl IntoIterator<Item = &'a Vec<T>>) -> Self
    where
        T: 'a,
    {
        let mut beginnings = FxHashMap::default();
        for sequence in sequences {
            for length in 1..=sequence.len() {
                *beginnings.entry(sequence[..length].to_vec()).or_default() |= length == sequence.len();
            }
        }
        Self { beginnings }
    }

    /// How many of the last steps of `path` bear on what may follow; none if its last is forbidden.
    pub(crate) fn memory(&self, path: &[T]) -> Option<usize> {
        let mut memory = 0;
        for length in 1..=path.len() {
            match self.beginnings.get(&path[path.len() - length..]) {
                Some(true) => return None,
                Some(false) => memory = length,
                None => {}
            }
        }
        Some(memory)
    }
}

/// A road, with as much of the way to it as restricts the way on. Each road is the stage of its own
/// number; the few further stages are roads part-way through a restriction that spans junctions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Stage(pub u32);

impl From<RoadId> for Stage {
    fn from(road: RoadId) -> Self {
        Self(road.0)
    }
}

/// The stages of a network beyond its roads.
#[derive(Debug, Default)]
pub(crate) struct Stages {
    roads: Vec<RoadId>,
    /// The steps that do not simply lead to the next road's own stage.
    steps: FxHashMap<(Stage, RoadId), Option<Stage>>,
}

impl Stages {
    /// The stages for `banned` sequences of three roads or more.
    pub(crate) fn new(network: &Network, banned: &[Vec<RoadId>]) -> Self {
        let bans = Bans::new(banned);
        let mut stages = Self::default();
        let mut known = FxHashMap::default();
        let mut pending: Vec<_> = banned.iter().map(|roads| (Stage::from(roads[0]), vec![roads[0]])).collect();
        pending.sort_unstable();
        pending.dedup();
        while let Some((stage, history)) = pending.pop() {
            for next in network.links_from(history[history.len() - 1]).map(|link| network.road_after(link)) {
                let path = [&history[..], &[next]].concat();
                let after = match bans.memory(&path) {
                    None => None,
                    Some(0 | 1) => continue,
                    Some(memory) => {
                        Some(*known.entry(path[path.len() - memory..].to_vec()).or_insert_with_key(|kept| {
                            let new = Stage((network.roads.len() + stages.roads.len()) as u32);
                            stages.roads.push(next);
                            pending.push((new, kept.clone()));
                            new
                        }))
                    }
                };
                stages.steps.insert((stage, next), after);
            }
        }
        stages
    }
}

impl Network {
    /// How many stages there are.
    pub fn stage_count(&self) -> usize {
        self.roads.len() + self.stages.roads.len()
    }

    /// The road of a stage.
    #[inline]
    pub fn road_of(&self, stage: Stage) -> RoadId {
        (stage.0 as usize).checked_sub(self.roads.len()).map_or(RoadId(stage.0), |index| self.stages.roads[index])
    }

    /// The stage reached by going on to `next`, which a link leads to; none if that is forbidden.
    #[inline]
    pub fn stage_after(&self, stage: Stage, next: RoadId) -> Option<Stage> {
        self.stages.steps.get(&(stage, next)).copied().unwrap_or(Some(next.into()))
    }

    /// The stages that may follow `stage` for `class`, once for each link to them.
    pub fn stages_after(&self, stage: Stage, class: VehicleClass) -> impl Iterator<Item = Stage> {
        let links = self.links_from(self.road_of(stage)).filter(move |&link| self[link].access.allows(class));
        links.filter_map(move |link| self.stage_after(stage, self.road_after(link)))
    }

    /// The stage of a vehicle that has driven along `roads`, which is at least one.
    pub fn stage_at_end_of(&self, roads: &[RoadId]) -> Stage {
        roads[1..].iter().fold(roads[0].into(), |stage, &next| self.stage_after(stage, next).unwrap_or(next.into()))
    }
}
