//! The speed and the flow on each road, to colour it by.

use serde::Deserialize;
use serde_json::json;
use simbraid_engine::{Error, Result};
use simbraid_roads::{Point, RoadMap};

use crate::packet::Packet;
use crate::role::Role;
use crate::run::Shown;
use crate::source::{Rows, Source};

/// The seconds of traffic that a road's colour stands for, and the samples that are taken of them.
const WINDOW: f64 = 60.0;
const SAMPLES: usize = 6;
/// No further sample is taken once this many vehicles have been counted.
const ENOUGH_ROWS: usize = 40_000;
/// A body further than this from the middle of every lane is on no road.
const ON_ROAD: f64 = 4.0;

#[derive(Deserialize)]
pub(crate) struct RoadsRequest {
    time: f64,
}

/// For each road, the vehicles seen on it and the sum of their speeds, both summed over the samples.
pub(crate) struct Tally<'a> {
    map: &'a RoadMap,
    sums: Vec<[f64; 2]>,
    samples: f64,
}

impl<'a> Tally<'a> {
    /// From the traffic's own reports if they were logged, and otherwise from up to `samples` of its vehicles.
    /// `None` if there are neither.
    pub fn of(run: &'a Shown, from: f64, to: f64, samples: usize, enough: usize) -> Result<Option<Self>> {
        let Some(map) = run.map.as_deref() else { return Ok(None) };
        let mut tally = Self { map, sums: vec![[0.0; 2]; map.network().roads().len()], samples: 0.0 };
        if let Some(reports) = run.with_role(Role::Roads).next().filter(|_| run.record["status"] != "running") {
            // A report ends its interval.
            let end = reports.around(to)?.1.unwrap_or(to);
            let start = if to - from > WINDOW { from } else { reports.around(end)?.0.unwrap_or(end) };
            reports.scan(start, end).try_for_each(|rows| tally.add_reports(reports, &rows?))?;
            return Ok(Some(tally));
        }
        let drives = |source: &&Source| source.find("speed").is_some() && !source.minor;
        let vehicles = run.with_role(Role::Bodies).filter(drives).min_by_key(|source| source.find("length").is_none());
        let Some(vehicles) = vehicles else { return Ok(None) };
        let mut counted = 0;
        for sample in (0..samples).rev() {
            let rows = run.source(&vehicles.name)?.at(from + (to - from) * (sample + 1) as f64 / samples as f64)?;
            tally.add_vehicles(vehicles, &rows)?;
            counted += rows.len();
            if counted > enough {
                break;
            }
        }
        Ok(Some(tally))
    }

    fn road(&self, id: &str) -> Option<usize> {
        (!id.is_empty()).then(|| self.map.road_with_id(id).ok()).flatten().map(|road| road.index())
    }

    fn add_reports(&mut self, source: &Source, rows: &Rows) -> Result<()> {
        let number = |name| rows.numbers(source.find(name));
        let (roads, speeds, flows) = (rows.texts(source.find("road"))?, number("speed")?, number("flow")?);
        self.samples += number("time")?.chunk_by(|a, b| a == b).count() as f64;
        for ((road, speed), flow) in roads.get().texts().iter().zip(speeds).zip(flows) {
            if let Some(road) = self.road(road) {
                let driven = flow * f64::from(self.map.network().roads()[road].length);
                self.add(road, if speed > 0.0 { driven / speed } else { 1.0 }, driven);
            }
        }
        Ok(())
    }

    fn add_vehicles(&mut self, source: &Source, rows: &Rows) -> Result<()> {
        let number = |name| rows.numbers(source.find(name));
        let roads: Vec<Option<usize>> = if let Some(road) = source.find("road") {
            rows.texts(Some(road))?.get().texts().iter().map(|id| self.road(id)).collect()
        } else {
            let nearest = |point: Point| self.map.nearest(point).filter(|near| near.1.distance(point) < ON_ROAD);
            let points = number("x")?.into_iter().zip(number("y")?).map(|(x, y)| Point::checked(x, y).ok());
            points.map(|point| Some(nearest(point?)?.0.index())).collect()
        };
        self.samples += 1.0;
        for (road, speed) in roads.into_iter().zip(number("speed")?) {
            road.into_iter().for_each(|road| self.add(road, 1.0, speed));
        }
        Ok(())
    }

    fn add(&mut self, road: usize, vehicles: f64, speeds: f64) {
        if speeds.is_finite() {
            self.sums[road] = [self.sums[road][0] + vehicles, self.sums[road][1] + speeds];
        }
    }

    /// For each road with traffic, its mean speed as a share of its limit, and its flow in vehicles an hour.
    pub fn measures(&self) -> impl Iterator<Item = Option<[f64; 2]>> {
        self.sums.iter().zip(self.map.network().roads()).map(|(&[vehicles, speeds], road)| {
            let flow = 3600.0 * speeds / f64::from(road.length) / self.samples;
            (vehicles > 0.0).then(|| [speeds / vehicles / f64::from(road.speed), flow])
        })
    }
}

/// Two [measures](Tally::measures) for each road, which are -1 without traffic.
pub(crate) fn roads(run: &Shown, request: &RoadsRequest) -> Result<Packet> {
    let from = (request.time - WINDOW).max(run.span().0);
    let tally = Tally::of(run, from, request.time, SAMPLES, ENOUGH_ROWS)?;
    let tally = tally.ok_or_else(|| Error::new("this run has logged neither vehicles nor roads"))?;
    let measures: Vec<f32> = tally.measures().flat_map(|both| both.unwrap_or([-1.0; 2])).map(|it| it as f32).collect();
    Ok(Packet::new(json!({})).floats("measures", &measures))
}
