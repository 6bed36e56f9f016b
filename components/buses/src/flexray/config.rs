//! The settings and ports of `flexray-bus`.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Build, Component, Config, Describe, InputFile, Interface, Kind, Port, Result, Source, Timing};

use super::FlexRayBus;
use super::cluster::ClusterSettings;
use super::schedule::Schedule;
use crate::can::ports::{input, named_signals, requests, signal_fields, states};
use crate::database::WrittenSignal;
use crate::fields::{of, seconds, text};
use crate::frame::data_fields;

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
    loaded: OnceLock<Result<Arc<Schedule>>>,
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

impl FlexRayConfig {
    /// Errors name their settings.
    pub(crate) fn schedule(&self) -> Result<&Arc<Schedule>> {
        self.loaded.get_or_init(|| Schedule::new(self).map(Arc::new)).as_ref().map_err(Clone::clone)
    }
}

pub(crate) fn frames() -> Port {
    let fields = [
        of(Kind::Int, "slot", "Its slot."),
        of(Kind::Int, "cycle", "The cycle counter, from 0 to 63."),
        text("channel", "`A` or `B`."),
        text("message", "Its name; empty for a null frame."),
        text("data", "Two hexadecimal digits for each byte."),
        text("sender", "Its node."),
        of(Kind::Bool, "startup", "Whether it is in a cold starter's key slot."),
        of(Kind::Bool, "duplicate", "Whether its message has already come on the other channel in this cycle."),
        of(Kind::Int, "bits", "Its length."),
        seconds("start", "When it began."),
        seconds("latency", "The time since its latest value was written, if that is new."),
    ];
    Port::events("frames", fields).doc("Each frame that got through, at its end.")
}

/// `send`, `write` and `control`.
pub(crate) fn inputs() -> [Port; 3] {
    let node = || text("node", "The node that it is from, or for.");
    let ([_, write, _], message) = (requests(node()), text("message", "Its name."));
    [
        input("send", node(), [message].into_iter().chain(data_fields()))
            .doc("The data of messages, in place of their signals."),
        write.doc("Values for signals."),
        input(
            "control",
            node(),
            [
                text("command", "`on`, `off`, `wake`, `sleep`, `corrupt`, `cut` or `mend`."),
                text("message", "The message to `corrupt`.").optional(),
                of(Kind::Float, "count", "How many frames to `corrupt`. Without it, one.").optional(),
                text("channel", "The channel to `cut`, `mend` or `corrupt`.").optional(),
            ],
        )
        .doc("Commands to nodes and the cluster."),
    ]
}

impl Config for FlexRayConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        if let Some(file) = &self.database {
            describe.file("database", file);
            file.check_exists().ok()?;
        }
        let schedule = self
            .schedule()
            .map_err(|error| describe.problem(error.clone().setting().unwrap_or_default(), error))
            .ok()?;
        schedule.warnings.iter().for_each(|warning| describe.warn(warning));
        let signals =
            Port::events("signals", signal_fields().into_iter().take(3)).doc("Each signal of each of those frames.");
        let mut interface = Interface::new(Timing::OnEvents)
            .self_contained()
            .source(Source::Endless)
            .output(frames())
            .output(signals)
            .output(states());
        interface.inputs.extend(inputs());
        interface.inputs.extend(named_signals(describe.named_inputs(), &interface.inputs, &[&schedule.database]));
        interface.outputs.extend(named_signals(describe.named_outputs(), &interface.outputs, &[&schedule.database]));
        Some(
            interface
                .metric("frames", "", "Frames on both channels, without null frames.")
                .metric("null_frames", "", "Frames of a slot's owner that had nothing to send.")
                .metric("lost", "", "Frames that were corrupted, or sent on a channel that is cut.")
                .metric("cycles", "", "Cycles that have begun.")
                .metric("max_latency", "s", "The longest from a value's writing to the end of its frame.")
                .metric("deferred", "", "Times that a dynamic frame found too few minislots left.")
                .metric("overwritten", "", "Data from `send` or a route that the next replaced before its slot.")
                .metric("out_of_range", "", "Values that were cut to their signal's range."),
        )
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(FlexRayBus::new(self, build)?))
    }
}
