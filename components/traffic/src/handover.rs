//! The ports by which `traffic` and `mobility` give one of their vehicles up to another component.

use simbraid_engine::{Build, Events, Field, Input, Interface, Io, Output, Port, Result, Table, Text, Value};

use crate::world::Guest;
use crate::{ports, tables};

pub(crate) fn declare(interface: Interface, map: &str) -> Interface {
    let minor = |port: Port| Port { minor: true, ..port };
    let asked = Port::events("hand_over", [Field::text("id").doc("The vehicle's name.")]);
    interface
        .input(minor(asked.doc("Ends a vehicle's trip where it is, so that it can go on as a row of `external`.")))
        .output(minor(
            given(map).doc("Each such vehicle as it is at the end of the step. One at a stop is not given up."),
        ))
        .output(minor(nearby(map).doc("The same as `vehicles`, but published only while one is moved from outside.")))
}

pub(crate) fn given(map: &str) -> Port {
    let fields = ports::external(map).fields.into_iter().map(|field| Field { default: None, ..field });
    Port::events("handed_over", fields).frame(map)
}

pub(crate) fn nearby(map: &str) -> Port {
    Port { name: "nearby".into(), ..tables::vehicles(map) }
}

pub(crate) struct Handover {
    asked: Input,
    given: Output,
    nearby: Output,
    events: Events,
}

impl Handover {
    pub fn new(build: &Build) -> Result<Self> {
        let (asked, given, nearby) = (build.input("hand_over")?, build.output("handed_over")?, build.output("nearby")?);
        Ok(Self { asked, given, nearby, events: Events::default() })
    }

    /// The vehicles that have been asked for since the last step.
    pub fn asked(&mut self, io: &mut Io) -> Vec<Text> {
        if io.receive(self.asked, &mut self.events) {
            self.events.rows().column(0).texts().to_vec()
        } else {
            Vec::new()
        }
    }

    pub fn give(&self, io: &mut Io, Guest { id, centre: [x, y], heading, speed, length, width }: &Guest) -> Result<()> {
        let numbers = [*x, *y, *heading, (*speed).into(), (*length).into(), (*width).into()];
        io.emit(self.given, [id.clone().into()].into_iter().chain(numbers.map(Value::from)))
    }

    /// Call this while there are guests.
    pub fn show(&self, io: &mut Io, vehicles: impl FnOnce() -> Table) -> Result<()> {
        if io.is_connected(self.nearby) { io.publish(self.nearby, vehicles()) } else { Ok(()) }
    }
}

impl Guest {
    /// The same vehicle after going straight on.
    pub(crate) fn after(self, seconds: f64) -> Self {
        let ((north, east), distance) = (libm::sincos(self.heading), f64::from(self.speed) * seconds);
        Self { centre: [self.centre[0] + east * distance, self.centre[1] + north * distance], ..self }
    }
}
