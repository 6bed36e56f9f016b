//! Signals, giving way, lane changes, spill-back and gridlock.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::drawing::Drawing;
use crate::harness::Scenario;
use crate::outcome::Outcome;
use crate::{HELSINKI, grid};

/// When each car that drives east passes the stop line of a plain crossing, 6.8 m before its middle.
fn line_crossings(outcome: &Outcome) -> Vec<f64> {
    let past = outcome.record.samples.iter().filter(|at| at.heading.abs() < 0.1 && at.x + 2.5 > -6.8);
    let mut seen = std::collections::BTreeSet::new();
    past.filter(|at| seen.insert(&at.id)).map(|at| at.time).collect()
}

#[test]
fn nobody_passes_a_red_light() {
    for step in ["100ms", "500ms", "1s"] {
        let scenario = Scenario { step, ..Scenario::new() }.stream("", (150, 7.3), "1#0", "2#0r");
        let times = line_crossings(&scenario.run(Drawing::crossing("highway=traffic_signals", "", "").file()));
        // Red lasts half the cycle of 60 s, so all crossings fall into the same half.
        let halves: Vec<_> = times.iter().map(|time| (time - 0.01) % 60.0 < 30.0).collect();
        assert_eq!(halves, [halves[0]; 150], "{step}: {times:?}");
    }
}

#[test]
fn a_queue_leaves_at_the_saturation_flow_of_sumo() {
    let scenario = Scenario { step: "1s", ..Scenario::new() }.stream("", (500, 0.0), "1#0", "2#0r");
    let times = line_crossings(&scenario.run(Drawing::crossing("highway=traffic_signals", "", "").file()));
    let greens = times.chunk_by(|a, b| b - a < 20.0).skip(2).filter(|green| green.len() > 8);
    let (cars, time) =
        greens.fold((0, 0.0), |sum, green| (sum.0 + green.len() - 4, sum.1 + green[green.len() - 1] - green[3]));
    // SUMO 1.29 with its default car, from the fourth vehicle on: 1855 an hour.
    let flow = cars as f64 / time * 3600.0;
    assert!((flow / 1855.0 - 1.0).abs() < 0.1, "{flow}");
}

#[test]
fn the_main_road_loses_no_time_to_a_side_road() {
    let map = Drawing::crossing("", "highway=primary,maxspeed=50", "").file();
    let main = Scenario::new().stream("main", (40, 11.0), "1#0", "2#0r");
    let alone = main.run(&map);
    let crossed = main.stream("side", (40, 9.0), "3#0", "4#0r").run(&map);
    let total = |outcome: &Outcome| (0..40).map(|car| outcome.arrival(&format!("main{car}")).duration).sum::<f64>();
    assert!(total(&crossed) - total(&alone) < 4.0, "{} {}", total(&crossed), total(&alone));
    assert!((0..40).any(|car| crossed.track(&format!("side{car}"))[20..].iter().any(|at| at.speed < 0.5)));
    assert_eq!(crossed.first_overlap(), None);
}

#[test]
fn four_cars_that_each_give_way_to_the_right_all_get_through() {
    let trips = [("1#0", "2#0r"), ("2#0", "1#0r"), ("3#0", "4#0r"), ("4#0", "3#0r")];
    let together =
        |all: Scenario, &(from, to): &(&str, &str)| all.trip(0.0, from, from, to).command(0.0, "speed", "", from, 8.0);
    let outcome = trips.iter().fold(Scenario::new(), together).run(Drawing::crossing("", "", "").file());
    // Alone, the 394 m would take 53 s.
    assert!(outcome.record.arrivals.iter().all(|arrival| arrival.duration < 75.0), "{:?}", outcome.record.arrivals);
    assert_eq!((outcome.count("arrived"), outcome.first_overlap()), (4, None));
}

#[test]
fn a_car_changes_to_the_lane_that_its_new_route_needs() {
    // Two lanes lead east; when the way ahead closes, the other way starts with a left turn.
    let map = Drawing::default()
        .nodes(1, &[(-350.0, -100.0), (0.0, -100.0), (200.0, -100.0), (350.0, -100.0), (0.0, 100.0)])
        .way(1, &[1, 2, 3, 4], "oneway=yes,lanes=2")
        .way(2, &[2, 5, 3], "oneway=yes");
    let scenario = Scenario::new().stream("", (12, 2.0), "1#0", "1#2");
    let outcome = scenario.road_command(12.0, "close", "1#1").run(map.file());
    let last_before_turn = |car: u32| outcome.track(&car.to_string()).into_iter().rfind(|at| at.x < -15.0).unwrap().y;
    assert!((0..12).all(|car| (last_before_turn(car) + 98.4).abs() < 0.01));
    assert!(outcome.count("lane_changes") > 0);
    assert_eq!((outcome.count("arrived"), outcome.count("diverted"), outcome.first_overlap()), (12, 0, None));
}

