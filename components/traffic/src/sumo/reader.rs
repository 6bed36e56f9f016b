//! Sorts the elements of route and additional files into types, routes, departures and detectors.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use simbraid_engine::{Error, Result, Text, Time};
use simbraid_roads::sumo::xml::{self, Spot, Tag, Visitor};
use simbraid_roads::sumo::{StopKind, position_on};
use simbraid_roads::{RoadId, RoadMap, VehicleClass};

use super::drives::{Drive, OpenDrive};
use super::flows::Rhythm;
use super::persons::Outing;
use super::pick::{Pick, listed, probability};
use super::routes::{Checked, OpenRoute, Route};
use super::stops::Halt;
use super::types::{Types, USUAL_PERSON, USUAL_VEHICLE, equips_for_rerouting};
use super::zones::Zones;
use super::{Defaults, Entry, Errand, instant};
use crate::demand::Detector;
use crate::vehicle_type::{TypeId, VehicleType};

/// How many vehicles and people all flows together may send during a run.
const MAX_FLOWING: f64 = 1e8;
/// How many one flow may send in a second. A lane takes less than one.
const MAX_AT_ONCE: f64 = 1e6;
const UNMODELLED: [&str; 7] =
    ["container", "containerFlow", "vaporizer", "wautJunction", "railSignalConstraints", "preference", "ride"];

/// The elements that may stand at the top of a route or additional file.
const ELEMENTS: &str = "vehicle trip flow person personFlow route routeDistribution vType vTypeDistribution interval \
    routes additional inductionLoop e1Detector instantInductionLoop laneAreaDetector e2Detector entryExitDetector \
    e3Detector edgeData laneData routeProbe vTypeProbe timedEvent taz tlLogic WAUT busStop trainStop containerStop \
    parkingArea chargingStation overheadWire overheadWireClamp overheadWireSegment tractionSubstation deadlock poly poi \
    location metadata type param include";

/// An element whose children are being read.
enum Open {
    /// The root, or an `interval` with its `begin` and `end`.
    Group([Option<f64>; 2]),
    Type(TypeId),
    Types(Text, Vec<(f64, TypeId)>),
    Route(Option<Text>, f64, OpenRoute),
    Routes(Option<Text>, Vec<(f64, Route)>),
    Drive(Header, OpenDrive),
    Walk(Header, Outing),
    /// One that steers traffic as soon as it has a child, with the error for that.
    Steering(Error),
    Other,
}

struct Header {
    id: Text,
    time: Time,
    rhythm: Option<Rhythm>,
}

pub(super) struct Reader<'a> {
    map: &'a RoadMap,
    defaults: Defaults,
    types: Types<'a>,
    zones: Zones,
    /// Each with its own weight in a distribution.
    routes: FxHashMap<Text, (f64, Pick<Route>)>,
    open: Vec<(Open, Spot)>,
    /// The ids taken, by kind of element.
    ids: FxHashSet<(u8, Text)>,
    /// The single tracks that routes use.
    tracks: FxHashSet<RoadId>,
    checked: Checked,
    flowing: f64,
    roads: Vec<RoadId>,
    classes: Vec<VehicleClass>,
    pub(super) entries: Vec<Entry>,
    pub(super) singles: Vec<u32>,
    pub(super) flows: Vec<(u32, Rhythm)>,
    pub(super) detectors: Vec<Detector>,
}

impl Visitor for Reader<'_> {
    fn open(&mut self, tag: &Tag) -> Result<()> {
        let mut stack = std::mem::take(&mut self.open);
        let open = match stack.last_mut() {
            None if matches!(tag.name, "net" | "configuration" | "sumoConfiguration" | "osm") => {
                return Err(Error::new(format!("this is not a route or additional file: its root is {tag}")));
            }
            None => Open::Group([None; 2]),
            Some((parent, _)) => self.child(parent, tag)?,
        };
        stack.push((open, tag.spot()));
        self.open = stack;
        Ok(())
    }

    fn close(&mut self, _: usize) -> Result<()> {
        let Some((open, spot)) = self.open.pop() else { return Ok(()) };
        self.finish(open).map_err(|error| spot.place(error))
    }
}

