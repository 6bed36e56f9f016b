//! Finds a vehicle's car between steps, on the network or off it.

use std::ops::Range;

use simbraid_roads::LaneId;

use super::World;
use super::car::{Car, Status};
use super::fleet::Slot;

/// Where a car is kept. It holds until the next step, or until a queue loses a vehicle.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Spot {
    /// On the network: its region, and its index there.
    Lane(usize, usize),
    /// Waiting to enter it: its region, its queue, and its index in that.
    Queue(usize, LaneId, usize),
    Parked(Slot),
}

impl World {
    /// The region of a lane, and the indices of its cars there.
    pub(super) fn on_lane(&self, lane: LaneId) -> (usize, Range<usize>) {
        let region = self.scene.view().region_of(lane);
        let cars = &self.regions[region].cars;
        let start = cars.partition_point(|car| car.lane < lane);
        (region, start..start + cars[start..].iter().take_while(|car| car.lane == lane).count())
    }

    pub(super) fn cars_on(&self, lane: LaneId) -> &[Car] {
        let (region, indices) = self.on_lane(lane);
        &self.regions[region].cars[indices]
    }

    /// The cars that are `wanted`, in the order of their vehicles' keys. This looks at every one.
    pub(super) fn spots(&self, wanted: impl Fn(&Car) -> bool) -> Vec<Spot> {
        assert!(self.has_all_cars(), "the cars were not gathered");
        let mut spots = Vec::new();
        let is_wanted = |(_, car): &(usize, &Car)| car.status != Status::External && wanted(car);
        for (number, region) in self.regions.iter().enumerate() {
            spots.extend(region.cars.iter().enumerate().filter(is_wanted).map(|car| Spot::Lane(number, car.0)));
            for (&queue, waiting) in &region.waiting {
                let cars = waiting.iter().map(|departure| &departure.car).enumerate();
                spots.extend(cars.filter(is_wanted).map(|car| Spot::Queue(number, queue, car.0)));
            }
        }
        spots.extend(self.ledger.parked.values().filter(|car| wanted(car)).map(|car| Spot::Parked(car.slot)));
        spots.sort_by_cached_key(|&spot| self.scene.fleet[self.car(spot).slot].key);
        spots
    }

    pub(super) fn car(&self, spot: Spot) -> &Car {
        match spot {
            Spot::Lane(region, index) => &self.regions[region].cars[index],
            Spot::Queue(region, queue, index) => &self.regions[region].waiting[&queue][index].car,
            Spot::Parked(slot) => &self.ledger.parked[&slot],
        }
    }

    pub(super) fn car_mut(&mut self, spot: Spot) -> &mut Car {
        match spot {
            Spot::Lane(region, index) => &mut self.regions[region].cars[index],
            Spot::Queue(region, queue, index) => &mut self.regions[region].waiting.entry(queue).or_default()[index].car,
            Spot::Parked(slot) => self.ledger.parked.get_mut(&slot).expect("a spot holds its car"),
        }
    }

    /// Lets a driver plan anew, since its route or the roads have changed.
    pub(super) fn replan(&mut self, spot: Spot) {
        match spot {
            Spot::Lane(region, index) => self.scene.view().plan(&mut self.regions[region].cars[index]),
            Spot::Queue(region, queue, index) => {
                self.regions[region].waiting.entry(queue).or_default()[index].lanes = 0
            }
            Spot::Parked(_) => {}
        }
    }
}
