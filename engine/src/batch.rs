//! Rows of records, stored by column: what event streams and decision ports carry.

use serde::{Deserialize, Serialize};

use crate::{Column, Error, Field, Result, Time, Value};

/// Columns of equal length, in the order of a port's fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub(crate) columns: Vec<Column>,
    pub(crate) len: usize,
}

impl Batch {
    /// No rows, and a column for each field.
    pub fn new(fields: &[Field]) -> Self {
        Self { columns: fields.iter().map(|field| Column::new(field.kind)).collect(), len: 0 }
    }

    /// The same, with room for this many rows.
    pub fn with_capacity(fields: &[Field], rows: usize) -> Self {
        let mut batch = Self::new(fields);
        batch.columns.iter_mut().for_each(|column| column.reserve(rows));
        batch
    }

    /// A batch of `len` rows; each column must have that many.
    pub fn from_columns(len: usize, columns: Vec<Column>) -> Result<Self> {
        match columns.iter().find(|column| column.len() != len) {
            Some(column) => Err(Error::new(format!("a column has {} rows instead of {len}", column.len()))),
            None => Ok(Self { columns, len }),
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The column of the port's field number `field`.
    pub fn column(&self, field: usize) -> &Column {
        &self.columns[field]
    }

    /// All columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Gives up the columns.
    pub fn into_columns(self) -> Vec<Column> {
        self.columns
    }

    /// Appends a row with a value for each column. After an error the batch is as it was.
    pub fn push(&mut self, row: impl IntoIterator<Item = Value>) -> Result<()> {
        self.grow(1, row, Column::push)
    }

    /// Appends the rows of a batch with the same fields.
    pub fn extend(&mut self, other: &Self) -> Result<()> {
        self.extend_columns(other.len, &other.columns)
    }

    /// Appends `len` rows, given as a column for each of this batch's.
    pub fn extend_columns<'a>(&mut self, len: usize, columns: impl IntoIterator<Item = &'a Column>) -> Result<()> {
        self.grow(len, columns, Column::extend)
    }

    /// Lets `append` add equally many values to each column, which is the fastest way to fill a batch. It must leave
    /// their kinds as they are. After an error the batch is as it was.
    #[inline]
    pub fn append_with(&mut self, append: impl FnOnce(&mut [Column]) -> Result<()>) -> Result<()> {
        let appended = append(&mut self.columns);
        let len = self.columns.first().map_or(self.len, Column::len);
        if appended.is_ok() && self.columns.iter().all(|column| column.len() == len) {
            self.len = len;
            return Ok(());
        }
        self.truncate(self.len);
        appended.and(Err(Error::new("each column needs as many values as the others")))
    }

    fn grow<T>(
        &mut self,
        rows: usize,
        parts: impl IntoIterator<Item = T>,
        append: impl Fn(&mut Column, T) -> Result<()>,
    ) -> Result<()> {
        let (len, width) = (self.len + rows, self.columns.len());
        let misfit = || Error::new(format!("each row needs {width} values, one for each field"));
        let mut columns = self.columns.iter_mut();
        let result = parts.into_iter().try_for_each(|part| {
            let column = columns.next().ok_or_else(misfit)?;
            append(column, part)?;
            if column.len() == len { Ok(()) } else { Err(misfit()) }
        });
        let result = result.and_then(|()| columns.next().map_or(Ok(()), |_| Err(misfit())));
        match result {
            Ok(()) => self.len = len,
            Err(_) => self.truncate(self.len),
        }
        result
    }

    /// Keeps the first `len` rows, and the memory.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.columns.iter_mut().for_each(|column| column.truncate(len));
        self.len = self.len.min(len);
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self { columns: self.columns.iter().map(|column| column.select(rows)).collect(), len: rows.len() }
    }
}

/// Received events: a batch, and when each row arrived. [`Io::receive`](crate::Io::receive) fills
/// it; keep one per input, and receiving allocates nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Events {
    pub(crate) rows: Batch,
    /// The arrival time and the connection, whose number orders the sources.
    pub(crate) origins: Vec<(Time, u32)>,
}

impl Events {
    /// The events' fields.
    pub fn rows(&self) -> &Batch {
        &self.rows
    }

    /// Lets `take` move the events' fields elsewhere. No events are left.
    #[inline]
    pub fn drain<T>(&mut self, take: impl FnOnce(&mut [Column]) -> T) -> T {
        let taken = take(&mut self.rows.columns);
        self.clear();
        taken
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        if !self.origins.is_empty() {
            self.rows.truncate(0);
            self.origins.clear();
        }
    }

    /// When the event in a row arrived.
    pub fn time(&self, row: usize) -> Time {
        self.origins[row].0
    }

    /// Orders the events by time and source, keeping each source's own order.
    #[inline]
    pub(crate) fn sort(&mut self) {
        if !self.origins.is_sorted() {
            let mut order: Vec<usize> = (0..self.origins.len()).collect();
            order.sort_by_key(|&row| self.origins[row]);
            self.rows = self.rows.select(&order);
            self.origins.sort_unstable();
        }
    }
}
