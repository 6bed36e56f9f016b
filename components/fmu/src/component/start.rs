//! Start values: from what a user wrote to what the FMU is given.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::Value as Json;
use simbraid_engine::{Conversion, Error, Kind, Result, Value, parse_quantity, si_quantity};

use crate::description::{Causality, Description, Dimension, Initial, Type, Variability, Variable};
use crate::protocol::{Slot, Starts};
use crate::values::{element, gathered, kind_of};

/// The most elements of one array.
const ARRAY_LIMIT: usize = 100_000_000;

/// The elements of each variable that is given a start value, by the variable's number.
#[derive(Default)]
pub(super) struct StartValues(BTreeMap<usize, Vec<Value>>);

/// `--set fmu.start.body.mass=2` arrives as a map within a map.
fn flattened<'a>(name: String, value: &'a Json, all: &mut Vec<(String, &'a Json)>) {
    match value {
        Json::Object(inner) => inner.iter().for_each(|(key, value)| flattened(format!("{name}.{key}"), value, all)),
        _ => all.push((name, value)),
    }
}

impl StartValues {
    /// The values that are right, and the name and the mistake of each of the others.
    pub fn read(written: &IndexMap<String, Json>, description: &Description) -> (Self, Vec<(String, Error)>) {
        let (mut all, mut starts, mut mistakes) = (Vec::new(), Self::default(), Vec::new());
        written.iter().for_each(|(name, value)| flattened(name.clone(), value, &mut all));
        // The sizes of arrays come first, and single elements last.
        let causality = |name: &str| description.variable(name).map(|variable| variable.causality);
        all.sort_by_key(|(name, _)| {
            (causality(name) != Some(Causality::StructuralParameter), causality(name).is_none())
        });
        for (name, value) in all {
            if let Err(error) = starts.add(&name, value, description) {
                mistakes.push((name, error));
            }
        }
        (starts, mistakes)
    }

    /// Gives a variable a start value, unless it has been given one.
    pub fn suggest(&mut self, index: usize, value: Value) {
        self.0.entry(index).or_insert(vec![value]);
    }

    fn add(&mut self, name: &str, written: &Json, description: &Description) -> Result<()> {
        let Some((index, place)) = resolve(name, description, self) else {
            let settable = description.variables.iter().filter(|variable| obstacle(variable).is_none());
            return Err(Error::unknown("variable", name, settable.map(|variable| &variable.name)));
        };
        let variable = &description.variables[index];
        if let Some(obstacle) = obstacle(variable) {
            return Err(Error::new(format!("`{name}` takes no start value, since {obstacle}")));
        }
        let mut given = Vec::new();
        leaves(written, &mut given);
        let given = given.into_iter().map(|one| written_element(one, variable)).collect::<Result<Vec<_>>>()?;
        let count = if place.is_some() { 1 } else { self.len(variable, description)?.unwrap_or(1) };
        if given.len() != count && written.is_array() {
            return Err(Error::new(format!("`{name}` has {count} elements, but is given {}", given.len())));
        }
        let mut elements = self.elements(index, description)?;
        elements[place.unwrap_or(0)..][..count]
            .iter_mut()
            .zip(given.iter().cycle())
            .for_each(|(old, new)| old.clone_from(new));
        gathered(variable.kind, self.len(variable, description)?, elements.clone())?;
        self.0.insert(index, elements);
        Ok(())
    }

