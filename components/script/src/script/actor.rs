//! What one instance of a script remembers, and how that is saved.

use std::ops::{Range, RangeInclusive};

use rhai::Dynamic;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use simbraid_engine::{Column, Error, LazyColumn, Random, Result, Value};

use super::timers::Pending;
use crate::host::columns::Rows;
use crate::host::convert::type_name;

/// A single script, or one of its instances.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Actor {
    pub memory: Memory,
    /// The value of each signal output, as its port has it.
    pub outputs: Vec<Value>,
    pub timers: Pending,
}

/// The part of an actor that moves into the frame while it runs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Memory {
    /// Its state and signal outputs, in the order of their declarations.
    pub cells: Vec<Cell>,
    pub random: Option<Random>,
}

/// A variable that the script can change. It is a shared value, since only those can be assigned to
/// from outside Rhai's scope; so a clone is the same variable.
#[derive(Clone)]
pub(super) struct Cell(pub Dynamic);

impl Cell {
    pub fn new(value: Dynamic) -> Self {
        Self(value.into_shared())
    }

    pub fn set(&mut self, value: Dynamic) {
        *self.0.write_lock::<Dynamic>().expect("no handler is running") = value;
    }

    pub fn check_savable(&self) -> Result<()> {
        Saved::new(&self.0).map(drop)
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Saved::new(&self.0).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Cell {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Saved::deserialize(deserializer).map(|saved| Self::new(saved.into_dynamic()))
    }
}

/// Rhai's own serialisation needs a format that describes itself, and loses types.
#[derive(Serialize, Deserialize)]
enum Saved {
    Unit,
    Bool(bool),
    Int(i64),
    Float(f64),
    Char(char),
    Text(String),
    Blob(Vec<u8>),
    Array(Vec<Saved>),
    Map(Vec<(String, Saved)>),
    Range(Range<i64>),
    RangeInclusive(RangeInclusive<i64>),
    Column(Column),
    Rows(Rows),
}

impl Saved {
    fn new(value: &Dynamic) -> Result<Self> {
        fn get<T: Clone + 'static>(value: &Dynamic) -> Option<T> {
            value.read_lock::<T>().map(|inner| inner.clone())
        }
        if let Ok(array) = value.as_array_ref() {
            return array.iter().map(Self::new).collect::<Result<_>>().map(Self::Array);
        }
        if let Ok(map) = value.as_map_ref() {
            let entries = map.iter().map(|(key, inner)| Ok((key.to_string(), Self::new(inner)?)));
            return entries.collect::<Result<_>>().map(Self::Map);
        }
        let saved = (value.is_unit().then_some(Self::Unit))
            .or_else(|| get(value).map(Self::Float))
            .or_else(|| get(value).map(Self::Int))
            .or_else(|| get(value).map(Self::Bool))
            .or_else(|| get(value).map(Self::Char))
            .or_else(|| value.as_immutable_string_ref().ok().map(|text| Self::Text(text.to_string())))
            .or_else(|| get(value).map(Self::Blob))
            .or_else(|| get(value).map(Self::Range))
            .or_else(|| get(value).map(Self::RangeInclusive))
            .or_else(|| get(value).map(|column: LazyColumn| Self::Column(column.get().clone())))
            .or_else(|| get(value).map(Self::Rows));
        saved.ok_or_else(|| {
            let what =
                if value.is_fnptr() { "a function".into() } else { format!("a {}", type_name(&value.flatten_clone())) };
            Error::new(format!("it holds {what}, which cannot be saved"))
                .help("keep numbers, bools, text, arrays, maps, columns or rows in state")
        })
    }

    fn into_dynamic(self) -> Dynamic {
        match self {
            Self::Unit => Dynamic::UNIT,
            Self::Bool(value) => value.into(),
            Self::Int(value) => value.into(),
            Self::Float(value) => value.into(),
            Self::Char(value) => value.into(),
            Self::Text(text) => text.into(),
            Self::Blob(bytes) => Dynamic::from_blob(bytes),
            Self::Array(items) => Dynamic::from_array(items.into_iter().map(Self::into_dynamic).collect()),
            Self::Map(entries) => {
                Dynamic::from_map(entries.into_iter().map(|(key, inner)| (key.into(), inner.into_dynamic())).collect())
            }
            Self::Range(range) => range.into(),
            Self::RangeInclusive(range) => range.into(),
            Self::Column(column) => Dynamic::from(LazyColumn::from(column)),
            Self::Rows(rows) => Dynamic::from(rows),
        }
    }
}
