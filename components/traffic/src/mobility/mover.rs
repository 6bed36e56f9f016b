//! One vehicle, which changes speed at once and passes through the others.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use simbraid_engine::Random;
use simbraid_roads::{LaneId, LinkId, Network, Point, RoadId, Stage, VehicleClass};

use super::group::Pace;
use super::lights::Lights;
use crate::itinerary::Itinerary;
use crate::routing::Router;

pub(super) const CLASS: VehicleClass = VehicleClass::Car;

#[derive(Serialize, Deserialize)]
pub(super) struct Mover {
    pub(super) motion: Motion,
    pub(super) random: Random,
    /// The speed that it has chosen for this road or this interval.
    pub(super) free_speed: f64,
    /// Its speed at the end of the last step.
    pub(super) speed: f64,
    pub(super) at_red: bool,
    pub(super) arrived: bool,
    pub(super) distance: f64,
    pub(super) time_loss: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Motion {
    Drive(Drive),
    Wander(Wander),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Drive {
    pub(super) stretch: Stretch,
    pub(super) along: f64,
    /// That of the road which it is on, or has just left.
    pub(super) stage: Stage,
    pub(super) ahead: VecDeque<RoadId>,
    /// The share of its last road at which it arrives.
    pub(super) finish: f64,
    /// What it does after the roads `ahead`, unless it arrives.
    pub(super) itinerary: Option<Itinerary>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Stretch {
    Lane(LaneId),
    /// A link, and the lane that it will take beyond.
    Link(LinkId, LaneId),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Wander {
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) heading: f64,
    /// The seconds until it chooses again.
    pub(super) remaining: f64,
}

/// Where a vehicle is: enough to work out its pose later.
#[derive(Clone, Copy)]
pub(super) enum Location {
    Road(Stretch, f64),
    Open(Point, f64),
}

/// What a group's vehicles have in common.
#[derive(Clone, Copy)]
pub(super) struct Habits {
    pub(super) pace: Pace,
    pub(super) following: bool,
    pub(super) multilane: bool,
    pub(super) interval: f64,
}

pub(super) struct Roads<'a> {
    pub(super) network: &'a Network,
    pub(super) lights: &'a Lights,
    pub(super) router: &'a mut Router,
}

impl Drive {
    pub(super) fn pick_lane(network: &Network, road: RoadId, multilane: bool, random: &mut Random) -> LaneId {
        let mut lanes = network.lanes_open_to(road, CLASS);
        let number = if multilane { random.below(lanes.clone().count() as u64) as usize } else { 0 };
        lanes.nth(number).unwrap_or(network[road].lane(0))
    }

    /// The link to the next road that lies nearest to `lane`; none if there is no way on.
    fn exit(&mut self, lane: LaneId, roads: &mut Roads, random: &mut Random) -> Option<LinkId> {
        let network = roads.network;
        if let Some(itinerary) = self.itinerary.as_mut().filter(|_| self.ahead.is_empty()) {
            self.ahead = itinerary.extend(network, roads.router, self.stage, CLASS, random).into();
        }
        let next = *self.ahead.front()?;
        let links = network.links_from(network[lane].road);
        let links = links.filter(|&link| network.road_after(link) == next && network[link].access.allows(CLASS));
        links.min_by_key(|&link| network[link].from.0.abs_diff(lane.0))
    }
}

impl Mover {
    pub(super) fn new(motion: Motion, habits: Habits, network: &Network, mut random: Random) -> Self {
        let speed = match &motion {
            Motion::Drive(drive) => habits.pace.draw(Some(network[network.road_of(drive.stage)].speed), &mut random),
            Motion::Wander(_) => 0.0,
        };
        Self { motion, random, free_speed: speed, speed, at_red: false, arrived: false, distance: 0.0, time_loss: 0.0 }
    }

    /// Moves from `time` to `until`, in seconds, no faster than `cap` on its present road. Gives the time of its arrival.
    pub(super) fn advance(
        &mut self,
        [mut time, until]: [f64; 2],
        mut cap: f64,
        habits: Habits,
        roads: &mut Roads,
    ) -> Option<f64> {
        let network = roads.network;
        let drive = match &mut self.motion {
            Motion::Drive(drive) => drive,
            Motion::Wander(wander) => {
                self.speed = wander.advance(until - time, self.speed, habits, &mut self.random);
                return None;
            }
        };
        loop {
            let is_last = drive.ahead.is_empty() && drive.itinerary.is_none();
            let end = match drive.stretch {
                Stretch::Lane(lane) => f64::from(network[lane].length) * if is_last { drive.finish } else { 1.0 },
                Stretch::Link(link, _) => network[link].length.into(),
            };
            (self.speed, self.at_red) = (self.free_speed.min(cap), false);
            let needed =
                if end <= drive.along && self.free_speed > 0.0 { 0.0 } else { (end - drive.along) / self.speed };
            let spent = needed.min(until - time);
            drive.along += self.speed * spent;
            self.distance += self.speed * spent;
            self.time_loss +=
                if self.speed < self.free_speed { spent * (1.0 - self.speed / self.free_speed) } else { 0.0 };
            if spent != needed {
                return None;
            }
            (time, drive.along) = (time + spent, end);
            match drive.stretch {
                Stretch::Lane(lane) => {
                    let Some(link) = drive.exit(lane, roads, &mut self.random) else {
                        self.arrived = true;
                        return Some(time);
                    };
                    while let Some(red) = roads.lights.red_for(network, link, time) {
                        self.time_loss += red.min(until - time);
                        time += red;
                        if time > until {
                            (self.speed, self.at_red) = (0.0, true);
                            return None;
                        }
                    }
                    let beyond =
                        Drive::pick_lane(network, network.road_after(link), habits.multilane, &mut self.random);
                    drive.stretch = Stretch::Link(link, beyond);
                }
                Stretch::Link(_, lane) => {
                    let road = network[lane].road;
                    drive.ahead.pop_front();
                    drive.stage = network.stage_after(drive.stage, road).unwrap_or(road.into());
                    drive.stretch = Stretch::Lane(lane);
                    self.free_speed = habits.pace.draw(Some(network[road].speed), &mut self.random);
                    // A follower sees who is ahead on the new road only in the next step.
                    cap = if habits.following { self.speed } else { f64::INFINITY };
                }
            }
            drive.along = 0.0;
        }
    }

    pub(super) fn location(&self) -> Location {
        match &self.motion {
            Motion::Drive(drive) => Location::Road(drive.stretch, drive.along),
            Motion::Wander(wander) => Location::Open(Point::new(wander.x, wander.y), wander.heading),
        }
    }
}

impl Wander {
    /// Gives its new speed.
    fn advance(&mut self, mut seconds: f64, mut speed: f64, habits: Habits, random: &mut Random) -> f64 {
        while seconds > 1e-9 {
            if self.remaining <= 1e-9 {
                self.heading = std::f64::consts::PI * (2.0 * random.uniform() - 1.0);
                (speed, self.remaining) = (habits.pace.draw(None, random), habits.interval);
            }
            let (spent, (sine, cosine)) = (seconds.min(self.remaining), libm::sincos(self.heading));
            (self.x, self.y) = (self.x + speed * spent * cosine, self.y + speed * spent * sine);
            (seconds, self.remaining) = (seconds - spent, self.remaining - spent);
        }
        speed
    }
}

impl Location {
    /// Its position and heading.
    pub(super) fn pose(self, network: &Network) -> (Point, f64) {
        let (path, along) = match self {
            Self::Open(point, heading) => return (point, heading),
            Self::Road(Stretch::Lane(lane), along) => (network.lane_path(lane), along),
            Self::Road(Stretch::Link(link, _), along) => (network.link_path(link), along),
        };
        let direction = path.at(along + 0.5) - path.at(along - 0.5);
        (path.at(along), libm::atan2(direction.y, direction.x))
    }

    /// The lane that it is on or, in a junction, was on last.
    pub(super) fn lane(self, network: &Network) -> Option<LaneId> {
        match self {
            Self::Open(..) => None,
            Self::Road(Stretch::Lane(lane), _) => Some(lane),
            Self::Road(Stretch::Link(link, _), _) => Some(network[link].from),
        }
    }

    pub(super) fn level(self, network: &Network) -> i8 {
        match self {
            Self::Open(..) => 0,
            Self::Road(Stretch::Lane(lane), along) => network.lane_level(lane, along as f32),
            Self::Road(Stretch::Link(link, _), along) => network.link_level(link, along as f32),
        }
    }
}
