//! Turn restrictions. On the crossing, way 1 goes straight on to 2, right to 3 and left to 4.

use serde_json::json;
use simbraid_roads::{RoadMap, Turn};

use crate::drawing::Drawing;
use crate::import;

/// The roads that a car may take after driving along `route`.
fn exits<'a>(map: &'a RoadMap, route: &[&str]) -> Vec<&'a str> {
    let network = map.network();
    let route: Vec<_> = route.iter().map(|id| map.find_one(id).unwrap()).collect();
    let after = network.stages_after(network.stage_at_end_of(&route), simbraid_roads::VehicleClass::Car);
    let mut ids: Vec<_> = after.map(|stage| network[network.road_of(stage)].id.as_str()).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

fn crossing(members: &str, tags: &str) -> RoadMap {
    import(&Drawing::crossing("", "", "").restriction(7, members, tags))
}

#[test]
fn a_restriction_via_a_node_forbids_its_turn_or_all_others() {
    let map = crossing("w1 n5 w4", "restriction=no_left_turn");
    assert_eq!(exits(&map, &["1#0"]), ["1#0r", "2#0r", "3#0r"]);
    assert_eq!(exits(&map, &["2#0"]).len(), 4);
    assert_eq!(map.facts()["turn_restrictions"], 1);
    assert_eq!(exits(&crossing("w1 n5 w1", "restriction=no_u_turn"), &["1#0"]), ["2#0r", "3#0r", "4#0r"]);
    assert_eq!(exits(&crossing("w1 n5 w2", "restriction:motorcar=only_straight_on"), &["1#0"]), ["2#0r"]);
}

#[test]
fn the_only_turn_left_open_is_still_a_turn() {
    let map = crossing("w1 n5 w4", "restriction=only_left_turn");
    let turns = map.network().links_from(map.find_one("1#0").unwrap()).map(|link| map.network()[link].turn);
    assert_eq!(turns.collect::<Vec<_>>(), [Turn::Left]);
}

#[test]
fn restrictions_that_are_not_applied_are_reported_by_cause() {
    for (members, tags, cause, reported) in [
        ("w1 n5 w4", "restriction=no_left_turn,except=psv;motorcar", "restrictions_for_other_vehicles", json!(1)),
        ("w1 n5 w4", "restriction:hgv=no_left_turn", "restrictions_for_other_vehicles", json!(1)),
        ("w1 n5 w4", "restriction:conditional=no_left_turn @ (7:00-9:00)", "conditional_restrictions", json!(1)),
        ("w1 n5 w99", "restriction=only_left_turn", "restrictions_off_the_roads", json!(1)),
        ("w1 n5 w4", "restriction=perhaps", "malformed_restrictions", json!([7])),
    ] {
        let map = crossing(members, tags);
        assert_eq!(exits(&map, &["1#0"]).len(), 4, "{tags}");
        assert_eq!(map.facts()["dropped"][cause], reported, "{tags}");
    }
    assert_eq!(exits(&crossing("w1 n5 w4", "restriction=no_left_turn,except=bicycle"), &["1#0"]).len(), 3);
}

#[test]
fn restrictions_that_leave_no_exit_are_lifted_and_the_road_is_named() {
    let drawing = Drawing::crossing("", "", "").restriction(1, "w1 n5 w2", "restriction=only_straight_on");
    let map = import(&drawing.restriction(2, "w1 n5 w2", "restriction=no_straight_on"));
    assert_eq!(exits(&map, &["1#0"]).len(), 4);
    assert_eq!(map.facts()["dropped"]["restrictions_that_leave_no_exit_from"], json!(["1#0"]));
}

#[test]
fn a_restriction_via_a_way_inside_a_junction_binds_only_cars_from_its_first_way() {
    let map = import(&Drawing::dual_carriageway(12.0).restriction(1, "w1 w6 w4", "restriction=no_u_turn"));
    assert_eq!(map.facts()["guessed"]["merged_junctions"], 1);
    assert_eq!(exits(&map, &["1#0"]), ["2#0", "5#0r", "7#0"]);
    assert!(exits(&map, &["5#0"]).contains(&"4#0"));
}

#[test]
fn a_restriction_via_a_node_holds_inside_a_merged_junction() {
    let map = import(&Drawing::dual_carriageway(12.0).restriction(1, "w6 n5 w4", "restriction=no_left_turn"));
    assert_eq!(exits(&map, &["5#0"]), ["2#0", "5#0r", "7#0"]);
    assert!(exits(&map, &["7#0r"]).contains(&"4#0"));
}

#[test]
fn a_restriction_via_a_road_is_remembered_from_one_junction_to_the_next() {
    let map = import(&Drawing::dual_carriageway(80.0).restriction(1, "w1 w6 w4", "restriction=no_u_turn"));
    assert_eq!(exits(&map, &["1#0", "6#0"]), ["6#0r", "7#0"]);
    assert_eq!(exits(&map, &["5#0", "6#0"]), ["4#0", "6#0r", "7#0"]);
    let map = import(&Drawing::dual_carriageway(80.0).restriction(1, "w1 w6 w4", "restriction=only_u_turn"));
    assert_eq!([exits(&map, &["1#0"]), exits(&map, &["1#0", "6#0"])], [["6#0"], ["4#0"]]);
    assert_eq!(exits(&map, &["5#0", "6#0"]).len(), 3);
}
