//! The bodies and their motion. Each moves in a straight leg until its next command, collision or step, so the time of
//! every collision is the root of a quadratic. Legs are laid once an instant is over, when all commands are known.

mod contacts;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub(crate) use contacts::Other;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Time};
use simbraid_roads::Point;

use crate::config::SwarmConfig;
use crate::geometry::{towards, wrapped};
use crate::grid::Grid;
use crate::layout::Layout;
use crate::motion::{Move, Pose, Task, chord_share};

const INSTANT: Span = Span::from_nanos(1);

/// What others need of a robot, in one line of the cache.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[repr(align(64))]
pub(crate) struct Body {
    origin: Point,
    velocity: Point,
    since: Time,
    until: Time,
    pub radius: f64,
    /// Tells this leg from earlier ones.
    leg: u32,
    pub group: u16,
    /// Whether it waits for a new leg.
    is_stale: bool,
}

impl Body {
    #[inline]
    pub fn at(&self, now: Time) -> Point {
        self.origin + self.velocity * (now - self.since).seconds()
    }
}

/// As of the start of its body's leg.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Robot {
    pub heading: f64,
    pub odometry: Pose,
    pub task: Task,
    /// Its rates during the leg, and what odometry counts for each metre and radian.
    rates: [f64; 2],
    scales: [f64; 2],
    /// The radians by which it turns in each metre without knowing.
    veer: f64,
    /// In watts: what its drive takes while it moves, and all that it draws during the leg.
    drive_power: f64,
    power: f64,
    /// In joules: all that it has used, and that as of the last step.
    pub used: f64,
    pub billed: f64,
    pub travelled: f64,
    pub commands: u64,
    pub is_dead: bool,
    /// Its collisions that have not ended.
    touching: Vec<Other>,
}

impl Robot {
    fn spin(&self) -> f64 {
        self.rates[1] + self.veer * self.rates[0]
    }

    /// Its speed and rate of turning by odometry, and the distance that is left of its `move`.
    pub fn felt(&self, now: Time) -> [f64; 3] {
        let ([speed, turn_rate], [per_metre, per_radian]) = (self.task.rates(now), self.scales);
        let left = match self.task {
            Task::Move(it) => it.rates[0] * (it.driven_by - now.max(it.turned_by)).seconds().max(0.0),
            _ => 0.0,
        };
        [speed * per_metre, turn_rate * per_radian, left * per_metre]
    }
}

/// What a drive really does for a command.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Effort {
    pub scales: [f64; 2],
    pub veer: f64,
    pub power: f64,
}

/// Something that the component is to pass on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum News {
    Done(usize, Move),
    /// With the point of contact, and the speed at which they closed in.
    Collision(usize, Other, Point, f64),
    /// With whether its battery was the cause.
    Death(usize, bool),
}

/// Each holds only while the legs that it names do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Event {
    LegEnd,
    Robot { other: u32, leg: u32 },
    Wall(u32),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct World {
    pub bodies: Vec<Body>,
    pub robots: Vec<Robot>,
    /// The bodies as they were at the last step.
    grid: Grid,
    last_step: Time,
    next_step: Time,
    /// Each with its robot and that one's leg.
    agenda: BinaryHeap<Reverse<(Time, Event, u32, u32)>>,
    stale: Vec<u32>,
    /// How many have a `move` under way.
    pub moving: usize,
    pub news: Vec<News>,
}

impl World {
    pub fn new(config: &SwarmConfig, layout: &Layout, poses: &[Pose]) -> Self {
        let (mut bodies, mut robots, start) = (Vec::new(), Vec::new(), layout.start);
        for ((kit, settings), group) in layout.kits.iter().zip(config.groups.values()).zip(0..) {
            for &pose in &poses[kit.robots.clone()] {
                let odometry = if settings.knows_start { pose } else { Pose::default() };
                bodies.push(Body {
                    origin: pose.position,
                    since: start,
                    until: start,
                    radius: settings.radius.0,
                    group,
                    ..Body::default()
                });
                robots.push(Robot { heading: pose.heading, odometry, scales: [1.0; 2], ..Robot::default() });
            }
        }
        let (grid, agenda, stale, news) = Default::default();
        Self { bodies, robots, grid, last_step: start, next_step: start, agenda, stale, moving: 0, news }
    }

