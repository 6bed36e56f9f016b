//! Checks the settings of a `population`, and describes and builds it.

use simbraid_engine::{
    Build, Component, Config, Describe, Error, Interface, Period, Result, Source, Span, Time, Timing, Value,
};
use simbraid_roads::RoadMap;
use simbraid_traffic::TrafficConfig;

use crate::component::Population;
use crate::config::{EventSettings, LineSettings, MOST_PERSONS, PopulationConfig, TableFiles, default_weather};
use crate::metrics::METRICS;
use crate::ports;
use crate::tables::{Tables, check_sum};

/// Reports the settings that are out of their ranges.
struct Ranges<'a, 'b>(&'a mut Describe<'b>);

impl Ranges<'_, '_> {
    fn within(&mut self, setting: &str, value: impl Into<Option<f64>>, [low, high]: [f64; 2], unit: &str) {
        if let Some(value) = value.into().filter(|value| !(low..=high).contains(value)) {
            let name = setting.rsplit('.').next().unwrap_or(setting);
            self.problem(setting, format!("`{name}` is {value}{unit}, but must be from {low} to {high}{unit}"));
        }
    }

    fn count(&mut self, setting: &str, value: impl Into<Option<u32>>, range: [u32; 2]) {
        self.within(setting, value.into().map(f64::from), range.map(f64::from), "");
    }

    fn hourly(&mut self, setting: &str, values: &[f64]) {
        if values.len() != 24 {
            self.problem(setting, format!("it has {} numbers, and needs one for each of the 24 hours", values.len()));
        } else if values.iter().any(|value| !(0.0..=1e9).contains(value)) || values.iter().all(|&value| value == 0.0) {
            self.problem(setting, "its numbers must be from 0 up, and not all 0");
        }
    }

    fn problem(&mut self, setting: &str, message: impl std::fmt::Display) {
        self.0.problem(setting, Error::new(message));
    }

    /// A bare number is seconds, and whoever writes `19` for a time of day means the hour.
    fn time_of_day(&mut self, setting: &str, time: Time) {
        let seconds = time.seconds();
        if seconds > 0.0 && seconds < 30.0 {
            let error = Error::new(format!("this is {seconds} s after midnight"));
            self.0.problem(setting, error.help("write a time of day in quotes, such as \"19:00\""));
        }
    }

    fn headway(&mut self, setting: &str, every: Span) {
        self.within(setting, every.seconds(), [10.0, 86_400.0], " s");
        if (10.0..60.0).contains(&every.seconds()) {
            self.0.warn(format!("`{setting}` is {0} s; for minutes write `{0}min`", every.seconds()));
        }
    }

    fn line(&mut self, setting: &str, line: &LineSettings) {
        let at = |key| format!("{setting}.{key}");
        if !(2..=1000).contains(&line.stops.len()) {
            self.problem(&at("stops"), "a line has from 2 to 1000 stops");
        }
        self.headway(&at("every"), line.every);
        self.time_of_day(&at("first"), line.first);
        self.time_of_day(&at("last"), line.last);
        line.departures.iter().for_each(|&time| self.time_of_day(&at("departures"), time));
        self.count(&at("capacity"), line.capacity, [1, 100_000]);
        self.within(&at("speed"), line.speed.map(|speed| speed.0), [1.0, 100.0], " m/s");
        if !(0.0..=86_400.0).contains(&(line.last - line.first).seconds()) {
            self.problem(&at("last"), "`last` must be within a day after `first`; write 00:30 as 24:30");
        }
    }

    fn event(&mut self, setting: &str, event: &EventSettings) {
        let at = |key| format!("{setting}.{key}");
        self.time_of_day(&at("begin"), event.begin);
        self.time_of_day(&at("end"), event.end);
        if event.end <= event.begin {
            self.problem(&at("end"), "an event must end after it begins; write 01:00 of the next day as 25:00");
        }
        self.within(&at("exit_rate"), event.exit_rate.0, [0.01, 1e6], "/s");
        self.within(&at("parking"), event.parking.0, [0.0, 5000.0], " m");
        if !event.modes.is_empty() {
            self.0.check(&at("modes"), check_sum("the modes", event.modes.values().map(|share| share.0).sum()));
        }
    }
}

