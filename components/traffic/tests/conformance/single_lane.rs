//! Saturation flow and the flow on a ring, against SUMO 1.29's with its default car.

use std::collections::BTreeSet;

use serde_json::json;

use crate::harness::Scenario;
use crate::{SEEDS, assert_within, mean};

const KRAUSS: &str = "";
const NO_NOISE: &str = r#"sigma="0" speedDev="0""#;
const IDM: &str = r#"carFollowModel="IDM""#;

/// The vehicles an hour that leave a standing queue, from the fourth of each green on.
fn saturation_flow(attributes: &str, seed: u64) -> f64 {
    let road = |from, to| json!({"from": from, "to": to, "lanes_back": 0, "speed": 13.89});
    let phases = json!([
        {"duration": 57, "green": ["side"]}, {"duration": 30, "green": ["in"]}, {"duration": 3, "yellow": ["in"]},
    ]);
    let map = json!({"network": {
        "nodes": {"w": {"x": -600, "y": 0}, "e": {"x": 400, "y": 0}, "s": {"x": 0, "y": -99}, "m": {"x": 0, "y": 0, "phases": phases}},
        "roads": {"in": road("w", "m"), "out": road("m", "e"), "side": road("s", "m")},
    }});
    let flow = format!(r#"<vType id="t" {attributes}/><flow id="f" type="t" from="in#0" to="out#0" period="2"/>"#);
    let outcome = Scenario { seed, step: "1s", ..Scenario::new() }.route_file(&flow).lasting("30min").run(map);
    // The queue's first car stands 1 m before the line.
    let standing = outcome.record.samples.iter().filter(|at| at.speed == 0.0);
    let (line, mut seen) = (standing.map(|at| at.x).fold(f64::MIN, f64::max) + 1.0, BTreeSet::new());
    let passing = outcome.record.samples.iter().filter(|at| at.x > line && seen.insert(&at.id));
    let times: Vec<_> = passing.map(|at| at.time - (at.x - line) / at.speed).collect();
    let greens = times.chunk_by(|a, b| b - a < 30.0).skip(2).filter(|green| green.len() > 4);
    3600.0 / mean(greens.flat_map(|green| green[3..].windows(2).map(|pair| pair[1] - pair[0])))
}

#[test]
fn a_queue_leaves_at_the_saturation_flow_of_sumo() {
    let rows = [("Krauss", KRAUSS, 1855.0), ("no noise", NO_NOISE, 2326.0), ("IDM", IDM, 1759.0)];
    assert_within(
        &rows.map(|(name, kind, flow)| (name, mean(SEEDS.map(|seed| saturation_flow(kind, seed))), flow, 0.1)),
    );
}

fn ring_flow(attributes: &str, speed: f64, density: u32, seed: u64) -> f64 {
    let scenario = Scenario { seed, step: "1s", ..Scenario::new() }.circling(2 * density, 1000.0, attributes);
    let outcome = scenario.lasting("1200s").run(json!({"ring": {"length": 2000, "speed": speed}}));
    assert_eq!(["running", "overlaps"].map(|name| outcome.count(name)), [2 * u64::from(density), 0]);
    outcome.ring_flow(2000.0, 600.0)
}

#[test]
fn the_ring_has_the_flow_density_curves_of_sumo() {
    const ALL: &[u32] = &[10, 20, 25, 30, 40, 50, 60, 80, 100, 120];
    const SOME: &[u32] = &[20, 40, 60, 100];
    let rows: [(_, _, _, _, &[u32]); 5] = [
        ("Krauss", KRAUSS, 13.89, ALL, &[369, 714, 895, 1075, 1415, 1759, 1650, 1170, 697, 270]),
        ("Krauss", KRAUSS, 33.33, ALL, &[900, 1752, 2190, 2389, 2135, 1886, 1652, 1170, 697, 270]),
        ("no noise", NO_NOISE, 13.89, SOME, &[1000, 2000, 1981, 900]),
        ("no noise", NO_NOISE, 33.33, SOME, &[2400, 2520, 1981, 900]),
        ("IDM", IDM, 13.89, ALL, &[391, 759, 951, 1139, 1500, 1775, 1791, 1366, 894, 342]),
    ];
    let cells = rows.iter().flat_map(|&(name, kind, speed, densities, flows)| {
        densities.iter().zip(flows).map(move |(&density, &flow)| {
            let ours = mean(SEEDS.map(|seed| ring_flow(kind, speed, density, seed)));
            (format!("{name} at {speed} m/s and {density}/km"), ours, flow.into(), 0.1)
        })
    });
    assert_within(&cells.collect::<Vec<_>>());
}
