//! Simulated time as whole nanoseconds, and periods as exact fractions of them.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::written::{deserialize_text, quantity_schema, split_number};
use crate::{Error, Result, Unit};

const SECOND: i64 = 1_000_000_000;

/// The longest span that can be written: 100 years, about a third of what 64 bits hold.
const LONGEST: i64 = 36_525 * 86_400 * SECOND;

/// The units of time with their nanoseconds; each length's usual name comes first.
const UNITS: [(&str, i64); 12] = [
    ("d", 86_400 * SECOND),
    ("h", 3_600 * SECOND),
    ("min", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
    ("µs", 1_000),
    ("μs", 1_000),
    ("sec", SECOND),
    ("hr", 3_600 * SECOND),
    ("", SECOND),
];

const FREQUENCIES: [(&str, i128); 4] = [("Hz", 1), ("kHz", 1_000), ("MHz", 1_000_000), ("/s", 1)];

/// An instant on the run's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

/// A length of simulated time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(i64);

macro_rules! nanoseconds {
    ($type:ident, $description:literal) => {
        impl $type {
            /// Zero.
            pub const ZERO: Self = Self(0);

            /// From whole nanoseconds.
            pub const fn from_nanos(nanos: i64) -> Self {
                Self(nanos)
            }

            /// From seconds, to the nearest nanosecond. Fails on NaN and beyond 100 years.
            pub fn from_seconds(seconds: f64) -> Result<Self> {
                // Whole seconds apart, so that a Unix time keeps all the digits that it has.
                let whole = seconds.trunc();
                if seconds.abs() <= (LONGEST / SECOND) as f64 {
                    Ok(Self(whole as i64 * SECOND + ((seconds - whole) * 1e9).round() as i64))
                } else {
                    Err(Error::new(format!("{seconds:?} s is not a time within 100 years")))
                }
            }

            /// In whole nanoseconds.
            pub const fn nanos(self) -> i64 {
                self.0
            }

            /// In seconds.
            pub fn seconds(self) -> f64 {
                self.0 as f64 / 1e9
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match serializer.is_human_readable() {
                    true => serializer.collect_str(self),
                    false => serializer.serialize_i64(self.0),
                }
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                match deserializer.is_human_readable() {
                    true => deserialize_text(deserializer, $description),
                    false => i64::deserialize(deserializer).map(Self),
                }
            }
        }

        quantity_schema!($type, $description, true);
    };
}

nanoseconds!(Time, "a time on the run's clock, such as 20min or 07:30");
nanoseconds!(Span, "a duration, such as 100ms or 1h30min");

impl Time {
    /// Later than any instant of a run.
    pub const NEVER: Self = Self(i64::MAX);
}

impl Add<Span> for Time {
    type Output = Time;

    fn add(self, span: Span) -> Time {
        Time(self.0.saturating_add(span.0))
    }
}

impl Sub for Time {
    type Output = Span;

    fn sub(self, earlier: Time) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().strip_prefix('-') {
            Some(magnitude) => Ok(Self(-magnitude.parse::<Span>()?.0)),
            None => Ok(Self(text.parse::<Span>()?.0)),
        }
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let nanos = parse_nanos(text.trim())?;
        match nanos.denominator {
            1 => Ok(Self(nanos.numerator as i64)),
            _ => Err(Error::new(format!("`{text}` is not a whole number of nanoseconds"))),
        }
    }
}

/// In seconds with every digit, as the `time` column of results shows it.
impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let nanos = self.0.unsigned_abs();
        let digits = format!("{}.{:09}", nanos / SECOND as u64, nanos % SECOND as u64);
        write!(out, "{sign}{}s", digits.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// In the largest unit that gives a whole number.
impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match UNITS.iter().find(|(_, nanos)| self.0 != 0 && self.0 % nanos == 0) {
            Some((unit, nanos)) => write!(out, "{}{unit}", self.0 / nanos),
            None => out.write_str("0s"),
        }
    }
}

/// The time between ticks, as an exact fraction of nanoseconds, so that 60 Hz never drifts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Period {
    numerator: u64,
    denominator: u64,
}

impl Period {
    /// A period of whole milliseconds, at least one.
    pub const fn from_millis(millis: u32) -> Self {
        assert!(millis > 0, "a period is longer than zero");
        Self { numerator: millis as u64 * 1_000_000, denominator: 1 }
    }

    /// The time from the clock's start to tick number `tick`, rounded down to a nanosecond. Ticks of
    /// different periods that coincide in exact arithmetic coincide here too.
    pub fn tick(self, tick: u64) -> Span {
        let nanos = match self.denominator {
            1 => u128::from(self.numerator.saturating_mul(tick)),
            denominator => u128::from(self.numerator) * u128::from(tick) / u128::from(denominator),
        };
        Span(i64::try_from(nanos).unwrap_or(i64::MAX))
    }

    /// The number of the last tick that is no later than `elapsed` after the clock's start.
    pub fn last_tick(self, elapsed: Span) -> u64 {
        let beyond = (elapsed.0.max(0) as u128 + 1) * u128::from(self.denominator);
        ((beyond - 1) / u128::from(self.numerator)) as u64
    }

