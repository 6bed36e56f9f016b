//! Actuated signals, and signals under command.

use serde_json::{Value as Json, json};

use crate::crossroads;
use crate::harness::Scenario;
use crate::outcome::{Outcome, assert_near};

/// Green for the west, from 40 s up to `longest`, and then for the south for 20 s.
fn junction(longest: u32) -> Json {
    crossroads(json!([
        {"duration": 40, "max_duration": longest, "green": ["west"]}, {"duration": 3, "yellow": ["west"]},
        {"duration": 20, "green": ["south"]}, {"duration": 3, "yellow": ["south"]},
    ]))
}

/// Each phase shown, with its start.
fn phases(outcome: &Outcome) -> Vec<(u8, f64)> {
    let rows = outcome.rows("signals").iter();
    let mut phases: Vec<_> = rows.map(|row| (row.number("phase") as u8, row.time - row.number("elapsed"))).collect();
    phases.dedup_by_key(|phase| phase.0);
    phases
}

fn watched(duration: &'static str) -> Scenario {
    Scenario::exact().recording("signals").lasting(duration)
}

#[test]
fn without_traffic_an_actuated_green_has_its_least_length() {
    let outcome = watched("110s").run(junction(90));
    assert_eq!(phases(&outcome), [(0, 0.0), (1, 40.0), (2, 43.0), (3, 63.0), (0, 66.0), (1, 106.0), (2, 109.0)]);
}

#[test]
fn an_actuated_green_ends_three_seconds_after_the_last_car_has_left_its_loop() {
    let outcome = watched("100s").stream("", (12, 3.0), "west", "east").run(junction(90));
    // As in SUMO, the loop lies two seconds before the line, which is about 5 m before the middle.
    let left = outcome.track("11").iter().find(|at| at.x - 2.5 > -25.0).unwrap().time;
    assert!(left > 55.0);
    assert_near(phases(&outcome)[1].1, left + 3.0, 1.0);
    assert!(outcome.halts("11").is_empty());
}

#[test]
fn an_actuated_green_ends_at_its_greatest_length_and_is_not_held_by_cars_at_red() {
    assert_eq!(phases(&watched("100s").stream("", (40, 3.0), "west", "east").run(junction(90)))[1], (1, 90.0));
    assert_eq!(phases(&watched("100s").stream("", (40, 3.0), "south", "north").run(junction(90)))[1], (1, 40.0));
}

#[test]
fn a_commanded_phase_holds_for_its_duration_and_the_plan_goes_on_from_it() {
    let command = json!({"command": "phase", "road": "west", "phase": 2, "duration": 7});
    let outcome = watched("62s").order(10.0, command).run(junction(40));
    assert_eq!(phases(&outcome), [(0, 0.0), (2, 10.0), (3, 17.0), (0, 20.0), (1, 60.0)]);
}

#[test]
fn a_commanded_phase_holds_until_it_is_lifted_and_the_table_counts_the_queue() {
    let map = junction(40);
    let id = watched("1s").run(&map).rows("signals")[0].text("id").to_owned();
    let scenario = watched("260s").stream("", (4, 3.0), "west", "east").stream("cross", (4, 3.0), "south", "north");
    let scenario = scenario.order(0.0, json!({"command": "phase", "signal": id, "phase": 2}));
    let outcome = scenario.order(200.0, json!({"command": "phase", "signal": id})).run(map);
    assert_eq!(phases(&outcome)[1..4], [(2, 0.0), (3, 200.0), (0, 203.0)]);
    let row = outcome.rows("signals").iter().find(|row| row.time == 150.0).unwrap();
    let columns = ["x", "y", "phases", "elapsed", "standing_at_red", "standing_at_green"];
    assert_eq!(columns.map(|name| row.number(name)), [0.0, 0.0, 4.0, 150.0, 4.0, 0.0]);
    assert!(outcome.arrival("cross3").time < 80.0 && outcome.arrival("0").time > 230.0);
    assert_eq!(outcome.count("diverted"), 0);
}

#[test]
fn phases_switched_without_yellow_cause_no_overlap() {
    let streams = Scenario::new().stream("a", (60, 3.0), "west", "east").stream("b", (60, 3.0), "south", "north");
    let switch = |all: Scenario, turn: u32| {
        all.order(
            f64::from(turn) * 6.5,
            json!({"command": "phase", "road": "west", "phase": turn % 2 * 2, "duration": 9}),
        )
    };
    let outcome = (0..40).fold(streams, switch).run(junction(40));
    assert_eq!((outcome.count("arrived"), outcome.count("overlaps"), outcome.first_overlap()), (120, 0, None));
}

#[test]
fn mistakes_in_phase_commands_are_named() {
    for (command, expected) in [
        (json!({"command": "phase", "road": "west", "phase": 4}), "go from 0 to 3"),
        (json!({"command": "phase", "road": "east", "phase": 0}), "there is no signal at the end of `east`"),
        (json!({"command": "phase", "signal": "nowhere", "phase": 0}), "unknown signal `nowhere`"),
        (json!({"command": "phase", "phase": 0}), "either a `signal` or a `road`"),
        (json!({"command": "phase", "road": "west", "phase": -2}), "negative phase"),
    ] {
        let failure = watched("9s").order(1.0, command).failure(junction(40));
        assert!(failure.contains(expected), "{failure}");
    }
}