impl PopulationConfig {
    fn check(&self, describe: &mut Describe) {
        let TableFiles { strata, curves, stays, destinations, districts, uses, modes, weather } = &self.tables;
        let files = [
            ("persons", &self.persons),
            ("zones", &self.zones),
            ("tables.strata", strata),
            ("tables.curves", curves),
            ("tables.stays", stays),
            ("tables.destinations", destinations),
            ("tables.districts", districts),
            ("tables.uses", uses),
            ("tables.modes", modes),
            ("tables.weather", weather),
        ];
        for (setting, file) in files {
            file.iter().for_each(|file| _ = describe.file(setting, file));
        }
        let mut ranges = Ranges(describe);
        if self.size.is_some() == self.persons.is_some() {
            ranges.problem("size", "a population needs either a `size` or a file of `persons`");
        }
        if self.zones.is_some() && self.places.is_some() {
            ranges.problem("places", "places come either from `zones` or by the rule, not both");
        }
        ranges.count("size", self.size, [1, MOST_PERSONS]);
        ranges.count("places", self.places, [1, 1_000_000]);
        ranges.count("taxis", self.taxis, [0, 1_000_000]);
        ranges.count("through.trips", self.through.trips, [0, MOST_PERSONS]);
        ranges.count("buses.capacity", self.buses.capacity, [1, 100_000]);
        ranges.within("buses.spacing", self.buses.spacing.0, [100.0, 1e5], " m");
        ranges.within("buses.stop_spacing", self.buses.stop_spacing.0, [100.0, 1e4], " m");
        self.buses.every.into_iter().for_each(|every| ranges.headway("buses.every", every));
        ranges.within("interval", self.interval.seconds(), [1.0, 1e9], " s");
        ranges.hourly("through.profile", &self.through.profile);
        self.curve_factors.iter().for_each(|factors| ranges.hourly("curve_factors", factors));
        self.lines.iter().for_each(|(name, line)| ranges.line(&format!("lines.{name}"), line));
        self.events.iter().for_each(|(name, event)| ranges.event(&format!("events.{name}"), event));
    }

    /// Makes the further connections with the `traffic` that `arrivals` come from, unless the pipeline has them.
    fn join_traffic(&self, describe: &mut Describe) {
        let (incoming, all) = (describe.incoming().unwrap_or_default(), describe.all::<TrafficConfig>());
        let feeds = |name: &str| incoming.iter().any(|one| one.source == format!("{name}.arrivals"));
        let Some(&(traffic, settings)) = all.iter().find(|traffic| feeds(traffic.0)) else { return };
        if settings.map != self.map {
            describe.problem("map", Error::new(format!("`{traffic}` drives on another map, `{}`", settings.map)));
        }
        for port in ["interventions", "walks"]
            .into_iter()
            .filter(|port| !describe.named_inputs().contains(port))
            .collect::<Vec<_>>()
        {
            describe.connect("", &format!("{traffic}.{port}"), port);
        }
        let has_weather = self.weather != default_weather()
            || self.tables.weather.is_some()
            || describe.named_inputs().contains("weather");
        if has_weather {
            let from = format!("{}.road_speed", describe.name());
            describe.join("weather", &from, &format!("{traffic}.speed_factor"));
        }
    }
}

impl Config for PopulationConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        describe.resource("map", &self.map, Some(RoadMap::KIND));
        self.check(describe);
        self.join_traffic(describe);
        let mut interface = Interface::new(Timing::React(Period::from_millis(1000))).source(Source::Endless);
        (interface.inputs, interface.outputs) = (ports::inputs(&self.weather), ports::outputs(&self.map));
        Some(METRICS.iter().fold(interface, |interface, (name, unit, doc, _)| interface.metric(name, unit, doc)))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Population::new(self, build)?))
    }

    /// A misspelt weather is found before the run. A faulty table is reported when the component is built.
    fn interpret(&self, input: &str, written: &Value) -> Option<Result<Value>> {
        let tables = (input == "weather").then(|| Tables::read(self))?.ok()?;
        Some(tables.weather(&written.to_string()).map(|_| written.clone()))
    }
}
