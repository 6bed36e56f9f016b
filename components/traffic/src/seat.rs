//! The `seat` component: takes a car out of the traffic, and drives it by throttle and steering.

mod car;

use std::sync::Arc;

use car::Car;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Batch, Build, Cause, Component, Config, Describe, Error, Events, Field, Input, Interface, Io, Kind, Output, Period,
    Port, Result, Table, Text, Time, Timing, Trigger, Value, state,
};
use simbraid_roads::{LANE_WIDTH, PlaceKind, Point, RoadMap};

use crate::{MobilityConfig, TrafficConfig, handover};

/// A collision lasts until the two are this far apart, in metres.
const PARTED: f64 = 0.5;

/// The driver's seat of one car among the traffic, which the viewer's keys and gamepad work.
///
/// The car follows a kinematic bicycle model. It stops at any vehicle or building that it runs into, and the others
/// react to it. It is connected to its `traffic` by that setting alone.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SeatConfig {
    /// The name of a `traffic` or `mobility` component.
    pub traffic: String,
    /// The time between updates of the car.
    #[serde(default = "default_step")]
    pub step: Period,
}

fn default_step() -> Period {
    Period::from_millis(20)
}

impl SeatConfig {
    fn map<'a>(&self, traffic: &[(&str, &'a TrafficConfig)], light: &[(&str, &'a MobilityConfig)]) -> Option<&'a str> {
        let maps =
            traffic.iter().map(|(name, it)| (name, &it.map)).chain(light.iter().map(|(name, it)| (name, &it.map)));
        maps.filter(|(name, _)| **name == self.traffic).map(|(_, map)| map.as_str()).next()
    }
}

fn controls() -> [Field; 2] {
    [
        Field::new("throttle", Kind::Float).doc("From -1, which brakes and then reverses, to 1."),
        Field::new("steering", Kind::Float).doc("From -1, fully right, to 1, fully left."),
    ]
}

fn vehicle(map: &str) -> Port {
    Port::table("vehicle", handover::given(map).fields.into_iter().skip(1).chain(controls())).frame(map)
}

impl Config for SeatConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        let (own, traffic, map) =
            (describe.path().to_owned(), &self.traffic, self.map(&describe.all(), &describe.all()));
        if let Some(map) = map {
            describe.resource("traffic", map, Some(RoadMap::KIND));
            for (output, input) in [("hand_over", "hand_over"), ("vehicle", "external")] {
                describe.join("traffic", &format!("{own}.{output}"), &format!("{traffic}.{input}"));
            }
            ["handed_over", "nearby"]
                .iter()
                .for_each(|port| describe.connect("traffic", &format!("{traffic}.{port}"), port));
        } else if !describe.is_faulty(traffic) {
            describe.problem("traffic", Error::new(format!("there is no `traffic` or `mobility` named `{traffic}`")));
        }
        let (map, joined) =
            (map.unwrap_or_default(), |port: Port| Port { minor: true, ..port }.doc("It is joined to `traffic`."));
        let id = |doc| Field::text("id").doc(doc);
        let collision = [
            id("The car."),
            Field::text("other").doc("A vehicle's id, or `building`."),
            Field::float("x", "m").doc("Where they touch: east."),
            Field::float("y", "m").doc("Where they touch: north."),
            Field::float("speed", "m/s").doc("At which they closed in."),
        ];
        let take = Port::events("take", [id("The car to take. Without it, the seat is just left.").optional()]);
        let steer =
            Port::events("controls", controls().map(Field::optional)).doc("They hold until they are next given.");
        let take = take.doc("Takes a car over. The one that was driven so far leaves the map.");
        let interface = Interface::new(Timing::OnEvents)
            .input(take.strict().trigger(Trigger::React))
            .input(steer.strict())
            .input(joined(handover::given(map)).trigger(Trigger::React))
            .input(joined(handover::nearby(map)).extrapolated())
            .output(vehicle(map).doc("The car, while there is one."))
            .output(Port::events("collisions", collision).frame(map).doc("Each collision, as it begins."))
            .output(joined(Port::events("hand_over", [id("The car.")])))
            .metric("distance", "m", "That which was driven.")
            .metric("collisions", "", "Collisions with vehicles and buildings.");
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let map = self.map(&build.all(), &build.all()).unwrap_or_default();
        Ok(Box::new(Seat {
            map: build.resource(map)?,
            fields: vehicle(map).fields,
            step: self.step,
            take: build.input("take")?,
            controls: build.input("controls")?,
            handed_over: build.input("handed_over")?,
            nearby: build.input("nearby")?,
            vehicle: build.output("vehicle")?,
            collisions: build.output("collisions")?,
            hand_over: build.output("hand_over")?,
            events: Events::default(),
            state: State::default(),
        }))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    wanted: Text,
    car: Option<Car>,
    /// How many cars have been taken; when the last was, and its steps since then.
    taken: (u64, Time, u64),
    controls: [f64; 2],
    touching: Vec<Text>,
    distance: f64,
    collisions: u64,
}

struct Seat {
    map: Arc<RoadMap>,
    fields: Vec<Field>,
    step: Period,
    take: Input,
    controls: Input,
    handed_over: Input,
    nearby: Input,
    vehicle: Output,
    collisions: Output,
    hand_over: Output,
    events: Events,
    state: State,
}

