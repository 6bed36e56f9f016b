//! Each `simbraid` command in the manual's blocks of shell, page by page and in order.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use super::{blocks, examples, pages, read, sample_fmu};
use crate::project::{COUNTER, Outcome, PROGRAM, Project};

/// Commands with these words take a recording or a long time, so only their options are checked. Other tests do the same
/// on smaller inputs.
const NOT_RUN: [&str; 4] = [".recording", "calibrate", "test pipelines --", "trip-rates.yaml"];

const SUMO: &str =
    r#"<configuration><input><net-file value="a.net.xml"/><route-files value="a.rou.xml"/></input></configuration>"#;
const SYSTEM: &str = r#"<SystemStructureDescription version="2.0" name="car"><System name="car"><Elements>
    <Component name="engine" source="resources/engine.fmu"/></Elements></System></SystemStructureDescription>"#;
const GROOVENET: &str = r#"MODEL=t TYPE=RandomWalkModel START="Elm St, Boston, MA"
    MODEL=m TYPE=StreetSpeedModel TRIP=t
    MODEL=p TYPE=SimplePhysModel
    MODEL=c TYPE=SimpleCommModel
    MODEL=v TYPE=SimModel ID=192.168.0.1 MOBILITY=m PHYS=p COMM=c"#;

/// The examples, and a small file for each that the manual takes its reader to have.
fn project() -> Project {
    let project = examples();
    project.write("day.yaml", COUNTER.replace("2s", "3h").replace("1s", "10min"));
    project.write("study.yaml", format!("{COUNTER}sweep: {{replications: 10}}"));
    project.write("city.sumocfg", SUMO);
    project.write("a.net.xml", read("components/roads/tests/roads/crossroads.net.xml"));
    project.write("a.rou.xml", r#"<routes><trip id="a" depart="0" from="wj" to="je"/></routes>"#);
    for name in ["braking-fmi2", "braking-fmi3"] {
        project.write(&format!("fmus/built/{name}.fmu"), sample_fmu(name));
    }
    project.write("plant.fmu", sample_fmu("chassis-fmi2"));
    let engine = sample_fmu("gain-fmi2");
    let system = ["SystemStructure.ssd", "Variant.ssd"].map(|name| (name, SYSTEM.as_bytes()));
    project.write("car.ssp", crate::ssp::zipped(&[system[0], system[1], ("resources/engine.fmu", &engine)]));
    project.write("boston.sim", GROOVENET);
    project.write("tgr25025.zip", super::county(0));
    project
}

fn shell(line: &str, folder: &Path) -> Command {
    let mut command = Command::new("sh");
    let line = line.strip_prefix("simbraid").unwrap();
    command.args(["-c", &format!("exec \"$0\"{line}"), PROGRAM]).current_dir(folder);
    command
}

/// A viewer does not end by itself.
fn serves(line: &str, folder: &Path) {
    let (mut child, mut first) = (shell(line, folder).stdout(Stdio::piped()).spawn().unwrap(), String::new());
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut first).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(first.starts_with("Viewer: http://127.0.0.1:"), "{line}");
}

#[test]
fn every_command_runs() {
    let mut count = 0;
    for (path, page) in pages() {
        let lines = blocks(&page, "sh").into_iter().flat_map(str::lines).filter(|line| line.starts_with("simbraid "));
        let lines: Vec<&str> = lines.map(|line| line.split(" #").next().unwrap().trim()).collect();
        if lines.is_empty() {
            continue;
        }
        let project = project();
        let mut folder = project.path("");
        for line in lines {
            let (line, entered) = line.split_once(" && cd ").unwrap_or((line, ""));
            if line.contains("--resume day") {
                // As `kill -9` leaves it.
                std::fs::remove_file(project.path("day/run.json")).unwrap();
            }
            if line.contains("view") {
                serves(line, &folder);
                continue;
            }
            let is_run = !NOT_RUN.iter().any(|word| line.contains(word));
            let line = format!("{line}{}", if is_run { "" } else { " --help" });
            let outcome = Outcome::from(shell(&line, &folder).output().unwrap());
            assert_eq!(outcome.status, Some(0), "{path}: {line}\n{}", outcome.text);
            folder.push(entered);
            count += usize::from(is_run);
        }
    }
    assert!(count >= 25, "{count}");
}
