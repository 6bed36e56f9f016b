//! The `mobility` component: vehicles that move as GrooveNet's do.

mod group;
mod lights;
mod mover;
mod planning;
mod publishing;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use group::{Group, Roam};
use lights::Lights;
use mover::{Habits, Location, Mover, Roads, Stretch};
use planning::Places;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Advanced, Build, Component, Config, Describe, Error, Input, Interface, Io, Output, Period, Result, Source, Table,
    Text, Time, Timing, Value, state,
};
use simbraid_roads::{Network, Point, RoadMap};

use crate::handover::{self, Handover};
use crate::ports;
use crate::routing::Router;
use crate::world::Guest;

const MAX_VEHICLES: usize = 10_000_000;

/// Light vehicles for studies of radio and sensing, after GrooveNet's models. They change speed at
/// once, pass through each other, and wait at red lights.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MobilityConfig {
    /// The name of a `road-map` component.
    pub map: String,
    /// The time between updates of the vehicles.
    #[serde(default = "default_step")]
    pub step: Period,
    /// The vehicles. A group may be a single one.
    pub groups: Vec<Group>,
    /// Takes addresses as GrooveNet's files have them, and guesses where they are incomplete or ambiguous.
    #[serde(default)]
    pub loose_addresses: bool,
}

fn default_step() -> Period {
    Period::from_millis(200)
}

impl Config for MobilityConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        describe.resource("map", &self.map, Some(RoadMap::KIND));
        for (number, group) in self.groups.iter().enumerate() {
            group
                .mistakes()
                .for_each(|(setting, error)| describe.problem(&format!("groups.{number}.{setting}"), error));
        }
        if self.groups.iter().map(Group::size).sum::<usize>() > MAX_VEHICLES {
            describe.problem("groups", Error::new(format!("there may be at most {MAX_VEHICLES} vehicles")));
        }
        let interface = Interface::new(Timing::Advance(self.step))
            .source(if self.groups.iter().any(Group::is_endless) { Source::Endless } else { Source::Finite })
            .input(ports::external(&self.map).doc("Vehicles that are moved from outside. Followers heed them."))
            .output(publishing::vehicles(&self.map))
            .output(publishing::arrivals())
            .metric("departed", "", "Vehicles that have appeared.")
            .metric("arrived", "", "Vehicles that have reached their `to`, or a road with no way on.")
            .metric("vehicle_updates", "", "Steps of single vehicles.");
        let interface = handover::declare(interface, &self.map);
        let doc = "Roaming vehicles whose streets are not on the map. They start among the others.";
        Some(if self.loose_addresses { interface.metric("unknown_starts", "", doc) } else { interface })
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let map = build.resource::<RoadMap>(&self.map)?;
        let (network, start) = (map.network().clone(), build.clock().start);
        let (mut router, mut members, mut movers, mut taken) =
            (Router::new(&network), Vec::new(), Vec::new(), FxHashSet::default());
        let split = self
            .groups
            .iter()
            .enumerate()
            .flat_map(|(number, group)| group.split().into_iter().map(move |one| (number, one)));
        let mut groups: Vec<(usize, Group)> = split.collect();
        let unknown = self.loose_addresses.then(|| planning::guess_places(&mut groups, &map)).transpose()?;
        for (number, group) in &groups {
            let setting = format!("groups.{number}");
            let places = Places::find(group, &map, &setting)?;
            let Group { following, multilane, .. } = *group;
            let habits = Habits { pace: group.pace()?, following, multilane, interval: group.interval() };
            for index in 0..group.size() {
                let id: Text = group
                    .ids
                    .get(index)
                    .map_or_else(|| format!("{}.{}", build.path(), members.len()).into(), Text::from);
                if !taken.insert(id.clone()) {
                    return Err(Error::new(format!("two vehicles have the id `{id}`")).in_setting(&setting));
                }
                let mut random = build.random().named(&id).stream();
                let motion = places.motion(group, &network, &mut router, &mut random);
                movers.push(Mover::new(motion.map_err(|error| error.in_setting(&setting))?, habits, &network, random));
                members.push(Member { id, start: group.start.unwrap_or(start).max(start), habits });
            }
        }
        Ok(Box::new(Mobility {
            lights: Lights::new(&network),
            any_follow: self.groups.iter().any(|group| group.following),
            network,
            map,
            router,
            ids: taken,
            external: build.input("external")?,
            handover: Handover::new(build)?,
            unknown,
            members: members.into(),
            state: State { movers, now: start, updates: 0, arrived: 0, guests: Vec::new(), guests_seen: 0 },
            vehicles: build.output("vehicles")?,
            arrivals: build.output("arrivals")?,
        }))
    }
}

