//! What a driver needs to know of a junction's inside: where paths meet, who goes first, and where to wait.
//!
//! All of it is worked out on first use, and junctions of the same shape share it.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::conflict::{BODY_LENGTH, Conflict, Disc};
use super::right_of_way::Relation;
use super::{JunctionId, LinkId, Network, conflict};
use crate::geometry::{Path, Point};

/// How far before another's path a vehicle waits.
pub const CLEARANCE: f32 = 0.3;
/// The width of the default car, and the least room that a lane leaves round any body.
const BODY_WIDTH: f32 = 1.8;
const LANE_MARGIN: f32 = 0.4;
/// The room between bodies on two paths.
const MARGIN: f32 = 0.4;
/// A waiting point is moved back by at most this much, to be clear of the paths that it waits for.
const WAITING_SLACK: f32 = 3.0;

/// A link in whole centimetres from its junction's middle.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Outline {
    /// A point of the lane before, those of the path, and one of the lane after.
    points: Box<[[i32; 2]]>,
    length: i32,
    width: i32,
    /// `None` if a driver may pull forward as far as is clear.
    waiting_point: Option<i32>,
}

/// All that an [`Interior`] is worked out from.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Shape {
    outlines: Box<[Outline]>,
    /// A row for each link.
    relations: Box<[Relation]>,
    /// Whether the source gives the relations. Otherwise one holds only where paths meet.
    given: bool,
}

type Ground = OnceLock<Box<[Disc]>>;

/// The inside of a junction. Links go by their [numbers](crate::Junction::number_of).
#[derive(Debug)]
pub struct Interior {
    shape: Arc<Shape>,
    /// For each link, the ground that cars sweep, and the strip that their wheels follow.
    grounds: Box<[[Ground; 2]]>,
    conflicts: Box<[OnceLock<Option<Conflict>>]>,
    priorities: Box<[OnceLock<Priority>]>,
}

/// Whom a link gives way to.
#[derive(Debug)]
pub struct Priority {
    /// The numbers of those links, each with whether a car at the waiting point is clear of it.
    pub foes: Box<[(u16, bool)]>,
    /// How far from the stop line a driver may pull forward to wait for them.
    pub waiting_point: Option<f32>,
}

/// The interiors of a network's junctions.
#[derive(Debug, Default)]
pub(crate) struct Interiors {
    by_junction: OnceLock<Box<[OnceLock<Arc<Interior>>]>>,
    by_shape: Mutex<FxHashMap<Arc<Shape>, Arc<Interior>>>,
}

fn centimetres(metres: impl Into<f64>) -> i32 {
    libm::round(metres.into() * 100.0) as i32
}

fn metres(centimetres: i32) -> f64 {
    f64::from(centimetres) / 100.0
}

fn blanks<T>(count: usize) -> Box<[OnceLock<T>]> {
    (0..count).map(|_| OnceLock::new()).collect()
}

impl Network {
    /// The inside of a junction.
    #[inline]
    pub fn interior(&self, junction: JunctionId) -> &Interior {
        let Interiors { by_junction, by_shape } = &self.interiors;
        by_junction.get_or_init(|| blanks(self.junctions.len()))[junction.index()].get_or_init(|| {
            let shape = Arc::new(self.shape(junction));
            let mut known = by_shape.lock().unwrap_or_else(PoisonError::into_inner);
            known.entry(shape).or_insert_with_key(|shape| Arc::new(Interior::new(shape.clone()))).clone()
        })
    }

    fn shape(&self, junction: JunctionId) -> Shape {
        let links = || self[junction].links();
        let relation = |link, (number, foe)| match &self.right_of_way {
            Some(table) => table.relation(link, number),
            None if self[link].minor && self.gives_way(link, foe) => Relation::GivesWay,
            None => Relation::Meets,
        };
        Shape {
            outlines: links().map(|link| self.outline(link)).collect(),
            relations: links().flat_map(|link| links().enumerate().map(move |foe| relation(link, foe))).collect(),
            given: self.right_of_way.is_some(),
        }
    }

