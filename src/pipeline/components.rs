//! The `components` section: names, types and settings.

use std::path::Path;

use simbraid_engine::Error;

use super::registry::{ComponentType, Decoded};
use super::repair::Repair;
use super::tree::{Entry, Node, Source};
use crate::conventions::is_not_for_names;
use crate::{Diagnostic, Diagnostics, Registry};

/// A component as the file declares it.
pub(super) struct Declared {
    pub settings: Repair,
    /// Its type, if that could be made out.
    pub kind: Option<&'static str>,
    /// Its config, if that could.
    pub decoded: Option<Decoded>,
}

impl ComponentType {
    pub(crate) fn example_node(&self) -> Option<Node> {
        Node::parse(self.example, &Source::new("example", Path::new(""), self.example)).ok()
    }
}

impl Declared {
    pub fn read(name: &str, entry: &Entry, registry: &Registry, diagnostics: &mut Diagnostics) -> Self {
        if name.is_empty() || name.contains(is_not_for_names) {
            let error = Error::new(format!("`{name}` cannot be a component's name"));
            diagnostics.push(entry.key.report(error.help("use letters, digits, `_` and `-`; no dots or brackets")));
        }
        let mut settings = Repair::new(entry.node.clone(), entry.key.clone());
        let found = find_type(&mut settings, registry, diagnostics);
        let decoded = found.and_then(|(_, kind)| settings.decode(kind.decode?, || kind.example_node(), diagnostics));
        Self { settings, kind: found.map(|(name, _)| name), decoded }
    }

    /// Shows a mistake that the component found in a setting, unless it follows from a mended one.
    pub fn report(&self, setting: &str, error: Error) -> Option<Diagnostic> {
        let Repair { node, name, mended } = &self.settings;
        let follows = |key: &str| {
            self.settings.was_mended(key)
                || mended.iter().any(|path| error.message().contains(&format!("`{}`", path[0])))
        };
        if follows(setting.split('.').next().unwrap_or_default()) {
            return None;
        }
        let mut found = None;
        let mut rest = setting;
        // A key may itself hold dots, as the name of a signal's column does.
        while let Some((child, after)) =
            splits(rest).find_map(|(key, after)| Some((found.unwrap_or(node).get(key)?, after)))
        {
            (found, rest) = (Some(child), after);
        }
        Some(match found {
            Some(node) => node.report(error),
            None => name.report(error),
        })
    }
}

fn splits(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let dots = path.match_indices('.').map(|(index, _)| (&path[..index], &path[index + 1..]));
    dots.chain([(path, "")]).filter(|(key, _)| !key.is_empty())
}

/// Takes `type` out of the settings. A misspelt type or key is taken as the one that was meant.
fn find_type(
    settings: &mut Repair,
    registry: &Registry,
    diagnostics: &mut Diagnostics,
) -> Option<(&'static str, ComponentType)> {
    let keys = || settings.node.entries().map(|(key, _)| key.as_str());
    let key = simbraid_engine::nearest("type", keys())
        .filter(|key| key.len() <= "type".len() + 1 && key.starts_with(['t', 'T']) && !["text", "time"].contains(key));
    let Some((key, entry)) = key.map(str::to_owned).and_then(|key| settings.node.map_mut()?.shift_remove_entry(&key))
    else {
        let types = registry.names().collect::<Vec<_>>().join(", ");
        diagnostics.push(
            settings
                .name
                .report(Error::new("a component is a map with a `type`").help(format!("the types are {types}"))),
        );
        return None;
    };
    if key != "type" {
        diagnostics.push(entry.key.report(Error::unknown("key", &key, ["type"])));
    }
    let written = entry.node.scalar_text().unwrap_or_default();
    if !registry.types.contains_key(written.as_str()) {
        diagnostics.push(entry.node.report(Error::unknown("type", &written, registry.names())));
    }
    let name = simbraid_engine::nearest(&written, registry.names())?;
    Some((name, registry.types[name]))
}
