//! An SSP system as a pipeline.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value as Json, json};
use simbraid_engine::{Conversion, Error, Period, Result, Value};
use simbraid_fmu::description::{Description, Variable};
use simbraid_fmu::schedule::{Schedule, exact_step};
use simbraid_fmu::ssp::{Change, Part, System, Wire};

use super::fmu::{SIGNALS, clock, connection, has_outputs, long_connection, stand_ins};
use super::{absolute, literal};
use crate::Diagnostics;
use crate::conventions::is_not_for_names;

pub(super) fn convert(path: &Path) -> Result<Json, Diagnostics> {
    let system = System::read(path)?;
    let mut diagnostics = Diagnostics::default();
    system.problems.iter().for_each(|problem| diagnostics.push(problem.clone()));
    diagnostics.or_ok(Some(()))?;
    Ok(pipeline(&system).map_err(|error| error.context(path.display()))?)
}

fn pipeline(system: &System) -> Result<Json> {
    let models: Vec<&Description> =
        system.parts.iter().flat_map(|part| &part.package).map(|it| &it.description).collect();
    if models.is_empty() {
        return Err(Error::new("the system has no components"));
    }
    let (schedule, names) = (Schedule::of(&system.experiment)?, component_names(&system.parts));
    let smallest = || models.iter().filter_map(|model| model.preferred_step()).reduce(f64::min);
    let common = system.experiment.step.or_else(smallest).map_or_else(|| schedule.round_step(), exact_step)?;
    let steps = system.parts.iter().zip(&models).map(|(part, model)| step(part, model, common));
    let steps = steps.collect::<Result<Vec<_>>>()?;
    // The parameter lets `--set step=...` change them together.
    let shared = if steps.contains(&common) { common } else { steps[0] };
    let mut pipeline = clock(schedule.snapped_to(shared));
    pipeline["parameters"] = json!({"step": shared});
    for (((part, model), name), step) in system.parts.iter().zip(&models).zip(&names).zip(steps) {
        pipeline["components"][name] =
            component(part, model, if step == shared { json!("$step") } else { json!(step) })?;
    }
    let (between, outputs): (Vec<&Wire>, Vec<&Wire>) = system.wires.iter().partition(|wire| wire.to.0.is_some());
    let mut logged = logged(&models, &names);
    // These names are taken by other columns.
    let is_free = |name: &str| {
        name != "time" && !name.split_once('.').is_some_and(|(first, _)| names.iter().any(|it| it == first))
    };
    logged.extend(outputs.into_iter().filter(|output| is_free(&output.to.1)).map(|output| wire(output, &names)));
    if !logged.is_empty() {
        pipeline["components"][SIGNALS] = json!({"type": "logger"});
    }
    pipeline["connections"] = between.into_iter().map(|between| wire(between, &names)).chain(logged).collect();
    Ok(pipeline)
}

/// Every output, or what stands in for them if no FMU has any.
fn logged(models: &[&Description], names: &[String]) -> Vec<Json> {
    let named = || models.iter().zip(names);
    let mut ports: Vec<String> =
        named().filter(|(model, _)| has_outputs(model)).map(|(_, name)| format!("{name}.*")).collect();
    if ports.is_empty() {
        ports.extend(
            named().flat_map(|(model, name)| stand_ins(model).into_iter().map(move |it| format!("{name}.{}", it.name))),
        );
    }
    ports.iter().map(|port| connection(port, SIGNALS)).collect()
}

/// Each part's path, joined by `_`, without what a component's name cannot have.
fn component_names(parts: &[Part]) -> Vec<String> {
    let mut taken = HashSet::from([SIGNALS.to_owned()]);
    let unique = |(index, part): (usize, &Part)| {
        let mut name = part.path.join("_").trim().replace(is_not_for_names, "_");
        while name.is_empty() || !taken.insert(name.clone()) {
            name = format!("{name}_{}", index + 1);
        }
        name
    };
    parts.iter().enumerate().map(unique).collect()
}

fn step(part: &Part, model: &Description, common: Period) -> Result<Period> {
    let mut step = part.stepping.step.map_or(Ok(common), exact_step)?;
    if let Some(largest) = part.stepping.largest_step.filter(|&largest| largest < step.seconds()) {
        step = exact_step(largest)?;
    }
    let internal = model.internal_step().filter(|_| part.interface != Some("model-exchange"));
    internal.filter(|&internal| internal > step.seconds()).map_or(Ok(step), exact_step)
}

fn component(part: &Part, model: &Description, step: Json) -> Result<Json> {
    let mut component = json!({"type": "fmu", "file": absolute(&part.file)?, "step": step});
    part.interface.into_iter().for_each(|interface| component["interface"] = json!(interface));
    part.stepping.tolerance.into_iter().for_each(|tolerance| component["tolerance"] = json!(tolerance));
    for (name, values) in &part.start {
        let Some(variable) = model.variable(name) else { continue };
        component["start"][name.as_str()] = match &values[..] {
            [value] if variable.dimensions.is_empty() => start(value, variable),
            _ => values.iter().map(|value| start(value, variable)).collect(),
        };
    }
    Ok(component)
}

/// A bare number would be taken for SI.
fn start(value: &Value, variable: &Variable) -> Json {
    let is_si = Conversion::between(variable.unit.as_ref(), None) == Ok(None);
    match value {
        Value::Float(number) if !is_si => json!(literal(&format!("{number:?} {}", variable.unit_name))),
        Value::Float(number) if !number.is_finite() => json!(number.to_string()),
        Value::Text(text) => json!(literal(text)),
        Value::Int(number) => {
            let item = variable.items.iter().find(|item| item.1 == *number);
            item.map_or(json!(number), |item| json!(literal(&item.0)))
        }
        other => other.clone().into(),
    }
}

fn wire(Wire { from, to, change }: &Wire, names: &[String]) -> Json {
    let from = format!("{}.{}", names[from.0], from.1);
    let to = format!("{}.{}", to.0.map_or(SIGNALS, |part| &names[part]), to.1);
    if *change == Change::NONE {
        return connection(&from, &to);
    }
    let mut long = long_connection(&from, &to);
    change.settings().for_each(|(key, value)| long[key] = value);
    long
}
