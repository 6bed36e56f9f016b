//! What the editor needs of the program: the schema, checks, and runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};

use serde::Deserialize;
use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Result, read_text};
use simbraid_viewer::{Fault, Outline, Ports, Project};

use crate::paths::relative;
use crate::pipeline::named_paths;
use crate::{Diagnostic, Diagnostics, Document, Registry};

const SIZE_LIMIT: u64 = 16 << 20;

/// A wish to run the file, and where to say whether it has begun.
pub(crate) type RunRequest = Sender<Result<()>>;

/// A pipeline file within its project's folder.
pub(crate) struct Editing {
    file: PathBuf,
    folder: PathBuf,
    /// What the file named when it was opened. That may lie anywhere.
    named: BTreeSet<PathBuf>,
    registry: Registry,
    runs: Sender<RunRequest>,
}

impl Editing {
    /// `folder` has no links in its path.
    pub fn new(file: &Path, folder: PathBuf, registry: &Registry) -> Result<(Self, Receiver<RunRequest>)> {
        let (text, (runs, requests), mut named) = (read_text(file, SIZE_LIMIT)?, mpsc::channel(), BTreeSet::new());
        let _ = named_paths(&text, file, |path| {
            named.insert(path.to_owned());
            Ok(())
        });
        Ok((Self { file: file.into(), folder, named, registry: registry.clone(), runs }, requests))
    }

    /// Any text may be meant as a path. It is none if it leads to no folder, or only to the root as `/s` does.
    fn admit(&self, path: &Path) -> Result<()> {
        let beside = || path.parent()?.canonicalize().ok().filter(|folder| folder.parent().is_some());
        match path.canonicalize().ok().or_else(beside) {
            Some(real) if !real.starts_with(&self.folder) && real.parent().is_some() && !self.named.contains(path) => {
                let error = Error::new(format!("`{}` is outside the project's folder", path.display()));
                Err(error.help("copy the file into it, or start `simbraid view` in a folder that holds both"))
            }
            _ => Ok(()),
        }
    }

    fn document(&self, text: &str) -> Result<Document, Diagnostics> {
        named_paths(text, &self.file, |path| self.admit(path))?;
        Document::parse(text, &self.file)
    }

    fn faults(&self, diagnostics: &Diagnostics) -> Vec<Fault> {
        let fault = |one: &Diagnostic| {
            let (own, other): (Vec<_>, Vec<_>) =
                one.place().into_iter().partition(|place| Path::new(place.0) == self.file);
            let elsewhere: String =
                other.iter().map(|(file, line, column)| format!("{file}:{line}:{column}: ")).collect();
            let place = own.first().map(|&(_, line, column)| (line, column));
            Fault { message: format!("{elsewhere}{}", one.message), help: one.help.clone(), place }
        };
        diagnostics.list().iter().map(fault).collect()
    }
}

impl Project for Editing {
    fn vocabulary(&self) -> Json {
        let examples: Json = self.registry.types.iter().map(|(name, kind)| (*name, kind.example)).collect();
        json!({"schema": serde_json::from_str::<Json>(&crate::schema::pipeline(&self.registry)).ok(), "examples": examples})
    }

    fn outline(&self, text: &str) -> Outline {
        let mut outline = Outline { components: json!({}), settings: json!({}), faults: Vec::new() };
        let checked = self.document(text).and_then(|document| {
            for (name, settings, interface) in document.outline(&self.registry) {
                let kind = settings["type"].as_str();
                outline.components[&name] =
                    simbraid_viewer::component(kind, &interface.unwrap_or_default(), Ports::All);
                outline.settings[&name] = settings;
            }
            match document.is_part() {
                true => document.check_part(&[], &self.registry),
                false => document.resolve(&[], &self.registry).map(drop),
            }
        });
        Outline { faults: checked.err().map(|diagnostics| self.faults(&diagnostics)).unwrap_or_default(), ..outline }
    }

    fn merged(&self, text: &str) -> Json {
        let Ok(document) = self.document(text) else { return Json::Null };
        let mut merged = Json::deserialize(&document.root).unwrap_or_default();
        for (name, settings, _) in document.outline(&self.registry) {
            if let Some(written) = merged.get_mut("components").and_then(|all| all.get_mut(&name)) {
                lead_from(self.file.parent().unwrap_or(Path::new("")), written, &settings);
            }
        }
        merged
    }

    fn run(&self) -> Result<()> {
        self.document(&read_text(&self.file, SIZE_LIMIT)?).map_err(Error::new)?;
        let (reply, outcome) = mpsc::channel();
        drop(self.runs.send(reply));
        outcome.recv().unwrap_or_else(|_| Err(Error::new("the program is ending")))
    }
}

/// Makes the paths that a base file in another folder has `written` lead from `folder`.
fn lead_from(folder: &Path, written: &mut Json, resolved: &Json) {
    match (written, resolved.as_str().map(Path::new)) {
        (Json::String(text), Some(file)) if file.is_file() && !text.contains('$') && file != folder.join(&text) => {
            *text = relative(file, folder).unwrap_or(text.clone());
        }
        (Json::Array(items), _) => items.iter_mut().zip(0..).for_each(|(it, at)| lead_from(folder, it, &resolved[at])),
        (Json::Object(map), _) => map.iter_mut().for_each(|(key, it)| lead_from(folder, it, &resolved[key])),
        _ => {}
    }
}
