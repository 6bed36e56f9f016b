//! What `population` counts, and the metrics that it reports.

use simbraid_engine::Value;

use crate::city::City;
use crate::day::Day;
use crate::vocabulary::{Mode, Seconds};

fn mean((count, seconds): (u64, Seconds)) -> Value {
    (seconds as f64 / count as f64).into()
}

pub(crate) fn count(count: usize) -> Value {
    (count as u64).into()
}

/// A metric's name, unit and meaning, and how to read it.
type Metric = (&'static str, &'static str, &'static str, fn(&Day, &City) -> Value);

pub(crate) const METRICS: &[Metric] = &[
    ("persons", "", "Its size.", |day, _| count(day.persons.len())),
    ("trips", "", "The trips that they have begun.", |day, _| day.tally.all_trips().into()),
    ("trips_per_person", "", "Those over the size.", |day, _| {
        (day.tally.all_trips() as f64 / day.persons.len() as f64).into()
    }),
    ("mean_trip_duration", "s", "The mean time from door to door.", |day, _| mean(day.tally.ended)),
    ("median_work_stay", "s", "The median of the stays at work or school that have ended.", |day, _| {
        day.tally.median_work_stay().into()
    }),
    (
        "mean_car_speed",
        "m/s",
        "The distance that their cars drove in the traffic, over the time that it took.",
        |day, _| (day.tally.driven.0 / day.tally.driven.1).into(),
    ),
    ("walk_share", "", "The share of the trips on foot.", |day, _| day.tally.share(Mode::Walk)),
    ("bicycle_share", "", "The share by bicycle.", |day, _| day.tally.share(Mode::Bicycle)),
    ("car_share", "", "The share by car.", |day, _| day.tally.share(Mode::Car)),
    ("taxi_share", "", "The share by taxi.", |day, _| day.tally.share(Mode::Taxi)),
    ("bus_share", "", "The share by bus alone.", |day, _| day.tally.share(Mode::Bus)),
    ("metro_share", "", "The share with a ride on the metro.", |day, _| day.tally.share(Mode::Metro)),
    ("lines", "", "Bus and metro lines, each direction counting.", |_, city| count(city.transit.routes.len())),
    ("boardings", "", "Times that someone got on a bus or train.", |day, _| day.tally.boardings.0.into()),
    ("mean_wait", "s", "Their mean wait at the stop.", |day, _| mean(day.tally.boardings)),
    ("left_behind", "", "Times that someone found no room on one.", |day, _| day.tally.left_behind.into()),
    ("stranded", "", "Rides that were walked, after the last run or for want of room.", |day, _| {
        day.tally.stranded.into()
    }),
    ("through_trips", "", "Trips from edge to edge of the map.", |day, _| day.tally.through_trips.into()),
    ("attended", "", "Those who reached an event before its end.", |day, _| {
        day.tally.crowds.iter().map(|crowd| u64::from(crowd.attended)).sum::<u64>().into()
    }),
    (
        "clearance_time",
        "s",
        "From an event's end until the last has got away; the longest, if there are several.",
        |day, _| day.tally.clearance_time().into(),
    ),
    ("places", "", "The places that there are.", |_, city| count(city.places.all().len())),
    ("places_from", "", "Where they come from: `zones`, `buildings` or `rule`.", |_, city| city.places.source.into()),
    ("places_left_out", "", "Buildings that no road reaches.", |_, city| count(city.places.left_out)),
    ("cancelled", "", "Trips that the traffic cancelled, and that were finished without it.", |day, _| {
        day.tally.cancelled.into()
    }),
    ("impossible_modes", "", "Answers to `mode` that could not be followed.", |day, _| {
        day.tally.impossible_modes.into()
    }),
    ("lost", "", "Persons who are not in exactly one place or vehicle. Always 0.", |day, _| day.lost().into()),
];
