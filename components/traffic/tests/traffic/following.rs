//! Cars on one road: free driving, following, departures and speed commands.

use crate::drawing::Drawing;
use crate::harness::Scenario;

fn street() -> tempfile::NamedTempFile {
    Drawing::street(1006.0, "oneway=yes,maxspeed=50").file()
}

#[test]
fn a_lone_car_takes_the_time_that_its_speed_and_acceleration_allow() {
    for (step, seconds) in [("100ms", 0.1), ("500ms", 0.5), ("1s", 1.0)] {
        let scenario = Scenario { step, ..Scenario::new() }.trip(0.0, "car", "1", "1");
        let outcome = scenario.command(0.0, "speed", "", "car", 8.0).run(street());
        let arrival = outcome.arrival("car");
        // The lane is 1000 m, and the car starts with its front 5.1 m along it.
        assert!((arrival.distance - 994.9).abs() < 0.1, "{arrival:?}");
        // Dawdling takes a quarter of the acceleration, 2.6 m/s², off each step.
        let cruise = 8.0 - 0.25 * 2.6 * seconds;
        assert!((arrival.duration - (994.9 / cruise + cruise / (2.0 * 1.95))).abs() < 2.5, "{arrival:?}");
        // It spends its first step entering the road.
        assert!((arrival.duration - seconds - arrival.time_loss - 994.9 / 8.0).abs() <= seconds, "{arrival:?}");
        assert_eq!(outcome.count("vehicle_updates") + 1, (arrival.duration / seconds).round() as u64);
    }
}

#[test]
fn the_table_gives_the_middle_of_the_body_and_its_heading_from_east() {
    let map = Drawing::default().nodes(1, &[(0.0, -103.0), (0.0, 103.0)]).way(1, &[1, 2], "");
    let outcome = Scenario::new().trip(0.0, "car", "1#0", "1#0").run(map.file());
    let first = outcome.track("car")[0];
    assert_eq!(first.time, 0.5);
    assert!((first.x - 1.6).abs() < 0.01 && (first.y + 97.4).abs() < 0.01, "{first:?}");
    assert!((first.heading - std::f64::consts::FRAC_PI_2).abs() < 1e-6);
}

#[test]
fn a_car_halts_the_minimum_gap_behind_a_standing_one_and_goes_on_when_it_does() {
    let scenario = Scenario::new().trip(0.0, "first", "1", "1").trip(10.0, "second", "1", "1");
    let scenario = scenario.command(20.0, "speed", "", "first", 0.0).command(400.0, "speed", "", "first", f64::NAN);
    let outcome = scenario.run(street());
    let at_rest = |id| outcome.track(id).into_iter().find(|sample| sample.time == 100.0).unwrap();
    assert!((at_rest("first").x - at_rest("second").x - 7.5).abs() < 0.05);
    let hardest = outcome.track("second").windows(2).map(|w| (w[0].speed - w[1].speed) / 0.5).fold(0.0, f64::max);
    assert!(hardest <= 4.5 + 1e-3, "{hardest}");
    assert_eq!(["arrived", "teleports"].map(|name| outcome.count(name)), [2, 0]);
}

#[test]
fn cars_that_want_one_place_depart_in_turn_and_report_their_wait() {
    let scenario = (0..5).fold(Scenario::new(), |scenario, car| scenario.trip(0.2, &car.to_string(), "1", "1"));
    let outcome = scenario.run(street());
    let delays: Vec<_> = outcome.record.arrivals.iter().map(|arrival| arrival.depart_delay).collect();
    assert!((delays[0] - 0.3).abs() < 1e-9, "the first waits only for the next step");
    // From rest, the car ahead needs at least two seconds to move a length and a gap.
    assert!(delays.windows(2).all(|pair| (2.0..4.0).contains(&(pair[1] - pair[0]))), "{delays:?}");
    assert_eq!(outcome.first_overlap(), None);
}

#[test]
fn a_road_limit_holds_until_it_is_lifted() {
    let scenario = Scenario::new().trip(0.0, "car", "1", "1").command(0.0, "speed", "1", "", 3.0);
    let outcome = scenario.road_command(60.0, "speed", "1").run(street());
    let fastest = |range: std::ops::Range<f64>| {
        outcome.track("car").iter().filter(|at| range.contains(&at.time)).map(|at| at.speed).fold(0.0, f64::max)
    };
    assert!(fastest(0.0..60.0) < 4.0);
    assert!((fastest(60.0..200.0) / fastest(0.0..60.0) - 50.0 / 3.6 / 3.0).abs() < 0.1);
}

#[test]
fn of_conflicting_commands_the_last_wins_and_those_to_absent_vehicles_are_counted() {
    let scenario = Scenario::new().trip(0.0, "car", "1", "1").command(0.1, "speed", "", "car", 0.0);
    let outcome = scenario.command(0.4, "speed", "", "car", 5.0).command(500.0, "speed", "", "car", 1.0).run(street());
    assert_eq!(["arrived", "command_conflicts", "commands_to_departed"].map(|name| outcome.count(name)), [1, 1, 1]);
}

#[test]
fn mistakes_in_trips_and_commands_are_named() {
    let map =
        Drawing::street(200.0, "name=High Street").nodes(3, &[(0.0, 99.0), (99.0, 99.0)]).way(2, &[3, 4], "").file();
    let trip = |to| Scenario::new().trip(0.0, "car", "high street", to);
    for (scenario, expected) in [
        (trip("Hihg Street"), "trip `car`: unknown road `Hihg Street` (did you mean `High Street`?)"),
        (trip("2#0"), "no route leads from road"),
        (trip("1").trip(1.0, "car", "1", "1"), "a vehicle with this id is still under way"),
        (trip("1").road_command(1.0, "clsoe", "1"), "unknown command `clsoe` (did you mean `close`?)"),
        (trip("1").road_command(1.0, "close", "High Stret"), "did you mean `High Street`?"),
        (trip("1").road_command(1.0, "close", ""), "it needs a `road`"),
        (trip("1").command(1.0, "speed", "1", "", 0.0), "`close` it"),
        (trip("1").command(1.0, "speed", "", "car", -1.0), "negative speed"),
    ] {
        let failure = scenario.failure(&map);
        assert!(failure.contains(expected), "{failure}");
    }
}

#[test]
fn a_step_longer_than_the_headway_is_refused() {
    let problems = Scenario { step: "2s", ..Scenario::new() }.system(street().path()).plan().err().unwrap();
    assert!(problems.to_string().contains("must be from 10ms to 1s"));
}
