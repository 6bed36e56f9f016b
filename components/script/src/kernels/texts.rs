//! Kernels for text.

use simbraid_engine::{Column, Kind, Result, Text, Value};

use super::Operand;

/// Any values as text.
pub(super) fn of(operand: &Operand) -> Operand {
    let written = |row| Text::from(operand.get(row).to_string());
    match operand.column() {
        _ if operand.kind() == Kind::Text => operand.clone(),
        Some(column) => Column::Text((0..column.len()).map(written).collect()).into(),
        None => Operand::One(Value::Text(written(0))),
    }
}

pub(super) fn join(x: &[Operand]) -> Result<Operand> {
    Ok(of(&x[0]).texts()?.zip(&of(&x[1]).texts()?, |a, b| [a.as_str(), b.as_str()].into_iter().collect::<Text>()))
}

pub(super) fn test(x: &[Operand], each: impl Fn(&str, &str) -> bool) -> Result<Operand> {
    Ok(x[0].texts()?.zip(&x[1].texts()?, |text, part| each(text, part)))
}

/// NaN, which stands for no value, where the text is not a number.
pub(super) fn parse_float(x: &[Operand]) -> Result<Operand> {
    Ok(x[0].texts()?.map(|text| text.trim().parse().unwrap_or(f64::NAN)))
}
