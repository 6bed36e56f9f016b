//! Gridlock, teleports and trips that cannot depart: each is counted and logged.

use serde_json::json;

use crate::harness::Scenario;
use crate::outcome::{Outcome, assert_near};
use crate::{crossroads, straight};

fn logged<'a>(outcome: &'a Outcome, kind: &str) -> Vec<(&'a str, &'a str)> {
    let rows = outcome.rows("interventions").iter().filter(|row| row.text("kind") == kind);
    rows.map(|row| (row.text("id"), row.text("cause"))).collect()
}

/// A broken car leaves room for two on the road to the east, and six want to enter it.
fn blocked() -> Scenario {
    let scenario = Scenario::exact().recording("interventions");
    let flow = r#"<trip id="broken" from="east#0" to="east#0" depart="0" departPos="22" departSpeed="0"/>
        <flow id="f" type="car" from="west#0" to="east#0" begin="0" period="3" number="6"/>"#;
    scenario.command(0.0, "speed", "", "broken", 0.0).route_file(flow).lasting("500s")
}

#[test]
fn a_blocked_car_is_teleported_after_the_set_time_or_never() {
    for (patience, waited) in [("300s", 300.0), ("40s", 40.0)] {
        let outcome = blocked().set("teleport_after", patience).run(crossroads(json!([])));
        let first = &outcome.rows("interventions")[0];
        assert_eq!(["kind", "cause", "road"].map(|name| first.text(name)), ["teleport", "no room ahead", "west#0"]);
        assert_near(first.number("waited"), waited, 0.5);
        assert!(outcome.arrival(first.text("id")).duration > waited + 30.0);
        outcome.assert_balanced(7);
    }
    let outcome = blocked().set("teleport_after", "never").run(crossroads(json!([])));
    assert_eq!(["running", "teleports"].map(|name| outcome.count(name)), [7, 0]);
}

#[test]
fn a_trip_that_finds_no_room_is_cancelled_after_the_greatest_delay() {
    let scenario = Scenario::exact().stream("", (3, 10.0), "main", "main").command(0.0, "speed", "", "0", 0.0);
    let scenario = scenario.set("max_depart_delay", "30s").recording("interventions").lasting("45s");
    let outcome = scenario.run(straight(500.0, 1));
    assert_eq!(logged(&outcome, "cancel"), [("1", "no room to depart")]);
    assert_near(outcome.rows("interventions")[0].time, 40.5, 0.5);
    assert_eq!(["running", "waiting", "cancelled"].map(|name| outcome.count(name)), [1, 1, 1]);
}

#[test]
fn a_trip_without_a_route_is_cancelled_on_request() {
    let scenario = Scenario::new().set("skip_unroutable", true).recording("interventions");
    let outcome = scenario.trip(0.0, "car", "east", "west").run(crossroads(json!([])));
    assert_eq!(logged(&outcome, "cancel"), [("car", "no route")]);
    outcome.assert_balanced(1);
}

#[test]
fn a_circle_of_full_roads_is_a_gridlock_and_is_resolved() {
    // Six cars fill each 46 m side of a block, and all want to go round it.
    let block = ["row1#1", "column2#1", "row2#1r", "column1#1r"];
    let cars = (0..24).map(|car| {
        let edges = [0, 1, 2, 3].map(|leg| block[(car + leg) % 4]).join(" ");
        let position = -1.0 - 7.6 * (car / 4) as f64;
        format!(r#"<vehicle id="{car}" depart="0" departPos="{position}" departSpeed="0"><route edges="{edges}"/></vehicle>"#)
    });
    let scenario = Scenario { step: "1s", ..Scenario::new() }.route_file(&cars.collect::<String>());
    let outcome = scenario.recording("interventions").run(json!({"grid": {"columns": 4, "rows": 4, "spacing": 60}}));
    assert_eq!(outcome.rows("interventions")[0].text("kind"), "gridlock");
    assert_eq!(logged(&outcome, "teleport")[0].1, "gridlock");
    assert_eq!((outcome.count("arrived"), outcome.first_overlap()), (24, None));
    outcome.assert_balanced(24);
}
