//! Picks the links that take a car along its route, and notes what the lanes beside it have to offer.

use simbraid_roads::{LaneId, VehicleClass};

use super::View;
use super::car::{Car, End, PLANNED, Prospect};
use super::fleet::Vehicle;
use super::outlook::{FORBIDDEN, Outlook};
use super::roadway::Track;
use crate::extremes::most;

/// Links are planned for this many seconds at the limit beyond the first, and this many metres more.
const SIGHT_TIME: f32 = 8.0;
const SIGHT: f32 = 30.0;
/// A roaming vehicle gets more of its route when fewer roads than this are left.
const ROADS_IN_HAND: usize = 8;

/// How far a driver looks for room: until the lanes beyond its own are longer than the junctions between
/// them and its own length, and than five times that. SUMO's drivers are measured to do the same.
pub(super) struct Foresight {
    lanes: f32,
    junctions: f32,
    length: f32,
}

impl Foresight {
    pub(super) fn new(car: &Car) -> Self {
        Self { lanes: 0.0, junctions: 0.0, length: car.length }
    }

    pub(super) fn add(&mut self, junction: f32, lane: f32) {
        (self.junctions, self.lanes) = (self.junctions + junction, self.lanes + lane);
    }

    pub(super) fn is_enough(&self) -> bool {
        self.lanes > most(5.0 * self.length, self.length + self.junctions)
    }
}

impl View<'_> {
    /// Plans anew from the car's lane. The links that it holds passages for stay.
    pub(super) fn plan(&self, car: &mut Car) {
        let (vehicle, track) = (&self.fleet[car.slot], &self.tracks[car.lane.index()]);
        let class = self.driver(car).class;
        let outlook = Outlook::new(self, vehicle, car.leg as usize, class);
        (car.prospects, car.pressed, car.indicating, car.circling) = (Default::default(), false, 0, false);
        if track.count > 1 {
            self.weigh_lanes(car, &outlook, class);
        }
        car.calls |= vehicle.route.len() < car.leg as usize + ROADS_IN_HAND && vehicle.roams();
        self.choose_links(car, &outlook, vehicle.taste);
    }

    #[inline]
    fn choose_links(&self, car: &mut Car, outlook: &Outlook, taste: u32) {
        let track = &self.tracks[car.lane.index()];
        // Where links are guessed, each lane leads to many, and tastes spread the drivers over them.
        let liking = |number: u8| if self.is_guessed { (taste >> (2 * number % 32) & 3) as f32 } else { 0.0 };
        let sight = SIGHT + SIGHT_TIME * most(track.limit * car.speed_factor, car.speed);
        let (mut lane, mut start, mut count) = (car.lane, 0.0, 0);
        let (mut foresight, mut has_seen) = (Foresight::new(car), false);
        (car.end, car.halt) = loop {
            let Track { length, number, .. } = self.tracks[lane.index()];
            let held = count < usize::from(car.held);
            if count + 1 >= outlook.roads.len() && !held {
                let (end, position) = outlook.end;
                let halts = matches!(end, End::Stop | End::Arrival);
                break (end, if halts { start + position.min(length) } else { f32::INFINITY });
            }
            if count == PLANNED || (has_seen && !held && start + length - track.length > sight) {
                break (End::Open, f32::INFINITY);
            }
            if !held {
                let Some(link) = outlook.best_link(self.wiring, count, number, liking) else {
                    break (End::WrongLane, f32::INFINITY);
                };
                car.links[count] = link;
            }
            let link = &self.network[car.links[count]];
            has_seen = foresight.is_enough();
            foresight.add(link.length, self.tracks[link.to.index()].length);
            (lane, start, count) = (link.to, start + length + link.length, count + 1);
        };
        car.planned = count as u8;
        if count >= outlook.roads.len() {
            // Its passages take it into a road that has closed since. It plans again from there.
            (car.end, car.halt) = (End::Open, f32::INFINITY);
        }
    }

    /// The lanes of a vehicle's road number `leg` that suit its route best, as bits from the kerb.
    pub(super) fn best_lanes(&self, vehicle: &Vehicle, leg: usize, class: VehicleClass) -> u16 {
        Outlook::new(self, vehicle, leg, class).best_lanes(self.wiring, 0) as u16
    }

    /// Notes how far the car's lane and its neighbours lead, and how crowded the way ahead is.
    #[inline]
    fn weigh_lanes(&self, car: &mut Car, outlook: &Outlook, class: VehicleClass) {
        let (track, best) = (&self.tracks[car.lane.index()], outlook.best_lanes(self.wiring, 0));
        let prospect = |number: u8| {
            let (outward, inward) = ((best >> number).trailing_zeros(), (best << (31 - number)).leading_zeros());
            let reach = outlook.reaches[0][usize::from(number)];
            Prospect {
                // A driver crosses a lane that is closed to it only on the way to a better one.
                reach: if reach == FORBIDDEN { 0 } else { (reach as u16).max(1) },
                need: if inward <= outward { -(inward as i16) } else { outward as i16 },
            }
        };
        let beside = |side: usize, number: u8| {
            let is_open = number < track.count && self.network[car.lane].may_change[side].allows(class);
            if is_open { prospect(number) } else { Prospect::default() }
        };
        car.prospects = [beside(0, track.number.wrapping_sub(1)), prospect(track.number), beside(1, track.number + 1)];
        let load = |index: usize| {
            let kerb = self.wiring.stretch(outlook.roads[index]).kerb;
            let lane = LaneId(kerb.0 + outlook.best_lanes(self.wiring, index).trailing_zeros());
            self.snapshot.tail(lane).map_or(0, |tail| tail.count)
        };
        let matters = car.prospects.iter().any(|prospect| prospect.need != 0);
        car.crowd = if matters { (1..outlook.roads.len()).map(load).fold(0, u16::saturating_add) } else { 0 };
        car.circling = outlook.is_circling;
    }
}
