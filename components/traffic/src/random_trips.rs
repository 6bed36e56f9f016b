//! The `random-trips` component: a Poisson stream of trips between random roads.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Build, Cause, Component, Config, Describe, Error, Field, Input, Interface, Io, Output, Port, Random, RandomKey,
    Rate, Result, Source, Span, Text, Time, Timing, Trigger, Value, state,
};
use simbraid_roads::{Network, RoadId, RoadMap, Stage};

use crate::ports;

/// The most trips a second. A large country starts fewer.
const MAX_RATE: f64 = 10_000.0;

/// Trips at random times, as a Poisson process, between two different roads. Every road of the
/// map's largest connected part is equally likely, so every trip has a route.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RandomTripsConfig {
    /// The name of a `road-map` component.
    pub map: String,
    /// The mean rate of trips, such as `1200/h`. A connection to the `rate` input changes it during
    /// the run.
    pub rate: Rate,
    /// The time from which no more trips are made. Without it, they go on for as long as the run.
    #[serde(default)]
    pub until: Option<Time>,
}

impl Config for RandomTripsConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        describe.resource("map", &self.map, Some(RoadMap::KIND));
        describe.check("rate", checked(self.rate.0));
        if let Some(until) = self.until.filter(|&until| until < describe.clock().start) {
            let error = Error::new(format!("{until} is before the run's start at {}", describe.clock().start));
            describe.problem("until", error.help("`until` is a time on the run's clock, not a duration"));
        }
        let rate = Field::float("rate", "/s").doc("The mean rate of trips.");
        let interface = Interface::new(Timing::OnEvents)
            .source(if self.until.is_some() { Source::Finite } else { Source::Endless })
            .input(Port::tunable(rate, self.rate.0).trigger(Trigger::React))
            .output(ports::trips().doc("One event for each trip, with an id such as `demand.17`."))
            .metric("trips", "", "Trips made.");
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let network = build.resource::<RoadMap>(&self.map)?.network().clone();
        if network.links().iter().all(|link| network[link.from].road == network[link.to].road) {
            let error = Error::new(format!("no road of `{}` leads to another", self.map));
            return Err(error.help("use a larger extract, or give trips with their own `from` and `to`"));
        }
        Ok(Box::new(RandomTrips {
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

    fn trip(&self) -> [Value; 3] {
        let random = self.random.named("places").numbered(self.state.made).stream();
        let [from, to] = ends(&self.network, random).map(|road| self.network[road].id.clone().into());
        [format!("{}.{}", self.name, self.state.made).into(), from, to]
    }
}

/// Two different roads, with a route from the first to the second.
fn ends(network: &Network, mut random: Random) -> [RoadId; 2] {
    let mut below = |count: usize| random.below(count as u64) as usize;
    let core = network.core();
    if core.len() > 1 {
        let from = below(core.len());
        return [core[from], core[(from + 1 + below(core.len() - 1)) % core.len()]];
    }
    // An interchange cut out of its surroundings has no way back: walk to where the roads end.
    loop {
        let from = network[network.links()[below(network.links().len())].from].road;
        let mut stage = Stage::from(from);
        let onward = |stage| {
            network
                .stages_after(stage, simbraid_roads::VehicleClass::Car)
                .filter(move |&next| network.road_of(next) != network.road_of(stage))
        };
        while let Some(next) = onward(stage).nth(below(onward(stage).count())) {
            stage = next;
        }
        let to = network.road_of(stage);
        if to != from {
            return [from, to];
        }
    }
}

impl Component for RandomTrips {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.draw_wait();
        self.state.rate = checked(io.float(self.rate))?;
        io.wake_at(self.due().max(io.now() + Span::from_nanos(1)))
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        while self.due() <= io.now() {
            io.emit(self.trips, self.trip())?;
            self.state.made += 1;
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
