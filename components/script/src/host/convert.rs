//! Values between the engine, JSON and Rhai.

use rhai::{Array, Dynamic, Map};
use simbraid_engine::{Column, Error, Kind, LazyColumn, Result, Value};

use super::PARSER;
use crate::kernels::Operand;

pub(crate) fn type_name(value: &Dynamic) -> &str {
    match PARSER.map_type_name(value.type_name()) {
        "i64" => "int",
        "f64" => "float",
        "string" => "text",
        other => other,
    }
}

#[inline]
pub(crate) fn dynamic(value: &Value) -> Dynamic {
    match value {
        Value::Bool(value) => (*value).into(),
        Value::Int(value) => (*value).into(),
        Value::Float(value) => (*value).into(),
        Value::Text(text) => text.as_str().into(),
        Value::Array(values) => Dynamic::from_array(values.iter().map(|&value| value.into()).collect()),
    }
}

#[inline]
pub(crate) fn cell(column: &Column, row: usize) -> Dynamic {
    match column {
        Column::Float(values) => values[row].into(),
        Column::Text(texts) => texts[row].as_str().into(),
        _ => dynamic(&column.get(row)),
    }
}

#[inline]
pub(crate) fn number(value: &Dynamic) -> Option<f64> {
    value.as_float().ok().or_else(|| value.as_int().ok().map(|value| value as f64))
}

#[inline]
pub(crate) fn value(given: &Dynamic) -> Result<Value> {
    given.as_float().map_or_else(|_| other_value(given), |value| Ok(Value::Float(value)))
}

fn other_value(given: &Dynamic) -> Result<Value> {
    if let Ok(text) = given.as_immutable_string_ref() {
        return Ok(text.as_str().into());
    }
    if let Ok(array) = given.as_array_ref() {
        let numbers = array.iter().map(number).collect::<Option<_>>();
        return numbers.map(Value::Array).ok_or_else(|| Error::new("only an array of numbers can leave a script"));
    }
    let plain = given.as_int().map(Value::Int).or_else(|_| given.as_bool().map(Value::Bool));
    let plain = plain.or_else(|_| given.as_char().map(|character| character.to_string().into()));
    plain.map_err(|_| Error::new(format!("a number, a bool, text or an array is needed, not {}", type_name(given))))
}

/// The value for a field of some kind. A float that is whole passes for an integer, since `/` gives floats.
#[inline]
pub(crate) fn value_of_kind(given: &Dynamic, kind: Kind) -> Result<Value> {
    match value(given)? {
        value if value.kind() == kind => Ok(value),
        Value::Float(value) if kind == Kind::Int && value as i64 as f64 == value => Ok(Value::Int(value as i64)),
        value => value.cast(kind),
    }
}

pub(crate) fn operand(given: &Dynamic) -> Result<Operand> {
    match given.read_lock::<LazyColumn>() {
        Some(column) => Ok(Operand::Many(column.clone())),
        None => value(given).map(Operand::One),
    }
}

pub(crate) fn from_json(json: &serde_json::Value) -> Dynamic {
    use serde_json::Value::*;
    match json {
        Null => Dynamic::UNIT,
        Bool(value) => (*value).into(),
        Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Into::into),
        String(text) => text.as_str().into(),
        Array(items) => Dynamic::from_array(items.iter().map(from_json).collect::<self::Array>()),
        Object(entries) => entries.iter().map(|(key, value)| (key.into(), from_json(value))).collect::<Map>().into(),
    }
}
