//! One value or a column of them, and the loops that treat both alike.

use std::borrow::Cow;
use std::sync::Arc;

use simbraid_engine::{Column, Error, Kind, LazyColumn, Result, Text, Value};

use super::wrong_kind;

/// An argument or a result of a kernel. One value stands for itself in every row.
#[derive(Clone)]
pub(crate) enum Operand {
    One(Value),
    Many(LazyColumn),
}

/// An operand whose kind is known.
pub(crate) enum View<'a, T: Clone> {
    One(T),
    Many(Cow<'a, [T]>),
}

/// What a column holds.
pub(crate) trait Element: Clone {
    fn value(self) -> Value;
    fn column(values: Vec<Self>) -> Column;
}

macro_rules! elements {
    ($($type:ty => $variant:ident, $view:ident, $needed:literal;)*) => {$(
        impl Element for $type {
            fn value(self) -> Value {
                Value::$variant(self)
            }

            fn column(values: Vec<Self>) -> Column {
                Column::$variant(values)
            }
        }

        impl Operand {
            #[allow(clippy::clone_on_copy, reason = "not every element is `Copy`")]
            pub fn $view(&self) -> Result<View<'_, $type>> {
                match (self, self.column()) {
                    (Self::One(Value::$variant(value)), _) => Ok(View::One(value.clone())),
                    (_, Some(Column::$variant(values))) => Ok(View::Many(Cow::Borrowed(values))),
                    _ => Err(wrong_kind($needed, self.kind())),
                }
            }
        }
    )*};
}

elements! {
    bool => Bool, bools, "a bool";
    i64 => Int, ints, "an int";
    f64 => Float, floats, "a number";
    Text => Text, texts, "text";
    Arc<[f64]> => Array, arrays, "an array";
}

impl From<Column> for Operand {
    fn from(column: Column) -> Self {
        Self::Many(column.into())
    }
}

impl Operand {
    pub fn column(&self) -> Option<&Column> {
        if let Self::Many(column) = self { Some(column.get()) } else { None }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::One(value) => value.kind(),
            Self::Many(column) => column.get().kind(),
        }
    }

    pub fn get(&self, row: usize) -> Value {
        match self {
            Self::One(value) => value.clone(),
            Self::Many(column) => column.get().get(row),
        }
    }

    pub fn into_first(self) -> Value {
        if let Self::One(value) = self { value } else { self.get(0) }
    }

    /// The length of the columns among `operands`, if there are any.
    pub fn common_len<'a>(operands: impl IntoIterator<Item = &'a Self>) -> Result<Option<usize>> {
        let mut lengths = operands.into_iter().filter_map(Self::column).map(Column::len);
        let first = lengths.next();
        match first.zip(lengths.find(|&len| Some(len) != first)) {
            Some((one, other)) => Err(Error::new(format!("one column has {one} rows and another {other}"))),
            None => Ok(first),
        }
    }

    /// Floats, or integers as floats.
    pub fn numbers(&self) -> Result<View<'_, f64>> {
        match (self, self.column()) {
            (Self::One(Value::Int(value)), _) => Ok(View::One(*value as f64)),
            (_, Some(Column::Int(values))) => Ok(View::Many(values.iter().map(|&value| value as f64).collect())),
            _ => self.floats(),
        }
    }

    /// The same values as a kind that they [fit](Kind::fits).
    pub fn cast(&self, kind: Kind) -> Result<Self> {
        match self {
            _ if self.kind() == kind => Ok(self.clone()),
            Self::One(value) => value.clone().cast(kind).map(Self::One),
            Self::Many(_) if !self.kind().fits(kind) => Err(wrong_kind(&kind.to_string(), self.kind())),
            Self::Many(values) => {
                let mut column = Column::new(kind);
                column.extend(values.get())?;
                Ok(column.into())
            }
        }
    }

    /// A column as it is, or one value `len` times.
    pub fn into_column(self, len: usize) -> LazyColumn {
        match self {
            Self::One(value) => LazyColumn::new(move || Column::filled(&value, len)),
            Self::Many(column) => column,
        }
    }
}

impl<T: Clone> View<'_, T> {
    #[inline]
    pub fn at(&self, row: usize) -> &T {
        match self {
            Self::One(value) => value,
            Self::Many(values) => &values[row],
        }
    }

    #[inline]
    pub fn map<R: Element>(&self, mut each: impl FnMut(&T) -> R) -> Operand {
        match self {
            Self::One(value) => Operand::One(each(value).value()),
            Self::Many(values) => R::column(values.iter().map(each).collect()).into(),
        }
    }

    #[inline]
    pub fn zip<U: Clone, R: Element>(&self, other: &View<U>, mut each: impl FnMut(&T, &U) -> R) -> Operand {
        match (self, other) {
            (Self::One(a), _) => other.map(|b| each(a, b)),
            (_, View::One(b)) => self.map(|a| each(a, b)),
            (Self::Many(a), View::Many(b)) => {
                R::column(a.iter().zip(b.iter()).map(|(a, b)| each(a, b)).collect()).into()
            }
        }
    }
}

/// The numbers of the rows in which a mask is true.
pub(crate) fn rows_where(mask: &[bool]) -> Vec<usize> {
    // Without a branch, since a mask is often unpredictable.
    let (mut rows, mut count) = (vec![0; mask.len()], 0);
    for (row, &keep) in mask.iter().enumerate() {
        rows[count] = row;
        count += usize::from(keep);
    }
    rows.truncate(count);
    rows
}
