//! A message in a FlexRay schedule, as a user or a file gives it.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::database::WrittenSignal;

/// The channels of a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Channels {
    /// The first.
    #[default]
    A,
    /// The second.
    B,
    /// Both.
    #[serde(rename = "AB")]
    Both,
}

impl Channels {
    pub(super) fn has(self, channel: usize) -> bool {
        self != [Self::B, Self::A][channel]
    }
}

/// A message and its place in the schedule.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduledMessage {
    /// From 1. Those after the static slots are dynamic.
    pub slot: u16,
    /// The node that sends it.
    pub sender: String,
    /// Its size, up to 254. Without it, that of the static payload.
    #[serde(default)]
    pub bytes: Option<u8>,
    /// `A`, `B` or `AB`.
    #[serde(default)]
    pub channels: Channels,
    /// It is due in one of this many cycles: 1, 2, 4 and so on to 64. Without it, 1.
    #[serde(default)]
    pub repetition: Option<u8>,
    /// The first of those.
    #[serde(default)]
    pub base_cycle: u8,
    /// Whether it is sent whenever it is due, or only once it is written. Without it, whether it is static.
    #[serde(default)]
    pub continuous: Option<bool>,
    /// Its signals by name.
    #[serde(default)]
    pub signals: IndexMap<String, WrittenSignal>,
}
