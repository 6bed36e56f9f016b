//! Why a driver changes lanes: for its route, to overtake, or to return to the kerb. The three
//! motives and their time scales follow Erdmann, "SUMO's Lane-Changing Model" (2015).

use std::ops::Range;

use simbraid_roads::{LaneId, MAX_LANES};

use super::View;
use super::car::{Car, Prospect, Status};
use super::roadway::Track;
use crate::driver::Driver;
use crate::extremes::{least, most};

/// A driver prepares for each change this many seconds ahead, and twice as early away from the kerb.
const PREPARATION: f32 = 10.0;
/// A lane that ends further off than this is never left early for the queue in another.
const LONGEST_QUEUE: f32 = 600.0;
/// A lane that ends within this many metres of its road's start is for turning, and not for overtaking.
const TURNING_LANE: u16 = 200;
/// Within this many metres of its lane's end a driver thinks in every step, and after standing this many seconds less often.
const LAST_MOMENT: f32 = 60.0;
const RESIGNATION: f32 = 3.0;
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

/// Where each lane's cars begin among those of their road.
pub(super) struct Abreast([u32; MAX_LANES + 2]);

impl Abreast {
    /// Of the road with these `lanes`, whose cars are the first of `cars`.
    #[inline]
    pub(super) fn of(cars: &[Car], lanes: Range<u32>) -> Self {
        let (mut starts, mut count) = ([0; MAX_LANES + 2], 0);
        for car in cars.iter().take_while(|car| car.lane.0 < lanes.end) {
            count += 1;
            starts[(car.lane.0 - lanes.start) as usize + 1] = count;
        }
        (1..=lanes.len()).for_each(|number| starts[number] = starts[number].max(starts[number - 1]));
        starts[MAX_LANES + 1] = count;
        Self(starts)
    }

    pub(super) fn len(&self) -> usize {
        self.0[MAX_LANES + 1] as usize
    }
}

/// A driver who thinks about its lane.
struct Thinker<'a> {
    car: &'a Car,
    driver: &'a Driver,
    track: &'a Track,
    /// The cars of its road, and those ahead of it in its lane.
    road: (&'a [Car], &'a Abreast),
    ahead: &'a [Car],
    /// The time since it last did.
    seconds: f32,
}

impl View<'_> {
    /// Whether it is a driver's turn to weigh the lanes. One that has stood for a while does so less often.
    #[inline(always)]
    fn thinks(&self, car: &Car) -> bool {
        let mask = self.thinking_mask | ((2 * self.thinking_mask + 1) * u32::from(car.standing > RESIGNATION));
        self.snapshot.stamp.wrapping_add(car.slot.index() as u32) & mask == 0
    }

    /// Whether a driver may want to change lanes in this step.
    #[inline(always)]
    pub(super) fn is_restless(&self, car: &Car) -> bool {
        let [inner, own, outer] = car.prospects;
        let has_reason = (own.need != 0) | (inner.reach > 0) | (car.hindered & (outer.reach > 0)) | (car.urge != 0);
        let must = car.pressed | car.circling | car.pinned.is_some() | ((car.making_way | car.indicating) != 0);
        must | (has_reason & self.thinks(car)) | ((own.need != 0) & (f32::from(own.reach) - car.position < LAST_MOMENT))
    }

    /// The change that the car at `index` wants, of the `cars` of its road.
    #[inline]
    pub(super) fn wanted_shift(&self, cars: &mut [Car], abreast: &Abreast, index: usize) -> Option<Shift> {
        let making_way = std::mem::take(&mut cars[index].making_way);
        cars[index].pressed = false;
        let (car, seconds) = (&cars[index], (self.thinking_mask + 1) as f32 * self.step);
        let track = &self.tracks[car.lane.index()];
        let ahead = &cars[abreast.0[usize::from(track.number)] as usize..index];
        let thinker = Thinker { car, driver: self.driver(car), track, road: (cars, abreast), ahead, seconds };
        let if_spare = |way: i8, urgent: bool| (way != 0 && thinker.can_spare(way)).then_some(Shift { way, urgent });
        if car.status != Status::Driving {
            return None;
        } else if car.prospects[1].need != 0 && thinker.is_pressed() {
            let way = car.prospects[1].need.signum() as i8;
            let is_open =
                car.prospects[(1 + way) as usize] != Prospect::default() || (car.planned == 0 && car.standing > 0.0);
            cars[index].pressed = true;
            return is_open.then_some(Shift { way, urgent: true });
        } else if car.position > track.length {
            return None;
        } else if let Some(pinned) = car.pinned {
            return if_spare(pinned.cmp(&track.number) as i8, true);
        } else if car.circling || making_way != 0 || !self.thinks(car) {
            return if_spare(if car.circling { 1 } else { making_way }, false);
        }
        let (urge, kerb_urge) = thinker.weigh_speeds();
        (cars[index].urge, cars[index].kerb_urge) = (urge, kerb_urge);
        let way = if urge >= TO_OVERTAKE { 1 } else { -i8::from(urge <= TO_UNDERTAKE || kerb_urge >= TO_RETURN) };
        (way != 0).then_some(Shift { way, urgent: false })
    }
}

