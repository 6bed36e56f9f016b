//! Why a driver changes lanes: for its route, to overtake, or to return to the kerb. The three
//! motives and their time scales follow Erdmann, "SUMO's Lane-Changing Model" (2015).

use simbraid_roads::LaneId;

use super::View;
use super::car::{Car, Prospect, Status};
use super::neighbours::Gap;
use super::roadway::Track;
use crate::driver::{Driver, least, most};

/// A driver prepares for each change this many seconds ahead, and twice as early away from the kerb.
const PREPARATION: f32 = 10.0;
/// A lane that ends further off than this is never left early for the queue in another.
const LONGEST_QUEUE: f32 = 600.0;
/// A lane that ends within this many metres of its road's start is for turning, and not for overtaking.
const TURNING_LANE: u16 = 200;
/// A gain in speed counts as a share of the better speed, or of this one if that is more.
const REFERENCE_SPEED: f32 = 10.0;
/// Such shares add up each second, in these units, until they reach one of the thresholds.
const URGE_UNITS: f32 = 50.0;
const TO_OVERTAKE: i8 = 10;
const TO_UNDERTAKE: i8 = -100;
/// Nobody overtakes on the kerb's side above this speed.
const UNDERTAKING_LIMIT: f32 = 60.0 / 3.6;
/// A driver returns after this many seconds if the lane by the kerb is free for its speed times the
/// factor, in seconds; later if it is free for less.
const RETURN_AFTER: f32 = 5.0;
const WORTHWHILE: f32 = 7.0;
const TO_RETURN: u8 = 200;
/// It gives up this much speed to do so.
const SACRIFICE: f32 = 5.0 / 3.6;

/// A change that a driver wants now.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shift {
    /// 1 away from the kerb, or -1 towards it.
    pub(super) way: i8,
    /// Whether its route needs it, so that it and others adapt their speeds.
    pub(super) urgent: bool,
}

impl Shift {
    pub(super) fn lane_from(self, lane: LaneId) -> LaneId {
        LaneId(lane.0.wrapping_add_signed(self.way.into()))
    }
}

