//! The nodes: which rows of the tables have a radio, in which group, and where they are.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, RandomKey, Result, SourceTable, Span, Text, Time};
use simbraid_roads::Point;

use crate::config::V2vConfig;
use crate::field::Mover;

/// A node's number is not used again for this long, which outlasts any frame.
const QUARANTINE: Span = Span::from_nanos(1_000_000_000);
/// In metres per second, which is above that of a satellite.
const FASTEST: f64 = 20_000.0;
/// The columns of a table of nodes, after `id`.
const POSE: [usize; 4] = [1, 2, 3, 4];
const LANE: usize = 5;
const BEACONS: usize = 6;

/// Heading and speed are NaN if they are not known.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Pose {
    pub position: Point,
    pub heading: f64,
    pub speed: f64,
}

impl Pose {
    pub fn checked(position: Point, heading: f64, speed: f64) -> Result<Self> {
        if speed.abs() > FASTEST {
            return Err(Error::new(format!("its speed of {speed:e} m/s is above the limit of {FASTEST} m/s")));
        }
        Ok(Self { position, heading, speed })
    }
}

/// Where a node comes from. Of two with one id a group's holds, and another process's yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Origin {
    /// A group's places or its tables.
    Group(u32),
    /// Another process's frames.
    Air,
    /// The input `nodes`.
    Nodes,
}

/// A node's number, and what tells it from others that have had that number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Handle {
    pub serial: u32,
    pub node: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Node {
    pub id: Text,
    pub group: u32,
    pub origin: Origin,
    pub key: RandomKey,
    pub lane: i64,
    pub sends_beacons: bool,
    pub posed_at: Time,
    pose: Pose,
    velocity: Point,
    /// Packets that it has made.
    packets: u64,
}

impl Node {
    #[inline]
    pub fn pose(&self, now: Time) -> Pose {
        Pose { position: self.pose.position + self.velocity * (now - self.posed_at).seconds(), ..self.pose }
    }

    pub fn set_pose(&mut self, pose: Pose, at: Time) {
        let is_moving = pose.speed != 0.0 && !pose.speed.is_nan() && pose.heading.is_finite();
        let (north, east) = if is_moving { libm::sincos(pose.heading) } else { (0.0, 0.0) };
        let velocity = if is_moving { Point::new(east, north) * pose.speed } else { Point::default() };
        (self.pose, self.posed_at, self.velocity) = (pose, at, velocity);
    }

    /// The key of the random numbers of its next packet.
    pub fn next_key(&mut self) -> RandomKey {
        self.packets += 1;
        self.key.numbered(self.packets)
    }
}

/// Decides whether an id has a radio, and in which group.
pub(crate) struct Membership {
    key: RandomKey,
    named: FxHashMap<Text, u32>,
    prefixes: Vec<(Text, u32)>,
    /// For each group, the share of its own nodes that have a radio, and the share that it takes of the others.
    shares: Vec<(f64, f64)>,
    /// The senders of scheduled alerts.
    always: FxHashSet<Text>,
}

impl Membership {
    pub fn new(config: &V2vConfig, key: RandomKey) -> Result<Self> {
        let (mut named, mut prefixes, mut shares) = (FxHashMap::default(), Vec::new(), vec![(config.equipped.0, 0.0)]);
        for ((name, group), number) in config.groups.iter().zip(1..) {
            shares.push((group.equipped.map_or(1.0, |share| share.0), group.share.map_or(0.0, |share| share.0)));
            for id in &group.ids {
                match id.strip_suffix('*') {
                    Some(prefix) => prefixes.push((Text::from(prefix), number)),
                    None if named.insert(id.into(), number).is_none_or(|other| other == number) => {}
                    None => {
                        return Err(
                            Error::new(format!("`{id}` is in two groups")).in_setting(&format!("groups.{name}.ids"))
                        );
                    }
                }
            }
        }
        prefixes.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        let always = config.alerts.iter().filter_map(|alert| alert.from.as_deref().map(Text::from)).collect();
        Ok(Self { key, named, prefixes, shares, always })
    }

