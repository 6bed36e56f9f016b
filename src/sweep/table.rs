//! A sweep's two tables: a row for each run, and a row for each variant and metric.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value as Json;
use simbraid_engine::{Batch, Column, Field, Kind, Result, Unit, Value, si_quantity};

use super::Sweep;
use super::statistics::{Estimate, Estimator};
use super::store::{Record, value_of};
use crate::sweep_folder::{SUMMARY, TABLE};

const RUN_COLUMNS: [&str; 7] = ["run", "variant", "seed", "status", "passed", "error", "hash"];
const ESTIMATES: [&str; 7] = ["mean", "deviation", "low", "high", "difference", "difference_low", "difference_high"];

/// How one run stands.
pub(super) struct Row {
    pub status: &'static str,
    /// Why it has not passed.
    pub fault: Option<String>,
    pub hash: String,
}

pub(super) struct Tables<'a> {
    sweep: &'a Sweep,
    pub rows: Vec<Row>,
    /// A value for each finished run.
    metrics: IndexMap<String, Vec<Option<Value>>>,
}

#[derive(Default)]
struct Columns(Vec<Field>, Vec<Column>);

impl Columns {
    fn add(&mut self, name: &str, unit: Option<Unit>, column: Column) {
        self.0.push(Field::new(name, column.kind()).unit(unit));
        self.1.push(column);
    }

    fn write(self, path: &Path) -> Result<()> {
        simbraid_tables::write_parquet(path, self.0, Batch::from_columns(self.1[0].len(), self.1)?)
    }
}

impl<'a> Tables<'a> {
    pub fn new(sweep: &'a Sweep) -> Self {
        Self { sweep, rows: Vec::new(), metrics: IndexMap::new() }
    }

    /// Adds the next run, with its record if it has finished.
    pub fn push(&mut self, row: Row, record: Option<&Record>) {
        for (component, metrics) in record.iter().flat_map(|record| &record.components) {
            for (metric, value) in metrics {
                let values = self.metrics.entry(format!("{component}.{metric}"));
                values.or_insert_with(|| vec![None; self.sweep.runs()])[self.rows.len()] = Some(value_of(value));
            }
        }
        self.rows.push(row);
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        self.runs()?.write(&folder.join(TABLE))?;
        self.summary()?.write(&folder.join(SUMMARY))
    }

    fn runs(&self) -> Result<Columns> {
        let (sweep, mut columns) = (self.sweep, Columns::default());
        columns.add("run", None, Column::Int((0..sweep.runs() as i64).collect()));
        self.add_keys(&mut columns, &(0..sweep.runs()).map(|run| run / sweep.design.replications).collect::<Vec<_>>())?;
        let seed = |seed: u64| i64::try_from(seed).map_or_else(|_| seed.to_string().into(), Value::Int);
        let seeds: Vec<_> = (0..sweep.runs()).map(|run| Some(seed(sweep.seed(run)))).collect();
        columns.add("seed", None, to_column(&seeds)?);
        let texts = |text: fn(&Row) -> &str| Column::Text(self.rows.iter().map(|row| text(row).into()).collect());
        columns.add("status", None, texts(|row| row.status));
        columns.add("passed", None, Column::Bool(self.rows.iter().map(|row| row.fault.is_none()).collect()));
        columns.add("error", None, texts(|row| row.fault.as_deref().unwrap_or_default()));
        columns.add("hash", None, texts(|row| &row.hash));
        for (name, values) in &self.metrics {
            let heading = if sweep.design.keys.contains_key(name) { format!("metrics.{name}") } else { name.clone() };
            columns.add(&heading, sweep.units.get(name).cloned(), to_column(values)?);
        }
        Ok(columns)
    }

