//! Hands events and questions to the actors that they are for.

use indexmap::IndexMap;
use rhai::Dynamic;
use rustc_hash::FxBuildHasher;
use simbraid_engine::{Batch, Column, Error, Field, Result, Text};

use super::cast::{Cast, Who};
use super::component::Inlet;
use super::outlet::operand_for;
use super::program::Program;
use super::program::handlers::Reaction;
use crate::host::columns::Rows;
use crate::host::convert::{self, type_name};
use crate::kernels::Operand;

impl Inlet {
    #[inline]
    fn record(&self, batch: &Batch, row: usize) -> Dynamic {
        let mut record = self.record.clone();
        for (value, &field) in record.values_mut().zip(&self.record_fields) {
            *value = convert::cell(batch.column(field), row);
        }
        Dynamic::from_map(record)
    }

    fn batch(&self, batch: Batch) -> Dynamic {
        Dynamic::from(Rows::of_batch(self.names.clone(), batch))
    }

    /// The id that a row is addressed to, if any.
    fn addressee(&self, batch: &Batch, row: usize) -> Option<Text> {
        let id = match batch.column(self.route?) {
            Column::Text(ids) => ids[row].clone(),
            other => other.get(row).to_string().into(),
        };
        (!id.is_empty()).then_some(id)
    }
}

impl Cast {
    /// Visits the actor that an event is for, or all of them if it has no id.
    fn each_recipient(
        &mut self,
        inlet: &Inlet,
        row: usize,
        mut visit: impl FnMut(&mut Self, Who) -> Result<()>,
    ) -> Result<()> {
        match inlet.addressee(inlet.events.rows(), row) {
            Some(id) => self.route(&id).map_or(Ok(()), |who| visit(self, who)),
            None => self.everyone().try_for_each(|index| {
                let who = self.nth(index);
                visit(self, who)
            }),
        }
    }

    /// Delivers the events that an inlet has just received.
    pub fn deliver(&mut self, inlet: &Inlet, Reaction { body, batch }: &Reaction) -> Result<()> {
        let events = inlet.events.rows();
        if !batch {
            return (0..events.len()).try_for_each(|row| {
                self.each_recipient(inlet, row, |cast, who| {
                    cast.call(who, body, Some(inlet.record(events, row))).map(drop)
                })
            });
        }
        if inlet.route.is_none() {
            return self.call_all(body, Some(&inlet.batch(events.clone())));
        }
        let mut shares = IndexMap::<Who, Vec<usize>, FxBuildHasher>::default();
        for row in 0..events.len() {
            self.each_recipient(inlet, row, |_, who| {
                shares.entry(who).or_default().push(row);
                Ok(())
            })?;
        }
        shares
            .into_iter()
            .try_for_each(|(who, rows)| self.call(who, body, Some(inlet.batch(events.select(&rows)))).map(drop))
    }

    pub fn answer(&mut self, inlet: &Inlet, program: &Program, questions: &Batch) -> Result<Batch> {
        let Reaction { body, batch } = &program.handlers.reactions[&inlet.declaration];
        let (fields, mut answers) = (&inlet.port.answers, Batch::new(&inlet.port.answers));
        let placed =
            |error: Error| program.place(error.context(format!("the answer to `{}`", inlet.port.name)), body.place);
        if *batch {
            let given = self.call(Who::Single, body, Some(inlet.batch(questions.clone())))?;
            append(&mut answers, fields, &given, questions.len()).map_err(placed)?;
            return Ok(answers);
        }
        for row in 0..questions.len() {
            let who = match self.per.then(|| inlet.addressee(questions, row).unwrap_or_default()) {
                Some(id) => self.route(&id).map_or_else(|| self.stand_in(id, program), Ok)?,
                None => Who::Single,
            };
            let given = self.call(who, body, Some(inlet.record(questions, row)))?;
            append(&mut answers, fields, &given, 1).map_err(placed)?;
        }
        Ok(answers)
    }
}

/// Appends what a handler returned for `len` questions: a map, or a bare value if there is one field.
fn append(answers: &mut Batch, fields: &[Field], given: &Dynamic, len: usize) -> Result<()> {
    let names = || fields.iter().map(|field| &field.name);
    let operands: Vec<Operand> = match (given.as_map_ref(), fields) {
        (Ok(map), _) => {
            if let Some(name) = map.keys().find(|name| names().all(|known| known != name.as_str())) {
                return Err(Error::unknown("field", name, names()));
            }
            let operand = |field: &Field| match map.get(field.name.as_str()) {
                Some(value) => operand_for(field, value),
                None => field
                    .default
                    .clone()
                    .map(Operand::One)
                    .ok_or_else(|| Error::new(format!("the field `{}` is missing", field.name))),
            };
            fields.iter().map(operand).collect::<Result<_>>()?
        }
        (Err(_), [only]) => vec![operand_for(only, given)?],
        (Err(_), _) => return Err(Error::new(format!("a map is needed, not {}", type_name(given)))),
    };
    match Operand::common_len(&operands)? {
        None if len == 1 => answers.push(operands.into_iter().map(Operand::into_first)),
        Some(rows) if rows != len => Err(Error::new(format!("it has {rows} rows for {len} questions"))),
        _ => {
            let columns: Vec<_> = operands.into_iter().map(|operand| operand.into_column(len)).collect();
            answers.extend_columns(len, columns.iter().map(|column| column.get()))
        }
    }
}
