//! Points sorted into square cells, for finding those near a place.

use serde::{Deserialize, Serialize};
use simbraid_roads::Point;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Grid {
    cells_per_metre: f64,
    size: [usize; 2],
    /// Where each cell's entries begin, row by row.
    starts: Vec<u32>,
    entries: Vec<(Point, u32)>,
}

impl Grid {
    /// About one cell for each point, unless that would make them smaller than `least`. Points beyond the field count
    /// as in the cells at its edge.
    pub fn new(field: Point, least: f64, points: impl ExactSizeIterator<Item = Point> + Clone) -> Self {
        let count = points.len().max(1) as f64;
        let cell = (field.x * field.y / count).sqrt().max(field.x.max(field.y) / count).max(least);
        let size = [field.x, field.y].map(|side| (side / cell) as usize + 1);
        let (starts, entries) = (vec![0; size[0] * size[1] + 1], vec![Default::default(); points.len()]);
        let mut grid = Self { cells_per_metre: 1.0 / cell, size, starts, entries };
        let cells: Vec<usize> = points.clone().map(|it| grid.place(it.y, 1) * size[0] + grid.place(it.x, 0)).collect();
        cells.iter().for_each(|&cell| grid.starts[cell] += 1);
        (1..grid.starts.len()).for_each(|cell| grid.starts[cell] += grid.starts[cell - 1]);
        for ((point, cell), number) in points.zip(cells).zip(0..) {
            grid.starts[cell] -= 1;
            grid.entries[grid.starts[cell] as usize] = (point, number);
        }
        grid
    }

    pub fn cell(&self) -> f64 {
        1.0 / self.cells_per_metre
    }

    #[inline]
    fn place(&self, coordinate: f64, axis: usize) -> usize {
        ((coordinate * self.cells_per_metre) as u32 as usize).min(self.size[axis] - 1)
    }

    /// Visits the number of each point within `reach`.
    #[inline(always)]
    pub fn near(&self, centre: Point, reach: f64, mut visit: impl FnMut(usize)) {
        let (west, east) = (self.place(centre.x - reach, 0), self.place(centre.x + reach, 0));
        for row in self.place(centre.y - reach, 1)..self.place(centre.y + reach, 1) + 1 {
            let [first, end] = [west, east + 1].map(|column| self.starts[row * self.size[0] + column] as usize);
            for &(point, number) in &self.entries[first..end] {
                if (point - centre).dot(point - centre) <= reach * reach {
                    visit(number as usize);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn point() -> impl Strategy<Value = Point> {
        (-5.0..25.0, -5.0..15.0).prop_map(|(x, y)| Point::new(x, y))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_search_finds_what_brute_force_does(
            points in prop::collection::vec(point(), 0..200), centre in point(), reach in 0.0..12.0, least in 0.0..3.0,
        ) {
            let mut found = Vec::new();
            Grid::new(Point::new(20.0, 10.0), least, points.iter().copied()).near(centre, reach, |number| found.push(number));
            found.sort_unstable();
            let expected: Vec<usize> = (0..points.len()).filter(|&it| points[it].distance(centre) <= reach).collect();
            prop_assert_eq!(found, expected);
        }
    }
}
