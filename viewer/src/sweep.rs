//! Opens a sweep's folder: its runs as a table, and each metric's means against the keys.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use simbraid_engine::{Column, Field, Result, Shape};

use crate::results::inside;
use crate::source::{Sample, Source};
use crate::{Shown, locked};

/// The source with a row for each metric and variant.
pub(crate) const SUMMARY: &str = "summary";

impl Shown {
    /// The sweep in `folder`, whose `sweep.json` is `manifest`.
    pub fn of_sweep(folder: &Path, manifest: Json) -> Result<Self> {
        let record =
            json!({"status": manifest["status"], "version": manifest["version"], "time": 0.0, "sweep": manifest});
        let sources = vec![timeless(folder, SUMMARY, "summary.parquet")?, timeless(folder, "runs", "sweep.parquet")?];
        Ok(Self { sources, ..Self::of_tables(folder, record, None)? })
    }

    /// The names of a sweep's keys, if this is one.
    pub(crate) fn keys(&self) -> Option<Vec<&str>> {
        Some(self.record["sweep"]["keys"].as_array()?.iter().filter_map(Json::as_str).collect())
    }
}

/// A whole table as one sample.
fn timeless(folder: &Path, name: &str, file: &str) -> Result<Arc<Source>> {
    let (fields, rows) = simbraid_tables::read_parquet(&inside(folder, file)?)?;
    let fields = [Field::float("time", "s")].into_iter().chain(fields).collect();
    let columns =
        [Column::Float(vec![0.0; rows.len()])].into_iter().chain(rows.into_columns()).map(Into::into).collect();
    let source = Source::new(name.into(), Shape::Table, fields, Vec::new());
    locked(&source.parts).push_back(Arc::new(Sample { start: 0.0, columns }));
    Ok(Arc::new(source))
}
