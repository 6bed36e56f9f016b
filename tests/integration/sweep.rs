//! `simbraid sweep`.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};
use simbraid::{Depot, Document, Registry, Session, Sweep, SweepOptions};

use crate::bench::{assert_near, bench};
use crate::project::{COUNTER, Outcome, Project};

/// Its metrics are its parameter `x`, a draw that `x` is added to, and whether that is above a half.
const PROBE: &str = "
version: 1
duration: 1s
parameters: {x: 0}
components:
  probe: {type: script, file: probe.rhai, parameters: {x: $x}}
";
const PROBE_SCRIPT: &str = "
parameter x = 0.0;
metric given = 0.0;
metric noisy = 0.0;
metric high = false;
fn on_start() { given = x; noisy = x + random(); high = noisy > 0.5; }";

fn project(sweep: &str) -> Project {
    let failing = COUNTER.replace("{ n = gain", "{ if gain < 0 { throw \"negative\"; } n = gain");
    Project::with(&format!("{failing}sweep: {sweep}"))
}

fn probe(sweep: &str) -> Project {
    Project::new(&[("p.yaml", &format!("{PROBE}sweep: {sweep}")), ("probe.rhai", PROBE_SCRIPT)])
}

fn sweep(project: &Project) -> Outcome {
    project.simbraid("sweep p.yaml --out out")
}

/// The first five values of a column.
fn column(project: &Project, table: &str, name: &str) -> Vec<Json> {
    let table = project.inspect(&format!("out/{table}.parquet"));
    let index = table["columns"].as_object().unwrap().keys().position(|own| own == name).unwrap();
    table["first_rows"].as_array().unwrap().iter().map(|row| row[index].clone()).collect()
}

fn numbers(project: &Project, table: &str, name: &str) -> Vec<f64> {
    column(project, table, name).iter().map(|value| value.as_f64().unwrap()).collect()
}

pub fn folder_of(project: &Project, run: usize) -> String {
    format!("out/runs/{}", column(project, "sweep", "hash")[run].as_str().unwrap())
}

#[test]
fn each_combination_and_seed_gives_a_row_with_its_metrics() {
    let project = project("{grid: {duration: [2s, 1min], counter.parameters.gain: [3]}, seeds: [5, 6]}");
    sweep(&project).exits(0).says("4 of 4 runs passed");
    for (name, values) in [
        ("run", json!([0, 1, 2, 3])),
        ("variant", json!([0, 0, 1, 1])),
        ("duration", json!([2.0, 2.0, 60.0, 60.0])),
        ("counter.parameters.gain", json!([3, 3, 3, 3])),
        ("seed", json!([5, 6, 5, 6])),
        ("counter.last", json!([6.0, 6.0, 180.0, 180.0])),
        ("log.rows", json!([3, 3, 61, 61])),
    ] {
        assert_eq!(json!(column(&project, "sweep", name)), values, "{name}");
    }
    assert_eq!(project.read("out/tables/log/run=1/data.csv"), "time,counter.n\n0.0,0.0\n1.0,3.0\n2.0,6.0\n");
    assert_eq!(project.list("out"), ["runs", "summary.parquet", "sweep.json", "sweep.parquet", "tables"]);
    project.simbraid("sweep p.yaml --out again --threads 1").exits(0);
    assert_eq!(project.inspect("again/sweep.parquet"), project.inspect("out/sweep.parquet"));
}

#[test]
fn a_case_that_leaves_a_key_out_has_the_pipelines_value() {
    let project = project("{list: [{counter.parameters.gain: 2}, {duration: 5s}], replications: 2}");
    project.simbraid("sweep p.yaml --out out --seed 7").exits(0);
    assert_eq!(numbers(&project, "sweep", "counter.parameters.gain"), [2.0, 2.0, 1.0, 1.0]);
    assert_eq!(numbers(&project, "sweep", "duration"), [2.0, 2.0, 5.0, 5.0]);
    assert_eq!(numbers(&project, "sweep", "seed"), [7.0, 8.0, 7.0, 8.0]);
    assert_eq!(numbers(&project, "sweep", "counter.last"), [4.0, 4.0, 5.0, 5.0]);
}

