//! Timed changes, and what a connection can do to a signal, with components that are not FMUs.

use crate::bench::{Log, bench};
use crate::project::{COUNTER, Project};

/// What the logger sees of a signal that is the time, over six seconds.
#[track_caller]
fn seen(changes: &str) -> Vec<f64> {
    let project = Project::with(&format!("{}changes: {changes}", COUNTER.replace("-> log", "-> log.n")));
    Log::of(&project, "--set duration=6s").column("n")
}

#[test]
fn a_connection_is_overridden_for_a_while_and_then_returns() {
    assert_eq!(seen("[{at: 2s, until: 4s, input: log.n, value: -1}]"), [0.0, 1.0, -1.0, -1.0, 4.0, 5.0, 6.0]);
    assert_eq!(seen("[{at: 2s, until: 4s, input: log.n, cut: true}]"), [0.0, 1.0, 1.0, 1.0, 4.0, 5.0, 6.0]);
    assert_eq!(seen("[{at: 4s, input: log.n, factor: 2, offset: 1}]"), [0.0, 1.0, 2.0, 3.0, 9.0, 11.0, 13.0]);
}

#[test]
fn changes_that_overlap_apply_in_the_order_in_which_they_began() {
    let changes = "[{at: 2s, until: 5s, input: log.n, offset: 10}, {at: 1s, until: 4s, input: log.n, value: 7}]";
    assert_eq!(seen(changes), [0.0, 7.0, 17.0, 17.0, 14.0, 5.0, 6.0]);
}

#[test]
fn a_parameter_changes_for_good_or_for_a_while() {
    let changes = "[{at: 1.5s, input: counter.gain, value: 2}, {at: 3s, until: 5s, input: counter.gain, value: 0}]";
    assert_eq!(seen(changes), [0.0, 1.0, 4.0, 0.0, 0.0, 10.0, 12.0]);
}

#[test]
fn events_are_sent_and_lost_and_a_table_stands_still() {
    let project = bench(
        "components:
          feed: {type: replay, file: feed.csv}
          places: {type: logger, format: csv, step: 1s}
        connections: [feed.events -> log, feed.table -> places]
        changes:
          - {at: 1s, until: 3s, input: log, cut: true}
          - {at: 1s, until: 3s, input: places, cut: true}
          - {at: 1.5s, input: log, event: {id: sent, x: 2km}}",
    );
    project.write("feed.csv", "time,id,x [m]\n0,a,0\n1,a,1\n2,a,2\n3,a,3\n");
    assert_eq!(project.log(""), "time,id,x\n0.0,a,0.0\n1.5,sent,2000.0\n3.0,a,3.0\n");
    assert_eq!(Log::parse(&project.read("out/places.csv")).column("x"), [0.0, 0.0, 0.0, 3.0]);
}

#[test]
fn traffic_takes_a_timed_rate_and_a_timed_command() {
    let project = bench(
        "duration: 20min
        components:
          town: {type: road-map, grid: {columns: 3, rows: 3, spacing: 200m}}
          demand: {type: random-trips, map: town, rate: 600/h}
          traffic: {type: traffic, map: town}
        connections: [demand.trips -> traffic.trips, demand.trips -> log]
        changes:
          - {at: 5min, input: demand.rate, value: 0/h}
          - {at: 1min, input: traffic.commands, event: {command: close, road: row1}}",
    );
    assert!((270.0..300.0).contains(&Log::of(&project, "").last("time")));
    let energy = || project.record()["components"]["traffic"]["energy"].clone();
    let with_closure = energy();
    project.write("p.yaml", project.read("p.yaml").replace("at: 1min", "at: 1h"));
    project.log("");
    assert_ne!(energy(), with_closure);
}

#[test]
fn a_connection_scales_maps_and_extrapolates() {
    let project = bench(
        "duration: 3s
        components:
          feed: {type: replay, file: feed.csv}
          gauge: {type: script, step: 1s, code: 'output v: km/h; fn on_step() { v = 36; }'}
        connections:
          - {from: feed.v, to: log.scaled, factor: 2, offset: 1}
          - {from: gauge.v, to: log.raw, convert_units: false}
          - {from: feed.v, to: log.ahead, extrapolate: linear}
          - {from: feed.gear, to: log.gear, map: [[1, 10]]}",
    );
    project.write("feed.csv", "time,v [km/h],gear\n0,0,1\n2,36,2\n");
    let log = Log::of(&project, "--set log.step=1s");
    assert_eq!(["scaled", "raw", "ahead"].map(|name| log.last(name)), [21.0, 36.0, 15.0]);
    assert_eq!(log.column("gear"), [10.0, 10.0, 2.0, 2.0]);
}

#[test]
fn every_mistake_in_the_changes_is_shown() {
    let project = Project::with(&format!(
        "{COUNTER}changes:
  - {{at: 1s, input: counter.gian, value: 1}}
  - {{at: 1s, input: counter.n, value: 1}}
  - {{at: 2s, until: 1s, input: counter.gain, value: 1}}
  - {{at: 1s, input: counter.gain, value: fast}}
  - {{at: 1s, input: counter.gain, event: {{a: 1}}}}
  - {{at: 1s, input: counter.gain}}
  - {{input: counter.gain, value: 1}}"
    ));
    (project.simbraid("check p.yaml").exits(2))
        .says("did you mean `gain`?")
        .says("that is an output")
        .says("it would end before it begins")
        .says("`fast` is text")
        .says("give it a `value`")
        .says("a change does one thing")
        .says("`at` is missing")
        .says("p.yaml:19:");
}
