//! The lesser and the greater of two floats, without a branch.

/// `f32::min`, as the one instruction that does not care about NaN.
#[inline]
pub(crate) fn least(a: f32, b: f32) -> f32 {
    std::hint::select_unpredictable(a < b, a, b)
}

/// `f32::max`, in the same way.
#[inline]
pub(crate) fn most(a: f32, b: f32) -> f32 {
    std::hint::select_unpredictable(a > b, a, b)
}
