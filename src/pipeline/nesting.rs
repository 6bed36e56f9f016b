//! `type: pipeline`: finds the tree of a nested pipeline, with its parameters put in and its overlay laid on.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use simbraid_engine::Error;

use super::document::{drop_nulls, overlay};
use super::format::NestedSettings;
use super::overrides::Handed;
use super::repair::Repair;
use super::tree::{Map, Node, Yaml};
use super::{Document, Override};
use crate::{Diagnostics, Registry};

const DEPTH_LIMIT: usize = 16;
/// Files that each hold many of the next would multiply without it.
const COUNT_LIMIT: usize = 10_000;

/// The keys of a file that count when it is nested.
const SECTIONS: [&str; 6] = ["components", "connections", "changes", "groups", "inputs", "outputs"];

/// What the reading of one pipeline carries into those nested in it.
pub(super) struct Nesting<'a> {
    pub registry: &'a Registry,
    /// Every file that was read.
    pub files: Vec<PathBuf>,
    /// The file of each pipeline that the present one is inside, if it has one, the outermost first.
    pub around: Vec<Option<PathBuf>>,
    pub count: usize,
    /// What stands for the first file that is nested, which need not be saved.
    pub first: Option<&'a Document>,
}

/// A nested pipeline before its sections are read.
pub(super) struct Opened {
    pub root: Node,
    pub per: Option<String>,
    pub folder: PathBuf,
    pub file: Option<PathBuf>,
    /// The overrides for those nested in it.
    pub handed: Handed,
}

impl Nesting<'_> {
    /// `overrides` are those from outside the file, without the component's name.
    pub fn open(
        &mut self,
        settings: &mut Repair,
        overrides: &[Override],
        diagnostics: &mut Diagnostics,
    ) -> Option<Opened> {
        settings.node.map_mut()?.retain(|_, entry| !entry.node.is_null());
        let NestedSettings { file, per, folder, components, .. } =
            settings.decode(|node| NestedSettings::deserialize(node), || None, diagnostics)?;
        self.count += 1;
        if self.count > COUNT_LIMIT || self.around.len() > DEPTH_LIMIT {
            let error =
                format!("more than {COUNT_LIMIT} pipelines are nested, or they lie more than {DEPTH_LIMIT} deep");
            diagnostics.push(Error::new(error));
            return None;
        }
        let (node, name) = (&settings.node, &settings.name);
        let given = node.get("parameters").into_iter().flat_map(Node::entries);
        let mut parameters: Vec<Override> =
            given.map(|(key, entry)| Override { key: key.clone(), entry: entry.clone() }).collect();
        let document = match (&file, node.get("file")) {
            (Some(file), Some(place)) => Some(self.read(file.path(), place, diagnostics)?),
            _ if components.is_empty() => {
                let error = Error::new("the key `file` is missing").help("add it, like `file: car.yaml`");
                (!settings.was_mended("file")).then(|| diagnostics.push(name.report(error)));
                return None;
            }
            _ => None,
        };
        let known =
            || document.iter().flat_map(|one| one.root.get("parameters")).flat_map(Node::entries).map(|it| it.0);
        let is_known = |one: &Override| known().any(|name| one.key.split('.').next() == Some(name));
        let (more, others): (Vec<_>, Vec<_>) =
            overrides.iter().cloned().partition(|one| is_known(one) || !one.key.contains('.'));
        parameters.extend(more);
        for unknown in parameters.extract_if(.., |one| !is_known(one)) {
            diagnostics.push(unknown.entry.key.report(Error::unknown("parameter", &unknown.key, known())));
        }
        let empty = || node.with(Yaml::Map(Map::new()));
        let mut root = document.as_ref().map_or_else(empty, |document| document.expand(&parameters, diagnostics).0);
        let mut top = node.clone();
        for tree in [&mut root, &mut top] {
            tree.map_mut()?.retain(|key, _| SECTIONS.contains(&key.as_str()));
        }
        overlay(&mut root, top, diagnostics);
        let mut handed = Handed::new();
        others.iter().for_each(|change| _ = change.apply(&mut root, &mut handed).map_err(|it| diagnostics.push(it)));
        drop_nulls(&mut root);
        let home = folder.map(|it| it.path().to_owned()).or_else(|| Some(file?.path().parent()?.to_owned()));
        let folder = super::or_here(&home.unwrap_or_else(|| name.resolve(""))).to_owned();
        Some(Opened { root, per, folder, file: document.map(|one| one.path().to_owned()), handed })
    }

    fn read(&mut self, path: &Path, place: &Node, diagnostics: &mut Diagnostics) -> Option<Document> {
        let document = self.first.take().cloned().map_or_else(|| Document::read(path), Ok).map_err(|all| {
            for one in all.list() {
                diagnostics.push(if one.place().is_some() {
                    one.clone()
                } else {
                    place.report(Error::new(&one.message))
                });
            }
        });
        let document = document.ok()?;
        let is_same =
            |file: &PathBuf| file.canonicalize().is_ok_and(|file| path.canonicalize().is_ok_and(|own| own == file));
        if let Some(first) = self.around.iter().position(|file| file.as_ref().is_some_and(is_same)) {
            let chain = self.around[first..].iter().flatten().map(PathBuf::as_path).chain([path]);
            let chain: Vec<String> = chain.map(|file| file.display().to_string()).collect();
            diagnostics.push(place.report(Error::new(format!("this file includes itself: {}", chain.join(" -> ")))));
            return None;
        }
        diagnostics.extend(document.diagnostics.clone());
        self.files.extend(document.files.iter().filter(|file| !self.files.contains(file)).cloned().collect::<Vec<_>>());
        Some(document)
    }
}
