//! In-vehicle networks.
//!
//! A `can-bus` holds all that its nodes do on that one bus: their controllers, cyclic messages, network
//! management and transport. An `ecu` joins nodes of several buses under one power state, routes between
//! them, and is what an application sees.

mod analysis;
mod can;
mod checker;
mod com;
mod database;
mod ecu;
mod ecu_settings;
mod fields;
mod flexray;
mod frame;
mod frame_bits;
mod iso_tp;
mod logs;
mod ls_bus;
mod nm;
mod node_settings;
mod slcan;
mod wake_line;

use std::path::Path;

pub use can::{CanBusConfig, NodeSettings, QueueOrder, Simulated, Values};
pub use checker::NmCheckerConfig;
pub use database::{ByteOrder, Checksum, WrittenMessage, WrittenSignal};
pub use ecu::{AwakeWhile, Coordination, EcuConfig, Filter, Route};
pub use flexray::{Channels, ClusterSettings, FlexRayConfig, ScheduledMessage, Start};
pub use frame_bits::Stuffing;
pub use iso_tp::TransportChannel;
pub use nm::{NmSettings, Protocol};
use simbraid_engine::{Result, read_text};
pub use wake_line::WakeLineConfig;

/// A text file with any kind of line break.
fn read_lines(path: &Path, limit: u64) -> Result<String> {
    Ok(read_text(path, limit)?.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Whether a file is a DBC, ARXML, FIBEX or a log of CAN frames.
pub fn can_inspect(path: &Path) -> bool {
    database::is_dbc(path) || flexray::is_database(path) || logs::is_log(path)
}

/// Facts about such a file.
pub fn inspect(path: &Path) -> Result<serde_json::Value> {
    if database::is_dbc(path) {
        Ok(database::Database::read(path)?.facts())
    } else if flexray::is_database(path) {
        flexray::inspect(path)
    } else {
        Ok(logs::facts(&logs::read(path)?))
    }
}
