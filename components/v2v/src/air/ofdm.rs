//! The frames of 802.11p in a 10 MHz channel: their lengths in time, and their errors by the NIST model
//! (Pei and Henderson, 2010).

use simbraid_engine::Span;

use crate::curve::Curve;

pub(crate) const BANDWIDTH: f64 = 10e6;
/// A receiver notices a frame this long after its start.
pub(super) const DETECTION: Span = Span::from_nanos(4_000);
pub(super) const PREAMBLE: Span = Span::from_nanos(32_000);
pub(super) const HEADER_END: Span = Span::from_nanos(40_000);
pub(super) const SYMBOL_NANOS: i64 = 8_000;
/// The bytes of LLC/SNAP, the QoS MAC header and the checksum.
const OVERHEAD: u32 = 8 + 26 + 4;
const SERVICE_AND_TAIL_BITS: u32 = 16 + 6;
/// A bit that fails less often than this is taken to be safe.
const SAFE: f64 = 1e-9;

/// The convolutional code at one rate: the data bits in a period of its puncturing, its free distance,
/// and the weights of the errors at each distance from there.
struct Code(f64, i32, &'static [f64]);

const HALF: Code = Code(
    1.0,
    10,
    &[
        36.0,
        0.0,
        211.0,
        0.0,
        1404.0,
        0.0,
        11633.0,
        0.0,
        77433.0,
        0.0,
        502690.0,
        0.0,
        3322763.0,
        0.0,
        21292910.0,
        0.0,
        134365911.0,
    ],
);
const TWO_THIRDS: Code =
    Code(2.0, 6, &[3.0, 70.0, 285.0, 1276.0, 6160.0, 27128.0, 117019.0, 498860.0, 2103891.0, 8784123.0]);
const THREE_QUARTERS: Code =
    Code(3.0, 5, &[42.0, 201.0, 1492.0, 10469.0, 62935.0, 379644.0, 2253373.0, 13073811.0, 75152755.0, 428005675.0]);

/// An uncoded bit fails with the probability `weight * erfc(sqrt(sinr / spread))`: the weight, and the spread.
struct Modulation(f64, f64);

const BPSK: Modulation = Modulation(0.5, 1.0);
const QPSK: Modulation = Modulation(0.5, 2.0);
const QAM_16: Modulation = Modulation(3.0 / 8.0, 10.0);
const QAM_64: Modulation = Modulation(7.0 / 24.0, 42.0);

/// The bit rates. The header is sent at the first.
const RATES: [(f64, Modulation, Code); 8] = [
    (3e6, BPSK, HALF),
    (4.5e6, BPSK, THREE_QUARTERS),
    (6e6, QPSK, HALF),
    (9e6, QPSK, THREE_QUARTERS),
    (12e6, QAM_16, HALF),
    (18e6, QAM_16, THREE_QUARTERS),
    (24e6, QAM_64, TWO_THIRDS),
    (27e6, QAM_64, THREE_QUARTERS),
];

/// The number of the fastest rate up to `bitrate`, or of the slowest.
pub(super) fn rate(bitrate: f64) -> usize {
    RATES.iter().rposition(|rate| rate.0 <= bitrate).unwrap_or(0)
}

pub(crate) fn has_rate(bitrate: f64) -> bool {
    RATES[rate(bitrate)].0 == bitrate
}

pub(super) fn airtime(payload: u32, bitrate: f64) -> Span {
    let per_symbol = (RATES[rate(bitrate)].0 * SYMBOL_NANOS as f64 / 1e9) as u32;
    let symbols = (SERVICE_AND_TAIL_BITS + 8 * (payload + OVERHEAD)).div_ceil(per_symbol);
    Span::from_nanos(HEADER_END.nanos() + SYMBOL_NANOS * i64::from(symbols))
}

/// The errors of one rate, by the ratio of noise and interference to the signal.
pub(super) struct Errors {
    /// Bits that last a nanosecond all survive with the probability `exp(-hazard)`.
    pub hazard: Curve,
    /// The ratio up to which there are no errors.
    pub safe: f64,
}

impl Errors {
    pub fn new(rate: usize) -> Self {
        let (bitrate, Modulation(weight, spread), Code(bits, free_distance, weights)) = &RATES[rate];
        let failure = |ratio: f64| {
            let uncoded = weight * libm::erfc((1.0 / (ratio * spread)).sqrt());
            let bound = (4.0 * uncoded * (1.0 - uncoded)).sqrt();
            let sum = weights.iter().rev().fold(0.0, |sum, weight| sum * bound + weight);
            sum * libm::pow(bound, (*free_distance).into()) / (2.0 * bits)
        };
        let ratios = || std::iter::successors(Some(1e-3), |ratio| Some(ratio * 1.02));
        let safe = ratios().take_while(|&ratio| failure(ratio) < SAFE).last().unwrap_or(1e-3);
        let hazard = |ratio| if ratio < safe * 1.005 { 0.0 } else { -libm::log1p(-failure(ratio).min(0.9)) };
        Self { hazard: Curve::new([safe, 16.0 * safe], |ratio| hazard(ratio) * bitrate / 1e9), safe }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn airtimes_are_those_of_the_standard() {
        let micros = |payload, bitrate| airtime(payload, bitrate).nanos() / 1000;
        assert_eq!([micros(300, 6e6), micros(300, 3e6), micros(100, 27e6), micros(0, 4.5e6)], [496, 952, 88, 120]);
    }

    /// The ratios at which ns-3's `NistErrorRateModel` lets half of all frames of 2,736 bits through.
    #[test]
    fn every_rate_loses_half_its_frames_where_ns_3_does() {
        for (rate, decibels) in
            [2.9894, 5.8317, 5.9997, 8.8420, 12.4306, 15.5279, 20.2643, 21.4781].into_iter().enumerate()
        {
            let hazard = Errors::new(rate).hazard.at(10_f64.powf(-decibels / 10.0));
            let success = (-hazard * 2736.0 / RATES[rate].0 * 1e9).exp();
            assert!((success - 0.5).abs() < 0.002, "{rate}: {success}");
        }
    }
}