    pub fn pose(&self, robot: usize, now: Time) -> Pose {
        let (body, own) = (&self.bodies[robot], &self.robots[robot]);
        Pose { position: body.at(now), heading: wrapped(own.heading + own.spin() * (now - body.since).seconds()) }
    }

    /// Its true x, y, heading and speed.
    pub fn motion(&self, robot: usize, now: Time) -> [f64; 4] {
        let Pose { position, heading } = self.pose(robot, now);
        [position.x, position.y, heading, self.robots[robot].task.rates(now)[0]]
    }

    /// Visits every robot whose body is within `reach` of a point, and some beyond.
    #[inline(always)]
    pub fn near(&self, centre: Point, reach: f64, layout: &Layout, now: Time, visit: impl FnMut(usize)) {
        self.grid.near(centre, reach + layout.radius + if now == self.last_step { 0.0 } else { layout.travel }, visit);
    }

    /// About the distance between neighbours.
    pub fn spacing(&self) -> f64 {
        self.grid.cell()
    }

    /// Ends a robot's leg now, and sees whether its battery or its `move` has ended with it.
    pub fn settle(&mut self, number: usize, layout: &Layout, now: Time) {
        let (body, robot) = (&mut self.bodies[number], &mut self.robots[number]);
        let seconds = (now - body.since).seconds();
        if !std::mem::replace(&mut body.is_stale, true) {
            body.leg = body.leg.wrapping_add(1);
            self.stale.push(number as u32);
        }
        if seconds > 0.0 {
            (body.origin, body.since) = (body.at(now), now);
            let counted = [0, 1].map(|axis| robot.rates[axis] * seconds * robot.scales[axis]);
            if counted[0] != 0.0 {
                let way = towards(robot.odometry.heading + counted[1] / 2.0) * (counted[0] * chord_share(counted[1]));
                robot.odometry.position = robot.odometry.position + way;
            }
            robot.odometry.heading = wrapped(robot.odometry.heading + counted[1]);
            robot.heading = wrapped(robot.heading + robot.spin() * seconds);
            (robot.used, robot.travelled) =
                (robot.used + robot.power * seconds, robot.travelled + robot.rates[0].abs() * seconds);
            match &mut robot.task {
                Task::Move(it) => it.covered = [0, 1].map(|axis| it.covered[axis] + counted[axis]),
                Task::Steer(it) => it.present = it.after(seconds)[0],
                Task::Rest => {}
            }
        }
        let (reserve, has_touched) = (layout.kits[usize::from(body.group)].reserve, !robot.touching.is_empty());
        if robot.used >= reserve {
            robot.used = reserve;
            self.kill(number, true);
        }
        if has_touched {
            self.part(number, layout, now);
        }
        self.conclude(number, now);
    }

    fn conclude(&mut self, number: usize, now: Time) {
        if let Task::Move(it) = self.robots[number].task
            && it.reported_at() <= now
        {
            self.news.push(News::Done(number, it));
            self.set_task(number, Task::Rest);
        }
    }

    fn set_task(&mut self, number: usize, task: Task) {
        let is_move = |task: Task| usize::from(matches!(task, Task::Move(_)));
        self.moving = self.moving + is_move(task) - is_move(std::mem::replace(&mut self.robots[number].task, task));
    }

    /// Gives a robot that has just been settled a new task, after a turn that takes no time.
    pub fn command(&mut self, number: usize, task: Task, effort: Effort, sudden_turn: f64) {
        self.set_task(number, task);
        let robot = &mut self.robots[number];
        (robot.scales, robot.veer, robot.drive_power) = (effort.scales, effort.veer, effort.power);
        if let Task::Move(it) = &mut robot.task {
            it.covered[1] = sudden_turn * effort.scales[1];
            robot.heading = wrapped(robot.heading + sudden_turn);
            robot.odometry.heading = wrapped(robot.odometry.heading + it.covered[1]);
        }
    }

