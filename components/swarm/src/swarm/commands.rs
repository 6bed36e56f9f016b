//! Commands: checking them, and what a drive makes of them. Pairs are for driving and for turning.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Batch, Error, Io, Result, Span, Value};

use super::Swarm;
use crate::kit::{Motor, choose};
use crate::motion::{Move, Steering, Task};
use crate::ports::COMMANDS;
use crate::world::Effort;

/// Of a drive without a limit of its own, under `steer`; in radians per second.
const FASTEST_TURN: f64 = 100.0;
/// The share of a command that a stuck drive makes, so that odometry still has something to count.
const STUCK: f64 = 1e-6;
/// A command at a drive's limit may be this much above it by rounding.
const ROUNDING: f64 = 1.0 + 1e-9;

/// A `move`, or without amounts a `steer`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Order {
    motor: usize,
    amounts: Option<[f64; 2]>,
    rates: [f64; 2],
    /// In radians for each metre.
    veer: f64,
}

fn within(name: &str, value: f64, limit: f64, unit: &str) -> Result<f64> {
    match value.abs() <= limit * ROUNDING {
        true => Ok(value),
        false => Err(Error::new(format!("a `{name}` of {value} {unit} is beyond its drive's {limit} {unit}"))),
    }
}

impl Order {
    fn moving(motor: usize, drive: &Motor, [distance, turn, speed]: [f64; 3]) -> Result<Self> {
        if speed <= 0.0 {
            return Err(Error::new(format!("a `speed` of {speed} m/s would never get there"))
                .help("to go backwards, give a negative `distance`"));
        }
        let speed = if speed == f64::INFINITY {
            drive.limits[0]
        } else {
            within("speed", finite("speed", speed)?, drive.limits[0], "m/s")?
        };
        Ok(Self {
            motor,
            amounts: Some([finite("distance", distance)?, finite("turn", turn)?]),
            rates: [speed, drive.limits[1]],
            veer: 0.0,
        })
    }

    /// Where a wheel would have to go too fast, it keeps to the curve at a lower speed.
    fn steering(motor: usize, drive: &Motor, [speed, turn_rate]: [f64; 2]) -> Result<Self> {
        let speed = within("speed", finite("speed", speed)?, drive.limits[0], "m/s")?;
        let turn_rate =
            within("turn_rate", finite("turn_rate", turn_rate)?, drive.limits[1].min(FASTEST_TURN), "rad/s")?;
        let share = (drive.limits[0] / (speed.abs() + turn_rate.abs() * drive.half_base)).min(1.0);
        Ok(Self { motor, amounts: None, rates: [speed * share, turn_rate * share], veer: 0.0 })
    }
}

pub(super) fn finite(name: &str, value: f64) -> Result<f64> {
    match value {
        _ if value.is_finite() => Ok(value),
        _ if value.is_nan() => Err(Error::new(format!("its `{name}` has no value"))
            .help("a script's field is NaN if it is declared with `?` and left out, or comes from such as 0.0 / 0.0; give it a number")),
        _ => Err(Error::new(format!("its `{name}` is {value}")).help("look for a division by zero")),
    }
}

impl Swarm {
    pub(super) fn take_commands(&mut self, io: &mut Io) -> Result<()> {
        for (port, name) in COMMANDS.into_iter().enumerate() {
            if !io.take_changed(self.commands[port].0) {
                continue;
            }
            let (mut inbox, mut likely) = (std::mem::take(&mut self.commands[port].1), 0);
            io.receive(self.commands[port].0, &mut inbox);
            for (row, id) in inbox.rows().column(0).texts().iter().enumerate() {
                let robot = self.layout.robot(id, likely).map_err(|error| error.context(format!("`{name}`")))?;
                self.obey(name, robot, inbox.rows(), row, io)
                    .map_err(|error| error.context(format!("robot `{id}` cannot `{name}`")))?;
                likely = robot + 1;
            }
            self.commands[port].1 = inbox;
        }
        Ok(())
    }

    #[inline]
    fn obey(&mut self, command: &str, robot: usize, rows: &Batch, row: usize, io: &mut Io) -> Result<()> {
        if !self.is_alive(robot) {
            self.state.ignored += 1;
            return Ok(());
        }
        let (part, number) = (|| &rows.column(1).texts()[row], |field: usize| rows.column(field).floats()[row]);
        let motors = &self.layout.kits[self.group(robot)].motors;
        let motor = || choose("drive", part(), motors.iter().map(|motor| &motor.name));
        match command {
            "steer" => {
                self.begin(robot, motor().and_then(|it| Order::steering(it, &motors[it], [2, 3].map(number)))?, io)
            }
            "move" => match motor().and_then(|it| Order::moving(it, &motors[it], [2, 3, 4].map(number)))? {
                order if self.config.rounds => {
                    self.state.held_moves.push((robot, order));
                    Ok(())
                }
                order => self.begin(robot, order, io),
            },
            "sense" => self.sense(robot, part(), io.now()),
            "send" => self.send(robot, part(), (2..6).map(|field| rows.column(field).get(row)), io),
            _ => {
                self.fail(robot, io.now());
                Ok(())
            }
        }
    }

