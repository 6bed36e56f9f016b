//! An FMU by itself: inspected, converted, and run by its default experiment.

use std::fs;

use serde_json::{Value as Json, json};
use simbraid_sample_fmus::sample;

use crate::project::Project;

/// An unpacked FMU `m` that has no binary.
fn described(body: &str) -> Project {
    let root = "fmiModelDescription";
    let text = format!("<{root} fmiVersion='3.0' modelName='m' instantiationToken='t'>{body}</{root}>");
    Project::new(&[("m/modelDescription.xml", &text), ("m/binaries/x86-windows/m.dll", "")])
}

pub fn converted(project: &Project, path: &str) -> Json {
    serde_saphyr::from_str(&project.simbraid(&format!("convert {path}")).exits(0).text).unwrap()
}

/// The last value of each column of `out/signals.csv`, after a run with these arguments.
pub fn last_row(project: &Project, arguments: &str) -> Json {
    project.simbraid(&format!("run {arguments} --out out --overwrite --set signals.format=csv")).exits(0);
    let mut table = csv::Reader::from_path(project.path("out/signals.csv")).unwrap();
    let (names, row) = (table.headers().unwrap().clone(), table.records().last().unwrap().unwrap());
    let value = |cell: &str| cell.parse::<f64>().map_or(json!(cell), |number| json!((number * 1e9).round() / 1e9));
    names.iter().zip(row.iter().map(value)).collect()
}

#[test]
fn inspect_lists_an_fmu_that_cannot_run_here() {
    let project = described(
        "<CoSimulation modelIdentifier='m' hasEventMode='true'/><DefaultExperiment stopTime='3'/><ModelVariables>
         <Float64 name='u' valueReference='1' causality='input' unit='km/h' start='-INF'/>
         <Int8 name='y' valueReference='2' causality='output'><Alias name='z'/></Int8>
         <Boolean name='unsaid' valueReference='3' causality='output'/></ModelVariables>
         <ModelStructure><Output valueReference='2' dependencies='1'/></ModelStructure>",
    );
    let facts = project.inspect("m");
    assert_eq!(facts["interfaces"]["co-simulation"]["capabilities"], json!(["hasEventMode"]));
    assert_eq!([&facts["platforms"], &facts["has_binary_for_this_platform"]], [&json!(["x86-windows"]), &json!(false)]);
    assert_eq!(
        [&facts["variables"][1]["feedthrough"], &facts["variables"][1]["aliases"]],
        [&json!(["u"]), &json!(["z"])]
    );
    let text = project.simbraid("inspect m").exits(0).says("stop: 3.0");
    text.says("  u       Float64  input      continuous   km/h  -inf\n").says("all inputs\n");
    project.simbraid("check m").exits(2).says("binaries for x86-windows");
}

#[test]
fn the_default_experiment_gives_exact_times_that_reach_its_stop() {
    for (interface, experiment, start, duration, step) in [
        ("", "", None, "1s", "2ms"),
        ("", "startTime='-0.1' stopTime='2.9'", Some("-0.1s"), "3s", "5ms"),
        ("", "startTime='5' stopTime='0'", Some("5s"), "1s", "2ms"),
        ("", "stopTime='86400'", None, "1d", "100s"),
        ("", "stopTime='1.001'", None, "1001ms", "1001000000/501ns"),
        ("", "stepSize='0.0333333333333333'", None, "1s", "30Hz"),
        ("", "stepSize='0.0166666667'", None, "1s", "60Hz"),
        ("", "stepSize='0.6666666666666666' stopTime='2'", None, "2s", "2000000000/3ns"),
        ("", "stepSize='0.30000000000000004'", None, "1s", "300ms"),
        ("fixedInternalStepSize='1e-3'", "stopTime='86400'", None, "1d", "100s"),
        ("fixedInternalStepSize='0.25'", "", None, "1s", "250ms"),
        ("fixedInternalStepSize='1e-3'", "stepSize='1e-2'", None, "1s", "10ms"),
    ] {
        let project =
            described(&format!("<CoSimulation modelIdentifier='m' {interface}/><DefaultExperiment {experiment}/>"));
        let pipeline = converted(&project, "m");
        let times = [&pipeline["start"], &pipeline["duration"], &pipeline["components"]["fmu"]["step"]];
        assert_eq!(times.map(Json::as_str), [start, Some(duration), Some(step)], "{experiment}");
    }
}

#[test]
fn an_fmu_without_outputs_logs_its_states_or_else_what_changes() {
    let model = "<ModelExchange modelIdentifier='m'/><ModelVariables><Float64 name='$x' valueReference='1'/>
        <Float64 name='v' valueReference='2' derivative='1'/><Float64 name='k' valueReference='3' variability='fixed'/>
        </ModelVariables>";
    let structure = "<ModelStructure><ContinuousStateDerivative valueReference='2'/></ModelStructure>";
    assert_eq!(
        converted(&described(&format!("{model}{structure}")), "m")["connections"],
        json!(["fmu.$$x -> signals"])
    );
    assert_eq!(converted(&described(model), "m")["connections"], json!(["fmu.$$x -> signals", "fmu.v -> signals"]));
}

#[test]
fn an_fmu_runs_zipped_unpacked_or_extended_and_takes_settings() {
    let project = Project::with("version: 1\nextends: unpacked\ncomponents: {fmu: {start: {c: 1}}}");
    project.write("gain.fmu", fs::read(sample("gain-fmi2")).unwrap());
    let mut archive = zip::ZipArchive::new(fs::File::open(sample("gain-fmi3")).unwrap()).unwrap();
    archive.extract(project.path("unpacked")).unwrap();
    let settings = "--set fmu.start.k=2 --set fmu.start.u=3 --set fmu.step=1s --set duration=4s";
    for (file, y) in [("gain.fmu", 6.0), ("unpacked", 6.0), ("unpacked/modelDescription.xml", 6.0), ("p.yaml", 7.0)] {
        assert_eq!(last_row(&project, &format!("{file} {settings}")), json!({"time": 4.0, "fmu.y": y}));
        assert_eq!(project.record()["components"]["signals"]["rows"], 5);
    }
}