    /// The signal for a timed change, which is written as a start value is. `None` for NaN, and for no variable.
    pub fn changed(mut self, name: &str, written: &Value, description: &Description) -> Option<Result<Value>> {
        let (index, place) =
            resolve(name, description, &self).filter(|_| !written.as_float().is_some_and(f64::is_nan))?;
        let variable = &description.variables[index];
        if variable.causality != Causality::Input && variable.variability != Variability::Tunable {
            let error =
                Error::new(format!("`{name}` is neither an input nor a tunable parameter, so it cannot change"));
            return Some(Err(if obstacle(variable).is_none() {
                error.help("give it a value under `start`")
            } else {
                error
            }));
        }
        let json = match written {
            Value::Text(list) if place.is_none() && !variable.dimensions.is_empty() => {
                serde_json::from_str::<Vec<Json>>(list).ok()
            }
            _ => None,
        };
        Some(self.add(name, &json.map_or_else(|| written.clone().into(), Json::Array), description).and_then(|()| {
            let mut elements = self.elements(index, description)?;
            match place {
                Some(place) => Ok(elements.swap_remove(place)),
                None => gathered(variable.kind, self.len(variable, description)?, elements),
            }
        }))
    }

    /// An array's dimensions, as the start values make them.
    pub fn sizes(&self, variable: &Variable, description: &Description) -> Vec<usize> {
        let size = |dimension: &Dimension| match *dimension {
            Dimension::Fixed(size) => size,
            Dimension::Variable(index) => {
                let start = self.0.get(&index).unwrap_or(&description.variables[index].start);
                start.first().and_then(Value::as_float).unwrap_or(0.0) as usize
            }
        };
        variable.dimensions.iter().map(size).collect()
    }

    /// The number of an array's elements; `None` for a scalar.
    pub fn len(&self, variable: &Variable, description: &Description) -> Result<Option<usize>> {
        match self.sizes(variable, description).into_iter().reduce(usize::saturating_mul) {
            Some(len) if len > ARRAY_LIMIT => {
                Err(Error::new(format!("`{}` has more than the limit of {ARRAY_LIMIT} elements", variable.name)))
            }
            len => Ok(len),
        }
    }

    /// A variable's elements at the start: the user's, or else the description's, or else zeros.
    pub fn elements(&self, index: usize, description: &Description) -> Result<Vec<Value>> {
        let variable = &description.variables[index];
        let zero = match kind_of(variable.kind, false) {
            Kind::Float => Value::Float(0.0),
            kind => kind.blank(),
        };
        let stated = self.0.get(&index).unwrap_or(&variable.start);
        let at = |place: usize| stated.get(if stated.len() == 1 { 0 } else { place }).unwrap_or(&zero).clone();
        Ok((0..self.len(variable, description)?.unwrap_or(1)).map(at).collect())
    }

    pub fn slot(&self, variable: &Variable, description: &Description) -> Result<Slot> {
        Ok(Slot {
            name: variable.name.clone(),
            reference: variable.reference,
            kind: variable.kind,
            len: self.len(variable, description)?,
            clocks: variable.clocks.iter().map(|&clock| description.variables[clock].reference).collect(),
            continuous: variable.variability == Variability::Continuous,
            early: variable.causality == Causality::Output || variable.is_state_or_derivative,
        })
    }

    pub fn by_state(&self, description: &Description) -> Starts {
        let mut starts = Starts::default();
        for (&index, elements) in &self.0 {
            let variable = &description.variables[index];
            let list = match variable.causality {
                Causality::StructuralParameter => &mut starts.structure,
                Causality::Input => &mut starts.inputs,
                _ => &mut starts.parameters,
            };
            // Both were tried when the value was read.
            let slot = self.slot(variable, description).ok();
            list.extend(
                slot.and_then(|slot| Some((slot.clone(), gathered(slot.kind, slot.len, elements.clone()).ok()?))),
            );
        }
        starts
    }
}

/// Why a variable cannot be given a start value.
fn obstacle(variable: &Variable) -> Option<&'static str> {
    match variable {
        Variable { kind: Type::Clock, .. } => Some("it is a clock"),
        Variable { variability: Variability::Constant, .. } => Some("it is a constant"),
        Variable { initial: Initial::Calculated, .. } => Some("the FMU calculates it"),
        _ => None,
    }
}

fn leaves<'a>(written: &'a Json, all: &mut Vec<&'a Json>) {
    match written {
        Json::Array(rows) => rows.iter().for_each(|row| leaves(row, all)),
        _ => all.push(written),
    }
}

