//! A Python component's settings, and the ports that its class declares.

use indexmap::IndexMap;
use pyo3::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use simbraid::engine::{
    Build, Component, Config, Conversion, Describe, Error, Events, Field, InputFile, Interface, Kind, Period, Port,
    Result, Shape, Source, Timing, Trigger, Value,
};

use super::{Inlet, Instance, Io};
use crate::errors::in_python;
use crate::values;

const HANDLERS: [&str; 4] = ["on_start", "on_step", "on_timer", "on_finish"];

/// Behaviour written in Python. The class declares its own ports and metrics.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PythonConfig {
    /// The Python file that holds the class. A pipeline that is a dict can hold the class itself instead.
    #[serde(default)]
    file: Option<InputFile>,
    /// The name of a subclass of `simbraid.Component`.
    class: String,
    /// The time between calls of its `on_step`, the first of which is at the run's start.
    #[serde(default)]
    step: Option<Period>,
    /// The keyword arguments that it is constructed with.
    #[serde(default)]
    parameters: IndexMap<String, Json>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Declaration {
    inputs: Vec<(String, DeclaredPort)>,
    outputs: Vec<(String, DeclaredPort)>,
    metrics: Vec<(String, String)>,
    handlers: Vec<String>,
    advances: bool,
}

/// As `simbraid.component.Port` has it.
#[derive(FromPyObject)]
struct DeclaredPort {
    shape: String,
    /// Names and types; `None` stands for those of the source. A signal has one.
    fields: Option<Vec<(String, String)>>,
    answers: Option<Vec<(String, String)>>,
    #[pyo3(from_py_with = optional_value)]
    default: Option<Value>,
}

fn optional_value(object: &Bound<PyAny>) -> PyResult<Option<Value>> {
    (!object.is_none()).then(|| values::from_python(object)).transpose()
}

impl PythonConfig {
    /// Calls a function of the package's `_loading` on the class and its parameters.
    fn ask<'py>(&self, py: Python<'py>, function: &str) -> PyResult<Bound<'py, PyAny>> {
        let parameters = Json::from_iter(self.parameters.clone()).to_string();
        let file = self.file.as_ref().map(InputFile::path);
        py.import("simbraid._loading")?.call_method1(function, (file, &self.class, parameters))
    }

    fn declaration(&self) -> Result<Declaration> {
        in_python(|py| self.ask(py, "declaration")?.extract())
    }

    fn interface(&self, declared: &Declaration) -> Result<Interface> {
        let handles = |name: &str| declared.handlers.iter().any(|handler| handler.strip_prefix("on_") == Some(name));
        let valid = || {
            HANDLERS.map(String::from).into_iter().chain(declared.inputs.iter().map(|(name, _)| format!("on_{name}")))
        };
        if let Some(handler) = declared.handlers.iter().find(|handler| valid().all(|one| one != **handler)) {
            return Err(Error::unknown("handler", handler, valid()));
        }
        let timing = match (self.step, handles("step")) {
            (Some(step), true) if declared.advances => Timing::Advance(step),
            (Some(step), true) => Timing::React(step),
            (None, false) => Timing::OnEvents,
            (Some(_), false) => return Err(Error::new("it has a `step`, but no `on_step`")),
            (None, true) => return Err(Error::new("it has `on_step`, but no `step`")),
        };
        let is_source = self.step.is_none() || handles("timer");
        let mut interface = Interface::new(timing).source(if is_source { Source::Finite } else { Source::No });
        let holds = |port: &Port| matches!(port.shape, Shape::Signal | Shape::Table);
        for (name, declared) in &declared.inputs {
            let mut port = declared.port(name).map_err(|error| error.context(format!("input `{name}`")))?;
            if HANDLERS.contains(&format!("on_{name}").as_str()) {
                return Err(Error::new(format!("no input can be called `{name}`, since `on_{name}` has another use")));
            } else if !holds(&port) && !handles(name) {
                return Err(Error::new(format!("the input `{name}` needs a method `on_{name}`")));
            }
            port.required = holds(&port) && declared.default.is_none();
            port.trigger =
                if handles(name) && port.shape != Shape::Decision { Trigger::React } else { Trigger::Sampled };
            interface.inputs.push(port);
        }
        // Any handler may keep what it reads for another, so each output may depend on each input.
        let is_immediate = |port: &&Port| holds(port) && (!declared.advances || handles(&port.name));
        let immediate: Vec<_> = interface.inputs.iter().filter(is_immediate).map(|port| port.name.clone()).collect();
        for (name, declared) in &declared.outputs {
            let port = declared.port(name).map_err(|error| error.context(format!("output `{name}`")))?;
            if port.open || port.shape == Shape::Decision {
                return Err(Error::new(format!("the output `{name}` is a signal, events or a table, with its types")));
            }
            interface.outputs.push(if holds(&port) { port.feedthrough(immediate.clone()) } else { port });
        }
        declared.metrics.iter().try_fold(interface, |interface, (name, written)| {
            let Field { unit, .. } = field(name, written).map_err(|error| error.context(format!("metric `{name}`")))?;
            match unit.as_ref().filter(|unit| !matches!(Conversion::between(Some(unit), None), Ok(None))) {
                Some(unit) => Err(Error::new(format!("the metric `{name}` must be in SI: `{}`", unit.si().name()))),
                None => Ok(interface.metric(name, unit.as_ref().map_or("", |unit| unit.name()), "")),
            }
        })
    }
}

