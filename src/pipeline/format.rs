//! The keys of a pipeline file. The doc comments here are its schema's descriptions.

use std::num::NonZeroUsize;
use std::str::FromStr;

use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use simbraid_engine::{InputFile, Period, Span, Time};
use simbraid_tables::Tolerance;

use super::sweep::SweepSettings;
use crate::conventions::VERSION;

/// The keys that `--set` can change.
pub(super) const SETTABLE: [&str; 9] = [
    "duration",
    "start",
    "date",
    "seed",
    "checkpoints.every",
    "checkpoints.at",
    "checkpoints.keep",
    "sweep.replications",
    "sweep.sample.count",
];

/// A Simbraid pipeline: components, their connections, and what the run is expected to give.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(title = "Simbraid pipeline")]
pub(crate) struct PipelineFile {
    /// The version of the file format.
    #[schemars(range(min = 1, max = VERSION))]
    pub version: u64,
    /// A pipeline that this one overlays, so that it states only what differs.
    pub extends: Option<InputFile>,
    /// The folder that its scripts may import from. By default that of the pipeline's file.
    pub folder: Option<InputFile>,
    /// How long the run lasts. Without it, until every source is spent and nothing is in transit.
    pub duration: Option<Span>,
    /// What the clock reads when the run starts.
    pub start: Time,
    /// When the clock reads zero, in ISO 8601 such as 2024-03-01. In UTC unless it states an offset.
    #[schemars(with = "Option<String>")]
    pub date: Option<Date>,
    /// The seed of every random stream.
    pub seed: u64,
    /// Named values. `$name` uses one, and `--set name=value` changes it.
    pub parameters: IndexMap<String, Json>,
    /// The components, by name.
    pub components: IndexMap<String, Json>,
    /// The connections, each `source.output -> target.input` or a map.
    pub connections: Vec<Json>,
    /// What is done to inputs at set times: new values, events, and faults in connections.
    pub changes: Vec<Json>,
    /// FMUs that keep in step by rolling back, for iteration and error control, by the group's name.
    pub groups: IndexMap<String, GroupSettings>,
    /// The inputs by which another pipeline reaches this one: each a name, and the `component.input` that it leads to.
    pub inputs: IndexMap<String, Json>,
    /// The outputs likewise: each a name, and the `component.output` that it comes from.
    pub outputs: IndexMap<String, Json>,
    /// Rhai expressions over the final metrics, such as `traffic.overlaps == 0`, that must all hold.
    pub expect: Vec<String>,
    /// When the run saves its state, for `--resume`.
    pub checkpoints: CheckpointSettings,
    /// How `simbraid test` compares the results with their snapshot.
    pub snapshot: SnapshotSettings,
    /// The runs that `simbraid sweep` makes.
    pub sweep: Option<SweepSettings>,
}

/// Another pipeline as one component, reached by the `inputs` and `outputs` that it lists.
///
/// With `per` there is an instance of it for each row of a table. `components`, `connections` and the keys after
/// them lie over those of the `file`, as with `extends`, or stand in its place.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct NestedSettings {
    /// The pipeline's file. What it says of a run, such as `duration`, `seed` and `expect`, is not used.
    pub file: Option<InputFile>,
    /// New values for its parameters.
    pub parameters: IndexMap<String, Json>,
    /// An entity table, such as `traffic.vehicles`.
    pub per: Option<String>,
    /// The folder that its scripts may import from. By default that of the file in which it is written.
    pub folder: Option<InputFile>,
    /// Its components.
    pub components: IndexMap<String, Json>,
    /// Its connections.
    pub connections: Vec<Json>,
    /// Its timed changes.
    pub changes: Vec<Json>,
    /// Its groups of FMUs.
    pub groups: IndexMap<String, Json>,
    /// Its inputs.
    pub inputs: IndexMap<String, Json>,
    /// Its outputs.
    pub outputs: IndexMap<String, Json>,
}

/// An input of a nested pipeline, with options.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LongInput {
    /// The inputs that it leads to, as `component.port`.
    pub to: Vec<String>,
    /// With `per`: the field that names the instance which an event is for, if that is not `id`.
    pub by: Option<String>,
    /// What it is for.
    #[serde(default)]
    pub doc: String,
}