fn written_element(written: &Json, variable: &Variable) -> Result<Value> {
    let text = written.as_str().map_or_else(|| written.to_string(), str::to_owned);
    let items = || variable.items.iter().map(|(name, _)| name);
    let value = match (kind_of(variable.kind, false), written) {
        (Kind::Text, Json::String(_) | Json::Bool(_)) => text.as_str().into(),
        (Kind::Text, _) => {
            return Err(Error::new(format!("`{}` is a text", variable.name)).help("put its value in quotes"));
        }
        (Kind::Float, _) => Value::Float(quantity(&text, variable)?),
        (_, Json::Bool(flag)) => Value::Bool(*flag),
        (_, Json::Number(number)) => number.as_i64().map_or(number.as_f64().unwrap_or(f64::NAN).into(), Value::Int),
        _ if variable.items.is_empty() => text.as_str().into(),
        _ => {
            let item = variable.items.iter().find(|(name, _)| *name == text);
            Value::Int(item.ok_or_else(|| Error::unknown("item", &text, items()))?.1)
        }
    };
    let value = element(variable.kind, value)?;
    if !variable.items.is_empty() && variable.items.iter().all(|(_, number)| Value::Int(*number) != value) {
        return Err(Error::unknown("item", &text, items()));
    }
    match (value.as_float(), variable.min, variable.max) {
        (Some(number), Some(min), _) if number < min => {
            Err(Error::new(format!("`{}` is at least {min:?}", variable.name)))
        }
        (Some(number), _, Some(max)) if number > max => {
            Err(Error::new(format!("`{}` is at most {max:?}", variable.name)))
        }
        _ => Ok(value),
    }
}

/// A number in the variable's unit. Where that is not SI, a bare number could mean either.
fn quantity(text: &str, variable: &Variable) -> Result<f64> {
    let bare = text.trim().parse::<f64>().ok().filter(|number| !number.is_nan());
    let Some(unit) = &variable.unit else {
        let number = bare.or_else(|| Some(si_quantity(text)?.0));
        return number.ok_or_else(|| Error::new(format!("`{text}` is not a number")));
    };
    for own in [unit].into_iter().chain(&variable.display_units) {
        if let Some(number) = text.strip_suffix(own.name()).and_then(|number| number.trim().parse::<f64>().ok())
            && bare.is_none()
        {
            return Ok(
                Conversion::between(Some(own), Some(unit))?.map_or(number, |conversion| conversion.apply(number))
            );
        }
    }
    match (bare, Conversion::between(None, Some(unit))?) {
        (Some(number), None) => Ok(number),
        (Some(number), Some(_)) => {
            Err(Error::new(format!("`{}` is in {unit}, which is not SI, so its value needs a unit", variable.name))
                .help(format!("write `{number} {unit}` or `{number} {}`", unit.si())))
        }
        (None, _) => parse_quantity(text, unit),
    }
}

/// A variable's number, and the place of one of its elements if not all are meant.
pub(super) type Target = (usize, Option<usize>);

/// What a name stands for. Elements count from one, as in `x[2]` or `A[1,3]`.
pub(super) fn resolve(name: &str, description: &Description, starts: &StartValues) -> Option<Target> {
    if let Some(&index) = description.names.get(name) {
        return Some((index, None));
    }
    let (array, subscripts) = name.strip_suffix(']')?.rsplit_once('[')?;
    let index = *description.names.get(array)?;
    let variable = &description.variables[index];
    let sizes = starts.sizes(variable, description);
    let subscripts: Vec<usize> = subscripts.split(',').map(|one| one.trim().parse().ok()).collect::<Option<_>>()?;
    let fits =
        subscripts.len() == sizes.len() && subscripts.iter().zip(&sizes).all(|(one, size)| (1..=*size).contains(one));
    starts.len(variable, description).ok().filter(|_| fits)?;
    Some((index, Some(subscripts.iter().zip(&sizes).fold(0, |place, (one, size)| place * size + one - 1))))
}
