//! Simbraid's errors as exceptions with the text that the command line prints, and exceptions as errors.

use std::cell::RefCell;
use std::path::PathBuf;

use pyo3::prelude::*;
use simbraid::Diagnostics;
use simbraid::engine::Error;

pyo3::import_exception!(simbraid.errors, InputError);

thread_local! {
    /// The first exception of a Python component on this thread, which becomes the cause of the one that is raised.
    static CAUSE: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

pub fn invalid(diagnostics: impl Into<Diagnostics>) -> PyErr {
    let error = InputError::new_err(diagnostics.into().render(false));
    take_cause().into_iter().for_each(|cause| Python::with_gil(|py| error.set_cause(py, Some(cause))));
    error
}

pub fn rendered(errors: Vec<Error>) -> String {
    errors.into_iter().map(|error| Diagnostics::from(error).render(false)).collect::<Vec<_>>().join("\n")
}

pub fn take_cause() -> Option<PyErr> {
    CAUSE.take()
}

/// Calls into Python. An exception becomes an error at the line of the component's own code that it came from.
pub fn in_python<T>(call: impl FnOnce(Python) -> PyResult<T>) -> Result<T, Error> {
    Python::with_gil(|py| {
        call(py).map_err(|exception| {
            let value = exception.clone_ref(py).into_value(py);
            let explained = py.import("simbraid._loading").and_then(|module| module.call_method1("explain", (value,)));
            let error = match explained.and_then(|explained| explained.extract::<(String, Option<(PathBuf, _, _)>)>()) {
                Ok((message, Some((file, line, column)))) => Error::new(message).at(&file, line, column),
                Ok((message, None)) => Error::new(message),
                Err(_) => Error::new(&exception),
            };
            CAUSE.with_borrow_mut(|cause| _ = cause.get_or_insert(exception));
            error
        })
    })
}
