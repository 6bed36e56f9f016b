//! The first half of a step: every car picks a speed and moves.
//!
//! It reads the car ahead in its lane as that was before the step, and everything else from the
//! snapshot. So lanes can be driven in any order, on any thread.
//!
//! The cars go through each stage in blocks. The stages that all take have no branches, so the
//! processor works on many cars at once; they pick out the few that need more.

use simbraid_roads::{LaneId, Network};

use super::View;
use super::approach::Approach;
use super::car::{Car, End, Status};
use super::fleet::Slot;
use super::picks::either;
use super::region::{Outbox, Renewal};
use super::snapshot::RELEASE;
use super::workspace::{Findings, Speeds, Workspace};
use crate::driver::{Driver, Lead, STANDING};
use crate::extremes::{least, most};

/// The share of a driver's pace that is forgotten in a second.
const FORGETTING: f32 = 0.1;
/// A driver is hindered when the car ahead takes this much, in metres per second squared, off its acceleration.
const HINDRANCE: f32 = 0.5;
/// About this many cars fit the processor's first cache.
const BLOCK: usize = 128;
const NO_LANE: LaneId = LaneId(u32::MAX);

impl View<'_> {
    pub(super) fn drive(&self, mut cars: &mut [Car], work: &mut Workspace, outbox: &mut Outbox) {
        let mut first = 0;
        while let Some(last) = cars.get(BLOCK).or(cars.last()) {
            let end = BLOCK.min(cars.len());
            let end = end + cars[end..].iter().take_while(|car| car.lane == last.lane).count();
            let block = cars.split_off_mut(..end).expect("a block ends within the cars");
            self.follow_leaders(block, work);
            work.findings.clear();
            for &index in work.picks.indices() {
                let (ahead, rest) = block.split_at_mut(index as usize);
                self.look_further(&mut rest[0], ahead, &mut work.speeds[index as usize], &mut work.findings);
            }
            self.advance(block, work);
            for (index, findings) in &work.findings {
                self.claim(&mut block[*index], findings, work.speeds[*index].desired, outbox);
            }
            for &index in work.picks.indices() {
                self.follow_up(&mut block[index as usize], outbox);
                if block[index as usize].status == Status::Gone {
                    outbox.gone.push(first + index);
                }
            }
            first += end as u32;
        }
        self.send_on(outbox);
    }

    /// Gives each car its speed behind the one ahead in its lane, and picks those that have more to look at.
    #[inline(never)]
    fn follow_leaders(&self, cars: &mut [Car], work: &mut Workspace) {
        let (mut lane, mut is_shielded) = (NO_LANE, false);
        let mut ahead = Lead { space: f32::INFINITY, speed: 0.0, deceleration: 0.0 };
        work.speeds.resize(cars.len(), Speeds { desired: 0.0, safe: 0.0, blocked: false });
        let mut picker = work.picks.begin(cars.len());
        for (car, speeds) in cars.iter_mut().zip(&mut work.speeds) {
            let (track, driver, follows) = (&self.tracks[car.lane.index()], self.driver(car), car.lane == lane);
            let space = either(follows, ahead.space, f32::INFINITY) - car.position;
            let desired = least(track.limit * car.speed_factor, car.top_speed);
            // Queues are long, so this one branch is easy to guess.
            let (free, safe) = if (car.speed + ahead.speed == 0.0) & driver.is_queued(space) {
                (driver.speeding_up(0.0, desired), 0.0)
            } else {
                let free = driver.free(car.speed, desired);
                (free, driver.follow(free, (car.speed, desired), Lead { space, ..ahead }))
            };
            car.hindered = safe < free - HINDRANCE * driver.step;
            *speeds = Speeds { desired, safe: least(safe, car.cap), blocked: safe < STANDING };
            // Its wait in a queue must not count as a jam of its own, should the car ahead be lifted off.
            car.standing = least(car.standing, most(self.noticed / 2.0, space - f32::MAX / 2.0));
            // Behind a car that has to stop at the line, nothing further on matters.
            is_shielded &= follows;
            let is_near = track.length - car.position
                < most(driver.horizon(free) + self.longest, track.zipping.into()) + free * self.step;
            picker.offer(
                (is_near & !is_shielded) | car.engaged | (car.end == End::Stop) | (car.status != Status::Driving),
            );
            is_shielded |= !(car.engaged | car.ends_after(0));
            // A car past the stop line is seen through its passage, since its path may differ.
            let rear = either(car.position > track.length, f32::INFINITY, car.rear());
            (lane, ahead) = (car.lane, Lead { space: rear, speed: car.speed, deceleration: driver.deceleration });
        }
    }

    /// Lowers a car's speed for its stop, and for the junctions beyond the cars `ahead` of it in its block.
    #[inline]
    fn look_further(&self, car: &mut Car, ahead: &[Car], speeds: &mut Speeds, findings: &mut Vec<(usize, Findings)>) {
        let (driver, to_line) = (self.driver(car), self.tracks[car.lane.index()].length - car.position);
        (car.held, car.engaged) = (0, false);
        if car.status == Status::Dwelling {
            (speeds.desired, speeds.safe) = (0.0, 0.0);
        } else if car.status != Status::Driving {
            speeds.safe = 0.0;
            return;
        } else if to_line < 0.0 {
            speeds.desired = least(self.network[car.links[0]].speed * car.speed_factor, car.top_speed);
            speeds.safe = least(driver.free(car.speed, speeds.desired), car.cap);
        }
        if car.end == End::Stop {
            speeds.safe = least(speeds.safe, most(driver.stop(car.halt - car.position), driver.braked(car.speed)));
        }
        let mut in_lane = ahead.iter().rev().take_while(|other| other.lane == car.lane);
        let predecessor = in_lane.find(|other| !other.ends_after(0) && other.status != Status::Lifting);
        if predecessor.is_none_or(|other| other.held > 0) && !self.waits_for_green(car, to_line, speeds) {
            findings.push((ahead.len(), Findings::default()));
            let found = &mut findings.last_mut().expect("they were just added").1;
            Approach { view: self, car, driver, speeds, found }
                .look_ahead(predecessor.map_or(Slot::NONE, |other| other.slot));
            car.held = found.held;
        }
    }

    /// Moves the cars, and picks those for which that has consequences.
    #[inline(never)]
    fn advance(&self, cars: &mut [Car], work: &mut Workspace) {
        let (mut lane, mut rear) = (NO_LANE, f32::INFINITY);
        let mut picker = work.picks.begin(cars.len());
        for (car, &Speeds { desired, safe, .. }) in cars.iter_mut().zip(&work.speeds) {
            let (track, driver, before) = (&self.tracks[car.lane.index()], self.driver(car), car.speed);
            let chance = (car.noise.bits() >> 40) as i32 as f32 / (1 << 24) as f32;
            let mut speed = driver.dawdle(before, most(safe, 0.0), chance);
            let closing = most(driver.closing(rear - car.position), 0.0);
            if (speed > closing) & (car.lane == lane) {
                std::hint::cold_path();
                speed = closing;
            }
            let was_in_junction = car.position > track.length;
            (car.speed, car.position, car.cap) = (speed, car.position + speed * self.step, f32::INFINITY);
            account(car, driver, before, desired);
            (lane, rear) = (car.lane, either(was_in_junction, f32::INFINITY, car.rear()));
            let has_passed = car.position > least(track.length, car.halt - RELEASE);
            picker.offer(has_passed | car.behind.is_some() | track.watched | (car.status != Status::Driving));
        }
    }

    #[inline]
    fn follow_up(&self, car: &mut Car, outbox: &mut Outbox) {
        if !matches!(car.status, Status::Driving | Status::Dwelling) {
            outbox.lifted.extend((car.status == Status::Lifting).then_some(*car));
            car.status = Status::Gone;
            return;
        }
        let track = &self.tracks[car.lane.index()];
        if car.behind.is_some() {
            self.renew_behind(car, outbox);
        }
        if track.watched || (!self.instruments.loops.is_empty() && car.position > track.length) {
            self.measure(car, car.position - car.speed * self.step, &mut outbox.measured);
        }
        if car.end == End::Arrival && car.position > car.halt - RELEASE && car.held == car.planned {
            outbox.arrived.push(*car);
            car.status = Status::Gone;
        } else if car.held > 0 && car.position > track.length + self.network[car.links[0]].length {
            outbox.crossing.push(*car);
            car.status = Status::Gone;
        }
    }

    /// Keeps the passages of the junctions that the car's rear has yet to leave.
    fn renew_behind(&self, car: &mut Car, outbox: &mut Outbox) {
        let (mut behind, mut front) = (car.behind, car.position);
        if front - car.length >= RELEASE {
            car.behind = None;
            return;
        }
        while let Some(id) = behind.filter(|_| front - car.length < RELEASE) {
            let (link, number) = (&self.network[id], self.gates[id.index()].number);
            let passages = self.snapshot.passages(link.junction);
            let Some(rank) = passages.iter().position(|p| p.slot == car.slot && p.number == number) else { return };
            front += link.length;
            let listing = self.snapshot.listings[link.junction.index()];
            let renewal = Renewal { index: listing.start + rank as u32, front, speed: car.speed };
            outbox.mail[usize::from(listing.region)].renewals.push(renewal);
            (behind, front) = (passages[rank].previous, front + self.tracks[link.from.index()].length);
        }
    }

    /// Sends the cars that have crossed their junctions to the lanes that their fronts have reached.
    fn send_on(&self, outbox: &mut Outbox) {
        for cars in outbox.crossing.chunks_mut(BLOCK) {
            // Reading all their routes first lets the waits for memory overlap.
            let next_roads = cars.iter().filter_map(|car| self.fleet[car.slot].route.get(car.leg as usize + 2));
            std::hint::black_box(next_roads.fold(0, |sum, road| sum ^ road.0));
            for car in cars {
                cross(car, self.network);
                self.plan(car);
                outbox.mail[self.region_of(car.lane)].cars.push(*car);
            }
        }
        outbox.crossing.clear();
    }
}

/// Adds a step, in which the car's speed was changed from `before`, to its sums.
#[inline(always)]
fn account(car: &mut Car, driver: &Driver, before: f32, desired: f32) {
    car.energy += driver.consumption.energy(before, car.speed, driver.step);
    car.pace = most(car.speed, car.pace + (car.speed - car.pace) * FORGETTING * driver.step);
    // Standing at a stop, or by command, is neither lost time nor a sign of a jam.
    let counted = if desired > 0.0 { driver.step } else { 0.0 };
    car.time_loss += counted * most(1.0 - car.speed / most(desired, STANDING), 0.0);
    car.standing = (car.standing + counted) * f32::from(u8::from(car.speed < STANDING));
}

fn cross(car: &mut Car, network: &Network) {
    while car.held > 0 {
        let link = &network[car.links[0]];
        let passed = network[car.lane].length + link.length;
        if car.position <= passed {
            break;
        }
        (car.lane, car.behind) = (link.to, Some(car.links[0]));
        (car.position, car.distance) = (car.position - passed, car.distance + passed);
        car.links.copy_within(1.., 0);
        (car.held, car.leg) = (car.held - 1, car.leg + 1);
    }
}
