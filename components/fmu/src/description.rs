//! What an FMU's `modelDescription.xml` says, in one form for FMI 2 and FMI 3.

mod reader;
mod structure;
pub(crate) mod units;
mod variables;

use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Conversion, Result, Text, Unit, Value};

/// The major version of the standard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Version {
    /// FMI 2.0.
    Two,
    /// FMI 3.
    Three,
}

/// A model description. Variables refer to each other by their places in `variables`.
#[derive(Clone, Debug)]
pub struct Description {
    /// The version of the standard.
    pub version: Version,
    /// The model's name.
    pub name: String,
    /// What it models.
    pub doc: String,
    /// The tool that made it.
    pub tool: String,
    /// The `guid` or `instantiationToken`.
    pub token: String,
    /// Its Co-Simulation interface.
    pub co_simulation: Option<Capabilities>,
    /// Its Model Exchange interface.
    pub model_exchange: Option<Capabilities>,
    /// Its Scheduled Execution interface.
    pub scheduled_execution: Option<Capabilities>,
    /// Its default experiment.
    pub experiment: Experiment,
    /// The names of its log categories.
    pub log_categories: Vec<String>,
    /// Its variables, in the file's order.
    pub variables: Vec<Variable>,
    /// The variable of each name, FMI 3's aliases included.
    pub names: FxHashMap<Text, usize>,
    /// The number of continuous states, in FMI 2. An FMI 3 instance is asked, as its arrays can be resized.
    pub states: usize,
    /// The number of event indicators, likewise.
    pub event_indicators: usize,
}

/// What one of an FMU's interfaces can do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Capabilities {
    /// The `modelIdentifier`, which names its library.
    pub identifier: String,
    /// `needsExecutionTool`.
    pub needs_tool: bool,
    /// `canBeInstantiatedOnlyOncePerProcess`.
    pub once_per_process: bool,
    /// `canGetAndSetFMUState`.
    pub saves_state: bool,
    /// `canSerializeFMUState`.
    pub serialises_state: bool,
    /// `canHandleVariableCommunicationStepSize`.
    pub variable_step: bool,
    /// `fixedInternalStepSize`, in seconds.
    pub internal_step: Option<f64>,
    /// `canInterpolateInputs`, of FMI 2.
    pub interpolates_inputs: bool,
    /// `providesIntermediateUpdate`.
    pub intermediate_update: bool,
    /// `hasEventMode`.
    pub event_mode: bool,
    /// `needsCompletedIntegratorStep`, or the lack of `completedIntegratorStepNotNeeded`.
    pub needs_completed_step: bool,
}

/// The default experiment, in seconds.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Experiment {
    /// When it starts.
    pub start: Option<f64>,
    /// When it stops.
    pub stop: Option<f64>,
    /// Its communication step.
    pub step: Option<f64>,
    /// Its relative tolerance.
    pub tolerance: Option<f64>,
}

/// A variable's type. FMI 2's are `Float64`, `Int32`, `Boolean` and `String`, and an enumeration is
/// an `Int32` there and an `Int64` in FMI 3.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    Float64,
    Float32,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Boolean,
    String,
    Binary,
    Clock,
}

/// A variable's `causality`.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Causality {
    StructuralParameter,
    Parameter,
    CalculatedParameter,
    Input,
    Output,
    Local,
    Independent,
}

/// A variable's `variability`.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variability {
    Constant,
    Fixed,
    Tunable,
    Discrete,
    Continuous,
}

/// A variable's `initial`.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initial {
    Exact,
    Approx,
    Calculated,
}

/// One dimension of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    /// This long.
    Fixed(usize),
    /// As long as this constant or structural parameter says.
    Variable(usize),
}

/// A clock's `intervalVariability`.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interval {
    Constant,
    Fixed,
    Tunable,
    Changing,
    Countdown,
    Triggered,
}

/// When a clock ticks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticking {
    /// How its interval can change.
    pub variability: Interval,
    /// Its interval in seconds, if the description gives one, as a decimal or as a fraction.
    pub interval: Option<f64>,
    /// The seconds before its first tick.
    pub shift: f64,
}

/// A variable, with the standard's defaults and its declared type's attributes filled in.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: Text,
    /// Its description.
    pub doc: String,
    /// Its `valueReference`.
    pub reference: u32,
    /// Its type.
    pub kind: Type,
    /// Its causality.
    pub causality: Causality,
    /// Its variability.
    pub variability: Variability,
    /// How it is initialised. An input is `Exact`, and the independent variable `Calculated`.
    pub initial: Initial,
    /// Its start value, or an array's elements row by row, of which one may stand for all. A binary
    /// is a text of hexadecimal digits.
    pub start: Vec<Value>,
    /// The least value that it may have.
    pub min: Option<f64>,
    /// The greatest.
    pub max: Option<f64>,
    /// Its unit under the FMU's name for it, if it is known what that means.
    pub unit: Option<Unit>,
    /// The FMU's name for its unit, known or not. Empty if it has none.
    pub unit_name: Text,
    /// Whether it is a difference, so that the offsets of units do not apply to it.
    pub is_relative: bool,
    /// The units in which the FMU would display it.
    pub display_units: Vec<Unit>,
    /// An enumeration's items.
    pub items: Vec<(Text, i64)>,
    /// An array's dimensions.
    pub dimensions: Vec<Dimension>,
    /// The clocks at whose ticks alone it can be read or set.
    pub clocks: Vec<usize>,
    /// When a clock ticks.
    pub ticking: Option<Ticking>,
    /// A binary's `mimeType`; empty if it has none.
    pub media_type: Text,
    /// A binary's `maxSize`, in bytes.
    pub max_size: Option<i64>,
    /// Whether it can be set in FMI 3's Intermediate Update Mode.
    pub intermediate_update: bool,
    /// Whether it is a continuous state, or the derivative of one.
    pub is_state_or_derivative: bool,
    /// Whether it is a continuous state.
    pub is_state: bool,
    /// What it depends on within an instant, by the model structure. `None` stands for everything.
    pub dependencies: Option<Vec<usize>>,
    /// Likewise during initialisation. Empty for one that is not `Calculated` or `Approx`.
    pub initial_dependencies: Option<Vec<usize>>,
}

impl Description {
    /// Reads the bytes of a `modelDescription.xml`. Errors name `file`.
    pub fn parse(bytes: Vec<u8>, file: &Path) -> Result<Self> {
        Self::parse_packaged(bytes, file, None)
    }

    /// Likewise, with the `binaries` of its archive in words, for an FMU that cannot be imported.
    pub(crate) fn parse_packaged(bytes: Vec<u8>, file: &Path, binaries: Option<&str>) -> Result<Self> {
        reader::read(crate::xml::Document::parse(bytes, file)?.root(), binaries)
    }

    pub(crate) fn has_clocks(&self) -> bool {
        self.variables.iter().any(|variable| variable.kind == Type::Clock)
    }

    /// The unit of all the times that it takes and gives, if its independent variable is a time but not in seconds.
    pub(crate) fn other_unit_of_time(&self) -> Option<&Unit> {
        let unit = self.variables.iter().find(|it| it.causality == Causality::Independent)?.unit.as_ref()?;
        Conversion::between(Some(unit), Some(&"s".parse().ok()?)).ok()?.map(|_| unit)
    }

    /// The variable with this name or alias.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.names.get(name).map(|&index| &self.variables[index])
    }
}
