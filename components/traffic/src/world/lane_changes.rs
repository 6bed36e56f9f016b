//! Moves cars into the lanes that they want, or helps them to a gap. A change takes no time.

use super::View;
use super::approach::LEAST_OFFSET;
use super::car::{Car, Status};
use super::fleet::Slot;
use super::lane_wishes::{Abreast, Shift};
use super::neighbours::{Gap, emboldened};
use super::region::Scratch;
use super::snapshot::Passage;
use crate::driver::Lead;
use crate::extremes::{least, most};

/// A driver who has to fall in behind another aims to be this much slower.
const FALLING_BEHIND: f32 = 2.0;
/// With this many metres left, a driver in a junction takes a gap that is there, but asks for none.
const IN_NO_HURRY: f32 = 50.0;
/// A driver with a passage waits no more than this many seconds for a lane change, its own or another's.
const WAIT_IN_JUNCTION: f32 = 5.0;
/// Two cars that have stood this many seconds side by side, each in the other's way, trade places.
const SWAP_AFTER: f32 = 1.0;

impl View<'_> {
    /// Makes the lane changes of a region's cars, road by road, and counts them.
    pub(super) fn change_lanes(&self, cars: &mut [Car], scratch: &mut Scratch) -> u64 {
        let mut picker = scratch.picks.begin(cars.len());
        cars.iter().for_each(|car| picker.offer(self.is_restless(car)));
        drop(picker);
        let (mut changes, mut picks) = (0, scratch.picks.indices());
        while let Some(&first) = picks.first() {
            let lane = cars[first as usize].lane;
            let track = &self.tracks[lane.index()];
            let lanes = track.kerb_lane(lane)..track.kerb_lane(lane) + u32::from(track.count);
            let start = first as usize
                - cars[..first as usize].iter().rev().take_while(|car| car.lane.0 >= lanes.start).count();
            let abreast = Abreast::of(&cars[start..], lanes);
            let cars = &mut cars[start..start + abreast.len()];
            while let Some(index) =
                picks.first().map(|&index| index as usize - start).filter(|&index| index < cars.len())
            {
                match self.wanted_shift(cars, &abreast, index) {
                    Some(shift) => scratch.changers.push((cars[index].slot, shift)),
                    None => cars[index].indicating = 0,
                }
                picks = &picks[1..];
            }
            if !scratch.changers.is_empty() {
                let passages = &mut scratch.renewed[self.snapshot.places(track.junction)];
                changes += self.make_changes(cars, passages, &mut scratch.changers);
            }
        }
        changes
    }

    /// Makes the changes that the `cars` of one road want, each against the result of the last.
    fn make_changes(&self, cars: &mut [Car], passages: &mut [Passage], changers: &mut Vec<(Slot, Shift)>) -> u64 {
        let (mut changes, mut swapped) = (0, Slot::NONE);
        for (slot, shift) in changers.drain(..) {
            let index = cars.iter().position(|car| car.slot == slot).expect("a car stays on its road");
            if slot == swapped || self.try_change(cars, index, shift, passages).is_some() {
                changes += 1;
            } else if shift.urgent {
                match self.swap(cars, index, shift, passages) {
                    Some(other) => (changes, swapped) = (changes + 1, other),
                    None => self.seek_gap(cars, index, shift),
                }
            }
        }
        changes
    }

    /// The car as it would be in the next lane.
    fn beside(&self, car: &Car, shift: Shift) -> Car {
        let lane = shift.lane_from(car.lane);
        let [own, other] = [car.lane, lane].map(|lane| self.tracks[lane.index()].length);
        let position =
            if car.position > own { car.position - own + other } else { least(car.position * other / own, other) };
        let distance = car.distance + car.position - position;
        Car { lane, position, distance, held: 0, urge: 0, kerb_urge: 0, ..*car }
    }

    fn try_change(&self, cars: &mut [Car], index: usize, shift: Shift, passages: &mut [Passage]) -> Option<()> {
        let (car, driver) = (&cars[index], self.driver(&cars[index]));
        let (length, boldness) = (self.tracks[car.lane.index()].length, driver.eagerness.assertive);
        let is_inside = car.position > length;
        // It loses its passages, so it must be able to stop at the line, and should not have to brake for it.
        let needed = if shift.urgent { driver.run_out(car.speed) } else { driver.stopping_distance(car.speed) };
        let can_stop = needed <= most(length - car.position - LEAST_OFFSET, 0.0) || car.ends_after(0);
        // A car whose rear is still in the junction holds up two lanes by changing.
        let cannot_wait =
            if self.is_guessed { length < car.length + 1.0 } else { car.standing > 0.0 || length < 3.0 * car.length };
        let is_clear = car.rear() >= 0.0 || (shift.urgent && cannot_wait);
        if !(is_inside || (can_stop && is_clear)) {
            return None;
        }
        let mut moved = self.beside(car, shift);
        let gap = Gap::at(cars, moved.lane, moved.position);
        let lead = if is_inside { None } else { self.lead_at(&gap, passages) };
        if lead.is_some_and(|lead| !driver.is_secure(car.speed, emboldened(lead, driver, boldness)))
            || !self.is_safe_behind(&gap, &moved, boldness)
        {
            return None;
        }
        self.plan(&mut moved);
        if is_inside {
            let [old, new] = [car.links[0], *moved.links().first()?].map(|link| self.network[link].length);
            moved.position += (car.position - length) * (new / old - 1.0);
            self.cross_over(car, &mut moved, passages)?;
        }
        let place = Gap::at(cars, moved.lane, moved.position).before.len();
        cars[index] = Car { indicating: 0, ..moved };
        if place > index {
            cars[index..place].rotate_left(1)
        } else {
            cars[place..=index].rotate_right(1)
        }
        Some(())
    }

    /// Lets a standing car trade places with one beside it that wants its lane, and returns that one.
    fn swap(&self, cars: &mut [Car], index: usize, shift: Shift, passages: &[Passage]) -> Option<Slot> {
        let car = cars[index];
        if car.standing < SWAP_AFTER || car.position > self.tracks[car.lane.index()].length {
            return None;
        }
        let ours = self.beside(&car, shift);
        let is_opposed = |other: &Car| {
            (other.lane == ours.lane && other.prospects[1].need.signum() as i8 == -shift.way)
                && (other.status == Status::Driving
                    && other.standing > 0.0
                    && other.position <= self.tracks[other.lane.index()].length)
                && (other.position > ours.rear() - self.driver(other).min_gap
                    && other.rear() - self.driver(&car).min_gap < ours.position)
        };
        let other = cars.iter().position(is_opposed)?;
        let theirs = self.beside(&cars[other], Shift { way: -shift.way, ..shift });
        let rest: Vec<_> =
            cars.iter().filter(|rest| rest.slot != ours.slot && rest.slot != theirs.slot).copied().collect();
        // Standing cars can squeeze closer than they would like.
        let has_room = |car: &Car| {
            let gap = Gap::at(&rest, car.lane, car.position);
            self.lead_at(&gap, passages).is_none_or(|lead| lead.space > 0.0)
                && gap.followers().next().is_none_or(|behind| behind.position + behind.speed * self.step < car.rear())
        };
        if !(has_room(&ours) && has_room(&theirs)) {
            return None;
        }
        for (index, mut car) in [(index, ours), (other, theirs)] {
            self.plan(&mut car);
            cars[index] = Car { standing: 0.0, indicating: 0, ..car };
        }
        cars.sort_by_key(Car::order);
        Some(theirs.slot)
    }

    /// Slows a car that finds no gap, to fall in behind the one beside it, and slows the first that can let it in.
    fn seek_gap(&self, cars: &mut [Car], index: usize, shift: Shift) {
        let car = &cars[index];
        let own = car.prospects[1];
        let left = most(f32::from(own.reach) - car.position, 0.0);
        if (left > IN_NO_HURRY && car.position > self.tracks[car.lane.index()].length) || holds_up_junction(car) {
            cars[index].indicating = 0;
            return;
        }
        let seconds = most(left / most(car.pace, 0.1) / f32::from(own.need.abs().max(1)) / 2.0, self.step);
        let gap = Gap::at(cars, shift.lane_from(car.lane), car.position);
        let mut cap = f32::INFINITY;
        if let Some(leader) = gap.leader().filter(|leader| leader.status == Status::Driving) {
            let lead = self.lead(leader, car.position);
            let to_pass = leader.position - car.rear() + self.driver(leader).horizon(leader.speed);
            let is_opposed = leader.prospects[1].need.signum() as i8 == -shift.way;
            if is_opposed || to_pass > left || to_pass > (car.speed - leader.speed) * seconds {
                cap = self.falling_in(car, lead, seconds);
            }
        }
        let helps = gap.followers().enumerate().find_map(|(number, follower)| {
            if holds_up_junction(follower) {
                return None;
            }
            let cap = self.driver(follower).letting_in(follower.speed, self.lead(car, follower.position))?;
            Some((gap.before.len() + number, cap))
        });
        let in_the_way = gap.followers().next().filter(|follower| {
            !self.is_safe_behind(&gap, car, 1.0) && self.driver(follower).eagerness.cooperative > 0.0
        });
        if let Some(follower) = in_the_way.map(|_| gap.before.len()) {
            cars[follower].making_way = shift.way;
        }
        cars[index].cap = least(cars[index].cap, cap);
        cars[index].indicating = if helps.is_none() { shift.way } else { 0 };
        if let Some((follower, cap)) = helps {
            cars[follower].cap = least(cars[follower].cap, cap);
        }
    }

    /// The speed for the next step that brings a car behind `lead` within `seconds`.
    fn falling_in(&self, car: &Car, lead: Lead, seconds: f32) -> f32 {
        let driver = self.driver(car);
        let target = most(driver.safe_speed(lead), least(lead.speed - FALLING_BEHIND, car.speed));
        if target >= car.speed {
            return target;
        }
        let deceleration = least(most((car.speed - target) / seconds, FALLING_BEHIND), driver.deceleration);
        most(car.speed - deceleration * self.step, most(target, 0.0))
    }
}

/// Whether a car has to go on, since those that it waits for may be yielding to its passage.
fn holds_up_junction(car: &Car) -> bool {
    car.held > 0 && car.standing > WAIT_IN_JUNCTION
}
