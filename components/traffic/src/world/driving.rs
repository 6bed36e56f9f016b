//! The reading half of a step: every car picks a speed and moves along its own lane's array.
//!
//! A lane sees other lanes only through their tails and the junctions' passages, which do not
//! change until the commit. So lanes can be driven in any order, on any thread.

use rayon::prelude::*;
use simbraid_roads::{Lane, LaneId, Light, LinkId, Network};

use super::fleet::Slot;
use super::gridlock;
use super::junctions::{Junctions, Passage};
use super::lanes::{Car, LaneState, Next, Queue, Tail};
use crate::driver::{Driver, LENGTH, MIN_GAP, STOP_OFFSET};

/// Below this speed a car counts as standing.
const STANDING: f32 = 0.1;
/// A driver who has to give way sees the other roads from this distance: SUMO's default.
const VISIBILITY: f32 = 4.5;
/// Drivers join faster roads than this from slip roads, with a clear view.
const SLIP_ROAD_SPEED: f32 = 20.0;
/// How far before another's path a car waits. Where that path touches the stop line, the car then
/// stays where it would without a passage.
const CLEARANCE: f32 = 0.6;
const LANES_PER_CHUNK: usize = 256;
/// With fewer occupied lanes, waking other threads costs more than it saves.
pub(super) const MIN_PARALLEL_LANES: usize = 6 * LANES_PER_CHUNK;

/// A car's wish for a passage.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub(super) slot: Slot,
    pub(super) link: LinkId,
    pub(super) standing: f32,
}

/// What the cars of some lanes leave for the commit to do.
#[derive(Debug, Default)]
pub(super) struct Report {
    /// The new speeds of the cars that hold passages.
    pub(super) speeds: Vec<(Slot, f32)>,
    /// Cars taken out of a lane's array: they have reached the next lane, or their destination.
    pub(super) leaving: Vec<(LaneId, Car)>,
    pub(super) requests: Vec<Request>,
    pub(super) changing: Vec<Slot>,
    pub(super) stuck: Vec<Slot>,
}

/// The previous state, as far as a lane may see it.
pub(super) struct View<'a> {
    pub(super) network: &'a Network,
    pub(super) states: &'a [LaneState],
    pub(super) junctions: &'a Junctions,
    pub(super) driver: Driver,
}

