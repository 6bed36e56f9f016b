//! Ranks the stages by nested dissection: the few roads that cut the map in two rank highest, and
//! so on within each part. The cuts come from inertial flow (Schild and Sommer, 2015).

use simbraid_roads::{Network, Point, Stage};

use super::graph::{Graph, grouped};

/// A part with no more junctions than this is simply halved.
const SMALL: usize = 12;
/// A part with more is worth a thread.
const LARGE: usize = 400;
const DIRECTIONS: [Point; 4] =
    [Point::new(1.0, 0.0), Point::new(0.0, 1.0), Point::new(1.0, 1.0), Point::new(1.0, -1.0)];
const UNSEEN: u32 = u32::MAX;

/// Some junctions, and the stages between them with the numbers of their ends.
#[derive(Default)]
struct Part {
    junctions: Vec<Point>,
    stages: Vec<([u32; 2], u32)>,
}

/// Every stage, from the lowest rank to the highest.
pub(super) fn order(network: &Network, graph: &Graph) -> Vec<u32> {
    let mut used = vec![false; graph.len()];
    graph.all_steps().for_each(|(from, step)| (used[from as usize], used[step.to as usize]) = (true, true));
    let (used, mut order): (Vec<_>, Vec<_>) = (0..graph.len() as u32).partition(|&stage| used[stage as usize]);
    let with_ends = |stage| {
        let road = &network[network.road_of(Stage(stage))];
        ([road.from.0, road.to.0], stage)
    };
    let mut stages: Vec<_> = used.into_iter().map(with_ends).collect();
    stages.sort_unstable_by_key(|&(ends, stage)| (street(ends), stage));
    let junctions = network.junctions().iter().map(|junction| junction.position).collect();
    let unused = order.len();
    order.resize(graph.len(), 0);
    Part { junctions, stages }.rank(&mut order[unused..]);
    order
}

fn street([from, to]: [u32; 2]) -> [u32; 2] {
    [from.min(to), from.max(to)]
}

impl Part {
    fn rank(self, order: &mut [u32]) {
        if self.junctions.len() <= 2 || self.stages.len() <= 2 {
            return order.iter_mut().zip(self.stages).for_each(|(place, stage)| *place = stage.1);
        }
        let far = self.cut();
        let mut parts = [Self::default(), Self::default()];
        let renumber = |(&position, &far): (&Point, &bool)| {
            parts[usize::from(far)].junctions.push(position);
            parts[usize::from(far)].junctions.len() as u32 - 1
        };
        let numbers: Vec<_> = self.junctions.iter().zip(&far).map(renumber).collect();
        // With the roads that cross one way ranked together, many shortcuts have no way along them.
        let mut crossing = [Vec::new(), Vec::new()];
        for (ends, stage) in self.stages {
            match ends.map(|end| usize::from(far[end as usize])) {
                [from, to] if from == to => parts[from].stages.push((ends.map(|end| numbers[end as usize]), stage)),
                [from, _] => crossing[from].push(stage),
            }
        }
        let [near, far] = parts;
        let (near_order, rest) = order.split_at_mut(near.stages.len());
        let (far_order, top) = rest.split_at_mut(far.stages.len());
        top.copy_from_slice(&crossing.concat());
        if numbers.len() > LARGE {
            rayon::join(|| near.rank(near_order), || far.rank(far_order));
        } else {
            near.rank(near_order);
            far.rank(far_order);
        }
    }

    /// Whether each junction lies beyond a small cut that leaves at least a quarter on either side.
    fn cut(&self) -> Vec<bool> {
        let count = self.junctions.len();
        let along = |direction: Point| {
            let mut junctions: Vec<_> = (0..count as u32).collect();
            let place = |&junction: &u32| self.junctions[junction as usize].dot(direction);
            let compare = |a: &u32, b: &u32| place(a).total_cmp(&place(b)).then(a.cmp(b));
            if count <= SMALL {
                junctions.sort_unstable_by(compare);
            } else {
                let rest = junctions.select_nth_unstable_by(count / 4, compare).2;
                rest.select_nth_unstable_by(rest.len() - count / 4, compare);
            }
            junctions
        };
        if count <= SMALL {
            let halved = |direction| {
                let mut far = vec![false; count];
                along(direction)[count / 2..].iter().for_each(|&junction| far[junction as usize] = true);
                far
            };
            let crossing = |far: &Vec<bool>| {
                self.stages.iter().filter(|([from, to], _)| far[*from as usize] != far[*to as usize]).count()
            };
            return DIRECTIONS.into_iter().map(halved).min_by_key(crossing).unwrap_or_default();
        }
        let mut flow = Flow::new(self);
        let (mut least, mut far) = (f64::INFINITY, Vec::new());
        for direction in DIRECTIONS {
            let junctions = along(direction);
            let Some(size) = flow.fill(&junctions[..count / 4], &junctions[count - count / 4..], least) else {
                continue;
            };
            let beyond = flow.distances.iter().filter(|&&distance| distance != UNSEEN).count();
            // An uneven cut counts as a larger one.
            let score = f64::from(size) * (count * count) as f64 / (4 * beyond * (count - beyond)) as f64;
            if score < least {
                (least, far) = (score, flow.distances.iter().map(|&distance| distance != UNSEEN).collect());
            }
        }
        far
    }
}

