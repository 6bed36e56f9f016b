//! The `swarm` component: the order of an instant, and the news that goes out.

mod commands;
mod radios;
mod readings;
mod tables;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::sync::Arc;

use commands::Order;
use radios::Link;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Batch, Build, Cause, Component, Error, Events, Field, Input, Io, Output, RandomKey, Result, Text, Time, Value,
    state,
};
use tables::Roster;

use crate::config::SwarmConfig;
use crate::geometry::bearing;
use crate::layout::Layout;
use crate::motion::{Move, Pose};
use crate::placement::place;
use crate::ports::{self, COMMANDS, TO_MIND};
use crate::terrain::owner_name;
use crate::world::{News, Other, World};

/// Of those at one time, failures are first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Timer {
    Failure(usize),
    /// The end of a robot's measurement, with the sensor's place in its kit.
    Measured {
        sensor: usize,
        robot: usize,
    },
}

#[derive(Serialize, Deserialize)]
struct State {
    world: World,
    steps: u64,
    timers: BinaryHeap<Reverse<(Time, Timer)>>,
    /// Each robot and sensor that is measuring on request.
    measuring: BTreeSet<(usize, usize)>,
    /// By group and sensor, each robot's latest values.
    latest: Vec<Vec<Arc<Vec<f64>>>>,
    /// What waits for the others in synchronous rounds.
    held_moves: Vec<(usize, Order)>,
    held_reports: Vec<(usize, Move)>,
    /// For each radio, when it was last told where the robots are.
    placed: Vec<Time>,
    rounds: u64,
    collisions: u64,
    robot_collisions: u64,
    ignored: u64,
}

/// The ports of one group.
struct Mind {
    table: Output,
    done: Output,
    reading: Output,
    bump: Output,
    message: Output,
    /// Its living robots, until one dies.
    roster: Option<Roster>,
}

/// A decision port, and the fields of its questions.
struct Model(Output, Vec<Field>);

impl Model {
    fn new(name: &str, is_needed: bool, build: &Build) -> Result<Self> {
        let (output, port) = (build.output(name)?, build.interface().outputs.iter().find(|port| port.name == name));
        if is_needed != build.is_read(output) && name != "energy" {
            let part = if name == "sensing" { "sensor" } else { "drive" };
            let cause = format!(
                "a {part} with `scripted: true` and a connection from `{}.{name}` need each other",
                build.path()
            );
            return Err(Error::new(cause).in_setting("groups"));
        }
        Ok(Self(output, port.map(|port| port.fields.clone()).unwrap_or_default()))
    }

    fn questions(&self) -> Batch {
        Batch::new(&self.1)
    }

    fn ask(&self, questions: &Batch, io: &mut Io) -> Result<Batch> {
        Ok(io.ask(self.0, questions)?.unwrap_or_default())
    }
}

pub(crate) struct Swarm {
    config: SwarmConfig,
    layout: Layout,
    key: RandomKey,
    commands: Vec<(Input, Events)>,
    minds: Vec<Mind>,
    links: Vec<Link>,
    everyone: Roster,
    robots: Output,
    targets: Output,
    /// `None` if a group has its name.
    beams: Option<Output>,
    collisions: Output,
    deaths: Output,
    locomotion: Model,
    sensing: Model,
    energy: Model,
    /// While a script answers that: what each group can use of its battery, which only its answers then run down.
    reserves: Vec<f64>,
    state: State,
}

fn values(pose: Pose) -> [Value; 3] {
    [pose.position.x, pose.position.y, pose.heading].map(Value::from)
}

