//! Other tools' files, as pipelines.

mod sumocfg;

use std::path::Path;

use serde_json::Value as Json;
use simbraid_engine::{Error, InputFile, Result};

use crate::Diagnostics;

type Converter = fn(&Path) -> Result<Json, Diagnostics>;

/// How each kind of file ends, and what turns it into a pipeline.
const CONVERTERS: [(&[&str], Converter); 1] = [(&[".sumocfg", ".sumocfg.gz", ".sumo.cfg"], sumocfg::convert)];

fn converter(path: &Path) -> Option<Converter> {
    let name = path.to_string_lossy().to_lowercase();
    CONVERTERS.iter().find(|(endings, _)| endings.iter().any(|ending| name.ends_with(ending))).map(|entry| entry.1)
}

pub(crate) fn is_convertible(path: &Path) -> bool {
    converter(path).is_some()
}

/// The pipeline, in YAML, that does what another tool's file says. Its paths are absolute, so it
/// may be saved anywhere.
pub fn convert(path: &Path) -> Result<String, Diagnostics> {
    InputFile::new(path).check_exists()?;
    let convert = converter(path).ok_or_else(|| {
        let endings: Vec<_> = CONVERTERS.iter().map(|(endings, _)| format!("`{}`", endings[0])).collect();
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
    let path = std::path::absolute(&path).map_err(|error| Error::file(&path, error))?;
    let text = path.to_str().ok_or_else(|| Error::file(&path, "its path is not Unicode"))?;
    // One `$` could begin a parameter.
    Ok(text.replace('$', "$$"))
}
