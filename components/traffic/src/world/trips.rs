//! The two ends of a trip: its request and departure, and its arrival.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use simbraid_engine::{Error, Result, Text, Time};
use simbraid_roads::RoadId;

use super::car::Car;
use super::fleet::{Errands, Slot, Vehicle};
use super::region::Departure;
use super::rerouting::Journey;
use super::{Incident, Intervention, World};
use crate::demand::{Ends, Finish, StartPosition, Stop, Trip, Way};
use crate::itinerary::Itinerary;

/// A trip with what `traffic` knows of it beyond what was asked.
pub(crate) struct Request {
    pub(crate) trip: Trip,
    /// How it goes on after its way, if it has no destination.
    pub(crate) roaming: Option<Itinerary>,
    /// Whether it keeps to its route in a jam.
    pub(crate) steadfast: bool,
    /// The indices, in ascending order, of the places of its way that lie behind the one before, on the same road.
    pub(crate) behind: Vec<usize>,
}

/// A trip that is over. Values are SI.
#[derive(Clone, Debug)]
pub(crate) struct Arrival {
    pub(crate) key: u64,
    pub(crate) id: Text,
    pub(crate) kind: Text,
    pub(crate) duration: f64,
    pub(crate) distance: f64,
    pub(crate) time_loss: f64,
    pub(crate) depart_delay: f64,
    pub(crate) energy: f64,
    pub(crate) co2: f64,
}

impl World {
    /// Routes the trips, and lines them up to depart.
    pub(crate) fn request(&mut self, mut requests: Vec<Request>) -> Result<()> {
        for request in &mut requests {
            self.lead_back(request);
            self.lead_round(&mut request.trip);
        }
        let journeys = requests.iter().filter_map(|Request { trip, .. }| match &trip.way {
            Way::Route(_) => None,
            Way::Through(roads) => {
                Some(Journey::new(&roads[..1], &roads[1..], self.types[usize::from(trip.kind.0)].class))
            }
        });
        let mut journeys: Vec<_> = journeys.collect();
        self.complete(&mut journeys);
        let (mut journeys, mut to_reroute) = (journeys.into_iter(), FxHashSet::default());
        for request in requests {
            let named = |error: Error| error.context(format!("trip `{}`", request.trip.id));
            let (route, waypoints) = match &request.trip.way {
                Way::Route(route) => (route.clone(), Vec::new()),
                Way::Through(roads) => {
                    let journey = journeys.next().expect("each such trip has a journey");
                    if let Err(error) = journey.check(&self.scene.network) {
                        self.give_up(&request.trip.id, roads[0], error).map_err(named)?;
                        continue;
                    }
                    (journey.route.into(), journey.legs[..journey.legs.len().saturating_sub(1)].to_vec())
                }
            };
            let slot = self.add_vehicle(&request, route, waypoints).map_err(named)?;
            if self.wants_new_route(slot, &request) {
                to_reroute.insert(slot);
            }
        }
        if !to_reroute.is_empty() {
            self.gather();
            self.reroute(&self.spots(|car| to_reroute.contains(&car.slot)));
        }
        self.leave_closed_roads();
        Ok(())
    }

    /// An informed driver does not set out by a given route unchecked, nor anyone for a closed stop.
    fn wants_new_route(&self, slot: Slot, request: &Request) -> bool {
        let vehicle = &self.scene.fleet[slot];
        match &request.trip.way {
            _ if vehicle.roams() => false,
            Way::Route(roads) => vehicle.informed && roads.first() != roads.last(),
            Way::Through(roads) => roads.iter().skip(1).rev().skip(1).any(|&road| self.is_closed(road)),
        }
    }

    /// Leads a trip round the block to each place that it has just passed.
    fn lead_back(&mut self, Request { trip, behind, .. }: &mut Request) {
        for &index in behind.iter().rev() {
            if let Way::Through(roads) = &trip.way
                && let Some(round) = self.way_round(&[roads[index]], self.types[usize::from(trip.kind.0)].class)
            {
                trip.way = Way::Through([&roads[..index], &[round], &roads[index..]].concat().into());
            }
        }
    }

