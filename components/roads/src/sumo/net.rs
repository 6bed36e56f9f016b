//! The content of a `.net.xml` file, in the file's own order and terms.

use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashMap;
use simbraid_engine::{Error, Result};
use smol_str::SmolStr;

use super::classes::{self, Lists};
use super::programs::Programs;
use super::split_lane_id;
use super::xml::{self, LARGEST, Tag, Visitor, number};
use crate::geometry::Point;
use crate::network::right_of_way::Relation;
use crate::network::{LANE_WIDTH, MAX_LANES, Rule, VISIBILITY};
use crate::projection::Projection;
use crate::rules::{Access, Side, Turn, VehicleClass};

/// SUMO's own limit on the links of one junction.
pub(super) const MAX_LINKS: usize = 256;
/// The longest lane, in metres.
const LONGEST: f64 = 1e6;
/// The shortest lane or link, in metres: SUMO's.
pub(super) const SHORTEST: f32 = 0.1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Function {
    Road,
    Internal,
    Crossing,
    WalkingArea,
}

pub(super) struct Edge {
    pub(super) function: Function,
    pub(super) lanes: Range<u32>,
}

/// What only the edges outside junctions have.
pub(super) struct Street {
    pub(super) edge: u32,
    pub(super) id: SmolStr,
    pub(super) name: SmolStr,
    pub(super) kind: SmolStr,
    pub(super) ends: [SmolStr; 2],
    pub(super) opposite: Option<SmolStr>,
}

pub(super) struct Lane {
    pub(super) edge: u32,
    pub(super) length: f32,
    pub(super) speed: f32,
    pub(super) width: f32,
    pub(super) access: Access,
    /// Who may change to the right, and to the left.
    pub(super) may_change: [Access; 2],
    shape: Range<u32>,
    /// For a lane inside a junction, the next such lane on its way.
    pub(super) onward: Option<u32>,
}

pub(super) struct Junction {
    pub(super) id: SmolStr,
    pub(super) position: Point,
    /// The rule for the links that its own signals control, if it is part of a railway.
    pub(super) railway: Option<Rule>,
    /// Its range of [`Net::approaches`].
    pub(super) approaches: Range<usize>,
    /// Its range of [`Net::requests`].
    pub(super) requests: Range<usize>,
}

/// The right of way of one link.
pub(super) struct Request {
    /// Its range of [`Net::relations`].
    pub(super) relations: Range<u32>,
    /// Whether it may pull into the junction to wait.
    pub(super) pulls_in: bool,
}

/// A connection between two lanes, of which the first is not on the way through a junction.
pub(super) struct Connection {
    pub(super) from: u32,
    pub(super) to: u32,
    pub(super) via: Option<u32>,
    /// The number of its signal among the [`Programs`], and its place in their states.
    pub(super) signal: Option<(u32, u32)>,
    pub(super) turn: Turn,
    pub(super) rule: Rule,
    /// Whether it has the right of way while any signal is off.
    pub(super) major: bool,
    pub(super) access: Access,
    pub(super) visibility: f32,
    pub(super) keep_clear: bool,
}

pub(super) struct Net {
    pub(super) version: SmolStr,
    pub(super) side: Side,
    pub(super) projection: Projection,
    pub(super) edges: Vec<Edge>,
    pub(super) edge_ids: FxHashMap<SmolStr, u32>,
    pub(super) streets: Vec<Street>,
    pub(super) lanes: Vec<Lane>,
    points: Vec<Point>,
    pub(super) junctions: Vec<Junction>,
    /// The edges that end at each junction, in the order that its requests follow.
    pub(super) approaches: Vec<u32>,
    pub(super) requests: Vec<Request>,
    pub(super) relations: Vec<Relation>,
    pub(super) connections: Vec<Connection>,
    pub(super) roundabouts: Vec<u32>,
    pub(super) programs: Programs,
    pub(super) unmodelled: Vec<(Access, Error)>,
    lists: Lists,
    /// The child of the root that is being read.
    inside: Inside,
}

#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Edge,
    Junction,
    Other,
}

