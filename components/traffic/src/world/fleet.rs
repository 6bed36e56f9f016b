//! The part of each vehicle that only departures, new roads and commands need.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Random, Text, Time};
use simbraid_roads::RoadId;

use crate::demand::Stop;
use crate::itinerary::Itinerary;

/// A vehicle's place in the [`Fleet`]. It passes to another vehicle when the trip is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Slot(u32);

impl Slot {
    /// No vehicle.
    pub(super) const NONE: Self = Self(u32::MAX);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Vehicle {
    pub(super) route: Arc<[RoadId]>,
    /// Where along the last road it arrives; infinite for the end.
    pub(super) finish: f32,
    /// Decides between equally good lanes.
    pub(super) taste: u32,
    /// Whether it has found no way round a closure, and ends its trip there.
    pub(super) resigned: bool,
    /// Whether it keeps to its route in a jam.
    pub(super) steadfast: bool,
    /// Whether it looks for a faster route from time to time.
    pub(super) informed: bool,
    pub(super) errands: Option<Box<Errands>>,
    pub(super) id: Text,
    /// Counts the trips in the order of their requests.
    pub(super) key: u64,
    pub(super) requested: Time,
    pub(super) departed: Option<Time>,
    /// When it was last found to wait behind a jam that clears from its front.
    pub(super) last_in_line: Option<Time>,
}

/// What some vehicles have to do on their way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Errands {
    /// The stops to come, each with the index of its road in the route.
    pub(super) stops: VecDeque<(u32, Stop)>,
    /// The indices in the route of other roads that any new route must pass.
    pub(super) waypoints: Vec<u32>,
    /// Roads that any new route keeps off, if it can.
    pub(super) avoided: Vec<RoadId>,
    /// What makes its route, piece by piece, if it has no destination.
    pub(super) roaming: Option<(Itinerary, Random)>,
}

impl Vehicle {
    #[inline]
    pub(super) fn next_stop(&self) -> Option<&(u32, Stop)> {
        self.errands.as_ref()?.stops.front()
    }

    #[inline]
    pub(super) fn roams(&self) -> bool {
        self.errands.as_ref().is_some_and(|errands| errands.roaming.is_some())
    }
}

/// The key and id of each slot's last vehicle. A copy is cheap, since it shares all pages that stay the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Roster(Vec<Arc<Vec<(u64, Text)>>>);

impl Roster {
    const PAGE: usize = 32;

    fn set(&mut self, slot: Slot, entry: (u64, Text)) {
        let (page, line) = (slot.index() / Self::PAGE, slot.index() % Self::PAGE);
        if page == self.0.len() {
            self.0.push(Arc::new(vec![Default::default(); Self::PAGE]));
        }
        Arc::make_mut(&mut self.0[page])[line] = entry;
    }

    #[inline]
    pub(super) fn get(&self, slot: Slot) -> &(u64, Text) {
        &self.0[slot.index() / Self::PAGE][slot.index() % Self::PAGE]
    }
}

/// The vehicles whose trips are not over.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Fleet {
    vehicles: Vec<Option<Vehicle>>,
    pub(super) roster: Roster,
    free: Vec<Slot>,
    /// Slots given up in this step. Others may still see their last vehicles in the next.
    released: Vec<Slot>,
}

impl Fleet {
    pub(super) fn add(&mut self, vehicle: Vehicle) -> Slot {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.vehicles.push(None);
            Slot(self.vehicles.len() as u32 - 1)
        });
        self.roster.set(slot, (vehicle.key, vehicle.id.clone()));
        self.vehicles[slot.index()] = Some(vehicle);
        slot
    }

    pub(super) fn remove(&mut self, slot: Slot) -> Vehicle {
        self.released.push(slot);
        self.vehicles[slot.index()].take().expect("a slot in use holds a vehicle")
    }

    /// Lets new vehicles take the slots that have been given up.
    pub(super) fn recycle(&mut self) {
        self.free.append(&mut self.released);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Slot, &Vehicle)> {
        (0..).map(Slot).zip(&self.vehicles).filter_map(|(slot, vehicle)| Some((slot, vehicle.as_ref()?)))
    }

    pub(super) fn len(&self) -> usize {
        self.vehicles.len() - self.free.len() - self.released.len()
    }
}

impl Index<Slot> for Fleet {
    type Output = Vehicle;

    #[inline]
    fn index(&self, slot: Slot) -> &Vehicle {
        self.vehicles[slot.index()].as_ref().expect("a slot in use holds a vehicle")
    }
}

impl IndexMut<Slot> for Fleet {
    fn index_mut(&mut self, slot: Slot) -> &mut Vehicle {
        self.vehicles[slot.index()].as_mut().expect("a slot in use holds a vehicle")
    }
}
