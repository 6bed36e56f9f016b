//! Measures the traffic: per road, and at loops in the lanes.

use serde::{Deserialize, Serialize};
use simbraid_roads::{LaneId, Network, RoadId};

use super::View;
use super::car::Car;
use crate::driver::STANDING;
use crate::extremes::{least, most};

/// What one car did on one lane in one step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Sample {
    lane: LaneId,
    seconds: f32,
    distance: f32,
    /// The length of queue that it makes, if it stands.
    queue: f32,
    entered: bool,
    stopped: bool,
}

/// A car over a loop, for some seconds of a step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Hit {
    index: u32,
    seconds: f32,
    /// Its speed, if its front reached the loop in this step.
    passing: Option<f32>,
}

/// What the cars of one region did in one step.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Measured {
    samples: Vec<Sample>,
    hits: Vec<Hit>,
}

/// Sums for one road since its last report. They follow the vehicles' fronts.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RoadReading {
    pub(crate) seconds: f64,
    pub(crate) distance: f64,
    pub(crate) entered: u32,
    pub(crate) stops: u32,
    /// The longest queue in any lane.
    pub(crate) queue: f32,
}

/// Sums for one loop since its last report.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LoopReading {
    pub(crate) count: u32,
    pub(crate) speeds: f64,
    pub(crate) occupied: f64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Readings {
    pub(crate) roads: Vec<RoadReading>,
    pub(crate) loops: Vec<LoopReading>,
    /// When each loop last had a vehicle on it, in seconds on the run's clock.
    pub(super) last_seen: Vec<f64>,
}

impl View<'_> {
    /// Notes the move of a car whose front was at `start`, on each lane that it touched.
    pub(super) fn measure(&self, car: &Car, start: f32, measured: &mut Measured) {
        let (mut lane, mut from, mut to) = (car.lane, start, car.position);
        let mut links = car.links[..car.held.into()].iter().map(|&link| &self.network[link]);
        let stands = car.speed < STANDING;
        let seconds_within = |low: f32, high: f32, from: f32, to: f32| {
            let share = (least(to, high) - most(from, low)) / (to - from);
            self.step * if to > from { most(share, 0.0) } else { f32::from(low <= from && from <= high) }
        };
        while to >= 0.0 {
            let length = self.tracks[lane.index()].length;
            if self.instruments.roads && from <= length {
                measured.samples.push(Sample {
                    lane,
                    seconds: seconds_within(0.0, length, from, to),
                    distance: least(to, length) - most(from, 0.0),
                    queue: if stands { car.length + self.driver(car).min_gap } else { 0.0 },
                    entered: from < 0.0,
                    stopped: stands && car.standing == self.step,
                });
            }
            let loops = &self.instruments.loops[self.instruments.loops.partition_point(|at| at.0 < lane)..];
            for &(_, position, index) in loops.iter().take_while(|at| at.0 == lane) {
                if to >= position && from < position + car.length {
                    let seconds = seconds_within(position, position + car.length, from, to);
                    measured.hits.push(Hit { index, seconds, passing: (from < position).then_some(car.speed) });
                }
            }
            let Some(link) = links.next() else { break };
            (lane, from, to) = (link.to, from - length - link.length, to - length - link.length);
        }
    }
}

impl Readings {
    pub(super) fn new(loops: usize) -> Self {
        Self {
            roads: Vec::new(),
            loops: vec![LoopReading::default(); loops],
            last_seen: vec![f64::NEG_INFINITY; loops],
        }
    }

    /// Adds, and clears, what was measured in the step that ends at `time`.
    pub(super) fn add(&mut self, measured: &mut Measured, network: &Network, time: f64) {
        for samples in measured.samples.chunk_by(|a, b| a.lane == b.lane) {
            let road = &mut self.roads[network[samples[0].lane].road.index()];
            for sample in samples {
                road.seconds += f64::from(sample.seconds);
                road.distance += f64::from(sample.distance);
                road.entered += u32::from(sample.entered);
                road.stops += u32::from(sample.stopped);
            }
            road.queue = most(road.queue, samples.iter().map(|sample| sample.queue).sum());
        }
        measured.samples.clear();
        for hit in measured.hits.drain(..) {
            let reading = &mut self.loops[hit.index as usize];
            reading.count += u32::from(hit.passing.is_some());
            reading.speeds += f64::from(hit.passing.unwrap_or(0.0));
            reading.occupied += f64::from(hit.seconds);
            self.last_seen[hit.index as usize] = time;
        }
    }

    pub(super) fn count_departure(&mut self, road: RoadId) {
        if let Some(road) = self.roads.get_mut(road.index()) {
            road.entered += 1;
        }
    }
}