impl Visitor for Net {
    fn open(&mut self, tag: &Tag) -> Result<()> {
        if tag.depth == 1 {
            self.inside = Inside::Other;
        }
        self.programs.read(tag)?;
        match (tag.depth, tag.name) {
            (2, "lane") if self.inside == Inside::Edge => self.lane(tag),
            (2, "request") if self.inside == Inside::Junction => self.request(tag),
            (1, "connection") => self.connection(tag),
            (1, "edge") => self.edge(tag),
            (1, "junction") => self.junction(tag),
            (1, "location") => self.location(tag),
            (1, "roundabout") => {
                let edges = tag.get("edges").unwrap_or_default().split_ascii_whitespace();
                self.roundabouts.extend(edges.filter_map(|id| self.edge_ids.get(id)));
                Ok(())
            }
            (0, "net") => {
                self.version = tag.get("version").unwrap_or_default().into();
                self.side = if tag.flag("lefthand")? == Some(true) { Side::Left } else { Side::Right };
                Ok(())
            }
            (0, _) => Err(Error::new(format!("this is not a SUMO network: its root is {tag}, not `<net>`"))),
            (_, "succ" | "lanes" | "row-logic" | "tl-logic") => {
                Err(Error::new("this network is older than SUMO 0.13").help("convert it with a netconvert of its time"))
            }
            (_, "neigh") => Err(xml::unmodelled("overtaking in the oncoming lane (`<neigh>`)")),
            (_, "restriction") => self.binding(tag, classes::listed(tag.required("vClass")?)?),
            (_, "stopOffset") if tag.number("value")? != Some(0.0) => {
                let exempt = self.lists.get(tag, "exceptions")?;
                let bound = self.lists.get(tag, "vClasses")?.unwrap_or(exempt.map_or(Access::ALL, |exempt| !exempt));
                self.binding(tag, bound)
            }
            _ => Ok(()),
        }
    }

    fn close(&mut self, depth: usize) -> Result<()> {
        let bare = depth == 1 && self.inside == Inside::Edge && self.edges.last().is_some_and(|e| e.lanes.is_empty());
        if bare { Err(Error::new("the edge that ends here has no lane")) } else { Ok(()) }
    }
}

