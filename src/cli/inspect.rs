//! `simbraid inspect`: facts about a map, an FMU, a system of FMUs, a bus's database, a log of CAN or GPS, a table or a result folder.

mod fmu;

use std::path::Path;

use serde_json::{Value as Json, json};
use simbraid_engine::{Error, InputFile, Result};
use simbraid_fmu::package::Package;
use simbraid_fmu::ssp::System;
use simbraid_roads::{RoadMap, RoadMapConfig};
use simbraid_tables::Summary;

use crate::folder::{RECORD, draft_in, open_record};
use crate::{Diagnostics, Pipeline, Registry};

pub(super) fn inspect(path: &Path, as_json: bool, registry: &Registry) -> Result<String, Diagnostics> {
    let (facts, in_words): (_, fn(Json) -> Result<String>) = match path {
        _ if Package::is_at(path) => (fmu::model(&*Package::open(path)?), fmu::with_tables),
        _ if System::is_at(path) => (fmu::system(&System::read(path)?), fmu::with_tables),
        _ if is_pipeline(path) => (map(path, registry)?.facts(), as_yaml),
        _ => (facts(path)?, as_yaml),
    };
    Ok(if as_json { format!("{facts:#}\n") } else { in_words(facts)? })
}

fn as_yaml(facts: Json) -> Result<String> {
    serde_saphyr::to_string(&facts).map_err(Error::new)
}

/// The map in a file, or that of a pipeline.
pub(super) fn map(path: &Path, registry: &Registry) -> Result<RoadMap, Diagnostics> {
    if !is_pipeline(path) {
        return Ok(RoadMap::read(path)?);
    }
    let pipeline = Pipeline::load(path, &[], registry)?;
    let maps: Vec<&RoadMapConfig> = pipeline.plan().components().iter().filter_map(|one| one.settings()).collect();
    match maps[..] {
        [only] => Ok(only.load()?),
        _ => Err(Error::file(path, format!("`inspect` needs one `road-map`, and it has {}", maps.len()))
            .help("for the pipeline itself, use `check` or `graph`")
            .into()),
    }
}

fn is_pipeline(path: &Path) -> bool {
    let is_yaml =
        path.extension().is_some_and(|ending| ["yaml", "yml"].iter().any(|it| ending.eq_ignore_ascii_case(it)));
    !path.is_dir() && (is_yaml || crate::convert::is_convertible(path))
}

fn facts(path: &Path) -> Result<Json> {
    if path.is_dir() {
        return results(path);
    }
    InputFile::new(path).check_exists()?;
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "parquet" | "csv" => Ok(json!(Summary::of(path)?)),
        _ if simbraid_buses::can_inspect(path) => simbraid_buses::inspect(path),
        "nmea" | "nme" | "nma" | "log" | "gps" | "txt" | "ubx" => simbraid_gps::inspect(path),
        _ if path.ends_with(RECORD) => results(path.parent().unwrap_or(path)),
        _ => simbraid_roads::inspect(path),
    }
}

fn results(folder: &Path) -> Result<Json> {
    if !folder.join(RECORD).is_file() {
        let sweep = folder.join(crate::sweep_folder::TABLE);
        return match draft_in(folder).is_file() {
            true => Ok(
                json!({"status": "unfinished", "note": "the run is still going, or was killed; `.partial` files are incomplete"}),
            ),
            false if sweep.is_file() => facts(&sweep),
            false => Err(Error::file(folder, format!("it is not a result folder, since it has no `{RECORD}`"))),
        };
    }
    let record = open_record(folder)?;
    let keys = ["status", "error", "time", "version", "seed", "components", "expectations"];
    let mut facts: Json = keys.into_iter().filter_map(|key| Some((key, record.get(key)?.clone()))).collect();
    for name in record["files"].as_array().into_iter().flatten().filter_map(Json::as_str) {
        let table = Summary::of(&folder.join(name))?;
        let columns = table.columns.iter().map(|(name, column)| {
            (name, column.unit.as_ref().map_or(column.kind.clone(), |unit| format!("{}, {unit}", column.kind)))
        });
        facts["tables"][name] = json!({"rows": table.rows, "hash": table.hash, "columns": columns.collect::<Json>()});
    }
    Ok(facts)
}
