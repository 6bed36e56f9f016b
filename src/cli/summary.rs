//! The summary with which a run ends.

use std::time::Duration;

use indicatif::DecimalBytes;
use simbraid_engine::{Error, Value};

use super::{Exit, complain, say};
use crate::folder::RECORD;
use crate::{Pipeline, Report, Status};

const WIDTH: usize = 100;
const MOST_COMPONENTS_SHOWN: usize = 20;
const MOST_TIMES_SHOWN: usize = 5;

pub(super) fn show(pipeline: &Pipeline, report: &Report) -> Exit {
    say(&[headline(pipeline, report), metrics(pipeline, report), files(report), times(report)].join("\n"));
    match &report.status {
        Status::Failed(failure) => {
            complain(
                &failure.error.clone().context(format!("`{}` failed at {}", failure.component, failure.time)).into(),
            );
        }
        _ => report.faults().into_iter().for_each(|fault| complain(&Error::new(fault).into())),
    }
    Exit::passing(report.passed())
}

fn headline(pipeline: &Pipeline, report: &Report) -> String {
    let simulated = (report.time - pipeline.plan().clock().start).seconds();
    let wall = report.loading + report.running;
    let mut line = format!(
        "{} {}: {} s simulated in {}, {} times real time\n",
        pipeline.path().display(),
        report.status.name(),
        number(simulated),
        duration(wall),
        number(simulated / wall.as_secs_f64()),
    );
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
    let components = pipeline.plan().components().iter().filter(|one| one.interface.files.is_empty());
    let mut components: Vec<_> = components.filter(|one| !report.metrics[&one.path].is_empty()).collect();
    let left_out = components.split_off(components.len().min(MOST_COMPONENTS_SHOWN)).len();
    let indent = components.iter().map(|one| one.path.chars().count()).max().unwrap_or(0);
    let mut text = String::new();
    for component in components {
        let mut line = format!("  {:indent$} ", component.path.as_str());
        for (index, (name, value)) in report.metrics[&component.path].iter().enumerate() {
            let unit = component
                .interface
                .metrics
                .iter()
                .find(|metric| metric.name == *name)
                .map_or("", |metric| &metric.unit);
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
    if report.folder.join(RECORD).is_file() { format!("{text}  {RECORD}\n") } else { text }
}

fn times(report: &Report) -> String {
    let mut spent: Vec<(&str, Duration)> = report.spent.iter().map(|(name, time)| (name.as_str(), *time)).collect();
    spent.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    spent.truncate(MOST_TIMES_SHOWN);
    let rest = report.running.saturating_sub(spent.iter().map(|(_, time)| *time).sum());
    let parts = spent.into_iter().chain([("the rest", rest)]).filter(|(_, time)| time.as_micros() >= 100);
    let parts: Vec<String> = [("loading", report.loading)]
        .into_iter()
        .chain(parts)
        .map(|(name, time)| format!("{name} {}", duration(time)))
        .collect();
    format!("Time: {}\n", parts.join(", "))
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
