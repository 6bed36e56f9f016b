//! The `script` component.
//!
//! A script's text goes through four stages. [`declarations`] lifts out its ports and variables,
//! which leaves plain Rhai. [`files`] parses that and its imports. [`link`] checks every name and
//! joins the files into one [`program`]. A [`machine`] runs the program's handlers, and
//! [`component`] decides when.

mod actor;
mod cast;
mod component;
mod declarations;
mod delivery;
mod files;
mod frame;
mod handlers;
mod interface;
mod intrinsics;
mod link;
mod machine;
mod node;
mod operators;
mod outlet;
mod parameters;
mod program;
mod timers;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Build, Component, Config, Describe, InputFile, Interface, Period, Result};

use machine::Machine;
pub(crate) use node::register;
use program::{Problems, Program};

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
    /// A map that the script may query, as in `map.nearest_road(x, y)`.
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

impl Config for ScriptConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        if let Some(file) = &self.file {
            describe.file("file", file)?;
        }
        if let Some(map) = &self.map {
            describe.resource("map", map, None);
        }
        let mut problems = Problems::new(self);
        let interface = Program::compile(self, describe.folder(), &mut problems).map(|program| {
            for path in program.imported() {
                describe.file(problems.text_setting(), &InputFile::new(path));
            }
            if let Some(table) = &self.per {
                describe.connect("per", table, declarations::ME);
            }
            let mut machine = Machine::new(program, self, describe.path());
            let values = parameters::evaluate(&mut machine, self, describe.clock(), &mut problems);
            for (number, parameter) in machine.program.those(|one| one.role == declarations::Role::Parameter) {
                if !self.parameters.contains_key(parameter.name().as_str()) {
                    let setting = format!("parameters.{}", parameter.name());
                    describe.fill_in(&setting, parameters::as_written(parameter, &values[number]));
                }
            }
            interface::of(&machine.program, self, &values)
        });
        problems.into_iter().for_each(|(setting, error)| describe.problem(&setting, error));
        interface
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let mut problems = Problems::new(self);
        let machine = Program::compile(self, build.folder(), &mut problems).map(|program| {
            let mut machine = Machine::new(program, self, build.path());
            parameters::evaluate(&mut machine, self, build.clock(), &mut problems);
            machine
        });
        match (problems.into_iter().next(), machine) {
            (Some((setting, error)), _) => Err(error.in_setting(&setting)),
            (None, Some(machine)) => Ok(Box::new(component::Script::new(machine, self, build)?)),
            (None, None) => unreachable!("a script that does not compile has a problem"),
        }
    }
}
