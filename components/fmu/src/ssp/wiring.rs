//! Follows each input of an FMU back through the systems' connectors, to a variable or a value.

use simbraid_engine::{Error, Result, Value};

use super::files::NamedUnit;
use super::graph::Graph;
use super::transformation::{Link, Route, numbered};
use super::{Change, Wire, unmodelled};
use crate::description::{Causality, Type, Variability, Variable};

/// The most connections in a row between two FMUs.
const MAX_HOPS: usize = 256;

/// Gives the wires, and the parts their start values.
pub(super) fn resolve(graph: &mut Graph) -> Vec<Wire> {
    let variables = (0..graph.nodes.len()).filter(|&node| graph.nodes[node].variable.is_some());
    let mut wires = Vec::new();
    for node in variables.chain(graph.outputs.clone()).collect::<Vec<_>>() {
        match Chain::to(node, graph).and_then(|chain| Ok((chain.wire()?, chain.start()?))) {
            Ok((wire, start)) => {
                wires.extend(wire);
                if let Some(((part, _), values)) = graph.nodes[node].variable.zip(start) {
                    graph.parts[part].start.insert(graph.nodes[node].name.clone(), values);
                }
            }
            Err(problem) => graph.problems.push(problem),
        }
    }
    wires
}

/// Nodes in a row, each of which feeds the next.
struct Chain<'g, 'a> {
    graph: &'g Graph<'a>,
    nodes: Vec<usize>,
    /// The link into each node after the first, with that node's unit.
    hops: Vec<(Link<'a>, &'g NamedUnit)>,
}

impl<'g, 'a> Chain<'g, 'a> {
    fn to(target: usize, graph: &'g Graph<'a>) -> Result<Self> {
        let (mut nodes, mut hops, mut node) = (vec![target], Vec::new(), &graph.nodes[target]);
        while let Some((source, link)) = node.source {
            if hops.len() >= MAX_HOPS {
                let circle = format!("connectors feed each other in a circle, or more than {MAX_HOPS} in a row");
                return Err(link.element.error(circle));
            }
            hops.push((link, &node.unit));
            nodes.push(source);
            node = &graph.nodes[source];
        }
        nodes.reverse();
        hops.reverse();
        Ok(Self { graph, nodes, hops })
    }

    fn target(&self) -> usize {
        self.nodes[self.hops.len()]
    }

    /// The variable that it begins at, if it is connected to one.
    fn source(&self) -> Option<&'g Variable> {
        self.graph.variable(self.nodes[0]).filter(|_| !self.hops.is_empty())
    }

    /// Its source, if that is a constant whose value the target can start with.
    fn constant(&self) -> Option<&'g Variable> {
        self.source().filter(|source| source.variability == Variability::Constant && !source.start.is_empty())
    }

    fn wire(&self) -> Result<Option<Wire>> {
        let (Some(source), Some(&(last, _))) = (self.source(), self.hops.last()) else { return Ok(None) };
        let (first, node) = (&self.graph.nodes[self.nodes[0]], &self.graph.nodes[self.target()]);
        let target = self.graph.variable(self.target());
        let is_fixed = |it: &Variable| it.causality != Causality::Input && it.variability != Variability::Tunable;
        match target {
            Some(_) if self.constant().is_some() => return Ok(None),
            Some(target) if is_fixed(target) || target.causality == Causality::StructuralParameter => {
                let what = format!("setting the fixed parameter `{}` from the variable `{}`", target.name, source.name);
                return Err(last.element.place(unmodelled(what).help("bind a value to it, or make it tunable")));
            }
            _ => {}
        }
        let route = Route::new(first.unit.meaning.clone(), &self.hops)?;
        let change = match target {
            Some(_) => route.change(source, target),
            None if route.only_converts() && first.unit.meaning == source.unit => Ok(Change::NONE),
            None => route.into_si(last.element).and_then(|route| route.change(source, None)),
        };
        let change = change.map_err(|error| last.element.place(error))?;
        let to = (node.variable.map(|(part, _)| part), node.name.clone());
        Ok(first.variable.map(|(part, _)| Wire { from: (part, first.name.clone()), to, change }))
    }

    /// The value that its target starts with. One that arrives by a connection overrides its own.
    fn start(&self) -> Result<Option<Vec<Value>>> {
        let Some(target) = self.graph.variable(self.target()) else { return Ok(None) };
        let is_bound = |place: &usize| self.graph.nodes[self.nodes[*place]].bound.is_some();
        let first = if self.source().is_some() { self.hops.len() } else { 0 };
        let place = (first..self.nodes.len()).find(is_bound).unwrap_or(0);
        let node = &self.graph.nodes[self.nodes[place]];
        let (values, items, unit, hops) = match (self.constant(), &node.bound) {
            (Some(constant), _) => {
                let unit = self.graph.nodes[self.nodes[0]].unit.meaning.clone();
                (&constant.start, &constant.items, unit, self.hops.clone())
            }
            (None, Some(bound)) if place >= first => {
                let displayed = target.display_units.iter().find(|unit| unit.name() == bound.unit.name);
                // A name that the set does not define may be the variable's own, or one that it is displayed in.
                let unit = bound.unit.meaning.as_ref().or(displayed).filter(|_| bound.unit.name != node.unit.name);
                let unit = unit.map(|unit| if target.is_relative { unit.relative() } else { unit.clone() });
                (&bound.values, &target.items, unit, [&[(bound.link, &node.unit)], &self.hops[place..]].concat())
            }
            _ => return Ok(None),
        };
        let (route, element) = (Route::new(unit, &hops)?, hops[0].0.element);
        let arrived = |value: &Value| fitted(route.apply(value.clone(), items, &target.items)?, target);
        let values = values.iter().map(arrived).collect::<Result<Vec<_>>>().map_err(|error| element.place(error))?;
        match values.len() != 1 && target.dimensions.is_empty() {
            true => Err(element.error(format!("`{}` takes one value, and is given {}", target.name, values.len()))),
            false => Ok(Some(values)),
        }
    }
}

/// A value as a variable's type. Tools mix up reals, integers and bools, which is harmless while nothing is lost.
fn fitted(value: Value, variable: &Variable) -> Result<Value> {
    let value = if variable.items.is_empty() { value } else { numbered(value, &variable.items)? };
    let fitted = match (variable.kind, &value) {
        (Type::String | Type::Binary, _) => value.as_text().map(Value::from),
        (Type::Float64 | Type::Float32, _) => value.as_float().map(Value::Float),
        (Type::Boolean | Type::Clock, _) => {
            value.as_float().filter(|it| [0.0, 1.0].contains(it)).map(|it| (it == 1.0).into())
        }
        (_, Value::Int(_)) => Some(value.clone()),
        _ => value.as_float().filter(|number| number.fract() == 0.0).map(|number| Value::Int(number as i64)),
    };
    fitted
        .ok_or_else(|| Error::new(format!("`{value}` does not fit `{}`, which is {:?}", variable.name, variable.kind)))
}
