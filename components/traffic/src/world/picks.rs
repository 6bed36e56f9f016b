//! Picks items out of a list without a branch, which the processor would often guess wrongly.

/// Chooses between two numbers. As floats, the compiler would make a branch of it.
#[inline(always)]
pub(super) fn either(first: bool, a: f32, b: f32) -> f32 {
    f32::from_bits(b.to_bits() ^ ((a.to_bits() ^ b.to_bits()) & u32::from(first).wrapping_neg()))
}

/// The indices of the items that were last picked.
#[derive(Debug, Default)]
pub(super) struct Picks {
    indices: Vec<u32>,
    count: usize,
}

/// Takes each item of a list in turn.
pub(super) struct Picker<'a> {
    indices: &'a mut [u32],
    total: &'a mut usize,
    count: usize,
    next: u32,
}

impl Picks {
    /// Starts on a list of `items`.
    #[inline]
    pub(super) fn begin(&mut self, items: usize) -> Picker<'_> {
        self.indices.resize(items.max(self.indices.len()), 0);
        Picker { indices: &mut self.indices, total: &mut self.count, count: 0, next: 0 }
    }

    #[inline]
    pub(super) fn indices(&self) -> &[u32] {
        &self.indices[..self.count]
    }
}

impl Picker<'_> {
    #[inline(always)]
    pub(super) fn offer(&mut self, picked: bool) {
        self.indices[self.count] = self.next;
        (self.count, self.next) = (self.count + usize::from(picked), self.next + 1);
    }
}

impl Drop for Picker<'_> {
    #[inline]
    fn drop(&mut self) {
        *self.total = self.count;
    }
}