    pub fn key(&self, id: &str) -> RandomKey {
        self.key.named(id)
    }

    fn group(&self, id: &str, origin: Origin) -> Option<u32> {
        let by_prefix =
            || self.prefixes.iter().find(|(prefix, _)| id.starts_with(prefix.as_str())).map(|found| found.1);
        let own = if let Origin::Group(group) = origin {
            Some(group)
        } else {
            self.named.get(id).copied().or_else(by_prefix)
        };
        let mut random = self.key(id).named("group").stream();
        let is_equipped = random.uniform() < self.shares[own.unwrap_or(0) as usize].0 || self.always.contains(id);
        let (draw, mut sum) = (random.uniform(), 0.0);
        let by_share = self.shares.iter().position(|(_, share)| {
            sum += share;
            draw < sum
        });
        is_equipped.then(|| own.unwrap_or(by_share.unwrap_or(0) as u32))
    }
}

/// What is known of one table.
#[derive(Default, Serialize, Deserialize)]
struct Source {
    /// How often it has been read.
    readings: u64,
    /// By key: the reading that last had the row, and its node if it has one.
    rows: FxHashMap<u64, (u64, Option<Handle>)>,
}

/// What the other parts need to know of.
#[derive(Clone, Copy)]
pub(crate) enum Change {
    Joined(Handle),
    Left(u32),
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Nodes {
    nodes: Vec<Node>,
    /// By node; 0 once it has left.
    node_serials: Vec<u32>,
    by_id: FxHashMap<Text, u32>,
    sources: BTreeMap<u32, Source>,
    /// Numbers, each with the time from which it is free.
    spare: VecDeque<(Time, u32)>,
    serials: u32,
    /// The ids of other processes' nodes.
    foreign: FxHashSet<Text>,
    #[serde(skip)]
    pub changes: Vec<Change>,
}

impl std::ops::Index<u32> for Nodes {
    type Output = Node;

    fn index(&self, node: u32) -> &Node {
        &self.nodes[node as usize]
    }
}

impl std::ops::IndexMut<u32> for Nodes {
    fn index_mut(&mut self, node: u32) -> &mut Node {
        &mut self.nodes[node as usize]
    }
}

impl Nodes {
    #[inline]
    pub fn handle(&self, node: u32) -> Handle {
        Handle { serial: self.node_serials[node as usize], node }
    }

    pub fn is_present(&self, handle: Handle) -> bool {
        self.handle(handle.node) == handle && handle.serial != 0
    }

    pub fn find(&self, id: &str) -> Option<u32> {
        self.by_id.get(id).copied()
    }

    /// Those that are present, other processes' too.
    pub fn all(&self) -> impl Iterator<Item = (u32, &Node)> + Clone {
        (0..).zip(&self.nodes).filter(|(node, _)| self.node_serials[*node as usize] != 0)
    }

    /// Those that have their radios here.
    pub fn local(&self) -> impl Iterator<Item = (u32, &Node)> + Clone {
        self.all().filter(|(_, node)| node.origin != Origin::Air)
    }

    pub fn movers(&self, now: Time) -> impl Iterator<Item = Mover> {
        self.local().map(move |(number, node)| Mover {
            node: number,
            position: node.pose(now).position,
            velocity: node.velocity,
        })
    }

    /// Adds a node, unless one with its id holds against it.
    pub fn join(&mut self, id: &Text, group: u32, origin: Origin, key: RandomKey, now: Time) -> Result<Option<Handle>> {
        if let Some(other) = self.find(id) {
            match (self[other].origin, origin) {
                (Origin::Group(_), Origin::Group(_)) | (Origin::Nodes, Origin::Nodes) => {
                    return Err(
                        Error::new(format!("two nodes have the id `{id}`")).help("give each source ids of its own")
                    );
                }
                (Origin::Group(_), _) | (_, Origin::Air) => return Ok(None),
                _ => self.leave(other, now),
            }
        }
        self.serials = self.serials.checked_add(1).ok_or_else(|| Error::new("there have been too many nodes"))?;
        let (pose, velocity) = Default::default();
        let new = Node {
            id: id.clone(),
            group,
            origin,
            key,
            lane: 0,
            sends_beacons: true,
            posed_at: now,
            pose,
            velocity,
            packets: 0,
        };
        let node = self.spare.pop_front_if(|spare| spare.0 <= now).map_or(self.nodes.len() as u32, |spare| spare.1);
        put(&mut self.nodes, node, new);
        put(&mut self.node_serials, node, self.serials);
        self.by_id.insert(id.clone(), node);
        self.changes.push(Change::Joined(self.handle(node)));
        Ok(Some(self.handle(node)))
    }

