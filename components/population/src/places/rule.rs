//! Places for a map that has only roads: evenly along them, with districts by rings about its centres.

use std::collections::BTreeMap;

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
/// A map has a centre for each part of about this width and height, in metres, as large cities have several.
const PART: f64 = 18_000.0;

pub(super) fn sites(streets: &Streets, tables: &Tables, count: Option<u32>) -> Result<Vec<Site>> {
    let count = count.map_or((streets.length() / SPACING).clamp(COUNTS[0], COUNTS[1]) as usize, |count| count as usize);
    let mut points = with_distances(streets.spread(count));
    points.sort_by(|a, b| a.1.total_cmp(&b.1));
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
    points.into_iter().map(|point| point.0).enumerate().map(site).collect()
}

/// Each point with its distance from the mean of those in its part of the map.
fn with_distances(points: Vec<Point>) -> Vec<(Point, f64)> {
    let cuts = [|point: Point| point.x, |point: Point| point.y].map(|axis| {
        let [low, high] = [f64::min, f64::max].map(|pick| points.iter().copied().map(axis).reduce(pick).unwrap_or(0.0));
        let parts = ((high - low) / PART).round().max(1.0);
        move |point| ((axis(point) - low) / (high - low) * parts).min(parts - 1.0) as u32
    });
    let (part, mut sums) = (|point| cuts.each_ref().map(|cut| cut(point)), BTreeMap::<_, (Point, f64)>::new());
    for &point in &points {
        let sum = sums.entry(part(point)).or_default();
        *sum = (sum.0 + point, sum.1 + 1.0);
    }
    let centre = |point| sums.get(&part(point)).map_or(point, |&(sum, count)| sum * (1.0 / count));
    points.iter().map(|&point| (point, point.distance(centre(point)))).collect()
}
