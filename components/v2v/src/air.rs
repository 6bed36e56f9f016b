//! The medium: it takes packets, and tells when each went on the air and what became of it at each node.
//!
//! The sender's model decides when a frame starts and how long it lasts, and each receiver's model
//! whether it arrives. Signals travel in no time.

mod disc;
mod edca;
pub(crate) mod ofdm;
mod physics;
mod sinr;
mod wifi;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;

use edca::Edca;
pub(crate) use physics::{Bins, Emission, Physics};
use serde::{Deserialize, Serialize};
use simbraid_engine::{RandomKey, Span, Text, Time, Value};
use simbraid_roads::Point;

use crate::config::{Model, Priority};
use crate::field::{Field, Mover, placed, slots};
use crate::nodes::{Pose, put};

/// The slot of a node that is not in the field.
const NOWHERE: u32 = u32::MAX;

/// What a node wants to send.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Packet {
    pub sender: u32,
    /// The sender as it was when it made the packet.
    pub pose: Pose,
    pub created: Time,
    pub expires: Time,
    /// In bytes.
    pub payload: u32,
    pub priority: Priority,
    /// An alert has the one, an application's packet the other, and a beacon neither.
    pub hop: Option<Hop>,
    pub data: Option<Box<Data>>,
    pub is_measured: bool,
    pub key: RandomKey,
}

impl Packet {
    /// Its place among the [kinds](crate::ports::KINDS).
    pub fn kind(&self) -> usize {
        if self.data.is_some() { 2 } else { self.hop.is_some().into() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Data {
    /// Empty for all.
    pub to: Text,
    pub content: [Value; 2],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Hop {
    pub alert: u64,
    /// 1 from the originator.
    pub count: u32,
}

/// What became of a frame at a node where it was strong enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Received,
    /// The node was sending, or receiving another frame.
    Sending,
    Receiving,
    Collision,
    Noise,
    /// Not decided yet.
    Open,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Receiver {
    Wifi,
    Disc,
    Sinr,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub node: u32,
    pub outcome: Outcome,
    receiver: Receiver,
    pub distance: f64,
    pub power: f64,
}

impl Attempt {
    fn is_open_wifi(&self) -> bool {
        self.outcome == Outcome::Open && self.receiver == Receiver::Wifi
    }
}

/// A packet on the air. Frames are pooled for the sake of their lists.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub packet: Packet,
    /// Counted from 1 in the order of their starts.
    pub serial: u64,
    pub emission: Emission,
    pub from: Point,
    pub start: Time,
    pub end: Time,
    pub attempts: Vec<Attempt>,
    /// How many nodes were in each of the [`Bins`].
    pub census: Vec<u32>,
    rate: u8,
    key: RandomKey,
    /// The slots that it reaches, and its power at each.
    runs: Vec<Range<u32>>,
    powers: Vec<f64>,
    /// Idle nodes that cannot decode it, but may find the medium busy.
    sensing: Vec<u32>,
}

/// What has happened to the frame with this number.
#[derive(Clone, Copy)]
pub(crate) enum News {
    Started(u32),
    Ended(u32),
    /// It never left its queue.
    Dropped(u32),
}

/// Of those at one time, the earlier kind is first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Event {
    End(u32),
    Header(u32),
    Detection(u32),
    Turn(u32),
    /// A node of `sinr` has sent its frame.
    Free(u32),
}

/// The time for which a node has found the medium busy.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Busy {
    /// The end of the latest busy period; `NEVER` while that is open.
    until: Time,
    /// The clock's nanoseconds less the busy ones, during that period.
    idle: i64,
}

impl Busy {
    fn cover(&mut self, now: Time, until: Time) {
        self.idle += now.nanos() - self.until.min(now).nanos();
        self.until = self.until.max(until);
    }

    fn is_on(&self) -> bool {
        self.until == Time::NEVER
    }

    fn switch_on(&mut self, now: Time) {
        self.cover(now, Time::NEVER);
    }

