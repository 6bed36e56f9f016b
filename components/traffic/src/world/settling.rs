//! The second half of a step. Each region takes in its mail, lets cars change lanes and depart,
//! grants passages, and writes its part of the next snapshot.

use simbraid_roads::{JunctionId, LaneId};

use super::approach::gives_way;
use super::car::{Car, End, Status};
use super::fleet::Slot;
use super::granting::{Hearing, hearing};
use super::planning::Foresight;
use super::region::{Mail, Outbox, Region, Report};
use super::roadway::Track;
use super::snapshot::{Listing, Passage, Tail};
use super::{View, overlaps, stops};
use crate::driver::STANDING;

/// With this many metres free at a lane's start, nobody needs to know how much more there is.
const AMPLE_ROOM: f32 = 60.0;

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
        self.settle_roads(view, outboxes);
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

    /// Builds the new list of cars, road by road.
    fn settle_roads(&mut self, view: &View, outboxes: &[Outbox]) {
        let mail = self.mail(outboxes);
        let Region { lanes, cars, waiting, report, scratch, .. } = &mut *self.region;
        std::mem::swap(cars, &mut scratch.cars);
        cars.clear();
        scratch.incoming.clear();
        for (sender, mail) in (0..).zip(mail) {
            scratch.incoming.extend((0..).zip(&mail.cars).map(|(index, car)| (car.order(), sender, index)));
        }
        scratch.incoming.sort_unstable();
        let (mut staying, mut incoming, mut queues) = (&scratch.cars[..], &scratch.incoming[..], &mut waiting[..]);
        loop {
            let next_incoming = incoming.first().map_or(u32::MAX, |car| (car.0 >> 32) as u32);
            let next_queue = queues.first().map_or(u32::MAX, |queue| queue.0.0);
            let lane = staying.first().map_or(u32::MAX, |car| car.lane.0).min(next_incoming).min(next_queue);
            let Some(track) = view.tracks.get(lane as usize) else { break };
            let first = track.kerb_lane(LaneId(lane));
            let (start, end) = (cars.len(), u64::from(first + u32::from(track.count)) << 32);
            loop {
                let until = incoming.first().map_or(end, |car| car.0.min(end));
                while let Some((car, rest)) = staying.split_first().filter(|(car, _)| car.order() < until) {
                    if car.status != Status::Gone {
                        cars.push(*car);
                    }
                    staying = rest;
                }
                let Some(&(_, sender, index)) = incoming.first().filter(|_| until < end) else { break };
                cars.push(outboxes[sender as usize].mail[self.index].cars[index as usize]);
                incoming = &incoming[1..];
            }
            let passages = &mut scratch.renewed[view.snapshot.places(track.junction)];
            if track.count > 1 {
                report.lane_changes += view.change_lanes(&mut cars[start..], passages, &mut scratch.changers);
            }
            if next_queue == first {
                let (queue, rest) = queues.split_first_mut().expect("a queue is next");
                view.depart(queue, (cars, start), passages, &mut report.entered);
                queues = rest;
            }
            let mut index = start;
            for on_lane in cars[start..].chunk_by(|a, b| a.lane == b.lane) {
                let lane = on_lane[0].lane;
                self.tails[(lane.0 - lanes.start) as usize] = view.review(on_lane, index as u32, report);
                index += on_lane.len();
            }
            for car in cars[start..].iter().filter(|car| track.count > 1 && car.indicating != 0) {
                let lane = car.lane.0.wrapping_add_signed(car.indicating.into());
                let (tail, stamp) = (&mut self.tails[(lane - lanes.start) as usize], view.snapshot.stamp + 1);
                if tail.stamp != stamp {
                    *tail = Tail { stamp, room: view.tracks[lane as usize].length, ..Tail::BLANK };
                }
                if car.rear() < tail.merging.0 {
                    tail.merging = (car.rear(), car.speed);
                }
            }
        }
        waiting.retain(|queue| !queue.1.is_empty());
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

impl View<'_> {
    /// The tail of a lane's `cars`, of which the first has the index `first`. Overlaps and calls are reported.
    #[inline]
    fn review(&self, cars: &[Car], first: u32, report: &mut Report) -> Tail {
        let track = &self.tracks[cars[0].lane.index()];
        let mut tail = Tail { stamp: self.snapshot.stamp + 1, first, count: cars.len() as u16, ..Tail::BLANK };
        for (index, car) in (first..).zip(cars) {
            let is_first = tail.rear == f32::INFINITY;
            if car.calls || (car.speed < STANDING && is_calling(car, is_first, self.noticed)) || car.end == End::Barred
            {
                report.calling.push(index);
            }
            if car.position <= track.length {
                report.overlaps += u64::from(car.position > tail.rear && car.status != Status::External);
                tail.rear = car.rear();
                if !car.ends_after(0) {
                    tail.last = car.slot;
                }
            }
        }
        let last = &cars[cars.len() - 1];
        (tail.speed, tail.deceleration) = (last.speed, self.driver(last).deceleration);
        (tail.room, tail.jammed) = self.room_behind(cars, track);
        tail.may_halt = tail.room < AMPLE_ROOM && (last.end == End::Stop || self.expects_to_wait(last));
        tail
    }

    /// Whether a car has a minor link among those that it looks through.
    fn expects_to_wait(&self, car: &Car) -> bool {
        let mut foresight = Foresight::new(car);
        for (index, &id) in car.links().iter().enumerate() {
            let (link, gate) = (&self.network[id], &self.gates[id.index()]);
            if index >= car.held.into() && !gate.will_be_shut() && gives_way(link, gate) {
                return true;
            } else if foresight.is_enough() || gate.will_be_shut() {
                break;
            }
            foresight.add(link.length, self.tracks[link.to.index()].length);
        }
        false
    }

    #[inline]
    fn room_behind(&self, cars: &[Car], track: &Track) -> (f32, bool) {
        let mut taken = 0.0;
        for car in cars.iter().rev().take_while(|car| car.rear() < track.length) {
            if car.speed < STANDING || car.rear() - taken > AMPLE_ROOM + self.longest {
                return (car.rear() - taken, car.speed < STANDING);
            }
            taken += car.length + self.driver(car).min_gap;
        }
        (track.length - taken, false)
    }
}

/// Whether a standing car may have reached its stop, or is first in its lane and has stood long.
#[inline]
fn is_calling(car: &Car, is_first: bool, noticed: f32) -> bool {
    car.status == Status::Driving && (stops::may_have_reached(car) || (is_first && car.standing >= noticed))
}
