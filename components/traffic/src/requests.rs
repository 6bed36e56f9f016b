//! Reads the events of the `trips` input.

use simbraid_engine::{Error, Events, Result, Span};
use simbraid_roads::sumo::StopKind;
use simbraid_roads::{Purpose, RoadId, RoadMap, VehicleClass};

use crate::demand::{Ends, Finish, StartPosition, Stop, Trip, Way};
use crate::itinerary::Itinerary;
use crate::routing::{Query, Router};
use crate::vehicle_type::{TypeId, VehicleType};
use crate::world::Request;

/// The seconds that a vehicle stays at a stop, unless its trip says otherwise.
const DWELL: f32 = 20.0;
/// A stop is this long, so that several vehicles can use it at once.
const STOP_LENGTH: f32 = 20.0;

/// One event, in the order of the port's fields.
struct Row<'a> {
    from: &'a str,
    to: &'a str,
    kind: &'a str,
    via: &'a str,
    route: &'a str,
    stops: &'a str,
    roam: &'a str,
    /// Along the first and the last road; NaN if not given.
    positions: [f64; 2],
}

pub(crate) fn read(
    map: &RoadMap,
    router: &mut Router,
    types: &[VehicleType],
    events: &Events,
    requests: &mut Vec<Request>,
) -> Result<()> {
    let [ids, columns @ ..] = [0, 1, 2, 3, 4, 5, 6, 7].map(|field| events.rows().column(field).texts());
    for (index, id) in ids.iter().enumerate() {
        let [from, to, kind, via, route, stops, roam] = columns.map(|column| column[index].trim());
        let positions = [8, 9].map(|field| events.rows().column(field).floats()[index]);
        let row = Row { from, to, kind, via, route, stops, roam, positions };
        let mut request = || {
            if let Some(position) = positions.iter().find(|position| **position < 0.0) {
                return Err(Error::new(format!("it gives a negative position, {position} m")));
            }
            let kind = type_named(types, row.kind)?;
            let class = types[usize::from(kind.0)].class;
            let Course { way, ends, stops, behind } =
                if row.route.is_empty() { row.by_places(map, router, class) } else { row.by_route(map, class) }?;
            let roaming = row.roaming(&way)?;
            let trip =
                Trip { id: id.clone(), requested: events.time(index), kind, way, ends, stops, speed_factor: None };
            Ok(Request { steadfast: !row.route.is_empty(), trip, roaming, behind })
        };
        requests.push(request().map_err(|error: Error| error.context(format!("trip `{id}`")))?);
    }
    Ok(())
}

/// The items of a list that is split by semicolons.
pub(crate) fn places(list: &str) -> impl Iterator<Item = &str> {
    list.split(';').map(str::trim).filter(|place| !place.is_empty())
}

/// The type with this name, or the first if the name is empty.
pub(crate) fn type_named(types: &[VehicleType], name: &str) -> Result<TypeId> {
    let exact = types.iter().rposition(|kind| kind.id == name);
    let index = exact.or_else(|| types.iter().position(|kind| name.is_empty() || kind.id.eq_ignore_ascii_case(name)));
    let unknown = || Error::unknown("vehicle type", name, types.iter().map(|kind| &kind.id));
    Ok(TypeId(index.ok_or_else(unknown)? as u16))
}

/// The error for a trip that roams in a run without a duration.
pub(crate) fn endless() -> Error {
    Error::new("a trip that roams never ends, and nor would the run").help("give the pipeline a `duration`")
}

/// The road for a place to pass or halt at. Of those into an intersection, it is the nearest by road from `before`.
pub(crate) fn on_the_way(
    map: &RoadMap,
    router: &mut Router,
    (before, place): (RoadId, &str),
    class: VehicleClass,
) -> Result<RoadId> {
    let (network, usual) = (map.network(), map.find_for(place, Purpose::End(class))?);
    if class == VehicleClass::Pedestrian || !map.is_intersection(place) {
        return Ok(usual);
    }
    let roads = map.roads_for(place, Purpose::End(class))?;
    let routes = roads.iter().filter_map(|&to| Some((to, router.route(Query { from: before.into(), to, class })?)));
    let drawbacks = |(to, route): &(RoadId, Vec<RoadId>)| {
        let length: f32 = route.iter().map(|&road| network[road].length).sum();
        (network.core_of(class).binary_search(to).is_err(), length.to_bits())
    };
    Ok(routes.min_by_key(drawbacks).map_or(usual, |best| best.0))
}

