//! Mistakes in a pipeline are shown where they were written, all at once, before anything runs.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simbraid::{Document, Registry};

use crate::project::{COUNTER, Project, repository};

const FAULTY: &str = "\
version: 1
duraton: 30min
components:
  city:    {type: road-mpa, file: twon.osm}
  demand:  {type: random-trips, map: cty, rate: 5km, untill: 20min}
  traffic: {type: traffic, map: city, step: $stp}
  closure: {type: script, file: broken.rhai, step: 10s}
  p:       {type: script, step: 1s, code: 'input x: m; output y: m; fn on_step() { y = x; }'}
  q:       {type: script, step: 1s, code: 'input x: m; output y: m; output v: kg; fn on_step() { y = x; }'}
  größe:   {type: logger, columns: [id, durration]}
  inline:
    type: script
    code: |
      input x: m;

      fn on_start() { let y = x +* 2; }
  sink:    {type: script, code: 'input x: m;'}
connections:
  - demand.trip -> traffic.trips
  - traffic.vehicles -> traffic.commands
  - traffic.arrivals -> größe
  - p.y -> q.x
  - q.y -> p.x
  - {from: q.v, to: sink.x, dealy: 1s}
expect:
  - traffic.overlap == 0
parameters: {step: 1s}
";

#[test]
fn every_kind_of_mistake_is_shown_at_once_with_its_place_and_the_nearest_name() {
    let project =
        Project::new(&[("p.yaml", FAULTY), ("town.osm", ""), ("broken.rhai", "fn on_step() {\n    let x = ;\n}\n")]);
    let text = project.simbraid("run p.yaml").exits(2).text;
    let errors: Vec<&str> = text.split("\n\n").collect();
    let expected = [
        ("broken.rhai:2:13", "let x = ;", "unexpected"),
        ("p.yaml:2:1", "duraton: 30min", "did you mean `duration`?"),
        ("p.yaml:4:19", "road-mpa", "did you mean `road-map`?"),
        ("p.yaml:4:35", "twon.osm", "did you mean `town.osm`?"),
        ("p.yaml:5:38", "map: cty", "did you mean `city`?"),
        ("p.yaml:5:49", "rate: 5km", "is a length, but a rate"),
        ("p.yaml:5:54", "untill", "did you mean `until`?"),
        ("p.yaml:6:45", "$stp", "did you mean `step`?"),
        ("p.yaml:10:41", "größe", "did you mean `duration`?"),
        ("p.yaml:16:34", "x +* 2", "unexpected"),
        ("p.yaml:19:5", "demand.trip ->", "did you mean `trips`?"),
        ("p.yaml:20:5", "traffic.vehicles ->", "it is an entity table, and the input takes an event stream"),
        ("p.yaml:22:5", "- p.y -> q.x", "algebraic loop: p.y -> q.x, q.y -> p.x"),
        ("p.yaml:24:5", "{from: q.v", "`kg` is a mass, but a length"),
        ("p.yaml:24:29", "dealy", "did you mean `delay`?"),
        ("p.yaml:26:5", "traffic.overlap == 0", "did you mean `overlaps`?"),
    ];
    for (error, (place, line, cause)) in errors.iter().zip(expected) {
        assert!(
            error.contains(&format!("--> {place}\n")) && error.contains(line) && error.contains(cause),
            "{place}: {error}"
        );
    }
    assert_eq!(errors[expected.len()..], ["16 errors\n"]);
    assert_eq!(project.simbraid("check p.yaml").exits(2).text, text);
    assert!(!project.path("results").exists());
}

#[test]
fn a_missing_or_newer_version_is_an_error() {
    Project::with(&COUNTER.replace("version: 1", "")).simbraid("check p.yaml").exits(2).says("`version` is missing");
    Project::with("version: 2\nfuture: 1")
        .simbraid("check p.yaml")
        .exits(2)
        .says("p.yaml:1:10")
        .says("reads up to version 1");
}

