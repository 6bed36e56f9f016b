//! Grids, rings and networks that are written out.

use serde_json::{Value, json};
use simbraid_engine::Result;
use simbraid_roads::{Light, Point, RoadMap, RoadMapConfig};

use crate::{ids, road};

fn load(settings: Value) -> Result<RoadMap> {
    serde_json::from_value::<RoadMapConfig>(settings).unwrap().load()
}

/// A side road from the south meets a main road, under signals with these phases.
fn tee(phases: Value) -> Value {
    json!({"network": {
        "nodes": {"w": {"x": -200, "y": 0}, "e": {"x": "0.2km", "y": 0}, "s": {"x": 0, "y": -200},
                  "middle": {"x": 0, "y": 0, "phases": phases}},
        "roads": {"west": {"from": "w", "to": "middle", "lanes": 2, "lanes_back": 1, "speed": "36km/h"},
                  "east": {"from": "e", "to": "middle"},
                  "south": {"from": "s", "to": "middle", "via": [[20, -100]], "lanes_back": 0}},
        "places": {"School": {"x": 150, "y": 20, "class": "school"}},
    }})
}

#[test]
fn a_grid_has_a_road_each_way_between_neighbouring_crossings() {
    let map = load(json!({"grid": {"columns": 4, "rows": 3, "spacing": 100, "lanes": 2, "signals": true}})).unwrap();
    let network = map.network();
    assert_eq!([network.roads().len(), network.core().len()], [2 * (3 * 3 + 4 * 2); 2]);
    assert_eq!((network.lanes().len(), network.signals().len()), (68, 4 * 3 - 4));
    assert_eq!(map.locate("row1 & column2").unwrap(), Point::new(200.0, 100.0));
    assert_eq!(road(&map, "row0#2").to, road(&map, "column3#0").from);
}

#[test]
fn a_lap_of_a_ring_is_as_long_as_asked() {
    for length in [100.0, 2000.0, 50_000.0] {
        let map = load(json!({"ring": {"length": length, "speed": "120km/h"}})).unwrap();
        assert_eq!(ids(&map), ["ring#0", "ring#1"]);
        let lap = map.length() + map.network().links().iter().map(|link| f64::from(link.length)).sum::<f64>();
        assert!((lap - length).abs() < 0.1, "{lap}");
    }
}

#[test]
fn a_written_network_has_its_own_names_phases_and_places() {
    let phases = json!([
        {"duration": "20s", "green": ["west", "east"]},
        {"duration": "3s", "yellow": ["west", "east"], "green": ["west -> east"]},
        {"duration": "10s", "green": ["south"]},
    ]);
    let map = load(tee(phases)).unwrap();
    assert_eq!(ids(&map), ["east#0", "east#0r", "south#0", "west#0", "west#0r"]);
    assert_eq!((road(&map, "west#0").lanes().len(), road(&map, "west#0").speed), (2, 10.0));
    assert_eq!(road(&map, "school").id, "east#0");
    let (network, plan) = (map.network(), &map.network().signals()[0]);
    let lights = |from, to| {
        let mut links = network.links_from(map.find_one(from).unwrap());
        let link = links.find(|&link| network[network.road_after(link)].id == to).unwrap();
        plan.phases.iter().map(|phase| phase.lights[network[plan.junction].number_of(link)]).collect::<Vec<_>>()
    };
    assert_eq!(lights("west#0", "east#0r"), [Light::Green, Light::Green, Light::Red]);
    assert_eq!(lights("east#0", "west#0r"), [Light::Green, Light::Yellow, Light::Red]);
    assert_eq!(lights("south#0", "west#0r"), [Light::Red, Light::Red, Light::Green]);
    assert_eq!(map.facts()["guessed"]["signal_plans"], 0);
}

#[test]
fn mistakes_name_the_part_and_the_cause() {
    let mut unknown_node = tee(json!([]));
    unknown_node["network"]["roads"]["east"]["to"] = "midle".into();
    for (settings, expected) in [
        (unknown_node, "road `east`: "),
        (tee(json!([{"duration": "9s", "green": ["north"]}])), "node `middle`: unknown road at this node `north`"),
        (tee(json!([{"duration": "9s", "green": ["west", "east"]}])), "has green in no phase"),
        (json!({"grid": {"columns": 1, "rows": 3}}), "`columns` is 1, but must be from 2"),
        (json!({"grid": {"columns": 9000, "rows": 9000}}), "`rows` is 9000, but must be from 2 to 111"),
        (json!({"ring": {"length": 500, "lanes": 0}}), "`lanes` is 0"),
    ] {
        let error = load(settings).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn signals_are_actuated_by_a_setting_or_by_a_phase_with_a_range() {
    let ranges = |settings| {
        let map = load(settings).unwrap();
        let plan = &map.network().signals()[0];
        assert!(plan.actuation.is_some());
        plan.phases.iter().map(|phase| phase.range).collect::<Vec<_>>()
    };
    let grid = json!({"grid": {"columns": 3, "rows": 3, "signals": true}, "signals": "actuated"});
    assert_eq!(ranges(grid), [[5.0, 50.0], [3.0; 2], [5.0, 50.0], [3.0; 2]]);
    let main = json!({"duration": "8s", "max_duration": "40s", "green": ["west", "east"]});
    assert_eq!(ranges(tee(json!([main, {"duration": "9s", "green": ["south"]}]))), [[8.0, 40.0], [9.0; 2]]);
}

#[test]
fn rotating_lights_give_one_street_after_another_green_at_every_junction() {
    let map = load(json!({"grid": {"columns": 3, "rows": 3}, "signals": "rotating", "green_time": "20s"})).unwrap();
    let network = map.network();
    assert_eq!(network.signals().len(), 9);
    for (number, plan) in (0..).zip(network.signals()) {
        assert!((plan.offset - 0.2 * f64::from(number)).abs() < 1e-9);
        assert_eq!(plan.phases.iter().map(|phase| phase.duration).collect::<Vec<_>>(), [20.0; 2]);
        for (index, &link) in plan.links.iter().enumerate() {
            let row = network[network[network[link].from].road].name.starts_with("row");
            let lights = if row { [Light::Red, Light::Green] } else { [Light::Green, Light::Red] };
            assert_eq!([0, 1].map(|phase| plan.phases[phase].lights[index]), lights);
        }
    }
}
