//! What happens to a car that cannot go on: it takes another exit, and as a last resort it is teleported.

use std::collections::{BTreeMap, BTreeSet};

use simbraid_engine::Time;
use simbraid_roads::{LaneId, LinkId};

use super::car::{Car, End, Status};
use super::spots::Spot;
use super::{Intervention, World};
use crate::demand::{Ends, StartLane, StartPosition};
use crate::driver::STANDING;

/// A car that has stood first in its lane for this many seconds is looked after.
pub(super) const NOTICED: f32 = 60.0;
/// When a driver in the wrong lane tries another exit. This is longer than any guessed red.
const MISS_TURN_AFTER: f32 = 90.0;
/// On a shorter road, only gridlock makes a driver take a lane that does not lead on along its route.
const ROOM_TO_CHANGE: f32 = 40.0;
/// Once the jam ahead has cleared, a driver gets this many seconds to go on: more than a cycle of the signals.
const GRACE: f32 = 120.0;
/// The seconds between two looks at all such cars.
pub(super) const SURVEY_PERIOD: f64 = 5.0;

impl World {
    /// Looks at all the `stuck` cars together: finds gridlocks, and diverts those that can be.
    pub(super) fn survey_jams(&mut self, stuck: &[Spot]) {
        let waits: BTreeMap<_, _> =
            stuck.iter().map(|&spot| self.car(spot)).filter_map(|car| Some((car.lane, self.awaited(car)?))).collect();
        let known = std::mem::take(&mut self.ledger.locked);
        for cycle in cycles(&waits) {
            if cycle.iter().all(|lane| !known.contains(lane)) {
                let car = *stuck
                    .iter()
                    .map(|&spot| self.car(spot))
                    .find(|car| cycle.contains(&car.lane))
                    .expect("a cycle is of stuck cars");
                self.log(&car, Intervention::Gridlock, "a circle of full roads");
            }
            self.ledger.locked.extend(cycle);
        }
        for &spot in stuck {
            let car = self.car(spot);
            let is_hopeless = (car.end == End::WrongLane && car.planned == 0 && car.standing >= MISS_TURN_AFTER)
                || waits.contains_key(&car.lane);
            if is_hopeless && car.held == 0 && !self.scene.fleet[car.slot].steadfast {
                self.divert(spot);
            }
        }
    }

    /// The full lane that keeps a car from going on: one on its way, or on that of a car that stands in its junction.
    fn awaited(&self, car: &Car) -> Option<LaneId> {
        let (network, snapshot) = (&self.scene.network, &self.scene.snapshot);
        let is_full =
            |lane: &LaneId| snapshot.tail(*lane).is_some_and(|tail| tail.jammed && tail.room < 2.0 * car.length);
        let mut ahead = car.links().iter().map(|&link| network[link].to).take(usize::from(car.held) + 2);
        let blocking = snapshot.passages(network[car.lane].junction).iter().take_while(|other| other.slot != car.slot);
        let blocking = blocking.filter(|other| other.speed < STANDING && other.front > 0.0).map(|other| other.to);
        ahead.find(|&lane| snapshot.tail(lane).is_some()).into_iter().chain(blocking).find(is_full)
    }

    /// Whether a car waits, through a chain of full lanes, for traffic that still moves or for another stuck car.
    /// Such a jam clears from its front.
    fn is_in_line(&self, car: &Car) -> bool {
        let (mut lanes, mut first) = (vec![car.lane], car);
        while let Some(lane) = self.awaited(first).filter(|_| first.standing >= NOTICED) {
            if lanes.contains(&lane) {
                // Of a gridlock, the one that has stood longest goes.
                let longest = |lane: &LaneId| self.cars_on(*lane).iter().map(|car| car.standing).fold(0.0, f32::max);
                return lane != car.lane
                    || lanes[1..].iter().any(|lane| (longest(lane), *lane) > (car.standing, car.lane));
            }
            lanes.push(lane);
            let cars = self.cars_on(lane).iter();
            let Some(next) = cars.filter(|car| car.speed < STANDING).min_by(|a, b| b.standing.total_cmp(&a.standing))
            else {
                break;
            };
            if next.top_speed == 0.0 || next.status == Status::External {
                return false;
            }
            first = next;
        }
        lanes.len() > 1
    }

