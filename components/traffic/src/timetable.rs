//! What the sources of trips share, and a component that plays trips which are known beforehand.

use serde::Deserialize;
use serde::de::value::StrDeserializer;
use simbraid_engine::{
    Build, Cause, Component, Error, Interface, Io, Output, Port, Random, Result, Source, Text, Time, Timing, Value,
    state,
};
use simbraid_roads::{Network, RoadId, VehicleClass};

use crate::config::TrafficConfig;
use crate::requests::type_named;
use crate::vehicle_type::VehicleType;

/// The most trips that a source makes in one go. A day in a city of ten million has fewer.
pub(crate) const MAX_TRIPS: u64 = 50_000_000;

/// A `trips` output with the first so many fields of a trip.
pub(crate) fn trips_port(fields: usize) -> Port {
    Port::events("trips", crate::ports::trips().fields.into_iter().take(fields))
}

/// The class of a vehicle type that is named after one, such as `bus`.
pub(crate) fn class_named(name: &str) -> Option<VehicleClass> {
    VehicleClass::deserialize(StrDeserializer::<serde::de::value::Error>::new(name)).ok()
}

/// The roads among which `class` can always find its way, in ascending order.
pub(crate) fn trip_roads(network: &Network, class: VehicleClass) -> Vec<RoadId> {
    if class != VehicleClass::Pedestrian || network.corners().is_empty() {
        return network.core_of(class).to_vec();
    }
    let roads = (0..network.roads().len() as u32).map(RoadId);
    roads.filter(|&road| network.lanes_open_to(road, class).next().is_some()).collect()
}

/// What the `traffic` components that a source feeds will make of its trips.
pub(crate) struct Takers {
    /// The types of each, unless its route files may add more.
    types: Vec<Vec<VehicleType>>,
    pub(crate) skip_unroutable: bool,
}

impl Takers {
    pub(crate) fn of(build: &Build) -> Self {
        let takers = build.readers::<TrafficConfig>("trips");
        let known = takers.iter().filter(|taker| taker.routes.is_empty());
        Self {
            types: known.map(|taker| taker.vehicle_types(|_, _| {})).collect(),
            skip_unroutable: !takers.is_empty() && takers.iter().all(|taker| taker.skip_unroutable),
        }
    }

    pub(crate) fn check_type(&self, name: &str) -> Result<()> {
        self.types.iter().try_for_each(|types| type_named(types, name).map(drop))
    }
}

/// The error for a trip between two places that are not connected.
pub(crate) fn no_route(from: &str, to: &str) -> Error {
    Error::new(format!("no route leads from `{from}` to `{to}`"))
        .help("choose connected roads, or have `traffic` cancel such trips with `skip_unroutable: true`")
}

/// Draws among several things by their weights.
#[derive(Debug)]
pub struct Shares {
    sums: Vec<f64>,
}

impl Shares {
    /// An error if a weight is negative, or all are 0.
    pub fn new(weights: impl IntoIterator<Item = f64>) -> Result<Self> {
        let (mut sums, mut total) = (Vec::new(), 0.0);
        for weight in weights {
            total += if weight >= 0.0 { weight } else { f64::NAN };
            sums.push(total);
        }
        let error = || Error::new("shares must be numbers from 0 up, and not all 0");
        (total > 0.0 && total.is_finite()).then_some(Self { sums }).ok_or_else(error)
    }

    /// The index of one.
    pub fn draw(&self, random: &mut Random) -> usize {
        let last = self.sums.len() - 1;
        let drawn = random.uniform() * self.sums[last];
        self.sums[..last].partition_point(|&sum| sum <= drawn)
    }
}

/// Emits each of its trips at its time.
pub(crate) struct Timetable<T, F> {
    /// In the order of their times.
    trips: Vec<(Time, T)>,
    /// The event for a trip and its place in the list.
    event: F,
    /// The first trip that is not before the run's start.
    first: usize,
    next: usize,
    output: Output,
}

pub(crate) fn interface(fields: usize) -> Interface {
    Interface::new(Timing::OnEvents)
        .source(Source::Finite)
        .output(trips_port(fields).doc("One event for each trip, at its time."))
        .metric("trips", "", "Trips made.")
        .metric("skipped", "", "Trips whose time is before the run's start.")
}

impl<T: Send + 'static, F: Fn(&T, usize) -> Vec<Text> + Send + 'static> Timetable<T, F> {
    pub(crate) fn boxed(build: &Build, mut trips: Vec<(Time, T)>, event: F) -> Result<Box<dyn Component>> {
        trips.sort_by_key(|trip| trip.0);
        let clock = build.clock();
        let first = trips.partition_point(|trip| trip.0 < clock.start);
        if let (Some(earliest), Some(latest)) = (trips.first(), trips.last())
            && trips.get(first).is_none_or(|trip| trip.0 > clock.end())
        {
            let [start, end] = [earliest.0, latest.0]
                .map(|time| Time::from_nanos(time.nanos() - time.nanos().rem_euclid(1_000_000_000)));
            let error = Error::new(format!("its trips are from {start} to {end}, and none is within the run"));
            return Err(error.help(format!("`start: {start}` begins the run with the first")).in_setting("file"));
        }
        Ok(Box::new(Self { trips, event, first, next: first, output: build.output("trips")? }))
    }
}

impl<T: Send + 'static, F: Fn(&T, usize) -> Vec<Text> + Send + 'static> Component for Timetable<T, F> {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.react(io, Cause::default())
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        while let Some((_, trip)) = self.trips.get(self.next).filter(|trip| trip.0 <= io.now()) {
            io.emit(self.output, (self.event)(trip, self.next).into_iter().map(Value::from))?;
            self.next += 1;
        }
        io.wake_at(self.trips.get(self.next).map_or(Time::NEVER, |trip| trip.0))
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        vec![("trips", ((self.next - self.first) as u64).into()), ("skipped", (self.first as u64).into())]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.next)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.next = state::decode(bytes)?;
        Ok(())
    }
}
