//! When the members of a flow depart.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Random, RandomKey, Result, Time};
use simbraid_roads::sumo::xml::{LARGEST, MAX_TIME, Tag, number, time};

use super::{Defaults, instant, span};

/// How long a flow lasts if neither it nor the run has an end: SUMO's day.
const USUAL_DURATION: f64 = 86_400.0;
const RATES: [&str; 3] = ["vehsPerHour", "personsPerHour", "perHour"];

#[derive(Clone, Copy)]
enum Spacing {
    /// Seconds apart.
    Even(f64),
    /// A Poisson process with this many a second.
    Poisson(f64),
    /// In each step, which lasts for the seconds given, one with this chance.
    Chance(f64, f64),
}

pub(super) struct Rhythm {
    pub(super) begin: Time,
    /// Nothing departs at or after it.
    end: Time,
    count: u64,
    spacing: Spacing,
}

/// How far a flow has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    pub(super) next: Option<Time>,
    /// How many have departed in this run.
    pub(super) sent: u64,
    /// How many would have departed before it.
    skipped: u64,
    random: Random,
}

impl Rhythm {
    /// `interval` holds the `begin` and `end` of any element around the flow.
    pub(super) fn read(tag: &Tag, interval: [Option<f64>; 2], defaults: &Defaults) -> Result<Self> {
        let begin = match tag.get("begin") {
            Some("triggered" | "containerTriggered") => return Err(tag.unmodelled_attribute("begin")),
            Some("begin" | "now") => None,
            _ => tag.time("begin")?.or(interval[0]),
        };
        let begin = begin.unwrap_or(defaults.start.seconds());
        let (spacing, count, end) = (spacing(tag, defaults)?, tag.count("number")?, tag.time("end")?);
        if spacing.is_some() && count.is_some() && end.is_some() {
            return Err(Error::new(format!("{tag} has a rate, so it takes `end` or `number`, not both")));
        }
        let end = end.or(interval[1]);
        if end.is_some_and(|end| end < begin) {
            return Err(Error::new(format!("{tag} ends before it begins")));
        }
        let usual_end = defaults.end.map_or(begin + USUAL_DURATION, Time::seconds).max(begin);
        let (spacing, end) = match (spacing, count) {
            (Some(spacing), Some(_)) => (spacing, end.unwrap_or(MAX_TIME)),
            (Some(spacing), None) => (spacing, end.unwrap_or(usual_end)),
            (None, Some(count)) => {
                let millis = ((end.unwrap_or(usual_end) - begin) * 1e3).round() / count.max(1) as f64;
                (Spacing::Even(millis.floor() / 1e3), MAX_TIME)
            }
            (None, None) => {
                return Err(Error::new(format!("{tag} needs `number`, `period`, `perHour` or `probability`")));
            }
        };
        let count = count.map_or(u64::MAX, |count| count as u64);
        Ok(Self { begin: instant(begin), end: instant(end), count, spacing })
    }

    /// About how many depart before `horizon`.
    pub(super) fn expected(&self, horizon: Time) -> f64 {
        let seconds = (self.end.min(horizon).seconds() - self.begin.seconds()).max(0.0);
        let unlimited = match self.spacing {
            Spacing::Even(0.0) => f64::INFINITY,
            Spacing::Even(period) => seconds / period,
            Spacing::Poisson(rate) => seconds * rate,
            Spacing::Chance(chance, step) => seconds / step * chance,
        };
        unlimited.min(self.count as f64)
    }

    /// The flow as it stands at `start`.
    pub(super) fn first(&self, start: Time, key: RandomKey) -> Progress {
        let mut progress = Progress { next: None, sent: 0, skipped: 0, random: key.stream() };
        let from = self.begin.max(start);
        let next = match self.spacing {
            Spacing::Even(period) => {
                let (late, period) = ((from - self.begin).nanos() as u64, span(period).nanos() as u64);
                progress.skipped = if period == 0 && late > 0 { self.count } else { late.div_ceil(period.max(1)) };
                self.begin + span(progress.skipped as f64 * period as f64 / 1e9)
            }
            Spacing::Poisson(_) => from + span(self.gap(&mut progress.random)),
            Spacing::Chance(_, step) => from + span(self.gap(&mut progress.random) - step),
        };
        self.schedule(&mut progress, next);
        progress
    }

    /// Notes that the next one has departed.
    pub(super) fn advance(&self, progress: &mut Progress) {
        progress.sent += 1;
        if let Some(last) = progress.next {
            let next = last + span(self.gap(&mut progress.random));
            self.schedule(progress, next);
        }
    }

    fn schedule(&self, progress: &mut Progress, next: Time) {
        progress.next = (next < self.end && progress.sent + progress.skipped < self.count).then_some(next);
    }

    fn gap(&self, random: &mut Random) -> f64 {
        match self.spacing {
            Spacing::Even(period) => period,
            Spacing::Poisson(rate) => random.exponential() / rate,
            // The steps up to the next success are geometrically distributed.
            Spacing::Chance(chance, step) => ((random.exponential() / -libm::log1p(-chance)).floor() + 1.0) * step,
        }
    }
}

fn spacing(tag: &Tag, defaults: &Defaults) -> Result<Option<Spacing>> {
    let mut given = ["period", "probability"].into_iter().chain(RATES).filter(|name| tag.get(name).is_some());
    let Some(name) = given.next() else { return Ok(None) };
    if let Some(other) = given.next() {
        return Err(Error::new(format!("{tag} takes `{name}` or `{other}`, not both")));
    }
    let never = Spacing::Poisson(f64::MIN_POSITIVE);
    let even = |period: f64| (period >= 0.0005).then_some(Spacing::Even(span(period).seconds()));
    match name {
        "period" => tag.parsed(name, "at least a millisecond, or `exp(rate)` up to 1000", |text| {
            let Some(rate) = text.strip_prefix("exp(") else { return even(time(text)?) };
            let rate = number(rate.strip_suffix(')')?).filter(|rate| (0.0..=1e3).contains(rate))?;
            Some(if rate > 0.0 { Spacing::Poisson(rate) } else { never })
        }),
        "probability" => {
            let step = defaults.step.unwrap_or(1.0).max(0.001);
            let chance = tag.within(name, 0.0..=1.0)?.filter(|&chance| chance > 0.0);
            Ok(Some(chance.map_or(never, |chance| Spacing::Chance((chance * step).min(1.0), step))))
        }
        _ => match tag.within(name, 0.0..=LARGEST)?.filter(|&rate| rate > 0.0) {
            Some(rate) => even(3600.0 / rate).map(Some).ok_or_else(|| tag.invalid(name, "at most 3600000")),
            None => Ok(Some(never)),
        },
    }
}
