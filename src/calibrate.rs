//! Fits a population's daily curves and its size to hourly counts.
//!
//! Each round simulates a day, and corrects the size by the ratio of the totals, and each hour's factor on the
//! curves by that hour's ratio. The round that fits best is kept.

mod counts;
mod overlay;
mod trial;

use std::path::{Path, PathBuf};

use counts::{Counts, Hourly};
use serde_json::Value as Json;
use simbraid_engine::Error;
use trial::Trial;

use crate::{Diagnostics, Document, Override, Registry, RunOptions};

/// The chance of leaving goes with the cube of an index, so a ratio's cube root would correct it at once. A little
/// less keeps the rounds from swinging, since those who leave also come back.
const CORRECTION: f64 = 0.28;
/// The least and the most that an hour's factor can be, and that one round multiplies a count by.
const FACTORS: [f64; 2] = [0.2, 5.0];
const RATIOS: [f64; 2] = [0.125, 8.0];

/// Which days of counts with dates are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Days {
    /// Monday to Friday.
    Weekdays,
    /// Saturday and Sunday.
    Weekends,
    /// Every day.
    All,
}

/// What to fit to, and how.
#[derive(Clone, Debug, clap::Args)]
pub struct CalibrationOptions {
    /// A CSV file of hourly counts: `hour` or `date_time`, `count`, and perhaps `detector`.
    #[arg(long, value_name = "FILE")]
    pub counts: PathBuf,
    /// The column that holds the counts, if it has another name.
    #[arg(long, value_name = "NAME")]
    pub column: Option<String>,
    /// The traffic's detector that the counts are of, if the file names none [default: all cars, taxis and trucks that set out].
    #[arg(long, value_name = "NAME")]
    pub detector: Option<String>,
    /// Which days to use, of counts with dates.
    #[arg(long, value_enum, default_value_t = Days::Weekdays)]
    pub days: Days,
    /// Leave every Nth day out of the fit or, with fewer days, every Nth hour; 0 leaves out nothing.
    #[arg(long, value_name = "N", default_value_t = 4)]
    pub hold_out: usize,
    /// How many days to simulate.
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    pub rounds: u16,
    /// The size is not raised beyond this.
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    pub max_size: u32,
}

/// How simulated counts agree with real ones.
#[derive(Clone, Copy, Debug)]
pub struct Agreement {
    /// Pearson's correlation.
    pub correlation: f64,
    /// The root of the mean squared difference, as a share of the mean real count.
    pub error: f64,
}

/// One simulated day.
#[derive(Clone, Debug)]
pub struct Round {
    /// From 1.
    pub number: u16,
    /// The population's size, unless it comes from a file.
    pub size: Option<u64>,
    /// With the counts that are fitted.
    pub fitted: Agreement,
    /// With those that are left out, if any are.
    pub left_out: Option<Agreement>,
    /// With both together.
    pub all: Agreement,
    settings: Json,
}

/// What came of a calibration.
pub struct Calibration {
    /// The pipeline as it was.
    pub first: Round,
    /// The round that fits best.
    pub best: Round,
    /// What was left out of the fit, in words.
    pub left_out: String,
    /// Why the size is not fitted, if it is not.
    pub unscaled: Option<&'static str>,
    /// The fitted pipeline, as YAML that extends the given one.
    pub overlay: String,
}

/// Calibrates a pipeline, which the overlay calls `extends`, and shows each round to `watch`.
pub fn calibrate(
    (document, extends): (&Document, &Path),
    (overrides, registry): (&[Override], &Registry),
    (options, running): (&CalibrationOptions, &RunOptions),
    mut watch: impl FnMut(&Round),
) -> Result<Calibration, Diagnostics> {
    let (pipeline, base) = (document.resolve(overrides, registry)?, document.resolve(&[], registry)?.resolved());
    let counts = Counts::read(options)?;
    let (trial, mut fitted) = (Trial::new(&pipeline, &counts.detectors())?, pipeline.resolved());
    let mut settings = fitted["components"][&trial.population].clone();
    let unscaled = (settings["size"].is_null().then_some("the persons come from a file"))
        .or(counts.are_shares().then_some("the counts are shares"));
    let mut rounds = Vec::new();
    for number in 1..=options.rounds {
        let mut simulated = trial.count(&settings, registry, running)?;
        let scale = scale_of(&counts.fitted, &simulated);
        if !scale.is_finite() {
            let error = Error::new("no simulated vehicle was counted in the hours of the counts");
            return Err(error.help("begin with a larger `size`, or see that traffic passes the detectors").into());
        }
        let shape = scaled(&simulated, scale);
        if counts.are_shares() {
            simulated.clone_from(&shape);
        }
        let [fit, left_out] =
            [&counts.fitted, &counts.left_out].map(|real| pairs(real, &simulated).collect::<Vec<_>>());
        let round = Round {
            number,
            size: settings["size"].as_u64(),
            fitted: Agreement::of(&fit),
            left_out: (!left_out.is_empty()).then(|| Agreement::of(&left_out)),
            all: Agreement::of(&[fit, left_out].concat()),
            settings: settings.clone(),
        };
        watch(&round);
        rounds.push(round);
        if unscaled.is_none() {
            resize(&mut settings, scale, options.max_size);
        }
        // A day of far too few persons is mostly noise.
        if unscaled.is_some() || scale < RATIOS[1] || rounds[rounds.len() - 1].size == settings["size"].as_u64() {
            reshape(&mut settings, &counts.fitted, &shape);
        }
    }
    let best = rounds.iter().min_by(|a, b| a.fitted.error.total_cmp(&b.fitted.error));
    let best = best.ok_or_else(|| Error::new("a calibration needs at least one round"))?.clone();
    fitted["components"][&trial.population] = best.settings.clone();
    let comment = format!("Fitted to {:?} by `simbraid calibrate`.", options.counts);
    let overlay = overlay::write(&comment, &extends.to_string_lossy(), &base, &fitted);
    Ok(Calibration { first: rounds.swap_remove(0), best, left_out: counts.split, unscaled, overlay })
}

