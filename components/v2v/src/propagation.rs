//! What is left of a signal after a distance, and how it fades.

use std::f64::consts::PI;

use crate::config::{PathLoss, PathLossModel};
use crate::curve::Curve;

const SPEED_OF_LIGHT: f64 = 299_792_458.0;
/// No signal goes further, in metres.
pub(crate) const FARTHEST: f64 = 1e6;

/// The share of the power that arrives. Nearer than a metre, it is that of a metre.
pub(crate) struct Gain {
    /// The least of these holds: each is a gain at one metre, and an exponent.
    laws: Vec<(f64, f64)>,
    curve: Curve,
}

impl Gain {
    pub fn new(settings: &PathLoss) -> Self {
        let per_radian = SPEED_OF_LIGHT / settings.frequency().0 / (4.0 * PI);
        let free_space = (per_radian * per_radian, 2.0);
        let laws = match settings.model {
            PathLossModel::FreeSpace => vec![free_space],
            PathLossModel::LogDistance => vec![(1.0 / settings.reference_loss().factor(), settings.exponent())],
            PathLossModel::TwoRay => vec![free_space, (libm::pow(settings.height().0, 4.0), 4.0)],
        };
        let exact = |square: f64| {
            laws.iter().map(|(gain, exponent)| gain * libm::pow(square, -exponent / 2.0)).fold(1.0, f64::min)
        };
        Self { curve: Curve::new([1.0, FARTHEST * FARTHEST], exact), laws }
    }

    /// At the square of a distance.
    #[inline(always)]
    pub fn at(&self, square: f64) -> f64 {
        self.curve.at(square)
    }

    /// A distance beyond which the gain is less than `least`, in spite of the table's rounding.
    pub fn reach(&self, least: f64) -> f64 {
        let distances = self.laws.iter().map(|(gain, exponent)| 1.001 * libm::pow(gain / least, 1.0 / exponent));
        distances.fold(FARTHEST, f64::min)
    }
}

/// Nakagami fading: factors of power from a gamma distribution with mean 1.
pub(crate) struct Fades {
    /// The factor at each of `CELLS + 1` evenly spaced probabilities.
    quantiles: Box<[f64; CELLS + 1]>,
}

const CELL_BITS: u32 = 12;
const CELLS: usize = 1 << CELL_BITS;

impl Fades {
    /// Sums the density of the factor's logarithm, and reads the sum backwards.
    pub fn new(shape: f64) -> Self {
        const STEPS: usize = 20_000;
        let (low, high) = (-(16.0 / shape + 6.0 / shape.sqrt()), libm::log1p(16.0 / shape + 6.0 / shape.sqrt()));
        let logarithm = |step: f64| low + (high - low) * step / STEPS as f64;
        let mut sums = vec![0.0; STEPS + 1];
        for step in 0..STEPS {
            let middle = logarithm(step as f64 + 0.5);
            sums[step + 1] = sums[step] + libm::exp(shape * (1.0 + middle - libm::exp(middle)));
        }
        let quantile = |cell: usize| {
            // The last cell ends where an exponential tail gives it the right mean.
            let sum = sums[STEPS] * (cell as f64).min(CELLS as f64 - libm::exp(-2.0)) / CELLS as f64;
            let step = sums.partition_point(|&below| below <= sum) - 1;
            libm::exp(logarithm(step as f64 + (sum - sums[step]) / (sums[step + 1] - sums[step])))
        };
        Self { quantiles: Box::new(std::array::from_fn(quantile)) }
    }

    /// The factor that 64 random bits stand for.
    #[inline(always)]
    pub fn draw(&self, bits: u64) -> f64 {
        let (cell, within) = ((bits >> (64 - CELL_BITS)) as usize, f64::from(bits as u32) / 4_294_967_296.0);
        self.quantiles[cell] + (self.quantiles[cell + 1] - self.quantiles[cell]) * within
    }

    /// The factor that this share of the draws stay below.
    pub fn quantile(&self, share: f64) -> f64 {
        self.quantiles[(share * CELLS as f64) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fades_have_the_gamma_distribution() {
        let rayleigh = Fades::new(1.0);
        for share in [0.0625, 0.5, 0.96875] {
            assert!((rayleigh.quantile(share) + (1.0 - share).ln()).abs() < 1e-4);
        }
        for shape in [0.5, 1.0, 3.0, 100.0] {
            let (fades, mut random) = (Fades::new(shape), simbraid_engine::RandomKey::new(1).stream());
            let draws: Vec<f64> = (0..400_000).map(|_| fades.draw(random.bits())).collect();
            let mean = draws.iter().sum::<f64>() / 4e5;
            let variance = draws.iter().map(|draw| (draw - mean).powi(2)).sum::<f64>() / 4e5;
            assert!((mean - 1.0).abs() < 0.01 && (variance * shape - 1.0).abs() < 0.02, "{shape}: {mean} {variance}");
        }
    }
}
