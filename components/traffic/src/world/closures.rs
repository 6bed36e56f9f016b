//! Closed and slowed roads, and the routes that vehicles take because of them.
//!
//! A closed road is not removed from the network but made very costly. So a route always exists,
//! and where it cannot avoid the closure it leads as near to the destination as open roads go.

use simbraid_engine::{Error, Result, Text};
use simbraid_roads::RoadId;

use super::car::{Car, End};
use super::spots::Spot;
use super::{Incident, Intervention, World};
use crate::demand::Ends;
use crate::routing::{Cost, cost};

/// The surcharge on a closed road, about six hours. That on a slowed road stays below it.
const CLOSED: Cost = 1 << 21;

/// A vehicle whose route crosses a road that has just closed.
#[derive(Clone, Debug)]
pub(crate) struct Affected {
    spot: Spot,
    pub(crate) id: Text,
    /// The first such road.
    pub(crate) road: RoadId,
    /// How far it has to go to that road.
    pub(crate) distance: f64,
}

impl World {
    pub(super) fn is_closed(&self, road: RoadId) -> bool {
        self.scene.roadway.tracks[self.scene.network[road].lane(0).index()].closed
    }

    /// Closes or opens a road, and tells whether that is a change.
    pub(crate) fn set_closed(&mut self, road: RoadId, closed: bool) -> bool {
        let changed = self.is_closed(road) != closed;
        self.scene.roadway.has_closures |= closed;
        self.scene.network[road].lanes().for_each(|lane| self.scene.roadway.tracks[lane.index()].closed = closed);
        changed
    }

    /// Sets a road's speed limit, or restores the map's, and tells whether that is a change.
    pub(crate) fn set_limit(&mut self, road: RoadId, limit: Option<f32>) -> bool {
        let commanded = &mut self.scene.roadway.commanded;
        match limit {
            Some(limit) => commanded.insert(road, limit),
            None => commanded.remove(&road),
        };
        self.scene.network[road].lanes().fold(false, |changed, lane| {
            let limit = limit.unwrap_or(self.scene.network[lane].speed) * self.scene.roadway.speed_factor;
            changed | (std::mem::replace(&mut self.scene.roadway.tracks[lane.index()].limit, limit) != limit)
        })
    }

    /// Multiplies the map's limits, and those that commands set, by `factor`.
    pub(crate) fn scale_limits(&mut self, factor: f64) -> Result<()> {
        if !(0.05..=2.0).contains(&factor) {
            return Err(Error::new(format!("`speed_factor` is {factor}, but must be from 0.05 to 2")));
        }
        if std::mem::replace(&mut self.scene.roadway.speed_factor, factor as f32) != factor as f32 {
            for road in (0..self.scene.network.roads().len() as u32).map(RoadId) {
                self.set_limit(road, self.scene.roadway.commanded.get(&road).copied());
            }
            self.update_costs();
        }
        Ok(())
    }

    /// Makes the routes that are found from now on allow for closures, limits and the current speeds.
    pub(crate) fn update_costs(&mut self) {
        let (network, tracks) = (&self.scene.network, &self.scene.roadway.tracks);
        let surcharges = network.roads().iter().enumerate().map(|(index, road)| {
            let limit = road.lanes().map(|lane| tracks[lane.index()].limit).fold(0.0, f32::max);
            let speed = self.ledger.mean_speeds.get(index).map_or(limit, |mean| mean.min(limit));
            let delay = cost(road.length / speed - road.length / road.speed).min(CLOSED - 1);
            delay + if tracks[road.lane(0).index()].closed { CLOSED } else { 0 }
        });
        self.ledger.surcharges = surcharges.collect();
        self.router.set_surcharges(&self.ledger.surcharges);
    }

