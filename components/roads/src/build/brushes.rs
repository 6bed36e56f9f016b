//! Finds streets on one level that touch where they do not meet, and parts them: one that crosses
//! another gets a level of its own, a dead end stops short, and neighbours move apart.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, Envelope, RTree, RTreeObject};
use rustc_hash::FxHashMap;

use super::Guesses;
use super::clusters::{Layout, MIN_LANE};
use super::levels::Storeys;
use super::spacing::{EDGE_OVERLAP, Squeeze};
use super::stretches::{Arm, Graph};
use crate::geometry::Point;

/// How far beyond the end of its street a car may reach as it turns round.
const TURNING_ROOM: f64 = 2.0;
/// Pieces this near a crossing belong to its bridge.
const BRIDGE_REACH: f64 = 40.0;

/// A winding road has many short pieces, so several share a box in the search.
const PIECES_PER_BOX: usize = 12;

/// A straight piece of a stretch.
#[derive(Clone, Copy)]
struct Piece {
    stretch: usize,
    nodes: [u32; 2],
    ends: [Point; 2],
    /// The distance of its start along the stretch.
    along: f64,
}

/// Two pieces that come close, with the point of each that is nearest to the other.
pub(super) struct Brush {
    pieces: [Piece; 2],
    points: [Point; 2],
    crossing: bool,
}

/// Parts the streets, and returns those that lie side by side.
pub(super) fn part(
    mut brushes: Vec<Brush>,
    graph: &Graph,
    layout: &mut Layout,
    storeys: &mut Storeys,
    guesses: &mut Guesses,
) -> Vec<Squeeze> {
    // The second piece is the one to change its level, so the first has its own by then.
    brushes.sort_by_key(|brush| brush.pieces.map(|piece| (piece.stretch, piece.nodes)));
    for brush in &brushes {
        for side in 0..2 {
            guesses.shortened_dead_ends += usize::from(stop_short(graph, layout, brush, side));
        }
    }
    brushes.retain(|brush| outside_junctions(graph, layout, brush));
    let mut crossings = FxHashMap::<_, Vec<Point>>::default();
    for brush in brushes.iter().filter(|brush| brush.crossing) {
        let known = crossings.entry(brush.pieces.map(|piece| piece.stretch)).or_default();
        if known.iter().all(|known| known.distance(brush.points[0]) > 1.0) {
            known.push(brush.points[0]);
            guesses.bridges += 1;
        }
    }
    let mut squeezes = Vec::new();
    for brush in &brushes {
        let stretches = brush.pieces.map(|piece| piece.stretch);
        let mut near = crossings.get(&stretches).into_iter().flatten();
        if near.any(|crossing| crossing.distance(brush.points[0]) < BRIDGE_REACH) {
            storeys.part(brush.pieces[1].stretch, brush.pieces[1].nodes, brush.pieces[0].nodes);
            continue;
        }
        let lacking = width(graph, brush.pieces) - EDGE_OVERLAP - brush.points[0].distance(brush.points[1]);
        if brush.side_by_side() {
            squeezes
                .push(Squeeze { sides: [0, 1].map(|side| (stretches[side], brush.bearing(side).signum())), lacking });
        }
    }
    squeezes
}

/// The distance between the middle lines of two streets whose edges touch.
fn width(graph: &Graph, pieces: [Piece; 2]) -> f64 {
    pieces.iter().map(|piece| graph.stretches[piece.stretch].profile.half_width()).sum()
}

/// Every place where streets on one level come close.
pub(super) fn find(graph: &Graph, storeys: &Storeys) -> Vec<Brush> {
    let mut pieces = Vec::new();
    for (index, stretch) in graph.stretches.iter().enumerate() {
        let (mut along, margin) = (0.0, stretch.profile.half_width() + TURNING_ROOM / 2.0);
        for &nodes in stretch.nodes.array_windows() {
            let ends @ [a, b] = nodes.map(|node| graph.sketch.nodes[node as usize].position);
            let low = [a.x.min(b.x), a.y.min(b.y)].map(|at| (at - margin) as f32);
            let high = [a.x.max(b.x), a.y.max(b.y)].map(|at| (at + margin) as f32);
            pieces.push((Piece { stretch: index, nodes, ends, along }, AABB::from_corners(low, high)));
            along += a.distance(b);
        }
    }
    let groups = pieces.chunk_by(|a, b| a.0.stretch == b.0.stretch).flat_map(|stretch| stretch.chunks(PIECES_PER_BOX));
    let boxes = groups.map(|group| {
        let all = group.iter().fold(group[0].1, |all, piece| all.merged(&piece.1));
        GeomWithData::new(Rectangle::from_aabb(all), group)
    });
    let tree = RTree::bulk_load(boxes.collect());
    let groups =
        tree.intersection_candidates_with_other_tree(&tree).filter(|(a, b)| a.data[0].0.stretch < b.data[0].0.stretch);
    let pairs = groups.flat_map(|(ours, theirs)| {
        let near = ours.data.iter().filter(|a| a.1.intersects(&theirs.envelope()));
        near.flat_map(|a| theirs.data.iter().filter(|b| a.1.intersects(&b.1)).map(|b| [a.0, b.0]))
    });
    let brush = |pieces @ [a, b]: [Piece; 2]| {
        if a.nodes.iter().any(|node| b.nodes.contains(node)) {
            return None;
        }
        let (points, crossing) = nearest_points(a.ends, b.ends);
        let close = points[0].distance(points[1]) < width(graph, pieces) + TURNING_ROOM;
        (close && storeys.level(a.nodes) == storeys.level(b.nodes)).then_some(Brush { pieces, points, crossing })
    };
    pairs.filter_map(brush).collect()
}

