//! Bus lines for a map that has none: one along each band from west to east, and from south to north.

use std::collections::BTreeMap;

use simbraid_roads::Point;
use simbraid_traffic::routing::Router;

use super::{Route, bus_time, bus_way, serves_buses};
use crate::config::{BusSettings, LineMode, first_departure, last_departure};
use crate::places::{Kerb, Places, Site, is_fast};
use crate::vocabulary::{Seconds, second_of, seconds_in};

/// A band with less than this share of the mean band's places, by their sizes, gets no line.
const SPARSE: f64 = 0.15;
/// A line ends where this share of its band's places are left.
const OUTSKIRTS: f64 = 0.02;
/// A line begins and ends on roads within 45 degrees of its band.
const ALIGNED: f64 = 0.707;
/// Buses come every 10 minutes where there are this many persons for each kilometre of line, one way.
const PERSONS_PER_KILOMETRE: f64 = 400.0;
const MINUTES_BETWEEN_BUSES: [f64; 2] = [5.0, 120.0];

pub(super) fn routes(settings: &BusSettings, places: &Places, router: &mut Router, persons: usize) -> Vec<Route> {
    let size = |site: &Site| site.sizes.iter().sum::<f64>();
    let sites: Vec<_> = places.all().iter().filter(|site| size(site) > 0.0).collect();
    let (total, mut routes) = (sites.iter().map(|site| size(site)).sum::<f64>(), Vec::new());
    for (heading, prefix) in [(Point::new(1.0, 0.0), "E"), (Point::new(0.0, 1.0), "N")] {
        let across = |site: &Site| site.position.dot(Point::new(heading.y, heading.x));
        let (edge, mut bands) =
            (sites.iter().map(|site| across(site)).fold(f64::MAX, f64::min), BTreeMap::<_, Vec<_>>::new());
        for &site in &sites {
            bands
                .entry(((across(site) - edge) / settings.spacing.0) as u64)
                .or_default()
                .push((site.position, size(site)));
        }
        let (least, mut number) = (SPARSE * total / bands.len() as f64, 1);
        for mut band in bands.into_values().filter(|band| band.iter().map(|site| site.1).sum::<f64>() >= least) {
            band.sort_by(|a, b| a.0.dot(heading).total_cmp(&b.0.dot(heading)));
            let (Some(low), Some(high)) =
                (terminus(band.iter(), heading, places), terminus(band.iter().rev(), heading, places))
            else {
                continue;
            };
            let ways = [("", [low[0], high[0]]), (" back", [high[1], low[1]])];
            let ways =
                ways.map(|(suffix, ends)| route(format!("{prefix}{number}{suffix}"), ends, settings, places, router));
            if let ([Some(there), Some(back)], true) =
                (ways, places.streets.point(high[0]).dot(heading) > places.streets.point(low[0]).dot(heading))
            {
                routes.extend([there, back]);
                number += 1;
            }
        }
    }
    let kilometres: f64 = routes.iter().map(|route| route.stops[route.stops.len() - 1].distance / 1e3).sum();
    let minutes = 10.0 * PERSONS_PER_KILOMETRE * kilometres / persons as f64;
    let usual = 60 * minutes.clamp(MINUTES_BETWEEN_BUSES[0], MINUTES_BETWEEN_BUSES[1]).round() as Seconds;
    let every = settings.every.map_or(usual, seconds_in);
    for (route, index) in routes.iter_mut().zip(0..) {
        // The lines do not all set out together.
        let first = second_of(first_departure()) + index * 420 % every;
        route.set_departures((first..=second_of(last_departure()).max(first)).step_by(every as usize));
    }
    routes
}

/// Near the first of a band's places beyond its outskirts: the kerbs for going along `heading`, and against it.
fn terminus<'a>(
    band: impl Iterator<Item = &'a (Point, f64)> + Clone,
    heading: Point,
    places: &Places,
) -> Option<[Kerb; 2]> {
    let (streets, mut rest) = (&places.streets, OUTSKIRTS * band.clone().map(|site| site.1).sum::<f64>());
    let network = streets.network();
    let mut inner = band.skip_while(|site| {
        rest -= site.1;
        rest > 0.0
    });
    inner.find_map(|&(point, _)| {
        let kerbs = streets.kerbs_near("", point, 0.0).ok()?;
        let along = |sign: f64| {
            kerbs.iter().copied().find(|kerb| {
                let [from, to] = [network[kerb.road].from, network[kerb.road].to].map(|end| network[end].position);
                sign * (to - from).dot(heading) > ALIGNED * to.distance(from) && serves_buses(network, kerb.road)
            })
        };
        Some([along(1.0)?, along(-1.0)?])
    })
}

/// The fastest way between two ends, with stops at even distances where a bus may halt.
fn route(name: String, ends: [Kerb; 2], settings: &BusSettings, places: &Places, router: &mut Router) -> Option<Route> {
    /// A stop is this far from the ends of its road.
    const CLEAR: f32 = 15.0;
    let (streets, spacing) = (&places.streets, settings.stop_spacing.0 as f32);
    let (network, mut route) = (streets.network(), Route::new(name, LineMode::Bus, settings.capacity));
    let mut add_stop = |kerb: Kerb, hop: (f32, f64)| {
        let name = format!("{}/{}", route.name, route.stops.len() + 1).into();
        route.add_stop(name, (streets.point(kerb), Some(kerb)), (hop.0.into(), hop.1));
    };
    add_stop(ends[0], (0.0, 0.0));
    let parts = bus_way(network, router, ends)?;
    let mut ahead: f32 = parts.iter().map(|(_, [from, to])| to - from).sum();
    if ahead < spacing {
        return None;
    }
    let mut hop = (0.0, 0.0);
    for (road, [mut at, end]) in parts {
        loop {
            let next = (at + (spacing - hop.0).max(0.0)).max(CLEAR);
            let halts = next <= end - CLEAR && ahead - (next - at) > spacing / 2.0 && !is_fast(&network[road]);
            let metres = if halts { next } else { end } - at;
            (hop, ahead, at) = ((hop.0 + metres, hop.1 + bus_time(network, road, metres)), ahead - metres, next);
            if !halts {
                break;
            }
            add_stop(Kerb { road, along: next }, std::mem::take(&mut hop));
        }
    }
    add_stop(ends[1], hop);
    Some(route)
}
