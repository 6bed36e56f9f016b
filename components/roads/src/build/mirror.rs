//! Left-hand traffic is right-hand traffic in a mirror, so the builder need know only one.

use crate::geometry::{Path, Point};
use crate::network::Network;
use crate::rules::{Side, Turn};
use crate::sketch::Sketch;

fn point(point: Point) -> Point {
    Point::new(-point.x, point.y)
}

fn path(path: &Path) -> Path {
    Path::new(path.points().map(point))
}

/// The mirror image of a sketch that keeps left.
pub(super) fn sketch(sketch: &Sketch) -> Sketch {
    let mut image = Sketch { side: Side::Right, ..sketch.clone() };
    image.nodes.iter_mut().for_each(|node| node.position = point(node.position));
    for arrows in image.streets.iter_mut().flat_map(|street| &mut street.arrows).flatten() {
        *arrows = arrows.mirrored();
    }
    image
}

/// Turns a network that keeps right into its mirror image.
pub(super) fn network(network: &mut Network) {
    network.side = Side::Left;
    network.lane_paths.iter_mut().for_each(|lane| *lane = path(lane));
    network.junctions.iter_mut().for_each(|junction| junction.position = point(junction.position));
    network.link_paths.iter_mut().filter_map(|link| link.get_mut()).for_each(|link| *link = path(link));
    for link in &mut network.links {
        link.turn = match link.turn {
            Turn::Left => Turn::Right,
            Turn::Right => Turn::Left,
            other => other,
        };
    }
}
