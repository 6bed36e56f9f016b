//! New routes for vehicles under way, and the current travel times that they go by.

use simbraid_engine::{Error, Result, Time};
use simbraid_roads::{Network, RoadId, VehicleClass};

use super::World;
use super::car::Car;
use super::spots::Spot;
use crate::routing::Query;

/// The seconds between two samples of the roads' speeds, and the mean age of the samples in their average.
pub(super) const SAMPLE_PERIOD: f64 = 5.0;
const MEMORY: f32 = 90.0;
/// The seconds between two updates of the times that routes go by.
pub(super) const UPDATE_PERIOD: f64 = 20.0;
/// No road counts as slower than this.
const CRAWL: f32 = 0.1;
/// A roaming vehicle remembers this many of the roads behind it, for turn restrictions.
const HISTORY: usize = 8;

/// A route that is being found, target by target.
pub(super) struct Journey {
    pub(super) route: Vec<RoadId>,
    targets: Vec<RoadId>,
    /// The index in the route of each target reached so far.
    pub(super) legs: Vec<u32>,
    class: VehicleClass,
    avoided: Vec<RoadId>,
}

impl Journey {
    pub(super) fn new(behind: &[RoadId], targets: &[RoadId], class: VehicleClass) -> Self {
        Self { route: behind.to_vec(), targets: targets.to_vec(), legs: Vec::new(), class, avoided: Vec::new() }
    }

    /// Fails if a target could not be reached.
    pub(super) fn check(&self, network: &Network) -> Result<()> {
        let Some(&target) = self.targets.get(self.legs.len()) else { return Ok(()) };
        let (from, to) = (&network[self.route[self.route.len() - 1]].id, &network[target].id);
        Err(Error::new(format!("no route leads from road `{from}` to road `{to}`")).help(
            "choose roads that are `connected` and open to the vehicle: near a map's edge, some lead only in or out",
        ))
    }
}

impl World {
    /// Takes each journey through its targets, as far as there is a way.
    pub(super) fn complete(&mut self, journeys: &mut [Journey]) {
        for round in 0.. {
            let mut open: Vec<_> =
                journeys.iter_mut().filter(|one| one.legs.len() == round && one.targets.len() > round).collect();
            if open.is_empty() {
                return;
            }
            let network = &self.scene.network;
            let query = |one: &Journey| Query {
                from: network.stage_at_end_of(&one.route),
                to: one.targets[round],
                class: one.class,
            };
            let queries: Vec<_> = open.iter().map(|one| query(one)).collect();
            for ((journey, mut piece), query) in open.iter_mut().zip(self.routes(&queries)).zip(queries) {
                if piece.iter().flatten().skip(1).any(|road| journey.avoided.binary_search(road).is_ok()) {
                    piece = self.router.route_avoiding(query, &journey.avoided);
                }
                if let Some(piece) = piece {
                    journey.route.extend(&piece[1..]);
                    journey.legs.push(journey.route.len() as u32 - 1);
                }
            }
        }
    }

    /// Each rank finds its share of them, if there are many.
    fn routes(&mut self, queries: &[Query]) -> Vec<Option<Vec<RoadId>>> {
        const WORTH_SHARING: usize = 16;
        let Some(ranks) = self.spread.as_ref().map(|spread| &spread.ranks).filter(|_| queries.len() >= WORTH_SHARING)
        else {
            return self.router.routes(queries);
        };
        let [first, end] = [ranks.rank(), ranks.rank() + 1].map(|rank| queries.len() * rank / ranks.size());
        let own = self.router.routes(&queries[first..end]);
        let mut shares = ranks.share(&own);
        shares.insert(ranks.rank(), (ranks.rank(), own));
        shares.into_iter().flat_map(|(_, routes)| routes).collect()
    }

    /// The road after the last of `behind` by which the way back to that is the shortest, if there is any.
    pub(super) fn way_round(&mut self, behind: &[RoadId], class: VehicleClass) -> Option<RoadId> {
        let network = &self.scene.network;
        let (stage, to) = (network.stage_at_end_of(behind), behind[behind.len() - 1]);
        let exits = network.links_from(to).filter(|&link| network[link].access.allows(class));
        let stages = exits.filter_map(|link| network.stage_after(stage, network.road_after(link)));
        let queries: Vec<_> = stages.map(|from| Query { from, to, class }).collect();
        let length = |route: &[RoadId]| route.iter().map(|&road| network[road].length).sum::<f32>();
        let laps = self.router.routes(&queries).into_iter().flatten();
        laps.min_by(|a, b| length(a).total_cmp(&length(b))).map(|lap| lap[0])
    }