    /// Leads a trip round the block if it would first halt behind its start. With no such way, it starts further back.
    fn lead_round(&mut self, trip: &mut Trip) {
        let (Way::Through(roads), StartPosition::At(start)) = (&trip.way, trip.ends.position) else { return };
        let stop = trip.stops.first().filter(|stop| self.scene.network[stop.lane].road == roads[0]);
        let finish = if let (Finish::At(finish), 2) = (trip.ends.finish, roads.len()) { finish } else { start };
        if roads.get(1) != Some(&roads[0]) || stop.map_or(finish, |stop| stop.range[1]) >= start {
            return;
        }
        match self.way_round(&roads[..1], self.types[usize::from(trip.kind.0)].class) {
            Some(round) => trip.way = Way::Through([roads[0], round].iter().chain(&roads[1..]).copied().collect()),
            None => trip.ends.position = StartPosition::Base,
        }
    }

    /// Cancels a trip that has no route if the settings allow that, and otherwise gives back the error.
    pub(crate) fn give_up(&mut self, id: &Text, road: RoadId, error: Error) -> Result<()> {
        if !self.settings.skip_unroutable {
            return Err(error);
        }
        let intervention = Intervention::Cancel;
        self.ledger.totals.count(intervention);
        self.incidents.push(Incident { id: id.clone(), intervention, cause: "no route", road, waited: 0.0 });
        Ok(())
    }

    fn add_vehicle(&mut self, request: &Request, route: Arc<[RoadId]>, mut waypoints: Vec<u32>) -> Result<Slot> {
        let (trip, first) = (&request.trip, route[0]);
        if self.slots.contains_key(&trip.id) {
            return Err(Error::new("a vehicle with this id is still under way").help("give each trip its own id"));
        }
        let random = self.random.named(&trip.id);
        let mut choices = random.named("choices").stream();
        let stops = self.place_stops(&route, trip)?;
        // A new route must keep the lap between two stops on one road.
        let laps = stops.array_windows().filter(|[a, b]| a.0 < b.0 && route[a.0 as usize] == route[b.0 as usize]);
        waypoints.extend(laps.map(|[before, _]| before.0 + 1));
        let roaming = request.roaming.clone().map(|itinerary| (itinerary, random.named("roaming").stream()));
        let has_errands = !(stops.is_empty() && waypoints.is_empty()) || roaming.is_some();
        let slot = self.scene.fleet.add(Vehicle {
            taste: choices.bits() as u32,
            informed: self.settings.rerouting.is_some_and(|rerouting| choices.uniform() < rerouting.share),
            finish: match trip.ends.finish {
                Finish::End => f32::INFINITY,
                Finish::At(position) => position,
                Finish::Random => self.scene.network[route[route.len() - 1]].length * choices.uniform() as f32,
            },
            route,
            resigned: false,
            steadfast: request.steadfast,
            errands: has_errands
                .then(|| Box::new(Errands { stops: stops.into(), waypoints, roaming, avoided: Vec::new() })),
            id: trip.id.clone(),
            key: self.ledger.totals.requested,
            requested: trip.requested,
            departed: None,
            last_in_line: None,
        });
        self.ledger.totals.requested += 1;
        self.slots.insert(trip.id.clone(), slot);
        let car = Car::new(slot, (trip.kind, &self.types[usize::from(trip.kind.0)]), trip.speed_factor, random);
        self.scene.longest = self.scene.longest.max(car.length);
        self.extend_route(&car);
        self.queue(first).push_back(Departure { car, ends: trip.ends, lanes: 0 });
        Ok(slot)
    }

