//! What the viewer needs of a pipeline file besides a checked plan.

use std::path::Path;

use serde_json::{Value as Json, json};
use simbraid_engine::{Change, Error, Interface, Result};

use super::tree::{Entry, Node, Source};
use super::{Document, changes};
use crate::{Diagnostics, Registry};

const SEAT: &str = "seat";

impl Document {
    /// Each component's name, settings and interface, as far as they can be made out despite mistakes.
    pub(crate) fn outline(&self, registry: &Registry) -> Vec<(String, Json, Option<Interface>)> {
        let Some((declarations, _)) = self.declare(&[], registry, &mut Diagnostics::default()) else {
            return Vec::new();
        };
        let mut interfaces = match declarations.system().plan() {
            Ok(plan) => plan.components().iter().map(|one| (one.path.clone(), Some(one.interface.clone()))).collect(),
            Err(problems) => problems.interfaces,
        };
        let components = declarations.components.iter().map(|(name, declared)| {
            let mut settings = declared.decoded.as_ref().map_or(json!({}), |(_, settings)| settings.clone());
            settings["type"] = declared.kind.unwrap_or_default().into();
            (name.to_string(), settings, interfaces.remove(name).flatten())
        });
        components.collect()
    }

    /// The same with a driver's seat in its first traffic, if it has traffic and no seat.
    pub(crate) fn with_seat(&self) -> Option<Self> {
        let components = self.root.get("components")?;
        let first = |kinds: &[&str]| {
            components
                .entries()
                .find(|(_, entry)| entry.node.get("type").and_then(Node::text).is_some_and(|it| kinds.contains(&it)))
        };
        let (traffic, _) =
            first(&["traffic", "mobility"]).filter(|_| first(&[SEAT]).is_none() && components.get(SEAT).is_none())?;
        let (node, mut seated) = (node_of(&json!({"type": SEAT, "traffic": traffic})).ok()?, self.clone());
        seated.root.get_mut("components")?.map_mut()?.insert(SEAT.into(), Entry { key: node.origin.clone(), node });
        Some(seated)
    }
}

fn node_of(value: &Json) -> Result<Node> {
    let text = value.to_string();
    Node::parse(&text, &Source::new("the viewer", Path::new(""), &text)).map_err(|fault| Error::new(fault.message))
}

/// Reads one of `changes`, and gives it as a resolved pipeline has it too.
pub(crate) fn read_change(written: &Json) -> Result<(Change, Json)> {
    let mut diagnostics = Diagnostics::default();
    match (changes::read(&node_of(written)?, &mut diagnostics), diagnostics.list()) {
        (Some(declared), []) => Ok((declared.change, json!(declared.written))),
        (_, faults) => Err(Error::new(faults.iter().map(|it| it.message.as_str()).collect::<Vec<_>>().join("; "))),
    }
}

/// Shows `admit` each text in a pipeline as a path, before the file that it may name is read.
pub(crate) fn named_paths(
    text: &str,
    file: &Path,
    mut admit: impl FnMut(&Path) -> Result<()>,
) -> Result<(), Diagnostics> {
    fn visit(node: &Node, admit: &mut dyn FnMut(&Path) -> Result<()>) -> Result<(), Diagnostics> {
        node.text().map_or(Ok(()), |text| admit(&node.origin.resolve(text))).map_err(|error| node.report(error))?;
        node.items().iter().chain(node.entries().map(|(_, entry)| &entry.node)).try_for_each(|node| visit(node, admit))
    }
    visit(&Node::parse(text, &Source::new(file.display(), file.parent().unwrap_or(Path::new("")), text))?, &mut admit)?;
    // Parameters, and the files that it extends or nests, make more of them.
    let (document, ignored) = (Document::parse(text, file)?, &mut Diagnostics::default());
    visit(&document.expand(&[], ignored).0, &mut admit)?;
    let declared = document.declare(&[], &Registry::builtin(), ignored);
    declared.iter().flat_map(|(declarations, _)| declarations.trees()).try_for_each(|tree| visit(tree, &mut admit))
}
