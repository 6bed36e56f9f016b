//! A logger's settings, and the ports and columns that follow from what is connected to it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Build, Component, Config, Describe, Error, Events, Field, INSTANCE, Incoming, Interface, Kind, Period, Port,
    Result, Shape, Span, Timing, Trigger,
};

use super::store::Store;
use super::{Feed, Logger, Origin, Positions};
use crate::layout::{Format, Layout};

/// Writes what is connected to it as one table, named after the logger, in constant memory.
///
/// An event stream gives a row per event, and several streams merge. An entity table gives a row per
/// entity and sample. Signals give a column each, named `<component>.<port>`, or as the connection
/// says (`car.speed -> log.v`). `time` is the first column, in seconds, and all others are in SI. Inside
/// a pipeline with `per`, all instances write one table, whose second column is `instance`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LoggerConfig {
    /// The time between samples of a table or of signals. Without it, every instant in which one of
    /// them is published is a sample.
    pub step: Option<Period>,
    /// `parquet` or `csv`.
    pub format: Format,
    /// The columns to write after `time`, in this order. All of them by default.
    pub columns: Option<Vec<String>>,
    /// How much of the run's beginning to leave out.
    pub warm_up: Span,
    /// Adds `lat` and `lon`, in degrees, worked out from `x` and `y`.
    pub lat_lon: bool,
    /// The map whose frame `x` and `y` are in. Needed only if the source does not say.
    pub map: Option<String>,
}

const GEOGRAPHIC: [&str; 2] = ["lat", "lon"];

impl Config for LoggerConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        let incoming = describe.incoming()?;
        let shape = describe.check("", common_shape(&incoming))?;
        if let Some(map) = &self.map {
            describe.resource("map", map, None);
        }
        if shape == Shape::Events && self.step.is_some() {
            let error = Error::new("every event is logged, so a `step` would do nothing");
            describe.problem("step", error.help("remove it, or aggregate the events with a `transform` first"));
        }
        if let Some(duration) = describe.clock().duration.filter(|&duration| self.warm_up > duration) {
            describe
                .problem("warm_up", Error::new(format!("the run lasts only {duration}, so nothing would be logged")));
        }
        let trigger =
            if self.step.is_some() && shape != Shape::Events { Trigger::Sampled } else { Trigger::EndOfInstant };
        let mut interface = Interface::new(self.step.map_or(Timing::OnEvents, Timing::Observe))
            .metric("rows", "", "Rows written.")
            .writes(self.file_name(describe.path()));
        let name = incoming[0].input.as_deref().unwrap_or("input");
        match shape {
            Shape::Signal => interface.inputs = incoming.iter().map(signal_input).collect(),
            Shape::Table => interface.inputs.push(Port::table(name, []).open()),
            Shape::Events | Shape::Decision => interface.inputs.push(Port::events(name, []).open()),
        }
        interface.inputs.iter_mut().for_each(|port| port.trigger = trigger);
        let mut available: Vec<&str> = match shape {
            Shape::Signal => interface.inputs.iter().map(|port| port.name.as_str()).collect(),
            _ => incoming.iter().flat_map(|one| &one.port.fields).map(|field| field.name.as_str()).collect(),
        };
        let mut seen = std::collections::BTreeSet::new();
        available.retain(|name| seen.insert(*name));
        let frame = self.map.as_deref().or(incoming.iter().find_map(|one| one.port.frame.as_deref()));
        self.check_columns(describe, &available, frame.filter(|_| shape != Shape::Signal));
        if let Some(frame) = frame.filter(|_| self.map.is_none()) {
            describe.resource("", frame, None);
        }
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let ports = &build.interface().inputs;
        let inputs: Vec<_> = build.inputs().collect();
        let available: Vec<Field> = ports.iter().flat_map(|port| port.fields.iter().cloned()).collect();
        let numbers: FxHashMap<&str, usize> = available.iter().map(|field| &*field.name).zip(0..).collect();
        let position = |name: &str| numbers.get(name).copied();
        let mut fields = vec![Field::float("time", "s")];
        let mut origins = Vec::new();
        for name in self.column_names(&available.iter().map(|field| field.name.as_str()).collect::<Vec<_>>()) {
            fields.push(position(name).map_or_else(|| Field::float(name, "deg"), |index| available[index].clone()));
            origins.push(
                position(name).map_or(if name == "lat" { Origin::Latitude } else { Origin::Longitude }, Origin::Field),
            );
        }
        let frame = self.map.as_deref().or(ports[0].frame.as_deref());
        let map = frame.map(|name| build.any_resource(name)).transpose()?;
        let projection = map.as_ref().and_then(|map| Some(map.frame()?.definition()));
        let positions = match (position("x"), position("y"), map) {
            _ if origins.iter().all(|origin| matches!(origin, Origin::Field(_))) => None,
            (Some(x), Some(y), Some(map))
                if projection.is_some() && [x, y].iter().all(|&axis| available[axis].kind == Kind::Float) =>
            {
                Some(Positions { x, y, map })
            }
            _ => {
                return Err(Error::new("`lat` and `lon` need floats `x` and `y` on a map that is placed on the Earth"));
            }
        };
        let feed = match ports[0].shape {
            Shape::Signal => Feed::Signals(
                origins
                    .iter()
                    .filter_map(|origin| if let Origin::Field(index) = origin { Some(inputs[*index]) } else { None })
                    .collect(),
            ),
            Shape::Table => Feed::Table(inputs[0]),
            Shape::Events | Shape::Decision => Feed::Events(inputs[0], Events::default()),
        };
        let layout = Layout::new(self.format, fields, projection, build.clock().date);
        let store = Store::new(build.results().join(self.file_name(build.path())), layout);
        Ok(Box::new(Logger { feed, origins, positions, from: build.clock().start + self.warm_up, sample: None, store }))
    }

    fn gatherer(&self) -> Option<Arc<dyn Config>> {
        let with_instance = |chosen: &Vec<String>| {
            let others = chosen.iter().filter(|name| *name != INSTANCE).cloned();
            [INSTANCE.to_owned()].into_iter().chain(others).collect()
        };
        Some(Arc::new(Self { step: None, columns: self.columns.as_ref().map(with_instance), ..self.clone() }))
    }
}

