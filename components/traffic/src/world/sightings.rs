//! The vehicles and signals as other components see them.

use rustc_hash::FxHashMap;
use simbraid_engine::Text;
use simbraid_roads::{Light, Network, Point, RoadId, SignalId};

use super::World;
use super::car::Status;
use super::fleet::Slot;
use super::poses::{Body, Location};
use super::signals::Showing;
use crate::driver::STANDING;
use crate::vehicle_type::TypeId;

/// A vehicle on the network, or one that was put there from outside.
#[derive(Clone, Copy)]
pub(crate) struct Sighting {
    pub(crate) speed: f32,
    pub(crate) length: f32,
    pub(crate) width: f32,
    pub(crate) kind: Option<TypeId>,
    /// Its road, and the number of its lane.
    pub(crate) lane: Option<(RoadId, u8)>,
    pub(crate) whereabouts: Whereabouts,
}

#[derive(Clone, Copy)]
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

pub(crate) struct Sightings {
    /// In the order of their lanes, in which it is quickest to work out where they are.
    pub(crate) vehicles: Vec<Sighting>,
    /// These three are in the order of the keys.
    pub(crate) keys: Vec<u64>,
    pub(crate) ids: Vec<Text>,
    pub(crate) indices: Vec<u32>,
}

/// What a signal shows, and how many vehicles stand before it at green and at any other light.
pub(crate) struct SignalState {
    pub(crate) showing: Showing,
    pub(crate) standing: [u32; 2],
}

impl World {
    pub(crate) fn sightings(&self) -> Sightings {
        let fleet = &self.scene.fleet;
        let cars = self.regions.iter().flat_map(|region| &region.cars).filter(|car| car.status != Status::External);
        let own = cars.map(|car| {
            let (width, whereabouts) =
                (self.types[usize::from(car.kind.0)].width, Whereabouts::Network(Location::of(car)));
            let track = &self.scene.roadway.tracks[car.lane.index()];
            let lane = Some((track.road, track.number));
            (
                car.slot,
                Sighting { speed: car.speed, length: car.length, width, kind: Some(car.kind), lane, whereabouts },
            )
        });
        let everyone = self.regions.iter().filter(|_| !self.ledger.guests.is_empty()).flat_map(|region| &region.cars);
        let placed: FxHashMap<_, _> = everyone
            .filter(|car| car.status == Status::External)
            .map(|car| (car.slot, &self.scene.roadway.tracks[car.lane.index()]))
            .collect();
        let guests = self.ledger.guests.iter().map(|(slot, guest)| {
            let whereabouts = Whereabouts::Given(guest.centre, guest.heading as f32);
            (
                *slot,
                Sighting {
                    speed: guest.speed,
                    length: guest.length,
                    width: guest.width,
                    kind: None,
                    lane: placed.get(slot).map(|track| (track.road, track.number)),
                    whereabouts,
                },
            )
        });
        let count = self.on_network() + self.ledger.guests.len();
        let (mut vehicles, mut order) = (Vec::with_capacity(count), Vec::with_capacity(count));
        own.chain(guests).for_each(|(slot, sighting)| {
            order.push((fleet[slot].key, vehicles.len() as u32, slot));
            vehicles.push(sighting);
        });
        let order = by_key(order);
        Sightings {
            vehicles,
            keys: order.iter().map(|one| one.0).collect(),
            ids: order.iter().map(|one| fleet[one.2].id.clone()).collect(),
            indices: order.iter().map(|one| one.1).collect(),
        }
    }

    pub(crate) fn showing(&self, signal: SignalId) -> Showing {
        self.ledger.signals.showing(signal)
    }

    pub(crate) fn signal_state(&self, signal: SignalId) -> SignalState {
        let network = &self.scene.network;
        let mut standing = [0; 2];
        for &link in &network[signal].links {
            let cars = self.cars_on(network[link].from).iter();
            let is_shut = matches!(self.scene.roadway.gates[link.index()].light, Light::Red | Light::Yellow);
            let waiting = cars.filter(|car| car.speed < STANDING && car.links().first() == Some(&link));
            standing[usize::from(is_shut)] += waiting.count() as u32;
        }
        SignalState { showing: self.showing(signal), standing }
    }
}

/// Sorts by the first field, which is different for each. Keys that lie close are simply put in their places.
fn by_key(mut items: Vec<(u64, u32, Slot)>) -> Vec<(u64, u32, Slot)> {
    let (low, high) = items.iter().fold((u64::MAX, 0), |(low, high), item| (low.min(item.0), high.max(item.0)));
    if items.is_empty() || high - low > 8 * items.len() as u64 {
        items.sort_unstable_by_key(|item| item.0);
        return items;
    }
    let mut places = vec![u32::MAX; (high - low + 1) as usize];
    items.iter().zip(0..).for_each(|(item, index)| places[(item.0 - low) as usize] = index);
    let mut sorted = Vec::with_capacity(items.len());
    sorted.extend(places.iter().filter_map(|&index| items.get(index as usize)));
    sorted
}
