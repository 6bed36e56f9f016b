//! Sweeps: a pipeline run in many variants and with many seeds, giving tables of metrics and of their means.

mod design;
mod host;
mod job;
mod runner;
mod session;
mod shipping;
mod statistics;
mod store;
mod table;
mod values;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use simbraid_engine::{Environment, Error, Span, Unit};

use crate::hash::input_hashes;
use crate::pipeline::Node;
use crate::{Checkpoint, Diagnostics, Document, Override, Pipeline, Registry};
use design::Design;
pub(crate) use host::{HOST_COMMAND, serve};
use job::Job;
pub use session::{Session, SweepReport};
pub use shipping::Depot;

const RUN_LIMIT: usize = 1_000_000;

/// Variants are checked this many at a time, and no more once mistakes are found, which most of them would share.
const CHECKED_AT_ONCE: usize = 256;

/// How to make a sweep's runs.
#[derive(Clone, Default)]
pub struct SweepOptions {
    /// The folder; by default a new one under `results/`. The runs that it holds already are not made again.
    pub out: Option<PathBuf>,
    /// Whether results that are in `out` already are removed first.
    pub overwrite: bool,
    /// Whether stored runs are made again, since they depend on something that their hashes do not cover.
    pub repeat: bool,
    /// The threads to compute on; by default one for each core.
    pub threads: Option<NonZeroUsize>,
    /// Whether to show progress, if standard error is a terminal.
    pub progress: bool,
    /// Raising this stops the sweep, with its finished runs kept.
    pub stop: Arc<AtomicBool>,
    /// A program that calls [`cli::main`](crate::cli::main) with the same registry, and its first arguments. It is
    /// started to make the runs. Without one they are made in this process, which a crash then ends.
    pub host: Option<Vec<OsString>>,
}

/// The runs that a pipeline's `sweep` section asks for.
pub struct Sweep {
    /// Without its `sweep` section, which may be long.
    document: Document,
    section: Option<Node>,
    registry: Registry,
    /// What holds for every run.
    overrides: Vec<Override>,
    resume: Option<Arc<Checkpoint>>,
    timeout: Option<Span>,
    design: Design,
    variants: Vec<Variant>,
    /// Every file that a run reads.
    inputs: BTreeSet<PathBuf>,
    /// Those of the metrics.
    units: BTreeMap<String, Unit>,
    /// The job that was asked for last, with its variant. The next is mostly the same, with another seed.
    latest: Mutex<Option<(usize, Job)>>,
}

struct Variant {
    /// That of its [job](Job::digest).
    digest: String,
    seed: u64,
    /// A value for each of the design's keys.
    values: Vec<Json>,
    /// The first variant that uses the same maps.
    resources: usize,
    /// Whether it deals with the world outside, so that no run stands for another.
    is_live: bool,
}

impl Sweep {
    /// Checks every variant, as far as that can be done without building it. All runs go on from `resume`, if that
    /// is given. A pipeline without a `sweep` section gives one run, which can only be [checked](Self::check).
    pub fn plan(
        document: &Document,
        overrides: &[Override],
        registry: &Registry,
        resume: Option<Arc<Checkpoint>>,
    ) -> Result<Self, Diagnostics> {
        let settings = document.resolve(overrides, registry)?.settings().sweep.clone();
        let mut document = document.clone();
        let section = document.root.remove("sweep").or(settings.as_ref().map(|_| document.root.clone()));
        let settings = settings.unwrap_or_default();
        let overrides: Vec<_> = overrides.iter().filter(|one| !one.key.starts_with("sweep.")).cloned().collect();
        let design = Design::read(&settings, section.as_ref().unwrap_or(&document.root), &overrides)?;
        let checkpoint = resume.as_ref().map_or(Ok(Vec::new()), |resume| job::files_in(resume.path()))?;
        let mut sweep = Self {
            document,
            section,
            registry: registry.clone(),
            overrides,
            resume,
            timeout: settings.timeout,
            design,
            variants: Vec::new(),
            inputs: checkpoint.into_iter().collect(),
            units: BTreeMap::new(),
            latest: Mutex::default(),
        };
        let (count, mut resources) = (sweep.design.variants(), BTreeMap::new());
        for first in (0..count).step_by(CHECKED_AT_ONCE) {
            let numbers = (first..count.min(first + CHECKED_AT_ONCE)).into_par_iter();
            let mut diagnostics = Diagnostics::default();
            for examined in numbers.map(|variant| sweep.examine(variant)).collect::<Vec<_>>() {
                match examined {
                    Ok((variant, job, units)) => {
                        let resources = *resources.entry(job.resources).or_insert(sweep.variants.len());
                        sweep.variants.push(Variant { resources, ..variant });
                        sweep.inputs.extend(job.inputs.into_keys().map(PathBuf::from));
                        sweep.units.extend(units);
                    }
                    Err(more) => diagnostics.extend(more),
                }
            }
            diagnostics.or_ok(Some(()))?;
        }
        Ok(sweep)
    }

