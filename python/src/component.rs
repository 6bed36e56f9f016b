//! The component `python`: an instance of a class, whose handlers are called as a script's are.

mod config;
mod io;

use std::collections::BTreeMap;
use std::sync::Arc;

use pyo3::prelude::*;
use simbraid::engine::{
    self, Advanced, Batch, Cause, Component, Error, Events, Field, Input, Output, Result, Shape, Table, Text, Time,
    Value, state,
};

use crate::errors::{in_python, invalid};
use crate::rows::Rows;
use crate::values::{self, to_python};
pub use config::PythonConfig;
pub use io::Io;
use io::{Held, Written};

struct Inlet {
    input: Input,
    shape: Shape,
    fields: Arc<[Field]>,
    answers: Vec<Field>,
    handler: Option<String>,
    events: Events,
}

/// The key of each entity that an output's last table had, and how many keys have been given out.
type Keys = (BTreeMap<Text, u64>, u64);

struct Instance {
    object: Py<PyAny>,
    io: Py<Io>,
    /// The names of its handlers, with their `on_`.
    handlers: Vec<String>,
    advances: bool,
    inlets: Vec<Inlet>,
    /// Each with its value at the start.
    outputs: Vec<(Output, Option<Value>)>,
    keys: Vec<Keys>,
    metrics: Vec<Text>,
}

impl Instance {
    /// Shows the inputs to a call, and then publishes what it has written.
    fn call<T>(&mut self, io: &mut engine::Io, call: impl FnOnce(&Bound<PyAny>, &Py<Io>) -> PyResult<T>) -> Result<T> {
        let held = self.inlets.iter().map(|inlet| match inlet.shape {
            Shape::Signal => Held::Signal(io.value(inlet.input)),
            Shape::Table => Held::Table(inlet.fields.clone(), io.table(inlet.input)),
            _ => Held::Nothing,
        });
        let (result, effects) = in_python(|py| {
            self.io.try_borrow_mut(py)?.open(io.now(), held.collect());
            let result = call(self.object.bind(py), &self.io);
            let effects = self.io.try_borrow_mut(py)?.close();
            Ok((result?, effects))
        })?;
        for (index, written) in effects.written {
            let output = self.outputs[index].0;
            match written {
                Written::Signal(value) => io.set(output, value)?,
                Written::Events(rows) => io.emit_all(output, &rows)?,
                Written::Table(rows) => io.publish(output, keyed(rows, &mut self.keys[index])?)?,
            }
        }
        effects.ends_run.then(|| io.end_run(io.now()));
        effects.wake.map_or(Ok(()), |time| io.wake_at(time)).map(|()| result)
    }

    fn handle(&mut self, io: &mut engine::Io, handler: &str) -> Result<()> {
        match self.handlers.iter().any(|own| own == handler) {
            true => self.call(io, |object, io| object.call_method1(handler, (io,)).map(drop)),
            false => Ok(()),
        }
    }

    fn deliver(&mut self, io: &mut engine::Io, index: usize) -> Result<()> {
        let Inlet { input, shape, fields, handler: Some(handler), events, .. } = &mut self.inlets[index] else {
            return Ok(());
        };
        let (handler, fields) = (handler.clone(), fields.clone());
        match shape {
            Shape::Events if io.receive(*input, events) => {
                let rows = Rows::of(fields, events.rows().clone());
                self.call(io, |object, io| object.call_method1(&handler, (io, rows)).map(drop))
            }
            Shape::Signal if io.take_changed(*input) => {
                let value = io.value(*input);
                self.call(io, |object, io| {
                    object.call_method1(&handler, (io, to_python(object.py(), &value)?)).map(drop)
                })
            }
            Shape::Table if io.take_changed(*input) => {
                let rows = io::rows(&fields, &io.table(*input));
                self.call(io, |object, io| object.call_method1(&handler, (io, rows)).map(drop))
            }
            _ => Ok(()),
        }
    }
}

/// An entity keeps its key for as long as it is in each table.
fn keyed(rows: Batch, (known, given_out): &mut Keys) -> Result<Table> {
    let (earlier, mut keys) = (std::mem::take(known), Vec::new());
    for id in rows.column(0).texts() {
        *given_out += u64::from(!earlier.contains_key(id));
        keys.push(earlier.get(id).copied().unwrap_or(*given_out));
        if known.insert(id.clone(), keys[keys.len() - 1]).is_some() {
            return Err(Error::new(format!("the id `{id}` stands twice in one table")));
        }
    }
    Ok(Table::new(keys, rows.into_columns().into_iter().map(Into::into)))
}

impl Component for Instance {
    fn start(&mut self, io: &mut engine::Io) -> Result<()> {
        for (output, initial) in &self.outputs {
            initial.iter().try_for_each(|value| io.set(*output, value.clone()))?;
        }
        self.handle(io, "on_start")
    }

    fn advance(&mut self, io: &mut engine::Io, _: Time) -> Result<Advanced> {
        self.handle(io, "on_step").map(|()| Advanced::Fully)
    }

    fn react(&mut self, io: &mut engine::Io, cause: Cause) -> Result<()> {
        (0..self.inlets.len()).try_for_each(|index| self.deliver(io, index))?;
        let due = [("on_timer", cause.timer), ("on_step", cause.tick && !self.advances)];
        due.into_iter().filter(|(_, is_due)| *is_due).try_for_each(|(handler, _)| self.handle(io, handler))
    }

    fn answer(&mut self, io: &mut engine::Io, input: Input, questions: &Batch) -> Result<Batch> {
        let inlet = self.inlets.iter().find(|inlet| inlet.input == input).ok_or_else(|| Error::new("no such input"))?;
        let (rows, fields) = (Rows::of(inlet.fields.clone(), questions.clone()), inlet.answers.clone());
        let handler = inlet.handler.clone().unwrap_or_default();
        self.call(io, |object, io| {
            let mut answers = values::records(&object.call_method1(&handler, (io, rows))?, &fields)?;
            if let [only] = &answers[..] {
                answers = vec![only.clone(); questions.len()];
            }
            values::batch(answers, &fields).map_err(|error| invalid(error.context("its answers")))
        })
    }

    fn finish(&mut self, io: &mut engine::Io) -> Result<()> {
        self.handle(io, "on_finish")
    }

    /// A metric that is no value of the engine's fails the run here, where it can still be said.
    fn close(&mut self, _: &mut engine::Io) -> Result<()> {
        let read =
            |py: Python, name: &Text| values::from_python(&self.object.bind(py).getattr(name.as_str())?).map(drop);
        let about =
            |name: &Text| in_python(|py| read(py, name)).map_err(|error| error.context(format!("metric `{name}`")));
        self.metrics.iter().try_for_each(about)
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        Python::with_gil(|py| {
            let value = |name: &str| values::from_python(&self.object.bind(py).getattr(name)?);
            self.metrics.iter().map(|name| (name.as_str(), value(name).unwrap_or(f64::NAN.into()))).collect()
        })
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        let saved: Vec<u8> = in_python(|py| self.object.bind(py).call_method0("save")?.extract())?;
        state::encode(&(saved, &self.keys))
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        let saved: Vec<u8>;
        (saved, self.keys) = state::decode(bytes)?;
        in_python(|py| self.object.bind(py).call_method1("restore", (saved,)).map(drop))
    }
}
