//! What the component reports at intervals and at the end.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Column, Io, LazyColumn, Result, Span, Table, Text, Time, Value};

use super::{Timer, V2v, seconds};
use crate::air::Outcome;
use crate::config::MEMORY;
use crate::nodes::{Origin, Pose};

/// What one node counts between reports.
#[derive(Serialize, Deserialize)]
pub(super) struct Counters {
    messages: u32,
    /// Of beacons, and of alerts.
    collisions: [u32; 2],
    /// As of the last report.
    pub neighbours: u64,
    pub busy_ratio: f64,
    /// A time and the node's busy time by then: of the last report, and of what the statistics have.
    reported: (Time, Span),
    measured: (Time, Span),
}

impl Counters {
    pub fn new(now: Time) -> Self {
        let start = (now, Span::ZERO);
        Self { messages: 0, collisions: [0; 2], neighbours: 0, busy_ratio: 0.0, reported: start, measured: start }
    }

    #[inline(always)]
    pub fn count(&mut self, outcome: Outcome, is_alert: bool) {
        self.messages = self.messages.wrapping_add(u32::from(is_alert && outcome == Outcome::Received));
        let collisions = &mut self.collisions[usize::from(is_alert)];
        *collisions = collisions.wrapping_add(u32::from(matches!(outcome, Outcome::Collision | Outcome::Receiving)));
    }
}

impl V2v {
    /// Adds a node's time since this was last done to the statistics, if that is measured.
    pub(super) fn measure_busy_time(&mut self, node: u32, now: Time) {
        let busy = self.air.busy_time(node, now);
        let (then, busy_then) = std::mem::replace(&mut self.state.counters[node as usize].measured, (now, busy));
        if self.is_measured(then, self.state.nodes[node].pose(now).position) {
            self.state.statistics.add_busy_time(Span::from_nanos(busy.nanos() - busy_then.nanos()), now - then);
        }
    }

    fn local_nodes(&self) -> Vec<u32> {
        self.state.nodes.local().map(|(node, _)| node).collect()
    }

    pub(super) fn measure_busy_times(&mut self, now: Time) {
        self.local_nodes().into_iter().for_each(|node| self.measure_busy_time(node, now));
    }

    pub(super) fn report(&mut self, io: &mut Io) -> Result<()> {
        let now = io.now();
        self.set_timer(now + self.config.measure.every, Timer::Report);
        self.measure_busy_times(now);
        let silent =
            self.state.nodes.all().filter(|(_, node)| node.origin == Origin::Air && now - node.posed_at > MEMORY);
        silent.map(|(node, _)| node).collect::<Vec<_>>().into_iter().for_each(|node| self.state.nodes.leave(node, now));
        self.apply_changes(now);
        self.report_spreads(io)?;
        if io.is_connected(self.ports.neighbours) || io.is_connected(self.ports.forward) {
            self.report_neighbours(io)?;
        }
        if io.is_connected(self.ports.neighbour_table) { self.report_neighbour_tables(io) } else { Ok(()) }
    }

    pub(super) fn report_end(&mut self, io: &mut Io) -> Result<()> {
        self.measure_busy_times(io.now());
        if self.state.reported_at != Some(io.now()) {
            self.report_spreads(io)?;
        }
        self.state.statistics.rows(self.config.measure.bin.0).try_for_each(|row| io.emit(self.ports.delivery, row))
    }

