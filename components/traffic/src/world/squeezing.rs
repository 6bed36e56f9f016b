//! Slows the cars that meet on a two-way street with one lane.

use simbraid_roads::LaneId;

use super::World;
use crate::extremes::least;

/// Cars squeeze past each other at this speed. Two queues that do so carry about as many cars as one lane.
const SQUEEZING: f32 = 3.0;

impl World {
    /// Caps the coming step's speed of each car that has another coming towards it.
    pub(super) fn slow_for_oncoming(&mut self) {
        for index in 0..self.scene.network.narrow_streets().len() {
            let [first, second] = self.scene.network.narrow_streets()[index];
            if self.scene.snapshot.tail(first).is_some() && self.scene.snapshot.tail(second).is_some() {
                self.slow(first, second);
                self.slow(second, first);
            }
        }
    }

    fn slow(&mut self, ours: LaneId, theirs: LaneId) {
        let [length, their_length] = [ours, theirs].map(|lane| self.scene.network[lane].length);
        let along_ours = |position: f32| length * (1.0 - position / their_length);
        let (region, indices) = self.on_lane(ours);
        for index in indices {
            let (car, oncoming) = (&self.regions[region].cars[index], self.cars_on(theirs));
            let driver = &self.scene.drivers[usize::from(car.kind.0)];
            let passed = oncoming.partition_point(|other| along_ours(other.rear()) + driver.min_gap < car.rear());
            if let Some(next) = oncoming.get(passed).filter(|_| car.position <= length) {
                // They meet half-way.
                let distance = (along_ours(next.position) - car.position) / 2.0;
                let cap = driver.slow_to(SQUEEZING, distance).max(driver.braked(car.speed));
                self.regions[region].cars[index].cap = least(car.cap, cap);
            }
        }
    }
}
