//! Links, conflicts, right of way, signal plans and merged junctions.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simbraid_roads::{Light, LinkId, RoadMap, Rule, Turn};

use crate::drawing::Drawing;
use crate::{HELSINKI, import, road};

fn links(map: &RoadMap, from: &str, to: &str) -> Vec<LinkId> {
    let [from, to] = [from, to].map(|id| map.find_one(id).unwrap());
    map.network().links_from(from).filter(|&link| map.network().road_after(link) == to).collect()
}

fn link(map: &RoadMap, from: &str, to: &str) -> LinkId {
    links(map, from, to)[0]
}

#[test]
fn each_approach_of_a_crossing_has_four_turns() {
    let map = import(&Drawing::crossing("", "", ""));
    let turns = ["2#0r", "3#0r", "4#0r", "1#0r"].map(|to| map.network()[link(&map, "1#0", to)].turn);
    assert_eq!(turns, [Turn::Straight, Turn::Right, Turn::Left, Turn::Around]);
    assert_eq!(map.network().core().len(), 8);
}

#[test]
fn turns_start_from_their_own_side_of_the_road() {
    let map = import(&Drawing::crossing("", "lanes=6", ""));
    let network = map.network();
    let lanes = |to| links(&map, "1#0", to).iter().map(|&id| network[network[id].from].number).collect::<Vec<_>>();
    assert_eq!([lanes("3#0r"), lanes("2#0r"), lanes("4#0r")], [vec![0], vec![0, 1, 2], vec![2]]);
}

#[test]
fn paths_conflict_where_they_cross_and_not_where_they_pass() {
    let map = import(&Drawing::crossing("", "", ""));
    let (network, eastwards) = (map.network(), link(&map, "1#0", "2#0r"));
    assert_eq!(network.conflict(eastwards, link(&map, "2#0", "1#0r")), None);
    // The northward lane lies 1.6 m east of the middle, and bodies are 1.8 m wide.
    let conflict = network.conflict(eastwards, link(&map, "3#0", "4#0r")).unwrap();
    let crossing = network[eastwards].length / 2.0 + 1.6;
    assert!((0.9..3.0).contains(&(crossing - conflict.enter)), "{conflict:?}");
    assert!((0.9..3.0).contains(&(conflict.leave - crossing)), "{conflict:?}");
}

#[test]
fn right_of_way_goes_by_class_then_to_oncoming_traffic_then_to_the_right() {
    let gives_way = |drawing: Drawing, ours: [&str; 2], theirs: [&str; 2]| {
        let map = import(&drawing);
        let [ours, theirs] = [ours, theirs].map(|[from, to]| link(&map, from, to));
        assert_ne!(map.network().gives_way(ours, theirs), map.network().gives_way(theirs, ours));
        map.network().gives_way(ours, theirs)
    };
    let (eastwards, northwards) = (["1#0", "2#0r"], ["3#0", "4#0r"]);
    assert!(gives_way(Drawing::crossing("", "", ""), eastwards, northwards));
    assert!(!gives_way(Drawing::crossing("", "highway=primary", ""), eastwards, northwards));
    assert!(gives_way(Drawing::crossing("", "", ""), ["2#0", "3#0r"], eastwards));
}

#[test]
fn signals_give_opposite_approaches_27_seconds_of_green_and_3_of_yellow() {
    let map = import(&Drawing::crossing("highway=traffic_signals", "", ""));
    let (network, plan) = (map.network(), &map.network().signals()[0]);
    assert_eq!(plan.phases.iter().map(|phase| phase.duration).collect::<Vec<_>>(), [27.0, 3.0, 27.0, 3.0]);
    for phase in &plan.phases {
        let light = |from, to| phase.lights[network[plan.junction].number_of(link(&map, from, to))];
        assert_eq!(light("1#0", "2#0r"), light("2#0", "1#0r"));
        assert_ne!(light("1#0", "2#0r") == Light::Red, light("3#0", "4#0r") == Light::Red);
    }
}

#[test]
fn signals_on_an_approach_control_the_junction_and_those_mid_block_do_not() {
    let plans = |x: f64| {
        let drawing = Drawing::default().nodes(1, &[(-200.0, 0.0), (0.0, 0.0), (200.0, 0.0), (0.0, 200.0)]);
        let drawing = drawing.node(5, x, 0.0, "highway=traffic_signals").way(1, &[1, 5, 2, 3], "").way(2, &[4, 2], "");
        import(&drawing).network().signals().len()
    };
    assert_eq!([plans(-15.0), plans(-100.0)], [1, 0]);
}