#[test]
fn a_range_has_round_values_in_any_unit() {
    for (key, range, values) in [
        ("x", "{from: 0, to: 0.3, step: 0.1}", &[0.0, 0.1, 0.2, 0.3][..]),
        ("x", "{from: 9, to: 1, count: 3}", &[9.0, 5.0, 1.0]),
        ("duration", "{from: 500ms, to: 2s, step: 0.75s}", &[0.5, 1.25, 2.0]),
        ("duration", "{from: 0, to: 1s, count: 4}", &[0.0, 0.333333333, 0.666666667, 1.0]),
        ("duration", "{from: 1h, to: 1h30min, count: 2}", &[3600.0, 5400.0]),
    ] {
        let project = probe(&format!("{{grid: {{{key}: {range}}}}}"));
        sweep(&project).exits(0);
        assert_eq!(numbers(&project, "sweep", key), values, "{range}");
    }
}

#[test]
fn a_latin_hypercube_has_one_draw_in_each_part() {
    let project = probe(
        "{sample: {method: latin-hypercube, count: 5, values:
          {x: {normal: {mean: 10, deviation: 2}}, duration: {log-uniform: [1ms, 100s]}, start: {integer: [1, 5]}}}}",
    );
    sweep(&project).exits(0);
    let parts = |name: &str, borders: [f64; 4]| {
        let part = |value: f64| borders.iter().filter(|border| value > **border).count();
        numbers(&project, "sweep", name).into_iter().map(part).collect::<Vec<_>>()
    };
    let quintiles = [-0.8416, -0.2533, 0.2533, 0.8416].map(|z| 10.0 + 2.0 * z);
    let orders = [
        parts("probe.given", quintiles),
        parts("duration", [0.01, 0.1, 1.0, 10.0]),
        parts("start", [1.5, 2.5, 3.5, 4.5]),
    ];
    assert!(orders.iter().all(|order| (0..5).all(|part| order.contains(&part))), "{orders:?}");
    assert_ne!(orders[0], orders[1]);
}

#[test]
fn variants_share_their_random_numbers_and_means_have_students_interval() {
    let project = probe("{grid: {x: [0, 10]}, replications: 4}");
    sweep(&project).exits(0);
    let draws = &numbers(&project, "sweep", "probe.noisy")[..4];
    let mean = draws.iter().sum::<f64>() / 4.0;
    let margin = 3.1824 * (draws.iter().map(|one| (one - mean).powi(2)).sum::<f64>() / 3.0).sqrt() / 2.0;
    let row = |name: &str, row: usize| numbers(&project, "summary", name)[row];
    assert_eq!(column(&project, "summary", "metric")[3], "probe.noisy");
    assert!(margin > 0.01);
    assert_near(row("mean", 3), mean + 10.0, 1e-12);
    assert_near(row("high", 3), mean + 10.0 + margin, 1e-4);
    // The noise is the same in both, so the difference has none.
    assert_near(row("difference_low", 3), 10.0, 1e-12);
    assert_eq!(row("mean", 4), draws.iter().filter(|one| **one > 0.5).count() as f64 / 4.0);
}

