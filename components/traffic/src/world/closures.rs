//! Closed and slowed roads, and the routes that vehicles take because of them.
//!
//! A closed road is not removed from the network but made very costly. So a route always exists,
//! and where it cannot avoid the closure it leads as near to the destination as open roads go.

use simbraid_engine::Text;
use simbraid_roads::{RoadId, Stage};

use super::fleet::{Place, Slot};
use super::lanes::Next;
use super::{World, lane_choice};
use crate::routing::{Cost, cost};

/// The surcharge on a closed road, about six hours. That on a slowed road stays below it.
const CLOSED: Cost = 1 << 21;

/// A vehicle whose route crosses a road that has just closed.
#[derive(Clone, Debug)]
pub(crate) struct Affected {
    pub(crate) slot: Slot,
    pub(crate) id: Text,
    /// The first such road.
    pub(crate) road: RoadId,
    /// How far it has to go to that road.
    pub(crate) distance: f64,
}

impl World {
    pub(super) fn is_closed(&self, road: RoadId) -> bool {
        self.state.surcharges[road.index()] >= CLOSED
    }

    /// Closes or opens a road, and tells whether that is a change.
    pub(crate) fn set_closed(&mut self, road: RoadId, closed: bool) -> bool {
        let changed = self.is_closed(road) != closed;
        let surcharge = &mut self.state.surcharges[road.index()];
        *surcharge = *surcharge % CLOSED + if closed { CLOSED } else { 0 };
        changed
    }

    /// Sets a road's speed limit, or restores the map's. Routes found from now on allow for it.
    pub(crate) fn set_limit(&mut self, id: RoadId, limit: Option<f32>) {
        let road = &self.network[id];
        for lane in road.lanes() {
            self.state.lanes.states[lane.index()].limit = limit.unwrap_or(self.network[lane].speed);
        }
        let delay = limit.map_or(0, |limit| cost(road.length / limit - road.length / road.speed));
        let surcharge = &mut self.state.surcharges[id.index()];
        *surcharge = *surcharge / CLOSED * CLOSED + delay.min(CLOSED - 1);
    }

    /// The vehicles that are bound for any of the `closed` roads, which are in ascending order.
    /// Those that have not departed plan again at once; the others are returned, by key.
    pub(crate) fn affected_by(&mut self, closed: &[RoadId]) -> Vec<Affected> {
        let (mut affected, mut waiting) = (Vec::new(), Vec::new());
        for (slot, vehicle) in self.state.fleet.iter() {
            let ahead = &vehicle.ahead()[1..];
            let Some(index) = ahead.iter().position(|road| closed.binary_search(road).is_ok()) else {
                continue;
            };
            let Place::Lane(lane) = vehicle.place else {
                waiting.push(slot);
                continue;
            };
            let car = self.car(slot);
            let between = &vehicle.route[vehicle.leg + 1 - car.links().len()..=vehicle.leg + index];
            let between: f32 = between.iter().map(|&road| self.network[road].length).sum();
            let distance = (self.network[lane].length - car.position).max(0.0) + between;
            if car.next != Next::Arrive {
                let (id, road) = (vehicle.id.clone(), ahead[index]);
                affected.push(Affected { slot, id, road, distance: distance.into() });
            }
        }
        waiting.into_iter().for_each(|slot| self.reroute(slot));
        affected.sort_unstable_by_key(|vehicle| self.key(vehicle.slot));
        affected
    }

    /// Tells a vehicle of a closure: it finds a new route `now`, or else when it gets there.
    pub(crate) fn detour(&mut self, slot: Slot, now: bool) {
        if now {
            self.reroute(slot);
        }
        self.plan_ahead(slot);
    }

    /// Where a vehicle is along its route, as far as turn restrictions care.
    pub(super) fn stage(&self, slot: Slot) -> Stage {
        let vehicle = &self.state.fleet[slot];
        self.network.stage_at_end_of(&vehicle.route[..=vehicle.leg])
    }

    pub(super) fn route(&mut self, from: Stage, to: RoadId) -> Option<Vec<RoadId>> {
        self.router.set_surcharges(&self.state.surcharges);
        self.router.route(crate::routing::Query { from, to, class: simbraid_roads::VehicleClass::Car })
    }

    fn reroute(&mut self, slot: Slot) {
        let vehicle = &self.state.fleet[slot];
        let Some(route) = self.route(self.stage(slot), vehicle.destination()) else { return };
        let vehicle = &mut self.state.fleet[slot];
        if vehicle.ahead() != route {
            vehicle.route.splice(vehicle.leg.., route);
            self.state.totals.rerouted += 1;
        }
    }

    /// Decides what a car does at the first stop line that it has no passage for. Before a closed
    /// road it looks for another way; if there is none its trip ends, unless it is driving out.
    pub(super) fn plan_ahead(&mut self, slot: Slot) {
        let next_is_closed =
            |world: &Self| world.state.fleet[slot].ahead().get(1).is_some_and(|&road| world.is_closed(road));
        let mut barred = false;
        if next_is_closed(self) {
            self.reroute(slot);
            barred = next_is_closed(self) && !self.is_closed(self.state.fleet[slot].ahead()[0]);
        }
        let vehicle = &self.state.fleet[slot];
        let Place::Lane(lane) = vehicle.place else { return };
        let index = self.state.lanes.index_of(lane, slot);
        let car = &mut self.state.lanes.queue_mut(lane).cars[index];
        let route = if barred { &vehicle.ahead()[..1] } else { vehicle.ahead() };
        let lane = car.last_lane(&self.network, lane);
        (car.next, car.shift) = lane_choice::choose(&self.network, route, lane, vehicle.taste);
    }
}
