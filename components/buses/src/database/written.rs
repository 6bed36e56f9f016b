//! Messages that are written out in a pipeline.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value as Json;
use simbraid_engine::{Error, Result, Span};

use super::{ByteOrder, Message, Number, Signal};
use crate::frame::{Frame, from_hex};

/// A message, as a DBC would declare it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WrittenMessage {
    /// Its identifier, such as `0x1A0`.
    pub id: u32,
    /// Whether that has 29 bits, as one above 0x7FF always has.
    #[serde(default)]
    pub extended: bool,
    /// Its size. Without it, that of its `data`, or else 8.
    #[serde(default)]
    pub bytes: Option<u8>,
    /// The data under its signals, in hexadecimal digits; in quotes if they look like a number. Without it, zeros.
    #[serde(default, deserialize_with = "digits")]
    pub data: Option<String>,
    /// Whether it is CAN FD, as one of over 8 bytes always is.
    #[serde(default)]
    pub fd: bool,
    /// Whether CAN FD switches to the data rate. Without it, true.
    #[serde(default)]
    pub brs: Option<bool>,
    /// The node that sends it. Without it, one of the message's name.
    #[serde(default)]
    pub sender: Option<String>,
    /// Its period. Without it, it is sent when a signal is written.
    #[serde(default)]
    pub cycle: Option<Span>,
    /// The time from its sender's start to its first frame.
    #[serde(default)]
    pub offset: Span,
    /// Its signals by name.
    #[serde(default)]
    pub signals: IndexMap<String, WrittenSignal>,
}

/// A signal, as a DBC would declare it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WrittenSignal {
    /// Its first bit. Bit 0 is the lowest of byte 0.
    pub start: u16,
    /// Its length, up to 64.
    pub bits: u8,
    /// `intel` or `motorola`.
    #[serde(default)]
    pub order: ByteOrder,
    /// Whether it is in two's complement.
    #[serde(default)]
    pub signed: bool,
    /// Whether it is an IEEE float, of 32 or 64 bits.
    #[serde(default)]
    pub float: bool,
    /// Its value is the raw number times this, plus `offset`. Without it, 1.
    #[serde(default)]
    pub factor: Option<f64>,
    /// See `factor`.
    #[serde(default)]
    pub offset: f64,
    /// The least and the most that may be written.
    #[serde(default)]
    pub range: Option<[f64; 2]>,
    /// The unit of its values.
    #[serde(default)]
    pub unit: String,
    /// Its value until one is written. Without it, that of the raw number 0.
    #[serde(default)]
    pub initial: Option<f64>,
    /// Names for raw numbers, such as `{park: 0, drive: 3}`.
    #[serde(default)]
    pub labels: BTreeMap<String, i64>,
    /// The multiplexer and its raw value that select it, such as `{page: 2}`.
    #[serde(default)]
    pub when: BTreeMap<String, u64>,
}

/// By the time that a number gets here, its spelling is lost.
fn digits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Json::deserialize(deserializer)? {
        Json::String(text) => Ok(Some(text)),
        Json::Null => Ok(None),
        _ => Err(de::Error::custom("write the data in quotes and without `0x`, such as \"1122\"")),
    }
}

impl WrittenMessage {
    /// Errors name their setting within the message.
    pub(crate) fn message(&self, name: &str) -> Result<Message> {
        let data = from_hex(self.data.as_deref().unwrap_or_default()).map_err(|error| error.in_setting("data"))?;
        let bytes = self.bytes.map_or(if self.data.is_some() { data.len() } else { 8 }, usize::from);
        let frame = Frame::new(self.id.into(), self.extended, &vec![0; bytes])?.as_fd(self.fd, self.brs != Some(false));
        if data.len() > bytes {
            return Err(Error::new(format!("it has more than {bytes} bytes")).in_setting("data"));
        }
        let message = Message {
            name: name.into(),
            id: frame.id,
            extended: frame.extended,
            bytes,
            data,
            fd: frame.fd,
            brs: frame.brs,
            j1939: false,
            sender: self.sender.as_deref().unwrap_or(name).into(),
            cycle: self.cycle,
            offset: self.offset,
            signals: Vec::new(),
        };
        with_signals(message, &self.signals)
    }
}

/// Errors name their setting within the message.
pub(crate) fn with_signals(mut message: Message, signals: &IndexMap<String, WrittenSignal>) -> Result<Message> {
    let signal = |(name, written): (&String, &WrittenSignal)| {
        written.signal(name, message.bytes, signals).map_err(|error| error.in_setting(&format!("signals.{name}")))
    };
    message.signals = signals.iter().map(signal).collect::<Result<_>>()?;
    message.sort_signals().map(|()| message)
}

impl WrittenSignal {
    fn signal(&self, name: &str, bytes: usize, siblings: &IndexMap<String, Self>) -> Result<Signal> {
        let mut signal = Signal::new(name, self.start.into(), self.bits.into(), self.order)?;
        let rules = [
            (signal.end_byte <= bytes, "it does not fit into the message"),
            (!self.float || matches!(self.bits, 32 | 64), "a float has 32 or 64 bits"),
            (self.factor.is_none_or(f64::is_normal), "the factor must not be zero"),
            (self.range.is_none_or(|[least, most]| least <= most), "the lower end of the range comes first"),
            (self.when.len() <= 1, "one multiplexer selects it"),
        ];
        if let Some((_, rule)) = rules.into_iter().find(|rule| !rule.0) {
            return Err(Error::new(rule));
        }
        if let Some((multiplexer, &value)) = self.when.first_key_value() {
            let number = siblings
                .get_index_of(multiplexer)
                .ok_or_else(|| Error::unknown("signal", multiplexer, siblings.keys()))?;
            signal.condition = Some((number, vec![value..=value]));
        }
        signal.number = if self.float {
            Number::Float
        } else if self.signed {
            Number::Signed
        } else {
            Number::Unsigned
        };
        (signal.factor, signal.offset, signal.unit) =
            (self.factor.unwrap_or(1.0), self.offset, self.unit.as_str().into());
        signal.limits = self.range.map(|[least, most]| least..=most);
        signal.labels = self.labels.iter().map(|(label, raw)| (*raw, label.into())).collect();
        match self.initial.map(|value| signal.raw(value)) {
            Some((_, true)) => Err(Error::new("its `initial` is out of its range")),
            initial => Ok(Signal { initial: initial.map_or(0, |raw| raw.0), ..signal }),
        }
    }
}