#[test]
fn broken_yaml_and_repeated_keys_are_placed() {
    Project::with("version: 1\ncomponents:\n  a: [b\n")
        .simbraid("check p.yaml")
        .exits(2)
        .says("not valid YAML")
        .says("p.yaml:3:6");
    Project::with(&format!("{COUNTER}duration: 3s"))
        .simbraid("check p.yaml")
        .exits(2)
        .says("duplicate")
        .says("p.yaml:16:1");
    Project::with("").simbraid("check p.yaml").exits(2).says("p.yaml:1:1");
}

#[test]
fn an_endless_source_needs_a_duration() {
    let project = Project::with(&format!(
        "version: 1\ncomponents:\n  city: {{type: road-map, file: '{}'}}\n  demand: {{type: random-trips, map: city, rate: 1/s}}",
        repository().join("maps/helsinki.osm.pbf").display()
    ));
    project.simbraid("check p.yaml").exits(2).says("`demand` never ends").says("p.yaml:4:3");
    project.simbraid("check p.yaml --set demand.until=1min --set start=07:00").exits(2).says("before the run's start");
    project
        .simbraid("check p.yaml --set demand.until=1min")
        .exits(0)
        .says("warning: no output of `demand` is connected");
}

#[test]
fn a_rate_needs_its_unit_from_a_connection_too() {
    let project = Project::with(&format!(
        "version: 1\nduration: 1h\ncomponents:\n  city: {{type: road-map, file: '{}'}}\n  demand: {{type: random-trips, map: city, rate: 1/s}}\n  plan: {{type: replay, file: in.csv}}\nconnections: [plan.rate -> demand.rate]",
        repository().join("maps/helsinki.osm.pbf").display()
    ));
    project.write("in.csv", "time,rate\n0,0\n");
    project.simbraid("check p.yaml").exits(2).says("a rate needs a unit");
    project.simbraid("run p.yaml --out out --set plan.units.rate=/h").exits(0);
    assert_eq!(project.record()["components"]["demand"]["trips"], 0);
}

#[test]
fn check_finds_a_map_that_cannot_be_read() {
    let project = Project::new(&[
        ("p.yaml", "version: 1\nduration: 1s\ncomponents: {city: {type: road-map, file: a.osm}}"),
        ("a.osm", "<osm><node id="),
    ]);
    project.simbraid("check p.yaml").exits(2).says("a.osm");
    project.simbraid("run p.yaml --out out").exits(2);
    assert!(!project.path("out").exists());
}

#[test]
fn alias_bombs_and_deep_nesting_are_refused() {
    let aliases =
        (1..12).map(|level| format!("  a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(",")));
    let bomb = format!("version: 1\nparameters:\n  a0: &a0 [x]\n{}", aliases.collect::<String>());
    for text in [bomb, format!("version: 1\nseed: {}{}", "[".repeat(10_000), "]".repeat(10_000))] {
        Project::with(&text).simbraid("check p.yaml").exits(2).says("not valid YAML");
    }
}

#[test]
fn users_text_cannot_command_the_terminal() {
    let text = Project::with(&format!("{COUNTER}\"\\e[2J\": 1")).simbraid("check p.yaml").exits(2).text;
    assert!(!text.contains('\x1b'), "{text:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_pipeline_is_accepted_or_gets_a_placed_error(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, "[-\\[\\]{}:,$.&*|>'\"ü\n 0a]{0,3}"), 1..4),
    ) {
        let mut text: Vec<char> = include_str!("../../pipelines/cruise-control.yaml").chars().collect();
        for (place, removed, inserted) in edits {
            let start = place.index(text.len());
            text.splice(start..text.len().min(start + removed), inserted.chars());
        }
        let resolved = Document::parse(&String::from_iter(text), Path::new("pipelines/damaged.yaml"))
            .and_then(|document| document.resolve(&[], &Registry::builtin()));
        if let Err(errors) = resolved {
            prop_assert!(errors.to_string().starts_with("error: "));
            prop_assert!(errors.list().iter().all(|error| error.place().is_some()), "{errors}");
        }
    }
}
