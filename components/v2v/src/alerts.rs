//! The alerts that are alive, who holds each, and how far it has come.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Text, Time};
use simbraid_roads::Point;

use crate::forwarding::Holder;
use crate::nodes::{Handle, Nodes, Pose};
use crate::region::Region;

/// What an originator puts into an alert.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Content {
    pub text: Text,
    pub value: f64,
    pub lifetime: Span,
    pub region: Option<Region>,
    pub destination: Option<Point>,
    pub max_hops: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Alert {
    pub originator: Text,
    /// Counted from 1 by each process.
    pub sequence: i64,
    pub created: Time,
    /// The originator as it was then.
    pub origin: Pose,
    pub content: Content,
    pub holders: BTreeMap<Handle, Holder>,
    pub spread: Spread,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Spread {
    pub reached: u64,
    pub frames: u64,
    /// The greatest distances from the origin: of a first reception, and of the originator.
    pub distance: f64,
    pub originator_distance: f64,
    pub time_to_destination: Option<Span>,
}

impl Alert {
    pub fn expires(&self) -> Time {
        self.created + self.content.lifetime
    }

    pub fn covers(&self, point: Point) -> bool {
        self.content.region.as_ref().is_none_or(|region| region.contains(point))
    }

    /// Notes that a node which holds it is at a point.
    pub fn visit(&mut self, point: Point, arrival_distance: f64, now: Time) {
        if self.content.destination.is_some_and(|destination| destination.distance(point) <= arrival_distance) {
            self.spread.time_to_destination.get_or_insert(now - self.created);
        }
    }

    /// Follows its holders as they carry it about.
    pub fn follow(&mut self, nodes: &Nodes, arrival_distance: f64, now: Time) {
        if let Some(originator) = nodes.find(&self.originator) {
            let distance = nodes[originator].pose(now).position.distance(self.origin.position);
            self.spread.originator_distance = self.spread.originator_distance.max(distance);
        }
        if self.content.destination.is_some() && self.spread.time_to_destination.is_none() {
            let present = self.holders.keys().filter(|&&holder| nodes.is_present(holder));
            let points: Vec<Point> = present.map(|holder| nodes[holder.node].pose(now).position).collect();
            points.into_iter().for_each(|point| self.visit(point, arrival_distance, now));
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Alerts {
    /// By their numbers, which count from 1.
    pub live: BTreeMap<u64, Alert>,
    /// The number of each live one, by its originator and sequence number.
    numbers: BTreeMap<(Text, i64), u64>,
    /// All that there have been, and those of them from this process.
    pub count: u64,
    pub sent: u64,
    /// The sums over those that have expired.
    expired: Totals,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub reached: u64,
    pub frames: u64,
    pub distance: f64,
    pub destinations: u64,
    pub seconds_to_destinations: f64,
}

impl Totals {
    fn with(mut self, alert: &Alert) -> Self {
        let Spread { reached, frames, distance, time_to_destination, .. } = alert.spread;
        (self.reached, self.frames, self.distance) =
            (self.reached + reached, self.frames + frames, self.distance.max(distance));
        self.destinations += u64::from(time_to_destination.is_some());
        self.seconds_to_destinations += time_to_destination.map_or(0.0, Span::seconds);
        self
    }
}

impl Alerts {
    pub fn add(&mut self, originator: Text, sequence: i64, created: Time, origin: Pose, content: Content) -> u64 {
        self.count += 1;
        self.numbers.insert((originator.clone(), sequence), self.count);
        let (holders, spread) = Default::default();
        self.live.insert(self.count, Alert { originator, sequence, created, origin, content, holders, spread });
        self.count
    }

    pub fn find(&self, originator: &Text, sequence: i64) -> Option<u64> {
        self.numbers.get(&(originator.clone(), sequence)).copied()
    }

    pub fn expire(&mut self, number: u64) {
        if let Some(alert) = self.live.remove(&number) {
            self.expired = self.expired.with(&alert);
            self.numbers.remove(&(alert.originator, alert.sequence));
        }
    }

    pub fn totals(&self) -> Totals {
        self.live.values().fold(self.expired, Totals::with)
    }
}