/// An error unless a trip's `from` (`end` 0) or `to` (1) is on the `road` at that end of its route.
pub(crate) fn check_end(map: &RoadMap, (end, place): (usize, &str), road: RoadId, class: VehicleClass) -> Result<()> {
    let network = map.network();
    // A point is as much on one direction of its street as on the other.
    let is_opposite =
        |other: RoadId| (network[other].from, network[other].to) == (network[road].to, network[road].from);
    let fits = |&other: &RoadId| other == road || (is_opposite(other) && map.along(place, road).is_some());
    // `trip-list` finds the roads of a type that it does not know as for a car.
    for class in [class, VehicleClass::Car] {
        if map.roads_for(place, [Purpose::Start, Purpose::End][end](class))?.iter().any(fits) {
            return Ok(());
        }
    }
    let ((field, which), id) = ([("from", "first"), ("to", "last")][end], &network[road].id);
    Err(Error::new(format!("its `{field}`, `{place}`, is not on `{id}`, the {which} road of its `route`")))
}

/// The indices of the places that lie behind the one before them, on the same road.
pub(crate) fn behind(places: &[(RoadId, Option<f32>)]) -> Vec<usize> {
    let is_behind = |&index: &usize| match (places[index - 1], places[index]) {
        ((before, Some(passed)), (road, Some(position))) => road == before && position < passed,
        _ => false,
    };
    (1..places.len()).filter(is_behind).collect()
}

/// Where a trip goes.
struct Course {
    way: Way,
    ends: Ends,
    stops: Vec<Stop>,
    behind: Vec<usize>,
}

impl Row<'_> {
    fn by_route(&self, map: &RoadMap, class: VehicleClass) -> Result<Course> {
        if !self.via.is_empty() {
            return Err(Error::new("it has both a `route` and `via`").help("give one of them"));
        }
        let roads = route(map, self.route, class)?;
        for (end, place, road) in [(0, self.from, roads[0]), (1, self.to, roads[roads.len() - 1])] {
            if !place.is_empty() {
                check_end(map, (end, place), road, class)?;
            }
        }
        let on_route = |place: &str| {
            let named = map.roads_for(place, Purpose::End(class))?;
            let passed = roads.iter().copied().find(|road| named.contains(road) && map.is_intersection(place));
            passed.map_or_else(|| map.find_for(place, Purpose::End(class)), Ok)
        };
        let stops = places(self.stops).map(|text| stop(map, text, class, on_route)).collect::<Result<Vec<_>>>()?;
        let ends = self.ends(map, &roads, &stops);
        if let ([_], StartPosition::At(start), Finish::At(finish)) = (&roads[..], ends.position, ends.finish)
            && finish < start
        {
            return Err(Error::new("its `to` is behind its `from`, on the only road of its `route`"));
        }
        Ok(Course { way: Way::Route(roads.into()), ends, stops, behind: Vec::new() })
    }

    fn by_places(&self, map: &RoadMap, router: &mut Router, class: VehicleClass) -> Result<Course> {
        if self.from.is_empty() || (self.to.is_empty() && self.roam.is_empty()) {
            return Err(Error::new("it needs a `from` and a `to`, or a `route`"));
        } else if !(self.via.is_empty() || self.stops.is_empty()) {
            return Err(Error::new("with both `via` and `stops`, their order is unclear")
                .help("give a `route` in place of `via`"));
        }
        let mut roads = vec![open(map, map.find_for(self.from, Purpose::Start(class))?, class)?];
        let mut stops = Vec::new();
        for text in places(self.stops) {
            let stop = stop(map, text, class, |place| on_the_way(map, router, (roads[roads.len() - 1], place), class))?;
            roads.push(map.network()[stop.lane].road);
            stops.push(stop);
        }
        for place in places(self.via) {
            roads.push(on_the_way(map, router, (roads[roads.len() - 1], place), class)?);
        }
        if !self.to.is_empty() {
            roads.push(map.find_for(self.to, Purpose::End(class))?);
        }
        let texts = [self.from].into_iter().chain(places(self.via)).chain([self.to]).filter(|_| !self.via.is_empty());
        let points: Vec<_> = texts.zip(&roads).map(|(text, &road)| (road, map.along(text, road))).collect();
        let ends = self.ends(map, &roads, &stops);
        Ok(Course { way: Way::Through(roads.into()), ends, stops, behind: behind(&points) })
    }

    fn ends(&self, map: &RoadMap, roads: &[RoadId], stops: &[Stop]) -> Ends {
        let along = |end: usize, place: &str, road: RoadId| match self.positions[end] {
            given if !given.is_nan() => Some(map.network()[road].length.min(given as f32)),
            _ if place.is_empty() => None,
            _ => map.along(place, road),
        };
        let finish = along(1, self.to, roads[roads.len() - 1]).filter(|_| self.roam.is_empty());
        let last_stop = stops.last().filter(|stop| Some(&map.network()[stop.lane].road) == roads.last());
        let finish = finish.map(|finish| last_stop.map_or(finish, |stop| finish.max(stop.range[1])));
        let position = along(0, self.from, roads[0]).map_or(StartPosition::Base, StartPosition::At);
        Ends { position, finish: finish.map_or(Finish::End, Finish::At), ..Ends::default() }
    }

    fn roaming(&self, way: &Way) -> Result<Option<Itinerary>> {
        let (Way::Route(roads) | Way::Through(roads)) = way;
        match self.roam.to_lowercase().as_str() {
            "" => Ok(None),
            "walk" => Ok(Some(Itinerary::RandomWalk)),
            "sightseeing" => {
                Ok(Some(Itinerary::Sightseeing { home: roads[0], max_distance: Itinerary::USUAL_DISTANCE }))
            }
            other => Err(Error::unknown("way to roam", other, ["walk", "sightseeing"])),
        }
    }
}

