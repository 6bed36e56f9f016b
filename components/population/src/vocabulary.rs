//! The fixed names: states, modes, districts and the uses of places.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Random, Result, Span, Time};
use simbraid_traffic::trip_sheet::key;

/// Whole seconds on the run's clock, which reads 0 at a midnight.
pub(crate) type Seconds = i64;

pub(crate) const HOUR: Seconds = 3600;
pub(crate) const DAY: Seconds = 24 * HOUR;

pub(crate) fn second_of(time: Time) -> Seconds {
    time.nanos().div_euclid(1_000_000_000)
}

pub(crate) fn seconds_in(span: Span) -> Seconds {
    span.nanos() / 1_000_000_000
}

macro_rules! names {
    ($(#[$doc:meta])* $visibility:vis $kind:ident, $what:literal: $($variant:ident $name:literal),*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        $visibility enum $kind {
            $(#[doc = concat!("`", $name, "`.")] #[serde(rename = $name)] $variant),*
        }

        impl Named for $kind {
            const WHAT: &str = $what;
            const ALL: &[Self] = &[$(Self::$variant),*];
            const NAMES: &[&str] = &[$($name),*];

            fn index(self) -> usize {
                self as usize
            }
        }
    };
}

/// One of a fixed list of things that users name.
pub(crate) trait Named: Copy + 'static {
    const WHAT: &str;
    const ALL: &[Self];
    const NAMES: &[&str];

    fn index(self) -> usize;

    fn name(self) -> &'static str {
        Self::NAMES[self.index()]
    }

    fn named(text: &str) -> Result<Self> {
        find(Self::WHAT, text, Self::NAMES).map(|index| Self::ALL[index])
    }
}

/// The index of a name, whatever its letter case, spaces and punctuation.
pub(crate) fn find(what: &str, text: &str, names: &[impl AsRef<str>]) -> Result<usize> {
    let loosely = || names.iter().position(|name| key(name.as_ref()) == key(text));
    let found = names.iter().position(|name| name.as_ref() == text).or_else(loosely);
    found.ok_or_else(|| Error::unknown(what, text, names))
}

names! {
    /// What a person does between trips.
    pub(crate) State, "state": Physiological "physiological", Work "work", Chore "chore", Relax "relax"
}

names! {
    /// A way to travel.
    pub Mode, "mode": Walk "walk", Bicycle "bicycle", Car "car", Taxi "taxi", Bus "bus", Metro "metro"
}

names! {
    /// The paper's nine kinds of region.
    pub(crate) District, "district": Cbd "cbd", Commercial "commercial", Government "government and education",
    Industrial "industrial", UpperClass "upper class", MiddleClass "middle class", LowerClass "lower class",
    Leisure "leisure", Transport "transport"
}

names! {
    /// What people go to a place for.
    pub(crate) Use, "use": Home "home", Work "work", School "school", Shop "shop", Leisure "leisure"
}

/// An index drawn in proportion to a few weights; none if they are all 0.
pub(crate) fn pick(weights: &[f64], random: &mut Random) -> Option<usize> {
    let mut rest = random.uniform() * weights.iter().sum::<f64>();
    let reached = weights.iter().position(|weight| {
        rest -= weight;
        rest < 0.0
    });
    reached.or_else(|| weights.iter().rposition(|&weight| weight > 0.0))
}
