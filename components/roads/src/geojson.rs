//! A map as GeoJSON (RFC 7946), to look at what the import made of it.

use serde_json::{Value, json};

use crate::geometry::Point;
use crate::map::RoadMap;
use crate::network::{LaneId, LinkId};
use crate::places::Place;
use crate::rules::VehicleClass;

impl RoadMap {
    /// A `FeatureCollection` of its lanes, links, signals and places, one feature to a line. The
    /// property `feature` says which each is.
    pub fn geojson(&self) -> String {
        let network = self.network();
        let lanes = (0..network.lanes().len() as u32).map(|id| self.lane_feature(LaneId(id)));
        let links = (0..network.links().len() as u32).map(|id| self.link_feature(LinkId(id)));
        let signals = network.signals().iter().map(|plan| {
            let phases: Vec<_> = plan.phases.iter().map(|phase| phase.duration).collect();
            let position = self.degrees(network[plan.junction].position);
            feature("Point", position, json!({"feature": "signals", "phases": phases}))
        });
        let places = self.places().iter().map(|place| self.place_feature(place));
        let features: Vec<_> = lanes.chain(links).chain(signals).chain(places).collect();
        format!("{{\"type\":\"FeatureCollection\",\"features\":[\n{}\n]}}\n", features.join(",\n"))
    }

    /// Longitude and latitude, to a centimetre.
    fn degrees(&self, point: Point) -> Value {
        let (latitude, longitude) = self.projection().to_degrees(point);
        json!([longitude, latitude].map(|degrees| (degrees * 1e7).round() / 1e7))
    }

    fn line(&self, points: impl Iterator<Item = Point>) -> Value {
        points.map(|point| self.degrees(point)).collect()
    }

    fn lane_feature(&self, id: LaneId) -> String {
        let network = self.network();
        let (lane, road) = (&network[id], &network[network[id].road]);
        let open_to: Vec<_> = VehicleClass::ALL.into_iter().filter(|&class| lane.access.allows(class)).collect();
        let properties = json!({
            "feature": "lane", "road": road.id, "lane": lane.number, "name": road.name, "class": road.class,
            "length": hundredths(lane.length.into()), "speed_limit": hundredths(lane.speed.into()),
            "level": network.lane_level(id, lane.length / 2.0), "open_to": open_to,
            "connected": self.is_connected(lane.road),
        });
        feature("LineString", self.line(network.lane_path(id).points()), properties)
    }

    fn link_feature(&self, id: LinkId) -> String {
        let (network, link) = (self.network(), &self.network()[id]);
        let [from, to] = [link.from, link.to].map(|lane| &network[lane]);
        let properties = json!({
            "feature": "link", "from": network[from.road].id, "from_lane": from.number,
            "to": network[to.road].id, "to_lane": to.number, "turn": link.turn, "gives_way": link.minor,
        });
        feature("LineString", self.line(network.link_path(id).points()), properties)
    }

    fn place_feature(&self, place: &Place) -> String {
        let properties = json!({
            "feature": place.kind, "id": place.id, "class": place.class, "purpose": place.purpose, "name": place.name,
            "street": place.street, "number": place.number, "storeys": place.storeys, "area": hundredths(place.area),
        });
        let line = |ring: &Vec<Point>| self.line(ring.iter().copied());
        let polygons: Vec<Value> = place.outline.iter().map(|rings| rings.iter().map(line).collect()).collect();
        if polygons.is_empty() {
            return feature("Point", self.degrees(place.position), properties);
        }
        feature("MultiPolygon", polygons.into(), properties)
    }
}

fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

fn feature(kind: &str, coordinates: Value, properties: Value) -> String {
    format!(
        r#"{{"type":"Feature","geometry":{{"type":"{kind}","coordinates":{coordinates}}},"properties":{properties}}}"#
    )
}
