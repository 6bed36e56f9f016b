//! Writes one table on a thread of its own. The file has its final name only once it is complete.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};
use polars_core::prelude::PolarsResult;
use polars_io::prelude::{CsvWriter, KeyValueMetadata, ParquetWriter, SerWriter};
use simbraid_engine::{Batch, Column, Error, Field, PARTIAL_SUFFIX, Result, Value};

use crate::frame::to_frame;
use crate::layout::{Format, Layout};
use crate::pages::write_row_group;
use simbraid_engine::sheet::formulas::guard;

/// Writes a whole table at once, as a logger would.
pub fn write_parquet(path: &Path, fields: Vec<Field>, rows: Batch) -> Result<()> {
    let mut writer = Writer::create(path, Layout::new(Format::Parquet, fields, None, None), true)?;
    writer.write(rows)?;
    writer.finish(path)
}

pub(crate) struct Writer {
    path: PathBuf,
    partial: PathBuf,
    batches: Option<Sender<Batch>>,
    thread: Option<JoinHandle<PolarsResult<()>>>,
}

/// Creates the file in which `path` is written until it is complete.
pub(crate) fn create_partial(path: &Path) -> Result<(File, PathBuf)> {
    if path.exists() {
        return Err(Error::file(path, "it exists already, and is not overwritten"));
    }
    let mut partial = path.as_os_str().to_owned();
    partial.push(PARTIAL_SUFFIX);
    let partial = PathBuf::from(partial);
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let file = folder.and_then(|()| File::create_new(&partial)).map_err(|error| Error::file(&partial, error))?;
    Ok((file, partial))
}

impl Writer {
    /// A CSV file without a `header` can be appended to an earlier one.
    pub fn create(path: &Path, layout: Layout, header: bool) -> Result<Self> {
        let (file, partial) = create_partial(path)?;
        // One batch waits while one is written, so a slow disk slows the run instead of filling memory.
        let (batches, received) = crossbeam_channel::bounded(1);
        let thread = std::thread::Builder::new().name("logger".into()).spawn(move || {
            let mut output = BufWriter::with_capacity(1 << 16, &file);
            match layout.format {
                Format::Parquet => stream_parquet(&mut output, layout, &received)?,
                Format::Csv => stream_csv(&mut output, &layout.fields, header, &received)?,
            }
            output.flush()?;
            Ok(file.sync_all()?)
        });
        Ok(Self { path: path.to_owned(), partial, batches: Some(batches), thread: Some(thread.map_err(Error::new)?) })
    }

    pub fn write(&mut self, batch: Batch) -> Result<()> {
        match self.batches.as_ref().map(|batches| batches.send(batch)) {
            Some(Ok(())) => Ok(()),
            // The thread hangs up only when it has failed.
            _ => self.join(),
        }
    }

    /// Completes the file, and gives it this name.
    pub fn finish(mut self, path: &Path) -> Result<()> {
        self.join()?;
        fs::rename(&self.partial, path).map_err(|error| Error::file(path, error))
    }

    fn join(&mut self) -> Result<()> {
        self.batches = None;
        let cause = match self.thread.take().map(JoinHandle::join) {
            Some(Ok(Ok(()))) => return Ok(()),
            // Polars reports a full disk as a file that is "out of specification".
            Some(Ok(Err(error))) => error.to_string().rsplit("IO error: ").next().unwrap_or_default().to_owned(),
            Some(Err(_)) | None => "its writer has stopped".into(),
        };
        Err(Error::file(&self.path, format!("it could not be written: {cause}")))
    }
}

fn stream_parquet(output: impl Write, layout: Layout, batches: &Receiver<Batch>) -> PolarsResult<()> {
    let Layout { fields, metadata, .. } = layout;
    let mut writer = ParquetWriter::new(output)
        .with_key_value_metadata(Some(KeyValueMetadata::from_static(metadata)))
        .batched(to_frame(&fields, Batch::new(&fields))?.schema())?;
    for batch in batches {
        write_row_group(&mut writer, batch)?;
    }
    writer.finish().map(drop)
}

fn stream_csv(output: impl Write, fields: &[Field], header: bool, batches: &Receiver<Batch>) -> PolarsResult<()> {
    let fields: Vec<Field> =
        fields.iter().map(|field| Field { name: guard(field.name.clone()), ..field.clone() }).collect();
    let frame = |batch: Batch| {
        let (len, columns) = (batch.len(), batch.into_columns().into_iter().map(for_csv).collect());
        to_frame(&fields, Batch::from_columns(len, columns).map_err(std::io::Error::other)?)
    };
    let mut writer =
        CsvWriter::new(output).include_header(header).n_threads(1).batched(frame(Batch::new(&fields))?.schema())?;
    for batch in batches {
        writer.write_batch(&frame(batch)?)?;
    }
    writer.finish()
}

fn for_csv(column: Column) -> Column {
    match column {
        Column::Text(texts) => Column::Text(texts.into_iter().map(guard).collect()),
        Column::Array(arrays) => {
            Column::Text(arrays.into_iter().map(|array| Value::Array(array).to_string().into()).collect())
        }
        other => other,
    }
}
