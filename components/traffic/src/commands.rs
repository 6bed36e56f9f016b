//! Reads the events of the `commands` input.

use simbraid_engine::{Batch, Error, Resolved, Result, Text, last_wins};
use simbraid_roads::{RoadId, RoadMap};

const COMMANDS: [&str; 3] = ["close", "open", "speed"];
/// The lowest limit for a road, in metres per second. Below it cars would count as standing.
const MIN_ROAD_LIMIT: f64 = 0.5;

/// What a command sets. Two commands conflict if they set the same thing differently.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    Closure(RoadId),
    RoadLimit(RoadId),
    VehicleLimit(Text),
}

/// What it is set to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Setting {
    Closed,
    Limit(f32),
    /// As it was before any command.
    Normal,
}

impl Setting {
    pub(crate) fn limit(self) -> Option<f32> {
        if let Self::Limit(limit) = self { Some(limit) } else { None }
    }
}

/// The commands that stand, one for each road or vehicle that `rows` address.
pub(crate) fn resolve(map: &RoadMap, rows: &Batch) -> Result<Resolved<Target, Setting>> {
    let [commands, roads, vehicles] = [0, 1, 2].map(|field| rows.column(field).texts());
    let mut settings = Vec::new();
    for (row, &speed) in rows.column(3).floats().iter().enumerate() {
        let (targets, setting) = read(map, &commands[row], &roads[row], &vehicles[row], speed)?;
        settings.extend(targets.into_iter().map(|target| (target, setting)));
    }
    Ok(last_wins(settings))
}

fn read(map: &RoadMap, command: &str, road: &str, vehicle: &Text, speed: f64) -> Result<(Vec<Target>, Setting)> {
    let each_road = |target: fn(RoadId) -> Target| -> Result<Vec<Target>> {
        let roads = map.find(road).map_err(|error| error.context(format!("command `{command}`")))?;
        Ok(roads.iter().copied().map(target).collect())
    };
    let limit = if speed.is_nan() { Setting::Normal } else { Setting::Limit(speed as f32) };
    let invalid = |cause: &str| Error::new(format!("command `{command}` {cause}"));
    match (command.trim().to_lowercase().as_str(), !road.is_empty(), !vehicle.is_empty()) {
        ("close", true, false) if speed.is_nan() => Ok((each_road(Target::Closure)?, Setting::Closed)),
        ("open", true, false) if speed.is_nan() => Ok((each_road(Target::Closure)?, Setting::Normal)),
        ("close" | "open", ..) => Err(invalid("takes a `road`, and neither a `vehicle` nor a `speed`")),
        ("speed", true, false) if speed < MIN_ROAD_LIMIT || speed.is_infinite() => {
            let cause = format!("gives a road {speed} m/s, but needs a finite speed of at least {MIN_ROAD_LIMIT} m/s");
            Err(invalid(&cause).help("to stop its traffic, `close` it"))
        }
        ("speed", true, false) => Ok((each_road(Target::RoadLimit)?, limit)),
        ("speed", false, true) if speed < 0.0 => Err(invalid(&format!("gives a negative speed, {speed} m/s"))),
        ("speed", false, true) => Ok((vec![Target::VehicleLimit(vehicle.clone())], limit)),
        ("speed", ..) => Err(invalid("takes either a `road` or a `vehicle`")),
        _ => Err(Error::unknown("command", command, COMMANDS)),
    }
}
