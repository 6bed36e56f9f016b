//! The command line.

mod arguments;
mod calibrate;
mod graph;
mod inspect;
mod starter;
mod summary;
mod test;

use std::io::{self, IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clap::{CommandFactory, Parser};
use simbraid_engine::Error;

use crate::diagnostic::printable;
use crate::{Checkpoint, Diagnostics, Document, Pipeline, Registry, RunOptions, Sweep, reference};
use arguments::{Arguments, Changes, Command, Destination};

/// The exit status, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Success = 0,
    /// The run, an expectation or a snapshot failed.
    Failed = 1,
    /// The input is invalid.
    Invalid = 2,
}

impl Exit {
    fn passing(passed: bool) -> Self {
        if passed { Self::Success } else { Self::Failed }
    }
}

/// The `simbraid` program, with the component types of `registry`.
pub fn main(registry: &Registry) -> ExitCode {
    let command = Arguments::parse().command;
    #[cfg(unix)]
    std::env::current_exe().into_iter().for_each(simbraid_fmu::isolation::set_host);
    // A panic in a component or a reader becomes an error where it is caught, so it is not printed too.
    let last_panic = Arc::new(Mutex::new(String::new()));
    let noted = last_panic.clone();
    panic::set_hook(Box::new(move |panic| drop(noted.lock().map(|mut noted| *noted = panic.to_string()))));
    let exit = match panic::catch_unwind(AssertUnwindSafe(|| execute(command, registry))) {
        Ok(Ok(exit)) => exit,
        Ok(Err(diagnostics)) => {
            complain(&diagnostics);
            Exit::Invalid
        }
        Err(_) => {
            let panic = last_panic.lock().map(|text| text.clone()).unwrap_or_default();
            complain(&Error::new(format!("a fault in Simbraid itself: {panic}")).into());
            Exit::Failed
        }
    };
    ExitCode::from(exit as u8)
}

fn execute(command: Command, registry: &Registry) -> Result<Exit, Diagnostics> {
    match command {
        Command::Run { file, destination, changes, real_time, checkpoints } => {
            let resume = open_checkpoint(checkpoints.resume.as_deref())?;
            let options = RunOptions { real_time, resume, save_on_stop: true, ..options(destination)? };
            let pipeline = Pipeline::load(&file, &[changes.overrides()?, checkpoints.overrides()?].concat(), registry)?;
            warn(&pipeline);
            return Ok(summary::show(&pipeline, &crate::run(&pipeline, &options)?));
        }
        Command::Sweep { file, destination, changes, resume } => {
            let options = RunOptions { resume: open_checkpoint(resume.as_deref())?, ..options(destination)? };
            return sweep(&file, &options, &changes, registry);
        }
        Command::Calibrate { file, fit, out, overwrite, threads, changes } => {
            let running = options(Destination { out, overwrite, threads })?;
            calibrate::calibrate(&file, (&changes.overrides()?, registry), &fit, &running)?;
        }
        Command::Test { paths, update, junit, threads } => {
            let options = options(Destination { out: None, overwrite: false, threads })?;
            return test::test(&paths, update, junit.as_deref(), &options, registry);
        }
        Command::Check { file, changes } => {
            let (document, overrides) = (Document::read(&file)?, changes.overrides()?);
            crate::run::on_threads(None, || Sweep::plan(&document, &overrides, registry).map(drop))??;
            warn(&document.resolve(&overrides, registry)?);
            say(&format!("{}: no errors\n", file.display()));
        }
        Command::Graph { file, changes } => say(&graph::dot(&Pipeline::load(&file, &changes.overrides()?, registry)?)),
        Command::Inspect { file, geojson: true, .. } => say(&inspect::map(&file, registry)?.geojson()),
        Command::Inspect { file, json, .. } => say(&inspect::inspect(&file, json, registry)?),
        Command::Convert { file } => say(&crate::convert(&file)?),
        Command::New { dir } => say(&starter::create(&dir, registry)?),
        Command::Components { name: Some(name), .. } => say(&reference::page(registry, &name)?),
        Command::Components { all: true, .. } => say(&reference::manual(registry)),
        Command::Components { .. } => say(&reference::overview(registry)),
        Command::Schema => say(&crate::schema::pipeline(registry)),
        #[cfg(unix)]
        Command::HostFmu => return Ok(Exit::passing(simbraid_fmu::isolation::host().is_ok())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "simbraid", &mut script);
            say(&String::from_utf8_lossy(&script));
        }
    }
    Ok(Exit::Success)
}

