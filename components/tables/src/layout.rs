//! What is fixed about a result table: its format, columns and metadata.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::Field;

/// The version of the result tables' layout, and the metadata keys that go with it.
const FORMAT: u32 = 1;
const FORMAT_KEY: &str = "simbraid.format";
pub(crate) const UNITS_KEY: &str = "simbraid.units";
const PROJECTION_KEY: &str = "simbraid.projection";
const DATE_KEY: &str = "simbraid.date";

/// The format of a result table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Apache Parquet.
    #[default]
    Parquet,
    /// Comma-separated values with every digit, in UTF-8.
    Csv,
}

impl Format {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Csv => "csv",
        }
    }
}

/// All that is fixed about a table before its first row.
#[derive(Clone)]
pub(crate) struct Layout {
    pub format: Format,
    pub fields: Vec<Field>,
    /// Parquet's key-value metadata.
    pub metadata: Vec<(String, String)>,
}

impl Layout {
    /// `date` is the Unix time in nanoseconds at which the clock reads zero.
    pub fn new(format: Format, fields: Vec<Field>, projection: Option<String>, date: Option<i64>) -> Self {
        let units = fields.iter().filter_map(|field| Some((field.name.as_str(), field.unit.as_ref()?.name())));
        let date = date.and_then(|nanos| jiff::Timestamp::from_nanosecond(nanos.into()).ok());
        let entries = [
            (FORMAT_KEY, Some(FORMAT.to_string())),
            (UNITS_KEY, Some(units.collect::<serde_json::Value>().to_string())),
            (PROJECTION_KEY, projection),
            (DATE_KEY, date.map(|date| date.to_string())),
        ];
        let metadata = entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
        Self { format, fields, metadata }
    }
}