    /// The indices in a car's route of what it still has to pass, beyond the roads that it is committed to.
    fn duties(&self, car: &Car) -> Vec<u32> {
        let (vehicle, from) = (&self.scene.fleet[car.slot], car.leg + u32::from(car.held));
        let errands = vehicle
            .errands
            .iter()
            .flat_map(|it| it.stops.iter().map(|stop| stop.0).chain(it.waypoints.iter().copied()));
        let mut duties: Vec<_> = errands.chain([vehicle.route.len() as u32 - 1]).filter(|&leg| leg > from).collect();
        duties.sort_unstable();
        duties.dedup();
        duties
    }

    /// A car's journey from the roads that it is committed to, and then `first`, through its `duties`.
    fn journey(&self, car: &Car, first: &[RoadId], duties: &[u32]) -> Journey {
        let route = &self.scene.fleet[car.slot].route;
        let targets: Vec<_> = first.iter().copied().chain(duties.iter().map(|&leg| route[leg as usize])).collect();
        let committed = &route[..=car.leg as usize + usize::from(car.held)];
        let avoided = self.scene.fleet[car.slot].errands.as_ref().map(|it| it.avoided.clone()).unwrap_or_default();
        Journey { avoided, ..Journey::new(committed, &targets, self.types[usize::from(car.kind.0)].class) }
    }

    /// Makes a finished journey, whose last targets were the `duties`, a car's route. Tells whether that is a change.
    fn adopt(&mut self, spot: Spot, journey: &Journey, duties: &[u32]) -> bool {
        let car = *self.car(spot);
        let vehicle = &mut self.scene.fleet[car.slot];
        if journey.legs.len() < journey.targets.len() || *vehicle.route == *journey.route {
            return false;
        }
        let legs = &journey.legs[journey.legs.len() - duties.len()..];
        if let Some(errands) = &mut vehicle.errands {
            let due = errands.stops.iter_mut().map(|stop| &mut stop.0).chain(&mut errands.waypoints);
            for leg in due.filter(|leg| **leg > car.leg + u32::from(car.held)) {
                *leg = duties.binary_search(leg).map_or(*leg, |index| legs[index]);
            }
        }
        (vehicle.route, vehicle.resigned) = (journey.route[..].into(), false);
        self.replan(spot);
        true
    }

    /// Leaves out the fewest of a car's next duties that give it an open way to the one after them.
    pub(super) fn skip_cut_off(&mut self, spot: Spot) {
        let car = *self.car(spot);
        let duties = self.duties(&car);
        for count in 1..duties.len() {
            let mut next = [self.journey(&car, &[], &duties[count..=count])];
            let committed = next[0].route.len();
            self.complete(&mut next);
            if !next[0].legs.is_empty() && !next[0].route[committed..].iter().any(|&road| self.is_closed(road)) {
                self.skip(&car, &duties[..count]);
                return self.reroute(&[spot]);
            }
        }
    }

    /// Gives each car the fastest route as things stand, without its stops and places to pass on closed roads.
    pub(super) fn reroute(&mut self, spots: &[Spot]) {
        for &spot in spots {
            let car = *self.car(spot);
            let vehicle = &self.scene.fleet[car.slot];
            if self.scene.roadway.has_closures && vehicle.errands.is_some() {
                let mut closed = self.duties(&car);
                closed.pop();
                closed.retain(|&leg| self.is_closed(vehicle.route[leg as usize]));
                self.skip(&car, &closed);
            }
        }
        let duties: Vec<_> = spots.iter().map(|&spot| self.duties(self.car(spot))).collect();
        let mut journeys: Vec<_> =
            spots.iter().zip(&duties).map(|(&spot, duties)| self.journey(self.car(spot), &[], duties)).collect();
        self.complete(&mut journeys);
        for ((&spot, journey), duties) in spots.iter().zip(&journeys).zip(&duties) {
            self.ledger.totals.rerouted += u64::from(self.adopt(spot, journey, duties));
        }
    }

