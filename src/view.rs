//! Joins the viewer to pipelines and runs.

mod editing;
mod live;
mod replay;

use std::path::Path;

use simbraid_engine::Result;
use simbraid_viewer::Shown;

use crate::folder::open_record;
use crate::hash::hash_of_file;
use crate::sweep_folder::{holds_sweep, manifest_in};
pub(crate) use editing::{Editing, RunRequest};
pub(crate) use live::{Live, Seating};

/// The results of a run or a sweep. `inputs` is a further folder in which to look for the run's map and CAN databases.
pub(crate) fn results(folder: &Path, inputs: Option<&Path>) -> Result<Shown> {
    if holds_sweep(folder)? {
        return Shown::of_sweep(folder, manifest_in(folder).unwrap_or_default());
    }
    Shown::open(folder, open_record(folder)?, inputs, hash_of_file)
}
