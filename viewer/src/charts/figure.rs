//! What a chart shows, before it is drawn.

use crate::source::Source;

pub(crate) const PALETTE: [u32; 12] = [
    0x2563eb, 0xea7317, 0x16a34a, 0xdc2626, 0x9333ea, 0x0891b2, 0xdb2777, 0xa3a316, 0x8b5e3c, 0x64748b, 0x7dd3fc,
    0xfbbf24,
];
pub(super) const MOST_SERIES: usize = PALETTE.len();

#[derive(Default)]
pub(crate) struct Series {
    pub name: String,
    /// Each with its x and y, and the least and the greatest y that it stands for.
    pub points: Vec<[f64; 4]>,
    /// Each from a left and a bottom to a right and a top.
    pub bars: Vec<[f64; 4]>,
    pub is_joined: bool,
    /// Whether a value holds until the next.
    pub is_stepped: bool,
    /// The number of its colour, if that does not follow from its place among the series.
    pub colour: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Figure {
    pub series: Vec<Series>,
    pub range: [f64; 2],
    pub labels: [String; 2],
    /// If the vertical axis has named rows: their names, from the top.
    pub rows: Vec<String>,
    /// Whether the vertical axis takes in zero, as one of counts does.
    pub has_zero: bool,
    /// What was left out or summed up.
    pub note: String,
}

pub(super) const EMPTY: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

pub(super) fn widened([low, high]: [f64; 2], value: f64) -> [f64; 2] {
    if value.is_finite() { [low.min(value), high.max(value)] } else { [low, high] }
}

/// A range that an axis can have.
pub(super) fn proper([low, high]: [f64; 2]) -> [f64; 2] {
    let margin = (low.abs() * 0.05).max(0.5);
    match high - low {
        width if !width.is_finite() || width < 0.0 => [0.0, 1.0],
        width if width <= 1e-12 * low.abs().max(1e-100) => [low - margin, high + margin],
        _ => [low, high],
    }
}

pub(super) fn label(source: &Source, field: usize) -> String {
    let field = &source.fields[field];
    field.unit.as_ref().map_or(field.name.to_string(), |unit| format!("{} [{}]", field.name, unit.name()))
}

impl Figure {
    /// Each series with its colour, as 0xRRGGBB.
    pub fn coloured(&self) -> impl Iterator<Item = (&Series, u32)> {
        self.series.iter().zip(0..).map(|(it, place)| (it, PALETTE[it.colour.unwrap_or(place) % PALETTE.len()]))
    }

    pub fn heights(&self) -> [f64; 2] {
        let points = self.series.iter().flat_map(|series| &series.points).flat_map(|point| [point[2], point[3]]);
        let bars = self.series.iter().flat_map(|series| &series.bars).flat_map(|bar| [bar[1], bar[3]]);
        proper(points.chain(bars).chain(self.has_zero.then_some(0.0)).fold(EMPTY, widened))
    }
}
