//! The settings of a node on a CAN bus, which the bus or an `ecu` may give.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::Drift;

use crate::frame::{Frame, LARGEST_ID};
use crate::iso_tp::TransportChannel;

/// An acceptance filter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// The id that passes.
    pub id: u32,
    /// The bits of it that must agree. Without it, all.
    #[serde(default)]
    pub mask: Option<u32>,
}

impl Filter {
    pub(crate) fn passes(&self, frame: &Frame) -> bool {
        (frame.id ^ self.id) & self.mask.unwrap_or(LARGEST_ID) == 0
    }
}

/// A node's controller on one bus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct NodeSettings {
    /// Which waiting frame it offers: that of the highest `priority`, or with `fifo` the oldest.
    pub queue: QueueOrder,
    /// The most frames that wait, besides one of each of its messages.
    pub queue_length: u16,
    /// How much faster its clock runs, such as `100ppm`.
    pub drift: Drift,
    /// Whether it neither sends nor acknowledges.
    pub listen_only: bool,
    /// Whether it recovers from bus-off by itself, and not only after the command `recover`.
    pub auto_recovery: bool,
    /// Whether it is switched on at the start. An ECU has its own setting for this.
    pub on: bool,
    /// Its address in network management. It then sleeps until the bus is needed.
    pub address: Option<u8>,
    /// Its connections by ISO-TP, by name.
    pub transport: BTreeMap<String, TransportChannel>,
    /// The frames that an ECU's application gets. Without any, all.
    pub filters: Vec<Filter>,
    /// The terminal by which an ECU's application, an FMU of FMI-LS-BUS, sends and receives this bus's frames.
    pub terminal: Option<String>,
}

impl Default for NodeSettings {
    fn default() -> Self {
        let (queue, drift, transport, filters) = Default::default();
        Self {
            queue,
            queue_length: 64,
            drift,
            listen_only: false,
            auto_recovery: true,
            on: true,
            address: None,
            transport,
            filters,
            terminal: None,
        }
    }
}

/// Which waiting frame a controller offers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum QueueOrder {
    /// That which would win.
    #[default]
    Priority,
    /// The oldest.
    Fifo,
}

impl NodeSettings {}
