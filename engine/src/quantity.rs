//! Settings that carry a unit, such as `50km/h`. Each is held in SI.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::written::{deserialize_text, quantity_schema, split_number};
use crate::{Conversion, Error, Result, Span, Unit};

/// Reads a number with its unit, and gives the number in `unit`. A bare number is SI, except that
/// a power, a rate and an angle need their unit.
pub fn parse_quantity(text: &str, unit: &Unit) -> Result<f64> {
    let (number, written) = split_number(text.trim());
    let number = number.parse::<f64>().ok().filter(|number| number.is_finite());
    let number = number.filter(|_| {
        !written.starts_with(|c: char| c == ',' || c == '.' || c.is_ascii_digit()) || written.starts_with("1/")
    });
    let number = number.ok_or_else(|| {
        Error::new(format!("`{text}` is not {}", unit.quantity_name()))
            .help(format!("write a number and its unit, like `1.5 {unit}`"))
    })?;
    if written.is_empty() && unit.must_be_written() {
        return Err(Error::new(format!("{} needs a unit", unit.quantity_name())).help(match unit.si().name() {
            "rad" => format!("write `{number}deg` or `{number}rad`"),
            "W" | "dBm" | "dBW" => format!("write `{number}W` or `{number}dBm`"),
            _ if unit.name().ends_with("Hz") => format!("write `{number}Hz`, `{number}MHz` or `{number}GHz`"),
            _ => format!("write `{number}/h` or `{number}/s`"),
        }));
    }
    let written = Some(written).filter(|text| !text.is_empty()).map(Unit::from_str).transpose()?;
    let value =
        Conversion::between(written.as_ref(), Some(unit))?.map_or(number, |conversion| conversion.apply(number));
    Some(value).filter(|value| value.is_finite()).ok_or_else(|| Error::new(format!("`{text}` is out of range")))
}

/// A text that is a number with a unit, as its number in SI and that unit.
pub fn si_quantity(text: &str) -> Option<(f64, Unit)> {
    if let Some(span) = text.parse::<Span>().ok().filter(|_| text.parse::<f64>().is_err()) {
        return Some((span.seconds(), "s".parse().ok()?));
    }
    let unit = split_number(text.trim()).1.parse::<Unit>().ok()?.si();
    Some((parse_quantity(text, &unit).ok()?, unit))
}

/// The shortest text, in one of `units`, that reads back as exactly this value in the first of them.
fn shortest(value: f64, units: &[&str]) -> String {
    let written = |name: &&str| {
        let (own, other) = (units[0].parse::<Unit>().ok()?, name.parse::<Unit>().ok()?);
        let number = Conversion::between(Some(&own), Some(&other)).ok()?.map_or(value, |to| to.apply(value));
        let rounded = (number * 1e6).round() / 1e6;
        [rounded, number]
            .into_iter()
            .map(|number| format!("{number}{name}"))
            .find(|text| parse_quantity(text, &own) == Ok(value))
    };
    units.iter().filter_map(written).min_by_key(String::len).unwrap_or_else(|| format!("{value}{}", units[0]))
}

macro_rules! quantity {
    ($type:ident, $unit:literal $(or $usual:literal)?, $description:literal, $bare:expr) => {
        #[doc = concat!("A setting that is ", $description, ", held in ", $unit, ".")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
        pub struct $type(pub f64);

        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let value = parse_quantity(text, &$unit.parse()?)?;
                match $bare || !split_number(text.trim()).1.is_empty() {
                    true => Ok(Self(value)),
                    false => Err(Error::new(format!("`{text}` needs a unit")).help(concat!("write ", $description))),
                }
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&shortest(self.0, &[$unit, $($usual)?]))
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserialize_text(deserializer, $description)
            }
        }

        quantity_schema!($type, $description, $bare);
    };
}

quantity!(Length, "m", "a length, such as 250m", true);
quantity!(Mass, "kg", "a mass, such as 1.5t", true);
quantity!(Speed, "m/s" or "km/h", "a speed, such as 50km/h", true);
quantity!(Acceleration, "m/s2", "an acceleration, such as 2.6m/s2", true);
quantity!(Rate, "/s" or "/h", "a rate, such as 1200/h", false);
quantity!(Frequency, "Hz" or "GHz", "a frequency, such as 5.9GHz", false);
quantity!(Angle, "rad" or "deg", "an angle, such as 90deg", false);
quantity!(Power, "W" or "dBm", "a power, such as 20dBm or 100mW", false);
quantity!(TurnRate, "rad/s" or "deg/s", "a rate of turning, such as 90deg/s", false);
quantity!(TurnAcceleration, "rad/s2" or "deg/s2", "an angular acceleration, such as 180deg/s2", false);
quantity!(Energy, "J" or "Wh", "an energy, such as 500J or 7.2Wh", true);
quantity!(Current, "A", "a current, such as 200mA", true);
quantity!(Voltage, "V", "a voltage, such as 6V", true);
quantity!(DataSize, "bit" or "B", "an amount of data, such as 300B", false);
quantity!(DataRate, "bit/s", "a data rate, such as 500kbit/s", true);

/// A setting that is a plain number, which may be written with one unit.
macro_rules! ratio {
    ($type:ident, $unit:literal, $divisor:literal, $valid:expr, $description:literal) => {
        #[doc = concat!("A setting that is ", $description, ".")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
        pub struct $type(pub f64);

        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let value = match split_number(text.trim()) {
                    (number, "") => number.parse::<f64>().ok(),
                    (number, $unit) => number.parse::<f64>().ok().map(|number| number / $divisor),
                    _ => None,
                };
                let value = value.filter(|value| $valid.contains(value));
                value.map(Self).ok_or_else(|| Error::new(format!("`{text}` is not {}", $description)))
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserialize_text(deserializer, $description)
            }
        }

        quantity_schema!($type, $description, true);
    };
}

ratio!(Share, "%", 100.0, 0.0..=1.0, "a share from 0 to 1, such as 0.3 or 30%");
ratio!(Drift, "ppm", 1e6, -0.1..=0.1, "a clock's error of at most a tenth, such as 100ppm");
ratio!(Decibels, "dB", 1.0, -300.0..=300.0, "a number of decibels, such as 9dB");

impl Decibels {
    /// As a factor of power.
    pub fn factor(self) -> f64 {
        libm::exp10(self.0 / 10.0)
    }
}
