//! A run's specification: all that its results depend on, in a form that another process can run.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Result, Span};
use simbraid_fmu::package::Package;

use crate::hash::{Hashes, hash_of, hash_of_file};
use crate::{Checkpoint, Pipeline};

/// The keys of a resolved pipeline that no result depends on. Parameters have been put in where they are used.
const INERT: [&str; 3] = ["folder", "parameters", "snapshot"];

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Job {
    /// The pipeline's file, which is not read.
    pub path: PathBuf,
    /// As `run.json` has it.
    pub pipeline: Json,
    /// The files that its components read.
    pub inputs: Hashes,
    pub resume: Option<PathBuf>,
    pub timeout: Option<Span>,
    /// The same for all jobs that use the same maps.
    pub resources: String,
}

/// How a job has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Ending {
    Finished,
    Interrupted,
    Failed(String),
    Crashed(String),
    TimedOut(Span),
}

impl Job {
    pub fn of(pipeline: &Pipeline, resume: Option<&Checkpoint>, timeout: Option<Span>) -> Result<Self> {
        let resolved = pipeline.resolved();
        let providers = pipeline.plan().every_component().into_iter().filter(|one| one.interface.provides.is_some());
        let resources: Json = providers.filter_map(|one| setting(&resolved, &one.path)).cloned().collect();
        let mut inputs = Hashes::new();
        for file in pipeline.plan().files() {
            // An unpacked FMU declares only its description.
            let is_unpacked = file.extension().is_some_and(|ending| ending == "xml") && Package::is_at(file);
            let whole = file.parent().filter(|folder| is_unpacked && *folder != Path::new(""));
            for path in files_in(whole.unwrap_or(file))? {
                inputs.insert(path.display().to_string(), hash_of_file(&path)?);
            }
        }
        let (path, resume) = (pipeline.path().into(), resume.map(|resume| resume.path().into()));
        Ok(Self { path, pipeline: resolved, inputs, resume, timeout, resources: short_hash(&resources) })
    }

    /// The hash of all but the seed. It stays the same when the project's folder is moved.
    pub fn digest(&self, resume: Option<&Checkpoint>) -> String {
        let named = |path: &str| {
            let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
            let within = self.inputs.iter().filter(|(file, _)| is_related(file, path));
            format!("{name} {:?}", within.map(|(_, hash)| hash).collect::<Vec<_>>())
        };
        let mut pipeline = self.pipeline.clone();
        self.replace_paths(&mut pipeline["components"], &named);
        INERT.into_iter().chain(["seed"]).for_each(|key| pipeline[key] = Json::Null);
        let mut inputs: Vec<String> = self.inputs.keys().map(|path| named(path)).collect();
        inputs.sort();
        let resume = resume.map(|resume| (resume.hash(), resume.time()));
        short_hash(&json!([env!("CARGO_PKG_VERSION"), pipeline, inputs, resume]))
    }

    /// The same job, with every file at another place.
    pub fn moved(&self, place: &dyn Fn(&str) -> String) -> Self {
        let path = |path: &PathBuf| PathBuf::from(place(&path.to_string_lossy()));
        let mut moved = Self {
            path: path(&self.path),
            inputs: self.inputs.iter().map(|(path, hash)| (place(path), hash.clone())).collect(),
            resume: self.resume.as_ref().map(path),
            ..self.clone()
        };
        self.replace_paths(&mut moved.pipeline["components"], place);
        if let Some(Json::String(folder)) = moved.pipeline.get_mut("folder") {
            *folder = place(folder);
        }
        moved
    }

    /// Replaces each text that names an input. Only a `file` can be a folder, or lie within an archive.
    fn replace_paths(&self, value: &mut Json, replace: &dyn Fn(&str) -> String) {
        match value {
            Json::String(text) if self.inputs.contains_key(text) => *text = replace(text),
            Json::Array(items) => items.iter_mut().for_each(|item| self.replace_paths(item, replace)),
            Json::Object(entries) => {
                for (key, value) in entries {
                    match value {
                        Json::String(text) if key == "file" && self.inputs.keys().any(|one| is_related(one, text)) => {
                            *text = replace(text);
                        }
                        Json::String(text) if key == "folder" => *text = replace(text),
                        value => self.replace_paths(value, replace),
                    }
                }
            }
            _ => {}
        }
    }

    /// An error unless each input is still what it was.
    pub fn check_inputs(&self) -> Result<()> {
        self.inputs.iter().try_for_each(|(path, hash)| match hash_of_file(Path::new(path))? == *hash {
            true => Ok(()),
            false => Err(changed(Path::new(path))),
        })
    }
}

pub(super) fn changed(path: &Path) -> Error {
    Error::file(path, "it, or a file that it names, has changed since the sweep began")
}

/// 128 bits, in hexadecimal digits.
pub(super) fn short_hash(value: &Json) -> String {
    let hash = hash_of(value.to_string().as_bytes());
    hash[hash.len() - 32..].into()
}

fn is_related(file: &str, path: &str) -> bool {
    !path.is_empty() && (Path::new(file).starts_with(path) || Path::new(path).starts_with(file))
}

/// A file itself, or all that are below a folder.
pub(super) fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(path.is_file().then(|| path.to_owned()).into_iter().collect());
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path).map_err(|error| Error::file(path, error))? {
        files.extend(files_in(&entry.map_err(|error| Error::file(path, error))?.path())?);
    }
    Ok(files)
}

/// What a key that `--set` takes, or a component's path, names in a resolved pipeline.
pub(super) fn setting<'a>(pipeline: &'a Json, key: &str) -> Option<&'a Json> {
    key.split('.').try_fold(pipeline, |scope, name| {
        [&scope["parameters"], &scope["components"], scope].into_iter().find_map(|within| within.get(name))
    })
}
