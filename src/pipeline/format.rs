//! The keys of a pipeline file. The doc comments here are its schema's descriptions.

use std::str::FromStr;

use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use simbraid_engine::{InputFile, Span, Time};
use simbraid_tables::Tolerance;

/// The version of the format that this program reads.
pub(crate) const VERSION: u64 = 1;

/// The keys that `--set` can change.
pub(super) const SETTABLE: [&str; 4] = ["duration", "start", "date", "seed"];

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
    /// Rhai expressions over the final metrics, such as `traffic.overlaps == 0`, that must all hold.
    pub expect: Vec<String>,
    /// How `simbraid test` compares the results with their snapshot.
    pub snapshot: SnapshotSettings,
    /// The runs that `simbraid sweep` makes.
    pub sweep: Option<SweepSettings>,
}

/// A connection with options.
#[derive(Deserialize, JsonSchema)]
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
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct SnapshotSettings {
    /// Without it, every bit must be the same.
    pub tolerance: Option<Tolerance>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct SweepSettings {
    /// A list of values for each key that `--set` takes. Every combination is run.
    pub grid: IndexMap<String, Vec<Json>>,
    /// The seeds with which each combination is run. By default, the pipeline's own.
    pub seeds: Option<Vec<u64>>,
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