impl Swarm {
    pub fn new(config: &SwarmConfig, build: &Build) -> Result<Self> {
        let mut layout = Layout::new(config, build.random(), build.clock().start);
        let is_billed = build.is_read(build.output("energy")?);
        let reserves = layout
            .kits
            .iter_mut()
            .filter(|_| is_billed)
            .map(|kit| std::mem::replace(&mut kit.reserve, f64::INFINITY))
            .collect();
        for (number, failure) in
            config.failures.iter().enumerate().filter(|(_, it)| !config.groups.contains_key(&it.of))
        {
            layout
                .robot(&failure.of.as_str().into(), 0)
                .map_err(|error| error.in_setting(&format!("failures.{number}.of")))?;
        }
        let mind = |(name, group): (&String, &crate::Group)| {
            let (table, [done, reading, bump, message]) =
                (build.output(name)?, TO_MIND.map(|port| build.output(&format!("{name}.{port}"))));
            if let Some(mind) = group.mind.as_ref().filter(|_| !build.is_read(table)) {
                let help =
                    format!("give `{mind}` the setting `per: {}.{name}`, or connect that table to it", build.path());
                return Err(Error::new(format!("`{mind}` does not know its robots"))
                    .help(help)
                    .in_setting(&format!("groups.{name}.mind")));
            }
            Ok(Mind { table, done: done?, reading: reading?, bump: bump?, message: message?, roster: None })
        };
        let blank = |kit: &crate::kit::Kit| {
            kit.instruments
                .iter()
                .map(|it| Arc::new(vec![f64::NAN; it.steps.map_or(0, |_| it.width * kit.robots.len())]))
                .collect()
        };
        let (measuring, held_moves, held_reports, [steps, rounds, collisions, robot_collisions, ignored]) =
            Default::default();
        let state = State {
            world: World::new(config, &layout, &place(config, &layout)?),
            timers: config
                .failures
                .iter()
                .enumerate()
                .map(|(number, it)| Reverse((it.at, Timer::Failure(number))))
                .collect(),
            latest: layout.kits.iter().map(blank).collect(),
            placed: vec![layout.start; ports::radios(config).len()],
            steps,
            measuring,
            held_moves,
            held_reports,
            rounds,
            collisions,
            robot_collisions,
            ignored,
        };
        Ok(Self {
            config: config.clone(),
            key: build.random(),
            commands: COMMANDS.iter().map(|name| Ok((build.input(name)?, Events::default()))).collect::<Result<_>>()?,
            minds: config.groups.iter().map(mind).collect::<Result<_>>()?,
            links: ports::radios(config)
                .into_iter()
                .map(|name| Link::new(name, config, build))
                .collect::<Result<_>>()?,
            everyone: Roster::new(0..layout.ids.len(), &layout),
            robots: build.output("robots")?,
            targets: build.output("targets")?,
            beams: build.output("beams").ok().filter(|_| !config.groups.contains_key("beams")),
            collisions: build.output("collisions")?,
            deaths: build.output("deaths")?,
            locomotion: Model::new(
                "locomotion",
                layout.kits.iter().flat_map(|kit| &kit.motors).any(|it| it.is_scripted),
                build,
            )?,
            sensing: Model::new(
                "sensing",
                layout.kits.iter().flat_map(|kit| &kit.instruments).any(|it| it.is_scripted),
                build,
            )?,
            energy: Model::new("energy", false, build)?,
            reserves,
            layout,
            state,
        })
    }

    fn group(&self, robot: usize) -> usize {
        self.state.world.bodies[robot].group.into()
    }

    fn id(&self, robot: usize) -> Value {
        self.layout.ids[robot].clone().into()
    }

    fn is_alive(&self, robot: usize) -> bool {
        !self.state.world.robots[robot].is_dead
    }

    /// The fields with which every question about a robot begins.
    fn about(&self, robot: usize, part: Option<&Text>, now: Time) -> impl Iterator<Item = Value> + use<> {
        [self.id(robot)]
            .into_iter()
            .chain(part.cloned().map(Value::from))
            .chain(values(self.state.world.pose(robot, now)))
    }

    fn fail(&mut self, robot: usize, now: Time) {
        self.state.world.settle(robot, &self.layout, now);
        self.state.world.kill(robot, false);
    }

