//! Paths that may lead through archives, as `system.ssp/resources/engine.fmu` does.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::SystemTime;

use simbraid_engine::{Error, InputFile, Result};

use crate::archive::Archive;
use crate::xml;

/// How many archives a path may lead through.
const MAX_NESTING: usize = 8;

static ARCHIVES: Cache<Archive> = Cache::new();

/// A file on disk, or one within it.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// The file on disk.
    pub file: PathBuf,
    /// The rest of the path, with `/` between its parts.
    pub inner: String,
}

/// What tells a place from any other, and from itself after a change.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    inner: String,
    file: PathBuf,
    size: u64,
    modified: Option<SystemTime>,
}

/// What has been read from places, for as long as someone holds it.
pub(crate) struct Cache<T>(Mutex<BTreeMap<Identity, Weak<T>>>);

impl<T> Cache<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// Threads that ask at once wait for one of them to `read`, which must not use this cache.
    pub fn get(&self, place: &Place, read: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let identity = place.identity().map_err(|error| Error::file(&place.file, error))?;
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(held) = known.get(&identity).and_then(Weak::upgrade) {
            return Ok(held);
        }
        let new = Arc::new(read()?);
        known.retain(|_, held| held.strong_count() > 0);
        known.insert(identity, Arc::downgrade(&new));
        Ok(new)
    }
}

impl Place {
    /// Finds the file on disk that a path names or leads through.
    pub fn find(path: &Path) -> Result<Self> {
        let Some(file) = path.ancestors().find(|file| file.exists()).filter(|file| file.is_file()) else {
            InputFile::new(path).check_exists()?;
            return Err(Error::file(path, "it is not a plain file"));
        };
        let mut parts = Vec::new();
        for part in path.components().skip(file.components().count()) {
            match part {
                Component::ParentDir if parts.pop().is_some() => {}
                Component::Normal(part) => parts.push(part.to_string_lossy()),
                _ => return Err(Error::file(path, "it leads out of its archive")),
            }
        }
        Ok(Self { file: file.to_owned(), inner: parts.join("/") })
    }

    fn identity(&self) -> std::io::Result<Identity> {
        let (file, facts) = (self.file.canonicalize()?, fs::metadata(&self.file)?);
        Ok(Identity { inner: self.inner.clone(), file, size: facts.len(), modified: facts.modified().ok() })
    }

    /// The archives that it lies in, from the outermost, and its name in the last. They stay open,
    /// and are not read again, while they are held.
    pub fn holders(&self) -> Result<(Vec<Arc<Archive>>, &str)> {
        if self.inner.is_empty() {
            return Ok((Vec::new(), ""));
        }
        let up_to = |end: usize| Self { file: self.file.clone(), inner: self.inner[..end].to_owned() };
        let (mut archives, mut rest) = (vec![ARCHIVES.get(&up_to(0), || Archive::open(&self.file))?], &*self.inner);
        while let Some(archive) = archives.last().filter(|archive| !archive.has_file(rest)) {
            let name = rest.match_indices('/').map(|(slash, _)| &rest[..slash]).find(|name| archive.has_file(name));
            let name = name.ok_or_else(|| archive.lacks(rest))?;
            if archives.len() >= MAX_NESTING {
                return Err(Error::file(&self.file, format!("archives nest deeper than the limit of {MAX_NESTING}")));
            }
            rest = &rest[name.len() + 1..];
            archives.push(ARCHIVES.get(&up_to(self.inner.len() - rest.len() - 1), || archive.open_inner(name))?);
        }
        Ok((archives, rest))
    }

    /// Opens it as an archive.
    pub fn archive(&self) -> Result<Archive> {
        let (holders, name) = self.holders()?;
        holders.last().map_or_else(|| Archive::open(&self.file), |holder| holder.open_inner(name))
    }

    /// Reads it as the bytes of an XML file.
    pub fn read(&self) -> Result<Vec<u8>> {
        let (holders, name) = self.holders()?;
        if let Some(holder) = holders.last() {
            return holder.read(name);
        }
        let mut bytes = Vec::new();
        let read = File::open(&self.file).and_then(|file| file.take(xml::MAX_BYTES + 1).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(|error| Error::file(&self.file, error))
    }
}
