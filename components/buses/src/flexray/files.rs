//! A cluster from AUTOSAR's ARXML with its frames and signals, or its parameters from FIBEX.

use std::path::Path;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use simbraid_engine::{DataRate, Error, Location, Result, Span, read_text};
use simbraid_xml::{Document, Element, MAX_BYTES};

use super::cluster::{Cluster, ClusterSettings};
use super::messages::{Channels, ScheduledMessage};
use crate::database::{ByteOrder, WrittenSignal};

#[derive(Default)]
pub(super) struct Description {
    pub cluster: ClusterSettings,
    pub messages: IndexMap<String, ScheduledMessage>,
    pub cold_starters: Vec<String>,
    /// Where the cluster and each message stand in the file.
    pub place: Option<Location>,
    pub places: FxHashMap<String, Location>,
    pub warnings: Vec<String>,
}

fn within<'a>(element: Element<'a>, name: &'static str) -> impl Iterator<Item = Element<'a>> {
    element.descendants().filter(move |inner| inner.name() == name)
}

fn location(element: Element) -> Option<Location> {
    element.error("").location().cloned()
}

/// The place of an element's word among those that it may have; the first if there is no such element.
fn choice(element: Element, name: &'static str, words: &[&str]) -> Result<usize> {
    let Some(given) = within(element, name).next() else { return Ok(0) };
    words
        .iter()
        .position(|word| *word == given.content())
        .ok_or_else(|| given.place(Error::unknown(name, given.content(), words)))
}

fn word<'a>(element: Element<'a>, name: &'static str) -> &'a str {
    within(element, name).next().map_or("", Element::content)
}

fn needed<'a>(element: Element<'a>, name: &'static str) -> Result<Element<'a>> {
    within(element, name).next().ok_or_else(|| element.lacks(name))
}

fn number<T: std::str::FromStr>(element: Element) -> Result<T> {
    let text = element.content();
    // AUTOSAR's whole numbers may be hexadecimal.
    let decimal =
        text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok()).map(|it| it.to_string());
    decimal
        .as_deref()
        .unwrap_or(text.trim_start_matches("CYCLE-REPETITION-"))
        .parse()
        .map_err(|_| element.error(format!("{element} cannot be `{text}`")))
}

fn optional<T: std::str::FromStr>(element: Element, name: &'static str) -> Result<Option<T>> {
    within(element, name).next().map(number).transpose()
}

pub(super) fn read(path: &Path) -> Result<Description> {
    let document = Document::parse(read_text(path, MAX_BYTES)?.into_bytes(), path)?;
    let root = document.root();
    let is_cluster = |it: &Element| {
        it.name() == "FLEXRAY-CLUSTER" || (it.name() == "CLUSTER" && it.child("MACRO-PER-CYCLE").is_some())
    };
    let cluster = match root.descendants().filter(is_cluster).collect::<Vec<_>>()[..] {
        [cluster] => cluster,
        [] => return Err(Error::file(path, "it has no FlexRay cluster of ARXML or FIBEX")),
        [_, second, ..] => return Err(second.error("this is a second FlexRay cluster, and a file may have only one")),
    };
    let mut description = Description { place: location(cluster), ..Description::default() };
    for (value, names) in description.cluster.numbers() {
        *value = cluster.descendants().find(|it| names.contains(&it.name())).map(number).transpose()?;
    }
    description.cluster.bitrate = optional(cluster, "BAUDRATE")?.or(optional(cluster, "SPEED")?).map(DataRate);
    let micros: Option<f64> = optional(cluster, "MACROTICK")?;
    let seconds = optional(cluster, "MACROTICK-DURATION")?.or(micros.map(|micros| micros / 1e6));
    description.cluster.macrotick =
        seconds.map(Span::from_seconds).transpose().map_err(|error| cluster.place(error))?;
    if cluster.name() == "FLEXRAY-CLUSTER" {
        let mut paths = Paths::default();
        paths.add(root, "")?;
        paths.frames(cluster, &mut description)?;
    }
    // The standards count words. Some tools write bytes, which shows when so many words do not fit the slot.
    let read = Cluster::new(&description.cluster, &ClusterSettings::default());
    if let Some(cycle) = cluster.descendants().find(|it| it.name() == "CYCLE" && cluster.name() == "FLEXRAY-CLUSTER") {
        let made = read.ticks(read.macroticks).seconds();
        if (number::<f64>(cycle)? / made - 1.0).abs() > 0.01 {
            return Err(cycle.error(format!("the cycle is {} s, but its macroticks make {made} s", cycle.content())));
        }
    }
    if let Some(count) = description.cluster.payload_words.as_mut().filter(|count| count.is_multiple_of(2))
        && read.mistake().is_some_and(|mistake| mistake.0 == "static_slot")
        && read.holds_static(usize::from(*count))
    {
        let path = path.display();
        description
            .warnings
            .push(format!("{path}: a static slot cannot hold {count} words, so the payload is taken as {count} bytes"));
        *count /= 2;
    }
    Ok(description)
}

