//! The `inputs` and `outputs` sections: the ports by which a nested pipeline is reached.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Exposed};

use super::format::{LongInput, LongOutput};
use super::repair::Repair;
use super::tree::{Entry, Map, Node, Yaml};
use crate::Diagnostics;
use crate::conventions::is_not_for_names;

/// Each section, with the key for the ports inside.
pub(super) const SECTIONS: [(&str, &str); 2] = [("inputs", "to"), ("outputs", "from")];

pub(super) fn read(root: &Node, (section, key): (&str, &str), diagnostics: &mut Diagnostics) -> Vec<Exposed> {
    let port = |(name, entry): (&String, &Entry)| {
        if name.is_empty() || name.contains(is_not_for_names) {
            let error = Error::new(format!("`{name}` cannot be a port's name"));
            diagnostics.push(entry.key.report(error.help("use letters, digits, `_` and `-`; no dots or brackets")));
        }
        let decode = |node: &Node| match key {
            "to" => LongInput::deserialize(node).map(|LongInput { to, by, doc }| (to, by, doc)),
            _ => LongOutput::deserialize(node).map(|LongOutput { from, by, doc }| (from, by, doc)),
        };
        let decoded = Repair::new(long_form(entry, key), entry.key.clone()).decode(decode, || None, diagnostics);
        if decoded.as_ref().is_some_and(|(ends, ..)| ends.is_empty()) {
            diagnostics.push(entry.node.report(Error::new("it names no port").help("write one as `component.port`")));
        }
        let (ends, by, doc) = decoded.unwrap_or_default();
        Exposed { name: name.into(), ends, by: by.map(Into::into), doc }
    };
    root.get(section).into_iter().flat_map(Node::entries).map(port).collect()
}

/// A port or a list of them stands for `{to: [...]}`, or `{from: [...]}`.
fn long_form(entry: &Entry, key: &str) -> Node {
    let mut node = match entry.node.map() {
        Some(_) => entry.node.clone(),
        None => entry.node.with(Yaml::Map(Map::from([(key.to_owned(), entry.clone())]))),
    };
    if let Some(ends) = node.get_mut(key).filter(|ends| ends.text().is_some()) {
        *ends = ends.with(Yaml::List(vec![ends.clone()]));
    }
    node
}

pub(super) fn resolved(ports: &[Exposed], key: &str) -> Json {
    ports
        .iter()
        .map(|Exposed { name, ends, by, doc }| (name.as_str(), json!({key: ends, "by": by, "doc": doc})))
        .collect()
}
