//! The chart that a page or a report asks for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Style {
    /// The mean of `y` along `x`, within its least and greatest values. Without a `y`, the number of rows.
    #[default]
    Line,
    Points,
    /// How often each value of `y` occurs.
    Histogram,
    /// What each node was doing when.
    Timeline,
    /// A sweep's metric `y` against its key `x`.
    Means,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Chart {
    pub title: String,
    pub source: String,
    pub style: Style,
    /// By default, `time`.
    pub x: Option<String>,
    pub y: Vec<String>,
    /// A column whose values make a series each.
    pub by: Option<String>,
    /// A column, and the value that rows must have in it.
    pub only: Option<(String, String)>,
    /// The part of the horizontal axis to show.
    pub range: Option<[f64; 2]>,
    /// In pixels.
    pub size: [u32; 2],
}
