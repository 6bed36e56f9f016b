//! Grants passages through junctions: by the signals, the room beyond, and the right of way.
//!
//! A car without a passage can always still stop at the line, so safety does not rest on these
//! rules. Passages are granted in the order of the cars on a lane and of the junctions on a route,
//! and a car waits only for earlier ones, so no cycle of waiting forms inside junctions.

use std::cmp::Reverse;

use simbraid_roads::{LaneId, Light, LinkId};

use super::World;
use super::driving::Request;
use super::fleet::Slot;
use super::junctions::{Passage, RELEASE};
use super::lanes::{Car, Next};

use crate::driver::{MIN_GAP, STOP_OFFSET, travel_time};

/// The time, in seconds, that a driver who gives way leaves between itself and the next foe.
const TIME_GAP: f32 = 1.0;
/// After standing this many seconds at a junction without signals, a driver goes in turn.
const PATIENCE: f32 = 40.0;
/// A car this near the stop line is waiting at it.
const AT_LINE: f32 = STOP_OFFSET + 1.0;
/// A foe that has stood at its line for this many seconds is waiting for something else.
const HESITATION: f32 = 1.0;

/// The first car that has no passage through a lane's end.
struct Head<'a> {
    car: &'a Car,
    /// From its front to the stop line.
    distance: f32,
}

impl World {
    /// Answers each junction's requests: the impatient first, then those with the right of way.
    pub(super) fn admit(&mut self, requests: &mut Vec<Request>) {
        requests.sort_by_cached_key(|request| {
            let (link, impatient) = (&self.network[request.link], self.impatient(request.link, request.standing));
            let waited = Reverse(request.standing.to_bits());
            (link.junction, !impatient, !impatient && link.minor, waited, self.key(request.slot))
        });
        for Request { slot, link, .. } in requests.drain(..) {
            let Some(head) = self.head(self.network[link].from) else { continue };
            let (car, distance) = (*head.car, head.distance);
            if car.slot != slot || car.next != Next::Link(link) || !self.signal_allows(link, distance) {
                continue;
            }
            if !self.has_room_after(link, &car) {
                self.relieve(link, &car);
            } else if !self.must_give_way(link, &car, distance) {
                self.grant(link, &car, distance);
            }
        }
    }

    fn impatient(&self, link: LinkId, standing: f32) -> bool {
        standing >= PATIENCE && self.network[self.network[link].junction].signal.is_none()
    }

    /// A car that has waited at the line to turn across oncoming traffic goes on yellow.
    fn signal_allows(&self, link: LinkId, distance: f32) -> bool {
        match self.state.junctions.light(&self.network, link) {
            Light::Green | Light::Protected => true,
            Light::Yellow => self.network[link].minor && distance < AT_LINE,
            Light::Red | Light::AfterStopping => false,
        }
    }