    fn switch_off(&mut self, now: Time) {
        self.until = now;
    }
}

/// What every frame needs of a node near it, in one line of the cache.
#[derive(Clone, Serialize, Deserialize)]
#[repr(align(64))]
struct Station {
    slot: u32,
    radio: u32,
    busy: Busy,
    is_sending: bool,
    /// Whether its channel access may need to know of the medium's changes.
    contends: bool,
    /// The rate of the frame that it is receiving, if there is one.
    receives: Option<u8>,
    lock: wifi::Lock,
    /// When the wait for a turn began or begins.
    idle_from: Time,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct AirState {
    field: Field,
    /// By slot.
    keys: Vec<RandomKey>,
    sums: Vec<f64>,
    alarms: Vec<f64>,
    /// By node.
    stations: Vec<Station>,
    access: Vec<Edca>,
    /// Of discs: until when each channel is taken, and when a frame last began on it while it was.
    channels: Vec<[(Time, Option<Time>); disc::CHANNELS]>,
    transceivers: Vec<sinr::Transceiver>,
    /// One is out of its place while it is worked on.
    frames: Vec<Option<Box<Frame>>>,
    spare_frames: Vec<u32>,
    frames_started: u64,
    agenda: BinaryHeap<Reverse<(Time, Event)>>,
}

pub(crate) struct Air {
    pub physics: Physics,
    pub state: AirState,
    pub news: VecDeque<News>,
    /// Working space: the squares of a frame's distances, and its slots and places that need a closer look.
    squares: Vec<f64>,
    flagged: Vec<(u32, u32)>,
}

impl Air {
    pub fn new(physics: Physics) -> Self {
        Self { physics, state: AirState::default(), news: VecDeque::new(), squares: Vec::new(), flagged: Vec::new() }
    }

    /// Gives a node a new radio, which is off until the nodes are next [placed](Self::place).
    pub fn reset(&mut self, node: u32, radio: u32, key: RandomKey, now: Time) {
        let (busy, lock) = (Busy { until: now, idle: now.nanos() }, wifi::Lock::default());
        let station = Station {
            slot: NOWHERE,
            radio,
            busy,
            is_sending: false,
            contends: false,
            receives: None,
            lock,
            idle_from: now,
        };
        put(&mut self.state.stations, node, station);
        put(&mut self.state.access, node, Edca::new(key.named("backoff").stream()));
        put(&mut self.state.transceivers, node, sinr::Transceiver::default());
        put(&mut self.state.channels, node, [(now, None); disc::CHANNELS]);
    }

    /// Sorts the nodes anew, with the frames on the air. Those that have left must have been [reset](Self::reset).
    pub fn place(&mut self, movers: impl Iterator<Item = Mover>, key: impl Fn(u32) -> RandomKey, now: Time) {
        let AirState { field, keys, sums, alarms, stations, frames, .. } = &mut self.state;
        let reach = self.physics.radios[0].reach;
        let old = std::mem::replace(field, Field::new(movers, now, reach));
        let kept = |node: &u32| {
            let Station { slot, radio, .. } = stations[*node as usize];
            let fresh = (0.0, self.physics.radios[radio as usize].carrier_sense);
            if slot == NOWHERE { fresh } else { (sums[slot as usize], alarms[slot as usize]) }
        };
        (*sums, *alarms) = field.nodes.iter().map(kept).unzip();
        *keys = field.nodes.iter().map(|&node| key(node)).collect();
        field.nodes.iter().zip(0..).for_each(|(&node, slot)| stations[node as usize].slot = slot);
        let slot_of = |node: u32| Some(stations[node as usize].slot).filter(|&slot| slot != NOWHERE);
        for frame in frames.iter_mut().flatten().filter(|frame| frame.end >= now) {
            let moved = |(slot, power): (usize, &f64)| slot_of(old.nodes[slot]).map(|slot| (slot..slot + 1, *power));
            (frame.runs, frame.powers) = slots(&frame.runs).zip(&frame.powers).filter_map(moved).unzip();
            frame.attempts.retain(|attempt| slot_of(attempt.node).is_some());
            frame.sensing.retain(|&node| slot_of(node).is_some());
        }
    }

