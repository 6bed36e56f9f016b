//! Frames as rows, for the exchange with other processes. Times in them are relative, so clocks may differ.

use simbraid_engine::{Batch, Field, Port, Span, Text, Time, Trigger, Value};
use simbraid_roads::Point;

use crate::air::{Emission, Frame, ofdm};
use crate::alerts::{Alert, Content};
use crate::config::{BITRATES, LARGEST_PAYLOAD, is_power};
use crate::nodes::Pose;
use crate::ports::{flag, float, int, number, pose, text};
use crate::region::Region;

fn fields() -> Vec<Field> {
    let [x, y, heading, speed] = pose("the sender");
    let mut fields = vec![
        text("sender", "The node that sends the frame."),
        x,
        y,
        heading.optional(),
        speed.optional(),
        float("tx_power", "W", "Its power.").default(0.1),
        float("bitrate", "bit/s", "Its bit rate.").default(6e6),
        int("bytes", "Its payload.").default(300_i64),
        flag("ofdm", "Whether it has the headers of 802.11p.").default(true),
        flag("roadside", "Whether the sender is a roadside unit.").default(false),
        flag("gateway", "Whether it is a gateway.").default(true),
        int("hops", "0 for a beacon, which needs nothing more; 1 for an alert from its originator.").optional(),
    ];
    let alert = [
        text("originator", "The node that made the alert. Without it, the sender."),
        int("sequence", "Tells it from others of that node."),
        float("age", "s", "The time since it was made."),
        float("lifetime", "s", "Without it, that of `alert`."),
        text("text", "What it says."),
        number("value", "A number that it carries."),
        text("region", "Its shape, radius, heading, and the x and y of each point, split by spaces; NaN where unused."),
        int("max_hops", "0 for no limit."),
        float("origin_x", "m", "Where it was made. Without it, where the sender is."),
        float("origin_y", "m", "Likewise."),
        float("origin_heading", "rad", "The originator's, then."),
        float("origin_speed", "m/s", "Likewise."),
        float("destination_x", "m", "Its destination, if it has one."),
        float("destination_y", "m", "Likewise."),
    ];
    fields.extend(alert.map(Field::optional));
    fields
}

pub(crate) fn input() -> Port {
    Port::events("from_air", fields())
        .trigger(Trigger::React)
        .doc("Frames from other processes, which start as they arrive.")
}

pub(crate) fn output() -> Port {
    let fields = fields().into_iter().map(|field| Field { default: None, ..field });
    Port::events("on_air", fields).doc("The frames of the local nodes, for the `from_air` of other processes.")
}

impl Pose {
    pub(crate) fn values(&self) -> [Value; 4] {
        [self.position.x, self.position.y, self.heading, self.speed].map(Value::from)
    }
}

pub(crate) fn row(sender: &Text, frame: &Frame, alert: Option<&Alert>, now: Time) -> Vec<Value> {
    let Emission { power, bitrate, is_wifi, is_roadside, is_gateway } = frame.emission;
    let mut row = vec![sender.clone().into()];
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

pub(crate) struct RemoteFrame {
    pub sender: Text,
    pub pose: Pose,
    pub emission: Emission,
    pub payload: u32,
    pub alert: Option<RemoteAlert>,
}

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
        Some(position.ok().map(|position| Pose { position, heading, speed }))
    }
}

/// `None` if the row is invalid.
pub(crate) fn read(rows: &Batch, row: usize, usual_lifetime: Span) -> Option<RemoteFrame> {
    let mut cells = Cells(rows.columns().iter(), row);
    let (sender, pose, power, bitrate) = (cells.text()?, cells.pose()??, cells.float()?, cells.float()?);
    let payload = u32::try_from(cells.int()?).ok().filter(|bytes| (1..=LARGEST_PAYLOAD).contains(bytes))?;
    let emission =
        Emission { power, bitrate, is_wifi: cells.flag()?, is_roadside: cells.flag()?, is_gateway: cells.flag()? };
    let has_rate = if emission.is_wifi { ofdm::has_rate(bitrate) } else { BITRATES.contains(&bitrate) };
    let hops = u32::try_from(cells.int()?).ok().filter(|_| has_rate && is_power(power) && !sender.is_empty())?;
    if hops == 0 {
        return Some(RemoteFrame { sender, pose, emission, payload, alert: None });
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
        pose,
        emission,
        payload,
        alert: Some(RemoteAlert { hops, originator, sequence, age, origin, content }),
    })
}
