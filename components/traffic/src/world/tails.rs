//! Sums up each lane's cars for the next snapshot, and reports those that overlap or need looking after.

use std::hint::select_unpredictable as select;

use simbraid_roads::LaneId;

use super::approach::gives_way;
use super::car::{Car, End, Status};
use super::fleet::Slot;
use super::picks::{Picks, either};
use super::planning::Foresight;
use super::region::Report;
use super::snapshot::Tail;
use super::{View, stops};
use crate::driver::STANDING;

/// With this many metres free at a lane's start, nobody needs to know what comes after it.
const AMPLE_ROOM: f32 = 60.0;

impl View<'_> {
    /// Writes the `tails` of a region's lanes, the first of which is `first_lane`.
    #[inline(never)]
    pub(super) fn write_tails(
        &self,
        cars: &[Car],
        (tails, first_lane): (&mut [Tail], u32),
        picks: &mut Picks,
        report: &mut Report,
    ) {
        let stamp = self.snapshot.stamp + 1;
        let (mut lane, mut tail, mut overlaps) = (LaneId(u32::MAX), Tail { stamp, ..Tail::BLANK }, 0);
        let mut picker = picks.begin(cars.len());
        // Each car writes its lane's tail as it would be without those behind, which saves finding the last.
        for (index, car) in (0..).zip(cars) {
            let (track, driver, follows) = (&self.tracks[car.lane.index()], self.driver(car), car.lane == lane);
            let (on_lane, stands) = (car.position <= track.length, car.speed < STANDING);
            let rear_ahead = either(follows, tail.rear, f32::INFINITY);
            overlaps += u64::from(on_lane & (car.position > rear_ahead) & (car.status != Status::External));
            let takes_room = car.rear() < track.length;
            let room = either(follows, tail.room, track.length) - either(takes_room, car.length + driver.min_gap, 0.0);
            tail = Tail {
                rear: either(on_lane, car.rear(), f32::INFINITY),
                speed: car.speed,
                deceleration: driver.deceleration,
                room: either(takes_room & stands, car.rear(), room),
                last: select(on_lane & !car.ends_after(0), car.slot, select(follows, tail.last, Slot::NONE)),
                first: select(follows, tail.first, index),
                count: select(follows, tail.count, 0).wrapping_add(1),
                jammed: (follows & tail.jammed) | (takes_room & stands),
                ..tail
            };
            (lane, tails[(car.lane.0 - first_lane) as usize]) = (car.lane, tail);
            let is_last = cars.get(index as usize + 1).is_none_or(|next| next.lane != car.lane);
            let is_tight = is_last & !tail.jammed & (tail.room < AMPLE_ROOM);
            picker.offer(is_tight | self.is_calling(car) | (car.indicating != 0));
        }
        drop(picker);
        report.overlaps += overlaps;
        for &index in picks.indices() {
            let car = &cars[index as usize];
            let tail = &mut tails[(car.lane.0 - first_lane) as usize];
            if index + 1 == tail.first + u32::from(tail.count) && tail.room < AMPLE_ROOM {
                tail.may_halt = car.end == End::Stop || self.expects_to_wait(car);
            }
            report.calling.extend(self.is_calling(car).then_some(index));
            if car.indicating != 0 {
                let lane = car.lane.0.wrapping_add_signed(car.indicating.into());
                let tail = &mut tails[(lane - first_lane) as usize];
                if tail.stamp != stamp {
                    *tail = Tail { stamp, room: self.tracks[lane as usize].length, ..Tail::BLANK };
                }
                if car.rear() < tail.merging.0 {
                    tail.merging = (car.rear(), car.speed);
                }
            }
        }
    }

    /// Whether a car wants more of its route, faces a closure, may have reached its stop, or has stood long.
    #[inline(always)]
    fn is_calling(&self, car: &Car) -> bool {
        let at_stop = stops::may_have_reached(car) & (car.speed < STANDING) & (car.status == Status::Driving);
        car.calls | at_stop | (car.end == End::Barred) | (car.standing >= self.noticed)
    }

    /// Whether a car has a minor link among those that it looks through.
    fn expects_to_wait(&self, car: &Car) -> bool {
        let mut foresight = Foresight::new(car);
        for (index, &id) in car.links().iter().enumerate() {
            let (link, gate) = (&self.network[id], &self.gates[id.index()]);
            if (index >= car.held.into() || self.is_guessed) && !gate.will_be_shut() && gives_way(link, gate) {
                return true;
            } else if foresight.is_enough() || gate.will_be_shut() {
                break;
            }
            foresight.add(link.length, self.tracks[link.to.index()].length);
        }
        false
    }
}
