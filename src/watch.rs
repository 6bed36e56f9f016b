//! Watches a run from another thread: shows its progress, and samples where its time goes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use simbraid_engine::{Clock, Monitor, Simulation, Time};

const SAMPLE_EVERY: Duration = Duration::from_millis(1);
const DRAW_EVERY: Duration = Duration::from_millis(100);
const BAR_STEPS: u64 = 1_000;

/// The thread that watches, until this is dropped.
pub(crate) struct Watcher {
    done: Arc<AtomicBool>,
    /// In nanoseconds, for each component.
    spent: Arc<[AtomicU64]>,
    thread: Option<JoinHandle<()>>,
}

impl Watcher {
    pub fn start(simulation: &Simulation, progress: bool) -> Self {
        let (monitor, plan, done) = (simulation.monitor(), simulation.plan(), Arc::<AtomicBool>::default());
        let spent: Arc<[AtomicU64]> = plan.every_component().iter().map(|_| AtomicU64::new(0)).collect();
        let (sums, seen) = (spent.clone(), done.clone());
        let progress = progress.then_some((plan.clock(), simulation.now()));
        let thread = std::thread::Builder::new().spawn(move || watch(&monitor, &sums, progress, &seen));
        Self { done, spent, thread: thread.ok() }
    }

    /// The time that each component has taken, on all threads together.
    pub fn spent(&self) -> Vec<Duration> {
        self.spent.iter().map(|nanos| Duration::from_nanos(nanos.load(Ordering::Relaxed))).collect()
    }

    /// The same, once it has stopped watching.
    pub fn finish(mut self) -> Vec<Duration> {
        self.stop();
        self.spent()
    }

    fn stop(&mut self) {
        self.done.store(true, Ordering::Relaxed);
        self.thread.take().inspect(|one| one.thread().unpark()).and_then(|one| one.join().ok());
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.stop();
    }
}

/// `progress` has the clock, and the time at which the run began.
fn watch(monitor: &Monitor, spent: &[AtomicU64], progress: Option<(Clock, Time)>, done: &AtomicBool) {
    let bar = progress.map(|(clock, first)| (bar(clock.duration.map(|_| BAR_STEPS)), clock, first));
    let (began, mut sampled, mut drawn) = (Instant::now(), Duration::ZERO, Duration::ZERO);
    loop {
        std::thread::park_timeout(SAMPLE_EVERY);
        if done.load(Ordering::Relaxed) {
            break;
        }
        let earlier = std::mem::replace(&mut sampled, began.elapsed());
        let nanos = (sampled - earlier).as_nanos() as u64;
        monitor.active().for_each(|component| _ = spent[component].fetch_add(nanos, Ordering::Relaxed));
        if let Some((bar, clock, first)) = bar.as_ref().filter(|_| sampled >= drawn + DRAW_EVERY) {
            drawn = sampled;
            draw(bar, *clock, (*first, monitor.now()), drawn);
        }
    }
    bar.iter().for_each(|(bar, ..)| bar.finish_and_clear());
}

/// A bar on standard error, which draws nothing unless that is a terminal.
pub(crate) fn bar(length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(length) => (ProgressBar::new(length), "{bar:15} {percent:>3}%  {wide_msg}"),
        None => (ProgressBar::no_length(), "{spinner} {wide_msg}"),
    };
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn draw(bar: &ProgressBar, clock: Clock, (first, now): (Time, Time), elapsed: Duration) {
    let simulated = (now - clock.start).seconds().max(0.0);
    let speed = (now - first).seconds().max(0.0) / elapsed.as_secs_f64();
    let mut message = format!("t = {:.1} s, {speed:.1}x real time", now.seconds());
    if let Some(duration) = clock.duration.map(|duration| duration.seconds()) {
        bar.set_position((simulated / duration * BAR_STEPS as f64) as u64);
        if let Ok(left) = Duration::try_from_secs_f64((duration - simulated) / speed) {
            message += &format!(", {} left", HumanDuration(left));
        }
    }
    bar.set_message(message);
}
