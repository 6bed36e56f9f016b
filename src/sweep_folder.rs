//! The names in a sweep's folder, and which of a folder's files are a sweep's.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use simbraid_engine::{Error, PARTIAL_SUFFIX, Result};

/// The version of the folder's layout.
pub(crate) const FORMAT: u64 = 1;

pub(crate) const MANIFEST: &str = "sweep.json";
pub(crate) const TABLE: &str = "sweep.parquet";
pub(crate) const SUMMARY: &str = "summary.parquet";
pub(crate) const FINISHED: &str = "runs";
pub(crate) const FAILED: &str = "failed";
pub(crate) const RUNNING: &str = "running";
pub(crate) const PARTITIONED: &str = "tables";
pub(crate) const PARTITION: &str = "run=";
pub(crate) const LOCK: &str = "lock";

/// Whether a folder holds a sweep that can be gone on with.
pub(crate) fn holds_sweep(folder: &Path) -> Result<bool> {
    match manifest_in(folder) {
        Some(manifest) if manifest["format"] != FORMAT => {
            let format = &manifest["format"];
            Err(Error::file(folder, format!("the sweep in it has format {format}, and this Simbraid reads {FORMAT}")))
        }
        manifest => Ok(manifest.is_some()),
    }
}

pub(crate) fn manifest_in(folder: &Path) -> Option<Json> {
    let manifest: Json = serde_json::from_slice(&fs::read(folder.join(MANIFEST)).ok()?).ok()?;
    (manifest["format"].is_u64() && manifest["keys"].is_array()).then_some(manifest)
}

/// The files and folders that a sweep has written into a folder, or an error if it is still going on.
pub(crate) fn results_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if manifest_in(folder).is_none() {
        return Ok(Vec::new());
    }
    let lock = folder.join(RUNNING).join(LOCK);
    if File::open(&lock).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock))) {
        return Err(in_use(folder));
    }
    let runs = [FINISHED, FAILED, RUNNING].into_iter().flat_map(|name| runs_in(&folder.join(name)));
    Ok(gathered_in(folder).into_iter().chain(runs).chain([lock, folder.join(MANIFEST)]).collect())
}

/// Removes some of a sweep's results, and the folders that this leaves empty.
pub(crate) fn remove_results(folder: &Path, results: &[PathBuf]) -> Result<()> {
    results.iter().try_for_each(|path| {
        remove(path).map_err(|error| Error::file(path, error))?;
        let _ = path.ancestors().skip(1).take_while(|parent| *parent != folder).try_for_each(fs::remove_dir);
        Ok(())
    })
}

pub(crate) fn gathered_in(folder: &Path) -> Vec<PathBuf> {
    let partitions = entries(&folder.join(PARTITIONED)).flat_map(|table| entries(&table));
    let tables = [TABLE, SUMMARY].into_iter().flat_map(|name| [name.to_owned(), format!("{name}{PARTIAL_SUFFIX}")]);
    let is_partition =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PARTITION));
    tables.map(|name| folder.join(name)).chain(partitions.filter(is_partition)).collect()
}

pub(crate) fn runs_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_hash = |name: &str| name.len() == 32 && name.bytes().all(|digit| digit.is_ascii_hexdigit());
    entries(folder).filter(move |path| path.file_stem().and_then(|name| name.to_str()).is_some_and(is_hash))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

pub(crate) fn in_use(folder: &Path) -> Error {
    Error::file(folder, "another sweep is still writing here").help("wait for it, or choose another `--out`")
}
