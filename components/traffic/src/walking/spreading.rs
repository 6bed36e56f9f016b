//! People on several ranks. Each is on the rank that has the junction ahead, which alone sees the cars that come to it.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Time};
use simbraid_roads::LinkId;

use super::{Arrival, Crowd, Sighting, Street, Walker, Walkers};
use crate::demand::Walk;

/// What moving some people leaves for all ranks to know.
#[derive(Default, Serialize, Deserialize)]
struct Moved {
    arrivals: Vec<Arrival>,
    held: Vec<LinkId>,
    /// Those who have come to a border, with the seconds that they have left of the step.
    leaving: Vec<(Walker, f64)>,
}

impl Walkers {
    /// Sends people on their way, and gives those who have none, with the reason.
    pub fn add_all(&mut self, walks: Vec<Walk>, street: &impl Street) -> Vec<(Walk, Error)> {
        let plan = |walk: &Walk| street.has(self.network[walk.from.0].lane(0)).then(|| self.plan(walk));
        let planned: Vec<_> = walks.iter().map(plan).collect();
        let mut lost: Vec<usize> = (0..walks.len()).filter(|&walk| matches!(planned[walk], Some(Err(_)))).collect();
        if let Some(ranks) = self.ranks.as_ref().filter(|_| !walks.is_empty()) {
            lost.extend(ranks.share::<Vec<usize>>(&lost).into_iter().flat_map(|(_, lost)| lost));
            lost.sort_unstable();
        }
        let mut refused = Vec::new();
        for (number, (walk, planned)) in walks.into_iter().zip(planned).enumerate() {
            match planned.or_else(|| lost.binary_search(&number).is_ok().then(|| self.plan(&walk))).transpose() {
                Ok(walker) => self.enrol(walker),
                Err(error) => refused.push((walk, error)),
            }
        }
        refused
    }

    /// Moves everyone from `now` to `until`, and gives the walks that end.
    pub fn step(&mut self, now: Time, until: Time, street: &impl Street) -> Vec<Arrival> {
        self.crowd.held.clear();
        if self.is_empty() {
            return Vec::new();
        }
        let (seconds, mut moved, mut arrivals) = ((until - now).seconds(), Moved::default(), Vec::new());
        let mut walkers = std::mem::take(&mut self.crowd.walkers);
        let go = |walker: &mut Walker, left: f64, moved: &mut Moved| {
            match walker.advance(until, (left, seconds), self.pavements(), street) {
                Some(left) => moved.leaving.push((walker.clone(), left)),
                None if walker.stages.is_empty() => moved.arrivals.push(walker.arrival()),
                None => {
                    moved.held.extend(walker.claim(self.pavements(), street).into_iter().flat_map(|one| &one.cuts));
                    return true;
                }
            }
            false
        };
        walkers.retain_mut(|walker| go(walker, seconds, &mut moved));
        let mut held = Vec::new();
        loop {
            let others = self.ranks.iter().flat_map(|ranks| ranks.share::<Moved>(&moved)).map(|(_, moved)| moved);
            let mut leaving = Vec::new();
            for mut part in others.collect::<Vec<_>>().into_iter().chain([std::mem::take(&mut moved)]) {
                arrivals.append(&mut part.arrivals);
                held.append(&mut part.held);
                leaving.append(&mut part.leaving);
            }
            if leaving.is_empty() {
                break;
            }
            leaving.retain(|(walker, _)| !walker.is_at_border(self.pavements(), street));
            leaving.retain_mut(|(walker, left)| go(walker, *left, &mut moved));
            walkers.extend(leaving.into_iter().map(|(walker, _)| walker));
        }
        if self.ranks.is_some() {
            walkers.sort_by_key(|walker| walker.key);
            arrivals.sort_by_key(|arrival| arrival.key);
        }
        held.sort_unstable();
        held.dedup();
        self.crowd = Crowd { walkers, held, count: self.crowd.count - arrivals.len(), added: self.crowd.added };
        arrivals
    }

    /// Where everyone is, in the order of their keys. Only the first rank gets those of the others.
    pub fn sightings(&self) -> impl Iterator<Item = Sighting> + use<> {
        let mut all: Vec<_> = self.crowd.walkers.iter().map(|walker| walker.sighting(self.pavements())).collect();
        if let Some(ranks) = self.ranks.as_ref().filter(|_| !self.is_empty()) {
            all.extend(ranks.send_to_first::<Vec<Sighting>>(&all).into_iter().flat_map(|(_, others)| others));
            all.sort_by_key(|one| one.key);
        }
        all.into_iter()
    }

    /// The state of all ranks together.
    pub fn save(&self) -> Crowd {
        let mut crowd = self.crowd.clone();
        let others = self.ranks.iter().flat_map(|ranks| ranks.share::<Vec<Walker>>(&self.crowd.walkers));
        crowd.walkers.extend(others.flat_map(|(_, walkers)| walkers));
        crowd.walkers.sort_by_key(|walker| walker.key);
        crowd
    }

    /// Takes up a state. The ranks share it out evenly, and each person goes to the right one at the next corner.
    pub fn restore(&mut self, mut crowd: Crowd) {
        if let Some(ranks) = &self.ranks {
            crowd.walkers.retain(|walker| walker.key as usize % ranks.size() == ranks.rank());
        }
        self.crowd = crowd;
    }
}
