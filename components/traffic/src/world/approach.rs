//! How a car drives up to and through junctions.
//!
//! It may pass a stop line only with a passage, and without one it can always still stop there. So
//! safety does not rest on the right of way. It keeps a passage only while the car before it holds
//! an earlier one, so nobody waits for a car that is behind.

use simbraid_roads::{CLEARANCE, Interior, LaneId, Light, Link, LinkId, Rule};

use super::View;
use super::car::{Car, End};
use super::fleet::Slot;
use super::granting::CLAIM_AFTER;
use super::roadway::Gate;
use super::snapshot::Passage;
use super::workspace::{Findings, Room, Speeds, Survey};
use crate::driver::{Driver, Lead, STANDING};
use crate::extremes::{least, most};
use crate::vehicle_type::Model;

/// How far before the stop line a car halts at a signal, and at the least.
const SIGNAL_OFFSET: f32 = 1.0;
pub(super) const LEAST_OFFSET: f32 = 0.4;
/// A lap that leads back to a link is at least this much longer than the link.
const SHORTEST_LOOP: f32 = 5.0;
/// A car this near a line is waiting at it.
pub(super) const AT_LINE: f32 = 1.5;
/// The deceleration with which a driver falls in behind the one before it at a zip merge.
const ZIPPING: f32 = 1.0;
/// On a map whose junctions are guessed, drivers count on room beyond a full lane only if it moves this fast.
const FLOWING: f32 = 4.0;
/// After standing this many seconds, a driver enters an empty lane even if it is too short.
const SHORT_LANE_PATIENCE: f32 = 60.0;

pub(super) struct Approach<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) car: &'a Car,
    pub(super) driver: &'a Driver,
    pub(super) speeds: &'a mut Speeds,
    pub(super) found: &'a mut Findings,
}

