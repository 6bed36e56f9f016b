//! Carries out commands to single vehicles and to signals.

use rustc_hash::FxHashMap;
use simbraid_engine::{Error, Result, Text, Time};
use simbraid_roads::{RoadId, SignalId};

use super::World;
use super::car::{Status, own_top_speed};
use super::spots::Spot;
use crate::demand::Stop;

/// What a vehicle is told. `None` lifts an earlier order of the kind.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Order {
    Speed(Option<f32>),
    /// To go no faster than this in the next step, however hard it has to brake.
    Brake(f32),
    Lane(Option<u8>),
    /// To pass these roads, and end its trip on the last.
    Route(Vec<RoadId>),
    /// To keep off these roads too, where there is another way; with none, off no roads.
    Avoid(Vec<RoadId>),
    /// To halt for some seconds: on a road, perhaps at a position along it, or else as soon as it can.
    Stop(Option<(RoadId, Option<f32>)>, f32),
}

impl World {
    /// Carries out orders to vehicles by their ids. Those to vehicles that are not under way are counted.
    pub(crate) fn give_orders(&mut self, orders: Vec<(Text, Order)>) -> Result<()> {
        self.gather();
        let mut spots: FxHashMap<_, _> =
            orders.iter().filter_map(|order| Some((*self.slots.get(&order.0)?, None))).collect();
        for spot in self.spots(|car| spots.contains_key(&car.slot)) {
            spots.insert(self.car(spot).slot, Some(spot));
        }
        for (id, order) in orders {
            match self.slots.get(&id).and_then(|slot| spots[slot]) {
                Some(spot) => self.give_order(spot, order).map_err(|error| error.context(format!("vehicle `{id}`")))?,
                None => self.ledger.totals.commands_to_departed += 1,
            }
        }
        Ok(())
    }

    fn give_order(&mut self, spot: Spot, order: Order) -> Result<()> {
        let own = own_top_speed(&self.types[usize::from(self.car(spot).kind.0)], self.car(spot).speed_factor);
        match order {
            Order::Speed(speed) => self.car_mut(spot).top_speed = speed.map_or(own, |speed| speed.min(own)),
            Order::Brake(speed) => self.car_mut(spot).cap = speed.min(self.car(spot).cap),
            Order::Lane(lane) => self.car_mut(spot).pinned = lane,
            Order::Route(roads) => _ = self.send_through(spot, &roads, true)?,
            Order::Avoid(roads) => self.avoid(spot, roads),
            Order::Stop(place, duration) => self.add_stop(spot, place, duration)?,
        }
        Ok(())
    }

    fn avoid(&mut self, spot: Spot, roads: Vec<RoadId>) {
        let car = *self.car(spot);
        let vehicle = &mut self.scene.fleet[car.slot];
        let is_affected = vehicle.route[car.leg as usize..].iter().any(|road| roads.contains(road));
        let avoided = &mut vehicle.errands.get_or_insert_default().avoided;
        if roads.is_empty() {
            avoided.clear();
        }
        avoided.extend(roads);
        avoided.sort_unstable();
        avoided.dedup();
        if is_affected {
            self.reroute(&[spot]);
        }
    }

    fn add_stop(&mut self, spot: Spot, place: Option<(RoadId, Option<f32>)>, duration: f32) -> Result<()> {
        let (car, network) = (*self.car(spot), self.scene.network.clone());
        let (driver, route) =
            (self.scene.drivers[usize::from(car.kind.0)].clone(), self.scene.fleet[car.slot].route.clone());
        let committed = car.leg + u32::from(car.held);
        let soonest = if car.held == 0 { car.position + driver.stopping_distance(car.speed) } else { car.length };
        let (road, position) =
            place.map_or((route[committed as usize], soonest), |(road, at)| (road, at.unwrap_or(f32::INFINITY)));
        if self.is_closed(road) && road != route[committed as usize] {
            self.log_skip(&car, road);
            return Ok(());
        }
        let is_passed = car.held == 0 && matches!(spot, Spot::Lane(..)) && position < car.position;
        let round = (is_passed && road == route[committed as usize])
            .then(|| self.way_round(&route[..=committed as usize], driver.class))
            .flatten();
        let leg = match (round, (committed..route.len() as u32).find(|&leg| route[leg as usize] == road)) {
            (Some(round), _) => {
                let leg = self.send_through(spot, &[round, road], false)?;
                self.scene.fleet[car.slot].errands.get_or_insert_default().waypoints.push(committed + 1);
                leg
            }
            (None, Some(leg)) => leg,
            (None, None) => self.send_through(spot, &[road], false)?,
        };
        let open = network[road].lanes().find(|&lane| network[lane].access.allows(driver.class));
        let own = (place.is_none() && matches!(spot, Spot::Lane(..)))
            .then(|| car.links[..car.held.into()].last().map_or(car.lane, |&link| network[link].to));
        let lane = own.or(open).ok_or_else(|| Error::new(format!("road `{}` is closed to it", network[road].id)))?;
        let position = position.min(network[lane].length);
        let stops = &mut self.scene.fleet[car.slot].errands.get_or_insert_default().stops;
        // The stop at which it stands now stays the first.
        let standing = usize::from(car.status != Status::Driving || matches!(spot, Spot::Parked(_)));
        let index = stops.iter().take_while(|stop| (stop.0, stop.1.range[1]) <= (leg, position)).count().max(standing);
        let range = [position - car.length, position];
        let stop = Stop { lane, range, duration, until: None, parking: false, lap_start: 0 };
        stops.insert(index.min(stops.len()), (leg, stop));
        self.replan(spot);
        Ok(())
    }

    /// Shows a `phase` from `now`, for some seconds or until the next command; without one, the plan goes on.
    pub(crate) fn set_phase(&mut self, signal: SignalId, phase: Option<usize>, seconds: f64, now: Time) {
        let showing = (phase, now.seconds(), now.seconds() + seconds);
        self.ledger.signals.command(&self.scene.network, &mut self.scene.roadway.gates, signal, showing);
    }
}