/// What never changes about a vehicle.
struct Member {
    id: Text,
    start: Time,
    habits: Habits,
}

#[derive(Serialize, Deserialize)]
struct State {
    movers: Vec<Mover>,
    now: Time,
    updates: u64,
    arrived: u64,
    /// The rows of `external`, in the order of their keys.
    guests: Vec<(u64, Guest)>,
    guests_seen: u64,
}

struct Mobility {
    map: Arc<RoadMap>,
    network: Arc<Network>,
    ids: FxHashSet<Text>,
    external: Input,
    handover: Handover,
    router: Router,
    lights: Lights,
    members: Arc<[Member]>,
    any_follow: bool,
    unknown: Option<u64>,
    state: State,
    vehicles: Output,
    arrivals: Output,
}

impl Mobility {
    /// The vehicles that are on the map, each after its number.
    fn present(&self) -> impl Iterator<Item = (usize, &Mover)> {
        let movers = self.state.movers.iter().enumerate();
        movers.filter(|(number, mover)| !mover.arrived && self.members[*number].start <= self.state.now)
    }

    fn take_guests(&mut self, io: &mut Io, until: Time) -> Result<()> {
        let State { guests, guests_seen, movers, .. } = &mut self.state;
        let mut before: BTreeMap<Text, u64> = guests.drain(..).map(|(key, guest)| (guest.id, key)).collect();
        for guest in ports::guests(&io.table(self.external), (until - io.now()).seconds()) {
            let is_gone = || self.members.iter().zip(&*movers).any(|(it, mover)| it.id == guest.id && mover.arrived);
            if self.ids.contains(&guest.id) && !before.contains_key(&guest.id) && !is_gone() {
                return Err(Error::new(format!("the outside vehicle `{}` has the id of one of `groups`", guest.id)));
            }
            let key = before.remove(&guest.id).unwrap_or_else(|| {
                *guests_seen += 1;
                self.members.len() as u64 + *guests_seen
            });
            guests.push((key, guest));
        }
        guests.sort_by_key(|(key, _)| *key);
        Ok(())
    }

    /// For each follower, the speed of the slowest vehicle ahead on its road or lane; empty if none follow.
    fn caps(&self) -> Vec<f64> {
        if !self.any_follow {
            return Vec::new();
        }
        let own = self.present().filter_map(|(number, mover)| match mover.location() {
            Location::Road(Stretch::Lane(lane), along) => Some((number, lane, along)),
            _ => None,
        });
        // Guests are numbered after the members.
        let guests = self.state.guests.iter().zip(self.members.len()..).filter_map(|((_, guest), number)| {
            let (lane, along, link) = guest.locate(&self.map)?;
            link.is_none().then_some((number, lane, f64::from(along)))
        });
        let queue = own.chain(guests).map(|(number, lane, along)| {
            let lane = &self.network[lane];
            (lane.road, std::cmp::Reverse((along / f64::from(lane.length)).to_bits()), number, usize::from(lane.number))
        });
        let mut queue: Vec<_> = queue.collect();
        queue.sort_unstable();
        let (mut caps, mut slowest) = (vec![f64::INFINITY; self.members.len()], Vec::new());
        for road in queue.chunk_by(|a, b| a.0 == b.0) {
            slowest.clear();
            slowest.resize(self.network[road[0].0].lanes().len(), f64::INFINITY);
            for &(_, _, number, lane) in road {
                if let Some(guest) = number.checked_sub(self.members.len()) {
                    slowest[lane] = slowest[lane].min(self.state.guests[guest].1.speed.into());
                    continue;
                }
                let (habits, mover) = (self.members[number].habits, &self.state.movers[number]);
                if habits.following && !mover.at_red {
                    caps[number] = if habits.multilane {
                        slowest[lane]
                    } else {
                        slowest.iter().copied().fold(f64::INFINITY, f64::min)
                    };
                }
                slowest[lane] = slowest[lane].min(if mover.at_red { 0.0 } else { mover.free_speed });
            }
        }
        caps
    }