    /// The order as the drive really carries it out, and the power that this takes.
    fn real(&mut self, robot: usize, order: Order, io: &mut Io) -> Result<(Order, f64)> {
        let (motor, mut real) = (&self.layout.kits[self.group(robot)].motors[order.motor], order);
        if motor.error > 0.0 {
            // Steering is off by the same shares all along, or else its drift would depend on how often it is commanded.
            self.state.world.robots[robot].commands += 1;
            let draw = if order.amounts.is_some() { self.state.world.robots[robot].commands } else { 0 };
            let mut random = self.layout.keys[robot].numbered(order.motor as u64).numbered(draw).stream();
            let mut error = || motor.error * (2.0 * random.uniform() - 1.0);
            real.amounts.as_mut().unwrap_or(&mut real.rates).iter_mut().for_each(|it| *it *= 1.0 + error());
            real.veer = if order.amounts.is_some() { 0.0 } else { error() };
        }
        if !motor.is_scripted {
            return Ok((real, motor.power));
        }
        let ([distance, turn], mut question) = (real.amounts.unwrap_or([f64::NAN; 2]), self.locomotion.questions());
        let asked = [distance, turn, real.rates[0], real.rates[1], motor.power];
        question.push(self.about(robot, Some(&motor.name), io.now()).chain(asked.map(Value::from)))?;
        let answer = self.locomotion.ask(&question, io)?;
        let [distance, turn, speed, turn_rate, power] = [0, 1, 2, 3, 4]
            .map(|it| Some(answer.column(it).floats()[0]).filter(|it| !it.is_nan()).unwrap_or(asked[it]));
        let can_end =
            order.amounts.is_none() || (distance.is_finite() && turn.is_finite() && speed > 0.0 && turn_rate > 0.0);
        let is_bounded =
            speed.abs() <= motor.top_speed() && (order.amounts.is_some() || turn_rate.abs() <= 2.0 * FASTEST_TURN);
        if !(can_end && is_bounded && (0.0..f64::INFINITY).contains(&power)) {
            let given =
                format!("distance {distance}, turn {turn}, speed {speed}, turn_rate {turn_rate}, power {power}");
            return Err(Error::new(format!("`locomotion` answers with {given}")).help(
                "a `move` needs rates above zero, a speed is at most twice the drive's, and a power is not negative",
            ));
        }
        Ok((Order { amounts: order.amounts.map(|_| [distance, turn]), rates: [speed, turn_rate], ..real }, power))
    }

    /// Odometry counts what was ordered, whatever the drive really does.
    pub(super) fn begin(&mut self, robot: usize, order: Order, io: &mut Io) -> Result<()> {
        self.state.world.settle(robot, &self.layout, io.now());
        if !self.is_alive(robot) {
            return Ok(());
        }
        let (mut real, power) = self.real(robot, order, io)?;
        for (made, ordered) in
            real.amounts.as_mut().unwrap_or(&mut real.rates).iter_mut().zip(order.amounts.unwrap_or(order.rates))
        {
            *made = if *made == 0.0 { ordered * STUCK } else { *made };
        }
        let [ordered, made] = [order, real].map(|it| it.amounts.unwrap_or(it.rates));
        let effort = Effort {
            scales: [0, 1].map(|axis| if made[axis] == 0.0 { 1.0 } else { ordered[axis] / made[axis] }),
            veer: real.veer,
            power,
        };
        let Some(amounts) = real.amounts else {
            let accelerations = self.layout.kits[self.group(robot)].motors[order.motor].accelerations;
            let present = self.state.world.robots[robot].task.rates(io.now());
            let steering = Steering { wanted: real.rates, present, accelerations, is_blocked: false };
            self.state.world.command(robot, Task::Steer(steering), effort, 0.0);
            return Ok(());
        };
        let time = |axis: usize| {
            let too_long = |_| {
                Error::new(format!(
                    "a `{}` of {:e} would take over 100 years",
                    ["distance", "turn"][axis],
                    ordered[axis]
                ))
            };
            Span::from_seconds(amounts[axis].abs() / real.rates[axis]).map_err(too_long)
        };
        let times = [time(0)?, time(1)?];
        let sudden_turn = if times[1] == Span::ZERO { amounts[1] } else { 0.0 };
        self.state.world.command(robot, Task::Move(Move::new(amounts, times, io.now())), effort, sudden_turn);
        Ok(())
    }
}
