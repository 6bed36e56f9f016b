//! One simulated day of a pipeline, counted as the real counts were.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value as Json, json};
use simbraid_engine::sheet::Sheet;
use simbraid_engine::{Error, Result};
use simbraid_traffic::trip_sheet::each_row;

use super::counts::Hourly;
use crate::{Diagnostics, Document, Pipeline, Registry, RunOptions};

/// The logger that a trial adds.
const LOGGER: &str = "counted for calibration";
/// The vehicles that count when there is no detector. A bus's trips are only from stop to stop.
const COUNTED: [&str; 3] = ["car", "taxi", "truck"];

/// A pipeline without its results, and with a logger for the counts.
pub(super) struct Trial<'a> {
    pipeline: &'a Pipeline,
    file: Json,
    pub(super) population: String,
    at_detectors: bool,
}

impl<'a> Trial<'a> {
    /// The `detectors` are those that the counts name, or one empty name.
    pub(super) fn new(pipeline: &'a Pipeline, detectors: &BTreeSet<&str>) -> Result<Self> {
        let of_type = |wanted: &'static str| {
            let paths = pipeline.plan().components().iter().map(|one| one.path.as_str());
            paths.filter(move |path| pipeline.type_of(path) == Some(wanted))
        };
        let [population] = of_type("population").collect::<Vec<_>>()[..] else {
            return Err(Error::file(pipeline.path(), "to be calibrated, a pipeline needs exactly one `population`"));
        };
        let (mut file, at_detectors) = (pipeline.resolved(), !detectors.contains(""));
        let mut sources = BTreeSet::from_iter((!at_detectors).then(|| format!("{population}.trips")));
        for detector in detectors.iter().filter(|_| at_detectors) {
            let loops =
                |traffic: &str| file["components"][traffic]["detectors"].as_object().cloned().unwrap_or_default();
            let unknown = || {
                Error::unknown(
                    "detector",
                    detector,
                    of_type("traffic").flat_map(|one| loops(one).into_iter().map(|it| it.0)),
                )
            };
            let traffic =
                of_type("traffic").find(|traffic| loops(traffic).contains_key(*detector)).ok_or_else(unknown)?;
            file["components"][traffic]["interval"] = "1min".into();
            sources.insert(format!("{traffic}.detectors"));
        }
        let is_logger = |name: &str| pipeline.type_of(name) == Some("logger");
        if let Some(components) = file["components"].as_object_mut() {
            components.retain(|name, _| !is_logger(name));
            let columns: &[&str] = if at_detectors { &["detector", "count"] } else { &["type"] };
            components.insert(LOGGER.into(), json!({"type": "logger", "format": "csv", "columns": columns}));
        }
        if let Some(connections) = file["connections"].as_array_mut() {
            let target =
                |one: &Json| one["to"].as_str().or_else(|| Some(one.as_str()?.split_once("->")?.1)).map(str::to_owned);
            connections.retain(|one| !target(one).is_some_and(|to| to.trim().split('.').next().is_some_and(is_logger)));
            connections.extend(sources.iter().map(|source| json!({"from": source, "to": LOGGER})));
        }
        (file["duration"], file["expect"], file["sweep"]) = ("24h".into(), Json::Null, Json::Null);
        Ok(Self { pipeline, file, population: population.into(), at_detectors })
    }

    /// Runs the day with these settings of the population.
    pub(super) fn count(
        &self,
        settings: &Json,
        registry: &Registry,
        options: &RunOptions,
    ) -> Result<Hourly, Diagnostics> {
        let mut file = self.file.clone();
        file["components"][&self.population] = settings.clone();
        let pipeline = Document::parse(&format!("{file:#}"), self.pipeline.path())?.resolve(&[], registry)?;
        let folder =
            tempfile::tempdir().map_err(|error| Error::new(format!("there is no temporary folder: {error}")))?;
        let report = crate::run(&pipeline, &RunOptions { out: Some(folder.path().into()), ..options.clone() })?;
        if !report.passed() {
            return Err(
                Error::new(format!("a day of the calibration did not finish: {}", report.faults().join("; "))).into()
            );
        }
        Ok(self.read(&folder.path().join(format!("{LOGGER}.csv")))?)
    }

    fn read(&self, path: &Path) -> Result<Hourly> {
        let (mut counts, hour) = (Hourly::new(), |seconds: f64| (seconds / 3600.0).floor().rem_euclid(24.0) as usize);
        let Some(sheet) = Sheet::read(path, |row| (row[0] == "time").then_some(1))? else { return Ok(counts) };
        each_row(&sheet, &[], |row| {
            if self.at_detectors {
                // A loop reports when its interval has ended.
                *counts.entry((row.text(1).into(), hour(row.number(0)? - 1e-3))).or_default() += row.number(2)?;
            } else if COUNTED.contains(&row.text(1)) {
                *counts.entry((String::new(), hour(row.number(0)?))).or_default() += 1.0;
            }
            Ok(())
        })?;
        Ok(counts)
    }
}
