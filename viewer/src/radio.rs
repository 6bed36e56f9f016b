//! Joins a radio's events to the bodies on the map: who has heard whom, and whom alerts have reached.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::json;
use simbraid_engine::{Result, Text};

use crate::packet::Packet;
use crate::poses::Poses;
use crate::role::Role;
use crate::run::Shown;

/// The seconds for which a body counts as reached, unless a live alert is known to be older.
const USUAL_LIFETIME: f64 = 60.0;
const MOST_ALERTS: usize = 1_000;
const MOST_REACHED: usize = 200_000;
const MOST_LINKS: usize = 3_000;

/// The ids of those that alerts have lately reached.
pub(crate) fn reached(run: &Shown, time: f64) -> Result<FxHashSet<Text>> {
    let (mut from, mut ids) = (time - USUAL_LIFETIME, FxHashSet::default());
    for regions in run.with_role(Role::Regions) {
        let rows = regions.latest(f64::MIN, time, MOST_ALERTS)?;
        let alerts = rows.numbers(Some(0))?.into_iter().zip(rows.numbers(regions.find("lifetime"))?);
        from = alerts.filter(|(made, lifetime)| made + lifetime > time).fold(from, |from, (made, _)| from.min(made));
    }
    // A radio's further ports tell of the same nodes again.
    let mut radios = FxHashSet::default();
    for source in run.with_role(Role::Reached).filter(|source| radios.insert(source.component())) {
        let rows = run.source(&source.name)?.latest(from, time, MOST_REACHED)?;
        ids.extend(rows.texts(source.find("id"))?.get().texts().iter().cloned());
    }
    Ok(ids)
}

#[derive(Deserialize)]
pub(crate) struct LinksRequest {
    source: String,
    from: f64,
    time: f64,
    /// The tables that have the nodes' positions.
    bodies: Vec<String>,
}

/// For each of the latest receptions: the sender's and the receiver's position, and 1 if it was of an alert.
pub(crate) fn links(run: &Shown, request: &LinksRequest) -> Result<Packet> {
    let source = run.source(&request.source)?;
    let rows = source.latest(request.from, request.time, MOST_LINKS)?;
    let text = |name| rows.texts(source.find(name));
    let (senders, kinds) = (text("sender")?, text("kind")?);
    let receivers = rows.texts(source.find("receiver").or(source.find("id")))?;
    let (senders, receivers) = (senders.get().texts(), receivers.get().texts());
    let mut places: FxHashMap<&Text, Option<[f32; 2]>> = senders.iter().chain(receivers).map(|id| (id, None)).collect();
    for name in request.bodies.iter().filter(|_| !senders.is_empty()) {
        let table = run.source(name)?;
        let age = request.time - table.around(request.time)?.0.unwrap_or(request.time);
        let Poses { ids, poses } = Poses::of(table, &table.at(request.time)?, age)?;
        for (id, [x, y, _]) in ids.get().texts().iter().zip(poses) {
            if let Some(place) = places.get_mut(id) {
                place.get_or_insert([(x - run.origin.x) as f32, (y - run.origin.y) as f32]);
            }
        }
    }
    let link = |((sender, receiver), kind): ((&Text, &Text), &Text)| {
        let ([x, y], [to_x, to_y]) = (places[sender]?, places[receiver]?);
        Some([x, y, to_x, to_y, f32::from(kind == "alert" || source.role() == Some(Role::Reached))])
    };
    let links: Vec<[f32; 5]> = senders.iter().zip(receivers).zip(kinds.get().texts()).filter_map(link).collect();
    Ok(Packet::new(json!({})).floats("links", links.as_flattened()))
}
