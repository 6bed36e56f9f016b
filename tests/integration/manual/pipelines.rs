//! Each block of YAML in the manual. Most are pieces, and are laid over a pipeline that has what they refer to.

use serde_json::{Map, Value as Json, json};

use super::{blocks, examples, pages, read, sample_fmu};
use crate::project::Project;

/// The components that the pieces refer to.
const COMPONENTS: &str = "
city:    {type: road-map, file: ../maps/helsinki.osm.pbf}
traffic: {type: traffic, map: city}
people:  {type: population, map: city, size: 5000}
radio:   {type: v2v, map: city}
swarm:   {type: swarm, size: [5, 5], groups: {all: {count: 2, radios: {radio: {}}}}}
drones:  {type: swarm, size: [5, 5], groups: {all: {count: 2}}}
link:    {type: bridge, listen: 7400, step: 1s}
body:    {type: can-bus, database: body.dbc}
drive:   {type: can-bus, database: car.dbc}
chassis: {type: fmu, file: plant.fmu, step: 1ms}
wheel:   {type: fmu, file: wheel.fmu, step: 1ms}
control: {type: script, file: cruise_control.rhai, step: 20ms}
car:     {type: script, file: car.rhai, step: 20ms}
plant:   {type: replay, file: plant.csv}
driver:  {type: replay, file: plant.csv}
log:     {type: logger}
";

const CAR_DBC: &str = "BU_: engine
BO_ 256 Wheels: 2 engine\n SG_ Speed : 0|16@1+ (0.01,0) [0|655] \"m/s\" gateway
BO_ 257 Engine: 1 engine\n SG_ Coolant : 0|8@1+ (1,0) [0|255] \"\" gateway\n";
const BODY_DBC: &str = "BU_: door gateway
BO_ 512 Door: 1 door\n SG_ Open : 0|1@1+ (1,0) [0|1] \"\" gateway
BO_ 513 Gauges: 1 gateway\n SG_ Temperature : 0|8@1+ (1,0) [0|255] \"\" door\n";

