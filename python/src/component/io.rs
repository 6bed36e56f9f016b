//! What a handler reads and writes through. It holds copies, so that nothing in Python can outlive the engine's.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use simbraid::engine::{Batch, Error, Field, Interface, Port, Shape, Table, Time, Value};

use crate::errors::invalid;
use crate::rows::Rows;
use crate::values::{self, to_python};

pub(super) enum Held {
    Signal(Value),
    Table(Arc<[Field]>, Table),
    Nothing,
}

pub(super) enum Written {
    Signal(Value),
    Events(Batch),
    Table(Batch),
}

/// What one call has asked for.
#[derive(Default)]
pub(super) struct Effects {
    pub written: Vec<(usize, Written)>,
    pub wake: Option<Time>,
    pub ends_run: bool,
}

/// A component's access to its ports and the clock, during one call of a handler.
#[pyclass(module = "simbraid")]
pub struct Io {
    interface: Interface,
    /// A number for seeding a generator. It depends only on the run's seed and the component's name.
    #[pyo3(get)]
    seed: u64,
    now: Time,
    /// `None` between calls.
    call: Option<(Vec<Held>, Effects)>,
}

impl Io {
    pub(super) fn new(interface: Interface, seed: u64) -> Self {
        Self { interface, seed, now: Time::NEVER, call: None }
    }

    pub(super) fn open(&mut self, now: Time, inputs: Vec<Held>) {
        (self.now, self.call) = (now, Some((inputs, Effects::default())));
    }

    pub(super) fn close(&mut self) -> Effects {
        self.call.take().map(|(_, effects)| effects).unwrap_or_default()
    }

    fn call(&mut self) -> PyResult<&mut (Vec<Held>, Effects)> {
        self.call.as_mut().ok_or_else(|| invalid(Error::new("`io` can be used only within a handler")))
    }
}

pub(super) fn rows(fields: &Arc<[Field]>, table: &Table) -> Rows {
    Rows { fields: fields.clone(), columns: table.columns().into(), len: table.len(), ids: None }
}

fn find(ports: &[Port], what: &str, name: &str) -> PyResult<usize> {
    let unknown = || invalid(Error::unknown(what, name, ports.iter().map(|port| &port.name)));
    ports.iter().position(|port| port.name == name).ok_or_else(unknown)
}

#[pymethods]
impl Io {
    /// The present instant, in seconds.
    #[getter]
    fn time(&self) -> f64 {
        self.now.seconds()
    }

    /// The component's `step`, in seconds.
    #[getter]
    fn step(&self) -> Option<f64> {
        self.interface.timing.period().map(|period| period.seconds())
    }

    /// The latest value of a signal or a table.
    fn read<'py>(&mut self, py: Python<'py>, input: &str) -> PyResult<Bound<'py, PyAny>> {
        let index = find(&self.interface.inputs, "input", input)?;
        match &self.call()?.0[index] {
            Held::Signal(value) => to_python(py, value),
            Held::Table(fields, table) => rows(fields, table).into_bound_py_any(py),
            Held::Nothing => {
                Err(invalid(Error::new(format!("`{input}` holds no value: `on_{input}` gets what arrives"))))
            }
        }
    }

    /// Publishes a signal's value, some events, or a table.
    fn write(&mut self, output: &str, value: &Bound<PyAny>) -> PyResult<()> {
        let index = find(&self.interface.outputs, "output", output)?;
        let Port { shape, fields, .. } = &self.interface.outputs[index];
        let written = match shape {
            Shape::Signal => values::from_python(value)?.cast(fields[0].kind).map(Written::Signal),
            Shape::Table => values::batch(values::records(value, fields)?, fields).map(Written::Table),
            _ => values::batch(values::records(value, fields)?, fields).map(Written::Events),
        };
        let written = written.map_err(|error| invalid(error.context(format!("output `{output}`"))))?;
        self.call().map(|(_, effects)| effects.written.push((index, written)))
    }

    /// Has `on_timer` called at a time, in place of any earlier setting. `None` clears it.
    fn wake_at(&mut self, time: Option<&Bound<PyAny>>) -> PyResult<()> {
        self.call()?.1.wake = Some(time.map_or(Ok(Time::NEVER), values::time)?);
        Ok(())
    }

    /// Ends the run after this instant, as if its duration were over.
    fn end_run(&mut self) -> PyResult<()> {
        self.call().map(|(_, effects)| effects.ends_run = true)
    }
}
