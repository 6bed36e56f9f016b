//! The commands and their options. The doc comments here are the help text.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::view::{Address, Watching};
use crate::{CalibrationOptions, Diagnostics, Override};

const THREAD_LIMIT: usize = 1024;

/// Co-simulation from one YAML file.
#[derive(Parser)]
#[command(name = "simbraid", version)]
#[command(
    after_help = "Exit status: 0 success; 1 the run, an expectation or a snapshot failed; 2 the input is invalid."
)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run a pipeline and write its results.
    Run {
        /// The pipeline file, or a file that `convert` takes.
        file: PathBuf,
        #[command(flatten)]
        destination: Destination,
        #[command(flatten)]
        changes: Changes,
        /// Pace the run against the clock, FACTOR times faster than real time.
        #[arg(long, value_name = "FACTOR", num_args = 0..=1, default_missing_value = "1", value_parser = factor)]
        real_time: Option<f64>,
        #[command(flatten)]
        checkpoints: Checkpoints,
        #[command(flatten)]
        watching: Watching,
    },
    /// Replay a result folder in a browser, or open a pipeline there to edit and run it.
    View {
        /// A result folder, or a pipeline file.
        #[arg(value_name = "DIR|FILE")]
        path: PathBuf,
        /// A folder with the run's map and CAN databases, if they have moved.
        #[arg(long, value_name = "DIR")]
        inputs: Option<PathBuf>,
        #[command(flatten)]
        address: Address,
    },
    /// Write one HTML file with a run's summary, map and plots.
    Report {
        /// The result folder.
        dir: PathBuf,
        /// A folder with the run's map and CAN databases, if they have moved.
        #[arg(long, value_name = "DIR")]
        inputs: Option<PathBuf>,
        /// The file to write [default: report.html in the result folder].
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Replace that file if it exists.
        #[arg(long)]
        overwrite: bool,
    },
    /// Show every error in a pipeline, without running it.
    Check {
        /// The pipeline file, or a file that `convert` takes.
        file: PathBuf,
        #[command(flatten)]
        changes: Changes,
    },
    /// Run pipelines, check their expectations, and compare their results with snapshots.
    Test {
        /// Pipeline files, or folders to search for them.
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Write the snapshots that are missing or differ.
        #[arg(long)]
        update: bool,
        /// Write a JUnit XML report.
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
        /// The threads to compute on [default: one for each core].
        #[arg(long, value_name = "N", value_parser = threads)]
        threads: Option<NonZeroUsize>,
    },
    /// Show facts about a map, a pipeline's map, an FMU, an SSP system, a table or a result folder.
    Inspect {
        /// An OpenStreetMap, SUMO or TIGER/Line map, a pipeline or `.sumocfg`, an `.fmu`, `.ssp` or `.ssd`,
        /// a Parquet or CSV file, or a folder. No code of an FMU is loaded.
        file: PathBuf,
        /// Write JSON.
        #[arg(long)]
        json: bool,
        /// Write a map's lanes, links, signals and places as GeoJSON instead.
        #[arg(long, conflicts_with = "json")]
        geojson: bool,
    },
    /// Write a SUMO configuration, an FMU, an SSP system or a GrooveNet .sim as a pipeline, to standard output.
    Convert {
        /// The `.sumocfg`, `.fmu`, `.ssp` or `.ssd` file, or the folder of an unpacked FMU.
        file: PathBuf,
    },
    /// Make the runs of a pipeline's `sweep` section. Those that `--out` holds already are not made again.
    Sweep {
        /// The pipeline file.
        file: PathBuf,
        #[command(flatten)]
        destination: Destination,
        #[command(flatten)]
        changes: Changes,
        /// Start every run from this checkpoint, or from the latest in this result folder.
        #[arg(long, value_name = "CHECKPOINT")]
        resume: Option<PathBuf>,
    },
    /// Fit a population's daily curves and its size to hourly counts, and write them as an overlay.
    Calibrate {
        /// The pipeline file, with one `population`.
        file: PathBuf,
        #[command(flatten)]
        fit: CalibrationOptions,
        /// The overlay to write [default: NAME-calibrated.yaml, in the working directory].
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Replace that file if it exists.
        #[arg(long)]
        overwrite: bool,
        /// The threads to compute on [default: one for each core].
        #[arg(long, value_name = "N", value_parser = threads)]
        threads: Option<NonZeroUsize>,
        #[command(flatten)]
        changes: Changes,
    },
    /// Start a project, with a pipeline that runs.
    New {
        /// The project's folder.
        dir: PathBuf,
    },
    /// List the component types, or show the settings, ports and metrics of one.
    Components {
        /// The type to show.
        #[arg(value_name = "TYPE")]
        name: Option<String>,
        /// Show every type.
        #[arg(long, conflicts_with = "name")]
        all: bool,
    },
    /// Write the JSON Schema of pipeline files, for completion in an editor.
    Schema,
    /// Write a pipeline's components and connections in Graphviz's DOT.
    Graph {
        /// The pipeline file.
        file: PathBuf,
        #[command(flatten)]
        changes: Changes,
    },
    /// Serve one isolated FMU to the run that has started this process.
    #[cfg(unix)]
    #[command(name = simbraid_fmu::isolation::HOST_COMMAND, hide = true)]
    HostFmu,
    /// Make runs for the sweep that has started this process.
    #[command(name = crate::sweep::HOST_COMMAND, hide = true)]
    HostRuns,
    /// Write a completion script for a shell.
    Completions {
        /// The shell.
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(super) struct Destination {
    /// The result folder [default: a new one under results/].
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Replace the results that are in the folder already.
    #[arg(long)]
    pub overwrite: bool,
    /// The threads to compute on; results do not depend on it [default: one for each core].
    #[arg(long, value_name = "N", value_parser = threads)]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Args)]
pub(super) struct Changes {
    /// Change a parameter (trip_rate=600/h), a top-level key (duration=1h) or a setting (city.file=x.osm).
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The seed, in place of the pipeline's own.
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Changes {
    pub fn overrides(&self) -> Result<Vec<Override>, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let parsed =
            self.set.iter().filter_map(|text| Override::parse(text).map_err(|error| diagnostics.push(error)).ok());
        let overrides = parsed.chain(self.seed.map(Override::seed)).collect();
        diagnostics.or_ok(Some(overrides))
    }
}

#[derive(Args)]
pub(super) struct Checkpoints {
    /// Go on from this checkpoint, or from the latest in this result folder.
    #[arg(long, value_name = "CHECKPOINT")]
    pub resume: Option<PathBuf>,
    /// Save a checkpoint whenever this much simulated time has passed, and keep the last two.
    #[arg(long, value_name = "SPAN")]
    checkpoint_every: Option<String>,
    /// Save a checkpoint at this time on the run's clock.
    #[arg(long, value_name = "TIME")]
    checkpoint_at: Vec<String>,
}

impl Checkpoints {
    pub fn overrides(&self) -> Result<Vec<Override>, Diagnostics> {
        let at = (!self.checkpoint_at.is_empty()).then(|| serde_json::json!(self.checkpoint_at).to_string());
        let given = [("every", self.checkpoint_every.clone()), ("at", at)].into_iter();
        let given = given
            .filter_map(|(key, value)| Some((format!("--checkpoint-{key}"), format!("checkpoints.{key}={}", value?))));
        Ok(given.map(|(option, argument)| Override::from_option(&option, &argument)).collect::<Result<_, _>>()?)
    }
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|factor: &f64| *factor > 0.0 && factor.is_finite())
        .ok_or("the factor is a number above 0; put `--real-time` after the file")
}

fn threads(text: &str) -> Result<NonZeroUsize, String> {
    let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= THREAD_LIMIT);
    count.ok_or_else(|| format!("the number of threads is from 1 to {THREAD_LIMIT}"))
}
