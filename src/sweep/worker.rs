//! Does jobs in this process, and keeps the maps that they have loaded for the next ones.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Environment, Resources};

use super::job::{Ending, Job};
use super::locked;
use crate::run::{pool, run_here};
use crate::{Checkpoint, Diagnostics, Document, Registry, RunOptions, Status};

/// Jobs come in the order of their maps, so a sweep over thousands of maps need not hold them all.
const MOST_RESOURCES_KEPT: usize = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct Task {
    pub job: Job,
    /// Where its results go. Without a folder, it is only built, to find mistakes.
    pub folder: Option<PathBuf>,
    pub threads: NonZeroUsize,
}

pub(super) struct Worker {
    registry: Registry,
    /// Those that were used last come last.
    resources: Mutex<IndexMap<String, Resources>>,
    checkpoint: Mutex<Option<Arc<Checkpoint>>>,
    /// Each task has a pool to itself: in a shared one, a run that waits for its parallel work could start another.
    idle: Mutex<Vec<Arc<ThreadPool>>>,
}

impl Worker {
    pub fn new(registry: &Registry) -> Arc<Self> {
        let (resources, checkpoint, idle) = Default::default();
        Arc::new(Self { registry: registry.clone(), resources, checkpoint, idle })
    }

    /// Begins a task on other threads, which call `done` when it has ended.
    pub fn begin(self: &Arc<Self>, task: Task, stop: Arc<AtomicBool>, done: impl FnOnce(Ending) + Send + 'static) {
        let idle = locked(&self.idle).pop().filter(|pool| pool.current_num_threads() == task.threads.get());
        let pool = match idle.map_or_else(|| pool(Some(task.threads)).map(Arc::new), Ok) {
            Ok(pool) => pool,
            Err(error) => return done(Ending::Failed(error.to_string())),
        };
        let (worker, own) = (self.clone(), pool.clone());
        pool.spawn(move || {
            let ending = match catch_unwind(AssertUnwindSafe(|| worker.perform(&task, stop))) {
                Ok(Ok(ending)) => ending,
                Ok(Err(diagnostics)) => Ending::Failed(in_one_line(&diagnostics)),
                Err(_) => Ending::Crashed("a fault in Simbraid itself".into()),
            };
            locked(&worker.idle).push(own);
            done(ending);
        });
    }

    fn perform(&self, Task { job, folder, .. }: &Task, stop: Arc<AtomicBool>) -> Result<Ending, Diagnostics> {
        job.check_inputs()?;
        let document = Document::from_resolved(&job.pipeline, std::slice::from_ref(&job.path))?;
        let (pipeline, resources) = (document.resolve(&[], &self.registry)?, self.resources(&job.resources));
        if folder.is_none() {
            pipeline.build(&Environment { resources, stop, checking: true, ..Environment::default() })?;
            return Ok(Ending::Finished);
        }
        let resume = match (&job.resume, &mut *locked(&self.checkpoint)) {
            (None, _) => None,
            (Some(_), Some(opened)) => Some(opened.clone()),
            (Some(path), unopened) => Some(unopened.insert(Arc::new(Checkpoint::open(path)?)).clone()),
        };
        let options = RunOptions { out: folder.clone(), resume, resources, stop, ..RunOptions::default() };
        Ok(match run_here(&pipeline, &options)?.status {
            Status::Finished => Ending::Finished,
            Status::Interrupted => Ending::Interrupted,
            Status::Failed(failure) => Ending::Failed(failure.to_string()),
        })
    }

    fn resources(&self, key: &str) -> Resources {
        let mut kept = locked(&self.resources);
        let resources = kept.shift_remove(key).unwrap_or_default();
        kept.insert(key.into(), resources.clone());
        if kept.len() > MOST_RESOURCES_KEPT {
            kept.shift_remove_index(0);
        }
        resources
    }
}

pub(super) fn in_one_line(diagnostics: &Diagnostics) -> String {
    diagnostics.list().iter().map(|one| one.message.as_str()).collect::<Vec<_>>().join("; ")
}
