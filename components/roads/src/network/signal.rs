//! Signal plans.

use smol_str::SmolStr;

use super::{JunctionId, LinkId};

/// What a signal shows to one link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Light {
    /// Stop.
    Red,
    /// Stop, unless it is too late.
    Yellow,
    /// Go, giving way to other links on green as the right of way demands.
    Green,
    /// Go, with the right of way over all.
    Protected,
    /// Halt at the line, then go as on green: a turn on red.
    AfterStopping,
}

/// A stretch of time in which no light changes.
#[derive(Clone, Debug)]
pub struct Phase {
    /// How long it lasts, in seconds, unless traffic decides.
    pub duration: f64,
    /// The least and the most seconds that it lasts under [`Actuation`].
    pub range: [f64; 2],
    /// The index of the phase that follows, if that is not the next in the list.
    pub next: Option<usize>,
    /// One light for each of the plan's links, in their order.
    pub lights: Vec<Light>,
}

impl Phase {
    /// A phase that always lasts for `duration`.
    pub fn fixed(duration: f64, lights: Vec<Light>) -> Self {
        Self { duration, range: [duration; 2], next: None, lights }
    }
}

/// A green goes on, within its range, while vehicles keep coming.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Actuation {
    /// It ends when no lane on green has seen a vehicle for this many seconds.
    pub max_gap: f32,
    /// The detectors lie this many seconds, at the limit, before the stop line.
    pub detector_gap: f32,
}

impl Default for Actuation {
    /// SUMO's defaults.
    fn default() -> Self {
        Self { max_gap: 3.0, detector_gap: 2.0 }
    }
}

/// The phases that the signals of one or more junctions repeat.
#[derive(Clone, Debug)]
pub struct SignalPlan {
    /// What users call it.
    pub id: SmolStr,
    /// The first junction that it controls.
    pub junction: JunctionId,
    /// The links that it controls. No link is in two plans.
    pub links: Vec<LinkId>,
    /// At least one phase.
    pub phases: Vec<Phase>,
    /// A time on the run's clock, in seconds, at which the first phase begins.
    pub offset: f64,
    /// How traffic stretches its phases; without it they are fixed.
    pub actuation: Option<Actuation>,
}