impl<'a> Reader<'a> {
    #[rustfmt::skip]
    pub(super) fn new(map: &'a RoadMap, types: &'a mut Vec<VehicleType>, defaults: Defaults) -> Self {
        let (zones, routes, open, ids, tracks, checked, flowing, roads, classes) = Default::default();
        let (types, (entries, singles, flows, detectors)) = (Types::new(types, defaults), Default::default());
        Self {
            map, defaults, types, zones, routes, open, ids, tracks, checked, flowing, roads, classes, entries, singles,
            flows, detectors,
        }
    }

    fn child(&mut self, parent: &mut Open, tag: &Tag) -> Result<Open> {
        match (parent, tag.name) {
            (Open::Group(interval), _) => return self.top_level(tag, *interval),
            (Open::Drive(..), "route") | (Open::Routes(..), "route") if tag.get("refId").is_none() => {
                return self.route(tag);
            }
            (Open::Drive(..), "routeDistribution") => return self.route_distribution(tag),
            (Open::Drive(_, drive), "route") => drive.route = Some(self.find_route(tag.required("refId")?)?.1.clone()),
            (Open::Drive(_, drive), "stop") => drive.stops.push(Halt::read(tag, self.map)?),
            (Open::Drive(_, drive), "param") => drive.reroutes |= equips_for_rerouting(tag)?,
            (Open::Route(.., route), "stop") => route.stops.push(Halt::read(tag, self.map)?),
            (Open::Routes(_, members), "route") => {
                members.push(self.member(tag.required("refId")?, probability(tag)?)?)
            }
            (Open::Type(kind), _) => self.types.detail(*kind, tag)?,
            (Open::Types(_, members), "vType") => {
                let kind = self.types.define(tag)?;
                members.push((probability(tag)?.unwrap_or(self.types.weight(kind)), kind));
                return Ok(Open::Type(kind));
            }
            (Open::Walk(_, outing), "walk" | "personTrip") => {
                let route = tag.get("route").map(|id| self.member(id, None)).transpose()?;
                let roads = route.as_ref().map_or(&[][..], |route| &route.1.roads);
                outing.add_walk(tag, roads, &mut self.zones, self.map)?;
            }
            (Open::Walk(_, outing), "stop") => outing.add_stop(tag, self.map)?,
            (Open::Steering(error), name) if name != "param" => return Err(error.clone()),
            (_, "tazSource" | "tazSink") => self.zones.read(tag, self.map)?,
            (_, name) if UNMODELLED.contains(&name) => return Err(tag.unmodelled()),
            (Open::Drive(..) | Open::Route(..), name) if name != "param" => {
                return Err(Error::unknown("element", name, ["route", "routeDistribution", "stop", "param"]));
            }
            _ => {}
        }
        Ok(Open::Other)
    }

    fn top_level(&mut self, tag: &Tag, interval: [Option<f64>; 2]) -> Result<Open> {
        Ok(match tag.name {
            "vehicle" | "trip" | "flow" => {
                let kind = self.types.find(tag.get("type").unwrap_or(USUAL_VEHICLE))?;
                let route = tag.get("route").map(|id| Ok(self.find_route(id)?.1.clone())).transpose()?;
                let drive = OpenDrive::read(tag, kind, route, &mut self.zones, self.map)?;
                Open::Drive(self.header(tag, interval)?, drive)
            }
            "person" | "personFlow" => {
                let kind = self.types.find(tag.get("type").unwrap_or(USUAL_PERSON))?;
                Open::Walk(self.header(tag, interval)?, Outing::read(tag, kind)?)
            }
            "route" if tag.get("id").is_none() => return Err(tag.lacks("id")),
            "route" => self.route(tag)?,
            "routeDistribution" => self.route_distribution(tag)?,
            "vType" => Open::Type(self.types.define(tag)?),
            "vTypeDistribution" => {
                tag.refuse(&[("deterministic", "-1")])?;
                let mut members = Vec::new();
                for (id, weight) in listed(tag, "vTypes")? {
                    let kind = self.types.find_one(id)?;
                    members.push((weight.unwrap_or(self.types.weight(kind)), kind));
                }
                Open::Types(tag.required("id")?.into(), members)
            }
            "interval" => Open::Group([tag.time("begin")?, tag.time("end")?]),
            "calibrator" | "variableSpeedSign" | "rerouter" if tag.get("file").is_some() => {
                return Err(tag.unmodelled());
            }
            "calibrator" | "variableSpeedSign" | "rerouter" => Open::Steering(tag.unmodelled()),
            _ => self.fixture(tag).map(|()| Open::Other)?,
        })
    }

