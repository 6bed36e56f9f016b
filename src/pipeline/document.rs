//! Reads a pipeline file, laid over the files that it extends.

use std::path::{Path, PathBuf};

use simbraid_engine::{Error, nearest, read_text};

use super::connections;
use super::tree::{Entry, Node, Source, Yaml};
use crate::conventions::VERSION;
use crate::convert::{check_exists, convert, is_convertible};
use crate::{Diagnostic, Diagnostics};

const SIZE_LIMIT: u64 = 16 << 20;
const EXTENDS_LIMIT: usize = 32;

/// A pipeline file as it is written, with what it extends. [`resolve`](Self::resolve) checks it.
#[derive(Clone)]
pub struct Document {
    /// The file itself, and then the files that it extends.
    pub(super) files: Vec<PathBuf>,
    pub(crate) root: Node,
    /// Mistakes that did not keep the rest from being read.
    pub(super) diagnostics: Diagnostics,
    /// Whether its parameters have been put in already.
    pub(super) is_resolved: bool,
}

impl Document {
    /// Reads a pipeline file, or another tool's file that can be [converted](crate::convert).
    pub fn read(path: &Path) -> Result<Self, Diagnostics> {
        check_exists(path)?;
        Self::parse(&text_of(path)?, path)
    }

    /// Reads a text as if it were the file at `path`, which need not exist.
    pub fn parse(text: &str, path: &Path) -> Result<Self, Diagnostics> {
        let (mut files, mut diagnostics) = (Vec::new(), Diagnostics::default());
        match load(text, path, &mut files, &mut diagnostics) {
            Ok(mut root) => {
                drop_nulls(&mut root);
                Ok(Self { files, root, diagnostics, is_resolved: false })
            }
            Err(fatal) => {
                diagnostics.push(fatal);
                Err(diagnostics)
            }
        }
    }

    /// A [resolved](crate::Pipeline::resolved) pipeline that came from `files`.
    pub(crate) fn from_resolved(resolved: &serde_json::Value, files: &[PathBuf]) -> Result<Self, Diagnostics> {
        let text = format!("{resolved:#}");
        let mut root =
            Node::parse(&text, &Source::new(format!("{} (resolved)", files[0].display()), Path::new(""), &text))?;
        drop_nulls(&mut root);
        Ok(Self { files: files.into(), root, diagnostics: Diagnostics::default(), is_resolved: true })
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.files[0]
    }

    /// Whether it is only a part for other pipelines: it has `inputs` or `outputs`, and no `duration`.
    pub fn is_part(&self) -> bool {
        self.root.get("duration").is_none() && ["inputs", "outputs"].iter().any(|key| self.root.get(key).is_some())
    }

    /// Whether a file is YAML of another kind, with none of a pipeline's own keys, even misspelt.
    pub(crate) fn is_foreign(path: &Path) -> bool {
        let Ok(text) = read_text(path, SIZE_LIMIT) else { return false };
        let keys = ["components", "connections", "extends"];
        let is_ours = |key: &String| {
            nearest(key, keys).is_some_and(|ours| ours.len().abs_diff(key.len()) <= 1 && key.starts_with(&ours[..1]))
        };
        match Node::parse(&text, &Source::new("", path, "")) {
            Ok(root) => !root.entries().any(|(key, _)| is_ours(&key.to_lowercase())),
            Err(_) => keys.iter().all(|key| !text.contains(key)),
        }
    }
}

fn text_of(path: &Path) -> Result<String, Diagnostics> {
    if is_convertible(path) { convert(path) } else { Ok(read_text(path, SIZE_LIMIT)?) }
}

fn load(text: &str, path: &Path, files: &mut Vec<PathBuf>, diagnostics: &mut Diagnostics) -> Result<Node, Diagnostic> {
    files.push(path.to_owned());
    let name = format!("{}{}", path.display(), if is_convertible(path) { " (converted)" } else { "" });
    let source = Source::new(name, path.parent().unwrap_or(Path::new("")), text);
    let mut root = Node::parse(text, &source)?;
    if root.map().is_none() {
        let error =
            Error::new("this is not a pipeline").help("a pipeline is a YAML map with `version: 1` and `components`");
        return Err(root.report(error));
    }
    check_version(&mut root, diagnostics)?;
    let Some(extends) = root.remove("extends").filter(|node| !node.is_null()) else { return Ok(root) };
    let base = extends.text().map(|base| extends.origin.resolve(base));
    let base = base.ok_or_else(|| extends.report(Error::new("`extends` takes the path of one pipeline file")))?;
    check_exists(&base).map_err(|error| extends.report(error))?;
    if files.len() > EXTENDS_LIMIT || files.iter().any(|file| file.canonicalize().ok() == base.canonicalize().ok()) {
        let chain: Vec<String> = files.iter().chain([&base]).map(|file| file.display().to_string()).collect();
        let error = format!(
            "these files extend each other in a circle, or more than {EXTENDS_LIMIT} deep: {}",
            chain.join(" -> ")
        );
        return Err(extends.report(Error::new(error)));
    }
    let text = text_of(&base).map_err(|more| {
        diagnostics.extend(more);
        extends.report(Error::new("the file that this extends cannot be read"))
    })?;
    let mut base = load(&text, &base, files, diagnostics)?;
    overlay(&mut base, root, diagnostics);
    Ok(base)
}