    pub fn is_stale(&self, now: Time) -> bool {
        self.state.field.is_stale(now)
    }

    pub fn busy_time(&self, node: u32, now: Time) -> Span {
        let Busy { until, idle } = self.state.stations[node as usize].busy;
        Span::from_nanos(until.min(now).nanos() - idle)
    }

    /// Sends a packet of a placed node, as soon as its model allows.
    pub fn send(&mut self, packet: Packet, now: Time) {
        let radio = &self.physics.radios[self.state.stations[packet.sender as usize].radio as usize];
        match radio.model {
            Model::Wifi => self.wifi_send(packet, now),
            Model::Sinr => self.sinr_send(packet, now),
            Model::Disc | Model::Collision => self.transmit(packet, now),
        }
    }

    /// Starts a frame from a node that is not placed.
    pub fn inject(&mut self, packet: Packet, emission: Emission, now: Time) {
        let from = packet.pose.position;
        self.start(packet, emission, from, now);
    }

    pub fn next_event(&self) -> Time {
        self.state.agenda.peek().map_or(Time::NEVER, |Reverse((time, _))| *time)
    }

    /// Runs the [next event](Self::next_event).
    pub fn step(&mut self) {
        let Some(Reverse((now, event))) = self.state.agenda.pop() else { return };
        let number = match event {
            Event::Turn(node) => return self.take_turn(node as usize, now),
            Event::Free(node) => return self.send_next(node, now),
            Event::End(number) | Event::Header(number) | Event::Detection(number) => number,
        };
        let mut frame = self.take(number);
        match event {
            Event::Detection(_) => self.detect(&mut frame, number, now),
            Event::Header(_) => self.test_headers(&mut frame, now),
            _ => self.end(&mut frame, number, now),
        }
        self.put_back(number, frame);
    }

    pub fn take(&mut self, number: u32) -> Box<Frame> {
        self.state.frames[number as usize].take().unwrap_or_default()
    }

    pub fn put_back(&mut self, number: u32, frame: Box<Frame>) {
        self.state.frames[number as usize] = Some(frame);
    }

    /// Lets a frame that has ended or was dropped be used again.
    pub fn recycle(&mut self, number: u32) {
        self.state.spare_frames.push(number);
    }

    fn schedule(&mut self, time: Time, event: Event) {
        self.state.agenda.push(Reverse((time, event)));
    }

    fn origin(&self, packet: &Packet, now: Time) -> (Emission, Point) {
        let station = &self.state.stations[packet.sender as usize];
        (self.physics.radios[station.radio as usize].emission, self.state.field.position(station.slot as usize, now))
    }

    fn transmit(&mut self, packet: Packet, now: Time) {
        let (emission, from) = self.origin(&packet, now);
        if !emission.is_wifi {
            let end = now + self.physics.airtime(packet.payload, &emission);
            self.state.stations[packet.sender as usize].busy.cover(now, end);
        }
        self.start(packet, emission, from, now);
    }

    fn discard(&mut self, packet: Packet, now: Time) {
        let (emission, from) = self.origin(&packet, now);
        let (number, frame) = self.survey(packet, emission, from, now);
        self.put_back(number, frame);
        self.news.push_back(News::Dropped(number));
    }

    fn start(&mut self, packet: Packet, emission: Emission, from: Point, now: Time) {
        let (number, mut frame) = self.survey(packet, emission, from, now);
        self.state.frames_started += 1;
        (frame.serial, frame.end) =
            (self.state.frames_started, now + self.physics.airtime(frame.packet.payload, &emission));
        (frame.rate, frame.key) = (ofdm::rate(emission.bitrate) as u8, frame.packet.key.numbered(1));
        self.propagate(&mut frame, now);
        if self.physics.has_discs() {
            self.discs_start(&mut frame, now);
        }
        if self.physics.has_wifi() {
            self.wifi_start(&mut frame, number, now);
        }
        if self.physics.has_sinr() {
            self.sinr_start(&mut frame, now);
        }
        self.schedule(frame.end, Event::End(number));
        self.put_back(number, frame);
        self.news.push_back(News::Started(number));
    }