    /// Gives each stop the index in `route` of its road.
    fn place_stops(&self, route: &[RoadId], trip: &Trip) -> Result<Vec<(u32, Stop)>> {
        let start = if let StartPosition::At(start) = trip.ends.position { start } else { 0.0 };
        let (network, mut leg, mut position) = (&self.scene.network, 0, start);
        let place = |stop: &Stop| {
            let road = network[stop.lane].road;
            let is_ahead = |&index: &usize| route[index] == road && (index > leg || stop.range[1] >= position);
            let missing =
                || Error::new(format!("its stop on road `{}` is not on the rest of its route", network[road].id));
            (leg, position) =
                ((leg.max(stop.lap_start as usize)..route.len()).find(is_ahead).ok_or_else(missing)?, stop.range[0]);
            Ok((leg as u32, stop.clone()))
        };
        trip.stops.iter().map(place).collect()
    }

    /// The vehicles that wait to enter `road`.
    pub(super) fn queue(&mut self, road: RoadId) -> &mut std::collections::VecDeque<Departure> {
        let lane = self.scene.network[road].lane(0);
        self.regions[self.scene.view().region_of(lane)].waiting.entry(lane).or_default()
    }

    /// Makes a car that has been off the network the first to enter the road of its `leg`.
    pub(super) fn send_back(&mut self, car: Car, ends: Ends) {
        let road = self.scene.fleet[car.slot].route[car.leg as usize];
        self.queue(road).push_front(Departure { car: Car { speed: 0.0, held: 0, ..car }, ends, lanes: 0 });
    }

    /// Notes that a vehicle has entered the network in the step from `now` to `until`.
    pub(super) fn note_entry(&mut self, slot: Slot, now: Time, until: Time) {
        let vehicle = &mut self.scene.fleet[slot];
        if vehicle.departed.is_none() {
            // One that was asked for by the step's start, and only just, has spent the step pulling out.
            let at_once = vehicle.requested <= now && now - vehicle.requested < until - now;
            vehicle.departed = Some(if at_once && !vehicle.steadfast { now } else { until });
            self.ledger.totals.departed += 1;
            self.ledger.readings.count_departure(vehicle.route[0]);
        }
    }

    /// Takes out the vehicles that have waited for longer than they may to depart.
    pub(super) fn discard_late(&mut self, now: Time) {
        let Some(patience) = self.settings.max_depart_delay else { return };
        self.gather_queues();
        let (fleet, tried) =
            (&self.scene.fleet, std::mem::replace(&mut self.ledger.tried, self.ledger.totals.requested));
        let is_late =
            |vehicle: &Vehicle| vehicle.departed.is_none() && vehicle.key < tried && now - vehicle.requested > patience;
        let mut late = Vec::new();
        for (_, queue) in self.regions.iter_mut().flat_map(|region| &mut region.waiting) {
            late.extend(std::iter::from_fn(|| queue.pop_front_if(|first| is_late(&fleet[first.car.slot]))));
        }
        for Departure { car, .. } in late {
            self.cancel(&car, "no room to depart");
        }
    }

    pub(super) fn cancel(&mut self, car: &Car, cause: &'static str) {
        self.log(car, Intervention::Cancel, cause);
        let vehicle = self.scene.fleet.remove(car.slot);
        self.slots.remove(&vehicle.id);
    }

    /// Ends the trip of a car, which has gone `overshoot` too far.
    pub(super) fn arrive(&mut self, car: &Car, overshoot: f32, now: Time) {
        let vehicle = &self.scene.fleet[car.slot];
        if vehicle.resigned && car.leg as usize + usize::from(car.planned) + 1 < vehicle.route.len() {
            self.log(car, Intervention::CutShort, "closed road");
        }
        let vehicle = self.scene.fleet.remove(car.slot);
        self.slots.remove(&vehicle.id);
        let (departed, kind) = (vehicle.departed.unwrap_or(now), usize::from(car.kind.0));
        self.arrivals.push(Arrival {
            key: vehicle.key,
            id: vehicle.id,
            kind: self.types[kind].id.clone(),
            duration: (now - departed).seconds(),
            distance: (car.distance + car.position - overshoot).into(),
            time_loss: car.time_loss.into(),
            depart_delay: (departed - vehicle.requested).seconds(),
            energy: car.energy.into(),
            co2: (car.energy * self.scene.drivers[kind].consumption.carbon).into(),
        });
    }
}
