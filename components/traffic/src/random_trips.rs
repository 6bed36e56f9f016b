//! The `random-trips` component: a Poisson stream of trips between random roads.

mod ends;

use std::collections::BTreeMap;
use std::sync::Arc;

use ends::Ends;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Build, Cause, Component, Config, Describe, Error, Field, Input, Interface, Io, Length, Output, Port, RandomKey,
    Rate, Result, Source, Span, Text, Time, Timing, Trigger, Value, state,
};
use simbraid_roads::{Network, RoadMap};

use crate::timetable::{MAX_TRIPS, Shares, Takers, class_named, trips_port};

/// The most trips a second. A large country starts fewer.
const MAX_RATE: f64 = 10_000.0;

/// Trips at random times, as a Poisson process, between two different roads. Every road of the
/// map's largest connected part is equally likely, so every trip has a route.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RandomTripsConfig {
    /// The name of a `road-map` component.
    pub map: String,
    /// The mean rate of trips, such as `1200/h`. A connection to the `rate` input changes it during
    /// the run.
    #[serde(default)]
    pub rate: Option<Rate>,
    /// So many trips are made at the start, in place of a `rate` or as well.
    #[serde(default)]
    pub count: u64,
    /// The time from which no more trips are made. Without it, they go on for as long as the run.
    #[serde(default)]
    pub until: Option<Time>,
    /// The share of each vehicle type, such as `{car: 0.9, bicycle: 0.1}`. Without it, all are cars.
    #[serde(default)]
    pub types: BTreeMap<String, f64>,
    /// The least straight line from a trip's start to its end.
    #[serde(default)]
    pub min_distance: Option<Length>,
    /// The greatest.
    #[serde(default)]
    pub max_distance: Option<Length>,
}

impl RandomTripsConfig {
    fn distances(&self) -> [f64; 2] {
        [self.min_distance.map_or(0.0, |least| least.0), self.max_distance.map_or(f64::INFINITY, |most| most.0)]
    }

    fn shares(&self) -> Result<Shares> {
        if self.types.is_empty() { Shares::new([1.0]) } else { Shares::new(self.types.values().copied()) }
    }
}

impl Config for RandomTripsConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        describe.resource("map", &self.map, Some(RoadMap::KIND));
        let rate = self.rate.map_or(0.0, |rate| rate.0);
        describe.check("rate", checked(rate));
        describe.check("types", self.shares());
        if self.rate.is_none() && self.count == 0 {
            describe.problem("", Error::new("it needs a `rate`, a `count` or both"));
        }
        if self.count > MAX_TRIPS {
            describe
                .problem("count", Error::new(format!("{} trips are more than the limit of {MAX_TRIPS}", self.count)));
        }
        let [least, most] = self.distances();
        if !(0.0..most).contains(&least) {
            let setting = if self.max_distance.is_some() { "max_distance" } else { "min_distance" };
            describe
                .problem(setting, Error::new("`min_distance` must be 0 or more, and `max_distance` more than that"));
        }
        if let Some(until) = self.until.filter(|&until| until < describe.clock().start) {
            let error = Error::new(format!("{until} is before the run's start at {}", describe.clock().start));
            describe.problem("until", error.help("`until` is a time on the run's clock, not a duration"));
        }
        let fields = if self.types.is_empty() { 3 } else { 4 };
        let field = Field::float("rate", "/s").doc("The mean rate of trips.");
        let interface = Interface::new(Timing::OnEvents)
            .source(if self.until.is_some() || self.rate.is_none() { Source::Finite } else { Source::Endless })
            .input(Port::tunable(field, rate).within([0.0, MAX_RATE]).trigger(Trigger::React))
            .output(trips_port(fields).doc("One event for each trip, with an id such as `demand.17`."))
            .metric("trips", "", "Trips made.");
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let network = build.resource::<RoadMap>(&self.map)?.network().clone();
        let takers = Takers::of(build);
        for name in self.types.keys() {
            takers.check_type(name).map_err(|error| error.in_setting(&format!("types.{name}")))?;
        }
        let names = self.types.keys().map(|name| Some(Text::from(name))).chain(self.types.is_empty().then_some(None));
        let kind = |name: Option<Text>| {
            let class = name.as_deref().and_then(class_named).unwrap_or(simbraid_roads::VehicleClass::Car);
            let ends = Ends::new(&network, class, self.distances());
            let kind = name.as_deref().unwrap_or("car");
            let trial = ends.draw(&network, &mut build.random().named("trial").stream());
            trial.map_err(|error| error.context(format!("a {kind} on `{}`", self.map)))?;
            Ok((name, ends))
        };
        Ok(Box::new(RandomTrips {
            kinds: names.map(kind).collect::<Result<_>>()?,
            shares: self.shares()?,
            count: self.count,
            network,
            name: build.path().into(),
            random: build.random(),
            until: self.until.unwrap_or(Time::NEVER),
            rate: build.input("rate")?,
            trips: build.output("trips")?,
            state: State { made: 0, rate: 0.0, since: build.clock().start, expected: 0.0 },
        }))
    }
}

