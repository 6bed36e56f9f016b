//! The `v2v` component: it follows the tables of nodes, and runs the air and the nodes' timers.

mod alerting;
mod frames;
mod packets;
mod reports;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Build, Cause, Component, Error, Events, Io, Result, Span, Text, Time, Value, state};
use simbraid_roads::{Point, RoadMap, locate};

use crate::air::{Air, Bins, Packet, Physics};
use crate::alerts::Alerts;
use crate::beacons::Beaconing;
use crate::buildings::Buildings;
use crate::config::{BeaconTrigger, Profile, V2vConfig};
use crate::forwarding::Rule;
use crate::neighbours::Audience;
use crate::nodes::{Change, Handle, Membership, Nodes, Origin, Pose, put};
use crate::ports::Ports;
use crate::region::Region;
use crate::remote::Waiting;
use crate::statistics::Statistics;
use alerting::Planned;
use reports::Counters;

/// Of those at one time, the earlier kind is first, and beacons are last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Timer {
    /// The measuring begins or ends.
    Edge,
    Expiry(u64),
    Report,
    Scheduled(u32),
    Forward(u64, Handle),
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    nodes: Nodes,
    /// By node.
    beaconing: Vec<Beaconing>,
    audiences: Vec<Audience>,
    counters: Vec<Counters>,
    alerts: Alerts,
    waiting: Waiting,
    statistics: Statistics,
    timers: BinaryHeap<Reverse<(Time, Timer)>>,
    /// Each node's next chance of a beacon. These are so many that their size matters.
    chances: BinaryHeap<Reverse<(Time, Handle)>>,
    /// Scheduled alerts that are still to come.
    scheduled: usize,
    reported_at: Option<Time>,
    equipped: u64,
    unsent: u64,
    refused: u64,
}

pub(crate) struct V2v {
    config: V2vConfig,
    map: Option<Arc<RoadMap>>,
    profiles: Vec<Profile>,
    rules: Vec<Rule>,
    members: Membership,
    /// The groups' nodes that stand still.
    places: Vec<(Text, u32, Point)>,
    planned: Vec<Planned>,
    measured_region: Option<Region>,
    bins: Option<Bins>,
    ports: Ports,
    inboxes: [Events; 3],
    /// Whether the input `walls` is still to be read, as it is after a restore.
    must_read_walls: bool,
    /// Working space, by node.
    audience_places: Vec<u32>,
    air: Air,
    state: State,
}

impl V2v {
    pub fn new(config: &V2vConfig, build: &Build) -> Result<Self> {
        let map = config.map.as_ref().map(|name| build.resource::<RoadMap>(name)).transpose()?;
        let (ports, profiles) = (Ports::new(config, build)?, config.profiles());
        let mut places = Vec::new();
        for ((name, group), number) in config.groups.iter().zip(1..) {
            for (id, position) in &group.places {
                let point = locate(position, map.as_deref());
                places.push((
                    id.into(),
                    number,
                    point.map_err(|error| error.in_setting(&format!("groups.{name}.places.{id}")))?,
                ));
            }
        }
        if places.is_empty() && !ports.tables.iter().any(|&input| build.is_fed(input)) {
            let help = format!("connect a table with `id`, `x` and `y` to `{}.nodes`", build.path());
            return Err(Error::new("it has no nodes").help(help));
        }
        let has_script = build.is_read(ports.forward);
        let rules: Vec<Rule> = profiles.iter().map(|profile| Rule::new(profile, has_script)).collect();
        if has_script != rules.iter().any(|rule| matches!(rule, Rule::Script)) {
            let cause = "`policy: script` and a connection from `forward` need each other";
            return Err(Error::new(cause).in_setting("forwarding"));
        }
        if build.is_fed(ports.transmit) && build.is_read(ports.on_air) {
            return Err(Error::new("the packets of `transmit` cannot reach another process through `on_air`"));
        }
        let must_read_walls = build.is_fed(ports.walls);
        if config.shadowing.is_some() && map.is_none() && !must_read_walls {
            return Err(Error::new("shadowing needs a `map` for its buildings").in_setting("shadowing"));
        }
        let no_buildings = || Error::new("the map has no buildings").in_setting("shadowing");
        let buildings = config.shadowing.as_ref().zip(map.as_deref()).filter(|_| !must_read_walls);
        let buildings =
            buildings.map(|(settings, map)| Buildings::of(map, settings).ok_or_else(no_buildings)).transpose()?;
        let (width, measured_region) = (config.measure.bin.0, config.measure.region.as_ref());
        let count = (config.measure.max_distance.0 / width - 1e-9).ceil() as usize;
        let bins = (build.is_read(ports.delivery) || build.is_steered()).then_some(Bins { width, count });
        let measured_region = measured_region.map(|region| Region::locate(region, map.as_deref())).transpose();
        Ok(Self {
            config: config.clone(),
            members: Membership::new(config, build.random())?,
            planned: Planned::all(config, map.as_deref())?,
            measured_region: measured_region.map_err(|error| error.in_setting("measure.region"))?,
            air: Air::new(Physics::new(config, &profiles, buildings, bins)),
            map,
            profiles,
            rules,
            places,
            bins,
            ports,
            inboxes: Default::default(),
            must_read_walls,
            audience_places: Vec::new(),
            state: State::default(),
        })
    }

