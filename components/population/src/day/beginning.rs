//! The day as it stands when the run starts, at whatever time of day that is.

use std::collections::{BTreeMap, VecDeque};

use rayon::prelude::*;
use simbraid_engine::RandomKey;

use super::activities::next_wake;
use super::agenda::Agenda;
use super::tally::Tally;
use super::{Day, Person, Platform, Position, Run, RunId, Wake};
use crate::city::City;
use crate::machine::Resets;
use crate::taxis::Taxis;
use crate::transit::Route;
use crate::vocabulary::{DAY, HOUR, Mode, Named, Seconds, State, pick};

/// All are at home at this time of day, at least `WARM_UP` before the start. Each trip since then took `TRIP`.
const NIGHT: Seconds = 3 * HOUR;
const WARM_UP: Seconds = 18 * HOUR;
const TRIP: Seconds = 1200;

impl Day {
    pub(crate) fn new(city: &City, start: Seconds, key: RandomKey) -> Self {
        let begun = (0..city.residents.len() as u32)
            .into_par_iter()
            .map(|person| begin(city, person, start, key.named("days")));
        let (persons, wakes): (Vec<_>, Vec<_>) = begun.unzip();
        let stand = |taxi: usize| city.residents[taxi % city.residents.len()].home;
        let mut random = key.named("through").stream();
        let through = city.through.as_ref().map_or(f64::INFINITY, |through| through.next(start as f64, &mut random));
        let platforms = |route: &Route| {
            (0..route.stops.len())
                .map(|stop| Platform { queue: VecDeque::new(), next_run: route.next_run(stop, start) })
                .collect()
        };
        let mut day = Self {
            tally: Tally::new(city.events.len()),
            agenda: Agenda::new(start),
            in_traffic: BTreeMap::new(),
            runs: BTreeMap::new(),
            platforms: city.transit.routes.iter().map(platforms).collect(),
            taxis: Taxis::new((0..city.taxis).map(stand), &city.places),
            through: (through, random),
            named: Vec::new(),
            persons,
        };
        wakes.into_iter().for_each(|(time, wake)| day.wake(time, wake));
        for person in &day.persons {
            day.tally.in_state[person.state.index()] += 1;
            person
                .visit
                .iter()
                .for_each(|&visit| day.tally.crowds[city.visits[visit as usize].event as usize].attended += 1);
        }
        (0..).zip(&city.transit.routes).for_each(|(number, route)| day.start_route(number, route, start));
        day
    }

    /// A run that has set out before the start appears, empty, at its next stop.
    fn start_route(&mut self, number: u32, route: &Route, start: Seconds) {
        let (next, last) = (route.next_run(0, start), route.stops.len() - 1);
        self.wake(route.due(next, 0), Wake::Start(RunId(number, next as i32)));
        for run in route.next_run(last - 1, start)..next {
            let stop = (0..last).find(|&stop| route.due(run, stop) >= start).unwrap_or(last - 1);
            self.runs.insert(RunId(number, run as i32), Run { stop: stop as u32, riders: Vec::new(), alighted: 0 });
            self.wake(route.due(run, stop), Wake::Leave(RunId(number, run as i32)));
        }
    }
}

/// Runs one person's state machine, without any traffic, from a night before up to the start.
fn begin(city: &City, number: u32, start: Seconds, key: RandomKey) -> (Person, (Seconds, Wake)) {
    let resident = &city.residents[number as usize];
    let (stratum, mut random) = (&city.tables.strata[usize::from(resident.stratum)], key.named(&resident.id).stream());
    let (rhythm, mut state, mut resets) = (&stratum.rhythm, State::Physiological, Resets::NEVER);
    let mut since = start - WARM_UP - (start - WARM_UP - NIGHT).rem_euclid(DAY);
    let mut resumes = since + rhythm.extension(state, &mut random);
    let change = loop {
        let change @ (time, next) = rhythm.next_change((state, &resets), (resumes, start), &mut random);
        if time >= start {
            break change;
        }
        (state, since) = (next, (time + TRIP).min(start));
        resets.arrive(state, since);
        resumes = since + rhythm.stay(state, &mut random);
    };
    let visit = city.next_visit(number, start).filter(|visit| visit.1.times[0] < start);
    let site = match visit {
        Some((_, visit)) => city.events[visit.event as usize].site,
        None => city.usual_place(resident, state, resident.home, &mut random).unwrap_or(resident.home),
    };
    let mut weights = city.mode_weights(resident, city.places.distance(resident.home, site));
    (weights[Mode::Car.index()], weights[Mode::Bicycle.index()]) = (
        weights[Mode::Car.index()] * f64::from(resident.owns[0]),
        weights[Mode::Bicycle.index()] * f64::from(resident.owns[1]),
    );
    let came_by = visit.and_then(|visit| visit.1.mode).or_else(|| Some(Mode::ALL[pick(&weights, &mut random)?]));
    let parked = [(0, Mode::Car), (1, Mode::Bicycle)].map(|(vehicle, mode)| {
        resident.owns[vehicle].then_some(if came_by == Some(mode) { site } else { resident.home })
    });
    let position = Position::Place;
    let person = Person { random, resets, state, site, since, parked, position, visit: None, trip: None };
    match visit {
        Some((index, visit)) => {
            let person = Person { state: State::Relax, since: start, visit: Some(index), ..person };
            (person, (visit.times[1], Wake::Release(number)))
        }
        None => (person, next_wake(city, (number, site), change, start)),
    }
}
