//! Vehicles, trips and the flows of them.

use simbraid_engine::{Error, Result, Time};
use simbraid_roads::sumo::classes::name_of;
use simbraid_roads::sumo::xml::{self, Tag, number};
use simbraid_roads::{Network, RoadId, RoadMap, VehicleClass};

use super::Departure;
use super::pick::Pick;
use super::routes::{Route, check_open, roads_in};
use super::stops::{Halt, check_order};
use super::zones::{Choice, Zones};
use crate::demand::{Ends, Finish, StartLane, StartPosition, StartSpeed, Trip, Way};
use crate::vehicle_type::{TypeId, VehicleType};

#[rustfmt::skip]
const UNMODELLED: [(&str, &str); 10] = [
    ("arrivalLane", "current"), ("arrivalSpeed", "current"), ("insertionChecks", "all"), ("viaJunctions", ""),
    ("fromXY", ""), ("toXY", ""), ("viaXY", ""), ("fromLonLat", ""), ("toLonLat", ""), ("viaLonLat", ""),
];

/// What the vehicles of an entry have in common.
pub(super) struct Drive {
    pub(super) kind: Pick<TypeId>,
    pub(super) route: Pick<Route>,
    /// Whether the route has every road, or only those to pass.
    pub(super) complete: bool,
    /// A negative position counts from its road's end.
    ends: Ends,
    stops: Box<[Halt]>,
    speed_factor: Option<f32>,
}

/// An element whose route and stops are still being read.
pub(super) struct OpenDrive {
    pub(super) kind: Pick<TypeId>,
    pub(super) route: Option<Pick<Route>>,
    pub(super) stops: Vec<Halt>,
    /// Whether it looks for a new route when it departs.
    pub(super) reroutes: bool,
    termini: [Option<Choice>; 2],
    via: Vec<RoadId>,
    /// The indices of the roads of its route at which it starts and ends.
    part: [Option<usize>; 2],
    ends: Ends,
    starts_at_stop: bool,
    speed_factor: Option<f32>,
}

impl OpenDrive {
    pub(super) fn read(
        tag: &Tag,
        kind: Pick<TypeId>,
        route: Option<Pick<Route>>,
        zones: &mut Zones,
        map: &RoadMap,
    ) -> Result<Self> {
        tag.refuse(&UNMODELLED)?;
        let mut via = Vec::new();
        roads_in(tag.get("via").unwrap_or_default(), map, &mut via)?;
        // A routed vehicle's districts only say where it came from.
        let mut terminus = |end| if tag.name == "vehicle" { Ok(None) } else { zones.choice(tag, end, map) };
        let index = |name| tag.count(name).map_err(|_| tag.unmodelled_attribute(name));
        Ok(Self {
            kind,
            route,
            stops: Vec::new(),
            reroutes: tag.flag("reroute")? == Some(true),
            termini: [terminus(0)?, terminus(1)?],
            via,
            part: [index("departEdge")?, index("arrivalEdge")?],
            ends: ends(tag)?,
            starts_at_stop: tag.get("departPos") == Some("stop"),
            speed_factor: tag.within("speedFactor", 0.001..=100.0)?.map(|factor| factor as f32),
        })
    }

    /// `classes` are those of its types.
    pub(super) fn finish(mut self, classes: &[VehicleClass], zones: &mut Zones, network: &Network) -> Result<Drive> {
        let complete = self.route.is_some();
        let route = match self.route.take() {
            Some(_) if self.reroutes => {
                return Err(xml::unmodelled("a rerouting device on a vehicle that has a route"));
            }
            Some(route) if self.part == [None; 2] => route,
            Some(Pick::One(route)) => Pick::One(self.part_of(&route, network)?),
            None if self.part == [None; 2] => Pick::One(self.waypoints(classes[0], zones, network)?),
            _ => return Err(xml::unmodelled("`departEdge` or `arrivalEdge` without one fixed route")),
        };
        if self.starts_at_stop {
            let first = route.all().flat_map(Route::stops).chain(&self.stops).next();
            let first = first.filter(|halt| route.all().all(|route| route.roads[0] == halt.road(network)));
            self.ends.position = first.map_or(StartPosition::Base, |halt| StartPosition::At(halt.stop.range[1]));
            self.ends.speed = StartSpeed::Rest;
        }
        let Self { kind, ends, stops, speed_factor, .. } = self;
        let drive = Drive { kind, route, complete, ends, stops: stops.into(), speed_factor };
        drive.route.all().try_for_each(|route| drive.check(route, classes, network))?;
        Ok(drive)
    }