    /// Lets every driver know that roads have closed or opened. Of the vehicles that are bound for the
    /// newly `closed`, which are in ascending order, those under way are returned and the others rerouted.
    pub(crate) fn announce_closures(&mut self, closed: &[RoadId]) -> Vec<Affected> {
        self.gather();
        self.leave_closed_roads();
        let (mut affected, mut waiting) = (Vec::new(), Vec::new());
        for spot in self.spots(|_| true) {
            let car = *self.car(spot);
            self.scene.fleet[car.slot].resigned = false;
            self.replan(spot);
            let (vehicle, network) = (&self.scene.fleet[car.slot], &self.scene.network);
            let (ahead, committed) = (&vehicle.route[car.leg as usize..], usize::from(car.held) + 1);
            let Some(index) = (committed..ahead.len()).find(|&index| closed.binary_search(&ahead[index]).is_ok())
            else {
                continue;
            };
            if let Spot::Lane(..) = spot {
                let between: f32 = ahead[1..index].iter().map(|&road| network[road].length).sum();
                let distance = ((network[car.lane].length - car.position).max(0.0) + between).into();
                affected.push(Affected { spot, id: vehicle.id.clone(), road: ahead[index], distance });
            } else {
                waiting.push(spot);
            }
        }
        self.reroute(&waiting);
        affected
    }

    /// Gives new routes now. The other affected vehicles look for one on the road before the closure.
    pub(crate) fn detour<'a>(&mut self, vehicles: impl Iterator<Item = &'a Affected>) {
        self.reroute(&vehicles.map(|vehicle| vehicle.spot).collect::<Vec<_>>());
    }

    /// A car on the last road before a closure looks for another way. If there is none its trip ends there.
    pub(super) fn face_closure(&mut self, spot: Spot) {
        let is_barred = |car: &Car| car.end == End::Barred && car.planned == car.held;
        if is_barred(self.car(spot)) {
            self.reroute(&[spot]);
        }
        if is_barred(self.car(spot)) {
            self.skip_cut_off(spot);
        }
        if is_barred(self.car(spot)) {
            let slot = self.car(spot).slot;
            self.scene.fleet[slot].resigned = true;
            self.replan(spot);
        }
    }

    /// Leaves out the stops and the places to pass at these indices in a car's route.
    pub(super) fn skip(&mut self, car: &Car, legs: &[u32]) {
        for &leg in legs {
            let vehicle = &mut self.scene.fleet[car.slot];
            if let Some(errands) = &mut vehicle.errands {
                errands.stops.retain(|stop| stop.0 != leg);
                errands.waypoints.retain(|&waypoint| waypoint != leg);
            }
            let road = vehicle.route[leg as usize];
            self.log_skip(car, road);
        }
    }

    pub(super) fn log_skip(&mut self, car: &Car, road: RoadId) {
        let (id, intervention) = (self.scene.fleet[car.slot].id.clone(), Intervention::Skip);
        self.ledger.totals.count(intervention);
        self.incidents.push(Incident { id, intervention, cause: "closed road", road, waited: car.standing });
    }

    /// Makes the vehicles that wait at closed roads start from the first open road of their routes.
    pub(super) fn leave_closed_roads(&mut self) {
        if !self.scene.roadway.has_closures {
            return;
        }
        self.gather_queues();
        let tracks = &self.scene.roadway.tracks;
        let queues = self
            .regions
            .iter_mut()
            .flat_map(|region| region.waiting.extract_if(.., |lane, _| tracks[lane.index()].closed));
        for mut departure in queues.flat_map(|queue| queue.1).collect::<Vec<_>>() {
            let (car, route) = (departure.car, self.scene.fleet[departure.car.slot].route.clone());
            let Some(leg) = (car.leg..route.len() as u32).find(|&leg| !self.is_closed(route[leg as usize])) else {
                self.cancel(&car, "closed road");
                continue;
            };
            self.log(&car, Intervention::MoveStart, "closed road");
            if let Some(errands) = &mut self.scene.fleet[car.slot].errands {
                errands.stops.retain(|stop| stop.0 >= leg);
            }
            (departure.car.leg, departure.ends, departure.lanes) = (leg, Ends::default(), 0);
            self.queue(route[leg as usize]).push_back(departure);
        }
    }
}