    fn summary(&self) -> Result<Columns> {
        let (size, mut estimator) = (self.sweep.design.replications, Estimator::default());
        let (mut variants, mut names, mut counts) = (Vec::new(), Vec::new(), Vec::new());
        let mut numbers = ESTIMATES.map(|_| Vec::new());
        let number = |value: &Option<Value>| value.as_ref().and_then(Value::as_float).unwrap_or(f64::NAN);
        for (name, values) in
            self.metrics.iter().filter(|(_, all)| all.iter().flatten().all(|one| one.as_float().is_some()))
        {
            let is_share = values.iter().flatten().all(|value| value.kind() == Kind::Bool);
            for (variant, own) in values.chunks(size).enumerate() {
                let estimate = if is_share { Estimator::share } else { Estimator::mean };
                let Estimate { count, mean, deviation, low, high } = estimate(&mut estimator, own.iter().map(number));
                let paired = estimator.mean(own.iter().zip(values).map(|(own, first)| number(own) - number(first)));
                let row = [mean, deviation, low, high, paired.mean, paired.low, paired.high];
                numbers.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
                variants.push(variant);
                names.push(name);
                counts.push(count as i64);
            }
        }
        let (mut columns, unit) =
            (Columns::default(), |name: &&String| self.sweep.units.get(*name).map_or("", Unit::name));
        self.add_keys(&mut columns, &variants)?;
        columns.add("metric", None, Column::Text(names.iter().map(|name| name.as_str().into()).collect()));
        columns.add("unit", None, Column::Text(names.iter().map(|name| unit(name).into()).collect()));
        columns.add("runs", None, Column::Int(counts));
        ESTIMATES.into_iter().zip(numbers).for_each(|(name, values)| columns.add(name, None, Column::Float(values)));
        Ok(columns)
    }

    /// Adds the variant of each row, and its value of each key.
    fn add_keys(&self, columns: &mut Columns, variants: &[usize]) -> Result<()> {
        columns.add("variant", None, Column::Int(variants.iter().map(|&variant| variant as i64).collect()));
        for (index, key) in self.sweep.design.keys.keys().enumerate() {
            let (unit, values) = in_si(self.sweep.variants.iter().map(|variant| &variant.values[index]));
            columns.add(&heading(key), unit, to_column(&values)?.select(variants));
        }
        Ok(())
    }
}

/// The name of a key's column.
pub(super) fn heading(key: &str) -> String {
    let is_taken = RUN_COLUMNS.iter().chain(&ESTIMATES).chain(&["metric", "unit", "runs"]).any(|name| *name == key);
    if is_taken { format!("parameters.{key}") } else { key.into() }
}

/// A key's values, as numbers in SI if they are all numbers or quantities of one kind.
fn in_si<'a>(written: impl Iterator<Item = &'a Json>) -> (Option<Unit>, Vec<Option<Value>>) {
    let values: Vec<Option<Value>> = written.map(|json| (!json.is_null()).then(|| value_of(json))).collect();
    let quantity = |value: &Value| value.as_text().and_then(si_quantity);
    let unit = values.iter().flatten().find_map(quantity).map(|(_, unit)| unit);
    let number = |value: &Option<Value>| match value.as_ref().map(|value| (value, quantity(value))) {
        Some((_, Some((number, own)))) => (Some(own) == unit).then_some(Some(number.into())),
        Some((value, None)) => value.as_float().map(|_| Some(value.clone())),
        None => Some(None),
    };
    values.iter().map(number).collect::<Option<_>>().map_or((None, values), |numbers| (unit, numbers))
}

/// A column of the narrowest kind that holds all the values, and their gaps.
fn to_column(values: &[Option<Value>]) -> Result<Column> {
    let holds = |kind: Kind| {
        values.iter().all(|value| {
            value.as_ref().map_or(matches!(kind, Kind::Float | Kind::Array), |value| value.kind().fits(kind))
        })
    };
    let kind =
        [Kind::Bool, Kind::Int, Kind::Float, Kind::Array].into_iter().find(|&kind| holds(kind)).unwrap_or(Kind::Text);
    let (mut column, fitted) =
        (Column::new(kind), |value: &Value| if kind == Kind::Text { value.to_string().into() } else { value.clone() });
    values.iter().try_for_each(|value| column.push(value.as_ref().map_or(kind.blank(), fitted)))?;
    Ok(column)
}
