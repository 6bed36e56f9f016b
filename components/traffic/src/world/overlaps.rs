//! Counts cars that overlap. It looks only at where the cars are, never at the passages, conflicts
//! and safe speeds that are meant to keep them apart.

use simbraid_roads::{JunctionId, Network};

use super::lanes::Queue;
use super::poses::{Body, Location};

/// A car this near a junction is compared with those inside it.
const NEAR: f32 = 1.5;

/// A car in or next to a junction.
#[derive(Clone, Copy)]
struct Presence {
    junction: JunctionId,
    /// Whether it reaches into the junction.
    inside: bool,
    queue: u32,
    car: u32,
}

/// Memory that one count leaves to the next.
#[derive(Default)]
pub(super) struct OverlapCounter {
    present: Vec<Presence>,
    /// For each junction, how many cars are present and whether any is inside. Blank between counts.
    crowds: Vec<(u32, bool)>,
    crowded: Vec<Presence>,
    bodies: Vec<(bool, Body)>,
}

impl OverlapCounter {
    /// The pairs that overlap along a lane, or as rectangles in a junction.
    pub(super) fn count(&mut self, network: &Network, queues: &[Queue]) -> u64 {
        self.present.clear();
        let on_lanes: u64 = (0..).zip(queues).map(|(index, queue)| self.count_on_lane(network, index, queue)).sum();
        self.find_crowded(network);
        let in_junctions = self.crowded.chunk_by(|a, b| a.junction == b.junction).map(|group| {
            self.bodies.clear();
            self.bodies.extend(group.iter().map(|presence| {
                let queue = &queues[presence.queue as usize];
                (presence.inside, Location::of(queue.lane, &queue.cars[presence.car as usize]).body(network))
            }));
            overlapping_pairs(&self.bodies)
        });
        on_lanes + in_junctions.sum::<u64>()
    }

    /// Counts along one lane, and notes its cars at junctions.
    fn count_on_lane(&mut self, network: &Network, index: u32, queue: &Queue) -> u64 {
        let lane = &network[queue.lane];
        let (mut count, mut leader_rear) = (0, f32::INFINITY);
        for (number, car) in (0..).zip(&queue.cars) {
            let (past_end, before_start) = (car.position > lane.length, car.rear() < 0.0);
            count += u64::from(!past_end && !before_start && car.position > leader_rear);
            leader_rear = if past_end { f32::INFINITY } else { car.rear() };
            let mut note =
                |junction, inside| self.present.push(Presence { junction, inside, queue: index, car: number });
            if car.position > lane.length - NEAR {
                note(lane.junction, past_end);
            } else if car.rear() < NEAR {
                note(network[lane.road].from, before_start);
            }
        }
        count
    }

    /// Lists, by junction, the cars of junctions that have several and at least one inside.
    fn find_crowded(&mut self, network: &Network) {
        self.crowds.resize(network.junctions().len(), (0, false));
        for presence in &self.present {
            let crowd = &mut self.crowds[presence.junction.index()];
            *crowd = (crowd.0 + 1, crowd.1 || presence.inside);
        }
        self.crowded.clear();
        self.crowded.extend(self.present.iter().filter(|at| matches!(self.crowds[at.junction.index()], (2.., true))));
        self.crowded.sort_unstable_by_key(|presence| presence.junction);
        self.present.iter().for_each(|presence| self.crowds[presence.junction.index()] = (0, false));
    }
}

fn overlapping_pairs(bodies: &[(bool, Body)]) -> u64 {
    let with_earlier = |(index, (inside, body)): (usize, &(bool, Body))| {
        let earlier = bodies[..index].iter();
        earlier.filter(|other| (*inside || other.0) && body.overlaps(&other.1)).count() as u64
    };
    bodies.iter().enumerate().map(with_earlier).sum()
}

#[cfg(test)]
mod tests {
    use simbraid_engine::RandomKey;
    use simbraid_roads::{LaneId, LinkId, Node, Point, Profile, Sketch, Street, Turn};

    use super::super::fleet::Slot;
    use super::super::lanes::Car;
    use super::*;

    /// Two one-way streets that cross at the origin.
    fn crossing() -> Network {
        let points = [(-100.0, 0.0), (100.0, 0.0), (0.0, -100.0), (0.0, 100.0), (0.0, 0.0)];
        let nodes = points.map(|(x, y)| Node { position: Point::new(x, y), ..Node::default() });
        let streets = [0, 2].map(|id| Street::new(id.into(), vec![id, 4, id + 1], Profile::new("", 1, [1, 0], 9.0)));
        Network::build(&Sketch { nodes: nodes.into(), streets: streets.into(), ..Sketch::default() }).unwrap().0
    }

    fn queue(lane: LaneId, link: LinkId, positions: &[f32]) -> Queue {
        let mut car = Car::new(Slot::default(), RandomKey::new(0));
        (car.links[0], car.passages) = (link, 1);
        let cars = positions.iter().map(|&position| Car { position, ..car });
        Queue { lane, cars: cars.collect(), merging: None }
    }

    #[test]
    fn cars_placed_on_top_of_each_other_are_counted() {
        let network = crossing();
        let straight: Vec<_> = (0..).map(LinkId).zip(network.links()).filter(|l| l.1.turn == Turn::Straight).collect();
        let count = |queues: &[Queue]| OverlapCounter::default().count(&network, queues);

        let (id, link) = straight[0];
        assert_eq!(count(&[queue(link.from, id, &[50.0, 45.1, 40.0])]), 1);

        // One car is centred on the origin. The other touches it from 2.5 + 0.9 m before there.
        let centred = |index: usize, short: f32| {
            let (id, link) = straight[index];
            queue(link.from, id, &[network[link.from].length + link.length / 2.0 + 2.5 - short])
        };
        assert_eq!([3.3, 3.5].map(|short| count(&[centred(0, 0.0), centred(1, short)])), [1, 0]);
    }
}
