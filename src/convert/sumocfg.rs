//! A SUMO configuration as a pipeline.

mod options;

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Result};
use simbraid_roads::sumo::xml::{self, Tag};

use self::options::Options;
use crate::Diagnostics;
use crate::conventions::VERSION;

/// The elements of additional files that only a viewer looks at.
const SHAPES: [&str; 4] = ["poly", "poi", "location", "metadata"];

pub(super) fn is_at(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    [".sumocfg", ".sumocfg.gz", ".sumo.cfg"].iter().any(|ending| name.ends_with(ending))
}

pub(super) fn convert(path: &Path) -> Result<Json, Diagnostics> {
    let options = Options::read(path)?;
    let [net] = &options.files("net-file")?[..] else {
        return Err(Error::file(path, "it must name one network, as `<net-file value=\"...\"/>`").into());
    };
    let (mut additional, mut has_loops) = (Vec::new(), false);
    for file in options.files("additional-files")? {
        let mut matters = false;
        xml::read(&on_disk(&file), &mut |tag: &Tag| {
            matters |= tag.depth == 1 && !SHAPES.contains(&tag.name);
            has_loops |= matches!(tag.name, "inductionLoop" | "e1Detector");
            Ok(())
        })?;
        additional.extend(matters.then_some(file));
    }
    let routes = [additional.clone(), options.files("route-files")?].concat();
    let mut pipeline = clock(&options)?;
    pipeline["components"] = json!({"map": {"type": "road-map", "file": net}, "traffic": traffic(&options, &routes)?});
    if !additional.is_empty() {
        pipeline["components"]["map"]["additional"] = json!(additional);
    }
    let has_walks = routes.iter().any(|file| xml::may_have(&on_disk(file), "person"));
    let has_tracks = options.text("fcd-output").is_some();
    let sampling = options.seconds("device.fcd.period")?.filter(|&seconds| seconds > 0.0);
    let loggers = [
        ("trips", "arrivals", true, None),
        ("detectors", "detectors", has_loops, None),
        ("walks", "walks", has_walks, None),
        ("tracks", "vehicles", has_tracks, sampling),
        ("walkers", "walkers", has_tracks && has_walks, sampling),
    ];
    let mut connections = Vec::new();
    for (name, port, _, step) in loggers.into_iter().filter(|logger| logger.2) {
        pipeline["components"][name] = json!({"type": "logger"});
        step.into_iter().for_each(|step| pipeline["components"][name]["step"] = duration(step));
        connections.push(format!("traffic.{port} -> {name}"));
    }
    pipeline["connections"] = json!(connections);
    Ok(pipeline)
}

fn on_disk(file: &str) -> PathBuf {
    file.replace("$$", "$").into()
}

/// SUMO counts time in milliseconds.
fn duration(seconds: f64) -> Json {
    json!(format!("{}s", (seconds * 1e3).round() / 1e3))
}

fn clock(options: &Options) -> Result<Json> {
    let (mut pipeline, begin) = (json!({"version": VERSION}), options.seconds("begin")?.unwrap_or(0.0));
    if begin != 0.0 {
        pipeline["start"] = duration(begin);
    }
    if let Some(end) = options.seconds("end")?.filter(|&end| end >= 0.0) {
        options.require("end", end > begin, "after `begin`")?;
        pipeline["duration"] = duration(end - begin);
    }
    if let Some(seed) = options.parsed("seed", "a whole number", |text| text.parse::<i64>().ok())? {
        pipeline["seed"] = json!(seed.cast_unsigned());
    }
    Ok(pipeline)
}

fn traffic(options: &Options, routes: &[String]) -> Result<Json> {
    let step = options.seconds("step-length")?.unwrap_or(1.0);
    options.require("step-length", step >= 0.001, "at least a millisecond")?;
    if options.seconds("default.action-step-length")?.is_some_and(|seconds| seconds > step) {
        return Err(options.unmodelled("default.action-step-length"));
    }
    let model = match options.text("default.carfollowmodel") {
        None | Some("Krauss") => "krauss",
        Some("IDM") => "idm",
        Some(_) => return Err(options.unmodelled("default.carfollowmodel").help("`Krauss` and `IDM` are modelled")),
    };
    let patience = options.seconds("time-to-teleport")?.unwrap_or(300.0);
    let mut traffic = json!({
        "type": "traffic",
        "map": "map",
        "step": duration(step),
        "routes": routes,
        "model": model,
        "teleport_after": if patience > 0.0 { duration(patience) } else { json!("never") },
    });
    if let Some(delay) = options.seconds("max-depart-delay")?.filter(|&delay| delay >= 0.0) {
        traffic["max_depart_delay"] = duration(delay);
    }
    if options.parsed("ignore-route-errors", "`true` or `false`", xml::flag)? == Some(true) {
        traffic["skip_unroutable"] = json!(true);
    }
    if let Some(rerouting) = rerouting(options, routes)? {
        traffic["rerouting"] = rerouting;
    }
    Ok(traffic)
}

/// In SUMO every trip reroutes at the given period, but only a share of the vehicles that have a route.
fn rerouting(options: &Options, files: &[String]) -> Result<Option<Json>> {
    const SHARE: &str = "device.rerouting.probability";
    let share = options.parsed(SHARE, "a number", xml::number)?.unwrap_or(0.0).clamp(0.0, 1.0);
    let period = options.seconds("device.rerouting.period")?.filter(|&period| period > 0.0);
    let (mut routed, mut unrouted) = (false, false);
    for file in files.iter().filter(|_| share > 0.0 || period.is_some()) {
        xml::read(&on_disk(file), &mut |tag: &Tag| {
            routed |= tag.name == "route";
            unrouted |=
                tag.name == "trip" || tag.name == "flow" && tag.attributes().any(|one| one.0.starts_with("from"));
            Ok(())
        })?;
    }
    let every = |period, share: f64| Ok((share > 0.0).then(|| json!({"every": duration(period), "share": share})));
    match period {
        None if routed => Err(options.unmodelled(SHARE).help("add a `device.rerouting.period`, or remove it")),
        None => Ok(None),
        Some(period) if !routed => every(period, 1.0),
        Some(period) if !unrouted || share == 1.0 => every(period, share),
        Some(_) => Err(options
            .unmodelled("device.rerouting.period")
            .help(format!("trips and routed vehicles reroute alike here: set `{SHARE}` to 1"))),
    }
}