    fn part_of(&self, route: &Route, network: &Network) -> Result<Route> {
        let range = self.part[0].unwrap_or(0)..=self.part[1].unwrap_or(route.roads.len() - 1);
        let outside = || Error::new("`departEdge` and `arrivalEdge` must be indices into the route, in order");
        let roads = route.roads.get(range).filter(|roads| !roads.is_empty()).ok_or_else(outside)?;
        let mut stops = route.stops().to_vec();
        stops.retain_mut(|halt| {
            halt.stop.lap_start = halt.stop.lap_start.saturating_sub(self.part[0].unwrap_or(0) as u32);
            roads.get(halt.stop.lap_start as usize..).is_some_and(|rest| rest.contains(&halt.road(network)))
        });
        let mut part = Route::unchecked(roads.into());
        part.stops = Some(stops.into());
        Ok(part)
    }

    fn waypoints(&self, class: VehicleClass, zones: &mut Zones, network: &Network) -> Result<Route> {
        if self.stops.windows(2).any(|pair| pair[1].is_behind(&pair[0], network)) && self.via.is_empty() {
            return Err(xml::unmodelled("a loop back to a stop on the same edge, without `via`,"));
        }
        let stops = self.stops.iter().map(|halt| halt.road(network));
        let mut roads = if self.via.is_empty() { stops.collect() } else { self.via.clone() };
        let only = |road: Option<&RoadId>| road.map(|&road| Choice::from([road]));
        match (self.termini.clone(), only(roads.first()), only(roads.last())) {
            ([Some(from), Some(to)], None, _) => roads.extend(zones.best(from, to, class, network)?),
            ([from, to], Some(first), Some(last)) => {
                roads.splice(..0, from.map(|from| Ok(zones.best(from, first, class, network)?[0])).transpose()?);
                roads.extend(to.map(|to| Ok(zones.best(last, to, class, network)?[1])).transpose()?);
            }
            _ => return Err(Error::new("it needs a route, or `from` and `to`")),
        }
        roads.dedup();
        Ok(Route::unchecked(roads.into()))
    }
}

impl Drive {
    fn check(&self, route: &Route, classes: &[VehicleClass], network: &Network) -> Result<()> {
        let stops = route.stops().iter().chain(&self.stops);
        if !self.stops.is_empty() {
            check_order(stops.clone(), &route.roads, network)?;
        }
        if let (StartPosition::At(start), Some(halt)) = (self.ends.position, stops.clone().next())
            && !route.roads[1..].contains(&halt.road(network))
            && halt.stop.range[1] < along(route.roads[0], start, network)
        {
            let road = &network[route.roads[0]].id;
            return Err(Error::new(format!("its first stop, on the edge `{road}`, is behind its `departPos`")));
        }
        for &class in classes {
            match self.complete {
                true => route.check(class, network)?,
                false => route.roads.iter().try_for_each(|&road| check_open(road, class, network))?,
            }
            let closed = |what, road: RoadId| {
                let (road, class) = (&network[road].id, name_of(class));
                Err(Error::new(format!("{what} on the edge `{road}` is not a lane that is open to `{class}`")))
            };
            if let Some(halt) = stops.clone().find(|halt| halt.for_class(class, network).is_none()) {
                return closed("its stop", halt.road(network));
            }
            if let StartLane::Number(number) = self.ends.lane
                && let lane = network[route.roads[0]].lanes().nth(number.into())
                && !lane.is_some_and(|lane| network[lane].access.allows(class))
            {
                return closed("its `departLane`", route.roads[0]);
            }
        }
        Ok(())
    }

