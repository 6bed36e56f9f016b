//! Rows in the order of time, from a logger's file or from a port of a live run, and how to find those of an instant.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use indexmap::IndexSet;
use serde_json::{Value as Json, json};
use simbraid_engine::{Column, Error, Field, LazyColumn, Result, Shape, Text};

use crate::graph;
use crate::locked;
use crate::role::Role;

/// Times are whole nanoseconds, which seconds as floats may miss by less than this.
pub(crate) const SLACK: f64 = 4e-10;

/// Rows that are stored together. Their first column is the time.
pub(crate) trait Part: Send + Sync {
    fn start(&self) -> f64;

    fn column(&self, field: usize) -> Result<LazyColumn>;
}

/// A part in memory.
pub(crate) struct Sample {
    pub start: f64,
    pub columns: Vec<LazyColumn>,
}

impl Part for Sample {
    fn start(&self) -> f64 {
        self.start
    }

    fn column(&self, field: usize) -> Result<LazyColumn> {
        Ok(self.columns[field].clone())
    }
}

/// A table, an event stream or a set of signals.
pub(crate) struct Source {
    pub name: String,
    pub shape: Shape,
    /// `time`, and then its own.
    pub fields: Vec<Field>,
    /// The component and the name of each output that it comes from.
    pub ports: Vec<(String, String)>,
    /// The seconds between samples. A table that misses one has no rows then.
    pub step: Option<f64>,
    /// Whether it is shown only when it is asked for.
    pub minor: bool,
    /// Whether the pipeline keeps it, which shows that it matters.
    pub is_logged: bool,
    pub parts: Mutex<VecDeque<Arc<dyn Part>>>,
    /// When a page last read it.
    pub asked: Mutex<Option<Instant>>,
    /// The texts by which its rows have been coloured, so that each keeps its colour.
    pub categories: Mutex<IndexSet<(usize, Text)>>,
}

/// Some rows of a source.
#[derive(Default)]
pub(crate) struct Rows(Vec<(Arc<dyn Part>, Range<usize>)>);

impl Source {
    pub fn new(name: String, shape: Shape, fields: Vec<Field>, ports: Vec<(String, String)>) -> Self {
        let (step, minor, is_logged, parts, asked, categories) = Default::default();
        Self { name, shape, fields, ports, step, minor, is_logged, parts, asked, categories }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    pub fn field(&self, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| Error::unknown("column", name, self.fields.iter().map(|field| &field.name)))
    }

    /// The values of a column whose description begins by listing them, as in "`off`, `asleep` or `awake`." Their
    /// colours follow that order, whichever of them a view happens to meet first.
    pub fn listed(&self, field: usize) -> Vec<Text> {
        let sentence = self.fields[field].doc.split('.').next().filter(|it| it.starts_with('`'));
        sentence.unwrap_or_default().split('`').skip(1).step_by(2).map(Text::from).collect()
    }

    pub fn role(&self) -> Option<Role> {
        Role::of(self.shape, &self.fields)
    }

    pub fn component(&self) -> &str {
        self.ports.first().map_or(&self.name, |port| &port.0)
    }

    pub fn describe(&self) -> Json {
        let fields: Vec<Json> = self.fields.iter().map(graph::field).collect();
        json!({
            "name": self.name, "shape": graph::shape(self.shape), "fields": fields, "ports": self.ports,
            "role": self.role(), "minor": self.minor, "logged": self.is_logged, "step": self.step,
        })
    }

    /// The parts that may have rows from `from` to `to`, and perhaps one before them.
    fn parts_within(&self, from: f64, to: f64) -> Vec<Arc<dyn Part>> {
        let parts = locked(&self.parts);
        let first = parts.partition_point(|part| part.start() < from - SLACK).saturating_sub(1);
        let end = parts.partition_point(|part| part.start() <= to + SLACK);
        parts.range(first..end.max(first)).cloned().collect()
    }

    /// The rows from `from` to `to`, both included, a part at a time.
    pub fn scan(&self, from: f64, to: f64) -> impl DoubleEndedIterator<Item = Result<Rows>> + use<> {
        self.parts_within(from, to).into_iter().map(move |part| {
            let times = part.column(0)?;
            let times = times.get().floats();
            let first = times.partition_point(|&time| time < from - SLACK);
            let rows = first..times.partition_point(|&time| time <= to + SLACK);
            Ok(Rows(if rows.is_empty() { Vec::new() } else { vec![(part, rows)] }))
        })
    }

