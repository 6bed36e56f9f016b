//! Picks the lanes and links that take a car along its route with the fewest, easiest changes.

use simbraid_engine::RandomKey;
use simbraid_roads::{LaneId, LinkId, MAX_LANES, Network, RoadId};

use super::lanes::Next;

/// How many roads ahead a driver plans.
const HORIZON: usize = 5;
/// A lane change on a road of this length counts double.
const CRAMPED: f32 = 100.0;

/// The effort of the rest of the route from each lane of a road.
type Efforts = [f32; MAX_LANES];

/// What a car in `lane` does at its end, and which way it should change lanes before that.
/// `route` starts with the lane's road. `taste` spreads drivers over equally good lanes.
pub(super) fn choose(network: &Network, route: &[RoadId], lane: LaneId, taste: RandomKey) -> (Next, i8) {
    let Some(&next_road) = route.get(1) else { return (Next::Arrive, 0) };
    let route = &route[..route.len().min(HORIZON)];
    let onward = on_entering(network, &route[1..]);
    let effort = |link: &LinkId| onward[usize::from(network[network[*link].to].number)] + 0.01 * liking(taste, link.0);
    let links = network[lane].links().filter(|&link| network.road_after(link) == next_road);
    let next = links.min_by(|a, b| effort(a).total_cmp(&effort(b))).map_or(Next::ChangeLane, Next::Link);
    if network[route[0]].lanes().len() == 1 {
        return (next, 0);
    }
    let own = usize::from(network[lane].number);
    let (best, _) = best_lane(network, route[0], own, &on_leaving(network, route, &onward));
    (next, best.cmp(&own) as i8)
}

/// A driver's pick of those `lanes` of the route's first road that need no change on it.
pub(super) fn starting_lane(
    network: &Network,
    route: &[RoadId],
    lanes: impl Iterator<Item = LaneId>,
    taste: RandomKey,
) -> Option<LaneId> {
    let suitable = lanes.filter(|&lane| choose(network, route, lane, taste).1 == 0);
    suitable.min_by_key(|lane| liking(taste, lane.0).to_bits())
}

fn liking(taste: RandomKey, choice: u32) -> f32 {
    taste.numbered(choice.into()).stream().uniform() as f32
}

fn on_entering(network: &Network, route: &[RoadId]) -> Efforts {
    let lanes = network[route[0]].lanes().len();
    let mut efforts = [0.0; MAX_LANES];
    if route.len() > 1 && lanes > 1 {
        let leaving = on_leaving(network, route, &on_entering(network, &route[1..]));
        for (lane, effort) in efforts[..lanes].iter_mut().enumerate() {
            // A change put off to a later road counts a little more, so drivers prepare early.
            *effort = 1.1 * best_lane(network, route[0], lane, &leaving).1;
        }
    }
    efforts
}

fn on_leaving(network: &Network, route: &[RoadId], onward: &Efforts) -> Efforts {
    let mut efforts = [f32::INFINITY; MAX_LANES];
    for link in network.links_from(route[0]).filter(|&link| network.road_after(link) == route[1]) {
        let [from, to] = [network[link].from, network[link].to].map(|lane| network[lane].number);
        let effort = &mut efforts[usize::from(from)];
        *effort = effort.min(onward[usize::from(to)]);
    }
    efforts
}

/// The lane to leave `road` by, from lane `own`, with the effort of getting there and going on.
fn best_lane(network: &Network, road: RoadId, own: usize, leaving: &Efforts) -> (usize, f32) {
    let change = 1.0 + CRAMPED / network[road].length;
    let lanes = 0..network[road].lanes().len();
    let efforts = lanes.map(|lane| (lane, leaving[lane] + change * lane.abs_diff(own) as f32));
    efforts.fold((own, leaving[own]), |best, other| if other.1 < best.1 { other } else { best })
}
