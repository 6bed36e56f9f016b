//! The browser viewer, the editor and the report.
//!
//! The page in `web/` asks a [`Viewer`] for what it draws, and gets only that: the rows of one instant, or a chart's
//! few hundred points. Both a result folder and a live run are [`Shown`] as a list of sources, and what a source is
//! shown as follows from its fields alone.

mod api;
mod charts;
mod editor;
mod frame;
mod graph;
mod listing;
mod live;
mod packet;
mod poses;
mod radio;
mod report;
mod results;
mod roads;
mod role;
mod run;
mod scenery;
mod search;
mod server;
mod source;
mod sweep;
mod yaml;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use api::Viewer;
pub use editor::{Editor, Fault, Outline, Project};
pub use graph::{Ports, component, graph};
pub use live::{Command, Order, Remote, Tap};
pub use report::report;
pub use run::Shown;
pub use server::serve;
pub use yaml::to_yaml;

/// What these locks guard is whole after any step, so a panic elsewhere is no reason to give it up.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
