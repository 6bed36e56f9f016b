//! The times and places of random trips.

use crate::drawing::Drawing;
use crate::harness::{Scenario, seconds};
use crate::outcome::Outcome;

fn request_times(outcome: &Outcome) -> Vec<f64> {
    let mut times: Vec<_> = outcome.record.arrivals.iter().map(|a| a.time - a.duration - a.depart_delay).collect();
    times.sort_by(f64::total_cmp);
    times
}

fn untracked(rate: &'static str, until: &'static str) -> Scenario {
    Scenario { tracked: false, step: "1s", ..Scenario::random(rate, until) }
}

#[test]
fn trips_are_a_poisson_process_that_stops_at_until() {
    let times = request_times(&untracked("360/h", "10h").run(Drawing::crossing("", "", "").file()));
    // 3600 are expected, with a deviation of 60; of the gaps, 1/e are longer than their mean.
    assert!((3420..3780).contains(&times.len()), "{}", times.len());
    let long = times.windows(2).filter(|pair| pair[1] - pair[0] > 10.0).count() as f64 / times.len() as f64;
    assert!((long - 0.368).abs() < 0.025, "{long}");
    assert!((35_900.0..36_000.0).contains(times.last().unwrap()));
}

#[test]
fn the_rate_can_be_tuned_from_and_to_zero() {
    let (scenario, map) = (untracked("0/h", "3h"), Drawing::crossing("", "", "").file());
    let mut simulation = scenario.build(map.path());
    simulation.tune(seconds(3600.0), "demand", "rate", 0.1).unwrap();
    simulation.tune(seconds(7200.0), "demand", "rate", 0.0).unwrap();
    let times = request_times(&scenario.finish(simulation));
    assert!((300..420).contains(&times.len()) && times.iter().all(|time| (3600.0..7200.0).contains(time)));
}

#[test]
fn trips_avoid_roads_with_no_way_back() {
    let map = Drawing::street(200.0, "").node(3, 300.0, 0.0, "").way(2, &[2, 3], "oneway=yes");
    let outcome = Scenario::random("300/h", "20min").run(map.file());
    outcome.assert_sound("a street with a one-way exit");
    assert!(outcome.record.samples.iter().all(|at| at.x < 105.0));
}

#[test]
fn on_a_map_with_no_way_back_at_all_trips_run_to_its_edge() {
    let map = Drawing::crossing("", "oneway=yes", "oneway=-1");
    untracked("300/h", "10min").run(map.file()).assert_sound("a one-way crossing");
}

#[test]
fn endless_trips_need_a_duration() {
    let map = Drawing::street(200.0, "").file();
    assert!(Scenario::random("60/h", "").system(map.path()).plan().is_err());
    assert!(Scenario { duration: Some("1h"), ..untracked("60/h", "") }.run(map).count("departed") > 30);
}

#[test]
fn a_trip_may_run_from_an_address_to_coordinates() {
    let town = Drawing::crossing("", "name=Elm St", "").node(9, -100.0, -9.0, "addr:street=Elm St,addr:housenumber=4");
    let outcome = Scenario::new().trip(0.0, "car", "4 Elm Street", "x=5, y=100").run(town.file());
    let track = outcome.track("car");
    // The samples are of its middle, and the last is from a step before the end.
    assert!((track[0].x + 102.5).abs() < 0.1 && (90.0..97.5).contains(&track[track.len() - 1].y));
}
