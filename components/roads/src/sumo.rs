//! Reads SUMO networks, with the signal plans and stopping places of their additional files.
//!
//! A SUMO network spells out its lanes, links and right of way, so it becomes a [`Network`] as it
//! stands. [`xml`] and [`classes`] also serve the readers of SUMO's other files.

mod assembly;
pub mod classes;
mod footways;
mod net;
mod programs;
mod source;
mod stops;
pub mod xml;

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;
use simbraid_engine::{Error, Result};
use smol_str::SmolStr;

pub use self::stops::{StopKind, StoppingPlace, position_on, range_on};
use self::xml::Tag;
use crate::network::{JunctionId, Network, RoadId};
use crate::projection::Projection;
use crate::rules::Access;

/// What SUMO's other files may refer to, besides roads. Maps of other formats have none of it.
#[derive(Debug, Default)]
pub struct Scenery {
    /// The junctions, by id.
    pub junctions: FxHashMap<SmolStr, JunctionId>,
    /// Bus stops and the like, by kind and id.
    pub stops: FxHashMap<(StopKind, SmolStr), StoppingPlace>,
    /// The id and `programID` of each signal program that was read.
    pub programs: FxHashSet<(SmolStr, SmolStr)>,
    /// For each road that shares a lane with one in the opposite direction, that road and who may use the lane.
    pub single_tracks: FxHashMap<RoadId, (RoadId, Access)>,
    /// Rules that are not modelled and bind only these classes: the error for a run that has one.
    pub unmodelled: Vec<(Access, Error)>,
}

pub(crate) struct Import {
    pub(crate) network: Network,
    pub(crate) projection: Projection,
    pub(crate) scenery: Scenery,
    pub(crate) facts: serde_json::Value,
}

pub(crate) fn recognises(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").ends_with(".net.xml") || xml::root(path).is_some_and(|root| root == "net")
}

pub(crate) fn read(path: &Path, additional: &[&Path]) -> Result<Import> {
    let mut net = net::Net::read(path)?;
    let (mut network, mut scenery, order) = assembly::assemble(&net).map_err(|error| error.context(path.display()))?;
    let mut programs = std::mem::take(&mut net.programs);
    for path in additional {
        let mut last = None;
        xml::read(path, &mut |tag: &Tag| {
            let lane = || {
                let lane = order.lane(net.lane_named(tag.required("lane")?)?);
                lane.ok_or_else(|| tag.invalid("lane", "a lane of a road"))
            };
            if let Some(kind) = StopKind::named(tag.name).filter(|_| tag.depth == 1) {
                let key = last.insert((kind, SmolStr::from(tag.required("id")?))).clone();
                if scenery.stops.insert(key, StoppingPlace::read(tag, kind, lane()?, &network)?).is_some() {
                    return Err(tag.repeated());
                }
            } else if let ("access", Some(place)) = (tag.name, last.as_ref().and_then(|key| scenery.stops.get_mut(key)))
            {
                place.add_access(tag, lane()?, &network);
            }
            programs.read(tag)
        })?;
    }
    programs.install(&net, &order, &mut network)?;
    footways::add(&net, &order, &programs, &mut network);
    scenery.programs = programs.names();
    let facts = json!({
        "format": "SUMO network",
        "version": net.version,
        "connections": network.links().len(),
        "crossings": network.crossings().len(),
        "stopping_places": scenery.stops.len(),
    });
    Ok(Import { network, projection: net.projection, scenery, facts })
}

/// The edge and the number in the id of a lane, such as `main_0`.
pub fn split_lane_id(id: &str) -> Option<(&str, usize)> {
    let (edge, number) = id.rsplit_once('_')?;
    Some((edge, number.parse().ok()?))
}
