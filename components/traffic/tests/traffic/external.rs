//! A vehicle that is moved from outside, and how the others react to it.

use std::f64::consts::FRAC_PI_2;

use serde_json::json;

use crate::harness::Scenario;
use crate::outcome::assert_near;
use crate::{crossroads, straight};

#[test]
fn a_car_follows_it_at_the_usual_gap() {
    let scenario = Scenario::exact().ego(120, |time| [100.0 + 4.0 * time, 0.0, 0.0, 4.0]);
    let outcome = scenario.trip(0.0, "car", "main", "main").run(straight(1000.0, 1));
    let (ego, car) = (outcome.at("ego", 100.0), outcome.at("car", 100.0));
    assert_near(ego.x, 500.0, 1e-3);
    assert_eq!(ego.road, "main#0");
    assert_near(ego.x - car.x - 5.0, 2.5 + 4.0, 0.05);
    assert_eq!(["departed", "arrived", "running"].map(|name| outcome.count(name)), [1, 1, 0]);
}

#[test]
fn near_the_middle_of_a_street_its_heading_picks_the_lane() {
    let nodes = json!({"a": {"x": 0, "y": 0}, "b": {"x": 600, "y": 0}});
    let street = json!({"network": {"nodes": nodes, "roads": {"main": {"from": "a", "to": "b"}}}});
    let outcome = Scenario::exact().ego(100, |_| [300.0, 0.3, 0.0, 0.0]).trip(0.0, "car", "main", "main").run(street);
    assert_near(outcome.at("car", 90.0).x, 300.0 - 7.5, 0.05);
}

#[test]
fn cars_queue_behind_it_until_it_is_gone_and_none_is_teleported() {
    let scenario = Scenario::exact().ego(400, |_| [300.0, 0.3, 0.0, 0.0]).stream("", (3, 4.0), "main", "main");
    let outcome = scenario.run(straight(1000.0, 1));
    for car in 0..3 {
        assert_near(outcome.at(&car.to_string(), 390.0).x, 300.0 - 7.5 * f64::from(car + 1), 0.05);
    }
    assert_eq!(["arrived", "teleports"].map(|name| outcome.count(name)), [3, 0]);
}

#[test]
fn cars_pass_it_in_the_next_lane_and_ignore_it_off_the_road() {
    for (y, lanes) in [(-1.6, 2), (-6.0, 1)] {
        let scenario = Scenario::exact().ego(200, |_| [300.0, y, 0.0, 0.0]).stream("", (6, 4.0), "main", "main");
        let outcome = scenario.run(straight(1000.0, lanes));
        assert!(outcome.record.arrivals.iter().all(|arrival| arrival.time_loss < 8.0), "{:?}", outcome.record.arrivals);
        assert_eq!(outcome.first_overlap(), None);
    }
}

#[test]
fn a_side_road_gives_way_to_it() {
    let mut losses = Vec::new();
    for offset in -12..12 {
        let motion = |time: f64| [10.0 * (time - 32.0 - f64::from(offset) / 2.0), 0.0, 0.0, 10.0];
        let outcome = Scenario::exact().ego(55, motion).trip(0.0, "car", "south", "north").run(crossroads(json!([])));
        assert_eq!(outcome.first_overlap(), None, "{offset}");
        losses.push(outcome.arrival("car").time_loss);
    }
    assert!(losses.iter().any(|&loss| loss > losses[0] + 2.0), "{losses:?}");
}

#[test]
fn the_main_road_waits_while_it_stands_in_the_junction() {
    let scenario = Scenario::exact().ego(60, |_| [0.0, 0.0, FRAC_PI_2, 0.0]).trip(0.0, "car", "west", "east");
    let outcome = scenario.run(crossroads(json!([])));
    assert!(outcome.at("car", 59.0).x < -3.4 && outcome.arrival("car").time < 95.0);
}

#[test]
fn it_is_left_out_without_a_position_and_needs_an_id_of_its_own() {
    let outcome = Scenario::new().ego(2, |_| [f64::NAN; 4]).run(straight(500.0, 1));
    assert!(outcome.count("external_skipped") > 0);
    let failure = Scenario::new().ego(2, |_| [0.0; 4]).trip(0.0, "ego", "main", "main").failure(straight(500.0, 1));
    assert!(failure.contains("has the id of a vehicle that is under way"), "{failure}");
}
