//! Entity tables: immutable snapshots with stable keys, whose columns are computed when first read.

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Column, Text};

type Compute = Box<dyn FnOnce() -> Column + Send>;

/// A shared column that is computed at most once, and only if someone reads it.
#[derive(Clone)]
pub struct LazyColumn(Arc<LazyLock<Column, Compute>>);

impl LazyColumn {
    /// A column that `compute` makes when it is first read.
    pub fn new(compute: impl FnOnce() -> Column + Send + 'static) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(compute))))
    }

    /// The values.
    pub fn get(&self) -> &Column {
        &self.0
    }
}

impl From<Column> for LazyColumn {
    fn from(column: Column) -> Self {
        Self::new(move || column)
    }
}

/// One row per entity, as its one writer published it. Copies share their columns.
///
/// Each row has an integer key that its writer never gives to another entity. The columns are in
/// the order of the port's fields, so the first is `id`, the name that users see.
#[derive(Clone, Default)]
pub struct Table {
    keys: Arc<Vec<u64>>,
    columns: Arc<[LazyColumn]>,
}

impl Table {
    /// A table from its keys and a column of the same length for each of the port's fields.
    pub fn new(keys: impl Into<Arc<Vec<u64>>>, columns: impl IntoIterator<Item = LazyColumn>) -> Self {
        Self { keys: keys.into(), columns: columns.into_iter().collect() }
    }

    /// The same entities with other columns.
    pub fn with_columns(&self, columns: impl IntoIterator<Item = LazyColumn>) -> Self {
        Self::new(self.keys.clone(), columns)
    }

    /// The number of entities.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether it has no entities.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Each row's key.
    pub fn keys(&self) -> &[u64] {
        &self.keys
    }

    /// Each row's `id`.
    pub fn ids(&self) -> &[Text] {
        self.column(0).texts()
    }

    /// The column of the port's field number `field`, computed now if nobody has read it yet.
    pub fn column(&self, field: usize) -> &Column {
        self.columns[field].get()
    }

    /// All columns, without computing any.
    pub fn columns(&self) -> &[LazyColumn] {
        &self.columns
    }

    /// The given rows, in the given order. Columns stay lazy.
    pub fn select(&self, rows: Vec<usize>) -> Self {
        let keys: Vec<u64> = rows.iter().map(|&row| self.keys[row]).collect();
        let rows = Arc::new(rows);
        let select = |column: &LazyColumn| {
            let (column, rows) = (column.clone(), rows.clone());
            LazyColumn::new(move || column.get().select(&rows))
        };
        Self::new(keys, self.columns.iter().map(select))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Table").field("keys", &self.keys).finish_non_exhaustive()
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.keys(), self.columns.iter().map(LazyColumn::get).collect::<Vec<_>>()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Table {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (keys, columns) = <(Vec<u64>, Vec<Column>)>::deserialize(deserializer)?;
        Ok(Self::new(keys, columns.into_iter().map(LazyColumn::from)))
    }
}
