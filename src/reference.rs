//! The component reference, in Markdown, made from the config types and the ports that they describe.

use serde_json::Value as Json;
use simbraid_engine::{Clock, Error, Field, Interface, Port, Result, Shape, System};

use crate::Registry;
use crate::pipeline::registry::ComponentType;

/// A line for each type.
pub fn overview(registry: &Registry) -> String {
    let width = registry.names().map(str::len).max().unwrap_or(0);
    let line = |(name, kind): (&&str, &ComponentType)| {
        let description = one_line(description(&settings(kind)).split("\n\n").next().unwrap_or_default());
        format!("{name:width$}  {}\n", description.split_inclusive(". ").next().unwrap_or_default().trim())
    };
    registry.types.iter().map(line).collect()
}

/// The whole reference, as `docs/components.md` holds it.
pub fn manual(registry: &Registry) -> String {
    let introduction = "# Components\n\n`simbraid components --all` writes this page, and `simbraid components TYPE` one part of it.\n";
    let sections = registry.types.iter().map(|(name, kind)| section(name, kind));
    [introduction.into()].into_iter().chain(sections).collect::<Vec<_>>().join("\n")
}

/// The settings, ports and metrics of one type.
pub fn page(registry: &Registry, name: &str) -> Result<String> {
    registry
        .types
        .get(name)
        .map(|kind| section(name, kind))
        .ok_or_else(|| Error::unknown("type", name, registry.names()))
}

fn settings(kind: &ComponentType) -> Json {
    (kind.schema)(&mut crate::schema::generator()).to_value()
}

fn description(schema: &Json) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn section(name: &str, kind: &ComponentType) -> String {
    let schema = settings(kind);
    let example = kind.example.trim().trim_start_matches('{');
    let mut text = format!("## `{name}`\n\n{}\n\n```yaml\n{{type: {name}, {example}\n```\n", description(&schema));
    let interface = describe(kind).unwrap_or_default();
    let mut rows = Vec::new();
    setting_rows("", &schema, &interface, &mut rows);
    text += &table(["Setting", "Default", "Meaning"], rows);
    text += &table(["Input", "Carries", "Meaning"], interface.inputs.iter().flat_map(port_rows).collect());
    text += &table(["Output", "Carries", "Meaning"], interface.outputs.iter().flat_map(port_rows).collect());
    let metrics = interface
        .metrics
        .iter()
        .map(|metric| [format!("`{}`", metric.name), metric.unit.to_string(), metric.doc.clone()]);
    text += &table(["Metric", "Unit", "Meaning"], metrics.collect());
    text
}

/// The interface that the type's example gives, unless that depends on files or connections.
fn describe(kind: &ComponentType) -> Option<Interface> {
    let (config, _) = (kind.decode?)(&kind.example_node()?).ok()?;
    match System::new(Clock::default()).add_shared("example", Some(config)).plan() {
        Ok(plan) => Some(plan.components()[0].interface.clone()),
        Err(mut problems) => problems.interfaces.remove("example")?,
    }
}

fn setting_rows(prefix: &str, schema: &Json, interface: &Interface, rows: &mut Vec<[String; 3]>) {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    for (name, setting) in schema["properties"].as_object().into_iter().flatten() {
        let default = match &setting["default"] {
            _ if required.iter().any(|required| required == name) => "required".into(),
            Json::Null => String::new(),
            Json::String(text) => format!("`{text}`"),
            Json::Array(items) if items.is_empty() => String::new(),
            // Its keys have rows of their own.
            Json::Object(entries) if entries.is_empty() || setting["properties"].is_object() => String::new(),
            other => format!("`{other}`"),
        };
        let tunable = prefix.is_empty() && interface.inputs.iter().any(|port| port.tunable && port.name == *name);
        let meaning = format!("{}{}", description(setting), if tunable { " Tunable." } else { "" });
        rows.push([format!("`{prefix}{name}`"), default, meaning]);
        for (part, inner) in [("", setting), (".N", &setting["items"]), (".NAME", &setting["additionalProperties"])] {
            setting_rows(&format!("{prefix}{name}{part}."), inner, interface, rows);
        }
    }
}

fn port_rows(port: &Port) -> Vec<[String; 3]> {
    let carries = |field: &Field| {
        let unit = field.unit.as_ref().map(|unit| format!(", {unit}")).unwrap_or_default();
        format!(
            "{}{unit}{}",
            field.kind,
            if field.default.is_some() && port.shape != Shape::Signal { ", optional" } else { "" }
        )
    };
    if port.shape == Shape::Signal {
        return vec![[format!("`{}`", port.name), format!("a signal: {}", carries(&port.fields[0])), port.doc.clone()]];
    }
    let row = |field: &Field, role| [format!("- {role}`{}`", field.name), carries(field), field.doc.clone()];
    let fields =
        port.fields.iter().map(|field| row(field, "")).chain(port.answers.iter().map(|field| row(field, "answer ")));
    [[format!("`{}`", port.name), port.shape.to_string(), port.doc.clone()]].into_iter().chain(fields).collect()
}

/// Pads all but the last column, so that it reads in a terminal too.
fn table(heading: [&str; 3], rows: Vec<[String; 3]>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let rows = rows.into_iter().map(|row| row.map(|cell| one_line(&cell).replace('|', "\\|")));
    let mut rows: Vec<[String; 3]> = [heading.map(Into::into)].into_iter().chain(rows).collect();
    let [first, second] = [0, 1].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.insert(1, ["-".repeat(first), "-".repeat(second), "---".into()]);
    let lines = rows.iter().map(|[a, b, c]| format!("| {a:first$} | {b:second$} | {c} |\n"));
    ["\n".into()].into_iter().chain(lines).collect()
}
