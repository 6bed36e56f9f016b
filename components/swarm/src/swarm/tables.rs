//! The tables of a step: the truth, and what each group's robots know. Columns are made only if they are read.

use std::sync::Arc;

use simbraid_engine::{Column, Io, LazyColumn, Result, Table};

use super::Swarm;
use crate::config::SensorModel;
use crate::geometry::bearing;
use crate::layout::Layout;
use crate::ports::MOST_RAY_COLUMNS;
use crate::sensing::HALF_BEAM_DEGREES;

/// The robots of a table. A robot's key is its number.
pub(super) struct Roster {
    keys: Arc<Vec<u64>>,
    ids: LazyColumn,
}

impl Roster {
    pub fn new(robots: impl Iterator<Item = usize>, layout: &Layout) -> Self {
        let (keys, ids) = robots.map(|robot| (robot as u64, layout.ids[robot].clone())).unzip();
        Self { keys: Arc::new(keys), ids: Column::Text(ids).into() }
    }

    pub fn robots(&self) -> impl Iterator<Item = usize> {
        self.keys.iter().map(|&key| key as usize)
    }

    pub fn table(&self, columns: impl IntoIterator<Item = LazyColumn>) -> Table {
        Table::new(self.keys.clone(), [self.ids.clone()].into_iter().chain(columns))
    }

    /// A column that is made from the robots' numbers.
    pub fn column(&self, make: impl FnOnce(&[u64]) -> Column + Send + 'static) -> LazyColumn {
        let keys = self.keys.clone();
        LazyColumn::new(move || make(&keys))
    }
}

pub(super) fn columns<const WIDTH: usize>(rows: Vec<[f64; WIDTH]>) -> [LazyColumn; WIDTH] {
    let rows = Arc::new(rows);
    std::array::from_fn(|field| {
        let rows = rows.clone();
        LazyColumn::new(move || Column::Float(rows.iter().map(|row| row[field]).collect()))
    })
}

impl Swarm {
    fn battery(&self, robot: usize) -> f64 {
        (1.0 - self.state.world.robots[robot].used / self.layout.kits[self.group(robot)].capacity).max(0.0)
    }

    fn truth(&self, io: &Io) -> Table {
        let (world, robots) = (&self.state.world, || self.everyone.robots());
        let [radius, used, battery] =
            columns(robots().map(|it| [world.bodies[it].radius, world.robots[it].used, self.battery(it)]).collect());
        let sizes: Vec<_> = self.layout.kits.iter().map(|kit| (kit.name.clone(), kit.robots.len())).collect();
        let group = LazyColumn::new(|| {
            Column::Text(sizes.into_iter().flat_map(|(name, size)| std::iter::repeat_n(name, size)).collect())
        });
        let alive = Column::Bool(robots().map(|robot| self.is_alive(robot)).collect()).into();
        self.everyone.table(
            columns(robots().map(|it| world.motion(it, io.now())).collect())
                .into_iter()
                .chain([radius, group, alive, used, battery]),
        )
    }

    fn knowledge(&self, group: usize, roster: &Roster, io: &Io) -> Table {
        let row = |number: usize| {
            let robot = &self.state.world.robots[number];
            let ([speed, turn_rate, remaining], pose) = (robot.felt(io.now()), robot.odometry);
            [pose.position.x, pose.position.y, pose.heading, speed, turn_rate, remaining, self.battery(number)]
        };
        let mut all = vec![roster.column(|keys| Column::Int(keys.iter().map(|&key| key as i64 + 1).collect()))];
        all.extend(columns(roster.robots().map(row).collect()));
        let kit = &self.layout.kits[group];
        for (sensor, latest) in kit.instruments.iter().zip(&self.state.latest[group]).filter(|it| it.0.steps.is_some())
        {
            let (width, first) = (sensor.width, kit.robots.start);
            let start = move |key: &u64| (*key as usize - first) * width;
            if sensor.model == SensorModel::Rays {
                let latest = latest.clone();
                all.push(roster.column(move |keys| {
                    Column::Array(keys.iter().map(|key| latest[start(key)..][..width].into()).collect())
                }));
            }
            for place in (0..width).filter(|_| width <= MOST_RAY_COLUMNS) {
                let latest = latest.clone();
                all.push(
                    roster
                        .column(move |keys| Column::Float(keys.iter().map(|key| latest[start(key) + place]).collect())),
                );
            }
        }
        roster.table(all)
    }

    fn target_table(&self, io: &Io) -> Table {
        let (tracks, seconds) = (&self.layout.tracks, (io.now() - self.layout.start).seconds());
        let rows = tracks
            .iter()
            .map(|track| track.at(seconds))
            .map(|(at, velocity)| [at.x, at.y, bearing(velocity, 0.0), velocity.norm()]);
        let ids = Column::Text(tracks.iter().map(|track| track.name.clone()).collect());
        Table::new(
            (0..tracks.len() as u64).collect::<Vec<_>>(),
            [ids.into()].into_iter().chain(columns(rows.collect())),
        )
    }

    fn beam_table(&self, io: &Io) -> Table {
        let (world, mut keys, mut ids, mut rows) = (&self.state.world, Vec::new(), Vec::new(), Vec::new());
        for robot in self.everyone.robots().filter(|&robot| self.is_alive(robot)) {
            let (group, [x, y, heading, _]) = (self.group(robot), world.motion(robot, io.now()));
            let (kit, rim, first) = (&self.layout.kits[group], world.bodies[robot].radius, keys.len());
            for (sensor, latest) in
                kit.instruments.iter().zip(&self.state.latest[group]).filter(|it| it.0.steps.is_some())
            {
                let aperture = match sensor.model {
                    SensorModel::Sonar => (2.0 * HALF_BEAM_DEGREES).to_radians(),
                    SensorModel::Rays => 0.0,
                    SensorModel::Ideal | SensorModel::Point => continue,
                };
                for (ray, (bearing, _)) in sensor.rays.iter().enumerate() {
                    let (north, east) = libm::sincos(heading + bearing);
                    let range = latest[(robot - kit.robots.start) * sensor.width + ray];
                    let number = if sensor.width > 1 { format!("_{ray}") } else { String::new() };
                    keys.push(((robot as u64) << 32) + (keys.len() - first) as u64);
                    ids.push(format!("{}/{}{number}", self.layout.ids[robot], sensor.name).into());
                    rows.push([x + east * rim, y + north * rim, libm::atan2(north, east), range, aperture]);
                }
            }
        }
        Table::new(keys, [Column::Text(ids).into()].into_iter().chain(columns(rows)))
    }

    pub(super) fn publish_tables(&mut self, io: &mut Io) -> Result<()> {
        if let Some(beams) = self.beams.filter(|&beams| io.is_connected(beams)) {
            io.publish(beams, self.beam_table(io))?;
        }
        if io.is_connected(self.robots) {
            io.publish(self.robots, self.truth(io))?;
        }
        if io.is_connected(self.targets) {
            io.publish(self.targets, self.target_table(io))?;
        }
        for group in 0..self.minds.len() {
            if io.is_connected(self.minds[group].table) {
                let roster = self.minds[group].roster.take();
                let living = self.layout.kits[group].robots.clone().filter(|&robot| self.is_alive(robot));
                let roster = roster.unwrap_or_else(|| Roster::new(living, &self.layout));
                io.publish(self.minds[group].table, self.knowledge(group, &roster, io))?;
                self.minds[group].roster = Some(roster);
            }
        }
        Ok(())
    }
}
