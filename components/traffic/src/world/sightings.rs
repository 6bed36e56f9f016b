//! The vehicles and signals as other components see them.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use simbraid_engine::Text;
use simbraid_roads::{Light, Network, Point, RoadId, SignalId};

use super::World;
use super::car::{Car, Status};
use super::fleet::{Roster, Slot};
use super::poses::{Body, Location};
use super::signals::Showing;
use crate::driver::STANDING;
use crate::vehicle_type::TypeId;

/// Fewer cars than this are not worth handing to another thread.
const CARS_PER_TASK: usize = 4096;

/// A vehicle on the network, or one that was put there from outside.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Sighting {
    slot: Slot,
    pub(crate) speed: f32,
    pub(crate) length: f32,
    pub(crate) width: f32,
    pub(crate) kind: Option<TypeId>,
    /// Its road, and the number of its lane.
    pub(crate) lane: Option<(RoadId, u8)>,
    pub(crate) whereabouts: Whereabouts,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Whereabouts {
    Network(Location),
    /// The middle of the body, and the heading.
    Given([f64; 2], f32),
}

impl Sighting {
    #[inline]
    pub(crate) fn body(&self, network: &Network) -> Body {
        match self.whereabouts {
            Whereabouts::Network(location) => location.body(network, self.length, self.width),
            Whereabouts::Given([x, y], heading) => {
                let half = Point::new(libm::cosf(heading).into(), libm::sinf(heading).into());
                Body::between(Point::new(x, y) + half, Point::new(x, y) - half, self.length, self.width)
            }
        }
    }

    pub(crate) fn location(&self) -> Option<&Location> {
        if let Whereabouts::Network(location) = &self.whereabouts { Some(location) } else { None }
    }
}

/// The vehicles at one instant. This is all that a step does for readers, who may never look.
pub(crate) struct Sightings {
    /// In the order of their lanes, in which it is quickest to work out where they are.
    pub(crate) vehicles: Vec<Sighting>,
    roster: Roster,
}

impl Sightings {
    /// The key and the id of a vehicle.
    #[inline]
    pub(crate) fn name(&self, vehicle: &Sighting) -> &(u64, Text) {
        self.roster.get(vehicle.slot)
    }

    /// The indices of the vehicles in the order of their keys. Keys that lie close are simply put in their places.
    pub(crate) fn by_key(&self) -> Vec<u32> {
        let keys: Vec<_> = self.vehicles.iter().map(|vehicle| self.name(vehicle).0).collect();
        let (low, high) = keys.iter().fold((u64::MAX, 0), |(low, high), &key| (low.min(key), high.max(key)));
        if keys.is_empty() || high - low > 8 * keys.len() as u64 {
            let mut indices: Vec<_> = (0..keys.len() as u32).collect();
            indices.sort_unstable_by_key(|&index| keys[index as usize]);
            return indices;
        }
        let mut places = vec![u32::MAX; (high - low + 1) as usize];
        keys.iter().zip(0..).for_each(|(key, index)| places[(key - low) as usize] = index);
        // The gaps come at random, so they are closed without a branch.
        let mut kept = 0;
        for place in 0..places.len() {
            let index = places[place];
            places[kept] = index;
            kept += usize::from(index != u32::MAX);
        }
        places.truncate(kept);
        places
    }
}

/// What a signal shows, and how many vehicles stand before it at green and at any other light.
pub(crate) struct SignalState {
    pub(crate) showing: Showing,
    pub(crate) standing: [u32; 2],
}

impl World {
    /// Of several ranks, only the first sees all.
    pub(crate) fn sightings(&self) -> Sightings {
        let (types, tracks) = (&self.types[..], &self.scene.roadway.tracks[..]);
        let sight = |car: &Car| Sighting {
            slot: car.slot,
            speed: car.speed,
            length: car.length,
            width: types[usize::from(car.kind.0)].width,
            kind: (car.status != Status::External).then_some(car.kind),
            lane: Some((tracks[car.lane.index()].road, tracks[car.lane.index()].number)),
            whereabouts: Whereabouts::Network(Location::of(car)),
        };
        let mut vehicles = Vec::with_capacity(self.on_network() + self.ledger.guests.len());
        for region in &self.regions[self.own_regions()] {
            vehicles.par_extend(region.cars.par_iter().with_min_len(CARS_PER_TASK).map(sight));
        }
        let others = self.spread.as_ref().map(|spread| spread.ranks.send_to_first::<Vec<Sighting>>(&vehicles));
        vehicles.extend(others.into_iter().flatten().flat_map(|(_, sightings)| sightings));
        if !self.ledger.guests.is_empty() {
            let placed: FxHashMap<_, _> =
                vehicles.extract_if(.., |one| one.kind.is_none()).map(|one| (one.slot, one.lane)).collect();
            vehicles.extend(self.ledger.guests.iter().map(|(slot, guest)| Sighting {
                slot: *slot,
                speed: guest.speed,
                length: guest.length,
                width: guest.width,
                kind: None,
                lane: placed.get(slot).copied().flatten(),
                whereabouts: Whereabouts::Given(guest.centre, guest.heading as f32),
            }));
        }
        Sightings { vehicles, roster: self.scene.fleet.roster.clone() }
    }

    pub(crate) fn showing(&self, signal: SignalId) -> Showing {
        self.ledger.signals.showing(signal)
    }

    /// Of several ranks, only the first counts all vehicles.
    pub(crate) fn signal_states(&self) -> Vec<SignalState> {
        let signals = || (0..self.scene.network.signals().len() as u32).map(SignalId);
        let mut counts: Vec<_> = signals().map(|signal| self.standing_at(signal)).collect();
        let others = self.spread.as_ref().map(|spread| spread.ranks.send_to_first::<Vec<[u32; 2]>>(&counts));
        for (_, more) in others.into_iter().flatten() {
            counts.iter_mut().zip(more).for_each(|(own, more)| *own = [own[0] + more[0], own[1] + more[1]]);
        }
        signals()
            .zip(counts)
            .map(|(signal, standing)| SignalState { showing: self.showing(signal), standing })
            .collect()
    }

    fn standing_at(&self, signal: SignalId) -> [u32; 2] {
        let (network, own) = (&self.scene.network, self.own_regions());
        let mut standing = [0; 2];
        for &link in &network[signal].links {
            let (region, indices) = self.on_lane(network[link].from);
            let cars = self.regions[region].cars[indices].iter().filter(|_| own.contains(&region));
            let is_shut = matches!(self.scene.roadway.gates[link.index()].light, Light::Red | Light::Yellow);
            let waiting = cars.filter(|car| car.speed < STANDING && car.links().first() == Some(&link));
            standing[usize::from(is_shut)] += waiting.count() as u32;
        }
        standing
    }
}
