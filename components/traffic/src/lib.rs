//! Road traffic for Simbraid: [`RandomTripsConfig`] makes demand, and [`TrafficConfig`] drives it
//! over a road map.

mod commands;
pub mod demand;
mod driver;
pub mod itinerary;
mod metrics;
mod ports;
mod random_trips;
pub mod routing;
pub mod sumo;
mod traffic;
pub mod vehicle_type;
pub mod walking;
mod world;

pub use random_trips::RandomTripsConfig;
pub use traffic::TrafficConfig;
