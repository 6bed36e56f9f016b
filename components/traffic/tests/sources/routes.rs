//! Which route is the fastest.

use serde_json::json;
use simbraid_roads::{RoadMapConfig, VehicleClass};
use simbraid_traffic::routing::{Query, Router, cost};

#[test]
fn a_bypass_is_faster_for_cars_but_not_for_bicycles_or_once_it_is_slow() {
    let node = |x: i32| json!({"x": x, "y": 0});
    let road = |from, to| json!({"from": from, "to": to, "speed": 10, "lanes_back": 0});
    let bypass = json!({"from": "b", "to": "c", "via": [[400, 300], [900, 300]], "speed": 30, "lanes_back": 0});
    let network = json!({
        "nodes": {"a": node(-200), "b": node(0), "c": node(1300), "d": node(1500)},
        "roads": {"in": road("a", "b"), "street": road("b", "c"), "bypass": bypass, "out": road("c", "d")},
    });
    let map = serde_json::from_value::<RoadMapConfig>(json!({"network": network})).unwrap().load().unwrap();
    let [from, bypass, to] = ["in", "bypass", "out"].map(|name| map.find_one(name).unwrap());
    let mut router = Router::new(map.network());
    let mut takes_bypass = |class, delay| {
        let mut surcharges = vec![0; 4];
        surcharges[bypass.index()] = cost(delay);
        router.set_surcharges(&surcharges);
        router.route(Query { from: from.into(), to, class }).unwrap() == [from, bypass, to]
    };
    // It takes 1500 m at 30 m/s against 1300 m at 10 m/s, and so saves 80 s.
    assert!(takes_bypass(VehicleClass::Car, 70.0) && !takes_bypass(VehicleClass::Car, 90.0));
    assert!(!takes_bypass(VehicleClass::Bicycle, 0.0));
}
