//! Facts about an FMU or a system of them, from their descriptions alone.

use std::fmt::Write;

use serde_json::{Value as Json, json};
use simbraid_engine::{Result, Text, Value};
use simbraid_fmu::description::{Capabilities, Causality, Description, Dimension, Variable, Version};
use simbraid_fmu::package::Package;
use simbraid_fmu::ssp::{Part, System, Wire};

/// The lists that are shown as tables, with their columns.
const TABLES: [(&str, &[&str]); 4] = [
    (
        "variables",
        &["name", "type", "dimensions", "causality", "variability", "unit", "start", "feedthrough", "description"],
    ),
    ("components", &["name", "model", "fmi_version", "interface", "file"]),
    ("connections", &["from", "to", "convert_units", "factor", "offset", "map"]),
    ("parameters", &["name", "value", "unit"]),
];
/// A longer cell pushes the rest of its own row aside, not the whole column.
const WIDEST_COLUMN: usize = 48;

pub(super) fn model(package: &Package) -> Json {
    let model = &package.description;
    let interfaces = [
        ("co-simulation", &model.co_simulation),
        ("model-exchange", &model.model_exchange),
        ("scheduled-execution", &model.scheduled_execution),
    ];
    let interfaces: Vec<_> = interfaces.into_iter().filter_map(|(name, it)| Some((name, it.as_ref()?))).collect();
    let mut aliases = vec![Vec::new(); model.variables.len()];
    for (name, &index) in model.names.iter().filter(|(name, index)| model.variables[**index].name != **name) {
        aliases[index].push(name);
    }
    let has_inputs = model.variables.iter().any(|variable| variable.causality == Causality::Input);
    let variables = model.variables.iter().zip(aliases).map(|(it, aliases)| variable(it, aliases, model, has_inputs));
    let mut facts = json!({
        "model": model.name,
        "description": model.doc,
        "fmi_version": version(model),
        "tool": model.tool,
        "interfaces": interfaces.iter().map(|(name, it)| (*name, interface(it))).collect::<Json>(),
        "bus_terminals": package.terminals.iter().map(|it| (it.name.as_str(), it.bus.as_str())).collect::<Json>(),
        "platforms": package.platforms(),
        "has_binary_for_this_platform": interfaces.iter().any(|(_, it)| package.library_entry(&it.identifier).is_ok()),
        "has_sources": package.has_sources(),
        "default_experiment": model.experiment,
        "states": model.states,
        "event_indicators": model.event_indicators,
        "log_categories": model.log_categories,
    });
    facts["variables"] = variables.collect();
    facts
}

fn version(model: &Description) -> u8 {
    if model.version == Version::Two { 2 } else { 3 }
}

fn interface(interface: &Capabilities) -> Json {
    let flags = [
        ("needsExecutionTool", interface.needs_tool),
        ("canBeInstantiatedOnlyOncePerProcess", interface.once_per_process),
        ("canGetAndSetFMUState", interface.saves_state),
        ("canSerializeFMUState", interface.serialises_state),
        ("canHandleVariableCommunicationStepSize", interface.variable_step),
        ("canInterpolateInputs", interface.interpolates_inputs),
        ("providesIntermediateUpdate", interface.intermediate_update),
        ("hasEventMode", interface.event_mode),
        ("needsCompletedIntegratorStep", interface.needs_completed_step),
    ];
    let capabilities: Json = flags.iter().filter(|flag| flag.1).map(|flag| flag.0).collect();
    json!({"identifier": interface.identifier, "capabilities": capabilities, "internal_step": interface.internal_step})
}

fn variable(variable: &Variable, mut aliases: Vec<&Text>, model: &Description, has_inputs: bool) -> Json {
    let name_of = |&index: &usize| model.variables[index].name.as_str();
    let mut facts = json!({
        "name": variable.name,
        "type": if variable.items.is_empty() { json!(variable.kind) } else { json!("Enumeration") },
        "causality": variable.causality.to_string(),
        "variability": variable.variability.to_string(),
        "initial": variable.initial.to_string(),
        "unit": Some(&variable.unit_name).filter(|name| !name.is_empty()),
        "start": values(&variable.start, variable),
        "description": variable.doc,
    });
    let dimensions = variable.dimensions.iter().map(|dimension| match dimension {
        Dimension::Fixed(length) => json!(length),
        Dimension::Variable(index) => json!(name_of(index)),
    });
    let is_input = |index: &&usize| model.variables[**index].causality == Causality::Input;
    let feedthrough = match &variable.dependencies {
        _ if variable.causality != Causality::Output => Json::Null,
        None if has_inputs => json!("all inputs"),
        listed => listed.iter().flatten().filter(is_input).map(name_of).collect(),
    };
    aliases.sort();
    let sometimes = [
        ("min", json!(variable.min)),
        ("max", json!(variable.max)),
        ("dimensions", dimensions.collect()),
        ("items", variable.items.iter().map(|(name, value)| (name.as_str(), *value)).collect()),
        ("aliases", json!(aliases)),
        ("clocks", variable.clocks.iter().map(name_of).collect()),
        ("interval_variability", json!(variable.ticking.map(|ticking| ticking.variability.to_string()))),
        ("interval", json!(variable.ticking.and_then(|ticking| ticking.interval))),
    ];
    sometimes.into_iter().filter(|(_, value)| !is_blank(value)).for_each(|(key, value)| facts[key] = value);
    if !feedthrough.is_null() {
        facts["feedthrough"] = feedthrough;
    }
    facts
}

