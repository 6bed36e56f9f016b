//! Runs on machines that share no disk with the sweep. Whoever carries them handles only bytes: one bundle of the
//! inputs for each machine, an order for each run, and a parcel of results back.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Result, state};
use tempfile::TempDir;

use super::Session;
use super::job::{Ending, Job, files_in};
use super::runner::Runner;
use super::worker::{Task, in_one_line};
use crate::Registry;
use crate::folder::RECORD;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Files by their relative paths.
#[derive(Default, Serialize, Deserialize)]
struct Files(Vec<(PathBuf, Vec<u8>)>);

impl Files {
    fn read(paths: impl IntoIterator<Item = PathBuf>, name: impl Fn(&Path) -> PathBuf) -> Result<Self> {
        let read = |path: PathBuf| Ok((name(&path), fs::read(&path).map_err(|error| Error::file(&path, error))?));
        paths.into_iter().map(read).collect::<Result<_>>().map(Self)
    }

    fn write(&self, folder: &Path, is_durable: bool) -> Result<()> {
        self.0.iter().try_for_each(|(name, bytes)| {
            let path = folder.join(plain(name));
            let write = || -> io::Result<()> {
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                let mut file = File::create(&path)?;
                file.write_all(bytes)?;
                if is_durable { file.sync_all() } else { Ok(()) }
            };
            write().map_err(|error| Error::file(&path, error))
        })
    }
}

/// A path as a relative one that cannot lead out of a folder.
fn plain(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => _ = plain.pop(),
            _ => {}
        }
        plain
    })
}

/// Where a file lies in a bundle. Files keep their places among each other, so that imports are found.
fn in_bundle(path: &Path) -> PathBuf {
    plain(&std::path::absolute(path).unwrap_or_else(|_| path.into()))
}

impl Session {
    /// All files that the runs read, for [`Depot::new`].
    pub fn bundle(&self) -> Result<Vec<u8>> {
        state::encode(&(VERSION, Files::read(self.sweep.inputs.iter().cloned(), in_bundle)?))
    }

    /// The order for one run, for [`Depot::fill`].
    pub fn order(&self, run: usize) -> Result<Vec<u8>> {
        let job = self.sweep.job(run).map_err(|diagnostics| Error::new(in_one_line(&diagnostics)))?;
        serde_json::to_vec(&job.moved(&|path| in_bundle(Path::new(path)).display().to_string())).map_err(Error::new)
    }

    /// Stores the parcel that an order has brought.
    pub fn accept(&self, run: usize, parcel: &[u8]) {
        let unpack = |(ending, files): (Ending, Files)| {
            files.write(&self.store.workplace(&self.sweep.hash(run)), true).map(|()| ending)
        };
        self.conclude(
            run,
            state::decode(parcel).and_then(unpack).unwrap_or_else(|error| Ending::Failed(error.to_string())),
        );
    }

    /// Records that no parcel will come for a run.
    pub fn lose(&self, run: usize, cause: &str) {
        self.conclude(run, Ending::Crashed(cause.into()));
    }
}

/// A sweep's inputs on another machine, in a temporary folder. It fills any number of orders at once.
pub struct Depot {
    runner: Runner,
    inputs: TempDir,
}

impl Depot {
    /// Unpacks a [bundle](Session::bundle). `host` is as in [`SweepOptions`](super::SweepOptions).
    pub fn new(bundle: &[u8], host: Option<Vec<OsString>>, registry: &Registry) -> Result<Self> {
        let (version, files): (String, Files) = state::decode(bundle)?;
        if version != VERSION {
            return Err(Error::new(format!("the worker has Simbraid {VERSION}, and the sweep {version}")));
        }
        let inputs = scratch()?;
        files.write(inputs.path(), false)?;
        Ok(Self { runner: Runner::new(host, registry), inputs })
    }

    /// Makes a run on one thread, and gives the parcel for [`Session::accept`].
    pub fn fill(&self, order: &[u8]) -> Result<Vec<u8>> {
        let (root, results) = (self.inputs.path(), scratch()?);
        let job: Job = serde_json::from_slice(order).map_err(Error::new)?;
        let job = job.moved(&|path| root.join(path).display().to_string());
        let task = Task { job, folder: Some(results.path().into()), threads: NonZeroUsize::MIN };
        let mut ending = self.runner.perform(task, &AtomicBool::new(false));
        let relative = |path: &Path| path.strip_prefix(results.path()).unwrap_or(path).into();
        let mut files = Files::read(files_in(results.path())?, relative)?;
        // Without the root, a path is the one that the file has on the sweep's machine.
        let at_home = |text: &str| text.replace(&*root.to_string_lossy(), "");
        for (_, record) in files.0.iter_mut().filter(|(name, _)| name == Path::new(RECORD)) {
            *record = at_home(&String::from_utf8_lossy(record)).into();
        }
        if let Ending::Failed(cause) = &mut ending {
            *cause = at_home(cause);
        }
        state::encode(&(ending, files))
    }
}

fn scratch() -> Result<TempDir> {
    TempDir::with_prefix("simbraid-").map_err(|error| Error::file(&std::env::temp_dir(), error))
}
