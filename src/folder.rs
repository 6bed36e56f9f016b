//! The result folder, in which nothing is overwritten unasked and nothing partial looks complete.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::Value as Json;
use simbraid_engine::{Error, PARTIAL_SUFFIX, Result};

use crate::checkpoint::{self, CHECKPOINTS};
use crate::report::RECORD_FORMAT;
use crate::{Checkpoint, sweep_folder};

/// The record of a run. It is written last, so a folder without it is no finished run.
pub(crate) const RECORD: &str = "run.json";

/// What `simbraid report` writes there. It goes with the results that it is of.
pub(crate) const REPORT: &str = "report.html";

/// Room that is set aside for the record's metrics and error, so that a full disk can be recorded.
const RECORD_RESERVE: usize = 64 << 10;

pub(crate) struct Folder {
    pub path: PathBuf,
    created: bool,
    /// The draft of the record, which is locked for as long as the run goes on.
    draft: Option<File>,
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
        Ok(Self { path: path.into(), created, draft: None })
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
        Ok(Self { path, created: true, draft: None })
    }

    /// Whether a folder holds a run that has reached its end.
    pub fn has_finished(path: &Path) -> bool {
        read_record(path.join(RECORD)).is_some_and(|record| record["status"] == "finished")
    }

    /// Removes the results of an earlier run or sweep, and the `files` that are about to be written.
    /// Other files stay. Nothing is removed if a run still writes here, or if one of `inputs` would go.
    /// If the run is to `resume` from one of the folder's checkpoints, that and the earlier ones stay too.
    pub fn clear<'a>(
        &self,
        files: &[String],
        inputs: impl Iterator<Item = &'a Path>,
        resume: Option<&'a Checkpoint>,
    ) -> Result<()> {
        let (doomed, swept) = (results_in(&self.path, files)?, sweep_folder::results_in(&self.path)?);
        let real: BTreeSet<PathBuf> = doomed.iter().chain(&swept).filter_map(|path| path.canonicalize().ok()).collect();
        let is_doomed = |path: PathBuf| path.ancestors().any(|one| real.contains(one));
        if let Some(input) =
            inputs.chain(resume.map(Checkpoint::path)).find(|input| input.canonicalize().is_ok_and(is_doomed))
        {
            let error = Error::new(format!("overwriting would destroy `{}`, which this run reads", input.display()));
            return Err(error.help("choose another `--out`"));
        }
        doomed.iter().try_for_each(|path| fs::remove_file(path).map_err(|error| Error::file(path, error)))?;
        let kept = resume.filter(|resume| resume.is_in(&self.path)).map(Checkpoint::time);
        for (_, path) in checkpoint::all_in(&self.path).iter().filter(|(time, _)| time.is_none() || *time > kept) {
            checkpoint::remove(path).map_err(|error| Error::file(path, error))?;
        }
        let _ = fs::remove_dir(self.path.join(CHECKPOINTS));
        sweep_folder::remove_results(&self.path, &swept)
    }

    /// Marks the folder as in use, with what is known before the run.
    pub fn begin(&mut self, draft: &Json) -> Result<()> {
        let (path, text) = (draft_in(&self.path), format!("{draft:#}\n{}", " ".repeat(RECORD_RESERVE)));
        let mut file = File::create_new(&path).map_err(|error| Error::file(&path, error))?;
        // Some network file systems have no locks, which is no reason to refuse a run.
        let _ = file.try_lock();
        file.write_all(text.as_bytes()).map_err(|error| Error::file(&path, error))?;
        self.draft = Some(file);
        Ok(())
    }

    /// Writes the record into the room that was set aside, and then gives it its name.
    pub fn finish(&mut self, record: &Json) -> Result<()> {
        let (path, text) = (self.path.join(RECORD), format!("{record:#}\n"));
        let write = |mut file: File| {
            file.rewind()?;
            file.write_all(text.as_bytes())?;
            file.set_len(text.len() as u64)?;
            file.sync_all()?;
            fs::rename(draft_in(&self.path), &path)
        };
        self.draft.take().map_or(Ok(()), write).map_err(|error| Error::file(&path, error))
    }
}

/// Where the record is while a run goes on, and after it was killed.
pub(crate) fn draft_in(folder: &Path) -> PathBuf {
    folder.join(format!("{RECORD}{PARTIAL_SUFFIX}"))
}

/// Those of a run's files and of `more` that exist, with the record first.
fn results_in(folder: &Path, more: &[String]) -> Result<Vec<PathBuf>> {
    if File::open(draft_in(folder)).is_ok_and(|draft| matches!(draft.try_lock_shared(), Err(TryLockError::WouldBlock)))
    {
        return Err(
            Error::file(folder, "another run is still writing here").help("wait for it, or choose another `--out`")
        );
    }
    let records = [folder.join(RECORD), draft_in(folder)].map(read_record);
    let ours = records.iter().flatten().filter(|record| record["format"].is_u64() && record["pipeline"].is_object());
    let lists = ours.flat_map(|record| ["files", "attachments"].map(|key| &record[key]));
    let recorded = lists.filter_map(Json::as_array).flatten().filter_map(Json::as_str);
    let names: IndexSet<&str> =
        [RECORD, REPORT].into_iter().chain(recorded).chain(more.iter().map(String::as_str)).collect();
    let names = names.into_iter().filter(|name| Path::new(name).file_name().is_some_and(|own| own == *name));
    let paths = names.flat_map(|name| [folder.join(name), folder.join(format!("{name}{PARTIAL_SUFFIX}"))]);
    Ok(paths.filter(|path| path.symlink_metadata().is_ok()).chain(checkpoint::parts_in(folder)).collect())
}

/// The record of a run that has ended.
pub(crate) fn open_record(folder: &Path) -> Result<Json> {
    const SIZE_LIMIT: u64 = 256 << 20;
    let path = folder.join(RECORD);
    if !path.is_file() {
        let unfinished = draft_in(folder).is_file().then_some("its run is still going, or was killed");
        return Err(Error::file(folder, unfinished.unwrap_or("it is not a result folder, since it has no `run.json`")));
    }
    let text = simbraid_engine::read_text(&path, SIZE_LIMIT)?;
    let record: Json = serde_json::from_str(&text).map_err(|error| Error::file(&path, error))?;
    if record["format"] != RECORD_FORMAT {
        let cause = format!("it has format {}, and this Simbraid reads {RECORD_FORMAT}", record["format"]);
        return Err(Error::file(&path, cause));
    }
    Ok(record)
}

fn read_record(path: PathBuf) -> Option<Json> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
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
