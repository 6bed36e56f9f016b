//! A smooth function over many octaves as a table, which is quicker than powers and logarithms.

/// The leading bits of a float's fraction that select a cell: 256 cells to an octave.
const CELL_BITS: u32 = 8;
const REST_BITS: u32 = f64::MANTISSA_DIGITS - 1 - CELL_BITS;

/// Straight lines between a function's values. Beyond its ends it is constant.
pub(crate) struct Curve {
    ends: [f64; 2],
    first_cell: u64,
    /// Each line's value at zero, and its slope.
    lines: Vec<[f64; 2]>,
}

impl Curve {
    /// The ends are positive.
    pub fn new(ends: [f64; 2], function: impl Fn(f64) -> f64) -> Self {
        let [first_cell, last_cell] = ends.map(|end| end.to_bits() >> REST_BITS);
        let edges = (first_cell..=last_cell + 1).map(|cell| f64::from_bits(cell << REST_BITS));
        let points: Vec<(f64, f64)> = edges.map(|x| (x, function(x))).collect();
        let line = |&[(x, y), (next_x, next_y)]: &[(f64, f64); 2]| {
            let slope = (next_y - y) / (next_x - x);
            [y - slope * x, slope]
        };
        Self { ends, first_cell, lines: points.array_windows().map(line).collect() }
    }

    #[inline(always)]
    pub fn at(&self, x: f64) -> f64 {
        let [low, high] = self.ends;
        let x = if x > low { x } else { low };
        let x = if x < high { x } else { high };
        let [intercept, slope] = self.lines[((x.to_bits() >> REST_BITS) - self.first_cell) as usize];
        intercept + slope * x
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_a_power_law_to_a_ten_thousandth_of_a_decibel() {
        let curve = Curve::new([1.0, 1e9], |x| 1.0 / (x * x));
        for x in (0..2000).map(|step| 1.0103_f64.powi(step)) {
            assert!((curve.at(x) * x * x - 1.0).abs() < 2.3e-5, "{x}");
        }
        assert_eq!([0.0, f64::INFINITY].map(|x| curve.at(x)), [1.0, 1e9].map(|x| curve.at(x)));
    }
}
