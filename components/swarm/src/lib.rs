//! Robot swarms, after the Maheshdas simulator: a field, and robots with drives, sensors, radios and batteries.
//!
//! The `world` moves bodies and finds their collisions, `sensing` looks at it, and the component in `swarm` carries
//! commands and news between those and the minds, which are other components.

mod config;
mod geometry;
mod grid;
mod kit;
mod layout;
mod motion;
mod placement;
mod ports;
mod sensing;
mod setup;
mod swarm;
mod terrain;
mod world;

pub use config::{
    Battery, Collisions, Contact, Drive, DriveModel, Failure, Group, Position, Radio, Sensor, SensorModel, SwarmConfig,
    Target,
};