/// The elements that can be referred to.
#[derive(Default)]
struct Paths<'a>(FxHashMap<String, Element<'a>>);

impl<'a> Paths<'a> {
    fn add(&mut self, element: Element<'a>, parent: &str) -> Result<()> {
        /// AUTOSAR allows 128 characters in each name.
        const LONGEST: usize = 2048;
        let own = element.child("SHORT-NAME").map(|name| format!("{parent}/{}", name.content()));
        if own.as_ref().is_some_and(|path| path.len() > LONGEST) {
            return Err(element.error(format!("its path is longer than the limit of {LONGEST} characters")));
        }
        element.children().try_for_each(|child| self.add(child, own.as_deref().unwrap_or(parent)))?;
        self.0.extend(own.map(|path| (path, element)));
        Ok(())
    }

    fn target(&self, reference: Element) -> Result<Element<'a>> {
        let path = reference.content();
        self.0.get(path).copied().ok_or_else(|| reference.error(format!("`{path}` is not in this file")))
    }

    fn follow(&self, element: Element, name: &'static str) -> Result<Option<Element<'a>>> {
        within(element, name).next().map(|reference| self.target(reference)).transpose()
    }

    /// The ECU of the port that sends it. A port's path ends in the ECU, the connector and itself.
    fn sender(&self, triggering: Element<'a>) -> Result<&'a str> {
        for port in within(triggering, "FRAME-PORT-REF") {
            if word(self.target(port)?, "COMMUNICATION-DIRECTION") == "OUT" {
                return Ok(port.content().rsplit('/').nth(2).unwrap_or_default());
            }
        }
        Ok("unnamed")
    }

    fn frames(&self, cluster: Element<'a>, description: &mut Description) -> Result<()> {
        for channel in within(cluster, "FLEXRAY-PHYSICAL-CHANNEL") {
            let channels = [Channels::A, Channels::B][choice(channel, "CHANNEL-NAME", &["CHANNEL-A", "CHANNEL-B"])?];
            for triggering in within(channel, "FLEXRAY-FRAME-TRIGGERING") {
                let frame = self.target(needed(triggering, "FRAME-REF")?)?;
                for timing in within(triggering, "FLEXRAY-ABSOLUTELY-SCHEDULED-TIMING") {
                    let once = within(timing, "CYCLE-COUNTER").last().map(number).transpose()?;
                    let repetition = within(timing, "CYCLE-REPETITION").last().map(number).transpose()?;
                    let message = ScheduledMessage {
                        slot: number(needed(timing, "SLOT-ID")?)?,
                        sender: self.sender(triggering)?.into(),
                        bytes: optional(frame, "FRAME-LENGTH")?,
                        channels,
                        repetition: once.map(|_| 64).or(repetition),
                        base_cycle: once.or(optional(timing, "BASE-CYCLE")?).unwrap_or(0),
                        continuous: None,
                        signals: self.signals(frame)?,
                    };
                    description.add(word(frame, "SHORT-NAME"), message, timing);
                }
            }
        }
        let starts = |ecu: &Element| matches!(word(*ecu, "KEY-SLOT-USED-FOR-START-UP"), "true" | "1");
        let starters = within(cluster.root(), "ECU-INSTANCE").filter(starts);
        description.cold_starters = starters.map(|ecu| word(ecu, "SHORT-NAME").into()).collect();
        Ok(())
    }

    fn signals(&self, frame: Element<'a>) -> Result<IndexMap<String, WrittenSignal>> {
        let mut signals = IndexMap::new();
        for placing in within(frame, "PDU-TO-FRAME-MAPPING") {
            let offset = optional::<u16>(placing, "START-POSITION")?.unwrap_or(0) / 8 * 8;
            for mapping in within(self.target(needed(placing, "PDU-REF")?)?, "I-SIGNAL-TO-I-PDU-MAPPING") {
                // A group's signals have mappings of their own, and a longer one is no number.
                let Some(signal) = self.follow(mapping, "I-SIGNAL-REF")? else { continue };
                let Ok(bits @ ..=64) = u8::try_from(number::<u32>(needed(signal, "LENGTH")?)?) else { continue };
                let is_motorola = choice(
                    mapping,
                    "PACKING-BYTE-ORDER",
                    &["MOST-SIGNIFICANT-BYTE-LAST", "MOST-SIGNIFICANT-BYTE-FIRST", "OPAQUE"],
                )? == 1;
                let start = offset.saturating_add(number(needed(mapping, "START-POSITION")?)?);
                let order = if is_motorola { ByteOrder::Motorola } else { ByteOrder::Intel };
                signals.insert(
                    word(signal, "SHORT-NAME").into(),
                    WrittenSignal { start, bits, order, ..self.coding(signal)? },
                );
            }
        }
        Ok(signals)
    }

    fn coding(&self, signal: Element<'a>) -> Result<WrittenSignal> {
        let encoding = self.follow(signal, "BASE-TYPE-REF")?.map_or("", |base| word(base, "BASE-TYPE-ENCODING"));
        let mut coding =
            WrittenSignal { signed: encoding == "2C", float: encoding == "IEEE754", ..WrittenSignal::default() };
        let owners = [Some(signal), self.follow(signal, "SYSTEM-SIGNAL-REF")?];
        if let Some(reference) = owners.into_iter().flatten().flat_map(|it| within(it, "COMPU-METHOD-REF")).next() {
            let method = self.target(reference)?;
            coding.unit = self.follow(method, "UNIT-REF")?.map_or("", |unit| word(unit, "DISPLAY-NAME")).into();
            for scale in within(method, "COMPU-INTERNAL-TO-PHYS").flat_map(|it| within(it, "COMPU-SCALE")) {
                let terms =
                    |name| within(scale, name).flat_map(Element::children).map(number).collect::<Result<Vec<f64>>>();
                match (&terms("COMPU-NUMERATOR")?[..], &terms("COMPU-DENOMINATOR")?[..]) {
                    ([], []) => {
                        coding.labels.extend(optional(scale, "LOWER-LIMIT")?.map(|raw| (word(scale, "VT").into(), raw)))
                    }
                    ([offset, factor], below @ ([] | [_])) if coding.factor.is_none() => {
                        let below = below.first().unwrap_or(&1.0);
                        (coding.factor, coding.offset) = (Some(factor / below), offset / below);
                    }
                    _ => return Err(scale.error("only one linear scale is modelled for a signal")),
                }
            }
        }
        let raw = within(signal, "NUMERICAL-VALUE-SPECIFICATION").next().map(|value| optional::<f64>(value, "VALUE"));
        coding.initial = raw.transpose()?.flatten().map(|raw| raw * coding.factor.unwrap_or(1.0) + coding.offset);
        Ok(coding)
    }
}

impl Description {
    /// A frame in the same place on both channels is one message. In a further place it is another, named after that.
    fn add(&mut self, frame: &str, new: ScheduledMessage, timing: Element) {
        let place = |it: &ScheduledMessage| (it.slot, it.repetition, it.base_cycle, it.sender.clone());
        let other = format!("{frame}_{}_{}", new.slot, new.base_cycle);
        let is_free = self.messages.get(frame).is_none_or(|known| place(known) == place(&new));
        let name = if is_free { frame.into() } else { other };
        self.places.extend(location(timing).map(|place| (name.clone(), place)));
        let known = self.messages.entry(name).or_insert(new.clone());
        if known.channels != new.channels {
            known.channels = Channels::Both;
        }
    }
}
