//! The vehicles on a network, and the step that moves them.
//!
//! A step has two halves. First every lane is [driven](driving) from the previous state alone, in
//! parallel. Then the commit moves cars between lanes and [grants passages](admission) through
//! junctions, in the order of the vehicles' keys.

mod admission;
mod closures;
mod driving;
mod fleet;
mod gridlock;
mod junctions;
mod lane_changes;
mod lane_choice;
mod lanes;
mod overlaps;
mod poses;
mod squeezing;
mod trips;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, RandomKey, Result, Text, Time, state};
use simbraid_roads::{LaneId, Network, RoadId};

pub(crate) use closures::Affected;
use driving::{Report, View};
pub(crate) use fleet::Slot;
use fleet::{Fleet, Place};
use junctions::Junctions;
use lanes::{Car, Lanes};
use overlaps::OverlapCounter;
pub(crate) use poses::{Body, Location};
pub(crate) use trips::{Arrival, Trip};

use crate::driver::Driver;
use crate::metrics::Totals;
use crate::routing::{Cost, Router};

/// Everything that changes during a run.
#[derive(Serialize, Deserialize)]
struct State {
    lanes: Lanes,
    junctions: Junctions,
    fleet: Fleet,
    /// The cars that wait for room to enter each road.
    waiting: BTreeMap<RoadId, VecDeque<Car>>,
    /// What closures and lowered limits add to the cost of each road.
    surcharges: Vec<Cost>,
    totals: Totals,
}

/// Memory that one step leaves to the next, so that stepping does not allocate.
#[derive(Default)]
struct Scratch {
    reports: Vec<Report>,
    merged: Report,
    /// The new speed of each vehicle that holds a passage, by slot.
    speeds: Vec<f32>,
    overlaps: OverlapCounter,
}

/// A vehicle on the network, as others see it.
pub(crate) struct Sighting {
    pub(crate) key: u64,
    pub(crate) id: Text,
    pub(crate) speed: f32,
    pub(crate) location: Location,
}

/// The traffic on one network.
pub(crate) struct World {
    network: Arc<Network>,
    router: Router,
    driver: Driver,
    random: RandomKey,
    start: Time,
    state: State,
    slots: FxHashMap<Text, Slot>,
    /// The trips that ended in the last step, by key.
    arrivals: Vec<Arrival>,
    scratch: Scratch,
}

impl World {
    /// An empty network at `start`, to be moved in steps of `step` seconds.
    pub(crate) fn new(network: Arc<Network>, start: Time, step: f64, random: RandomKey) -> Self {
        let state = State {
            lanes: Lanes::new(&network),
            junctions: Junctions::new(&network),
            fleet: Fleet::default(),
            waiting: BTreeMap::new(),
            surcharges: vec![0; network.roads().len()],
            totals: Totals::default(),
        };
        Self {
            router: Router::new(&network),
            network,
            driver: Driver::new(step as f32),
            random,
            start,
            state,
            slots: FxHashMap::default(),
            arrivals: Vec::new(),
            scratch: Scratch::default(),
        }
    }

    /// Moves everything from `now` to `until`, one step later, and returns the trips that ended.
    pub(crate) fn step(&mut self, now: Time, until: Time) -> &[Arrival] {
        self.arrivals.clear();
        self.depart(now);
        self.state.totals.vehicle_updates += self.running() as u64;
        let mut report = self.drive();
        self.commit(&mut report, until);
        self.scratch.merged = report;
        self.arrivals.sort_unstable_by_key(|arrival| arrival.key);
        self.arrivals.iter().for_each(|arrival| self.state.totals.add(arrival));
        self.state.totals.overlaps += self.scratch.overlaps.count(&self.network, &self.state.lanes.queues);
        &self.arrivals
    }

    fn drive(&mut self) -> Report {
        let State { lanes, junctions, fleet, .. } = &mut self.state;
        lanes.publish_tails(&self.network);
        squeezing::slow_for_oncoming(lanes, &self.network, self.driver);
        let view = View { network: &self.network, states: &lanes.states, junctions, driver: self.driver };
        view.drive(&mut lanes.queues, &mut self.scratch.reports);
        self.scratch.speeds.resize(fleet.capacity(), 0.0);
        let mut merged = std::mem::take(&mut self.scratch.merged);
        for report in &mut self.scratch.reports {
            report.speeds.drain(..).for_each(|(slot, speed)| self.scratch.speeds[slot.index()] = speed);
            merged.leaving.append(&mut report.leaving);
            merged.requests.append(&mut report.requests);
            merged.changing.append(&mut report.changing);
            merged.stuck.append(&mut report.stuck);
        }
        merged
    }

