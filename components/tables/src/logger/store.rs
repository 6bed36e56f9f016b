//! A logger's rows on their way to its file: buffered, written in batches, and sealed by checkpoints.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use simbraid_engine::{Batch, Error, Result, Sealed};

use crate::layout::{Format, Layout};
use crate::read::ParquetFile;
use crate::writer::{Writer, create_partial};

/// The values in one batch, and so in one Parquet row group: 2 MB of floats.
const BATCH_CELLS: usize = 1 << 18;

/// Even a very wide table gets row groups whose values outweigh their metadata.
const FEWEST_BATCH_ROWS: usize = 1024;

/// What a checkpoint keeps of a table.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Rows {
    sealed: Sealed,
    /// How many of the written rows are in those parts.
    sealed_rows: u64,
    written: u64,
    buffer: Batch,
}

pub(super) struct Store {
    path: PathBuf,
    layout: Layout,
    writer: Option<Writer>,
    rows: Rows,
    batch_rows: usize,
}

/// Each row group's metadata stays in memory until the footer is written, and weighs about as much as a
/// hundred buffered rows. Batches that grow by the root of what is written keep the sum of both least.
fn batch_rows(layout: &Layout, written: u64) -> usize {
    (BATCH_CELLS / layout.fields.len()).max(FEWEST_BATCH_ROWS).max((written as usize).saturating_mul(100).isqrt())
}

impl Store {
    pub fn new(path: PathBuf, layout: Layout) -> Self {
        let rows = Rows { buffer: Batch::new(&layout.fields), ..Rows::default() };
        Self { batch_rows: batch_rows(&layout, 0), path, layout, writer: None, rows }
    }

    pub fn open(&mut self) -> Result<()> {
        if self.writer.is_none() {
            self.writer = Some(Writer::create(&self.path, self.layout.clone(), self.rows.sealed.is_empty())?);
        }
        Ok(())
    }

    pub fn rows(&self) -> u64 {
        self.rows.written + self.rows.buffer.len() as u64
    }

    /// The buffer to append to. What is appended stays in it until this is next called.
    #[inline]
    pub fn buffer(&mut self) -> Result<&mut Batch> {
        if self.rows.buffer.len() >= self.batch_rows {
            self.flush()?;
        }
        Ok(&mut self.rows.buffer)
    }

    /// Drops the rows that were appended last.
    pub fn take_back(&mut self, rows: usize) {
        self.rows.buffer.truncate(self.rows.buffer.len().saturating_sub(rows));
    }

    fn flush(&mut self) -> Result<()> {
        let Some(writer) = self.writer.as_mut().filter(|_| !self.rows.buffer.is_empty()) else { return Ok(()) };
        self.rows.written += self.rows.buffer.len() as u64;
        self.batch_rows = batch_rows(&self.layout, self.rows.written);
        // The next will be about as long, and growing it would copy it several times.
        let next = Batch::with_capacity(&self.layout.fields, self.rows.buffer.len() / 8 * 9);
        writer.write(std::mem::replace(&mut self.rows.buffer, next))
    }

    /// Makes what is written so far a complete file of its own, since Parquet is unreadable without
    /// its footer.
    pub fn seal(&mut self) -> Result<&Rows> {
        if self.rows.written > self.rows.sealed_rows && self.seal_part()? {
            self.open()?;
        }
        Ok(&self.rows)
    }

    fn seal_part(&mut self) -> Result<bool> {
        let Some(writer) = self.writer.take() else { return Ok(false) };
        self.rows.sealed_rows = self.rows.written;
        writer.finish(&self.rows.sealed.add(&self.path)).map(|()| true)
    }

    pub fn resume(&mut self, rows: Rows) -> Result<()> {
        rows.sealed.check(&self.path)?;
        (self.batch_rows, self.rows) = (batch_rows(&self.layout, rows.written), rows);
        self.open()
    }

    pub fn close(&mut self) -> Result<()> {
        self.flush()?;
        if self.rows.sealed.is_empty() {
            return self.writer.take().map_or(Ok(()), |writer| writer.finish(&self.path));
        }
        self.seal_part()?;
        match self.layout.format {
            Format::Parquet => self.join_parquet()?,
            Format::Csv => {
                let (file, partial) = create_partial(&self.path)?;
                self.join_csv(file, &partial).map_err(|error| Error::file(&self.path, error))?;
            }
        }
        self.rows.sealed.remove(&self.path).map_err(|error| Error::file(&self.path, error))
    }

    fn join_parquet(&self) -> Result<()> {
        let mut writer = Writer::create(&self.path, self.layout.clone(), true)?;
        for part in self.rows.sealed.parts(&self.path) {
            ParquetFile::open(&part)?.batches().try_for_each(|batch| writer.write(batch?))?;
        }
        writer.finish(&self.path)
    }

    fn join_csv(&self, mut file: File, partial: &Path) -> io::Result<()> {
        for part in self.rows.sealed.parts(&self.path) {
            io::copy(&mut File::open(part)?, &mut file)?;
        }
        file.sync_all()?;
        fs::rename(partial, &self.path)
    }
}
