//! Radio between vehicles, roadside units and anything else with a position.
//!
//! The `air` carries frames by each receiver's model, and tells what became of them. Above it, and
//! the same for every model, are beacons, neighbours, alerts with their forwarding, and statistics.

mod air;
mod alerts;
mod beacons;
mod buildings;
mod component;
mod config;
mod curve;
mod field;
mod forwarding;
mod neighbours;
mod nodes;
mod ports;
mod propagation;
mod region;
mod remote;
mod setup;
mod statistics;

pub use config::*;
