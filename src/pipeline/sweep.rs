//! The keys of the `sweep` section. The doc comments here are their schema's descriptions.

use std::fmt;
use std::num::NonZeroUsize;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;
use simbraid_engine::Span;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct SweepSettings {
    /// Cases, each with values for some keys that `--set` takes.
    pub list: Option<Vec<IndexMap<String, Json>>>,
    /// A list or a range of values for each key. Every combination is run, with each case.
    pub grid: IndexMap<String, Axis>,
    /// Values that are drawn at random. Each draw is run with each case and combination.
    pub sample: Option<SampleSettings>,
    /// How often each variant is run: with the pipeline's seed, and with those that follow it.
    pub replications: Option<NonZeroUsize>,
    /// The seeds with which each variant is run, in place of `replications`.
    pub seeds: Option<Vec<u64>>,
    /// The wall time after which a run is given up.
    pub timeout: Option<Span>,
}

#[derive(Clone, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Axis {
    /// The values are taken from the file's tree, where they have their places.
    List(#[schemars(with = "Vec<Json>")] ()),
    Range(Box<Range>),
}

/// Evenly spaced numbers or quantities.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Range {
    /// The first.
    pub from: Json,
    /// The last.
    pub to: Json,
    /// The distance from one to the next.
    pub step: Option<Json>,
    /// How many there are, in place of `step`.
    pub count: Option<NonZeroUsize>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SampleSettings {
    /// The number of draws.
    pub count: NonZeroUsize,
    /// How they are drawn.
    #[serde(default)]
    pub method: Method,
    /// The seed of the draws, which is not that of the runs.
    #[serde(default)]
    pub seed: u64,
    /// The distribution of each key.
    pub values: IndexMap<String, Distribution>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Method {
    /// Independently. A larger `count` keeps the earlier draws.
    #[default]
    Random,
    /// One draw in each of `count` equally likely parts of each key's distribution.
    LatinHypercube,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) enum Distribution {
    /// Evenly between `[lowest, highest]`.
    Uniform(Vec<Json>),
    /// Between `[lowest, highest]`, evenly on a logarithmic scale.
    LogUniform(Vec<Json>),
    /// A whole number from `[lowest, highest]`, both included.
    Integer(Vec<i64>),
    /// Normally.
    Normal {
        /// The mean.
        mean: Json,
        /// The standard deviation.
        deviation: Json,
    },
    /// One of these values.
    Choice(Vec<Json>),
}

/// An untagged enum would hide which key of a range is at fault.
impl<'de> Deserialize<'de> for Axis {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Axis;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a list of values, or a range like `{from: 1, to: 9, step: 2}`")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Axis, A::Error> {
                IgnoredAny.visit_seq(items).map(|_| Axis::List(()))
            }

            fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Axis, A::Error> {
                Box::deserialize(MapAccessDeserializer::new(entries)).map(Axis::Range)
            }
        }

        deserializer.deserialize_any(Either)
    }
}
