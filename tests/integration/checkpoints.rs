//! Checkpoints: saving, resuming, branching, and what is refused.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use simbraid::engine::{Change, Effect, Reading, Time, Value};
use simbraid::{Pipeline, Registry, Run, RunOptions};
use simbraid_sample_fmus::Variant;

use crate::project::{Outcome, Project, repository};

/// Adds `gain` to its sum each second.
const ADDER: &str = "
version: 1
duration: 6s
parameters: {gain: 1}
components:
  adder:
    type: script
    step: 1s
    parameters: {gain: $gain}
    code: |
      parameter gain = 1;
      output sum: int;
      fn on_step() { sum += gain; }
  log: {type: logger, format: csv}
connections:
  - adder.sum -> log
";

fn sums(project: &Project, folder: &str) -> Vec<i64> {
    let table = project.read(&format!("{folder}/log.csv"));
    table.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse().unwrap()).collect()
}

fn warmed_up() -> Project {
    let project = Project::with(ADDER);
    project.simbraid("run p.yaml --out warm --checkpoint-at 3s").exits(0).says("checkpoints/: 3s");
    project
}

#[test]
fn regular_checkpoints_are_thinned_and_named_ones_stay() {
    let project = Project::with(&format!("{ADDER}checkpoints: {{every: 1s, at: [1.5s, 2s]}}"));
    project.simbraid("run p.yaml --out out").exits(0);
    assert_eq!(project.list("out/checkpoints"), ["1.5s", "2s", "5s", "6s"]);
    assert_eq!(project.list("out"), ["checkpoints", "log.csv", "run.json"]);
    assert_eq!(sums(&project, "out"), [1, 2, 3, 4, 5, 6, 7]);
    project.simbraid("run p.yaml --out again --resume out").exits(0).says("from the checkpoint at 6 s");
    assert_eq!(sums(&project, "again"), [1, 2, 3, 4, 5, 6, 7]);
    project.simbraid("run p.yaml --out out --overwrite --set checkpoints.every=null").exits(0);
    assert_eq!(project.list("out/checkpoints"), ["1.5s", "2s"]);
}

#[test]
fn a_branch_has_its_new_setting_from_the_checkpoint_on_and_may_last_longer() {
    let project = warmed_up();
    let branch = "run p.yaml --set gain=10 --set duration=7s";
    project.simbraid(&format!("{branch} --out out --resume warm --checkpoint-at 5s")).exits(0);
    assert_eq!(sums(&project, "out"), [1, 2, 3, 13, 23, 33, 43, 53]);
    // Its record is a pipeline that gives the same from the start.
    project.write("recorded.yaml", project.record()["pipeline"].to_string());
    project.simbraid("run recorded.yaml --out whole").exits(0);
    assert_eq!(sums(&project, "whole"), sums(&project, "out"));
    project.simbraid(&format!("{branch} --out same --resume out")).exits(0);
    assert_eq!(sums(&project, "same"), sums(&project, "out"));
    project.simbraid("run p.yaml --set gain=100 --out twig --resume out").exits(0);
    assert_eq!(sums(&project, "twig"), [1, 2, 3, 13, 23, 123, 223]);
}

#[test]
fn a_sweep_branches_every_run_from_one_checkpoint() {
    let project = warmed_up();
    project.write("what-if.yaml", "version: 1\nextends: p.yaml\nsweep: {grid: {gain: [0, 5]}}");
    project.simbraid("sweep what-if.yaml --out out --resume warm").exits(0);
    assert_eq!(sums(&project, &crate::sweep::folder_of(&project, 0)), [1, 2, 3, 3, 3, 3, 3]);
    assert_eq!(sums(&project, &crate::sweep::folder_of(&project, 1)), [1, 2, 3, 8, 13, 18, 23]);
    project.simbraid("sweep what-if.yaml --out out").exits(0).says("2 made");
    project.simbraid("sweep what-if.yaml --resume warm --set sweep.replications=2").exits(2).says("have its seed");
}

