//! Aggregation by key and tumbling window. Memory grows with the keys in a window, never with its rows.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Batch, Column, Error, Field, Kind, Period, Result, Text, Time, Value};

use super::derived::Derived;
use super::variables::{Variables, running};
use crate::expression::Expression;
use crate::kernels::{Operand, Spread};

/// A figure as far as it is known. NaN stands for no value, and is left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Tally {
    /// A count, or a sum of integers.
    Whole(i64),
    Sum(f64),
    Mean(f64, u64),
    Min(f64),
    Max(f64),
    Std(Spread),
    First(Option<Value>),
    Last(Option<Value>),
}

const FUNCTIONS: [&str; 8] = ["count", "sum", "mean", "min", "max", "std", "first", "last"];

impl Tally {
    #[inline]
    fn add_float(&mut self, value: f64) {
        match self {
            _ if value.is_nan() => {}
            Self::Sum(sum) => *sum += value,
            Self::Mean(sum, count) => (*sum, *count) = (*sum + value, *count + 1),
            Self::Min(least) if least.is_nan() || value < *least => *least = value,
            Self::Max(most) if most.is_nan() || value > *most => *most = value,
            Self::Std(spread) => spread.add(value),
            Self::First(held @ None) | Self::Last(held) => *held = Some(Value::Float(value)),
            _ => {}
        }
    }

    fn add(&mut self, value: Value) -> Result<()> {
        match (self, value) {
            (Self::Whole(sum), Value::Int(value)) => {
                *sum = sum.checked_add(value).ok_or_else(|| Error::new("a sum of integers overflows"))?;
            }
            (Self::First(held @ None) | Self::Last(held), value) => *held = Some(value),
            _ => {}
        }
        Ok(())
    }

    fn result(&self, kind: Kind) -> Value {
        match self {
            Self::Whole(sum) => Value::Int(*sum),
            Self::Mean(_, 0) => kind.blank(),
            Self::Mean(sum, count) => Value::Float(sum / *count as f64),
            Self::Sum(value) | Self::Min(value) | Self::Max(value) => Value::Float(*value),
            Self::Std(spread) => Value::Float(spread.deviation()),
            Self::First(held) | Self::Last(held) => held.clone().unwrap_or_else(|| kind.blank()),
        }
    }
}

/// One entry of `aggregate`.
pub(super) struct Figure {
    empty: Tally,
    argument: Expression,
    /// The kind that the argument is cast to, which is that of the result too.
    kind: Kind,
    field: Field,
}

impl Figure {
    pub fn new(name: &str, setting: &Derived, variables: &Variables) -> Result<Self> {
        let text = setting.expression.trim_end();
        let (head, rest) = text.split_once('(').unwrap_or((text, ")"));
        let function = head.trim();
        if !FUNCTIONS.contains(&function) {
            return Err(Error::unknown("aggregate function", function, FUNCTIONS));
        }
        let inside = rest.strip_suffix(')').filter(|inside| is_balanced(inside)).ok_or_else(|| {
            Error::new("a figure is one function of an expression, such as `mean(speed * 3.6)`")
                .help("to combine figures, pass them through a second transform")
        })?;
        let counts_rows = function == "count" && inside.trim().is_empty();
        let padded = format!("{} {inside}", " ".repeat(head.chars().count()));
        let (argument, given) = variables.compile(if counts_rows { "true" } else { &padded })?;
        let (empty, kind) = match (function, given) {
            ("count" | "sum", Kind::Bool) | ("sum", Kind::Int) => (Tally::Whole(0), Kind::Int),
            ("count", _) => {
                return Err(Error::new(format!("`count` takes a condition, not {given}")).help("`count()` counts rows"));
            }
            ("first", _) => (Tally::First(None), given),
            ("last", _) => (Tally::Last(None), given),
            (_, Kind::Text | Kind::Array) => {
                return Err(Error::new(format!("`{function}` takes numbers, not {given}")));
            }
            ("sum", _) => (Tally::Sum(0.0), Kind::Float),
            ("mean", _) => (Tally::Mean(0.0, 0), Kind::Float),
            ("min", _) => (Tally::Min(f64::NAN), Kind::Float),
            ("max", _) => (Tally::Max(f64::NAN), Kind::Float),
            _ => (Tally::Std(Spread::default()), Kind::Float),
        };
        let field = variables.result(name, setting, kind, argument.as_variable())?;
        Ok(Self { empty, argument, kind, field })
    }
}

fn is_balanced(text: &str) -> bool {
    let step = |depth: usize, character| match character {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    };
    text.contains('"') || text.chars().try_fold(0, step).is_some()
}

/// What is aggregated, and the fields of the events that result.
pub(super) struct Aggregation {
    keys: Vec<usize>,
    figures: Vec<Figure>,
    pub fields: Vec<Field>,
}

impl Aggregation {
    pub fn new(keys: Vec<usize>, figures: Vec<Figure>, variables: &Variables, windowed: bool) -> Self {
        let start = windowed.then(|| Field::float("window_start", "s").doc("The first instant of the window."));
        let key_fields = keys.iter().map(|&key| variables.fields[key].clone());
        let fields = start.into_iter().chain(key_fields).chain(figures.iter().map(|one| one.field.clone())).collect();
        Self { keys, figures, fields }
    }
}

