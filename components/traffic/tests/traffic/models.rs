//! The three driving models and the vehicle types, against their equations.

use serde_json::json;

use crate::harness::Scenario;
use crate::outcome::assert_near;
use crate::straight;

/// The steady gap of a car that wants 10 m/s, behind one held to `speed`.
fn steady_gap(scenario: Scenario, speed: f64) -> f64 {
    let scenario = scenario.stream("", (2, 10.0), "main", "main").command(0.0, "speed", "", "0", speed);
    let outcome = scenario.lasting("250s").run(straight(3000.0, 1));
    assert_near(outcome.at("1", 240.0).speed, speed, 0.01);
    outcome.at("0", 240.0).x - outcome.at("1", 240.0).x - 5.0
}

#[test]
fn krauss_keeps_the_minimum_gap_plus_the_headway() {
    for (step, headway, speed) in [("1s", 1.0, 6.0), ("500ms", 1.0, 3.0), ("100ms", 1.8, 8.0)] {
        let scenario = Scenario { step, ..Scenario::exact() }.set("types.car.headway", headway);
        assert_near(steady_gap(scenario, speed), 2.5 + headway * speed, 0.05);
    }
}

#[test]
fn the_intelligent_driver_keeps_the_equilibrium_gap() {
    for (step, speed) in [("1s", 6.0), ("500ms", 3.0), ("100ms", 8.0)] {
        // Treiber, Hennecke and Helbing (2000), equation 8, with the exponent 4.
        let expected = (2.5 + speed) / (1.0 - (speed / 10.0_f64).powi(4)).sqrt();
        assert_near(steady_gap(Scenario { step, ..Scenario::exact() }.set("model", "idm"), speed), expected, 0.05);
    }
}

#[test]
fn the_automaton_without_chance_has_the_triangular_flow_density_relation() {
    // 200 cells, and a limit of five cells a step.
    let ring = json!({"ring": {"length": 1500, "speed": 37.5}});
    for count in [10, 20, 40, 50, 100] {
        let scenario = Scenario { step: "1s", ..Scenario::new() }.set("model", "automaton").lasting("200s");
        let outcome = scenario.circling(count, 750.0, r#"sigma="0" speedDev="0""#).run(&ring);
        // Nagel and Schreckenberg (1992): the flow per step is the lesser of 5 ρ and 1 - ρ.
        let density = f64::from(count) / 200.0;
        let expected = (5.0 * density).min(1.0 - density) * 3600.0;
        assert_near(outcome.ring_flow(1500.0, 100.0), expected, 0.02 * expected);
        assert_eq!(["running", "overlaps"].map(|name| outcome.count(name)), [count.into(), 0]);
    }
}

#[test]
fn a_lone_automaton_drives_at_its_top_speed_less_the_chance_of_slowing() {
    let scenario = Scenario { step: "1s", ..Scenario::new() }.set("model", "automaton").lasting("1h");
    let outcome = scenario
        .circling(1, 1500.0, r#"sigma="0.3" speedDev="0""#)
        .run(json!({"ring": {"length": 3000, "speed": 37.5}}));
    assert_near(outcome.ring_flow(3000.0, 60.0) * 3000.0 / 3600.0, (5.0 - 0.3) * 7.5, 0.3);
}

#[test]
fn each_type_has_its_own_size_acceleration_and_speed() {
    let van = json!({"length": "6m", "width": "2m", "acceleration": 1, "max_speed": "18km/h", "imperfection": 0});
    let steady = json!({"imperfection": 0, "speed_deviation": 0});
    let scenario = Scenario::new().set("types", json!({"van": van, "bus": steady, "truck": steady, "bicycle": steady}));
    // The usual types are SUMO's, whose cyclists want 20 km/h.
    for (kind, size, acceleration, speed) in [
        ("van", [6.0, 2.0], 1.0, 5.0),
        ("bus", [12.0, 2.5], 1.2, 10.0),
        ("truck", [7.1, 2.4], 1.3, 10.0),
        ("bicycle", [1.6, 0.65], 1.2, 20.0 / 3.6),
    ] {
        let trip = json!({"id": "it", "from": "main", "to": "main", "type": kind});
        let outcome = scenario.clone().request(0.0, trip).run(straight(500.0, 1));
        let (early, late) = (outcome.at("it", 1.0), outcome.at("it", 3.0));
        assert_near(early.length, size[0], 1e-5);
        assert_near(early.width, size[1], 1e-5);
        assert_near((late.speed - early.speed) / 2.0, acceleration, 1e-4);
        assert_near(outcome.at("it", 30.0).speed, speed, 1e-4);
        assert_eq!(outcome.arrival("it").kind, kind);
    }
}

#[test]
fn mistakes_in_settings_are_named() {
    for (setting, value, expected) in [
        ("types.van.length", json!(0), "`length` is 0, but must be from 0.1 to 2000"),
        ("types.car.imperfection", json!(2), "`imperfection` is 2, but must be from 0 to 1"),
        ("model", json!("automaton"), "the automaton moves once a second"),
        ("interval", json!("100ms"), "`interval` must be at least the step"),
        ("teleport_after", json!(0), "`teleport_after` must be at least the step"),
        ("rerouting.share", json!(1.5), "a share must be from 0 to 1"),
        ("detectors.loop", json!({"road": "main", "lane": 1}), "the lanes of road `main#0` go from 0 to 0"),
        ("detectors.loop", json!({"road": "main", "position": -600}), "road `main#0` is only 500.0 m long"),
        ("detectors.loop", json!({"road": "mian"}), "did you mean `main`?"),
    ] {
        let plan = Scenario::new().set(setting, value).system(straight(500.0, 1)).plan();
        let problems = plan.and_then(|plan| plan.build(&Default::default())).err().unwrap().to_string();
        assert!(problems.contains(expected), "{problems}");
    }
}

#[test]
fn the_automaton_slows_one_time_in_ten_unless_told() {
    let scenario = || Scenario { step: "1s", ..Scenario::new() }.set("model", "automaton");
    let duration = |scenario: Scenario| {
        scenario.trip(0.0, "car", "main", "main").run(crate::straight(3000.0, 1)).arrival("car").duration
    };
    assert_eq!(duration(scenario()), duration(scenario().set("types.car.imperfection", 0.1)));
    assert!(duration(scenario()) < duration(scenario().set("types.car.imperfection", 0.5)));
}
