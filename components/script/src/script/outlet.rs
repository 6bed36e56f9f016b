//! Outputs of events and tables: from a script's values to a port's fields.

use std::collections::BTreeMap;

use rhai::Dynamic;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Batch, Error, Field, Io, Kind, LazyColumn, Output, Port, Result, Shape, Table, Text, Value};

use super::declarations::ME;
use super::program::Program;
use crate::host::columns::{Rows, to_column};
use crate::host::convert::{self, type_name};
use crate::host::limits;
use crate::kernels::Operand;

pub(super) fn unknown_field(port: &Port, name: &str) -> Error {
    Error::new(format!("`{}` has no field `{name}`", port.name)).suggest(name, port.fields.iter().map(|one| &one.name))
}

pub(super) fn missing_field(field: &Field) -> Error {
    let name = &field.name;
    Error::new(format!("the field `{name}` is missing")).help(format!("give it, or declare it optional as `{name}?`"))
}

/// The field of an output that holds the id of the instance which emits, if there are instances.
pub(super) fn id_field(program: &Program, declaration: usize) -> Option<usize> {
    let output = &program.declarations[declaration];
    program.find(0, ME).and(output.port.field(output.id_field()))
}

/// A value or a column for a field. An array is a column too, unless the field holds arrays.
pub(super) fn operand_for(field: &Field, given: &Dynamic) -> Result<Operand> {
    let operand = match given.as_array_ref() {
        Ok(array) if field.kind != Kind::Array && array.is_empty() => {
            Ok(simbraid_engine::Column::new(field.kind).into())
        }
        Ok(array) if field.kind != Kind::Array => to_column(&array).and_then(|all| Operand::Many(all).cast(field.kind)),
        _ if given.is_variant() => convert::operand(given).and_then(|column| column.cast(field.kind)),
        _ => convert::value_of_kind(given, field.kind).map(Operand::One),
    };
    operand.map_err(|error| error.context(format!("field `{}`", field.name)))
}

/// The keys of the entities in the table that was published last.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Keys {
    by_id: BTreeMap<Text, u64>,
    next: u64,
}

impl Keys {
    fn assign(&mut self, ids: &[Text]) -> Result<Vec<u64>> {
        let earlier = std::mem::take(&mut self.by_id);
        let mut keys = Vec::with_capacity(ids.len());
        for id in ids {
            let key = earlier.get(id).copied().unwrap_or(self.next);
            self.next = self.next.max(key + 1);
            if self.by_id.insert(id.clone(), key).is_some() {
                return Err(Error::new(format!("two rows have the id `{id}`")));
            }
            keys.push(key);
        }
        Ok(keys)
    }
}

/// What a script has sent to an output since it was last flushed.
pub(super) struct Outlet {
    port: Port,
    output: Output,
    id_field: Option<usize>,
    /// The row that is being put together.
    row: Vec<Option<Operand>>,
    events: Batch,
    table: Option<Table>,
    pub keys: Keys,
}

impl Outlet {
    pub fn new(port: Port, output: Output, id_field: Option<usize>) -> Self {
        let (row, events) = (vec![None; port.fields.len()], Batch::new(&port.fields));
        Self { port, output, id_field, row, events, table: None, keys: Keys::default() }
    }

    /// Each field of a map, or those columns of some rows that the port has.
    pub fn fields_of(&self, record: &Dynamic) -> Result<Vec<(usize, Dynamic)>> {
        if let Some(rows) = record.read_lock::<Rows>() {
            let columns = rows.names.iter().zip(rows.table.columns());
            return Ok(columns
                .filter_map(|(name, one)| Some((self.port.field(name)?, Dynamic::from(one.clone()))))
                .collect());
        }
        let map = record
            .as_map_ref()
            .map_err(|_| Error::new(format!("a map or rows are needed, not {}", type_name(record))))?;
        let field = |name: &str| self.port.field(name).ok_or_else(|| unknown_field(&self.port, name));
        map.iter().map(|(name, value)| Ok((field(name)?, value.clone()))).collect()
    }

    /// Takes one row, or many if any value is a column, and gives their number.
    pub fn send(&mut self, given: impl Iterator<Item = (usize, Dynamic)>, id: Option<&Text>) -> Result<usize> {
        self.row.fill(None);
        for (field, value) in given.filter(|(_, value)| !value.is_unit()) {
            limits::charge_copy(&value);
            self.row[field] = Some(operand_for(&self.port.fields[field], &value)?);
        }
        for (number, (field, value)) in self.port.fields.iter().zip(&mut self.row).enumerate() {
            if value.is_none() {
                let own_id = id.filter(|_| self.id_field == Some(number)).cloned().map(Value::Text);
                *value =
                    Some(Operand::One(own_id.or_else(|| field.default.clone()).ok_or_else(|| missing_field(field))?));
            }
        }
        let len = Operand::common_len(self.row.iter().flatten())?;
        let values = self.row.iter_mut().filter_map(Option::take);
        if len.is_none() && self.port.shape == Shape::Events {
            return self.events.push(values.map(Operand::into_first)).map(|()| 1);
        }
        let len = len.unwrap_or(1);
        let columns: Vec<LazyColumn> = values.map(|value| value.into_column(len)).collect();
        match self.port.shape {
            Shape::Table => self.table = Some(Table::new(self.keys.assign(columns[0].get().texts())?, columns)),
            _ => self.events.extend_columns(len, columns.iter().map(LazyColumn::get))?,
        }
        Ok(len)
    }

    #[inline]
    pub fn flush(&mut self, io: &mut Io) -> Result<()> {
        if !self.events.is_empty() {
            io.emit_all(self.output, &self.events)?;
            self.events.truncate(0);
        }
        self.table.take().map_or(Ok(()), |table| io.publish(self.output, table))
    }
}
