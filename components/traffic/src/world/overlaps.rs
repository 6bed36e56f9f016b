//! Counts cars that overlap. It looks only at where the cars are, never at the passages, conflicts
//! and safe speeds that are meant to keep them apart.

use simbraid_roads::{JunctionId, Network};

use super::lanes::Queue;
use super::poses::{Body, Location};

/// A car this near a junction is compared with those inside it.
const NEAR: f32 = 1.5;

/// Memory that one count leaves to the next.
#[derive(Default)]
pub(super) struct OverlapCounter {
    /// Cars in or next to a junction, and whether they reach into it.
    present: Vec<(JunctionId, bool, Location)>,
    bodies: Vec<(bool, Body)>,
}

impl OverlapCounter {
    /// The pairs that overlap along a lane, or as rectangles in a junction.
    pub(super) fn count(&mut self, network: &Network, queues: &[Queue]) -> u64 {
        let mut count = 0;
        self.present.clear();
        for queue in queues {
            let lane = &network[queue.lane];
            let mut leader_rear = f32::INFINITY;
            for car in &queue.cars {
                let on_lane = car.position <= lane.length && car.rear() >= 0.0;
                count += u64::from(on_lane && car.position > leader_rear);
                leader_rear = if car.position <= lane.length { car.rear() } else { f32::INFINITY };
                let location = || Location::of(queue.lane, car);
                if car.position > lane.length - NEAR {
                    self.present.push((lane.junction, car.position > lane.length, location()));
                } else if car.rear() < NEAR {
                    self.present.push((network[lane.road].from, car.rear() < 0.0, location()));
                }
            }
        }
        self.present.sort_unstable_by_key(|entry| entry.0);
        for group in self.present.chunk_by(|a, b| a.0 == b.0) {
            if group.len() > 1 && group.iter().any(|entry| entry.1) {
                self.bodies.clear();
                self.bodies.extend(group.iter().map(|entry| (entry.1, entry.2.body(network))));
                count += overlapping_pairs(&self.bodies);
            }
        }
        count
    }
}

fn overlapping_pairs(bodies: &[(bool, Body)]) -> u64 {
    let with_earlier = |(index, (inside, body)): (usize, &(bool, Body))| {
        let earlier = bodies[..index].iter();
        earlier.filter(|other| (*inside || other.0) && body.overlaps(&other.1)).count() as u64
    };
    bodies.iter().enumerate().map(with_earlier).sum()
}