fn open(map: &RoadMap, road: RoadId, class: VehicleClass) -> Result<RoadId> {
    let network = map.network();
    let is_open = network[road].lanes().any(|lane| network[lane].access.allows(class));
    is_open
        .then_some(road)
        .ok_or_else(|| Error::new(format!("road `{}` is closed to its class of vehicle", network[road].id)))
}

/// Road ids split by spaces, each leading to the next.
fn route(map: &RoadMap, ids: &str, class: VehicleClass) -> Result<Vec<RoadId>> {
    let network = map.network();
    let roads = ids.split_whitespace().map(|id| open(map, map.find_one(id)?, class)).collect::<Result<Vec<_>>>()?;
    let are_joined = |&&[from, to]: &&[RoadId; 2]| {
        network.links_from(from).any(|link| network.road_after(link) == to && network[link].access.allows(class))
    };
    match roads.array_windows().find(|pair| !are_joined(pair)) {
        Some(&[from, to]) => {
            Err(Error::new(format!("road `{}` does not lead to road `{}`", network[from].id, network[to].id)))
        }
        None => Ok(roads),
    }
}

/// A bus stop's id or a place, perhaps followed by `for` and a duration.
fn stop(map: &RoadMap, text: &str, class: VehicleClass, find: impl FnOnce(&str) -> Result<RoadId>) -> Result<Stop> {
    let timed = text.rsplit_once(" for ").filter(|(_, time)| time.trim().starts_with(|c: char| c.is_ascii_digit()));
    let (place, duration) = match timed {
        Some((place, time)) => (place.trim(), time.trim().parse::<Span>()?.seconds() as f32),
        None => (text, DWELL),
    };
    let network = map.network();
    let (lane, range) = match map.scenery().stops.get(&(StopKind::Transit, place.into())) {
        Some(known) => (known.lane, known.range),
        None => {
            let road = open(map, find(place)?, class)?;
            let lane =
                network[road].lanes().find(|&lane| network[lane].access.allows(class)).unwrap_or(network[road].lane(0));
            let length = network[lane].length;
            let usual = if map.is_intersection(place) { length - STOP_LENGTH / 2.0 } else { length / 2.0 };
            let front = map.along(place, road).unwrap_or(usual).max(STOP_LENGTH).min(length);
            (lane, [front - STOP_LENGTH, front])
        }
    };
    Ok(Stop { lane, range, duration, until: None, parking: false, lap_start: 0 })
}
