//! A result file that is no table, such as a recording.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Ends the name of a file that is still being written, or was never completed.
pub const PARTIAL_SUFFIX: &str = ".partial";

/// The complete parts, beside a result file, that hold in order what was written to it up to the last
/// checkpoint. They never change, and are removed once they have been joined.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sealed(u32);

impl Sealed {
    /// The extension of a part.
    pub const EXTENSION: &str = "sealed";

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The parts of the file at `path`.
    pub fn parts(self, path: &Path) -> impl Iterator<Item = PathBuf> {
        (1..=self.0).map(|number| Self::part(path, number))
    }

    fn part(path: &Path, number: u32) -> PathBuf {
        path.with_added_extension(format!("{number}.{}", Self::EXTENSION))
    }

    /// Counts one more part, and gives its path.
    pub fn add(&mut self, path: &Path) -> PathBuf {
        self.0 += 1;
        Self::part(path, self.0)
    }

    /// Checks that the parts are there.
    pub fn check(self, path: &Path) -> Result<()> {
        let missing = self.parts(path).find(|part| !part.is_file());
        missing.map_or(Ok(()), |part| Err(Error::file(&part, "the checkpoint needs this file, and it is gone")))
    }

    /// Removes the parts.
    pub fn remove(self, path: &Path) -> io::Result<()> {
        self.parts(path).try_for_each(fs::remove_file)
    }
}

/// A file that a component [attaches](crate::Interface::attaches) to the results, and only appends
/// to. It gets its name when it is closed.
pub struct Attachment {
    path: PathBuf,
    file: Option<BufWriter<File>>,
    sealed: Sealed,
}

impl Attachment {
    /// Touches no file yet.
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, sealed: Sealed::default() }
    }

    /// Begins the file, or goes on after the parts that [`seal`](Self::seal) gave.
    pub fn open(&mut self, sealed: Sealed) -> Result<()> {
        sealed.check(&self.path)?;
        self.sealed = sealed;
        self.attempt(|this| {
            this.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            this.file = Some(BufWriter::with_capacity(1 << 16, File::create(this.partial())?));
            Ok(())
        })
    }

    /// Appends bytes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.attempt(|this| this.file.as_mut().map_or(Ok(()), |file| file.write_all(bytes)))
    }

    /// Hands what is written to the system, so that it outlives a killed process.
    pub fn flush(&mut self) -> Result<()> {
        self.attempt(|this| this.file.as_mut().map_or(Ok(()), Write::flush))
    }

    /// Sets what is written so far aside for a checkpoint.
    pub fn seal(&mut self) -> Result<Sealed> {
        if self.file.is_some() {
            self.attempt(Self::seal_part)?;
            self.open(self.sealed)?;
        }
        Ok(self.sealed)
    }

    /// Completes the file, if it was opened.
    pub fn close(&mut self) -> Result<()> {
        if self.file.is_none() {
            return Ok(());
        }
        self.attempt(|this| {
            if !this.sealed.is_empty() {
                this.seal_part()?;
                let mut whole = BufWriter::new(File::create(this.partial())?);
                this.sealed
                    .parts(&this.path)
                    .try_for_each(|part| io::copy(&mut File::open(part)?, &mut whole).map(drop))?;
                this.file = Some(whole);
            }
            this.complete(&this.path.clone())?;
            this.sealed.remove(&this.path)
        })
    }

    fn seal_part(&mut self) -> io::Result<()> {
        let part = self.sealed.add(&self.path);
        self.complete(&part)
    }

    fn complete(&mut self, name: &Path) -> io::Result<()> {
        self.file.take().map_or(Ok(()), |file| file.into_inner()?.sync_all())?;
        fs::rename(self.partial(), name)
    }

    fn partial(&self) -> PathBuf {
        self.path.with_added_extension(&PARTIAL_SUFFIX[1..])
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        work(self).map_err(|error| Error::file(&self.path, error))
    }
}