/// A value that can be hashed and ordered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Key {
    Bool(bool),
    Int(i64),
    /// The bits, arranged so that they sort as the floats do.
    Float(i64),
    Text(Text),
}

/// Its own inverse.
fn sortable(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Key {
    fn new(value: Value) -> Self {
        match value {
            Value::Bool(value) => Self::Bool(value),
            Value::Int(value) => Self::Int(value),
            // Adding zero makes -0.0 and 0.0 one key.
            Value::Float(value) => {
                Self::Float(sortable(if value.is_nan() { f64::NAN } else { value + 0.0 }.to_bits() as i64))
            }
            Value::Text(text) => Self::Text(text),
            Value::Array(_) => Self::Text(Text::default()),
        }
    }

    fn value(self) -> Value {
        match self {
            Self::Bool(value) => Value::Bool(value),
            Self::Int(value) => Value::Int(value),
            Self::Float(bits) => Value::Float(f64::from_bits(sortable(bits) as u64)),
            Self::Text(text) => Value::Text(text),
        }
    }
}

/// The window that is being filled.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Open {
    number: u64,
    /// The keys, in the order of arrival.
    groups: IndexSet<Vec<Key>, FxBuildHasher>,
    /// A tally for each figure of the first group, then of the second, and so on.
    tallies: Vec<Tally>,
}

pub(super) struct Windows {
    aggregation: Aggregation,
    origin: Time,
    length: Option<Period>,
    pub open: Open,
}

impl Windows {
    pub fn new(aggregation: Aggregation, origin: Time, length: Option<Period>) -> Self {
        Self { aggregation, origin, length, open: Open::default() }
    }

    fn start(&self) -> Option<Time> {
        self.length.map(|length| self.origin + length.tick(self.open.number))
    }

    fn group(&mut self, key: &[Key]) -> usize {
        let Open { groups, tallies, .. } = &mut self.open;
        groups.get_index_of(key).unwrap_or_else(|| {
            tallies.extend(self.aggregation.figures.iter().map(|figure| figure.empty.clone()));
            groups.insert_full(key.to_vec()).0
        })
    }

    /// A figure leaves out rows in which it needs an `absent` variable, as it leaves out NaN.
    pub fn add(&mut self, len: usize, variables: &[Operand], absent: &[usize]) -> Result<()> {
        if self.aggregation.keys.iter().any(|key| absent.contains(key)) {
            return Ok(());
        }
        let (mut groups, mut key) = (Vec::with_capacity(len), Vec::new());
        while groups.len() < len {
            key.clear();
            key.extend(self.aggregation.keys.iter().map(|&column| Key::new(variables[column].get(groups.len()))));
            let (group, rows) = (self.group(&key), if key.is_empty() { len } else { 1 });
            groups.extend(std::iter::repeat_n(group, rows));
        }
        let width = self.aggregation.figures.len();
        for (place, Figure { argument, kind, field, .. }) in self.aggregation.figures.iter().enumerate() {
            if argument.uses_any(absent) {
                continue;
            }
            let tallies = &mut self.open.tallies;
            let added = argument.column(*kind, len, variables).and_then(|values| match values.get() {
                Column::Float(values) => {
                    groups
                        .iter()
                        .zip(values)
                        .for_each(|(group, &value)| tallies[group * width + place].add_float(value));
                    Ok(())
                }
                values => (0..len).try_for_each(|row| tallies[groups[row] * width + place].add(values.get(row))),
            });
            added.map_err(|error| running(&field.name, &error))?;
        }
        Ok(())
    }

    /// Opens the window that `now` lies in, and gives the figures of the one before if that has ended.
    pub fn move_to(&mut self, now: Time) -> Result<Option<Batch>> {
        let number = self.length.map_or(0, |length| length.last_tick(now - self.origin));
        if number == self.open.number {
            return Ok(None);
        }
        let closed = self.close()?;
        self.open.number = number;
        Ok(Some(closed))
    }

    /// The figures of the last window, unless it has neither length nor rows.
    pub fn finish(&mut self, now: Time) -> Result<Option<Batch>> {
        (self.start() != Some(now) || !self.open.groups.is_empty()).then(|| self.close()).transpose()
    }

    fn close(&mut self) -> Result<Batch> {
        if self.aggregation.keys.is_empty() {
            self.group(&[]);
        }
        let start = self.start().map(|start| Value::Float(start.seconds()));
        let Aggregation { figures, fields, .. } = &self.aggregation;
        let mut groups: Vec<(_, usize)> = self.open.groups.drain(..).zip(0..).collect();
        groups.sort_unstable();
        let mut batch = Batch::new(fields);
        for (key, group) in groups {
            let tallies = figures.iter().zip(&self.open.tallies[group * figures.len()..]);
            let results = tallies.map(|(figure, tally)| tally.result(figure.kind));
            batch.push(start.iter().cloned().chain(key.into_iter().map(Key::value)).chain(results))?;
        }
        self.open.tallies.clear();
        Ok(batch)
    }
}