    pub(super) fn trip(&self, departure: Departure, network: &Network, types: &[VehicleType]) -> Trip {
        let Departure { id, time, shift, key } = departure;
        let (kind, route) = (*self.kind.draw(key.named("type")), self.route.draw(key.named("route")));
        let class = types[usize::from(kind.0)].class;
        let of_route = route.stops().iter().map(|halt| halt.later(time - Time::ZERO));
        let stops = of_route.chain(self.stops.iter().map(|halt| halt.later(shift)));
        let mut ends = self.ends;
        if let StartPosition::At(position) = &mut ends.position {
            *position = along(route.roads[0], *position, network);
        }
        if let Finish::At(position) = &mut ends.finish {
            *position = along(route.roads[route.roads.len() - 1], *position, network);
        }
        Trip {
            id,
            requested: time,
            kind,
            way: if self.complete { Way::Route } else { Way::Through }(route.roads.clone()),
            ends,
            stops: stops.filter_map(|halt| halt.for_class(class, network)).collect(),
            speed_factor: self.speed_factor,
        }
    }
}

/// A position on a road, where a negative one counts from its end.
pub(super) fn along(road: RoadId, position: f32, network: &Network) -> f32 {
    let length = network[road].length;
    if position < 0.0 { length + position } else { position }.clamp(0.0, length)
}

fn ends(tag: &Tag) -> Result<Ends> {
    let metres = |text| number(text).map(|number| number as f32);
    let lane = tag.parsed("departLane", "a lane's index, `best`, `free`, `first` or `random`", |text| match text {
        "best" | "best_prob" => Some(StartLane::Best),
        "free" | "allowed" => Some(StartLane::Free),
        "first" => Some(StartLane::First),
        "random" => Some(StartLane::Random),
        _ => text.parse().ok().map(StartLane::Number),
    })?;
    let position =
        tag.parsed("departPos", "metres, `base`, `free`, `random`, `last` or `stop`", |text| match text {
            "base" | "stop" => Some(StartPosition::Base),
            "free" | "random_free" => Some(StartPosition::Free),
            "random" | "random_location" => Some(StartPosition::Random),
            "last" => Some(StartPosition::Last),
            _ => metres(text).map(StartPosition::At),
        })?;
    let speeds = "a speed, `max`, `desired`, `speedLimit`, `avg`, `last` or `random`";
    let speed = tag.parsed("departSpeed", speeds, |text| match text {
        "max" => Some(StartSpeed::Max),
        "desired" => Some(StartSpeed::Desired),
        "speedLimit" => Some(StartSpeed::Limit),
        "avg" => Some(StartSpeed::Average),
        "last" => Some(StartSpeed::Last),
        "random" => Some(StartSpeed::Random),
        _ => match metres(text)? {
            0.0 => Some(StartSpeed::Rest),
            speed => (speed > 0.0).then_some(StartSpeed::Given(speed)),
        },
    })?;
    Ok(Ends {
        lane: lane.unwrap_or(StartLane::Best),
        position: position.unwrap_or_default(),
        speed: speed.unwrap_or(StartSpeed::Average),
        finish: finish(tag, "arrivalPos")?.unwrap_or_default(),
    })
}

pub(super) fn finish(tag: &Tag, name: &str) -> Result<Option<Finish>> {
    tag.parsed(name, "metres, `max` or `random`", |text| match text {
        "max" => Some(Finish::End),
        "random" => Some(Finish::Random),
        _ => number(text).map(|metres| Finish::At(metres as f32)),
    })
}
