//! Finds the values that a loop gives back unchanged, by Anderson's acceleration.
//!
//! For one value that is the secant method. It solves a linear loop of n values in n + 1 rounds,
//! whatever the loop's gain.

use std::collections::VecDeque;

use crate::{Error, Result, Value};

/// The rounds after which a loop counts as having no solution.
const ROUND_LIMIT: usize = 100;
const MOST_REMEMBERED: usize = 30;

/// The relative difference at which a loop is solved.
const TOLERANCE: f64 = 1e-11;
/// What passes once that should have been reached: models with single precision, or with solvers of
/// their own, repeat no better.
const NOISY_TOLERANCE: f64 = 1e-6;
/// Values smaller than this are compared as if they were this large.
const SMALLEST_SCALE: f64 = 1e-3;

/// One search. Each round, the loop is given a guess and gives back a result.
#[derive(Clone, Default)]
pub(crate) struct FixedPoint {
    pub rounds: usize,
    /// The latest rounds' residuals and results, the newest first.
    history: VecDeque<(Vec<f64>, Vec<f64>)>,
}

impl FixedPoint {
    /// The next guess, or `None` if this one solves the loop.
    pub fn next(&mut self, guess: &[f64], result: &[f64]) -> Result<Option<Vec<f64>>> {
        self.rounds += 1;
        if guess.len() != result.len() {
            return self.check_rounds(f64::INFINITY).map(|()| Some(result.to_vec()));
        }
        let residual = difference(result, guess);
        if residual.iter().any(|value| !value.is_finite()) {
            return Err(Error::new(format!("its values are no longer finite after {} rounds", self.rounds)));
        }
        let weights: Vec<f64> = result.iter().map(|value| 1.0 / (value.abs() + SMALLEST_SCALE)).collect();
        let is_overdue = self.rounds > 10 + 2 * guess.len().min(MOST_REMEMBERED);
        let worst = residual.iter().zip(&weights).fold(0.0, |worst: f64, (one, weight)| worst.max(one.abs() * weight));
        if worst <= if is_overdue { NOISY_TOLERANCE } else { TOLERANCE } {
            return Ok(None);
        }
        self.check_rounds(residual.iter().fold(0.0, |most, value| most.max(value.abs())))?;
        let next = self.accelerated(&residual, result, &weights);
        self.history.push_front((residual, result.to_vec()));
        self.history.retain(|(earlier, _)| earlier.len() == guess.len());
        self.history.truncate(guess.len().min(MOST_REMEMBERED));
        Ok(Some(next))
    }

    fn check_rounds(&self, gap: f64) -> Result<()> {
        match self.rounds < ROUND_LIMIT {
            true => Ok(()),
            false => Err(Error::new(format!(
                "after {ROUND_LIMIT} rounds a value still changes by {gap:.3e} on its way round"
            ))),
        }
    }

    /// The combination of the remembered results whose residuals come closest to cancelling.
    fn accelerated(&self, residual: &[f64], result: &[f64], weights: &[f64]) -> Vec<f64> {
        let dot = |a: &[f64], b: &[f64]| (0..a.len()).map(|at| a[at] * b[at] * weights[at] * weights[at]).sum::<f64>();
        let subtract = |from: &mut [f64], share: f64, other: &[f64]| {
            from.iter_mut().zip(other).for_each(|(value, other)| *value -= share * other);
        };
        let mut next = result.to_vec();
        let mut basis: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
        for (earlier_residual, earlier_result) in self.history.iter().filter(|(one, _)| one.len() == result.len()) {
            let (mut direction, mut effect) =
                (difference(residual, earlier_residual), difference(result, earlier_result));
            let size = dot(&direction, &direction).max(dot(&effect, &effect));
            for (other, other_effect) in &basis {
                let share = dot(&direction, other) / dot(other, other);
                subtract(&mut direction, share, other);
                subtract(&mut effect, share, other_effect);
            }
            // What is left of a direction that the others span, or in which the gain is one, is rounding.
            if dot(&direction, &direction) > 1e-16 * size {
                subtract(&mut next, dot(residual, &direction) / dot(&direction, &direction), &effect);
                basis.push((direction, effect));
            }
        }
        next
    }
}

fn difference(values: &[f64], others: &[f64]) -> Vec<f64> {
    values.iter().zip(others).map(|(value, other)| value - other).collect()
}

/// The numbers of floats and arrays, one after the other.
pub(crate) fn flatten<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<f64> {
    values.into_iter().flat_map(numbers).copied().collect()
}

/// Cuts `all` into values shaped like these.
pub(crate) fn unflatten<'a>(mut all: &'a [f64], like: &'a [Value]) -> impl Iterator<Item = Value> + 'a {
    like.iter().map(move |shape| {
        let own;
        (own, all) = all.split_at(numbers(shape).len());
        if let Value::Float(_) = shape { Value::Float(own[0]) } else { Value::Array(own.into()) }
    })
}

pub(crate) fn numbers(value: &Value) -> &[f64] {
    match value {
        Value::Float(value) => std::slice::from_ref(value),
        Value::Array(values) => values,
        _ => &[],
    }
}
