//! Between a live run and the page. The run leaves what it has here and goes on; it never waits for a browser.

mod tap;

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Map, Value as Json};
use simbraid_engine::{Error, Result};

use crate::{Shown, locked};
pub use tap::Tap;

/// For how long after a page has asked for something the run goes on supplying it.
const INTEREST: Duration = Duration::from_secs(3);

/// What the user tells a live run.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Command {
    /// Holds it.
    Pause,
    /// Lets it go on.
    Play,
    /// Lets it go on for this many seconds, and holds it.
    Step(f64),
    /// Paces it this many times faster than real time, or not at all.
    Speed(Option<f64>),
    /// Makes a timed change as soon as can be. It is written as in a pipeline, without its `at`.
    Act(Map<String, Json>),
    /// Ends it where it is.
    Stop,
}

/// A command, and where its outcome goes.
pub struct Order(pub Command, pub Sender<Result<Json>>);

/// The page's hold on a live run.
pub struct Remote {
    orders: Sender<Order>,
    status: Mutex<Json>,
    figures: Mutex<(Json, Option<Instant>)>,
}

impl Remote {
    /// A remote control, and the orders that come from it.
    pub fn new() -> (Arc<Self>, Receiver<Order>) {
        let (orders, received) = mpsc::channel();
        (Arc::new(Self { orders, status: Mutex::default(), figures: Mutex::default() }), received)
    }

    /// Leaves the run's `time`, its `speed`, whether it is `paused`, and the number of its `actions`.
    pub fn set_status(&self, status: Json) {
        *locked(&self.status) = status;
    }

    /// Leaves the parts of `run.json` that change on the way, if a page is interested.
    pub fn set_figures(&self, figures: impl FnOnce() -> Json) {
        let asked = locked(&self.figures).1;
        if asked.is_some_and(|asked| asked.elapsed() < INTEREST) {
            let figures = figures();
            locked(&self.figures).0 = figures;
        }
    }

    /// With the time of the `latest` rows of each source that has any.
    pub(crate) fn status(&self, run: &Shown) -> Json {
        let mut status = locked(&self.status).clone();
        let latest = run.sources.iter().filter_map(|it| Some((it.name.as_str(), locked(&it.parts).back()?.start())));
        status["latest"] = latest.collect();
        status
    }

    pub(crate) fn figures(&self) -> Json {
        let mut figures = locked(&self.figures);
        figures.1 = Some(Instant::now());
        figures.0.clone()
    }

    pub(crate) fn command(&self, command: Command) -> Result<Json> {
        let (reply, outcome) = mpsc::channel();
        // If it is not sent, the reply's sender is dropped with it.
        drop(self.orders.send(Order(command, reply)));
        outcome.recv().unwrap_or_else(|_| Err(Error::new("the run is over")))
    }
}