impl View<'_> {
    /// Drives every lane, with one report for each fixed chunk of lanes.
    pub(super) fn drive(&self, queues: &mut [Queue], reports: &mut Vec<Report>) {
        reports.resize_with(queues.len().div_ceil(LANES_PER_CHUNK), Report::default);
        let drive_chunk = |(queues, report): (&mut [Queue], &mut Report)| {
            queues.iter_mut().for_each(|queue| self.drive_lane(queue, report));
        };
        if queues.len() < MIN_PARALLEL_LANES || rayon::current_num_threads() == 1 {
            queues.chunks_mut(LANES_PER_CHUNK).zip(reports).for_each(drive_chunk);
        } else {
            queues.par_chunks_mut(LANES_PER_CHUNK).zip(reports).for_each(drive_chunk);
        }
    }

    fn drive_lane(&self, queue: &mut Queue, report: &mut Report) {
        let (lane, limit) = (&self.network[queue.lane], self.states[queue.lane.index()].limit);
        let merging = queue.merging.take();
        let (mut leader, mut held_ahead, mut any_leaving) = (Tail::NONE, false, false);
        for car in &mut queue.cars {
            let in_junction = car.position > lane.length && car.passages > 0;
            let limit = if in_junction { self.network[car.links[0]].speed } else { limit };
            let desired = (limit * car.speed_factor).min(car.top_speed);
            let mut safe = self.driver.free(car.speed, desired).min(std::mem::replace(&mut car.cap, f32::INFINITY));
            if leader.rear - car.position < self.driver.horizon(safe) {
                safe = safe.min(self.driver.follow(leader.rear - car.position, leader.speed));
            }
            if !held_ahead {
                safe = self.look_ahead(car, queue.lane, safe);
            }
            if let Some(merging) = merging {
                safe = safe.min(self.let_in(car, merging));
            }
            leader = if in_junction { Tail::NONE } else { Tail::of(car) };
            self.advance(car, safe, desired, report);
            if !held_ahead {
                self.ask_for_passage(car, lane, desired, report);
                any_leaving |= self.has_left(car, lane);
                held_ahead = car.held();
            }
        }
        if let Some(first) = queue.cars.first().filter(|car| gridlock::needs_help(car)) {
            report.stuck.push(first.slot);
        }
        if any_leaving {
            let leaving = queue.cars.extract_if(.., |car| self.has_left(car, lane));
            report.leaving.extend(leaving.map(|car| (queue.lane, car)));
        }
    }

    fn advance(&self, car: &mut Car, safe: f32, desired: f32, report: &mut Report) {
        let step = self.driver.step;
        let in_passage = car.in_passage();
        car.speed = self.driver.dawdle(car.speed, safe.max(0.0), car.noise.uniform() as f32);
        car.position += car.speed * step;
        car.distance += f64::from(car.speed * step);
        car.time_loss += step * (1.0 - car.speed / desired.max(STANDING)).max(0.0);
        car.standing = if car.speed < STANDING { car.standing + step } else { 0.0 };
        if in_passage {
            report.speeds.push((car.slot, car.speed));
        } else if car.shift != 0 {
            report.changing.push(car.slot);
        }
    }

    fn has_left(&self, car: &Car, lane: &Lane) -> bool {
        let beyond = car.position - lane.length;
        let through = |&link: &LinkId| beyond > self.network[link].length;
        beyond > 0.0 && (car.has_arrived(beyond) || car.links().first().is_some_and(through))
    }

    /// Lowers `safe` for all that lies beyond the car's own lane, up to its first stop line.
    fn look_ahead(&self, car: &Car, mut lane: LaneId, mut safe: f32) -> f32 {
        let driver = self.driver;
        // The car's front, measured from the stop line or lane start under consideration.
        let mut front = car.position - self.network[lane].length;
        for &id in car.links() {
            let link = &self.network[id];
            if front <= 0.0 && link.speed * car.speed_factor < safe {
                let turning = driver.slow_to(link.speed * car.speed_factor, -front);
                safe = safe.min(turning.max(driver.braked(car.speed)));
            }
            let passages = self.junctions.passages(link.junction).iter();
            for earlier in passages.take_while(|other| (other.slot, other.link) != (car.slot, id)) {
                if earlier.slot != car.slot {
                    safe = safe.min(self.yield_to(earlier, id, front));
                }
            }
            (lane, front) = (link.to, front - link.length);
            let LaneState { tail, limit, .. } = self.states[lane.index()];
            if tail.rear - front < driver.horizon(safe) {
                safe = safe.min(driver.follow(tail.rear - front, tail.speed));
            }
            if limit * car.speed_factor < safe {
                let slowed = driver.slow_to(limit * car.speed_factor, -front);
                safe = safe.min(slowed.max(driver.braked(car.speed)));
            }
            front -= self.network[lane].length;
        }
        if -front > driver.horizon(safe) + 2.0 * LENGTH {
            return safe;
        }
        for ahead in self.junctions.passages(self.network[lane].junction) {
            if ahead.from == lane && ahead.front > front && ahead.rear() < MIN_GAP {
                safe = safe.min(driver.follow(ahead.rear() - front, ahead.speed));
            }
        }
        if car.next == Next::Arrive { safe } else { safe.min(driver.stop(-front - STOP_OFFSET)) }
    }

    /// The highest speed that keeps a car, `front` metres along `link`, clear of `earlier`.
    fn yield_to(&self, earlier: &Passage, link: LinkId, front: f32) -> f32 {
        let driver = self.driver;
        let space = earlier.rear() - front;
        let ours = &self.network[link];
        if earlier.link == link && !ours.winding {
            return driver.follow(space, earlier.speed);
        }
        let conflict = self.network.conflict(link, earlier.link);
        let mut safe = f32::INFINITY;
        if let Some(conflict) = conflict.filter(|conflict| earlier.rear() < conflict.foe_leave) {
            let behind = driver.trail(space + conflict.lag, earlier.speed);
            safe = behind.max(driver.stop(conflict.enter - CLEARANCE - front));
            if earlier.from == ours.from {
                safe = safe.min(driver.follow(space, earlier.speed));
            }
        }
        if earlier.to == ours.to {
            let behind = driver.follow(space + ours.length - earlier.link_length, earlier.speed);
            safe = safe.min(behind.max(driver.stop(conflict.map_or(0.0, |c| c.enter) - CLEARANCE - front)));
        }
        safe
    }

    /// Follows a car that has to merge from the next lane, if that takes no hard braking.
    fn let_in(&self, car: &Car, merging: Tail) -> f32 {
        let space = merging.rear - car.position;
        if car.passages == 0 && self.driver.can_follow(car.speed, space, merging.speed) {
            return self.driver.follow(space, merging.speed);
        }
        f32::INFINITY
    }

    /// Asks for a passage at the last moment before the stop line would slow the car.
    fn ask_for_passage(&self, car: &Car, lane: &Lane, desired: f32, report: &mut Report) {
        let Next::Link(link) = car.next else { return };
        let network = self.network;
        let beyond = car.links().iter().map(|&l| network[l].length + network[network[l].to].length);
        let distance = lane.length - car.position + beyond.sum::<f32>() - STOP_OFFSET;
        let reach = self.driver.stopping_distance(self.driver.free(car.speed, desired));
        if distance > reach + STOP_OFFSET || car.links().len() == car.links.len() {
            return;
        }
        let blind = network[link].minor && distance > VISIBILITY && network[network[link].to].speed < SLIP_ROAD_SPEED;
        if !blind && self.junctions.light(network, link) != Light::Red {
            report.requests.push(Request { slot: car.slot, link, standing: car.standing });
        }
    }
}
