//! The demand in SUMO's route and additional files, checked at once and given out as it falls due.

mod drives;
mod flows;
mod persons;
mod pick;
mod reader;
mod routes;
mod stops;
mod types;
mod zones;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use simbraid_engine::{RandomKey, Result, Span, Text, Time};
use simbraid_roads::{Network, RoadMap};

use self::drives::Drive;
use self::flows::{Progress, Rhythm};
use self::persons::Outing;
use self::reader::Reader;
pub use self::types::ACTIVE_DEVICES;
use crate::demand::{Detector, Trip, Walk};
use crate::vehicle_type::{Model, VehicleType};

/// What the files leave to the run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Defaults {
    /// The car-following model of types that name none.
    pub model: Model,
    /// When the run starts. What departs earlier is skipped.
    pub start: Time,
    /// When it ends, and with it the flows that give no end. Without it they last for a day.
    pub end: Option<Time>,
    /// The seconds in a step, if known.
    pub step: Option<f64>,
}

/// One vehicle or person, or the pattern for those of a flow.
struct Entry {
    id: Text,
    /// When it departs, or its flow begins.
    time: Time,
    errand: Errand,
}

enum Errand {
    Drive(Drive),
    Walk(Box<Outing>),
}

/// How far a [`Schedule`] has been given out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    singles: usize,
    flows: Vec<Progress>,
}

/// Everything that a set of files sends on its way.
pub struct Schedule {
    network: Arc<Network>,
    types: Vec<VehicleType>,
    random: RandomKey,
    /// In the order of the files.
    entries: Vec<Entry>,
    /// The entries that depart once, in order of time.
    singles: Vec<u32>,
    flows: Vec<(u32, Rhythm)>,
    detectors: Vec<Detector>,
    cursor: Cursor,
    /// The next departure of each flow that has one, and the flow's number.
    upcoming: BinaryHeap<Reverse<(Time, usize)>>,
}

impl Schedule {
    /// Reads additional and route files, in order, and appends their vehicle types to `types`.
    pub fn read(
        files: &[&Path],
        map: &RoadMap,
        types: &mut Vec<VehicleType>,
        defaults: Defaults,
        random: RandomKey,
    ) -> Result<Self> {
        let mut reader = Reader::new(map, types, defaults);
        files.iter().try_for_each(|file| simbraid_roads::sumo::xml::read(file, &mut reader))?;
        let Reader { mut entries, mut singles, flows, detectors, .. } = reader;
        entries.shrink_to_fit();
        singles.sort_by_key(|&entry| entries[entry as usize].time);
        let first = |(entry, rhythm): &(u32, Rhythm)| {
            rhythm.first(defaults.start, random.named(&entries[*entry as usize].id).named("flow"))
        };
        let start = Cursor { singles: 0, flows: flows.iter().map(first).collect() };
        let (network, types, (cursor, upcoming)) = (map.network().clone(), types.clone(), Default::default());
        let mut schedule = Self { network, types, random, entries, singles, flows, detectors, cursor, upcoming };
        schedule.resume(start);
        Ok(schedule)
    }

    /// Appends all that departs at or before `until`, in order of time and then of the files.
    pub fn due(&mut self, until: Time, trips: &mut Vec<Trip>, walks: &mut Vec<Walk>) {
        while let Some((time, entry, flow)) = self.next().filter(|next| next.0 <= until) {
            let Entry { id, time: begin, errand } = &self.entries[entry as usize];
            let id = match flow {
                None => {
                    self.cursor.singles += 1;
                    id.clone()
                }
                Some(flow) => {
                    let progress = &mut self.cursor.flows[flow];
                    let number = progress.sent;
                    self.flows[flow].1.advance(progress);
                    self.upcoming.pop();
                    self.upcoming.extend(progress.next.map(|next| Reverse((next, flow))));
                    format!("{id}.{number}").into()
                }
            };
            let departure = Departure { key: self.random.named(&id), id, time, shift: time - *begin };
            match errand {
                Errand::Drive(drive) => trips.push(drive.trip(departure, &self.network, &self.types)),
                Errand::Walk(outing) => walks.push(outing.walk(departure, &self.network, &self.types)),
            }
        }
    }

    /// The time and entry of the next departure, and its flow.
    fn next(&self) -> Option<(Time, u32, Option<usize>)> {
        let single = self.singles.get(self.cursor.singles);
        let single = single.map(|&entry| (self.entries[entry as usize].time, entry, None));
        let flow = self.upcoming.peek().map(|&Reverse((time, flow))| (time, self.flows[flow].0, Some(flow)));
        single.into_iter().chain(flow).min()
    }

    /// Whether nothing more will depart.
    pub fn is_spent(&self) -> bool {
        self.next().is_none()
    }

    /// The induction loops.
    pub fn detectors(&self) -> &[Detector] {
        &self.detectors
    }

    /// How far it has been given out.
    pub fn cursor(&self) -> Cursor {
        self.cursor.clone()
    }

    /// Goes on from where a schedule of the same files was.
    pub fn resume(&mut self, cursor: Cursor) {
        let flows = cursor.flows.iter().zip(0..self.flows.len());
        self.upcoming = flows.filter_map(|(progress, flow)| Some(Reverse((progress.next?, flow)))).collect();
        self.cursor = cursor;
    }
}

/// One vehicle or person of an entry.
struct Departure {
    id: Text,
    time: Time,
    /// How long after its flow began; the flow's timetable moves by as much.
    shift: Span,
    key: RandomKey,
}

/// SUMO counts time in milliseconds.
fn span(seconds: f64) -> Span {
    const LONGEST: f64 = simbraid_roads::sumo::xml::MAX_TIME;
    Span::from_nanos((seconds.clamp(-LONGEST, LONGEST) * 1e3).round() as i64 * 1_000_000)
}

fn instant(seconds: f64) -> Time {
    Time::ZERO + span(seconds)
}
