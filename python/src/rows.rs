//! Events and entity tables, as Python reads them.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyList, PyString};
use simbraid::engine::{Batch, Column, Error, Field, LazyColumn, Text, Value};

use crate::errors::invalid;
use crate::values::{array, to_python};

/// Events, or the entities of a table. A column is computed when it is first read.
#[pyclass(frozen, module = "simbraid")]
pub struct Rows {
    pub fields: Arc<[Field]>,
    pub columns: Vec<LazyColumn>,
    pub len: usize,
    /// Of a table that is read again and again.
    pub ids: Option<Arc<Ids>>,
}

/// The ids of a table's last reading as Python has them. Making them anew would take a third of a step.
#[derive(Default)]
pub struct Ids(Mutex<Vec<(Text, Py<PyString>)>>);

impl Ids {
    /// Entities mostly keep their order, so each is looked for just after its predecessor.
    fn list<'py>(&self, py: Python<'py>, ids: &[Text]) -> PyResult<Bound<'py, PyList>> {
        const LOOK_AHEAD: usize = 16;
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut earlier = std::mem::take(&mut *kept()).into_iter();
        let entry = |id: &Text| {
            let ahead = earlier.as_slice().iter().take(LOOK_AHEAD).position(|(known, _)| known == id);
            ahead.and_then(|ahead| earlier.nth(ahead)).unwrap_or_else(|| (id.clone(), PyString::new(py, id).unbind()))
        };
        let now: Vec<_> = ids.iter().map(entry).collect();
        let list = PyList::new(py, now.iter().map(|(_, name)| name.bind(py)));
        *kept() = now;
        list
    }
}

impl Rows {
    pub fn of(fields: Arc<[Field]>, batch: Batch) -> Self {
        Self {
            fields,
            ids: None,
            len: batch.len(),
            columns: batch.into_columns().into_iter().map(Into::into).collect(),
        }
    }
}

#[pymethods]
impl Rows {
    fn __len__(&self) -> usize {
        self.len
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let unknown = || PyKeyError::new_err(Error::unknown("column", name, self.columns()).to_string());
        match self.columns[self.fields.iter().position(|field| field.name == name).ok_or_else(unknown)?].get() {
            Column::Bool(values) => array(py, values, "bool", |value| [u8::from(value)]),
            Column::Int(values) => array(py, values, "int64", i64::to_ne_bytes),
            Column::Float(values) => array(py, values, "float64", f64::to_ne_bytes),
            Column::Text(values) if let Some(ids) = self.ids.as_ref().filter(|_| name == "id") => {
                Ok(ids.list(py, values)?.into_any())
            }
            Column::Text(values) => Ok(PyList::new(py, values.iter().map(|text| text.as_str()))?.into_any()),
            Column::Array(values) => {
                let arrays = values.iter().map(|one| to_python(py, &Value::Array(one.clone())));
                Ok(PyList::new(py, arrays.collect::<PyResult<Vec<_>>>()?)?.into_any())
            }
        }
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(PyList::new(py, self.to_dicts(py)?)?.try_iter()?.into_any())
    }

    fn __repr__(&self) -> String {
        format!("<{} rows of {}>", self.len, self.columns().join(", "))
    }

    /// The names of its columns.
    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.fields.iter().map(|field| field.name.as_str()).collect()
    }

    /// The unit of each column that has one.
    #[getter]
    fn units(&self) -> std::collections::BTreeMap<&str, &str> {
        self.fields.iter().filter_map(|field| Some((field.name.as_str(), field.unit.as_ref()?.name()))).collect()
    }

    /// A dict for each row.
    fn to_dicts<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let rows: Vec<_> = (0..self.len).map(|_| PyDict::new(py)).collect();
        for (field, column) in self.fields.iter().zip(&self.columns) {
            let name = field.name.as_str().into_pyobject(py)?;
            for (index, row) in rows.iter().enumerate() {
                row.set_item(&name, to_python(py, &column.get().get(index))?)?;
            }
        }
        Ok(rows)
    }

    /// A Polars data frame.
    fn to_polars<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("polars")?.call_method1("DataFrame", (this,))
    }

    /// A PyArrow table.
    fn to_arrow<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("pyarrow")?.call_method1("table", (this,))
    }

    /// A pandas data frame, by way of PyArrow.
    fn to_pandas<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        Self::to_arrow(this)?.call_method0("to_pandas")
    }

    /// Arrow's PyCapsule interface, which leaves a producer free to ignore the schema that is asked for.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batch = Batch::from_columns(self.len, self.columns.iter().map(|column| column.get().clone()).collect());
        let stream = simbraid_tables::arrow_stream(&self.fields, batch.map_err(invalid)?);
        PyCapsule::new(py, stream, Some(c"arrow_array_stream".into()))
    }
}
