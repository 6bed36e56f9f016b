//! Moves cars into the lanes that their routes need. A change takes no time.

use simbraid_roads::LaneId;

use super::World;
use super::fleet::{Place, Slot};
use super::lanes::{Car, Next, Tail};
use crate::driver::STOP_OFFSET;

/// Within this distance of its lane's end, a car that has to change is let in by the others.
const URGENT: f32 = 80.0;

impl World {
    /// Tries each change in the order of the vehicles' keys, each against the result of the last.
    pub(super) fn change_lanes(&mut self, slots: &mut Vec<Slot>) {
        slots.sort_unstable_by_key(|&slot| self.key(slot));
        for slot in slots.drain(..) {
            let Some(Place::Lane(lane)) = self.state.fleet.get(slot).map(|vehicle| vehicle.place) else {
                continue;
            };
            let car = *self.car(slot);
            if car.shift != 0 && !car.in_passage() {
                self.try_change(lane, car);
            }
        }
    }

    fn try_change(&mut self, lane: LaneId, car: Car) {
        let target = LaneId(lane.0.wrapping_add_signed(car.shift.into()));
        let (length, target_length) = (self.network[lane].length, self.network[target].length);
        let beside = Car { position: car.position * target_length / length, entered_by: None, ..car };
        let forced = car.next == Next::ChangeLane;
        if self.fits(target, &beside) && (forced || self.has_room(target, car.length)) {
            self.state.lanes.remove(lane, car.slot);
            self.put(target, beside);
            self.state.totals.lane_changes += 1;
        } else if forced && !self.swap_at_line(lane, target, &car) && length - car.position < URGENT {
            let merging = &mut self.state.lanes.queue_mut(target).merging;
            if merging.is_none_or(|other| other.rear < beside.rear()) {
                *merging = Some(Tail::of(&beside));
            }
        }
    }

    /// Two cars that stand side by side at the line, each in the other's way, trade places.
    fn swap_at_line(&mut self, lane: LaneId, target: LaneId, car: &Car) -> bool {
        let at_line = |car: &Car, lane: LaneId| {
            car.standing > 0.0 && self.network[lane].length - car.position < 2.0 * STOP_OFFSET
        };
        let Some(&other) = self.state.lanes.cars(target).iter().find(|other| other.held()) else {
            return false;
        };
        let opposed = other.next == Next::ChangeLane && other.shift == -car.shift;
        if !(opposed && at_line(car, lane) && at_line(&other, target) && other.length == car.length) {
            return false;
        }
        self.state.lanes.remove(lane, car.slot);
        self.state.lanes.remove(target, other.slot);
        self.put(target, Car { position: other.position, entered_by: None, ..*car });
        self.put(lane, Car { position: car.position, entered_by: None, ..other });
        self.state.totals.lane_changes += 2;
        true
    }

    /// Whether `car` can appear on `lane` without anyone braking hard, and without getting ahead
    /// of a car that already holds a passage through the lane's end.
    pub(super) fn fits(&self, lane: LaneId, car: &Car) -> bool {
        let (driver, junctions) = (self.driver, &self.state.junctions);
        let length = self.network[lane].length;
        let can_follow = |rear: f32, speed| driver.can_follow(car.speed, rear - car.position, speed);
        let can_lead = |front: f32, speed| driver.can_follow(speed, car.rear() - front, car.speed);
        let cars = self.state.lanes.cars(lane);
        let (ahead, behind) = cars.split_at(cars.partition_point(|other| other.position >= car.position));
        let mut leaving = junctions.passages(self.network[lane].junction).iter();
        ahead.last().is_none_or(|leader| can_follow(leader.rear(), leader.speed))
            && behind.first().is_none_or(|follower| can_lead(follower.position, follower.speed))
            && behind.iter().all(|follower| follower.passages == 0)
            && leaving.all(|p| p.from != lane || p.front < 0.0 || can_follow(length + p.rear(), p.speed))
            && (junctions.inbound(&self.network, lane)).all(|p| !p.onward && can_lead(p.front - p.link_length, p.speed))
    }

    /// Puts a car that holds no passage on `lane`.
    pub(super) fn put(&mut self, lane: LaneId, car: Car) {
        self.state.fleet[car.slot].place = Place::Lane(lane);
        self.state.lanes.insert(lane, car);
        self.plan_ahead(car.slot);
    }
}