    /// Reads an element that stands by the road.
    fn fixture(&mut self, tag: &Tag) -> Result<()> {
        let (scenery, id) = (self.map.scenery(), Text::from(tag.get("id").unwrap_or_default()));
        let on_map = match tag.name {
            "inductionLoop" | "e1Detector" => return self.detector(tag),
            "taz" => return self.zones.read(tag, self.map),
            "tlLogic" => scenery.programs.contains(&(id, tag.get("programID").unwrap_or("0").into())),
            name if UNMODELLED.contains(&name) => return Err(tag.unmodelled()),
            name if ELEMENTS.split(' ').all(|known| known != name) => {
                return Err(Error::unknown("element", name, ELEMENTS.split(' ')));
            }
            name => StopKind::named(name).is_none_or(|kind| scenery.stops.contains_key(&(kind, id))),
        };
        let missing = || Error::new(format!("the map lacks {tag}")).help("add this file to the map's `additional`");
        on_map.then_some(()).ok_or_else(missing)
    }

    fn detector(&mut self, tag: &Tag) -> Result<()> {
        tag.refuse(&[("vTypes", ""), ("nextEdges", ""), ("detectPersons", "")])?;
        let lane = self.map.lane_with_id(tag.required("lane")?)?;
        let position = position_on(tag, "pos", self.map.network()[lane].length)?.ok_or_else(|| tag.lacks("pos"))?;
        let period = tag.time("period")?.or(tag.time("freq")?).filter(|&seconds| seconds > 0.0);
        let id = self.claim(tag, b'd')?;
        self.detectors.push(Detector { id, lane, position, period });
        Ok(())
    }

    /// The element's id, which no other of its kind may have.
    fn claim(&mut self, tag: &Tag, kind: u8) -> Result<Text> {
        let id = Text::from(tag.required("id")?);
        if self.ids.insert((kind, id.clone())) { Ok(id) } else { Err(tag.repeated()) }
    }

    fn header(&mut self, tag: &Tag, interval: [Option<f64>; 2]) -> Result<Header> {
        let is_flow = matches!(tag.name, "flow" | "personFlow");
        let id = self.claim(tag, u8::from(is_flow) + 2 * u8::from(tag.name.starts_with("person")))?;
        if is_flow {
            let rhythm = Rhythm::read(tag, interval, &self.defaults)?;
            self.flowing += rhythm.expected(self.defaults.end.unwrap_or(Time::NEVER));
            if self.flowing > MAX_FLOWING || rhythm.expected(rhythm.begin + super::span(1.0)) > MAX_AT_ONCE {
                let limits = format!("{MAX_FLOWING} in all, or {MAX_AT_ONCE} at once");
                return Err(Error::new(format!("with {tag}, the flows send more than the limit of {limits}")));
            }
            return Ok(Header { id, time: rhythm.begin, rhythm: Some(rhythm) });
        }
        let time = match tag.required("depart")? {
            "begin" | "now" => self.defaults.start,
            "triggered" | "containerTriggered" | "split" => return Err(tag.unmodelled_attribute("depart")),
            text => instant(xml::time(text).filter(|&at| at >= 0.0).ok_or_else(|| tag.invalid("depart", "a time"))?),
        };
        Ok(Header { id, time, rhythm: None })
    }

    fn route(&mut self, tag: &Tag) -> Result<Open> {
        let route = OpenRoute::read(tag, self.map, &mut self.roads)?;
        Ok(Open::Route(tag.get("id").map(Text::from), probability(tag)?.unwrap_or(1.0), route))
    }

