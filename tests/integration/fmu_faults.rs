//! FMUs that misbehave.

use crate::bench::{KINDS, Log, assert_near, bench, run};
use crate::project::{Outcome, Project};

/// Runs an integrator that shows its fault after 0.5 s, and sees that nothing temporary is left.
fn faulty(version: &str, fault: &str, settings: &str) -> (Project, Outcome) {
    let project = bench(&format!(
        "duration: 1s
        components:
          plant: {{@faulty-{version}, start: {{fault: '{fault}', at: 0.55}}, {settings}}}
        connections: [plant.y -> log]"
    ));
    std::fs::create_dir(project.path("scratch")).unwrap();
    let outcome = project.command("run p.yaml --out out").env("TMPDIR", project.path("scratch")).output().unwrap();
    assert_eq!(project.list("scratch"), [""; 0]);
    (project, outcome.into())
}

#[track_caller]
fn assert_results_kept(project: &Project) {
    assert_near(Log::parse(&project.read("out/log.csv")).last("plant.y"), 0.5, 1e-9);
    assert_eq!(
        (&project.record()["status"], &project.record()["error"]["component"]),
        (&"failed".into(), &"plant".into())
    );
}

#[test]
fn an_error_or_a_nan_names_the_fmu_and_keeps_the_results() {
    for (version, interface) in KINDS {
        for (fault, cause) in [("error", "returned an error: "), ("fatal", "returned a fatal error: "), ("nan", "")] {
            let (project, outcome) = faulty(version, fault, &format!("interface: {interface}"));
            let outcome = outcome.exits(1).says("`plant` failed at 0.5s").says(cause);
            assert!(!outcome.text.contains("illegal call"), "{}", outcome.text);
            assert_results_kept(&project);
        }
    }
    faulty("fmi2", "nan", "").1.says("its variable `y` has become NaN");
    faulty("fmi2", "nan", "allow_nan: true").1.exits(0);
}

#[test]
fn a_crash_in_the_process_names_the_fmu_and_suggests_isolating_it() {
    for (fault, cause) in
        [("crash", "crashed with SIGSEGV"), ("abort", "crashed with SIGABRT"), ("exit", "called `exit`")]
    {
        faulty("fmi2", fault, "").1.exits(1).says(&format!("the FMU `plant` {cause}")).says("`isolate: true`");
    }
}

#[test]
fn an_isolated_crash_or_hang_is_an_error_with_the_results_kept() {
    for (fault, settings, cause) in [
        ("crash", "", "crashed with SIGSEGV"),
        ("exit", "", "ended its process with status 0"),
        ("error", "", "`fmi3DoStep` returned an error: "),
        ("hang", "timeout: 2s", "hangs: it has not answered for 2s"),
    ] {
        let (project, outcome) = faulty("fmi3", fault, &format!("isolate: true, {settings}"));
        outcome.exits(1).says("`plant` failed at 0.5s").says(cause);
        assert_results_kept(&project);
    }
    faulty("fmi3", "chatter", "isolate: true").1.exits(0);
}

#[test]
fn a_discarded_step_is_tried_again_in_parts_where_the_standard_allows_it() {
    let (project, outcome) = faulty("fmi3", "discard", "");
    outcome.exits(0);
    assert_near(Log::parse(&project.read("out/log.csv")).last("plant.y"), 1.0, 1e-9);

    let (project, outcome) = faulty("fmi2", "discard", "");
    outcome.exits(1).says("it discarded a step of 0.1 s").says("put it in a group");
    project.write("p.yaml", format!("{}\ngroups: {{alone: {{members: [plant]}}}}", project.read("p.yaml")));
    assert_near(Log::of(&project, "").last("plant.y"), 1.0, 1e-9);
}

#[test]
fn its_messages_are_shown_with_variable_names_and_can_be_logged() {
    for version in ["fmi2", "fmi3"] {
        let project = bench(&format!(
            "duration: 2s\ncomponents:\n  plant: {{@faulty-{version}, start: {{fault: warning}}}}\nconnections: [plant.messages -> log]"
        ));
        let shown = run(&project).exits(0).says("warning: `plant` at 1s: ").text;
        let log = Log::parse(&project.read("out/log.csv"));
        assert_eq!(log.texts("status"), ["warning"]);
        let text = log.texts("text")[0];
        assert!(shown.contains(text) && !text.contains("#r1#") && !text.contains("#1#"), "{text}");
        let quiet = project.simbraid("run p.yaml --out out --overwrite --set plant.log=none").exits(0);
        assert!(!quiet.text.contains(text));
    }
}
