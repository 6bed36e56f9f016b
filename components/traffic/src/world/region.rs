//! A share of the network for one thread: a run of junctions, with the lanes that end at them.
//!
//! Regions talk only by mail, and no result depends on where their borders lie.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use simbraid_roads::{JunctionId, LaneId, LinkId, Network};

use super::car::Car;
use super::fleet::Slot;
use super::lane_wishes::Shift;
use super::measuring::Measured;
use super::picks::Picks;
use super::snapshot::{Passage, Snapshot};
use super::workspace::Workspace;
use crate::demand::Ends;

/// A passage that its car keeps, by its index on its region's board.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Renewal {
    pub(super) index: u32,
    pub(super) front: f32,
    pub(super) speed: f32,
}

/// What a car wants of a junction, in the order in which that is heard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Intent {
    /// It is steered from outside, and is there whatever the junction says.
    Force,
    /// It has to give way, but has waited long.
    Insist,
    Go,
    GiveWay,
    /// Nothing yet: it is coming from beyond the lanes that end here.
    Notice,
    /// The next room beyond, since it has waited very long.
    Claim,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Wish {
    pub(super) passage: Passage,
    pub(super) link: LinkId,
    pub(super) intent: Intent,
    pub(super) standing: f32,
    /// For how many cars there is room beyond.
    pub(super) places: u8,
}

/// What the cars of one region send to one region, which may be their own.
#[derive(Debug, Default, Serialize, Deserialize)]
#[repr(align(128))]
pub(super) struct Mail {
    pub(super) cars: Vec<Car>,
    pub(super) renewals: Vec<Renewal>,
    pub(super) wishes: Vec<Wish>,
}

/// What driving leaves for others to do.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(super) struct Outbox {
    pub(super) mail: Vec<Mail>,
    /// The indices of the cars that have left their lanes, in ascending order, and those of them that go on to another.
    pub(super) gone: Vec<u32>,
    pub(super) crossing: Vec<Car>,
    pub(super) arrived: Vec<Car>,
    pub(super) lifted: Vec<Car>,
    pub(super) measured: Measured,
}

impl Outbox {
    pub(super) fn clear(&mut self, regions: usize) {
        self.gone.clear();
        self.mail.resize_with(regions, Mail::default);
        for mail in &mut self.mail {
            mail.cars.clear();
            mail.renewals.clear();
            mail.wishes.clear();
        }
    }
}

/// What settling leaves for the whole world to do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Report {
    /// The vehicles that have entered the network.
    pub(super) entered: Vec<Slot>,
    /// The indices of the cars that [call](Car::calls), stand at a stop or have stood long.
    pub(super) calling: Vec<u32>,
    pub(super) lane_changes: u64,
    pub(super) overlaps: u64,
}

/// Memory that one step leaves to the next, so that stepping does not allocate.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    pub(super) cars: Vec<Car>,
    pub(super) driving: Workspace,
    pub(super) picks: Picks,
    pub(super) incoming: Vec<(u64, u32, u32)>,
    pub(super) changers: Vec<(Slot, Shift)>,
    pub(super) renewed: Vec<Passage>,
    pub(super) wishes: Vec<Wish>,
}

#[derive(Debug, Serialize, Deserialize)]
#[repr(align(128))]
pub(super) struct Region {
    pub(super) junctions: Range<u32>,
    pub(super) lanes: Range<u32>,
    /// In their [order](Car::order).
    pub(super) cars: Vec<Car>,
    /// The vehicles that wait to enter each road, by its first lane.
    pub(super) waiting: BTreeMap<LaneId, VecDeque<Departure>>,
    #[serde(skip)]
    pub(super) report: Report,
    #[serde(skip)]
    pub(super) scratch: Scratch,
}

impl Region {
    pub(super) fn new(network: &Network, junctions: Range<u32>) -> Self {
        let first_lane = |junction: u32| network.lanes().partition_point(|lane| lane.junction.0 < junction) as u32;
        let (cars, waiting, report, scratch) = Default::default();
        Self {
            lanes: first_lane(junctions.start)..first_lane(junctions.end),
            junctions,
            cars,
            waiting,
            report,
            scratch,
        }
    }
}

/// Draws the borders anew, so that each of `count` regions has about as many cars.
pub(super) fn divide(regions: &mut Vec<Region>, snapshot: &mut Snapshot, network: &Network, count: usize) {
    let total: usize = regions.iter().map(|region| region.cars.len()).sum();
    let junction_of_car = |index: usize| {
        let car = regions.iter().flat_map(|region| &region.cars).nth(index);
        car.map_or(0, |car| network[car.lane].junction.0)
    };
    let inner = (1..count).map(|share| junction_of_car(share * total / count));
    let borders: Vec<_> = [0].into_iter().chain(inner).chain([network.junctions().len() as u32]).collect();
    let mut old = std::mem::replace(regions, borders.windows(2).map(|b| Region::new(network, b[0]..b[1])).collect());
    let mut waiting = BTreeMap::new();
    old.iter_mut().for_each(|region| waiting.append(&mut region.waiting));
    let mut cars = old.into_iter().flat_map(|region| region.cars).peekable();
    let mut passages = std::mem::take(&mut snapshot.boards).into_iter().flatten().peekable();
    for (index, region) in regions.iter_mut().enumerate() {
        let (lanes, junctions) = (region.lanes.end, JunctionId(region.junctions.end));
        region.cars.extend(std::iter::from_fn(|| cars.next_if(|car| car.lane.0 < lanes)));
        let later = waiting.split_off(&LaneId(lanes));
        region.waiting = std::mem::replace(&mut waiting, later);
        let board: Vec<_> = std::iter::from_fn(|| passages.next_if(|passage| passage.junction < junctions)).collect();
        for (start, passage) in board.iter().enumerate().rev() {
            let listing = &mut snapshot.listings[passage.junction.index()];
            (listing.start, listing.region) = (start as u32, index as u16);
        }
        snapshot.boards.push(board);
    }
}

/// A vehicle that waits to enter the road of its car's `leg`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Departure {
    pub(super) car: Car,
    pub(super) ends: Ends,
    /// The lanes that it may start in, as bits from the kerb; 0 until it has tried.
    pub(super) lanes: u16,
}
