//! Runs a pipeline in short slices. Between two, the viewer takes its samples and the user's commands are obeyed.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use serde_json::{Map, Value as Json, json};
use simbraid_engine::{Error, Result, Span, Time};
use simbraid_roads::RoadMapConfig;
use simbraid_viewer::{Command, Order, Ports, Remote, Shown, Tap, Viewer};

use super::replay;
use crate::folder::open_record;
use crate::pipeline::read_change;
use crate::{Diagnostics, Document, Override, Pipeline, Registry, Report, Run, RunOptions};

/// The wall time of a slice at full speed, and between two of a run that is paced or held.
const FAST_SLICE: Duration = Duration::from_millis(100);
const PACED_SLICE: Duration = Duration::from_millis(15);
const FIGURES_EVERY: Duration = Duration::from_millis(400);
/// Slices end and actions begin at whole ones of these, so that the recorded times read well.
const GRAIN: i64 = 1_000_000;

/// Whether a pipeline with traffic gets a driver's seat.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Seating {
    Added,
    AsWritten,
}

/// A run that a viewer shows.
pub(crate) struct Live {
    run: Run,
    stop: Arc<AtomicBool>,
    tap: Tap,
    shown: Arc<Shown>,
    remote: Arc<Remote>,
    orders: Receiver<Order>,
    /// How many times faster than real time it goes, and since when on either clock. Without it, at full speed.
    pace: Option<(f64, Time, Instant)>,
    is_paused: bool,
    /// Where a single step ends.
    stepping: Option<Time>,
    /// The simulated time that a slice at full speed is expected to cover.
    stride: f64,
    figured: Instant,
}

impl Live {
    /// Loads a pipeline for a live run.
    pub fn load(
        file: &Path,
        overrides: &[Override],
        registry: &Registry,
        seating: Seating,
    ) -> Result<Pipeline, Diagnostics> {
        let document = Document::read(file)?;
        let seated = document
            .with_seat()
            .filter(|_| seating == Seating::Added)
            .and_then(|it| it.resolve(overrides, registry).ok());
        // Its checkpoints have to fit the pipeline as it is written.
        let seated = seated.filter(|it| it.settings().checkpoints == Default::default());
        seated.map_or_else(|| document.resolve(overrides, registry), Ok)
    }

    /// Begins a run, and has the viewer show it.
    pub fn begin(
        pipeline: &Pipeline,
        options: &RunOptions,
        viewer: &Viewer,
        is_paused: bool,
    ) -> Result<Self, Diagnostics> {
        let mut run = Run::begin(pipeline, &RunOptions { steered: true, ..options.clone() })?;
        let (pipeline, title) =
            (run.pipeline().clone(), pipeline.path().file_name().unwrap_or_default().display().to_string());
        let config = pipeline.plan().components().iter().find_map(|one| one.settings::<RoadMapConfig>());
        let map = config.map(|config| options.resources.get_or_load(config, || config.load())).transpose()?;
        let clock = pipeline.plan().clock();
        let record = json!({
            "status": "running",
            "seed": pipeline.seed(),
            "time": clock.duration.map(|duration| (clock.start + duration).seconds()),
            "pipeline": pipeline.resolved(),
            "graph": simbraid_viewer::graph(pipeline.plan(), |path| pipeline.type_of(path), Ports::All),
        });
        let ((tap, shown), (remote, orders)) = (Tap::new(run.simulation(), title, record, map), Remote::new());
        let mut live = Self {
            stop: options.stop.clone(),
            shown: Arc::new(shown),
            pace: None,
            stepping: None,
            stride: 0.001,
            figured: Instant::now(),
            run,
            tap,
            remote,
            orders,
            is_paused,
        };
        live.set_speed(options.real_time);
        live.publish();
        viewer.show(live.shown.clone(), Some(live.remote.clone()));
        Ok(live)
    }

    /// Runs to the end, and has the viewer show the results.
    pub fn finish(mut self, viewer: &Viewer) -> Report {
        let watched = self.go_on();
        let Self { mut run, shown, orders, .. } = self;
        drop(orders);
        let actions = run.actions().to_vec();
        let watched = watched.and(if actions.is_empty() { Ok(()) } else { replay::write(&mut run) });
        let mut report = run.finish();
        let results = open_record(&report.folder).and_then(|mut record| {
            record["actions"] = actions.into();
            shown.concluded(&report.folder, record)
        });
        match watched.and(results) {
            Ok(results) => viewer.show(Arc::new(results), None),
            Err(error) => {
                viewer.show(shown, None);
                report.fail(error);
            }
        }
        report
    }

    fn go_on(&mut self) -> Result<()> {
        while self.run.status().is_none() && !self.stop.load(Ordering::Relaxed) {
            let began = Instant::now();
            match (self.stepping.take(), self.pace) {
                (Some(end), _) => self.advance(end, true, true)?,
                _ if self.is_paused => self.advance(self.run.reached() + Span::from_nanos(-1), true, true)?,
                (_, Some((factor, origin, since))) => {
                    // A run that has fallen behind still has to listen.
                    let due = after(origin, factor * (since.elapsed() + PACED_SLICE).as_secs_f64());
                    self.stride_to(due.min(after(self.run.reached(), self.stride)), true)?;
                }
                (_, None) => self.stride_to(after(self.run.reached(), self.stride), false)?,
            }
            self.publish();
            let rests = self.is_paused || self.pace.is_some();
            let first = self.orders.recv_timeout(if rests {
                PACED_SLICE.saturating_sub(began.elapsed())
            } else {
                Duration::ZERO
            });
            for Order(command, reply) in first.into_iter().chain(self.orders.try_iter()).collect::<Vec<_>>() {
                if matches!(command, Command::Stop) {
                    return reply.send(Ok(Json::Null)).or(Ok(()));
                }
                let outcome = self.obey(command);
                self.publish();
                drop(reply.send(outcome));
            }
        }
        Ok(())
    }

