//! The part of each vehicle that only departures, junctions and commands need.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};
use simbraid_engine::{RandomKey, Text, Time};
use simbraid_roads::{LaneId, RoadId};

/// A vehicle's place in the [`Fleet`]. It passes to another vehicle when the trip is over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Slot(u32);

impl Slot {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a vehicle's [`Car`](super::lanes::Car) is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Place {
    /// Off the network, until there is room on this road.
    Waiting(RoadId),
    Lane(LaneId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Vehicle {
    pub(super) id: Text,
    /// Counts the trips in the order of their requests.
    pub(super) key: u64,
    pub(super) place: Place,
    pub(super) route: Vec<RoadId>,
    /// The index in the route of the road to which the car's passages bring it.
    pub(super) leg: usize,
    /// Decides between equally good lanes.
    pub(super) taste: RandomKey,
    pub(super) requested: Time,
    pub(super) departed: Option<Time>,
}

impl Vehicle {
    pub(super) fn destination(&self) -> RoadId {
        self.route[self.route.len() - 1]
    }

    /// The road whose end it has yet to be let through, and those after it.
    pub(super) fn ahead(&self) -> &[RoadId] {
        &self.route[self.leg..]
    }
}

/// The vehicles whose trips are not over.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Fleet {
    vehicles: Vec<Option<Vehicle>>,
    free: Vec<Slot>,
}

impl Fleet {
    pub(super) fn add(&mut self, vehicle: Vehicle) -> Slot {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.vehicles.push(None);
            Slot(self.vehicles.len() as u32 - 1)
        });
        self.vehicles[slot.index()] = Some(vehicle);
        slot
    }

    pub(super) fn remove(&mut self, slot: Slot) -> Vehicle {
        self.free.push(slot);
        self.vehicles[slot.index()].take().expect("a slot in use holds a vehicle")
    }

    pub(super) fn get(&self, slot: Slot) -> Option<&Vehicle> {
        self.vehicles[slot.index()].as_ref()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Slot, &Vehicle)> {
        (0..).map(Slot).zip(&self.vehicles).filter_map(|(slot, vehicle)| Some((slot, vehicle.as_ref()?)))
    }

    pub(super) fn len(&self) -> usize {
        self.vehicles.len() - self.free.len()
    }

    /// One more than the highest slot that has been used.
    pub(super) fn capacity(&self) -> usize {
        self.vehicles.len()
    }
}

impl Index<Slot> for Fleet {
    type Output = Vehicle;

    fn index(&self, slot: Slot) -> &Vehicle {
        self.get(slot).expect("a slot in use holds a vehicle")
    }
}

impl IndexMut<Slot> for Fleet {
    fn index_mut(&mut self, slot: Slot) -> &mut Vehicle {
        self.vehicles[slot.index()].as_mut().expect("a slot in use holds a vehicle")
    }
}