impl Approach<'_> {
    /// Lowers the safe speed for all that lies beyond the car's own lane, up to where it must stop.
    #[inline]
    pub(super) fn look_ahead(&mut self, mut predecessor: Slot) {
        let (view, car) = (self.view, self.car);
        let mut lane = car.lane;
        // The car's front, measured from the stop line or the lane's start that is under consideration.
        let mut front = car.position - view.tracks[lane.index()].length;
        for (index, &id) in car.links().iter().enumerate() {
            let (link, gate) = (&view.network[id], &view.gates[id.index()]);
            let passages = view.snapshot.passages(link.junction);
            let survey = survey(passages, (car.slot, front), (link, gate), predecessor);
            let earlier = &passages[..survey.rank.unwrap_or(passages.len())];
            self.follow_from(lane, earlier, front);
            let own = survey.rank.map(|rank| &passages[rank]);
            let Some(own) = own.filter(|own| front > 0.0 || self.keeps(index, own, &survey, -front)) else {
                self.halt_before(-front, if gate.signalled { SIGNAL_OFFSET } else { LEAST_OFFSET });
                self.found.open = (!self.speeds.blocked).then_some((front, survey));
                return;
            };
            let listing = view.snapshot.listings[link.junction.index()];
            self.found.kept[index] = (listing.region, listing.start + earlier.len() as u32, front);
            self.found.held += 1;
            self.slow_for(link.speed, -front);
            if !earlier.is_empty() {
                let interior = view.network.interior(link.junction);
                earlier.iter().for_each(|other| self.yield_to(other, (link, own), interior, front));
            }
            if own.partial {
                let point = view.waiting_point(own) - front;
                self.speeds.safe = least(self.speeds.safe, self.driver.stop(point));
                return;
            }
            (lane, front) = (link.to, front - link.length);
            predecessor = survey.predecessor;
            if let Some(tail) = view.snapshot.tail(lane) {
                self.follow(tail.lead(front));
                let merging = Lead { space: tail.merging.0 - front, speed: tail.merging.1, deceleration: 0.0 };
                if merging.space < self.driver.horizon(self.speeds.safe)
                    && let Some(cap) = self.driver.letting_in(car.speed, merging)
                {
                    self.speeds.safe = least(self.speeds.safe, cap);
                }
                if predecessor == Slot::NONE {
                    predecessor = tail.last;
                }
            }
            let track = &view.tracks[lane.index()];
            self.slow_for(track.limit, -front);
            front -= track.length;
        }
        if -front < self.driver.horizon(self.speeds.safe) + view.longest {
            self.follow_from(lane, view.snapshot.passages(view.tracks[lane.index()].junction), front);
            if car.end != End::Arrival {
                // However short the lane, its front has to get onto it, to change lanes or to stay there.
                let offset = least(LEAST_OFFSET, view.tracks[lane.index()].length / 2.0);
                self.speeds.safe = least(self.speeds.safe, self.driver.stop(-front - offset));
            }
        }
    }

    #[inline]
    fn follow(&mut self, lead: Lead) {
        if lead.space < self.driver.horizon(self.speeds.safe) || self.driver.model == Model::Idm {
            self.speeds.safe = self.driver.follow(self.speeds.safe, (self.car.speed, self.speeds.desired), lead);
        }
    }

    /// Follows the cars that have left `lane` with their fronts, but not with all of their bodies.
    #[inline]
    fn follow_from(&mut self, lane: LaneId, passages: &[Passage], front: f32) {
        for other in passages {
            if other.from == lane && other.front > 0.0 && other.rear() < self.driver.min_gap {
                self.follow(other.lead(front));
                self.speeds.blocked |= other.speed < STANDING && other.rear() - front < self.driver.min_gap + STANDING;
            }
        }
    }

    /// Halts `offset` before a line, or nearer to it if that would take harder braking than is ordinary.
    #[inline]
    fn halt_before(&mut self, distance: f32, offset: f32) {
        let (driver, braked) = (self.driver, self.driver.braked(self.car.speed));
        let mut halting = driver.stop(distance - offset);
        if halting < braked {
            halting = least(braked, driver.stop(distance - LEAST_OFFSET));
        }
        self.speeds.safe = least(self.speeds.safe, halting);
    }

    /// Slows for a speed `limit` that begins `distance` ahead.
    #[inline]
    fn slow_for(&mut self, limit: f32, distance: f32) {
        let wanted = limit * self.car.speed_factor;
        if wanted < self.speeds.safe && distance >= 0.0 && self.driver.model != Model::Automaton {
            let slowed = most(self.driver.slow_to(wanted, distance), self.driver.braked(self.car.speed));
            self.speeds.safe = least(self.speeds.safe, slowed);
        }
    }

    /// Whether the car keeps its passage, `distance` before the line.
    #[inline]
    fn keeps(&self, index: usize, own: &Passage, survey: &Survey, distance: f32) -> bool {
        let (view, car) = (self.view, self.car);
        if !survey.in_turn {
            return false;
        }
        if self.driver.run_out(car.speed) > distance - LEAST_OFFSET / 2.0 {
            return true;
        }
        if own.partial && view.waiting_point(own) + distance < AT_LINE {
            return true;
        }
        let holds = |id: LinkId| view.snapshot.passages(view.network[id].junction).iter().any(|p| p.slot == car.slot);
        !view.gates[car.links[index].index()].is_shut()
            && !self.speeds.blocked
            && match view.room(car, index, survey.inbound) {
                Room::Lacking => false,
                Room::WithNext => holds(car.links[index + 1]),
                Room::For(_) => true,
            }
    }

    /// Keeps the car, `front` metres along `link`, clear of an `earlier` passage.
    #[inline]
    fn yield_to(&mut self, earlier: &Passage, (link, own): (&Link, &Passage), interior: &Interior, front: f32) {
        if earlier.slot == own.slot {
            return;
        }
        if earlier.number == own.number && !link.winding {
            // Before the line, it is followed as the car ahead in the lane.
            if earlier.front > 0.0 {
                self.follow(earlier.lead(front));
            }
            return;
        }
        let (driver, lead) = (self.driver, earlier.lead(front));
        let conflict = interior.conflict(own.number.into(), earlier.number.into());
        let waiting = || driver.stop(conflict.map_or(0.0, |conflict| conflict.enter) - CLEARANCE - front);
        if let Some(conflict) = conflict.filter(|conflict| earlier.rear() < conflict.foe_leave) {
            if earlier.from != own.from || earlier.front > 0.0 {
                let behind = driver.trail(lead.space + conflict.lag, earlier.speed, earlier.deceleration);
                self.speeds.safe = least(self.speeds.safe, most(behind, waiting()));
            }
            if earlier.from == own.from && earlier.front > 0.0 {
                self.follow(lead);
            }
        }
        if earlier.to == own.to {
            let behind = driver.safe_speed(Lead { space: lead.space + link.length - earlier.link_length, ..lead });
            // At a zip merge it drops back early, and so need not halt.
            let dropping_back =
                if link.rule == Rule::Zipper { self.car.speed - ZIPPING * driver.step } else { f32::INFINITY };
            self.speeds.safe = least(self.speeds.safe, most(behind, least(waiting(), dropping_back)));
        }
    }
}

