//! The native half of the Python package. It converts values, and leaves all else to the `simbraid` library.

mod component;
mod errors;
mod pipeline;
mod rows;
mod run;
mod sweep;
mod threads;
mod values;

use std::ffi::OsString;

use pyo3::prelude::*;
use simbraid::Registry;

/// The built-in components, and `python`.
fn registry() -> Registry {
    Registry::builtin().with::<component::PythonConfig>("python", "{file: controller.py, class: Controller, step: 1s}")
}

/// The command that starts the `simbraid` program of this installation.
fn host(py: Python) -> PyResult<Vec<OsString>> {
    let interpreter = py.import("sys")?.getattr("executable")?.extract::<Option<OsString>>()?.unwrap_or_default();
    Ok([interpreter].into_iter().chain(["-P", "-m", "simbraid"].map(Into::into)).collect())
}

/// The `simbraid` program. It gives the exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> PyResult<u8> {
    let host = host(py)?;
    Ok(py.allow_threads(|| simbraid::cli::main_within(&registry(), Some(host), arguments)))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    simbraid::cli::host_fmus_with(&host(module.py())?);
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(pipeline::check_checkpoint, module)?)?;
    module.add_class::<component::Io>()?;
    module.add_class::<pipeline::Pipeline>()?;
    module.add_class::<rows::Rows>()?;
    module.add_class::<run::Report>()?;
    module.add_class::<run::Run>()?;
    module.add_class::<sweep::Depot>()?;
    module.add_class::<sweep::Session>()
}
