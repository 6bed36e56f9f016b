//! Tests of `traffic` and `random-trips`, through their ports.

mod closures;
mod demand;
#[allow(dead_code, reason = "it serves the tests of the map import too")]
#[path = "../../../roads/tests/roads/drawing.rs"]
mod drawing;
mod following;
mod harness;
mod junctions;
mod repeatability;
mod rules;

use drawing::Drawing;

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
