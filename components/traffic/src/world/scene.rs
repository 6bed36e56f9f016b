//! Everything that the cars may read during a step, and that none of them changes.

use std::sync::Arc;

use simbraid_roads::{LaneId, Network};

use super::car::Car;
use super::fleet::Fleet;
use super::roadway::{Gate, Roadway, Track};
use super::snapshot::Snapshot;
use super::wiring::Wiring;
use crate::driver::Driver;
use crate::vehicle_type::VehicleType;

/// Drivers weigh the speeds of the lanes about this many seconds apart.
const THINKING_TIME: f32 = 2.0;

pub(super) struct Scene {
    pub(super) network: Arc<Network>,
    pub(super) drivers: Vec<Driver>,
    pub(super) roadway: Roadway,
    wiring: Wiring,
    pub(super) fleet: Fleet,
    pub(super) snapshot: Snapshot,
    pub(super) instruments: Instruments,
    /// The first lane of each region after the first.
    pub(super) borders: Vec<LaneId>,
    step: f32,
    /// The length of the longest vehicle so far.
    pub(super) longest: f32,
    /// A car that has stood first in its lane for this many seconds is reported.
    pub(super) noticed: f32,
}

/// A [`Scene`], borrowed for a step.
pub(super) struct View<'a> {
    pub(super) network: &'a Network,
    pub(super) drivers: &'a [Driver],
    pub(super) tracks: &'a [Track],
    pub(super) gates: &'a [Gate],
    pub(super) has_closures: bool,
    pub(super) wiring: &'a Wiring,
    pub(super) fleet: &'a Fleet,
    pub(super) snapshot: &'a Snapshot,
    pub(super) instruments: &'a Instruments,
    borders: &'a [LaneId],
    pub(super) step: f32,
    pub(super) longest: f32,
    pub(super) noticed: f32,
    /// A driver weighs the lanes in the steps whose numbers have none of these bits.
    pub(super) thinking_mask: u32,
    /// Whether the junctions are guessed from middle lines. Otherwise drivers do just as SUMO's would.
    pub(super) is_guessed: bool,
}

impl Scene {
    pub(super) fn new(network: Arc<Network>, types: &[VehicleType], step: f32, noticed: f32) -> Self {
        Self {
            drivers: types.iter().map(|kind| Driver::new(kind, step)).collect(),
            roadway: Roadway::new(&network),
            wiring: Wiring::new(&network),
            fleet: Fleet::default(),
            snapshot: Snapshot::new(&network),
            instruments: Instruments::default(),
            borders: Vec::new(),
            step,
            longest: 0.0,
            noticed,
            network,
        }
    }

    #[inline]
    pub(super) fn view(&self) -> View<'_> {
        View {
            network: &self.network,
            drivers: &self.drivers,
            tracks: &self.roadway.tracks,
            gates: &self.roadway.gates,
            has_closures: self.roadway.has_closures,
            wiring: &self.wiring,
            fleet: &self.fleet,
            snapshot: &self.snapshot,
            instruments: &self.instruments,
            borders: &self.borders,
            step: self.step,
            longest: self.longest,
            noticed: self.noticed,
            thinking_mask: ((THINKING_TIME / self.step) as u32).next_power_of_two() - 1,
            is_guessed: !self.network.has_given_right_of_way(),
        }
    }
}

impl View<'_> {
    #[inline]
    pub(super) fn driver(&self, car: &Car) -> &Driver {
        &self.drivers[usize::from(car.kind.0)]
    }

    #[inline]
    pub(super) fn region_of(&self, lane: LaneId) -> usize {
        self.borders.partition_point(|&border| border <= lane)
    }
}

/// The loops of a run, and whether its roads are measured.
#[derive(Debug, Default)]
pub(super) struct Instruments {
    pub(super) roads: bool,
    /// Each with its lane, its position and its index in [`Readings::loops`], by lane.
    pub(super) loops: Vec<(LaneId, f32, u32)>,
}
