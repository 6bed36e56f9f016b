//! The command line.

mod arguments;
mod calibrate;
mod graph;
mod inspect;
#[cfg(feature = "mpi")]
mod mpi;
mod starter;
mod summary;
mod sweep;
mod test;
mod view;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clap::{CommandFactory, Parser};
use simbraid_engine::{Error, printable, tell};

use crate::{Checkpoint, Diagnostics, Document, Pipeline, Registry, RunOptions, Sweep, reference};
use arguments::{Arguments, Command, Destination};
#[cfg(feature = "mpi")]
use mpi::spread;

fn is_one_of_several() -> bool {
    std::env::var("OMPI_COMM_WORLD_SIZE").is_ok_and(|size| size != "1")
}

/// Without MPI, each process that `mpirun` starts would make the whole run.
#[cfg(not(feature = "mpi"))]
fn spread(
    load: impl FnOnce() -> Result<(Pipeline, RunOptions), Diagnostics>,
    lead: impl FnOnce(&Pipeline, &RunOptions) -> Result<Exit, Diagnostics>,
) -> Result<Exit, Diagnostics> {
    if is_one_of_several() {
        return Err(Error::new("this Simbraid is built without MPI").help("build it with `--features mpi`").into());
    }
    load().and_then(|(pipeline, options)| lead(&pipeline, &options))
}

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
    ExitCode::from(main_within(registry, std::env::current_exe().ok().map(|own| vec![own.into()]), std::env::args_os()))
}

/// The same within another program, such as Python. It gives the exit status. `host` is the command that starts
/// it again, for sweeps and isolated FMUs, and `arguments` begin with the program's name.
pub fn main_within(
    registry: &Registry,
    host: Option<Vec<OsString>>,
    arguments: impl IntoIterator<Item = OsString>,
) -> u8 {
    let command = Arguments::parse_from(arguments).command;
    host.iter().for_each(|host| host_fmus_with(host));
    // A panic in a component or a reader becomes an error where it is caught, so it is not printed too.
    let last_panic = Arc::new(Mutex::new(String::new()));
    let noted = last_panic.clone();
    panic::set_hook(Box::new(move |panic| drop(noted.lock().map(|mut noted| *noted = panic.to_string()))));
    let exit = match panic::catch_unwind(AssertUnwindSafe(|| execute(command, registry, host))) {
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
    exit as u8
}

/// Names the command that is started for each isolated FMU: a program that calls [`main`], and its first arguments.
pub fn host_fmus_with(_host: &[OsString]) {
    #[cfg(unix)]
    simbraid_fmu::isolation::set_host(_host.into());
}

fn execute(command: Command, registry: &Registry, host: Option<Vec<OsString>>) -> Result<Exit, Diagnostics> {
    match command {
        Command::Sweep { .. } | Command::Calibrate { .. } if is_one_of_several() => {
            let error = Error::new("under `mpirun` each process would make all the runs");
            return Err(error.help("start it without `mpirun`: it fills all cores, and Dask spreads a sweep").into());
        }
        Command::Run { file, destination, changes, real_time, checkpoints, watching } => {
            let running = || {
                let resume = open_checkpoint(checkpoints.resume.as_deref())?;
                let options = RunOptions { real_time, resume, save_on_stop: true, ..options(destination)? };
                Ok::<_, Diagnostics>((options, [changes.overrides()?, checkpoints.overrides()?].concat()))
            };
            if watching.view {
                let (options, overrides) = running()?;
                return view::run(&file, (&overrides, registry), &options, &watching);
            }
            let load = || {
                running().and_then(|(options, overrides)| Ok((Pipeline::load(&file, &overrides, registry)?, options)))
            };
            return spread(load, |pipeline, options| {
                warn(pipeline);
                Ok(summary::show(pipeline, &crate::run(pipeline, options)?))
            });
        }
        Command::Sweep { file, destination, changes, resume } => {
            let options = RunOptions { resume: open_checkpoint(resume.as_deref())?, ..options(destination)? };
            return sweep::sweep(&file, (&changes.overrides()?, registry), options, host);
        }
        Command::Calibrate { file, fit, out, overwrite, threads, changes } => {
            let running = options(Destination { out, overwrite, threads })?;
            calibrate::calibrate(&file, (&changes.overrides()?, registry), &fit, &running)?;
        }
        Command::View { path, inputs, address } => {
            let options = options(Destination { out: None, overwrite: false, threads: None })?;
            view::view(&path, inputs.as_deref(), &address, &options, registry)?;
        }
        Command::Report { dir, inputs, out, overwrite } => view::report(&dir, inputs.as_deref(), out, overwrite)?,
        Command::Test { paths, update, junit, threads } => {
            let options = options(Destination { out: None, overwrite: false, threads })?;
            return test::test(&paths, update, junit.as_deref(), &options, registry);
        }
        Command::Check { file, changes } => {
            let (document, overrides) = (Document::read(&file)?, changes.overrides()?);
            if document.is_part() {
                document.check_part(&overrides, registry)?;
                say(&format!("{}: no errors, as a part for other pipelines\n", file.display()));
                return Ok(Exit::Success);
            }
            crate::run::on_threads(None, || Sweep::plan(&document, &overrides, registry, None)?.check())??;
            let pipeline = document.resolve(&overrides, registry)?;
            warn(&pipeline);
            say(&format!("{}: no errors\n", file.display()));
            #[cfg(feature = "mpi")]
            say(&mpi::placement(&pipeline));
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
        Command::HostRuns => return Ok(Exit::passing(crate::sweep::serve(registry).is_ok())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "simbraid", &mut script);
            say(&String::from_utf8_lossy(&script));
        }
    }
    Ok(Exit::Success)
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
    pipeline.warnings().iter().for_each(|warning| tell(format!("warning: {warning}")));
}

fn complain(diagnostics: &Diagnostics) {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let _ = writeln!(io::stderr(), "{}", diagnostics.render(colour));
}