    /// The last rows from `from` to `to`, at most `limit` of them. No earlier part is read.
    pub fn latest(&self, from: f64, to: f64, limit: usize) -> Result<Rows> {
        let (mut slices, mut left) = (Vec::new(), limit);
        let mut scan = self.scan(from, to);
        while left > 0
            && let Some(rows) = scan.next_back()
        {
            for (part, rows) in rows?.0 {
                let rows = rows.end - rows.len().min(left)..rows.end;
                left -= rows.len();
                slices.push((part, rows));
            }
        }
        slices.reverse();
        Ok(Rows(slices))
    }

    /// The same, and the numbers of those that have a text in a column. Only a bounded stretch is searched for them.
    pub fn latest_with(
        &self,
        only: Option<(&str, &str)>,
        (from, to): (f64, f64),
        limit: usize,
    ) -> Result<(Rows, Vec<usize>)> {
        const SEARCHED: usize = 200_000;
        let rows = self.latest(from, to, if only.is_some() { SEARCHED.max(limit) } else { limit })?;
        let mut chosen: Vec<usize> = (0..rows.len()).collect();
        if let Some((column, text)) = only {
            let texts = rows.texts(Some(self.field(column)?))?;
            chosen.retain(|&row| texts.get().texts()[row] == text);
        }
        Ok((rows, chosen.split_off(chosen.len().saturating_sub(limit))))
    }

    /// The times of the last sample at or before `time`, and of the first after it.
    pub fn around(&self, time: f64) -> Result<(Option<f64>, Option<f64>)> {
        let (part, next) = {
            let parts = locked(&self.parts);
            let after = parts.partition_point(|part| part.start() <= time + SLACK);
            (after.checked_sub(1).map(|last| parts[last].clone()), parts.get(after).map(|part| part.start()))
        };
        let Some(part) = part else { return Ok((None, next)) };
        let times = part.column(0)?;
        let (before, after) =
            times.get().floats().split_at(times.get().floats().partition_point(|&it| it <= time + SLACK));
        Ok((Some(before.last().copied().unwrap_or(part.start())), after.first().copied().or(next)))
    }

    /// The rows of a sample.
    pub fn sample(&self, time: f64) -> Result<Rows> {
        self.latest(time, time, usize::MAX)
    }

    /// Whether a sample from `taken` still tells how things are at `time`.
    pub fn holds(&self, taken: f64, time: f64) -> bool {
        self.step.is_none_or(|step| time - taken < step - 3.0 * SLACK)
    }

    /// The rows of a table as it is at `time`.
    pub fn at(&self, time: f64) -> Result<Rows> {
        let taken = self.around(time)?.0.filter(|&taken| self.holds(taken, time));
        taken.map_or(Ok(Rows::default()), |taken| self.sample(taken))
    }

    /// The times of its first and last rows.
    pub fn span(&self) -> Result<Option<(f64, f64)>> {
        let first = locked(&self.parts).front().map(|part| part.start());
        Ok(first.zip(self.around(f64::INFINITY)?.0))
    }
}

impl Rows {
    pub fn len(&self) -> usize {
        self.0.iter().map(|(_, rows)| rows.len()).sum()
    }

    pub fn column(&self, field: usize) -> Result<LazyColumn> {
        let mut joined: Option<Column> = None;
        for (part, rows) in &self.0 {
            let column = part.column(field)?;
            if self.0.len() == 1 && rows.len() == column.get().len() {
                return Ok(column);
            }
            if rows.end > column.get().len() {
                return Err(Error::new("the table's columns differ in length"));
            }
            let mut slice = column.get().select(&rows.clone().collect::<Vec<_>>());
            match &mut joined {
                Some(joined) => joined.absorb(&mut slice)?,
                None => joined = Some(slice),
            }
        }
        Ok(joined.unwrap_or(Column::Float(Vec::new())).into())
    }

    /// A column as numbers, in which a missing column or a text is NaN.
    pub fn numbers(&self, field: Option<usize>) -> Result<Vec<f64>> {
        Ok(match field.map(|field| self.column(field)).transpose()?.as_ref().map(LazyColumn::get) {
            Some(Column::Float(values)) => values.clone(),
            Some(Column::Int(values)) => values.iter().map(|&value| value as f64).collect(),
            Some(Column::Bool(values)) => values.iter().map(|&value| f64::from(value)).collect(),
            _ => vec![f64::NAN; self.len()],
        })
    }

    /// A column as texts, in which a missing column is empty.
    pub fn texts(&self, field: Option<usize>) -> Result<LazyColumn> {
        let Some(column) = field.map(|field| self.column(field)).transpose()? else {
            return Ok(Column::Text(vec![Text::default(); self.len()]).into());
        };
        Ok(match column.get() {
            Column::Text(_) => column,
            other => Column::Text((0..other.len()).map(|row| other.get(row).to_string().into()).collect()).into(),
        })
    }
}
