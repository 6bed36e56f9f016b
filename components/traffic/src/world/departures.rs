//! Lets waiting vehicles onto their roads, in order, wherever there is room.

use std::collections::VecDeque;

use simbraid_roads::{LaneId, Rule};

use super::View;
use super::approach::LEAST_OFFSET;
use super::car::{Car, End, Status};
use super::fleet::Slot;
use super::neighbours::Gap;
use super::region::Departure;
use super::snapshot::{Passage, RELEASE};
use crate::demand::{StartLane, StartPosition, StartSpeed};
use crate::extremes::{least, most};

/// The places that a vehicle tries in a step, if it may start anywhere.
const TRIES: usize = 10;

impl View<'_> {
    /// Adds what can depart from a `queue` to the cars of its road, which are the last, from `start`.
    pub(super) fn depart(
        &self,
        (kerb, queue): (LaneId, &mut VecDeque<Departure>),
        (cars, start): (&mut Vec<Car>, usize),
        passages: &[Passage],
        entered: &mut Vec<Slot>,
    ) {
        while let Some(departure) = queue.front_mut() {
            let lane = self.starting_lane(kerb, departure, &cars[start..]);
            let tries = if departure.ends.position == StartPosition::Free { TRIES } else { 1 };
            let Some(car) = (0..tries).find_map(|_| self.try_start(lane, departure, &cars[start..], passages)) else {
                return;
            };
            cars.insert(start + Gap::at(&cars[start..], lane, car.position).before.len(), car);
            entered.push(car.slot);
            queue.pop_front();
        }
    }

    fn starting_lane(&self, kerb: LaneId, departure: &mut Departure, cars: &[Car]) -> LaneId {
        let (car, count) = (&mut departure.car, self.tracks[kerb.index()].count);
        let (lane, class) = (|number: u8| LaneId(kerb.0 + u32::from(number)), self.driver(car).class);
        if count == 1 {
            return kerb;
        }
        if departure.lanes == 0 {
            let open = (0..count).filter(|&number| self.network[lane(number)].access.allows(class));
            let open = open.fold(0_u16, |bits, number| bits | 1 << number).max(1);
            departure.lanes = match departure.ends.lane {
                StartLane::Best => self.best_lanes(&self.fleet[car.slot], car.leg as usize, class),
                StartLane::Free | StartLane::Random => open,
                StartLane::First => 1 << open.trailing_zeros(),
                StartLane::Number(number) => 1 << number.min(count - 1),
            };
        }
        let mut lanes = (0..count).filter(|number| departure.lanes >> number & 1 == 1).map(lane);
        let chosen = if departure.ends.lane == StartLane::Random {
            lanes.nth(car.noise.below(departure.lanes.count_ones().into()) as usize)
        } else {
            let free = |lane| Gap::at(cars, lane, 0.0).leader().map_or(f32::INFINITY, Car::rear);
            lanes.rev().max_by(|&a, &b| free(a).total_cmp(&free(b)))
        };
        chosen.unwrap_or(kerb)
    }

    fn try_start(&self, lane: LaneId, departure: &mut Departure, cars: &[Car], passages: &[Passage]) -> Option<Car> {
        let (track, driver) = (&self.tracks[lane.index()], self.driver(&departure.car));
        let position = self.starting_position(lane, departure, cars);
        let gap = Gap::at(cars, lane, position);
        let lead = self.lead_at(&gap, passages);
        let sticks_out = position < departure.car.length && !self.snapshot.passages(track.origin).is_empty();
        if sticks_out || lead.is_some_and(|lead| lead.space < driver.min_gap) {
            return None;
        }
        let (wanted, insists) = self.starting_speed(lane, departure, cars);
        let safe = lead.map_or(f32::INFINITY, |lead| driver.safe_speed(lead));
        if insists && safe < wanted {
            return None;
        }
        let waited = &departure.car;
        let distance = waited.distance + waited.position - position;
        let mut car = Car { lane, position, distance, standing: 0.0, held: 0, behind: None, ..*waited };
        car.status = Status::Driving;
        self.plan(&mut car);
        // It has no passage yet, so it must be able to stop at the line.
        let clear = if car.ends_after(0) { f32::INFINITY } else { track.length - LEAST_OFFSET };
        let clear = if car.end == End::Stop { least(clear, car.halt) } else { clear } - position;
        car.speed =
            least(least(wanted, safe), driver.stop(clear) + driver.deceleration * self.step * f32::from(clear > 0.0));
        car.pace = car.speed;
        (self.is_safe_behind(&gap, &car, 1.0) && self.has_room_to_spare(&gap, &car)).then_some(car)
    }

    fn starting_position(&self, lane: LaneId, departure: &mut Departure, cars: &[Car]) -> f32 {
        let (car, track) = (&mut departure.car, &self.tracks[lane.index()]);
        let end = most(track.length - LEAST_OFFSET, 0.0);
        let base = least(car.length + RELEASE, end);
        match departure.ends.position {
            StartPosition::Base => base,
            // Where the road begins at no junction, the body may stick out behind it.
            StartPosition::At(at) if self.network[track.origin].links().len() == 0 => least(most(at, 0.0), end),
            StartPosition::At(at) => least(most(at, base), end),
            StartPosition::Random | StartPosition::Free => base + (end - base) * car.noise.uniform() as f32,
            StartPosition::Last => {
                let behind = |last: &Car| last.rear() - self.driver(car).min_gap - last.speed - RELEASE;
                least(most(Gap::at(cars, lane, 0.0).leader().map_or(end, behind), base), end)
            }
        }
    }

    /// The speed that a vehicle wants to start with, and whether it waits until that is safe.
    fn starting_speed(&self, lane: LaneId, departure: &mut Departure, cars: &[Car]) -> (f32, bool) {
        let (car, limit) = (&mut departure.car, self.tracks[lane.index()].limit);
        let desired = least(limit * car.speed_factor, car.top_speed);
        let speeds = || cars.iter().filter(|other| other.lane == lane).map(|other| other.speed);
        match departure.ends.speed {
            StartSpeed::Rest => (0.0, true),
            StartSpeed::Given(speed) => (speed, true),
            StartSpeed::Desired => (desired, true),
            StartSpeed::Limit => (limit, true),
            StartSpeed::Max => (desired, false),
            StartSpeed::Random => (desired * car.noise.uniform() as f32, false),
            StartSpeed::Last => (least(speeds().next_back().unwrap_or(desired), desired), true),
            StartSpeed::Average => match speeds().count() {
                0 => (least(limit, desired), true),
                count => (least(speeds().sum::<f32>() / count as f32, desired), true),
            },
        }
    }

    /// A train needs its block. Any other vehicle that could fill a circle of roads, in which nobody
    /// would move again, leaves room for one more.
    fn has_room_to_spare(&self, gap: &Gap, car: &Car) -> bool {
        let vehicle = &self.fleet[car.slot];
        if self.network[gap.lane].links().any(|link| self.network[link].rule == Rule::RailSignal) {
            return gap.leader().is_none() && self.block_is_clear(car, car.leg as usize);
        }
        let is_jammed = |lane| {
            self.snapshot
                .tail(lane)
                .is_some_and(|tail| tail.jammed && tail.room < 2.0 * (car.length + self.driver(car).min_gap))
        };
        let is_short = self.tracks[gap.lane.index()].length < 3.0 * car.length;
        vehicle.steadfast
            || !(is_jammed(gap.lane)
                || (is_short && car.links().iter().take(1).any(|&link| is_jammed(self.network[link].to))))
    }
}
