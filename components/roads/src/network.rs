//! The road network that vehicles drive on, whatever file it came from.
//!
//! A [`Road`] runs one way between two [`Junction`]s and has [`Lane`]s. A [`Link`] leads from the
//! end of one lane, through a junction, to the start of another. Lengths are in metres and speeds
//! in metres per second.

pub(crate) mod bans;
pub(crate) mod conflict;
pub(crate) mod connected;
pub(crate) mod interior;
pub(crate) mod levels;
pub(crate) mod right_of_way;
pub(crate) mod signal;

use std::ops::{Index, Range};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::geometry::{Curve, Path, Point};
use crate::rules::{Access, Side, Turn, VehicleClass};
use bans::Stages;
use interior::Interiors;
use levels::Levels;
use right_of_way::RightOfWay;
use signal::SignalPlan;

/// The width of a lane.
pub const LANE_WIDTH: f64 = 3.2;
/// From this distance a driver who has to give way sees the other roads: SUMO's default.
pub(crate) const VISIBILITY: f32 = 4.5;
/// The most lanes that a road has.
pub const MAX_LANES: usize = 16;

macro_rules! ids {
    ($($id:ident: $item:ident in $field:ident),*) => {$(
        #[doc = concat!("The index of a [`", stringify!($item), "`] in its [`Network`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $id(pub u32);

        impl $id {
            /// The position in any list with an entry for each.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Network {
            type Output = $item;
            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }
    )*};
}

ids!(
    RoadId: Road in roads,
    LaneId: Lane in lanes,
    LinkId: Link in links,
    JunctionId: Junction in junctions,
    SignalId: SignalPlan in signals
);

/// One direction of a street, from one junction to the next.
#[derive(Debug)]
pub struct Road {
    /// What users call it: unique, and the same on every import of the file.
    pub id: SmolStr,
    /// The street's name; empty if it has none.
    pub name: SmolStr,
    /// The kind of street, in the source's words, such as `residential`.
    pub class: &'static str,
    /// Where it starts.
    pub from: JunctionId,
    /// Where it ends.
    pub to: JunctionId,
    /// The mean length of its lanes.
    pub length: f32,
    /// The speed limit.
    pub speed: f32,
    /// Whether it is part of a roundabout's ring.
    pub roundabout: bool,
    pub(crate) lanes: Range<u32>,
}

impl Road {
    /// Its lanes, from the kerb to the middle of the street.
    #[inline]
    pub fn lanes(&self) -> impl DoubleEndedIterator<Item = LaneId> + ExactSizeIterator + use<> {
        self.lanes.clone().map(LaneId)
    }

    /// The lane that is `number` lanes from the kerb.
    #[inline]
    pub fn lane(&self, number: usize) -> LaneId {
        LaneId(self.lanes.start + number as u32)
    }
}

/// One lane of a road.
#[derive(Debug)]
pub struct Lane {
    /// The road that it belongs to.
    pub road: RoadId,
    /// The junction at its end.
    pub junction: JunctionId,
    /// How many lanes lie between it and the kerb.
    pub number: u8,
    /// The length of its own middle line.
    pub length: f32,
    /// The speed limit.
    pub speed: f32,
    /// Its width.
    pub width: f32,
    /// Who may use it.
    pub access: Access,
    /// Who may leave it for the next lane towards the kerb, and for the next away from it.
    pub may_change: [Access; 2],
    pub(crate) links: Range<u32>,
}

impl Lane {
    /// The links that leave its end.
    #[inline]
    pub fn links(&self) -> impl ExactSizeIterator<Item = LinkId> + use<> {
        self.links.clone().map(LinkId)
    }
}

/// What a driver must do at a link's stop line, besides obeying its signal and giving way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rule {
    /// Nothing more.
    #[default]
    Plain,
    /// Halt.
    Stop,
    /// Halt, then go in the order of arrival.
    AllWayStop,
    /// Merge in the order of arrival.
    Zipper,
    /// Go only if the track is empty up to the next such signal.
    RailSignal,
    /// Wait while a train is near.
    LevelCrossing,
}

/// A way through a junction, from one lane to another.
#[derive(Clone, Debug)]
pub struct Link {
    /// The lane whose end is the stop line.
    pub from: LaneId,
    /// The lane that it leads into.
    pub to: LaneId,
    /// The junction that it crosses.
    pub junction: JunctionId,
    /// The length of its path.
    pub length: f32,
    /// The speed that the limits and its bend allow.
    pub speed: f32,
    /// Which way it turns.
    pub turn: Turn,
    /// A link gives way to those of higher rank.
    pub rank: u8,
    /// Whether there is any link that it may have to give way to.
    pub minor: bool,
    /// Whether it may turn back close to itself, so that cars on it need more than their usual gap.
    pub winding: bool,
    /// Who may use it: at most those who may use both its lanes.
    pub access: Access,
    /// What drivers must do at its stop line.
    pub rule: Rule,
    /// How far along it a driver who gives way may pull forward to wait; 0 to wait at the line.
    pub waiting_point: f32,
    /// From how far a driver who gives way sees the other roads.
    pub visibility: f32,
    /// Whether drivers enter only if there is room beyond, so that they block no other link.
    pub keep_clear: bool,
}

/// The area where roads meet. Several nodes of the source may have become one junction.
#[derive(Debug)]
pub struct Junction {
    /// Its middle.
    pub position: Point,
    /// The signal plan that controls any of its links.
    pub signal: Option<SignalId>,
    pub(crate) incoming: Range<u32>,
    pub(crate) links: Range<u32>,
}

