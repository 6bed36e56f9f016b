//! `type: pipeline`: a file as one component.

use crate::project::Project;

/// `y = gain * u`, and a count of its changes.
const AMPLIFIER: &str = "
version: 1
parameters: {gain: 2}
inputs: {u: stage.u}
outputs: {y: stage.y, changes: stage.changes}
components:
  stage:
    type: script
    parameters: {gain: $gain}
    code: |
      parameter gain = 1;
      input u: float;
      output y: float;
      output changes: events { to: float };
      metric count = 0;
      fn on_u(now) { y = gain * now; changes.emit(#{ to: y }); count += 1; }
";

/// Two amplifiers in a row.
const CHAIN: &str = "
version: 1
parameters: {last: 3}
inputs: {u: first}
outputs: {middle: first.y, y: second.y}
components:
  first:  {type: pipeline, file: amplifier.yaml}
  second: {type: pipeline, file: amplifier.yaml, parameters: {gain: $last}}
connections: [first.y -> second.u]
";

const RAMP: &str = "
version: 1
duration: 2s
components:
  ramp:  {type: script, step: 1s, code: 'output n: float; fn on_step() { n = time + 1; }'}
  chain: {type: pipeline, file: parts/chain.yaml}
  log:   {type: logger, format: csv}
connections: [ramp.n -> chain.u, chain.* -> log]
expect: [chain.second.stage.count == 3]
";

fn project() -> Project {
    Project::new(&[("p.yaml", RAMP), ("parts/chain.yaml", CHAIN), ("parts/amplifier.yaml", AMPLIFIER)])
}

fn last_line(table: &str) -> &str {
    table.lines().last().unwrap()
}

#[test]
fn nested_files_act_as_their_components_would() {
    let project = project();
    assert_eq!(project.log(""), "time,chain.middle,chain.y\n0.0,2.0,6.0\n1.0,4.0,12.0\n2.0,6.0,18.0\n");
    let record = project.record();
    assert_eq!(record["components"]["chain.first.stage"]["count"], 3);
    assert_eq!(record["inputs"].as_object().unwrap().len(), 3);
    project.write("recorded.yaml", record["pipeline"].to_string());
    project.simbraid("run recorded.yaml --out again").exits(0);
    assert_eq!(project.read("again/log.csv"), project.read("out/log.csv"));
}

#[test]
fn set_reaches_parameters_and_settings_at_any_depth() {
    let project = project();
    for (change, expected) in [
        ("chain.last=10", "2.0,6.0,60.0"),
        ("chain.parameters.last=10", "2.0,6.0,60.0"),
        ("chain.first.gain=1", "2.0,3.0,9.0"),
        ("chain.second.stage.parameters.gain=5", "2.0,6.0,30.0"),
    ] {
        assert_eq!(last_line(&project.log(&format!("--set {change}"))), expected, "{change}");
    }
    project.simbraid("check p.yaml --set chain.lats=1").exits(2).says("in `chain`: unknown parameter `lats`");
    project.simbraid("check p.yaml --set chain.frist.gain=1").exits(2).says("did you mean `first`?");
}

#[test]
fn what_is_written_beside_the_file_lies_over_it() {
    let project = project();
    let overlay = "components: {second: null}, outputs: {y: null}}";
    project.write(
        "p.yaml",
        RAMP.replace("chain.yaml}", &format!("chain.yaml, {overlay}")).replace("second", "first").replacen(
            "first: null",
            "second: null",
            1,
        ),
    );
    assert_eq!(project.log(""), "time,chain.middle\n0.0,2.0\n1.0,4.0\n2.0,6.0\n");
}

#[test]
fn a_change_and_a_branch_reach_inside() {
    let project = project();
    project.simbraid("run p.yaml --out warm --checkpoint-at 2s").exits(0);
    let branch = project.log("--resume warm --set chain.last=10");
    assert!(branch.ends_with("1.0,4.0,12.0\n2.0,6.0,60.0\n"), "{branch}");
    project.write("p.yaml", format!("{RAMP}changes: [{{at: 2s, input: chain.second.stage.gain, value: 10}}]"));
    assert_eq!(project.log(""), branch);
}

#[test]
fn a_nested_component_finds_the_nearest_map_of_a_name() {
    let survey =
        "{type: script, map: town, code: 'metric roads = 0; fn on_start() { roads = map.roads(\"row0\").len(); }'}";
    let map = |columns| format!("{{type: road-map, grid: {{columns: {columns}, rows: 2, spacing: 100m}}}}");
    let project = Project::with(&format!(
        "version: 1
duration: 1s
components:
  town: {}
  near: {{type: pipeline, components: {{survey: {survey}}}}}
  far:  {{type: pipeline, components: {{survey: {survey}, town: {}}}}}
expect: [near.survey.roads == 4, far.survey.roads == 8]",
        map(3),
        map(5)
    ));
    project.simbraid("run p.yaml --out out").exits(0).says("2 of 2 expectations hold");
}

#[test]
fn mistakes_name_the_whole_path_and_the_place_in_the_nested_file() {
    let project = project();
    project.write("parts/amplifier.yaml", AMPLIFIER.replace("type: script", "type: script\n    stpe: 1s"));
    let outcome = project.simbraid("check p.yaml").exits(2).says("parts/amplifier.yaml:9:5");
    outcome.says("in `chain.first.stage`: unknown key `stpe`").says("in `chain.second.stage`: unknown key");
    project.write("parts/amplifier.yaml", AMPLIFIER.replace("y: stage.y", "y: stage.z"));
    let outcome = project.simbraid("check p.yaml").exits(2).says("parts/amplifier.yaml:5:14");
    outcome.says("`chain.first.stage` has no output `z`").says("2 errors");
    project.write("parts/amplifier.yaml", AMPLIFIER.replace("count += 1", "if now > 5 { throw \"too loud\"; }"));
    let outcome = project.simbraid("run p.yaml --out out").exits(1).says("parts/amplifier.yaml:16:");
    outcome.says("`chain.second.stage` failed at 2s");
}

#[test]
fn only_exposed_ports_can_be_connected_and_required_ones_must_be() {
    let project = project();
    project.write("p.yaml", RAMP.replace("chain.*", "chain.first.y"));
    project
        .simbraid("check p.yaml")
        .exits(2)
        .says("`chain` has no output `first.y`")
        .says("by the `outputs` that it lists");
    project.write("p.yaml", RAMP.replace("ramp.n -> chain.u, ", ""));
    project.simbraid("check p.yaml").exits(2).says("nothing is connected to `chain.u`").says("p.yaml:6:3");
}

#[test]
fn a_file_that_includes_itself_is_refused() {
    let project = project();
    project.write("parts/amplifier.yaml", format!("{AMPLIFIER}  again: {{type: pipeline, file: chain.yaml}}"));
    let outcome = project.simbraid("check p.yaml").exits(2).says("parts/amplifier.yaml:17:");
    outcome.says("this file includes itself: parts/chain.yaml -> parts/amplifier.yaml -> parts/chain.yaml");
}

#[test]
fn files_that_multiply_are_refused() {
    let project = Project::new(&[("9.yaml", AMPLIFIER)]);
    for level in 0..9 {
        let copies = (0..10).map(|copy| format!("c{copy}: {{type: pipeline, file: {}.yaml}}", level + 1));
        let components = copies.collect::<Vec<_>>().join(", ");
        project.write(&format!("{level}.yaml"), format!("version: 1\nduration: 1s\ncomponents: {{{components}}}"));
    }
    project.simbraid("check 0.yaml").exits(2).says("pipelines are nested");
}

#[test]
fn a_part_is_checked_alone_and_is_no_test() {
    let project = project();
    project.simbraid("check parts/chain.yaml").exits(0).says("as a part");
    project.simbraid("test . --update").exits(0).says("1 passed, 0 failed");
    project.write("parts/chain.yaml", CHAIN.replace("second.u", "second.v"));
    project.simbraid("check parts/chain.yaml").exits(2).says("has no input `v`");
}
