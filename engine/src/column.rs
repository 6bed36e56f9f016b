//! A column: values of one kind, stored contiguously.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Conversion, Kind, Result, Text, Value};

/// Values of one [`Kind`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Column {
    /// Bools.
    Bool(Vec<bool>),
    /// Integers.
    Int(Vec<i64>),
    /// Floats.
    Float(Vec<f64>),
    /// Texts.
    Text(Vec<Text>),
    /// Arrays of floats.
    Array(Vec<Arc<[f64]>>),
}

/// Runs `$body` on the vector inside, with `$variant` as the constructor of a column of its kind.
macro_rules! each_kind {
    ($column:expr, $values:ident $(, $variant:ident)? => $body:expr) => {
        match $column {
            Column::Bool($values) => { $(let $variant = Column::Bool;)? $body }
            Column::Int($values) => { $(let $variant = Column::Int;)? $body }
            Column::Float($values) => { $(let $variant = Column::Float;)? $body }
            Column::Text($values) => { $(let $variant = Column::Text;)? $body }
            Column::Array($values) => { $(let $variant = Column::Array;)? $body }
        }
    };
}

impl Column {
    /// An empty column.
    pub fn new(kind: Kind) -> Self {
        Self::filled(&kind.blank(), 0)
    }

    /// A column of `len` copies of one value.
    pub fn filled(value: &Value, len: usize) -> Self {
        match value {
            Value::Bool(value) => Self::Bool(vec![*value; len]),
            Value::Int(value) => Self::Int(vec![*value; len]),
            Value::Float(value) => Self::Float(vec![*value; len]),
            Value::Text(value) => Self::Text(vec![value.clone(); len]),
            Value::Array(value) => Self::Array(vec![value.clone(); len]),
        }
    }

    /// The kind of its values.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Bool(_) => Kind::Bool,
            Self::Int(_) => Kind::Int,
            Self::Float(_) => Kind::Float,
            Self::Text(_) => Kind::Text,
            Self::Array(_) => Kind::Array,
        }
    }

    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        each_kind!(self, values => values.len())
    }

    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value in a row. Panics past the end, as indexing does.
    pub fn get(&self, row: usize) -> Value {
        match self {
            Self::Bool(values) => Value::Bool(values[row]),
            Self::Int(values) => Value::Int(values[row]),
            Self::Float(values) => Value::Float(values[row]),
            Self::Text(values) => Value::Text(values[row].clone()),
            Self::Array(values) => Value::Array(values[row].clone()),
        }
    }

    /// Appends a value whose kind [fits](Kind::fits).
    #[inline(always)]
    pub fn push(&mut self, value: Value) -> Result<()> {
        match (self, value) {
            (Self::Bool(values), Value::Bool(value)) => values.push(value),
            (Self::Int(values), Value::Int(value)) => values.push(value),
            (Self::Float(values), Value::Float(value)) => values.push(value),
            (Self::Text(values), Value::Text(value)) => values.push(value),
            (column, value) => column.push_cast(value)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn push_cast(&mut self, value: Value) -> Result<()> {
        match (value.cast(self.kind())?, self) {
            (Value::Array(value), Self::Array(values)) => values.push(value),
            (value, column) => column.push(value)?,
        }
        Ok(())
    }

    /// Appends a column whose kind [fits](Kind::fits).
    pub fn extend(&mut self, other: &Self) -> Result<()> {
        match (self, other) {
            (Self::Bool(values), Self::Bool(more)) => values.extend_from_slice(more),
            (Self::Int(values), Self::Int(more)) => values.extend_from_slice(more),
            (Self::Float(values), Self::Float(more)) => values.extend_from_slice(more),
            (Self::Text(values), Self::Text(more)) => values.extend_from_slice(more),
            (Self::Array(values), Self::Array(more)) => values.extend_from_slice(more),
            (column, _) => (0..other.len()).try_for_each(|row| column.push(other.get(row)))?,
        }
        Ok(())
    }

    /// Appends some rows of a column whose kind fits.
    pub(crate) fn extend_from(&mut self, other: &Self, mut rows: std::ops::Range<usize>) -> Result<()> {
        rows.try_for_each(|row| self.push(other.get(row)))
    }

    /// The same as [`extend`](Self::extend), but moves what is dear to copy, and so may empty `other`.
    #[inline]
    pub fn absorb(&mut self, other: &mut Self) -> Result<()> {
        /// Most events come one at a time, and a call to copy one costs more than the copy.
        #[inline(always)]
        fn moved<T>(values: &mut Vec<T>, more: &mut Vec<T>) {
            let is_alone = more.len() == 1;
            match more.pop_if(|_| is_alone) {
                Some(value) => values.push(value),
                None => values.append(more),
            }
        }
        match (self, other) {
            (Self::Bool(values), Self::Bool(more)) => moved(values, more),
            (Self::Int(values), Self::Int(more)) => moved(values, more),
            (Self::Float(values), Self::Float(more)) => moved(values, more),
            (Self::Text(values), Self::Text(more)) => moved(values, more),
            (Self::Array(values), Self::Array(more)) => moved(values, more),
            (column, other) => column.extend(other)?,
        }
        Ok(())
    }

    /// Keeps the first `len` values, and the memory.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        each_kind!(self, values => values.truncate(len));
    }

    pub(crate) fn reserve(&mut self, rows: usize) {
        each_kind!(self, values => values.reserve_exact(rows));
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        each_kind!(self, values, column => column(rows.iter().map(|&row| &values[row]).map(Clone::clone).collect()))
    }

    /// The floats, or none if it holds another kind. A port's columns have their declared kinds.
    pub fn floats(&self) -> &[f64] {
        if let Self::Float(values) = self { values } else { &[] }
    }

    /// The integers, or none if it holds another kind.
    pub fn ints(&self) -> &[i64] {
        if let Self::Int(values) = self { values } else { &[] }
    }

    /// The bools, or none if it holds another kind.
    pub fn bools(&self) -> &[bool] {
        if let Self::Bool(values) = self { values } else { &[] }
    }

    /// The texts, or none if it holds another kind.
    pub fn texts(&self) -> &[Text] {
        if let Self::Text(values) = self { values } else { &[] }
    }

    /// Changes the unit of the floats from row `first` on.
    pub fn convert(&mut self, first: usize, conversion: &Conversion) {
        match self {
            Self::Float(values) => values[first..].iter_mut().for_each(|value| *value = conversion.apply(*value)),
            Self::Array(arrays) => {
                for array in &mut arrays[first..] {
                    *array = array.iter().map(|&value| conversion.apply(value)).collect();
                }
            }
            Self::Bool(_) | Self::Int(_) | Self::Text(_) => {}
        }
    }
}
