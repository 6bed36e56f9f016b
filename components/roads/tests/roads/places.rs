//! The projection, and the queries that scripts use.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use simbraid_engine::{Resource, Value};
use simbraid_roads::{Point, Projection, inspect};

use crate::drawing::{Drawing, file_of};
use crate::import;

#[test]
fn the_projection_agrees_with_proj_to_a_millimetre() {
    // From pyproj, with each projection's own PROJ string.
    for (centre, place, expected) in [
        ((60.17, 24.94), (60.175, 24.95), Point::new(555.0504, 557.1181)),
        ((-20.5, -54.55), (-20.4, -54.6), Point::new(-5219.0112, 11070.2020)),
        ((51.0, 10.0), (54.5, 14.0), Point::new(259081.2527, 396852.7276)),
    ] {
        let point = Projection::centred_on(centre.0, centre.1).to_plane(place.0, place.1);
        assert!(point.distance(expected) < 1e-3, "{point:?}");
    }
}

#[test]
fn a_map_across_the_180th_meridian_stays_in_one_piece() {
    let xml = r#"<osm><node id="1" lat="0" lon="179.999"/><node id="2" lat="0" lon="-179.999"/>
        <way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="motorway"/></way></osm>"#;
    // 0.002 degrees are 222.6 m, of which 3 m at each end are junction.
    assert_eq!(inspect(file_of(xml.as_bytes()).path()).unwrap()["length"], 217.0);
}

#[test]
fn scripts_find_roads_by_name_id_and_position() {
    let map = import(&Drawing::crossing("", "name=Elm &amp; Ash", "name=Oak Ave,maxspeed=36"));
    let ask = |query, arguments: &[Value]| map.query(query, arguments).unwrap();
    assert_eq!(ask("road_names", &[]), json!(["Elm & Ash", "Oak Ave"]));
    assert_eq!(ask("roads", &[" oak AVE".into()]).as_array().unwrap().len(), 4);
    assert_eq!(ask("road", &["1#0".into()])["next"], json!(["1#0r", "2#0r", "3#0r", "4#0r"]));
    let nearest = ask("nearest_road", &[11.6.into(), 100.0.into()]);
    assert_eq!((&nearest["id"], &nearest["speed_limit"]), (&json!("4#0r"), &json!(10.0)));
    assert!((nearest["distance"].as_f64().unwrap() - 10.0).abs() < 0.01);
    let place = ask("to_xy", &[0.0.into(), 0.001.into()]);
    assert!((place["x"].as_f64().unwrap() - 111.319).abs() < 0.001);
    let degrees = ask("to_lat_lon", &[0.0.into(), 110.574.into()]);
    assert!((degrees["lat"].as_f64().unwrap() - 0.001).abs() < 1e-8);
    assert!(map.query("nearest_road", &[f64::NAN.into(), 0.0.into()]).is_err());
}

#[test]
fn an_unknown_road_is_an_error_with_the_nearest_name() {
    let error = import(&Drawing::street(100.0, "name=Mannerheimintie")).find("Manerheimintie").unwrap_err();
    assert_eq!(error.to_string(), "unknown road `Manerheimintie` (did you mean `Mannerheimintie`?)");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn degrees_return_to_the_same_millimetre(lat in -80.0..80.0, lon in -180.0..180.0, x in -3e5..3e5, y in -6e5..6e5) {
        let (projection, point) = (Projection::centred_on(lat, lon), Point::new(x, y));
        let (lat, lon) = projection.to_degrees(point);
        prop_assert!(projection.to_plane(lat, lon).distance(point) < 2e-3);
    }
}
