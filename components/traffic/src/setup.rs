//! Describes and builds a `traffic` from its settings.

use std::sync::Arc;

use simbraid_engine::{Build, Component, Config, Describe, Interface, Result, Source, Timing};
use simbraid_roads::RoadMap;

use crate::config::TrafficConfig;
use crate::metrics::METRICS;
use crate::traffic::Traffic;
use crate::{commands, pedestrians, ports, reports, tables};

impl Config for TrafficConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        describe.resource("map", &self.map, Some(RoadMap::KIND));
        self.check(describe);
        self.routes.iter().for_each(|file| _ = describe.file("routes", file));
        let mut interface = Interface { splits: true, ..Interface::new(Timing::Advance(self.step)) }
            .input(ports::trips())
            .input(commands::port())
            .input(ports::external(&self.map))
            .input(ports::speed_factor())
            .output(tables::vehicles(&self.map))
            .output(ports::arrivals())
            .output(pedestrians::walkers_port(&self.map))
            .output(pedestrians::walks_port())
            .output(tables::signals(&self.map))
            .output(reports::roads())
            .output(reports::detectors())
            .output(ports::interventions())
            .output(ports::detour());
        interface = crate::handover::declare(interface, &self.map);
        if !self.routes.is_empty() {
            interface = interface.source(Source::Finite);
        }
        let metrics = METRICS.iter().map(|&(name, unit, doc, _)| (name, unit, doc)).chain(pedestrians::METRICS);
        Some(metrics.fold(interface, |interface, (name, unit, doc)| interface.metric(name, unit, doc)))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let map: Arc<RoadMap> = build.resource(&self.map)?;
        Ok(Box::new(Traffic::new(self, map, build)?))
    }
}