#[test]
fn an_extended_sweep_makes_only_what_is_missing_and_a_changed_input_everything() {
    let project = probe("{sample: {count: 2, values: {x: {uniform: [0, 1]}}}}");
    sweep(&project).exits(0).says("2 made");
    sweep(&project).exits(0).says("0 made");
    let extend = "sweep p.yaml --out out --set sweep.sample.count=3 --set sweep.replications=2";
    project.simbraid(extend).exits(0).says("6 of 6 runs passed; 4 made");
    project.simbraid(&extend.replace("--out out", "--out whole")).exits(0);
    assert_eq!(project.inspect("whole/sweep.parquet"), project.inspect("out/sweep.parquet"));

    ["p.yaml", "probe.rhai"].iter().for_each(|name| project.write(&format!("moved/{name}"), project.read(name)));
    project.simbraid("sweep moved/p.yaml --out out").exits(0).says("2 of 2 runs passed; 0 made");
    std::fs::remove_file(project.path(&format!("{}/run.json", folder_of(&project, 1)))).unwrap();
    sweep(&project).exits(0).says("1 made");
    project.write("probe.rhai", PROBE_SCRIPT.replace("given = x", "given = 7"));
    sweep(&project).exits(0).says("2 made");
    assert_eq!(numbers(&project, "sweep", "probe.given"), [7.0, 7.0]);
}

