//! Finds every mistake in a config, not only the first: each is reported, mended and tried again.

use simbraid_engine::{Error, nearest};

use super::decode::{DecodeError, Fault};
use super::tree::{Node, Origin};
use crate::Diagnostics;

/// The most mistakes that are looked for in one config.
const MISTAKE_LIMIT: usize = 100;

/// A config's tree, mended as far as it takes to decode it.
pub(super) struct Repair {
    pub node: Node,
    /// Where a mistake of the whole is shown.
    pub name: Origin,
    /// The paths whose values were dropped or made up. What follows from those is not the user's fault.
    pub mended: Vec<Vec<String>>,
}

impl Repair {
    pub fn new(node: Node, name: Origin) -> Self {
        Self { node, name, mended: Vec::new() }
    }

    pub fn was_mended(&self, key: &str) -> bool {
        self.mended.iter().any(|path| path[0] == key)
    }

    /// `stand_ins` gives values for required keys that are missing or faulty.
    pub fn decode<T>(
        &mut self,
        decode: impl Fn(&Node) -> Result<T, DecodeError>,
        stand_ins: impl Fn() -> Option<Node>,
        diagnostics: &mut Diagnostics,
    ) -> Option<T> {
        for _ in 0..MISTAKE_LIMIT {
            let DecodeError { mut path, fault } = match decode(&self.node) {
                Ok(decoded) => return Some(decoded),
                Err(error) => error,
            };
            path.reverse();
            match fault {
                Fault::UnknownKey(key, valid) => self.unknown_key(path, key, valid, diagnostics)?,
                Fault::MissingKey(key) => self.missing_key(path, key, &stand_ins, diagnostics)?,
                Fault::Value(error) => {
                    diagnostics.push(self.at(&path)?.report(error));
                    self.drop_value(path)?;
                }
            }
        }
        None
    }

    fn at(&mut self, path: &[String]) -> Option<&mut Node> {
        path.iter().try_fold(&mut self.node, |node, key| node.get_mut(key))
    }

    fn drop_value(&mut self, path: Vec<String>) -> Option<()> {
        let (key, parent) = path.split_last()?;
        self.at(parent)?.remove(key)?;
        self.mended.push(path);
        Some(())
    }

    /// A misspelt key is taken as the one that was meant, so that its value is checked too.
    fn unknown_key(
        &mut self,
        mut path: Vec<String>,
        key: String,
        valid: &[&str],
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        let error = Error::unknown("key", &key, valid);
        let parent = self.at(&path)?;
        let Some((map, entry)) = parent.map_mut().and_then(|map| map.shift_remove(&key).map(|entry| (map, entry)))
        else {
            diagnostics.push(parent.report(error));
            return self.drop_value(path);
        };
        diagnostics.push(entry.key.report(error));
        match nearest(&key, valid.iter().copied()).filter(|meant| !map.contains_key(*meant)) {
            Some(meant) => _ = map.insert(meant.into(), entry),
            None => {
                path.push(key);
                self.mended.push(path);
            }
        }
        Some(())
    }

    fn missing_key(
        &mut self,
        path: Vec<String>,
        key: &str,
        stand_ins: impl Fn() -> Option<Node>,
        diagnostics: &mut Diagnostics,
    ) -> Option<()> {
        let full: Vec<String> = path.iter().cloned().chain([key.to_owned()]).collect();
        let stand_in = stand_ins().filter(|_| path.is_empty()).and_then(|example| example.map()?.get(key).cloned());
        if !self.mended.contains(&full) {
            let origin = if path.is_empty() { self.name.clone() } else { self.at(&path)?.origin.clone() };
            let error = Error::new(format!("the key `{key}` is missing"));
            diagnostics.push(origin.report(match stand_in.as_ref().and_then(|entry| entry.node.scalar_text()) {
                Some(example) => error.help(format!("add it, like `{key}: {example}`")),
                None => error,
            }));
        }
        let Some(stand_in) = stand_in else { return self.drop_value(path) };
        self.node.map_mut()?.insert(key.into(), stand_in);
        self.mended.push(full);
        Some(())
    }
}
