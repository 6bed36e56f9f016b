//! Runs a pipeline into a result folder, all at once or step by step.

mod schedule;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rayon::ThreadPool;
use serde_json::{Value as Json, json};
use simbraid_engine::{
    Change, Ending, Environment, Error, Exchange, Failure, Pace, Ranks, Resources, Result, Simulation, Span, Time,
};
use simbraid_viewer::Ports;

use crate::checkpoint::{ACTIONS, CHECKPOINTS, Saver};
use crate::folder::Folder;
use crate::hash::input_hashes;
use crate::report::RECORD_FORMAT;
use crate::watch::Watcher;
use crate::{Checkpoint, Diagnostics, Pipeline, Report, Status};
use schedule::Schedule;

/// Deep scripts need more than the 2 MiB that threads get by default.
const STACK_SIZE: usize = 32 << 20;

/// The checkpoint that a run saves when it is told to stop.
const STOPPED: &str = "stopped";

/// How to run a pipeline.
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
    /// Whether a run that is stopped saves a checkpoint, if its components can.
    pub save_on_stop: bool,
    /// The checkpoint to go on from.
    pub resume: Option<Arc<Checkpoint>>,
    /// Whether ports may be [watched](Simulation::watch) and [changed](Simulation::apply) on the way.
    pub steered: bool,
    /// The processes that the run is spread over, of which this is the first. The others [`follow`].
    pub ranks: Option<Arc<Ranks>>,
    /// Resources, such as maps, that earlier runs have loaded.
    pub resources: Resources,
}

/// Runs a pipeline. An error means that it could not begin; once it has, the report says how it went.
pub fn run(pipeline: &Pipeline, options: &RunOptions) -> Result<Report, Diagnostics> {
    on_threads(options.threads, || run_here(pipeline, options))?
}

/// On a rank other than the first: does its share of a run, until the first [dismisses](Ranks::dismiss) it.
pub fn follow(stated: &Pipeline, options: &RunOptions, ranks: Arc<Ranks>) -> Result<(), Diagnostics> {
    let continued =
        options.resume.as_ref().map(|resume| resume.continuation(stated, &input_hashes(stated)?)).transpose()?;
    let (resources, steered) = (options.resources.clone(), options.steered);
    let environment =
        Environment { seed: stated.seed(), resources, steered, ranks: Some(ranks.clone()), ..Environment::default() };
    Ok(on_threads(options.threads, || continued.as_ref().unwrap_or(stated).plan().follow(&environment, &ranks))?)
}

/// Threads that runs can be made on; by default one for each core.
pub fn pool(threads: Option<NonZeroUsize>) -> Result<ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, NonZeroUsize::get)).stack_size(STACK_SIZE);
    pool.build().map_err(|error| Error::new(format!("the threads could not be started: {error}")))
}

/// Does `work` on a pool of its own, which the components' parallel work then uses.
pub(crate) fn on_threads<T: Send>(threads: Option<NonZeroUsize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    Ok(pool(threads)?.install(work))
}

pub(crate) fn run_here(pipeline: &Pipeline, options: &RunOptions) -> Result<Report, Diagnostics> {
    let mut run = Run::begin_here(pipeline, options)?;
    run.advance_to(Time::NEVER);
    Ok(run.finish())
}

/// A run that its caller steps. Only [`finish`](Self::finish) completes its result folder.
pub struct Run {
    pipeline: Pipeline,
    options: RunOptions,
    simulation: Simulation,
    /// Without one, the caller's threads are used.
    pool: Option<Arc<ThreadPool>>,
    pace: Option<Pace>,
    folder: Folder,
    /// What is known of `run.json` before the run.
    draft: Json,
    attached: Vec<String>,
    saver: Saver,
    schedule: Schedule,
    /// Every instant before this has been run, and no other.
    reached: Time,
    /// How it has ended, if it has.
    status: Option<Status>,
    watcher: Watcher,
    loading: Duration,
    running: Duration,
}

impl Run {
    /// Builds the components and prepares the result folder. No instant is run yet.
    pub fn begin(pipeline: &Pipeline, options: &RunOptions) -> Result<Self, Diagnostics> {
        let pool = Arc::new(pool(options.threads)?);
        let run = pool.install(|| Self::begin_here(pipeline, options))?;
        Ok(Self { pool: Some(pool), ..run })
    }

