//! A component from another crate works everywhere that the built-in ones do.

use std::fs;
use std::path::Path;
use std::process::Command;

use simbraid::{Override, Pipeline, RunOptions};

const PIPELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/drain.yaml");

#[test]
fn forty_watts_drain_a_hundred_joules_in_two_and_a_half_seconds() {
    let folder = tempfile::tempdir().unwrap();
    let pipeline = Pipeline::load(Path::new(PIPELINE), &[], &battery::registry()).unwrap();
    let report =
        simbraid::run(&pipeline, &RunOptions { out: Some(folder.path().into()), ..RunOptions::default() }).unwrap();
    assert!(report.passed(), "{:?}", report.faults());
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(read("charge.csv"), "time,battery.charge\n0.0,100.0\n1.0,60.0\n2.0,20.0\n2.5,0.0\n3.0,0.0\n4.0,0.0\n");
    assert_eq!(read("alarms.csv"), "time\n2.5\n");
}

#[test]
fn its_own_checks_are_shown_where_the_setting_was_written() {
    let change = Override::parse("battery.capacity=-1").unwrap();
    let errors = Pipeline::load(Path::new(PIPELINE), &[change], &battery::registry()).err().unwrap();
    assert_eq!(
        (errors.list()[0].message.as_str(), errors.list()[0].place()),
        ("a battery's capacity is above zero", Some(("--set", 1, 18)))
    );
}

#[test]
fn it_is_in_the_schema_and_the_reference_of_its_own_program() {
    let output =
        |arguments: &[&str]| Command::new(env!("CARGO_BIN_EXE_battery")).args(arguments).output().unwrap().stdout;
    let schema: serde_json::Value = serde_json::from_slice(&output(&["schema"])).unwrap();
    assert_eq!(schema["definitions"]["battery"]["properties"]["step"]["description"], "The time between updates.");
    assert!(String::from_utf8(output(&["components", "battery"])).unwrap().contains("One event when it runs out."));
}
