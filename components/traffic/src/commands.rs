//! The `commands` input.

use simbraid_engine::{Batch, Error, Field, Kind, Port, Resolved, Result, Text, last_wins};
use simbraid_roads::{MAX_LANES, RoadId, RoadMap, SignalId};

use crate::requests::places;
use crate::world::Order;

/// Each command, with the fields that it may have.
const COMMANDS: [(&str, &[&str]); 9] = [
    ("close", &["road"]),
    ("open", &["road"]),
    ("speed", &["road", "vehicle", "speed"]),
    ("brake", &["vehicle", "speed"]),
    ("lane", &["vehicle", "lane"]),
    ("route", &["vehicle", "road", "via"]),
    ("avoid", &["vehicle", "road"]),
    ("stop", &["vehicle", "road", "duration"]),
    ("phase", &["signal", "road", "phase", "duration"]),
];
/// The lowest limit for a road, in metres per second. Below it cars would count as standing.
const MIN_ROAD_LIMIT: f64 = 0.5;

pub(crate) fn port() -> Port {
    let number = |name, doc| Field::new(name, Kind::Float).optional().doc(doc);
    let fields = [
        Field::text("command").doc("`close`, `open`, `speed`, `brake`, `lane`, `route`, `avoid`, `stop` or `phase`."),
        Field::text("road")
            .optional()
            .doc("A road's id; or a way's id or a street's name, for all its roads; or a position."),
        Field::text("vehicle").optional().doc("A vehicle's id."),
        Field::float("speed", "m/s")
            .optional()
            .doc("The new limit, or the speed to `brake` to. Without it, `speed` lifts an earlier one."),
        number("lane", "The lane to keep to, from 0 at the kerb. Without it, `lane` lets the driver choose again."),
        Field::text("via").optional().doc("Places for a new route to pass, split by `;`."),
        Field::float("duration", "s").optional().doc("How long a `stop` or a `phase` lasts."),
        Field::text("signal").optional().doc("A signal's id."),
        number("phase", "The phase to show, from 0. Without it, `phase` lets the plan go on."),
    ];
    Port::events("commands", fields).strict().doc("Commands for the next step. Of conflicting ones, the last wins.")
}

