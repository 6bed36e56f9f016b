//! The `gps-emulator` component: what a receiver on a simulated vehicle would send.

mod sentences;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Attachment, Build, Cause, Component, Config, Describe, Error, Field, Input, Interface, Io, Length, Output, Period,
    Port, Random, Result, Sealed, Span, Speed, Text, Timing, Value, state,
};
use simbraid_roads::{Point, RoadMap};

use crate::Line;
use crate::nmea::{DAY, SECOND};
use crate::vehicle::{north, placed_map};
use sentences::Reading;
pub use sentences::SentenceKind;
use simbraid_serial::Talker;

/// The Unix time at which the clock of a pipeline without a `date` reads zero: 2026 begins.
const DEFAULT_DATE: i64 = 20_454 * DAY;

/// A GPS receiver on a simulated vehicle. It gives fixes with noise, and writes them as NMEA 0183 to `<name>.nmea`
/// and to a serial port. Inside a pipeline with `per` it writes no file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EmulatorConfig {
    /// The map that the vehicles are on.
    pub map: String,
    /// The id of the vehicle. By default the first to appear. While it is absent, there is no fix.
    #[serde(default)]
    pub vehicle: Option<String>,
    /// The time between fixes.
    #[serde(default = "defaults::step")]
    pub step: Period,
    /// The deviation of the position's error, east and north each. That of the altitude is half as large again.
    #[serde(default = "defaults::noise")]
    pub noise: Length,
    /// The time in which that error's correlation falls to 1/e. With 0, each fix has an error of its own.
    #[serde(default = "defaults::correlation")]
    pub correlation: Span,
    /// The deviation of the velocity's error, east and north each.
    #[serde(default = "defaults::speed_noise")]
    pub speed_noise: Speed,
    /// The height of the map above sea level.
    #[serde(default)]
    pub altitude: Length,
    /// The sentences of each fix, in this order: any of GGA, GLL, GSA, GST, GSV, RMC, VTG and ZDA.
    #[serde(default = "defaults::sentences")]
    pub sentences: Vec<SentenceKind>,
    /// A serial port to write to as well. The run then goes in real time.
    #[serde(default)]
    pub port: Option<String>,
    /// The port's settings.
    #[serde(default)]
    pub serial: Line,
}

mod defaults {
    use super::*;

    pub fn step() -> Period {
        Period::from_millis(1000)
    }

    pub fn noise() -> Length {
        Length(1.5)
    }

    pub fn correlation() -> Span {
        Span::from_nanos(30 * SECOND)
    }

    pub fn speed_noise() -> Speed {
        Speed(0.05)
    }

    pub fn sentences() -> Vec<SentenceKind> {
        vec![SentenceKind::GGA, SentenceKind::GSA, SentenceKind::RMC]
    }
}

/// The first fields of a real receiver's fixes, and the same on the map.
fn fixes() -> Port {
    let mut port = crate::ports::fixes().doc("Each position that it found.");
    port.fields.truncate(6);
    port.fields.extend([
        Field::float("x", "m").doc("That position on the map, to the east."),
        Field::float("y", "m").doc("To the north."),
        Field::float("heading", "rad").doc("Its direction on the map, counter-clockwise from east."),
    ]);
    port
}

impl Config for EmulatorConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        describe.resource("map", &self.map, Some(RoadMap::KIND));
        self.serial.check(describe);
        let rules = [
            ("noise", (0.0..=1e4).contains(&self.noise.0), "it must be from 0 to 10km"),
            ("speed_noise", (0.0..=100.0).contains(&self.speed_noise.0), "it must be from 0 to 100m/s"),
            ("step", self.step.seconds() >= 1e-3, "sentences tell the time to a millisecond"),
            ("sentences", !self.sentences.is_empty(), "it needs a sentence"),
        ];
        for (setting, _, rule) in rules.into_iter().filter(|rule| !rule.1) {
            describe.problem(setting, Error::new(rule));
        }
        let pose = [("x", "m"), ("y", "m"), ("heading", "rad"), ("speed", "m/s")];
        let vehicles = Port::table("vehicles", pose.map(|(name, unit)| Field::float(name, unit)));
        let attachments =
            (!describe.is_in_instance()).then(|| format!("{}.nmea", describe.path())).into_iter().collect();
        let interface = Interface {
            live: self.port.is_some(),
            self_contained: describe.is_in_instance(),
            attachments,
            ..Interface::new(Timing::React(self.step))
        }
        .input(vehicles.frame(&self.map).extrapolated().required().doc("The table that the vehicle is in."))
        .output(fixes().frame(&self.map))
        .metric("fixes", "", "Fixes written.")
        .metric("void", "", "Steps at which the vehicle was absent.")
        .metric("dropped", "", "Steps whose sentences the `port` did not take.");
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let state = State {
            vehicle: self.vehicle.as_deref().map(Text::from),
            random: build.random().named("noise").stream(),
            error: None,
            fixes: 0,
            void: 0,
        };
        Ok(Box::new(Emulator {
            config: self.clone(),
            map: placed_map(build, &self.map)?,
            date: build.clock().date.unwrap_or(DEFAULT_DATE),
            vehicles: build.input("vehicles")?,
            fixes: build.output("fixes")?,
            file: build.interface().attachments.first().map(|name| Attachment::new(build.results().join(name))),
            talker: None,
            dropped: Arc::default(),
            row: 0,
            text: String::new(),
            state,
        }))
    }
}

