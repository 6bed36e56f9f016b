//! The columns that a transform's expressions can name, and those that they give.

use simbraid_engine::{Error, Field, Kind, Port, Result, Shape, Text, Unit};

use super::derived::Derived;
use crate::expression::{Expression, Names};

/// The variables of the expressions: `time`, the input's columns, then the derived ones.
pub(super) struct Variables {
    pub fields: Vec<Field>,
    names: Vec<(Text, usize)>,
    /// Those that no later one has replaced, in the order of the output.
    pub visible: Vec<usize>,
}

impl Variables {
    pub fn new(inputs: &[Port]) -> Self {
        let mut all =
            Self { fields: vec![Field::float("time", "s")], names: vec![("time".into(), 0)], visible: vec![] };
        if inputs[0].shape != Shape::Signal {
            inputs[0].fields.iter().for_each(|field| all.add(field.clone()));
            return all;
        }
        // A signal's column is named as its port, and as `component.port` only if that is ambiguous.
        let short = |port: &Port| Text::from(port.name.split_once('.').map_or(port.name.as_str(), |(_, own)| own));
        for port in inputs {
            let unique =
                short(port) != "time" && inputs.iter().filter(|other| short(other) == short(port)).count() == 1;
            all.add(Field { name: if unique { short(port) } else { port.name.clone() }, ..port.fields[0].clone() });
            all.names.push((port.name.clone(), all.fields.len() - 1));
        }
        all
    }

    pub fn add(&mut self, field: Field) {
        let number = self.fields.len();
        match self.visible.iter_mut().find(|variable| self.fields[**variable].name == field.name) {
            Some(replaced) => *replaced = number,
            None => self.visible.push(number),
        }
        self.names.retain(|(name, _)| *name != field.name);
        self.names.push((field.name.clone(), number));
        self.fields.push(Field { default: None, ..field });
    }

    fn unknown(&self, name: &str) -> Error {
        let names: std::collections::BTreeSet<&Text> = self.names.iter().map(|(name, _)| name).collect();
        Error::unknown("column", name, names)
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        let found = self.names.iter().find(|(known, _)| known == name);
        found.map(|&(_, variable)| variable).ok_or_else(|| self.unknown(name))
    }

    pub fn compile(&self, text: &str) -> Result<(Expression, Kind)> {
        let expression = Expression::compile(text, &Names { known: &self.names, unknown: &|name| self.unknown(name) })?;
        let kind = expression.kind(|variable| self.fields[variable].kind)?;
        Ok((expression, kind))
    }

    /// The field for a result. It has the stated unit, or that of the column which it merely repeats.
    pub fn result(&self, name: &str, setting: &Derived, kind: Kind, repeats: Option<usize>) -> Result<Field> {
        if name == "time" {
            return Err(
                Error::new("`time` is the time of each row, and cannot be replaced").help("choose another name")
            );
        }
        let kind = match (&setting.unit, kind) {
            (Some(_), Kind::Int) => Kind::Float,
            (Some(_), Kind::Bool | Kind::Text) => return Err(Error::new(format!("it is {kind}, which has no unit"))),
            _ => kind,
        };
        setting.unit.as_ref().map_or(Ok(()), |unit| check_unit(name, unit))?;
        let unit = setting.unit.clone().or_else(|| self.fields[repeats?].unit.clone());
        Ok(Field::new(name, kind).unit(unit).doc(&setting.expression))
    }
}

/// A result must be in the unit that an input column of its name would have. With any other, nobody
/// could tell whether the expression has converted it already.
fn check_unit(name: &str, unit: &Unit) -> Result<()> {
    match Field::new(name, Kind::Float).unit(Some(unit.clone())).in_si().unit {
        Some(si) if si != *unit => Err(Error::new(format!("expressions are in SI, so this one cannot give `{unit}`"))
            .help(format!(
                "write `unit: {si}` and leave out any factor; for a plain number in {unit}, leave out `unit`"
            ))),
        _ => Ok(()),
    }
}

/// An error during the run, when there is no longer a setting to place it within.
pub(super) fn running(name: &str, error: &Error) -> Error {
    Error::new(error.message()).context(format!("in `{name}`"))
}
