//! What `population` counts, and the metrics that it reports.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simbraid_engine::Value;

use crate::city::City;
use crate::day::{Day, Driven};
use crate::vocabulary::{Mode, Named, Seconds, State};

/// Sums over the whole run.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// The persons at a place in each state. The rest travel.
    pub(crate) in_state: [u32; 4],
    /// Those begun, by mode.
    pub(crate) trips: [u64; 6],
    /// How many have ended, and their seconds.
    ended: (u64, Seconds),
    /// How many stays at work have ended after each whole number of minutes.
    work_stays: BTreeMap<Seconds, u64>,
    /// The metres and seconds of the residents' cars in the traffic.
    driven: (f64, f64),
    /// How often someone has boarded, and the seconds that they waited.
    boardings: (u64, Seconds),
    pub(crate) left_behind: u64,
    pub(crate) stranded: u64,
    pub(crate) through_trips: u64,
    pub(crate) cancelled: u64,
    pub(crate) impossible_modes: u64,
    /// By event.
    pub(crate) crowds: Vec<Crowd>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Crowd {
    /// Those who have come before its end.
    pub(crate) attended: u32,
    /// By mode: how many of them have got away, and the sum and the most of their seconds after its end.
    pub(crate) gone: [(u32, Seconds, Seconds); 6],
}

impl Crowd {
    pub(crate) fn leave(&mut self, mode: Mode, seconds: Seconds) {
        let (count, sum, most) = &mut self.gone[mode.index()];
        (*count, *sum, *most) = (*count + 1, *sum + seconds, seconds.max(*most));
    }

    pub(crate) fn remaining(&self) -> u32 {
        self.attended - self.gone.iter().map(|gone| gone.0).sum::<u32>()
    }
}

impl Tally {
    pub(crate) fn new(events: usize) -> Self {
        Self { crowds: vec![Crowd::default(); events], ..Self::default() }
    }

    pub(crate) fn end_stay(&mut self, state: State, seconds: Seconds) {
        self.in_state[state.index()] -= 1;
        if state == State::Work {
            *self.work_stays.entry((seconds + 30) / 60).or_default() += 1;
        }
    }

    pub(crate) fn end_trip(&mut self, seconds: Seconds) {
        self.ended = (self.ended.0 + 1, self.ended.1 + seconds);
    }

    pub(crate) fn add_drive(&mut self, driven: Option<Driven>) {
        if let Some(Driven { metres, seconds, delay }) = driven {
            self.driven = (self.driven.0 + metres, self.driven.1 + seconds + delay);
        }
    }

    pub(crate) fn board(&mut self, wait: Seconds) {
        self.boardings = (self.boardings.0 + 1, self.boardings.1 + wait);
    }

    fn all_trips(&self) -> u64 {
        self.trips.iter().sum()
    }

    fn share(&self, mode: Mode) -> Value {
        (self.trips[mode.index()] as f64 / self.all_trips() as f64).into()
    }

    fn median_work_stay(&self) -> f64 {
        let (count, mut so_far) = (self.work_stays.values().sum::<u64>(), 0);
        let middle = self.work_stays.iter().find(|stays| {
            so_far += stays.1;
            2 * so_far >= count
        });
        middle.map_or(f64::NAN, |(&minutes, _)| 60.0 * minutes as f64)
    }

    fn clearance_time(&self) -> f64 {
        let crowds = || self.crowds.iter().filter(|crowd| crowd.attended > 0);
        let longest = crowds().flat_map(|crowd| crowd.gone).map(|gone| gone.2).max();
        longest.filter(|_| crowds().all(|crowd| crowd.remaining() == 0)).map_or(f64::NAN, |seconds| seconds as f64)
    }
}

fn mean((count, seconds): (u64, Seconds)) -> Value {
    (seconds as f64 / count as f64).into()
}

fn count(count: usize) -> Value {
    (count as u64).into()
}

/// A metric's name, unit and meaning, and how to read it.
type Metric = (&'static str, &'static str, &'static str, fn(&Day, &City) -> Value);

pub(crate) const METRICS: &[Metric] = &[
    ("persons", "", "Its size.", |day, _| count(day.persons.len())),
    ("trips", "", "The trips that they have begun.", |day, _| day.tally.all_trips().into()),
    ("trips_per_person", "", "Those over the size.", |day, _| {
        (day.tally.all_trips() as f64 / day.persons.len() as f64).into()
    }),
    ("mean_trip_duration", "s", "The mean time from door to door.", |day, _| mean(day.tally.ended)),
    ("median_work_stay", "s", "The median of the stays at work or school that have ended.", |day, _| {
        day.tally.median_work_stay().into()
    }),
    (
        "mean_car_speed",
        "m/s",
        "The distance that their cars drove in the traffic, over the time that it took.",
        |day, _| (day.tally.driven.0 / day.tally.driven.1).into(),
    ),
    ("walk_share", "", "The share of the trips on foot.", |day, _| day.tally.share(Mode::Walk)),
    ("bicycle_share", "", "The share by bicycle.", |day, _| day.tally.share(Mode::Bicycle)),
    ("car_share", "", "The share by car.", |day, _| day.tally.share(Mode::Car)),
    ("taxi_share", "", "The share by taxi.", |day, _| day.tally.share(Mode::Taxi)),
    ("bus_share", "", "The share by bus alone.", |day, _| day.tally.share(Mode::Bus)),
    ("metro_share", "", "The share with a ride on the metro.", |day, _| day.tally.share(Mode::Metro)),
    ("lines", "", "Bus and metro lines, each direction counting.", |_, city| count(city.transit.routes.len())),
    ("boardings", "", "Times that someone got on a bus or train.", |day, _| day.tally.boardings.0.into()),
    ("mean_wait", "s", "Their mean wait at the stop.", |day, _| mean(day.tally.boardings)),
    ("left_behind", "", "Times that someone found no room on one.", |day, _| day.tally.left_behind.into()),
    ("stranded", "", "Rides that were walked, after the last run or for want of room.", |day, _| {
        day.tally.stranded.into()
    }),
    ("through_trips", "", "Trips from edge to edge of the map.", |day, _| day.tally.through_trips.into()),
    ("attended", "", "Those who reached an event before its end.", |day, _| {
        day.tally.crowds.iter().map(|crowd| u64::from(crowd.attended)).sum::<u64>().into()
    }),
    (
        "clearance_time",
        "s",
        "From an event's end until the last has got away; the longest, if there are several.",
        |day, _| day.tally.clearance_time().into(),
    ),
    ("places", "", "The places that there are.", |_, city| count(city.places.all().len())),
    ("places_from", "", "Where they come from: `zones`, `buildings` or `rule`.", |_, city| city.places.source.into()),
    ("places_left_out", "", "Buildings that no road reaches.", |_, city| count(city.places.left_out)),
    ("cancelled", "", "Trips that the traffic cancelled, and that were finished without it.", |day, _| {
        day.tally.cancelled.into()
    }),
    ("impossible_modes", "", "Answers to `mode` that could not be followed.", |day, _| {
        day.tally.impossible_modes.into()
    }),
    ("lost", "", "Persons who are not in exactly one place or vehicle. Always 0.", |day, _| day.lost().into()),
];