struct Emulator {
    config: EmulatorConfig,
    map: Arc<RoadMap>,
    date: i64,
    vehicles: Input,
    fixes: Output,
    file: Option<Attachment>,
    talker: Option<Talker>,
    dropped: Arc<AtomicU64>,
    /// The row that the vehicle was in last.
    row: usize,
    text: String,
    state: State,
}

#[derive(Serialize, Deserialize)]
struct State {
    vehicle: Option<Text>,
    random: Random,
    /// East, north and up, in deviations: a first-order Gauss-Markov process.
    error: Option<[f64; 3]>,
    fixes: u64,
    void: u64,
}

impl Emulator {
    fn open(&mut self, sealed: Sealed) -> Result<()> {
        let open = |port: &String| Talker::open(port, self.config.serial, self.dropped.clone());
        self.talker = self.config.port.as_ref().map(open).transpose()?;
        self.file.as_mut().map_or(Ok(()), |file| file.open(sealed))
    }

    /// The vehicle's `x`, `y`, `heading` and `speed`, if it is there.
    fn pose(&mut self, io: &Io) -> Option<[f64; 4]> {
        let table = Some(io.table(self.vehicles)).filter(|table| !table.is_empty())?;
        let (ids, wanted) = (table.ids(), self.state.vehicle.get_or_insert_with(|| table.ids()[0].clone()));
        if ids.get(self.row) != Some(wanted) {
            self.row = ids.iter().position(|id| id == wanted)?;
        }
        Some([1, 2, 3, 4].map(|field| table.column(field).floats()[self.row]))
            .filter(|pose| pose.iter().all(|value| value.is_finite()))
    }

    fn measure(&mut self, [x, y, heading, speed]: [f64; 4]) -> (Reading, Point, f64) {
        const VERTICAL: f64 = 1.5;
        let (config, State { random, error, .. }) = (&self.config, &mut self.state);
        let kept = libm::exp(-config.step.seconds() / config.correlation.seconds());
        let [east, northward, up] = *error.insert(match *error {
            Some(error) => error.map(|error| kept * error + (1.0 - kept * kept).sqrt() * random.normal()),
            None => [(); 3].map(|()| random.normal()),
        });
        let (noise, projection) = (config.noise.0, self.map.projection());
        let position = Point::new(x + noise * east, y + noise * northward);
        let (lat, lon) = projection.to_degrees(position);
        let [along_x, along_y] = [libm::cos(heading), libm::sin(heading)]
            .map(|share| speed * share + config.speed_noise.0 * random.normal());
        let speed = libm::hypot(along_x, along_y);
        let heading = if speed > 0.0 { libm::atan2(along_y, along_x) } else { heading };
        let reading = Reading {
            lat,
            lon,
            altitude: config.altitude.0 + VERTICAL * noise * up,
            speed,
            course: (north(projection, lat, lon) - heading).to_degrees(),
            deviations: [noise, VERTICAL * noise],
        };
        (reading, position, heading)
    }
}

impl Component for Emulator {
    fn start(&mut self, _: &mut Io) -> Result<()> {
        self.open(Sealed::default())
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let (measured, utc) =
            (self.pose(io).map(|pose| self.measure(pose)), self.date.saturating_add(io.now().nanos()));
        *if measured.is_some() { &mut self.state.fixes } else { &mut self.state.void } += 1;
        if let Some((Reading { lat, lon, altitude, speed, course, .. }, position, heading)) = measured {
            let fix = [crate::ports::utc_seconds(utc), lat, lon, altitude, speed, course.rem_euclid(360.0)];
            io.emit(self.fixes, fix.into_iter().chain([position.x, position.y, heading]).map(Value::Float))?;
        }
        let Some(file) = &mut self.file else { return Ok(()) };
        self.text.clear();
        sentences::write(&self.config.sentences, utc, measured.as_ref().map(|it| &it.0), &mut self.text);
        self.talker.iter().for_each(|talker| talker.send(self.text.as_bytes()));
        file.write(self.text.as_bytes())
    }

    fn close(&mut self, _: &mut Io) -> Result<()> {
        self.talker = None;
        self.file.as_mut().map_or(Ok(()), Attachment::close)
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        let dropped = self.dropped.load(Ordering::Relaxed);
        vec![("fixes", self.state.fixes.into()), ("void", self.state.void.into()), ("dropped", dropped.into())]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&(
            &self.state,
            self.dropped.load(Ordering::Relaxed),
            self.file.as_mut().map_or(Ok(Sealed::default()), Attachment::seal)?,
        ))
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        let (dropped, sealed): (u64, Sealed);
        (self.state, dropped, sealed) = state::decode(bytes)?;
        self.dropped.store(dropped, Ordering::Relaxed);
        // One that was saved before its start has written nothing, and starts later.
        if sealed.is_empty() { Ok(()) } else { self.open(sealed) }
    }
}
