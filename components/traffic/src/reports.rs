//! The `roads` and `detectors` outputs, which sum up the traffic interval by interval.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Build, Error, Field, Io, Kind, Output, Port, Result, Span, Text, Time, Value};
use simbraid_roads::{LaneId, Network, Road, RoadMap};

use crate::config::{DetectorSettings, TrafficConfig};
use crate::demand::Detector;
use crate::world::{LoopReading, Readings, RoadReading, World};

pub(crate) fn roads() -> Port {
    let fields = [
        Field::text("road").doc("The road's id."),
        Field::float("duration", "s").doc("The length of the interval, which ends with this event."),
        Field::new("entered", Kind::Int).doc("The vehicles that entered it or departed from it."),
        Field::float("flow", "/s").doc("The distance driven on it, over its length and the duration."),
        Field::float("speed", "m/s").doc("The distance driven, over the time spent on it."),
        Field::float("density", "/m").doc("The time spent on it, over its length and the duration."),
        Field::float("travel_time", "s").doc("Its length over the speed."),
        Field::new("stops", Kind::Int).doc("How often a vehicle came to a stand."),
        Field::float("queue", "m").doc("The most that standing vehicles took up in one lane, with their gaps."),
    ];
    Port::events("roads", fields).doc("For each `interval`, the traffic on each road that had any.")
}

pub(crate) fn detectors() -> Port {
    let fields = [
        Field::text("detector").doc("The loop's name."),
        Field::float("duration", "s").doc("The length of the interval, which ends with this event."),
        Field::new("count", Kind::Int).doc("The vehicles whose fronts passed it."),
        Field::float("flow", "/s").doc("That count over the duration."),
        Field::float("speed", "m/s").doc("Their mean speed."),
        Field::new("occupancy", Kind::Float)
            .doc("The share of the time that a vehicle was on it, as a mean of its lanes."),
    ];
    Port::events("detectors", fields).doc("For each `interval`, what each loop has counted.")
}

/// What is reported together: all the roads, or the loops of one detector.
struct Subject {
    detector: Option<(Text, Range<usize>)>,
    period: Span,
}

/// How far the measuring has got, and when each subject's interval began.
#[derive(Serialize, Deserialize)]
pub(crate) struct Progress {
    measured: Time,
    since: Vec<Time>,
}

pub(crate) struct Reports {
    subjects: Vec<Subject>,
    pub(crate) progress: Progress,
    roads: Output,
    detectors: Output,
}

impl Reports {
    /// The reports for the settings and for the `detectors` of route files, with the places of all their loops.
    pub(crate) fn new(
        config: &TrafficConfig,
        map: &RoadMap,
        detectors: &[Detector],
        build: &Build,
    ) -> Result<(Self, Vec<(LaneId, f32)>)> {
        let (mut subjects, mut loops) = (vec![Subject { detector: None, period: config.interval }], Vec::new());
        for (name, settings) in &config.detectors {
            let first = loops.len();
            loops.extend(places(map, settings).map_err(|error| error.in_setting(&format!("detectors.{name}")))?);
            subjects.push(Subject { detector: Some((name.into(), first..loops.len())), period: config.interval });
        }
        for detector in detectors {
            let period = detector.period.map_or(Ok(config.interval), Span::from_seconds)?;
            subjects.push(Subject { detector: Some((detector.id.clone(), loops.len()..loops.len() + 1)), period });
            loops.push((detector.lane, detector.position));
        }
        let start = build.clock().start;
        let progress = Progress { measured: start, since: vec![start; subjects.len()] };
        Ok((Self { subjects, progress, roads: build.output("roads")?, detectors: build.output("detectors")? }, loops))
    }

    /// Roads are measured only if someone listens.
    pub(crate) fn prepare(&self, io: &Io, world: &mut World) {
        if io.is_connected(self.roads) {
            world.measure_roads();
        }
    }

    /// Reports the intervals that are over at `time`.
    pub(crate) fn emit_due(
        &mut self,
        io: &mut Io,
        network: &Network,
        readings: &mut Readings,
        time: Time,
    ) -> Result<()> {
        self.progress.measured = time;
        self.emit(io, network, readings, |subject, elapsed| elapsed >= subject.period)
    }

    /// Reports the intervals that the run's end has cut short.
    pub(crate) fn emit_rest(&mut self, io: &mut Io, network: &Network, readings: &mut Readings) -> Result<()> {
        self.emit(io, network, readings, |_, elapsed| elapsed > Span::ZERO)
    }

    fn emit(
        &mut self,
        io: &mut Io,
        network: &Network,
        readings: &mut Readings,
        is_due: fn(&Subject, Span) -> bool,
    ) -> Result<()> {
        let Progress { measured, since } = &mut self.progress;
        for (subject, since) in
            self.subjects.iter().zip(since).filter(|(subject, since)| is_due(subject, *measured - **since))
        {
            let duration = (*measured - std::mem::replace(since, *measured)).seconds();
            if let Some((name, loops)) = &subject.detector {
                io.emit(self.detectors, detector_event(name, &mut readings.loops[loops.clone()], duration))?;
                continue;
            }
            for (road, reading) in network
                .roads()
                .iter()
                .zip(&mut readings.roads)
                .filter(|road| road.1.seconds > 0.0 || road.1.entered > 0)
            {
                io.emit(self.roads, road_event(road, std::mem::take(reading), duration))?;
            }
        }
        Ok(())
    }
}

fn places(map: &RoadMap, settings: &DetectorSettings) -> Result<Vec<(LaneId, f32)>> {
    let (network, id) = (map.network(), map.find_one(&settings.road)?);
    let road = &network[id];
    if settings.lane.is_some_and(|lane| usize::from(lane) >= road.lanes().len()) {
        return Err(Error::new(format!("the lanes of road `{}` go from 0 to {}", road.id, road.lanes().len() - 1)));
    }
    let position = settings.position.map(|position| position.0 as f32).or_else(|| map.along(&settings.road, id));
    let position = position.unwrap_or(road.length / 2.0);
    if position.abs() > road.length {
        return Err(Error::new(format!("road `{}` is only {:.1} m long", road.id, road.length)));
    }
    let lanes = road.lanes().filter(|&lane| settings.lane.is_none_or(|number| network[lane].number == number));
    let along = |length: f32| if position < 0.0 { (length + position).max(0.0) } else { position.min(length) };
    Ok(lanes.map(|lane| (lane, along(network[lane].length))).collect())
}

fn road_event(road: &Road, reading: RoadReading, duration: f64) -> [Value; 9] {
    let (length, speed) = (f64::from(road.length), reading.distance / reading.seconds);
    [
        road.id.clone().into(),
        duration.into(),
        u64::from(reading.entered).into(),
        (reading.distance / length / duration).into(),
        speed.into(),
        (reading.seconds / length / duration).into(),
        (length / speed).into(),
        u64::from(reading.stops).into(),
        f64::from(reading.queue).into(),
    ]
}

fn detector_event(name: &Text, loops: &mut [LoopReading], duration: f64) -> [Value; 6] {
    let sum = |value: fn(&LoopReading) -> f64| loops.iter().map(value).sum::<f64>();
    let (count, occupancy) = (sum(|one| one.count.into()), sum(|one| one.occupied) / duration / loops.len() as f64);
    let speed = sum(|one| one.speeds) / count;
    loops.fill(LoopReading::default());
    [
        name.clone().into(),
        duration.into(),
        (count as u64).into(),
        (count / duration).into(),
        speed.into(),
        occupancy.into(),
    ]
}
