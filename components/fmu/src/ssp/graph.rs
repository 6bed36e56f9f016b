//! The connectors of all the systems and FMUs in a hierarchy, and what feeds each.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use simbraid_engine::{Error, Result, Text, Value};

use super::files::NamedUnit;
use super::transformation::Link;
use super::{Part, Stepping};
use crate::description::{Causality, Initial, Interval, Variability, Variable};
use crate::xml::Element;

/// How many elements, connectors, connections and parameter values a system may have, counted for each use.
const MAX_SIZE: usize = 2_000_000;

#[derive(Default)]
pub(super) struct Graph<'a> {
    pub nodes: Vec<Node<'a>>,
    pub parts: Vec<Part>,
    /// The top system's outputs.
    pub outputs: Vec<usize>,
    /// What the top system says of steps.
    pub stepping: Stepping,
    pub unused_parameters: Vec<String>,
    pub problems: Vec<Error>,
    /// The node of each part's variables, by their indices.
    variables: FxHashMap<(usize, usize), usize>,
    size: usize,
}

/// A variable of an FMU, a connector of a system, or an entry of a signal dictionary.
pub(super) struct Node<'a> {
    pub name: Text,
    /// The part, and the index of its variable.
    pub variable: Option<(usize, usize)>,
    pub unit: NamedUnit,
    /// The node that it is connected from.
    pub source: Option<(usize, Link<'a>)>,
    /// The parameter that is bound to it.
    pub bound: Option<Bound<'a>>,
}

#[derive(Clone)]
pub(super) struct Bound<'a> {
    pub values: Vec<Value>,
    pub unit: NamedUnit,
    pub link: Link<'a>,
}

/// Which way values pass through a connector, seen from outside its element.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    In,
    Out,
    Either,
}

/// An element of a system, as names and connections see it.
#[derive(Default)]
pub(super) struct Scope<'a> {
    /// The part, if it is an FMU.
    pub part: Option<usize>,
    pub connectors: IndexMap<&'a str, Connector>,
    pub elements: FxHashMap<&'a str, Scope<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Connector {
    pub node: usize,
    pub flow: Flow,
    /// The entry of a signal dictionary that it stands for.
    pub entry: Option<usize>,
}

impl Variable {
    /// Whether it can be given a value before initialisation.
    pub(super) fn takes_parameter(&self) -> bool {
        self.variability != Variability::Constant && self.initial != Initial::Calculated
    }
}

impl<'a> Graph<'a> {
    /// Counts what is read at `element`. A few lines that refer to each other can stand for any number.
    pub fn grow(&mut self, element: Element, count: usize) -> Result<()> {
        self.size += count;
        match self.size > MAX_SIZE {
            true => Err(element.error(format!("the system has more elements and values than the limit of {MAX_SIZE}"))),
            false => Ok(()),
        }
    }

    pub fn add_node(&mut self, name: &str, unit: NamedUnit) -> usize {
        self.nodes.push(Node { name: name.into(), variable: None, unit, source: None, bound: None });
        self.nodes.len() - 1
    }

    pub fn variable(&self, node: usize) -> Option<&Variable> {
        let (part, index) = self.nodes[node].variable?;
        self.parts[part].package.as_ref()?.description.variables.get(index)
    }

    /// The connector of a name. Any variable of an FMU is one, and flows as its causality says.
    pub fn connector(&mut self, scope: &Scope, name: &str) -> Option<Connector> {
        let Some(part) = scope.part else { return scope.connectors.get(name).copied() };
        let description = &self.parts[part].package.as_ref()?.description;
        let index = *description.names.get(name)?;
        let variable = &description.variables[index];
        let node = *self.variables.entry((part, index)).or_insert_with(|| {
            let unit = NamedUnit { name: variable.unit_name.clone(), meaning: variable.unit.clone() };
            let (name, variable) = (variable.name.clone(), Some((part, index)));
            self.nodes.push(Node { name, variable, unit, source: None, bound: None });
            self.nodes.len() - 1
        });
        let flow = match variable.causality {
            // An input to FMI, but a source to SSP. It may also be tied to a system's clock, which changes nothing.
            _ if variable.ticking.is_some_and(|ticking| ticking.variability != Interval::Triggered) => Flow::Either,
            Causality::Input | Causality::Parameter | Causality::StructuralParameter => Flow::In,
            _ => Flow::Out,
        };
        Some(Connector { node, flow, entry: None })
    }

    /// The error for a name that is not a connector.
    pub fn unknown_connector(&self, scope: &Scope, name: &str) -> Error {
        match scope.part.and_then(|part| self.parts[part].package.as_ref()) {
            Some(package) => Error::unknown("variable", name, package.description.names.keys()),
            None => Error::unknown("connector", name, scope.connectors.keys()),
        }
    }

    pub fn connect(&mut self, from: Connector, to: Connector, link: Link<'a>) -> Result<()> {
        // A dictionary's connector may be written and read at once, in a unit of its own.
        let mut through = |connector: Connector| {
            let Node { name, unit, .. } = &self.nodes[connector.node];
            connector
                .entry
                .map(|_| (name.clone(), unit.clone()))
                .map_or(connector.node, |it| self.add_node(&it.0, it.1))
        };
        let (source, target) = (through(from), through(to));
        let plain = Link::plain(link.element);
        from.entry.map_or(Ok(()), |entry| self.feed(entry, source, plain))?;
        self.feed(source, target, link)?;
        to.entry.map_or(Ok(()), |entry| self.feed(target, entry, plain))
    }

    fn feed(&mut self, source: usize, target: usize, link: Link<'a>) -> Result<()> {
        let target = &mut self.nodes[target];
        match target.source.replace((source, link)) {
            // Some tools write a connection twice.
            Some((first, other)) if first != source || !(link.is_plain() && other.is_plain()) => {
                Err(link.element.error(format!("two connections lead into `{}`", target.name)))
            }
            _ => Ok(()),
        }
    }
}
