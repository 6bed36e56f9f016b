//! How far each lane of the roads ahead takes a driver along its route without a lane change.

use simbraid_roads::{LaneId, LinkId, MAX_LANES, RoadId, VehicleClass};

use super::View;
use super::car::End;
use super::fleet::Vehicle;
use super::wiring::Wiring;
use crate::extremes::{least, most};

/// Beyond its own road a driver compares lanes for this many metres or seconds, and at most this many roads.
const HORIZON: f32 = 600.0;
const HORIZON_TIME: f32 = 40.0;
const MOST_ROADS: usize = 12;
/// Of two lanes that end together, the one that is a change further from going on counts as this much shorter.
const CHANGE: f32 = 10.0;
/// A road of a roundabout that is this long leaves room for a change to its outer lane.
const ROOM_TO_CHANGE: f32 = 15.0;
const UNLIMITED: f32 = 1e6;
pub(super) const FORBIDDEN: f32 = -UNLIMITED;

/// For each lane of a road, how far from its start it leads.
pub(super) type Reaches = [f32; MAX_LANES];

/// The roads of a route that a driver thinks about.
pub(super) struct Outlook<'a> {
    pub(super) roads: &'a [RoadId],
    pub(super) reaches: [Reaches; MOST_ROADS],
    /// What comes at or on the last of the roads, and where.
    pub(super) end: (End, f32),
    /// Whether the driver is on a roundabout, and free to take its inner lanes.
    pub(super) is_circling: bool,
    class: VehicleClass,
}

impl<'a> Outlook<'a> {
    /// From a vehicle's road number `leg`.
    #[inline]
    pub(super) fn new(view: &View, vehicle: &'a Vehicle, leg: usize, class: VehicleClass) -> Self {
        let route = &vehicle.route[leg..];
        let stop = vehicle.next_stop().map(|(at, stop)| ((*at as usize).wrapping_sub(leg), stop));
        let kerb = |index: usize| &view.tracks[view.wiring.stretch(route[index]).kerb.index()];
        let (mut last, mut left) = (0, most(HORIZON, HORIZON_TIME * kerb(0).limit));
        let end = loop {
            if let Some((_, stop)) = stop.filter(|stop| stop.0 == last) {
                break (End::Stop, stop.range[1]);
            } else if last + 1 == route.len() {
                break (End::Arrival, vehicle.finish);
            } else if left < 0.0 || last + 1 == MOST_ROADS {
                break (End::Open, 0.0);
            } else if view.has_closures && kerb(last + 1).closed && !kerb(last).closed {
                break (if vehicle.resigned { End::Arrival } else { End::Barred }, f32::INFINITY);
            }
            (last, left) = (last + 1, left - view.wiring.stretch(route[last + 1]).length);
        };
        let mut outlook = Self {
            roads: &route[..=last],
            reaches: [[FORBIDDEN; MAX_LANES]; MOST_ROADS],
            end,
            is_circling: false,
            class,
        };
        let stop_lane = stop.filter(|_| end.0 == End::Stop).map(|stop| stop.1.lane);
        outlook.fill(view, last, 0, |lane| match stop_lane.map(|stop| lane.0.abs_diff(stop.0)) {
            Some(changes @ 1..) => end.1 - CHANGE * (changes - 1) as f32,
            _ => UNLIMITED,
        });
        (0..last).rev().for_each(|index| outlook.step_back(view, index));
        outlook
    }

    /// Gives a `reach` to each open lane of a road whose bit is not among those `done`.
    #[inline]
    fn fill(&mut self, view: &View, index: usize, done: u32, reach: impl Fn(LaneId) -> f32) {
        let stretch = view.wiring.stretch(self.roads[index]);
        for number in (0..stretch.lanes.into()).filter(|number| done >> number & 1 == 0) {
            let lane = LaneId(stretch.kerb.0 + number);
            if stretch.access.allows(self.class) || view.network[lane].access.allows(self.class) {
                self.reaches[index][number as usize] = reach(lane);
            }
        }
    }

    /// Works out a road's reaches from those of the next.
    #[inline]
    fn step_back(&mut self, view: &View, index: usize) {
        let [here, next] = [index, index + 1].map(|index| view.wiring.stretch(self.roads[index]));
        let (before, after) = self.reaches.split_at_mut(index + 1);
        let (reaches, onward) = (&mut before[index], &mut after[0]);
        // A driver takes any lane of a roundabout until it has passed the last exit before its own, or a
        // road earlier if there is no room to change after that.
        if here.ring == Some(true) && next.ring.is_some() && (index > 0 || next.length > ROOM_TO_CHANGE) {
            onward.iter_mut().filter(|reach| **reach > FORBIDDEN).for_each(|reach| *reach = UNLIMITED);
            self.is_circling |= view.wiring.stretch(self.roads[0]).ring.is_some();
        }
        let mut leading = 0_u32;
        for (_, exit) in view.wiring.between(self.roads[index], self.roads[index + 1], self.class) {
            let (from, beyond) = (usize::from(exit.from), most(onward[usize::from(exit.to)], 0.0));
            reaches[from] = most(reaches[from], least(here.length + exit.length + beyond, UNLIMITED));
            leading |= 1 << from;
        }
        if leading + 1 != 1 << here.lanes {
            self.fill(view, index, leading, |lane| {
                let number = lane.0 - here.kerb.0;
                let changes = (leading >> number).trailing_zeros().min((leading << (31 - number)).leading_zeros());
                here.length - CHANGE * (changes.min(MAX_LANES as u32) - 1) as f32
            });
        }
    }

    /// Of the links from lane `number` of road number `index` to the next road, the one that leads
    /// furthest. Between equals, a driver's `liking` for a lane's number decides.
    #[inline]
    pub(super) fn best_link(
        &self,
        wiring: &Wiring,
        index: usize,
        number: u8,
        liking: impl Fn(u8) -> f32,
    ) -> Option<LinkId> {
        let mut best = (None, f32::NEG_INFINITY);
        for (id, exit) in wiring.between(self.roads[index], self.roads[index + 1], self.class) {
            let score = self.reaches[index + 1][usize::from(exit.to)] + liking(exit.to);
            if (exit.from == number) & (score > best.1) {
                best = (Some(id), score);
            }
        }
        best.0
    }

    /// The lanes of road number `index` that lead furthest, as bits from the kerb.
    #[inline]
    pub(super) fn best_lanes(&self, wiring: &Wiring, index: usize) -> u32 {
        let reaches = &self.reaches[index][..wiring.stretch(self.roads[index]).lanes.into()];
        // Paths through a junction differ a little in length, which is no reason to change.
        let good = reaches.iter().copied().fold(FORBIDDEN, most) - CHANGE / 2.0;
        reaches.iter().rev().fold(0, |bits, &reach| bits << 1 | u32::from(reach > good))
    }
}
