//! A pipeline with its overrides, and the maps that its runs share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use simbraid::engine::Resources;
use simbraid::{Checkpoint, Diagnostics, Document, Override, Sweep};

use crate::errors::invalid;
use crate::registry;
use crate::threads::Threads;

#[pyclass(frozen, module = "simbraid._native")]
pub struct Pipeline {
    pub document: Document,
    pub overrides: Vec<Override>,
    loaded: Mutex<Loaded>,
}

/// What holds for as long as the input files have these hashes.
#[derive(Clone)]
struct Loaded {
    inputs: BTreeMap<String, String>,
    pipeline: simbraid::Pipeline,
    resources: Resources,
}

impl Loaded {
    fn new(document: &Document, overrides: &[Override]) -> Result<Self, Diagnostics> {
        let pipeline = document.resolve(overrides, &registry())?;
        Ok(Self { inputs: pipeline.input_hashes()?, pipeline, resources: Resources::default() })
    }
}

impl Pipeline {
    fn with(document: Document, mut overrides: Vec<Override>, more: &[String]) -> Result<Self, Diagnostics> {
        overrides.extend(more.iter().map(|text| Override::parse(text)).collect::<Result<Vec<_>, _>>()?);
        Ok(Self { loaded: Mutex::new(Loaded::new(&document, &overrides)?), document, overrides })
    }

    fn loaded(&self) -> Loaded {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The pipeline as its scripts and maps are now, and the resources that are loaded for it.
    pub fn current(&self) -> Result<(simbraid::Pipeline, Resources), Diagnostics> {
        let mut loaded = self.loaded();
        if loaded.pipeline.input_hashes().ok().as_ref() != Some(&loaded.inputs) {
            loaded = Loaded::new(&self.document, &self.overrides)?;
            *self.loaded.lock().unwrap_or_else(PoisonError::into_inner) = loaded.clone();
        }
        Ok((loaded.pipeline, loaded.resources))
    }
}

#[pymethods]
impl Pipeline {
    /// Reads the file at `path`, or `text` as if it were that file.
    #[new]
    fn new(py: Python, path: PathBuf, text: Option<String>, overrides: Vec<String>) -> PyResult<Self> {
        let read = || text.map_or_else(|| Document::read(&path), |text| Document::parse(&text, &path));
        Threads::new(None)?
            .attempt(py, || read().and_then(|one| Self::with(one, Vec::new(), &overrides)).map_err(invalid))
    }

    fn overridden(&self, py: Python, overrides: Vec<String>) -> PyResult<Self> {
        Threads::new(None)?.attempt(py, || {
            let mut other = Self::with(self.document.clone(), self.overrides.clone(), &overrides).map_err(invalid)?;
            let (own, theirs) = (self.loaded(), other.loaded.get_mut().unwrap_or_else(PoisonError::into_inner));
            if own.inputs == theirs.inputs {
                theirs.resources = own.resources;
            }
            Ok(other)
        })
    }

    fn check(&self, py: Python) -> PyResult<()> {
        let check = || Sweep::plan(&self.document, &self.overrides, &registry(), None)?.check();
        Threads::new(None)?.attempt(py, || check().map_err(invalid))
    }

    fn resolved(&self) -> String {
        self.loaded().pipeline.resolved().to_string()
    }

    fn warnings(&self) -> Vec<String> {
        self.loaded().pipeline.warnings()
    }
}

/// Raises unless a checkpoint is there and whole.
#[pyfunction]
pub fn check_checkpoint(py: Python, pipeline: &Pipeline, path: PathBuf) -> PyResult<()> {
    py.allow_threads(|| Checkpoint::open(&path)?.check_suits(&pipeline.current()?.0)).map_err(invalid)
}

pub fn checkpoint(path: Option<PathBuf>) -> Result<Option<Arc<Checkpoint>>, Diagnostics> {
    Ok(path.map(|path| Checkpoint::open(&path).map(Arc::new)).transpose()?)
}
