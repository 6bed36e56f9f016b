//! The parameters of a cluster, and the times that follow from them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{DataRate, Span};

/// The bits of a header, a trailer and the sequences around them, without the start sequence.
const OVERHEAD_BITS: i64 = 1 + 10 * (5 + 3) + 2;
/// A channel is idle this many bits after a frame.
const IDLE_BITS: i64 = 11;
/// The least network idle time, in macroticks.
const SHORTEST_IDLE_TIME: i64 = 2;

/// The layout of a cycle. What is left out is the database's, or else the usual value.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ClusterSettings {
    /// Usually 10 Mbit/s.
    pub bitrate: Option<DataRate>,
    /// Usually 1 µs.
    pub macrotick: Option<Span>,
    /// The length of a cycle, in macroticks like all below. Usually 5000.
    pub macroticks: Option<u16>,
    /// The number of static slots. Usually 50.
    pub static_slots: Option<u16>,
    /// The length of each. Usually 62.
    pub static_slot: Option<u16>,
    /// When in a static slot its frame starts. Usually 4.
    pub action_point: Option<u16>,
    /// The payload of every static frame, in words of two bytes. Usually 16.
    pub payload_words: Option<u16>,
    /// The number of minislots. Usually 180.
    pub minislots: Option<u16>,
    /// The length of each. Usually 10.
    pub minislot: Option<u16>,
    /// When in a minislot a frame starts. Usually 3.
    pub minislot_action_point: Option<u16>,
    /// The idle minislots after a dynamic frame. Usually 1.
    pub idle_phase: Option<u16>,
    /// The length of the symbol window. Usually 0.
    pub symbol_window: Option<u16>,
    /// The bits of the transmission start sequence. Usually 9.
    pub start_bits: Option<u16>,
    /// How often a cold starter tries alone. Usually 10.
    pub cold_start_attempts: Option<u16>,
}

impl ClusterSettings {
    /// Each whole number, with the names of its elements in ARXML and FIBEX.
    pub(super) fn numbers(&mut self) -> [(&mut Option<u16>, &'static [&'static str]); 12] {
        [
            (&mut self.macroticks, &["MACRO-PER-CYCLE"]),
            (&mut self.static_slots, &["NUMBER-OF-STATIC-SLOTS"]),
            (&mut self.static_slot, &["STATIC-SLOT-DURATION", "STATIC-SLOT"]),
            (&mut self.action_point, &["ACTION-POINT-OFFSET"]),
            (&mut self.payload_words, &["PAYLOAD-LENGTH-STATIC"]),
            (&mut self.minislots, &["NUMBER-OF-MINISLOTS"]),
            (&mut self.minislot, &["MINISLOT-DURATION", "MINISLOT"]),
            (&mut self.minislot_action_point, &["MINISLOT-ACTION-POINT-OFFSET"]),
            (&mut self.idle_phase, &["DYNAMIC-SLOT-IDLE-PHASE"]),
            (&mut self.symbol_window, &["SYMBOL-WINDOW"]),
            (&mut self.start_bits, &["TRANSMISSION-START-SEQUENCE-DURATION", "T-S-S-TRANSMITTER"]),
            (&mut self.cold_start_attempts, &["COLD-START-ATTEMPTS"]),
        ]
    }
}

#[derive(Clone)]
pub(super) struct Cluster {
    /// In nanoseconds.
    bit: f64,
    macrotick: i64,
    pub macroticks: i64,
    pub static_slots: i64,
    pub static_slot: i64,
    pub action_point: i64,
    pub payload_words: i64,
    pub minislots: i64,
    pub minislot: i64,
    pub minislot_action_point: i64,
    pub idle_phase: i64,
    pub symbol_window: i64,
    pub start_bits: i64,
    pub cold_start_attempts: i64,
}

impl Cluster {
    pub fn new(own: &ClusterSettings, file: &ClusterSettings) -> Self {
        let number = |own: Option<u16>, file, usual| i64::from(own.or(file).unwrap_or(usual));
        Self {
            bit: 1e9 / own.bitrate.or(file.bitrate).map_or(1e7, |rate| rate.0),
            macrotick: own.macrotick.or(file.macrotick).map_or(1000, Span::nanos),
            macroticks: number(own.macroticks, file.macroticks, 5000),
            static_slots: number(own.static_slots, file.static_slots, 50),
            static_slot: number(own.static_slot, file.static_slot, 62),
            action_point: number(own.action_point, file.action_point, 4),
            payload_words: number(own.payload_words, file.payload_words, 16),
            minislots: number(own.minislots, file.minislots, 180),
            minislot: number(own.minislot, file.minislot, 10),
            minislot_action_point: number(own.minislot_action_point, file.minislot_action_point, 3),
            idle_phase: number(own.idle_phase, file.idle_phase, 1),
            symbol_window: number(own.symbol_window, file.symbol_window, 0),
            start_bits: number(own.start_bits, file.start_bits, 9),
            cold_start_attempts: number(own.cold_start_attempts, file.cold_start_attempts, 10),
        }
    }

