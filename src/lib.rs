//! Simbraid as a library: pipeline files, the component registry, runs and the commands.
//!
//! Load a pipeline and run it:
//!
//! ```
//! use simbraid::{Document, Registry, RunOptions};
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("speed.csv"), "time,speed [km/h]\n0,36\n1,72\n")?;
//! let yaml = "
//! version: 1
//! components:
//!   car: {type: replay, file: speed.csv}
//!   log: {type: logger}
//! connections: [car.speed -> log]
//! ";
//! let pipeline = Document::parse(yaml, &folder.path().join("car.yaml"))?.resolve(&[], &Registry::builtin())?;
//! let options = RunOptions { out: Some(folder.path().join("results")), ..RunOptions::default() };
//! let report = simbraid::run(&pipeline, &options)?;
//! assert_eq!(report.metric("log", "rows"), Some(&2_i64.into()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To add a component, implement [`engine::Config`] and [`engine::Component`], add it to a
//! [`Registry`], and hand that to [`cli::main`].

mod calibrate;
mod checked;
mod checkpoint;
pub mod cli;
mod conventions;
mod convert;
mod diagnostic;
mod folder;
mod hash;
mod paths;
mod pipeline;
pub mod reference;
mod report;
mod run;
pub mod schema;
pub mod snapshot;
mod sweep;
mod sweep_folder;
mod view;
mod watch;

pub use calibrate::{Agreement, Calibration, CalibrationOptions, Days, Round, calibrate};
pub use checked::Checked;
pub use checkpoint::Checkpoint;
pub use convert::convert;
pub use diagnostic::{Diagnostic, Diagnostics};
pub use pipeline::registry::Registry;
pub use pipeline::{Document, Override, Pipeline};
pub use report::{Report, Status};
pub use run::{Run, RunOptions, follow, pool, run};
pub use simbraid_engine as engine;
pub use sweep::{Depot, Session, Sweep, SweepOptions, SweepReport};
