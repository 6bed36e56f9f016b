//! A pipeline's components, ports and connections, as the page and `run.json` have them.

use serde_json::{Value as Json, json};
use simbraid_engine::{Field, Interface, Kind, Plan, PlannedComponent, Port, Shape};

const SHAPES: [(Shape, &str); 4] =
    [(Shape::Signal, "signal"), (Shape::Events, "events"), (Shape::Table, "table"), (Shape::Decision, "decision")];

/// How much of the ports a [`graph`] has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ports {
    /// Every port of every component.
    All,
    /// The inputs of the components that write tables, which is what it takes to read those.
    Logged,
}

/// The `components` and `connections` of a plan.
pub fn graph<'a>(plan: &Plan, type_of: impl Fn(&str) -> Option<&'a str>, ports: Ports) -> Json {
    let described = |one: &PlannedComponent| {
        let mut described = component(type_of(&one.path), &one.interface, ports);
        described["uses"] = json!(one.resources);
        (one.path.to_string(), described)
    };
    let connections = plan.connections().iter().map(|one| {
        let [from, to] = [one.from.0, one.to.0].map(|index| &plan.components()[index].path);
        let (output, input) = (plan.output(one.from), plan.input(one.to));
        json!({
            "from": from, "output": output.name, "to": to, "input": input.name,
            "shape": shape(output.shape), "minor": output.minor,
        })
    });
    json!({
        "components": plan.every_component().into_iter().map(described).collect::<Json>(),
        "connections": connections.collect::<Json>(),
    })
}

/// One of a [`graph`]'s components.
pub fn component(kind: Option<&str>, interface: &Interface, ports: Ports) -> Json {
    let units = interface.metrics.iter().filter(|metric| !metric.unit.is_empty());
    let mut described = json!({
        "type": kind,
        "step": interface.timing.period().map(|step| step.seconds()),
        "units": units.map(|metric| (metric.name.as_str(), metric.unit.as_str())).collect::<Json>(),
    });
    if ports == Ports::All || !interface.files.is_empty() {
        described["files"] = json!(interface.files);
        described["inputs"] = interface.inputs.iter().map(port).collect();
    }
    if ports == Ports::All {
        described["outputs"] = interface.outputs.iter().map(port).collect();
    }
    described
}

fn port(port: &Port) -> Json {
    let fields: Json = port.fields.iter().map(field).collect();
    json!({"name": port.name, "shape": shape(port.shape), "doc": port.doc, "tunable": port.tunable, "minor": port.minor, "fields": fields})
}

pub(crate) fn field(field: &Field) -> Json {
    let unit = field.unit.as_ref().map_or("", |unit| unit.name());
    let mut described = json!({"name": field.name, "kind": field.kind.to_string(), "unit": unit, "doc": field.doc});
    if let Some(default) = &field.default {
        described["default"] = default.clone().into();
    }
    described
}

pub(crate) fn shape(shape: Shape) -> &'static str {
    SHAPES.iter().find(|known| known.0 == shape).map_or("", |known| known.1)
}

pub(crate) fn read_shape(shape: &Json) -> Option<Shape> {
    SHAPES.iter().find(|known| shape == known.1).map(|known| known.0)
}

pub(crate) fn read_field(field: &Json) -> Option<Field> {
    let kinds = [Kind::Bool, Kind::Int, Kind::Float, Kind::Text, Kind::Array];
    let kind = kinds.into_iter().find(|kind| field["kind"] == kind.to_string())?;
    let unit = field["unit"].as_str().filter(|unit| !unit.is_empty()).and_then(|unit| unit.parse().ok());
    Some(Field::new(field["name"].as_str()?, kind).unit(unit).doc(field["doc"].as_str().unwrap_or_default()))
}
