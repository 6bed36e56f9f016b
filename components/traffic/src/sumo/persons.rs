//! People who walk, and the flows of them.

use std::sync::Arc;

use simbraid_engine::{Error, Result, Time};
use simbraid_roads::sumo::xml::Tag;
use simbraid_roads::{Network, RoadId, RoadMap, VehicleClass};

use super::Departure;
use super::drives::{along, finish};
use super::pick::Pick;
use super::routes::{check_open, on, roads_in};
use super::stops::{place_named, place_of, timing};
use super::zones::Zones;
use crate::demand::{Finish, Leg, Walk};
use crate::vehicle_type::{TypeId, VehicleType};

#[rustfmt::skip]
const UNMODELLED: [(&str, &str); 9] = [
    ("modes", ""), ("vTypes", ""), ("fromXY", ""), ("toXY", ""), ("fromLonLat", ""), ("toLonLat", ""),
    ("viaJunctions", ""), ("jump", "-1"), ("departLane", ""),
];

/// What the people of an entry have in common.
pub(super) struct Outing {
    pub(super) kind: Pick<TypeId>,
    speed_factor: Option<f32>,
    from: Option<RoadId>,
    position: Finish,
    stages: Vec<Stage>,
}

/// A walk, or a wait where the last one ended.
enum Stage {
    Walk { roads: Arc<[RoadId]>, position: Finish, speed: Option<f32> },
    Wait(f32, Option<Time>),
}

impl Outing {
    pub(super) fn read(tag: &Tag, kind: Pick<TypeId>) -> Result<Self> {
        tag.refuse(&UNMODELLED)?;
        let speed_factor = tag.within("speedFactor", 0.001..=100.0)?.map(|factor| factor as f32);
        let position = finish(tag, "departPos")?.unwrap_or(Finish::At(0.0));
        Ok(Self { kind, speed_factor, from: None, position, stages: Vec::new() })
    }

    pub(super) fn check(&self) -> Result<()> {
        self.from.map(drop).ok_or_else(|| Error::new("it needs a `<walk>`"))
    }

    /// Reads a `walk` or `personTrip`. `route` holds the roads of any route that it names.
    pub(super) fn add_walk(&mut self, tag: &Tag, route: &[RoadId], zones: &mut Zones, map: &RoadMap) -> Result<()> {
        tag.refuse(&UNMODELLED)?;
        tag.refuse(&[("duration", "-1")])?;
        let (network, mut roads) = (map.network(), route.to_vec());
        // Of a district's or junction's roads, people take the first that they may walk on.
        let mut terminus = |end| -> Result<_> {
            let walkable = |road: &&RoadId| on(**road, network).allows(VehicleClass::Pedestrian);
            Ok(zones.choice(tag, end, map)?.and_then(|roads| roads.iter().find(walkable).or(roads.first()).copied()))
        };
        roads.extend(terminus(0)?);
        roads_in(tag.get("edges").or(tag.get("via")).unwrap_or_default(), map, &mut roads)?;
        if self.from.is_none() {
            self.from = Some(*roads.first().ok_or_else(|| tag.lacks("from"))?);
            self.position = finish(tag, "departPos")?.unwrap_or(self.position);
        }
        let (place, to) = (place_named(tag, map)?, terminus(1)?);
        let entrance = place.map(|place| (network[place.entrance.0].road, place.entrance.1));
        // A list of edges ends at whichever of a stop's entrances it has chosen.
        roads.extend(to.or(entrance.map(|entrance| entrance.0)).filter(|_| tag.get("edges").is_none()));
        roads.dedup();
        let last = *roads.last().ok_or_else(|| tag.lacks("to"))?;
        roads.iter().try_for_each(|&road| check_open(road, VehicleClass::Pedestrian, network))?;
        let usual = Finish::At(entrance.filter(|at| at.0 == last).map_or(network[last].length / 2.0, |at| at.1));
        let speed = tag.within("speed", 0.01..=100.0)?.map(|speed| speed as f32);
        self.stages.push(Stage::Walk {
            roads: roads.into(),
            position: finish(tag, "arrivalPos")?.unwrap_or(usual),
            speed,
        });
        Ok(())
    }

    pub(super) fn add_stop(&mut self, tag: &Tag, map: &RoadMap) -> Result<()> {
        tag.refuse(&UNMODELLED)?;
        if self.from.is_none() {
            let (place, _) = place_of(tag, map)?.ok_or_else(|| tag.lacks("edge"))?;
            let (lane, position) = place.entrance;
            (self.from, self.position) = (Some(map.network()[lane].road), Finish::At(position));
        }
        let (duration, until) = timing(tag)?;
        self.stages.push(Stage::Wait(duration, until));
        Ok(())
    }

    pub(super) fn walk(&self, departure: Departure, network: &Network, types: &[VehicleType]) -> Walk {
        let Departure { id, time, shift, key } = departure;
        let (kind, mut random) = (&types[usize::from(self.kind.draw(key.named("type")).0)], key.named("walk").stream());
        let factor = self.speed_factor.unwrap_or_else(|| kind.speed_factor.draw(&mut random));
        let usual = (kind.desired_speed * factor).min(kind.max_speed);
        let mut place = |road: RoadId, position| match position {
            Finish::End => (road, network[road].length),
            Finish::At(position) => (road, along(road, position, network)),
            Finish::Random => (road, network[road].length * random.uniform() as f32),
        };
        let from = place(self.from.unwrap_or(RoadId(0)), self.position);
        let leg = |stage: &Stage| match *stage {
            Stage::Walk { ref roads, position, speed } => Leg::Walk {
                via: roads.clone(),
                to: place(roads[roads.len() - 1], position),
                speed: speed.unwrap_or(usual),
            },
            Stage::Wait(duration, until) => Leg::Wait { duration, until: until.map(|until| until + shift) },
        };
        Walk { id, requested: time, from, legs: self.stages.iter().map(leg).collect() }
    }
}
