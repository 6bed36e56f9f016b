//! Measurements: when they are made, what they cost, and where they go.

use std::cmp::Reverse;
use std::sync::Arc;

use simbraid_engine::{Error, Io, Result, Time, Value};

use super::{Swarm, Timer};
use crate::config::SensorModel;
use crate::kit::{Instrument, choose};
use crate::sensing::{Reading, Readings, Scene};

/// A group, and a sensor's place in its kit.
type SensorId = (usize, usize);

fn least(reading: Reading, sensor: &Instrument) -> f64 {
    if sensor.model == SensorModel::Point {
        f64::NAN
    } else {
        reading.ranges.iter().copied().fold(sensor.range, f64::min)
    }
}

/// `ranges`, `bearings`, `value` and `numbers`.
fn fields(reading: Reading, value: f64, sensor: &Instrument) -> [Value; 4] {
    let fixed =
        sensor.rays.iter().map(|ray| ray.0).filter(|_| matches!(sensor.model, SensorModel::Rays | SensorModel::Sonar));
    let bearings = if reading.bearings.is_empty() { fixed.collect() } else { reading.bearings.into() };
    [Value::Array(reading.ranges.into()), Value::Array(bearings), value.into(), Value::Array(reading.numbers.into())]
}

impl Swarm {
    fn scene(&self, (group, sensor): SensorId, now: Time) -> Scene<'_> {
        Scene {
            world: &self.state.world,
            layout: &self.layout,
            sensor: &self.layout.kits[group].instruments[sensor],
            now,
        }
    }

    /// A measurement shows the world at its end. A sonar's lasts as long as the echo from the world at its start.
    pub(super) fn sense(&mut self, robot: usize, name: &str, now: Time) -> Result<()> {
        let (group, all) = (self.group(robot), &self.layout.kits[self.group(robot)].instruments);
        let sensors = match name {
            "" if !all.is_empty() => 0..all.len(),
            _ => choose("sensor", name, all.iter().map(|it| &it.name)).map(|it| it..it + 1)?,
        };
        for sensor in sensors {
            if !self.state.measuring.insert((robot, sensor)) {
                self.state.ignored += 1;
                continue;
            }
            let echoes = if all[sensor].model == SensorModel::Sonar {
                self.scene((group, sensor), now).measure(&[robot])
            } else {
                Vec::new()
            };
            let time = all[sensor].duration(echoes.iter().flat_map(Readings::iter).next().map_or(&[], |it| it.ranges));
            self.state.timers.push(Reverse((now + time, Timer::Measured { sensor, robot })));
        }
        Ok(())
    }

    pub(super) fn measure_periodically(&mut self, io: &mut Io) -> Result<()> {
        for group in 0..self.layout.kits.len() {
            let living: Vec<usize> =
                self.layout.kits[group].robots.clone().filter(|&robot| self.is_alive(robot)).collect();
            for sensor in 0..self.layout.kits[group].instruments.len() {
                if self.layout.kits[group].instruments[sensor]
                    .steps
                    .is_some_and(|every| self.state.steps.is_multiple_of(every))
                {
                    self.measure((group, sensor), &living, false, io)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn measure(&mut self, id: SensorId, robots: &[usize], was_asked: bool, io: &mut Io) -> Result<()> {
        let (all, sensor) = (self.scene(id, io.now()).measure(robots), &self.layout.kits[id.0].instruments[id.1]);
        let (mut readings, is_told) =
            (all.iter().flat_map(Readings::iter), was_asked || sensor.model == SensorModel::Ideal);
        if !sensor.is_scripted {
            return readings.try_for_each(|reading| self.take(id, reading, None, is_told, io));
        }
        let mut questions = self.sensing.questions();
        for reading in all.iter().flat_map(Readings::iter) {
            questions.push(self.about(reading.robot, Some(&sensor.name), io.now()).chain(fields(
                reading,
                least(reading, sensor),
                sensor,
            )))?;
        }
        let (answers, (model, width)) = (self.sensing.ask(&questions, io)?, (sensor.model, sensor.width));
        for (row, reading) in readings.enumerate() {
            let given = [0, 1, 3].map(|field| answers.column(field).get(row));
            let [ranges, bearings, numbers] =
                [(&given[0], reading.ranges), (&given[1], reading.bearings), (&given[2], reading.numbers)].map(
                    |(given, own)| match given {
                        Value::Array(numbers) if !matches!(numbers[..], [only] if only.is_nan()) => &numbers[..],
                        _ => own,
                    },
                );
            let needed = if model == SensorModel::Ideal { bearings.len() } else { width };
            if ranges.len() != needed && model != SensorModel::Point {
                let cause = format!("`sensing` answers with {} ranges, and {needed} are needed", ranges.len());
                return Err(Error::new(cause).context(format!("robot `{}`", self.layout.ids[reading.robot])));
            }
            let numbers = if ranges.len() == numbers.len() { numbers } else { &[] };
            let value = Some(answers.column(2).floats()[row]).filter(|value| !value.is_nan());
            self.take(id, Reading { ranges, bearings, numbers, ..reading }, value, is_told, io)?;
        }
        Ok(())
    }

    #[inline]
    fn take(
        &mut self,
        (group, place): SensorId,
        reading: Reading,
        value: Option<f64>,
        is_told: bool,
        io: &mut Io,
    ) -> Result<()> {
        let (kit, robot) = (&self.layout.kits[group], reading.robot);
        let sensor = &kit.instruments[place];
        if !self.state.world.charge(
            robot,
            sensor.power * sensor.duration(reading.ranges).seconds(),
            &self.layout,
            io.now(),
        ) {
            return Ok(());
        }
        let value = || value.unwrap_or_else(|| least(reading, sensor));
        if sensor.steps.is_some() {
            let latest = &mut Arc::make_mut(&mut self.state.latest[group][place])
                [(robot - kit.robots.start) * sensor.width..][..sensor.width];
            if sensor.model == SensorModel::Rays { latest.copy_from_slice(reading.ranges) } else { latest[0] = value() }
        }
        if !(is_told && io.is_connected(self.minds[group].reading)) {
            return Ok(());
        }
        let row = [self.id(robot), sensor.name.clone().into()].into_iter().chain(fields(reading, value(), sensor));
        io.emit(self.minds[group].reading, row)
    }
}
