//! What people at the kerb see of the traffic.

use simbraid_roads::{LaneId, LinkId, SignalId};

use super::World;
use crate::driver::STANDING;
use crate::walking::Street;

impl Street for World {
    fn phase(&self, signal: SignalId) -> usize {
        self.showing(signal).phase
    }

    fn is_busy(&self, id: LinkId, seconds: f64) -> bool {
        let network = &self.scene.network;
        let (link, line) = (&network[id], network[network[id].from].length);
        let mut passages = self.scene.snapshot.passages(link.junction).iter();
        let mut coming = self.cars_on(link.from).iter().filter(|car| car.links().first() == Some(&id));
        passages.any(|passage| passage.speed >= STANDING && passage.link(network) == id)
            || coming.any(|car| car.speed >= STANDING && line - car.position < car.speed * seconds as f32)
    }

    fn has(&self, lane: LaneId) -> bool {
        // A state from more ranks has more regions, until its first step. Every rank has all cars until then.
        let ranks = self.spread.as_ref().map(|spread| &spread.ranks);
        ranks.is_none_or(|ranks| self.scene.view().region_of(lane) % ranks.size() == ranks.rank())
    }
}
