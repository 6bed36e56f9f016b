//! Halts on the way: at the kerb, or parked beside the road.

use simbraid_engine::{Span, Time};

use super::World;
use super::car::{Car, End, Status};
use super::spots::Spot;
use crate::demand::{Ends, StartLane, StartPosition};

/// A vehicle that stands this near its stop has reached it.
const NEAR: f32 = 0.6;

/// Whether a car is on the road of its stop or, if that is too short to stand on, right before it.
#[inline]
pub(super) fn may_have_reached(car: &Car) -> bool {
    (car.end == End::Stop) & ((car.planned == 0) | (car.halt - car.position < NEAR))
}

impl World {
    /// Begins the stay of a standing car, if it is at its stop.
    pub(super) fn begin_stop(&mut self, spot: Spot, now: Time) {
        let car = *self.car(spot);
        let Some((_, stop)) = self.scene.fleet[car.slot].next_stop() else { return };
        // One that parks does not need the lane, and would block its own while it waited for it.
        let is_astray = car.lane != stop.lane && !stop.parking;
        if car.planned == 0 && (is_astray || car.position < stop.range[0].min(car.halt) - NEAR) {
            return;
        }
        let stay = Span::from_seconds(stop.duration.into()).map_or(Time::NEVER, |duration| now + duration);
        self.ledger.stays.set((car.slot, car.lane), stop.until.map_or(stay, |until| until.max(stay)));
        let status = if stop.parking { Status::Lifting } else { Status::Dwelling };
        if stop.parking {
            self.ledger.parked.insert(car.slot, car);
        }
        *self.car_mut(spot) = Car { status, standing: 0.0, ..car };
        self.ledger.totals.stops += 1;
    }

    /// Sends on the vehicles whose stays are over.
    pub(super) fn end_stops(&mut self, now: Time) {
        while let Some((slot, lane)) = self.ledger.stays.pop(now) {
            if let Some(errands) = &mut self.scene.fleet[slot].errands {
                errands.stops.pop_front();
            }
            let parked = self.ledger.parked.remove(&slot);
            let (region, mut indices) = self.on_lane(lane);
            if let Some(index) = indices.find(|&index| self.regions[region].cars[index].slot == slot) {
                self.regions[region].cars[index].status = Status::Driving;
                self.replan(Spot::Lane(region, index));
            } else if let Some(car) = parked {
                self.unpark(car);
            }
        }
    }

    /// Lets a parked car back in where it left, or on the next road that can hold its body.
    fn unpark(&mut self, mut car: Car) {
        let (network, vehicle) = (&self.scene.network, &self.scene.fleet[car.slot]);
        let last = vehicle.next_stop().map_or(vehicle.route.len() as u32 - 1, |stop| stop.0);
        let (lane, position) = (StartLane::Number(network[car.lane].number), StartPosition::At(car.position));
        let mut ends = Ends { lane, position, ..Ends::default() };
        let length = |leg: u32| network[vehicle.route[leg as usize]].length;
        while car.leg < last && length(car.leg) < car.length {
            (car.distance, car.position) = (car.distance + length(car.leg), car.position - length(car.leg));
            (car.leg, ends) = (car.leg + 1, Ends::default());
        }
        self.send_back(car, ends);
    }
}