    fn report_spreads(&mut self, io: &mut Io) -> Result<()> {
        self.state.reported_at = Some(io.now());
        self.state
            .alerts
            .live
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|alert| self.report_spread(alert, io))
    }

    pub(super) fn report_spread(&mut self, number: u64, io: &mut Io) -> Result<()> {
        let (Some(alert), nodes, now) = (self.state.alerts.live.get_mut(&number), &self.state.nodes, io.now()) else {
            return Ok(());
        };
        alert.follow(nodes, self.config.alert.arrival_distance.0, now);
        if !io.is_connected(self.ports.spread) {
            return Ok(());
        }
        let inside =
            nodes.local().filter(|(_, node)| node.id != alert.originator && alert.covers(node.pose(now).position));
        let holders = inside.clone().filter(|(node, _)| alert.holders.contains_key(&nodes.handle(*node))).count();
        let counts =
            [alert.spread.reached, inside.count() as u64, holders as u64, alert.spread.frames].map(Value::from);
        let rest = [
            alert.spread.distance.into(),
            alert.spread.originator_distance.into(),
            seconds(alert.spread.time_to_destination),
        ];
        io.emit(self.ports.spread, alert.name(number, now).into_iter().chain(counts).chain(rest))
    }

    /// Each pair of a node and a neighbour, and when that was last heard.
    fn neighbour_pairs(&self, now: Time) -> impl Iterator<Item = (u32, u32, Time)> {
        self.state.nodes.all().flat_map(move |(sender, _)| {
            let listeners = self.state.audiences[sender as usize].listeners(self.config.neighbour_timeout, now);
            listeners
                .filter(|(node, _)| self.state.nodes.is_present(*node))
                .map(move |(node, heard)| (node.node, sender, heard))
        })
    }

    fn report_neighbours(&mut self, io: &mut Io) -> Result<()> {
        let (now, mut counts) = (io.now(), vec![0_u64; self.state.counters.len()]);
        self.neighbour_pairs(now).for_each(|(node, ..)| counts[node as usize] += 1);
        for (number, node) in self.state.nodes.local() {
            let (counters, busy) = (&mut self.state.counters[number as usize], self.air.busy_time(number, now));
            let (then, busy_then) = std::mem::replace(&mut counters.reported, (now, busy));
            counters.busy_ratio = (busy.nanos() - busy_then.nanos()) as f64 / (now - then).nanos().max(1) as f64;
            counters.neighbours = counts[number as usize];
            let (messages, [beacons, alerts]) =
                (std::mem::take(&mut counters.messages), std::mem::take(&mut counters.collisions));
            let collisions = u64::from(alerts)
                + if self.profiles[node.group as usize].separate_channels { 0 } else { beacons.into() };
            let [neighbours, messages, collisions] =
                [counters.neighbours, messages.into(), collisions].map(Value::from);
            io.emit(
                self.ports.neighbours,
                [
                    node.id.clone().into(),
                    neighbours,
                    messages,
                    collisions,
                    counters.busy_ratio.into(),
                    node.lane.into(),
                ],
            )?;
        }
        Ok(())
    }

    fn report_neighbour_tables(&self, io: &mut Io) -> Result<()> {
        let mut pairs: Vec<_> = self.neighbour_pairs(io.now()).collect();
        pairs.sort_unstable();
        pairs.into_iter().try_for_each(|(node, neighbour, heard)| {
            let ids = [node, neighbour].map(|node| self.state.nodes[node].id.clone().into());
            let said = self.state.audiences[neighbour as usize].said(heard).values();
            io.emit(
                self.ports.neighbour_table,
                ids.into_iter().chain([(io.now() - heard).seconds().into()]).chain(said),
            )
        })
    }

    pub(super) fn publish_equipped(&self, io: &mut Io) -> Result<()> {
        if !io.is_connected(self.ports.equipped) {
            return Ok(());
        }
        let (nodes, local) = (&self.state.nodes, self.local_nodes());
        let poses: Vec<Pose> = local.iter().map(|&node| nodes[node].pose(io.now())).collect();
        let floats = |value: fn(&Pose) -> f64| Column::Float(poses.iter().map(value).collect());
        let texts = |value: &dyn Fn(u32) -> Text| Column::Text(local.iter().map(|&node| value(node)).collect());
        let columns = [
            texts(&|node| nodes[node].id.clone()),
            floats(|pose| pose.position.x),
            floats(|pose| pose.position.y),
            floats(|pose| pose.heading),
            floats(|pose| pose.speed),
            texts(&|node| self.profiles[nodes[node].group as usize].name.clone()),
        ];
        let keys: Vec<u64> = local.iter().map(|&node| nodes.handle(node).serial.into()).collect();
        io.publish(self.ports.equipped, Table::new(keys, columns.map(LazyColumn::from)))
    }
}
