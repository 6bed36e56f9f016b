//! SUMO networks, on variations of one small junction.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use simbraid_engine::Result;
use simbraid_roads::sumo::StopKind;
use simbraid_roads::{Actuation, Light, LinkId, Point, RoadMap, Rule, Side, Turn, VehicleClass};

use crate::road;

const NET: &str = include_str!("crossroads.net.xml");

fn load(net: impl AsRef<[u8]>, additional: &str) -> Result<RoadMap> {
    let folder = tempfile::tempdir().unwrap();
    let [net_path, extra] = ["map", "extra.xml"].map(|name| folder.path().join(name));
    std::fs::write(&net_path, net).unwrap();
    std::fs::write(&extra, format!("<additional>\n{additional}\n</additional>")).unwrap();
    if additional.is_empty() { RoadMap::read(&net_path) } else { RoadMap::of_sumo(&net_path, &[&extra]) }
}

fn changed(from: &str, to: &str) -> Result<RoadMap> {
    assert!(NET.contains(from));
    load(NET.replace(from, to), "")
}

fn link(map: &RoadMap, from: &str, to: &str) -> LinkId {
    let (network, [from, to]) = (map.network(), [from, to].map(|id| map.road_with_id(id).unwrap()));
    network.links_from(from).find(|&link| network.road_after(link) == to).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

#[track_caller]
fn assert_fails(outcome: Result<RoadMap>, parts: &[&str]) {
    let error = outcome.unwrap_err().to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

#[test]
fn a_connection_and_its_inner_lanes_are_one_link() {
    let map = load(NET, "").unwrap();
    let (network, id) = (map.network(), link(&map, "sj", "jw"));
    let left = &network[id];
    assert_eq!((left.length, left.waiting_point, left.speed, left.visibility), (9.0, 3.0, 7.0, 9.0));
    assert_eq!((left.turn, left.minor, left.keep_clear), (Turn::Left, true, true));
    assert!(left.access.allows(VehicleClass::Car) && !left.access.allows(VehicleClass::Truck));
    assert!(network.link_path(id).at(9.0).distance(Point::new(-5.0, 1.6)) < 1e-9);
    assert!(!network[link(&map, "sj", "je")].keep_clear);
    assert_eq!((network.roads().len(), network.links().len()), (5, 4));
}

#[test]
fn requests_follow_the_incoming_lanes_and_crossings_make_no_link_minor() {
    let map = load(NET, "").unwrap();
    let [east, right, left, west] =
        [("wj", "je"), ("sj", "je"), ("sj", "jw"), ("ej", "jw")].map(|(from, to)| link(&map, from, to));
    let network = map.network();
    assert!(network.gives_way(right, east) && network.gives_way(left, east) && network.gives_way(left, west));
    assert!(!network.gives_way(east, right) && !network.gives_way(right, west) && !network[west].minor);
    let [crossing] = network.crossings() else { panic!() };
    assert_eq!(crossing.cuts, [east, right, west]);
    assert_eq!(crossing.signal.as_ref().unwrap().1, [false, false, true]);
}

#[test]
fn a_lane_is_as_long_as_it_says_whatever_its_shape() {
    let map = load(NET, "").unwrap();
    let path = map.network().lane_path(road(&map, "sj").lane(0));
    assert_eq!((path.length(), path.at(100.0)), (200.0, Point::new(0.0, -55.0)));
    assert_eq!(path.locate(Point::new(2.0, -55.0)), (100.0, 2.0));
}

#[test]
fn lanes_keep_their_names_permissions_and_lines() {
    let map = load(NET, "").unwrap();
    let (street, network) = (road(&map, "je"), map.network());
    assert_eq!((street.name.as_str(), street.class), ("Café Street", "primary"));
    let open = |class| street.lanes().map(|lane| network[lane].access.allows(class)).collect::<Vec<_>>();
    assert_eq!((open(VehicleClass::Tram), open(VehicleClass::Ignoring)), (vec![false, true], vec![true, true]));
    assert_eq!(network[street.lane(1)].may_change.map(|access| access.allows(VehicleClass::Car)), [false, true]);

    let left = changed("<net ", "<net lefthand=\"true\" ").unwrap();
    let changes = left.network()[road(&left, "je").lane(1)].may_change;
    assert_eq!(
        (left.network().side(), changes.map(|open| open.allows(VehicleClass::Car))),
        (Side::Left, [true, false])
    );
}

#[test]
fn lights_go_by_link_index() {
    let map = load(NET, "").unwrap();
    let [plan] = map.network().signals() else { panic!() };
    let lights = |from, to| {
        let place = plan.links.iter().position(|&one| one == link(&map, from, to)).unwrap();
        plan.phases.iter().map(|phase| phase.lights[place]).collect::<Vec<_>>()
    };
    assert_eq!(lights("wj", "je"), [Light::Protected, Light::Yellow, Light::AfterStopping]);
    assert_eq!(lights("sj", "jw"), [Light::Red, Light::Red, Light::Green]);
    assert_eq!((plan.id.as_str(), plan.offset, plan.actuation), ("lights", 5.0, None));
}

#[test]
fn the_last_program_runs_even_if_an_earlier_one_could_not() {
    let program = r#"<tlLogic id="lights" type="actuated" programID="b" offset="0:01:00"><param key="max-gap" value="4"/>
        <phase duration="10" minDur="5" maxDur="40" state="GGGGG" next="0"/><phase duration="3" state="yyyyy"/></tlLogic>"#;
    let delay_based = NET.replace("\"static\"", "\"delay_based\"");
    assert_fails(load(&delay_based, ""), &["map:28:5", "delay_based", "not modelled"]);
    let map = load(&delay_based, program).unwrap();
    let plan = &map.network().signals()[0];
    assert_eq!((plan.offset, plan.actuation), (60.0, Some(Actuation { max_gap: 4.0, detector_gap: 2.0 })));
    assert_eq!((plan.phases[0].range, plan.phases[0].next, plan.phases[1].range), ([5.0, 40.0], Some(0), [3.0, 3.0]));

    let shifted = load(NET, r#"<tlLogic id="lights" programID="0" offset="17"/>"#).unwrap();
    assert_eq!(shifted.network().signals()[0].offset, 17.0);
    let off = load(NET, r#"<tlLogic id="lights" programID="off" type="static"/>"#).unwrap();
    assert!(off.network().signals().is_empty());
}

#[test]
fn a_stop_sign_is_a_rule_of_its_link() {
    let map = changed(r#"tl="lights" linkIndex="2" dir="r" state="o""#, r#"dir="r" state="s""#).unwrap();
    assert_eq!(map.network()[link(&map, "sj", "je")].rule, Rule::Stop);
    assert_eq!(map.network().signals()[0].links.len(), 3);
}

#[test]
fn without_inner_lanes_a_junction_is_jumped() {
    let map = changed(" via=\":J_0_0\"", "").unwrap();
    let id = link(&map, "wj", "je");
    assert_eq!((map.network()[id].length, map.network().link_path(id).end()), (0.1, Point::new(5.0, -1.6)));
}

#[test]
fn degrees_come_from_the_networks_own_projection() {
    // By PROJ 9: 500100 E, 5500200 N in UTM zone 32.
    let map = load(NET, "").unwrap();
    let (lat, lon) = map.projection().to_degrees(Point::new(100.0, 200.0));
    assert!((lat - 49.65434183).abs() < 1e-7 && (lon - 9.00138543).abs() < 1e-7, "{lat} {lon}");
    assert!(map.projection().to_plane(lat, lon).distance(Point::new(100.0, 200.0)) < 1e-3);
    assert!(changed("+proj=utm", "+proj=lcc").unwrap().locate("49.65, 9.0").is_err());
}

#[test]
fn stopping_places_count_negative_positions_from_the_end() {
    let map =
        load(NET, r#"<busStop id="a" lane="je_1" startPos="-30" endPos="-10"/><parkingArea id="a" lane="sj_0"/>"#);
    let map = map.unwrap();
    let [bus, parking] = [StopKind::Transit, StopKind::Parking].map(|kind| map.scenery().stops[&(kind, "a".into())]);
    assert_eq!((bus.range, bus.off_road, parking.range, parking.off_road), ([70.0, 90.0], false, [0.0, 200.0], true));
    assert_fails(load(NET, r#"<busStop id="a" lane="je_1" endPos="130"/>"#), &["extra.xml:2:1", "100 m long"]);
}

#[test]
fn packing_and_encoding_change_nothing() {
    let named = NET.replace("&#233;", "é");
    let latin: Vec<_> = named.replace("UTF-8", "ISO-8859-1").chars().map(|letter| letter as u8).collect();
    let wide: Vec<_> = format!("\u{feff}{named}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [gzip(NET.as_bytes()), latin, wide, NET.replace('\n', "\r\n").into()] {
        assert_eq!(road(&load(bytes, "").unwrap(), "je").name, "Café Street");
    }
}

#[test]
fn mistakes_are_named_with_their_place() {
    assert_fails(changed("speed=\"10\"", "speed=\"fast\""), &["map:26:35", "speed=\"fast\"", "sj_0"]);
    assert_fails(changed("from=\"wj\" to=\"je\"", "from=\"wj\" to=\"jee\""), &["map:48:5", "did you mean `je`"]);
    assert_fails(changed("from=\"wj\" to=\"je\"", "from=\"wj\" to=\"ej\""), &["do not meet"]);
    assert_fails(changed("GrrGr", "Grr"), &["map:28:5", "needs 4 lights"]);
    assert_fails(changed("-5,0\"/>", "-5,0\"><neigh lane=\"wj_0\"/></lane>"), &["<neigh>", "not modelled"]);
    assert_fails(load("<net/>", ""), &["no roads"]);
    assert_fails(load(NET, r#"<tlLogic id="light" programID="1"/>"#), &["unknown signal `light`"]);
    assert_fails(load(NET, r#"<include href="extra.xml"/>"#), &["more is included than the limit"]);
}

#[test]
fn a_network_that_is_cut_short_anywhere_is_an_error() {
    let packed = gzip(NET.as_bytes());
    for bytes in [NET.trim_end().as_bytes(), &packed] {
        (0..bytes.len()).step_by(37).for_each(|length| assert!(load(&bytes[..length], "").is_err(), "{length}"));
    }
}

#[test]
fn gzip_that_unpacks_to_far_more_than_a_network_would_is_refused() {
    let padding = gzip(&[b' '; 1 << 20]).repeat(40);
    assert_fails(load([gzip(NET.trim_end().trim_end_matches("</net>").as_bytes()), padding].concat(), ""), &["limit"]);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_value_of_one_attribute_makes_the_reader_panic(place in 0..400_usize, value in "|0|-1|7|1e12|x|J|je|:J_5_0|0,0") {
        let mut parts: Vec<_> = NET.split('"').collect();
        let place = (2 * place + 1) % (parts.len() - 1);
        parts[place] = &value;
        if let Ok(map) = load(parts.join("\""), "") {
            proptest::prop_assert!(map.network().links().iter().all(|link| link.length > 0.0));
        }
    }
}
