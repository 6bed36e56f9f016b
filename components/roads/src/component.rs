//! The `road-map` component, which provides a [`RoadMap`] to the others.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Build, Component, Config, Describe, InputFile, Interface, Result, Timing, Value};

use crate::map::RoadMap;
use crate::rules::Side;

/// A road network, imported from OpenStreetMap. Other components name it in their `map` setting,
/// and scripts can query it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RoadMapConfig {
    /// An OpenStreetMap extract: XML (`.osm`), gzipped XML (`.osm.gz`) or PBF (`.osm.pbf`).
    pub file: InputFile,
    /// The side that traffic keeps to. Without it, the map's tags or its country decide.
    #[serde(default)]
    pub driving_side: Option<Side>,
}

impl RoadMapConfig {
    /// The map in a file, with every other setting at its default.
    pub fn of_file(path: impl Into<PathBuf>) -> Self {
        Self { file: InputFile::new(path), driving_side: None }
    }
}

impl Config for RoadMapConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        describe.file("file", &self.file);
        let interface = Interface::new(Timing::OnEvents)
            .provides(RoadMap::KIND)
            .metric("edges", "", "Roads: each direction of a street, from one junction to the next.")
            .metric("length", "m", "The length of all roads, without the insides of junctions.")
            .metric("signals", "", "Junctions with traffic signals.");
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Provider(build.provide(self, || RoadMap::read_keeping(self.file.path(), self.driving_side))?)))
    }
}

struct Provider(Arc<RoadMap>);

impl Component for Provider {
    fn metrics(&self) -> Vec<(&str, Value)> {
        let network = self.0.network();
        vec![
            ("edges", (network.roads().len() as u64).into()),
            ("length", self.0.length().into()),
            ("signals", (network.signals().len() as u64).into()),
        ]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}