    fn set_timer(&mut self, time: Time, timer: Timer) {
        self.state.timers.push(Reverse((time, timer)));
    }

    fn next_timer(&self) -> Time {
        self.state.timers.peek().map_or(Time::NEVER, |Reverse((time, _))| *time)
    }

    fn next_chance(&self) -> Time {
        self.state.chances.peek().map_or(Time::NEVER, |Reverse((time, _))| *time)
    }

    /// Reads the tables that have arrived, and says whether any has.
    fn read_tables(&mut self, io: &mut Io) -> Result<bool> {
        let (now, with_lanes) = (io.now(), io.is_connected(self.ports.neighbours));
        let mut has_changed = io.take_changed(self.ports.remote);
        if has_changed {
            self.state.nodes.set_foreign(io.table(self.ports.remote).ids(), now);
        }
        for (group, &input) in self.ports.tables.iter().enumerate().rev() {
            if io.take_changed(input) {
                has_changed = true;
                let origin = if group == 0 { Origin::Nodes } else { Origin::Group(group as u32) };
                for latest in io.tables(input).iter().filter(|latest| latest.arrived == now) {
                    self.state.nodes.follow(latest, origin, &self.members, with_lanes)?;
                }
            }
        }
        Ok(has_changed)
    }

    /// Sets up the nodes that have joined, and winds up those that have left.
    fn apply_changes(&mut self, now: Time) {
        for change in std::mem::take(&mut self.state.nodes.changes) {
            let (Change::Joined(Handle { node, .. }) | Change::Left(node)) = change;
            let (group, key, origin) =
                (self.state.nodes[node].group, self.state.nodes[node].key, self.state.nodes[node].origin);
            if matches!(change, Change::Left(_)) && origin != Origin::Air {
                self.measure_busy_time(node, now);
            }
            self.air.reset(node, group, key, now);
            put(&mut self.state.audiences, node, Audience::default());
            put(&mut self.state.counters, node, Counters::new(now));
            put(&mut self.state.beaconing, node, Beaconing::new(key.named("beacons").stream(), now));
            if let (Change::Joined(handle), Origin::Nodes | Origin::Group(_)) = (change, origin) {
                self.state.equipped += 1;
                self.plan_beacon(handle);
            }
        }
    }

    fn place_nodes(&mut self, now: Time) {
        let nodes = &self.state.nodes;
        self.air.place(nodes.movers(now), |node| nodes[node].key, now);
    }

    fn nodes_have_changed(&mut self, io: &mut Io) -> Result<()> {
        let now = io.now();
        self.apply_changes(now);
        self.place_nodes(now);
        let arrival_distance = self.config.alert.arrival_distance.0;
        self.state.alerts.live.values_mut().for_each(|alert| alert.follow(&self.state.nodes, arrival_distance, now));
        self.publish_equipped(io)
    }

    fn plan_beacon(&mut self, handle: Handle) {
        let settings = &self.profiles[self.state.nodes[handle.node].group as usize].beacons;
        if settings.trigger != BeaconTrigger::None && self.state.nodes[handle.node].sends_beacons {
            self.state
                .chances
                .push(Reverse((self.state.beaconing[handle.node as usize].next_chance(settings), handle)));
        }
    }

    fn beacon(&mut self) {
        let is_valid = |Reverse((_, handle)): &Reverse<(Time, Handle)>| self.state.nodes.is_present(*handle);
        let Some(Reverse((now, handle))) = self.state.chances.pop().filter(is_valid) else { return };
        let node = &self.state.nodes[handle.node];
        let (settings, busy) = (&self.profiles[node.group as usize].beacons, self.air.busy_time(handle.node, now));
        if self.state.beaconing[handle.node as usize].take_chance(settings, node.pose(now), busy, now) {
            let (payload, priority) = ((settings.payload.0 / 8.0) as u32, settings.priority);
            let packet = Packet { payload, priority, ..self.packet(handle.node, now) };
            self.air.send(packet, now);
        }
        self.plan_beacon(handle);
    }

    /// A node's next packet, which lacks its size.
    fn packet(&mut self, sender: u32, now: Time) -> Packet {
        let (key, pose) = (self.state.nodes[sender].next_key(), self.state.nodes[sender].pose(now));
        let is_measured = self.is_measured(now, pose.position);
        Packet { sender, pose, created: now, expires: Time::NEVER, is_measured, key, ..Packet::default() }
    }

