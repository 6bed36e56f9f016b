//! Builds the FMUs of Simbraid's examples, tests and benchmarks from C source. `README.md` describes the models.

mod archive;
mod compiler;
mod description;
mod header;
mod model;
mod models;

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use model::{Model, Version};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Builds every FMU unless it is up to date, and returns their folder. Any number of processes may call this at once.
pub fn build() -> io::Result<PathBuf> {
    let folder = Path::new(ROOT).join("built");
    let work = work_folder();
    fs::create_dir_all(&work)?;
    let lock = File::create(work.join("lock"))?;
    lock.lock()?;

    let models = models::all();
    let samples = || models.iter().flat_map(|model| model.versions().map(move |version| (model, version)));
    let file = |model: &Model, version| folder.join(format!("{}.fmu", model.sample_name(version)));
    let (stamp, fingerprint) = (work.join("stamp"), fingerprint()?);
    if fs::read_to_string(&stamp).is_ok_and(|text| text == fingerprint)
        && samples().all(|(model, version)| file(model, version).exists())
    {
        return Ok(folder);
    }

    compiler::compile(&models, &work)?;
    for (model, version) in samples() {
        let library = compiler::library(model, version, &work);
        let unfinished = work.join("unfinished.fmu");
        archive::write(&unfinished, model, version, &description::write(model, version), &library)?;
        fs::rename(unfinished, file(model, version))?;
    }
    fs::write(stamp, fingerprint)?;
    Ok(folder)
}

/// The folder of the FMUs, for tests: it builds them if need be, and panics if that fails.
pub fn built() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| build().unwrap_or_else(|error| panic!("cannot build the sample FMUs: {error}")))
}

/// The file of a sample such as `ball-fmi3`, for tests.
pub fn sample(name: &str) -> PathBuf {
    built().join(format!("{name}.fmu"))
}

/// A changed copy of a sample, for tests. Its methods panic on a mistake.
///
/// ```no_run
/// # use simbraid_sample_fmus::Variant;
/// Variant::of("lag-fmi2").replace("canInterpolateInputs=\"true\"", "").write("holding.fmu");
/// ```
pub struct Variant {
    model: Model,
    version: Version,
    description: String,
    left_out: Vec<String>,
}

impl Variant {
    /// Starts from a sample such as `ball-fmi3`.
    pub fn of(name: &str) -> Self {
        for model in models::all() {
            let version = model.versions().find(|&version| model.sample_name(version) == name);
            if let Some(version) = version {
                return Self { description: description::write(&model, version), model, version, left_out: Vec::new() };
            }
        }
        panic!("there is no sample called {name}")
    }

    /// Replaces every `old` in the description. The FMU then refuses the use of a capability that this takes away.
    #[must_use]
    pub fn replace(mut self, old: &str, new: &str) -> Self {
        assert!(self.description.contains(old), "the description has no {old}");
        self.description = self.description.replace(old, new);
        self
    }

    /// Leaves a function out of the library.
    #[must_use]
    pub fn without_symbol(mut self, symbol: &str) -> Self {
        self.left_out.push(symbol.to_owned());
        self
    }

    /// Writes the FMU, and returns its path.
    pub fn write(&self, path: impl AsRef<Path>) -> PathBuf {
        built();
        let path = path.as_ref();
        self.try_write(path).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        path.to_owned()
    }

    fn try_write(&self, path: &Path) -> io::Result<()> {
        let (model, version, work) = (&self.model, self.version, work_folder());
        if self.left_out.is_empty() {
            return archive::write(path, model, version, &self.description, &compiler::library(model, version, &work));
        }
        let library = path.with_extension("library");
        compiler::link_without(model, version, &self.left_out, &work, &library)?;
        archive::write(path, model, version, &self.description, &library)?;
        fs::remove_file(library)
    }
}

fn work_folder() -> PathBuf {
    Path::new(ROOT).join("built/work")
}

/// A hash of the C source, and of the builder as it was compiled.
fn fingerprint() -> io::Result<String> {
    let mut hasher = DefaultHasher::new();
    for folder in ["kit", "models"] {
        let entries = fs::read_dir(Path::new(ROOT).join(folder))?;
        let mut files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        files.sort();
        for file in files {
            fs::read(file)?.hash(&mut hasher);
        }
    }
    for model in models::all() {
        (header::write(&model), model.resources).hash(&mut hasher);
        model.versions().for_each(|version| description::write(&model, version).hash(&mut hasher));
    }
    (include_str!("compiler.rs"), include_str!("archive.rs")).hash(&mut hasher);
    Ok(format!("{:016x}", hasher.finish()))
}
