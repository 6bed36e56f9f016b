//! An FMU's default experiment as a pipeline.

use std::path::Path;

use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Time};
use simbraid_fmu::description::{Causality, Description, Type, Variability, Variable};
use simbraid_fmu::package::Package;
use simbraid_fmu::schedule::{Schedule, exact_step};

use super::{absolute, literal};
use crate::Diagnostics;
use crate::conventions::VERSION;

/// The most rows of an experiment that states no step.
const MOST_SAMPLES: f64 = 1e6;
/// The name of the logger.
pub(super) const SIGNALS: &str = "signals";

pub(super) fn convert(path: &Path) -> Result<Json, Diagnostics> {
    let package = Package::open(path)?;
    let model = &package.description;
    let in_file = |error: Error| error.context(format!("{}: the default experiment", path.display()));
    let schedule = Schedule::of(&model.experiment).map_err(in_file)?;
    // An internal step is only the least that makes sense.
    let is_meant = |step: &f64| model.experiment.step.is_some() || schedule.duration.seconds() / step <= MOST_SAMPLES;
    let step =
        model.preferred_step().filter(is_meant).map_or_else(|| schedule.round_step(), exact_step).map_err(in_file)?;
    let mut pipeline = clock(schedule.snapped_to(step));
    pipeline["components"] = json!({"fmu": {"type": "fmu", "file": absolute(path)?, "step": step}});
    let connections: Vec<Json> = match has_outputs(model) {
        true => vec![connection("fmu.*", SIGNALS)],
        false => stand_ins(model).iter().map(|it| connection(&format!("fmu.{}", it.name), SIGNALS)).collect(),
    };
    if !connections.is_empty() {
        pipeline["components"][SIGNALS] = json!({"type": "logger"});
        pipeline["connections"] = json!(connections);
    }
    Ok(pipeline)
}

/// A pipeline with nothing but its version and times.
pub(super) fn clock(schedule: Schedule) -> Json {
    let mut pipeline = json!({"version": VERSION});
    if schedule.start != Time::ZERO {
        pipeline["start"] = json!(schedule.start);
    }
    pipeline["duration"] = json!(schedule.duration);
    pipeline
}

pub(super) fn has_outputs(model: &Description) -> bool {
    model.variables.iter().any(|variable| variable.causality == Causality::Output && variable.kind != Type::Clock)
}

/// What to log of a model without outputs: its states, or else every local variable that can change.
pub(super) fn stand_ins(model: &Description) -> Vec<&Variable> {
    // A name that is given twice reaches only one of its variables.
    let named = model.variables.iter().enumerate().filter(|(index, it)| model.names.get(&it.name) == Some(index));
    let changing = named.map(|(_, variable)| variable).filter(|variable| {
        matches!(variable.variability, Variability::Continuous | Variability::Discrete)
            && variable.causality == Causality::Local
            && variable.kind != Type::Clock
    });
    let (states, others): (Vec<_>, Vec<_>) = changing.partition(|variable| variable.is_state);
    if states.is_empty() { others } else { states }
}

/// The short form, unless a name has an arrow in it.
pub(super) fn connection(from: &str, to: &str) -> Json {
    match from.contains("->") || to.contains("->") {
        true => long_connection(from, to),
        false => json!(literal(&format!("{from} -> {to}"))),
    }
}

pub(super) fn long_connection(from: &str, to: &str) -> Json {
    json!({"from": literal(from), "to": literal(to)})
}