impl DeclaredPort {
    fn port(&self, name: &str) -> Result<Port> {
        let all = |declared: &Option<Vec<(String, String)>>| {
            declared.iter().flatten().map(|(name, written)| field(name, written)).collect::<Result<Vec<_>>>()
        };
        let (mut fields, is_open) = (all(&self.fields)?, self.fields.is_none());
        let port = match self.shape.as_str() {
            "events" => Port::events(name, fields),
            "table" => Port::table(name, fields.into_iter().filter(|field| field.name != "id")),
            "decision" => Port::decision(name, fields, all(&self.answers)?),
            _ => {
                let kind = self.default.as_ref().map_or(Kind::Float, Value::kind);
                let field = fields.pop().unwrap_or(Field::new(name, kind));
                let default = self.default.clone().map(|value| value.cast(field.kind)).transpose()?;
                Port::signal(Field { name: name.into(), default, ..field })
            }
        };
        Ok(Port { open: is_open, ..port })
    }
}

/// From a type as a script writes it: a kind, a unit or an array such as `[m]`. With `?` it may be left out.
fn field(name: &str, written: &str) -> Result<Field> {
    let plain = written.trim_end_matches('?');
    let inner = plain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let kinds = [Kind::Bool, Kind::Int, Kind::Float, Kind::Text];
    let field = match kinds.into_iter().find(|kind| kind.to_string() == inner.unwrap_or(plain)) {
        Some(kind) => Field::new(name, kind),
        None => {
            let help = "write `bool`, `int`, `float`, `text`, a unit such as `m/s`, or an array such as `[m]`";
            let unknown = |_| Error::new(format!("unknown type or unit `{written}`")).help(help);
            Field::new(name, Kind::Float).unit(Some(inner.unwrap_or(plain).parse().map_err(unknown)?))
        }
    };
    let field = Field { kind: if inner.is_some() { Kind::Array } else { field.kind }, ..field };
    Ok(if plain == written { field } else { field.optional() })
}

impl Config for PythonConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        if let Some(file) = &self.file {
            describe.file("file", file)?;
        }
        describe.check("class", self.declaration().and_then(|declared| self.interface(&declared)))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let (interface, Declaration { handlers, advances, .. }) = (build.interface(), self.declaration()?);
        let inlet = |(port, input): (&Port, _)| Inlet {
            input,
            shape: port.shape,
            fields: port.fields.as_slice().into(),
            answers: port.answers.clone(),
            handler: Some(format!("on_{}", port.name)).filter(|handler| handlers.contains(handler)),
            events: Events::default(),
        };
        let initial = |port: &Port| port.fields.first().filter(|_| port.shape == Shape::Signal)?.default.clone();
        let io = Io::new(interface.clone(), build.random().stream().bits());
        let (object, io) = in_python(|py| Ok((self.ask(py, "instance")?.unbind(), Py::new(py, io)?)))?;
        Ok(Box::new(Instance {
            object,
            io,
            inlets: interface.inputs.iter().zip(build.inputs()).map(inlet).collect(),
            outputs: build.outputs().zip(interface.outputs.iter().map(initial)).collect(),
            keys: vec![Default::default(); interface.outputs.len()],
            metrics: interface.metrics.iter().map(|metric| metric.name.clone()).collect(),
            handlers,
            advances,
        }))
    }
}
