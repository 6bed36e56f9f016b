//! Rows for other libraries in this process, through Arrow's C stream interface.

use polars_arrow::array::StructArray;
use polars_arrow::datatypes::{ArrowDataType, Field as ArrowField};
use polars_arrow::ffi::{ArrowArrayStream, export_iterator};
use polars_core::prelude::CompatLevel;
use simbraid_engine::{Batch, Field};

use crate::frame::to_series;

/// A stream of one record batch. NaN becomes null, as in a result table.
pub fn arrow_stream(fields: &[Field], rows: Batch) -> ArrowArrayStream {
    let (len, level) = (rows.len(), CompatLevel::oldest());
    let series = fields.iter().zip(rows.into_columns()).map(|(field, column)| to_series(&field.name, column));
    let (fields, arrays) = series.map(|series| (series.field().to_arrow(level), series.to_arrow(0, level))).unzip();
    let kind = ArrowDataType::Struct(fields);
    let batch = StructArray::try_new(kind.clone(), len, arrays, None).map(StructArray::boxed);
    export_iterator(Box::new(std::iter::once(batch)), ArrowField::new("".into(), kind, false))
}