    /// Runs a slice, and learns from it how far the next may go.
    fn stride_to(&mut self, end: Time, is_paced: bool) -> Result<()> {
        let (began, from) = (Instant::now(), self.run.reached());
        // At full speed, tables are made for the page only at the end of a slice.
        let sampled = Time::from_nanos(end.nanos().saturating_sub(self.tap.lead().nanos()));
        if !is_paced && sampled > from {
            self.advance(sampled, false, false)?;
        }
        self.advance(end, is_paced, true)?;
        let possible = (end - from).seconds() * FAST_SLICE.as_secs_f64() / began.elapsed().as_secs_f64();
        if end > from {
            self.stride = possible.clamp(self.stride / 2.0, self.stride * 4.0).clamp(0.001, 3600.0);
        }
        Ok(())
    }

    fn advance(&mut self, end: Time, has_time: bool, with_tables: bool) -> Result<()> {
        if self.run.status().is_none() {
            self.tap.attune(self.run.simulation(), has_time, with_tables)?;
            self.run.advance_to(end);
            self.tap.collect(self.run.simulation());
        }
        Ok(())
    }

    fn obey(&mut self, command: Command) -> Result<Json> {
        let speed = self.pace.map(|pace| pace.0);
        match command {
            Command::Pause | Command::Stop => self.is_paused = true,
            Command::Play => {
                self.is_paused = false;
                self.set_speed(speed);
            }
            Command::Step(seconds) if seconds > 0.0 && seconds <= 3600.0 => {
                let from = self.stepping.unwrap_or(self.run.reached());
                (self.is_paused, self.stepping) = (true, Some(after(from, seconds.max(0.001))));
            }
            Command::Speed(factor) if factor.is_none_or(|it| it > 0.0 && it <= 1e6) => self.set_speed(factor),
            Command::Step(_) | Command::Speed(_) => {
                return Err(Error::new("a step is up to 1h, and a speed up to 10^6"));
            }
            Command::Act(change) => return self.act(change),
        }
        Ok(Json::Null)
    }

    fn set_speed(&mut self, factor: Option<f64>) {
        // What deals with the world outside is paced instant by instant, and never goes at full speed.
        let is_live = self.run.pipeline().plan().components().iter().any(|one| one.interface.live);
        let factor = factor.or(is_live.then_some(1.0));
        self.run.set_pace(factor.filter(|_| is_live));
        self.pace = factor.map(|factor| (factor, self.run.reached(), Instant::now()));
    }

    fn act(&mut self, change: Map<String, Json>) -> Result<Json> {
        let at = Time::from_nanos((self.run.reached().nanos() + GRAIN - 1).div_euclid(GRAIN) * GRAIN);
        let timed = [("at".to_owned(), json!(at))].into_iter().chain(change.into_iter().filter(|(key, _)| key != "at"));
        let written = Json::Object(timed.collect());
        let (change, resolved) = read_change(&written)?;
        self.run.apply(&change, resolved)?;

        Ok(written)
    }

    fn publish(&mut self) {
        let start = self.run.pipeline().plan().clock().start;
        self.remote.set_status(json!({
            "time": (self.run.reached() + Span::from_nanos(-1)).max(start).seconds(),
            "paused": self.is_paused,
            "speed": self.pace.map(|pace| pace.0),
            "actions": self.run.actions().len(),
        }));
        if self.figured.elapsed() >= FIGURES_EVERY && self.run.status().is_none() {
            self.figured = Instant::now();
            self.remote.set_figures(|| figures(&mut self.run));
        }
    }
}

/// The end of a slice that lasts some seconds.
fn after(time: Time, seconds: f64) -> Time {
    Time::from_nanos(time.nanos().saturating_add((seconds * 1e9) as i64).div_euclid(GRAIN) * GRAIN).max(time)
}

/// The metrics, the work and the times so far as `run.json` has them, and the user's actions.
fn figures(run: &mut Run) -> Json {
    let (pipeline, mut figures) = (run.pipeline().clone(), json!({"actions": run.actions()}));
    let spent = run.spent();
    for (component, spent) in pipeline
        .plan()
        .every_component()
        .into_iter()
        .zip(spent)
        .filter(|(one, _)| pipeline.type_of(&one.path).is_some())
    {
        let (path, simulation) = (component.path.as_str(), run.simulation());
        let metrics = simulation.metrics(path).into_iter().map(|(name, value)| (name.to_string(), Json::from(value)));
        figures["components"][path] = metrics.collect();
        figures["work"][path] = json!(simulation.work(path));
        let sum = &mut figures["timing"]["components"][path];
        *sum = (sum.as_f64().unwrap_or_default() + spent.as_secs_f64()).into();
    }
    figures
}
