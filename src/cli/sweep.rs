//! `simbraid sweep`, and the summary with which it ends.

use std::ffi::OsString;
use std::path::Path;

use super::{Exit, complain, say};
use crate::run::on_threads;
use crate::{Diagnostics, Document, Override, Registry, RunOptions, Sweep, SweepOptions};

pub(super) fn sweep(
    file: &Path,
    (overrides, registry): (&[Override], &Registry),
    RunOptions { out, overwrite, threads, progress, stop, resume, .. }: RunOptions,
    host: Option<Vec<OsString>>,
) -> Result<Exit, Diagnostics> {
    let document = Document::read(file)?;
    let sweep = on_threads(threads, || Sweep::plan(&document, overrides, registry, resume))??;
    super::warn(&document.resolve(overrides, registry)?);
    let report = sweep.run(&SweepOptions { out, overwrite, repeat: false, threads, progress, stop, host })?;
    report.errors().into_iter().for_each(|error| complain(&error.into()));
    let (folder, seconds) = (report.folder.display(), report.elapsed.as_secs_f64());
    say(&format!(
        "{} of {} runs passed; {} made in {seconds:.1} s\n\nResults in {folder}\n{FILES}",
        report.passed, report.planned, report.made
    ));
    if report.missing > 0 {
        say(&format!("To make the {} missing runs, run it again with `--out {folder}`\n", report.missing));
    }
    Ok(Exit::passing(report.passed == report.planned))
}

const FILES: &str = "  sweep.parquet    a row for each run
  summary.parquet  means with their 95% confidence intervals
  tables/          each logger's table, over all runs
";
