//! How an expectation has turned out.

use std::collections::BTreeMap;
use std::fmt;

use simbraid_engine::{Error, Text, Value};

/// Each component's, by its path.
pub(crate) type Metrics = BTreeMap<Text, Vec<(Text, Value)>>;

/// One line of `expect`, evaluated.
#[derive(Clone, Debug)]
pub struct Checked {
    /// The expression.
    pub expression: String,
    /// Whether it is true.
    pub holds: bool,
    /// The metrics that it reads.
    pub values: Vec<(String, Value)>,
    /// Why it could not be evaluated.
    pub error: Option<Error>,
}

impl fmt::Display for Checked {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let values = self.values.iter().map(|(name, value)| format!("{name} is {value}"));
        let reasons: Vec<String> = values.chain(self.error.iter().map(|error| error.message().to_owned())).collect();
        write!(out, "expected `{}`", self.expression)?;
        if reasons.is_empty() { Ok(()) } else { write!(out, ", but {}", reasons.join(" and ")) }
    }
}