/// Each real count, with the simulated one.
fn pairs<'a>(real: &'a Hourly, simulated: &'a Hourly) -> impl Iterator<Item = (f64, f64)> + 'a {
    real.iter().map(|(slot, &count)| (count, simulated.get(slot).copied().unwrap_or(0.0)))
}

impl Agreement {
    fn of(pairs: &[(f64, f64)]) -> Self {
        let mean = |value: &dyn Fn(f64, f64) -> f64| {
            pairs.iter().map(|pair| value(pair.0, pair.1)).sum::<f64>() / pairs.len() as f64
        };
        let (real, simulated) = (mean(&|real, _| real), mean(&|_, simulated| simulated));
        let spreads = mean(&|a, _| (a - real) * (a - real)) * mean(&|_, b| (b - simulated) * (b - simulated));
        let correlation = mean(&|a, b| (a - real) * (b - simulated)) / spreads.sqrt();
        Self { correlation, error: mean(&|a, b| (a - b) * (a - b)).sqrt() / real }
    }
}

/// For each hour, the real over the simulated count. One without a count lies between its neighbours that have one.
fn hourly_ratios(real: &Hourly, simulated: &Hourly) -> [f64; 24] {
    let mut sums = [None::<(f64, f64)>; 24];
    for ((_, hour), (real, simulated)) in real.keys().zip(pairs(real, simulated)) {
        let sum = sums[*hour].get_or_insert_default();
        *sum = (sum.0 + real, sum.1 + simulated);
    }
    let ratio = |(real, simulated): (f64, f64)| {
        if real == simulated { 1.0 } else { (real / simulated).clamp(RATIOS[0], RATIOS[1]) }
    };
    std::array::from_fn(|hour| {
        /// A count says nothing of hours that are further away than this.
        const REACH: usize = 2;
        let nearest = |step: usize| (0..=REACH).find_map(|away| sums[(hour + away * step) % 24]).map_or(1.0, ratio);
        (nearest(1) * nearest(23)).sqrt()
    })
}

fn resize(settings: &mut Json, scale: f64, most: u32) {
    let size = settings["size"].as_f64().unwrap_or(1.0);
    let new = (size * scale.clamp(RATIOS[0], RATIOS[1])).round().clamp(1.0, size.max(most.into()));
    settings["size"] = (new as u64).into();
    if let Some(trips) = settings["through"]["trips"].as_f64() {
        settings["through"]["trips"] = ((trips * new / size).round() as u64).into();
    }
}

/// Corrects the curves by the `simulated` counts, and gives the through traffic the shape of the `real` ones.
fn reshape(settings: &mut Json, real: &Hourly, simulated: &Hourly) {
    let corrected = |values: &Json, counts: &Hourly, power: f64, [least, most]: [f64; 2]| {
        let ratios = hourly_ratios(real, counts);
        let value = |hour: usize| values[hour].as_f64().unwrap_or(1.0) * libm::pow(ratios[hour], power);
        (0..24).map(|hour| (value(hour).clamp(least, most) * 1e3).round() / 1e3).collect::<Json>()
    };
    settings["curve_factors"] = corrected(&settings["curve_factors"], simulated, CORRECTION, FACTORS);
    let profile = &mut settings["through"]["profile"];
    let through: Hourly = real.keys().map(|slot| (slot.clone(), profile[slot.1].as_f64().unwrap_or(0.0))).collect();
    if through.values().any(|&weight| weight > 0.0) {
        *profile = corrected(profile, &scaled(&through, scale_of(real, &through)), 1.0, [0.0, 1e9]);
    }
}

/// What the simulated counts have to be multiplied by, for their sum to be the real ones'.
fn scale_of(real: &Hourly, simulated: &Hourly) -> f64 {
    real.values().sum::<f64>() / pairs(real, simulated).map(|pair| pair.1).sum::<f64>()
}

fn scaled(counts: &Hourly, scale: f64) -> Hourly {
    counts.iter().map(|(slot, count)| (slot.clone(), count * scale)).collect()
}
