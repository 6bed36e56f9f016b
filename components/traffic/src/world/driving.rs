//! The first half of a step: every car picks a speed and moves.
//!
//! It reads the car ahead in its lane as that was before the step, and everything else from the
//! snapshot. So lanes can be driven in any order, on any thread.

use simbraid_roads::Network;

use super::View;
use super::approach::Approach;
use super::car::{Car, End, Status};
use super::fleet::Slot;
use super::region::{Outbox, Renewal};
use super::roadway::Track;
use super::snapshot::RELEASE;
use crate::driver::{Driver, Lead, STANDING, least, most};

/// The share of a driver's pace that is forgotten in a second.
const FORGETTING: f32 = 0.1;
/// A driver is hindered when held this many metres per second squared below the acceleration that it could have.
const HINDRANCE: f32 = 0.5;

/// What a car learns from those ahead of it in its lane.
#[derive(Clone, Copy)]
struct Ahead {
    /// The rear of the nearest before it moved, and after.
    rear: f32,
    new_rear: f32,
    speed: f32,
    deceleration: f32,
    /// The last that means to pass the stop line.
    predecessor: Slot,
    /// Whether any has to stop at the line, as things stand.
    held: bool,
}

impl View<'_> {
    pub(super) fn drive(&self, cars: &mut [Car], outbox: &mut Outbox) {
        for cars in cars.chunk_by_mut(|a, b| a.lane == b.lane) {
            let track = &self.tracks[cars[0].lane.index()];
            let mut ahead = Ahead {
                rear: f32::INFINITY,
                new_rear: f32::INFINITY,
                speed: 0.0,
                deceleration: 0.0,
                predecessor: Slot::NONE,
                held: false,
            };
            for car in cars {
                let (before, driver) = (ahead, self.driver(car));
                // A car past the stop line is seen through its passage, since its path may differ.
                ahead.rear = if car.position > track.length { f32::INFINITY } else { car.rear() };
                (ahead.speed, ahead.deceleration) = (car.speed, driver.deceleration);
                let passes = !car.ends_after(0);
                if passes {
                    ahead.predecessor = car.slot;
                }
                if before.rear < f32::INFINITY {
                    // Its wait in the queue must not count as a jam of its own, should the car ahead be lifted off.
                    car.standing = least(car.standing, self.noticed / 2.0);
                }
                match car.status {
                    Status::Driving | Status::Dwelling => {
                        ahead.held |= !self.drive_car(car, driver, track, before, outbox) && passes;
                    }
                    Status::Lifting => {
                        outbox.lifted.push(*car);
                        (car.status, ahead.held) = (Status::Gone, ahead.held || passes);
                    }
                    Status::External | Status::Gone => car.status = Status::Gone,
                }
                ahead.new_rear = ahead.rear + car.speed * self.step;
            }
        }
    }

    /// Moves a car, and tells whether it held a passage through the end of its lane.
    #[inline]
    fn drive_car(&self, car: &mut Car, driver: &Driver, track: &Track, ahead: Ahead, outbox: &mut Outbox) -> bool {
        let to_line = track.length - car.position;
        let limit = if to_line < 0.0 { self.network[car.links[0]].speed } else { track.limit };
        let desired = least(limit * car.speed_factor, car.top_speed);
        let free = driver.free(car.speed, desired);
        let lead = Lead { space: ahead.rear - car.position, speed: ahead.speed, deceleration: ahead.deceleration };
        let mut safe = driver.follow(free, (car.speed, desired), lead);
        car.hindered = safe < free - HINDRANCE * driver.step;
        let blocked = safe < STANDING;
        safe = least(safe, driver.closing(ahead.new_rear - car.position));
        safe = least(safe, std::mem::replace(&mut car.cap, f32::INFINITY));
        if car.end == End::Stop {
            let halting = most(driver.stop(car.halt - car.position), driver.braked(car.speed));
            safe = if car.status == Status::Dwelling { 0.0 } else { least(safe, halting) };
        }
        let start = car.position;
        let passing = if ahead.held || to_line > driver.horizon(free) * 1.5 + self.longest {
            car.held = 0;
            advance(car, driver, safe, desired);
            false
        } else {
            let mut approach = Approach::new(self, (car, driver), (desired, safe, blocked), ahead.predecessor);
            approach.look_ahead();
            let findings = approach.findings();
            advance(car, driver, findings.safe, desired);
            car.held = findings.held;
            self.claim(car, driver, &findings, desired, outbox);
            findings.held > 0
        };
        if car.behind.is_some() {
            self.renew_behind(car, outbox);
        }
        if track.watched || (car.position > track.length && !self.instruments.loops.is_empty()) {
            self.measure(car, start, &mut outbox.measured);
        }
        if car.position > track.length || car.position >= car.halt - RELEASE {
            self.move_on(car, track, outbox);
        }
        passing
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

    /// Ends the trip of a car that has arrived, or sends it to the lane that its front has reached.
    fn move_on(&self, car: &mut Car, track: &Track, outbox: &mut Outbox) {
        if car.end == End::Arrival && car.position >= car.halt - RELEASE && car.held == car.planned {
            outbox.arrived.push(*car);
            car.status = Status::Gone;
        } else if car.held > 0 && car.position > track.length + self.network[car.links[0]].length {
            let mut moved = *car;
            car.status = Status::Gone;
            cross(&mut moved, self.network);
            self.plan(&mut moved);
            outbox.mail[self.region_of(moved.lane)].cars.push(moved);
        }
    }
}

#[inline]
fn advance(car: &mut Car, driver: &Driver, safe: f32, desired: f32) {
    let (step, before) = (driver.step, car.speed);
    let chance = (car.noise.bits() >> 40) as i32 as f32 / (1 << 24) as f32;
    car.speed = driver.dawdle(before, most(safe, 0.0), chance);
    car.position += car.speed * step;
    car.energy += driver.consumption.energy(before, car.speed, step);
    car.pace = most(car.speed, car.pace + (car.speed - car.pace) * FORGETTING * step);
    // Standing at a stop, or by command, is neither lost time nor a sign of a jam.
    let counted = if car.status == Status::Driving && desired > 0.0 { step } else { 0.0 };
    car.time_loss += counted * most(1.0 - car.speed / most(desired, STANDING), 0.0);
    car.standing = if car.speed < STANDING { car.standing + counted } else { 0.0 };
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