    /// Of a robot that has just been settled.
    pub fn kill(&mut self, number: usize, is_flat: bool) {
        if !std::mem::replace(&mut self.robots[number].is_dead, true) {
            self.set_task(number, Task::Rest);
            self.news.push(News::Death(number, is_flat));
        }
    }

    /// Takes energy from a robot's battery, and says whether it has lived through that.
    #[inline]
    pub fn charge(&mut self, number: usize, joules: f64, layout: &Layout, now: Time) -> bool {
        let (body, robot) = (&self.bodies[number], &mut self.robots[number]);
        if !robot.is_dead {
            robot.used += joules;
            if robot.used + robot.power * (body.until - body.since).seconds().max(0.0)
                >= layout.kits[usize::from(body.group)].reserve
            {
                self.settle(number, layout, now);
            }
        }
        !self.robots[number].is_dead
    }

    pub fn next_event(&self) -> Time {
        self.agenda.peek().map_or(Time::NEVER, |first| first.0.0)
    }

    pub fn run_events(&mut self, layout: &Layout, now: Time) {
        while self.next_event() <= now
            && let Some(Reverse((_, event, robot, leg))) = self.agenda.pop()
        {
            match event {
                _ if self.bodies[robot as usize].leg != leg => {}
                Event::LegEnd => self.settle(robot as usize, layout, now),
                Event::Robot { other, leg } if self.bodies[other as usize].leg != leg => {}
                Event::Robot { other, .. } => self.meet_robot([robot as usize, other as usize], layout, now),
                Event::Wall(wall) => self.meet_wall(robot as usize, wall as usize, layout, now),
            }
        }
    }

    /// Brings every robot up to a step.
    pub fn step(&mut self, layout: &Layout, now: Time, next: Time) {
        self.agenda.clear();
        for number in 0..self.robots.len() {
            self.settle(number, layout, now);
            if let Task::Steer(it) = &mut self.robots[number].task {
                it.is_blocked = false;
            }
        }
        self.grid = Grid::new(layout.terrain.size, 2.0 * layout.radius, self.bodies.iter().map(|body| body.origin));
        (self.last_step, self.next_step) = (now, next);
    }

    /// Lays the legs that are missing, and finds where they lead to collisions.
    pub fn plan(&mut self, layout: &Layout, now: Time) {
        let mut stale = std::mem::take(&mut self.stale);
        stale.iter().for_each(|&number| self.lay_leg(number as usize, layout, now));
        let is_everyone = stale.len() == self.bodies.len();
        for &number in &stale {
            if !is_everyone || self.bodies[number as usize].velocity != Point::default() {
                self.foresee(number as usize, layout, now);
            }
        }
        stale.drain(..).for_each(|number| self.bodies[number as usize].is_stale = false);
        self.stale = stale;
    }

    fn lay_leg(&mut self, number: usize, layout: &Layout, now: Time) {
        let (body, robot) = (&mut self.bodies[number], &mut self.robots[number]);
        let ((rates, until), kit) = (robot.task.stretch(now, self.next_step), &layout.kits[usize::from(body.group)]);
        let is_straining = matches!(robot.task, Task::Steer(it) if it.is_blocked);
        let driving = if rates != [0.0; 2] || is_straining { robot.drive_power } else { 0.0 };
        (robot.rates, robot.power) = (rates, if robot.is_dead { 0.0 } else { kit.idle_power + driving });
        let (seconds, left) = ((until - now).seconds(), kit.reserve - robot.used);
        let runs_out = robot.power > 0.0 && left < robot.power * seconds;
        body.until = if runs_out { now + Span::from_nanos((left / robot.power * 1e9).ceil() as i64) } else { until }
            .max(now + INSTANT);
        let bend = robot.spin() * seconds;
        body.velocity = if rates[0] == 0.0 {
            Point::default()
        } else {
            towards(robot.heading + bend / 2.0) * (rates[0] * chord_share(bend))
        };
        if body.until < self.next_step {
            self.agenda.push(Reverse((body.until, Event::LegEnd, number as u32, body.leg)));
        }
    }
}