    /// Sends a car on by the `next` road, and tells whether it has a way from there.
    pub(super) fn reroute_by(&mut self, spot: Spot, next: RoadId) -> bool {
        let duties = self.duties(self.car(spot));
        let mut journey = [self.journey(self.car(spot), &[], &duties)];
        let network = &self.scene.network;
        if duties.is_empty() || network.stage_after(network.stage_at_end_of(&journey[0].route), next).is_none() {
            return false;
        }
        journey[0].route.push(next);
        self.complete(&mut journey);
        self.adopt(spot, &journey[0], &duties)
    }

    /// Sends a car through `roads`, and then on its way or, if `instead`, no further. Gives the index of the last in its route.
    pub(super) fn send_through(&mut self, spot: Spot, roads: &[RoadId], instead: bool) -> Result<u32> {
        let car = *self.car(spot);
        let mut duties = self.duties(&car);
        if instead {
            duties.clear();
        } else if duties.is_empty() {
            duties.push(car.leg + u32::from(car.held));
        }
        let mut journey = [self.journey(&car, roads, &duties)];
        self.complete(&mut journey);
        let [journey] = journey;
        journey.check(&self.scene.network)?;
        let vehicle = &mut self.scene.fleet[car.slot];
        if instead {
            let errands = vehicle.errands.get_or_insert_default();
            errands.stops.retain(|stop| stop.0 <= car.leg + u32::from(car.held));
            (errands.waypoints, errands.roaming, vehicle.finish) = (journey.legs.clone(), None, f32::INFINITY);
        }
        self.adopt(spot, &journey, &duties);
        Ok(journey.legs[roads.len() - 1])
    }

    /// Adds roads to the route of a roaming car, and returns how many it has forgotten behind it.
    pub(super) fn extend_route(&mut self, car: &Car) -> u32 {
        let (vehicle, network) = (&mut self.scene.fleet[car.slot], &self.scene.network);
        let Some(errands) = &mut vehicle.errands else { return 0 };
        let Some((itinerary, random)) = &mut errands.roaming else { return 0 };
        let (from, class) = (network.stage_at_end_of(&vehicle.route), self.types[usize::from(car.kind.0)].class);
        let more = itinerary.extend(network, &mut self.router, from, class, random);
        let forgotten = car.leg.saturating_sub(HISTORY as u32);
        vehicle.route = vehicle.route[forgotten as usize..].iter().chain(&more).copied().collect();
        errands.stops.iter_mut().for_each(|stop| stop.0 -= forgotten);
        errands.waypoints.iter_mut().for_each(|leg| *leg = leg.saturating_sub(forgotten));
        if more.is_empty() {
            errands.roaming = None;
        }
        forgotten
    }

    /// Makes routes go by the current travel times from now on.
    pub(crate) fn watch_travel_times(&mut self) {
        if self.ledger.mean_speeds.is_empty() {
            self.ledger.mean_speeds.extend(self.scene.network.roads().iter().map(|road| road.speed));
        }
    }

    /// Moves each road's mean speed towards the present one, in which an empty lane counts as one car at the limit.
    pub(super) fn sample_speeds(&mut self) {
        let (network, tracks) = (&self.scene.network, &self.scene.roadway.tracks);
        let means = &mut self.ledger.mean_speeds;
        let mut cars = self.regions.iter().flat_map(|region| &region.cars).peekable();
        for (road, mean) in network.roads().iter().zip(means) {
            let (mut sum, mut count) = (0.0, 0.0);
            for lane in road.lanes() {
                let (before, track) = (count, &tracks[lane.index()]);
                for car in std::iter::from_fn(|| cars.next_if(|car| car.lane == lane))
                    .filter(|car| car.position <= track.length)
                {
                    (sum, count) = (sum + car.speed, count + 1.0);
                }
                if count == before {
                    (sum, count) = (sum + tracks[road.lanes().next_back().unwrap_or(lane).index()].limit, count + 1.0);
                }
            }
            *mean += ((sum / count).max(CRAWL) - *mean) * SAMPLE_PERIOD as f32 / MEMORY;
        }
    }

    /// Reroutes the informed drivers whose turn has come since the last update.
    pub(super) fn reroute_informed(&mut self, now: Time) {
        let Some(rerouting) = self.settings.rerouting else { return };
        let is_due = |car: &Car| {
            let vehicle = &self.scene.fleet[car.slot];
            let age = (now - vehicle.requested).seconds();
            let every = rerouting.every.seconds();
            vehicle.informed && !vehicle.roams() && age >= every && age % every < UPDATE_PERIOD
        };
        self.reroute(&self.spots(is_due));
    }
}
