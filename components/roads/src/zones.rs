//! Zones drawn as GeoJSON polygons, and the roads in each.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use simbraid_engine::{Error, Result, read_text};

use crate::geometry::Point;
use crate::map::RoadMap;
use crate::network::RoadId;
use crate::places::{Place, PlaceKind};

const SIZE_LIMIT: u64 = 512 << 20;
/// The properties that name a zone unless the user says which does, in any letter case.
const NAMES: [&str; 5] = ["zone", "taz", "zone_id", "id", "name"];

type Ring = Vec<Vec<f64>>;

/// One feature of a GeoJSON file of polygons.
#[derive(Debug)]
pub struct Zone {
    /// Its outline, area and centre.
    pub place: Place,
    feature: Value,
}

impl RoadMap {
    /// The roads whose middle lies in each zone of a GeoJSON file, by the zone's `property`.
    pub fn zones(&self, path: &Path, property: Option<&str>) -> Result<BTreeMap<String, Vec<RoadId>>> {
        let middle = |(road, id): (&crate::Road, u32)| {
            let lane = self.network().lane_path(road.lane(0));
            (lane.at(lane.length() / 2.0), RoadId(id))
        };
        let mut middles: Vec<_> = self.network().roads().iter().zip(0..).map(middle).collect();
        middles.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
        let mut zones = BTreeMap::<_, Vec<_>>::new();
        self.each_zone(path, |zone| {
            zones.entry(zone.name(property)?).or_default().extend(zone.place.covered(&middles).map(|at| at.1));
            Ok(())
        })?;
        Ok(zones)
    }

    /// Visits each feature of a GeoJSON file of polygons. An error names the file and the feature.
    pub fn each_zone(&self, path: &Path, mut visit: impl FnMut(Zone) -> Result<()>) -> Result<()> {
        let mut file: Value = serde_json::from_str(&read_text(path, SIZE_LIMIT)?).map_err(|error| {
            Error::new(format!("it is not JSON: {error}")).at(path, error.line().max(1), error.column().max(1))
        })?;
        let features = match file.get_mut("features").map(Value::take) {
            Some(Value::Array(features)) => features,
            _ if file["type"] == "Feature" => vec![file],
            _ => return Err(Error::file(path, "it is not a GeoJSON FeatureCollection")),
        };
        features.into_iter().zip(1..).try_for_each(|(feature, number)| {
            let zone = self.polygons(&feature["geometry"]).map(|parts| Zone::new(parts, feature));
            zone.and_then(&mut visit).map_err(|error| error.context(format!("{}, feature {number}", path.display())))
        })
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

impl Zone {
    fn new(parts: Vec<Vec<Vec<Point>>>, feature: Value) -> Self {
        let mut place = Place::new(Default::default(), PlaceKind::LandUse);
        let rings = parts.iter().flat_map(|rings| rings.iter().enumerate()).filter(|ring| ring.1.len() > 2);
        let mut rings: Vec<_> = rings.map(|(index, ring)| (ring.clone(), index > 0)).collect();
        rings.sort_by_key(|ring| ring.1);
        if !rings.is_empty() {
            place.set_outline(rings);
        }
        Self { place: Place { outline: parts, ..place }, feature }
    }

    fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.feature["properties"].as_object().into_iter().flatten().filter(|entry| !entry.1.is_null())
    }

    /// The text or number of the property with this name, in any letter case.
    pub fn property(&self, name: &str) -> Option<String> {
        text(self.properties().find(|entry| entry.0.trim().eq_ignore_ascii_case(name))?.1)
    }

    /// What it is called: by `property`, or else by one of the usual ones.
    pub fn name(&self, property: Option<&str>) -> Result<String> {
        let usual = || NAMES.into_iter().find_map(|name| self.property(name)).or_else(|| text(self.feature.get("id")?));
        property.map_or_else(usual, |name| self.property(name)).ok_or_else(|| {
            let known: Vec<_> = self.properties().map(|entry| entry.0.as_str()).collect();
            let error = Error::new(format!("it has no property `{}` to name it", property.unwrap_or(NAMES[0])));
            error.help(format!("set `zone_property` to one of: {}", known.join(", ")))
        })
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        // A GIS may save zone 7 as 7.0.
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").into()),
        _ => None,
    }
}