    /// Makes guests of the vehicles that are asked for. They count as arrived.
    fn hand_over(&mut self, io: &mut Io) -> Result<()> {
        for id in self.handover.asked(io) {
            let Some((number, mover)) = self.present().find(|(number, _)| self.members[*number].id == id) else {
                continue;
            };
            let ((centre, heading), [length, width]) = (mover.location().pose(&self.network), publishing::size());
            let guest = Guest { id, centre: [centre.x, centre.y], heading, speed: mover.speed as f32, length, width };
            self.handover.give(io, &guest)?;
            let State { movers, arrived, guests, guests_seen, .. } = &mut self.state;
            (movers[number].arrived, *arrived, *guests_seen) = (true, *arrived + 1, *guests_seen + 1);
            guests.push((self.members.len() as u64 + *guests_seen, guest));
        }
        Ok(())
    }

    fn publish(&self, io: &mut Io) -> Result<()> {
        if io.is_connected(self.vehicles) {
            io.publish(self.vehicles, self.table())?;
        }
        if self.state.guests.is_empty() { Ok(()) } else { self.handover.show(io, || self.table()) }
    }

    fn table(&self) -> Table {
        let own = self.present().map(|(number, mover)| (number as u64, (mover.location(), mover.speed)));
        let guests = self.state.guests.iter().map(|(key, Guest { centre: [x, y], heading, speed, .. })| {
            (*key, (Location::Open(Point::new(*x, *y), *heading), f64::from(*speed)))
        });
        let guest_ids = self.state.guests.iter().map(|(_, guest)| guest.id.clone()).collect();
        publishing::table(&self.network, &self.members, own.chain(guests), guest_ids)
    }
}

impl Component for Mobility {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.publish(io)
    }

    fn advance(&mut self, io: &mut Io, until: Time) -> Result<Advanced> {
        if io.has_source(self.external) || !self.state.guests.is_empty() {
            self.take_guests(io, until)?;
        }
        let caps = self.caps();
        let mut roads = Roads { network: &self.network, lights: &self.lights, router: &mut self.router };
        for (number, (mover, member)) in self.state.movers.iter_mut().zip(&*self.members).enumerate() {
            if mover.arrived || member.start >= until {
                continue;
            }
            self.state.updates += 1;
            let (span, cap) = ([io.now().max(member.start), until], caps.get(number).copied().unwrap_or(f64::INFINITY));
            if let Some(time) = mover.advance(span.map(Time::seconds), cap, member.habits, &mut roads) {
                self.state.arrived += 1;
                io.emit(self.arrivals, publishing::arrival(member, mover, time))?;
            }
        }
        self.state.now = until;
        self.hand_over(io)?;
        self.publish(io).map(|()| Advanced::Fully)
    }

    fn busy(&self) -> bool {
        self.state.arrived < self.members.len() as u64
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        let State { arrived, updates, .. } = self.state;
        let departed = self.present().count() as u64 + arrived;
        let counts = [("departed", departed), ("arrived", arrived), ("vehicle_updates", updates)];
        let counts = counts.into_iter().chain(self.unknown.map(|count| ("unknown_starts", count)));
        counts.map(|(name, count)| (name, count.into())).collect()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.state)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.state = state::decode(bytes)?;
        Ok(())
    }
}
