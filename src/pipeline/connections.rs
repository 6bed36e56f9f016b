//! Connections, in their short and long forms.

use serde::Deserialize;
use serde_json::Value as Json;
use simbraid_engine::{Connection, Error, Value};

use super::format::LongConnection;
use super::repair::Repair;
use super::tree::{Node, Origin};
use crate::Diagnostics;

fn split(text: &str) -> Option<(&str, &str)> {
    let (from, to) = text.split_once(" -> ").or_else(|| text.split_once("->"))?;
    Some((from.trim(), to.trim())).filter(|(from, to)| !from.is_empty() && !to.is_empty() && !to.contains("->"))
}

/// The source and target as they are written, if the connection is well formed.
pub(super) fn ends(node: &Node) -> Option<(String, String)> {
    match node.text() {
        Some(text) => split(text).map(|(from, to)| (from.into(), to.into())),
        None => node.get("from")?.scalar_text().zip(node.get("to")?.scalar_text()),
    }
}

/// Whether two ends are one port. A component's name alone stands for its only one.
pub(super) fn same_end(one: &str, other: &str) -> bool {
    let is_port_of = |port: &str, component: &str| port.split_once('.').is_some_and(|(owner, _)| owner == component);
    one == other || is_port_of(one, other) || is_port_of(other, one)
}

/// The connection, and its tree with any mistakes mended.
pub(super) fn read(node: &Node, diagnostics: &mut Diagnostics) -> Option<(Connection, Node)> {
    if node.map().is_none() {
        let connection = ends(node).map(|(from, to)| (Connection::new(&from, &to), node.clone()));
        if connection.is_none() {
            let help =
                "write `source.output -> target.input`, or `{from: source.output, to: target.input, delay: 10ms}`";
            diagnostics.push(node.report(Error::new("this is not a connection").help(help)));
        }
        return connection;
    }
    let mut repair = Repair::new(node.clone(), node.origin.clone());
    let long = repair.decode(|node| LongConnection::deserialize(node), || None, diagnostics)?;
    let initial = long.initial.and_then(|initial| {
        let value = to_value(&initial);
        if value.is_none() {
            diagnostics.push(
                origin(&repair.node, "initial")
                    .report(Error::new("a signal is a number, a bool, a text or a list of numbers")),
            );
        }
        value
    });
    // A faulty delay still shows that the connection is not meant to close an algebraic loop.
    let delay = if repair.was_mended("delay") { simbraid_engine::Span::from_nanos(1) } else { long.delay };
    Some((Connection { from: long.from, to: long.to, delay, initial }, repair.node))
}

fn to_value(json: &Json) -> Option<Value> {
    match json {
        Json::Bool(value) => Some((*value).into()),
        Json::Number(number) => number.as_i64().map(Value::Int).or(number.as_f64().map(Value::Float)),
        Json::String(text) => Some(text.as_str().into()),
        Json::Array(items) => items.iter().map(Json::as_f64).collect::<Option<Vec<_>>>().map(Into::into),
        Json::Null | Json::Object(_) => None,
    }
}

/// Where a part of a connection is written: `from`, `to`, `delay`, `initial`, or "" for all of it.
pub(super) fn origin(node: &Node, part: &str) -> Origin {
    let in_short_form = || {
        let (from, to) = split(node.text()?)?;
        let source = node.origin.find(from).filter(|source| source.line == node.origin.line)?;
        match part {
            "from" => Some(source),
            "to" => Origin { column: source.column + source.width, ..source }.find(to),
            _ => None,
        }
    };
    node.get(part).map(|part| part.origin.clone()).or_else(in_short_form).unwrap_or_else(|| node.origin.clone())
}
