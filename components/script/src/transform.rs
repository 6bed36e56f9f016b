//! The `transform` component: its settings, and how it runs.

mod aggregate;
mod derived;
mod recipe;
mod variables;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Batch, Build, Cause, Column, Component, Config, Describe, Events, Input, Interface, Io, Output, Period, Result,
    Shape, Table, Timing, Trigger, state,
};

use aggregate::Windows;
pub use derived::Derived;
use recipe::Recipe;

/// Filters rows, derives columns, and aggregates by key and time window. It takes an event stream,
/// an entity table or signals, and has one output, `output`. Expressions are Rhai, over the columns
/// (in SI) and `time`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TransformConfig {
    /// New columns by name, such as `pace: duration / distance`. Each may use those before it, and
    /// replaces a column of the same name.
    #[serde(default)]
    pub derive: IndexMap<String, Derived>,
    /// Keeps the rows for which this is true, such as `speed > 10 && x < 0`. It may use derived columns.
    #[serde(default)]
    pub filter: Option<String>,
    /// The columns to pass on, in this order. The default is all of them. A table always keeps `id`.
    #[serde(default)]
    pub columns: Option<Vec<String>>,
    /// Figures by name, to emit in place of the rows: `count()`, `count(CONDITION)`, or `sum`, `mean`,
    /// `min`, `max`, `std`, `first` or `last` of an expression, such as `mean(speed)`.
    #[serde(default)]
    pub aggregate: IndexMap<String, Derived>,
    /// The key columns: `aggregate` gives one event for each combination of their values.
    #[serde(default)]
    pub by: Vec<String>,
    /// The length of the windows that `aggregate` covers, counted from the run's start. A row on a
    /// boundary belongs to the window that begins there. The default is the whole run.
    #[serde(default)]
    pub window: Option<Period>,
}

impl Config for TransformConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        let incoming = describe.incoming()?;
        let mut inputs = describe.check("", recipe::inputs(&incoming))?;
        let report = |problems: Vec<(String, _)>| {
            problems.into_iter().for_each(|(setting, error)| describe.problem(&setting, error));
        };
        let recipe = Recipe::new(self, &inputs).map_err(report).ok()?;
        // A signal that is published again with the same value is a sample too.
        let samples = recipe.aggregation.is_some() && inputs[0].shape == Shape::Signal;
        inputs.iter_mut().for_each(|port| port.trigger = if samples { Trigger::EndOfInstant } else { Trigger::React });
        let timing = self.window.map_or(Timing::OnEvents, Timing::React);
        Some(Interface { inputs, ..Interface::new(timing).self_contained().output(recipe.output) })
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let ports = &build.interface().inputs;
        let mut recipe = Recipe::new(self, ports).map_err(|mut problems| problems.swap_remove(0).1)?;
        Ok(Box::new(Transform {
            inputs: ports.iter().map(|port| build.input(&port.name)).collect::<Result<_>>()?,
            // Variable 0 is `time`.
            without_default: (1..)
                .zip(ports)
                .filter(|(_, port)| port.shape == Shape::Signal && port.fields[0].default.is_none())
                .map(|(variable, _)| variable)
                .collect(),
            shape: ports[0].shape,
            output: build.output("output")?,
            events: Events::default(),
            windows: recipe.aggregation.take().map(|what| Windows::new(what, build.clock().start, self.window)),
            recipe,
        }))
    }
}

struct Transform {
    recipe: Recipe,
    inputs: Vec<Input>,
    /// The variables of the signals that have neither NaN nor an `initial` value to start from.
    without_default: Vec<usize>,
    shape: Shape,
    output: Output,
    events: Events,
    windows: Option<Windows>,
}

fn table_of(len: usize, columns: impl IntoIterator<Item = Column>) -> Table {
    Table::new(vec![0; len], columns.into_iter().map(Into::into))
}

impl Transform {
    fn signals(&self, io: &Io) -> Table {
        table_of(1, self.inputs.iter().map(|&input| Column::filled(&io.value(input), 1)))
    }

    fn absent(&self, io: &Io) -> Vec<usize> {
        let is_absent = |variable: &usize| io.arrived_at(self.inputs[variable - 1]).is_none();
        self.without_default.iter().copied().filter(is_absent).collect()
    }

    /// The rows that have arrived since the last call, if any have.
    fn arrived(&mut self, io: &mut Io) -> Option<Table> {
        let input = self.inputs[0];
        match self.shape {
            Shape::Events => io
                .receive(input, &mut self.events)
                .then(|| table_of(self.events.rows().len(), self.events.rows().columns().iter().cloned())),
            Shape::Table => io.take_changed(input).then(|| io.table(input)),
            _ => self.windows.is_none().then(|| self.signals(io)),
        }
    }
}

impl Component for Transform {
    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        if let Some(closed) = self.windows.as_mut().map(|windows| windows.move_to(io.now())).transpose()?.flatten() {
            io.emit_all(self.output, &closed)?;
        }
        let Some(rows) = self.arrived(io) else { return Ok(()) };
        let mut absent = self.absent(io);
        let (rows, variables) = self.recipe.apply(&rows, io.now(), &mut absent)?;
        if let Some(windows) = &mut self.windows {
            return windows.add(rows.len(), &variables, &absent);
        }
        let columns = self.recipe.kept.iter().map(|&variable| variables[variable].clone().into_column(rows.len()));
        match self.shape {
            Shape::Table => io.publish(self.output, rows.with_columns(columns)),
            _ if rows.is_empty() => Ok(()),
            _ => {
                let batch = Batch::from_columns(rows.len(), columns.map(|column| column.get().clone()).collect())?;
                io.emit_all(self.output, &batch)
            }
        }
    }

    fn end_instant(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let mut absent = self.absent(io);
        let (rows, variables) = self.recipe.apply(&self.signals(io), io.now(), &mut absent)?;
        self.windows.as_mut().map_or(Ok(()), |windows| windows.add(rows.len(), &variables, &absent))
    }

    fn finish(&mut self, io: &mut Io) -> Result<()> {
        match self.windows.as_mut().map(|windows| windows.finish(io.now())).transpose()?.flatten() {
            Some(last) => io.emit_all(self.output, &last),
            None => Ok(()),
        }
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.windows.as_ref().map(|windows| &windows.open))
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        if let Some((windows, open)) = self.windows.as_mut().zip(state::decode(bytes)?) {
            windows.open = open;
        }
        Ok(())
    }
}
