//! Real maps and scenarios, from `shared/data/roads` beside the workspace. A missing file is a failure.
//! Reference values are from its `SOURCES.md`.

#[path = "conformance/density.rs"]
mod density;
#[allow(dead_code, reason = "the harness serves the main tests too")]
#[path = "traffic/harness.rs"]
mod harness;
#[allow(dead_code, reason = "it serves the main tests too")]
#[path = "traffic/outcome.rs"]
mod outcome;
#[path = "conformance/safety.rs"]
mod safety;
#[path = "conformance/scenarios.rs"]
mod scenarios;
#[path = "conformance/single_lane.rs"]
mod single_lane;
#[path = "conformance/sumo_files.rs"]
mod sumo_files;
#[path = "traffic/tester.rs"]
mod tester;

use std::path::{Path, PathBuf};

use harness::Scenario;

const COUNTS: [&str; 8] =
    ["nodes", "ways", "relations", "highway_ways", "signal_nodes", "restrictions", "building_ways", "clipped_ways"];

/// Each file with its counts by osmium 1.15, and the kilometres of road that SUMO 1.29 makes of it.
const TOWNS: [(&str, [u64; 8], f64); 5] = [
    ("helsinki.osm.pbf", [24260, 5130, 620, 2650, 135, 45, 433, 191], 26.3),
    ("andorra.osm.pbf", [69644, 2725, 74, 1615, 1, 0, 294, 0], 719.8),
    ("monaco.osm.gz", [13739, 1944, 77, 866, 7, 0, 962, 0], 77.0),
    ("campo-grande.osm.gz", [24168, 4590, 7, 4129, 0, 1, 104, 189], 2289.2),
    ("bad-hersfeld.osm.gz", [103731, 16299, 256, 3533, 69, 72, 11273, 0], 396.3),
];

const JUNCTIONS: [&str; 6] = [
    "arizona_highways",
    "kingsway_junction",
    "montlake_roundabout",
    "perth_peanut_roundabout",
    "seattle_triangle",
    "tiny_loop",
];

const SEEDS: [u64; 5] = [1, 2, 3, 4, 5];

fn data(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/roads").join(file)
}

fn map(file: &str) -> PathBuf {
    data("osm").join(file)
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Prints each named value beside its reference, and fails if any is further off than its share of that.
#[track_caller]
fn assert_within(figures: &[(impl AsRef<str>, f64, f64, f64)]) {
    let mut misses = Vec::new();
    for (name, value, reference, share) in figures {
        println!("{}: {value:.1} against {reference:.1}", name.as_ref());
        let is_within = (value - reference).abs() <= share * reference;
        misses.extend((!is_within).then_some(name.as_ref()));
    }
    assert!(misses.is_empty(), "{misses:?}");
}

#[test]
fn every_town_imports_with_its_exact_counts() {
    for (file, counts, kilometres) in TOWNS {
        let facts = simbraid_roads::inspect(&map(file)).unwrap();
        assert_eq!(COUNTS.map(|key| facts[key].as_u64().unwrap()), counts, "{file}");
        assert!((facts["length"].as_f64().unwrap() / 1000.0 / kilometres - 1.0).abs() < 0.05, "{file}");
    }
}

#[test]
fn only_the_british_and_australian_maps_keep_left() {
    for name in JUNCTIONS {
        let facts = simbraid_roads::inspect(&map(&format!("junctions/{name}.osm.gz"))).unwrap();
        let left = name.starts_with("kingsway") || name.starts_with("perth");
        assert_eq!(facts["driving_side"], if left { "left" } else { "right" }, "{name}");
    }
}

#[test]
fn in_every_town_600_trips_an_hour_all_arrive_with_no_overlap_and_no_teleport() {
    for (file, ..) in TOWNS {
        for (seed, step) in [(1, "200ms"), (2, "500ms"), (3, "1s")] {
            let scenario = Scenario { seed, step, tracked: false, ..Scenario::random("600/h", "1h") };
            scenario.run(map(file)).assert_sound(&format!("{file} at {step}"));
        }
    }
}

#[test]
fn in_every_town_no_logged_rectangles_overlap_on_one_level() {
    let mut passing = 0;
    for (file, ..) in TOWNS {
        let outcome = Scenario { duration: Some("1h"), ..Scenario::random("1500/h", "1h") }.run(map(file));
        let (same, different): (Vec<_>, Vec<_>) = outcome.overlaps().into_iter().partition(|(a, b)| a.level == b.level);
        assert_eq!(same.first(), None, "{file}");
        passing += different.len();
    }
    assert!(passing > 0, "the check sees the cars that pass over each other");
}

/// Each county with its lines, roads, roads with addresses, nodes and parts, and the haversine
/// kilometres of its roads.
const COUNTIES: [(&str, [u64; 5], f64); 2] = [
    ("../tiger/TGR11001.RT1.gz", [16208, 15166, 12975, 9614, 2], 1904.3),
    ("../tiger/tl_2020_37143_edges.shp", [3260, 2324, 1663, 2036, 2], 885.7),
];

#[test]
fn counties_import_with_their_exact_counts_and_carry_600_trips_an_hour() {
    for (file, counts, kilometres) in COUNTIES {
        let facts = simbraid_roads::inspect(&map(file)).unwrap();
        let keys = ["records", "road_records", "records_with_addresses", "road_nodes", "separate_parts"];
        assert_eq!(keys.map(|key| facts[key].as_u64().unwrap()), counts, "{file}");
        // A sphere and the ellipsoid differ by up to 0.3% at these latitudes.
        assert!((facts["road_record_length"].as_f64().unwrap() / 1000.0 / kilometres - 1.0).abs() < 0.003, "{file}");
        let outcome = Scenario::random("600/h", "1h").run(map(file));
        outcome.assert_sound(file);
        assert_eq!(outcome.first_overlap(), None, "{file}");
    }
}

#[test]
fn awkward_junctions_carry_300_trips_an_hour() {
    for name in JUNCTIONS {
        let scenario = Scenario { tracked: false, ..Scenario::random("300/h", "1h") };
        scenario.run(map(&format!("junctions/{name}.osm.gz"))).assert_sound(name);
    }
}
