//! The running `gps` component.

use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Build, Cause, Clock, Component, Error, Io, Output, Playback, Recorder, Result, Sealed, Span, Time, Value, state,
};

use crate::log::{self, Log};
use crate::nmea::{DAY, Decoder, Fix, SECOND};
use crate::timeline::{ERA, Timeline};
use crate::vehicle::{Track, Vehicle};
use crate::{GpsConfig, ports};
use simbraid_engine::{Config, Describe, Interface, Source, Timing};
use simbraid_roads::RoadMap;
use simbraid_serial::{Heard, Listener};

/// The kinds of entry in a recording.
const BYTES: u8 = 1;
const UNPLUGGED: u8 = 2;

/// How many live fixes may wait for a date.
const LIVE_PATIENCE: usize = 1;
/// After this silence an epoch is over, even without its usual sentences.
const LONG_SILENCE: Span = Span::from_nanos(SECOND / 2);

enum Feed {
    Log(Log),
    Port(Option<Listener>, Recorder),
    Replay(Playback),
}

pub(crate) struct Receiver {
    config: GpsConfig,
    feed: Feed,
    fixes: Output,
    satellites: Output,
    vehicle: Option<Vehicle>,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    decoder: Decoder,
    timeline: Timeline,
    /// A log's next fix, and its time.
    next: Option<(Time, Fix)>,
    /// When bytes last came from the port.
    heard: Time,
    track: Track,
    given: u64,
    disconnects: u64,
}

impl Receiver {
    pub fn new(config: &GpsConfig, build: &Build) -> Result<Self> {
        let (feed, patience) = match (&config.file, &config.replay) {
            (Some(file), _) => (Feed::Log(Log::open(file.path())?), log::PATIENCE),
            (None, Some(file)) => {
                let playback = Playback::open(file.path(), "gps").map_err(|error| error.in_setting("replay"))?;
                (Feed::Replay(playback), LIVE_PATIENCE)
            }
            (None, None) => (Feed::Port(None, Recorder::new(build, "gps")), LIVE_PATIENCE),
        };
        let (satellites, clock) = (build.output("satellites")?, build.clock());
        let today = clock.date.map_or(0, |date| date + clock.start.nanos() - i64::from(config.rollovers) * ERA);
        let decoder = Decoder::new(patience, today, build.is_read(satellites));
        let mut receiver = Self {
            config: config.clone(),
            feed,
            fixes: build.output("fixes")?,
            satellites,
            vehicle: config.map.as_ref().map(|map| Vehicle::new(config, map, build)).transpose()?,
            state: State { decoder, ..State::default() },
        };
        receiver.wind_to_start(clock).map_err(|error| error.in_setting("file"))?;
        Ok(receiver)
    }

    /// Reads a log up to the first fix of the run.
    fn wind_to_start(&mut self, clock: Clock) -> Result<()> {
        self.read_next(Time::ZERO)?;
        let Some((time, first)) = &mut self.state.next else { return Ok(()) };
        let utc = first.utc;
        let by_date = clock.date.map(|date| Time::from_nanos(utc.saturating_sub(date)));
        *time = self.config.at.or(by_date).unwrap_or(clock.start);
        // Without a duration, a run would idle through all the time up to a log of another day.
        let latest = if by_date.is_some() && self.config.at.is_none() && clock.duration.is_none() {
            clock.start + Span::from_nanos(DAY)
        } else {
            clock.end()
        };
        while let Some((time, _)) = self.state.next.as_ref().filter(|(time, _)| *time < clock.start) {
            self.read_next(*time)?;
        }
        if self.state.next.as_ref().is_none_or(|(time, _)| *time > latest) {
            let error = Error::new(format!("no fix of the log, which begins at {}, lies in the run", log::iso(utc)));
            return Err(error.help(format!("set `at: {}` to play it from the start", clock.start)));
        }
        Ok(())
    }

    /// Reads the fix of a log that follows the one at `time`.
    fn read_next(&mut self, time: Time) -> Result<()> {
        let Feed::Log(log) = &mut self.feed else { return Ok(()) };
        self.state.next = None;
        if let Some(mut fix) = log.next(&mut self.state.decoder)? {
            let interval = Span::from_nanos(self.admit(&mut fix));
            let time = time + self.config.max_gap.map_or(interval, |longest| interval.min(longest));
            if Time::from_seconds(time.seconds()).is_err() && time > Time::ZERO {
                return Err(Error::new("the log's gaps add up to more than 100 years").help("set a `max_gap`"));
            }
            self.state.next = Some((time, fix));
        }
        Ok(())
    }

    /// Corrects a fix's era, and gives the nanoseconds since the one before.
    fn admit(&mut self, fix: &mut Fix) -> i64 {
        fix.utc = fix.utc.saturating_add(i64::from(self.config.rollovers) * ERA);
        self.state.timeline.interval_to(fix)
    }

