//! Changing lanes: to overtake, to return to the kerb, and for the route.

use serde_json::json;

use crate::harness::Scenario;
use crate::outcome::{Outcome, assert_near};
use crate::straight;

fn lanes(outcome: &Outcome, id: &str) -> Vec<i64> {
    let mut lanes: Vec<_> = outcome.track(id).iter().map(|at| at.lane).collect();
    lanes.dedup();
    lanes
}

fn behind_a_bicycle() -> Scenario {
    Scenario::exact().route_file(
        r#"<vType id="bike" vClass="bicycle" sigma="0" speedDev="0"/><route id="r" edges="main#0"/>
        <vehicle id="slow" type="bike" route="r" depart="0"/><vehicle id="fast" type="car" route="r" depart="20" departLane="0" departSpeed="0"/>"#,
    )
}

#[test]
fn a_car_overtakes_a_bicycle_and_returns_to_the_kerb() {
    for step in ["100ms", "500ms", "1s"] {
        let outcome = Scenario { step, ..behind_a_bicycle() }.run(straight(1500.0, 2));
        assert_eq!((lanes(&outcome, "fast"), lanes(&outcome, "slow")), (vec![0, 1, 0], vec![0]), "{step}");
        // Starting from rest alone loses about 2 s.
        assert!(outcome.arrival("fast").time_loss < 5.0, "{:?}", outcome.arrival("fast"));
        assert_eq!((outcome.count("lane_changes"), outcome.first_overlap()), (2, None));
    }
}

#[test]
fn a_car_stays_behind_on_one_lane_or_if_its_type_never_overtakes() {
    for (count, overtaking) in [(1, 1), (2, 0)] {
        let outcome = behind_a_bicycle().set("types.car.overtaking", overtaking).run(straight(1500.0, count));
        assert_eq!(lanes(&outcome, "fast"), [0]);
        assert_near(outcome.at("fast", 200.0).speed, 20.0 / 3.6, 0.01);
    }
}

#[test]
fn drivers_cross_three_lanes_for_their_turns_without_stopping() {
    let road = |from, to, lanes| json!({"from": from, "to": to, "lanes": lanes, "lanes_back": 0});
    let map = json!({"network": {
        "nodes": {"w": {"x": -800, "y": 0}, "m": {"x": 0, "y": 0}, "e": {"x": 200, "y": 0},
            "n": {"x": 0, "y": 200}, "s": {"x": 0, "y": -200}},
        "roads": {"in": road("w", "m", 4), "on": road("m", "e", 2), "left": road("m", "n", 1), "right": road("m", "s", 1)},
    }});
    let flow = |id, lane| {
        format!(r#"<flow id="{id}" from="in#0" to="{id}#0" departLane="{lane}" begin="0" period="8" number="15"/>"#)
    };
    let outcome = Scenario::new().route_file(&[flow("left", 0), flow("right", 3)].concat()).run(map);
    for (car, (turn, lane)) in (0..15).flat_map(|car| [(car, ("left", 3)), (car, ("right", 0))]) {
        let track = outcome.track(&format!("{turn}.{car}"));
        assert_eq!(track.iter().rfind(|at| at.road == "in#0").unwrap().lane, lane);
        assert!(track[5..].iter().all(|at| at.speed > 0.1), "{turn}.{car}");
    }
    assert_eq!((outcome.count("arrived"), outcome.first_overlap()), (30, None));
}

#[test]
fn a_bus_takes_the_bus_lane_past_a_standing_car() {
    let map = crate::drawing::Drawing::street(600.0, "oneway=yes,lanes=2,psv:lanes=|designated").file();
    let scenario =
        Scenario::exact().stream("", (2, 5.0), "1", "1").command(20.0, "speed", "", "0", 0.0).lasting("2min");
    let outcome = scenario.request(20.0, json!({"id": "bus", "type": "bus", "from": "1", "to": "1"})).run(map);
    assert_eq!((outcome.count("arrived"), lanes(&outcome, "1")), (1, vec![1]));
    assert!(outcome.arrival("bus").time_loss < 12.0);
}