    fn cause(&self, car: &Car) -> &'static str {
        match self.awaited(car) {
            Some(_) if self.ledger.locked.contains(&car.lane) => "gridlock",
            Some(_) => "no room ahead",
            None if car.planned == 0 => "wrong lane",
            None => "no way through the junction",
        }
    }

    /// Sends a car along another link that has room: to another lane of its next road, or else by a new route.
    fn divert(&mut self, spot: Spot) {
        let (car, network) = (*self.car(spot), self.scene.network.clone());
        let class = self.types[usize::from(car.kind.0)].class;
        let planned = self.scene.fleet[car.slot].route.get(car.leg as usize + 1).copied();
        let has_room = |id: &LinkId| {
            let (link, tail) = (&network[*id], self.scene.snapshot.tail(network[*id].to));
            let is_full = tail.is_some_and(|tail| tail.jammed && tail.room < 2.0 * car.length);
            link.access.allows(class) && !is_full && !self.scene.roadway.tracks[link.to.index()].closed
        };
        let onward = self.scene.fleet[car.slot].route.get(car.leg as usize + 2).copied();
        let is_of_use = |&id: &LinkId| {
            let lane = &network[network[id].to];
            let leads_on = onward.is_none() || lane.links().any(|link| Some(network.road_after(link)) == onward);
            let will_do = leads_on || lane.length > ROOM_TO_CHANGE || self.ledger.locked.contains(&car.lane);
            car.links().first() != Some(&id) && (Some(lane.road) != planned || will_do)
        };
        let mut exits: Vec<_> = network[car.lane].links().filter(has_room).filter(is_of_use).collect();
        exits.sort_by_key(|&id| Some(network.road_after(id)) != planned);
        let cause = self.cause(&car);
        for id in exits {
            let road = network.road_after(id);
            if Some(road) != planned {
                if !self.reroute_by(spot, road) {
                    continue;
                }
                self.log(&car, Intervention::Divert, cause);
            }
            // A plan keeps the links that a car holds.
            (self.car_mut(spot).links[0], self.car_mut(spot).held) = (id, 1);
            self.replan(spot);
            self.car_mut(spot).held = 0;
            return;
        }
    }

    /// Has a car lifted off the network in the next step, if it has stood for too long.
    pub(super) fn consider_teleport(&mut self, spot: Spot, now: Time) {
        let car = *self.car(spot);
        let (patience, grace) = (self.settings.teleport_after, GRACE.min(self.settings.teleport_after));
        // Vehicles from SUMO's files go by SUMO's rule, which looks only at the time.
        if car.standing >= patience - grace && !self.scene.fleet[car.slot].steadfast && self.is_in_line(&car) {
            self.scene.fleet[car.slot].last_in_line = Some(now);
        }
        let is_excused =
            self.scene.fleet[car.slot].last_in_line.is_some_and(|last| (now - last).seconds() < grace.into());
        if car.standing >= patience && !is_excused {
            self.log(&car, Intervention::Teleport, self.cause(&car));
            self.car_mut(spot).status = Status::Lifting;
        }
    }

    /// Makes a lifted car the first to enter the next road of its route; without one, its trip ends.
    pub(super) fn teleport(&mut self, mut car: Car, now: Time) {
        let vehicle = &mut self.scene.fleet[car.slot];
        if car.leg as usize + 1 == vehicle.route.len() {
            return self.arrive(&car, 0.0, now);
        }
        if let Some(errands) = &mut vehicle.errands {
            errands.stops.retain(|stop| stop.0 > car.leg);
        }
        car.leg += 1;
        self.send_back(car, Ends { lane: StartLane::Best, position: StartPosition::Free, ..Ends::default() });
    }
}

/// The circles in which each lane waits for the next.
fn cycles(waits: &BTreeMap<LaneId, LaneId>) -> Vec<Vec<LaneId>> {
    let (mut cycles, mut seen) = (Vec::new(), BTreeSet::new());
    for &start in waits.keys() {
        let onward = std::iter::successors(Some(start), |lane| waits.get(lane).copied());
        let path: Vec<_> = onward.take_while(|&lane| seen.insert(lane)).collect();
        let closing = path.last().and_then(|last| waits.get(last));
        cycles.extend(path.iter().position(|lane| Some(lane) == closing).map(|first| path[first..].to_vec()));
    }
    cycles
}