    fn fail_as_planned(&mut self, number: usize, now: Time) -> Result<()> {
        let failure = &self.config.failures[number];
        let Some(kit) = self.layout.kits.iter().find(|kit| kit.name == failure.of) else {
            return self.layout.robot(&failure.of.as_str().into(), 0).map(|robot| self.fail(robot, now));
        };
        let (mut living, key): (Vec<usize>, _) =
            (kit.robots.clone().filter(|&it| self.is_alive(it)).collect(), self.key.named("failures"));
        living.sort_by_key(|&robot| self.layout.keys[robot].bits_with(key));
        living.into_iter().take(failure.count.unwrap_or(1) as usize).for_each(|robot| self.fail(robot, now));
        Ok(())
    }

    /// Lets a script say what each robot has used since the last step.
    fn bill(&mut self, io: &mut Io) -> Result<()> {
        let (now, mut questions) = (io.now(), self.energy.questions());
        let living: Vec<usize> = (0..self.layout.ids.len()).filter(|&robot| self.is_alive(robot)).collect();
        for &number in &living {
            let (robot, capacity) = (&self.state.world.robots[number], self.layout.kits[self.group(number)].capacity);
            let [speed, turn_rate] = robot.task.rates(now);
            let figures =
                [robot.used - robot.billed, self.layout.step.seconds(), 1.0 - robot.used / capacity, speed, turn_rate];
            questions.push(self.about(number, None, now).chain(figures.map(Value::from)))?;
        }
        let answers = self.energy.ask(&questions, io)?;
        for (&number, &used) in living.iter().zip(answers.column(0).floats()) {
            let about =
                |error: Error| error.context(format!("the answer to `energy` for robot `{}`", self.layout.ids[number]));
            commands::finite("used", used).map_err(about)?;
            let robot = &mut self.state.world.robots[number];
            robot.billed = (robot.billed + used).max(0.0);
            robot.used = robot.billed;
            if robot.used >= self.reserves[self.group(number)] {
                self.state.world.kill(number, true);
            }
        }
        Ok(())
    }

    fn step(&mut self, io: &mut Io) -> Result<()> {
        let next = self.layout.start + self.layout.step.tick(self.state.steps + 1);
        self.state.world.step(&self.layout, io.now(), next);
        if self.state.steps > 0 && io.is_connected(self.energy.0) {
            self.bill(io)?;
        }
        self.measure_periodically(io)?;
        self.state.steps += 1;
        Ok(())
    }

    /// Measurements of one sensor that end together are made together.
    fn run_timers(&mut self, io: &mut Io) -> Result<()> {
        let mut measured = Vec::new();
        while self.state.timers.peek().is_some_and(|first| first.0.0 <= io.now())
            && let Some(Reverse((_, timer))) = self.state.timers.pop()
        {
            match timer {
                Timer::Failure(number) => self.fail_as_planned(number, io.now())?,
                Timer::Measured { sensor, robot } => {
                    self.state.measuring.remove(&(robot, sensor));
                    measured.extend(self.is_alive(robot).then_some(((self.group(robot), sensor), robot)));
                }
            }
        }
        for alike in measured.chunk_by(|a, b| a.0 == b.0) {
            self.measure(alike[0].0, &alike.iter().map(|it| it.1).collect::<Vec<_>>(), true, io)?;
        }
        Ok(())
    }

    fn report(&self, robot: usize, ended: Move, io: &mut Io) -> Result<()> {
        let head = [self.id(robot), ended.is_blocked.into(), ended.covered[0].into(), ended.covered[1].into()];
        let row = head.into_iter().chain(values(self.state.world.robots[robot].odometry));
        if self.is_alive(robot) { io.emit(self.minds[self.group(robot)].done, row) } else { Ok(()) }
    }

