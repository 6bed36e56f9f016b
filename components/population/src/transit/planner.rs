//! Finds the journey that arrives first by the published timetables.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simbraid_roads::Point;

use super::{DWELL, Route};
use crate::config::LineMode;
use crate::places::{Nearby, Site};
use crate::tables::ModeFacts;
use crate::vocabulary::Seconds;

/// The straight metres that people walk to a bus, to the metro, and to change.
const TO_BUS: f64 = 1000.0;
const TO_METRO: f64 = 1500.0;
const TO_CHANGE: f64 = 450.0;
/// From one place so many routes are considered, and between two routes so many places to change.
const MOST_ROUTES: usize = 12;
const MOST_CHANGES: usize = 4;
/// The first of two changes is on a way at most about this many times the straight line.
const ROUNDABOUT: f64 = 1.5;
/// A change is worth this many seconds of travel.
const NUISANCE: Seconds = 180;
/// Nobody plans to wait longer for one vehicle.
const LONGEST_WAIT: Seconds = 3600;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ride {
    pub(crate) route: u32,
    pub(crate) board: u32,
    pub(crate) alight: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Journey {
    pub(crate) rides: Vec<Ride>,
    /// From door to door.
    pub(crate) seconds: Seconds,
}

/// Leaving one route at a stop, for another.
#[derive(Clone, Copy)]
struct Change {
    alight: u32,
    position: Point,
    to: Nearby,
}

pub(crate) struct Planner {
    pub(crate) routes: Vec<Route>,
    /// Every stop with its route and number, from west to east.
    stops: Vec<(Point, u32, u32)>,
    /// For each route, in the order of the routes changed to.
    changes: Vec<Vec<Change>>,
    /// The seconds of walking for each straight metre.
    pace: f64,
}

/// One search.
struct Search<'a> {
    planner: &'a Planner,
    mode: LineMode,
    /// The trip's start and end, and the stops near that.
    points: [Point; 2],
    ends: &'a [Nearby],
    rides: Vec<Ride>,
    /// The arrival with its changes' nuisance, and without.
    best: (Seconds, Seconds),
    best_rides: Vec<Ride>,
}

impl Planner {
    pub(crate) fn new(routes: Vec<Route>, walking: &ModeFacts) -> Self {
        let mut stops = Vec::new();
        for (route, number) in routes.iter().zip(0..) {
            stops.extend(route.stops.iter().zip(0..).map(|(stop, index)| (stop.position, number, index)));
        }
        stops.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
        let mut planner = Self { routes, stops, changes: Vec::new(), pace: walking.detour / walking.speed };
        planner.changes = (0..planner.routes.len()).map(|route| planner.changes_from(route)).collect();
        planner
    }

    /// Each route that stops within `reach`, from the nearest on.
    fn near(&self, point: Point, reach: f64) -> Vec<Nearby> {
        let strip = self.stops[self.stops.partition_point(|stop| stop.0.x < point.x - reach)..].iter();
        let strip =
            strip.take_while(|stop| stop.0.x <= point.x + reach).filter(|stop| (stop.0.y - point.y).abs() <= reach);
        let near = strip.map(|&(at, route, stop)| Nearby { route, stop, metres: at.distance(point) });
        let mut near: Vec<_> = near.filter(|one| one.metres <= reach).collect();
        near.sort_by_key(|one| (one.route, one.metres.to_bits()));
        // A line that ends where it began is near with both its ends.
        near.dedup_by(|other, first| other.route == first.route && (other.metres > first.metres + 1.0));
        near.sort_by_key(|one| one.metres.to_bits());
        near
    }

    fn changes_from(&self, route: usize) -> Vec<Change> {
        let mut by_route = BTreeMap::<u32, Vec<Change>>::new();
        for (stop, alight) in self.routes[route].stops.iter().zip(0..).skip(1) {
            for to in self.near(stop.position, TO_CHANGE).into_iter().filter(|to| to.route as usize != route) {
                by_route.entry(to.route).or_default().push(Change { alight, position: stop.position, to });
            }
        }
        // Of routes that run side by side, the nearest stops in each part of the way are kept.
        let nearest = |changes: &[Change]| changes.iter().copied().min_by_key(|change| change.to.metres.to_bits());
        by_route.values().flat_map(|all| all.chunks(all.len().div_ceil(MOST_CHANGES)).filter_map(nearest)).collect()
    }

