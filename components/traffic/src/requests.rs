//! Reads the events of the `trips` input.

use simbraid_engine::{Error, Events, Result, Span};
use simbraid_roads::sumo::StopKind;
use simbraid_roads::{Purpose, RoadId, RoadMap, VehicleClass};

use crate::demand::{Ends, Finish, StartPosition, Stop, Trip, Way};
use crate::itinerary::Itinerary;
use crate::vehicle_type::{TypeId, VehicleType};
use crate::world::Request;

/// The seconds that a vehicle stays at a stop, unless its trip says otherwise.
const DWELL: f32 = 20.0;
/// A stop is this long, so that several vehicles can use it at once.
const STOP_LENGTH: f32 = 20.0;

/// The texts of one event, in the order of the port's fields.
struct Row<'a> {
    from: &'a str,
    to: &'a str,
    kind: &'a str,
    via: &'a str,
    route: &'a str,
    stops: &'a str,
    roam: &'a str,
}

pub(crate) fn read(map: &RoadMap, types: &[VehicleType], events: &Events, requests: &mut Vec<Request>) -> Result<()> {
    let [ids, columns @ ..] = [0, 1, 2, 3, 4, 5, 6, 7].map(|field| events.rows().column(field).texts());
    for (index, id) in ids.iter().enumerate() {
        let [from, to, kind, via, route, stops, roam] = columns.map(|column| column[index].trim());
        let row = Row { from, to, kind, via, route, stops, roam };
        let request = || {
            let kind = row.kind(types)?;
            let class = types[usize::from(kind.0)].class;
            let stops = places(row.stops).map(|text| stop(map, text, class)).collect::<Result<Vec<_>>>()?;
            let (way, ends) = row.way(map, class, &stops)?;
            let roaming = row.roaming(&way)?;
            let trip =
                Trip { id: id.clone(), requested: events.time(index), kind, way, ends, stops, speed_factor: None };
            Ok(Request { steadfast: !row.route.is_empty(), trip, roaming })
        };
        requests.push(request().map_err(|error: Error| error.context(format!("trip `{id}`")))?);
    }
    Ok(())
}

/// The items of a list that is split by semicolons.
pub(crate) fn places(list: &str) -> impl Iterator<Item = &str> {
    list.split(';').map(str::trim).filter(|place| !place.is_empty())
}

impl Row<'_> {
    fn kind(&self, types: &[VehicleType]) -> Result<TypeId> {
        let exact = types.iter().rposition(|kind| kind.id == self.kind);
        let index = exact
            .or_else(|| types.iter().position(|kind| self.kind.is_empty() || kind.id.eq_ignore_ascii_case(self.kind)));
        let unknown = || Error::unknown("vehicle type", self.kind, types.iter().map(|kind| &kind.id));
        Ok(TypeId(index.ok_or_else(unknown)? as u16))
    }

    fn way(&self, map: &RoadMap, class: VehicleClass, stops: &[Stop]) -> Result<(Way, Ends)> {
        let network = map.network();
        if !self.route.is_empty() {
            if !self.via.is_empty() {
                return Err(Error::new("it has both a `route` and `via`").help("give one of them"));
            }
            return Ok((Way::Route(route(map, self.route, class)?.into()), Ends::default()));
        }
        if self.from.is_empty() || (self.to.is_empty() && self.roam.is_empty()) {
            return Err(Error::new("it needs a `from` and a `to`, or a `route`"));
        } else if !(self.via.is_empty() || stops.is_empty()) {
            return Err(Error::new("with both `via` and `stops`, their order is unclear")
                .help("give a `route` in place of `via`"));
        }
        let mut roads = vec![open(map, map.find_for(self.from, Purpose::Start(class))?, class)?];
        roads.extend(stops.iter().map(|stop| network[stop.lane].road));
        for place in places(self.via).chain(places(self.to).take(1).map(|_| self.to)) {
            roads.push(map.find_for(place, Purpose::End(class))?);
        }
        let start = map.along(self.from, roads[0]);
        let finish =
            Some(self.to).filter(|_| self.roam.is_empty()).and_then(|to| map.along(to, roads[roads.len() - 1]));
        let last_stop = stops.last().filter(|stop| Some(&network[stop.lane].road) == roads.last());
        let finish = finish.map(|finish| last_stop.map_or(finish, |stop| finish.max(stop.range[1])));
        let (position, finish) =
            (start.map_or(StartPosition::Base, StartPosition::At), finish.map_or(Finish::End, Finish::At));
        Ok((Way::Through(roads.into()), Ends { position, finish, ..Ends::default() }))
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
fn stop(map: &RoadMap, text: &str, class: VehicleClass) -> Result<Stop> {
    let timed = text.rsplit_once(" for ").filter(|(_, time)| time.trim().starts_with(|c: char| c.is_ascii_digit()));
    let (place, duration) = match timed {
        Some((place, time)) => (place.trim(), time.trim().parse::<Span>()?.seconds() as f32),
        None => (text, DWELL),
    };
    let network = map.network();
    let (lane, range) = match map.scenery().stops.get(&(StopKind::Transit, place.into())) {
        Some(known) => (known.lane, known.range),
        None => {
            let road = open(map, map.find_for(place, Purpose::End(class))?, class)?;
            let lane =
                network[road].lanes().find(|&lane| network[lane].access.allows(class)).unwrap_or(network[road].lane(0));
            let front =
                map.along(place, road).unwrap_or(network[lane].length / 2.0).max(STOP_LENGTH).min(network[lane].length);
            (lane, [front - STOP_LENGTH, front])
        }
    };
    Ok(Stop { lane, range, duration, until: None, parking: false })
}