impl Junction {
    /// The lanes that end here.
    #[inline]
    pub fn incoming(&self) -> impl ExactSizeIterator<Item = LaneId> + use<> {
        self.incoming.clone().map(LaneId)
    }

    /// The links that cross it.
    #[inline]
    pub fn links(&self) -> impl ExactSizeIterator<Item = LinkId> + use<> {
        self.links.clone().map(LinkId)
    }

    /// The link at this position among [`Junction::links`].
    #[inline]
    pub fn link(&self, number: usize) -> LinkId {
        LinkId(self.links.start + number as u32)
    }

    /// The position of `link` among [`Junction::links`].
    #[inline]
    pub fn number_of(&self, link: LinkId) -> usize {
        (link.0 - self.links.start) as usize
    }
}

/// A way for people on foot across a street, from one corner of a junction to another.
#[derive(Clone, Debug)]
pub struct Crossing {
    /// The corners at its start and end. See [`Network::corners`].
    pub corners: [u32; 2],
    /// Its middle line.
    pub path: Path,
    /// The links that pass over it.
    pub cuts: Vec<LinkId>,
    /// Its signal, and whether people may set out in each phase.
    pub signal: Option<(SignalId, Vec<bool>)>,
    /// Whether vehicles give way to people who wait at it.
    pub priority: bool,
}

/// Roads, lanes, links, junctions and signal plans. Index it with their ids.
#[derive(Debug, Default)]
pub struct Network {
    pub(crate) roads: Vec<Road>,
    pub(crate) lanes: Vec<Lane>,
    pub(crate) links: Vec<Link>,
    pub(crate) junctions: Vec<Junction>,
    pub(crate) signals: Vec<SignalPlan>,
    pub(crate) lane_paths: Vec<Path>,
    /// Most links are plain curves that a run never looks at closely, so these fill on first use.
    pub(crate) link_paths: Vec<OnceLock<Path>>,
    pub(crate) interiors: Interiors,
    /// Further names, each for several roads, such as the id of an OpenStreetMap way.
    pub(crate) aliases: Vec<(i64, RoadId)>,
    pub(crate) cores: connected::Cores,
    pub(crate) stages: Stages,
    pub(crate) side: Side,
    /// The lanes and links that leave the ground.
    pub(crate) lane_levels: FxHashMap<LaneId, Levels>,
    pub(crate) link_levels: FxHashMap<LinkId, Levels>,
    pub(crate) narrow_streets: Vec<[LaneId; 2]>,
    /// The right of way, if the source spells it out. Otherwise ranks and turns decide.
    pub(crate) right_of_way: Option<RightOfWay>,
    pub(crate) corners: Vec<[Option<u32>; 2]>,
    pub(crate) crossings: Vec<Crossing>,
}

impl Network {
    /// Every road, in the order of their ids.
    pub fn roads(&self) -> &[Road] {
        &self.roads
    }

    /// Every lane, in the order of their ids.
    #[inline]
    pub fn lanes(&self) -> &[Lane] {
        &self.lanes
    }

    /// Every link, in the order of their ids.
    #[inline]
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Every junction, in the order of their ids.
    pub fn junctions(&self) -> &[Junction] {
        &self.junctions
    }

    /// Every signal plan, in the order of their ids.
    pub fn signals(&self) -> &[SignalPlan] {
        &self.signals
    }

    /// The largest set of roads that cars can all reach from each other, in ascending order.
    pub fn core(&self) -> &[RoadId] {
        self.core_of(VehicleClass::Car)
    }

    /// The side that traffic keeps to.
    pub fn side(&self) -> Side {
        self.side
    }

    /// Whether the source spells out the right of way, as a SUMO network does.
    pub fn has_given_right_of_way(&self) -> bool {
        self.right_of_way.is_some()
    }

    /// The pairs of opposite lanes that share the width of one.
    pub fn narrow_streets(&self) -> &[[LaneId; 2]] {
        &self.narrow_streets
    }

    /// For each road, the numbers of the corners where its pavement starts and ends. Empty unless
    /// the source spells out where people walk.
    pub fn corners(&self) -> &[[Option<u32>; 2]] {
        &self.corners
    }

    /// The crossings that the source spells out.
    pub fn crossings(&self) -> &[Crossing] {
        &self.crossings
    }

    /// The lanes of `road` that are open to cars, from the kerb. A street for buses has none.
    #[inline]
    pub fn car_lanes(&self, road: RoadId) -> impl Iterator<Item = LaneId> {
        self.lanes_open_to(road, VehicleClass::Car)
    }

    /// The links that leave any lane of `road`.
    #[inline]
    pub fn links_from(&self, road: RoadId) -> impl Iterator<Item = LinkId> + use<> {
        let lanes = &self[road].lanes;
        let (first, last) = (&self[LaneId(lanes.start)], &self[LaneId(lanes.end - 1)]);
        (first.links.start..last.links.end).map(LinkId)
    }

    /// The road that `link` leads into.
    #[inline]
    pub fn road_after(&self, link: LinkId) -> RoadId {
        self[self[link].to].road
    }

    /// The middle line of a lane.
    #[inline]
    pub fn lane_path(&self, lane: LaneId) -> &Path {
        &self.lane_paths[lane.index()]
    }

    /// The line that vehicles follow along a link.
    #[inline]
    pub fn link_path(&self, link: LinkId) -> &Path {
        self.link_paths[link.index()].get_or_init(|| Path::new(self.curve(self[link].from, self[link].to).points()))
    }

    pub(crate) fn curve(&self, from: LaneId, to: LaneId) -> Curve {
        let (from, to) = (self.lane_path(from), self.lane_path(to));
        Curve::new(from.end(), from.end_direction(), to.start(), to.start_direction())
    }
}
