//! Tests of `traffic` and `random-trips`, through their ports.

mod closures;
mod commands;
mod demand;
#[allow(dead_code, reason = "it serves the tests of the map import too")]
#[path = "../../../roads/tests/roads/drawing.rs"]
mod drawing;
mod everything;
mod external;
mod following;
mod harness;
mod jams;
mod junctions;
mod lanes;
mod models;
mod outcome;
mod repeatability;
mod reports;
mod rules;
mod signals;
mod stops;
mod tester;
mod trips;

use drawing::Drawing;
use serde_json::{Value as Json, json};

const HELSINKI: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../maps/helsinki.osm.pbf");

/// A square grid of streets, `spacing` metres apart, with the tags that `tags` gives each.
fn grid(size: i64, spacing: f64, crossings: &str, tags: impl Fn(i64) -> &'static str) -> Drawing {
    let mut drawing = Drawing::default();
    for node in 0..size * size {
        drawing = drawing.node(node, (node % size) as f64 * spacing, (node / size) as f64 * spacing, crossings);
    }
    for line in 0..size {
        let (row, column): (Vec<_>, Vec<_>) = (0..size).map(|at| (line * size + at, at * size + line)).unzip();
        drawing = drawing.way(1 + line, &row, tags(line)).way(1 + size + line, &column, tags(size + line));
    }
    drawing
}

/// The one-way road `main#0`, at 10 m/s. Its lanes run east from x = 0 for `length` metres.
fn straight(length: f64, lanes: u8) -> Json {
    json!({"network": {
        "nodes": {"a": {"x": -3, "y": 0}, "b": {"x": length + 3.0, "y": 0}},
        "roads": {"main": {"from": "a", "to": "b", "lanes": lanes, "lanes_back": 0, "speed": 10}},
    }})
}

/// Four streets each way, 200 m apart, at 10 m/s.
fn blocks() -> Json {
    json!({"grid": {"columns": 4, "rows": 4, "speed": 10}})
}

/// One-way roads of 300 m at 10 m/s, from the `west` and `south` through the origin to the `east` and `north`.
/// Without `phases`, the road from the west has the right of way.
fn crossroads(phases: Json) -> Json {
    let road = |from, to, priority| json!({"from": from, "to": to, "lanes_back": 0, "speed": 10, "priority": priority});
    json!({"network": {
        "nodes": {
            "w": {"x": -300, "y": 0}, "e": {"x": 300, "y": 0}, "s": {"x": 0, "y": -300}, "n": {"x": 0, "y": 300},
            "middle": {"x": 0, "y": 0, "phases": phases},
        },
        "roads": {
            "west": road("w", "middle", 2), "east": road("middle", "e", 2),
            "south": road("s", "middle", 1), "north": road("middle", "n", 1),
        },
    }})
}
