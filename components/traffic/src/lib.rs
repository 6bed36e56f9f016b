//! Road traffic for Simbraid: [`RandomTripsConfig`] makes demand, and [`TrafficConfig`] drives it
//! over a road map.

mod commands;
mod config;
pub mod demand;
mod driver;
mod energy;
pub mod itinerary;
mod metrics;
mod pedestrians;
mod ports;
mod random_trips;
mod reports;
mod requests;
pub mod routing;
pub mod sumo;
mod tables;
mod traffic;
pub mod vehicle_type;
pub mod walking;
mod world;

pub use config::{DetectorSettings, Never, Patience, Rerouting, TrafficConfig, TypeSettings};
pub use random_trips::RandomTripsConfig;
