//! A sweep under way, and its inputs on a worker.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use simbraid::engine::Error;
use simbraid::{Diagnostics, Sweep, SweepOptions};

use crate::errors::{invalid, rendered};
use crate::pipeline::{Pipeline, checkpoint};
use crate::threads::Threads;
use crate::{host, registry};

#[pyclass(module = "simbraid._native")]
pub struct Session {
    /// `None` once it is finished.
    session: Option<simbraid::Session>,
    threads: Threads,
}

impl Session {
    fn live(&self) -> PyResult<&simbraid::Session> {
        self.session.as_ref().ok_or_else(over)
    }
}

fn over() -> PyErr {
    invalid(Error::new("the sweep is over"))
}

#[pymethods]
impl Session {
    /// `design` stands in for the `sweep` section. Classes that are `in_memory` cannot be hashed, or run by a host.
    #[new]
    #[pyo3(signature = (pipeline, *, design, out, overwrite, threads, resume, in_memory, progress))]
    #[expect(clippy::too_many_arguments, reason = "Python names them")]
    fn new(
        py: Python,
        pipeline: &Pipeline,
        design: Option<String>,
        out: Option<PathBuf>,
        overwrite: bool,
        threads: Option<NonZeroUsize>,
        resume: Option<PathBuf>,
        in_memory: bool,
        progress: bool,
    ) -> PyResult<Self> {
        let (own, host) = (Threads::new(threads)?, (!in_memory).then_some(host(py)?));
        let options =
            SweepOptions { out, overwrite, repeat: in_memory, threads, progress, stop: own.stop.clone(), host };
        let open = || -> Result<_, Diagnostics> {
            let document = &pipeline.document;
            let document = design.map_or_else(|| Ok(document.clone()), |design| document.with_sweep(&design))?;
            let sweep = Sweep::plan(&document, &pipeline.overrides, &registry(), checkpoint(resume)?)?;
            simbraid::Session::open(Arc::new(sweep), &options)
        };
        Ok(Self { session: Some(own.attempt(py, || open().map_err(invalid))?), threads: own })
    }

    fn missing(&self) -> PyResult<Vec<usize>> {
        Ok(self.live()?.missing().into())
    }

    fn run_missing(&self, py: Python) -> PyResult<()> {
        let session = self.live()?;
        self.threads.attempt(py, || session.run_missing().map_err(invalid))
    }

    fn bundle(&self, py: Python) -> PyResult<Vec<u8>> {
        py.allow_threads(|| self.live()?.bundle().map_err(invalid))
    }

    fn order(&self, py: Python, run: usize) -> PyResult<Vec<u8>> {
        py.allow_threads(|| self.live()?.order(run).map_err(invalid))
    }

    fn accept(&self, py: Python, run: usize, parcel: &[u8]) -> PyResult<()> {
        py.allow_threads(|| self.live().map(|session| session.accept(run, parcel)))
    }

    fn lose(&self, run: usize, cause: &str) -> PyResult<()> {
        self.live().map(|session| session.lose(run, cause))
    }

    /// Writes the tables. It gives the number of runs that were made, and what the command line would complain of.
    fn finish(&mut self, py: Python) -> PyResult<(usize, String)> {
        let session = self.session.take().ok_or_else(over)?;
        let report = py.allow_threads(|| session.finish()).map_err(invalid)?;
        Ok((report.made, rendered(report.errors())))
    }
}

#[pyclass(frozen, module = "simbraid._native")]
pub struct Depot(simbraid::Depot);

#[pymethods]
impl Depot {
    #[new]
    fn new(py: Python, bundle: &[u8], in_memory: bool) -> PyResult<Self> {
        let host = (!in_memory).then_some(host(py)?);
        py.allow_threads(|| simbraid::Depot::new(bundle, host, &registry())).map(Self).map_err(invalid)
    }

    fn fill(&self, py: Python, order: &[u8]) -> PyResult<Vec<u8>> {
        py.allow_threads(|| self.0.fill(order)).map_err(invalid)
    }
}
