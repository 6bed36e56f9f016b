//! The driver's seat, against hand calculations.

use crate::bench::{Log, assert_near};
use crate::project::Project;

/// One car that stands on a straight road is taken over at 1 s.
fn drive(others: &str, changes: &str) -> Project {
    Project::with(&format!(
        "
version: 1
duration: 12s
components:
  road: {{type: road-map, network: {{nodes: {{a: {{x: 0, y: 0}}, b: {{x: 900, y: 0}}}}, roads: {{main: {{from: a, to: b}}}}}}}}
  cars: {{type: mobility, map: road, groups: [{{speed: 0, starts: {{mine: 'x=100, y=-2', {others}}}}}]}}
  seat: {{type: seat, traffic: cars}}
  log: {{type: logger, format: csv, step: 1s}}
connections: [seat.vehicle -> log]
changes:
  - {{at: 1s, input: seat.take, event: {{id: mine}}}}
  - {{at: 2s, input: seat.controls, event: {{throttle: 1}}}}
{changes}"
    ))
}

#[test]
fn the_pull_falls_with_speed_and_the_brake_stops_the_car() {
    let log = Log::of(&drive("", "  - {at: 8s, input: seat.controls, event: {throttle: -1}}"), "");
    // dv/dt = 3 (1 - v / 50), and then -8.
    let top = 50.0 * (1.0 - (-3.0_f64 * 6.0 / 50.0).exp());
    assert_near(log.at(8.0, "speed"), top, 0.2);
    assert_near(log.at(9.0, "speed"), top - 8.0, 0.2);
    assert!(log.last("speed") < 0.0, "holding the brake reverses");
}

#[test]
fn a_turn_is_no_tighter_than_the_grip_allows() {
    let log = Log::of(&drive("", "  - {at: 6s, input: seat.controls, event: {throttle: 0, steering: 1}}"), "");
    let turned = (log.at(9.0, "heading") - log.at(8.0, "heading")).rem_euclid(std::f64::consts::TAU);
    assert_near(turned * (log.at(8.0, "speed") + log.at(9.0, "speed")) / 2.0, 7.0, 0.05);
}

#[test]
fn it_stops_at_the_car_that_it_runs_into_and_counts_that_once() {
    let project = drive("parked: 'x=140, y=-2'", "");
    let log = Log::of(&project, "");
    assert_near(log.last("x") - log.at(2.0, "x"), 40.0 - log.last("length"), 0.3);
    assert_eq!(project.record()["components"]["seat"]["collisions"], 1);
}
