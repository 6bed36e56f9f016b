//! The temporary folders that FMUs are unpacked into.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, TryLockError};
use std::time::Duration;
use std::{fs, io, thread};

static LIVE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// A folder that only this user can enter, removed when it drops.
pub(super) struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let mut live = LIVE.lock().unwrap_or_else(PoisonError::into_inner);
        let path = builder.prefix("simbraid-fmu-").tempdir()?.keep();
        live.insert(path.clone());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
        LIVE.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
    }
}

/// Removes the folder of every unpacked FMU, for a process that is about to die. It gives up rather
/// than wait for a thread that may be the one that crashed.
pub fn remove_unpacked() {
    for _ in 0..100 {
        let live = match LIVE.try_lock() {
            Ok(live) => live,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => {
                thread::sleep(Duration::from_millis(1));
                continue;
            }
        };
        return live.iter().for_each(|folder| _ = fs::remove_dir_all(folder));
    }
}
