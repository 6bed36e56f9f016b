//! Finds an address on the map, or the road at a point.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Result};
use simbraid_roads::{Point, RoadId, RoadMap};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Search {
    Text(String),
    Point([f64; 2]),
}

/// The place's `x` and `y`, and the `roads` that it stands for, each with its `id`, `name` and `line`.
pub(crate) fn locate(map: Option<&RoadMap>, search: &Search) -> Result<Json> {
    let (point, roads) = match search {
        Search::Text(text) => (
            simbraid_roads::locate(text, map)?,
            map.and_then(|map| map.find(text).ok()).unwrap_or_default().into_owned(),
        ),
        Search::Point([x, y]) => {
            let point = Point::checked(*x, *y)?;
            let (road, point) = map.and_then(|map| map.nearest(point)).ok_or_else(|| Error::new("there is no road"))?;
            (point, vec![road])
        }
    };
    let described = |id: RoadId| {
        let network = map?.network();
        let line: Json = network.lane_path(network[id].lane(0)).points().map(|at| json!([at.x, at.y])).collect();
        Some(json!({"id": network[id].id, "name": network[id].name, "line": line}))
    };
    Ok(json!({"x": point.x, "y": point.y, "roads": roads.into_iter().filter_map(described).collect::<Json>()}))
}