    /// The same on the caller's threads, which should be those of a [`pool`].
    pub fn begin_here(stated: &Pipeline, options: &RunOptions) -> Result<Self, Diagnostics> {
        let (began, resume, inputs) = (Instant::now(), options.resume.as_deref(), input_hashes(stated)?);
        let pipeline = resume.map_or_else(|| Ok(stated.clone()), |resume| resume.continuation(stated, &inputs))?;
        let is_unfinished = |out: &Path| resume.is_some_and(|resume| resume.is_in(out)) && !Folder::has_finished(out);
        let overwrite = options.overwrite || options.out.as_deref().is_some_and(is_unfinished);
        let mut folder = Folder::claim(options.out.as_deref(), overwrite, pipeline.path())?;
        let mut simulation = pipeline.build(&Environment {
            seed: pipeline.seed(),
            results: folder.path.clone(),
            resources: options.resources.clone(),
            checking: false,
            stop: options.stop.clone(),
            steered: options.steered,
            ranks: options.ranks.clone(),
        })?;
        let about = |resume: &Checkpoint, error: Error| error.context(resume.path().display());
        resume.map_or(Ok(()), |resume| simulation.accepts(resume.state()).map_err(|error| about(resume, error)))?;

        let interfaces = pipeline.plan().components().iter().map(|one| &one.interface);
        let files: Vec<String> = interfaces.flat_map(|one| one.files.iter().chain(&one.attachments).cloned()).collect();
        let mut draft = json!({
            "format": RECORD_FORMAT,
            "status": "running",
            "version": env!("CARGO_PKG_VERSION"),
            "seed": pipeline.seed(),
            "pipeline": pipeline.resolved(),
            "inputs": inputs,
            "files": files,
            "graph": simbraid_viewer::graph(pipeline.plan(), |path| pipeline.type_of(path), Ports::Logged),
        });
        folder.clear(&files, pipeline.input_files(), resume)?;
        if let Some(resume) = resume {
            draft["resumed"] =
                json!({"checkpoint": resume.path().display().to_string(), "time": resume.time().seconds()});
        }
        folder.begin(&draft)?;
        let mut saver = Saver {
            results: folder.path.clone(),
            pipeline: draft["pipeline"].clone(),
            inputs,
            parts: Default::default(),
        };
        if let Some(resume) = resume {
            saver.parts = resume.lay_out(&folder.path)?;
            let named = |failure: Failure| about(resume, failure.error.context(format!("`{}`", failure.component)));
            simulation.restore(resume.state()).map_err(named)?;
        }
        let reached = resume.map_or(pipeline.plan().clock().start, Checkpoint::time);
        let mut run = Self {
            schedule: Schedule::new(&pipeline, &folder.path, reached),
            watcher: Watcher::start(&simulation, options.progress),
            pace: simulation.pace(options.real_time),
            options: options.clone(),
            loading: pipeline.checking + began.elapsed(),
            running: Duration::ZERO,
            attached: Vec::new(),
            pool: None,
            status: None,
            pipeline,
            simulation,
            folder,
            draft,
            saver,
            reached,
        };
        resume.into_iter().flat_map(Checkpoint::actions).for_each(|action| run.note_action(action.clone()));
        Ok(run)
    }

    /// The pipeline that is run. After a checkpoint, settings that were tuned have become timed changes.
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// The result folder.
    pub fn folder(&self) -> &Path {
        &self.folder.path
    }

