//! Zones drawn as GeoJSON polygons, and the roads in each.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use simbraid_engine::{Error, Result, read_text};

use crate::geometry::Point;
use crate::map::RoadMap;
use crate::network::RoadId;
use crate::places::encloses;

const SIZE_LIMIT: u64 = 512 << 20;
/// The properties that name a zone unless the user says which does, in any letter case.
const NAMES: [&str; 5] = ["zone", "taz", "zone_id", "id", "name"];

type Ring = Vec<Vec<f64>>;

impl RoadMap {
    /// The roads whose middle lies in each zone of a GeoJSON file, by the zone's `property`.
    pub fn zones(&self, path: &Path, property: Option<&str>) -> Result<BTreeMap<String, Vec<RoadId>>> {
        let file: Value = serde_json::from_str(&read_text(path, SIZE_LIMIT)?).map_err(|error| {
            Error::new(format!("it is not JSON: {error}")).at(path, error.line().max(1), error.column().max(1))
        })?;
        let features =
            file["features"].as_array().ok_or_else(|| Error::file(path, "it is not a GeoJSON FeatureCollection"))?;
        let middle = |(road, id): (&crate::Road, u32)| {
            let lane = self.network().lane_path(road.lane(0));
            (lane.at(lane.length() / 2.0), RoadId(id))
        };
        let mut middles: Vec<_> = self.network().roads().iter().zip(0..).map(middle).collect();
        middles.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
        let mut zones = BTreeMap::<_, Vec<_>>::new();
        for (feature, number) in features.iter().zip(1..) {
            let placed = |error: Error| error.context(format!("{}, feature {number}", path.display()));
            let roads = zones.entry(name(feature, property).map_err(placed)?).or_default();
            for rings in self.polygons(&feature["geometry"]).map_err(placed)? {
                let corner = |pick: fn(f64, f64) -> f64| {
                    rings
                        .iter()
                        .flatten()
                        .copied()
                        .reduce(|a, b| Point::new(pick(a.x, b.x), pick(a.y, b.y)))
                        .unwrap_or_default()
                };
                let (low, high) = (corner(f64::min), corner(f64::max));
                let strip =
                    middles[middles.partition_point(|at| at.0.x < low.x)..].iter().take_while(|at| at.0.x <= high.x);
                let inside = |at: Point| {
                    (low.y..=high.y).contains(&at.y) && rings.iter().filter(|ring| encloses(ring, at)).count() % 2 == 1
                };
                roads.extend(strip.filter(|at| inside(at.0)).map(|at| at.1));
            }
        }
        Ok(zones)
    }

    /// The closed rings of each part, on the map.
    fn polygons(&self, geometry: &Value) -> Result<Vec<Vec<Vec<Point>>>> {
        let coordinates = geometry["coordinates"].clone();
        let parts: Vec<Vec<Ring>> = match geometry["type"].as_str() {
            Some("Polygon") => serde_json::from_value(coordinates).map(|part| vec![part]),
            Some("MultiPolygon") => serde_json::from_value(coordinates),
            _ => return Err(Error::new("it is not a Polygon or a MultiPolygon")),
        }
        .map_err(|error| Error::new(format!("its coordinates are not rings: {error}")))?;
        let point = |position: &Vec<f64>| match position[..] {
            [longitude, latitude, ..] => self.projection().checked(latitude, longitude),
            _ => Err(Error::new("a position needs two numbers")),
        };
        let ring = |ring: &Ring| ring.iter().chain(ring.first()).map(point).collect::<Result<Vec<_>>>();
        let parts = parts.iter().map(|rings| rings.iter().map(ring).collect()).collect::<Result<_>>();
        parts.map_err(|error| error.help("GeoJSON has longitude, then latitude, in degrees on WGS 84"))
    }
}

fn name(feature: &Value, property: Option<&str>) -> Result<String> {
    let properties = || feature["properties"].as_object().into_iter().flatten().filter(|entry| !entry.1.is_null());
    let find = |name: &str| properties().find(|entry| entry.0.eq_ignore_ascii_case(name)).map(|entry| entry.1);
    match property.map_or_else(|| NAMES.into_iter().find_map(find).or(feature.get("id")), find) {
        Some(Value::String(name)) => Ok(name.trim().into()),
        // A GIS may save zone 7 as 7.0.
        Some(Value::Number(number)) => Ok(number.to_string().trim_end_matches(".0").into()),
        _ => {
            let known: Vec<_> = properties().map(|entry| entry.0.as_str()).collect();
            let error = Error::new(format!("it has no property `{}` to name it", property.unwrap_or(NAMES[0])));
            Err(error.help(format!("set `zone_property` to one of: {}", known.join(", "))))
        }
    }
}
