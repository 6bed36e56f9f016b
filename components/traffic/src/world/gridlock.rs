//! What happens to a car that cannot go on: it takes another way, or claims the next room
//! ahead, and as a last resort it is teleported.

use simbraid_roads::{LaneId, LinkId};

use super::World;
use super::fleet::{Place, Slot};
use super::lanes::{Car, Next};

/// After this many seconds at a stop line without room beyond it, a driver tries another exit.
const DIVERT_AFTER: f32 = 60.0;
/// After this many, it claims the next room that comes free there, and others leave it that room.
const CLAIM_AFTER: f32 = 100.0;
/// When a driver in the wrong lane tries another exit. This is longer than any guessed red.
const MISS_TURN_AFTER: f32 = 90.0;
/// After this many seconds at the front of its lane, a car is teleported: SUMO's default.
const TELEPORT_AFTER: f32 = 300.0;

/// Whether the first car of a lane has stood for too long, other than by command.
pub(super) fn needs_help(car: &Car) -> bool {
    let limit = if car.next == Next::ChangeLane { MISS_TURN_AFTER } else { TELEPORT_AFTER };
    car.standing >= limit && car.top_speed > 0.0
}

impl World {
    pub(super) fn free_stuck_cars(&mut self, slots: &mut Vec<Slot>) {
        slots.sort_unstable_by_key(|&slot| self.key(slot));
        for slot in slots.drain(..) {
            let car = self.car(slot);
            if car.standing >= TELEPORT_AFTER {
                self.teleport(slot);
            } else if car.passages == 0 {
                self.divert(slot);
            }
        }
    }

    /// Helps a car that finds no room beyond `link`, if it has waited long.
    pub(super) fn relieve(&mut self, link: LinkId, car: &Car) {
        if car.passages > 0 || car.standing < DIVERT_AFTER {
            return;
        }
        self.divert(car.slot);
        let lane = self.network[link].to;
        if car.standing >= CLAIM_AFTER && self.claimant(lane).is_none() {
            self.state.lanes.states[lane.index()].claim = Some(car.slot);
        }
    }

    /// The car that has claimed the next room on `lane`, if it still waits for it.
    pub(super) fn claimant(&self, lane: LaneId) -> Option<Slot> {
        self.state.lanes.states[lane.index()].claim.filter(|&slot| {
            let on_road = self.state.fleet.get(slot).is_some_and(|vehicle| matches!(vehicle.place, Place::Lane(_)));
            on_road && {
                let car = self.car(slot);
                let bound_here = matches!(car.next, Next::Link(link) if self.network[link].to == lane);
                bound_here && car.passages == 0 && car.standing >= CLAIM_AFTER && car.top_speed > 0.0
            }
        })
    }

    /// Sends a car that holds no passage along the first other link from its lane that has room
    /// and leads to its destination by open roads.
    pub(super) fn divert(&mut self, slot: Slot) {
        let Place::Lane(lane) = self.state.fleet[slot].place else { return };
        let (car, destination) = (*self.car(slot), self.state.fleet[slot].destination());
        for link in self.network[lane].links() {
            let road = self.network.road_after(link);
            if self.is_closed(road) || !self.has_room_after(link, &car) {
                continue;
            }
            let stage = self.network.stage_after(self.stage(slot), road);
            let Some(route) = stage.and_then(|stage| self.route(stage, destination)) else { continue };
            let vehicle = &mut self.state.fleet[slot];
            if vehicle.route.get(vehicle.leg + 1) != Some(&road) {
                vehicle.route.splice(vehicle.leg + 1.., route);
                self.state.totals.diverted += 1;
            }
            let car = self.car_mut(slot);
            (car.next, car.shift) = (Next::Link(link), 0);
            return;
        }
    }

    /// Takes a car off the network, to be the first to enter the next road of its route.
    fn teleport(&mut self, slot: Slot) {
        let passages = self.car(slot).links().len();
        let vehicle = &mut self.state.fleet[slot];
        let leg = vehicle.leg - passages + 1;
        let (Place::Lane(lane), Some(&road)) = (vehicle.place, vehicle.route.get(leg)) else { return };
        (vehicle.leg, vehicle.place) = (leg, Place::Waiting(road));
        let car = self.state.lanes.remove(lane, slot);
        self.state.junctions.end_passages(&car);
        self.state.waiting.entry(road).or_default().push_front(car);
        self.state.totals.teleports += 1;
    }
}