    fn examine(&self, variant: usize) -> Result<(Variant, Job, BTreeMap<String, Unit>), Diagnostics> {
        let (pipeline, resume) = (self.pipeline(variant)?, self.resume.as_deref());
        if let Some(resume) = resume {
            if self.design.replications > 1 || self.design.seed(pipeline.seed(), 0) != pipeline.seed() {
                let error = Error::new("runs that go on from a checkpoint have its seed, and cannot have others");
                return Err(self.section.as_ref().unwrap_or(&self.document.root).report(error).into());
            }
            resume.continuation(&pipeline, &input_hashes(&pipeline)?)?;
        }
        let (job, own) = (Job::of(&pipeline, resume, self.timeout)?, self.design.overrides(variant));
        let value = |key: &String| {
            let written =
                own.iter().find(|one| one.key == *key).and_then(|one| Json::deserialize(&one.entry.node).ok());
            written.or_else(|| job::setting(&job.pipeline, key).cloned()).unwrap_or_default()
        };
        let components = pipeline.plan().every_component();
        let metrics = components.iter().flat_map(|one| one.interface.metrics.iter().map(|metric| (&one.path, metric)));
        let metrics = metrics.filter(|(_, metric)| !metric.unit.is_empty());
        let units = metrics.filter_map(|(path, one)| Some((format!("{path}.{}", one.name), one.unit.parse().ok()?)));
        let variant = Variant {
            digest: job.digest(resume),
            seed: pipeline.seed(),
            values: self.design.keys.keys().map(value).collect(),
            resources: 0,
            is_live: components.iter().any(|one| one.interface.live),
        };
        Ok((variant, job, units.collect()))
    }

    /// The number of runs.
    pub fn runs(&self) -> usize {
        self.design.runs()
    }

    /// Builds every variant, which finds the mistakes that only a map or an FMU's description can show.
    pub fn check(&self) -> Result<(), Diagnostics> {
        self.build(0..self.variants.len())
    }

    /// Makes the runs that the folder lacks, and writes the tables. One that fails does not stop the others.
    pub fn run(self, options: &SweepOptions) -> Result<SweepReport, Diagnostics> {
        let session = Session::open(Arc::new(self), options)?;
        session.run_missing()?;
        Ok(session.finish()?)
    }

    fn build(&self, variants: impl IntoIterator<Item = usize>) -> Result<(), Diagnostics> {
        let mut variants: Vec<usize> = variants.into_iter().collect();
        variants.sort_by_key(|&variant| self.variants[variant].resources);
        let mut diagnostics = Diagnostics::default();
        for alike in variants.chunk_by(|&one, &next| self.variants[one].resources == self.variants[next].resources) {
            let environment = Environment { checking: true, ..Environment::default() };
            let built = alike.iter().map(|&variant| self.pipeline(variant)?.build(&environment));
            built.filter_map(Result::err).take(CHECKED_AT_ONCE).for_each(|more| diagnostics.extend(more));
        }
        diagnostics.or_ok(Some(()))
    }

    fn check_has_section(&self) -> Result<(), Diagnostics> {
        let help = "add one, like `sweep: {grid: {trip_rate: [600/h, 1200/h]}, replications: 10}`";
        let error = || self.document.root.report(Error::new("the pipeline has no `sweep` section").help(help)).into();
        self.section.as_ref().map(drop).ok_or_else(error)
    }

    fn pipeline(&self, variant: usize) -> Result<Pipeline, Diagnostics> {
        self.document.resolve(&[self.overrides.clone(), self.design.overrides(variant)].concat(), &self.registry)
    }

    fn variant(&self, run: usize) -> &Variant {
        &self.variants[run / self.design.replications]
    }

    fn seed(&self, run: usize) -> u64 {
        self.design.seed(self.variant(run).seed, run % self.design.replications)
    }

    /// The name under which a run is stored.
    fn hash(&self, run: usize) -> String {
        job::short_hash(&json!([self.variant(run).digest, self.seed(run)]))
    }

    /// Jobs are not kept from planning, since a million of them would fill the memory.
    fn job(&self, run: usize) -> Result<Job, Diagnostics> {
        let (variant, resume) = (run / self.design.replications, self.resume.as_deref());
        let latest = locked(&self.latest).as_ref().filter(|(own, _)| *own == variant).map(|(_, job)| job.clone());
        let mut job = match latest {
            Some(job) => job,
            None => {
                let job = Job::of(&self.pipeline(variant)?, resume, self.timeout)?;
                if job.digest(resume) != self.variants[variant].digest {
                    return Err(job::changed(self.document.path()).into());
                }
                *locked(&self.latest) = Some((variant, job.clone()));
                job
            }
        };
        job.pipeline["seed"] = self.seed(run).into();
        Ok(job)
    }
}

impl Document {
    /// The same with another `sweep` section, given as YAML.
    pub fn with_sweep(&self, section: &str) -> Result<Self, Diagnostics> {
        let (Override { key, entry }, mut document) =
            (Override::from_option("sweep", &format!("sweep={section}"))?, self.clone());
        document.root.map_mut().and_then(|sections| sections.insert(key, entry));
        Ok(document)
    }
}

/// What these locks guard is whole after every statement, so a panic leaves nothing half done.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