impl View<'_> {
    /// The change that the car at `index` wants, of the `cars` of its road.
    #[inline]
    pub(super) fn wanted_shift(&self, cars: &mut [Car], index: usize) -> Option<Shift> {
        let car = &cars[index];
        let track = &self.tracks[car.lane.index()];
        if car.status != Status::Driving {
            return None;
        } else if car.prospects[1].need != 0
            && let Some(shift) = self.for_route(cars, car)
        {
            return Some(shift);
        }
        if car.position > track.length {
            return None;
        } else if let Some(pinned) = car.pinned {
            let way = pinned.cmp(&track.number) as i8;
            return (way != 0 && self.can_spare(cars, car, way)).then_some(Shift { way, urgent: true });
        }
        if car.circling {
            return self.can_spare(cars, car, 1).then_some(Shift { way: 1, urgent: false });
        } else if car.making_way != 0 {
            let way = std::mem::take(&mut cars[index].making_way);
            return self.can_spare(cars, &cars[index], way).then_some(Shift { way, urgent: false });
        }
        let thinks = (self.snapshot.stamp.wrapping_add(car.slot.index() as u32)) & self.thinking_mask == 0;
        if !thinks || !(car.hindered || track.number > 0 || car.urge != 0) {
            return None;
        }
        let (urge, kerb_urge) = self.weigh_speeds(cars, index, track);
        let car = &mut cars[index];
        (car.urge, car.kerb_urge) = (urge, kerb_urge);
        let way = if urge >= TO_OVERTAKE { 1 } else { -i8::from(urge <= TO_UNDERTAKE || kerb_urge >= TO_RETURN) };
        (way != 0).then_some(Shift { way, urgent: false })
    }

    #[inline]
    fn for_route(&self, cars: &[Car], car: &Car) -> Option<Shift> {
        let Prospect { reach, need } = car.prospects[1];
        let shift = Shift { way: need.signum() as i8, urgent: true };
        let needed = f32::from(need.abs()) * self.preparation(car, shift.way);
        let mut left = f32::from(reach) - car.position;
        if left > needed + LONGEST_QUEUE {
            return None;
        }
        if left > needed {
            left -= self.queue_ahead(cars, car, shift.lane_from(car.lane));
        }
        let is_open = car.prospects[(1 + shift.way) as usize] != Prospect::default();
        (left < needed && (is_open || (car.planned == 0 && car.standing > 0.0))).then_some(shift)
    }

    /// Roughly the length that the cars ahead in `lane` take up when they stand, with those on the roads beyond.
    #[inline]
    fn queue_ahead(&self, cars: &[Car], car: &Car, lane: LaneId) -> f32 {
        let before = Gap::at(cars, lane, car.position).before;
        let count = before.len() - before.partition_point(|other| other.lane < lane);
        (count as f32 + f32::from(car.crowd)) * (car.length + self.driver(car).min_gap)
    }

    /// The distance that a driver wants for one change.
    #[inline]
    fn preparation(&self, car: &Car, way: i8) -> f32 {
        let driver = self.driver(car);
        let seconds = PREPARATION * driver.eagerness.strategic * if way > 0 { 2.0 } else { 1.0 };
        car.pace * seconds + 2.0 * (car.length + driver.min_gap)
    }

    /// Whether a car can go one lane this way, and still get back in good time.
    #[inline]
    fn can_spare(&self, cars: &[Car], car: &Car, way: i8) -> bool {
        let Prospect { reach, need } = car.prospects[(1 + way) as usize];
        let is_no_worse =
            need.abs() <= car.prospects[1].need.abs() && reach >= car.prospects[1].reach.saturating_sub(5);
        let changes = f32::from(car.prospects[1].need.abs() + 2);
        let spare = || f32::from(reach) - car.position - changes * self.preparation(car, way);
        reach > 0
            && (is_no_worse
                || (reach > TURNING_LANE && spare() > 0.0 && spare() > self.queue_ahead(cars, car, car.lane)))
    }

    /// The car's new urges to overtake and to return to the kerb.
    fn weigh_speeds(&self, cars: &[Car], index: usize, track: &Track) -> (i8, u8) {
        let (car, seconds) = (&cars[index], (self.thinking_mask + 1) as f32 * self.step);
        let driver = self.driver(car);
        let desired = least(track.limit * car.speed_factor, car.top_speed);
        let speed_behind = |leader: Option<&Car>| {
            leader.map_or(desired, |leader| least(desired, driver.safe_speed(self.lead(leader, car.position))))
        };
        let leader_beside =
            |way: i8| Gap::at(cars, Shift { way, urgent: false }.lane_from(car.lane), car.position).leader();
        let own = speed_behind(cars[..index].last().filter(|leader| leader.lane == car.lane));
        let gain = |speed: f32| {
            (speed - own) / most(speed, REFERENCE_SPEED) * seconds * URGE_UNITS * driver.eagerness.speed_gain
        };
        let (mut urge, mut kerb_urge) = (car.urge, 0);
        let outward =
            if car.hindered && self.can_spare(cars, car, 1) { gain(speed_behind(leader_beside(1))) } else { 0.0 };
        let mut inward = 0.0;
        if self.can_spare(cars, car, -1) {
            let leader = leader_beside(-1);
            let speed = speed_behind(leader);
            inward = if car.speed < UNDERTAKING_LIMIT { gain(speed) } else { 0.0 };
            if speed > own - SACRIFICE {
                let free = self.free_seconds(car, driver, leader, desired) / (WORTHWHILE * most(car.speed, 1.0));
                let more = least(free, 1.0) * seconds / RETURN_AFTER * driver.eagerness.keep_to_kerb;
                kerb_urge = car.kerb_urge.saturating_add((more * f32::from(TO_RETURN)) as u8);
            }
        }
        urge = match most(outward, inward) {
            best if best < 1.0 => urge / 4,
            best if outward >= inward => urge.max(0).saturating_add(best as i8),
            best => urge.min(0).saturating_sub(best as i8),
        };
        (if outward < 1.0 { urge.min(0) } else { urge }, kerb_urge)
    }

    /// For how long a car could drive at its `desired` speed in the next lane towards the kerb.
    fn free_seconds(&self, car: &Car, driver: &Driver, leader: Option<&Car>, desired: f32) -> f32 {
        let until_end =
            (f32::from(car.prospects[0].reach) - car.position - driver.horizon(desired)) / most(desired, 1.0);
        let until_leader = leader.filter(|leader| leader.speed < desired).map_or(f32::INFINITY, |leader| {
            let spare = leader.rear() - car.position - driver.horizon(desired) + driver.run_out(leader.speed);
            spare / (desired - leader.speed)
        });
        most(least(until_end, until_leader), 0.0)
    }
}
