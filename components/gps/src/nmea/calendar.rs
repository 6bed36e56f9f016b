//! Gives each fix its date. Only RMC and ZDA have one, and they may come later or never.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{DAY, Fix, SECOND};

/// A time of day this much before the last has gone backwards; an earlier one is on the next day.
const LONGEST_SETBACK: i64 = 3_600 * SECOND;
/// A date carries over to a fix that is this near in the time of day.
const NEAR: i64 = 60 * SECOND;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Calendar {
    patience: usize,
    today: i64,
    /// The Unix time of the last fix.
    last: Option<i64>,
    /// That of a ZDA which has not dated a fix yet.
    noted: Option<i64>,
    /// Fixes at the start or after a gap, whose date is a guess so far.
    held: Vec<Fix>,
}

/// The Unix time with this time of day from `earliest` on.
fn from(earliest: i64, time: i64) -> i64 {
    earliest + (time - earliest).rem_euclid(DAY)
}

/// The same if it is near to `known`.
fn near(known: i64, time: i64) -> Option<i64> {
    Some(from(known - NEAR, time)).filter(|utc| *utc <= known + NEAR)
}

impl Calendar {
    pub fn new(patience: usize, today: i64) -> Self {
        Self { patience, today: today - today.rem_euclid(DAY), ..Self::default() }
    }

    pub fn note(&mut self, utc: i64) {
        self.noted = Some(utc);
    }

    /// Dates a fix by its `time` of day and perhaps its own `day`, and passes on those that are dated.
    pub fn date(&mut self, mut fix: Fix, time: i64, day: Option<i64>, dated: &mut VecDeque<Fix>) {
        let noted = self.noted.and_then(|noted| near(noted, time));
        self.noted.take_if(|_| noted.is_some());
        let told = day.map(|day| day * DAY + time).or(noted);
        let guess = from(self.last.map_or(self.today, |last| last - LONGEST_SETBACK), time);
        let follows = self.last.and_then(|last| near(last, time)).is_some();
        fix.utc = told.unwrap_or(guess);
        if told.is_some() && follows {
            self.held.iter_mut().for_each(|held| held.utc += fix.utc - guess);
        }
        let waits = told.is_none() && (!follows || !self.held.is_empty()) && self.held.len() < self.patience;
        self.last = Some(fix.utc);
        self.held.push(fix);
        if !waits {
            self.release(dated);
        }
    }

    pub fn release(&mut self, dated: &mut VecDeque<Fix>) {
        dated.extend(self.held.drain(..));
    }
}
