//! The nodes in the order of their places, so that those around a sender lie in a few runs of slots.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use simbraid_engine::Time;
use simbraid_roads::Point;

/// A node at a time, and how it goes on.
#[derive(Clone, Copy)]
pub(crate) struct Mover {
    pub node: u32,
    pub position: Point,
    pub velocity: Point,
}

/// The plane is cut into strips from west to east, and each strip is sorted by `x`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Field {
    /// The time of the positions.
    epoch: Time,
    strip_height: f64,
    fastest: f64,
    /// Each strip that has nodes, with its slots.
    strips: Vec<(i64, Range<u32>)>,
    /// The node in each slot.
    pub nodes: Vec<u32>,
    x: Vec<f64>,
    y: Vec<f64>,
    east: Vec<f64>,
    north: Vec<f64>,
}

impl Field {
    /// `reach` is the usual radius of a search.
    pub fn new(movers: impl Iterator<Item = Mover>, now: Time, reach: f64) -> Self {
        let strip_height = reach / 4.0;
        let mut sorted: Vec<_> = movers.map(|mover| (strip(mover.position.y, strip_height), mover)).collect();
        sorted.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.position.x.total_cmp(&b.1.position.x)));
        let mut strips: Vec<(i64, Range<u32>)> = Vec::new();
        for members in sorted.chunk_by(|a, b| a.0 == b.0) {
            let start = strips.last().map_or(0, |last| last.1.end);
            strips.push((members[0].0, start..start + members.len() as u32));
        }
        let column = |value: fn(&Mover) -> f64| sorted.iter().map(|(_, mover)| value(mover)).collect();
        Self {
            epoch: now,
            strip_height,
            fastest: sorted.iter().map(|(_, mover)| mover.velocity.dot(mover.velocity)).fold(0.0, f64::max).sqrt(),
            strips,
            nodes: sorted.iter().map(|(_, mover)| mover.node).collect(),
            x: column(|mover| mover.position.x),
            y: column(|mover| mover.position.y),
            east: column(|mover| mover.velocity.x),
            north: column(|mover| mover.velocity.y),
        }
    }

    /// Whether its nodes have moved so far that it is worth sorting them again.
    pub fn is_stale(&self, now: Time) -> bool {
        self.fastest * (now - self.epoch).seconds() > self.strip_height
    }

    pub fn position(&self, slot: usize, now: Time) -> Point {
        let elapsed = (now - self.epoch).seconds();
        Point::new(self.x[slot] + self.east[slot] * elapsed, self.y[slot] + self.north[slot] * elapsed)
    }

    /// Gives runs of slots that hold all within `reach` of `centre`, and the square of each one's distance.
    pub fn around(&self, centre: Point, reach: f64, now: Time, runs: &mut Vec<Range<u32>>, squares: &mut Vec<f64>) {
        runs.clear();
        squares.clear();
        let elapsed = (now - self.epoch).seconds();
        let reach = reach + self.fastest * elapsed;
        let [first, last] = [centre.y - reach, centre.y + reach].map(|y| strip(y, self.strip_height));
        let strips = &self.strips[self.strips.partition_point(|strip| strip.0 < first)..];
        for (number, slots) in strips.iter().take_while(|strip| strip.0 <= last) {
            let south = *number as f64 * self.strip_height;
            let aside = (south - centre.y).max(centre.y - south - self.strip_height).max(0.0);
            let half = (reach * reach - aside * aside).max(0.0).sqrt();
            let xs = &self.x[slots.start as usize..slots.end as usize];
            let ends = [xs.partition_point(|&x| x < centre.x - half), xs.partition_point(|&x| x <= centre.x + half)];
            let [start, end] = ends.map(|place| slots.start as usize + place);
            let offsets = |at: f64| move |(position, speed): (&f64, &f64)| position + speed * elapsed - at;
            let east = self.x[start..end].iter().zip(&self.east[start..end]).map(offsets(centre.x));
            let north = self.y[start..end].iter().zip(&self.north[start..end]).map(offsets(centre.y));
            squares.extend(east.zip(north).map(|(east, north)| east * east + north * north));
            runs.push(start as u32..end as u32);
        }
    }
}

fn strip(y: f64, height: f64) -> i64 {
    (y / height).floor() as i64
}

/// Each run's slots, and their places in a list that has a value for every slot of the runs.
pub(crate) fn placed(runs: &[Range<u32>]) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    runs.iter().scan(0, |next, run| {
        let first = std::mem::replace(next, *next + run.len());
        Some((run.start as usize..run.end as usize, first..*next))
    })
}

/// The slots of runs, one by one.
pub(crate) fn slots(runs: &[Range<u32>]) -> impl Iterator<Item = usize> {
    runs.iter().flat_map(|run| run.start as usize..run.end as usize)
}

#[cfg(test)]
mod tests {
    use simbraid_engine::{RandomKey, Span};

    use super::*;

    #[test]
    fn it_finds_every_moving_node_that_a_search_of_all_finds() {
        let mut random = RandomKey::new(3).stream();
        let mut point = |size: f64| Point::new(random.uniform() - 0.5, random.uniform() - 0.5) * size;
        let movers: Vec<Mover> =
            (0..500).map(|node| Mover { node, position: point(2000.0), velocity: point(60.0) }).collect();
        let (field, mut runs, mut squares) =
            (Field::new(movers.iter().copied(), Time::ZERO, 200.0), Vec::new(), Vec::new());
        for seconds in 0..20 {
            let (centre, reach) = (point(2500.0), 50.0 * f64::from(seconds));
            field.around(
                centre,
                reach,
                Time::ZERO + Span::from_seconds(seconds.into()).unwrap(),
                &mut runs,
                &mut squares,
            );
            let near = slots(&runs).zip(&squares).filter(|(_, square)| square.sqrt() <= reach);
            let mut found: Vec<u32> = near.map(|(slot, _)| field.nodes[slot]).collect();
            found.sort_unstable();
            let is_near = |mover: &&Mover| (mover.position + mover.velocity * seconds.into()).distance(centre) <= reach;
            assert_eq!(found, movers.iter().filter(is_near).map(|mover| mover.node).collect::<Vec<_>>());
        }
    }
}
