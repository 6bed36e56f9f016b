//! The way to each `v2v` component. It is told where the living robots really are, and their minds are not.

use simbraid_engine::{Build, Column, Events, Input, Io, Output, Result, Table, Text, Value};

use super::Swarm;
use super::tables::{Roster, columns};
use crate::config::{Radio, SwarmConfig};
use crate::kit::choose;
use crate::terrain::{EDGES, owner_name};

pub(super) struct Link {
    name: Text,
    /// By group, if that has this radio.
    costs: Vec<Option<Radio>>,
    /// `sent` and `packets`.
    inputs: [(Input, Events); 2],
    nodes: Output,
    walls: Output,
    transmit: Output,
    roster: Option<Roster>,
    /// Whether a robot has died since the nodes were published.
    has_lost: bool,
    /// Whether a packet has been given to it, or has begun, in this reaction.
    is_in_use: bool,
}

impl Link {
    pub fn new(name: &str, config: &SwarmConfig, build: &Build) -> Result<Self> {
        let (input, output) =
            (|port| build.input(&format!("{name}/{port}")), |port| build.output(&format!("{name}/{port}")));
        Ok(Self {
            name: name.into(),
            costs: config.groups.values().map(|group| group.radios.get(name).cloned()).collect(),
            inputs: [input("sent")?, input("packets")?].map(|input| (input, Events::default())),
            nodes: output("nodes")?,
            walls: output("walls")?,
            transmit: output("transmit")?,
            roster: None,
            has_lost: false,
            is_in_use: false,
        })
    }

    pub fn lose(&mut self, group: usize) {
        if self.costs[group].is_some() {
            (self.roster, self.has_lost) = (None, true);
        }
    }
}

impl Swarm {
    pub(super) fn send(
        &mut self,
        robot: usize,
        radio: &str,
        packet: impl Iterator<Item = Value>,
        io: &mut Io,
    ) -> Result<()> {
        let (group, id) = (self.group(robot), self.id(robot));
        let place = choose(
            "radio",
            radio,
            self.links.iter().filter(|link| link.costs[group].is_some()).map(|link| &link.name),
        )?;
        let Some(link) = self.links.iter_mut().filter(|link| link.costs[group].is_some()).nth(place) else {
            return Ok(());
        };
        link.is_in_use = true;
        io.emit(link.transmit, [id].into_iter().chain(packet))
    }

    /// Charges for each frame that a robot has sent or received, and passes on the packets. A radio may have other nodes too.
    pub(super) fn listen(&mut self, io: &mut Io) -> Result<()> {
        for link in &mut self.links {
            for (is_received, (input, inbox)) in [false, true].into_iter().zip(&mut link.inputs) {
                if !io.take_changed(*input) || !io.receive(*input, inbox) {
                    continue;
                }
                link.is_in_use = true;
                let rows = inbox.rows();
                let airtimes = rows.columns().last().map_or(&[][..], Column::floats);
                for (row, (id, airtime)) in rows.column(0).texts().iter().zip(airtimes).enumerate() {
                    let Some(robot) = self.layout.find(id) else { continue };
                    let group = usize::from(self.state.world.bodies[robot].group);
                    let power = link.costs[group]
                        .as_ref()
                        .map_or(0.0, |it| if is_received { it.receive_power } else { it.send_power }.0);
                    if self.state.world.charge(robot, power * airtime, &self.layout, io.now()) && is_received {
                        io.emit(
                            self.minds[group].message,
                            (0..5).map(|field| rows.column(field).get(row)).chain([link.name.clone().into()]),
                        )?;
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn publish_walls(&self, io: &mut Io) -> Result<()> {
        let obstacles = &self.layout.terrain.obstacles;
        for link in &self.links {
            let ids = Column::Text((0..obstacles.len()).map(|it| owner_name((EDGES + it) as u32).into()).collect());
            let outlines = Column::Array(
                obstacles.iter().map(|it| it.iter().flat_map(|corner| [corner.x, corner.y]).collect()).collect(),
            );
            io.publish(
                link.walls,
                Table::new((0..obstacles.len() as u64).collect::<Vec<_>>(), [ids.into(), outlines.into()]),
            )?;
        }
        Ok(())
    }

    /// A radio moves its nodes on in straight lines. Before one could be a radius off, and so through a wall, it is told again.
    pub(super) fn publish_nodes(&mut self, is_step: bool, io: &mut Io) -> Result<()> {
        let (world, now) = (&self.state.world, io.now());
        for (link, placed) in self.links.iter_mut().zip(&mut self.state.placed) {
            let is_stale = std::mem::take(&mut link.is_in_use) && (now - *placed).seconds() > self.layout.steadiness;
            if !(is_step || link.has_lost || is_stale) {
                continue;
            }
            let has_radio = |robot: &usize| {
                !world.robots[*robot].is_dead && link.costs[usize::from(world.bodies[*robot].group)].is_some()
            };
            let roster =
                link.roster.get_or_insert_with(|| Roster::new((0..world.robots.len()).filter(has_radio), &self.layout));
            let (poses, silent) = (
                columns(roster.robots().map(|robot| world.motion(robot, now)).collect()),
                roster.column(|keys| Column::Bool(vec![false; keys.len()])),
            );
            io.publish(link.nodes, roster.table(poses.into_iter().chain([silent])))?;
            (link.has_lost, *placed) = (false, now);
        }
        Ok(())
    }
}
