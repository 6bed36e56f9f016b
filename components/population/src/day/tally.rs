//! What is counted in the course of the day.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simbraid_engine::Value;

use super::Driven;
use crate::vocabulary::{Mode, Named, Seconds, State};

/// Sums over the whole run.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// The persons at a place in each state. The rest travel.
    pub(crate) in_state: [u32; 4],
    /// Those begun, by mode.
    pub(crate) trips: [u64; 6],
    /// How many have ended, and their seconds.
    pub(crate) ended: (u64, Seconds),
    /// How many stays at work have ended after each whole number of minutes.
    pub(crate) work_stays: BTreeMap<Seconds, u64>,
    /// The metres and seconds of the residents' cars in the traffic.
    pub(crate) driven: (f64, f64),
    /// How often someone has boarded, and the seconds that they waited.
    pub(crate) boardings: (u64, Seconds),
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

    pub(crate) fn all_trips(&self) -> u64 {
        self.trips.iter().sum()
    }

    pub(crate) fn share(&self, mode: Mode) -> Value {
        (self.trips[mode.index()] as f64 / self.all_trips() as f64).into()
    }

    pub(crate) fn median_work_stay(&self) -> f64 {
        let (count, mut so_far) = (self.work_stays.values().sum::<u64>(), 0);
        let middle = self.work_stays.iter().find(|stays| {
            so_far += stays.1;
            2 * so_far >= count
        });
        middle.map_or(f64::NAN, |(&minutes, _)| 60.0 * minutes as f64)
    }

    pub(crate) fn clearance_time(&self) -> f64 {
        let crowds = || self.crowds.iter().filter(|crowd| crowd.attended > 0);
        let longest = crowds().flat_map(|crowd| crowd.gone).map(|gone| gone.2).max();
        longest.filter(|_| crowds().all(|crowd| crowd.remaining() == 0)).map_or(f64::NAN, |seconds| seconds as f64)
    }
}