fn checked(rate: f64) -> Result<f64> {
    let error = || Error::new(format!("the rate is {rate}/s, but must be from 0 to {MAX_RATE}/s"));
    (0.0..=MAX_RATE).contains(&rate).then_some(rate).ok_or_else(error)
}

struct RandomTrips {
    network: Arc<Network>,
    /// Each type's name, if the trips carry one, and where its trips may go.
    kinds: Vec<(Option<Text>, Ends)>,
    shares: Shares,
    count: u64,
    name: Text,
    random: RandomKey,
    until: Time,
    rate: Input,
    trips: Output,
    state: State,
}

#[derive(Serialize, Deserialize)]
struct State {
    made: u64,
    rate: f64,
    /// The next trip comes when the rate, summed from `since`, reaches `expected`. So the rate can
    /// change at any time, and changes only when the trips are made, not where they go.
    since: Time,
    expected: f64,
}

impl RandomTrips {
    fn draw_wait(&mut self) {
        self.state.expected = self.random.named("times").numbered(self.state.made).stream().exponential();
    }

    fn due(&self) -> Time {
        let wait = Span::from_seconds(self.state.expected / self.state.rate);
        wait.map(|wait| self.state.since + wait).ok().filter(|&due| due < self.until).unwrap_or(Time::NEVER)
    }

    fn make_trip(&mut self, io: &mut Io) -> Result<()> {
        let stream = |purpose| self.random.named(purpose).numbered(self.state.made).stream();
        let (kind, ends) = &self.kinds[self.shares.draw(&mut stream("types"))];
        let [from, to] = ends.draw(&self.network, &mut stream("places"))?.map(|road| self.network[road].id.clone());
        let id = format!("{}.{}", self.name, self.state.made).into();
        self.state.made += 1;
        io.emit(self.trips, [id, from, to].into_iter().chain(kind.clone()).map(Value::from))
    }
}

impl Component for RandomTrips {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        (0..self.count).try_for_each(|_| self.make_trip(io))?;
        self.draw_wait();
        self.state.rate = checked(io.float(self.rate))?;
        io.wake_at(self.due().max(io.now() + Span::from_nanos(1)))
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        while self.due() <= io.now() {
            self.make_trip(io)?;
            self.state.since = io.now();
            self.draw_wait();
        }
        let (rate, state) = (checked(io.float(self.rate))?, &mut self.state);
        if rate != state.rate {
            state.expected = (state.expected - state.rate * (io.now() - state.since).seconds()).max(0.0);
            (state.rate, state.since) = (rate, io.now());
        }
        io.wake_at(self.due())
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        vec![("trips", self.state.made.into())]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.state)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.state = state::decode(bytes)?;
        Ok(())
    }
}