    /// The simulation, to read and to steer.
    pub fn simulation(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    /// The earliest time that has not been run: the first at which a change can begin.
    pub fn reached(&self) -> Time {
        self.reached
    }

    /// How it has ended, if it has.
    pub fn status(&self) -> Option<&Status> {
        self.status.as_ref()
    }

    /// The time that each component has taken so far, by the monitor's numbers.
    pub(crate) fn spent(&self) -> Vec<Duration> {
        self.watcher.spent()
    }

    /// Applies a change, and adds it as it is `written` to the pipeline of `run.json`.
    pub fn apply(&mut self, change: &Change, written: Json) -> Result<()> {
        self.simulation.apply(change).map(|()| self.note_action(written))
    }

    /// A checkpoint keeps them apart from its pipeline's own changes, so that this pipeline can go on from it.
    fn note_action(&mut self, written: Json) {
        let kept = &mut self.saver.pipeline[ACTIONS];
        *kept = if kept.is_null() { json!([]) } else { kept.take() };
        for list in [kept, &mut self.draft["pipeline"]["changes"]] {
            list.as_array_mut().into_iter().for_each(|list| list.push(written.clone()));
        }
    }

    /// The changes that have been [applied](Self::apply), also before the checkpoint that it goes on from.
    pub(crate) fn actions(&self) -> &[Json] {
        self.saver.pipeline[ACTIONS].as_array().map_or(&[], Vec::as_slice)
    }

    /// Lists a file that the caller has written into the result folder among the run's attachments.
    pub(crate) fn attach(&mut self, name: &str) {
        self.attached.push(name.into());
    }

    /// The pipeline as `run.json` will have it.
    pub(crate) fn recorded(&self) -> &Json {
        &self.draft["pipeline"]
    }

    /// Paces the run from now on, as [`RunOptions::real_time`] does.
    pub fn set_pace(&mut self, real_time: Option<f64>) {
        self.pace = self.simulation.pace(real_time);
    }

    /// Runs every instant up to and including `time`, saving the checkpoints that are due, and says
    /// whether the run can go on. It returns sooner if the stop flag is raised.
    pub fn advance_to(&mut self, time: Time) -> bool {
        self.timed(|run| {
            while run.status.is_none() && run.reached <= time && !run.options.stop.load(Ordering::Relaxed) {
                run.status = run.leg(time).unwrap_or_else(|failure| Some(Status::Failed(run.pipeline.place(failure))));
            }
            run.status.is_none()
        })
    }

    /// Runs as far as `time` or the next checkpoint.
    fn leg(&mut self, time: Time) -> Result<Option<Status>, Failure> {
        let (due, nanosecond) = (self.schedule.next(self.reached), Span::from_nanos(1));
        let limit = due.map_or(time, |due| time.min(due + Span::from_nanos(-1)));
        let ending = self.simulation.run_paced(limit, &self.options.stop, self.pace)?;
        let is_short = ending == Ending::Finished || self.options.stop.load(Ordering::Relaxed);
        self.reached = if is_short { self.simulation.now() } else { limit } + nanosecond;
        if ending == Ending::Interrupted && Some(self.reached) == due {
            self.save(&self.schedule.path(self.reached))?;
            self.schedule.note(self.reached).map_err(|error| self.failure(error))?;
        }
        Ok((ending == Ending::Finished).then_some(Status::Finished))
    }

    /// Saves a checkpoint into a folder, or else among the run's own, and gives its path.
    pub fn checkpoint(&mut self, path: Option<&Path>) -> Result<PathBuf, Failure> {
        if let Some(error) = self.pipeline.unsavable().or(self.status.as_ref().map(|_| Error::new("the run is over"))) {
            return Err(self.failure(error));
        }
        let path = path.map_or_else(|| self.schedule.path(self.reached), Path::to_owned);
        self.timed(|run| run.save(&path)).map(|()| path)
    }

    fn save(&mut self, path: &Path) -> Result<(), Failure> {
        let state = self.simulation.save()?;
        self.saver.write(path, self.reached, &state).map_err(|error| self.failure(error))
    }

    fn failure(&self, error: Error) -> Failure {
        Failure { component: "the run".into(), time: self.simulation.now(), error }
    }

    fn timed<T: Send>(&mut self, work: impl FnOnce(&mut Self) -> T + Send) -> T {
        let began = Instant::now();
        let result = match self.pool.clone() {
            Some(pool) => pool.install(|| work(self)),
            None => work(self),
        };
        self.running += began.elapsed();
        result
    }

    /// Ends the run where it is, and completes its tables and `run.json`.
    pub fn finish(mut self) -> Report {
        let is_saved = self.status.is_none() && self.options.save_on_stop;
        let stopped = is_saved.then(|| self.checkpoint(Some(&self.folder.path.join(CHECKPOINTS).join(STOPPED))));
        let status = self.status.take().unwrap_or(Status::Interrupted);
        let status = match (self.timed(|run| run.simulation.conclude()), status) {
            (_, failed @ Status::Failed(_)) => failed,
            (Err(failure), _) => Status::Failed(self.pipeline.place(failure)),
            (Ok(()), status) => status,
        };
        let Self { pipeline, simulation, mut folder, mut draft, watcher, loading, running, options, attached, .. } =
            self;
        if let Some(ranks) = &options.ranks {
            let Exchange { rounds, bytes, time } = ranks.exchange();
            draft["ranks"] =
                json!({"count": ranks.size(), "rounds": rounds, "bytes": bytes, "seconds": time.as_secs_f64()});
        }
        let mut report = Report {
            resumed: options.resume.map(|resume| resume.time()),
            stopped,
            loading,
            running,
            ..Report::of(&pipeline, &simulation, status, &folder.path, &watcher.finish())
        };
        report.attachments.extend(attached);
        if let Err(error) = folder.finish(&report.record(draft, projections(&simulation))) {
            report.fail(error);
        }
        report
    }
}

fn projections(simulation: &Simulation) -> Json {
    simulation.resources().filter_map(|(name, resource)| Some((name, resource.frame()?.definition()))).collect()
}
