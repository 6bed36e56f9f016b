//! Hybrid runs for Simbraid: the `bridge` component ([`BridgeConfig`]) carries signals, events and tables between
//! processes over TCP or UDP. `docs/bridge.md` defines the format.
//!
//! At each step the component packs its inputs into a message. The network sends that to every peer, and gives back
//! what has come as a list of arrivals. Only that list affects the results, and it is what a recording holds.

mod address;
mod bridge;
mod config;
mod delivery;
mod frame;
mod ids;
mod message;
mod network;
mod outlet;
mod setup;
mod token;

pub use address::{Addresses, Protocol};
pub use config::{BridgeConfig, Declared, Mode};