#[test]
fn the_crossings_of_a_dual_carriageway_are_one_junction_that_respects_its_directions() {
    let drawing = Drawing::default()
        .nodes(1, &[(-200.0, -6.0), (0.0, -6.0), (200.0, -6.0), (200.0, 6.0), (0.0, 6.0), (-200.0, 6.0)])
        .nodes(7, &[(0.0, -200.0), (0.0, 200.0)])
        .way(1, &[1, 2, 3], "oneway=yes")
        .way(2, &[4, 5, 6], "oneway=yes")
        .way(3, &[7, 2, 5, 8], "oneway=yes");
    let map = import(&drawing);
    assert_eq!(road(&map, "1#0").to, road(&map, "2#0").to);
    assert_eq!(map.facts()["guessed"]["merged_junctions"], 1);
    assert!(!links(&map, "1#0", "2#1").is_empty());
    assert!(links(&map, "2#0", "1#1").is_empty(), "that would go against way 3");
}

#[test]
fn the_core_leaves_out_roads_with_no_way_back() {
    let drawing = Drawing::street(200.0, "").node(3, 300.0, 0.0, "").way(2, &[2, 3], "oneway=yes");
    let map = import(&drawing);
    let core: Vec<_> = map.network().core().iter().map(|&road| map.network()[road].id.as_str()).collect();
    assert_eq!(core, ["1#0r", "1#0"]);
}

#[test]
fn every_lane_of_helsinki_holds_a_car() {
    let map = RoadMap::read(HELSINKI.as_ref()).unwrap();
    assert!(map.network().lanes().iter().all(|lane| lane.length >= 6.5));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Streets at random, with repeated nodes, nodes in one place, loops and doubled streets.
    #[test]
    fn links_join_their_lanes_on_any_map(
        points in prop::collection::vec((0..12, 0..12), 8),
        ways in prop::collection::vec((prop::collection::vec(1..=8_i64, 2..5), 0..4_usize), 1..7),
    ) {
        let points: Vec<_> = points.iter().map(|&(x, y)| (f64::from(x * x), f64::from(y * y))).collect();
        let mut drawing = Drawing::default().nodes(1, &points).nodes(9, &[(0.0, 500.0), (99.0, 500.0)]);
        for (id, (nodes, kind)) in (1..).zip(&ways) {
            drawing = drawing.way(id, nodes, ["", "oneway=yes", "lanes=5", "junction=roundabout"][*kind]);
        }
        let map = import(&drawing.way(9, &[9, 10], ""));
        let network = map.network();
        for (id, link) in (0..).map(LinkId).zip(network.links()) {
            let path = network.link_path(id);
            prop_assert!(path.start().distance(network.lane_path(link.from).end()) < 0.01);
            prop_assert!(path.end().distance(network.lane_path(link.to).start()) < 0.01);
            prop_assert!((path.length() - f64::from(link.length)).abs() < 0.01 && link.speed > 0.0);
            prop_assert_eq!(network[network.road_after(id)].from, link.junction);
        }
    }
}

#[test]
fn stop_signs_halt_their_own_approach_or_all() {
    let rules = |drawing: &Drawing| {
        let map = import(drawing);
        [("1#0", "2#0r"), ("3#0", "4#0r")].map(|(from, to)| map.network()[link(&map, from, to)].rule)
    };
    let main = "highway=primary";
    assert_eq!(rules(&Drawing::crossing("highway=stop,stop=all", main, "")), [Rule::AllWayStop; 2]);
    assert_eq!(rules(&Drawing::crossing("highway=stop", main, "")), [Rule::Plain, Rule::Stop]);
    let ends = [(-200.0, 0.0), (200.0, 0.0), (0.0, -200.0), (0.0, 200.0), (0.0, 0.0)];
    let signed = Drawing::default().nodes(1, &ends).node(6, -12.0, 0.0, "highway=stop").way(1, &[1, 6, 5], "");
    assert_eq!(rules(&(2..=4).fold(signed, |all, arm| all.way(arm, &[arm, 5], ""))), [Rule::Stop, Rule::Plain]);
}

#[test]
fn ignored_controls_and_limits_are_counted() {
    let dropped = &import(&Drawing::crossing("highway=mini_roundabout", "maxweight=3.5", "")).facts()["dropped"];
    assert_eq!([&dropped["mini_roundabouts"], &dropped["ways_with_limits_for_some_vehicles"]], [1, 2]);
}
