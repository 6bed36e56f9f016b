//! The paper's state machine, and the stays that it leaves out.
//!
//! Once a second a person draws a state in proportion to four demand indexes, and takes it after three equal draws
//! in a row. Ours: draws pause during a stay, a win of the present state extends that stay, and an index that an
//! arrival has reset returns to its curve along a straight line.

use serde::{Deserialize, Serialize};
use simbraid_engine::Random;

use crate::curve::{Curve, interpolate};
use crate::vocabulary::{DAY, Named, Seconds, State, pick};

/// The paper's indexes go from 0 to this.
pub(crate) const HIGHEST_INDEX: f64 = 360.0;

/// How long a state lasts, in seconds.
#[derive(Clone, Copy)]
pub(crate) struct Stay {
    /// Of the log-normal stay that an arrival starts.
    pub(crate) median: f64,
    /// The standard deviation of its logarithm.
    pub(crate) spread: f64,
    /// The mean of each further stay, which is even from half of this to one and a half times.
    pub(crate) extension: f64,
    /// How long the index takes to return to its curve.
    pub(crate) recovery: f64,
}

/// One stratum's day.
pub(crate) struct Rhythm {
    /// The curves at each minute.
    minutes: Vec<[f32; 4]>,
    stays: [Stay; 4],
}

/// When a person last arrived in each state.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Resets([Seconds; 4]);

impl Resets {
    pub(crate) const NEVER: Self = Self([Seconds::MIN / 2; 4]);

    pub(crate) fn arrive(&mut self, state: State, now: Seconds) {
        self.0[state.index()] = now;
    }
}

/// A curve with its last point also before midnight, and its first also after the next.
fn round_the_clock(curve: &[(f64, f64)]) -> Curve {
    let (first, last) = (curve[0], curve[curve.len() - 1]);
    [&[(last.0 - 24.0, last.1)], curve, &[(first.0 + 24.0, first.1)]].concat()
}

impl Rhythm {
    /// Each of the hourly `factors` holds at the middle of its hour, for all states but the physiological.
    pub(crate) fn new(curves: &[Curve; 4], factors: Option<&[f64]>, stays: [Stay; 4]) -> Self {
        let factors: Curve =
            (0..).map(|hour| f64::from(hour) + 0.5).zip(factors.unwrap_or(&[1.0]).iter().copied()).collect();
        let (curves, factors) = (curves.each_ref().map(|curve| round_the_clock(curve)), round_the_clock(&factors));
        let at = |minute: i64| {
            let hour = (minute as f64 + 0.5) / 60.0;
            let factor = |state| if state == State::Physiological.index() { 1.0 } else { interpolate(&factors, hour) };
            std::array::from_fn(|state| (interpolate(&curves[state], hour) * factor(state)).min(HIGHEST_INDEX) as f32)
        };
        Self { minutes: (0..DAY / 60).map(at).collect(), stays }
    }

    /// Whether a state's curve is ever above 0.
    pub(crate) fn has(&self, state: State) -> bool {
        self.minutes.iter().any(|indexes| indexes[state.index()] > 0.0)
    }

    pub(crate) fn indexes(&self, resets: &Resets, now: Seconds) -> [f64; 4] {
        let curves = self.minutes[(now.rem_euclid(DAY) / 60) as usize];
        let recovered = |state: usize| ((now - resets.0[state]) as f64 / self.stays[state].recovery).min(1.0);
        std::array::from_fn(|state| f64::from(curves[state]) * recovered(state))
    }

    /// The stay that an arrival starts.
    pub(crate) fn stay(&self, state: State, random: &mut Random) -> Seconds {
        let Stay { median, spread, .. } = self.stays[state.index()];
        (median * libm::exp(spread * random.normal())).ceil() as Seconds
    }

    pub(crate) fn extension(&self, state: State, random: &mut Random) -> Seconds {
        (self.stays[state.index()].extension * (0.5 + random.uniform())) as Seconds
    }

    /// When a person whose stay ends at `now` takes another state, and which; or else the present state, at some
    /// time from `horizon` on at which the draws resume.
    pub(crate) fn next_change(
        &self,
        (state, resets): (State, &Resets),
        (mut now, horizon): (Seconds, Seconds),
        random: &mut Random,
    ) -> (Seconds, State) {
        while now < horizon {
            if let Some((draws, winner)) = three_in_a_row(self.indexes(resets, now), random) {
                now += draws;
                if winner != state {
                    return (now, winner);
                }
            }
            now += self.extension(state, random);
        }
        (now, state)
    }
}

/// How many draws it takes until three in a row are equal, and of which state; nothing if all indexes are 0.
///
/// Runs of a state with the chance p end at the rate r = p³ / (1 + p + p²). The first of them is that state's with the
/// chance r / Σr, after 1 / Σr draws on average (Feller, An Introduction to Probability Theory, XIII.7 and 8). Both are
/// kept exactly. Beyond the least three draws, the number is taken as geometric, which its tail is.
fn three_in_a_row(indexes: [f64; 4], random: &mut Random) -> Option<(Seconds, State)> {
    let total = Some(indexes.iter().sum::<f64>()).filter(|&total| total > 0.0)?;
    let rates = indexes.map(|index| index / total).map(|p| p * p * p / (1.0 + p + p * p));
    let (winner, rate) = (State::ALL[pick(&rates, random)?], rates.iter().sum::<f64>());
    let chance = (rate / (1.0 - 2.0 * rate)).min(1.0);
    Some((3 + (random.exponential() / -libm::log1p(-chance)) as Seconds, winner))
}

#[cfg(test)]
mod tests;
