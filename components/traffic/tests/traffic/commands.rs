//! The `lane`, `route`, `avoid` and `stop` commands.

use serde_json::json;

use crate::harness::Scenario;
use crate::outcome::assert_near;
use crate::{blocks, straight};

fn along_row0() -> Scenario {
    Scenario::exact().trip(0.0, "car", "row0#0", "row0#2")
}

#[test]
fn a_car_keeps_to_a_commanded_lane_until_that_is_lifted() {
    let scenario = Scenario::exact().trip(0.0, "car", "main", "main");
    let scenario = scenario.order(10.0, json!({"command": "lane", "vehicle": "car", "lane": 2}));
    let outcome = scenario.order(80.0, json!({"command": "lane", "vehicle": "car"})).run(straight(2000.0, 3));
    assert_eq!([10.0, 15.0, 80.0, 130.0].map(|time| outcome.at("car", time).lane), [0, 2, 2, 0]);
    assert_eq!(outcome.count("lane_changes"), 4);
}

#[test]
fn a_new_route_passes_its_waypoints_and_ends_at_its_road() {
    let command = json!({"command": "route", "vehicle": "car", "via": "column1#0; row1#1", "road": "column2#1"});
    for time in [0.0, 5.0] {
        let outcome = along_row0().order(time, command.clone()).run(blocks());
        assert_eq!(outcome.roads("car"), ["row0#0", "column1#0", "row1#1", "column2#1"]);
    }
}

#[test]
fn a_car_avoids_a_road_that_others_still_take_unless_it_has_no_other_way() {
    let avoiding = |road| {
        let command = json!({"command": "avoid", "vehicle": "car", "road": road});
        along_row0().trip(9.0, "other", "row0#0", "row0#2").order(5.0, command).run(blocks())
    };
    let outcome = avoiding("row0#1");
    assert_eq!(outcome.roads("car"), ["row0#0", "column1#0", "row1#1", "column2#0r", "row0#2"]);
    assert_eq!(outcome.roads("other"), ["row0#0", "row0#1", "row0#2"]);
    assert_eq!(avoiding("row0#2").roads("car"), ["row0#0", "row0#1", "row0#2"]);
}

#[test]
fn a_car_told_to_stop_brakes_at_once_and_stays_for_the_duration() {
    let scenario = Scenario::exact().trip(0.0, "car", "main", "main");
    let outcome =
        scenario.order(20.0, json!({"command": "stop", "vehicle": "car", "duration": 30})).run(straight(900.0, 2));
    let [(at, stay)] = outcome.halts("car")[..] else { panic!("one halt") };
    // v² / 2b, and up to a step of driving.
    assert_near(at.x - outcome.at("car", 20.0).x, 100.0 / 9.0 + 2.5, 2.5);
    assert_near(stay, 30.0, 0.5);
}

#[test]
fn a_car_told_to_stop_at_any_moment_of_its_trip_does_so() {
    for time in (0..110).map(|half| f64::from(half) / 2.0) {
        let outcome =
            along_row0().order(time, json!({"command": "stop", "vehicle": "car", "duration": 10})).run(blocks());
        assert_eq!(["stops", "arrived", "teleports"].map(|name| outcome.count(name)), [1, 1, 0], "at {time}");
        assert!(outcome.arrival("car").duration < 85.0, "at {time}");
    }
}

#[test]
fn a_stop_off_the_route_is_a_detour_and_the_trip_goes_on() {
    let command = json!({"command": "stop", "vehicle": "car", "road": "x=300, y=198", "duration": 15});
    let outcome = along_row0().order(5.0, command).run(blocks());
    let [(at, stay)] = outcome.halts("car")[..] else { panic!("one halt") };
    assert_near(at.x + 2.5, 300.0, 0.2);
    assert_near(stay, 15.0, 0.5);
    assert_eq!((at.road.as_str(), outcome.roads("car").pop()), ("row1#1", Some("row0#2")));
}

#[test]
fn a_stop_at_a_place_that_the_car_has_just_passed_takes_it_round_the_block() {
    let command = json!({"command": "stop", "vehicle": "car", "road": "x=260, y=-2", "duration": 15});
    let outcome = along_row0().order(32.0, command).run(blocks());
    assert!((280.0..390.0).contains(&outcome.at("car", 32.0).x));
    assert_near(outcome.halts("car")[0].0.x + 2.5, 260.0, 0.2);
    assert_eq!(outcome.roads("car").pop(), Some("row0#2"));
}

#[test]
fn mistakes_in_commands_to_vehicles_are_named() {
    for (command, expected) in [
        (json!({"command": "lane", "lane": 1}), "command `lane`: it needs a `vehicle`"),
        (json!({"command": "lane", "vehicle": "car", "lane": -3}), "negative lane"),
        (json!({"command": "lane", "vehicle": "car", "speed": 3}), "it takes no `speed`, only `vehicle`, `lane`"),
        (json!({"command": "route", "vehicle": "car"}), "it needs a `road` to go to"),
        (json!({"command": "route", "vehicle": "car", "road": "row1", "via": "colum1"}), "did you mean `column1`?"),
        (json!({"command": "stop", "vehicle": "car"}), "it needs a `duration`"),
        (json!({"command": "stop", "vehicle": "car", "duration": -1}), "negative duration"),
        (json!({"command": "speed", "vehicle": "car", "road": "row1", "speed": 3}), "either a `road` or a `vehicle`"),
        (json!({"command": "close", "vehicle": "car"}), "it takes no `vehicle`"),
    ] {
        let failure = along_row0().order(1.0, command).failure(blocks());
        assert!(failure.contains(expected), "{failure}");
    }
    let back = json!({"command": "route", "vehicle": "car", "road": "south"});
    let failure =
        Scenario::new().trip(0.0, "car", "west", "east").order(1.0, back).failure(crate::crossroads(json!([])));
    assert!(failure.contains("vehicle `car`: no route leads from road `west#0` to road `south#0`"), "{failure}");
}

#[test]
fn ints_that_a_script_leaves_out_do_not_spoil_other_commands() {
    let command = json!({"command": "speed", "vehicle": "car", "speed": 3, "lane": 0, "phase": 0});
    let outcome = Scenario::exact().trip(0.0, "car", "main", "main").order(5.0, command).run(straight(300.0, 1));
    assert_near(outcome.at("car", 30.0).speed, 3.0, 0.01);
}