/// A flow through the streets of a part, each of which carries one unit for each of its stages.
struct Flow {
    starts: Vec<u32>,
    /// From each junction: the next, and the way there. Ways `2n` and `2n + 1` are one street's.
    exits: Vec<[u32; 2]>,
    capacities: Vec<u32>,
    room: Vec<u32>,
    /// From each junction to a sink, along ways that have room.
    distances: Vec<u32>,
}

impl Flow {
    fn new(part: &Part) -> Self {
        let streets: Vec<_> = part.stages.chunk_by(|a, b| street(a.0) == street(b.0)).collect();
        let exits = streets.iter().zip(0..).flat_map(|(stages, number)| {
            let [from, to] = stages[0].0;
            [(from, [to, 2 * number]), (to, [from, 2 * number + 1])]
        });
        let (starts, exits) = grouped(part.junctions.len(), exits);
        let capacities = streets.iter().flat_map(|stages| [stages.len() as u32; 2]).collect();
        Self { starts, exits, capacities, room: Vec::new(), distances: vec![UNSEEN; part.junctions.len()] }
    }

    /// The greatest flow, by Dinic's method, unless it reaches `limit`.
    fn fill(&mut self, sources: &[u32], sinks: &[u32], limit: f64) -> Option<u32> {
        self.room.clone_from(&self.capacities);
        let (mut total, mut queue, mut untried, mut path) = (0, Vec::new(), Vec::new(), Vec::new());
        let mut is_source = vec![false; self.distances.len()];
        sources.iter().for_each(|&source| is_source[source as usize] = true);
        while f64::from(total) < limit {
            self.measure(sinks, &is_source, &mut queue);
            untried.clone_from(&self.starts);
            let before = total;
            for &source in sources {
                while self.distances[source as usize] != UNSEEN && self.find_path(source, &mut untried, &mut path) {
                    let amount = path.iter().map(|&[_, way]| self.room[way as usize]).min().unwrap_or(1);
                    for &[_, way] in &path {
                        self.room[way as usize] -= amount;
                        self.room[way as usize ^ 1] += amount;
                    }
                    total += amount;
                }
            }
            if total == before {
                return Some(total);
            }
        }
        None
    }

    fn measure(&mut self, sinks: &[u32], is_source: &[bool], queue: &mut Vec<u32>) {
        self.distances.fill(UNSEEN);
        sinks.iter().for_each(|&sink| self.distances[sink as usize] = 0);
        sinks.clone_into(queue);
        let mut done = 0;
        while let Some(&at) = queue.get(done) {
            let at = at as usize;
            for &[next, way] in &self.exits[self.starts[at] as usize..self.starts[at + 1] as usize] {
                if self.distances[next as usize] == UNSEEN && self.room[way as usize ^ 1] > 0 {
                    self.distances[next as usize] = self.distances[at] + 1;
                    queue.extend((!is_source[next as usize]).then_some(next));
                }
            }
            done += 1;
        }
    }

    /// Looks for ways with room that lead ever nearer to a sink, and lists each after its start.
    fn find_path(&self, source: u32, untried: &mut [u32], path: &mut Vec<[u32; 2]>) -> bool {
        path.clear();
        let mut at = source as usize;
        while self.distances[at] != 0 {
            if untried[at] == self.starts[at + 1] {
                let Some([before, _]) = path.pop() else { return false };
                at = before as usize;
                untried[at] += 1;
                continue;
            }
            let [next, way] = self.exits[untried[at] as usize];
            if self.room[way as usize] > 0 && self.distances[next as usize] < self.distances[at] {
                path.push([at as u32, way]);
                at = next as usize;
            } else {
                untried[at] += 1;
            }
        }
        true
    }
}
