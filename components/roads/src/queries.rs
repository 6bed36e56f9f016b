//! The questions that scripts may put to a road map.

use std::collections::BTreeSet;

use serde_json::json;
use simbraid_engine::{Error, Frame, Kind, Query, Resource, Result, Value};

use crate::geometry::Point;
use crate::map::RoadMap;
use crate::network::RoadId;

const QUERIES: &[Query] = &[
    Query {
        name: "road",
        arguments: &[("road", Kind::Text)],
        doc: "A road's `id`, `name`, `class`, `length`, `lanes`, `speed_limit`, the `x` and `y` of its middle, \
              whether it is `connected` to the main network, whether `signals` stand at its end, and the ids of \
              the `next` roads. A street's name or a way's id stands for its longest road.",
    },
    Query {
        name: "roads",
        arguments: &[("street", Kind::Text)],
        doc: "The ids of all roads of a street, given by its name or by a way's id.",
    },
    Query { name: "road_names", arguments: &[], doc: "Every street name, in order." },
    Query {
        name: "nearest_road",
        arguments: &[("x", Kind::Float), ("y", Kind::Float)],
        doc: "What `road` gives for the road nearest to a point, and its `distance`.",
    },
    Query {
        name: "position",
        arguments: &[("place", Kind::Text)],
        doc: "The `x`, `y`, `lat` and `lon` of an address, an intersection, a named place or the middle of a road.",
    },
    Query {
        name: "to_xy",
        arguments: &[("lat", Kind::Float), ("lon", Kind::Float)],
        doc: "The `x` and `y` of a latitude and longitude in degrees.",
    },
    Query {
        name: "to_lat_lon",
        arguments: &[("x", Kind::Float), ("y", Kind::Float)],
        doc: "The `lat` and `lon` of a point, in degrees.",
    },
    Query {
        name: "bounds",
        arguments: &[],
        doc: "The box round all roads: `min_x`, `min_y`, `max_x`, `max_y`, `south`, `west`, `north`, `east`.",
    },
];

impl Resource for RoadMap {
    fn queries(&self) -> &'static [Query] {
        QUERIES
    }

    fn query(&self, name: &str, arguments: &[Value]) -> Result<serde_json::Value> {
        let network = self.network();
        Ok(match (name, arguments) {
            ("road", [Value::Text(road)]) => self.describe(self.find_one(road)?),
            ("roads", [Value::Text(street)]) => {
                self.find(street)?.iter().map(|&road| network[road].id.as_str()).collect()
            }
            ("road_names", []) => {
                let names = network.roads().iter().map(|road| road.name.as_str());
                json!(names.filter(|name| !name.is_empty()).collect::<BTreeSet<_>>())
            }
            ("nearest_road", &[Value::Float(x), Value::Float(y)]) => {
                let point = Point::checked(x, y)?;
                let (road, nearest) = self.nearest(point).ok_or_else(|| Error::new("there are no roads"))?;
                let mut facts = self.describe(road);
                facts["distance"] = point.distance(nearest).into();
                facts
            }
            ("to_xy", &[Value::Float(lat), Value::Float(lon)]) => {
                let Point { x, y } = self.projection().checked(lat, lon)?;
                json!({ "x": x, "y": y })
            }
            ("to_lat_lon", &[Value::Float(x), Value::Float(y)]) => {
                let (lat, lon) = self.projection().to_degrees(Point::checked(x, y)?);
                json!({ "lat": lat, "lon": lon })
            }
            ("position", [Value::Text(place)]) => {
                let point = self.locate(place)?;
                let (lat, lon) = self.projection().to_degrees(point);
                json!({ "x": point.x, "y": point.y, "lat": lat, "lon": lon })
            }
            ("bounds", []) => self.bounds(),
            _ => return Err(Error::unknown("query", name, QUERIES.iter().map(|query| query.name))),
        })
    }

    fn frame(&self) -> Option<&dyn Frame> {
        Some(self)
    }
}

impl Frame for RoadMap {
    fn definition(&self) -> String {
        self.projection().proj_string()
    }

    fn to_geographic(&self, x: f64, y: f64) -> (f64, f64) {
        self.projection().to_degrees(Point::new(x, y))
    }
}

impl RoadMap {
    fn describe(&self, id: RoadId) -> serde_json::Value {
        let (network, road) = (self.network(), &self.network()[id]);
        let path = network.lane_path(road.lane(0));
        let middle = path.at(path.length() / 2.0);
        let next = network.links_from(id).map(|link| network[network.road_after(link)].id.as_str());
        json!({
            "id": road.id,
            "name": road.name,
            "class": road.class,
            "length": road.length,
            "lanes": road.lanes().len(),
            "speed_limit": road.speed,
            "x": middle.x,
            "y": middle.y,
            "connected": self.is_connected(id),
            "signals": network[road.to].signal.is_some(),
            "next": next.collect::<BTreeSet<_>>(),
        })
    }
}
