//! The two ends of a trip: its request and departure, and its arrival.

use simbraid_engine::{Error, Result, Text, Time};
use simbraid_roads::{LaneId, RoadId};

use super::fleet::{Place, Vehicle};
use super::junctions::RELEASE;
use super::lanes::Car;
use super::{World, lane_choice};
use crate::driver::MIN_GAP;

/// A wish to drive from the start of one road to the end of another.
#[derive(Clone, Debug)]
pub(crate) struct Trip {
    pub(crate) id: Text,
    pub(crate) from: RoadId,
    pub(crate) to: RoadId,
    pub(crate) requested: Time,
}

/// A trip that is over. Times are in seconds.
#[derive(Clone, Debug)]
pub(crate) struct Arrival {
    pub(crate) key: u64,
    pub(crate) id: Text,
    pub(crate) duration: f64,
    pub(crate) distance: f64,
    pub(crate) time_loss: f64,
    pub(crate) depart_delay: f64,
}

impl World {
    /// Routes the trips, and lines them up to depart.
    pub(crate) fn request(&mut self, trips: Vec<Trip>) -> Result<()> {
        let ends: Vec<_> = trips
            .iter()
            .map(|trip| crate::routing::Query {
                from: trip.from.into(),
                to: trip.to,
                class: simbraid_roads::VehicleClass::Car,
            })
            .collect();
        self.router.set_surcharges(&self.state.surcharges);
        let routes = self.router.routes(&ends);
        for (trip, route) in trips.into_iter().zip(routes) {
            let route = route.ok_or_else(|| {
                let (from, to) = (&self.network[trip.from].id, &self.network[trip.to].id);
                Error::new(format!("trip `{}`: no route leads from road `{from}` to road `{to}`", trip.id))
                    .help("choose roads that are `connected`: near a map's edge, some lead only in or out")
            })?;
            self.add_vehicle(trip, route)?;
        }
        Ok(())
    }

    fn add_vehicle(&mut self, trip: Trip, route: Vec<RoadId>) -> Result<()> {
        if self.slots.contains_key(&trip.id) {
            let error = Error::new(format!("trip `{}`: a vehicle with this id is still under way", trip.id));
            return Err(error.help("give each trip its own id"));
        }
        let random = self.random.named(&trip.id);
        let slot = self.state.fleet.add(Vehicle {
            id: trip.id.clone(),
            key: self.state.totals.requested,
            place: Place::Waiting(trip.from),
            route,
            leg: 0,
            taste: random.named("lanes"),
            requested: trip.requested,
            departed: None,
        });
        self.state.totals.requested += 1;
        self.slots.insert(trip.id, slot);
        self.state.waiting.entry(trip.from).or_default().push_back(Car::new(slot, random));
        Ok(())
    }

    /// Lets waiting cars onto their roads, in order, wherever there is room.
    pub(super) fn depart(&mut self, now: Time) {
        let mut waiting = std::mem::take(&mut self.state.waiting);
        waiting.retain(|&road, cars| {
            if self.is_closed(road) {
                cars.drain(..).for_each(|car| self.move_start(car));
            }
            while cars.pop_front_if(|car| self.enter(car, now)).is_some() {}
            !cars.is_empty()
        });
        for (road, mut moved) in std::mem::replace(&mut self.state.waiting, waiting) {
            self.state.waiting.entry(road).or_default().append(&mut moved);
        }
    }

    /// Starts a car from rest at the start of a lane that suits its route, if one has room.
    fn enter(&mut self, car: &Car, now: Time) -> bool {
        let vehicle = &self.state.fleet[car.slot];
        let position = (car.length + RELEASE).min(self.network[vehicle.ahead()[0]].length);
        let car = Car { position, speed: 0.0, standing: 0.0, passages: 0, entered_by: None, ..*car };
        let free = |&lane: &LaneId| self.fits(lane, &car) && self.has_room_to_spare(lane, &car);
        let lanes = self.network.car_lanes(vehicle.ahead()[0]).filter(free);
        let Some(lane) = lane_choice::starting_lane(&self.network, vehicle.ahead(), lanes, vehicle.taste) else {
            return false;
        };
        let departed = &mut self.state.fleet[car.slot].departed;
        self.state.totals.departed += u64::from(departed.is_none());
        departed.get_or_insert(now);
        self.put(lane, car);
        true
    }

    /// A departing car leaves room for one more, on its lane or, if that holds only one, beyond it.
    /// Departures could otherwise fill a circle of roads, in which nobody would move again.
    fn has_room_to_spare(&self, lane: LaneId, car: &Car) -> bool {
        let two_cars = 2.0 * car.length + MIN_GAP;
        let room_beyond = || self.network[lane].links().all(|link| self.has_room(self.network[link].to, car.length));
        self.has_room(lane, two_cars)
            && (self.network[lane].length > two_cars + MIN_GAP || room_beyond())
            && self.claimant(lane).is_none()
    }

    /// Makes a car that waits at a closed road start from the first open road of its route.
    fn move_start(&mut self, car: Car) {
        let open = self.state.fleet[car.slot].ahead().iter().position(|&road| !self.is_closed(road));
        let vehicle = &mut self.state.fleet[car.slot];
        if let Some(skipped) = open {
            vehicle.leg += skipped;
            let road = vehicle.route[vehicle.leg];
            vehicle.place = Place::Waiting(road);
            self.state.waiting.entry(road).or_default().push_back(car);
            self.state.totals.moved_starts += 1;
        } else {
            let vehicle = self.state.fleet.remove(car.slot);
            self.slots.remove(&vehicle.id);
            self.state.totals.cancelled += 1;
        }
    }

    /// Ends the trip of a car that has passed the end of `lane`.
    pub(super) fn arrive(&mut self, lane: LaneId, car: &Car, now: Time) {
        let overshoot = car.position - self.network[lane].length;
        self.state.junctions.end_passages(car);
        let vehicle = self.state.fleet.remove(car.slot);
        self.slots.remove(&vehicle.id);
        self.state.totals.cut_short += u64::from(vehicle.ahead().len() > 1);
        let departed = vehicle.departed.unwrap_or(now);
        self.arrivals.push(Arrival {
            key: vehicle.key,
            id: vehicle.id,
            duration: (now - departed).seconds(),
            distance: car.distance - f64::from(overshoot),
            time_loss: car.time_loss.into(),
            depart_delay: (departed - vehicle.requested).seconds(),
        });
    }
}
