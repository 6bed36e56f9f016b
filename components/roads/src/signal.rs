//! Fixed-time signal plans.

use crate::network::JunctionId;

/// What a signal shows to one link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Light {
    /// Stop.
    Red,
    /// Stop, unless it is too late.
    Yellow,
    /// Go, giving way to other links on green as their ranks and turns demand.
    Green,
}

/// A stretch of time in which no light changes.
#[derive(Clone, Debug)]
pub struct Phase {
    /// How long it lasts, in seconds.
    pub duration: f64,
    /// One light for each of the junction's links, in their order.
    pub lights: Vec<Light>,
}

/// The phases that a junction's signals repeat.
#[derive(Clone, Debug)]
pub struct SignalPlan {
    /// The junction that it controls.
    pub junction: JunctionId,
    /// At least one phase.
    pub phases: Vec<Phase>,
}
