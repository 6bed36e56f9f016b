//! `simbraid sweep`.

use serde_json::json;

use crate::project::{COUNTER, Project};

fn project(sweep: &str) -> Project {
    Project::with(&format!(
        "{}sweep: {sweep}",
        COUNTER.replace("{ n = gain", "{ if gain < 0 { throw \"negative\"; } n = gain")
    ))
}

#[test]
fn each_combination_and_seed_gives_a_row_with_its_metrics() {
    let project = project("{grid: {duration: [2s, 1min], counter.parameters.gain: [3]}, seeds: [5, 6]}");
    project.simbraid("sweep p.yaml --out out").exits(0).says("4 of 4 runs passed");
    let table = project.inspect("out/sweep.parquet");
    let columns =
        ["run", "duration", "counter.parameters.gain", "seed", "status", "passed", "error", "counter.last", "log.rows"];
    assert_eq!(table["columns"].as_object().unwrap().keys().collect::<Vec<_>>(), columns);
    let row = |run, duration: f64, seed| {
        json!([run, duration, 3, seed, "finished", true, "", 3.0 * duration, duration as i64 + 1])
    };
    assert_eq!(table["first_rows"], json!([row(0, 2.0, 5), row(1, 2.0, 6), row(2, 60.0, 5), row(3, 60.0, 6)]));
    assert_eq!(project.read("out/runs/1/log.csv"), "time,counter.n\n0.0,0.0\n1.0,3.0\n2.0,6.0\n");
    project.simbraid("sweep p.yaml --out again --threads 1").exits(0);
    assert_eq!(project.inspect("again/sweep.parquet"), table);
}

#[test]
fn a_run_that_fails_is_recorded_and_the_others_go_on() {
    let project = project("{grid: {counter.parameters.gain: [-1, 1]}}");
    project.simbraid("sweep p.yaml --out out").exits(1).says("run 0: `counter` failed").says("1 of 2 runs passed");
    let rows = &project.inspect("out/sweep.parquet")["first_rows"];
    assert_eq!((&rows[0][3], &rows[1][3]), (&json!("failed"), &json!("finished")));
}

#[test]
fn a_faulty_value_is_found_before_any_run() {
    let project = project("{grid: {counter.step: [1s, 2kg], gian: [1]}}");
    for command in ["sweep p.yaml", "check p.yaml"] {
        project.simbraid(command).exits(2).says("p.yaml:16:35").says("unknown parameter or key `gian`");
    }
    assert!(!project.path("results").exists());
    Project::with(COUNTER).simbraid("sweep p.yaml").exits(2).says("no `sweep` section");
}

#[test]
fn overwriting_leaves_no_runs_of_the_earlier_sweep() {
    let project = project("{seeds: [1, 2, 3]}");
    project.simbraid("sweep p.yaml --out out").exits(0);
    project.simbraid("sweep p.yaml --out out").exits(2);
    project.write("p.yaml", project.read("p.yaml").replace("[1, 2, 3]", "[4]"));
    project.simbraid("sweep p.yaml --out out --overwrite").exits(0);
    assert_eq!(project.list("out/runs"), ["0"]);
    project.log("");
    assert_eq!(project.list("out"), ["log.csv", "run.json"]);
}
