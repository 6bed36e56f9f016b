//! The smaller commands and options.

use std::time::{Duration, Instant};

use crate::project::{COUNTER, Project};

#[test]
fn a_new_project_runs_passes_its_test_and_is_not_written_over() {
    let project = Project::new(&[]);
    project.simbraid("new demo").exits(0);
    project
        .simbraid("run demo/pipelines/city.yaml --out out")
        .exits(0)
        .says("mean_duration")
        .says("tracks.parquet")
        .says("Time: loading");
    project.simbraid("test demo").exits(0).says("1 passed");
    assert_eq!(project.inspect("demo/maps/helsinki.osm.pbf")["edges"], project.record()["components"]["city"]["edges"]);
    assert!(project.record()["components"]["traffic"]["rerouted"].as_i64() > Some(0));
    let export = project.simbraid("inspect demo/maps/helsinki.osm.pbf --geojson").exits(0).text;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&export).unwrap()["type"], "FeatureCollection");
    project.write("demo/pipelines/city.yaml", "mine");
    project.simbraid("new demo").exits(2).says("exists already");
    assert_eq!(project.read("demo/pipelines/city.yaml"), "mine");
}

#[test]
fn graph_shows_steps_ports_and_delays() {
    let project = Project::with(&COUNTER.replace("counter.n -> log", "{from: counter.n, to: log, delay: 5ms}"));
    project
        .simbraid("graph p.yaml")
        .exits(0)
        .says(r#""counter" [label="counter\nscript, 1s"];"#)
        .says(r#""counter" -> "log" [label="n\nafter 5ms""#);
}

#[test]
fn components_lists_the_types_and_describes_one() {
    let project = Project::new(&[]);
    project.simbraid("components").exits(0).says("random-trips");
    project.simbraid("components traffic").exits(0).says("`time_loss`").says("`teleports`");
    project.simbraid("components trafic").exits(2).says("did you mean `traffic`?");
}

#[test]
fn completions_know_the_commands_and_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Project::new(&[]).simbraid(&format!("completions {shell}")).exits(0).says("sweep").says("real-time");
    }
}

#[test]
fn real_time_holds_a_run_back_without_changing_it() {
    let project = Project::with(COUNTER);
    let began = Instant::now();
    let paced = project.log("--real-time 4");
    assert!(began.elapsed() >= Duration::from_millis(500));
    assert_eq!(paced, project.log(""));
    project.simbraid("run p.yaml --real-time 0").exits(2);
}

#[test]
fn no_progress_is_shown_unless_standard_error_is_a_terminal() {
    assert_eq!(Project::with(COUNTER).command("run p.yaml --real-time 8").output().unwrap().stderr, b"");
}