    pub fn leave(&mut self, node: u32, now: Time) {
        self.node_serials[node as usize] = 0;
        self.by_id.remove(&self.nodes[node as usize].id);
        self.spare.push_back((now + QUARANTINE, node));
        self.changes.push(Change::Left(node));
    }

    /// Takes the ids of other processes' nodes, whose rows in `nodes` have no radio here.
    pub fn set_foreign(&mut self, ids: &[Text], now: Time) {
        self.foreign = ids.iter().cloned().collect();
        for id in ids {
            if let Some(node) = self.find(id).filter(|&node| self[node].origin == Origin::Nodes) {
                self.leave(node, now);
            }
        }
    }

    /// Follows a table: its nodes move, leave and join. A row without a position is not there.
    pub fn follow(
        &mut self,
        latest: &SourceTable,
        origin: Origin,
        members: &Membership,
        with_lanes: bool,
    ) -> Result<()> {
        let (SourceTable { table, arrived: now, .. }, mut source) =
            (latest, self.sources.remove(&latest.source).unwrap_or_default());
        let ([x, y, heading, speed], keys) = (POSE.map(|column| table.column(column).floats()), table.keys());
        let (mut new_rows, mut seen, mut placed) = (Vec::new(), 0, Vec::with_capacity(keys.len()));
        source.readings += 1;
        for row in (0..keys.len()).filter(|&row| !x[row].is_nan() && !y[row].is_nan()) {
            match source.rows.get_mut(&keys[row]) {
                Some((reading, handle)) => {
                    (*reading, seen) = (source.readings, seen + 1);
                    placed.extend(handle.filter(|&handle| self.is_present(handle)).map(|handle| (row, handle.node)));
                }
                None => new_rows.push(row),
            }
        }
        if seen < source.rows.len() {
            let gone = source.rows.extract_if(|_, (reading, _)| *reading != source.readings);
            let mut gone: Vec<Handle> =
                gone.filter_map(|(_, (_, handle))| handle).filter(|&it| self.is_present(it)).collect();
            gone.sort_unstable();
            gone.into_iter().for_each(|handle| self.leave(handle.node, *now));
        }
        for row in new_rows {
            let id = &table.ids()[row];
            let group = members.group(id, origin).filter(|_| !self.foreign.contains(id));
            let handle = group.map_or(Ok(None), |group| self.join(id, group, origin, members.key(id), *now))?;
            handle.into_iter().for_each(|it| self[it.node].sends_beacons = table.column(BEACONS).bools()[row]);
            source.rows.insert(keys[row], (source.readings, handle));
            placed.extend(handle.map(|handle| (row, handle.node)));
        }
        let lanes = if with_lanes { table.column(LANE).floats() } else { &[] };
        for (row, node) in placed {
            let pose = Point::checked(x[row], y[row]).and_then(|at| Pose::checked(at, heading[row], speed[row]));
            let pose = pose.map_err(|error| error.context(format!("node `{}`", self[node].id)))?;
            self[node].set_pose(pose, *now);
            self[node].lane = lanes.get(row).map_or(0, |&lane| lane as i64);
        }
        self.sources.insert(latest.source, source);
        Ok(())
    }
}

/// Gives a node's entry in a list that is kept by node.
pub(crate) fn put<T>(list: &mut Vec<T>, node: u32, value: T) {
    if node as usize == list.len() { list.push(value) } else { list[node as usize] = value }
}
