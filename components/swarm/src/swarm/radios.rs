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
        &self,
        robot: usize,
        radio: &str,
        packet: impl Iterator<Item = Value>,
        io: &mut Io,
    ) -> Result<()> {
        let own = self.links.iter().filter(|link| link.costs[self.group(robot)].is_some());
        let link = own.clone().nth(choose("radio", radio, own.map(|link| &link.name))?);
        link.map_or(Ok(()), |link| io.emit(link.transmit, [self.id(robot)].into_iter().chain(packet)))
    }

    /// Charges for each frame that a robot has sent or received, and passes on the packets. A radio may have other nodes too.
    pub(super) fn listen(&mut self, io: &mut Io) -> Result<()> {
        for link in &mut self.links {
            for (is_received, (input, inbox)) in [false, true].into_iter().zip(&mut link.inputs) {
                if !io.take_changed(*input) || !io.receive(*input, inbox) {
                    continue;
                }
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

    pub(super) fn publish_nodes(&mut self, is_step: bool, io: &mut Io) -> Result<()> {
        let (world, now) = (&self.state.world, io.now());
        for link in self.links.iter_mut().filter(|link| is_step || link.has_lost) {
            let has_radio = |robot: &usize| {
                !world.robots[*robot].is_dead && link.costs[usize::from(world.bodies[*robot].group)].is_some()
            };
            let roster =
                link.roster.get_or_insert_with(|| Roster::new((0..world.robots.len()).filter(has_radio), &self.layout));
            io.publish(
                link.nodes,
                roster.table(columns(roster.robots().map(|robot| world.motion(robot, now)).collect())),
            )?;
            link.has_lost = false;
        }
        Ok(())
    }
}
