//! Columns and rows as scripts see them: selecting, reducing and iterating. Arithmetic on columns
//! comes from the kernels.

use std::sync::Arc;

use rhai::{Array, Dynamic, Engine, Map};
use simbraid_engine::{Batch, Column, Error, Kind, LazyColumn, Result, Table, Text};

use super::convert::{self, cell};
use super::fault::{Outcome, raise};
use super::limits::{charge, charge_rows};
use crate::kernels::{Operand, Spread, rows_where};

/// A table, or a batch of events or questions. Its columns are computed when they are first read.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Rows {
    pub names: Arc<[Text]>,
    pub table: Table,
}

impl Rows {
    pub fn of_batch(names: Arc<[Text]>, batch: Batch) -> Self {
        let keys = vec![0; batch.len()];
        Self { names, table: Table::new(keys, batch.into_columns().into_iter().map(Into::into)) }
    }

    pub fn column(&self, name: &str) -> Result<LazyColumn> {
        let field = self.names.iter().position(|own| own == name);
        let field = field.ok_or_else(|| Error::unknown("column", name, self.names.iter()))?;
        Ok(self.table.columns()[field].clone())
    }

    pub fn row(&self, row: usize) -> Map {
        let cells = self.names.iter().zip(self.table.columns());
        cells.map(|(name, column)| (name.as_str().into(), cell(column.get(), row))).collect()
    }

    fn select(&self, rows: Vec<usize>) -> Self {
        Self { names: self.names.clone(), table: self.table.select(rows) }
    }

    fn find(&self, id: &str) -> Result<Dynamic> {
        charge_rows(self.table.len());
        let row = self.column("id")?.get().texts().iter().position(|own| own == id);
        Ok(row.map_or(Dynamic::UNIT, |row| self.row(row).into()))
    }
}

impl IntoIterator for Rows {
    type Item = Map;
    type IntoIter = Box<dyn Iterator<Item = Map>>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new((0..self.table.len()).map(move |row| self.row(row)))
    }
}

pub(super) fn register(engine: &mut Engine) {
    register_rows(engine);
    register_column(engine);
    for (name, reduce) in REDUCTIONS {
        engine.register_fn(name, move |column: LazyColumn| -> Outcome {
            charge_rows(column.get().len());
            reduce(&Operand::Many(column)).map_err(|error| raise(error.context(format!("`{name}`"))))
        });
    }
}

fn register_rows(engine: &mut Engine) {
    let filter =
        |rows: Rows, mask: LazyColumn| -> Outcome<Rows> { Ok(rows.select(selected(&mask, rows.table.len())?)) };
    engine
        .register_type_with_name::<Rows>("rows")
        .register_iterator::<Rows>()
        .register_fn("len", |rows: Rows| rows.table.len() as i64)
        .register_get("len", |rows: &mut Rows| rows.table.len() as i64)
        .register_fn("is_empty", |rows: Rows| rows.table.is_empty())
        .register_fn("to_string", |rows: Rows| format!("{} rows of {}", rows.table.len(), rows.names.join(", ")))
        .register_fn("filter", filter)
        .register_fn("find", |rows: Rows, id: &str| rows.find(id).map_err(raise))
        .register_fn("sort_by", |rows: Rows, keys: LazyColumn| -> Outcome<Rows> {
            Ok(rows.select(ascending(&keys, rows.table.len()).map_err(raise)?))
        })
        .register_fn("sort_by", |rows: Rows, name: &str| -> Outcome<Rows> {
            Ok(rows.select(rows.column(name).and_then(|keys| ascending(&keys, rows.table.len())).map_err(raise)?))
        })
        .register_fn("head", |rows: Rows, count: i64| {
            rows.select((0..rows.table.len().min(count.max(0) as usize)).collect())
        })
        .register_indexer_get(|rows: &mut Rows, name: &str| rows.column(name).map_err(raise))
        .register_indexer_get(|rows: &mut Rows, row: i64| -> Outcome<Map> {
            Ok(rows.row(index(row, rows.table.len())?))
        });
}

fn register_column(engine: &mut Engine) {
    let cells = |column: LazyColumn| (0..column.get().len()).map(move |row| cell(column.get(), row));
    let mut iterators = rhai::Module::new();
    iterators.set_iter(std::any::TypeId::of::<LazyColumn>(), move |column| Box::new(cells(column.cast())));
    engine
        .register_global_module(iterators.into())
        .register_type_with_name::<LazyColumn>("column")
        .register_fn("len", |column: LazyColumn| column.get().len() as i64)
        .register_get("len", |column: &mut LazyColumn| column.get().len() as i64)
        .register_fn("is_empty", |column: LazyColumn| column.get().is_empty())
        .register_fn("to_array", move |column: LazyColumn| cells(column).collect::<Array>())
        .register_fn("to_string", move |column: LazyColumn| format!("{:?}", cells(column).collect::<Array>()))
        .register_fn("to_column", |array: Array| to_column(&array).map_err(raise))
        .register_fn("filter", |column: LazyColumn, mask: LazyColumn| -> Outcome<LazyColumn> {
            Ok(column.get().select(&selected(&mask, column.get().len())?).into())
        })
        .register_indexer_get(|column: &mut LazyColumn, row: i64| -> Outcome {
            Ok(cell(column.get(), index(row, column.get().len())?))
        });
}

