//! `simbraid calibrate`.

use crate::population::{by_hour, number, town};
use crate::project::Project;

/// A day with a late, long morning and a lively evening, which the built-in curves do not give.
const COUNTS: [u32; 24] =
    [40, 20, 10, 10, 15, 40, 100, 190, 270, 300, 280, 260, 250, 240, 240, 260, 290, 320, 330, 300, 250, 190, 130, 70];

fn counts(header: &str, row: impl Fn(usize, u32) -> String) -> String {
    [header.into()]
        .into_iter()
        .chain(COUNTS.into_iter().enumerate().map(|(hour, count)| row(hour, count)))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The root of the mean squared difference from `COUNTS`, over their mean.
fn error(hours: [f64; 24]) -> f64 {
    let squares: f64 = hours.iter().zip(COUNTS).map(|(count, real)| (count - f64::from(real)).powi(2)).sum();
    (squares / 24.0).sqrt() / (f64::from(COUNTS.iter().sum::<u32>()) / 24.0)
}

#[test]
fn the_overlay_runs_and_gives_the_counts_with_the_error_that_was_reported() {
    let yaml = format!("{}parameters: {{size: 500}}", town("size: $size, buses: {generate: false}", &["people.trips"]));
    let project = Project::new(&[
        ("p.yaml", &yaml),
        ("c.csv", &counts("Hour;Vehicles", |hour, count| format!("{hour}:00;{count}"))),
    ]);
    let report = project.simbraid("calibrate p.yaml --counts c.csv --rounds 8 --set size=2000 --seed 7").exits(0);
    let report = report.says("Left out of the fit: the hours 2, 6, 10, 14, 18, 22").says("Overlay: p-calibrated.yaml");
    project.simbraid("run p-calibrated.yaml --out out").exits(0);
    let error = error(by_hour(&project.rows("trips"), "time"));
    assert!(error < 0.12, "{}", report.text);
    assert!(
        report
            .text
            .lines()
            .rfind(|line| line.contains("all counts"))
            .unwrap()
            .ends_with(&format!("error {:.1}%", 100.0 * error))
    );
    project.write("fits/notes.txt", "");
    project.simbraid("calibrate p.yaml --counts c.csv --rounds 1 --out fits/one.yaml").exits(0);
    assert!(project.read("fits/one.yaml").contains("extends: \"../p.yaml\""));
    project.simbraid("check fits/one.yaml").exits(0);
    project.simbraid("calibrate p.yaml --counts c.csv").exits(2).says("add `--overwrite`");
    project.simbraid("calibrate p.yaml --counts c.csv --out p.yaml --overwrite").exits(2).says("cannot replace");
}

#[test]
fn dated_counts_at_a_detector_are_split_by_weekdays() {
    let yaml = town("size: 1500, buses: {generate: false}", &["traffic.detectors"]);
    let yaml = yaml.replace("step: 1s", "step: 1s, interval: 1h, detectors: {loop: {road: 'row2#1'}}");
    // The 1st of January 2024 was a Monday. The weekend's counts would spoil the fit.
    let day = |day: u32| {
        counts("", |hour, count| {
            format!("2024-01-{day:02} {hour:02}:00,loop,{}", if day > 5 { 9999 } else { count / 10 })
        })
    };
    let project = Project::new(&[
        ("p.yaml", &yaml),
        ("c.csv", &format!("date_time,detector,count{}", (1..=7).map(day).collect::<String>())),
    ]);
    project
        .simbraid("calibrate p.yaml --counts c.csv --rounds 4 --out fit.yaml")
        .exits(0)
        .says("Left out of the fit: 1 of 5 days");
    project.simbraid("run fit.yaml --out out").exits(0);
    let total: f64 = project.rows("detectors").iter().map(|row| number(row, "count")).sum();
    assert!((total / 440.0 - 1.0).abs() < 0.15, "{total}");
}

#[test]
fn other_spellings_of_dates_and_shares_give_the_same_fit() {
    let fit = |header: &str, row: fn(usize, u32) -> String| {
        let project = Project::new(&[("p.yaml", &town("size: 200", &[])), ("c.csv", &counts(header, row))]);
        project.simbraid("calibrate p.yaml --counts c.csv --rounds 2 --out fit.yaml").exits(0);
        project.read("fit.yaml")
    };
    let plain = fit("date,hour,count", |hour, count| format!("2024-01-15,{hour},{count}"));
    assert_eq!(plain, fit("Date;Hour;Count", |hour, count| format!("15.01.2024;{hour}:00;{count}")));
    assert_eq!(plain, fit("date_time,count", |hour, count| format!("1/15/2024 {hour}:00,{count}")));
    assert_eq!(
        fit("hour,share", |hour, count| format!("{hour},{}%", count / 40)),
        fit("hour,share [%]", |hour, count| format!("{hour},{}", count / 40))
    );
}

#[test]
fn counts_that_cannot_be_used_are_refused_before_any_day_is_run() {
    for (text, message) in [
        ("hour,count\n7,10\n8,x\n9,3", "c.csv:3:3"),
        ("hour,count\n7,10\n7,12", "this hour has another count already"),
        ("time,count\n07:15,10", "add up shorter counts by the hour"),
        ("hour,north,south\n7,1,2", "give `--column` one of: north, south"),
        ("hour,count\n7,10", "fewer than three hours"),
        ("date,hour,count\n01/02/2024,7,10", "which is day and month in `01/02/2024`"),
        ("hour,count\n7,10\n7,10", "this hour has another count already"),
        ("hour,detector,count\n7,a,1\n8,a,1\n9,a,1", "unknown detector `a`"),
        ("when,count\n7,1", "names a column `hour`"),
    ] {
        let project = Project::new(&[("p.yaml", &town("size: 10", &[])), ("c.csv", text)]);
        project.simbraid("calibrate p.yaml --counts c.csv").exits(2).says(message);
    }
}
