//! All that changes: where each person and vehicle is, and what is due next.

mod activities;
mod agenda;
mod audit;
mod beginning;
mod choices;
mod riding;
mod tally;
mod travel;

use std::collections::{BTreeMap, VecDeque};

use agenda::Agenda;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Io, Random, Result, Text};

use crate::city::City;
use crate::machine::Resets;
use crate::outputs::Outputs;
use crate::places::SiteId;
use crate::taxis::Taxis;
use crate::transit::Ride;
use crate::vocabulary::{Mode, Seconds, State};
use tally::Tally;

#[derive(Serialize, Deserialize)]
pub(crate) struct Person {
    random: Random,
    resets: Resets,
    /// The present state or, on a trip, the one that it leads to.
    pub(crate) state: State,
    /// The present place, or the one that the trip began at.
    pub(crate) site: SiteId,
    /// When the stay or the trip began.
    pub(crate) since: Seconds,
    /// Where the car and the bicycle stand; none while in use, or if there is none.
    pub(crate) parked: [Option<SiteId>; 2],
    pub(crate) position: Position,
    /// The index of the visit that they are bound for, or are paying.
    visit: Option<u32>,
    trip: Option<Box<Trip>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Position {
    Place,
    OnFoot,
    /// In their own car, or on their bicycle.
    Driving,
    AwaitingTaxi,
    Taxi(u32),
    Stop {
        route: u32,
        stop: u32,
    },
    Aboard(RunId),
}

#[derive(Serialize, Deserialize)]
struct Trip {
    to: SiteId,
    mode: Mode,
    /// By bus or metro: the rides, and how many are over.
    rides: Vec<Ride>,
    ridden: usize,
    /// So far.
    metres: f64,
    wait: Seconds,
    waiting_since: Seconds,
    /// The event that they have come out of, until they are away from it.
    leaving: Option<u32>,
}

/// A route, and the number of one of its runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct RunId(u32, i32);

/// A bus or a train that is under way.
#[derive(Serialize, Deserialize)]
struct Run {
    /// The stop that it stands at, or has left last.
    stop: u32,
    /// Each with the stop where they get off.
    riders: Vec<(u32, u32)>,
    alighted: usize,
}

/// One route's side of a stop.
#[derive(Serialize, Deserialize)]
struct Platform {
    queue: VecDeque<u32>,
    /// The first run to come, if none has overtaken another.
    next_run: i64,
}

/// What can be on its way somewhere.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Mover {
    Person(u32),
    Taxi(u32),
    Run(RunId),
}

/// What can be due. Within a second they go in this order, so that whoever reaches a stop catches what leaves then.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Wake {
    /// A way that the traffic does not time is over.
    Arrive(Mover),
    /// A person takes this state or, if it is the present one, goes on drawing.
    Change(u32, State),
    /// A person sets out for an event, or comes out of its gates.
    Attend(u32),
    Release(u32),
    /// A run appears at its first stop, or leaves any.
    Start(RunId),
    Leave(RunId),
}

/// What the traffic says of a way that is over.
#[derive(Clone, Copy)]
pub(crate) struct Driven {
    pub(crate) metres: f64,
    pub(crate) seconds: f64,
    /// The wait for room to depart.
    pub(crate) delay: f64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Day {
    pub(crate) persons: Vec<Person>,
    agenda: Agenda<Wake>,
    /// What the traffic has, by its id there, with the seconds that it takes without the traffic.
    in_traffic: BTreeMap<Text, (Mover, Seconds)>,
    runs: BTreeMap<RunId, Run>,
    /// By route and stop.
    platforms: Vec<Vec<Platform>>,
    taxis: Taxis,
    /// When the next through trip is due.
    through: (f64, Random),
    /// The places that scripts have named, in that order.
    pub(crate) named: Vec<Text>,
    pub(crate) tally: Tally,
}

/// One second of a day.
pub(crate) struct Step<'a, 'b> {
    pub(crate) city: &'a mut City,
    pub(crate) day: &'a mut Day,
    pub(crate) io: &'a mut Io<'b>,
    pub(crate) outputs: &'a Outputs,
    pub(crate) now: Seconds,
    /// Its index in the weather table.
    pub(crate) weather: usize,
    /// Whether arrivals come from a traffic. Otherwise every way takes its usual time.
    pub(crate) has_traffic: bool,
}

impl Day {
    fn wake(&mut self, time: Seconds, wake: Wake) {
        self.agenda.push(time, wake);
    }

    fn person(&mut self, person: u32) -> &mut Person {
        &mut self.persons[person as usize]
    }

    fn trip(&mut self, person: u32) -> &mut Trip {
        self.person(person).trip.as_mut().expect("whoever is not at a place is on a trip")
    }
}

impl Step<'_, '_> {
    /// Does all that is due by now.
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        // Reading all their persons first lets the waits for memory overlap.
        let (persons, residents) = (&self.day.persons, &self.city.residents);
        let due = self.day.agenda.advance(self.now).filter_map(|wake| match wake {
            Wake::Arrive(Mover::Person(person)) | Wake::Change(person, _) => Some(person as usize),
            _ => None,
        });
        let touch = |person: usize| {
            let trip = persons[person].trip.as_ref().map_or(0, |trip| trip.wait + trip.ridden as Seconds);
            persons[person].since ^ trip ^ Seconds::from(residents[person].stratum)
        };
        std::hint::black_box(due.map(touch).fold(0, |sum, bits| sum ^ bits));
        while let Some(wake) = self.day.agenda.pop() {
            match wake {
                Wake::Arrive(mover) => self.arrive(mover, None),
                Wake::Change(person, state) => self.change(person, state),
                Wake::Attend(person) => self.attend(person),
                Wake::Release(person) => self.release(person),
                Wake::Start(run) => self.start_run(run),
                Wake::Leave(run) => self.leave_stop(run),
            }?;
        }
        self.send_through_traffic()
    }
}
