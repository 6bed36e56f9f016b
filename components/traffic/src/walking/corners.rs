//! Corners and crossings for a map that has none: a corner between each two arms of a junction,
//! and a crossing over each arm.

use simbraid_roads::{Crossing, Junction, Light, LinkId, Network, Path, Point, RoadId, Side, SignalId, Turn};

use super::layout::{Layout, beside, pavement};

/// How far beyond the stop line a crossing lies.
const SETBACK: f64 = 1.0;
/// The widest strip between two opposite roads that are one street.
const MEDIAN: f64 = 4.0;

/// One end of a street.
struct Arm {
    outgoing: Option<RoadId>,
    incoming: Option<RoadId>,
    /// Its two pavements and which end of each is here: on the side that traffic leaves by, then on the other.
    sides: [(u32, usize); 2],
    points: [Point; 2],
    /// The direction away from the junction.
    outward: Point,
}

pub(super) fn derive(network: &Network) -> Layout {
    let twins = twins(network);
    let mut arms: Vec<Vec<Arm>> = network.junctions().iter().map(|_| Vec::new()).collect();
    for (road, &twin) in (0..).map(RoadId).zip(&twins) {
        let (kerb, far) = (beside(network, road, false), beside(network, twin.unwrap_or(road), twin.is_none()));
        let (near, other) = (pavement(road, false), twin.map_or(pavement(road, true), |twin| pavement(twin, false)));
        arms[network[road].from.index()].push(Arm {
            outgoing: Some(road),
            incoming: twin,
            sides: [(near, 0), (other, usize::from(twin.is_some()))],
            points: [kerb.start(), if twin.is_some() { far.end() } else { far.start() }],
            outward: kerb.start_direction(),
        });
        if twin.is_none() {
            let (sides, points, outward) = ([(other, 1), (near, 1)], [far.end(), kerb.end()], -kerb.end_direction());
            arms[network[road].to.index()].push(Arm { outgoing: None, incoming: Some(road), sides, points, outward });
        }
    }
    let across = (0..).map(RoadId).zip(&twins).map(|(road, twin)| Some(pavement(twin.unwrap_or(road), twin.is_none())));
    let mut layout = Layout { ends: vec![None; 2 * twins.len()], across: across.collect(), crossings: Vec::new() };
    let (mut first, turning) = (0, if network.side() == Side::Right { 1.0 } else { -1.0 });
    for (junction, mut arms) in network.junctions().iter().zip(arms) {
        let angle = |arm: &Arm| {
            let towards = arm.points[0].towards(arm.points[1], 0.5) + arm.outward - junction.position;
            libm::atan2(towards.y * turning, towards.x)
        };
        arms.sort_by(|a, b| angle(a).total_cmp(&angle(b)));
        // The two sides of a dead end meet only by its crossing.
        let count = arms.len().max(2) as u32;
        for (number, arm) in (0..).zip(&arms) {
            let corners = [first + number, first + (number + 1) % count];
            for ((way, end), corner) in arm.sides.into_iter().zip(corners) {
                layout.ends[way as usize].get_or_insert_default()[end] = corner;
            }
            layout.crossings.push(crossing(network, junction, arm, corners));
        }
        first += count;
    }
    layout
}

/// For each road, the one that runs the other way along the same street.
fn twins(network: &Network) -> Vec<Option<RoadId>> {
    let inner = |road: RoadId| network[road].lane(network[road].lanes().len() - 1);
    let mut twins = vec![None; network.roads().len()];
    for (id, road) in (0..).map(RoadId).zip(network.roads()) {
        let path = network.lane_path(inner(id));
        let alongside = |other| network.lane_path(inner(other)).locate(path.at(path.length() / 2.0)).1;
        let mut others = network[road.from].incoming().map(|lane| network[lane].road);
        let twin = others.find(|&other| {
            let is_free = other != id && twins[other.index()].is_none() && twins[id.index()].is_none();
            is_free && network[other].from == road.to && alongside(other) < f64::from(network[inner(id)].width) + MEDIAN
        });
        if let Some(twin) = twin {
            (twins[id.index()], twins[twin.index()]) = (Some(twin), Some(id));
        }
    }
    twins
}

fn crossing(network: &Network, junction: &Junction, arm: &Arm, corners: [u32; 2]) -> Crossing {
    let enters = |link: LinkId| Some(network[network[link].from].road) == arm.incoming;
    let cuts: Vec<_> =
        junction.links().filter(|&link| enters(link) || Some(network.road_after(link)) == arm.outgoing).collect();
    // Vehicles that turn into the arm share its green, and give way.
    let opposing: Vec<_> =
        cuts.iter().copied().filter(|&link| enters(link) || network[link].turn == Turn::Straight).collect();
    Crossing {
        corners,
        path: Path::new(arm.points.map(|point| point - arm.outward * SETBACK)),
        signal: junction.signal.map(|signal| (signal, greens(network, signal, &opposing))),
        cuts,
        priority: false,
    }
}

/// The phases in which the fewest of the `opposing` links may go: none, in any usual plan.
fn greens(network: &Network, signal: SignalId, opposing: &[LinkId]) -> Vec<bool> {
    let plan = &network[signal];
    let going = |lights: &[Light]| {
        let going =
            plan.links.iter().zip(lights).filter(|(_, light)| !matches!(light, Light::Red | Light::AfterStopping));
        going.filter(|(link, _)| opposing.contains(link)).count()
    };
    let counts: Vec<_> = plan.phases.iter().map(|phase| going(&phase.lights)).collect();
    counts.iter().map(|count| Some(count) == counts.iter().min()).collect()
}
