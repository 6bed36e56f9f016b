//! A sweep's table: a row for each run, with its values, seed, status and metrics.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use simbraid_engine::{Batch, Column, Field, Kind, Result, Unit, Value, si_quantity};

use super::{Outcome, Sweep};
use crate::pipeline::{Node, Yaml};
use crate::{Override, Pipeline};

pub(super) fn write(path: &Path, sweep: &Sweep, pipeline: &Pipeline, outcomes: &[Outcome]) -> Result<()> {
    let mut columns: IndexMap<String, (Option<Unit>, Vec<Option<Value>>)> = IndexMap::new();
    let each = |value: &dyn Fn(&Outcome) -> Value| outcomes.iter().map(|outcome| Some(value(outcome))).collect();
    columns.insert("run".into(), (None, each(&|outcome| (outcome.number as u64).into())));
    for (index, axis) in sweep.axes.iter().enumerate().filter(|(_, axis)| axis[0].key != "seed") {
        let (unit, values) = axis_values(axis);
        let key = &axis[0].key;
        let taken = ["run", "status", "passed", "error"].contains(&key.as_str());
        let name = if taken { format!("parameters.{key}") } else { key.clone() };
        columns.insert(name, (unit, each(&|outcome| values[sweep.choices(outcome.number)[index]].clone())));
    }
    let seed = |seed: u64| i64::try_from(seed).map_or_else(|_| seed.to_string().into(), Value::Int);
    columns.insert("seed".into(), (None, each(&|outcome| seed(outcome.seed))));
    columns.insert(
        "status".into(),
        (None, each(&|outcome| outcome.report.as_ref().map_or("failed", |report| report.status.name()).into())),
    );
    columns.insert("passed".into(), (None, each(&|outcome| outcome.fault().is_none().into())));
    columns.insert("error".into(), (None, each(&|outcome| outcome.fault().unwrap_or_default().into())));
    let settings = columns.len();
    for (row, report) in
        outcomes.iter().enumerate().filter_map(|(row, outcome)| Some((row, outcome.report.as_ref().ok()?)))
    {
        for (component, metric, value) in
            report.metrics.iter().flat_map(|(name, all)| all.iter().map(move |(metric, value)| (name, metric, value)))
        {
            let mut name = format!("{component}.{metric}");
            if columns.get_index_of(&name).is_some_and(|index| index < settings) {
                name.insert_str(0, "metrics.");
            }
            let column = columns
                .entry(name)
                .or_insert_with(|| (metric_unit(pipeline, component, metric), vec![None; outcomes.len()]));
            column.1[row] = Some(value.clone());
        }
    }
    let (mut fields, mut data) = (Vec::new(), Vec::new());
    for (name, (unit, values)) in columns {
        let column = to_column(values)?;
        fields.push(Field::new(&name, column.kind()).unit(unit));
        data.push(column);
    }
    simbraid_tables::write_parquet(path, fields, Batch::from_columns(outcomes.len(), data)?)
}

fn metric_unit(pipeline: &Pipeline, component: &str, metric: &str) -> Option<Unit> {
    let interface = &pipeline.plan().components().iter().find(|one| one.path == component)?.interface;
    interface.metrics.iter().find(|one| one.name == metric)?.unit.parse().ok()
}

/// An axis's values, as numbers in SI if they are all numbers or quantities of one kind.
fn axis_values(axis: &[Override]) -> (Option<Unit>, Vec<Value>) {
    let plain = |node: &Node| match node.value {
        Yaml::Bool(value) => value.into(),
        Yaml::Int(value) => i64::try_from(value).map_or(Value::Float(value as f64), Value::Int),
        Yaml::Float(value) => value.into(),
        _ => node
            .scalar_text()
            .or_else(|| Some(serde_json::Value::deserialize(node).ok()?.to_string()))
            .unwrap_or_default()
            .into(),
    };
    let values: Vec<Value> = axis.iter().map(|change| plain(&change.entry.node)).collect();
    let quantity = |value: &Value| value.as_text().and_then(si_quantity);
    let unit = values.iter().find_map(quantity).map(|(_, unit)| unit);
    let in_si = |value: &Value| match quantity(value) {
        Some((number, own)) => (Some(own) == unit).then_some(number.into()),
        None => value.as_float().map(|_| value.clone()),
    };
    values.iter().map(in_si).collect::<Option<_>>().map_or((None, values), |numbers| (unit, numbers))
}

/// A column of the narrowest kind that holds all the values, and their gaps.
fn to_column(values: Vec<Option<Value>>) -> Result<Column> {
    let holds = |kind: Kind| {
        values.iter().all(|value| {
            value.as_ref().map_or(matches!(kind, Kind::Float | Kind::Array), |value| value.kind().fits(kind))
        })
    };
    let kind =
        [Kind::Bool, Kind::Int, Kind::Float, Kind::Array].into_iter().find(|&kind| holds(kind)).unwrap_or(Kind::Text);
    let mut column = Column::new(kind);
    for value in values {
        column.push(
            value.map_or(kind.blank(), |value| if kind == Kind::Text { value.to_string().into() } else { value }),
        )?;
    }
    Ok(column)
}