    fn outline(&self, id: LinkId) -> Outline {
        let (link, junction) = (&self[id], &self[self[id].junction]);
        let (before, after) = (self.lane_path(link.from), self.lane_path(link.to));
        let ends = [before.at(before.length() - BODY_LENGTH / 2.0), after.at(BODY_LENGTH / 2.0)];
        let points = [ends[0]].into_iter().chain(self.link_path(id).points()).chain([ends[1]]);
        let pulls_forward = self.right_of_way.is_none() && junction.signal.is_some() && link.minor;
        Outline {
            points: points.map(|at| at - junction.position).map(|at| [at.x, at.y].map(centimetres)).collect(),
            length: centimetres(link.length),
            width: centimetres(BODY_WIDTH.min(self[link.from].width.min(self[link.to].width) - LANE_MARGIN)),
            waiting_point: (!pulls_forward).then(|| centimetres(link.waiting_point)),
        }
    }
}

impl Shape {
    fn share_a_lane(&self, link: usize, foe: usize) -> bool {
        let [ours, theirs] = [link, foe].map(|link| &self.outlines[link].points);
        ours.first() == theirs.first() || ours.last() == theirs.last()
    }
}

impl Interior {
    fn new(shape: Arc<Shape>) -> Self {
        let count = shape.outlines.len();
        Self {
            shape,
            grounds: (0..count).map(|_| Default::default()).collect(),
            conflicts: blanks(count * count),
            priorities: blanks(count),
        }
    }

    /// How `link` meets `foe`; `None` if cars on them cannot touch.
    #[inline]
    pub fn conflict(&self, link: usize, foe: usize) -> Option<&Conflict> {
        let pair = link * self.grounds.len() + foe;
        let find = || {
            // Where the source says that two paths do not meet, only a plain contradiction counts.
            let apart = self.shape.relations[pair] == Relation::Apart && !self.shape.share_a_lane(link, foe);
            Conflict::between(self.ground(link, apart), self.ground(foe, apart), if apart { 0.0 } else { MARGIN })
        };
        self.conflicts[pair].get_or_init(find).as_ref()
    }

    fn ground(&self, link: usize, strip: bool) -> &[Disc] {
        self.grounds[link][usize::from(strip)].get_or_init(|| {
            let Outline { points, length, width, .. } = &self.shape.outlines[link];
            let point = |[x, y]: &[i32; 2]| Point::new(metres(*x), metres(*y));
            let path = Path::new(points[1..points.len() - 1].iter().map(point));
            conflict::ground(
                &path,
                [&points[0], &points[points.len() - 1]].map(point),
                metres(*length),
                [if strip { 0.0 } else { BODY_LENGTH }, metres(*width)],
            )
        })
    }

    /// Whom `link` gives way to.
    #[inline]
    pub fn priority(&self, link: usize) -> &Priority {
        self.priorities[link].get_or_init(|| {
            let count = self.grounds.len();
            let foes = (0..count).filter(|&foe| self.shape.relations[link * count + foe] == Relation::GivesWay);
            let foes: Vec<_> = foes.filter(|&foe| self.shape.given || self.conflict(link, foe).is_some()).collect();
            let clear_until = |&foe: &usize| self.conflict(link, foe).map_or(f32::INFINITY, |c| c.enter - CLEARANCE);
            let waiting_point = match self.shape.outlines[link].waiting_point.map(|point| metres(point) as f32) {
                None => foes.iter().map(clear_until).reduce(f32::min),
                Some(0.0) => None,
                Some(given) => {
                    Some(foes.iter().map(clear_until).filter(|&at| at > given - WAITING_SLACK).fold(given, f32::min))
                }
            };
            let clear = |foe: &usize| waiting_point.is_some_and(|point| clear_until(foe) >= point);
            Priority { foes: foes.iter().map(|foe| (*foe as u16, clear(foe))).collect(), waiting_point }
        })
    }
}