#[test]
fn later_changes_may_differ_and_earlier_ones_may_not() {
    let project = warmed_up();
    let with = |at| format!("{ADDER}changes: [{{at: {at}, until: 5s, input: adder.gain, value: 0}}]");
    project.write("p.yaml", with("3s"));
    project.simbraid("run p.yaml --out out --resume warm").exits(0);
    assert_eq!(sums(&project, "out"), [1, 2, 3, 3, 3, 4, 5]);
    project.write("p.yaml", with("2s"));
    project.simbraid("run p.yaml --resume warm").exits(2).says("`adder.gain` at 2s differs, and that time has passed");
}

#[test]
fn a_tunable_parameter_of_an_fmu_can_be_branched() {
    let project = Project::with(&format!(
        "
version: 1
duration: 4s
components:
  amplifier: {{type: fmu, file: '{}', step: 1s, start: {{u: 1}}}}
  log: {{type: logger, format: csv}}
connections: [amplifier.y -> log]",
        simbraid_sample_fmus::sample("gain-fmi3").display()
    ));
    project.simbraid("run p.yaml --out warm --checkpoint-at 2s").exits(0);
    let branch = project.log("--resume warm --set amplifier.start.k=7");
    project.write("p.yaml", project.read("p.yaml") + "\nchanges: [{at: 2s, input: amplifier.k, value: 7}]");
    assert_eq!(branch, project.log(""));
    assert_ne!(branch, project.read("warm/log.csv"));
}

#[test]
fn a_pipeline_with_an_fmu_that_cannot_save_is_refused_before_it_starts() {
    let project =
        Project::with("version: 1\nduration: 4s\ncomponents: {plant: {type: fmu, file: plant.fmu, step: 1s}}");
    Variant::of("lag-fmi2").replace("canSerializeFMUstate=\"true\"", "").write(project.path("plant.fmu"));
    let refused = project.simbraid("run p.yaml --out out --checkpoint-every 1s").exits(2);
    refused.says("because of `plant`: the FMU cannot serialise its state");
    assert!(!project.path("out").exists());
    project.simbraid("run p.yaml --out out").exits(0);
}

#[test]
fn an_fmus_metric_is_that_of_its_last_whole_step_after_a_checkpoint_too() {
    let project = Project::with(&format!(
        "version: 1
duration: 10s
components:
  lag: {{type: fmu, file: '{}', step: 1s, start: {{u: 1}}, metrics: [y]}}
  end: {{type: script, step: 1500ms, code: 'fn on_step() {{ if time > 1 {{ end_run(); }} }}'}}
expect: ['abs(lag.y - (1 - exp(-1))) < 1e-6']",
        simbraid_sample_fmus::sample("lag-fmi3").display()
    ));
    project.simbraid("run p.yaml --out warm --checkpoint-at 1.2s").exits(0);
    project.simbraid("run p.yaml --out out --resume warm").exits(0);
}

#[test]
fn what_the_state_depends_on_is_refused_by_name() {
    let project = warmed_up();
    for (arguments, reason) in [
        ("--seed 5", "`seed` was 0, and is 5 now"),
        ("--set adder.step=2s", "`adder.step` was 1s, and is 2s now"),
        ("--set log.format=parquet", "`log.format` was csv, and is parquet now"),
        ("--set duration=1s", "the run would end before 2s"),
    ] {
        project.simbraid(&format!("run p.yaml --out out --resume warm {arguments}")).exits(2).says(reason);
        assert!(!project.path("out").exists());
    }
    project.simbraid("run p.yaml --out warm --resume warm").exits(2).says("is not empty");
    project.simbraid("run p.yaml --resume .").exits(2).says("this is no checkpoint");
}

#[test]
fn inputs_count_by_their_contents_and_not_by_where_they_are() {
    let pipeline = "version: 1
components: {car: {type: replay, file: speed.csv}, log: {type: logger, format: csv}}
connections: [car.speed -> log]";
    let files = ["a", "b"].map(|home| {
        [(format!("{home}/p.yaml"), pipeline), (format!("{home}/speed.csv"), "time,speed\n0,1\n2,3\n4,5\n")]
    });
    let project = Project::new(&files.iter().flatten().map(|(name, text)| (name.as_str(), *text)).collect::<Vec<_>>());
    project.simbraid("run a/p.yaml --out warm --checkpoint-at 3s").exits(0);
    project.simbraid("run b/p.yaml --out out --resume warm").exits(0);
    assert_eq!(project.read("out/log.csv"), project.read("warm/log.csv"));
    project.write("b/speed.csv", "time,speed\n0,1\n2,3\n4,6\n");
    project.simbraid("run b/p.yaml --resume warm").exits(2).says("speed.csv` is not the file that it was saved with");
}