fn sweep(file: &Path, options: &RunOptions, changes: &Changes, registry: &Registry) -> Result<Exit, Diagnostics> {
    const MOST_FAULTS_SHOWN: usize = 10;
    let (document, overrides) = (Document::read(file)?, changes.overrides()?);
    let sweep = crate::run::on_threads(options.threads, || Sweep::plan(&document, &overrides, registry))??;
    if document.root.get("sweep").is_none() {
        let help = "add one, like `sweep: {grid: {trip_rate: [600/h, 1200/h]}, seeds: [1, 2, 3]}`";
        return Err(document.root.report(Error::new("the pipeline has no `sweep` section").help(help)).into());
    }
    let report = sweep.run(options)?;
    for (number, fault) in report.faults.iter().take(MOST_FAULTS_SHOWN) {
        complain(&Error::new(format!("run {number}: {fault}")).into());
    }
    say(&format!("{} of {} runs passed\nMetrics: {}\n", report.passed, report.planned, report.table.display()));
    Ok(Exit::passing(report.passed == report.planned))
}

fn open_checkpoint(path: Option<&Path>) -> Result<Option<Arc<Checkpoint>>, Error> {
    path.map(|path| Checkpoint::open(path).map(Arc::new)).transpose()
}

fn options(Destination { out, overwrite, threads }: Destination) -> Result<RunOptions, Error> {
    let stop = stop_on_signals().map_err(|error| Error::new(format!("signals cannot be handled: {error}")))?;
    Ok(RunOptions { out, overwrite, threads, progress: io::stderr().is_terminal(), stop, ..RunOptions::default() })
}

/// A flag that Ctrl-C, SIGTERM or closing the terminal raises. A second one ends the process at once.
fn stop_on_signals() -> io::Result<Arc<AtomicBool>> {
    use signal_hook::consts::signal::*;
    use signal_hook::flag;

    let (stop, signalled) = (Arc::<AtomicBool>::default(), Arc::<AtomicBool>::default());
    for signal in [SIGINT, SIGTERM] {
        flag::register(signal, stop.clone())?;
        flag::register(signal, signalled.clone())?;
    }
    std::thread::Builder::new().spawn(move || {
        let wait = || {
            while !signalled.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(50));
            }
        };
        wait();
        // `timeout` and some shells send one signal twice.
        std::thread::sleep(Duration::from_millis(300));
        signalled.store(false, Ordering::Relaxed);
        wait();
        simbraid_fmu::package::remove_unpacked();
        signal_hook::low_level::exit(1)
    })?;
    // `nohup` takes the terminal away and ignores this signal, which a handler would undo.
    #[cfg(unix)]
    if io::stdout().is_terminal() || io::stderr().is_terminal() {
        flag::register(SIGHUP, stop.clone())?;
    }
    // Unhandled, passing a limit on file size kills the process instead of failing the write.
    #[cfg(unix)]
    flag::register(SIGXFSZ, Arc::default())?;
    Ok(stop)
}

/// Writes to standard output. A reader that has gone, as `head` does, is no error.
fn say(text: &str) {
    let _ = io::stdout().write_all(printable(text).as_bytes());
}

fn warn(pipeline: &Pipeline) {
    for warning in pipeline.warnings() {
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
}

fn complain(diagnostics: &Diagnostics) {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let _ = writeln!(io::stderr(), "{}", diagnostics.render(colour));
}