    fn commit(&mut self, report: &mut Report, until: Time) {
        self.state.junctions.advance(&self.scratch.speeds, self.driver.step);
        for (lane, car) in report.leaving.drain(..) {
            self.move_on(lane, car, until);
        }
        self.state.junctions.switch_signals(&self.network, (until - self.start).seconds());
        self.stop_for_signals();
        self.free_stuck_cars(&mut report.stuck);
        self.change_lanes(&mut report.changing);
        self.admit(&mut report.requests);
    }

    /// Takes a car from `lane` to the one that its front has reached, or ends its trip.
    fn move_on(&mut self, mut lane: LaneId, mut car: Car, now: Time) {
        loop {
            let beyond = car.position - self.network[lane].length;
            match car.links().first() {
                Some(&link) if beyond > self.network[link].length => {
                    (lane, car.position) = (self.network[link].to, beyond - self.network[link].length);
                    car.links.rotate_left(1);
                    car.passages -= 1;
                    car.entered_by = Some(link);
                }
                None if car.has_arrived(beyond) => return self.arrive(lane, &car, now),
                _ => break,
            }
        }
        self.state.fleet[car.slot].place = Place::Lane(lane);
        self.state.lanes.insert(lane, car);
    }

    fn key(&self, slot: Slot) -> u64 {
        self.state.fleet.get(slot).map_or(u64::MAX, |vehicle| vehicle.key)
    }

    fn car(&self, slot: Slot) -> &Car {
        let car = match self.state.fleet[slot].place {
            Place::Lane(lane) => self.state.lanes.cars(lane).iter().find(|car| car.slot == slot),
            Place::Waiting(road) => self.state.waiting[&road].iter().find(|car| car.slot == slot),
        };
        car.expect("a vehicle's place holds its car")
    }

    fn car_mut(&mut self, slot: Slot) -> &mut Car {
        let is_it = |car: &&mut Car| car.slot == slot;
        let car = match self.state.fleet[slot].place {
            Place::Lane(lane) => self.state.lanes.queue_mut(lane).cars.iter_mut().find(is_it),
            Place::Waiting(road) => self.state.waiting.entry(road).or_default().iter_mut().find(is_it),
        };
        car.expect("a vehicle's place holds its car")
    }

    /// Limits the speed of the vehicle with this `id`, or lifts its limit.
    pub(crate) fn set_top_speed(&mut self, id: &str, speed: Option<f32>) {
        let Some(&slot) = self.slots.get(id) else {
            self.state.totals.commands_to_departed += 1;
            return;
        };
        let car = self.car_mut(slot);
        // Time spent standing by command does not count towards a teleport.
        if std::mem::replace(&mut car.top_speed, speed.unwrap_or(f32::INFINITY)) == 0.0 {
            car.standing = 0.0;
        }
    }

    /// The vehicles on the network, by key.
    pub(crate) fn sightings(&self) -> Vec<Sighting> {
        let mut sightings = Vec::with_capacity(self.running());
        for queue in &self.state.lanes.queues {
            sightings.extend(queue.cars.iter().map(|car| {
                let (vehicle, location) = (&self.state.fleet[car.slot], Location::of(queue.lane, car));
                Sighting { key: vehicle.key, id: vehicle.id.clone(), speed: car.speed, location }
            }));
        }
        sightings.sort_unstable_by_key(|sighting| sighting.key);
        sightings
    }

    /// How many vehicles are on the network.
    pub(crate) fn running(&self) -> usize {
        self.state.fleet.len() - self.waiting()
    }

    /// How many vehicles wait for room to enter it.
    pub(crate) fn waiting(&self) -> usize {
        self.state.waiting.values().map(VecDeque::len).sum()
    }

    pub(crate) fn totals(&self) -> &Totals {
        &self.state.totals
    }

    pub(crate) fn totals_mut(&mut self) -> &mut Totals {
        &mut self.state.totals
    }

    pub(crate) fn save(&self) -> Result<Vec<u8>> {
        state::encode(&self.state)
    }

    pub(crate) fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        let state: State = state::decode(bytes)?;
        if state.lanes.states.len() != self.network.lanes().len() {
            return Err(Error::new("the saved traffic is on another map"));
        }
        self.slots = state.fleet.iter().map(|(slot, vehicle)| (vehicle.id.clone(), slot)).collect();
        self.state = state;
        Ok(())
    }
}
