//! Lays out the junctions, and the roads and lanes between them.

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::clusters::Layout;
use super::stretches::{Arm, Graph};
use crate::geometry::Point;
use crate::network::{Junction, JunctionId, LANE_WIDTH, Lane, Network, Road, RoadId};
use crate::rules::Access;

/// Adds the roads junction by junction, so that the lanes which end at one lie together. Returns
/// the arm by which each road leaves its first junction.
pub(super) fn add(network: &mut Network, graph: &Graph, layout: &Layout) -> Vec<Arm> {
    let numbers = numbers_within_streets(graph, layout);
    let mut origins = Vec::new();
    for (junction, nodes) in layout.members.iter().enumerate() {
        let first_lane = network.lanes.len() as u32;
        for origin in layout.arms(graph, junction).map(Arm::opposite) {
            if !layout.inner[origin.stretch] && graph.profile(origin).lanes[origin.end] > 0 {
                add_road(network, graph, layout, origin, numbers[origin.stretch]);
                origins.push(origin);
            }
        }
        let positions = nodes.iter().map(|&node| graph.sketch.nodes[node].position);
        network.junctions.push(Junction {
            position: positions.fold(Point::default(), |a, b| a + b) * (1.0 / nodes.len() as f64),
            signal: None,
            incoming: first_lane..network.lanes.len() as u32,
            links: 0..0,
        });
    }
    let narrow = origins.iter().zip(&network.roads).filter(|(origin, _)| graph.profile(**origin).narrow);
    let mut narrow: Vec<_> = narrow.map(|(origin, road)| (origin.stretch, road.lane(0))).collect();
    narrow.sort_unstable();
    network.narrow_streets = narrow.as_chunks().0.iter().map(|[first, second]| [first.1, second.1]).collect();
    origins
}

/// Counts the stretches of each street from its start.
fn numbers_within_streets(graph: &Graph, layout: &Layout) -> Vec<u32> {
    let mut counts = FxHashMap::<i64, u32>::default();
    let stretches = graph.stretches.iter().zip(&layout.inner);
    let number = |(stretch, &inner): (&super::stretches::Stretch, &bool)| {
        let count = counts.entry(stretch.streets[0]).or_default();
        let number = *count;
        *count += u32::from(!inner);
        number
    };
    stretches.map(number).collect()
}

fn add_road(network: &mut Network, graph: &Graph, layout: &Layout, origin: Arm, number: u32) {
    let (stretch, road) = (&graph.stretches[origin.stretch], RoadId(network.roads.len() as u32));
    let profile = &stretch.profile;
    let (count, speed) = (profile.lanes[origin.end], profile.speed[origin.end]);
    let [from, to] = [origin, origin.opposite()].map(|arm| JunctionId(layout.junction(graph, arm) as u32));
    let (path, setbacks) = (graph.path(origin), layout.setbacks[origin.stretch]);
    let middle = path.between(setbacks[origin.end], path.length() - setbacks[1 - origin.end]);
    let kerb = profile.half_width() + layout.shifts[origin.stretch] * if origin.end == 0 { 1.0 } else { -1.0 };
    let first_lane = network.lanes.len() as u32;
    let mut total_length = 0.0;
    for number in 0..count {
        let path = middle.shifted(kerb - (f64::from(number) + 0.5) * LANE_WIDTH);
        let length = path.length() as f32;
        total_length += length;
        let access = profile.access[origin.end][usize::from(number)];
        let (width, may_change) = (LANE_WIDTH as f32, [Access::ALL; 2]);
        network.lanes.push(Lane { road, junction: to, number, length, speed, width, access, may_change, links: 0..0 });
        network.lane_paths.push(path);
    }
    let label = graph.sketch.labels.get(stretch.streets[0] as usize);
    if label.is_none() {
        network.aliases.extend(stretch.streets.iter().map(|&street| (street, road)));
    }
    let street: &dyn std::fmt::Display = label.map_or(&stretch.streets[0], |label| label);
    // Editors give new streets negative ids, so a minus sign cannot mark the direction.
    let direction = if origin.end == 0 { "" } else { "r" };
    network.roads.push(Road {
        id: format_smolstr!("{street}#{number}{direction}"),
        name: profile.name.clone(),
        class: profile.class,
        from,
        to,
        length: total_length / f32::from(count),
        speed,
        roundabout: profile.roundabout,
        lanes: first_lane..network.lanes.len() as u32,
    });
}
