//! What a map's rules make cars do: restrictions, the driving side, bus lanes and narrow streets.

use crate::drawing::Drawing;
use crate::grid;
use crate::harness::Scenario;
use crate::outcome::Outcome;

/// How far north a car ever gets.
fn northmost(outcome: &Outcome, id: &str) -> f64 {
    outcome.track(id).iter().map(|at| at.y).fold(f64::MIN, f64::max)
}

/// With the U-turn through way 6 forbidden, a car from way 1 has to turn at the far end of way 7 or 5.
fn no_u_turn() -> Drawing {
    Drawing::dual_carriageway(80.0).restriction(1, "w1 w6 w4", "restriction=no_u_turn")
}

#[test]
fn a_route_obeys_a_restriction_across_two_junctions() {
    let trips = Scenario::new().trip(0.0, "bound", "1#0", "4#0").trip(0.0, "free", "5#0", "4#0");
    let outcome = trips.run(no_u_turn().file());
    // Both would drive two arms and the 80 m between them, at most 480 m.
    assert!(outcome.arrival("free").distance < 480.0 && outcome.arrival("bound").distance > 600.0);
}

#[test]
fn a_new_route_remembers_a_restriction_that_the_car_is_part_way_through() {
    let scenario = Scenario { reroute: Some(false), ..Scenario::new() }.trip(0.0, "car", "1#0", "7#0r");
    let drawing = no_u_turn().way(8, &[6, 8], "oneway=yes");
    // With way 7 closed northwards, the one way to its far end is the forbidden one, by ways 4 and 8.
    let outcome = scenario.road_command(5.0, "close", "7#0").run(drawing.file());
    let first_on_way_4 = outcome.track("car").into_iter().find(|at| at.y > 30.0 && at.x < -30.0).unwrap().time;
    let turned_back = outcome.track("car").into_iter().find(|at| at.heading.sin() < -0.99).unwrap().time;
    assert!(turned_back < first_on_way_4 && northmost(&outcome, "car") > 150.0);
}

#[test]
fn a_busy_grid_that_keeps_left_is_sound() {
    let tags = |line| ["driving_side=left,lanes=4", "driving_side=left"][line as usize % 2];
    for crossings in ["", "highway=traffic_signals"] {
        let outcome = Scenario::random("1500/h", "10min").run(grid(4, 120.0, crossings, tags).file());
        outcome.assert_sound(crossings);
        assert_eq!(outcome.first_overlap(), None);
        let mean_y = |heading: f64| {
            let along = outcome.record.samples.iter().filter(|at| at.y < -150.0 && at.heading.cos() * heading > 0.999);
            along.clone().map(|at| at.y).sum::<f64>() / along.count() as f64
        };
        assert!(mean_y(1.0) > mean_y(-1.0) + 3.0, "on the southern street, cars that drive east keep north");
    }
}

#[test]
fn cars_keep_out_of_a_bus_lane() {
    let trips = (0..20).fold(Scenario::new(), |all, car| all.trip(0.0, &car.to_string(), "1#0", "1#0"));
    let outcome = trips.run(Drawing::street(200.0, "oneway=yes,lanes=2,psv:lanes=|designated").file());
    assert_eq!(outcome.count("arrived"), 20);
    assert!(outcome.record.samples.iter().all(|at| at.y > 1.5));
}

#[test]
fn a_two_way_street_with_one_lane_carries_about_as_much_as_one_lane() {
    let hourly = |tags, roads: &[&str]| {
        let mut scenario = Scenario { duration: Some("15min"), tracked: false, ..Scenario::new() };
        for (car, road) in (0..600).flat_map(|car| roads.iter().map(move |road| (car, road))) {
            scenario = scenario.trip(0.0, &format!("{road}.{car}"), road, road);
        }
        let outcome = scenario.run(Drawing::street(300.0, tags).file());
        outcome.record.arrivals.iter().filter(|arrival| arrival.time > 300.0).count() as f64 * 6.0
    };
    let (one_lane, both) = (hourly("", &["1#0"]), ["1#0", "1#0r"]);
    assert_eq!(hourly("lanes=1", &["1#0"]), one_lane);
    let [wide, narrow] = ["lanes=2", "lanes=1"].map(|tags| hourly(tags, &both));
    // One lane of SUMO's default cars carries 1855 an hour from a queue.
    assert!((1400.0..1855.0).contains(&narrow) && wide > 1.9 * one_lane, "{narrow} {wide} {one_lane}");
}

/// Ways 1 to 3 run east, and the 20 m of way 2 cross way 4 without meeting it.
fn flyover(tags: &str) -> Drawing {
    let points = [(-200.0, 0.0), (-10.0, 0.0), (10.0, 0.0), (200.0, 0.0), (0.0, -200.0), (0.0, 200.0)];
    Drawing::default().nodes(1, &points).way(1, &[1, 2], "").way(2, &[2, 3], tags).way(3, &[3, 4], "").way(
        4,
        &[5, 6],
        "",
    )
}

#[test]
fn a_car_is_on_the_level_of_a_bridge_or_tunnel_while_any_part_of_it_is() {
    for (tags, level) in [("bridge=yes", 1), ("tunnel=yes", -1), ("bridge=viaduct,layer=3", 3)] {
        let scenario = Scenario { step: "100ms", ..Scenario::new() }.trip(0.0, "east", "1#0", "1#0");
        let outcome = scenario.trip(0.0, "west", "1#0r", "1#0r").run(flyover(tags).file());
        for at in outcome.record.samples.iter().filter(|at| (at.x.abs() - 12.5).abs() > 0.05) {
            assert_eq!(at.level, if at.x.abs() < 12.5 { level } else { 0 }, "{tags}: {at:?}");
        }
    }
}

#[test]
fn streets_that_cross_without_meeting_are_on_two_levels_even_if_no_tag_says_so() {
    let mut scenario = Scenario::new();
    for (car, road) in (0..40).flat_map(|car| ["1#0", "4#0"].map(|road| (car, road))) {
        scenario = scenario.trip(0.0, &format!("{road}.{car}"), road, road);
    }
    let outcome = scenario.run(flyover("").file());
    assert!(!outcome.overlaps().is_empty());
    assert_eq!(outcome.first_overlap(), None);
}
