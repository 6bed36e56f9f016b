//! Nothing is lost: results after errors, signals and full disks, and earlier runs' results.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::project::{COUNTER, Project};

#[test]
fn after_a_component_fails_the_results_so_far_are_readable() {
    let project = Project::with(&COUNTER.replace("{ n = gain", "{ if time == 2 { throw \"out of fuel\"; } n = gain"));
    project
        .simbraid("run p.yaml --out out --set log.format=parquet")
        .exits(1)
        .says("`counter` failed at 2s")
        .says("out of fuel")
        .says("p.yaml:12:");
    let record = project.record();
    assert_eq!(
        [&record["status"], &record["error"]["component"], &record["error"]["time"]],
        [&json!("failed"), &json!("counter"), &json!(2.0)]
    );
    assert_eq!(project.inspect("out/log.parquet")["first_rows"], json!([[0.0, 0.0], [1.0, 1.0]]));
}

#[test]
fn an_endless_script_is_stopped() {
    let project = Project::with(&COUNTER.replace("{ n = gain", "{ while time == 1 {} n = gain"));
    project
        .simbraid("run p.yaml --out out --set counter.operation_limit=100000")
        .exits(1)
        .says("`counter` failed at 1s")
        .says("endless");
    assert_eq!(project.read("out/log.csv"), "time,counter.n\n0.0,0.0\n");
}

#[test]
fn each_run_gets_a_new_folder_by_default() {
    let project = Project::with(COUNTER);
    (0..3).for_each(|_| drop(project.simbraid("run p.yaml").exits(0)));
    assert_eq!(project.list("results").len(), 3);
}

#[test]
fn earlier_results_are_replaced_only_when_asked_and_other_files_stay() {
    let project = Project::with(COUNTER);
    let first = project.log("");
    project.write("out/notes.txt", "mine");
    project.simbraid("run p.yaml --out out").exits(2).says("--overwrite");
    project.simbraid("run p.yaml --out out --overwrite --set duration=1kg").exits(2);
    assert_eq!(project.read("out/log.csv"), first);
    project.simbraid("run p.yaml --out out --overwrite --set log.format=parquet").exits(0);
    assert_eq!(project.list("out"), ["log.parquet", "notes.txt", "run.json"]);
}

#[test]
fn overwriting_leaves_a_run_that_is_still_going_alone() {
    let project = Project::with(&COUNTER.replace("{ n = gain", "{ print(\"ready\"); n = gain"));
    let mut first = project.command("run p.yaml --out out --real-time 0.001").stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(first.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let second = project.simbraid("run p.yaml --out out --overwrite");
    first.kill().and_then(|()| first.wait()).unwrap();
    second.exits(2).says("still writing here");
    assert_eq!(project.list("out"), ["log.csv.partial", "run.json.partial"]);
}

#[test]
fn overwriting_takes_no_orders_from_another_tools_record() {
    let project =
        Project::new(&[("p.yaml", COUNTER), ("out/run.json", r#"{"files": ["keep.txt"]}"#), ("out/keep.txt", "mine")]);
    project.log("");
    assert_eq!(project.read("out/keep.txt"), "mine");
}

#[test]
fn overwriting_never_destroys_an_input_of_the_run() {
    let project = Project::with(COUNTER);
    let first = project.log("");
    project.write("again.yaml", "version: 1\ncomponents: {old: {type: replay, file: out/log.csv}, new: {type: logger}}\nconnections: [old.events -> new]");
    project.simbraid("run again.yaml --out out --overwrite").exits(2).says("which this run reads");
    assert_eq!(project.read("out/log.csv"), first);
}

#[cfg(unix)]
mod unix {
    use std::process::Command;

    use super::*;
    use crate::project::{Outcome, PROGRAM};

    /// Sends a signal to a run of 100 days, once that has passed 1,000 s.
    fn signalled(signal: &str) -> (Project, Option<i32>) {
        let project = Project::with(&COUNTER.replace("{ n = gain", "{ if time == 1000 { print(\"ready\"); } n = gain"));
        let mut command = project.command("run p.yaml --out out --set duration=100d --set log.format=parquet");
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert!(line.contains("ready"), "{line}");
        assert!(
            Command::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]).status().unwrap().success()
        );
        let status = child.wait().unwrap().code();
        (project, status)
    }

    #[test]
    fn after_ctrl_c_or_sigterm_every_row_up_to_that_instant_is_there() {
        for signal in ["INT", "TERM"] {
            let (project, status) = signalled(signal);
            let record = project.record();
            assert_eq!((status, &record["status"]), (Some(1), &json!("interrupted")));
            let reached = record["time"].as_f64().unwrap();
            assert!(reached >= 1000.0);
            assert_eq!(project.inspect("out/log.parquet")["rows"].as_f64(), Some(reached + 1.0));
        }
    }

    #[test]
    fn after_sigkill_nothing_passes_for_finished() {
        let (project, status) = signalled("KILL");
        assert_eq!(
            (status, project.list("out")),
            (None, vec!["log.parquet.partial".into(), "run.json.partial".into()])
        );
        assert_eq!(project.inspect("out")["status"], "unfinished");
        project.simbraid("run p.yaml --out out --overwrite").exits(0);
        assert_eq!(project.list("out"), ["log.csv", "run.json"]);
    }

    /// A limit on file size makes writes fail as a full disk does, and needs no privileges.
    #[test]
    fn when_a_write_fails_the_run_says_so_and_the_table_stays_partial() {
        for format in ["csv", "parquet"] {
            let project = Project::with(COUNTER);
            let script = format!(
                "ulimit -f 200 && exec \"$0\" run p.yaml --out out --set duration=10h --set log.format={format}"
            );
            let output =
                Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(project.path("")).output().unwrap();
            Outcome::from(output).exits(1).says("could not be written");
            assert_eq!(project.list("out"), [format!("log.{format}.partial"), "run.json".into()]);
            assert_eq!((&project.record()["status"], &project.record()["files"]), (&json!("failed"), &json!([])));
        }
    }
}
