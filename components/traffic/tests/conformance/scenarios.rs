//! Whole scenarios against SUMO 1.29's results, as means over five seeds.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::harness::Scenario;
use crate::outcome::Outcome;
use crate::{SEEDS, assert_within, data, mean};

/// A SUMO scenario with its step of one second, and its map.
fn scenario(folder: &str, net: &str, additional: &[&str], routes: &[&str]) -> (Scenario, Json) {
    let file = |name: &&str| data(&format!("sumo/{folder}/{name}"));
    let routes: Vec<_> = additional.iter().chain(routes).map(file).collect();
    let scenario = Scenario { step: "1s", tracked: false, ..Scenario::new() }.set("routes", json!(routes));
    (scenario, json!({"file": file(&net), "additional": routes[..additional.len()]}))
}

pub fn bologna() -> (Scenario, Json) {
    let additional = ["acosta_vtypes.add.xml", "acosta_bus_stops.add.xml", "acosta_tls.add.xml"];
    let routes = ["acosta.rou.xml.gz", "acosta_busses.rou.xml.gz"];
    scenario("bologna-acosta", "acosta_buslanes.net.xml.gz", &additional, &routes)
}

pub fn steady_grid() -> (Scenario, Json) {
    let (scenario, map) = scenario("grid30", "grid.net.xml.gz", &[], &["steady.rou.xml.gz"]);
    (scenario.lasting("900s"), map)
}

fn five_runs(scenario: Scenario, map: Json) -> [Outcome; 5] {
    SEEDS.map(|seed| Scenario { seed, ..scenario.clone() }.run(&map))
}

fn mean_of(runs: &[Outcome], metric: &str) -> f64 {
    mean(runs.iter().map(|run| run.metric(metric)))
}

/// The share of the edges with 100 entries or more whose mean travel time is within 15% of SUMO's.
fn share_of_agreeing_edges(runs: &[Outcome]) -> f64 {
    let mut times = BTreeMap::<_, Vec<_>>::new();
    for row in runs.iter().flat_map(|run| run.rows("roads")).filter(|row| row.number("density") > 0.0) {
        times.entry(row.text("road")).or_default().push(row.number("travel_time"));
    }
    let reference = std::fs::read_to_string(data("sumo/bologna-acosta/sumo_edge_reference.csv")).unwrap();
    let agrees = |line: &str| {
        let cells: Vec<_> = line.split(',').collect();
        let ours = times.get(cells[0]).map_or(f64::NAN, |times| mean(times.iter().copied()));
        let is_busy = cells[1].parse::<f64>().unwrap() >= 100.0;
        is_busy.then(|| f64::from((ours / cells[2].parse::<f64>().unwrap() - 1.0).abs() <= 0.15))
    };
    let busy: Vec<_> = reference.lines().skip(1).filter_map(agrees).collect();
    assert_eq!(busy.len(), 114);
    mean(busy)
}

#[test]
fn in_bologna_all_arrive_with_the_durations_losses_and_edge_times_of_sumo() {
    let (scenario, map) = bologna();
    let runs = five_runs(scenario.set("interval", "10h").recording("roads"), map);
    let share = share_of_agreeing_edges(&runs);
    println!("{share:.2} of the busy edges agree; teleports: {}", mean_of(&runs, "teleports"));
    assert_within(&[
        ("arrived", mean_of(&runs, "arrived"), 8779.0, 0.0),
        ("duration", mean_of(&runs, "mean_duration"), mean([288.7, 282.4, 279.7, 282.4, 280.6]), 0.1),
        ("time loss", mean_of(&runs, "mean_time_loss"), mean([167.5, 160.6, 158.1, 160.8, 159.2]), 0.25),
        ("overlaps", mean_of(&runs, "overlaps"), 0.0, 0.0),
    ]);
    assert!(share >= 0.7, "{share}");
}

#[test]
fn the_steady_grid_has_the_arrivals_and_duration_of_sumo() {
    let (scenario, map) = steady_grid();
    let runs = five_runs(scenario, map);
    assert_within(&[
        ("arrived", mean_of(&runs, "arrived"), 4582.0, 0.1),
        ("duration", mean_of(&runs, "mean_duration"), 408.2, 0.1),
        ("overlaps", mean_of(&runs, "overlaps"), 0.0, 0.0),
    ]);
}

#[test]
fn wildau_has_the_duration_of_sumo() {
    let (scenario, map) = scenario("wildau", "Netzmodell2.net.xml.gz", &[], &["flows_SUMOV2.2.rou.xml"]);
    let runs = five_runs(Scenario { start: 53_990.0, ..scenario }.lasting("7010s"), map);
    assert_within(&[
        ("duration", mean_of(&runs, "mean_duration"), mean([376.3, 353.4, 338.2]), 0.15),
        ("overlaps", mean_of(&runs, "overlaps"), 0.0, 0.0),
    ]);
}
