//! A default experiment's floats as the exact times of a run.

use simbraid_engine::{Period, Result, Span, Time};

use crate::description::{Description, Experiment};

/// When a run starts, and how long it lasts.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Its start.
    pub start: Time,
    /// Its length.
    pub duration: Span,
}

impl Schedule {
    /// The experiment's own times. It lasts a second if it has no stop, or one that is out of reach.
    pub fn of(experiment: &Experiment) -> Result<Self> {
        let start = Time::from_seconds(experiment.start.unwrap_or(0.0))?;
        let stop = experiment.stop.and_then(|stop| Time::from_seconds(stop).ok()).filter(|&stop| stop > start);
        Ok(Self { start, duration: stop.map_or(Span::from_nanos(1_000_000_000), |stop| stop - start) })
    }

    /// A step that gives 500 to 1,000 samples and ends at the stop time. It is FMPy's round one
    /// wherever that divides the duration.
    pub fn round_step(&self) -> Result<Period> {
        let nanos = self.duration.nanos();
        let decade = 10_f64.powi((nanos as f64).log10().round() as i32 - 3);
        let multiple = match nanos as f64 / decade {
            2500.0.. => 5.0,
            2000.0.. => 4.0,
            1000.0.. => 2.0,
            ..=500.0 => 0.5,
            _ => 1.0,
        };
        format!("{nanos}/{}ns", (nanos as f64 / (decade * multiple).max(1.0)).ceil()).parse()
    }

    /// The same, but ending at a tick if it misses one by a nanosecond, as a rounded stop time such as 2/3 s does.
    pub fn snapped_to(self, step: Period) -> Self {
        let tick = step.tick(step.last_tick(Span::from_nanos(self.duration.nanos() + 1)));
        if self.duration.nanos() - tick.nanos() <= 1 && tick > Span::ZERO {
            Self { duration: tick, ..self }
        } else {
            self
        }
    }
}

impl Description {
    /// The communication step that it asks for, in seconds.
    pub fn preferred_step(&self) -> Option<f64> {
        self.experiment.step.into_iter().chain(self.internal_step()).reduce(f64::max)
    }

    /// The `fixedInternalStepSize` of its Co-Simulation.
    pub fn internal_step(&self) -> Option<f64> {
        self.co_simulation.as_ref()?.internal_step
    }
}

/// The step that was meant by a float: 0.0333333333333333 is 1/30 s. Whole nanoseconds stay as they are.
pub fn exact_step(seconds: f64) -> Result<Period> {
    /// A fraction with a larger numerator fits by chance.
    const LARGEST_NUMERATOR: f64 = 1000.0;
    let written = format!("{seconds:e}");
    let decimals = seconds.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len() as i32);
    let digits = written.split('e').next().map_or(0, |mantissa| mantissa.replace('.', "").len());
    if decimals <= 9 || digits < 6 {
        return written.parse();
    }
    // The last digit may be cut off rather than rounded, and sums leave errors in the last few.
    let tolerance = 10_f64.powi(-decimals).max(seconds * 1e-14);
    // The convergents of its continued fraction are the simplest fractions near it.
    let (mut before, mut last, mut rest) = ((0.0, 1.0), (1.0, 0.0), seconds);
    while rest.is_finite() {
        (before, last) = (last, (rest.floor() * last.0 + before.0, rest.floor() * last.1 + before.1));
        if last.0 > LARGEST_NUMERATOR {
            break;
        }
        if (last.0 / last.1 - seconds).abs() <= tolerance {
            return format!("{}/{}s", last.0, last.1).parse();
        }
        rest = rest.fract().recip();
    }
    format!("{seconds:.14e}").parse()
}
