//! People on foot. They keep to the pavements, cross at junctions and wait for their signals, but
//! do not avoid each other.

mod corners;
mod layout;
mod paths;
mod pavements;
mod spreading;

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Ranks, Result, Text, Time};
use simbraid_roads::{Crossing, LaneId, LinkId, Network, Point, SignalId};

use self::paths::Stretch;
use self::pavements::Pavements;
use crate::demand::{Leg, Walk};

/// The share of their desired speed that people keep up: SUMO's dawdle away up to a fifth of it.
const PACE: f64 = 0.9;
/// Vehicles hold back this many seconds before someone steps off the kerb.
const NOTICE: f64 = 2.0;
/// After waiting this many seconds for a gap, people make one.
const PATIENCE: f64 = 60.0;

/// What people see of the traffic.
pub trait Street {
    /// The index of the phase that a signal shows.
    fn phase(&self, signal: SignalId) -> usize;

    /// Whether a moving vehicle is on a link, or will reach it within so many seconds.
    fn is_busy(&self, link: LinkId, seconds: f64) -> bool;

    /// Whether this rank has a lane, and so can tell if the links from it are busy.
    fn has(&self, _lane: LaneId) -> bool {
        true
    }
}

/// A walk that has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    /// The person's key.
    pub key: u64,
    /// Their name.
    pub id: Text,
    /// The seconds since they set out.
    pub duration: f64,
    /// The metres that they walked.
    pub distance: f64,
    /// The seconds lost to dawdling and at crossings.
    pub time_loss: f64,
}

