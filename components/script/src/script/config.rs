//! A script component's settings.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{InputFile, Period};

/// Behaviour written in Rhai. The script declares its own ports, parameters, state and metrics.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScriptConfig {
    /// The script's file.
    #[serde(default)]
    pub file: Option<InputFile>,
    /// The script itself, in place of `file`.
    #[serde(default)]
    pub code: Option<String>,
    /// The time between calls of the script's `on_step`, the first of which is at the run's start.
    #[serde(default)]
    pub step: Option<Period>,
    /// An entity table, such as `traffic.vehicles`. The script then runs as one instance for each
    /// row, which it reads as `me`.
    #[serde(default)]
    pub per: Option<String>,
    /// Values for the parameters that the script declares: numbers, bools, text, lists, or
    /// quantities such as `50km/h` where it declares a unit.
    #[serde(default)]
    pub parameters: IndexMap<String, serde_json::Value>,
    /// A map that the script may query, as in `map.nearest_road(x, y)`. By default, the
    /// pipeline's only one.
    #[serde(default)]
    pub map: Option<String>,
    /// The most operations that one call of a handler may take before it counts as an endless loop.
    #[serde(default = "usual_operation_limit")]
    pub operation_limit: u64,
}

fn usual_operation_limit() -> u64 {
    10_000_000
}

impl Default for ScriptConfig {
    fn default() -> Self {
        let (parameters, operation_limit) = (IndexMap::new(), usual_operation_limit());
        Self { file: None, code: None, step: None, per: None, parameters, map: None, operation_limit }
    }
}
