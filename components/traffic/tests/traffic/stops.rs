//! Buses at their stops.

use serde_json::json;

use crate::harness::Scenario;
use crate::outcome::assert_near;
use crate::{blocks, straight};

/// A bus with these stops, and a car 20 s behind it.
fn bus_and_car(stops: &str) -> Scenario {
    Scenario::exact().trip(20.0, "car", "main", "main").route_file(&format!(
        r#"<vType id="b" vClass="bus" sigma="0"/>
        <vehicle id="bus" type="b" depart="0" departSpeed="0" departLane="0"><route edges="main#0"/>{stops}</vehicle>"#
    ))
}

#[test]
fn a_bus_halts_at_each_stop_for_its_time_which_is_not_lost_time() {
    let trip =
        json!({"id": "bus", "type": "bus", "from": "main", "to": "main", "stops": "x=200, y=0; x=600, y=0 for 45s"});
    let outcome = Scenario::new().set("types.bus.imperfection", 0).request(0.0, trip).run(straight(1000.0, 1));
    let [first, second] = outcome.halts("bus")[..] else { panic!("{:?}", outcome.halts("bus")) };
    for ((at, stay), (front, seconds)) in [(first, (200.0, 20.0)), (second, (600.0, 45.0))] {
        assert_near(at.x + 6.0, front, 0.2);
        assert_near(stay, seconds, 0.5);
    }
    // Three starts lose v / 2a each, and two halts v / 2b.
    assert_near(outcome.arrival("bus").time_loss, 3.0 * 10.0 / 2.4 + 2.0 * 10.0 / 8.0, 1.5);
    assert_eq!(outcome.count("stops"), 2);
}