/// What a command sets. Two commands conflict if they set the same thing differently.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    Closure(RoadId),
    Limit(RoadId),
    Signal(SignalId),
    /// A vehicle, and the name of the command.
    Vehicle(Text, &'static str),
    Stop(Text, Option<RoadId>),
    Avoidance(Text, Vec<RoadId>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Command {
    Close(RoadId),
    Open(RoadId),
    Limit(RoadId, Option<f32>),
    /// With its seconds, which may be infinite.
    Phase(SignalId, Option<usize>, f64),
    Vehicle(Text, Order),
}

/// One event. What it does not give is `None`.
struct Row<'a> {
    road: Option<&'a str>,
    vehicle: Option<&'a str>,
    via: Option<&'a str>,
    signal: Option<&'a str>,
    speed: Option<f64>,
    duration: Option<f64>,
    lane: Option<f64>,
    phase: Option<f64>,
}

/// The commands that stand, one for each thing that `rows` address.
pub(crate) fn resolve(map: &RoadMap, rows: &Batch) -> Result<Resolved<Target, Command>> {
    let mut commands = Vec::new();
    for (index, given) in rows.column(0).texts().iter().enumerate() {
        let [road, vehicle, via, signal] =
            [1, 2, 5, 7].map(|field| Some(rows.column(field).texts()[index].as_str()).filter(|text| !text.is_empty()));
        let [speed, duration] =
            [3, 6].map(|field| Some(rows.column(field).floats()[index]).filter(|value| !value.is_nan()));
        let known = COMMANDS.iter().find(|known| known.0.eq_ignore_ascii_case(given.trim()));
        let &(name, fields) = known.ok_or_else(|| Error::unknown("command", given, COMMANDS.map(|known| known.0)))?;
        // An int cannot be blank: -1 stands for that, and a script that leaves one out sends 0.
        let [lane, phase] = [(4, "lane"), (8, "phase")].map(|(field, taker)| {
            let is_blank = |value: f64| value.is_nan() || value == -1.0 || (value == 0.0 && name != taker);
            Some(rows.column(field).floats()[index]).filter(|&value| !is_blank(value))
        });
        let row = Row { road, vehicle, via, signal, speed, duration, lane, phase };
        let read = row.check(fields).and_then(|()| row.read(map, name, &mut commands));
        read.map_err(|error| error.context(format!("command `{name}`")))?;
    }
    Ok(last_wins(commands))
}

impl Row<'_> {
    fn check(&self, allowed: &[&str]) -> Result<()> {
        let texts = [("road", self.road), ("vehicle", self.vehicle), ("via", self.via), ("signal", self.signal)];
        let numbers = [("speed", self.speed), ("duration", self.duration), ("lane", self.lane), ("phase", self.phase)];
        let mut given = texts
            .iter()
            .filter_map(|text| text.1.map(|_| text.0))
            .chain(numbers.iter().filter_map(|it| it.1.map(|_| it.0)));
        if let Some(extra) = given.find(|field| !allowed.contains(field)) {
            return Err(Error::new(format!("it takes no `{extra}`, only `{}`", allowed.join("`, `"))));
        }
        if let Some((field, Some(value))) =
            numbers[2..].iter().find(|it| it.1.is_some_and(|value| value.fract() != 0.0))
        {
            return Err(Error::new(format!("its {field} is {value}, but must be a whole number")));
        }
        match numbers.into_iter().find(|number| number.1.is_some_and(|value| value < 0.0)) {
            Some((field, Some(value))) => Err(Error::new(format!("it gives a negative {field}, {value}"))),
            _ => Ok(()),
        }
    }

    fn read(&self, map: &RoadMap, name: &'static str, commands: &mut Vec<(Target, Command)>) -> Result<()> {
        let needs = |field: &str| Error::new(format!("it needs a `{field}`"));
        if name == "phase" {
            commands.push(self.phase(map)?);
        } else if let Some(vehicle) = self.vehicle {
            let order = self.order(map, name)?;
            let target = match order {
                Order::Stop(place, _) => Target::Stop(vehicle.into(), place.map(|place| place.0)),
                Order::Avoid(ref roads) => Target::Avoidance(vehicle.into(), roads.clone()),
                _ => Target::Vehicle(vehicle.into(), name),
            };
            commands.push((target, Command::Vehicle(vehicle.into(), order)));
        } else if matches!(name, "brake" | "lane" | "route" | "avoid" | "stop") {
            return Err(needs("vehicle"));
        } else if let Some(speed) = self.speed.filter(|&speed| speed < MIN_ROAD_LIMIT || speed.is_infinite()) {
            let cause =
                format!("it gives a road {speed} m/s, but needs a finite speed of at least {MIN_ROAD_LIMIT} m/s");
            return Err(Error::new(cause).help("to stop its traffic, `close` it"));
        } else {
            commands.extend(map.find(self.road.ok_or_else(|| needs("road"))?)?.iter().map(|&road| match name {
                "close" => (Target::Closure(road), Command::Close(road)),
                "open" => (Target::Closure(road), Command::Open(road)),
                _ => (Target::Limit(road), Command::Limit(road, self.speed.map(|speed| speed as f32))),
            }));
        }
        Ok(())
    }

    fn order(&self, map: &RoadMap, name: &str) -> Result<Order> {
        Ok(match name {
            "speed" if self.road.is_some() => return Err(Error::new("it takes either a `road` or a `vehicle`")),
            "speed" => Order::Speed(self.speed.map(|speed| speed as f32)),
            "brake" => Order::Brake(self.speed.ok_or_else(|| Error::new("it needs a `speed`"))? as f32),
            "lane" => Order::Lane(self.lane.map(|lane| lane.min(MAX_LANES as f64) as u8)),
            "avoid" => Order::Avoid(self.road.map(|place| map.find(place)).transpose()?.unwrap_or_default().into()),
            "route" => {
                let destination = self.road.ok_or_else(|| Error::new("it needs a `road` to go to"))?;
                let places = places(self.via.unwrap_or_default()).chain([destination]);
                Order::Route(places.map(|place| map.find_one(place)).collect::<Result<_>>()?)
            }
            _ => {
                let duration = self.duration.ok_or_else(|| Error::new("it needs a `duration`"))?;
                let place = self.road.map(|place| map.find_one(place).map(|road| (road, map.along(place, road))));
                Order::Stop(place.transpose()?, duration as f32)
            }
        })
    }

    fn phase(&self, map: &RoadMap) -> Result<(Target, Command)> {
        let network = map.network();
        let signal = match (self.signal, self.road) {
            (Some(id), None) => map
                .signal(id)
                .ok_or_else(|| Error::unknown("signal", id, network.signals().iter().map(|plan| &plan.id)))?,
            (None, Some(place)) => {
                let at_end = map.find(place)?.iter().find_map(|&road| network[network[road].to].signal);
                at_end.ok_or_else(|| Error::new(format!("there is no signal at the end of `{place}`")))?
            }
            _ => return Err(Error::new("it takes either a `signal` or a `road` that ends at one")),
        };
        let (phase, plan) = (self.phase.map(|phase| phase as usize), &network[signal]);
        if phase.is_some_and(|phase| phase >= plan.phases.len()) {
            return Err(Error::new(format!(
                "the phases of signal `{}` go from 0 to {}",
                plan.id,
                plan.phases.len() - 1
            )));
        }
        Ok((Target::Signal(signal), Command::Phase(signal, phase, self.duration.unwrap_or(f64::INFINITY))))
    }
}
