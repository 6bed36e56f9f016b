//! The walking areas and crossings of a SUMO network, as corners and the crossings between them.

use rustc_hash::FxHashMap;

use super::assembly::Order;
use super::net::{Function, Net};
use super::programs::Programs;
use crate::geometry::Path;
use crate::network::right_of_way::Relation;
use crate::network::{Crossing, Network};

pub(super) fn add(net: &Net, order: &Order, programs: &Programs, network: &mut Network) {
    let edge = |lane: u32| net.lanes[lane as usize].edge;
    let areas = (0..).zip(&net.edges).filter(|(_, edge)| edge.function == Function::WalkingArea);
    let corners: FxHashMap<u32, u32> = areas.map(|area| area.0).zip(0..).collect();
    if corners.is_empty() {
        return;
    }
    network.corners = vec![[None; 2]; network.roads.len()];
    let (mut entries, mut exits) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
    for connection in &net.connections {
        let (area, other, end) = match [connection.from, connection.to].map(|lane| corners.get(&edge(lane))) {
            [Some(&area), None] => (area, connection.to, 0),
            [None, Some(&area)] => (area, connection.from, 1),
            _ => continue,
        };
        match order.lane(other) {
            Some(lane) => network.corners[network.lanes[lane.index()].road.index()][end] = Some(area),
            None if end == 0 => entries.entry(edge(connection.from)).or_default().push((area, connection)),
            None => _ = exits.insert(other, area),
        }
    }
    for (junction, &index) in network.junctions.iter().zip(&order.junctions) {
        let source = &net.junctions[index];
        // A junction's requests for its crossings follow those for its links.
        let entries = net.approaches[source.approaches.clone()].iter().filter_map(|edge| entries.remove(edge));
        for (number, (start, entry)) in (junction.links().len()..).zip(entries.flatten()) {
            let Some(&end) = exits.get(&entry.to) else { continue };
            let row = junction.links().zip(net.row(source, number).0);
            network.crossings.push(Crossing {
                corners: [start, end],
                path: Path::new(net.shape(entry.to).iter().copied()),
                cuts: row.filter(|(_, relation)| **relation != Relation::Apart).map(|(link, _)| link).collect(),
                signal: entry.signal.and_then(|signal| programs.greens(signal)),
                priority: entry.major,
            });
        }
    }
}
