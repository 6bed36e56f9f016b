//! The `script` component.
//!
//! A script's text goes through four stages. [`declarations`] lifts out its ports and variables,
//! which leaves plain Rhai. [`files`] parses that and its imports. [`link`] checks every name and
//! joins the files into one [`program`]. A [`machine`] runs the program's handlers, and
//! [`component`] decides when.

mod actor;
mod cast;
mod compile;
mod component;
mod config;
mod declarations;
mod delivery;
mod engine;
mod files;
mod frame;
mod interface;
mod intrinsics;
mod link;
mod machine;
mod operators;
mod outlet;
mod parameters;
mod program;
mod switch;
mod syntax;
mod timers;

use std::sync::Arc;

use simbraid_engine::{Build, Component, Config, Describe, Error, InputFile, Interface, Result};

pub use config::ScriptConfig;
use machine::Machine;
use program::{Problems, Program};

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
            let mut machine = Machine::new(Arc::new(program), self, describe.path());
            let values = parameters::evaluate(&mut machine, self, describe.clock(), &mut problems);
            for (number, parameter) in machine.program.those(|one| one.role == declarations::Role::Parameter) {
                if !self.parameters.contains_key(parameter.name().as_str())
                    && let Some(default) = parameters::as_recorded(parameter, &values[number])
                {
                    describe.fill_in(&format!("parameters.{}", parameter.name()), default);
                }
            }
            interface::of(&machine.program, self, &values)
        });
        problems.into_iter().for_each(|(setting, error)| describe.problem(&setting, error));
        interface
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let mut problems = Problems::new(self);
        let program = build.once(|| {
            let program = Program::compile(self, build.folder(), &mut problems);
            problems.first()?;
            program.ok_or_else(|| Error::new("the script has changed since it was checked"))
        })?;
        let mut machine = Machine::new(program, self, build.path());
        parameters::evaluate(&mut machine, self, build.clock(), &mut problems);
        problems.first()?;
        Ok(Box::new(component::Script::new(machine, self, build)?))
    }
}