/// Where someone is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// Their key.
    pub key: u64,
    /// Their name.
    pub id: Text,
    /// Their position.
    pub position: Point,
    /// The way that they face, in radians counter-clockwise from east.
    pub heading: f64,
    /// Their speed.
    pub speed: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Stage {
    /// At this desired speed.
    Go(Stretch, f32),
    /// For at least these seconds, and until that time.
    Wait(f32, Option<Time>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Walker {
    key: u64,
    id: Text,
    /// What is left to do, the next last.
    stages: Vec<Stage>,
    /// The metres, or seconds, of the next that are done.
    done: f64,
    /// The last stretch that was finished, at whose end they stand while they wait.
    behind: Stretch,
    /// The seconds spent at this kerb.
    waited: f64,
    duration: f64,
    distance: f64,
    time_loss: f64,
}

/// Everyone who is on their way: all that a checkpoint needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Crowd {
    /// In the order of their keys. A rank has only its own, but counts all.
    walkers: Vec<Walker>,
    count: usize,
    added: u64,
    held: Vec<LinkId>,
}

/// The people who walk on one network.
pub struct Walkers {
    network: Arc<Network>,
    pavements: OnceLock<Pavements>,
    crowd: Crowd,
    ranks: Option<Arc<Ranks>>,
}

impl Walkers {
    /// Prepares nothing until someone walks.
    pub fn new(network: &Arc<Network>) -> Self {
        Self { network: network.clone(), pavements: OnceLock::new(), crowd: Crowd::default(), ranks: None }
    }

    /// Divides the people among the ranks, if there are several.
    pub fn spread(self, ranks: Option<Arc<Ranks>>) -> Self {
        Self { ranks, ..self }
    }

    fn pavements(&self) -> &Pavements {
        self.pavements.get_or_init(|| Pavements::new(&self.network))
    }

    /// Sends someone on their way, unless there is none.
    pub fn add(&mut self, walk: Walk) -> Result<()> {
        self.plan(&walk).map(|walker| self.enrol(Some(walker)))
    }

    /// Counts someone in, who is on another rank unless given.
    fn enrol(&mut self, walker: Option<Walker>) {
        let Crowd { walkers, count, added, .. } = &mut self.crowd;
        walkers.extend(walker.map(|walker| Walker { key: *added, ..walker }));
        (*count, *added) = (*count + 1, *added + 1);
    }

    fn plan(&self, walk: &Walk) -> Result<Walker> {
        let (network, pavements) = (&*self.network, self.pavements());
        let mut place = pavements.place(network, walk.from);
        let (behind, mut stages, mut road) = (Stretch::at(place), Vec::new(), walk.from.0);
        for leg in &walk.legs {
            match *leg {
                Leg::Wait { duration, until } => stages.push(Stage::Wait(duration, until)),
                Leg::Walk { ref via, to, speed } => {
                    let via = via.strip_prefix(&[road]).unwrap_or(via);
                    let (via, goal) = (via.strip_suffix(&[to.0]).unwrap_or(via), pavements.place(network, to));
                    let stretches = paths::find(pavements, place, via, goal).ok_or_else(|| {
                        Error::new(format!("no pavement leads from `{}` to `{}`", network[road].id, network[to.0].id))
                    })?;
                    stages.extend(stretches.into_iter().map(|stretch| Stage::Go(stretch, speed)));
                    (place, road) = (goal, to.0);
                }
            }
        }
        stages.reverse();
        let (key, done, waited, duration, distance, time_loss) = Default::default();
        Ok(Walker { key, id: walk.id.clone(), stages, done, behind, waited, duration, distance, time_loss })
    }

    /// The links that vehicles must not enter, since someone is on a crossing that they cut or about to be.
    pub fn crossing_links(&self) -> &[LinkId] {
        &self.crowd.held
    }

    /// How many are on their way.
    pub fn len(&self) -> usize {
        self.crowd.count
    }

    /// Whether no one is.
    pub fn is_empty(&self) -> bool {
        self.crowd.count == 0
    }
}

impl Walker {
    fn arrival(&self) -> Arrival {
        let Self { key, duration, distance, time_loss, .. } = *self;
        Arrival { key, id: self.id.clone(), duration, distance, time_loss }
    }

    fn sighting(&self, pavements: &Pavements) -> Sighting {
        let (stretch, along, speed) = match self.stages.last() {
            Some(Stage::Go(stretch, speed)) => (stretch, self.done, f64::from(*speed) * PACE),
            _ => (&self.behind, self.behind.length(), 0.0),
        };
        let (position, heading) = stretch.pose(along, pavements);
        let speed = if self.waited > 0.0 { 0.0 } else { speed };
        Sighting { key: self.key, id: self.id.clone(), position, heading, speed }
    }

    /// Whether they are about to step onto a way that another rank has.
    fn is_at_border(&self, pavements: &Pavements, street: &impl Street) -> bool {
        let Some(&Stage::Go(Stretch::Along(way, _), _)) = self.stages.last() else { return false };
        self.done == 0.0 && pavements.lanes[way as usize].is_some_and(|lane| !street.has(lane))
    }

    /// Spends what is `left` of the `seconds` that end at `until`. At a border it stops, and gives what is left then.
    fn advance(
        &mut self,
        until: Time,
        (mut left, seconds): (f64, f64),
        pavements: &Pavements,
        street: &impl Street,
    ) -> Option<f64> {
        while let Some(stage) = self.stages.last().filter(|_| left > 0.0) {
            if self.is_at_border(pavements, street) {
                return Some(left);
            }
            let needed = match *stage {
                Stage::Wait(duration, end) => {
                    let needed =
                        (f64::from(duration) - self.done).max(end.map_or(0.0, |end| (end - until).seconds() + left));
                    self.done += left;
                    needed.max(0.0)
                }
                Stage::Go(stretch, speed) => {
                    let (speed, at_kerb) = (f64::from(speed) * PACE, self.done == 0.0);
                    if at_kerb && stretch.crossing(pavements).is_some_and(|over| !self.may_cross(over, speed, street)) {
                        (self.waited, self.time_loss, left) = (self.waited + left, self.time_loss + left, 0.0);
                        break;
                    }
                    let needed = (stretch.length() - self.done) / speed;
                    let spent = needed.min(left);
                    (self.done, self.distance) = (self.done + spent * speed, self.distance + spent * speed);
                    (self.waited, self.time_loss) = (0.0, self.time_loss + spent * (1.0 - PACE));
                    needed
                }
            };
            if needed <= left {
                self.done = 0.0;
                if let Some(Stage::Go(stretch, _)) = self.stages.pop() {
                    self.behind = stretch;
                }
            }
            left = (left - needed).max(0.0);
        }
        self.duration += seconds - left;
        None
    }

    fn may_cross(&self, crossing: &Crossing, speed: f64, street: &impl Street) -> bool {
        match &crossing.signal {
            Some((signal, greens)) => greens.get(street.phase(*signal)) != Some(&false),
            None if crossing.priority || self.waited >= PATIENCE => true,
            None => !crossing.cuts.iter().any(|&link| street.is_busy(link, crossing.path.length() / speed)),
        }
    }

    /// The crossing that they are on, or have the right to step onto in a moment.
    fn claim<'a>(&self, pavements: &'a Pavements, street: &impl Street) -> Option<&'a Crossing> {
        let mut ahead = -self.done;
        for stage in self.stages.iter().rev() {
            let Stage::Go(stretch, speed) = *stage else { break };
            let speed = f64::from(speed) * PACE;
            if ahead > speed * NOTICE {
                break;
            }
            if let Some(crossing) = stretch.crossing(pavements) {
                let entitled = crossing.signal.is_some() || crossing.priority;
                return (ahead < 0.0 || entitled && self.may_cross(crossing, speed, street)).then_some(crossing);
            }
            ahead += stretch.length();
        }
        None
    }
}