/// An output of a nested pipeline, with options.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LongOutput {
    /// The outputs that it comes from, as `component.port`.
    pub from: Vec<String>,
    /// With `per`: the field that gets the instance's id. By default `id`, or `instance` where that is taken.
    pub by: Option<String>,
    /// What it is for.
    #[serde(default)]
    pub doc: String,
}

/// A connection with options.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LongConnection {
    /// The output, as `component.port`.
    pub from: String,
    /// The input, as `component.port`.
    pub to: String,
    /// How much later the input sees what is published.
    #[serde(default)]
    pub delay: Span,
    /// What a signal's reader sees until the first value arrives.
    #[serde(default)]
    pub initial: Option<Json>,
    /// What the reader takes a signal to do between its values. Most inputs hold it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extrapolate: Option<Extrapolation>,
    /// With `false`, a signal's numbers pass as they are, whatever the units at its ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub convert_units: Option<bool>,
    /// Multiplies a signal, once it is in the input's unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub factor: Option<f64>,
    /// Is added to it after that, in the input's unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<f64>,
    /// Pairs of a value and what it becomes, such as `[[1, 10], [2, 20]]`. Other values pass unchanged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub map: Option<Vec<Vec<Json>>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Extrapolation {
    /// It keeps its latest value.
    Hold,
    /// It goes on along the line through its last two values.
    Linear,
}

/// Something that is done to an input: one of `value`, `event`, `cut`, and `factor` with `offset`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TimedChange {
    /// When it takes effect, on the run's clock.
    pub at: Time,
    /// When the input goes back to what it would have been. Without it, the change stays.
    #[serde(default)]
    pub until: Option<Time>,
    /// The input or tunable setting, as `component.port`.
    pub input: String,
    /// A signal's value, in place of what is connected.
    #[serde(default)]
    pub value: Option<Json>,
    /// The fields of an event to send.
    #[serde(default)]
    pub event: Option<IndexMap<String, Json>>,
    /// Lets nothing arrive: a signal or a table stays as it is, and events are lost.
    #[serde(default)]
    pub cut: bool,
    /// Multiplies a signal.
    #[serde(default)]
    pub factor: Option<f64>,
    /// Is added to a signal, in the input's unit.
    #[serde(default)]
    pub offset: Option<f64>,
}

/// FMUs with one `step` that roll back together.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct GroupSettings {
    /// Their names.
    pub members: Vec<String>,
    /// Repeats each step until the members' inputs agree with its results.
    pub iterate: bool,
    /// Shortens the step so that no signal between members ends further than this share of its peak
    /// from where its reader took it to be.
    pub tolerance: Option<f64>,
    /// What is allowed on top of that, in each signal's unit. By default a thousandth of `tolerance`.
    pub absolute_tolerance: Option<f64>,
    /// A step this short is taken whatever its error; 1us by default.
    pub min_step: Option<Span>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct CheckpointSettings {
    /// The simulated time between regular checkpoints.
    pub every: Option<Period>,
    /// How many of those are kept.
    pub keep: NonZeroUsize,
    /// The times of checkpoints that are all kept, on the run's clock.
    pub at: Vec<Time>,
}

impl Default for CheckpointSettings {
    fn default() -> Self {
        Self { every: None, keep: NonZeroUsize::MIN.saturating_add(1), at: Vec::new() }
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct SnapshotSettings {
    /// Without it, every bit must be the same.
    pub tolerance: Option<Tolerance>,
}

/// An instant as nanoseconds of Unix time.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Date(pub i64);

impl TryFrom<String> for Date {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let in_utc = || Offset::UTC.to_timestamp(DateTime::from_str(&text).ok()?).ok();
        let nanos =
            text.parse::<Timestamp>().ok().or_else(in_utc).and_then(|stamp| stamp.as_nanosecond().try_into().ok());
        nanos
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a date\nwrite it like 2024-03-01 or 2024-03-01T06:00:00+02:00"))
    }
}

impl Date {
    pub fn text(self) -> Option<String> {
        Timestamp::from_nanosecond(self.0.into()).ok().map(|stamp| stamp.to_string())
    }
}
