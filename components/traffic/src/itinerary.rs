//! Trips without a destination, after GrooveNet's trip models. Their roads are chosen a few at a time.

use serde::{Deserialize, Serialize};
use simbraid_engine::Random;
use simbraid_roads::{Network, RoadId, Stage, Turn, VehicleClass};

use crate::routing::{Query, Router};

/// How many roads of a walk are chosen at once.
const ROADS_AHEAD: usize = 8;

/// How a vehicle roams.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Itinerary {
    /// A random turn at each junction.
    RandomWalk,
    /// A random walk until it is too far from home, then the fastest way back, and so on.
    Sightseeing {
        /// The road that it returns to.
        home: RoadId,
        /// The metres, in a straight line from the start of that road, at which it turns back.
        max_distance: f32,
    },
}

impl Itinerary {
    /// GrooveNet's default for how far a sightseer strays, in metres.
    pub const USUAL_DISTANCE: f32 = 1000.0;

    /// The next several roads after `from`; none only if there is no way on.
    pub fn extend(
        &mut self,
        network: &Network,
        router: &mut Router,
        mut from: Stage,
        class: VehicleClass,
        random: &mut Random,
    ) -> Vec<RoadId> {
        let mut roads = Vec::with_capacity(ROADS_AHEAD);
        while roads.len() < ROADS_AHEAD {
            if let Self::Sightseeing { home, max_distance } = *self
                && network.road_of(from) != home
                && let (here, there) = (network[network.road_of(from)].to, network[home].from)
                && network[here].position.distance(network[there].position) > max_distance.into()
                && let Some(back) = router.route(Query { from, to: home, class })
            {
                roads.extend(&back[1..]);
                break;
            }
            let Some(next) = random_turn(network, from, class, random) else { break };
            roads.push(network.road_of(next));
            from = next;
        }
        roads
    }
}

/// Any way on, evenly. U-turns are a last resort, but go before roads from which there is no way back.
fn random_turn(network: &Network, from: Stage, class: VehicleClass, random: &mut Random) -> Option<Stage> {
    let mut exits = Vec::new();
    for link in network.links_from(network.road_of(from)).filter(|&link| network[link].access.allows(class)) {
        let road = network.road_after(link);
        let drawbacks = (network.core_of(class).binary_search(&road).is_err(), network[link].turn == Turn::Around);
        exits.extend(network.stage_after(from, road).map(|stage| (drawbacks, stage)));
    }
    exits.sort_unstable();
    exits.dedup();
    let best = exits.chunk_by(|a, b| a.0 == b.0).next()?;
    Some(best[random.below(best.len() as u64) as usize].1)
}
