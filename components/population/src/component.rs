//! The `population` component: connects a [`Day`] to its ports.

use simbraid_engine::{Build, Cause, Component, Error, Events, Input, Io, Result, Value, state};
use simbraid_traffic::TrafficConfig;

use crate::city::City;
use crate::config::PopulationConfig;
use crate::day::{Day, Driven, Position, Step};
use crate::metrics::METRICS;
use crate::outputs::Outputs;
use crate::places::SiteId;
use crate::ports;
use crate::vocabulary::{Seconds, second_of, seconds_in};

pub(crate) struct Population {
    city: City,
    day: Day,
    start: Seconds,
    interval: Seconds,
    has_traffic: bool,
    /// Whether a second is only partly done, as after a failure. Somebody is then between two places.
    is_midway: bool,
    /// `arrivals` and `walks`.
    ways: [(Input, Events); 2],
    interventions: (Input, Events),
    weather: Input,
    outputs: Outputs,
}

impl Population {
    pub(crate) fn new(config: &PopulationConfig, build: &Build) -> Result<Self> {
        let (input, outputs) = (|name| build.input(name).map(|input| (input, Events::default())), Outputs::new(build)?);
        let (has_traffic, name) = (build.is_fed(input("arrivals")?.0), build.path());
        if !has_traffic && !build.readers::<TrafficConfig>("trips").is_empty() {
            return Err(Error::new("its `trips` go to a traffic, but no `arrivals` come back")
                .help(format!("add a connection such as `traffic.arrivals -> {name}.arrivals`")));
        } else if has_traffic && !build.is_read(outputs.trips) {
            return Err(Error::new("it waits for `arrivals`, but its `trips` go nowhere")
                .help(format!("add a connection such as `{name}.trips -> traffic.trips`")));
        }
        let (city, start) = (City::new(config, build)?, second_of(build.clock().start));
        Ok(Self {
            day: Day::new(&city, start, build.random()),
            interval: seconds_in(config.interval),
            ways: [input("arrivals")?, input("walks")?],
            interventions: input("interventions")?,
            weather: build.input("weather")?,
            city,
            start,
            has_traffic,
            is_midway: false,
            outputs,
        })
    }

    fn report(&self, io: &mut Io) -> Result<()> {
        io.emit(self.outputs.states, ports::states(&self.day))?;
        if io.is_connected(self.outputs.whereabouts) {
            io.publish(self.outputs.whereabouts, ports::whereabouts(&self.city, &self.day))?;
        }
        Ok(())
    }
}

impl Component for Population {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        if io.is_connected(self.outputs.persons) {
            (0..self.day.persons.len() as u32)
                .try_for_each(|one| io.emit(self.outputs.persons, ports::person(&self.city, one)))?;
        }
        for (number, site) in (0..).zip(self.city.places.all()) {
            io.emit(self.outputs.places, ports::place(&self.city, SiteId(number)).chain(site.sizes.map(Value::from)))?;
        }
        Ok(())
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let (now, weather) =
            (second_of(io.now()), self.city.tables.weather(io.value(self.weather).as_text().unwrap_or_default())?);
        io.set(self.outputs.road_speed, self.city.tables.weathers[weather].road_speed)?;
        self.is_midway = true;
        let (city, day, outputs) = (&mut self.city, &mut self.day, &self.outputs);
        let mut step = Step { city, day, io, outputs, now, weather, has_traffic: self.has_traffic };
        for (input, events) in &mut self.ways {
            step.io.receive(*input, events);
            for row in 0..events.rows().len() {
                let [seconds, metres, delay] = [1, 2, 3].map(|field| events.rows().column(field).floats()[row]);
                step.take_arrival(&events.rows().column(0).texts()[row], Driven { metres, seconds, delay })?;
            }
        }
        let (input, events) = &mut self.interventions;
        if step.io.receive(*input, events) {
            let [ids, kinds] = [0, 1].map(|field| events.rows().column(field).texts());
            ids.iter().zip(kinds).filter(|event| event.1 == "cancel").for_each(|(id, _)| step.take_cancellation(id));
        }
        step.catch_up()?;
        self.is_midway = false;
        if (now - self.start) % self.interval == 0 { self.report(io) } else { Ok(()) }
    }

    fn finish(&mut self, io: &mut Io) -> Result<()> {
        if io.is_connected(self.outputs.activities) {
            for staying in (0..).zip(&self.day.persons).filter(|one| one.1.position == Position::Place) {
                io.emit(self.outputs.activities, ports::activity(&self.city, staying, second_of(io.now()), false))?;
            }
        }
        ports::crowds(&self.city, &self.day).try_for_each(|row| io.emit(self.outputs.crowds, row))
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        let is_unknown = |name| self.is_midway && name == "lost";
        let value = |name, read: fn(&Day, &City) -> Value| match is_unknown(name) {
            true => f64::NAN.into(),
            false => read(&self.day, &self.city),
        };
        METRICS.iter().map(|&(name, _, _, read)| (name, value(name, read))).collect()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.day)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        let day: Day = state::decode(bytes)?;
        if day.persons.len() != self.day.persons.len() || day.tally.crowds.len() != self.city.events.len() {
            return Err(Error::new("the saved day is of another population"));
        }
        self.day = day;
        self.day.named.iter().try_for_each(|name| self.city.places.find_or_add(name).map(drop))
    }
}
