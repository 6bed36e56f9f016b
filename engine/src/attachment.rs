//! A result file that is no table, such as a recording.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Ends the name of a file that is still being written, or was never completed.
pub const PARTIAL_SUFFIX: &str = ".partial";

/// A file that a component [attaches](crate::Interface::attaches) to the results, and only appends
/// to. It gets its name when it is closed.
pub struct Attachment {
    path: PathBuf,
    file: Option<BufWriter<File>>,
    /// The files that hold, in order, what was written up to the last checkpoint.
    sealed: Vec<PathBuf>,
}

impl Attachment {
    /// Touches no file yet.
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, sealed: Vec::new() }
    }

    /// Begins the file, or goes on after the parts that [`seal`](Self::seal) gave.
    pub fn open(&mut self, sealed: Vec<PathBuf>) -> Result<()> {
        if let Some(missing) = sealed.iter().find(|part| !part.is_file()) {
            return Err(Error::file(missing, "the checkpoint needs this file, and it is gone"));
        }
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

    /// Sets what is written so far aside for a checkpoint, and gives all such parts. They outlive the run.
    pub fn seal(&mut self) -> Result<Vec<PathBuf>> {
        if self.file.is_some() {
            self.attempt(Self::seal_part)?;
            self.open(self.sealed.clone())?;
        }
        Ok(self.sealed.clone())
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
                this.sealed.iter().try_for_each(|part| io::copy(&mut File::open(part)?, &mut whole).map(drop))?;
                this.sealed.pop().map_or(Ok(()), fs::remove_file)?;
                this.file = Some(whole);
            }
            this.complete(&this.path.clone())
        })
    }

    fn seal_part(&mut self) -> io::Result<()> {
        let named = |number: usize| self.path.with_added_extension(format!("{number}.sealed"));
        let part = (1..).map(named).find(|part| !part.exists()).unwrap_or_default();
        self.complete(&part)?;
        self.sealed.push(std::path::absolute(part)?);
        Ok(())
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