/// Looks through a junction's `passages` for the car in `slot`, which comes after `predecessor`.
#[inline]
pub(super) fn survey(
    passages: &[Passage],
    (slot, front): (Slot, f32),
    (link, gate): (&Link, &Gate),
    predecessor: Slot,
) -> Survey {
    let mut survey = Survey { rank: None, in_turn: predecessor == Slot::NONE, inbound: 0.0, predecessor: Slot::NONE };
    for (rank, other) in passages.iter().enumerate() {
        // On a very short loop, it may still hold this link's passage from its last lap.
        if other.slot == slot && other.number == gate.number && other.front < front + link.length + SHORTEST_LOOP {
            survey.rank = Some(rank);
            break;
        }
        survey.in_turn |= other.slot == predecessor;
        if other.to == link.to && other.front <= other.link_length {
            survey.inbound += other.length + other.min_gap;
            if !other.last {
                survey.predecessor = other.slot;
            }
        }
    }
    survey
}

impl View<'_> {
    /// Whether a car stands at a line that stays shut, and so has nothing to look at.
    #[inline]
    pub(super) fn waits_for_green(&self, car: &Car, to_line: f32, speeds: &mut Speeds) -> bool {
        let is_shut = |link: &LinkId| self.gates[link.index()].is_shut() && self.gates[link.index()].will_be_shut();
        let waits = car.speed == 0.0
            && car.standing <= CLAIM_AFTER
            && to_line > SIGNAL_OFFSET - 0.1
            && to_line < SIGNAL_OFFSET + 0.1
            && car.links().first().is_some_and(is_shut);
        speeds.safe = if waits { 0.0 } else { speeds.safe };
        waits
    }

    /// How far along its link a partial passage leads.
    pub(super) fn waiting_point(&self, passage: &Passage) -> f32 {
        self.network.interior(passage.junction).priority(passage.number.into()).waiting_point.unwrap_or(0.0)
    }

    /// The room for a car beyond its link number `index`, after the `inbound` metres that others will take.
    #[inline]
    pub(super) fn room(&self, car: &Car, index: usize, inbound: f32) -> Room {
        let first = &self.network[car.links[index]];
        // A ring must keep moving, so its own traffic never waits for room.
        if !first.keep_clear || self.tracks[first.from.index()].roundabout {
            return Room::For(u8::MAX);
        }
        let need = car.length + self.driver(car).min_gap;
        let (mut space, mut span, mut link) = (-inbound, 0.0, first);
        for next in index + 1.. {
            let (track, tail) = (&self.tracks[link.to.index()], self.snapshot.tail(link.to));
            (space, span) = (space + tail.map_or(track.length, |tail| tail.room), span + track.length);
            let empty = space == span;
            if space >= need || (empty && (span > car.length + SIGNAL_OFFSET || car.standing > SHORT_LANE_PATIENCE)) {
                return Room::For(if next == index + 1 { ((space / need) as u8).max(1) } else { 1 });
            }
            let is_slow = tail.map_or(car.speed, |tail| tail.speed) < FLOWING;
            if tail.is_some_and(|tail| tail.jammed || tail.may_halt) || (self.is_guessed && !empty && is_slow) {
                return Room::Lacking;
            }
            let Some(&id) = car.links().get(next) else { break };
            let gate = &self.gates[id.index()];
            link = &self.network[id];
            // Where short roads lead back to this junction, a car that waits in it would shut in those ahead.
            if gate.will_be_shut() || (!empty && self.tracks[link.to.index()].junction == first.junction) {
                return Room::Lacking;
            } else if gives_way(link, gate) {
                let chained = next == index + 1 && link.rule == Rule::Plain;
                return if !empty {
                    Room::Lacking
                } else if chained {
                    Room::WithNext
                } else {
                    Room::For(1)
                };
            } else if !link.keep_clear {
                (space, span) = (space + link.length, span + link.length);
            }
            let inside = |other: &&Passage| {
                other.number == gate.number && other.rear() > 0.0 && other.front <= other.link_length
            };
            for other in self.snapshot.passages(link.junction).iter().filter(inside) {
                if other.speed < STANDING {
                    return Room::Lacking;
                }
                space -= other.length + other.min_gap;
            }
        }
        Room::For(1)
    }
}

/// Whether a driver has to look for a gap before taking a link in the next step.
#[inline]
pub(super) fn gives_way(link: &Link, gate: &Gate) -> bool {
    link.minor && gate.next_light != Light::Protected && !matches!(link.rule, Rule::Zipper | Rule::AllWayStop)
}
