//! Places for a map that has only roads: evenly along them, with districts by rings about the centre.

use simbraid_engine::Result;
use simbraid_roads::Point;

use super::{Site, Streets};
use crate::tables::Tables;
use crate::vocabulary::{District, Named};

/// The metres of road for each place, and the fewest and most places, unless their number is given.
const SPACING: f64 = 400.0;
const COUNTS: [f64; 2] = [40.0, 20_000.0];
/// The share of the places that lie within the three inner rings.
const RINGS: [f64; 3] = [0.05, 0.25, 0.6];

pub(super) fn sites(streets: &Streets, tables: &Tables, count: Option<u32>) -> Result<Vec<Site>> {
    let count = count.map_or((streets.length() / SPACING).clamp(COUNTS[0], COUNTS[1]) as usize, |count| count as usize);
    let mut points = streets.spread(count);
    let centre = points.iter().fold(Point::default(), |sum, &point| sum + point) * (1.0 / count as f64);
    points.sort_by(|a, b| a.distance(centre).total_cmp(&b.distance(centre)));
    // Each place goes to the district that is furthest behind its share so far.
    let mut owed = [0.0; 9];
    let site = |(rank, position): (usize, Point)| {
        let ring = RINGS.partition_point(|&edge| edge * count as f64 <= rank as f64);
        owed.iter_mut().zip(&tables.districts).for_each(|(owed, district)| *owed += district.rings[ring]);
        let district = (0..owed.len()).fold(0, |best, other| if owed[other] > owed[best] { other } else { best });
        owed[district] -= 1.0;
        let sizes = tables.districts[district].densities;
        Site::new(streets, format!("place{rank}").into(), position, District::ALL[district], sizes)
    };
    points.into_iter().enumerate().map(site).collect()
}