/// What the car touches: its name, where, and its velocity.
type Contact = (Text, Point, Point);

impl Seat {
    fn receive(&mut self, io: &mut Io) -> Result<()> {
        let State { wanted, car, taken, controls, touching, .. } = &mut self.state;
        if io.receive(self.take, &mut self.events) {
            (*wanted, *car) = (self.events.rows().column(0).texts().last().cloned().unwrap_or_default(), None);
            (*controls, *touching) = Default::default();
            if !wanted.is_empty() {
                io.emit(self.hand_over, [wanted.clone().into()])?;
            }
        }
        if io.receive(self.controls, &mut self.events) {
            for (control, column) in controls.iter_mut().zip(self.events.rows().columns()) {
                *control = column.floats().iter().rfind(|it| !it.is_nan()).map_or(*control, |it| it.clamp(-1.0, 1.0));
            }
        }
        if io.receive(self.handed_over, &mut self.events)
            && let Some(row) = self.events.rows().column(0).texts().iter().position(|id| id == wanted)
        {
            *car = Some(Car::new([1, 2, 3, 4, 5, 6].map(|field| self.events.rows().column(field).floats()[row])));
            *taken = (taken.0 + 1, io.now(), 0);
        }
        Ok(())
    }

    /// What the car would touch if it were `margin` larger all round.
    fn contacts(&self, car: &Car, others: &Table, margin: f64) -> Vec<Contact> {
        let [x, y, heading, speed, length, width] = [1, 2, 3, 4, 5, 6].map(|field| others.column(field).floats());
        let own = others.ids().iter().position(|id| *id == self.state.wanted);
        // Those on a bridge or in a tunnel matter only if the car is on their road.
        let is_level = |row: usize| {
            others.column(7).ints()[row] == 0
                || own.is_some_and(|own| others.column(9).get(own) == others.column(9).get(row))
        };
        let mut contacts = Vec::new();
        for row in (0..others.len()).filter(|&row| Some(row) != own) {
            if Point::new(x[row], y[row]).distance(car.centre()) < length[row] + car.length + margin && is_level(row) {
                let other = Car::new([x, y, heading, speed, length, width].map(|column| column[row]));
                let contact = || (others.ids()[row].clone(), car.nearest_to(other.centre()), other.velocity());
                contacts.extend(car.body(margin).overlaps(&other.body(0.0)).then(contact));
            }
        }
        // Some roads lead through buildings.
        let is_off_road = |at: &Point| self.map.nearest(*at).is_none_or(|near| near.1.distance(*at) > LANE_WIDTH);
        let is_indoors = |at: &Point| {
            let mut buildings = self.map.places().iter().filter(|place| place.kind == PlaceKind::Building);
            buildings.any(|it| {
                it.position.distance(*at) < 50.0 + 2.0 * it.area.sqrt() && it.covered(&[(*at, ())]).count() > 0
            })
        };
        let corner = car.corners(margin).into_iter().filter(is_off_road).find(is_indoors);
        contacts.extend(corner.map(|at| ("building".into(), at, Point::default())));
        contacts
    }

    fn drive(&mut self, io: &mut Io, before: Car) -> Result<()> {
        let (mut car, others) = (before.driven(self.state.controls, self.step.seconds()), io.table(self.nearby));
        let (near, contacts) = (self.contacts(&car, &others, PARTED), self.contacts(&car, &others, 0.0));
        self.state.touching.retain(|name| near.iter().any(|contact| contact.0 == *name));
        let velocity = car.velocity();
        for (other, at, theirs) in contacts {
            if velocity.dot(at - car.centre()) > 0.0 {
                car = before.stopped();
            }
            if !self.state.touching.contains(&other) {
                let numbers = [at.x, at.y, (velocity - theirs).norm()].map(Value::from);
                io.emit(
                    self.collisions,
                    [&self.state.wanted, &other].map(|it| it.clone().into()).into_iter().chain(numbers),
                )?;
                self.state.touching.push(other);
                self.state.collisions += 1;
            }
        }
        self.state.distance += car.centre().distance(before.centre());
        self.state.car = Some(car);
        Ok(())
    }
}

impl Component for Seat {
    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        self.receive(io)?;
        let due = |(_, since, steps): (u64, Time, u64), step: Period| since + step.tick(steps + 1);
        if let Some(car) = self.state.car.filter(|_| io.now() >= due(self.state.taken, self.step)) {
            self.drive(io, car)?;
            self.state.taken.2 += 1;
        }
        let (State { wanted, car, taken, controls, .. }, mut rows) = (&self.state, Batch::new(&self.fields));
        if let Some(car) = car {
            let numbers = car.numbers().into_iter().chain(*controls).map(Value::from);
            rows.push([wanted.clone().into()].into_iter().chain(numbers))?;
            io.wake_at(due(*taken, self.step))?;
        }
        io.publish(self.vehicle, Table::new(vec![taken.0; rows.len()], rows.into_columns().into_iter().map(Into::into)))
    }

    fn timer_is_work(&self) -> bool {
        false
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        vec![("distance", self.state.distance.into()), ("collisions", self.state.collisions.into())]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.state)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.state = state::decode(bytes)?;
        Ok(())
    }
}
