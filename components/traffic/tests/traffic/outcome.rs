//! What a run has recorded, and the questions that tests ask of it.

use std::collections::BTreeMap;

use simbraid_engine::{Simulation, Text, Value};

/// One vehicle at one instant, from the `vehicles` table.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub time: f64,
    pub id: Text,
    pub x: f64,
    pub y: f64,
    pub heading: f64,
    pub speed: f64,
    pub length: f64,
    pub width: f64,
    pub level: i64,
    pub road: Text,
    pub lane: i64,
}

/// One event of `arrivals`.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub time: f64,
    pub id: Text,
    pub kind: Text,
    pub duration: f64,
    pub distance: f64,
    pub time_loss: f64,
    pub depart_delay: f64,
    pub energy: f64,
    pub co2: f64,
}

/// An event or a table's row, from any other output.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub time: f64,
    pub cells: BTreeMap<Text, Value>,
}

impl Row {
    pub fn number(&self, name: &str) -> f64 {
        self.cells.get(name).and_then(Value::as_float).unwrap_or_else(|| panic!("no `{name}` in {self:?}"))
    }

    pub fn text(&self, name: &str) -> &str {
        let Value::Text(text) = &self.cells[name] else { panic!("`{name}` is no text") };
        text
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub samples: Vec<Sample>,
    pub arrivals: Vec<Arrival>,
    pub questions: Vec<Vec<Value>>,
    pub rows: BTreeMap<&'static str, Vec<Row>>,
}

pub struct Outcome {
    pub record: Record,
    pub simulation: Simulation,
}

impl Outcome {
    pub fn count(&self, metric: &str) -> u64 {
        self.metric(metric) as u64
    }

    pub fn metric(&self, metric: &str) -> f64 {
        self.simulation.metric("traffic", metric).and_then(|value| value.as_float()).unwrap()
    }

    pub fn rows(&self, output: &str) -> &[Row] {
        self.record.rows.get(output).map_or(&[], Vec::as_slice)
    }

    pub fn at(&self, id: &str, time: f64) -> &Sample {
        self.record.samples.iter().find(|sample| sample.time == time && sample.id == id).unwrap()
    }

    /// The roads that a vehicle drove on, in order.
    pub fn roads(&self, id: &str) -> Vec<&str> {
        let mut roads: Vec<_> = self.track(id).into_iter().map(|at| at.road.as_str()).collect();
        roads.dedup();
        roads
    }

    /// Where a vehicle stood for over five seconds, and for how long.
    pub fn halts(&self, id: &str) -> Vec<(&Sample, f64)> {
        let track = self.track(id);
        let stays = track.chunk_by(|a, b| a.speed < 0.1 && b.speed < 0.1);
        stays.map(|stay| (stay[0], stay[stay.len() - 1].time - stay[0].time)).filter(|stay| stay.1 > 5.0).collect()
    }

    /// The vehicles an hour that pass a point of a ring of this length, from the time `from` on.
    pub fn ring_flow(&self, length: f64, from: f64) -> f64 {
        let samples = &self.record.samples[self.record.samples.partition_point(|at| at.time < from)..];
        let instants = samples.chunk_by(|a, b| a.time == b.time).count() as f64;
        samples.iter().map(|at| at.speed).sum::<f64>() / instants / length * 3600.0
    }

    pub fn track(&self, id: &str) -> Vec<&Sample> {
        self.record.samples.iter().filter(|sample| sample.id == id).collect()
    }

    pub fn arrival(&self, id: &str) -> &Arrival {
        self.record.arrivals.iter().find(|arrival| arrival.id == id).unwrap()
    }

    /// Every random trip arrived, with no overlap and no teleport.
    pub fn assert_sound(&self, what: &str) {
        let trips = self.simulation.metric("demand", "trips").and_then(|value| value.as_float()).unwrap() as u64;
        assert!(trips > 0, "{what}");
        assert_eq!(["arrived", "overlaps", "teleports"].map(|name| self.count(name)), [trips, 0, 0], "{what}");
    }

    /// Each trip is accounted for, and each intervention that was counted is in the log.
    pub fn assert_balanced(&self, requested: u64) {
        assert_eq!(
            ["arrived", "running", "waiting", "cancelled"].map(|name| self.count(name)).iter().sum::<u64>(),
            requested
        );
        let kinds = ["gridlock", "divert", "teleport", "move_start", "cut_short", "cancel"];
        let logged =
            kinds.map(|kind| self.rows("interventions").iter().filter(|row| row.text("kind") == kind).count() as u64);
        let metrics = ["gridlocks", "diverted", "teleports", "moved_starts", "cut_short", "cancelled"];
        assert_eq!(logged, metrics.map(|name| self.count(name)));
    }

    /// The pairs of logged rectangles that overlap, on any levels.
    pub fn overlaps(&self) -> Vec<(&Sample, &Sample)> {
        self.record.samples.chunk_by(|a, b| a.time == b.time).flat_map(overlaps).collect()
    }

    /// The first such pair on one level.
    pub fn first_overlap(&self) -> Option<(&Sample, &Sample)> {
        self.overlaps().into_iter().find(|(a, b)| a.level == b.level)
    }
}

/// The pairs that overlap at one instant, by a test that shares no code with the model.
pub fn overlaps(instant: &[Sample]) -> Vec<(&Sample, &Sample)> {
    // The sweep runs askew, so that it meets no street of a grid all at once.
    let mut cars: Vec<_> =
        instant.iter().map(|car| (0.8 * car.x + 0.6 * car.y, 0.6 * car.x - 0.8 * car.y, car)).collect();
    cars.sort_by(|a, b| a.0.total_cmp(&b.0));
    let reach = instant.iter().map(|car| car.length + car.width).fold(0.0, f64::max);
    let mut pairs = Vec::new();
    for (index, a) in cars.iter().enumerate() {
        let near = cars[index + 1..].iter().take_while(|b| b.0 - a.0 < reach);
        pairs.extend(near.filter(|b| (a.1 - b.1).abs() < reach && overlap(a.2, b.2)).map(|b| (a.2, b.2)));
    }
    pairs
}

/// Whether an edge of one crosses an edge of the other, or one holds the middle of the other.
fn overlap(a: &Sample, b: &Sample) -> bool {
    type Corner = (f64, f64);
    // The second is a hair narrower, so that two in one lane do not have sides on one line.
    let edges = |car: &Sample, hair: f64| {
        let (front, side) = (car.length / 2.0, car.width / 2.0 - hair);
        let (sin, cos) = car.heading.sin_cos();
        let corners = [(front, side), (-front, side), (-front, -side), (front, -side)]
            .map(|(ahead, left)| (car.x + ahead * cos - left * sin, car.y + ahead * sin + left * cos));
        [0, 1, 2, 3].map(|index| (corners[index], corners[(index + 1) % 4]))
    };
    let side = |(p, q): (Corner, Corner), r: Corner| (q.0 - p.0) * (r.1 - p.1) > (q.1 - p.1) * (r.0 - p.0);
    let cross = |e: (Corner, Corner), f: (Corner, Corner)| side(e, f.0) != side(e, f.1) && side(f, e.0) != side(f, e.1);
    let holds = |outer: &Sample, inner: &Sample| edges(outer, 0.0).into_iter().all(|e| side(e, (inner.x, inner.y)));
    holds(a, b) || holds(b, a) || edges(a, 0.0).into_iter().any(|e| edges(b, 0.001).into_iter().any(|f| cross(e, f)))
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}
