//! The number, types and lengths of random trips.

use serde_json::json;
use simbraid_engine::Value;
use simbraid_roads::RoadMapConfig;
use simbraid_traffic::RandomTripsConfig;

use crate::rig::{grid, run};

#[test]
fn a_count_of_trips_starts_at_once_with_types_by_their_shares() {
    let settings = json!({"count": 2000, "types": {"car": 9, "bicycle": 1}});
    let trips = run::<RandomTripsConfig>(grid(), settings, "trips", None).unwrap();
    assert!(trips.len() == 2000 && trips.iter().all(|trip| trip.0 == 0.0));
    // 200 are expected, with a deviation of 13.
    assert!((160..240).contains(&trips.iter().filter(|trip| trip.1[3] == "bicycle".into()).count()));
}

#[test]
fn trips_keep_within_their_distances() {
    let settings = json!({"count": 300, "min_distance": 250, "max_distance": 410});
    let map = serde_json::from_value::<RoadMapConfig>(grid()).unwrap().load().unwrap();
    let network = map.network();
    let road = |id: &Value| if let Value::Text(id) = id { &network[map.find_one(id).unwrap()] } else { unreachable!() };
    let trips = run::<RandomTripsConfig>(grid(), settings, "trips", None).unwrap();
    let distance = |trip: &[Value]| network[road(&trip[1]).from].position.distance(network[road(&trip[2]).to].position);
    let mut distances: Vec<_> = trips.iter().map(|trip| distance(&trip.1) as u32).collect();
    distances.sort_unstable();
    distances.dedup();
    assert_eq!(distances, [282, 400]);
    let error =
        run::<RandomTripsConfig>(grid(), json!({"count": 1, "min_distance": "2km"}), "trips", None).unwrap_err();
    assert!(error.contains("`min_distance`"), "{error}");
}