#[test]
fn a_damaged_checkpoint_is_refused_with_the_reason() {
    let project = Project::new(&[]);
    let city = repository().join("pipelines/city.yaml");
    let run = |arguments: &str| -> Outcome {
        project.command(&format!("run {arguments}")).arg(&city).output().unwrap().into()
    };
    run("--out warm --checkpoint-at 20min").exits(0);
    let names = project.list("warm/checkpoints/1200s");
    assert_eq!(names, ["checkpoint.json", "state.bin", "tracks.parquet.1.sealed"]);
    for name in names {
        let path = format!("warm/checkpoints/1200s/{name}");
        let whole = fs::read(project.path(&path)).unwrap();
        project.write(&path, &whole[..whole.len() - 2]);
        run("--resume warm").exits(2).says("the checkpoint is damaged").says(&name);
        fs::remove_file(project.path(&path)).unwrap();
        run("--resume warm/checkpoints/1200s").exits(2).says("the checkpoint is damaged").says(&name);
        project.write(&path, whole);
    }
    let manifest = "warm/checkpoints/1200s/checkpoint.json";
    project.write(manifest, project.read(manifest).replacen("\"time\": \"", "\"time\": \"1", 1));
    run("--resume warm").exits(2).says("`checkpoint.json` is not as it was written");
    project.write(manifest, project.read(manifest).replacen("\"format\": 1", "\"format\": 2", 1));
    run("--resume warm").exits(2).says("has format 2, and this Simbraid reads 1");
}

/// Starts a paced run, and sends it a signal once a file is there.
#[cfg(unix)]
fn signal_when(project: &Project, arguments: &str, file: &str, signal: &str) -> Outcome {
    let child = project.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for _ in 0..6000 {
        if project.path(file).exists() {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(std::process::Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap().success());
    child.wait_with_output().unwrap().into()
}

#[cfg(unix)]
#[test]
fn a_run_that_is_terminated_or_killed_goes_on_in_its_own_folder() {
    let project = Project::with(&ADDER.replace("6s", "200000s"));
    let paced = "run p.yaml --out out --real-time 50000 --checkpoint-every 10000s --set checkpoints.keep=99";
    signal_when(&project, paced, "out/checkpoints/10000s", "-TERM").exits(1).says("--resume out/checkpoints/stopped");
    assert_eq!(project.record()["status"], "interrupted");
    let killed = signal_when(&project, &format!("{paced} --resume out"), "out/checkpoints/140000s", "-KILL");
    assert_eq!(killed.status, None, "{}", killed.text);
    project.simbraid("run p.yaml --out out --resume out").exits(0);
    assert_eq!(sums(&project, "out"), (1..=200_001).collect::<Vec<_>>());
    assert_eq!(project.list("out"), ["checkpoints", "log.csv", "run.json"]);
}

#[test]
fn a_steered_run_shows_its_ports_and_takes_changes() {
    let project = Project::with(ADDER);
    let pipeline = Pipeline::load(&project.path("p.yaml"), &[], &Registry::builtin()).unwrap();
    let options = RunOptions { out: Some(project.path("out")), steered: true, ..RunOptions::default() };
    let (mut run, at) = (Run::begin(&pipeline, &options).unwrap(), |text: &str| text.parse::<Time>().unwrap());
    let sum = run.simulation().watch("adder.sum").unwrap();
    assert!(run.advance_to(at("2s")));
    assert!(matches!(run.simulation().read(sum), Reading::Signal(Value::Int(3))));
    let change = |at| Change { input: "adder.gain".into(), at, until: None, effect: Effect::Set(Value::Int(10)) };
    assert!(run.simulation().apply(&change(at("2s"))).unwrap_err().to_string().contains("has passed"));
    run.simulation().apply(&change(at("3s"))).unwrap();
    assert!(!run.advance_to(Time::NEVER));
    assert!(run.finish().passed());
    assert_eq!(sums(&project, "out"), [1, 2, 3, 13, 23, 33, 43]);
    assert_eq!(project.record()["work"]["adder"], serde_json::json!({"steps": 7, "received": 0, "sent": 0}));
}