impl LoggerConfig {
    fn file_name(&self, path: &str) -> String {
        format!("{path}.{}", self.format.extension())
    }

    /// The columns after `time`.
    fn column_names<'a>(&'a self, available: &[&'a str]) -> Vec<&'a str> {
        let mut names: Vec<&str> = match &self.columns {
            Some(chosen) => chosen.iter().map(String::as_str).filter(|name| *name != "time").collect(),
            None => available.to_vec(),
        };
        for name in GEOGRAPHIC {
            if self.lat_lon && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    fn check_columns(&self, describe: &mut Describe, available: &[&str], frame: Option<&str>) {
        let placed = frame.is_some() && ["x", "y"].iter().all(|axis| available.contains(axis));
        let own = ["time"].into_iter().chain(describe.is_in_instance().then_some(INSTANCE));
        let valid = || available.iter().copied().chain(own.clone()).chain(GEOGRAPHIC.into_iter().filter(|_| placed));
        let chosen = self.columns.as_deref().unwrap_or_default();
        let (known, mut listed) = (valid().collect::<FxHashSet<_>>(), FxHashSet::default());
        for (index, name) in chosen.iter().enumerate() {
            if !known.contains(name.as_str()) {
                describe.problem(&format!("columns.{index}"), Error::unknown("column", name, valid()));
            } else if !listed.insert(name) {
                describe.problem(&format!("columns.{index}"), Error::new(format!("`{name}` is listed twice")));
            }
        }
        if self.lat_lon && !placed {
            let error = Error::new("`lat` and `lon` need the columns `x` and `y`, and the map that they are on");
            describe.problem(
                "lat_lon",
                error.help("log a table or events with positions, and name the `map` if the source does not"),
            );
        }
        if self.columns.is_none() && available.contains(&"time") {
            let error = Error::new("the source has a field `time`, which is the name of the logger's own first column");
            describe.problem("", error.help("rename the field, or leave it out with `columns`"));
        }
    }
}

fn common_shape(incoming: &[Incoming]) -> Result<Shape> {
    let Some(first) = incoming.first() else {
        return Err(Error::new("nothing is connected to this logger")
            .help("add a connection such as `traffic.arrivals -> name`"));
    };
    if let Some(other) = incoming.iter().find(|other| other.port.shape != first.port.shape) {
        let error = Error::new(format!(
            "`{}` is {} and `{}` is {}, which do not make one table",
            first.source, first.port.shape, other.source, other.port.shape
        ));
        return Err(error.help("give each a logger of its own"));
    }
    Ok(first.port.shape)
}

/// A signal that has not been published yet is logged as missing.
fn signal_input(incoming: &Incoming) -> Port {
    let name = incoming.input.clone().unwrap_or_else(|| incoming.source.as_str().into());
    Port::signal(Field { name, ..incoming.port.fields[0].in_si() }.optional())
}
