//! The second half of a step. Each region takes in its mail, lets cars change lanes and depart,
//! grants passages, and writes its part of the next snapshot.

use simbraid_roads::JunctionId;

use super::car::Car;
use super::fleet::Slot;
use super::granting::{Hearing, hearing};
use super::region::{Mail, Outbox, Region};
use super::snapshot::{Listing, Passage, Tail};
use super::{View, overlaps};

/// A region, with its part of the next snapshot.
pub(super) struct Settling<'a> {
    pub(super) index: usize,
    pub(super) region: &'a mut Region,
    pub(super) tails: &'a mut [Tail],
    pub(super) listings: &'a mut [Listing],
    pub(super) board: &'a mut Vec<Passage>,
}

impl Settling<'_> {
    pub(super) fn settle(&mut self, view: &View, outboxes: &[Outbox]) {
        self.renew(view, outboxes);
        self.merge_cars(view, outboxes);
        let Region { lanes, cars, report, scratch, .. } = &mut *self.region;
        report.lane_changes += view.change_lanes(cars, scratch);
        view.write_tails(cars, (self.tails, lanes.start), &mut scratch.picks, report);
        self.settle_junctions(view, outboxes);
    }

    fn mail<'m>(&self, outboxes: &'m [Outbox]) -> impl Iterator<Item = &'m Mail> + use<'m> {
        let index = self.index;
        outboxes.iter().map(move |outbox| &outbox.mail[index])
    }

    /// Brings the passages of the last step up to date. Those that are not renewed keep their places for now.
    fn renew(&mut self, view: &View, outboxes: &[Outbox]) {
        let (mail, renewed) = (self.mail(outboxes), &mut self.region.scratch.renewed);
        renewed.clear();
        renewed.extend(view.snapshot.boards[self.index].iter().map(|&passage| Passage { front: f32::NAN, ..passage }));
        for renewal in mail.flat_map(|mail| &mail.renewals) {
            let passage = &mut renewed[renewal.index as usize];
            (passage.front, passage.speed) = (renewal.front, renewal.speed);
        }
    }

    /// Builds the new list of cars: those that stay, those that have come, and those that depart.
    fn merge_cars(&mut self, view: &View, outboxes: &[Outbox]) {
        let mail = self.mail(outboxes);
        let Region { cars, waiting, report, scratch, .. } = &mut *self.region;
        std::mem::swap(cars, &mut scratch.cars);
        cars.clear();
        scratch.incoming.clear();
        for (sender, mail) in (0..).zip(mail) {
            scratch.incoming.extend((0..).zip(&mail.cars).map(|(index, car)| (car.order(), sender, index)));
        }
        scratch.incoming.sort_unstable();
        let mut staying = Staying { cars: &scratch.cars, done: 0, gone: &outboxes[self.index].gone };
        let mut incoming = scratch.incoming.iter().peekable();
        let mut take_until = |order: u64, cars: &mut Vec<Car>| {
            while let Some(&(order, sender, index)) = incoming.next_if(|car| car.0 < order) {
                staying.copy_until(order, cars);
                cars.push(outboxes[sender as usize].mail[self.index].cars[index as usize]);
            }
            staying.copy_until(order, cars);
        };
        for (&kerb, queue) in waiting.iter_mut() {
            let track = &view.tracks[kerb.index()];
            take_until(u64::from(kerb.0) << 32, cars);
            let start = cars.len();
            take_until(u64::from(kerb.0 + u32::from(track.count)) << 32, cars);
            let passages = &scratch.renewed[view.snapshot.places(track.junction)];
            view.depart((kerb, queue), (cars, start), passages, &mut report.entered);
        }
        take_until(u64::MAX, cars);
        waiting.retain(|_, queue| !queue.is_empty());
    }

    /// Builds the new board, junction by junction.
    fn settle_junctions(&mut self, view: &View, outboxes: &[Outbox]) {
        let mail = self.mail(outboxes);
        let Region { junctions, lanes, cars, report, scratch, .. } = &mut *self.region;
        let old = &scratch.renewed;
        scratch.wishes.clear();
        mail.for_each(|mail| scratch.wishes.extend(&mail.wishes));
        let key = |slot: Slot| view.fleet[slot].key;
        scratch.wishes.sort_unstable_by(|a, b| {
            let rest = || hearing(a).cmp(&hearing(b)).then_with(|| key(a.passage.slot).cmp(&key(b.passage.slot)));
            a.passage.junction.cmp(&b.passage.junction).then_with(rest)
        });
        self.board.clear();
        let (mut done, mut wishes) = (0, &scratch.wishes[..]);
        loop {
            let next = |passage: Option<&Passage>| passage.map_or(u32::MAX, |passage| passage.junction.0);
            let junction = JunctionId(next(old.get(done)).min(next(wishes.first().map(|wish| &wish.passage))));
            if junction.0 == u32::MAX {
                break;
            }
            let start = self.board.len();
            let mut waiting = false;
            while let Some(passage) = old.get(done).filter(|passage| passage.junction == junction) {
                if passage.is_kept() {
                    self.board.push(*passage);
                    waiting |= passage.partial;
                }
                done += 1;
            }
            let (heard, rest) = wishes.split_at(wishes.iter().take_while(|w| w.passage.junction == junction).count());
            wishes = rest;
            if waiting || !heard.is_empty() {
                let (board, tails, first_lane) = (&mut *self.board, &*self.tails, lanes.start);
                Hearing { view, junction, board, start, wishes: heard, cars, tails, first_lane }.hold();
            }
            let passages = &self.board[start..];
            if passages.len() > 1 {
                report.overlaps += overlaps::in_junction(view.network, passages);
            }
            let (stamp, len) = (view.snapshot.stamp + 1, passages.len() as u16);
            if len > 0 {
                self.listings[(junction.0 - junctions.start) as usize] =
                    Listing { stamp, start: start as u32, len, region: self.index as u16 };
            }
        }
    }
}

/// The cars of the last step, of which some have `gone`.
struct Staying<'a> {
    cars: &'a [Car],
    done: usize,
    gone: &'a [u32],
}

impl Staying<'_> {
    /// Copies those that come before `order`, run by run.
    #[inline]
    fn copy_until(&mut self, order: u64, into: &mut Vec<Car>) {
        loop {
            let run = &self.cars[self.done..self.gone.first().map_or(self.cars.len(), |&gone| gone as usize)];
            let whole = run.last().is_none_or(|last| last.order() < order);
            let count = if whole { run.len() } else { run.iter().take_while(|car| car.order() < order).count() };
            into.extend_from_slice(&run[..count]);
            self.done += count;
            if !whole || self.gone.split_off_first().is_none() {
                return;
            }
            self.done += 1;
        }
    }
}
