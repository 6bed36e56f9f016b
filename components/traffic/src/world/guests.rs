//! Vehicles whose positions come from outside. Each is put on the network anew in every step, where
//! the others follow it, give way to it and let it through.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Text, Time};
use simbraid_roads::{LaneId, LinkId, Path, Point, RoadMap, Turn};

use super::World;
use super::car::{Car, Status};
use super::fleet::{Slot, Vehicle};
use super::poses::{Body, Location};
use super::region::{Intent, Wish};
use super::spots::Spot;
use crate::vehicle_type::TypeId;

/// A vehicle further than this from the middle of any lane or link is off the road.
const ON_ROAD: f64 = 2.5;
/// A path that runs against a vehicle's heading counts as this much further away.
const WRONG_WAY: f64 = 2.0;
/// Junctions further off than this are not searched.
const JUNCTION_REACH: f64 = 80.0;

/// Where an outside vehicle is at the end of a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Guest {
    pub(crate) id: Text,
    /// The middle of its body.
    pub(crate) centre: [f64; 2],
    pub(crate) heading: f64,
    pub(crate) speed: f32,
    pub(crate) length: f32,
    pub(crate) width: f32,
}

impl Guest {
    /// The lane that it is on or has just left, how far along that it is, and its link if it is in a junction.
    pub(crate) fn locate(&self, map: &RoadMap) -> Option<(LaneId, f32, Option<LinkId>)> {
        let (network, centre) = (map.network(), Point::new(self.centre[0], self.centre[1]));
        let direction = Point::new(libm::cos(self.heading), libm::sin(self.heading));
        let fit = |path: &Path| {
            let (along, distance) = path.locate(centre);
            let alignment = (path.at(along + 0.5) - path.at(along - 0.5)).unit().dot(direction);
            (distance < ON_ROAD).then_some((distance + WRONG_WAY * (1.0 - alignment), along as f32))
        };
        let road = &network[map.nearest(centre)?.0];
        let near =
            [road.from, road.to].into_iter().filter(|&end| network[end].position.distance(centre) < JUNCTION_REACH);
        let on_links = near.flat_map(|end| network[end].links()).filter_map(|link| {
            let ((misfit, along), lane) = (fit(network.link_path(link))?, network[link].from);
            Some((misfit, lane, network[lane].length + along, Some(link)))
        });
        // Near the middle of a street, the nearest lane may be the oncoming one.
        let opposite = network[road.from].incoming().filter(|&lane| network[network[lane].road].from == road.to);
        let on_lanes = road
            .lanes()
            .chain(opposite)
            .filter_map(|lane| fit(network.lane_path(lane)).map(|(misfit, along)| (misfit, lane, along, None)));
        let (_, lane, along, link) = on_lanes.chain(on_links).min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some((lane, along, link))
    }
}

impl World {
    /// Takes the outside vehicles for the coming step. One with the id of a vehicle of our own is an error.
    pub(crate) fn host(&mut self, map: &RoadMap, guests: Vec<Guest>, now: Time) -> Result<(), Text> {
        let mut before: BTreeMap<_, _> = self.ledger.guests.drain(..).map(|(slot, guest)| (guest.id, slot)).collect();
        for guest in guests {
            let known = before.remove(&guest.id);
            if known.is_none() && self.slots.contains_key(&guest.id) {
                return Err(guest.id);
            }
            let slot = known.unwrap_or_else(|| self.admit_guest(&guest.id, None, now));
            self.placed_guests.extend(self.place(map, slot, &guest));
            self.ledger.guests.push((slot, guest));
        }
        for (id, slot) in before {
            self.scene.fleet.remove(slot);
            self.slots.remove(&id);
        }
        Ok(())
    }

    /// Has a vehicle lifted off the network in the coming step, if it is driving, and gives its key and its pose.
    pub(crate) fn give_away(&mut self, id: Text) -> Option<(u64, Guest)> {
        let slot = *self.slots.get(&id)?;
        self.gather();
        let spot = self.spots(|car| car.slot == slot && car.status == Status::Driving).pop();
        let spot = spot.filter(|spot| matches!(spot, Spot::Lane(..)))?;
        self.car_mut(spot).status = Status::Lifting;
        self.given_up.push(slot);
        let (car, width) = (self.car(spot), self.types[usize::from(self.car(spot).kind.0)].width);
        let Body { centre, direction, .. } = Location::of(car).body(&self.scene.network, car.length, width);
        let heading = libm::atan2(direction.y, direction.x);
        let guest = Guest { id, centre: [centre.x, centre.y], heading, speed: car.speed, length: car.length, width };
        Some((self.scene.fleet[slot].key, guest))
    }

    /// Shows a vehicle that was given away, until the next step takes the outside vehicles.
    pub(crate) fn keep_in_sight(&mut self, key: u64, guest: Guest, now: Time) {
        let slot = self.admit_guest(&guest.id, Some(key), now);
        self.ledger.guests.push((slot, guest));
    }

    pub(crate) fn has_guests(&self) -> bool {
        !self.ledger.guests.is_empty()
    }

    fn admit_guest(&mut self, id: &Text, key: Option<u64>, now: Time) -> Slot {
        let slot = self.scene.fleet.add(Vehicle {
            route: [].into(),
            finish: 0.0,
            taste: 0,
            resigned: false,
            steadfast: true,
            informed: false,
            errands: None,
            id: id.clone(),
            key: key.unwrap_or(self.ledger.totals.requested),
            requested: now,
            departed: Some(now),
            last_in_line: None,
        });
        self.ledger.totals.requested += 1;
        self.slots.insert(id.clone(), slot);
        slot
    }

    /// The car of a guest that is on a lane or in a junction.
    fn place(&self, map: &RoadMap, slot: Slot, guest: &Guest) -> Option<Car> {
        let (network, (lane, along, link)) = (map.network(), guest.locate(map)?);
        // Nobody knows where it will turn, so the others expect it to go straight on.
        let link = link.or_else(|| network[lane].links().min_by_key(|&link| network[link].turn != Turn::Straight));
        let mut car = Car::new(slot, (TypeId(0), &self.types[0]), Some(1.0), self.random);
        (car.lane, car.position, car.length) = (lane, along + guest.length / 2.0, guest.length);
        (car.speed, car.status, car.planned) = (guest.speed, Status::External, link.is_some().into());
        car.links[0] = link.unwrap_or(LinkId(0));
        if link.is_none() {
            car.position = car.position.min(network[lane].length);
        }
        Some(car)
    }

    /// Posts the guests to their regions, as if they had driven there.
    pub(super) fn post_guests(&mut self) {
        let view = self.scene.view();
        for car in self.placed_guests.drain(..) {
            let (mail, driver) = (&mut self.outboxes[0].mail[view.region_of(car.lane)], view.driver(&car));
            mail.cars.push(car);
            let front = car.position - view.tracks[car.lane.index()].length;
            // It takes the junction once it could no longer stop before it.
            if car.planned > 0 && front + driver.run_out(car.speed) > 0.0 {
                let passage = view.passage(&car, driver, 0, front);
                mail.wishes.push(Wish {
                    passage,
                    link: car.links[0],
                    intent: Intent::Force,
                    standing: 0.0,
                    places: u8::MAX,
                });
            }
        }
    }
}