    fn stops_at<'a>(&self, site: &'a Site) -> &'a [Nearby] {
        site.stops.get_or_init(|| {
            let (mut near, mut buses) = (self.near(site.position, TO_METRO), 0);
            near.retain(|one| {
                let is_bus = self.routes[one.route as usize].mode == LineMode::Bus;
                buses += usize::from(is_bus);
                !is_bus || (one.metres <= TO_BUS && buses <= MOST_ROUTES)
            });
            near
        })
    }

    /// By bus alone, or with the metro for at least one ride. It changes twice only if once will not do.
    pub(crate) fn journey(&self, mode: LineMode, [from, to]: [&Site; 2], now: Seconds) -> Option<Journey> {
        let (rides, best_rides) = Default::default();
        let mut search = Search {
            planner: self,
            mode,
            points: [from.position, to.position],
            ends: self.stops_at(to),
            rides,
            best: (Seconds::MAX, 0),
            best_rides,
        };
        for changes in [1, 2] {
            if search.best_rides.is_empty() && !search.ends.is_empty() {
                self.stops_at(from).iter().for_each(|&start| search.board(start, now, changes));
            }
        }
        (!search.best_rides.is_empty()).then(|| Journey { rides: search.best_rides, seconds: search.best.1 - now })
    }

    fn walk(&self, metres: f64) -> Seconds {
        (metres * self.pace).ceil() as Seconds
    }
}

impl Search<'_> {
    /// Walks to a stop from `time` on, takes the next run, and tries each way on with at most so many `changes`.
    fn board(&mut self, at: Nearby, time: Seconds, changes: usize) {
        let (planner, ends, wanted, [start, end]) = (self.planner, self.ends, self.mode, self.points);
        let (route, time) = (&planner.routes[at.route as usize], time + planner.walk(at.metres));
        let nuisance = NUISANCE * self.rides.len() as Seconds;
        if time + nuisance >= self.best.0 || (wanted == LineMode::Bus && route.mode != LineMode::Bus) {
            return;
        }
        let wait = route.wait(at.stop as usize, time);
        if wait > LONGEST_WAIT {
            return;
        }
        let offset = |stop: u32| route.stops[stop as usize].offset;
        let arrival = |stop: u32| time + wait + offset(stop) - offset(at.stop) - DWELL;
        let ride = |alight| Ride { route: at.route, board: at.stop, alight };
        let is_wanted = |route: u32| planner.routes[route as usize].mode == wanted;
        let has_mode = is_wanted(at.route) || self.rides.iter().any(|ride| is_wanted(ride.route));
        for end in ends.iter().filter(|end| has_mode && end.route == at.route && end.stop > at.stop) {
            let there = arrival(end.stop) + planner.walk(end.metres);
            if there + nuisance < self.best.0 {
                self.best = (there + nuisance, there);
                self.best_rides.clone_from(&self.rides);
                self.best_rides.push(ride(end.stop));
            }
        }
        let all = &planner.changes[at.route as usize];
        let mut take = |change: &Change| {
            if change.alight > at.stop {
                self.rides.push(ride(change.alight));
                self.board(change.to, arrival(change.alight), changes - 1);
                self.rides.pop();
            }
        };
        match changes {
            0 => {}
            // The last ride is on a route that goes on to a stop near the end.
            1 => {
                for end in ends.iter().filter(|end| has_mode || is_wanted(end.route)) {
                    let onto = all[all.partition_point(|change| change.to.route < end.route)..].iter();
                    let onto = onto.take_while(|change| change.to.route == end.route);
                    onto.filter(|change| change.to.stop < end.stop).for_each(&mut take);
                }
            }
            _ => {
                let has_mode = has_mode || ends.iter().any(|end| is_wanted(end.route));
                let longest = ROUNDABOUT * start.distance(end) + 2.0 * TO_METRO;
                let on_the_way = all
                    .iter()
                    .filter(|change| start.distance(change.position) + change.position.distance(end) <= longest);
                on_the_way.filter(|change| has_mode || is_wanted(change.to.route)).for_each(take);
            }
        }
    }
}
