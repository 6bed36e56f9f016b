//! Road traffic for Simbraid: [`RandomTripsConfig`] makes demand, and [`TrafficConfig`] drives it
//! over a road map.

mod commands;
mod config;
pub mod demand;
mod driver;
mod energy;
mod extremes;
mod handover;
pub mod itinerary;
mod metrics;
mod mobility;
mod od_matrix;
mod pedestrians;
mod ports;
mod random_trips;
mod reports;
mod requests;
pub mod routing;
mod seat;
mod setup;
pub mod sumo;
mod tables;
mod timetable;
mod traffic;
mod trip_list;
pub mod trip_sheet;
pub mod vehicle_type;
pub mod walking;
mod world;

pub use config::{DetectorSettings, Never, Patience, Rerouting, TrafficConfig, TypeSettings};
pub use mobility::{Group, MobilityConfig, Roam};
pub use od_matrix::{OdMatrixConfig, PlaceName, Places};
pub use random_trips::RandomTripsConfig;
pub use seat::SeatConfig;
pub use timetable::Shares;
pub use trip_list::TripListConfig;
