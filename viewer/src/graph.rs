//! A pipeline's components, ports and connections, as the page and `run.json` have them.

use serde_json::{Map, Value as Json, json};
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

/// The `components` and `connections` of a plan, with those inside its instances.
pub fn graph<'a>(plan: &Plan, type_of: impl Fn(&str) -> Option<&'a str>, ports: Ports) -> Json {
    let mut components = Map::new();
    for (number, one) in plan.every_component().into_iter().enumerate().filter(|(_, one)| type_of(&one.path).is_some())
    {
        // The ports inside an instance cannot be reached. A logger there comes twice, first as the one that writes.
        let ports = if number < plan.components().len() { ports } else { Ports::Logged };
        let described =
            components.entry(one.path.as_str()).or_insert_with(|| component(type_of(&one.path), &one.interface, ports));
        described["uses"] = json!(one.resources);
        described["step"] = json!(one.interface.timing.period().map(|step| step.seconds()));
    }
    json!({"components": components, "connections": connections(plan)})
}

fn connections(plan: &Plan) -> Vec<Json> {
    let stated = plan.connections().iter().filter(|one| gathered_logger(plan.output(one.from)).is_none());
    let own = stated.map(|one| {
        let [from, to] = [one.from.0, one.to.0].map(|index| &plan.components()[index].path);
        let (output, input) = (plan.output(one.from), plan.input(one.to));
        json!({
            "from": from, "output": output.name, "to": to, "input": input.name,
            "shape": shape(output.shape), "minor": output.minor,
        })
    });
    own.chain(plan.components().iter().filter_map(PlannedComponent::instance).flat_map(connections)).collect()
}

/// The logger inside a pool's instances whose rows this output of the pool has.
pub(crate) fn gathered_logger(output: &Port) -> Option<&str> {
    output.name.strip_prefix('[')?.strip_suffix(']').filter(|_| output.minor)
}

/// The connections of a [`graph`] that lead to a logger.
pub(crate) fn feeds<'a>(graph: &'a Json, logger: &'a str) -> impl Iterator<Item = &'a Json> {
    graph["connections"].as_array().into_iter().flatten().filter(move |it| it["to"] == logger)
}

/// The component and the output at which each of those starts.
pub(crate) fn logged_ports(graph: &Json, logger: &str) -> Vec<(String, String)> {
    let port = |feed: &Json| Some((feed["from"].as_str()?.to_owned(), feed["output"].as_str()?.to_owned()));
    feeds(graph, logger).filter_map(port).collect()
}

/// The path and the settings of each component of a resolved pipeline, at any depth.
pub(crate) fn settings(pipeline: &Json) -> Vec<(String, &Json)> {
    let mut all = Vec::new();
    for (name, own) in pipeline["components"].as_object().into_iter().flatten() {
        all.push((name.clone(), own));
        all.extend(settings(own).into_iter().map(|(path, inner)| (format!("{name}.{path}"), inner)));
    }
    all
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
