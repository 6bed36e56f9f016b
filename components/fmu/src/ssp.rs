//! Systems of FMUs, as System Structure and Parameterization (SSP) 1 and 2 describe them.
//!
//! Reading walks the nested systems into a graph of connectors, binds parameters to them, and
//! then follows each input back to its source. What is left is flat: FMUs and the wires between them.

mod annotations;
mod files;
mod graph;
mod hierarchy;
mod parameters;
mod transformation;
mod wiring;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use simbraid_engine::{Error, Result, Text, Value};

pub use self::annotations::Stepping;
use self::files::{Files, Shelf};
use crate::description::Experiment;
use crate::package::Package;

/// A system without its hierarchy.
pub struct System {
    /// Its name.
    pub name: String,
    /// What it models.
    pub doc: String,
    /// The tool that made it.
    pub tool: String,
    /// The version of the standard.
    pub version: String,
    /// Its default experiment, with the step that its annotations give.
    pub experiment: Experiment,
    /// Its components, at any depth, in the files' order.
    pub parts: Vec<Part>,
    /// The connections from FMU to FMU, and to the system's own outputs.
    pub wires: Vec<Wire>,
    /// The names in parameter sets that match nothing that can be set. The standard ignores them.
    pub unused_parameters: Vec<String>,
    /// Why it cannot be run: what is missing, and what would change the result and is not modelled.
    pub problems: Vec<Error>,
}

/// A component of a system.
pub struct Part {
    /// The names of the systems that it lies in, below the top one, and then its own.
    pub path: Vec<String>,
    /// Its file, by a path that may lead through archives. Empty if it has none.
    pub file: PathBuf,
    /// Its FMU. There is none only if the system has a problem.
    pub package: Option<Arc<Package>>,
    /// The interface that must be used, as a pipeline names it.
    pub interface: Option<&'static str>,
    /// What the systems around it say of steps.
    pub stepping: Stepping,
    /// The values of its variables, each in the variable's own unit. An array has several.
    pub start: IndexMap<Text, Vec<Value>>,
}

/// A connection, with every system connector on its way folded in.
pub struct Wire {
    /// The index of a part, and one of its variables.
    pub from: (usize, Text),
    /// Likewise, or no part and the name of the system's output.
    pub to: (Option<usize>, Text),
    /// What happens to values on the way.
    pub change: Change,
}

/// What a wire does to a value, in this order.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Whether it is converted as pipelines do it, in which a side without a unit is in SI.
    pub converts_units: bool,
    /// What it is multiplied by.
    pub factor: f64,
    /// What is added.
    pub offset: f64,
    /// Values that are replaced by others.
    pub map: Vec<(Value, Value)>,
}

impl System {
    /// Reads an `.ssp` archive or an `.ssd` file, which may lie in an archive, and the descriptions of its FMUs.
    pub fn read(path: &Path) -> Result<Self> {
        let shelf = Shelf::new();
        let mut files = Files::new(&shelf);
        let root = files.structure(path, "")?;
        let mut graph = hierarchy::read(root, &mut files)?;
        let wires = wiring::resolve(&mut graph);
        let experiment = root.child("DefaultExperiment").map(Experiment::read).transpose()?.unwrap_or_default();
        Ok(Self {
            name: root.text("name").into(),
            doc: root.text("description").into(),
            tool: root.text("generationTool").into(),
            version: root.text("version").into(),
            experiment: Experiment { step: graph.stepping.step, ..experiment },
            parts: graph.parts,
            wires,
            unused_parameters: graph.unused_parameters,
            problems: graph.problems,
        })
    }

    /// Whether a path is named as that of a system.
    pub fn is_at(path: &Path) -> bool {
        path.extension().is_some_and(|ending| ["ssp", "ssd"].iter().any(|ours| ending.eq_ignore_ascii_case(ours)))
    }
}

/// The error for something that would change the result.
fn unmodelled(what: impl std::fmt::Display) -> Error {
    Error::new(format!("{what} would change the result, and is not modelled")).help("remove it to run without it")
}
