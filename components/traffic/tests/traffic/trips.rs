//! The ways to ask for a trip, and routes that go by travel times.

use serde_json::{Value as Json, json};

use crate::harness::Scenario;
use crate::outcome::{Outcome, assert_near};
use crate::{blocks, straight};

fn car(mut trip: Json) -> Scenario {
    trip["id"] = "car".into();
    Scenario::exact().request(0.0, trip)
}

#[test]
fn a_trip_passes_its_waypoints_or_follows_its_route() {
    let roads = ["row0#0", "column1#0", "row1#1", "column2#0r", "row0#2"];
    for trip in [json!({"from": "row0#0", "via": "row1#1", "to": "row0#2"}), json!({"route": roads.join(" ")})] {
        assert_eq!(car(trip).run(blocks()).roads("car"), roads);
    }
}

#[test]
fn a_trip_between_coordinates_begins_and_ends_at_them() {
    let outcome = car(json!({"from": "x=100, y=-5", "to": "x=700, y=-5"})).run(straight(1000.0, 1));
    assert_near(outcome.track("car")[0].x + 2.5, 100.0, 0.1);
    assert_near(outcome.arrival("car").distance, 600.0, 0.1);
}

#[test]
fn a_trip_to_a_place_behind_its_start_goes_round_the_block() {
    let outcome = car(json!({"from": "x=350, y=198", "to": "x=250, y=198"})).run(blocks());
    assert_near(outcome.track("car")[0].x + 2.5, 350.0, 0.1);
    assert_near(outcome.track("car").last().unwrap().x + 2.5, 247.5, 2.6);
}

#[test]
fn a_random_walk_covers_the_map_and_never_ends() {
    let outcome = car(json!({"from": "row0#0", "roam": "walk"})).lasting("3h").run(blocks());
    let roads: std::collections::BTreeSet<_> = outcome.roads("car").into_iter().collect();
    assert!(roads.len() > 36, "{roads:?}");
    assert_eq!((outcome.count("running"), outcome.halts("car").len()), (1, 0));
}

#[test]
fn a_sightseer_keeps_returning() {
    let map = json!({"grid": {"columns": 30, "rows": 30, "speed": 10}});
    let outcome = car(json!({"from": "row15#15", "roam": "sightseeing"})).lasting("2h").run(map);
    assert!(outcome.roads("car").iter().filter(|road| **road == "row15#15").count() > 5);
    assert_eq!(outcome.count("running"), 1);
}

#[test]
fn mistakes_in_trips_are_named() {
    for (trip, expected) in [
        (json!({"from": "row0#0"}), "trip `car`: it needs a `from` and a `to`, or a `route`"),
        (json!({"route": "row0#0 row0#2"}), "road `row0#0` does not lead to road `row0#2`"),
        (json!({"route": "row0#0", "via": "row1"}), "both a `route` and `via`"),
        (json!({"route": "row0#0", "stops": "row2#1"}), "its stop on road `row2#1` is not on the rest of its route"),
        (json!({"route": "row0#0", "stops": "row0#0 for 5kg"}), "5kg"),
        (json!({"from": "row0", "to": "row1", "via": "row2", "stops": "row3"}), "their order is unclear"),
        (json!({"from": "row0", "to": "row1", "type": "buss"}), "did you mean `bus`?"),
        (json!({"from": "row0", "roam": "wlak"}), "did you mean `walk`?"),
        (json!({"from": "row0", "to": "x=9000, y=0"}), "x=9000, y=0"),
    ] {
        let failure = car(trip).lasting("9s").failure(blocks());
        assert!(failure.contains(expected), "{failure}");
    }
}

/// A car breaks down on the `direct` road, while 20 more are on the 3 km that lead to it and to a `bypass`.
fn breakdown(scenario: Scenario) -> Outcome {
    let road = |from, to, via: Json| json!({"from": from, "to": to, "via": via, "lanes_back": 0, "speed": 10});
    let node = |x| json!({"x": x, "y": 0});
    let map = json!({"network": {
        "nodes": {"a": node(-3000), "b": node(0), "c": node(500), "d": node(700)},
        "roads": {"in": road("a", "b", json!([])), "direct": road("b", "c", json!([])),
            "bypass": road("b", "c", json!([[100, 200], [400, 200]])), "out": road("c", "d", json!([]))},
    }});
    let scenario = scenario.trip(0.0, "broken", "direct", "out").command(20.0, "speed", "", "broken", 0.0);
    scenario.stream("", (20, 3.0), "in", "out").lasting("10min").run(map)
}

#[test]
fn informed_drivers_go_round_a_jam_and_the_others_join_it() {
    for (share, expected) in [(0.0, 0..=0), (0.5, 5..=15), (1.0, 20..=20)] {
        let outcome = breakdown(Scenario::exact().set("rerouting", json!({"every": "60s", "share": share})));
        let round = (0..20).filter(|car| outcome.roads(&car.to_string()).contains(&"bypass#0")).count() as u64;
        assert!(expected.contains(&round), "{share}: {round}");
        assert_eq!(outcome.count("rerouted"), round);
    }
}

#[test]
fn from_and_to_give_places_on_a_route_and_must_lie_on_it() {
    let trip = |to| car(json!({"from": "x=100, y=-2", "to": to, "route": "row0#0 row0#1"}));
    crate::outcome::assert_near(trip("x=300, y=-2").run(blocks()).arrival("car").distance, 200.0, 1.0);
    assert!(trip("row3#0").failure(blocks()).contains("the last road of its `route`"));
}

#[test]
fn a_place_to_pass_beyond_the_destination_is_visited() {
    let outcome = car(json!({"from": "row0#0", "via": "x=380, y=-2", "to": "x=250, y=-2"})).run(blocks());
    assert!(outcome.track("car").iter().any(|at| at.x > 375.0));
    crate::outcome::assert_near(outcome.track("car").last().unwrap().x, 245.0, 6.0);
}

#[test]
fn a_trip_gets_one_try_however_short_its_patience() {
    let outcome = Scenario::new().set("max_depart_delay", "0s").trip(0.2, "car", "row0#0", "row0#1").run(blocks());
    assert_eq!(["arrived", "cancelled"].map(|name| outcome.count(name)), [1, 0]);
}

#[test]
fn roaming_needs_a_duration() {
    assert!(car(json!({"from": "row0#0", "roam": "walk"})).failure(blocks()).contains("never ends"));
}

#[test]
fn an_informed_driver_drops_a_slow_route_before_setting_out() {
    let scenario = car(json!({"route": "row0#0 column1#0 row1#1 column2#0r row0#2"}));
    let outcome = scenario.set("rerouting", json!({"every": "10min"})).run(blocks());
    assert_eq!(outcome.roads("car"), ["row0#0", "row0#1", "row0#2"]);
}
