//! Road reports, loop detectors, energy and CO2, against hand calculations.

use serde_json::json;

use crate::harness::Scenario;
use crate::outcome::assert_near;
use crate::{blocks, straight};

/// A car every five seconds, at 10 m/s from the start.
fn steady() -> Scenario {
    let flow =
        r#"<flow id="f" type="car" from="main#0" to="main#0" departPos="0" departSpeed="10" begin="0" period="5"/>"#;
    Scenario::exact().route_file(flow).set("interval", "100s").lasting("250s")
}

#[test]
fn a_steady_stream_gives_its_flow_speed_and_density() {
    let outcome = steady().recording("roads").run(straight(500.0, 1));
    let [_, row, last] = outcome.rows("roads") else { panic!("{:?}", outcome.rows("roads")) };
    assert_eq!((row.time, row.text("road"), last.time, last.number("duration")), (200.0, "main#0", 250.0, 50.0));
    let expected = [("entered", 20.0), ("flow", 0.2), ("speed", 10.0), ("density", 0.02), ("travel_time", 50.0)];
    for (name, value) in expected.into_iter().chain([("duration", 100.0), ("stops", 0.0), ("queue", 0.0)]) {
        assert_near(row.number(name), value, value * 0.002);
    }
}

#[test]
fn a_queue_is_reported_with_its_length_and_its_stops() {
    let scenario = Scenario::exact().stream("", (6, 4.0), "main", "main").command(30.0, "speed", "", "0", 0.0);
    let outcome = scenario.recording("roads").lasting("2min").run(straight(500.0, 1));
    let values = |row: usize| ["entered", "stops", "queue"].map(|name| outcome.rows("roads")[row].number(name));
    // The first car halts by command, which is not counted.
    assert_eq!([values(0), values(1)], [[6.0, 5.0, 45.0], [0.0, 0.0, 45.0]]);
    assert_near(outcome.rows("roads")[1].number("density"), 6.0 / 500.0, 1e-6);
}

#[test]
fn on_a_busy_grid_flow_is_density_times_speed_and_entries_match_the_tracks() {
    let outcome = Scenario::random("2000/h", "5min").recording("roads").run(blocks());
    for row in outcome.rows("roads").iter().filter(|row| row.number("density") > 0.0) {
        assert_near(row.number("flow"), row.number("density") * row.number("speed"), 1e-9);
    }
    let driven: usize = outcome.record.arrivals.iter().map(|arrival| outcome.roads(&arrival.id).len()).sum();
    assert_eq!(outcome.rows("roads").iter().map(|row| row.number("entered")).sum::<f64>(), driven as f64);
}

#[test]
fn a_loop_gives_the_count_speed_and_occupancy_of_its_lanes() {
    let loops = json!({
        "both": {"road": "main"}, "kerb": {"road": "main", "lane": 0, "position": -33}, "outer": {"road": "main", "lane": 1},
    });
    let outcome = steady().set("detectors", loops).recording("detectors").run(straight(500.0, 2));
    let [both, kerb, outer] = &outcome.rows("detectors")[3..6] else { unreachable!() };
    // Each car of 5 m covers a loop for half a second in five.
    for (row, name, occupancy) in [(both, "both", 0.05), (kerb, "kerb", 0.1)] {
        assert_eq!(
            (row.text("detector"), ["count", "flow", "speed"].map(|it| row.number(it))),
            (name, [20.0, 0.2, 10.0])
        );
        assert_near(row.number("occupancy"), occupancy, 1e-4);
    }
    assert_eq!(["count", "occupancy"].map(|name| outer.number(name)), [0.0, 0.0]);
}

#[test]
fn loops_at_the_very_ends_of_a_road_count_each_car_once_and_for_its_whole_length() {
    let loops = json!({"start": {"road": "row0#1", "position": 0}, "end": {"road": "row0#1", "position": -0.01}});
    let scenario = Scenario::exact().set("detectors", loops).set("interval", "200s").lasting("200s");
    let outcome = scenario.stream("", (20, 5.0), "row0#0", "row0#2").recording("detectors").run(blocks());
    assert_eq!(outcome.rows("detectors").len(), 2);
    for row in outcome.rows("detectors") {
        assert_eq!(row.number("count"), 20.0);
        assert_near(row.number("occupancy"), 20.0 * 5.0 / row.number("speed") / 200.0, 0.005);
    }
}

#[test]
fn energy_and_co2_follow_the_road_load() {
    // 1 km at 10 m/s: rolling takes 1500 kg × 9.81 × 0.01 and the air 0.6 × 0.704 m² × v², and the start ½ m v².
    let work = (147.15 + 42.24) * 1000.0 + 75_000.0;
    for (drive, idle, efficiency, carbon) in
        [("petrol", 7000.0, 0.33, 69.3e-9), ("diesel", 6000.0, 0.38, 74.1e-9), ("electric", 500.0, 0.85, 0.0)]
    {
        let scenario = Scenario::exact().set("types.car.drive", drive).trip(0.0, "car", "x=50, y=0", "x=1050, y=0");
        let outcome = scenario.run(straight(1200.0, 1));
        let (arrival, expected) = (outcome.arrival("car"), work / efficiency + idle * (100.0 + 10.0 / 5.2));
        assert_near(arrival.energy, expected, 0.01 * expected);
        assert_near(arrival.co2, expected * carbon, 0.01 * expected * carbon);
        assert_eq!(["energy", "co2"].map(|name| outcome.metric(name)), [arrival.energy, arrival.co2]);
    }
}

#[test]
fn a_halt_costs_an_engine_its_idling_and_a_new_start_and_a_battery_gets_some_back() {
    // Braking from 10 m/s takes 11 m, over which the road load of about 170 N needs no fuel.
    let (kinetic, load) = (75_000.0, 1900.0);
    for (drive, idle, efficiency, recovery) in [("petrol", 7000.0, 0.33, 0.0), ("electric", 500.0, 0.85, 0.6)] {
        let [plain, halting] = ["", "x=500, y=0 for 30s"].map(|stops| {
            let scenario = Scenario::exact().set("types.car.drive", drive);
            let trip = json!({"id": "car", "from": "main", "to": "main", "stops": stops});
            scenario.request(0.0, trip).run(straight(1000.0, 1)).arrival("car").clone()
        });
        let expected = idle * (halting.duration - plain.duration) + (kinetic - load) * (1.0 / efficiency - recovery);
        assert_near(halting.energy - plain.energy, expected, 0.03 * expected);
    }
}
