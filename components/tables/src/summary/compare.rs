//! Finds what differs between two summaries of a table.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{ColumnSummary, Summary};

/// How far a number may move before it counts as different: by `absolute`, plus `relative` times its
/// old size. The hashes of float columns are then not compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Tolerance {
    /// A share of the old value, such as 1e-6.
    pub relative: f64,
    /// An amount in the column's own unit.
    pub absolute: f64,
}

/// One thing that differs.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The column; `None` if it concerns the whole table.
    pub column: Option<String>,
    /// What differs, such as `mean` or `row 2`.
    pub what: String,
    /// What it was.
    pub old: String,
    /// What it is.
    pub new: String,
}

struct Comparison {
    tolerance: Option<Tolerance>,
    found: Vec<Difference>,
}

impl Summary {
    /// Everything in which a newer summary differs from this one.
    pub fn differences(&self, new: &Self, tolerance: Option<Tolerance>) -> Vec<Difference> {
        let mut comparison = Comparison { tolerance, found: Vec::new() };
        comparison.note(None, "rows", &json!(self.rows), &json!(new.rows));
        let names = |summary: &Self| json!(summary.columns.keys().collect::<Vec<_>>());
        comparison.note(None, "columns", &names(self), &names(new));
        for (old_index, (name, old_column)) in self.columns.iter().enumerate() {
            let Some((new_index, _, new_column)) = new.columns.get_full(name) else { continue };
            comparison.column(name, old_column, new_column);
            let rows = self.first_rows.iter().zip(&new.first_rows).enumerate();
            let mut cells = rows.filter_map(|(row, (old, new))| Some((row, old.get(old_index)?, new.get(new_index)?)));
            if let Some((row, old, new)) = cells.find(|(_, old, new)| !comparison.agree(old, new)) {
                comparison.note(Some(name), &format!("row {}", row + 1), old, new);
            }
        }
        if comparison.found.is_empty() && tolerance.is_none() {
            comparison.note(None, "hash", &json!(self.hash), &json!(new.hash));
        }
        comparison.found
    }
}

impl Comparison {
    fn column(&mut self, name: &str, old: &ColumnSummary, new: &ColumnSummary) {
        let inexact = self.tolerance.is_some() && matches!(old.kind.as_str(), "float" | "array");
        // A mean, spread or trend near zero moves by a share of the values' size, not of its own.
        let size = old.min.unwrap_or(0.0).abs().max(old.max.unwrap_or(0.0).abs());
        let (old, new) = (json!(old), json!(new));
        for what in ["type", "unit", "min", "mean", "max", "std", "trend", "missing", "hash"] {
            let near = |(old, new): (f64, f64)| {
                self.tolerance.is_some_and(|allowed| (new - old).abs() <= allowed.relative * size)
            };
            let settled = matches!(what, "mean" | "std" | "trend")
                && old[what].as_f64().zip(new[what].as_f64()).is_some_and(near);
            if !(settled || (inexact && what == "hash")) {
                self.note(Some(name), what, &old[what], &new[what]);
            }
        }
    }

    fn agree(&self, old: &Json, new: &Json) -> bool {
        let Tolerance { relative, absolute } = self.tolerance.unwrap_or_default();
        match (old, new, old.as_f64().zip(new.as_f64())) {
            (Json::Array(old), Json::Array(new), _) => {
                old.len() == new.len() && old.iter().zip(new).all(|(old, new)| self.agree(old, new))
            }
            (.., Some((before, after))) if old.is_f64() || new.is_f64() => {
                (after - before).abs() <= absolute + relative * before.abs()
            }
            _ => old == new,
        }
    }

    fn note(&mut self, column: Option<&str>, what: &str, old: &Json, new: &Json) {
        let show = |value: &Json| if value.is_null() { "none".into() } else { value.to_string() };
        if !self.agree(old, new) {
            self.found.push(Difference {
                column: column.map(Into::into),
                what: what.into(),
                old: show(old),
                new: show(new),
            });
        }
    }
}
