//! One world on several ranks, each of which drives the cars of one region.
//!
//! All else is on every rank, and every rank does the work of the whole world between steps alike. For that it has, of
//! the other regions, the lanes that such work looks at in every step. Work that looks at all cars
//! [gathers](World::gather) them first.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use simbraid_engine::Ranks;
use simbraid_roads::LaneId;

use super::World;
use super::car::{Car, Status};
use super::measuring::Measured;
use super::region::{Departure, Mail, Report};
use super::snapshot::{Listing, Passage, Tail};

pub(super) struct Spread {
    pub(super) ranks: Arc<Ranks>,
    /// Whether this rank has every region's cars as they are, and their queues.
    has_cars: bool,
    has_queues: bool,
    /// How many cars each region has.
    counts: Vec<usize>,
    /// This region's lanes on narrow streets whose other way is in another region.
    facing: Vec<LaneId>,
}

/// What a region has for the others after driving.
#[derive(Serialize, Deserialize)]
struct Driven {
    mail: Vec<Mail>,
    arrived: Vec<Car>,
    lifted: Vec<Car>,
    measured: Measured,
}

/// And after settling: its part of the snapshot, and the cars that the whole world may look at.
#[derive(Default, Serialize, Deserialize)]
struct Settled {
    count: usize,
    tails: Vec<(LaneId, Tail)>,
    board: Vec<Passage>,
    cars: Vec<Car>,
    report: Report,
}

impl Spread {
    pub(super) fn new(ranks: Arc<Ranks>) -> Self {
        Self { ranks, has_cars: true, has_queues: true, counts: Vec::new(), facing: Vec::new() }
    }
}

impl World {
    /// The regions that this rank drives.
    pub(super) fn own_regions(&self) -> Range<usize> {
        let count = self.regions.len();
        self.spread
            .as_ref()
            .map_or(0..count, |spread| spread.ranks.rank().min(count)..(spread.ranks.rank() + 1).min(count))
    }

    pub(super) fn has_all_cars(&self) -> bool {
        self.spread.as_ref().is_none_or(|spread| spread.has_cars)
    }

    /// How many cars each region has.
    pub(super) fn counts(&self) -> impl Iterator<Item = usize> {
        let known = self.spread.as_ref().filter(|spread| !spread.has_cars);
        (0..self.regions.len()).map(move |index| known.map_or(self.regions[index].cars.len(), |it| it.counts[index]))
    }

    /// Brings every region's cars and queues to this rank, until the next step.
    pub(super) fn gather(&mut self) {
        self.gather_queues();
        let Some(spread) = self.spread.as_mut().filter(|spread| !spread.has_cars) else { return };
        for (rank, cars) in spread.ranks.share(&self.regions[spread.ranks.rank()].cars) {
            self.regions[rank].cars = cars;
        }
        spread.has_cars = true;
    }

    /// The same for the vehicles that wait to enter.
    pub(super) fn gather_queues(&mut self) {
        let Some(spread) = self.spread.as_mut().filter(|spread| !spread.has_queues) else { return };
        let own = &self.regions[spread.ranks.rank()].waiting;
        for (rank, waiting) in spread.ranks.share::<BTreeMap<LaneId, VecDeque<Departure>>>(own) {
            self.regions[rank].waiting = waiting;
        }
        spread.has_queues = true;
    }

    /// After the regions have been drawn anew, or restored.
    pub(super) fn note_facing_lanes(&mut self) {
        let Some(spread) = &mut self.spread else { return };
        let (view, own) = (self.scene.view(), spread.ranks.rank());
        let ways = view.network.narrow_streets().iter().flat_map(|&[one, other]| [[one, other], [other, one]]);
        let facing = ways.filter(|&[ours, theirs]| view.region_of(ours) == own && view.region_of(theirs) != own);
        spread.facing = facing.map(|[ours, _]| ours).collect();
        (spread.has_cars, spread.has_queues) = (true, true);
    }

    /// Hands the cars that cross a border to their new regions, with all else that driving leaves for others.
    pub(super) fn exchange_mail(&mut self) {
        let Some(Spread { ranks, .. }) = &self.spread else { return };
        let (rank, outbox) = (ranks.rank(), &mut self.outboxes[ranks.rank()]);
        let inland = std::mem::take(&mut outbox.mail[rank]);
        let others = ranks.share::<Driven>(&(&outbox.mail, &outbox.arrived, &outbox.lifted, &outbox.measured));
        outbox.mail[rank] = inland;
        for (other, Driven { mail, arrived, lifted, measured }) in others {
            let outbox = &mut self.outboxes[other];
            (outbox.mail, outbox.arrived, outbox.lifted, outbox.measured) = (mail, arrived, lifted, measured);
        }
    }

    /// Completes the snapshot and the reports with the other regions' parts.
    pub(super) fn exchange_snapshots(&mut self) {
        let Some(ranks) = self.spread.as_ref().map(|spread| spread.ranks.clone()) else { return };
        let mut counts = vec![self.regions[ranks.rank()].cars.len(); ranks.size()];
        for (rank, Settled { count, tails, board, cars, report }) in ranks.share(&self.settled(ranks.rank())) {
            let (snapshot, region) = (&mut self.scene.snapshot, &mut self.regions[rank]);
            tails.into_iter().for_each(|(lane, tail)| snapshot.tails[lane.index()] = tail);
            let mut start = 0;
            for passages in board.chunk_by(|a, b| a.junction == b.junction) {
                let listing = Listing { stamp: snapshot.stamp, start, len: passages.len() as u16, region: rank as u16 };
                snapshot.listings[passages[0].junction.index()] = listing;
                start += passages.len() as u32;
            }
            (snapshot.boards[rank], region.cars, region.report, counts[rank]) = (board, cars, report, count);
            region.waiting.clear();
        }
        if let Some(spread) = &mut self.spread {
            (spread.counts, spread.has_cars, spread.has_queues) = (counts, false, false);
        }
    }

    fn settled(&self, own: usize) -> Settled {
        let (region, snapshot) = (&self.regions[own], &self.scene.snapshot);
        // A jam is followed to its front, which may be a car that is held or steered from outside.
        let held = region.cars.iter().filter(|car| car.top_speed == 0.0 || car.status == Status::External);
        let calling = region.report.calling.iter().map(|&index| &region.cars[index as usize]);
        let facing = self.spread.iter().flat_map(|spread| &spread.facing).copied();
        let mut lanes: Vec<LaneId> = held.chain(calling).map(|car| car.lane).chain(facing).collect();
        lanes.sort_unstable();
        lanes.dedup();
        let shown: Vec<usize> = lanes.into_iter().flat_map(|lane| self.on_lane(lane).1).collect();
        let place = |index: &u32| shown.partition_point(|&other| other < *index as usize) as u32;
        let tails = region.lanes.clone().map(LaneId).filter_map(|lane| Some((lane, *snapshot.tail(lane)?)));
        Settled {
            count: region.cars.len(),
            tails: tails.collect(),
            board: snapshot.boards[own].clone(),
            cars: shown.iter().map(|&index| region.cars[index]).collect(),
            report: Report { calling: region.report.calling.iter().map(place).collect(), ..region.report.clone() },
        }
    }
}
