//! One step of the world, on as many threads as pay.

use rayon::prelude::*;
use simbraid_engine::Time;
use simbraid_roads::LaneId;

use super::car::Status;
use super::region::{self, Outbox};
use super::settling::Settling;
use super::spots::Spot;
use super::{World, jams, rerouting, stops};
use crate::driver::STANDING;

/// With fewer cars than this for each, waking another thread costs more than it saves.
const CARS_PER_THREAD: usize = 128;
/// The borders are drawn anew when one region has this many times its share of the cars.
const IMBALANCE: f64 = 1.06;
/// But not more often than in one of this many steps.
const STEPS_PER_DIVISION: u32 = 16;

impl World {
    /// Moves everything from `now` to `until`, one step later.
    pub(crate) fn step(&mut self, now: Time, until: Time) {
        let (network, gates) = (&self.scene.network, &mut self.scene.roadway.gates);
        self.ledger.signals.look_ahead(network, gates, until.seconds(), &self.ledger.readings.last_seen);
        self.end_stops(now);
        self.discard_late(now);
        self.slow_for_oncoming();
        self.share_out();
        self.ledger.totals.vehicle_updates += self.on_network() as u64;
        self.drive();
        self.exchange_mail();
        self.post_guests();
        self.settle();
        self.exchange_snapshots();
        self.scene.fleet.recycle();
        self.take_reports(now, until);
        self.ledger.signals.catch_up(&self.scene.network, &mut self.scene.roadway.gates);
        if !self.ledger.mean_speeds.is_empty() && self.is_due(rerouting::SAMPLE_PERIOD, now, until) {
            self.gather();
            self.sample_speeds();
            if self.is_due(rerouting::UPDATE_PERIOD, now, until) {
                self.update_costs();
                self.reroute_informed(until);
            }
        }
    }

    /// Whether a whole number of periods since the start is reached in this step.
    fn is_due(&self, period: f64, now: Time, until: Time) -> bool {
        let count = |time: Time| ((time - self.settings.start).seconds() / period) as u64;
        count(until) > count(now)
    }

    fn share_out(&mut self) {
        let (cars, ranks) = (self.on_network(), self.spread.as_ref().map(|spread| spread.ranks.size()));
        if self.scene.snapshot.stamp % STEPS_PER_DIVISION != 2 && ranks.is_none_or(|ranks| ranks == self.regions.len())
        {
            return;
        }
        let count = ranks.unwrap_or_else(|| (cars / CARS_PER_THREAD).clamp(1, rayon::current_num_threads()));
        let fullest = self.counts().max().unwrap_or(0);
        if count != self.regions.len() || (fullest * count) as f64 > IMBALANCE * cars as f64 {
            self.gather();
            region::divide(&mut self.regions, &mut self.scene.snapshot, &self.scene.network, count);
            self.note_borders();
        }
    }

    pub(super) fn note_borders(&mut self) {
        self.scene.borders = self.regions[1..].iter().map(|region| LaneId(region.lanes.start)).collect();
        self.note_facing_lanes();
    }

    fn drive(&mut self) {
        let (view, count, own) = (self.scene.view(), self.regions.len(), self.own_regions());
        self.outboxes.resize_with(count, Outbox::default);
        each(self.regions[own.clone()].iter_mut().zip(&mut self.outboxes[own]), |(region, outbox)| {
            outbox.clear(count);
            view.drive(&mut region.cars, &mut region.scratch.driving, outbox);
        });
    }

    fn settle(&mut self) {
        let (own, view, next) = (self.own_regions(), self.scene.view(), &mut self.spare);
        next.stamp = view.snapshot.stamp + 1;
        next.boards.resize_with(self.regions.len(), Vec::new);
        let (mut tails, mut listings) = (&mut next.tails[..], &mut next.listings[..]);
        let parts =
            self.regions.iter_mut().zip(&mut next.boards).enumerate().map(|(index, (region, board))| Settling {
                tails: tails.split_off_mut(..region.lanes.len()).expect("the regions cover the lanes"),
                listings: listings.split_off_mut(..region.junctions.len()).expect("the regions cover the junctions"),
                index,
                region,
                board,
            });
        each(parts.skip(own.start).take(own.len()), |mut part| part.settle(&view, &self.outboxes));
        std::mem::swap(&mut self.scene.snapshot, &mut self.spare);
    }

    /// Does what the regions have left for the whole world. Their lists, joined, are in the order of the lanes.
    fn take_reports(&mut self, now: Time, until: Time) {
        let mut outboxes = std::mem::take(&mut self.outboxes);
        for outbox in &mut outboxes {
            self.ledger.readings.add(&mut outbox.measured, &self.scene.network, until.seconds());
            for car in outbox.arrived.drain(..) {
                self.arrive(&car, car.position - car.halt, until);
            }
        }
        for car in outboxes.iter_mut().flat_map(|outbox| outbox.lifted.drain(..)) {
            if self.given_up.contains(&car.slot) {
                self.cancel(&car, "handed over");
            } else if !self.ledger.parked.contains_key(&car.slot) {
                self.teleport(car, until);
            }
        }
        self.outboxes = outboxes;
        self.given_up.clear();
        let mut calling = Vec::new();
        for index in 0..self.regions.len() {
            let mut report = std::mem::take(&mut self.regions[index].report);
            report.entered.drain(..).for_each(|slot| self.note_entry(slot, now, until));
            calling.extend(report.calling.drain(..).map(|car| Spot::Lane(index, car as usize)));
            self.ledger.totals.lane_changes += std::mem::take(&mut report.lane_changes);
            self.ledger.totals.overlaps += std::mem::take(&mut report.overlaps);
            self.regions[index].report = report;
        }
        calling.retain(|&spot| self.answer(spot, until));
        if self.is_due(jams::SURVEY_PERIOD, now, until) {
            self.survey_jams(&calling);
        }
        calling.into_iter().for_each(|spot| self.consider_teleport(spot, until));
        self.arrivals.sort_unstable_by_key(|arrival| arrival.key);
        self.arrivals.iter().for_each(|arrival| self.ledger.totals.add(arrival));
    }

    /// Sees to a car that has called, and tells whether it is stuck.
    fn answer(&mut self, spot: Spot, now: Time) -> bool {
        let car = *self.car(spot);
        if car.calls {
            let forgotten = self.extend_route(&car);
            let car = self.car_mut(spot);
            (car.leg, car.calls) = (car.leg - forgotten, false);
            self.replan(spot);
        }
        self.face_closure(spot);
        if stops::may_have_reached(&car) && car.speed < STANDING && car.status == Status::Driving {
            self.begin_stop(spot, now);
        }
        let (car, is_first) = (self.car(spot), |spot| self.is_first(spot));
        car.status == Status::Driving && car.standing >= self.scene.noticed && is_first(spot)
    }

    /// Whether no car is between this one and its lane's end.
    fn is_first(&self, spot: Spot) -> bool {
        let Spot::Lane(region, index) = spot else { return false };
        let (car, ahead) = (self.car(spot), self.regions[region].cars[..index].last());
        ahead.is_none_or(|ahead| ahead.lane != car.lane || ahead.position > self.scene.network[car.lane].length)
    }
}

/// Does `work` for each part, on a thread each if there are several.
fn each<T: Send>(parts: impl ExactSizeIterator<Item = T>, work: impl Fn(T) + Sync + Send) {
    if parts.len() == 1 {
        parts.for_each(work)
    } else {
        parts.collect::<Vec<_>>().into_par_iter().with_max_len(1).for_each(work)
    }
}
