//! What holds for every pipeline in `pipelines/`, and so for every type of component.

use std::collections::BTreeSet;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value as Json;
use simbraid::engine::{RandomKey, Span, Time};
use simbraid::snapshot::Snapshot;
use simbraid::{Checkpoint, Document, Override, Pipeline, Registry, Report, Run, RunOptions};

use crate::project::{Project, repository};

fn paths() -> Vec<PathBuf> {
    simbraid_sample_fmus::built();
    let entries = fs::read_dir(repository().join("pipelines")).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<PathBuf> =
        entries.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect();
    assert!(paths.len() >= 4);
    paths
}

fn load(path: &Path, changes: &[&str]) -> Pipeline {
    let overrides: Vec<_> = changes.iter().map(|change| Override::parse(change).unwrap()).collect();
    Pipeline::load(path, &overrides, &Registry::builtin()).unwrap_or_else(|errors| panic!("{errors}"))
}

fn run(pipeline: &Pipeline, threads: usize) -> (Snapshot, Report) {
    let folder = tempfile::tempdir().unwrap();
    let options =
        RunOptions { out: Some(folder.path().into()), threads: NonZeroUsize::new(threads), ..RunOptions::default() };
    let report = simbraid::run(pipeline, &options).unwrap();
    assert!(report.passed(), "{}: {:?}", pipeline.path().display(), report.faults());
    (Snapshot::of(&report).unwrap(), report)
}

/// Tables and metrics as text, in which NaN equals itself.
fn results(pipeline: &Pipeline, threads: usize) -> String {
    let (snapshot, report) = run(pipeline, threads);
    format!("{snapshot}{:?}", report.metrics)
}

#[test]
fn each_example_matches_its_snapshot() {
    for path in paths() {
        let (snapshot, _) = run(&load(&path, &[]), 0);
        let file = Snapshot::path_for(&path);
        insta::with_settings!({snapshot_path => file.parent().unwrap(), prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(file.file_stem().unwrap().to_str(), snapshot);
        });
    }
}

#[test]
fn the_examples_use_every_type_of_component() {
    let types = |pipeline: Pipeline| {
        pipeline.plan().every_component().into_iter().filter_map(|one| pipeline.type_of(&one.path)).collect::<Vec<_>>()
    };
    let used: BTreeSet<_> = paths().iter().flat_map(|path| types(load(path, &[]))).collect();
    assert_eq!(used, Registry::builtin().names().collect());
}

#[test]
fn results_are_the_same_on_one_two_and_eight_threads() {
    for pipeline in paths().iter().map(|path| load(path, &[])) {
        let one = results(&pipeline, 1);
        assert_eq!(results(&pipeline, 2), one);
        assert_eq!(results(&pipeline, 8), one);
    }
}

/// The resolved pipeline is itself a pipeline, here with its components and connections shuffled.
#[test]
fn results_do_not_depend_on_the_order_in_the_file() {
    for pipeline in paths().iter().map(|path| load(path, &[])) {
        let expected = results(&pipeline, 0);
        for seed in 0..2 {
            let place = |name: &str| RandomKey::new(seed).named(name).stream().bits();
            let mut file = pipeline.resolved();
            let mut components: Vec<(String, Json)> =
                file["components"].as_object().unwrap().clone().into_iter().collect();
            components.sort_by_key(|(name, _)| place(name));
            file["components"] = components.into_iter().collect();
            file["connections"].as_array_mut().unwrap().sort_by_key(|connection| place(&connection.to_string()));
            let shuffled =
                Document::parse(&format!("{file:#}"), pipeline.path()).unwrap().resolve(&[], &Registry::builtin());
            assert_eq!(results(&shuffled.unwrap_or_else(|errors| panic!("{errors}")), 0), expected);
        }
    }
}

/// The contract of every component: a run equals one that is saved, restored and run on. Each part has a folder
/// of its own, and the last two are dropped as a killed process would leave them.
fn assert_restores(pipeline: &Pipeline) {
    let (expected, whole) = run(pipeline, 0);
    let (folder, start) = (tempfile::tempdir().unwrap(), pipeline.plan().clock().start);
    let begin = |part: i64, from: Option<&Path>| {
        let resume = from.map(|path| Arc::new(Checkpoint::open(path).unwrap()));
        let options = RunOptions { out: Some(folder.path().join(part.to_string())), resume, ..RunOptions::default() };
        Run::begin(pipeline, &options).unwrap_or_else(|errors| panic!("{errors}"))
    };
    let mut run = begin(0, None);
    for (part, percent) in (1..).zip([-1, 0, 37, 50, 83]) {
        assert!(run.advance_to(start + Span::from_nanos((whole.time - start).nanos() / 100 * percent)));
        let saved = run.checkpoint(None).unwrap();
        let earlier = std::mem::replace(&mut run, begin(part, Some(&saved)));
        if part < 4 {
            fs::remove_dir_all(earlier.finish().folder).unwrap();
        }
    }
    assert!(!run.advance_to(Time::NEVER));
    let report = run.finish();
    assert_eq!(Snapshot::of(&report).unwrap(), expected, "{}", pipeline.path().display());
    assert_eq!(format!("{:?}", report.metrics), format!("{:?}", whole.metrics));
    assert_eq!(report.work, whole.work);
}

#[test]
fn a_run_equals_one_that_is_saved_restored_and_run_on() {
    paths().iter().for_each(|path| assert_restores(&load(path, &[])));
    assert_restores(&load(&repository().join("pipelines/city.yaml"), &["tracks.format=csv"]));
}

#[test]
fn no_setting_of_the_city_is_silently_ignored() {
    let city = repository().join("pipelines/city.yaml");
    let tables = |changes: &[&str]| run(&load(&city, &[&["tracks.step=1min"], changes].concat()), 0).0;
    let base = tables(&[]);
    for change in [
        "seed=43",
        "trip_rate=900/h",
        "duration=25min",
        "start=1min",
        "demand.until=15min",
        "traffic.step=1s",
        "closure.step=7min",
        "closure.parameters.at=1min",
        "closure.parameters.road=Kaivokatu",
        "tracks.warm_up=5min",
    ] {
        assert_ne!(tables(&[change]), base, "{change}");
    }
}

#[test]
fn the_closure_script_finds_the_main_street_of_any_map() {
    let project = Project::with(&format!(
        "version: 1
duration: 30min
components:
  town: {{type: road-map, grid: {{columns: 5, rows: 2, spacing: 100m}}}}
  closure: {{type: script, file: '{}', step: 10s}}
  log: {{type: logger, format: csv}}
connections: [closure.commands -> log]",
        repository().join("scripts/road_closure.rhai").display()
    ));
    // The rows are four blocks long, and the columns one.
    assert!(project.log("").starts_with("time,command,road\n900.0,close,row"));
    let chosen = project.log("--set closure.parameters.road=column1 --set closure.parameters.at=1min");
    assert_eq!(chosen, "time,command,road\n60.0,close,column1\n");
    project.write("p.yaml", project.read("p.yaml").replace("  town:", "  # town:"));
    project.simbraid("check p.yaml").exits(2).says("no map or several").says("road_closure.rhai:");
}
