//! Slows the cars that meet on a two-way street with one lane.

use simbraid_roads::Network;

use super::lanes::{Lanes, Queue};
use crate::driver::{Driver, MIN_GAP};

/// Cars squeeze past each other at this speed. Two queues that do so carry about as many cars as one lane.
const SQUEEZING: f32 = 3.0;

/// Caps the coming step's speed of each car that has another coming towards it.
pub(super) fn slow_for_oncoming(lanes: &mut Lanes, network: &Network, driver: Driver) {
    for &street in network.narrow_streets() {
        if let Some([first, second]) = lanes.both_occupied(street) {
            slow(first, second, network, driver);
            slow(second, first, network, driver);
        }
    }
}

fn slow(ours: &mut Queue, theirs: &Queue, network: &Network, driver: Driver) {
    let (length, their_length) = (network[ours.lane].length, network[theirs.lane].length);
    let along_ours = |position: f32| length * (1.0 - position / their_length);
    for car in ours.cars.iter_mut().filter(|car| car.position <= length) {
        let passed = theirs.cars.partition_point(|other| along_ours(other.rear()) + MIN_GAP < car.rear());
        if let Some(next) = theirs.cars.get(passed) {
            // They meet half-way.
            let distance = (along_ours(next.position) - car.position) / 2.0;
            car.cap = driver.slow_to(SQUEEZING, distance).max(driver.braked(car.speed));
        }
    }
}