/// Nothing else in a newer file can be judged, so that alone is fatal.
fn check_version(root: &mut Node, diagnostics: &mut Diagnostics) -> Result<(), Diagnostic> {
    let help = format!("begin the file with `version: {VERSION}`");
    let Some(node) = root.remove("version") else {
        diagnostics.push(root.report(Error::new("the key `version` is missing").help(help)));
        return Ok(());
    };
    match node.scalar_text().and_then(|text| text.parse::<f64>().ok()) {
        Some(version) if version == VERSION as f64 => {}
        Some(version) if version > VERSION as f64 => {
            let error =
                Error::new(format!("the file has version {version}, and this Simbraid reads up to version {VERSION}"));
            return Err(node.report(error.help("use a newer Simbraid")));
        }
        _ => diagnostics.push(node.report(Error::new("this is not a version of the pipeline format").help(help))),
    }
    Ok(())
}

/// Maps merge, other values replace, and connections add to the base's.
pub(super) fn overlay(base: &mut Node, mut top: Node, diagnostics: &mut Diagnostics) {
    let mut removed = Vec::new();
    for (name, entry) in top.get("components").into_iter().flat_map(Node::entries) {
        let kind = |node: &Node| node.get("type").and_then(Node::scalar_text);
        let inherited = base.get("components").and_then(|components| components.get(name));
        if entry.node.is_null() && inherited.is_none() {
            let names = base.get("components").into_iter().flat_map(Node::entries).map(|(name, _)| name);
            diagnostics.push(entry.key.report(Error::unknown("component to remove", name, names)));
        } else if entry.node.is_null() {
            removed.push(name.clone());
        } else if kind(&entry.node).is_some_and(|own| inherited.and_then(kind) != Some(own)) {
            // Another type has other settings.
            base.get_mut("components").and_then(|components| components.remove(name));
        }
    }
    if let Some(Node { value: Yaml::List(inherited), .. }) = base.get_mut("connections") {
        let own: Vec<_> =
            top.get("connections").map_or(&[][..], Node::items).iter().filter_map(connections::ends).collect();
        let is_removed = |end: &String| removed.iter().any(|name| end.split('.').next() == Some(name));
        let stays = |(from, to): (String, String)| {
            let is_restated =
                own.iter().any(|ends| connections::same_end(&ends.0, &from) && connections::same_end(&ends.1, &to));
            !is_restated && !is_removed(&from) && !is_removed(&to)
        };
        inherited.retain(|connection| connections::ends(connection).is_none_or(stays));
        if let Some(Node { value: Yaml::List(own), .. }) = top.get_mut("connections") {
            own.splice(0..0, inherited.drain(..));
        }
    }
    // A section that is left empty changes nothing.
    if let Some(sections) = top.map_mut() {
        sections.retain(|key, entry| {
            !(entry.node.is_null() && matches!(key.as_str(), "parameters" | "components" | "connections"))
        });
    }
    base.origin = top.origin.clone();
    merge(base, top);
}

pub(super) fn merge(base: &mut Node, top: Node) {
    match (&mut base.value, top.value) {
        (Yaml::Map(inherited), Yaml::Map(own)) => {
            for (key, Entry { key: origin, node }) in own {
                match inherited.get_mut(&key) {
                    Some(entry) => merge(&mut entry.node, node),
                    None => _ = inherited.insert(key, Entry { key: origin, node }),
                }
            }
        }
        (_, value) => *base = Node { value, origin: top.origin },
    }
}

/// Whether these are the settings of a nested pipeline.
pub(super) fn is_nested(node: &Node) -> bool {
    node.get("type").and_then(Node::text) == Some(crate::pipeline::registry::NESTED)
}

/// A key without a value stands for its default, and so removes what a base file gave it. A
/// parameter may be null, to stand for that wherever it is used.
pub(super) fn drop_nulls(root: &mut Node) {
    fn drop_within(node: &mut Node) {
        // A nested pipeline's nulls have yet to remove what its file gives.
        let Some(map) = Some(node).filter(|node| !is_nested(node)).and_then(Node::map_mut) else { return };
        map.retain(|_, entry| !entry.node.is_null());
        map.values_mut().for_each(|entry| drop_within(&mut entry.node));
    }
    let Some(sections) = root.map_mut() else { return };
    sections.retain(|_, entry| !entry.node.is_null());
    sections.iter_mut().filter(|(key, _)| *key != "parameters").for_each(|(_, entry)| drop_within(&mut entry.node));
}
