//! Picks the links that take a car along its route, and finds how far each lane of its road leads.

use simbraid_roads::{LaneId, LinkId, MAX_LANES, RoadId, VehicleClass};

use super::View;
use super::car::{Car, End, PLANNED, Prospect};
use super::fleet::Vehicle;
use crate::driver::most;

/// Beyond its own road a driver compares lanes for this many metres or seconds, and at most this many roads.
const HORIZON: f32 = 600.0;
const HORIZON_TIME: f32 = 40.0;
const MOST_ROADS: usize = 12;
/// Links are planned for this many seconds at the limit beyond the first, and this many metres more.
const SIGHT_TIME: f32 = 8.0;
const SIGHT: f32 = 30.0;
/// Of two lanes that end together, the one that is a change further from going on counts as this much shorter.
const CHANGE: f32 = 10.0;
const ROOM_TO_CHANGE: f32 = 15.0;
const UNLIMITED: f32 = 1e6;
const FORBIDDEN: f32 = -UNLIMITED;
/// A roaming vehicle gets more of its route when fewer roads than this are left.
const ROADS_IN_HAND: usize = 8;

/// For each lane of a road, how far from its start it leads along the route without a change.
type Reaches = [f32; MAX_LANES];

/// The roads of a route that a driver thinks about.
struct Outlook<'a> {
    roads: &'a [RoadId],
    reaches: [Reaches; MOST_ROADS],
    /// What comes at or on the last of the roads, and where.
    end: (End, f32),
    is_circling: bool,
}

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
        let outlook = self.outlook(vehicle, car.leg as usize, class);
        self.weigh_lanes(car, &outlook.reaches[0], class);
        if track.count > 1 {
            (car.crowd, car.circling) = (self.crowd(&outlook), outlook.is_circling);
        }
        (car.pressed, car.indicating) = (false, 0);
        car.calls |= vehicle.route.len() < car.leg as usize + ROADS_IN_HAND && vehicle.roams();

        let sight = SIGHT + SIGHT_TIME * most(track.limit * car.speed_factor, car.speed);
        let (mut lane, mut start, mut count) = (car.lane, 0.0, 0);
        let (mut foresight, mut has_seen) = (Foresight::new(car), false);
        (car.end, car.halt) = loop {
            let length = self.tracks[lane.index()].length;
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
                let onward = (outlook.roads[count + 1], &outlook.reaches[count + 1]);
                let Some(link) = self.best_link(lane, onward, class, vehicle.taste) else {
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
        let reaches = self.outlook(vehicle, leg, class).reaches[0];
        let reaches = &reaches[..self.network[vehicle.route[leg]].lanes().len()];
        let best = reaches.iter().copied().fold(FORBIDDEN, most);
        reaches.iter().rev().fold(0, |bits, &reach| bits << 1 | u16::from(is_as_good(reach, best)))
    }

    fn outlook<'a>(&self, vehicle: &'a Vehicle, leg: usize, class: VehicleClass) -> Outlook<'a> {
        let route = &vehicle.route[leg..];
        let stop = vehicle.next_stop().map(|(at, stop)| ((*at as usize).wrapping_sub(leg), stop));
        let kerb = |road: RoadId| &self.tracks[self.network[road].lane(0).index()];
        let mut here = kerb(route[0]);
        let (mut last, mut left) = (0, most(HORIZON, HORIZON_TIME * here.limit));
        let end = loop {
            if let Some((_, stop)) = stop.filter(|stop| stop.0 == last) {
                break (End::Stop, stop.range[1]);
            } else if last + 1 == route.len() {
                break (End::Arrival, vehicle.finish);
            } else if left < 0.0 || last + 1 == MOST_ROADS {
                break (End::Open, 0.0);
            }
            let next = kerb(route[last + 1]);
            if next.closed && !here.closed {
                break (if vehicle.resigned { End::Arrival } else { End::Barred }, f32::INFINITY);
            }
            (here, last, left) = (next, last + 1, left - next.length);
        };
        let mut outlook =
            Outlook { roads: &route[..=last], reaches: [[FORBIDDEN; MAX_LANES]; MOST_ROADS], end, is_circling: false };
        for (reach, lane) in outlook.reaches[last].iter_mut().zip(self.network[route[last]].lanes()) {
            *reach = match stop.filter(|_| end.0 == End::Stop) {
                _ if !self.network[lane].access.allows(class) => FORBIDDEN,
                Some((_, stop)) if stop.lane != lane => end.1 - CHANGE * (lane.0.abs_diff(stop.lane.0) - 1) as f32,
                _ => UNLIMITED,
            };
        }
        for index in (0..last).rev() {
            let (before, after) = outlook.reaches.split_at_mut(index + 1);
            // A driver takes any lane of a roundabout until it has passed the last exit before its own, or a
            // road earlier if there is no room to change after that.
            let (here, next) = (kerb(route[index]), kerb(route[index + 1]));
            if here.roundabout
                && next.roundabout
                && (index > 0 || next.length > ROOM_TO_CHANGE)
                && self.has_exit(route[index])
            {
                after[0].iter_mut().filter(|reach| **reach > FORBIDDEN).for_each(|reach| *reach = UNLIMITED);
                outlook.is_circling |= kerb(route[0]).roundabout;
            }
            self.find_reaches(route[index], (route[index + 1], &after[0]), class, &mut before[index]);
        }
        outlook
    }

    fn crowd(&self, outlook: &Outlook) -> u16 {
        let roads = outlook.roads.iter().zip(&outlook.reaches).skip(1);
        roads.fold(0, |crowd: u16, (&road, reaches)| {
            let lanes = self.network[road].lanes().zip(reaches);
            let best = lanes.reduce(|best, lane| if lane.1 > best.1 { lane } else { best });
            crowd.saturating_add(best.and_then(|best| self.snapshot.tail(best.0)).map_or(0, |tail| tail.count))
        })
    }

    fn has_exit(&self, ring: RoadId) -> bool {
        self.network.links_from(ring).any(|link| !self.tracks[self.network[link].to.index()].roundabout)
    }

    fn find_reaches(&self, road: RoadId, (next, onward): (RoadId, &Reaches), class: VehicleClass, into: &mut Reaches) {
        let (lanes, targets) = (self.network[road].lanes(), &self.network[next]);
        let (first, count) = (targets.lane(0).0, targets.lanes().len() as u32);
        let mut leading = 0_u32;
        for (number, id) in self.network[road].lanes().enumerate() {
            let lane = &self.network[id];
            for link in lane.links().map(|link| &self.network[link]) {
                let target = link.to.0.wrapping_sub(first);
                if target < count && link.access.allows(class) {
                    let reach = lane.length + link.length + most(onward[target as usize], 0.0);
                    into[number] = most(into[number], reach.min(UNLIMITED));
                    leading |= 1 << number;
                }
            }
        }
        for (number, id) in lanes.enumerate().filter(|lane| leading >> lane.0 & 1 == 0) {
            if self.network[id].access.allows(class) {
                let changes = (leading >> number).trailing_zeros().min((leading << (31 - number)).leading_zeros());
                into[number] = self.network[id].length - CHANGE * (changes.min(MAX_LANES as u32) - 1) as f32;
            }
        }
    }

    /// Of the links from `lane` to the next road, the one that leads furthest.
    fn best_link(&self, lane: LaneId, onward: (RoadId, &Reaches), class: VehicleClass, taste: u32) -> Option<LinkId> {
        let targets = &self.network[onward.0];
        let (first, count) = (targets.lane(0).0, targets.lanes().len() as u32);
        let mut best = (None, f32::NEG_INFINITY);
        for id in self.network[lane].links() {
            let target = self.network[id].to.0.wrapping_sub(first);
            if target < count && self.network[id].access.allows(class) {
                let liking = (taste >> (2 * target % 32) & 3) as f32 * self.variety;
                let score = onward.1[target as usize] + liking;
                if score > best.1 {
                    best = (Some(id), score);
                }
            }
        }
        best.0
    }

    /// Notes how far the car's lane and its neighbours lead.
    fn weigh_lanes(&self, car: &mut Car, reaches: &Reaches, class: VehicleClass) {
        let track = &self.tracks[car.lane.index()];
        let (own, reaches) = (usize::from(track.number), &reaches[..track.count.into()]);
        let best = reaches.iter().copied().fold(FORBIDDEN, most);
        let prospect = |number: usize| {
            let good = (0..reaches.len()).filter(|&other| is_as_good(reaches[other], best));
            let nearest = good.min_by_key(|other| other.abs_diff(number)).unwrap_or(number);
            // A driver crosses a lane that is closed to it only on the way to a better one.
            let reach = if reaches[number] == FORBIDDEN { 0 } else { (reaches[number] as u16).max(1) };
            Prospect { reach, need: nearest as i16 - number as i16 }
        };
        let may_change = self.network[car.lane].may_change;
        let beside = |side: usize, number: usize| {
            let open = number < reaches.len() && may_change[side].allows(class);
            if open { prospect(number) } else { Prospect::default() }
        };
        car.prospects = [beside(0, own.wrapping_sub(1)), prospect(own), beside(1, own + 1)];
    }
}

/// Lanes that end at the same junction differ a little in length, which is no reason to change.
fn is_as_good(reach: f32, best: f32) -> bool {
    reach > best - CHANGE / 2.0
}
