//! Makes a sketch of TIGER/Line roads, which meet wherever they share a point.

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::classes::{Class, Grade, class};
use super::{Line, Lines, Spot};
use crate::addresses::NumberRange;
use crate::country;
use crate::geometry::Path;
use crate::import::Import;
use crate::projection::Projection;
use crate::rules::Side;
use crate::sketch::{Node, Profile, Sketch, Street};

fn degrees(spot: Spot) -> (f64, f64) {
    (f64::from(spot[0]) / 1e6, f64::from(spot[1]) / 1e6)
}

/// The result does not depend on the order of the files.
pub(super) fn import(mut lines: Lines, side: Option<Side>) -> Import {
    lines.roads.sort_by(|a, b| (a.id, &a.name).cmp(&(b.id, &b.name)));
    let spots = lines.roads.iter().flat_map(|line| &line.spots).copied();
    let projection = Projection::centred_among(spots.map(degrees));
    let position = |spot| projection.to_plane(degrees(spot).0, degrees(spot).1);
    let samples = lines.roads.iter().step_by(lines.roads.len() / 32 + 1).map(|line| degrees(line.spots[0]));
    let country = country::holding(samples);
    let (side, reason) =
        side.map_or((country.map_or(Side::Right, country::driving_side), "country"), |side| (side, "setting"));

    let classed: Vec<_> = lines.roads.iter().filter_map(|line| Some((line, class(&line.code)?))).collect();
    let (runs, repeated) = distinct_runs(&classed);
    let overpasses = overpasses(&runs);
    let mut sketch = Sketch { side, ..Sketch::default() };
    let mut numbers = FxHashMap::default();
    for &(line, class, spots) in &runs {
        let node = |&spot: &Spot| {
            *numbers.entry((spot, class.grade != Grade::Street && overpasses.contains(&spot))).or_insert_with(|| {
                sketch.nodes.push(Node { position: position(spot), ..Node::default() });
                sketch.nodes.len() as u32 - 1
            })
        };
        let bridge = class.grade != Grade::Street && spots.iter().any(|spot| overpasses.contains(spot));
        let level = if class.level == 0 { bridge.into() } else { class.level };
        let profile = Profile { name: line.name.clone(), ..class.profile.clone() };
        sketch.streets.push(Street { level, ..Street::new(line.id, spots.iter().map(node).collect(), profile) });
    }

    let (mut ranges, mut length) = (Vec::new(), 0.0);
    for line in &lines.roads {
        let path = Path::new(line.spots.iter().copied().map(position));
        length += path.length();
        for (side, [first, last]) in [Side::Left, Side::Right].into_iter().zip(&line.numbers) {
            ranges.extend(NumberRange::new(&line.name, [first, last], side, &path));
        }
    }
    let (nodes, parts) = nodes_and_parts(&lines.roads);
    let facts = json!({
        "records": lines.records,
        "road_records": lines.roads.len(),
        "road_record_length": length.round(),
        "records_with_addresses": lines.roads.iter().filter(|line| line.numbers.as_flattened().iter().any(|end| !end.is_empty())).count(),
        "road_nodes": nodes,
        "separate_parts": parts,
        "country": country,
        "driving_side_from": reason,
        "guessed": { "roads_without_speed_lanes_or_direction": classed.len(), "overpasses": overpasses.len() },
        "dropped": {
            "lines_that_are_not_roads": lines.records.saturating_sub(lines.roads.len()),
            "trails_alleys_and_driveways": lines.roads.len() - classed.len(),
            "repeated_lines": repeated,
        },
    });
    let lacking = format!(
        "{} of its {} lines are roads of any kind, and {} are for traffic",
        lines.roads.len(),
        lines.records,
        classed.len()
    );
    Import { facts, lacking, ranges, ..Import::new(sketch, projection) }
}

type Run<'a> = (&'a Line, &'a Class, &'a [Spot]);

/// The parts of lines that no earlier one covers, and how many lines have none. A border road is in
/// both counties, and some products repeat a road for each of its names.
fn distinct_runs<'a>(classed: &'a [(&'a Line, Class)]) -> (Vec<Run<'a>>, usize) {
    let (mut runs, mut repeated, mut seen) = (Vec::new(), 0, FxHashSet::default());
    for (line, class) in classed {
        let before = runs.len();
        let new = line.spots.chunk_by(|&a, &b| a != b && seen.insert([a.min(b), a.max(b)]));
        runs.extend(new.filter(|spots| spots.len() > 1).map(|spots| (*line, class, spots)));
        repeated += usize::from(runs.len() == before);
    }
    (runs, repeated)
}

/// The points at which a separated road and a street both pass through. The files are flat, and
/// have a node there as at any junction.
fn overpasses(runs: &[Run]) -> FxHashSet<Spot> {
    let separated = runs.iter().filter(|run| run.1.grade == Grade::Separated);
    let mut arms: FxHashMap<_, _> = separated.flat_map(|run| run.2).map(|&spot| (spot, [0_u32; 3])).collect();
    for (_, class, spots) in runs {
        for spot in spots.windows(2).flatten() {
            arms.entry(*spot).and_modify(|arms| arms[class.grade as usize] += 1);
        }
    }
    let crossed = |arms: [u32; 3]| arms[Grade::Separated as usize] >= 2 && arms[Grade::Street as usize] >= 2;
    arms.into_iter().filter(|entry| crossed(entry.1)).map(|entry| entry.0).collect()
}

/// How many points lines end at, and into how many connected parts they fall.
fn nodes_and_parts(lines: &[Line]) -> (usize, usize) {
    let (mut numbers, mut parts, mut joins) = (FxHashMap::default(), UnionFind::<usize>::new(2 * lines.len()), 0);
    for line in lines {
        let [first, last] = [line.spots[0], line.spots[line.spots.len() - 1]].map(|spot| {
            let next = numbers.len();
            *numbers.entry(spot).or_insert(next)
        });
        joins += usize::from(parts.union(first, last));
    }
    (numbers.len(), numbers.len() - joins)
}