    /// The nominal period in seconds.
    pub fn seconds(self) -> f64 {
        self.numerator as f64 / (self.denominator as f64 * 1e9)
    }
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (number, unit) = split_number(text);
        let nanos = if let Some((_, factor)) = FREQUENCIES.iter().find(|(name, _)| *name == unit) {
            Fraction::parse(number)
                .and_then(|rate| rate.times(Fraction::whole(*factor)))
                .and_then(|rate| Fraction::whole(SECOND.into()).over(rate))
        } else if let Some(divisor) = unit.strip_prefix('/').filter(|rest| rest.starts_with(char::is_numeric)) {
            let (divisor, unit) = split_number(divisor);
            let dividend = parse_nanos(&format!("{number}{unit}"))?;
            Fraction::parse(divisor).and_then(|divisor| dividend.over(divisor))
        } else {
            Some(parse_nanos(text)?)
        };
        nanos
            .filter(|nanos| (1..=LONGEST.into()).contains(&(nanos.numerator / nanos.denominator)))
            .and_then(|nanos| {
                let numerator = nanos.numerator.try_into().ok()?;
                Some(Self { numerator, denominator: nanos.denominator.try_into().ok()? })
            })
            .ok_or_else(|| Error::new(format!("`{text}` is not a step between 1ns and 100 years")))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cycles = u128::from(self.denominator) * SECOND as u128;
        if self.denominator == 1 {
            Span(self.numerator as i64).fmt(out)
        } else if cycles.is_multiple_of(self.numerator.into()) {
            write!(out, "{}Hz", cycles / u128::from(self.numerator))
        } else {
            write!(out, "{}/{}ns", self.numerator, self.denominator)
        }
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_text(deserializer, "a step, such as 100ms or 60Hz")
    }
}

quantity_schema!(Period, "a step, such as 100ms or 60Hz", true);

/// Reads `1.5h`, `1h30min`, `07:30` or `07:30:15.5`.
fn parse_nanos(text: &str) -> Result<Fraction> {
    let invalid = || {
        Error::new(format!("`{text}` is not a duration from 0 to 100 years"))
            .help("write it like 100ms, 1.5s or 1h30min")
    };
    let mut parts = Vec::new();
    if text.contains(':') && text.split(':').count() <= 3 {
        // A stopwatch's `00:05.5` has no hours, and is not taken for 5.5 minutes.
        if text.split(':').take(2).any(|part| !part.bytes().all(|byte| byte.is_ascii_digit())) {
            return Err(invalid().help("write a clock time with its hours, like 00:00:05.5"));
        }
        parts.extend(text.split(':').zip([3_600 * SECOND, 60 * SECOND, SECOND]));
    } else {
        let mut rest = text;
        while !rest.is_empty() {
            let (number, after) = split_number(rest);
            let (unit, after) = after.split_at(after.find(|c: char| c.is_ascii_digit()).unwrap_or(after.len()));
            let unit = unit.trim();
            // Only a lone number is in seconds: `1h30` and `1 000` are not guessed at.
            if number.is_empty() || (unit.is_empty() && number != text) || unit.starts_with([',', '.']) {
                return Err(invalid());
            }
            let nanos = UNITS.iter().find(|(name, _)| *name == unit).ok_or_else(|| wrong_unit(text, unit))?;
            parts.push((number, nanos.1));
            rest = after;
        }
    }
    let mut total = Some(Fraction::whole(0)).filter(|_| !parts.is_empty());
    for (number, nanos) in parts {
        total = total.and_then(|total| total.plus(Fraction::parse(number)?.times(Fraction::whole(nanos.into()))?));
    }
    total.filter(|total| total.numerator / total.denominator <= LONGEST.into()).ok_or_else(invalid)
}

fn wrong_unit(text: &str, unit: &str) -> Error {
    let Ok(other) = unit.parse::<Unit>() else {
        let error = Error::unknown("unit of time", unit, UNITS[..7].iter().map(|(name, _)| name));
        return if unit.eq_ignore_ascii_case("Hz") { error.help("did you mean `Hz`?") } else { error };
    };
    let error = Error::new(format!("`{text}` is {}, but a time is needed", other.quantity_name()));
    error.help(if unit == "m" { "did you mean `min`?" } else { "the units of time are d, h, min, s, ms, us and ns" })
}

/// A fraction in lowest terms, not negative. Arithmetic gives `None` on overflow.
#[derive(Clone, Copy)]
struct Fraction {
    numerator: i128,
    denominator: i128,
}

impl Fraction {
    fn whole(numerator: i128) -> Self {
        Self { numerator, denominator: 1 }
    }

    fn new(numerator: i128, denominator: i128) -> Option<Self> {
        let (mut divisor, mut rest) = (numerator, denominator);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        (denominator > 0).then(|| Self { numerator: numerator / divisor, denominator: denominator / divisor })
    }

    fn parse(decimal: &str) -> Option<Self> {
        let (mantissa, exponent) = decimal.split_once(['e', 'E']).unwrap_or((decimal, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits: i128 = format!("{whole}{fraction}").parse().ok().filter(|digits| *digits >= 0)?;
        let exponent = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
        let power = 10_i128.checked_pow(exponent.unsigned_abs())?;
        if exponent < 0 { Self::new(digits, power) } else { Self::new(digits.checked_mul(power)?, 1) }
    }

    fn times(self, other: Self) -> Option<Self> {
        Self::new(self.numerator.checked_mul(other.numerator)?, self.denominator.checked_mul(other.denominator)?)
    }

    fn over(self, other: Self) -> Option<Self> {
        self.times(Self::new(other.denominator, other.numerator)?)
    }

    fn plus(self, other: Self) -> Option<Self> {
        let left = self.numerator.checked_mul(other.denominator)?;
        let right = other.numerator.checked_mul(self.denominator)?;
        Self::new(left.checked_add(right)?, self.denominator.checked_mul(other.denominator)?)
    }
}
