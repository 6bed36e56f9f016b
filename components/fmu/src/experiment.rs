//! A default experiment's floats as the engine's exact times.

use simbraid_engine::Period;

/// The step that a float stands for: 1/60 s for 0.0166666666666667, and otherwise the nearest whole nanoseconds.
pub fn period(seconds: f64) -> Option<Period> {
    let (nanos, rate) = ((seconds * 1e9).round(), (1.0 / seconds).round());
    let is_near = |exact: f64, share: f64| (exact - seconds).abs() <= share * seconds;
    let is_rate = !is_near(nanos / 1e9, 1e-14) && is_near(1.0 / rate, 1e-9);
    if is_rate { format!("{rate}Hz") } else { format!("{nanos}ns") }.parse().ok()
}
