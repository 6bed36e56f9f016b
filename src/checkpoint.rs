//! Checkpoints: folders that hold all that a run needs to go on.

mod branch;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use simbraid_engine::{Error, PARTIAL_SUFFIX, Result, Sealed, Time};

use crate::hash::{Hashes, hash_of, hash_of_file};

/// The version of a checkpoint's layout, and of the states within it.
const FORMAT: u64 = 1;

/// Where a result folder keeps its checkpoints.
pub(crate) const CHECKPOINTS: &str = "checkpoints";

/// The key under which a checkpoint's pipeline has the changes that were made by hand.
pub(crate) const ACTIONS: &str = "actions";
const MANIFEST: &str = "checkpoint.json";
const STATE: &str = "state.bin";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u64,
    /// Simbraid's version.
    version: String,
    /// Every instant before this has been run.
    time: Time,
    /// As `run.json` has them.
    pipeline: Json,
    inputs: Hashes,
    /// The other files in the folder.
    files: Hashes,
    /// The hash of all the above, which must agree with the state.
    seal: String,
}

impl Manifest {
    fn due_seal(&self) -> String {
        hash_of(json!([self.time, self.pipeline, self.inputs, self.files]).to_string().as_bytes())
    }
}

/// A saved run whose files are whole. Any number of runs can go on from it.
pub struct Checkpoint {
    path: PathBuf,
    manifest: Manifest,
    state: Vec<u8>,
}

impl Checkpoint {
    /// The changes that were made by hand while the saved run went on.
    pub(crate) fn actions(&self) -> impl Iterator<Item = &Json> {
        self.manifest.pipeline[ACTIONS].as_array().into_iter().flatten()
    }

    /// Opens a checkpoint, or the latest one of a result folder.
    pub fn open(path: &Path) -> Result<Self> {
        let path = if path.join(MANIFEST).exists() || path.join(STATE).exists() { path.into() } else { latest(path)? };
        let manifest = read_manifest(&path)?;
        for (name, hash) in manifest.files.iter().filter(|(name, _)| *name != STATE) {
            let is_part = Path::new(name).file_name().is_some_and(|own| own == name.as_str() && is_part(own.as_ref()));
            if !is_part || hash_of_file(&path.join(name)).map_err(|error| damaged(&path, error))? != *hash {
                return Err(damaged(&path, format!("`{name}` is not as it was written")));
            }
        }
        let state = fs::read(path.join(STATE)).map_err(|error| damaged(&path, format!("`{STATE}`: {error}")))?;
        if manifest.files.get(STATE) != Some(&hash_of(&state)) {
            return Err(damaged(&path, format!("`{STATE}` is not as it was written")));
        }
        Ok(Self { path, manifest, state })
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The time from which a run goes on: every earlier instant has been run.
    pub fn time(&self) -> Time {
        self.manifest.time
    }

    /// A hash of all that it holds.
    pub fn hash(&self) -> String {
        hash_of(format!("{:?}", self.manifest.files).as_bytes())
    }

    pub(crate) fn state(&self) -> &[u8] {
        &self.state
    }

    /// Whether it is one of a result folder's own.
    pub(crate) fn is_in(&self, results: &Path) -> bool {
        let own = self.path.canonicalize().ok();
        own.is_some_and(|own| own.parent() == results.join(CHECKPOINTS).canonicalize().ok().as_deref())
    }

    /// Puts what the run had written by then into a result folder, and gives the hashes of those parts.
    pub(crate) fn lay_out(&self, results: &Path) -> Result<Hashes> {
        let mut parts = self.manifest.files.clone();
        parts.remove(STATE);
        for name in parts.keys() {
            share(&self.path.join(name), &results.join(name))
                .map_err(|error| Error::file(&results.join(name), error))?;
        }
        Ok(parts)
    }
}

/// Writes the checkpoints of one run.
pub(crate) struct Saver {
    pub results: PathBuf,
    pub pipeline: Json,
    pub inputs: Hashes,
    /// The hashes of the sealed parts, which never change.
    pub parts: Hashes,
}

impl Saver {
    /// Writes a checkpoint, in place of any in that folder. The folder gets its name when it is complete.
    pub fn write(&mut self, path: &Path, time: Time, state: &[u8]) -> Result<()> {
        if path.read_dir().is_ok_and(|mut entries| entries.next().is_some()) && !path.join(MANIFEST).exists() {
            return Err(Error::file(path, "the folder is not empty, and is no checkpoint"));
        }
        let partial = path.with_added_extension(&PARTIAL_SUFFIX[1..]);
        let written = remove(&partial).and_then(|()| self.fill(&partial, time, state)).and_then(|()| {
            remove(path)?;
            fs::rename(&partial, path)?;
            // Not every system can open a folder.
            path.parent().and_then(|folder| File::open(folder).ok()).map_or(Ok(()), |folder| folder.sync_all())
        });
        written.map_err(|error| {
            let _ = remove(&partial);
            Error::file(path, format!("the checkpoint could not be written: {error}"))
        })
    }