fn index(row: i64, len: usize) -> Outcome<usize> {
    let index = usize::try_from(if row < 0 { row + len as i64 } else { row }).ok().filter(|&index| index < len);
    index.ok_or_else(|| raise(Error::new(format!("there is no row {row} among {len}"))))
}

fn selected(mask: &LazyColumn, len: usize) -> Outcome<Vec<usize>> {
    charge_rows(len);
    match mask.get() {
        Column::Bool(mask) if mask.len() == len => Ok(rows_where(mask)),
        other => {
            let (kind, given) = (other.kind(), other.len());
            Err(raise(Error::new(format!("the mask must be {len} rows of bool, not {given} of {kind}"))))
        }
    }
}

fn ascending(keys: &LazyColumn, len: usize) -> Result<Vec<usize>> {
    charge(len);
    let mut rows: Vec<usize> = (0..len).collect();
    match keys.get() {
        keys if keys.len() != len => return Err(Error::new(format!("there are {} keys for {len} rows", keys.len()))),
        Column::Float(keys) => {
            rows.sort_by(|&a, &b| keys[a].partial_cmp(&keys[b]).unwrap_or(keys[a].is_nan().cmp(&keys[b].is_nan())));
        }
        Column::Int(keys) => rows.sort_by_key(|&row| keys[row]),
        Column::Bool(keys) => rows.sort_by_key(|&row| keys[row]),
        Column::Text(keys) => rows.sort_by_key(|&row| &keys[row]),
        Column::Array(_) => return Err(Error::new("rows cannot be sorted by arrays")),
    }
    Ok(rows)
}

pub(crate) fn to_column(array: &Array) -> Result<LazyColumn> {
    let floats = array.iter().any(Dynamic::is_float);
    let kind =
        array.first().filter(|_| !floats).map_or(Ok(Kind::Float), |first| convert::value(first).map(|v| v.kind()));
    let mut column = Column::new(kind?);
    array.iter().try_for_each(|item| column.push(convert::value(item)?))?;
    Ok(column.into())
}

type Reduce = fn(&Operand) -> Result<Dynamic>;

/// NaN stands for no value, and is left out.
const REDUCTIONS: [(&str, Reduce); 10] = [
    ("count", |mask| Ok((fold_mask(mask)?.0 as i64).into())),
    ("any", |mask| Ok((fold_mask(mask)?.0 > 0).into())),
    ("all", |mask| fold_mask(mask).map(|(count, len)| (count == len).into())),
    ("sum", sum),
    ("mean", |values| {
        let (sum, count) = fold(values, (0.0, 0_usize), |(sum, count), _, value| (sum + value, count + 1))?;
        Ok((sum / count as f64).into())
    }),
    ("std", |values| {
        let mut spread = Spread::default();
        fold(values, (), |(), _, value| spread.add(value))?;
        Ok(spread.deviation().into())
    }),
    ("min", |values| extreme(values, |a, b| a < b).map(|row| value_in(values, row))),
    ("max", |values| extreme(values, |a, b| a > b).map(|row| value_in(values, row))),
    ("arg_min", |values| extreme(values, |a, b| a < b).map(row_number)),
    ("arg_max", |values| extreme(values, |a, b| a > b).map(row_number)),
];

/// How many rows are true, and how many there are.
fn fold_mask(mask: &Operand) -> Result<(usize, usize)> {
    mask.bools()?;
    let mask = mask.column().map_or(&[][..], Column::bools);
    Ok((mask.iter().filter(|&&set| set).count(), mask.len()))
}

fn fold<T>(values: &Operand, first: T, mut each: impl FnMut(T, usize, f64) -> T) -> Result<T> {
    let floats = values.cast(Kind::Float)?;
    let present = floats.column().map_or(&[][..], Column::floats).iter().enumerate().filter(|(_, one)| !one.is_nan());
    Ok(present.fold(first, |so_far, (row, &value)| each(so_far, row, value)))
}

fn sum(values: &Operand) -> Result<Dynamic> {
    let Some(Column::Int(ints)) = values.column() else {
        return fold(values, 0.0, |sum, _, value| sum + value).map(Into::into);
    };
    let sum = ints.iter().try_fold(0_i64, |sum, &value| sum.checked_add(value));
    sum.map(Into::into).ok_or_else(|| Error::new("an integer overflows"))
}

/// The first row that no other beats.
fn extreme(values: &Operand, beats: impl Fn(f64, f64) -> bool) -> Result<Option<usize>> {
    let best = fold(values, None, |best: Option<(usize, f64)>, row, value| {
        best.filter(|&(_, best)| !beats(value, best)).or(Some((row, value)))
    });
    Ok(best?.map(|(row, _)| row))
}

fn value_in(values: &Operand, row: Option<usize>) -> Dynamic {
    row.map_or(f64::NAN.into(), |row| convert::dynamic(&values.get(row)))
}

fn row_number(row: Option<usize>) -> Dynamic {
    row.map_or(Dynamic::UNIT, |row| (row as i64).into())
}
