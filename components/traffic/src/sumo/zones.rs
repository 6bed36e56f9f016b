//! Trips that start or end anywhere in a district, or at a junction.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use simbraid_engine::{Error, Result, Text};
use simbraid_roads::sumo::xml::Tag;
use simbraid_roads::{Network, RoadId, RoadMap, VehicleClass};

use super::routes::{on, roads_in};
use crate::routing::{Cost, cost};

/// The roads at which a trip may start, or end.
pub(super) type Choice = Arc<[RoadId]>;

#[derive(Default)]
pub(super) struct Zones {
    /// The roads that leave and that enter each district.
    districts: BTreeMap<Text, [Vec<RoadId>; 2]>,
    open: Text,
    /// The same for each junction, once one is named.
    junctions: Vec<[Vec<RoadId>; 2]>,
    known: FxHashMap<(Choice, Choice, VehicleClass), [RoadId; 2]>,
}

impl Zones {
    /// Reads a `taz`, or an element within it.
    pub(super) fn read(&mut self, tag: &Tag, map: &RoadMap) -> Result<()> {
        if tag.name == "taz" {
            let mut roads = Vec::new();
            roads_in(tag.get("edges").unwrap_or_default(), map, &mut roads)?;
            self.open = tag.required("id")?.into();
            self.districts.insert(self.open.clone(), [roads.clone(), roads]);
        } else if let Some(district) = self.districts.get_mut(&self.open) {
            district[usize::from(tag.name == "tazSink")].push(map.road_with_id(tag.required("id")?)?);
        }
        Ok(())
    }

    /// Where an element starts (`end` 0) or ends (1), if it says. An edge goes before a district.
    pub(super) fn choice(&mut self, tag: &Tag, end: usize, map: &RoadMap) -> Result<Option<Choice>> {
        let [edge, district, junction] = [["from", "fromTaz", "fromJunction"], ["to", "toTaz", "toJunction"]][end];
        if let Some(id) = tag.get(edge) {
            return Ok(Some([map.road_with_id(id)?].into()));
        }
        let Some(id) = tag.get(district).or(tag.get(junction)) else { return Ok(None) };
        if let Some(roads) = self.districts.get(id).filter(|_| tag.get(district).is_some()) {
            return Ok(Some(roads[end][..].into()));
        }
        let (network, junctions) = (map.network(), &map.scenery().junctions);
        let Some(junction) = junctions.get(id) else {
            let names = self.districts.keys().chain(junctions.keys()).collect::<std::collections::BTreeSet<_>>();
            return Err(Error::unknown("district or junction", id, names));
        };
        if self.junctions.is_empty() {
            self.junctions = vec![Default::default(); network.junctions().len()];
            for (id, road) in (0..).map(RoadId).zip(network.roads()) {
                self.junctions[road.from.index()][0].push(id);
                self.junctions[road.to.index()][1].push(id);
            }
        }
        Ok(Some(self.junctions[junction.index()][end][..].into()))
    }

    /// The first and last road of the fastest way between two choices, on empty roads.
    pub(super) fn best(
        &mut self,
        from: Choice,
        to: Choice,
        class: VehicleClass,
        network: &Network,
    ) -> Result<[RoadId; 2]> {
        if let ([from], [to]) = (&from[..], &to[..]) {
            return Ok([*from, *to]);
        }
        let key = (from, to, class);
        if let Some(&ends) = self.known.get(&key) {
            return Ok(ends);
        }
        let ends = search(&key.0, &key.1, class, network).ok_or_else(|| Error::new("no route joins its ends"))?;
        Ok(*self.known.entry(key).or_insert(ends))
    }
}

fn search(sources: &[RoadId], sinks: &[RoadId], class: VehicleClass, network: &Network) -> Option<[RoadId; 2]> {
    let time = |road: RoadId| cost(network[road].length / network[road].speed);
    let open = sources.iter().filter(|&&road| on(road, network).allows(class));
    let mut queue: BinaryHeap<Reverse<(Cost, RoadId, RoadId)>> =
        open.map(|&road| Reverse((time(road), road, road))).collect();
    let (sinks, mut seen) = (FxHashSet::from_iter(sinks), FxHashSet::from_iter(sources.iter().copied()));
    while let Some(Reverse((spent, road, first))) = queue.pop() {
        if sinks.contains(&road) {
            return Some([first, road]);
        }
        // A road costs the same from wherever it is entered, so the first way to it is the best.
        for link in network.links_from(road).filter(|&link| network[link].access.allows(class)) {
            let next = network.road_after(link);
            if seen.insert(next) {
                queue.push(Reverse((spent.saturating_add(time(next)), next, first)));
            }
        }
    }
    None
}
