//! Means with their 95% confidence intervals, and the quantiles that those and samples need.

use std::collections::BTreeMap;
use std::f64::consts::{FRAC_PI_2, SQRT_2};

const CONFIDENCE: f64 = 0.95;

/// What a sample says of its population's mean. What cannot be told from it is NaN.
pub(super) struct Estimate {
    pub count: usize,
    pub mean: f64,
    pub deviation: f64,
    pub low: f64,
    pub high: f64,
}

/// Keeps Student's factor for each size of sample that it has met.
#[derive(Default)]
pub(super) struct Estimator(BTreeMap<usize, f64>);

impl Estimator {
    /// With Student's interval. A value that is NaN is left out.
    pub fn mean(&mut self, values: impl Iterator<Item = f64>) -> Estimate {
        let values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
        let (count, size) = (values.len(), values.len() as f64);
        // Summed from the first, equal values give exactly themselves.
        let first = values.first().copied().unwrap_or(f64::NAN);
        let mean = first + values.iter().map(|value| value - first).sum::<f64>() / size;
        if count < 2 {
            return Estimate { count, mean, deviation: f64::NAN, low: f64::NAN, high: f64::NAN };
        }
        let deviation = (values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / (size - 1.0)).sqrt();
        let margin = *self.0.entry(count).or_insert_with(|| student_factor(count - 1)) * deviation / size.sqrt();
        Estimate { count, mean, deviation, low: mean - margin, high: mean + margin }
    }

    /// Of ones and zeros, with Wilson's interval, which has a width even when all are the same.
    pub fn share(&mut self, values: impl Iterator<Item = f64>) -> Estimate {
        let estimate = self.mean(values);
        let (share, size, z) = (estimate.mean, estimate.count as f64, normal_quantile((1.0 + CONFIDENCE) / 2.0));
        let (centre, weight) = (share + z * z / (2.0 * size), 1.0 + z * z / size);
        let margin = z * (share * (1.0 - share) / size + z * z / (4.0 * size * size)).sqrt();
        let [low, high] = [-margin, margin].map(|margin| ((centre + margin) / weight).clamp(0.0, 1.0));
        Estimate { low, high, ..estimate }
    }
}

/// Where a rising function reaches a value, between two bounds.
fn solve(function: impl Fn(f64) -> f64, value: f64, mut low: f64, mut high: f64) -> f64 {
    for _ in 0..56 {
        let middle = (low + high) / 2.0;
        *(if function(middle) < value { &mut low } else { &mut high }) = middle;
    }
    (low + high) / 2.0
}

pub(super) fn normal_quantile(share: f64) -> f64 {
    solve(|z| libm::erfc(-z / SQRT_2) / 2.0, share, -8.5, 8.5)
}

/// The `t` within which Student's distribution has [`CONFIDENCE`] of its mass. With `t` as `sqrt(freedom) tan(angle)`,
/// that mass is the integral of `cos^(freedom - 1)` up to the angle, which reduces by two powers at a time.
fn student_factor(freedom: usize) -> f64 {
    let mass = |angle: f64| {
        let (sin, cos) = (libm::sin(angle), libm::cos(angle));
        let (mut mass, mut term) = match freedom % 2 {
            0 => (0.0, sin),
            _ => (angle / FRAC_PI_2, sin * cos / FRAC_PI_2),
        };
        for power in (freedom % 2 + 2..=freedom).step_by(2) {
            mass += term;
            term *= cos * cos * (power - 1) as f64 / power as f64;
        }
        mass
    };
    (freedom as f64).sqrt() * libm::tan(solve(mass, CONFIDENCE, 0.0, FRAC_PI_2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_those_of_the_printed_tables() {
        for (freedom, t) in [(1, 12.706), (2, 4.303), (3, 3.182), (4, 2.776), (9, 2.262), (30, 2.042), (1000, 1.962)] {
            assert!((student_factor(freedom) - t).abs() < 5e-4, "{freedom}");
        }
        for (share, z) in [(0.975, 1.960), (0.5, 0.0), (0.001, -3.090)] {
            assert!((normal_quantile(share) - z).abs() < 5e-4, "{share}");
        }
    }

    #[test]
    fn ten_of_ten_leave_room_for_a_lower_share() {
        // Wilson's lower bound is then n / (n + z^2).
        let estimate = Estimator::default().share([1.0; 10].into_iter());
        assert!((estimate.low - 10.0 / 13.8415).abs() < 1e-4 && estimate.high > 0.999_999);
    }
}
