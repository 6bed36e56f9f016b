//! Describes and builds a `v2v` from its settings.

use simbraid_engine::{Build, Component, Config, Describe, Interface, Result, Source};
use simbraid_roads::RoadMap;

use crate::component::V2v;
use crate::config::{Checker, V2vConfig};
use crate::ports;

impl Config for V2vConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        if let Some(map) = &self.map {
            describe.resource("map", map, Some(RoadMap::KIND));
        }
        self.check(&mut Checker::new(describe));
        let source = match self.alerts.iter().any(|alert| alert.every.is_some() && alert.until.is_none()) {
            true => Source::Endless,
            false if self.alerts.is_empty() => Source::No,
            false => Source::Finite,
        };
        Some(ports::interface(self).source(source))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(V2v::new(self, build)?))
    }
}
