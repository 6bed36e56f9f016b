//! Shortens lanes that a link of their junction passes over, so that no car waits in another's path.
//! What a lane loses is added to its links: no path moves.

use rayon::prelude::*;

use crate::geometry::{Path, Point};
use crate::network::{Junction, LaneId, LinkId, Network, RoadId};

/// Two cars whose paths are this far apart pass each other, even in a bend.
const CLEARANCE: f64 = 2.5;
/// The greatest distance between the points of a link that are tested.
const SPACING: f64 = 2.5;
/// Room for a car to stand at the line.
const MIN_LANE: f64 = 7.0;

/// The end of a lane at a junction.
#[derive(Clone, Copy)]
struct Mouth {
    lane: LaneId,
    incoming: bool,
}

pub(super) fn clear_lanes(network: &mut Network) {
    let junctions = network.junctions.par_iter().with_min_len(256);
    let cuts: Vec<_> = junctions.flat_map_iter(|junction| cuts_at(network, junction)).collect();
    for (road, incoming, wanted) in cuts {
        let shortest = network[road].lanes().map(|lane| network[lane].length).fold(f32::MAX, f32::min);
        let cut = wanted.min(f64::from(shortest) - MIN_LANE);
        if cut > 0.1 {
            network[road].lanes().for_each(|lane| shorten(network, Mouth { lane, incoming }, cut));
            network.roads[road.index()].length -= cut as f32;
        }
    }
}

/// Each road to shorten at `junction`, whether it ends there, and by how much.
fn cuts_at(network: &Network, junction: &Junction) -> Vec<(RoadId, bool, f64)> {
    let mut points = Vec::with_capacity(10 * junction.links().len());
    let mut mouths: Vec<_> = junction.incoming().map(|lane| Mouth { lane, incoming: true }).collect();
    for id in junction.links() {
        sample(network, id, &mut points);
        if !mouths.iter().any(|mouth| mouth.lane == network[id].to && !mouth.incoming) {
            mouths.push(Mouth { lane: network[id].to, incoming: false });
        }
    }
    let mut cuts: Vec<(RoadId, bool, f64)> = Vec::new();
    for mouth in mouths {
        let (road, cut) = (network[mouth.lane].road, covered(network, mouth, &points));
        match cuts.iter_mut().find(|other| (other.0, other.1) == (road, mouth.incoming)) {
            Some(other) => other.2 = other.2.max(cut),
            None if cut > 0.0 => cuts.push((road, mouth.incoming, cut)),
            None => {}
        }
    }
    cuts
}

fn sample(network: &Network, id: LinkId, points: &mut Vec<(Point, LinkId)>) {
    let link = &network[id];
    let pieces = (f64::from(link.length) / SPACING).ceil();
    if pieces <= 8.0 && network.link_paths[id.index()].get().is_none() {
        points.extend(network.curve(link.from, link.to).points().map(|point| (point, id)));
    } else {
        let path = network.link_path(id);
        points.extend((0..=pieces as u32).map(|piece| (path.at(path.length() * f64::from(piece) / pieces), id)));
    }
}

/// How much of a lane, from its mouth, is too near the `points` of links, other than where its own join it.
fn covered(network: &Network, mouth: Mouth, points: &[(Point, LinkId)]) -> f64 {
    let path = network.lane_path(mouth.lane);
    let (tip, inward) =
        if mouth.incoming { (path.end(), path.end_direction()) } else { (path.start(), -path.start_direction()) };
    let mut covered: f64 = 0.0;
    for &(point, link) in points {
        let (depth, aside) = ((point - tip).dot(inward), (point - tip).cross(inward).abs());
        // Cars keep back from the tip, and a lane bends away from its direction there only so fast.
        if depth > 1.0 || aside > CLEARANCE - depth.min(0.0) {
            continue;
        }
        let own = mouth.lane == if mouth.incoming { network[link].from } else { network[link].to };
        if own && depth > -0.5 {
            continue;
        }
        let (along, distance) = path.locate(point);
        let from_mouth = if mouth.incoming { path.length() - along } else { along };
        if distance < CLEARANCE && from_mouth < path.length() - 1.0 {
            covered = covered.max(from_mouth + SPACING);
        }
    }
    covered
}

fn shorten(network: &mut Network, Mouth { lane, incoming }: Mouth, cut: f64) {
    let path = network.lane_path(lane);
    let split = if incoming { path.length() - cut } else { cut };
    let (first, second) = (path.between(0.0, split), path.between(split, path.length()));
    let road = &network[network[lane].road];
    for id in network[if incoming { road.to } else { road.from }].links() {
        let old = match &network[id] {
            link if lane == if incoming { link.from } else { link.to } => network.link_path(id),
            _ => continue,
        };
        let (start, end) = if incoming { (&second, old) } else { (old, &first) };
        let path = Path::new(start.points().chain(end.points()));
        network.links[id.index()].length = path.length() as f32;
        network.links[id.index()].winding = true;
        network.link_paths[id.index()] = path.into();
    }
    let kept = if incoming { first } else { second };
    network.lanes[lane.index()].length = kept.length() as f32;
    network.lane_paths[lane.index()] = kept;
}
