//! Joins the viewer to pipelines and runs.

mod editing;
mod live;
mod replay;

use std::path::Path;

use simbraid_engine::Result;
use simbraid_viewer::Shown;

use crate::folder::open_record;
use crate::hash::hash_of_file;
pub(crate) use editing::{Editing, RunRequest};
pub(crate) use live::{Live, Seating};

/// The results in a folder. `inputs` is a further folder in which to look for the run's map and CAN databases.
pub(crate) fn results(folder: &Path, inputs: Option<&Path>) -> Result<Shown> {
    Shown::open(folder, open_record(folder)?, inputs, hash_of_file)
}
