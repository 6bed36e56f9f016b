//! A sweep under way: which runs its folder lacks, what has become of them, and the tables at the end.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar};
use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Result};

use super::job::Ending;
use super::runner::Runner;
use super::store::Store;
use super::table::{Row, Tables, heading};
use super::worker::{Task, in_one_line};
use super::{Sweep, SweepOptions, locked};
use crate::Diagnostics;
use crate::folder::Folder;
use crate::sweep_folder::{FORMAT, SUMMARY, TABLE, holds_sweep};

/// A sweep with its folder. Have the [missing](Self::missing) runs made, [here](Self::run_missing) or
/// [elsewhere](Self::bundle), and then [`finish`](Self::finish).
pub struct Session {
    pub(super) sweep: Arc<Sweep>,
    options: SweepOptions,
    /// Its hosts end before the store is tidied.
    runner: Runner,
    pub(super) store: Store,
    missing: Vec<usize>,
    /// By hash, how each run that was made has ended.
    endings: Mutex<BTreeMap<String, Ending>>,
    faults: AtomicUsize,
    bar: Option<ProgressBar>,
    began: Instant,
}

/// What came of a sweep.
#[derive(Clone, Debug)]
pub struct SweepReport {
    /// Its folder.
    pub folder: PathBuf,
    /// How many runs it has in all.
    pub planned: usize,
    /// How many have finished, with every expectation holding.
    pub passed: usize,
    /// How many had to be made this time.
    pub made: usize,
    /// How many are still to be made, since it was stopped.
    pub missing: usize,
    /// The number of each of the others, and what went wrong.
    pub faults: Vec<(usize, String)>,
    /// The wall time that it took.
    pub elapsed: Duration,
}

impl SweepReport {
    /// What went wrong in the first runs that have not passed.
    pub fn errors(&self) -> Vec<Error> {
        const MOST_SHOWN: usize = 10;
        self.faults.iter().take(MOST_SHOWN).map(|(run, fault)| Error::new(format!("run {run}: {fault}"))).collect()
    }
}

impl Session {
    /// Takes the folder, and finds what it lacks. Nothing is written or removed unless the first builds succeed.
    pub fn open(sweep: Arc<Sweep>, options: &SweepOptions) -> Result<Self, Diagnostics> {
        sweep.check_has_section()?;
        let (began, out) = (Instant::now(), options.out.as_deref());
        let goes_on = !options.overwrite && out.map_or(Ok(false), holds_sweep)?;
        let folder = Folder::claim(out, options.overwrite || goes_on, sweep.document.path())?;
        let runner = Runner::new(options.host.clone(), &sweep.registry);
        for variant in sweep.design.representatives() {
            let mut job = sweep.job(variant * sweep.design.replications)?;
            job.timeout = None;
            // The mistakes are found again here, where they have their places.
            if let Ending::Failed(_) =
                runner.perform(Task { job, folder: None, threads: cores(options) }, &options.stop)
            {
                crate::run::on_threads(options.threads, || sweep.build([variant]))??;
            }
        }
        if options.overwrite {
            let inputs = sweep.inputs.iter().map(PathBuf::as_path).chain([sweep.document.path()]);
            folder.clear(&[TABLE.into(), SUMMARY.into()], inputs, sweep.resume.as_deref())?;
        }
        let (store, mut seen) = (Store::open(folder)?, BTreeSet::new());
        let is_missing = |run: &usize| {
            let hash = sweep.hash(*run);
            let is_reusable = !options.repeat && !sweep.variant(*run).is_live;
            !(is_reusable && store.record(&hash, true).is_some()) && seen.insert(hash)
        };
        let mut missing: Vec<usize> = (0..sweep.runs()).filter(is_missing).collect();
        missing.sort_by_key(|&run| sweep.variant(run).resources);
        let bar = options.progress.then(|| crate::watch::bar(Some(missing.len() as u64)));
        bar.iter().for_each(|bar| bar.set_message(format!("0 of {} runs", missing.len())));
        let (options, (endings, faults)) = (options.clone(), Default::default());
        let session = Self { sweep, options, runner, store, missing, endings, faults, bar, began };
        session.store.write_manifest(&session.manifest("running"))?;
        Ok(session)
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        self.store.path()
    }

    /// The numbers of the runs that had to be made when it was opened.
    pub fn missing(&self) -> &[usize] {
        &self.missing
    }