    fn tell(&mut self, news: News, io: &mut Io) -> Result<()> {
        match news {
            News::Done(robot, ended) if self.config.rounds => self.state.held_reports.push((robot, ended)),
            News::Done(robot, ended) => self.report(robot, ended, io)?,
            News::Death(robot, is_flat) => {
                let group = self.group(robot);
                self.minds[group].roster = None;
                self.links.iter_mut().for_each(|link| link.lose(group));
                io.emit(self.deaths, [self.id(robot), if is_flat { "battery" } else { "failure" }.into()])?;
            }
            News::Collision(robot, other, point, speed) => {
                let (name, second) = match other {
                    Other::Robot(other) => (self.id(other as usize), Some(other as usize)),
                    Other::Terrain(owner) => (owner_name(owner).into(), None),
                };
                self.state.collisions += 1;
                self.state.robot_collisions += u64::from(second.is_some());
                io.emit(self.collisions, [self.id(robot), name, point.x.into(), point.y.into(), speed.into()])?;
                for robot in [robot].into_iter().chain(second).filter(|&robot| self.is_alive(robot)) {
                    let pose = self.state.world.pose(robot, io.now());
                    io.emit(
                        self.minds[self.group(robot)].bump,
                        [self.id(robot), bearing(point - pose.position, pose.heading).into()],
                    )?;
                }
            }
        }
        Ok(())
    }

    fn tell_all(&mut self, io: &mut Io) -> Result<()> {
        std::mem::take(&mut self.state.world.news).into_iter().try_for_each(|news| self.tell(news, io))
    }

    /// Begins the held moves once all have sensed, and reports them once all have moved.
    fn keep_rounds(&mut self, io: &mut Io) -> Result<()> {
        if !self.state.measuring.is_empty() {
            return Ok(());
        }
        std::mem::take(&mut self.state.held_moves)
            .into_iter()
            .try_for_each(|(robot, order)| self.begin(robot, order, io))?;
        self.tell_all(io)?;
        if self.state.world.moving == 0 && !self.state.held_reports.is_empty() {
            self.state.rounds += 1;
            std::mem::take(&mut self.state.held_reports)
                .into_iter()
                .try_for_each(|(robot, ended)| self.report(robot, ended, io))?;
        }
        Ok(())
    }
}

impl Component for Swarm {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.publish_walls(io)?;
        self.publish_tables(io)
    }

    fn react(&mut self, io: &mut Io, cause: Cause) -> Result<()> {
        self.state.world.run_events(&self.layout, io.now());
        if cause.tick {
            self.step(io)?;
        }
        self.run_timers(io)?;
        self.listen(io)?;
        self.tell_all(io)?;
        self.take_commands(io)?;
        self.tell_all(io)?;
        if self.config.rounds {
            self.keep_rounds(io)?;
        }
        if cause.tick {
            self.publish_tables(io)?;
        }
        self.publish_nodes(cause.tick, io)?;
        io.await_instant_end();
        Ok(())
    }

    fn end_instant(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        self.state.world.plan(&self.layout, io.now());
        io.wake_at(self.state.world.next_event().min(self.state.timers.peek().map_or(Time::NEVER, |first| first.0.0)))
    }

    fn finish(&mut self, io: &mut Io) -> Result<()> {
        (0..self.layout.ids.len()).for_each(|robot| self.state.world.settle(robot, &self.layout, io.now()));
        Ok(())
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        let (State { world, steps, rounds, collisions, robot_collisions, ignored, .. }, count) =
            (&self.state, self.layout.ids.len() as u64);
        vec![
            ("robots", count.into()),
            ("collisions", (*collisions).into()),
            ("robot_collisions", (*robot_collisions).into()),
            ("dead", (world.robots.iter().filter(|robot| robot.is_dead).count() as u64).into()),
            ("distance", world.robots.iter().fold(0.0, |sum, robot| sum + robot.travelled).into()),
            ("energy", world.robots.iter().fold(0.0, |sum, robot| sum + robot.used).into()),
            ("rounds", (*rounds).into()),
            ("ignored", (*ignored).into()),
            ("robot_steps", (steps.saturating_sub(1) * count).into()),
        ]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.state)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.state = state::decode(bytes)?;
        Ok(())
    }
}
