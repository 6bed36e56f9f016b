//! GPS receivers for Simbraid: NMEA 0183 from a log or a serial port as fixes and as a vehicle on the map
//! ([`GpsConfig`]), and a simulated vehicle as NMEA 0183 ([`EmulatorConfig`]).

mod config;
mod emulator;
mod log;
mod matching;
mod nmea;
mod ports;
mod receiver;
mod timeline;
mod vehicle;

pub use config::GpsConfig;
pub use emulator::{EmulatorConfig, SentenceKind};
pub use log::inspect;
pub use simbraid_serial::{Line, Parity};