    /// Takes what the port has given since the last step, or gave in the recorded run.
    fn listen(&mut self, io: &mut Io) -> Result<()> {
        let mut heard = Vec::new();
        match &mut self.feed {
            Feed::Log(_) | Feed::Port(None, _) => {}
            Feed::Port(Some(listener), recorder) => {
                heard = listener.take();
                heard.iter().try_for_each(|heard| match heard {
                    Heard::Bytes(bytes) => recorder.record(io.now(), BYTES, &[bytes]),
                    Heard::Unplugged => recorder.record(io.now(), UNPLUGGED, &[]),
                })?;
                recorder.flush()?;
            }
            Feed::Replay(playback) => {
                while let Some((kind, bytes)) = playback.next_due(io)? {
                    heard.push(if kind == BYTES { Heard::Bytes(bytes) } else { Heard::Unplugged });
                }
            }
        }
        let state = &mut self.state;
        match heard.is_empty() {
            true => state.decoder.pause(io.now() - state.heard >= LONG_SILENCE),
            false => state.heard = io.now(),
        }
        for heard in heard {
            match heard {
                Heard::Bytes(bytes) => state.decoder.read_all(&bytes),
                Heard::Unplugged => {
                    state.decoder.end();
                    state.disconnects += 1;
                }
            }
        }
        while let Some(mut fix) = self.state.decoder.fixes.pop_front() {
            self.admit(&mut fix);
            self.give(io, &fix)?;
        }
        Ok(())
    }

    fn give(&mut self, io: &mut Io, fix: &Fix) -> Result<()> {
        self.state.given += 1;
        if io.is_connected(self.fixes) {
            io.emit(self.fixes, ports::fix_row(fix))?;
        }
        if io.is_connected(self.satellites) {
            io.publish(self.satellites, ports::satellite_table(&fix.sky))?;
        }
        self.vehicle.as_ref().map_or(Ok(()), |vehicle| vehicle.move_to(io, fix, &mut self.state.track))
    }

    fn connect(&mut self, sealed: Sealed) -> Result<()> {
        let (Feed::Port(listener, recorder), Some(port)) = (&mut self.feed, &self.config.port) else { return Ok(()) };
        *listener = Some(Listener::open(port, self.config.serial)?);
        recorder.open(sealed)
    }
}

impl Component for Receiver {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.connect(Sealed::default())?;
        self.react(io, Cause::default())
    }

    fn react(&mut self, io: &mut Io, cause: Cause) -> Result<()> {
        if cause.tick {
            self.listen(io)?;
        }
        if let Some((time, fix)) = self.state.next.take_if(|(time, _)| *time <= io.now()) {
            self.give(io, &fix)?;
            self.read_next(time)?;
        }
        let leaves = self.vehicle.as_ref().map_or(Ok(Time::NEVER), |one| one.expire(io, &mut self.state.track))?;
        io.wake_at(self.state.next.as_ref().map_or(leaves, |(time, _)| leaves.min(*time)))
    }

    fn busy(&self) -> bool {
        self.state.next.is_some() || matches!(self.feed, Feed::Replay(_))
    }

    fn timer_is_work(&self) -> bool {
        false
    }

    fn close(&mut self, io: &mut Io) -> Result<()> {
        let Feed::Port(listener, recorder) = &mut self.feed else { return Ok(()) };
        *listener = None;
        recorder.close(io.now())
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        let (state, counts) = (&self.state, self.state.decoder.counts);
        let metrics = [
            ("fixes", state.given),
            ("void", counts.void),
            ("sentences", counts.sentences),
            ("damaged", counts.damaged),
            ("time_jumps", state.timeline.jumps),
            ("off_road", state.track.off_road),
            ("disconnects", state.disconnects),
        ];
        metrics.map(|(name, count)| (name, count.into())).into()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        let (position, sealed) = match &mut self.feed {
            Feed::Log(log) => (log.position, Sealed::default()),
            Feed::Port(_, recorder) => (0, recorder.seal()?),
            Feed::Replay(playback) => (playback.position(), Sealed::default()),
        };
        state::encode(&(&self.state, position, sealed))
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        let (position, sealed): (u64, Sealed);
        (self.state, position, sealed) = state::decode(bytes)?;
        match &mut self.feed {
            Feed::Log(log) => log.seek(position),
            Feed::Replay(playback) => playback.seek(position),
            // One that was saved before its start has recorded nothing, and starts later.
            Feed::Port(..) if sealed.is_empty() => Ok(()),
            Feed::Port(..) => self.connect(sealed),
        }
    }
}

impl Config for GpsConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        self.check(describe);
        for (setting, file) in [("file", &self.file), ("replay", &self.replay)] {
            file.iter().for_each(|file| _ = describe.file(setting, file));
        }
        let mut interface = match (&self.port, &self.replay) {
            (None, None) => Interface::new(Timing::OnEvents).source(Source::Finite),
            (_, Some(_)) => Interface::new(Timing::React(self.step)).source(Source::Finite),
            (Some(_), None) => Interface { live: true, ..Interface::new(Timing::React(self.step)) }
                .source(Source::Endless)
                .attaches(Recorder::file_name(describe.path())),
        };
        interface.outputs = vec![ports::fixes(), ports::satellites()];
        match &self.map {
            Some(map) => {
                describe.resource("map", map, Some(RoadMap::KIND));
                interface.outputs.push(ports::vehicle(map));
            }
            None if describe.named_outputs().contains("vehicle") => return None,
            None => {}
        }
        let metrics = [
            ("fixes", "Fixes given."),
            ("void", "Times at which the receiver had no fix."),
            ("sentences", "Sentences read."),
            ("damaged", "Sentences left out because they are cut, faulty or fail their checksum."),
            ("time_jumps", "How often the receiver's time went backwards, or changed by 1024 weeks."),
            ("off_road", "With a `map`: fixes with no lane in reach."),
            ("disconnects", "With a `port`: how often it was unplugged."),
        ];
        Some(metrics.into_iter().fold(interface, |interface, (name, doc)| interface.metric(name, "", doc)))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Receiver::new(self, build)?))
    }
}
