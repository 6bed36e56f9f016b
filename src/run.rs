//! Runs a pipeline into a result folder.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use simbraid_engine::{Ending, Environment, Error, Resources, Result, Simulation};

use crate::folder::Folder;
use crate::report::RECORD_FORMAT;
use crate::{Checked, Diagnostics, Pipeline, Report, Status};

/// Deep scripts need more than the 2 MiB that threads get by default.
const STACK_SIZE: usize = 32 << 20;

/// How to run a pipeline. None of this changes its results.
#[derive(Clone, Default)]
pub struct RunOptions {
    /// The result folder; by default a new one under `results/`.
    pub out: Option<PathBuf>,
    /// Whether results that are in `out` already may be replaced.
    pub overwrite: bool,
    /// The threads to compute on; by default one for each core.
    pub threads: Option<NonZeroUsize>,
    /// Paces the run against the wall clock, this many times faster.
    pub real_time: Option<f64>,
    /// Whether to show progress, if standard error is a terminal.
    pub progress: bool,
    /// Raising this stops the run, with its results kept.
    pub stop: Arc<AtomicBool>,
    /// Resources, such as maps, that earlier runs have loaded.
    pub resources: Resources,
}

/// Runs a pipeline. An error means that it could not begin; once it has, the report says how it went.
pub fn run(pipeline: &Pipeline, options: &RunOptions) -> Result<Report, Diagnostics> {
    on_threads(options.threads, || run_here(pipeline, options))?
}

/// Does `work` on a pool of its own, which the components' parallel work then uses.
pub(crate) fn on_threads<T: Send>(threads: Option<NonZeroUsize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, NonZeroUsize::get)).stack_size(STACK_SIZE);
    Ok(pool.build().map_err(|error| Error::new(format!("the threads could not be started: {error}")))?.install(work))
}

pub(crate) fn run_here(pipeline: &Pipeline, options: &RunOptions) -> Result<Report, Diagnostics> {
    let began = Instant::now();
    let mut folder = Folder::claim(options.out.as_deref(), options.overwrite, pipeline.path())?;
    let environment = Environment {
        seed: pipeline.seed(),
        results: folder.path.clone(),
        resources: options.resources.clone(),
        checking: false,
        stop: options.stop.clone(),
    };
    let mut simulation = pipeline.build(&environment)?;
    let components = pipeline.plan().components();
    let mut files: Vec<String> = components.iter().flat_map(|one| one.interface.files.iter().cloned()).collect();
    let mut attachments: Vec<String> = components.iter().flat_map(|one| one.interface.attachments.clone()).collect();
    let all_files = [&files[..], &attachments].concat();
    let draft = draft_record(pipeline, &all_files)?;
    folder.clear(&all_files, pipeline.input_files())?;
    folder.begin(&draft)?;
    let loading = began.elapsed();

    let (ending, shares) =
        crate::watch::watched(&mut simulation, options.progress, |one| one.run_with(&options.stop, options.real_time));
    let running = began.elapsed() - loading;
    [&mut files, &mut attachments].into_iter().for_each(|names| names.retain(|name| folder.path.join(name).is_file()));
    let metrics = components.iter().map(|one| (one.path.clone(), simulation.metrics(&one.path))).collect();
    let status = match ending {
        Ok(Ending::Finished) => Status::Finished,
        Ok(Ending::Interrupted) => Status::Interrupted,
        Err(failure) => Status::Failed(pipeline.place(failure)),
    };
    let mut report = Report {
        expectations: if let Status::Finished = status { check(pipeline, &metrics) } else { Vec::new() },
        status,
        time: simulation.now(),
        ended_by: simulation.ended_by().map(Into::into),
        metrics,
        folder: folder.path.clone(),
        files,
        attachments,
        loading: pipeline.checking + loading,
        running,
        spent: components.iter().zip(shares).map(|(one, share)| (one.path.clone(), running.mul_f64(share))).collect(),
    };
    if let Err(error) = folder.finish(&report.record(draft, projections(&simulation))) {
        report.fail(error);
    }
    Ok(report)
}

fn check(pipeline: &Pipeline, metrics: &crate::report::Metrics) -> Vec<Checked> {
    let checked = pipeline.expectations.iter().map(|(text, expectation)| match expectation.evaluate(metrics) {
        Ok(verdict) => Checked { expression: text.clone(), holds: verdict.holds, values: verdict.values, error: None },
        Err(error) => Checked { expression: text.clone(), holds: false, values: Vec::new(), error: Some(error) },
    });
    checked.collect()
}

/// What is known of a run before it starts.
fn draft_record(pipeline: &Pipeline, files: &[String]) -> Result<Json> {
    let hashed =
        |path: &Path| Ok((path.display().to_string(), sha256(path).map_err(|error| Error::file(path, error))?));
    Ok(json!({
        "format": RECORD_FORMAT,
        "status": "running",
        "version": env!("CARGO_PKG_VERSION"),
        "seed": pipeline.seed(),
        "pipeline": pipeline.resolved(),
        "inputs": pipeline.input_files().map(hashed).collect::<Result<BTreeMap<_, _>>>()?,
        "files": files,
    }))
}

fn projections(simulation: &Simulation) -> Json {
    simulation.resources().filter_map(|(name, resource)| Some((name, resource.frame()?.definition()))).collect()
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hash) = (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
    while let block @ [_, ..] = file.fill_buf()? {
        let len = block.len();
        hash.update(block);
        file.consume(len);
    }
    Ok(["sha256:".into()].into_iter().chain(hash.finalize().iter().map(|byte| format!("{byte:02x}"))).collect())
}