/// The point of each segment that is nearest to the other, and whether they cross there.
fn nearest_points([a, b]: [Point; 2], [c, d]: [Point; 2]) -> ([Point; 2], bool) {
    let [ours, theirs] = [d - c, b - a].map(|other| (c - a).cross(other) / (b - a).cross(d - c));
    if (0.0..=1.0).contains(&ours) && (0.0..=1.0).contains(&theirs) {
        return ([a.towards(b, ours); 2], true);
    }
    let pairs = [[a, a.nearest_on(c, d)], [b, b.nearest_on(c, d)], [c.nearest_on(a, b), c], [d.nearest_on(a, b), d]];
    let square = |[p, q]: [Point; 2]| (p - q).dot(p - q);
    (pairs.into_iter().fold(pairs[0], |best, pair| if square(pair) < square(best) { pair } else { best }), false)
}

impl Brush {
    /// The two arms of one side's stretch, each with its distance from that side's point.
    fn arms(&self, graph: &Graph, side: usize) -> [(Arm, f64); 2] {
        let (piece, arm) = (self.pieces[side], Arm { stretch: self.pieces[side].stretch, end: 0 });
        let along = piece.along + piece.ends[0].distance(self.points[side]);
        [(arm, along), (arm.opposite(), graph.path(arm).length() - along)]
    }

    fn direction(&self, side: usize) -> Point {
        (self.pieces[side].ends[1] - self.pieces[side].ends[0]).unit()
    }

    /// The sine of the angle to the left at which one side sees the other.
    fn bearing(&self, side: usize) -> f64 {
        self.direction(side).cross((self.points[1 - side] - self.points[side]).unit())
    }

    fn side_by_side(&self) -> bool {
        !self.crossing && self.direction(0).dot(self.direction(1)).abs() > 0.5 && self.bearing(0).abs() > 0.5
    }

    fn shares_a_junction(&self, graph: &Graph, layout: &Layout) -> bool {
        let [ours, theirs] = [0, 1].map(|side| self.arms(graph, side).map(|(arm, _)| layout.junction(graph, arm)));
        ours.iter().any(|junction| theirs.contains(junction))
    }
}

/// Ends the lanes of a dead end where cars that turn round are clear of the other street.
fn stop_short(graph: &Graph, layout: &mut Layout, brush: &Brush, side: usize) -> bool {
    let (other, room) = (brush.pieces[1 - side], width(graph, brush.pieces) + TURNING_ROOM);
    let dead_end =
        |&(arm, distance): &(Arm, f64)| distance < room && layout.arms(graph, layout.junction(graph, arm)).count() == 1;
    let Some((arm, _)) = brush.arms(graph, side).into_iter().find(dead_end) else { return false };
    let (path, setbacks) = (graph.path(arm), &mut layout.setbacks[arm.stretch]);
    let limit = (path.length() - setbacks[1 - arm.end] - MIN_LANE).min(3.0 * room);
    let clear = |along: f64| path.at(along).distance(path.at(along).nearest_on(other.ends[0], other.ends[1])) >= room;
    let steps = (0..).map(|step| setbacks[arm.end] + f64::from(step) * 0.5).take_while(|&along| along <= limit);
    let found = steps.into_iter().find(|&along| clear(along)).filter(|&along| along > setbacks[arm.end]);
    found.map(|along| setbacks[arm.end] = along).is_some()
}

/// Whether no junction keeps the cars at a brush apart already.
fn outside_junctions(graph: &Graph, layout: &Layout, brush: &Brush) -> bool {
    let shared = brush.shares_a_junction(graph, layout);
    (0..2).flat_map(|side| brush.arms(graph, side)).all(|(arm, distance)| {
        let in_junction = layout.inner[arm.stretch] || distance < layout.setbacks[arm.stretch][arm.end];
        let turning_place = || layout.arms(graph, layout.junction(graph, arm)).count() == 1 && !brush.side_by_side();
        !(in_junction && (shared || turning_place()))
    })
}