#[cfg(unix)]
#[test]
fn a_sweep_that_is_stopped_or_killed_goes_on_where_it_was() {
    let project = project("{replications: 150}");
    project.simbraid("sweep p.yaml --out whole").exits(0);
    let stored = || project.path("out/runs").read_dir().map_or(0, Iterator::count);
    for signal in ["-INT", "-KILL"] {
        let (before, mut command) = (stored(), project.command("sweep p.yaml --out out --threads 1"));
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while stored() < before + 2 {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::process::Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
        let outcome = Outcome::from(child.wait_with_output().unwrap());
        if signal == "-INT" {
            outcome.exits(1).says("missing runs, run it again with `--out out`");
        }
    }
    let missing = 150 - stored();
    sweep(&project).exits(0).says(&format!("150 of 150 runs passed; {missing} made"));
    assert_eq!(project.inspect("whole/sweep.parquet"), project.inspect("out/sweep.parquet"));
    assert_eq!(project.list("out"), project.list("whole"));
}

#[test]
fn a_run_that_fails_is_recorded_and_tried_again_and_the_others_go_on() {
    let project = project("{grid: {counter.parameters.gain: [-1, 1, 2]}}\nexpect: [counter.last < 3]");
    let outcome = sweep(&project).exits(1).says("run 0: `counter` failed at 0s: line 4, column").says("1 of 3 runs");
    outcome.says("run 2: expected `counter.last < 3`, but counter.last is 4.0");
    assert_eq!(column(&project, "sweep", "status"), ["failed", "finished", "finished"]);
    assert_eq!(column(&project, "sweep", "passed"), [false, true, false]);
    assert_eq!(project.list("out/tables/log"), ["run=1", "run=2"]);
    assert_eq!(project.list("out/failed").len(), 1);
    sweep(&project).exits(1).says("1 made");
}

#[cfg(unix)]
#[test]
fn a_run_that_crashes_or_hangs_takes_no_other_with_it() {
    let project = bench(
        "duration: 1s
        components:
          plant: {@faulty-fmi2, start: {at: 0.55}}
        connections: [plant.y -> log]
        sweep: {grid: {plant.start.fault: [chatter, crash, none, exit, hang]}, timeout: 4s}",
    );
    project.simbraid("sweep p.yaml --out out --threads 3").exits(1).says("2 of 5 runs passed").says("chatter at");
    assert_eq!(column(&project, "sweep", "status"), ["finished", "crashed", "finished", "crashed", "timed-out"]);
    assert!(column(&project, "sweep", "error")[1].as_str().unwrap().contains("`plant` crashed with SIGSEGV"));
}

#[test]
fn runs_that_are_made_elsewhere_need_none_of_the_sweeps_files() {
    let project = probe("{grid: {x: [1, 2]}, replications: 2}");
    project.write(
        "probe.rhai",
        format!("import \"parts/unit\" as unit;{}", PROBE_SCRIPT.replace("= x;", "= unit::one();")),
    );
    project.write("parts/unit.rhai", "fn one() { 1.0 }");
    project.simbraid("sweep p.yaml --out here").exits(0);

    let (document, registry) = (Document::read(&project.path("p.yaml")).unwrap(), Registry::builtin());
    let options = SweepOptions { out: Some(project.path("out")), ..SweepOptions::default() };
    let session = Session::open(Arc::new(Sweep::plan(&document, &[], &registry, None).unwrap()), &options).unwrap();
    let orders: Vec<_> = session.missing().iter().map(|&run| (run, session.order(run).unwrap())).collect();
    let depot = Depot::new(&session.bundle().unwrap(), None, &registry).unwrap();
    sweep(&project).exits(2).says("another sweep is still writing here");
    ["p.yaml", "probe.rhai", "parts/unit.rhai"].iter().for_each(|name| project.write(name, ""));
    orders.iter().for_each(|(run, order)| session.accept(*run, &depot.fill(order).unwrap()));
    assert_eq!(session.finish().unwrap().passed, 4);
    assert_eq!(project.inspect("out/sweep.parquet"), project.inspect("here/sweep.parquet"));
}

#[test]
fn a_faulty_sweep_is_refused_before_any_run() {
    for (section, complaint) in [
        ("{grid: {counter.step: [1s, 2kg]}}", "p.yaml:16:35"),
        ("{grid: {gian: [1]}}", "unknown parameter or key `gian`"),
        ("{grid: {duration: 1s}}", "a list of values, or a range"),
        ("{grid: {duration: []}}", "from 1 to 1000000 runs"),
        ("{grid: {duration: {from: 1s, to: 2s, setp: 1s}}}", "did you mean `step`?"),
        ("{grid: {duration: {from: 1s, to: 2s, step: -1s}}}", "does not lead"),
        ("{grid: {duration: {from: 1s, to: 1h, step: 1ns}}}", "more than 1000000 values"),
        ("{grid: {duration: [1s]}, list: [{duration: 2s}]}", "`duration` is swept twice"),
        ("{grid: {seed: [1, 2]}}", "write `seeds` or `replications`"),
        ("{seeds: [1, 1]}", "a seed stands twice"),
        ("{seeds: [1], replications: 2}", "either `seeds` or `replications`"),
        ("{sample: {count: 2, values: {duration: {uniform: [2s, 1s]}}}}", "the lower one first"),
        ("{sample: {count: 2, values: {duration: {uniform: [1s, 2kg]}}}}", "kg"),
        ("{sample: {count: 2, values: {duration: {log-uniform: [0s, 1s]}}}}", "above zero"),
        ("{sample: {count: 2, values: {duration: {unifrom: [0s, 1s]}}}}", "did you mean `uniform`?"),
    ] {
        let project = project(section);
        project.simbraid("check p.yaml").exits(2).says(complaint);
        sweep(&project).exits(2).says(complaint);
        assert_eq!(project.list(""), ["p.yaml"]);
    }
    sweep(&Project::with(COUNTER)).exits(2).says("no `sweep` section");
}

#[test]
fn a_mistake_that_only_building_shows_has_its_place_too() {
    let project = Project::with(
        "version: 1\nduration: 1s\ncomponents: {city: {type: road-map, file: a.osm}}\nsweep: {seeds: [1]}",
    );
    project.write("a.osm", "<osm></osm>");
    sweep(&project).exits(2).says("it has no roads").says("p.yaml:3:");
    assert!(!project.path("out").exists());
}

#[test]
fn overwriting_removes_the_earlier_sweep_and_nothing_else() {
    let project = project("{seeds: [1, 2, 3]}");
    project.write("out/runs/notes.txt", "mine");
    sweep(&project).exits(2).says("is not empty");
    project.simbraid("sweep p.yaml --out out --overwrite").exits(0);
    project.write("p.yaml", project.read("p.yaml").replace("[1, 2, 3]", "[3]"));
    project.simbraid("sweep p.yaml --out out --overwrite").exits(0).says("1 made");
    assert_eq!(project.list("out/runs").len(), 2);
    project.log("");
    assert_eq!(project.list("out"), ["log.csv", "run.json", "runs"]);
    assert_eq!(project.list("out/runs"), ["notes.txt"]);
}