    fn route_distribution(&self, tag: &Tag) -> Result<Open> {
        let members = listed(tag, "routes")?.into_iter().map(|(id, weight)| self.member(id, weight));
        Ok(Open::Routes(tag.get("id").map(Text::from), members.collect::<Result<_>>()?))
    }

    fn find_route(&self, id: &str) -> Result<&(f64, Pick<Route>)> {
        self.routes.get(id).ok_or_else(|| Error::unknown("route", id, self.routes.keys().collect::<BTreeSet<_>>()))
    }

    fn member(&self, id: &str, weight: Option<f64>) -> Result<(f64, Route)> {
        match self.find_route(id)? {
            (own, Pick::One(route)) => Ok((weight.unwrap_or(*own), route.clone())),
            _ => Err(xml::unmodelled(format!("the distribution `{id}` in place of one route"))),
        }
    }

    fn finish(&mut self, open: Open) -> Result<()> {
        match open {
            Open::Types(id, members) => self.types.name(id, Pick::among(members)?),
            Open::Routes(id, members) => self.add_route(id, 1.0, Pick::among(members)?),
            Open::Route(id, weight, mut route) => {
                // The stops of a vehicle's own route are the vehicle's, with times on the clock.
                if let Some((Open::Drive(_, drive), _)) = self.open.last_mut().filter(|_| !route.repeats()) {
                    drive.stops.append(&mut route.stops);
                }
                let route = route.finish(self.map.network(), &mut self.checked)?;
                self.add_route(id, weight, Pick::One(route))
            }
            Open::Drive(header, drive) => {
                let drive = self.drive(drive).map_err(|error| error.context(format!("vehicle `{}`", header.id)))?;
                self.add(header, Errand::Drive(drive));
                Ok(())
            }
            Open::Walk(header, outing) => {
                outing.check().map_err(|error| error.context(format!("person `{}`", header.id)))?;
                self.add(header, Errand::Walk(outing.into()));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn add_route(&mut self, id: Option<Text>, weight: f64, route: Pick<Route>) -> Result<()> {
        match (self.open.last_mut(), &route) {
            (Some((Open::Drive(_, drive), _)), _) => {
                drive.route = Some(route);
                return Ok(());
            }
            (Some((Open::Routes(_, members), _)), Pick::One(route)) => members.push((weight, route.clone())),
            _ => {}
        }
        // The routes of different distributions often share their ids.
        let is_member = matches!(self.open.last(), Some((Open::Routes(..), _)));
        match id {
            Some(id) if self.routes.insert(id.clone(), (weight, route)).is_some() && !is_member => {
                Err(Error::new(format!("the route `{id}` is defined twice")))
            }
            _ => Ok(()),
        }
    }

    fn drive(&mut self, mut open: OpenDrive) -> Result<Drive> {
        let (network, scenery) = (self.map.network(), self.map.scenery());
        self.classes.clear();
        for &kind in open.kind.all() {
            self.types.check(kind)?;
            open.reroutes |= self.types.reroutes(kind);
            let class = self.types.class(kind);
            if let Some((_, error)) = scenery.unmodelled.iter().find(|rule| rule.0.allows(class)) {
                return Err(error.clone());
            }
            if !self.classes.contains(&class) {
                self.classes.push(class);
            }
        }
        let drive = open.finish(&self.classes, &mut self.zones, network)?;
        let routes = drive.route.all().filter(|_| !scenery.single_tracks.is_empty());
        for road in routes.flat_map(|route| route.roads.iter()) {
            let track = scenery.single_tracks.get(road);
            let Some((opposite, _)) = track.filter(|track| self.classes.iter().any(|&class| track.1.allows(class)))
            else {
                continue;
            };
            if self.tracks.contains(opposite) {
                return Err(xml::unmodelled(format!("traffic both ways on the `bidi` edge `{}`", network[*road].id)));
            }
            self.tracks.insert(*road);
        }
        Ok(drive)
    }

    fn add(&mut self, Header { id, time, rhythm }: Header, errand: Errand) {
        let index = self.entries.len() as u32;
        match rhythm {
            Some(rhythm) => self.flows.push((index, rhythm)),
            None if time < self.defaults.start => return,
            None => self.singles.push(index),
        }
        self.entries.push(Entry { id, time, errand });
    }
}
