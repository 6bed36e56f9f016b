//! Other tools' files, as pipelines.

mod fmu;
mod groovenet;
mod ssp;
mod sumocfg;

use std::path::Path;

use serde_json::Value as Json;
use simbraid_engine::{Error, InputFile, Result};
use simbraid_fmu::package::Package;
use simbraid_fmu::ssp::System;

use crate::Diagnostics;

type Converter = fn(&Path) -> Result<Json, Diagnostics>;

type Recogniser = fn(&Path) -> bool;

/// How each kind of file usually ends, how it is known, and what turns it into a pipeline.
const CONVERTERS: [(&str, Recogniser, Converter); 4] = [
    ("`.sumocfg`", sumocfg::is_at, sumocfg::convert),
    ("`.fmu`", Package::is_at, fmu::convert),
    ("`.ssp`, `.ssd`", System::is_at, ssp::convert),
    ("`.sim`", groovenet::is_at, groovenet::convert),
];

fn converter(path: &Path) -> Option<Converter> {
    CONVERTERS.iter().find(|(_, is_at, _)| is_at(path)).map(|entry| entry.2)
}

/// An error unless there is a file to read at a path. An FMU may be a folder, and may lie in an archive,
/// as a system may; their readers see to that.
pub(crate) fn check_exists(path: &Path) -> Result<()> {
    if Package::is_at(path) || System::is_at(path) { Ok(()) } else { InputFile::new(path).check_exists() }
}

pub(crate) fn is_convertible(path: &Path) -> bool {
    converter(path).is_some()
}

/// The pipeline, in YAML, that does what another tool's file says. Its paths are absolute, so it
/// may be saved anywhere.
pub fn convert(path: &Path) -> Result<String, Diagnostics> {
    check_exists(path)?;
    let convert = converter(path).ok_or_else(|| {
        let endings: Vec<_> = CONVERTERS.iter().map(|entry| entry.0).collect();
        Error::file(path, "it is not a kind of file that can be converted")
            .help(format!("those are {}", endings.join(", ")))
    })?;
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    Ok(serde_saphyr::to_string_with_options(&convert(path)?, options).map_err(Error::new)?)
}

/// A file that another names, as a pipeline anywhere would name it.
fn located(name: &str, named_in: &Path) -> Result<String> {
    let path = named_in.with_file_name("").join(name);
    InputFile::new(&path).check_exists()?;
    absolute(&path)
}

fn absolute(path: &Path) -> Result<String> {
    let path = std::path::absolute(path).map_err(|error| Error::file(path, error))?;
    path.to_str().map(literal).ok_or_else(|| Error::file(&path, "its path is not Unicode"))
}

/// A text as a pipeline spells it. One `$` could begin a parameter.
fn literal(text: &str) -> String {
    text.replace('$', "$$")
}