/// One value, or an array's list. Infinities and NaN, which JSON lacks, are texts.
fn values(values: &[Value], variable: &Variable) -> Json {
    let one = |value: &Value| match value {
        Value::Float(number) if !number.is_finite() => json!(number.to_string()),
        other => other.clone().into(),
    };
    match values {
        [] => Json::Null,
        [value] if variable.dimensions.is_empty() => one(value),
        _ => values.iter().map(one).collect(),
    }
}

pub(super) fn system(system: &System) -> Json {
    let component = |part: &Part| {
        let model = part.package.as_ref().map(|package| &package.description);
        json!({
            "name": part.path.join("."),
            "model": model.map(|model| &model.name),
            "fmi_version": model.map(version),
            "interface": part.interface,
            "file": part.file.to_string_lossy(),
        })
    };
    let parameters = system.parts.iter().flat_map(|part| {
        part.start.iter().filter_map(|(name, start)| {
            let variable = part.package.as_ref()?.description.variable(name)?;
            let unit = Some(&variable.unit_name).filter(|name| !name.is_empty());
            Some(json!({"name": format!("{}.{name}", part.path.join(".")), "value": values(start, variable), "unit": unit}))
        })
    });
    json!({
        "system": system.name,
        "description": system.doc,
        "ssp_version": system.version,
        "tool": system.tool,
        "default_experiment": system.experiment,
        "problems": system.problems.iter().map(ToString::to_string).collect::<Json>(),
        "unused_parameters": system.unused_parameters,
        "components": system.parts.iter().map(component).collect::<Json>(),
        "connections": system.wires.iter().map(|wire| connection(wire, &system.parts)).collect::<Json>(),
        "parameters": parameters.collect::<Json>(),
    })
}

fn connection(Wire { from, to, change }: &Wire, parts: &[Part]) -> Json {
    let end = |part: Option<usize>, name: &Text| {
        part.map_or(name.to_string(), |it| format!("{}.{name}", parts[it].path.join(".")))
    };
    let mut facts = json!({"from": end(Some(from.0), &from.1), "to": end(to.0, &to.1)});
    change.settings().for_each(|(key, value)| facts[key] = value);
    facts
}

fn is_blank(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(entries) => entries.is_empty(),
        _ => false,
    }
}

fn drop_blanks(facts: &mut Json) {
    if let Some(entries) = facts.as_object_mut() {
        entries.values_mut().for_each(drop_blanks);
        entries.retain(|_, value| !is_blank(value));
    }
}

/// The facts for people: YAML without what is blank, and then the long lists as tables.
pub(super) fn with_tables(mut facts: Json) -> Result<String> {
    let mut tables = String::new();
    for (key, columns) in TABLES {
        if let Some(Json::Array(rows)) = facts.get_mut(key).map(Json::take).filter(|rows| !is_blank(rows)) {
            _ = write!(tables, "\n{key}: {}\n{}", rows.len(), table(&rows, columns));
        }
    }
    drop_blanks(&mut facts);
    Ok(format!("{}{tables}", super::as_yaml(facts)?))
}

fn table(rows: &[Json], columns: &[&str]) -> String {
    let columns: Vec<&str> =
        columns.iter().copied().filter(|&key| rows.iter().any(|row| !is_blank(&row[key]))).collect();
    let mut lines = vec![columns.iter().map(|key| key.to_uppercase()).collect::<Vec<_>>()];
    lines.extend(rows.iter().map(|row| columns.iter().map(|&key| cell(&row[key])).collect()));
    let width =
        |column: usize| lines.iter().map(|line| line[column].chars().count()).filter(|&it| it <= WIDEST_COLUMN).max();
    let widths: Vec<usize> = (0..columns.len()).map(|column| width(column).unwrap_or(0)).collect();
    let mut text = String::new();
    for line in &lines {
        line.iter().zip(&widths).for_each(|(cell, width)| _ = write!(text, "  {cell:width$}"));
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

fn cell(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.replace(char::is_control, " "),
        Json::Array(items) => {
            let item = |item: &Json| if item.is_array() { item.to_string() } else { cell(item) };
            items.iter().map(item).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}
