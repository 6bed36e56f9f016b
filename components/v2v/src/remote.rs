//! Frames as rows, for the exchange with other processes. Clocks may differ between them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Batch, Span, Text, Time, Value};
use simbraid_roads::Point;

use crate::air::{Emission, Frame, ofdm};
use crate::alerts::{Alert, Content};
use crate::config::{BITRATES, LARGEST_PAYLOAD, is_power};
use crate::nodes::Pose;
use crate::ports::fields;
use crate::region::Region;

impl Pose {
    pub(crate) fn values(&self) -> [Value; 4] {
        [self.position.x, self.position.y, self.heading, self.speed].map(Value::from)
    }
}

pub(crate) fn row(sender: &Text, frame: &Frame, alert: Option<&Alert>, now: Time) -> Vec<Value> {
    let Emission { power, bitrate, is_wifi, is_roadside, is_gateway } = frame.emission;
    let mut row = vec![sender.clone().into(), now.seconds().into()];
    row.extend(Pose { position: frame.from, ..frame.packet.pose }.values());
    row.extend([power.into(), bitrate.into(), i64::from(frame.packet.payload).into()]);
    row.extend([is_wifi, is_roadside, is_gateway].map(Value::from));
    let Some((hop, Alert { originator, sequence, created, origin, content, .. })) = frame.packet.hop.zip(alert) else {
        static BLANKS: std::sync::LazyLock<Vec<Value>> =
            std::sync::LazyLock::new(|| fields().iter().map(|field| field.kind.blank()).collect());
        row.extend_from_slice(&BLANKS[row.len()..]);
        return row;
    };
    row.extend([i64::from(hop.count).into(), originator.clone().into(), (*sequence).into()]);
    row.extend([(now - *created).seconds().into(), content.lifetime.seconds().into(), content.text.clone().into()]);
    row.extend([content.value.into(), content.region.as_ref().map(Region::to_string).unwrap_or_default().into()]);
    row.push(i64::from(if content.max_hops == u32::MAX { 0 } else { content.max_hops }).into());
    row.extend(origin.values());
    let destination = content.destination.unwrap_or(Point::new(f64::NAN, f64::NAN));
    row.extend([destination.x.into(), destination.y.into()]);
    row
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RemoteFrame {
    pub sender: Text,
    /// In seconds on its own clock; NaN if it is not known.
    started: f64,
    pub pose: Pose,
    pub emission: Emission,
    pub payload: u32,
    pub alert: Option<RemoteAlert>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RemoteAlert {
    pub hops: u32,
    pub originator: Text,
    pub sequence: i64,
    pub age: Span,
    pub origin: Pose,
    pub content: Content,
}

/// The values of one row, from the left.
struct Cells<'a>(std::slice::Iter<'a, simbraid_engine::Column>, usize);

impl Cells<'_> {
    fn text(&mut self) -> Option<Text> {
        self.0.next()?.texts().get(self.1).cloned()
    }

    fn float(&mut self) -> Option<f64> {
        self.0.next()?.floats().get(self.1).copied()
    }

    fn int(&mut self) -> Option<i64> {
        self.0.next()?.ints().get(self.1).copied()
    }

    fn flag(&mut self) -> Option<bool> {
        self.0.next()?.bools().get(self.1).copied()
    }

    fn span(&mut self, default: Span) -> Option<Span> {
        let seconds = self.float()?;
        if seconds.is_nan() {
            Some(default)
        } else {
            Span::from_seconds(seconds).ok().filter(|span| *span >= Span::ZERO)
        }
    }

    fn pose(&mut self) -> Option<Option<Pose>> {
        let (position, heading, speed) = (Point::checked(self.float()?, self.float()?), self.float()?, self.float()?);
        Some(position.and_then(|position| Pose::checked(position, heading, speed)).ok())
    }
}

/// `None` if the row is invalid.
pub(crate) fn read(rows: &Batch, row: usize, usual_lifetime: Span) -> Option<RemoteFrame> {
    let mut cells = Cells(rows.columns().iter(), row);
    let (sender, started) = (cells.text()?, cells.float().filter(|time| !time.is_infinite())?);
    let (pose, power, bitrate) = (cells.pose()??, cells.float()?, cells.float()?);
    let payload = u32::try_from(cells.int()?).ok().filter(|bytes| (1..=LARGEST_PAYLOAD).contains(bytes))?;
    let emission =
        Emission { power, bitrate, is_wifi: cells.flag()?, is_roadside: cells.flag()?, is_gateway: cells.flag()? };
    let has_rate = if emission.is_wifi { ofdm::has_rate(bitrate) } else { BITRATES.contains(&bitrate) };
    let hops = u32::try_from(cells.int()?).ok().filter(|_| has_rate && is_power(power) && !sender.is_empty())?;
    if hops == 0 {
        return Some(RemoteFrame { sender, started, pose, emission, payload, alert: None });
    }
    let (originator, sequence) =
        (cells.text().map(|id| if id.is_empty() { sender.clone() } else { id })?, cells.int()?);
    let (age, lifetime, text, value) =
        (cells.span(Span::ZERO)?, cells.span(usual_lifetime)?, cells.text()?, cells.float()?);
    let (region, max_hops) = (Region::parse(&cells.text()?).ok()?, u32::try_from(cells.int()?).ok()?);
    let (origin, destination) = (cells.pose()?.unwrap_or(pose), Point::checked(cells.float()?, cells.float()?).ok());
    let region = region.map(|region| region.sent_from(&origin)).transpose().ok()?;
    let max_hops = if max_hops == 0 { u32::MAX } else { max_hops };
    let content = Content { text, value, lifetime, region, destination, max_hops };
    Some(RemoteFrame {
        sender,
        started,
        pose,
        emission,
        payload,
        alert: Some(RemoteAlert { hops, originator, sequence, age, origin, content }),
    })
}

/// Holds frames back so that each process's keep their spacing, although they arrive in batches.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Waiting {
    /// By process: how far the local clock is ahead of its frames as they are played, and when that was set.
    lags: BTreeMap<Text, (f64, Time)>,
    frames: BTreeMap<(Time, u64), RemoteFrame>,
    arrivals: u64,
}

impl Waiting {
    /// The seconds by which a lag shrinks in a second, so that one stall does not delay all later frames.
    const RECOVERY: f64 = 0.02;
    /// In seconds. A frame that would wait longer shows that its process's clock has jumped.
    const LONGEST_WAIT: f64 = 5.0;

    /// Takes frames in the order in which they were sent.
    pub fn add(&mut self, frame: RemoteFrame, now: Time) {
        let (least, mut wait) = (now.seconds() - frame.started, 0.0);
        if !least.is_nan() {
            // A bridge writes a sender's process after an `@`.
            let process = frame.sender.split_once('@').map_or("", |(_, process)| process);
            let (lag, since) = self.lags.entry(process.into()).or_insert((least, now));
            wait = *lag - Self::RECOVERY * (now - *since).seconds() - least;
            wait = if (0.0..=Self::LONGEST_WAIT).contains(&wait) { wait } else { 0.0 };
            (*lag, *since) = (least + wait, now);
        }
        self.arrivals += 1;
        self.frames.insert((now + Span::from_nanos((wait * 1e9).round() as i64), self.arrivals), frame);
    }

    pub fn next_start(&self) -> Time {
        self.frames.first_key_value().map_or(Time::NEVER, |((start, _), _)| *start)
    }

    pub fn take(&mut self) -> Option<RemoteFrame> {
        self.frames.pop_first().map(|(_, frame)| frame)
    }
}
