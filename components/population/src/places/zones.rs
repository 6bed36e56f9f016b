//! Places from a GeoJSON file of districts.

use std::collections::BTreeMap;
use std::path::Path;

use simbraid_engine::{Error, Result};
use simbraid_roads::Zone;

use super::{Site, Streets};
use crate::tables::Tables;
use crate::vocabulary::{District, Named, Use};

/// The metres of road for each place.
const SPACING: f64 = 200.0;
const HECTARE: f64 = 1e4;

/// A zone's persons are shared among points along its roads. One without roads has a place at its centre.
pub(super) fn sites(streets: &Streets, tables: &Tables, path: &Path) -> Result<Vec<Site>> {
    let points = streets.spread((streets.length() / SPACING).ceil() as usize);
    let mut points: Vec<_> = points.into_iter().map(|point| (point, ())).collect();
    points.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
    let (mut sites, mut counts) = (Vec::new(), BTreeMap::<String, usize>::new());
    streets.map.each_zone(path, |zone| {
        let lacks =
            || Error::new("it has no property `district`").help(format!("one of: {}", District::NAMES.join(", ")));
        let district = District::named(&zone.property("district").ok_or_else(lacks)?)?;
        let name = zone.name(None).unwrap_or_else(|_| district.name().into());
        let mut inside: Vec<_> = zone.place.covered(&points).map(|point| point.0).collect();
        if inside.is_empty() {
            streets.both_sides(&name, zone.place.position)?;
            inside.push(zone.place.position);
        }
        let sizes = sizes(&zone, tables.districts[district.index()].densities)?.map(|size| size / inside.len() as f64);
        let count = counts.entry(name.clone()).or_default();
        for position in inside {
            sites.push(Site::new(streets, format!("{name}#{count}").into(), position, district, sizes)?);
            *count += 1;
        }
        Ok(())
    })?;
    Ok(sites)
}

/// By use: the zone's property of that name, or else its area times its district's density.
fn sizes(zone: &Zone, densities: [f64; 5]) -> Result<[f64; 5]> {
    let mut sizes = densities.map(|density| density * zone.place.area / HECTARE);
    for (size, name) in sizes.iter_mut().zip(Use::NAMES) {
        if let Some(text) = zone.property(name).filter(|text| !text.is_empty()) {
            let number = text.parse().ok().filter(|number| (0.0..=1e9).contains(number));
            *size = number.ok_or_else(|| Error::new(format!("its `{name}`, `{text}`, is not a number of persons")))?;
        }
    }
    Ok(sizes)
}