impl Thinker<'_> {
    /// The cars ahead in the next lane this way.
    #[inline]
    fn ahead_beside(&self, way: i8) -> &[Car] {
        let (number, (cars, Abreast(starts))) = (usize::from(self.track.number.wrapping_add_signed(way)), self.road);
        let lane = &cars[starts[number] as usize..starts[number + 1] as usize];
        &lane[..lane.partition_point(|other| other.position >= self.car.position)]
    }

    /// Whether it is time for the changes that the route needs. The queue in the next lane shortens the way that is left.
    #[inline]
    fn is_pressed(&self) -> bool {
        let Prospect { reach, need } = self.car.prospects[1];
        let way = need.signum() as i8;
        let spare = f32::from(reach) - self.car.position - f32::from(need.abs()) * self.preparation(way);
        spare < LONGEST_QUEUE && spare < self.queue(self.ahead_beside(way))
    }

    /// Roughly the length that these cars take up when they stand, with those on the roads beyond.
    #[inline]
    fn queue(&self, cars: &[Car]) -> f32 {
        (cars.len() as u32 + u32::from(self.car.crowd)) as f32 * (self.car.length + self.driver.min_gap)
    }

    /// The distance that it wants for one change.
    #[inline]
    fn preparation(&self, way: i8) -> f32 {
        let seconds = PREPARATION * self.driver.eagerness.strategic * if way > 0 { 2.0 } else { 1.0 };
        self.car.pace * seconds + 2.0 * (self.car.length + self.driver.min_gap)
    }

    /// Whether it can go one lane this way, and still get back in good time.
    #[inline]
    fn can_spare(&self, way: i8) -> bool {
        let (Prospect { reach, need }, own) = (self.car.prospects[(1 + way) as usize], self.car.prospects[1]);
        let is_no_worse = (need.abs() <= own.need.abs()) & (reach >= own.reach.saturating_sub(5));
        let spare = f32::from(reach) - self.car.position - f32::from(own.need.abs() + 2) * self.preparation(way);
        (reach > 0) & (is_no_worse | ((reach > TURNING_LANE) & (spare > self.queue(self.ahead))))
    }

    /// Its new urges to overtake and to return to the kerb.
    #[inline]
    fn weigh_speeds(&self) -> (i8, u8) {
        let (car, driver) = (self.car, self.driver);
        let (may_pass, may_return) = (car.hindered & self.can_spare(1), self.can_spare(-1));
        if !(may_pass | may_return) {
            return (car.urge.min(0) / 4, 0);
        }
        let desired = least(self.track.limit * car.speed_factor, car.top_speed);
        let speed_behind = |leader: Option<&Car>| {
            leader.map_or(desired, |leader| {
                least(desired, driver.expected_speed(leader.rear() - car.position, leader.speed))
            })
        };
        let own = speed_behind(self.ahead.last());
        let gain = |speed: f32| {
            (speed - own) / most(speed, REFERENCE_SPEED) * self.seconds * URGE_UNITS * driver.eagerness.speed_gain
        };
        let outward = if may_pass { gain(speed_behind(self.ahead_beside(1).last())) } else { 0.0 };
        let (mut inward, mut kerb_urge) = (0.0, 0);
        if may_return {
            let leader = self.ahead_beside(-1).last();
            let speed = speed_behind(leader);
            inward = if car.speed < UNDERTAKING_LIMIT { gain(speed) } else { 0.0 };
            if speed > own - SACRIFICE {
                let free = self.free_seconds(leader, desired) / (WORTHWHILE * most(car.speed, 1.0));
                let more = least(free, 1.0) * self.seconds / RETURN_AFTER * driver.eagerness.keep_to_kerb;
                kerb_urge = car.kerb_urge.saturating_add((more * f32::from(TO_RETURN)) as u8);
            }
        }
        let urge = match most(outward, inward) {
            best if best < 1.0 => car.urge / 4,
            best if outward >= inward => car.urge.max(0).saturating_add(best as i8),
            best => car.urge.min(0).saturating_sub(best as i8),
        };
        (if outward < 1.0 { urge.min(0) } else { urge }, kerb_urge)
    }

    /// For how long it could drive at its `desired` speed in the next lane towards the kerb.
    #[inline]
    fn free_seconds(&self, leader: Option<&Car>, desired: f32) -> f32 {
        let needed = self.car.position + self.driver.horizon(desired);
        let until_end = (f32::from(self.car.prospects[0].reach) - needed) / most(desired, 1.0);
        let until_leader = leader.filter(|leader| leader.speed < desired).map_or(f32::INFINITY, |leader| {
            (leader.rear() + self.driver.run_out(leader.speed) - needed) / (desired - leader.speed)
        });
        most(least(until_end, until_leader), 0.0)
    }
}