    fn end(&mut self, frame: &mut Frame, number: u32, now: Time) {
        if self.physics.has_discs() {
            self.discs_end(frame);
        }
        if self.physics.has_wifi() {
            self.wifi_end(frame, now);
        }
        if self.physics.has_sinr() {
            self.sinr_end(frame);
        }
        if self.has_barriers(&frame.emission) {
            frame.attempts.retain(|attempt| !self.ignores(attempt.node, &frame.emission));
        }
        self.news.push_back(News::Ended(number));
    }

    fn has_barriers(&self, emission: &Emission) -> bool {
        self.physics.radios.iter().any(|radio| radio.ignores(emission))
    }

    fn ignores(&self, node: u32, emission: &Emission) -> bool {
        self.physics.radios[self.state.stations[node as usize].radio as usize].ignores(emission)
    }

    /// Takes a frame from the pool, and finds and counts the nodes around it.
    fn survey(&mut self, packet: Packet, emission: Emission, from: Point, now: Time) -> (u32, Box<Frame>) {
        let number = self.state.spare_frames.pop().unwrap_or_else(|| {
            self.state.frames.push(None);
            self.state.frames.len() as u32 - 1
        });
        let mut frame = self.take(number);
        let bins = self.physics.bins.filter(|_| packet.is_measured);
        let own_radio = &self.physics.radios[self.state.stations[packet.sender as usize].radio as usize];
        let reach = if emission.power == own_radio.emission.power {
            own_radio.reach
        } else {
            self.physics.reach(emission.power)
        };
        let counted = bins.map_or(0.0, |bins| bins.width * bins.count as f64);
        self.state.field.around(from, reach.max(counted), now, &mut frame.runs, &mut self.squares);
        let own = self.state.stations[packet.sender as usize].slot as usize;
        if let Some((slots, places)) = placed(&frame.runs).find(|(slots, _)| slots.contains(&own)) {
            self.squares[places.start + own - slots.start] = f64::INFINITY;
        }
        frame.census.clear();
        if let Some(Bins { width, count }) = bins {
            frame.census.resize(count, 0);
            let has_barriers = self.has_barriers(&emission);
            for (slot, square) in
                slots(&frame.runs).zip(&self.squares).filter(|(_, square)| **square < counted * counted)
            {
                if !has_barriers || !self.ignores(self.state.field.nodes[slot], &emission) {
                    frame.census[((square.sqrt() / width) as usize).min(count - 1)] += 1;
                }
            }
        }
        frame.attempts.clear();
        frame.sensing.clear();
        frame.powers.clear();
        (frame.packet, frame.emission, frame.from, frame.start, frame.end) = (packet, emission, from, now, now);
        (number, frame)
    }

    /// Works out a frame's power at each slot that it reaches.
    fn propagate(&mut self, frame: &mut Frame, now: Time) {
        let (Physics { gain, fades, buildings, .. }, sent) = (&self.physics, frame.emission.power);
        let power = |&square: &f64| if square < f64::INFINITY { sent * gain.at(square) } else { 0.0 };
        frame.powers.extend(self.squares.iter().map(power));
        if let Some(fades) = fades {
            for (slots, places) in placed(&frame.runs) {
                let pairs = frame.powers[places].iter_mut().zip(&self.state.keys[slots]);
                pairs.for_each(|(power, &key)| *power *= fades.draw(frame.packet.key.bits_with(key)));
            }
        }
        if let Some(buildings) = buildings {
            let (least, depth) = (self.physics.least_power(sent), buildings.depth(frame.from));
            for (slot, power) in slots(&frame.runs).zip(&mut frame.powers).filter(|(_, power)| **power >= least) {
                // Three decibels for each power of two, and one more.
                let margin = 3.02 * f64::from(libm::ilogb(*power / least) + 1);
                *power = match buildings.loss(frame.from, depth, self.state.field.position(slot, now), margin) {
                    0.0 => *power,
                    f64::INFINITY => 0.0,
                    loss => *power * libm::exp10(-loss / 10.0),
                };
            }
        }
    }
}
