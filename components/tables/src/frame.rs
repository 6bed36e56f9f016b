//! Converts between the engine's columns and Polars's. NaN here is null there.

use polars_core::prelude::{
    BooleanChunked, DataFrame, DataType, Float64Chunked, Int64Chunked, IntoColumn, IntoSeries, ListBuilderTrait,
    ListPrimitiveChunkedBuilder, NewChunkedArray, PolarsError, PolarsResult, Series, StringChunkedBuilder,
};
use simbraid_engine::{Batch, Column, Field, Text};

pub(crate) fn to_frame(fields: &[Field], batch: Batch) -> PolarsResult<DataFrame> {
    let height = batch.len();
    let columns = fields.iter().zip(batch.into_columns());
    DataFrame::new(height, columns.map(|(field, column)| to_series(&field.name, column).into_column()).collect())
}

pub(crate) fn to_series(name: &str, column: Column) -> Series {
    let name = name.into();
    match column {
        Column::Bool(values) => BooleanChunked::from_slice(name, &values).into_series(),
        Column::Int(values) => Int64Chunked::from_vec(name, values).into_series(),
        Column::Float(values) if values.iter().any(|value| value.is_nan()) => {
            let values = values.into_iter().map(|value| Some(value).filter(|value| !value.is_nan()));
            Float64Chunked::from_iter_options(name, values).into_series()
        }
        Column::Float(values) => Float64Chunked::from_vec(name, values).into_series(),
        Column::Text(values) => {
            let mut builder = StringChunkedBuilder::new(name, values.len());
            values.iter().for_each(|value| builder.append_value(value));
            builder.finish().into_series()
        }
        Column::Array(arrays) => {
            let total = arrays.iter().map(|array| array.len()).sum();
            let mut builder = ListPrimitiveChunkedBuilder::<polars_core::prelude::Float64Type>::new(
                name,
                arrays.len(),
                total,
                DataType::Float64,
            );
            arrays.iter().for_each(|array| builder.append_slice(array));
            builder.finish().into_series()
        }
    }
}

/// Integers and bools with gaps become floats, unless that would round one, and times become seconds.
pub(crate) fn from_series(series: &Series) -> PolarsResult<Column> {
    let complete = series.null_count() == 0;
    Ok(match series.dtype() {
        DataType::Boolean if complete => Column::Bool(series.bool()?.iter().flatten().collect()),
        kind if kind.is_integer() && complete => {
            Column::Int(series.strict_cast(&DataType::Int64)?.i64()?.iter().flatten().collect())
        }
        DataType::Duration(unit) => {
            let per_second = match unit {
                polars_core::prelude::TimeUnit::Nanoseconds => 1e9,
                polars_core::prelude::TimeUnit::Microseconds => 1e6,
                polars_core::prelude::TimeUnit::Milliseconds => 1e3,
            };
            Column::Float(floats(&series.to_physical_repr())?.into_iter().map(|count| count / per_second).collect())
        }
        DataType::Datetime(unit, _) => {
            let nanos = match unit {
                polars_core::prelude::TimeUnit::Nanoseconds => 1,
                polars_core::prelude::TimeUnit::Microseconds => 1_000,
                polars_core::prelude::TimeUnit::Milliseconds => 1_000_000,
            };
            let stamp = |count: i64| jiff::Timestamp::from_nanosecond(i128::from(count) * nanos).ok();
            let text =
                |count: Option<i64>| count.and_then(stamp).map(|stamp| stamp.to_string().into()).unwrap_or_default();
            Column::Text(series.to_physical_repr().i64()?.iter().map(text).collect())
        }
        kind if kind.is_string() || kind.is_categorical() || kind.is_enum() => Column::Text(
            series.cast(&DataType::String)?.str()?.iter().map(|text| Text::new(text.unwrap_or(""))).collect(),
        ),
        DataType::List(_) => {
            let array = |item: Option<Series>| {
                item.map_or(Ok(Vec::new()), |item| exact_floats(series.name(), &item)).map(Into::into)
            };
            let lists = series.list()?;
            Column::Array((0..lists.len()).map(|row| array(lists.get_as_series(row))).collect::<PolarsResult<_>>()?)
        }
        _ => Column::Float(exact_floats(series.name(), series)?),
    })
}

fn exact_floats(name: &str, series: &Series) -> PolarsResult<Vec<f64>> {
    let is_rounded = |integer: &i128| *integer as f64 as i128 != *integer;
    let rounded = match series.dtype() {
        DataType::Int64 => series.i64()?.iter().flatten().map(i128::from).find(is_rounded),
        DataType::UInt64 => series.u64()?.iter().flatten().map(i128::from).find(is_rounded),
        _ => None,
    };
    let Some(integer) = rounded else { return floats(series) };
    let cause = format!(
        "{integer} would be rounded, since the gaps or lists of `{name}` make its integers floats; cast it to a text or a float"
    );
    Err(PolarsError::ComputeError(cause.into()))
}

fn floats(series: &Series) -> PolarsResult<Vec<f64>> {
    Ok(series.strict_cast(&DataType::Float64)?.f64()?.iter().map(|value| value.unwrap_or(f64::NAN)).collect())
}