/// How a block is tried.
#[derive(Clone, Copy)]
enum Trial {
    /// It is run under these keys, beside these [`COMPONENTS`] and connections, with commas between them.
    Run(&'static str, &'static str),
    /// The same, but it is only checked, since a run would open a device or a socket, or need more around it.
    Check(&'static str, &'static str),
    /// It is checked as an addition to this example.
    Over(&'static str),
    /// Its lines are in this example.
    Excerpt(&'static str),
    /// It is no whole setting of Simbraid's.
    Other,
}

/// For the blocks of a page, in their order.
fn trials(page: &str) -> Vec<Trial> {
    use Trial::*;
    const RADIO: &str = "city, traffic, radio, traffic.vehicles -> radio.nodes";
    const ALERTED: &str = "city, traffic, radio, traffic.vehicles -> radio.nodes, radio.alerts -> cars.alerts";
    let (whole, alone) = (Run("", ""), Run("components", ""));
    let (of_people, of_traffic) =
        (Run("components.people", "city, people"), Run("components.traffic", "city, traffic"));
    let study = Excerpt("emergency-brake.yaml");
    match page.trim_start_matches("docs/").trim_end_matches(".md") {
        "README" => vec![whole],
        "alerts" => vec![Check("components", RADIO), Run("", RADIO), Run("", RADIO)],
        "bridge" => vec![Check("", "city, traffic"), Check("components.link", "link"), Check("components", "")],
        "can" => vec![Run("", "plant"), Run("components", "body, drive"), Run("components", "drive")],
        "coupling" => {
            vec![Run("connections", "chassis, wheel"), Run("", "chassis, wheel, wheel.force -> chassis.force")]
        }
        "demand" => vec![Run("components", "city"), Check("components", "city")],
        "flexray" | "mobility" => vec![alone],
        "fmu" => vec![whole],
        "gps" => vec![whole, Check("components", "city")],
        "maps" => vec![alone, alone, alone],
        "nesting" => vec![Check("", ""), Run("", "driver, log"), Other, Check("components", ALERTED)],
        "pipelines" => vec![
            whole,
            Run("connections", "control, car, car.speed -> control.speed"),
            Run("", "city, traffic, wheel, control, plant, plant.speed -> control.speed"),
        ],
        "population" => vec![whole, of_people, of_people, Run("", "city, people"), of_people],
        "scripts" => vec![
            Run("components", "plant, plant.speed -> watch.speed"),
            Run("components", "city, traffic, traffic.arrivals -> slow_trips"),
        ],
        "swarm" => vec![whole, Run("components", "swarm")],
        "sweeps" => vec![Over("city.yaml"), Over("city.yaml")],
        "testing" => vec![Over("city.yaml"), Other],
        "traffic" => vec![whole, of_traffic, of_traffic],
        "tutorial" => vec![study, study, Excerpt("parts/car.yaml"), study],
        "v2v" => vec![Run("", "city, traffic"), Run("components", "city, drones, drones.robots -> radio.drones")],
        _ => Vec::new(),
    }
}

/// The examples, and among them a file for each that the pieces name. The scripts are the manual's own.
fn project() -> Project {
    let project = examples();
    let put = |name: &str, bytes: &[u8]| project.write(&format!("pipelines/{name}"), bytes);
    for (name, page, language, number) in [
        ("gossip.rhai", "alerts", "rhai", 0),
        ("brake_light.rhai", "alerts", "rhai", 1),
        ("watch.rhai", "scripts", "rhai", 0),
        ("scout.rhai", "swarm", "rhai", 0),
        ("cruise.yaml", "nesting", "yaml", 0),
    ] {
        put(name, blocks(&read(&format!("docs/{page}.md")), language)[number].as_bytes());
    }
    for (name, example) in [
        ("car.rhai", "scripts/car.rhai"),
        ("cruise_control.rhai", "scripts/cruise_control.rhai"),
        ("control.rhai", "scripts/cruise_control.rhai"),
        ("drive.nmea", "pipelines/data/courier.nmea"),
    ] {
        put(name, read(example).as_bytes());
    }
    for (name, sample) in [("plant", "chassis-fmi2"), ("wheel", "wheel-fmi3"), ("engine", "node-fmi3")] {
        put(&format!("{name}.fmu"), &sample_fmu(sample));
    }
    for (name, text) in [
        ("plant.csv", "time,speed,target\n0,10,20\n"),
        ("matrix.csv", "from/to,station,harbour\nstation,0,40\nharbour,55,0\n"),
        ("car.dbc", CAR_DBC),
        ("body.dbc", BODY_DBC),
        ("secret.txt", "sixteen letters or more"),
    ] {
        put(name, text.as_bytes());
    }
    for (county, name) in [(0, "tl_2020_37143_edges.zip"), (1, "tl_2020_37139_edges.zip")] {
        put(name, &super::county(county));
    }
    project
}

fn parse(text: &str) -> Json {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Gives what is wrong with a block.
fn fault(project: &Project, block: &str, trial: Trial) -> Option<String> {
    let (command, keys, base) = match trial {
        Trial::Other => return None,
        Trial::Excerpt(example) => {
            let words = |line: &str| line.split('#').next().unwrap().split_whitespace().collect::<String>();
            let lines: Vec<String> = read(&format!("pipelines/{example}")).lines().map(words).collect();
            return block.lines().find(|line| !lines.contains(&words(line))).map(String::from);
        }
        Trial::Over(example) => ("check", "", json!({"version": 1, "extends": example})),
        Trial::Run(keys, around) | Trial::Check(keys, around) => {
            let (connections, names): (Vec<_>, Vec<_>) =
                around.split_terminator(", ").partition(|it| it.contains("->"));
            let components: Map<_, _> =
                names.iter().map(|&name| (name.into(), parse(COMPONENTS)[name].clone())).collect();
            let command = if matches!(trial, Trial::Run(..)) { "run" } else { "check" };
            (command, keys, json!({"version": 1, "components": components, "connections": connections}))
        }
    };
    let mut piece = keys.rsplit_terminator('.').fold(parse(block), |inner, key| json!({key: inner}));
    (piece["version"], piece["extends"]) = (json!(1), json!("base.yaml"));
    if !matches!(trial, Trial::Over(_)) {
        piece["duration"] = json!(if command == "run" { "10s" } else { "1d" });
    }
    project.write("pipelines/base.yaml", base.to_string());
    project.write("pipelines/p.yaml", format!("{piece:#}"));
    let outcome = project.simbraid(&format!("{command} pipelines/p.yaml"));
    (outcome.status != Some(0)).then_some(outcome.text)
}

#[test]
fn every_pipeline_runs() {
    let (project, mut faults) = (project(), Vec::new());
    for (path, page) in pages().into_iter().filter(|(path, _)| path != "docs/components.md") {
        let (blocks, trials) = (blocks(&page, "yaml"), trials(&path));
        assert_eq!(blocks.len(), trials.len(), "each block of YAML in {path} needs a trial here");
        for (block, trial) in blocks.into_iter().zip(trials) {
            faults.extend(fault(&project, block, trial).map(|fault| format!("{path}:\n{block}\n{fault}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}
