//! Parameter bindings: sets of values, their mappings, and the connectors that their names reach.

use std::path::Path;

use indexmap::IndexMap;
use simbraid_engine::{Result, Value};

use super::files::Files;
use super::graph::{Bound, Graph, Scope};
use super::transformation::Link;
use crate::description::{Type, Version};
use crate::xml::Element;

/// Applies the bindings of a system or a component, each over those before it. `component` is where
/// the latter's own files lie.
pub(super) fn bind<'a>(
    owner: Element<'a>,
    scope: &Scope,
    component: Option<&Path>,
    files: &mut Files<'a>,
    graph: &mut Graph<'a>,
) -> Result<()> {
    for binding in owner.listed("ParameterBindings") {
        let inline = binding.child("ParameterValues");
        let Some(set) = files.content(binding, inline, "ParameterSet", component)? else {
            match inline.and_then(|inline| inline.children().next()) {
                Some(other) => return Err(other.error(format!("{other} stands where `<ParameterSet>` is needed"))),
                None => continue,
            }
        };
        let mut parameters = IndexMap::new();
        for parameter in set.listed("Parameters") {
            graph.grow(parameter, 1)?;
            parameters.insert(format!("{}{}", binding.text("prefix"), parameter.required("name")?), parameter);
        }
        let mapping = binding.child("ParameterMapping");
        let mapping = mapping.map(|it| files.content(it, Some(it), "ParameterMapping", component)).transpose()?;
        let mut targets = Vec::new();
        match mapping.flatten() {
            None => targets.extend(parameters.iter().map(|(name, &it)| (name.as_str(), it, Link::plain(it)))),
            Some(mapping) => {
                for entry in mapping.all("MappingEntry") {
                    graph.grow(entry, 1)?;
                    let (target, link) = (entry.required("target")?, Link::read(entry)?);
                    targets.extend(parameters.get(entry.required("source")?).map(|&it| (target, it, link)));
                }
            }
        }
        for (name, parameter, link) in targets {
            let mut nodes = Vec::new();
            reach(scope, name, graph, &mut nodes);
            if nodes.is_empty() {
                graph.unused_parameters.push(name.into());
                continue;
            }
            let bound = Bound { values: values(parameter)?, unit: files.unit(parameter, set)?, link };
            graph.grow(parameter, nodes.len() * bound.values.len())?;
            nodes.into_iter().for_each(|node| graph.nodes[node].bound = Some(bound.clone()));
        }
    }
    Ok(())
}

/// Adds all that a hierarchical name stands for. Names may have dots of their own, so there can be several.
fn reach(scope: &Scope, name: &str, graph: &mut Graph, nodes: &mut Vec<usize>) {
    let own = graph.connector(scope, name).map(|connector| connector.entry.unwrap_or(connector.node));
    nodes.extend(own.filter(|&node| graph.variable(node).is_none_or(|variable| variable.takes_parameter())));
    for (dot, _) in name.match_indices('.') {
        if let Some(element) = scope.elements.get(&name[..dot]) {
            reach(element, &name[dot + 1..], graph, nodes);
        }
    }
}

/// An enumeration's values are the names of its items.
fn values(parameter: Element) -> Result<Vec<Value>> {
    let typed = parameter.children().find_map(|child| Some((child, Type::named(child.name(), Version::Three)?)));
    let (typed, kind) = typed.ok_or_else(|| parameter.error(format!("{parameter} has no type and value")))?;
    let kind = if typed.name() == "Enumeration" { Type::String } else { kind };
    let is_beyond = |number: &str| number.parse::<u64>().is_ok_and(|number| i64::try_from(number).is_err());
    if kind == Type::UInt64 && typed.text("value").split_ascii_whitespace().any(is_beyond) {
        return Err(typed.invalid("value", "at most 2^63 - 1, the greatest integer of a signal"));
    }
    let mut values = kind.values(typed, "value")?;
    for element in typed.all("Value") {
        values.extend(kind.values(element, "value")?);
    }
    if values.is_empty() && parameter.child("Dimension").is_none() { Err(typed.lacks("value")) } else { Ok(values) }
}
