//! Writes the sentences of NMEA 0183 version 2.3, each within its 82 characters.

use std::fmt::{Arguments, Write};

use chrono::{DateTime, Datelike, Timelike};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::nmea::{NAUTICAL_MILE, checksum};

/// A type of sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, clippy::upper_case_acronyms)]
pub enum SentenceKind {
    GGA,
    GLL,
    GSA,
    GST,
    GSV,
    RMC,
    VTG,
    ZDA,
}

/// What the receiver has measured. Angles are in degrees.
pub(super) struct Reading {
    pub lat: f64,
    pub lon: f64,
    pub altitude: f64,
    pub speed: f64,
    pub course: f64,
    /// Along each horizontal axis, and vertical.
    pub deviations: [f64; 2],
}

/// No orbits are modelled: eight satellites stand still, for programs that want to see some.
const SKY: [&str; 2] =
    ["01,75,020,47,02,55,130,45,03,50,250,45,04,35,320,42", "05,30,070,41,06,25,190,40,07,15,280,37,08,15,010,36"];

/// Appends the sentences for a Unix time in nanoseconds. Without a reading they are void.
pub(super) fn write(kinds: &[SentenceKind], utc: i64, reading: Option<&Reading>, text: &mut String) {
    const MILLISECOND: u32 = 1_000_000;
    let at = DateTime::from_timestamp_nanos(utc.saturating_add((MILLISECOND / 2).into()));
    let time = format!("{:02}{:02}{:02}.{:03}", at.hour(), at.minute(), at.second(), at.nanosecond() / MILLISECOND);
    let (day, month, year) = (at.day(), at.month(), at.year());
    let field = |write: fn(&Reading) -> String, void: &str| reading.map_or_else(|| void.into(), write);
    let place = field(|it| format!("{},{}", degrees(it.lat, 2, ['N', 'S']), degrees(it.lon, 3, ['E', 'W'])), ",,,");
    let knots = field(|it| format!("{:.2}", it.speed * 3600.0 / NAUTICAL_MILE), "");
    let course = field(|it| format!("{:.1}", (it.course * 10.0).round().rem_euclid(3600.0).abs() / 10.0), "");
    let (status, mode) = if reading.is_some() { ('A', 'A') } else { ('V', 'N') };
    let mut line = |body: Arguments| {
        let start = text.len() + 1;
        let _ = write!(text, "$GP{body}");
        let _ = write!(text, "*{:02X}\r\n", checksum(&text.as_bytes()[start..]));
    };
    for kind in kinds {
        match kind {
            SentenceKind::GGA => {
                let solution = field(|it| format!("1,08,1.0,{:.1},M,0.0,M", it.altitude), "0,00,,,M,,M");
                line(format_args!("GGA,{time},{place},{solution},,"));
            }
            SentenceKind::GLL => line(format_args!("GLL,{place},{time},{status},{mode}")),
            SentenceKind::GSA if reading.is_some() => {
                line(format_args!("GSA,A,3,01,02,03,04,05,06,07,08,,,,,1.8,1.0,1.5"))
            }
            SentenceKind::GSA => line(format_args!("GSA,A,1,,,,,,,,,,,,,,,")),
            SentenceKind::GST => {
                let spread = |&Reading { deviations: [flat, up], .. }: &Reading| {
                    format!("{flat:.2},{flat:.2},{flat:.2},0.0,{flat:.2},{flat:.2},{up:.2}")
                };
                line(format_args!("GST,{time},{}", field(spread, ",,,,,,")));
            }
            SentenceKind::GSV => (1..).zip(SKY).for_each(|(part, sky)| line(format_args!("GSV,2,{part},08,{sky}"))),
            SentenceKind::RMC => {
                let year = year % 100;
                line(format_args!("RMC,{time},{status},{place},{knots},{course},{day:02}{month:02}{year:02},,,{mode}"));
            }
            SentenceKind::VTG => {
                let speed = field(|it| format!("{:.2}", it.speed * 3.6), "");
                line(format_args!("VTG,{course},T,,M,{knots},N,{speed},K,{mode}"));
            }
            SentenceKind::ZDA => line(format_args!("ZDA,{time},{day:02},{month:02},{year},00,00")),
        }
    }
}

/// Degrees and minutes to five places, which is 2 cm, and the hemisphere.
fn degrees(angle: f64, width: usize, hemispheres: [char; 2]) -> String {
    const MINUTE: u64 = 100_000;
    let units = (angle.abs() * (60 * MINUTE) as f64).round() as u64;
    let (degrees, minutes, rest) = (units / (60 * MINUTE), units / MINUTE % 60, units % MINUTE);
    format!("{degrees:0width$}{minutes:02}.{rest:05},{}", hemispheres[usize::from(angle < 0.0)])
}
