//! Where the bodies of a sample are.

use rustc_hash::FxHashMap;
use simbraid_engine::{LazyColumn, Result, Text};

use crate::source::{Rows, Source};

/// The ids, and the x, y and heading of each.
pub(crate) struct Poses {
    pub ids: LazyColumn,
    pub poses: Vec<[f64; 3]>,
}

impl Poses {
    /// Where the rows are after `ahead` seconds along their headings.
    pub fn of(source: &Source, rows: &Rows, ahead: f64) -> Result<Self> {
        let number = |name| rows.numbers(source.find(name));
        let (x, y, heading) = (number("x")?, number("y")?, number("heading")?);
        let mut poses: Vec<_> = (0..rows.len()).map(|row| [x[row], y[row], heading[row]]).collect();
        if ahead > 0.0 {
            for ([x, y, heading], speed) in poses.iter_mut().zip(number("speed")?) {
                let (north, east) = heading.sin_cos();
                if (speed * east).is_finite() {
                    (*x, *y) = (*x + east * speed * ahead, *y + north * speed * ahead);
                }
            }
        }
        Ok(Self { ids: rows.texts(source.find("id"))?, poses })
    }

    /// The pose in `other` of each of these, if it is there. Most tables keep their order, and need no search.
    pub fn within(&self, other: &Self) -> Vec<Option<[f64; 3]>> {
        let (others, mut index, mut next) = (other.ids.get().texts(), None, 0);
        let find = |id: &Text| {
            let row = match (next..others.len().min(next + 4)).find(|&row| others[row] == *id) {
                Some(row) => row,
                None => {
                    *index.get_or_insert_with(|| others.iter().zip(0..).collect::<FxHashMap<_, usize>>()).get(id)?
                }
            };
            next = row + 1;
            Some(other.poses[row])
        };
        self.ids.get().texts().iter().map(find).collect()
    }
}
