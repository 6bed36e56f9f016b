//! Single values and records, between Python and the engine.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::GILOnceCell;
use pyo3::types::{PyBool, PyByteArray, PyDict, PyFloat, PyString};
use simbraid::engine::{Batch, Error, Field, Kind, Text, Time, Value};

use crate::errors::invalid;

/// The fields of an event or of a table's row, as they were given.
pub type Record = Vec<(Text, Value)>;

pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Bool(value) => value.into_bound_py_any(py),
        Value::Int(value) => value.into_bound_py_any(py),
        Value::Float(value) => value.into_bound_py_any(py),
        Value::Text(value) => value.as_str().into_bound_py_any(py),
        Value::Array(values) => array(py, values, "float64", f64::to_ne_bytes),
    }
}

/// A NumPy array of its own, whose items are these values' bytes.
pub fn array<'py, T: Copy, const SIZE: usize>(
    py: Python<'py>,
    values: &[T],
    dtype: &str,
    bytes: impl Fn(T) -> [u8; SIZE],
) -> PyResult<Bound<'py, PyAny>> {
    static FROM_BUFFER: GILOnceCell<Py<PyAny>> = GILOnceCell::new();
    let buffer = PyByteArray::new_with(py, values.len() * SIZE, |buffer| {
        buffer.as_chunks_mut().0.iter_mut().zip(values).for_each(|(item, &value)| *item = bytes(value));
        Ok(())
    })?;
    FROM_BUFFER.import(py, "numpy", "frombuffer")?.call1((buffer, dtype))
}

pub fn from_python(object: &Bound<PyAny>) -> PyResult<Value> {
    if let Ok(number) = object.downcast::<PyFloat>() {
        return Ok(number.value().into());
    }
    if let Ok(text) = object.downcast::<PyString>() {
        return Ok(text.to_str()?.into());
    }
    if let Ok(truth) = object.downcast::<PyBool>() {
        return Ok(truth.is_true().into());
    }
    let value = (object.extract::<i64>().map(Value::from))
        .or_else(|_| object.extract::<bool>().map(Value::from))
        .or_else(|_| object.extract::<Vec<f64>>().map(Value::from))
        .or_else(|_| object.extract::<f64>().map(Value::from));
    value.map_err(|_| invalid(Error::new(format!("`{object:?}` is no number, bool, text or list of numbers"))))
}

/// Seconds, a text such as `20min`, or a `timedelta`.
pub fn time(object: &Bound<PyAny>) -> PyResult<Time> {
    match object.downcast::<PyString>() {
        Ok(text) => text.to_str()?.parse(),
        Err(_) => Time::from_seconds(
            object
                .extract()
                .or_else(|error: PyErr| object.call_method0("total_seconds").map_err(|_| error)?.extract())?,
        ),
    }
    .map_err(invalid)
}

/// From a dict of values or of columns, an iterable of dicts, or a data frame. `None` leaves a field out.
pub fn records(object: &Bound<PyAny>, fields: &[Field]) -> PyResult<Vec<Record>> {
    if let Ok(dict) = object.downcast::<PyDict>() {
        return records_in(dict, fields);
    }
    let rows = match (object.hasattr("to_dicts")?, object.hasattr("to_pylist")?, object.hasattr("to_dict")?) {
        (true, ..) => object.call_method0("to_dicts")?,
        (_, true, _) => object.call_method0("to_pylist")?,
        (.., true) => object.call_method1("to_dict", ("records",))?,
        _ => object.clone(),
    };
    let unsuited = || invalid(Error::new(format!("`{object:?}` is no dict, list of dicts or data frame")));
    let mut all = Vec::new();
    for row in rows.try_iter().map_err(|_| unsuited())? {
        all.extend(records_in(row?.downcast().map_err(|_| unsuited())?, fields)?);
    }
    Ok(all)
}

/// Beside columns, a single value stands for all rows.
fn records_in(dict: &Bound<PyDict>, fields: &[Field]) -> PyResult<Vec<Record>> {
    let (mut common, mut columns) = (Record::new(), Vec::new());
    for (name, item) in dict.iter().filter(|(_, item)| !item.is_none()) {
        let name = Text::new(name.downcast::<PyString>()?.to_str()?);
        let is_array = fields.iter().any(|field| field.name == name && field.kind == Kind::Array);
        match is_array || item.is_instance_of::<PyString>() || item.len().is_err() {
            true => common.push((name, from_python(&item)?)),
            false => columns.push((name, item.try_iter()?.collect::<PyResult<Vec<_>>>()?)),
        }
    }
    let len = columns.first().map_or(1, |(_, column)| column.len());
    let mut rows = vec![common; len];
    for (name, column) in columns {
        if column.len() != len {
            return Err(invalid(Error::new(format!("the column `{name}` has {} rows instead of {len}", column.len()))));
        }
        for (row, item) in rows.iter_mut().zip(column).filter(|(_, item)| !item.is_none()) {
            row.push((name.clone(), from_python(&item)?));
        }
    }
    Ok(rows)
}

pub fn batch(records: Vec<Record>, fields: &[Field]) -> Result<Batch, Error> {
    let mut batch = Batch::with_capacity(fields, records.len());
    for record in records {
        if let Some((name, _)) = record.iter().find(|(name, _)| fields.iter().all(|field| field.name != *name)) {
            return Err(Error::unknown("field", name, fields.iter().map(|field| &field.name)));
        }
        let value = |field: &Field| {
            let given = record.iter().find(|(name, _)| *name == field.name).map(|(_, value)| value);
            let value = given.or(field.default.as_ref()).ok_or_else(|| Error::new("it is missing"));
            value
                .and_then(|value| value.clone().cast(field.kind))
                .map_err(|one| one.context(format!("field `{}`", field.name)))
        };
        batch.push(fields.iter().map(value).collect::<Result<Vec<_>, _>>()?)?;
    }
    Ok(batch)
}
