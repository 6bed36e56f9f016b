//! Peers, from their greeting to their going. Nothing here blocks, other than [`Network::turn`] for as long as told.

mod exchange;
mod greeting;
mod inbox;
mod link;
mod lock_step;
mod real_time;
mod sockets;

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use simbraid_engine::{Result, Text};

use crate::Mode;
use crate::address::Address;
use crate::delivery::{Arrival, Trouble};
use crate::frame::{Frame, Head, Kind};
use crate::token::Token;
pub(crate) use exchange::Exchange;
use link::{Link, Stage};
use sockets::Sockets;

pub(crate) const MOST_PEERS: usize = 256;
/// Connections that have not been admitted yet. One more displaces the oldest.
const MOST_STRANGERS: usize = 256;
/// How long a greeting may take.
const GREETING_TIME: Duration = Duration::from_secs(3);
/// How often timers are looked at, and a server is tried again.
const TICK: Duration = Duration::from_millis(10);
const REDIAL: Duration = Duration::from_millis(100);
/// The longest silence towards a peer.
const HEARTBEAT: Duration = Duration::from_millis(200);

pub(crate) struct Settings {
    pub name: Text,
    pub mode: Mode,
    pub listen: Vec<Address>,
    pub connect: Vec<Address>,
    pub token: Option<Token>,
    pub clients: usize,
    pub timeout: Duration,
}

/// A server to keep connected to.
struct Target {
    address: Address,
    resolved: SocketAddr,
    /// When to try next, while there is no link.
    redial: Option<Instant>,
    reached: bool,
}

/// Why a link ends.
enum End {
    /// The peer said so, or never came to be one.
    Quietly,
    Garbled(String),
    Refused(String),
    Broken(String),
}

struct Network {
    settings: Settings,
    sockets: Sockets,
    targets: Vec<Target>,
    /// By a number that is never used again.
    links: BTreeMap<usize, Link>,
    next_link: usize,
    /// Whether no new peer is admitted, as in lock step once it has begun.
    closed: bool,
    /// In lock step, the last two messages with their numbers: a peer is one step behind at most.
    sent: VecDeque<(u64, Vec<u8>)>,
    next_number: u64,
    /// Comings and goings, and in real time the last messages of those who went.
    arrivals: Vec<Arrival>,
    trouble: Trouble,
    /// What ends a run in lock step.
    failure: Option<String>,
    now: Instant,
    next_tick: Instant,
}

impl Network {
    fn open(settings: Settings) -> Result<Self> {
        let now = Instant::now();
        let target = |address: &Address| {
            let resolved = address.resolve().map_err(|error| error.in_setting("connect"))?;
            Ok(Target { address: address.clone(), resolved, redial: Some(now), reached: false })
        };
        let sockets = Sockets::open(&settings.listen).map_err(|error| error.in_setting("listen"))?;
        Ok(Self {
            targets: settings.connect.iter().map(target).collect::<Result<_>>()?,
            next_link: sockets.len(),
            sockets,
            settings,
            links: BTreeMap::new(),
            closed: false,
            sent: VecDeque::new(),
            next_number: 0,
            arrivals: Vec::new(),
            trouble: Trouble::default(),
            failure: None,
            now,
            next_tick: now,
        })
    }

    fn peers(&self) -> impl Iterator<Item = &Link> {
        self.links.values().filter(|link| link.stage == Stage::Admitted)
    }

    /// Waits for the sockets for `patience` at most, and serves them and the timers.
    fn turn(&mut self, patience: Duration) {
        self.serve_sockets(patience.min(TICK));
        if self.now >= self.next_tick {
            self.next_tick = self.now + TICK;
            self.dial();
            self.tend();
        }
    }

    /// Greets again, keeps peers from taking us for dead, and gives up on the silent.
    fn tend(&mut self) {
        let (now, watches) = (self.now, self.settings.mode == Mode::RealTime);
        for id in self.links.keys().copied().collect::<Vec<_>>() {
            let Some(link) = self.links.get_mut(&id) else { continue };
            let end = match link.stage {
                Stage::Admitted if watches && now - link.heard > self.settings.timeout => {
                    Some(End::Broken("it fell silent".into()))
                }
                Stage::Admitted if now - link.spoke >= HEARTBEAT && link.is_idle() => {
                    link.send(Head::new(Kind::Ping, 0), &[], now);
                    None
                }
                Stage::Calling if now - link.spoke >= REDIAL && link.is_datagram() => self.send_hello(id).err(),
                Stage::Admitted => None,
                _ if now - link.began < GREETING_TIME => None,
                Stage::Welcomed => Some(End::Refused("it did not complete its greeting".into())),
                _ => Some(End::Quietly),
            };
            end.into_iter().for_each(|end| self.end(id, end));
        }
    }

