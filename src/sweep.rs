//! Sweeps: one pipeline run for every combination of values and seeds, giving a table of metrics.

mod table;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use simbraid_engine::{Environment, Error, Resources};

use crate::folder::{Folder, SWEEP_TABLE};
use crate::pipeline::{Entry, Node};
use crate::run::{on_threads, run_here};
use crate::{Diagnostics, Document, Override, Pipeline, Registry, Report, RunOptions};

const RUN_LIMIT: usize = 1_000_000;

/// The runs that a pipeline's `sweep` section asks for, each of them checked.
pub struct Sweep<'a> {
    document: &'a Document,
    registry: &'a Registry,
    /// What holds for every run.
    overrides: &'a [Override],
    /// The values of each key of the grid.
    axes: Vec<Vec<Override>>,
    /// `None` stands for the pipeline's own seed.
    seeds: Vec<Option<u64>>,
    resources: Resources,
}

/// What came of a sweep.
pub struct SweepReport {
    /// The table of metrics, with a row for each run that began.
    pub table: PathBuf,
    /// How many runs there are in all.
    pub planned: usize,
    /// How many finished, with every expectation holding.
    pub passed: usize,
    /// The number of each of the others that began, and what went wrong.
    pub faults: Vec<(usize, String)>,
}

/// One run: its number, its seed, and its report unless it could not begin.
struct Outcome {
    number: usize,
    seed: u64,
    report: Result<Report, String>,
}

impl<'a> Sweep<'a> {
    /// Checks every combination, and loads the resources that they need. A pipeline without a `sweep`
    /// section gives one run.
    pub fn plan(
        document: &'a Document,
        overrides: &'a [Override],
        registry: &'a Registry,
    ) -> Result<Self, Diagnostics> {
        let seeds =
            document.resolve(overrides, registry)?.settings().sweep.as_ref().and_then(|sweep| sweep.seeds.clone());
        let seeds = seeds.map_or(vec![None], |seeds| seeds.into_iter().map(Some).collect());
        let section = document.root.get("sweep").unwrap_or(&document.root);
        let grid = || section.get("grid").into_iter().flat_map(Node::entries);
        let axis = |(key, entry): (&String, &Entry)| {
            let value = |node: &Node| Override {
                key: key.clone(),
                entry: Entry { key: entry.key.clone(), node: node.clone() },
            };
            entry.node.items().iter().map(value).collect()
        };
        let sweep = Self {
            document,
            registry,
            overrides,
            axes: grid().map(axis).collect(),
            seeds,
            resources: Resources::default(),
        };
        if !(1..=RUN_LIMIT).contains(&sweep.runs()) {
            let error = Error::new(format!("a sweep has from 1 to {RUN_LIMIT} runs"))
                .help("see that no list is empty, or too long");
            return Err(section.report(error).into());
        }
        let mut diagnostics = Diagnostics::default();
        let swept = grid().map(|(key, _)| key.as_str()).chain(sweep.seeds[0].map(|_| "seed"));
        let mut fixed: Vec<&str> = overrides.iter().map(|change| change.key.as_str()).collect();
        for key in swept {
            if fixed.contains(&key) {
                diagnostics.push(section.report(Error::new(format!("`{key}` is swept, and so cannot be set as well"))));
            }
            fixed.push(key);
        }
        let environment = Environment { resources: sweep.resources.clone(), checking: true, ..Environment::default() };
        for number in (0..sweep.runs()).step_by(sweep.seeds.len()) {
            if let Err(more) = sweep.pipeline(number).and_then(|pipeline| pipeline.build(&environment)) {
                diagnostics.extend(more);
            }
        }
        diagnostics.or_ok(Some(sweep))
    }

    /// The number of runs.
    pub fn runs(&self) -> usize {
        self.axes.iter().fold(self.seeds.len(), |runs, axis| runs.saturating_mul(axis.len()))
    }

    /// Which value each axis has in a run. Seeds change fastest, and then the last axis.
    fn choices(&self, number: usize) -> Vec<usize> {
        let mut rest = number / self.seeds.len();
        let mut choices = vec![0; self.axes.len()];
        for (choice, axis) in choices.iter_mut().zip(&self.axes).rev() {
            (*choice, rest) = (rest % axis.len(), rest / axis.len());
        }
        choices
    }

    fn pipeline(&self, number: usize) -> Result<Pipeline, Diagnostics> {
        let values = self.axes.iter().zip(self.choices(number)).map(|(axis, choice)| axis[choice].clone());
        let seed = self.seeds[number % self.seeds.len()].map(Override::seed);
        self.document
            .resolve(&self.overrides.iter().cloned().chain(values).chain(seed).collect::<Vec<_>>(), self.registry)
    }

    /// Makes the runs, one on each thread. Each writes its results into `runs/<number>`, and one
    /// that fails does not stop the others.
    pub fn run(&self, options: &RunOptions) -> Result<SweepReport, Diagnostics> {
        let folder = Folder::claim(options.out.as_deref(), options.overwrite, self.document.path())?;
        let first = self.pipeline(0)?;
        folder.clear(&[], first.input_files(), options.resume.as_deref())?;
        let outcomes = self.run_all(&folder, options)?;
        let table = folder.path.join(SWEEP_TABLE);
        table::write(&table, self, &first, &outcomes)?;
        let faults: Vec<_> = outcomes.iter().filter_map(|outcome| Some((outcome.number, outcome.fault()?))).collect();
        Ok(SweepReport { table, planned: self.runs(), passed: outcomes.len() - faults.len(), faults })
    }

    fn run_all(&self, folder: &Folder, options: &RunOptions) -> Result<Vec<Outcome>, Error> {
        let workers = options.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let bar = options.progress.then(|| crate::watch::bar(Some(self.runs() as u64)));
        let next = AtomicUsize::new(0);
        let work = || {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let numbers = numbers.take_while(|&number| number < self.runs() && !options.stop.load(Ordering::Relaxed));
            let outcomes = numbers.map(|number| self.run_one(number, folder, options));
            outcomes.inspect(|_| bar.iter().for_each(|bar| bar.inc(1))).collect::<Vec<_>>()
        };
        // A pool each: in a shared one, a run that waits for its parallel work could start another.
        let mut outcomes = Vec::new();
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..workers.min(self.runs()))
                .map(|_| scope.spawn(|| on_threads(Some(NonZeroUsize::MIN), work)))
                .collect();
            threads.into_iter().try_for_each(|thread| {
                outcomes.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
                Ok::<_, Error>(())
            })
        })?;
        bar.iter().for_each(|bar| bar.finish_and_clear());
        outcomes.sort_by_key(|outcome| outcome.number);
        Ok(outcomes)
    }

    fn run_one(&self, number: usize, folder: &Folder, options: &RunOptions) -> Outcome {
        let out = Some(folder.run(number));
        let options = RunOptions { out, progress: false, resources: self.resources.clone(), ..options.clone() };
        let pipeline = self.pipeline(number);
        let seed = pipeline.as_ref().map_or(0, Pipeline::seed);
        let report = pipeline.and_then(|pipeline| run_here(&pipeline, &options));
        let messages = |diagnostics: Diagnostics| {
            diagnostics.list().iter().map(|one| one.message.as_str()).collect::<Vec<_>>().join("; ")
        };
        Outcome { number, seed, report: report.map_err(messages) }
    }
}

impl Outcome {
    fn fault(&self) -> Option<String> {
        match &self.report {
            Ok(report) => (!report.passed()).then(|| report.faults().join("; ")),
            Err(message) => Some(message.clone()),
        }
    }
}