    fn is_measured(&self, time: Time, position: Point) -> bool {
        let measure = &self.config.measure;
        measure.from <= Some(time)
            && measure.until.is_none_or(|until| time < until)
            && self.measured_region.as_ref().is_none_or(|region| region.contains(position))
    }

    fn run_timer(&mut self, io: &mut Io) -> Result<()> {
        let Some(Reverse((now, timer))) = self.state.timers.pop() else { return Ok(()) };
        match timer {
            Timer::Forward(alert, handle) => self.forward(alert, handle, now),
            Timer::Edge => self.measure_busy_times(now),
            Timer::Scheduled(number) => self.send_scheduled(number, io)?,
            Timer::Report => self.report(io)?,
            Timer::Expiry(alert) => {
                self.report_spread(alert, io)?;
                self.state.alerts.expire(alert);
            }
        }
        Ok(())
    }

    /// Runs all that is due, of the air alone or of the timers too.
    fn catch_up(&mut self, io: &mut Io, with_timers: bool) -> Result<()> {
        loop {
            if let Some(news) = self.air.news.pop_front() {
                self.take_news(news, io)?;
            } else if self.air.next_event() <= io.now() {
                self.air.step();
            } else if self.state.waiting.next_start() <= io.now() {
                self.start_remote(io.now())?;
            } else if with_timers && self.next_timer() <= io.now() {
                self.run_timer(io)?;
            } else if with_timers && self.next_chance() <= io.now() {
                self.beacon();
            } else {
                return Ok(());
            }
        }
    }
}

impl Component for V2v {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        let now = io.now();
        for (id, group, position) in &self.places {
            let joined = self.state.nodes.join(id, *group, Origin::Group(*group), self.members.key(id), now)?;
            let pose = Pose { position: *position, heading: f64::NAN, speed: 0.0 };
            joined.into_iter().for_each(|handle| self.state.nodes[handle.node].set_pose(pose, now));
        }
        let edges =
            [self.config.measure.from, self.config.measure.until].into_iter().flatten().filter(|&edge| edge > now);
        let scheduled = self.config.alerts.iter().zip(0..).map(|(alert, number)| (alert.at, Timer::Scheduled(number)));
        let timers = edges
            .map(|edge| (edge, Timer::Edge))
            .chain(scheduled)
            .chain([(now + self.config.measure.every, Timer::Report)]);
        (self.state.timers, self.state.scheduled) = (timers.map(Reverse).collect(), self.config.alerts.len());
        self.nodes_have_changed(io)?;
        io.wake_at(self.next_timer().min(self.next_chance()))
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        self.read_walls(io)?;
        if self.read_tables(io)? {
            self.nodes_have_changed(io)?;
        } else if self.air.is_stale(io.now()) {
            self.place_nodes(io.now());
        }
        if io.take_changed(self.ports.from_air)
            | io.take_changed(self.ports.send)
            | io.take_changed(self.ports.transmit)
        {
            self.catch_up(io, false)?;
            let [mut frames, mut alerts, mut packets] = std::mem::take(&mut self.inboxes);
            io.receive(self.ports.from_air, &mut frames);
            self.take_remote(frames.rows(), io.now());
            self.catch_up(io, false)?;
            io.receive(self.ports.send, &mut alerts);
            (0..alerts.rows().len()).try_for_each(|row| self.send_row(alerts.rows(), row, io))?;
            io.receive(self.ports.transmit, &mut packets);
            (0..packets.rows().len()).try_for_each(|row| self.transmit_row(packets.rows(), row, io))?;
            self.inboxes = [frames, alerts, packets];
        }
        self.catch_up(io, true)?;
        io.wake_at(
            self.next_timer().min(self.next_chance()).min(self.air.next_event()).min(self.state.waiting.next_start()),
        )
    }

    fn busy(&self) -> bool {
        self.state.scheduled > 0 || !self.state.alerts.live.is_empty()
    }

    fn timer_is_work(&self) -> bool {
        false
    }

    fn finish(&mut self, io: &mut Io) -> Result<()> {
        self.report_end(io)
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        let (State { alerts, statistics, equipped, unsent, refused, .. }, totals) =
            (&self.state, self.state.alerts.totals());
        let of_alerts = [
            ("alerts_sent", alerts.sent.into()),
            ("alerts_unsent", (*unsent).into()),
            ("alert_frames", totals.frames.into()),
            ("reached", totals.reached.into()),
            ("max_reach", totals.distance.into()),
            ("destinations_reached", totals.destinations.into()),
            ("time_to_destination", (totals.seconds_to_destinations / totals.destinations as f64).into()),
            ("frames_refused", (*refused).into()),
        ];
        [("nodes", (*equipped).into())].into_iter().chain(statistics.metrics()).chain(of_alerts).collect()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&(&self.state, &self.air.state))
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        (self.state, self.air.state) = state::decode(bytes)?;
        Ok(())
    }
}

/// A time that may not be known, in seconds.
fn seconds(span: Option<Span>) -> Value {
    span.map_or(f64::NAN, Span::seconds).into()
}
