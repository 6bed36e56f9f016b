//! The settings and ports of `flexray-bus`.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{InputFile, Result};

use super::cluster::ClusterSettings;
use super::messages::ScheduledMessage;
use super::schedule::Schedule;

/// A FlexRay cluster with two channels, frame by frame.
///
/// `Message.Signal` is a port too, as on a `can-bus`.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FlexRayConfig {
    /// An ARXML file with the cluster and its frames, or a FIBEX file for the cluster alone.
    pub database: Option<InputFile>,
    /// The layout of a cycle.
    pub cluster: ClusterSettings,
    /// Further messages by name, or all of them without a database.
    pub messages: IndexMap<String, ScheduledMessage>,
    /// How the cluster begins: `running`, `cold`, or `asleep` until a node wakes it.
    pub start: Start,
    /// The nodes that can start it, in the order in which they try. Without it, the owners of the first two static slots.
    pub cold_starters: Vec<String>,
    #[serde(skip)]
    pub(super) loaded: OnceLock<Result<Arc<Schedule>>>,
}

/// How a cluster begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    /// In cycle 0, with all nodes active.
    #[default]
    Running,
    /// With a cold start.
    Cold,
    /// Silent.
    Asleep,
}
