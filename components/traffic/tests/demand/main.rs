//! SUMO's route files and people on foot, without any vehicle being driven.

mod schedule;
mod types;
mod walking;

use simbraid_engine::{RandomKey, Result, Time};
use simbraid_roads::RoadMap;
use simbraid_traffic::demand::{Trip, Walk};
use simbraid_traffic::sumo::{Defaults, Schedule};
use simbraid_traffic::vehicle_type::VehicleType;

const NET: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../roads/tests/roads/crossroads.net.xml");

fn at(seconds: f64) -> Time {
    Time::from_seconds(seconds).unwrap()
}

struct Demand {
    map: RoadMap,
    types: Vec<VehicleType>,
    schedule: Schedule,
}

impl Demand {
    /// These elements, from line 2 of `routes.xml`, which is the map's additional file too.
    fn with(elements: &str, defaults: Defaults) -> Result<Self> {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("routes.xml");
        std::fs::write(&file, format!("<routes>\n{elements}\n</routes>")).unwrap();
        std::fs::write(folder.path().join("more.xml"), r#"<routes><vType id="included" length="9"/></routes>"#)
            .unwrap();
        let (map, mut types) = (RoadMap::of_sumo(NET.as_ref(), &[&file])?, Vec::new());
        let schedule = Schedule::read(&[&file], &map, &mut types, defaults, RandomKey::new(1))?;
        Ok(Self { map, types, schedule })
    }

    fn of(elements: &str) -> Self {
        Self::with(elements, Defaults::default()).unwrap_or_else(|error| panic!("{error}"))
    }

    fn until(&mut self, until: Time) -> (Vec<Trip>, Vec<Walk>) {
        let (mut trips, mut walks) = Default::default();
        self.schedule.due(until, &mut trips, &mut walks);
        (trips, walks)
    }

    fn trips(&mut self) -> Vec<Trip> {
        self.until(Time::NEVER).0
    }
}

#[track_caller]
fn assert_refused(elements: &str, parts: &[&str]) {
    let error = Demand::with(elements, Defaults::default()).err().expect("an error").to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}