#[test]
fn a_bus_leaves_at_the_later_of_its_timetable_and_its_stay() {
    for (until, leaves) in [(100, 100.0), (10, 54.0)] {
        let stop = format!(r#"<stop lane="main#0_0" endPos="200" duration="30" until="{until}"/>"#);
        let outcome = bus_and_car(&stop).run(straight(1000.0, 1));
        // It reaches the stop after 188 m / v + v / 2a + v / 2b = 24 s.
        let (at, stay) = outcome.halts("bus")[0];
        assert_near(at.time + stay, leaves, 1.0);
    }
}

#[test]
fn a_car_waits_behind_a_bus_unless_that_parks_or_there_is_another_lane() {
    for (lanes, parking, waits) in [(1, false, true), (1, true, false), (2, false, false)] {
        let stop = format!(r#"<stop lane="main#0_0" endPos="200" duration="400" parking="{parking}"/>"#);
        let outcome = bus_and_car(&stop).run(straight(1000.0, lanes));
        assert_eq!(outcome.arrival("car").duration > 400.0, waits, "{lanes} {parking}");
        // 988 m at 10 m/s, the stay, two starts and a halt.
        assert_near(outcome.arrival("bus").duration, 98.8 + 400.0 + 2.0 * 10.0 / 2.4 + 10.0 / 8.0, 2.0);
        assert_near(outcome.arrival("bus").distance, 988.0, 0.5);
        assert_eq!((outcome.count("teleports"), outcome.first_overlap()), (0, None));
    }
}

#[test]
fn a_bus_changes_to_the_lane_of_its_stop() {
    let outcome = bus_and_car(r#"<stop lane="main#0_2" endPos="300" duration="10"/>"#).run(straight(1000.0, 3));
    assert_eq!(outcome.halts("bus")[0].0.lane, 2);
}

#[test]
fn a_stop_on_a_lane_shorter_than_the_bus_is_served() {
    let edge = |id: &str, from: &str, to: &str, [start, end]: [f64; 2]| {
        let lane = format!(r#"id="{id}_0" index="0" speed="10" length="{}" shape="{start},0 {end},0""#, end - start);
        format!(r#"<edge id="{id}" from="{from}" to="{to}"><lane {lane}/></edge>"#)
    };
    for (length, parking) in [(0.2, false), (3.0, false), (11.0, false), (0.2, true), (3.0, true)] {
        let ends = [0.0, 200.0, 200.0 + length, 400.0];
        let edges = [("in", "a", "b", 0), ("short", "b", "c", 1), ("out", "c", "d", 2)]
            .map(|(id, from, to, index)| edge(id, from, to, [ends[index], ends[index + 1]]));
        let junctions = ["a", "b", "c", "d"]
            .iter()
            .zip(ends)
            .map(|(id, x)| format!(r#"<junction id="{id}" type="unregulated" x="{x}" y="0" incLanes=""/>"#));
        let links = [("in", "short"), ("short", "out")].map(|(from, to)| {
            format!(r#"<connection from="{from}" to="{to}" fromLane="0" toLane="0" dir="s" state="M"/>"#)
        });
        let parts: String = edges.into_iter().chain(junctions).chain(links).collect();
        let map = crate::drawing::file_of(format!(r#"<net version="1.20">{parts}</net>"#).as_bytes());
        let scenario = Scenario { step: "1s", ..Scenario::new() }.lasting("10min").route_file(&format!(
            r#"<vType id="b" vClass="bus"/><flow id="bus" type="b" begin="0" period="15" number="4">
            <route edges="in short out"/><stop lane="short_0" duration="20" parking="{parking}"/></flow>"#
        ));
        let outcome = scenario.stream("", (20, 4.0), "in", "out").run(map);
        let counts = ["stops", "arrived", "teleports", "overlaps"].map(|name| outcome.count(name));
        assert_eq!((counts, outcome.first_overlap()), ([4, 24, 0, 0], None), "{length} m, parking {parking}");
    }
}

#[test]
fn stops_lead_the_route_and_are_kept_when_a_closure_changes_it() {
    let trip =
        json!({"id": "bus", "type": "bus", "from": "row0#0", "to": "row0#2", "stops": "row2#1 for 10s; column2#0r"});
    let outcome = Scenario::new().request(0.0, trip).road_command(5.0, "close", "column1#0").run(blocks());
    let halts: Vec<_> = outcome.halts("bus").iter().map(|halt| halt.0.road.as_str()).collect();
    assert_eq!((halts, outcome.count("rerouted")), (vec!["row2#1", "column2#0r"], 1));
}

#[test]
fn a_repeated_route_serves_its_stop_once_in_each_lap() {
    let outcome = Scenario::new()
        .route_file(
            r#"<route id="r" edges="row0#0 column1#0 row1#0r column0#0r" repeat="2">
            <stop lane="column1#0_0" endPos="100" duration="30"/></route><vehicle id="bus" depart="0" route="r"/>"#,
        )
        .run(blocks());
    let stays: Vec<_> = outcome.halts("bus").iter().map(|halt| halt.1).filter(|&stay| stay > 10.0).collect();
    assert_eq!(stays.len(), 3, "{stays:?}");
}

#[test]
fn a_closed_stop_or_place_to_pass_is_skipped() {
    for (field, closes) in [("stops", 0.0), ("stops", 5.0), ("via", 5.0)] {
        let trip = json!({"id": "bus", "from": "row0#0", "to": "row0#2", field: "row2#1"});
        let outcome = Scenario::new().request(1.0, trip).road_command(closes, "close", "row2#1").run(blocks());
        assert_eq!(outcome.roads("bus"), ["row0#0", "row0#1", "row0#2"]);
        assert_eq!(["skipped_stops", "cut_short"].map(|name| outcome.count(name)), [1, 0]);
    }
}

#[test]
fn a_stop_that_closures_cut_off_is_skipped() {
    let trip = json!({"id": "bus", "from": "row0#0", "to": "row0#2", "stops": "row3#0"});
    let scenario = Scenario::new().request(0.0, trip).road_command(5.0, "close", "column0#2");
    let outcome = scenario.road_command(5.0, "close", "row3#0r").run(blocks());
    assert_eq!(["skipped_stops", "cut_short"].map(|name| outcome.count(name)), [1, 0]);
    assert_eq!(outcome.roads("bus").last(), Some(&"row0#2"));
}

#[test]
fn an_intersection_is_passed_by_the_road_that_is_on_the_way() {
    for field in ["stops", "via"] {
        let trip = json!({"id": "bus", "from": "row0#0", "to": "row0#2", field: "row0 & column2"});
        let outcome = Scenario::new().request(0.0, trip).run(blocks());
        assert_eq!(outcome.roads("bus"), ["row0#0", "row0#1", "row0#2"]);
    }
}
