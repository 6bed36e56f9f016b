//! Watches a run from another thread: shows its progress, and samples where its time goes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use simbraid_engine::{Clock, Monitor, Simulation, Time};

const SAMPLE_EVERY: Duration = Duration::from_millis(1);
const DRAW_EVERY: Duration = Duration::from_millis(100);
const BAR_STEPS: u64 = 1_000;

/// Does `work`, and gives with its result each component's share of the time that it took.
pub(crate) fn watched<T>(
    simulation: &mut Simulation,
    progress: bool,
    work: impl FnOnce(&mut Simulation) -> T,
) -> (T, Vec<f64>) {
    let (monitor, clock) = (simulation.monitor(), simulation.plan().clock());
    let components = simulation.plan().components().len();
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| watch(&monitor, components, progress.then_some(clock), &done));
        let result = work(simulation);
        done.store(true, Ordering::Relaxed);
        watcher.thread().unpark();
        (result, watcher.join().unwrap_or_default())
    })
}

fn watch(monitor: &Monitor, components: usize, progress: Option<Clock>, done: &AtomicBool) -> Vec<f64> {
    let (mut samples, mut total) = (vec![0.0; components], 0.0_f64);
    let bar = progress.map(|clock| (bar(clock.duration.map(|_| BAR_STEPS)), clock));
    let (began, mut drawn) = (Instant::now(), Duration::ZERO);
    loop {
        std::thread::park_timeout(SAMPLE_EVERY);
        if done.load(Ordering::Relaxed) {
            break;
        }
        total += 1.0;
        monitor.active().into_iter().for_each(|component| samples[component] += 1.0);
        if let Some((bar, clock)) = bar.as_ref().filter(|_| began.elapsed() >= drawn + DRAW_EVERY) {
            drawn = began.elapsed();
            draw(bar, *clock, monitor.now(), drawn);
        }
    }
    bar.iter().for_each(|(bar, _)| bar.finish_and_clear());
    samples.into_iter().map(|count| count / total.max(1.0)).collect()
}

/// A bar on standard error, which draws nothing unless that is a terminal.
pub(crate) fn bar(length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(length) => (ProgressBar::new(length), "{bar:15} {percent:>3}%  {wide_msg}"),
        None => (ProgressBar::no_length(), "{spinner} {wide_msg}"),
    };
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn draw(bar: &ProgressBar, clock: Clock, now: Time, elapsed: Duration) {
    let simulated = (now - clock.start).seconds().max(0.0);
    let speed = simulated / elapsed.as_secs_f64();
    let mut message = format!("t = {:.1} s, {speed:.1}x real time", now.seconds());
    if let Some(duration) = clock.duration.map(|duration| duration.seconds()) {
        bar.set_position((simulated / duration * BAR_STEPS as f64) as u64);
        if let Ok(left) = Duration::try_from_secs_f64((duration - simulated) / speed) {
            message += &format!(", {} left", HumanDuration(left));
        }
    }
    bar.set_message(message);
}
