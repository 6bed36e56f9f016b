//! Routes, and what a closed road does to them.

use tempfile::NamedTempFile;

use crate::HELSINKI;
use crate::drawing::Drawing;
use crate::harness::Scenario;
use crate::outcome::Outcome;

/// One-way streets: `In`, `Near`, `Bridge` and `Out` in a row, each 200 m. The `Bypass` leaves
/// before `Near` for the north, and the longer `Lane` leaves after it for the south.
fn town() -> NamedTempFile {
    let row = [(-400.0, 0.0), (-200.0, 0.0), (0.0, 0.0), (200.0, 0.0), (400.0, 0.0)];
    let mut drawing = Drawing::default().nodes(1, &row).nodes(6, &[(0.0, 200.0), (100.0, -200.0)]);
    for (way, name) in (1..).zip(["In", "Near", "Bridge", "Out"]) {
        drawing = drawing.way(way, &[way, way + 1], &format!("oneway=yes,name={name}"));
    }
    drawing.way(5, &[2, 6, 4], "oneway=yes,name=Bypass").way(6, &[3, 7, 4], "oneway=yes,name=Lane").file()
}

fn across_town() -> Scenario {
    Scenario::new().trip(0.0, "car", "In", "Out")
}

fn way_taken(outcome: &Outcome) -> &'static str {
    let reaches = |side: f64| outcome.track("car").iter().any(|at| at.y * side > 100.0);
    [(reaches(1.0), "Bypass"), (reaches(-1.0), "Lane")].iter().find(|way| way.0).map_or("Bridge", |way| way.1)
}

#[test]
fn the_route_is_the_fastest_and_not_the_shortest() {
    assert_eq!(way_taken(&across_town().run(town())), "Bridge");
    let slowed = Scenario::new().command(0.0, "speed", "Bridge", "", 3.0).trip(1.0, "car", "In", "Out");
    assert_eq!(way_taken(&slowed.run(town())), "Bypass");
}

#[test]
fn a_car_reroutes_at_once_when_a_road_on_its_route_closes() {
    let outcome = across_town().road_command(5.0, "close", "Bridge").run(town());
    assert_eq!((way_taken(&outcome), outcome.count("rerouted"), outcome.count("cut_short")), ("Bypass", 1, 0));
}

#[test]
fn the_detour_port_can_send_a_car_on_to_the_closure() {
    for (reroute, way) in [(true, "Bypass"), (false, "Lane")] {
        let scenario = Scenario { reroute: Some(reroute), ..across_town() }.trip(0.0, "other", "Out", "Out");
        let outcome = scenario.road_command(5.0, "close", "Bridge").run(town());
        assert_eq!(way_taken(&outcome), way);
        let [question] = &outcome.record.questions[..] else { panic!("only `car` is affected") };
        assert_eq!(question[..2], ["car".into(), "3#0".into()]);
        // The bridge begins at x = 0, and junctions are not counted.
        let front = outcome.track("car").iter().find(|at| at.time == 5.0).unwrap().x + 2.5;
        assert!((question[2].as_float().unwrap() + front).abs() < 15.0);
    }
}

#[test]
fn a_reopened_road_is_used_again() {
    let scenario = Scenario::new().road_command(0.0, "close", "Bridge").road_command(5.0, "open", "Bridge");
    assert_eq!(way_taken(&scenario.trip(6.0, "car", "In", "Out").run(town())), "Bridge");
}

#[test]
fn a_trip_with_no_open_way_ends_at_the_closure() {
    let outcome = across_town().road_command(5.0, "close", "Out").run(town());
    assert_eq!(["arrived", "cut_short"].map(|name| outcome.count(name)), [1, 1]);
    assert!((180.0..200.0).contains(&outcome.track("car").last().unwrap().x));
}

#[test]
fn a_car_on_a_street_that_closes_drives_out_of_it() {
    let scenario = Scenario::new().trip(0.0, "car", "6#0", "Out").road_command(5.0, "close", "Lane");
    let outcome = scenario.run(town());
    assert_eq!(outcome.count("cut_short"), 0);
    assert!(outcome.track("car").last().unwrap().x > 380.0);
}

#[test]
fn a_trip_from_a_closed_road_starts_further_on_or_is_cancelled() {
    let scenario = Scenario::new().road_command(0.0, "close", "In").trip(1.0, "car", "In", "Out");
    let outcome = scenario.trip(1.0, "local", "In", "In").run(town());
    assert_eq!(["arrived", "moved_starts", "cancelled"].map(|name| outcome.count(name)), [1, 1, 1]);
    assert!(outcome.track("car")[0].x > -200.0);
}

#[test]
fn helsinki_drains_with_its_main_streets_closed_and_every_trip_is_accounted_for() {
    let scenario = Scenario::random("1200/h", "20min").road_command(600.0, "close", "Mannerheimintie");
    let outcome = Scenario { tracked: false, ..scenario }.road_command(700.0, "close", "Unioninkatu").run(HELSINKI);
    let trips = outcome.simulation.metric("demand", "trips").unwrap();
    assert_eq!(trips, (outcome.count("arrived") + outcome.count("cancelled")).into());
    assert!(["rerouted", "cut_short", "moved_starts"].iter().all(|name| outcome.count(name) > 0));
    assert_eq!(["overlaps", "teleports"].map(|name| outcome.count(name)), [0, 0]);
}