    pub fn ticks(&self, count: i64) -> Span {
        Span::from_nanos(count * self.macrotick)
    }

    pub fn bit_times(&self, count: i64) -> Span {
        Span::from_nanos((count as f64 * self.bit).round() as i64)
    }

    pub fn frame_bits(&self, bytes: usize) -> i64 {
        self.start_bits + OVERHEAD_BITS + 10 * bytes as i64
    }

    pub fn is_static(&self, slot: u16) -> bool {
        i64::from(slot) <= self.static_slots
    }

    /// A frame's payload in this slot, for a message of this size.
    pub fn payload(&self, slot: u16, bytes: usize) -> usize {
        if self.is_static(slot) { 2 * self.payload_words as usize } else { bytes.next_multiple_of(2) }
    }

    pub fn static_start(&self, slot: u16) -> Span {
        self.ticks((i64::from(slot) - 1) * self.static_slot + self.action_point)
    }

    fn first_action_point(&self) -> i64 {
        self.static_slots * self.static_slot + self.action_point.max(self.minislot_action_point)
    }

    /// Of the minislot with this number, from 0.
    pub fn dynamic_start(&self, minislot: i64) -> Span {
        self.ticks(self.first_action_point() + minislot * self.minislot)
    }

    /// The minislots that a frame with this payload takes.
    pub fn minislots_for(&self, bytes: usize) -> i64 {
        let (frame, minislot) = (self.bit_times(self.frame_bits(bytes) + 1).nanos(), self.ticks(self.minislot).nanos());
        1 + (frame + minislot - 1) / minislot + self.idle_phase
    }

    fn static_frame(&self, bytes: usize) -> Span {
        Span::from_nanos(
            self.ticks(self.action_point).nanos() + self.bit_times(self.frame_bits(bytes) + IDLE_BITS).nanos(),
        )
    }

    pub fn holds_static(&self, bytes: usize) -> bool {
        self.static_frame(bytes) <= self.ticks(self.static_slot)
    }

    /// The first setting that is wrong, and why.
    pub fn mistake(&self) -> Option<(&'static str, String)> {
        let ranges = [
            ("macrotick", self.macrotick, 1000..=6000, " ns"),
            ("bitrate", (1e6 / self.bit).round() as i64, 2500..=10_000, " kbit/s"),
            ("static_slots", self.static_slots, 2..=1023, ""),
            ("action_point", self.action_point, 1..=63, ""),
            ("payload_words", self.payload_words, 0..=127, ""),
            ("minislots", self.minislots, 0..=7988, ""),
            ("minislot", self.minislot, 2..=63, ""),
            ("minislot_action_point", self.minislot_action_point, 1..=self.minislot - 1, ""),
            ("start_bits", self.start_bits, 1..=15, ""),
            ("cold_start_attempts", self.cold_start_attempts, 2..=31, ""),
        ];
        if let Some((setting, value, range, unit)) = ranges.into_iter().find(|rule| !rule.2.contains(&rule.1)) {
            return Some((
                setting,
                format!("`{setting}` is {value}{unit}, and must be from {} to {}", range.start(), range.end()),
            ));
        }
        let bytes = self.payload(1, 0);
        if !self.holds_static(bytes) {
            let (needed, slot) = (self.static_frame(bytes), self.ticks(self.static_slot));
            return Some((
                "static_slot",
                format!(
                    "a frame of {bytes} bytes needs {needed} with its action point and idle time, and a static slot has {slot}"
                ),
            ));
        }
        let dynamic = self.first_action_point() - self.minislot_action_point + self.minislots * self.minislot;
        let segments = if self.minislots == 0 { self.static_slots * self.static_slot } else { dynamic };
        let needed = segments + self.symbol_window + SHORTEST_IDLE_TIME;
        let cause = format!(
            "the segments and the least idle time need {needed} macroticks, and a cycle has {}",
            self.macroticks
        );
        (needed > self.macroticks).then_some(("macroticks", cause))
    }
}
