//! The component types that pipeline files can name.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use simbraid_engine::Config;

use super::format::NestedSettings;
use super::{DecodeError, Node};

/// A component's config, and its settings with every default filled in.
pub(crate) type Decoded = (Arc<dyn Config>, serde_json::Value);

type Decode = fn(&Node) -> Result<Decoded, DecodeError>;

/// The type of a nested pipeline.
pub(crate) const NESTED: &str = "pipeline";

#[derive(Clone, Copy)]
pub(crate) struct ComponentType {
    pub example: &'static str,
    /// A nested pipeline has no config.
    pub decode: Option<Decode>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

/// Component types by name.
#[derive(Clone, Default)]
pub struct Registry {
    pub(crate) types: BTreeMap<&'static str, ComponentType>,
}

impl Registry {
    /// The components that come with Simbraid.
    pub fn builtin() -> Self {
        let example = "{file: car.yaml, per: traffic.vehicles, parameters: {mass: 1500kg}}";
        Self { types: [(NESTED, ComponentType { example, decode: None, schema: NestedSettings::json_schema })].into() }
            .with::<simbraid_bridge::BridgeConfig>("bridge", "{listen: 7400, mode: lock-step, step: 100ms}")
            .with::<simbraid_buses::CanBusConfig>("can-bus", "{bitrate: 500kbit/s, database: car.dbc, simulate: all}")
            .with::<simbraid_buses::EcuConfig>("ecu", "{buses: {}}")
            .with::<simbraid_buses::FlexRayConfig>(
                "flexray-bus",
                "{messages: {Wheels: {slot: 1, sender: brake, channels: AB}}}",
            )
            .with::<simbraid_buses::NmCheckerConfig>("nm-checker", "{buses: []}")
            .with::<simbraid_buses::WakeLineConfig>("wake-line", "{}")
            .with::<simbraid_fmu::FmuConfig>("fmu", "{file: plant.fmu, step: 10ms, start: {mass: 400kg}}")
            .with::<simbraid_gps::GpsConfig>("gps", "{file: drive.nmea, map: city}")
            .with::<simbraid_gps::EmulatorConfig>("gps-emulator", "{map: city, vehicle: bus7, noise: 2m}")
            .with::<simbraid_tables::LoggerConfig>("logger", "{step: 1s, columns: [id, x, y]}")
            .with::<simbraid_traffic::MobilityConfig>(
                "mobility",
                "{map: city, groups: [{count: 100, roam: sightseeing}]}",
            )
            .with::<simbraid_traffic::OdMatrixConfig>(
                "od-matrix",
                "{map: city, file: matrix.csv, zone_file: zones.geojson}",
            )
            .with::<simbraid_population::PopulationConfig>("population", "{map: city, size: 10000}")
            .with::<simbraid_traffic::RandomTripsConfig>("random-trips", "{map: city, rate: 1200/h, until: 20min}")
            .with::<simbraid_tables::ReplayConfig>("replay", "{file: drive.csv, interpolate: true, step: 100ms}")
            .with::<simbraid_roads::RoadMapConfig>("road-map", "{file: helsinki.osm.pbf}")
            .with::<simbraid_script::ScriptConfig>("script", "{file: road_closure.rhai, step: 10s}")
            .with::<simbraid_traffic::SeatConfig>("seat", "{traffic: traffic}")
            .with::<simbraid_swarm::SwarmConfig>(
                "swarm",
                "{size: [10m, 10m], groups: {scouts: {count: 7, sensors: {eye: {model: ideal}}}}}",
            )
            .with::<simbraid_traffic::TrafficConfig>("traffic", "{map: city, step: 500ms}")
            .with::<simbraid_script::TransformConfig>("transform", "{filter: speed > 10}")
            .with::<simbraid_traffic::TripListConfig>("trip-list", "{map: city, file: trips.csv}")
            .with::<simbraid_v2v::V2vConfig>(
                "v2v",
                "{model: 802.11p, tx_power: 20dBm, beacons: {every: 100ms, payload: 300B}}",
            )
    }

    /// Adds a type. Its config's doc comments become its schema and its reference page. Give the
    /// config `#[serde(deny_unknown_fields)]`, so that a misspelt setting is an error.
    ///
    /// `example` is a YAML map with a value for each required setting. The reference shows it with the
    /// ports that it gives, and it stands in for faulty settings while other mistakes are looked for.
    pub fn with<C>(mut self, name: &'static str, example: &'static str) -> Self
    where
        C: Config + Serialize + DeserializeOwned + JsonSchema,
    {
        let decode = |node: &Node| {
            let config = C::deserialize(node)?;
            let settings = serde_json::to_value(&config).map_err(serde::de::Error::custom)?;
            Ok((Arc::new(config) as Arc<dyn Config>, settings))
        };
        self.types.insert(name, ComponentType { example, decode: Some(decode), schema: C::json_schema });
        self
    }

    /// The types' names, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.types.keys().copied()
    }
}