    fn fill(&mut self, folder: &Path, time: Time, state: &[u8]) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let mut files = BTreeMap::from([(STATE.to_owned(), hash_of(state))]);
        for part in parts_in(&self.results) {
            let name = part.file_name().unwrap_or_default().to_string_lossy().into_owned();
            share(&part, &folder.join(&name))?;
            if !self.parts.contains_key(&name) {
                self.parts.insert(name.clone(), hash_of_file(&part).map_err(io::Error::other)?);
            }
            files.insert(name.clone(), self.parts[&name].clone());
        }
        let (version, pipeline, inputs) =
            (env!("CARGO_PKG_VERSION").into(), self.pipeline.clone(), self.inputs.clone());
        let manifest = Manifest { format: FORMAT, version, time, pipeline, inputs, files, seal: String::new() };
        let manifest = serde_json::to_vec_pretty(&Manifest { seal: manifest.due_seal(), ..manifest })?;
        [(STATE, state), (MANIFEST, &manifest)].into_iter().try_for_each(|(name, bytes)| {
            let mut file = File::create_new(folder.join(name))?;
            file.write_all(bytes).and_then(|()| file.sync_all())
        })
    }
}

/// Removes a checkpoint, which at once ceases to look like one.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let partial = match path.extension().is_some_and(|extension| extension == &PARTIAL_SUFFIX[1..]) {
        true => path.to_owned(),
        false => path.with_added_extension(format!("old{PARTIAL_SUFFIX}")),
    };
    match fs::rename(path, &partial).and_then(|()| fs::remove_dir_all(partial)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// The checkpoints of a result folder, each with its time unless it is incomplete or damaged.
pub(crate) fn all_in(results: &Path) -> Vec<(Option<Time>, PathBuf)> {
    let paths = fs::read_dir(results.join(CHECKPOINTS)).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_partial = |path: &Path| path.to_string_lossy().ends_with(PARTIAL_SUFFIX);
    let paths = paths.filter(|path| path.is_dir() && (is_partial(path) || path.join(MANIFEST).exists()));
    let time = |path: &Path| read_manifest(path).ok().filter(|_| !is_partial(path)).map(|manifest| manifest.time);
    let mut all: Vec<_> = paths.map(|path| (time(&path), path)).collect();
    all.sort();
    all
}

/// The sealed parts in a result folder.
pub(crate) fn parts_in(results: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(results).into_iter().flatten().flatten().map(|entry| entry.path()).filter(|path| is_part(path))
}

fn is_part(path: &Path) -> bool {
    let number = path.file_stem().and_then(|stem| Path::new(stem).extension()?.to_str()?.parse::<u32>().ok());
    number.is_some() && path.extension().is_some_and(|extension| extension == Sealed::EXTENSION)
}

/// A link takes no room. Not every file system has them, and none links to another.
fn share(file: &Path, name: &Path) -> io::Result<()> {
    fs::hard_link(file, name).or_else(|_| fs::copy(file, name).and_then(|_| File::open(name)?.sync_all()))
}

fn latest(results: &Path) -> Result<PathBuf> {
    fs::metadata(results).map_err(|error| Error::file(results, error))?;
    let mut all = all_in(results);
    all.retain(|(_, path)| !path.to_string_lossy().ends_with(PARTIAL_SUFFIX));
    // One that cannot be read may be the latest, so it is the one to be refused.
    let chosen = all.first().filter(|(time, _)| time.is_none()).or(all.last());
    chosen.map(|(_, path)| path.clone()).ok_or_else(|| {
        Error::file(results, "this is no checkpoint, and no result folder that has one")
            .help("a run saves them with `--checkpoint-every` or `--checkpoint-at`, and when it is stopped")
    })
}

fn read_manifest(path: &Path) -> Result<Manifest> {
    let about = |error: &dyn std::fmt::Display| damaged(path, format!("`{MANIFEST}`: {error}"));
    let bytes = fs::read(path.join(MANIFEST)).map_err(|error| about(&error))?;
    let json: Json = serde_json::from_slice(&bytes).map_err(|error| about(&error))?;
    match json["format"].as_u64() {
        Some(other) if other != FORMAT => {
            Err(Error::file(path, format!("the checkpoint has format {other}, and this Simbraid reads {FORMAT}")))
        }
        _ => Some(serde_json::from_value::<Manifest>(json).map_err(|error| about(&error))?)
            .filter(|manifest| manifest.seal == manifest.due_seal())
            .ok_or_else(|| damaged(path, format!("`{MANIFEST}` is not as it was written"))),
    }
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("the checkpoint is damaged: {cause}")).help("name another checkpoint's folder")
}
