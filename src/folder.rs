//! The result folder, in which nothing is overwritten unasked and nothing partial looks complete.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use simbraid_engine::{Error, Result};
use simbraid_tables::PARTIAL_SUFFIX;

/// The record of a run. It is written last, so a folder without it is no finished run.
pub(crate) const RECORD: &str = "run.json";

/// Room that is set aside for the record's metrics and error, so that a full disk can be recorded.
const RECORD_RESERVE: usize = 64 << 10;

pub(crate) struct Folder {
    pub path: PathBuf,
    created: bool,
}

impl Folder {
    /// The folder `out`, or a new one under `results/`. Nothing in it is touched yet.
    pub fn claim(out: Option<&Path>, overwrite: bool, pipeline: &Path) -> Result<Self> {
        let Some(path) = out else { return Self::fresh(pipeline) };
        let created = match fs::read_dir(path).map(|mut entries| entries.next().is_some()) {
            Ok(true) if !overwrite => {
                let error = Error::new(format!("the folder `{}` is not empty", path.display()));
                return Err(error.help("choose another `--out`, or add `--overwrite` to replace the results in it"));
            }
            Ok(_) => false,
            Err(error) if error.kind() == ErrorKind::NotFound => true,
            Err(error) => return Err(Error::file(path, error)),
        };
        fs::create_dir_all(path).map_err(|error| Error::file(path, error))?;
        Ok(Self { path: path.into(), created })
    }

    fn fresh(pipeline: &Path) -> Result<Self> {
        let parent = Path::new("results");
        let stem = pipeline.file_stem().unwrap_or_default().to_string_lossy();
        let name = format!("{stem}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
        fs::create_dir_all(parent).map_err(|error| Error::file(parent, error))?;
        let mut path = parent.join(&name);
        for attempt in 2.. {
            match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    path = parent.join(format!("{name}-{attempt}"))
                }
                Err(error) => return Err(Error::file(&path, error)),
                Ok(()) => break,
            }
        }
        Ok(Self { path, created: true })
    }

    /// Removes an earlier run's results and the `files` that are about to be written. Other files stay.
    pub fn clear<'a>(&self, files: &[String], inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
        let read = |path| serde_json::from_slice::<serde_json::Value>(&fs::read(path).ok()?).ok();
        let records = [self.path.join(RECORD), self.draft()].map(read);
        let recorded = records.iter().flatten().filter_map(|record| record["files"].as_array()).flatten();
        let names = [RECORD]
            .into_iter()
            .chain(recorded.filter_map(|name| name.as_str()))
            .chain(files.iter().map(String::as_str));
        let names = names.filter(|name| Path::new(name).file_name().is_some_and(|own| own == *name));
        let doomed = names.flat_map(|name| [self.path.join(name), self.path.join(format!("{name}{PARTIAL_SUFFIX}"))]);
        let doomed: Vec<PathBuf> = doomed.filter(|path| path.symlink_metadata().is_ok()).collect();
        for input in inputs.filter(|_| !doomed.is_empty()) {
            if doomed.iter().any(|path| path.canonicalize().ok() == input.canonicalize().ok()) {
                let error =
                    Error::new(format!("overwriting would destroy `{}`, which this run reads", input.display()));
                return Err(error.help("choose another `--out`"));
            }
        }
        doomed.iter().try_for_each(|path| match fs::remove_file(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::file(path, error)),
            _ => Ok(()),
        })
    }

    fn draft(&self) -> PathBuf {
        self.path.join(format!("{RECORD}{PARTIAL_SUFFIX}"))
    }

    /// Marks the folder as in use, with what is known before the run.
    pub fn begin(&self, draft: &serde_json::Value) -> Result<()> {
        let text = format!("{draft:#}\n{}", " ".repeat(RECORD_RESERVE));
        let written = File::create_new(self.draft()).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|error| Error::file(&self.draft(), error))
    }

    /// Writes the record into the room that was set aside, and then gives it its name.
    pub fn finish(&self, record: &serde_json::Value) -> Result<()> {
        let text = format!("{record:#}\n");
        let write = || -> io::Result<()> {
            let mut file = OpenOptions::new().write(true).open(self.draft())?;
            file.write_all(text.as_bytes())?;
            file.set_len(text.len() as u64)?;
            file.sync_all()?;
            fs::rename(self.draft(), self.path.join(RECORD))
        };
        write().map_err(|error| Error::file(&self.path.join(RECORD), error))
    }
}

/// A run that never began leaves no empty folder behind.
impl Drop for Folder {
    fn drop(&mut self) {
        if self.created {
            // This fails, as it should, once anything is in it.
            let _ = fs::remove_dir(&self.path);
        }
    }
}