    fn head(&self, lane: LaneId) -> Option<Head<'_>> {
        let length = self.network[lane].length;
        if let Some(car) = self.state.lanes.cars(lane).iter().find(|car| car.held()) {
            return Some(Head { car, distance: length - car.position });
        }
        let passage = self.state.junctions.inbound(&self.network, lane).find(|p| !p.onward)?;
        let distance = length + passage.link_length - passage.front;
        Some(Head { car: self.car(passage.slot), distance })
    }

    /// Whether a car of `length` fits wholly into `lane` behind all that may have to stop there.
    pub(super) fn has_room(&self, lane: LaneId, length: f32) -> bool {
        let inbound = self.state.junctions.inbound(&self.network, lane).filter(|p| !p.onward);
        let inbound: f32 = inbound.map(|passage| passage.length + MIN_GAP).sum();
        let (cars, needed) = (self.state.lanes.cars(lane), length + STOP_OFFSET + RELEASE);
        if cars.last().is_some_and(|last| last.passages == 0 && last.rear() >= inbound + needed + MIN_GAP) {
            return true;
        }
        // A queue forms from the stop line, or from a car that has been told to stop.
        let (queue, space) = match cars.iter().rposition(|car| car.top_speed == 0.0) {
            Some(index) => (&cars[index..], cars[index].position + STOP_OFFSET),
            None => (cars, self.network[lane].length),
        };
        let staying = queue.iter().filter(|car| car.passages == 0);
        let taken = inbound + staying.map(|car| car.length + MIN_GAP).sum::<f32>();
        taken == 0.0 || taken + needed <= space
    }

    /// Whether there is room for `car` beyond `link` that no other car has claimed.
    pub(super) fn has_room_after(&self, link: LinkId, car: &Car) -> bool {
        let lane = self.network[link].to;
        self.has_room(lane, car.length)
            && self.claimant(lane).map_or_else(|| self.ring_keeps_a_gap(link, car), |slot| slot == car.slot)
    }

    /// A car enters a roundabout only while the ring also has room before the entry, so that the
    /// ring always keeps a gap to move into. For an impatient driver it is enough that it moves.
    fn ring_keeps_a_gap(&self, link: LinkId, car: &Car) -> bool {
        let (network, link) = (&self.network, &self.network[link]);
        let on_ring = |lane: LaneId| network[network[lane].road].roundabout;
        let moves = |lane| self.state.lanes.cars(lane).iter().all(|car| car.standing == 0.0);
        let mut ring = network[link.junction].incoming().filter(|&lane| on_ring(lane));
        !on_ring(link.to)
            || on_ring(link.from)
            || ring.all(|lane| self.has_room(lane, car.length) || (car.standing >= PATIENCE && moves(lane)))
    }

    /// Whether a car with the right of way would have to slow for `car`, were it to go now.
    fn must_give_way(&self, link: LinkId, car: &Car, distance: f32) -> bool {
        let (network, ours) = (&self.network, &self.network[link]);
        if !ours.minor || self.impatient(link, car.standing) {
            return false;
        }
        let others = network[ours.junction].incoming().filter(|&lane| lane != ours.from);
        others.filter_map(|lane| self.head(lane)).any(|foe| {
            let Next::Link(foe_link) = foe.car.next else { return false };
            if (foe.car.standing >= HESITATION && foe.distance < AT_LINE)
                || self.state.junctions.light(network, foe_link) != Light::Green
                || !network.gives_way(link, foe_link)
            {
                return false;
            }
            let Some(conflict) = network.conflict(link, foe_link) else { return false };
            let (foe_speed, theirs) = (foe.car.speed, &network[foe_link]);
            let arrives = travel_time(foe.distance + conflict.foe_enter, foe_speed, network[theirs.from].speed);
            let clears = travel_time(distance + conflict.leave + car.length, car.speed, ours.speed);
            arrives < self.delay_behind_passages(link) + clears + TIME_GAP
        })
    }

    /// Roughly how long the passages already granted will keep a car on `link` waiting.
    fn delay_behind_passages(&self, link: LinkId) -> f32 {
        let ours = &self.network[link];
        let others = self.state.junctions.passages(ours.junction).iter();
        let delays = others.filter(|other| other.from != ours.from).filter_map(|other| {
            let conflict = self.network.conflict(link, other.link)?;
            let remaining = conflict.foe_leave.min(conflict.enter - conflict.lag) - other.rear();
            let clears = travel_time(remaining, other.speed, self.network[other.link].speed);
            Some(clears - travel_time(conflict.enter, 0.0, ours.speed))
        });
        delays.fold(0.0, f32::max)
    }

    fn grant(&mut self, id: LinkId, car: &Car, distance: f32) {
        let link = &self.network[id];
        if let Some(&previous) = car.links().last() {
            self.state.junctions.set_onward(&self.network, car.slot, previous, true);
        }
        self.state.junctions.passages_mut(link.junction).push(Passage {
            slot: car.slot,
            link: id,
            from: link.from,
            to: link.to,
            link_length: link.length,
            front: -distance,
            length: car.length,
            speed: car.speed,
            onward: false,
        });
        self.state.fleet[car.slot].leg += 1;
        let car = self.car_mut(car.slot);
        car.links[usize::from(car.passages)] = id;
        car.passages += 1;
        let slot = car.slot;
        self.plan_ahead(slot);
    }

    /// Takes back the passages of cars that can still stop for a light that has changed.
    pub(super) fn stop_for_signals(&mut self) {
        let driver = self.driver;
        let stopping = self.state.junctions.before_signals(&self.network).filter(|passage| {
            !self.signal_allows(passage.link, -passage.front)
                && driver.stop(-passage.front - RELEASE) >= driver.braked(passage.speed)
        });
        let stopping: Vec<_> = stopping.map(|passage| (passage.slot, passage.link)).collect();
        for (slot, link) in stopping {
            self.revoke(slot, link);
        }
    }

    /// Takes back a car's passages from `link` on, and those of the cars behind it.
    fn revoke(&mut self, slot: Slot, link: LinkId) {
        let car = *self.car(slot);
        let Some(kept) = car.links().iter().position(|&held| held == link) else { return };
        self.car_mut(slot).passages = kept as u8;
        self.state.fleet[slot].leg -= car.links().len() - kept;
        if let Some(&previous) = car.links()[..kept].last() {
            self.state.junctions.set_onward(&self.network, slot, previous, false);
        }
        for &link in &car.links()[kept..] {
            let passages = self.state.junctions.passages_mut(self.network[link].junction);
            let Some(index) = passages.iter().position(|p| (p.slot, p.link) == (slot, link)) else {
                continue;
            };
            let from = passages.remove(index).from;
            if let Some(&follower) = passages[index..].iter().find(|other| other.from == from) {
                self.revoke(follower.slot, follower.link);
            }
        }
        self.plan_ahead(slot);
    }
}