    /// Sends a step's message to every peer.
    fn broadcast(&mut self, message: &[u8]) {
        let (number, may_drop) = (self.next_number, self.settings.mode == Mode::RealTime);
        self.next_number += 1;
        self.now = Instant::now();
        let mut may_be_asked_again = false;
        for link in self.links.values_mut().filter(|link| link.stage == Stage::Admitted) {
            may_be_asked_again |= !may_drop && link.is_datagram();
            if may_drop && link.is_backed_up() {
                self.trouble.unsent += 1;
                self.trouble.note(format!("{link} does not keep up"));
            } else {
                link.send_message(number, message, None, self.now);
            }
        }
        if may_be_asked_again {
            let mut kept = if self.sent.len() == 2 { self.sent.pop_front().unwrap_or_default().1 } else { Vec::new() };
            message.clone_into(&mut kept);
            self.sent.push_back((number, kept));
        }
    }

    /// Acts on a frame from a link.
    fn hear(&mut self, id: usize, frame: &Frame) -> Result<(), End> {
        let Some(link) = self.links.get_mut(&id) else { return Ok(()) };
        let is_greeting = matches!(frame.head.kind, Kind::Hello | Kind::Welcome | Kind::Refuse);
        match link.stage {
            // Over UDP a greeting may come twice.
            Stage::Admitted if is_greeting && frame.head.kind != Kind::Refuse => return Ok(()),
            Stage::Admitted => {}
            _ if is_greeting => return self.greet(id, frame),
            Stage::Calling if link.is_datagram() => return Ok(()),
            Stage::Calling | Stage::Called => return Err(End::Garbled("it did not begin with a greeting".into())),
            Stage::Welcomed if !link.verifies(frame) => return Err(End::Refused("its token differs".into())),
            Stage::Welcomed => self.admit(id)?,
        }
        let Some(link) = self.links.get_mut(&id) else { return Ok(()) };
        if !link.verifies(frame) {
            return Err(End::Garbled("a frame is not signed with the token".into()));
        }
        link.heard = self.now;
        match frame.head.kind {
            Kind::Data => {
                link.inbox.add(frame, &link.name, self.settings.mode, &mut self.trouble).map_err(End::Garbled)?
            }
            Kind::Again if link.is_datagram() => {
                if let Some((number, message)) = self.sent.iter().find(|(number, _)| *number == frame.head.number) {
                    link.send_message(*number, message, Some(frame.payload), self.now);
                }
            }
            Kind::Bye if self.settings.mode == Mode::RealTime => return Err(End::Quietly),
            Kind::Bye => link.ends_at = Some(frame.head.number),
            Kind::Refuse => return Err(greeting::refusal(frame)),
            _ => {}
        }
        Ok(())
    }

    /// The same where anybody may have sent a datagram, so that a faulty one ends no link.
    fn hear_datagram(&mut self, id: usize, bytes: &[u8]) {
        let heard = match Frame::read(bytes, bytes.len()) {
            Ok(Some(frame)) if frame.len() == bytes.len() => self.hear(id, &frame),
            Ok(_) => Err(End::Garbled("a datagram is not one whole frame".into())),
            Err(fault) => Err(End::Garbled(fault)),
        };
        match (heard, self.links.get(&id)) {
            (Err(End::Garbled(fault)), Some(link)) if link.stage != Stage::Called => {
                self.trouble.garbled += 1;
                self.trouble.note(format!("{link}: {fault}"));
            }
            (heard, _) => heard.err().into_iter().for_each(|end| self.end(id, end)),
        }
    }

    fn end(&mut self, id: usize, end: End) {
        let lock_step = self.settings.mode == Mode::LockStep;
        let Some(link) = self.links.get_mut(&id) else { return };
        let is_peer = link.stage == Stage::Admitted;
        let problem = match &end {
            End::Quietly => None,
            End::Broken(_) if !is_peer || link.ends_at.is_some() => None,
            End::Garbled(why) | End::Refused(why) | End::Broken(why) => Some(format!("{link}: {why}")),
        };
        if let Some(problem) = &problem {
            self.trouble.garbled += u64::from(matches!(end, End::Garbled(_)));
            self.trouble.refused += u64::from(matches!(end, End::Refused(_)));
            self.trouble.disconnects += u64::from(is_peer);
            self.trouble.note(problem);
            if lock_step && link.target.is_some() && (!is_peer || matches!(end, End::Refused(_))) {
                self.failure.get_or_insert_with(|| problem.clone());
            }
        }
        if lock_step && is_peer {
            // What it sent before still counts, and only the step that lacks its message fails.
            link.hang_up(problem);
            return;
        }
        let Some(mut link) = self.remove(id) else { return };
        if let Some(target) = link.target {
            let pause = if matches!(end, End::Refused(_) | End::Garbled(_)) { 10 * REDIAL } else { REDIAL };
            self.targets[target].redial = Some(self.now + pause);
        }
        if is_peer {
            self.hand_over(&mut link);
        }
    }

    /// Notes that a peer has gone in real time. A step takes only so much from peers that keep coming and going.
    fn hand_over(&mut self, link: &mut Link) {
        let has_room = self.arrivals.iter().map(Arrival::weight).sum::<usize>() < inbox::MOST_BYTES;
        while let Some(message) = link.inbox.take() {
            match has_room {
                true => self.arrivals.push(Arrival::Message(link.name.clone(), message)),
                false => self.trouble.lost += 1,
            }
        }
        self.arrivals.push(Arrival::Left(link.name.clone()));
    }
}