impl Net {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let (version, side, edges, edge_ids, streets, lanes, points, junctions) = Default::default();
        let (approaches, requests, relations, connections, roundabouts, programs, unmodelled, lists) =
            Default::default();
        let (projection, inside) = (Projection::centred_on(0.0, 0.0), Inside::Other);
        #[rustfmt::skip]
        let mut net = Self {
            version, side, projection, edges, edge_ids, streets, lanes, points, junctions, approaches, requests,
            relations, connections, roundabouts, programs, unmodelled, lists, inside,
        };
        xml::read(path, &mut net)?;
        Ok(net)
    }

    pub(super) fn shape(&self, lane: u32) -> &[Point] {
        let range = &self.lanes[lane as usize].shape;
        &self.points[range.start as usize..range.end as usize]
    }

    pub(super) fn function(&self, lane: u32) -> Function {
        self.edges[self.lanes[lane as usize].edge as usize].function
    }

    /// The relations of a link of `junction` to its others; empty if the junction has no rules.
    pub(super) fn row(&self, junction: &Junction, link: usize) -> (&[Relation], bool) {
        self.requests[junction.requests.clone()].get(link).map_or((&[], false), |request| {
            (&self.relations[request.relations.start as usize..request.relations.end as usize], request.pulls_in)
        })
    }

    pub(super) fn lane_named(&self, id: &str) -> Result<u32> {
        let (edge, number) = split_lane_id(id).ok_or_else(|| Error::new(format!("unknown lane `{id}`")))?;
        self.lane_of(edge, number)
    }

    #[inline]
    fn lane_of(&self, edge: &str, number: usize) -> Result<u32> {
        let unknown = || Error::unknown("edge", edge, self.streets.iter().map(|street| &street.id));
        let mut lanes = self.edges[*self.edge_ids.get(edge).ok_or_else(unknown)? as usize].lanes.clone();
        lanes.nth(number).ok_or_else(|| Error::new(format!("the edge `{edge}` has no lane {number}")))
    }

    /// Notes a rule that is not modelled. It matters only if one of the classes that it binds is driven.
    fn binding(&mut self, tag: &Tag, classes: Access) -> Result<()> {
        if classes.allows(VehicleClass::Car) {
            return Err(tag.unmodelled());
        }
        if !self.unmodelled.iter().any(|known| known.0 == classes) && self.unmodelled.len() < 32 {
            self.unmodelled.push((classes, tag.spot().place(tag.unmodelled())));
        }
        Ok(())
    }

    fn location(&mut self, tag: &Tag) -> Result<()> {
        let offset = tag.parsed("netOffset", "`x,y`", point)?.unwrap_or_default();
        if let Some(definition) = tag.get("projParameter").filter(|&definition| definition != "!") {
            self.projection = Projection::defined_as(definition, offset);
        }
        Ok(())
    }

    fn edge(&mut self, tag: &Tag) -> Result<()> {
        let (id, edge, lane) = (SmolStr::new(tag.required("id")?), self.edges.len() as u32, self.lanes.len() as u32);
        let function = match tag.get("function") {
            Some("internal") => Function::Internal,
            Some("crossing") => Function::Crossing,
            Some("walkingarea") => Function::WalkingArea,
            _ => Function::Road,
        };
        if function == Function::Road {
            let ends = [tag.required("from")?.into(), tag.required("to")?.into()];
            let [name, kind] = ["name", "type"].map(|name| tag.get(name).unwrap_or_default().into());
            let opposite = tag.get("bidi").filter(|other| !other.is_empty()).map(SmolStr::new);
            self.streets.push(Street { edge, id: id.clone(), name, kind, ends, opposite });
        }
        if self.edge_ids.insert(id, edge).is_some() {
            return Err(tag.repeated());
        }
        self.edges.push(Edge { function, lanes: lane..lane });
        self.inside = Inside::Edge;
        Ok(())
    }

    fn lane(&mut self, tag: &Tag) -> Result<()> {
        let (edge, first) = (self.edges.len() - 1, self.points.len() as u32);
        for text in tag.required("shape")?.split_ascii_whitespace() {
            self.points.push(point(text).ok_or_else(|| tag.invalid("shape", "a list of `x,y`"))?);
        }
        if self.points.len() as u32 == first {
            return Err(tag.invalid("shape", "a list of `x,y`"));
        }
        let needed = |name, most| tag.within(name, 0.0..=most)?.ok_or_else(|| tag.lacks(name));
        let mut may_change = |name| Ok(self.lists.get(tag, name)?.unwrap_or(Access::ALL));
        let lane = Lane {
            edge: edge as u32,
            length: (needed("length", LONGEST)? as f32).max(SHORTEST),
            speed: needed("speed", LARGEST)? as f32,
            width: tag.number("width")?.filter(|&width| width > 0.0).unwrap_or(LANE_WIDTH) as f32,
            may_change: [may_change("changeRight")?, may_change("changeLeft")?],
            access: self.lists.permissions(tag)?,
            shape: first..self.points.len() as u32,
            onward: None,
        };
        self.lanes.push(lane);
        let Edge { function, lanes } = &mut self.edges[edge];
        lanes.end += 1;
        if lanes.len() > MAX_LANES && *function == Function::Road {
            return Err(Error::new(format!("{tag} is beyond the limit of {MAX_LANES} lanes to an edge")));
        }
        Ok(())
    }

    fn junction(&mut self, tag: &Tag) -> Result<()> {
        let railway = match tag.get("type") {
            Some("internal") => return Ok(()),
            Some("rail_signal") => Some(Rule::RailSignal),
            Some("rail_crossing") => Some(Rule::LevelCrossing),
            _ => None,
        };
        let first = self.approaches.len();
        for lane in tag.get("incLanes").unwrap_or_default().split_ascii_whitespace() {
            let edge = self.lanes[self.lane_named(lane)? as usize].edge;
            if self.approaches[first..].last() != Some(&edge) {
                self.approaches.push(edge);
            }
        }
        let coordinate = |name| tag.number(name)?.ok_or_else(|| tag.lacks(name));
        self.junctions.push(Junction {
            id: tag.required("id")?.into(),
            position: Point::checked(coordinate("x")?, coordinate("y")?)?,
            railway,
            approaches: first..self.approaches.len(),
            requests: self.requests.len()..self.requests.len(),
        });
        self.inside = Inside::Junction;
        Ok(())
    }

    fn request(&mut self, tag: &Tag) -> Result<()> {
        let (response, foes) = (tag.required("response")?.as_bytes(), tag.required("foes")?.as_bytes());
        let binary = |bits: &[u8]| bits.iter().fold(true, |all, bit| all & (bit | 1 == b'1'));
        if response.len() != foes.len() || !binary(response) || !binary(foes) {
            return Err(Error::new("`response` and `foes` must have one 0 or 1 for each link of the junction"));
        }
        let first = self.relations.len() as u32;
        self.relations.extend(response.iter().zip(foes).rev().map(|bits| match bits {
            (b'1', _) => Relation::GivesWay,
            (_, b'1') => Relation::Meets,
            _ => Relation::Apart,
        }));
        let last = self.junctions.len() - 1;
        let requests = &mut self.junctions[last].requests;
        if tag.count("index")? != Some(requests.len()) {
            return Err(tag.invalid("index", &format!("{}, the next in order", requests.len())));
        }
        requests.end += 1;
        let pulls_in = tag.flag("cont")? == Some(true);
        self.requests.push(Request { relations: first..self.relations.len() as u32, pulls_in });
        Ok(())
    }

    fn connection(&mut self, tag: &Tag) -> Result<()> {
        let lane = |edge, lane| self.lane_of(tag.required(edge)?, tag.count(lane)?.ok_or_else(|| tag.lacks(lane))?);
        let from = lane("from", "fromLane")?;
        let via = tag.get("via").filter(|via| !via.is_empty()).map(|via| self.lane_named(via)).transpose()?;
        if self.function(from) == Function::Internal {
            self.lanes[from as usize].onward = via;
            return Ok(());
        }
        let to = lane("to", "toLane")?;
        let signal = match tag.get("tl").filter(|id| !id.is_empty()) {
            Some(id) if tag.get("linkIndex") != Some("-1") => {
                let index = tag.count("linkIndex")?.ok_or_else(|| tag.lacks("linkIndex"))?;
                Some((self.programs.number_of(id), index as u32))
            }
            _ => None,
        };
        let turn = match tag.get("dir") {
            Some("r" | "R") => Turn::Right,
            Some("l" | "L") => Turn::Left,
            Some("t" | "T") => Turn::Around,
            _ => Turn::Straight,
        };
        let state = tag.required("state")?;
        let (rule, visibility) = match state {
            "s" => (Rule::Stop, VISIBILITY),
            "w" => (Rule::AllWayStop, VISIBILITY),
            // SUMO's default for the distance from which drivers fall into line.
            "Z" => (Rule::Zipper, 100.0),
            _ => (Rule::Plain, VISIBILITY),
        };
        let connection = Connection {
            from,
            to,
            via,
            signal,
            turn,
            rule,
            major: matches!(state, "M" | "O"),
            access: self.lists.permissions(tag)?,
            visibility: tag.number("visibility")?.filter(|&far| far >= 0.0).map_or(visibility, |far| far as f32),
            keep_clear: tag.flag("keepClear")? != Some(false),
        };
        self.connections.push(connection);
        Ok(())
    }
}

/// The point in `x,y` or `x,y,z`.
#[inline]
fn point(text: &str) -> Option<Point> {
    let comma = |text: &str| text.bytes().position(|byte| byte == b',');
    let (x, rest) = text.split_at(comma(text)?);
    let rest = &rest[1..];
    Point::checked(number(x)?, number(&rest[..comma(rest).unwrap_or(rest.len())])?).ok()
}
