//! GrooveNet's models of speed and of trips.

use serde_json::{Value, json};
use simbraid_traffic::MobilityConfig;

use crate::rig::{Row, grid, number, run};

const X: usize = 1;
const Y: usize = 2;
const SPEED: usize = 4;

fn rows(map: Value, groups: Value, port: &str, duration: Option<&str>) -> Vec<Row> {
    run::<MobilityConfig>(map, json!({"groups": groups, "step": "1s"}), port, duration).unwrap()
}

fn street(lanes: u8) -> Value {
    let roads = json!({"main": {"from": "w", "to": "e", "speed": 10, "lanes": lanes}});
    json!({"network": {"nodes": {"w": {"x": 0, "y": 0}, "e": {"x": 2000, "y": 0}}, "roads": roads}})
}

fn of<'a>(rows: &'a [Row], id: &str) -> Vec<&'a Row> {
    rows.iter().filter(|row| row.1[0] == id.into()).collect()
}

#[test]
fn a_vehicle_drives_from_place_to_place_at_the_limit_or_at_its_own_speed() {
    let trip = |id, speed: Value| json!({"ids": [id], "start": "2.5s", "from": "x=100, y=-2", "to": "x=700, y=-2", "speed": speed});
    let arrivals = rows(grid(), json!([trip("limit", Value::Null), trip("slow", json!(4))]), "arrivals", None);
    for (row, duration) in arrivals.iter().zip([60.0, 150.0]) {
        assert!((number(row, 1) - duration).abs() < 0.01 && (number(row, 2) - 600.0).abs() < 0.01, "{row:?}");
    }
    assert_eq!(arrivals.iter().map(|row| row.0).collect::<Vec<_>>(), [63.0, 153.0]);
}

#[test]
fn waypoints_are_passed_in_order() {
    let group = json!([{"from": "row0#0", "via": ["row4#0", "row4#3"], "to": "row0#3"}]);
    let track = rows(grid(), group, "vehicles", None);
    let near =
        |x: f64, y: f64| track.iter().position(|row| (number(row, X) - x).hypot(number(row, Y) - y) < 10.0).unwrap();
    assert!([near(100.0, 0.0), near(100.0, 800.0), near(700.0, 800.0), near(700.0, 0.0)].is_sorted());
}

#[test]
fn speeds_are_spread_evenly_about_the_limit() {
    for (spread, low, high) in [(["-25%", "50%"], 7.5, 15.0), (["-18km/h", "-2"], 5.0, 8.0)] {
        let track = rows(grid(), json!([{"count": 500, "spread": spread}]), "vehicles", Some("2s"));
        let speeds: Vec<_> = track.iter().map(|row| number(row, SPEED)).collect();
        assert!(speeds.iter().all(|speed| (low..=high).contains(speed)));
        assert!((speeds.iter().sum::<f64>() / speeds.len() as f64 - (low + high) / 2.0).abs() < 0.3);
    }
}

#[test]
fn a_follower_takes_the_speed_of_the_slowest_ahead_and_others_pass_through() {
    let groups = json!([
        {"ids": ["slow"], "from": "x=300, y=-2", "speed": 3},
        {"ids": ["parked"], "from": "x=50, y=-2", "speed": 0},
        {"ids": ["follower"], "from": "x=100, y=-2", "following": true},
        {"ids": ["ghost"], "from": "x=100, y=-2"},
    ]);
    let track = rows(street(1), groups, "vehicles", Some("100s"));
    let ends = ["slow", "parked", "follower", "ghost"].map(|id| number(of(&track, id).last().unwrap(), X).round());
    assert_eq!(ends, [600.0, 50.0, 400.0, 1100.0]);
}

#[test]
fn with_several_lanes_only_those_behind_in_the_same_lane_follow() {
    let groups = json!([
        {"from": "x=1500, y=-5", "speed": 3},
        {"count": 20, "from": "x=100, y=-5", "following": true, "multilane": true},
    ]);
    let track = rows(street(2), groups, "vehicles", Some("5s"));
    let last: Vec<_> =
        track.iter().filter(|row| row.0 == 5.0).map(|row| (number(row, Y) < -3.2, number(row, SPEED))).collect();
    assert!(last.iter().all(|&state| state == (true, 3.0) || state == (false, 10.0)) && last.contains(&(false, 10.0)));
}

#[test]
fn a_vehicle_waits_for_its_street_to_have_green() {
    let mut map = grid();
    map["signals"] = "rotating".into();
    // Columns have green first, for 30 s after an offset below 8 s.
    let arrivals = rows(map, json!([{"from": "x=100, y=-2", "to": "x=300, y=-2"}]), "arrivals", None);
    let [duration, loss] = [1, 3].map(|field| number(&arrivals[0], field));
    assert!((40.0..49.0).contains(&duration) && (duration - loss - 20.0).abs() < 0.01, "{arrivals:?}");
}

#[test]
fn a_sightseer_keeps_coming_home_and_a_walker_never_turns_round() {
    let map = json!({"grid": {"columns": 30, "rows": 30, "speed": 20}});
    let home = "row15#15";
    let groups = json!([{"ids": ["tourist"], "from": home, "roam": "sightseeing", "max_distance": 500}, {"ids": ["walker"], "from": home}]);
    let track = rows(map, groups, "vehicles", Some("1h"));
    let away = |id| {
        of(&track, id).iter().map(|row| (number(row, X) - 3000.0).hypot(number(row, Y) - 3000.0)).collect::<Vec<_>>()
    };
    assert!(
        away("tourist").iter().all(|&distance| distance < 950.0)
            && away("walker").iter().any(|&distance| distance > 1500.0)
    );
    assert!(away("tourist").windows(2).filter(|pair| pair[0] > 50.0 && pair[1] <= 50.0).count() > 10);
    assert!(of(&track, "walker").windows(3).all(|rows| (number(rows[0], 3) - number(rows[2], 3)).cos() > -0.5));
}

#[test]
fn off_the_road_speed_and_direction_change_at_each_interval() {
    let group = json!([{"roam": "off-road", "from": "x=-5000, y=0", "spread": ["2", "6"], "interval": "5s"}]);
    let track = rows(grid(), group, "vehicles", Some("50s"));
    assert_eq!(number(&track[0], X), -5000.0);
    for (second, pair) in track.windows(2).enumerate() {
        let moved = (number(&pair[1], X) - number(&pair[0], X)).hypot(number(&pair[1], Y) - number(&pair[0], Y));
        assert!((moved - number(&pair[1], SPEED)).abs() < 1e-6 && (2.0..6.0).contains(&moved));
        assert_eq!(number(&pair[0], 3) != number(&pair[1], 3), second % 5 == 0);
    }
}

#[test]
fn settings_that_do_not_fit_are_refused() {
    for (group, cause) in [
        (json!({"spread": ["25%", "-25%"]}), "the lower end"),
        (json!({"roam": "off-road", "spread": ["-25%", "25%"]}), "it needs a `speed`"),
        (json!({"to": "row0", "roam": "walk"}), "either roams"),
        (json!({"from": "12 Elm St"}), "address `12 Elm St`"),
        (json!({"ids": ["a", "a"]}), "two vehicles have the id `a`"),
    ] {
        let error = run::<MobilityConfig>(grid(), json!({"groups": [group]}), "vehicles", Some("1s")).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
