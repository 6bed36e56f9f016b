//! Which variables are ports. A model may have a hundred thousand, so beyond its inputs and outputs
//! only those are declared that a connection or a change names.

use std::collections::BTreeMap;

use simbraid_engine::{Describe, Error, Field, Interface, Kind, Metric, Port, Result, Text, Trigger};

use super::messages::MESSAGES;
use super::start::{StartValues, Target, resolve};
use crate::description::{Capabilities, Causality, Description, Interval, Type, Variability, Variable};
use crate::package::Terminal;
use crate::values::{gathered, kind_of};

pub(super) struct Ports<'a> {
    pub usage: Usage<'a>,
    pub starts: &'a StartValues,
    pub terminals: &'a [Terminal],
}

fn is_triggered(variable: &Variable) -> bool {
    variable.ticking.is_some_and(|ticking| ticking.variability == Interval::Triggered)
}

fn is_settable(variable: &Variable) -> bool {
    match variable.causality {
        Causality::Input => variable.kind != Type::Clock || is_triggered(variable),
        Causality::Parameter => variable.variability == Variability::Tunable,
        _ => false,
    }
}

impl Ports<'_> {
    pub fn resolve(&self, name: &str) -> Option<Target> {
        resolve(name, self.usage.description, self.starts)
    }

    pub fn variable(&self, (index, _): Target) -> &Variable {
        &self.usage.description.variables[index]
    }

    /// The variables of this causality, and the named ones that `suit`. If a name is of no use, then
    /// all that suit, so that the engine's error suggests the right one.
    fn chosen<'n>(
        &self,
        causality: Causality,
        named: impl Iterator<Item = &'n str>,
        suits: fn(&Variable) -> bool,
    ) -> Vec<(Text, Target)> {
        let named: Vec<_> =
            named.map(|name| (name, self.resolve(name).filter(|&one| suits(self.variable(one))))).collect();
        let is_lost = named.iter().any(|(_, target)| target.is_none());
        let all = self.usage.description.variables.iter().enumerate();
        let own = all.filter(|(_, variable)| (is_lost || variable.causality == causality) && suits(variable));
        let mut chosen: Vec<(Text, Target)> =
            own.map(|(index, variable)| (variable.name.clone(), (index, None))).collect();
        for (name, target) in named.into_iter().filter_map(|(name, target)| Some((name, target?))) {
            let variable = self.variable(target);
            if variable.name != name || !(is_lost || variable.causality == causality) {
                chosen.push((name.into(), target));
            }
        }
        chosen
    }

    pub fn field(&self, name: &str, target: Target) -> Field {
        let variable = self.variable(target);
        let kind = kind_of(variable.kind, target.1.is_none() && !variable.dimensions.is_empty());
        let is_float = matches!(variable.kind, Type::Float64 | Type::Float32);
        Field::new(name, kind).unit(variable.unit.clone().filter(|_| is_float)).doc(&variable.doc)
    }

    pub fn declare(&self, metrics: &[String], describe: &mut Describe, interface: &mut Interface) {
        let streams: Vec<String> = self.terminals.iter().flat_map(Terminal::port_names).collect();
        let is_variable = |name: &&str| streams.iter().all(|stream| stream != name);
        let inputs =
            self.chosen(Causality::Input, describe.named_inputs().iter().copied().filter(is_variable), is_settable);
        let is_log = |name: &&str| *name == MESSAGES && self.resolve(name).is_none();
        let named = describe.named_outputs().iter().copied().filter(|name| !is_log(name) && is_variable(name));
        for (name, target) in &inputs {
            interface.inputs.extend(describe.check("start", self.input(name, *target)));
        }
        let mut names: BTreeMap<usize, Vec<Text>> = BTreeMap::new();
        let used =
            inputs.iter().filter(|(name, _)| describe.named_inputs().contains(name.as_str()) || inputs.len() == 1);
        used.for_each(|(name, (index, _))| names.entry(*index).or_default().push(name.clone()));
        for (name, target) in self.chosen(Causality::Output, named, |_| true) {
            interface.outputs.push(self.output(&name, target, &names));
        }
        self.terminals.iter().for_each(|terminal| terminal.declare(describe, interface));
        if describe.named_outputs().iter().any(is_log) {
            interface.outputs.push(super::messages::port());
        }
        for (number, name) in metrics.iter().enumerate() {
            interface.metrics.extend(describe.check(&format!("metrics.{number}"), self.metric(name, interface)));
        }
    }

    fn input(&self, name: &str, target: Target) -> Result<Port> {
        let (variable, description) = (self.variable(target), self.usage.description);
        if variable.kind == Type::Clock {
            return Ok(Port::events(name, []).doc(&variable.doc).trigger(Trigger::React));
        }
        let mut elements = self.starts.elements(target.0, description)?;
        let start = match target.1 {
            Some(place) => elements.swap_remove(place),
            None => gathered(variable.kind, self.starts.len(variable, description)?, elements)?,
        };
        let field = self.field(name, target);
        let port = match variable.causality {
            Causality::Parameter => Port::tunable(field, start),
            _ => Port { minor: variable.name != name, ..Port::signal(field.default(start)) },
        };
        let is_discrete = variable.variability != Variability::Continuous;
        let acts_at_once = self.usage.is_exchange || (self.usage.event_mode && is_discrete);
        Ok(port.trigger(if acts_at_once && variable.clocks.is_empty() { Trigger::React } else { Trigger::Initially }))
    }

    /// `inputs` has the names under which each variable is used as an input.
    fn output(&self, name: &str, target: Target, inputs: &BTreeMap<usize, Vec<Text>>) -> Port {
        let variable = self.variable(target);
        let minor = variable.causality != Causality::Output || variable.name != name;
        if variable.kind == Type::Clock {
            return Port { minor, ..Port::events(name, []).doc(&variable.doc) };
        }
        // The model structure is silent on the rest; Model Exchange may compute it from any input.
        let is_computed = self.usage.is_exchange && variable.variability != Variability::Constant;
        let ports = |dependencies: &Option<Vec<usize>>| -> Vec<Text> {
            match dependencies {
                Some(those) if variable.causality == Causality::Output => {
                    those.iter().filter_map(|index| inputs.get(index)).flatten().cloned().collect()
                }
                _ if variable.causality == Causality::Output || is_computed => {
                    inputs.values().flatten().cloned().collect()
                }
                _ => Vec::new(),
            }
        };
        let mut port = Port::signal(self.field(name, target)).feedthrough(ports(&variable.dependencies));
        port.initial_feedthrough = ports(&variable.initial_dependencies);
        if !variable.clocks.is_empty() {
            port.feedthrough.clear();
        }
        Port { minor, ..port }
    }

    fn metric(&self, name: &str, interface: &Interface) -> Result<Metric> {
        let names = self.usage.description.variables.iter().map(|variable| &variable.name);
        let target = self.resolve(name).ok_or_else(|| Error::unknown("variable", name, names))?;
        let field = self.field(name, target).in_si();
        if field.kind == Kind::Array || self.variable(target).kind == Type::Clock {
            return Err(Error::new("a metric is a single value").help("name an element of an array, like `x[1]`"));
        }
        if interface.metrics.iter().any(|metric| metric.name == name) {
            return Err(Error::new(format!("there is a metric `{name}` already")));
        }
        Ok(Metric {
            name: name.into(),
            unit: field.unit.map(|unit| unit.name().into()).unwrap_or_default(),
            doc: field.doc,
        })
    }
}

/// The interface that is used, and how.
#[derive(Clone, Copy)]
pub(super) struct Usage<'a> {
    pub description: &'a Description,
    pub capabilities: &'a Capabilities,
    pub is_exchange: bool,
    pub event_mode: bool,
    pub early_return: bool,
}
