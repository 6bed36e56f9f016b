//! What driving works out for a car, and the memory that it does so in.

use super::car::PLANNED;
use super::fleet::Slot;
use super::picks::Picks;

/// The speeds that a driver has in mind for this step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Speeds {
    pub(super) desired: f32,
    pub(super) safe: f32,
    /// Whether a car ahead from the same lane keeps it standing.
    pub(super) blocked: bool,
}

/// The memory for driving one block.
#[derive(Debug, Default)]
pub(super) struct Workspace {
    pub(super) speeds: Vec<Speeds>,
    pub(super) picks: Picks,
    pub(super) findings: Vec<(usize, Findings)>,
}

/// What a junction's passages mean to a car that is bound for one of its links.
#[derive(Clone, Copy, Debug)]
pub(super) struct Survey {
    /// The place of its own passage in the junction's order.
    pub(super) rank: Option<usize>,
    /// Whether the car before it, if any, has an earlier passage.
    pub(super) in_turn: bool,
    /// The length that the earlier ones will take up in the lane beyond.
    pub(super) inbound: f32,
    /// The last of those that will go on from there.
    pub(super) predecessor: Slot,
}

/// Whether there is room for a car beyond a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Room {
    Lacking,
    /// Only if it may also take the next link, where it has to give way.
    WithNext,
    /// For this many cars like it in the next lane; for one, if it counts on lanes beyond that.
    For(u8),
}

/// What a car has found ahead.
#[derive(Debug, Default)]
pub(super) struct Findings {
    /// How many passages it keeps, with the region and index of each, and its front's distance past that line.
    pub(super) held: u8,
    pub(super) kept: [(u16, u32, f32); PLANNED],
    /// Its front's distance past the first line that it has no passage for, unless that does not matter yet.
    pub(super) open: Option<(f32, Survey)>,
}
