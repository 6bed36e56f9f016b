//! The lines that the settings list.

use simbraid_engine::{Error, Result};
use simbraid_roads::Point;
use simbraid_traffic::routing::Router;

use super::{Route, bus_time, bus_way, serves_buses};
use crate::config::{LineMode, LineSettings};
use crate::places::{Kerb, Places};
use crate::vocabulary::{second_of, seconds_in};

const METRO_SPEED: f64 = 50.0 / 3.6;
/// The most roads that are tried for one stop: both directions of a crossing's four arms.
const MOST_KERBS: usize = 8;

/// Where a vehicle halts, and the metres and seconds from the stop before.
type Halt = ((Point, Option<Kerb>), (f64, f64));

pub(super) fn routes(name: &str, line: &LineSettings, places: &Places, router: &mut Router) -> Result<Vec<Route>> {
    let stops = line.stops.iter().map(|stop| Ok((stop.as_str(), places.locate(stop)?)));
    let mut stops = stops.collect::<Result<Vec<_>>>()?;
    let mut routes = Vec::new();
    for suffix in &["", " back"][..1 + usize::from(line.both_ways)] {
        let mut route =
            Route::new(format!("{name}{suffix}"), line.mode, line.capacity.unwrap_or(line.mode.usual_capacity()));
        let halts = if line.mode == LineMode::Bus { by_road(&stops, places, router)? } else { by_rail(&stops) };
        for (stop, (place, (metres, seconds))) in stops.iter().zip(halts) {
            route.add_stop(stop.0.into(), place, (metres, line.speed.map_or(seconds, |speed| metres / speed.0)));
        }
        if line.departures.is_empty() {
            route.set_departures(
                (second_of(line.first)..=second_of(line.last)).step_by(seconds_in(line.every) as usize),
            );
        } else {
            route.set_departures(line.departures.iter().map(|&time| second_of(time)));
        }
        routes.push(route);
        stops.reverse();
    }
    Ok(routes)
}

fn by_rail(stops: &[(&str, Point)]) -> Vec<Halt> {
    let halt = |index: usize| {
        let metres = stops[index].1.distance(stops[index.saturating_sub(1)].1);
        ((stops[index].1, None), (metres, metres / METRO_SPEED))
    };
    (0..stops.len()).map(halt).collect()
}

/// A way to serve the stops so far, ending at one kerb.
#[derive(Clone, Copy)]
struct Tail {
    kerb: Kerb,
    /// Its index among the tails at the stop before, and the metres and seconds from there.
    before: usize,
    hop: (f64, f64),
    seconds: f64,
}

/// Picks for each stop the road and direction that make the whole line fastest.
fn by_road(stops: &[(&str, Point)], places: &Places, router: &mut Router) -> Result<Vec<Halt>> {
    let (streets, mut layers) = (&places.streets, Vec::<Vec<Tail>>::new());
    let network = streets.network();
    for (index, &(name, point)) in stops.iter().enumerate() {
        let mut best_tail = |kerb: Kerb| {
            let Some(tails) = layers.last() else {
                return Some(Tail { kerb, before: 0, hop: (0.0, 0.0), seconds: 0.0 });
            };
            let extended = tails.iter().enumerate().filter_map(|(before, tail)| {
                let parts = bus_way(network, router, [tail.kerb, kerb])?;
                let hop = parts.iter().fold((0.0, 0.0), |(metres, seconds), &(road, [from, to])| {
                    (metres + f64::from(to - from), seconds + bus_time(network, road, to - from))
                });
                Some(Tail { kerb, before, hop, seconds: tail.seconds + hop.1 })
            });
            extended.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        };
        let kerbs = streets.kerbs_where(name, (point, 0.0), |road| serves_buses(network, road))?;
        let tails: Vec<_> = kerbs.into_iter().take(MOST_KERBS).filter_map(&mut best_tail).collect();
        if tails.is_empty() {
            return Err(Error::new(format!("no bus can drive on from `{}` to `{name}`", stops[index - 1].0))
                .help("on a one-way street, give each direction as a line of its own, with `both_ways: false`"));
        }
        layers.push(tails);
    }
    let last = &layers[layers.len() - 1];
    let mut chosen = (0..last.len()).min_by(|&a, &b| last[a].seconds.total_cmp(&last[b].seconds)).unwrap_or(0);
    let mut halts = Vec::new();
    for tails in layers.iter().rev() {
        let Tail { kerb, before, hop, .. } = tails[chosen];
        halts.push(((streets.point(kerb), Some(kerb)), hop));
        chosen = before;
    }
    halts.reverse();
    Ok(halts)
}
