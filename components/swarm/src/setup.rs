//! Describes and builds a `swarm` from its settings.

use simbraid_engine::{Build, Component, Config, Describe, Interface, Result};

use crate::config::SwarmConfig;
use crate::ports;
use crate::swarm::Swarm;

impl Config for SwarmConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        self.check(describe);
        Some(ports::interface(self, describe))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Swarm::new(self, build)?))
    }
}
