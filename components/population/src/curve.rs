//! A function that is given at some points, and straight between them.

/// Along straight lines between `points`, which ascend, and level beyond their ends.
pub(crate) fn interpolate(points: &[(f64, f64)], at: f64) -> f64 {
    let next = points.partition_point(|point| point.0 <= at);
    let ((start, low), (end, high)) = (points[next.saturating_sub(1)], points[next.min(points.len() - 1)]);
    if end > start { low + (high - low) * (at - start) / (end - start) } else { low }
}

/// Hours of the day, each with an index.
pub(crate) type Curve = Vec<(f64, f64)>;