    /// Makes those runs on this machine, one on each thread. Threads that are left over help within the runs.
    pub fn run_missing(&self) -> Result<()> {
        let (cores, next) = (cores(&self.options).get(), AtomicUsize::new(0));
        let slots = cores.min(self.missing.len());
        let threads = NonZeroUsize::new(cores / slots.max(1)).unwrap_or(NonZeroUsize::MIN);
        let work = || {
            while let Some(&run) = self.missing.get(next.fetch_add(1, Ordering::Relaxed))
                && !self.options.stop.load(Ordering::Relaxed)
            {
                let folder = Some(self.store.workplace(&self.sweep.hash(run)));
                let ending = match self.sweep.job(run) {
                    Ok(job) => self.runner.perform(Task { job, folder, threads }, &self.options.stop),
                    Err(diagnostics) => Ending::Failed(in_one_line(&diagnostics)),
                };
                self.conclude(run, ending);
            }
        };
        std::thread::scope(|scope| {
            let started = (0..slots).try_for_each(|_| std::thread::Builder::new().spawn_scoped(scope, work).map(drop));
            started.map_err(|error| Error::new(format!("the threads could not be started: {error}")))
        })
    }

    /// Stores what a run has left in its workplace.
    pub(super) fn conclude(&self, run: usize, ending: Ending) {
        let hash = self.sweep.hash(run);
        if ending == Ending::Interrupted {
            return drop(fs::remove_dir_all(self.store.workplace(&hash)));
        }
        let ending = match (self.store.keep(&hash, ending == Ending::Finished), ending) {
            (Err(error), Ending::Finished) => Ending::Failed(error.to_string()),
            (_, ending) => ending,
        };
        let is_fault = usize::from(ending != Ending::Finished);
        let faults = self.faults.fetch_add(is_fault, Ordering::Relaxed) + is_fault;
        locked(&self.endings).insert(hash, ending);
        if let Some(bar) = &self.bar {
            bar.inc(1);
            let failed = if faults > 0 { format!(", {faults} failed") } else { String::new() };
            let (done, all, left) = (bar.position(), self.missing.len(), HumanDuration(bar.eta()));
            bar.set_message(format!("{done} of {all} runs{failed}, {left} left"));
        }
    }

    /// Writes the tables, from all runs that the folder holds by now.
    pub fn finish(self) -> Result<SweepReport> {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        self.store.clear_gathered()?;
        let (endings, mut tables, mut simulating) = (locked(&self.endings), Tables::new(&self.sweep), 0.0);
        let wanted: BTreeSet<String> = self.missing.iter().map(|&run| self.sweep.hash(run)).collect();
        for run in 0..self.sweep.runs() {
            let hash = self.sweep.hash(run);
            let ending = endings.get(&hash).or((!wanted.contains(&hash)).then_some(&Ending::Finished));
            let record = (ending == Some(&Ending::Finished)).then(|| self.store.record(&hash, true)).flatten();
            let (status, fault) = match (&record, ending) {
                (Some(record), _) => {
                    self.store.partition(run, &hash, record)?;
                    simulating += record.timing.running;
                    ("finished", Some(record.faults().join("; ")).filter(|faults| !faults.is_empty()))
                }
                (_, Some(Ending::Failed(cause))) => ("failed", Some(cause.clone())),
                (_, Some(Ending::Crashed(cause))) => ("crashed", Some(cause.clone())),
                (_, Some(Ending::TimedOut(limit))) => ("timed-out", Some(format!("it took longer than {limit}"))),
                _ => (MISSING, Some("it has not been made yet".into())),
            };
            tables.push(Row { status, fault, hash }, record.as_ref());
        }
        tables.write(self.folder())?;
        let begun = tables.rows.iter().enumerate().filter(|(_, row)| row.status != MISSING);
        let faults: Vec<_> = begun.clone().filter_map(|(run, row)| Some((run, row.fault.clone()?))).collect();
        let (planned, begun, made, elapsed) = (self.sweep.runs(), begun.count(), endings.len(), self.began.elapsed());
        let (passed, missing) = (begun - faults.len(), planned - begun);
        let mut manifest = self.manifest(if missing > 0 { "interrupted" } else { "finished" });
        (manifest["passed"], manifest["missing"]) = (passed.into(), missing.into());
        manifest["timing"] = json!({"made": made, "elapsed": elapsed.as_secs_f64(), "running": simulating});
        self.store.write_manifest(&manifest)?;
        Ok(SweepReport { folder: self.folder().into(), planned, passed, made, missing, faults, elapsed })
    }

    fn manifest(&self, status: &str) -> Json {
        let design = &self.sweep.design;
        json!({
            "format": FORMAT,
            "status": status,
            "version": env!("CARGO_PKG_VERSION"),
            "pipeline": self.sweep.document.path().to_string_lossy(),
            "keys": design.keys.keys().map(|key| heading(key)).collect::<Vec<_>>(),
            "variants": design.variants(),
            "replications": design.replications,
            "runs": design.runs(),
        })
    }
}

const MISSING: &str = "missing";

fn cores(options: &SweepOptions) -> NonZeroUsize {
    options.threads.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
}
