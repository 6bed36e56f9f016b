//! The summary with which a run ends.

use std::time::Duration;

use indicatif::DecimalBytes;
use simbraid_engine::{Metric, Text, Value, Work};

use super::{Exit, complain, say};
use crate::checkpoint::{self, CHECKPOINTS};
use crate::folder::RECORD;
use crate::{Pipeline, Report};

const WIDTH: usize = 100;
const MOST_COMPONENTS_SHOWN: usize = 30;
const MOST_TIMES_SHOWN: usize = 8;

pub(super) fn show(pipeline: &Pipeline, report: &Report) -> Exit {
    say(&[headline(pipeline, report), metrics(pipeline, report), files(report), times(report)].join("\n"));
    report.errors().into_iter().for_each(|error| complain(&error.into()));
    match &report.stopped {
        Some(Ok(path)) => say(&format!("To go on, run it again with `--resume {}`\n", path.display())),
        Some(Err(failure)) => complain(&failure.error.clone().context("no checkpoint was saved").into()),
        None => {}
    }
    Exit::passing(report.passed())
}

fn headline(pipeline: &Pipeline, report: &Report) -> String {
    let simulated = (report.time - report.resumed.unwrap_or(pipeline.plan().clock().start)).seconds().max(0.0);
    let wall = report.loading + report.running;
    let mut line = format!(
        "{} {}: {} s simulated in {}, {} times real time\n",
        pipeline.path().display(),
        report.status.name(),
        number(simulated),
        duration(wall),
        number(simulated / wall.as_secs_f64()),
    );
    if let Some(time) = report.resumed {
        line += &format!("It went on from the checkpoint at {} s\n", number(time.seconds()));
    }
    if let Some(component) = &report.ended_by {
        line += &format!("`{component}` ended the run at {}\n", report.time);
    }
    if !report.expectations.is_empty() {
        let held = report.expectations.iter().filter(|checked| checked.holds).count();
        line += &format!("{held} of {} expectations hold\n", report.expectations.len());
    }
    line
}

/// The metrics of each component but the loggers, whose rows are shown with their files.
fn metrics(pipeline: &Pipeline, report: &Report) -> String {
    let mut components = pipeline.plan().every_component();
    components.retain(|one| one.interface.files.is_empty() && !one.interface.metrics.is_empty());
    components.sort_by_key(|one| &one.path);
    let left_out = components.split_off(components.len().min(MOST_COMPONENTS_SHOWN)).len();
    let indent = components.iter().map(|one| one.path.chars().count()).max().unwrap_or(0);
    let mut text = String::new();
    for component in components {
        let mut line = format!("  {:indent$} ", component.path.as_str());
        let metrics = component.interface.metrics.iter();
        let metrics =
            metrics.filter_map(|Metric { name, unit, .. }| Some((name, unit, report.metric(&component.path, name)?)));
        // Inside nested pipelines there are many, most of which say that nothing went wrong.
        let is_shown = |value: &Value| !component.path.contains('.') || value.as_float() != Some(0.0);
        for (index, (name, unit, value)) in metrics.filter(|metric| is_shown(metric.2)).enumerate() {
            let item = match value {
                Value::Float(value) if value.is_nan() => format!("{name} none"),
                Value::Float(value) => format!("{name} {} {unit}", number(*value)),
                value => format!("{name} {value} {unit}"),
            };
            if index > 0 {
                line.push(',');
                if line.len() + item.len() >= WIDTH {
                    text += &(std::mem::replace(&mut line, " ".repeat(indent + 3)) + "\n");
                }
            }
            line = line + " " + item.trim_end();
        }
        text += &(line + "\n");
    }
    if left_out > 0 {
        text += &format!("  and {left_out} more in {RECORD}\n");
    }
    text
}

fn files(report: &Report) -> String {
    let names = || report.files.iter().chain(&report.attachments);
    let width = names().map(|name| name.chars().count()).max().unwrap_or(0);
    let mut text = format!("Results in {}\n", report.folder.display());
    for name in names() {
        let rows = name.rsplit_once('.').and_then(|(logger, _)| report.metric(logger, "rows"));
        let size = std::fs::metadata(report.folder.join(name)).map_or(0, |file| file.len());
        text += &format!(
            "  {name:width$}  {}{}\n",
            rows.map(|rows| format!("{rows} rows, ")).unwrap_or_default(),
            DecimalBytes(size)
        );
    }
    let checkpoints = checkpoint::all_in(&report.folder).into_iter();
    let names: Vec<_> =
        checkpoints.filter_map(|(_, path)| Some(path.file_name()?.to_string_lossy().into_owned())).collect();
    if !names.is_empty() {
        text += &format!("  {CHECKPOINTS}/: {}\n", names.join(", "));
    }
    if report.folder.join(RECORD).is_file() { format!("{text}  {RECORD}\n") } else { text }
}

/// The components that took longest, with their steps and events.
fn times(report: &Report) -> String {
    let mut spent: Vec<_> = report.spent.iter().filter(|(name, _)| report.work[*name].steps > 0).collect();
    spent.sort_by_key(|&(name, time)| std::cmp::Reverse((time, report.work[name].steps)));
    let others = spent.split_off(spent.len().min(MOST_TIMES_SHOWN));
    let row = |(name, time): (&Text, &Duration)| (name.to_string(), *time, report.work[name]);
    let rest = others.iter().copied().map(row).reduce(|(_, sum, mut all), (_, time, work)| {
        all += work;
        (format!("{} others", others.len()), sum + time, all)
    });
    let rows: Vec<_> = spent.into_iter().map(row).chain(rest).collect();
    let width = rows.iter().map(|(name, ..)| name.chars().count()).max().unwrap_or(0);
    let mut text = format!("Time: loading {}, running {}\n", duration(report.loading), duration(report.running));
    text += &format!("  {:width$}  {:>8}  {:>11}  {:>11}  {:>11}\n", "", "time", "steps", "events in", "events out");
    for (name, time, Work { steps, received, sent }) in rows {
        let time = if time.is_zero() { "< 1 ms".into() } else { duration(time) };
        text += &format!("  {name:width$}  {time:>8}  {steps:>11}  {received:>11}  {sent:>11}\n");
    }
    text
}

fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds < 1.0 => format!("{:.0} ms", (seconds * 1e3).max(1.0)),
        seconds => format!("{seconds:.1} s"),
    }
}

/// Four significant digits, or all before the point; `run.json` has the rest.
fn number(value: f64) -> String {
    match value.abs() {
        size if size == 0.0 || (1e3..1e15).contains(&size) => format!("{value:.0}"),
        size if (1e-4..1e3).contains(&size) => {
            let digits = format!("{value:.*}", (3.0 - size.log10().floor()) as usize);
            digits.trim_end_matches('0').trim_end_matches('.').into()
        }
        _ => format!("{value:.3e}"),
    }
}
