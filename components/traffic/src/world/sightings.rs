//! The vehicles and signals as other components see them.

use simbraid_engine::Text;
use simbraid_roads::{Light, Network, Point, SignalId};

use super::World;
use super::car::Status;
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

/// The vehicles, in the order of their keys.
pub(crate) struct Sightings {
    pub(crate) keys: Vec<u64>,
    pub(crate) ids: Vec<Text>,
    pub(crate) vehicles: Vec<Sighting>,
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
            (car.slot, Sighting { speed: car.speed, length: car.length, width, kind: Some(car.kind), whereabouts })
        });
        let guests = self.ledger.guests.iter().map(|(slot, guest)| {
            let whereabouts = Whereabouts::Given(guest.centre, guest.heading as f32);
            (*slot, Sighting { speed: guest.speed, length: guest.length, width: guest.width, kind: None, whereabouts })
        });
        let mut unsorted = Vec::with_capacity(self.on_network() + self.ledger.guests.len());
        own.chain(guests).for_each(|sighting| unsorted.push(sighting));
        let mut order: Vec<_> = unsorted.iter().zip(0_u32..).map(|(one, index)| (fleet[one.0].key, index)).collect();
        order.sort_unstable_by_key(|one| one.0);
        let sorted = || order.iter().map(|one| &unsorted[one.1 as usize]);
        Sightings {
            keys: order.iter().map(|one| one.0).collect(),
            ids: sorted().map(|one| fleet[one.0].id.clone()).collect(),
            vehicles: sorted().map(|one| one.1).collect(),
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