#[test]
fn a_queue_spills_back_without_blocking_the_junction() {
    let scenario = Scenario::new().stream("east", (40, 3.0), "1#0", "2#0r").command(25.0, "speed", "", "east0", 0.0);
    let scenario = scenario.trip(130.0, "north", "3#0", "4#0r").command(170.0, "speed", "", "east0", f64::NAN);
    let outcome = scenario.run(Drawing::crossing("", "highway=primary,maxspeed=50", "").file());
    let standing: Vec<_> = outcome.record.samples.iter().filter(|at| at.speed == 0.0 && at.id != "north").collect();
    assert!(standing.iter().any(|at| at.x < -20.0), "the queue reaches back past the junction");
    assert!(standing.iter().all(|at| at.x.abs() - 2.5 > 6.7));
    assert!(outcome.arrival("north").duration < 45.0);
}

#[test]
fn a_car_with_no_way_on_for_300_seconds_is_teleported_and_counted() {
    let map = Drawing::default().nodes(1, &[(0.0, 0.0), (100.0, 0.0), (200.0, 0.0)]);
    let map = map.way(1, &[1, 2], "oneway=yes").way(2, &[2, 3], "oneway=yes,maxspeed=30").file();
    let scenario = Scenario::new().trip(0.0, "broken", "2", "2").command(0.0, "speed", "", "broken", 0.0);
    let scenario = scenario.trip(0.0, "stuck", "1", "2").command(400.0, "speed", "", "broken", f64::NAN);
    let outcome = scenario.run(map);
    assert_eq!(["departed", "arrived", "teleports"].map(|name| outcome.count(name)), [2, 2, 1]);
    assert!(outcome.arrival("stuck").duration > 400.0);
}

#[test]
fn a_full_roundabout_keeps_moving() {
    let point = |index: i64, radius: f64| {
        let (sin, cos) = (index as f64 * std::f64::consts::PI / 8.0).sin_cos();
        (radius * cos, radius * sin)
    };
    let ring: Vec<_> = (0..16).map(|index| point(index, 24.0)).collect();
    let mut map =
        Drawing::default().nodes(0, &ring).way(9, &(0..17).map(|n| n % 16).collect::<Vec<_>>(), "junction=roundabout");
    for arm in 0..4 {
        map = map.nodes(20 + arm, &[point(4 * arm, 300.0)]).way(1 + arm, &[20 + arm, 4 * arm], "");
    }
    let turns = [("1#0", "4#0r"), ("2#0", "1#0r"), ("3#0", "2#0r"), ("4#0", "3#0r")];
    let scenario = turns.iter().fold(Scenario::new(), |all, (from, to)| all.stream(from, (80, 0.0), from, to));
    let outcome = scenario.run(map.file());
    assert_eq!((outcome.count("arrived"), outcome.count("teleports"), outcome.first_overlap()), (320, 0, None));
}

#[test]
fn in_helsinki_every_trip_arrives_and_no_logged_rectangles_overlap() {
    let outcome = Scenario::random("2000/h", "15min").run(HELSINKI);
    outcome.assert_sound("Helsinki");
    assert_eq!(outcome.first_overlap(), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn on_any_grid_every_trip_arrives_and_no_rectangles_overlap(
        seed: u64,
        spacing in 30.0..150.0,
        step in prop::sample::select(&["100ms", "300ms", "1s"][..]),
        crossings in prop::sample::select(&["", "highway=traffic_signals"][..]),
        streets in prop::collection::vec(prop::sample::select(
            &["", "lanes=4", "highway=primary,lanes=3", "oneway=yes,lanes=2", "oneway=-1", "maxspeed=80"][..]), 8),
    ) {
        let map = grid(4, spacing, crossings, |street| streets[street as usize]);
        let outcome = Scenario { seed, step, ..Scenario::random("900/h", "4min") }.run(map.file());
        outcome.assert_sound("grid");
        prop_assert_eq!(outcome.first_overlap(), None);
    }
}
