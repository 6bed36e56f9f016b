//! What happens to a value along connections and parameter mappings: units, linear maps and tables.

use serde_json::Value as Json;
use simbraid_engine::{Conversion, Error, Result, Text, Unit, Value};

use super::files::NamedUnit;
use super::{Change, unmodelled};
use crate::description::{Causality, Type, Variable};
use crate::xml::Element;

/// The longest table of a mapping transformation.
const MAX_ENTRIES: usize = 4096;

/// A connection or a mapping entry.
#[derive(Clone, Copy)]
pub(super) struct Link<'a> {
    pub element: Element<'a>,
    suppresses_units: bool,
    transformation: Option<Element<'a>>,
}

impl<'a> Link<'a> {
    /// One that only converts units.
    pub fn plain(element: Element<'a>) -> Self {
        Self { element, suppresses_units: false, transformation: None }
    }

    pub fn read(element: Element<'a>) -> Result<Self> {
        let transformation = element.children().find(|child| child.name().ends_with("Transformation"));
        Ok(Self { element, suppresses_units: element.flag("suppressUnitConversion")?, transformation })
    }

    pub fn is_plain(&self) -> bool {
        !self.suppresses_units && self.transformation.is_none()
    }
}

enum Step {
    Convert(Unit, Unit),
    Linear {
        factor: f64,
        offset: f64,
    },
    /// Of bools, of integers, or of the names of an enumeration's items.
    Map(Vec<(Value, Value)>),
}

/// The way of a value from its source to a target.
pub(super) struct Route<'a> {
    steps: Vec<(Step, Element<'a>)>,
    /// The unit in which it arrives.
    unit: Option<Unit>,
}

impl<'a> Route<'a> {
    /// From a source in `unit` along `hops`, each of which leads to a connector with its unit.
    pub fn new(mut unit: Option<Unit>, hops: &[(Link<'a>, &NamedUnit)]) -> Result<Self> {
        // A connector without a unit has that of the one it feeds.
        let mut units: Vec<Option<&Unit>> = hops.iter().map(|hop| hop.1.meaning.as_ref()).collect();
        for next in (1..hops.len()).rev().filter(|&next| !hops[next].0.suppresses_units) {
            units[next - 1] = units[next - 1].or(units[next]);
        }
        let mut steps = Vec::new();
        for (&(link, _), next) in hops.iter().zip(units) {
            if let (Some(from), Some(to), false) = (&unit, next, link.suppresses_units) {
                let step = conversion(from, to).map_err(|error| link.element.place(error))?;
                steps.extend(step.map(|step| (step, link.element)));
            }
            unit = next.cloned().or(unit.filter(|_| !link.suppresses_units));
            if let Some(element) = link.transformation {
                steps.push((transformation(element)?, element));
            }
        }
        Ok(Self { steps, unit })
    }

    /// Adds the conversion into SI, as results hold it.
    pub fn into_si(mut self, element: Element<'a>) -> Result<Self> {
        if let Some(unit) = &self.unit {
            self.steps.extend(conversion(unit, &unit.si())?.map(|step| (step, element)));
        }
        Ok(self)
    }

    /// Whether it does nothing but convert units.
    pub fn only_converts(&self) -> bool {
        self.steps.iter().all(|(step, _)| matches!(step, Step::Convert(..)))
    }

    /// What a value becomes. The items of the `source` and `target` enumerations give names their numbers.
    pub fn apply(&self, mut value: Value, source: &[(Text, i64)], target: &[(Text, i64)]) -> Result<Value> {
        for (step, element) in &self.steps {
            let not_a_number = || element.error(format!("{element} needs a number, and is given `{value}`"));
            value = match step {
                Step::Convert(from, to) => convert(from, to, value.as_float().ok_or_else(not_a_number)?).into(),
                Step::Linear { factor, offset } => {
                    (factor * value.as_float().ok_or_else(not_a_number)? + offset).into()
                }
                Step::Map(entries) => {
                    let key = match (entries.first(), &value) {
                        (Some((Value::Text(_), _)), Value::Int(number)) => {
                            source.iter().find(|item| item.1 == *number).map(|item| item.0.clone().into())
                        }
                        (Some((Value::Int(_), _)), Value::Text(_)) => numbered(value.clone(), target).ok(),
                        _ => None,
                    };
                    let found = entries.iter().find(|entry| entry.0 == *key.as_ref().unwrap_or(&value));
                    found.map_or(value, |entry| entry.1.clone())
                }
            };
        }
        Ok(value)
    }

    /// The same, as a pipeline's connection from one variable to another, or to a logger.
    pub fn change(&self, source: &Variable, target: Option<&Variable>) -> Result<Change> {
        let usual = Conversion::between(source.unit.as_ref(), target.and_then(|target| target.unit.as_ref()));
        // Pipelines refuse a number without a unit for some settings.
        let is_setting = target.is_some_and(|it| it.causality == Causality::Parameter && it.unit.is_some());
        let is_unstated = is_setting && source.unit.is_none();
        let (converts_units, steps) = match (usual, &self.steps[..]) {
            (Ok(None), steps) => (!is_unstated, steps),
            (Ok(usual), [(Step::Convert(from, to), _), rest @ ..])
                if Conversion::between(Some(from), Some(to)) == Ok(usual) =>
            {
                (true, rest)
            }
            (_, steps) => (false, steps),
        };
        let (mut change, mut keys) = (Change { converts_units, ..Change::NONE }, Vec::new());
        let is_float = matches!(source.kind, Type::Float64 | Type::Float32);
        for (step, element) in steps {
            let (factor, offset) = match step {
                Step::Linear { factor, offset } => (*factor, *offset),
                Step::Convert(from, to) => as_linear(from, to).map_err(|error| element.place(error))?,
                Step::Map(entries) => {
                    let fits = |entry: &(Value, Value)| match entry.0 {
                        Value::Bool(_) => source.kind == Type::Boolean,
                        Value::Text(_) => !source.items.is_empty(),
                        _ => !is_float && !matches!(source.kind, Type::Boolean | Type::String | Type::Binary),
                    };
                    if !entries.iter().all(fits) || !self.steps.iter().all(|(step, _)| matches!(step, Step::Map(_))) {
                        return Err(element.error(format!("{element} does not fit the type of `{}`", source.name)));
                    }
                    keys.extend(entries.iter().map(|entry| entry.0.clone()));
                    continue;
                }
            };
            (change.factor, change.offset) = (factor * change.factor, factor * change.offset + offset);
        }
        let items = target.map_or(&source.items, |target| &target.items);
        for key in keys {
            // Entries for values that the source never has are ignored.
            let Ok(key) = numbered(key, &source.items) else { continue };
            let value = numbered(self.apply(key.clone(), &source.items, items)?, items)?;
            if value != key && !change.map.iter().any(|entry| entry.0 == key) {
                change.map.push((key, value));
            }
        }
        Ok(change)
    }
}

impl Change {
    /// What a pipeline's connection does unless it is told otherwise.
    pub const NONE: Self = Self { converts_units: true, factor: 1.0, offset: 0.0, map: Vec::new() };

    /// The settings of a pipeline's connection in which it differs from that.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, Json)> {
        let map = self.map.iter().map(|(from, to)| Json::from_iter([from.clone(), to.clone()])).collect();
        let settings = [
            ("convert_units", false.into(), !self.converts_units),
            ("factor", self.factor.into(), self.factor != 1.0),
            ("offset", self.offset.into(), self.offset != 0.0),
            ("map", map, !self.map.is_empty()),
        ];
        settings.into_iter().filter_map(|(key, value, differs)| differs.then_some((key, value)))
    }
}

/// The number of an item's name. Other values stay as they are.
pub(super) fn numbered(value: Value, items: &[(Text, i64)]) -> Result<Value> {
    let Value::Text(name) = &value else { return Ok(value) };
    let number = items.iter().find(|item| item.0 == *name).map(|item| item.1).or_else(|| name.parse().ok());
    number.map(Value::Int).ok_or_else(|| Error::unknown("item", name, items.iter().map(|item| &item.0)))
}

fn conversion(from: &Unit, to: &Unit) -> Result<Option<Step>> {
    match Conversion::between(Some(from), Some(to)) {
        Ok(conversion) => Ok(conversion.map(|_| Step::Convert(from.clone(), to.clone()))),
        // Tools differ on whether `rad` counts, but a hertz is not a radian a second.
        Err(_) if from.resembles(to) && ![from, to].iter().any(|unit| unit.name().contains("Hz")) => Ok(None),
        Err(error) => Err(error.help("set `suppressUnitConversion=\"true\"` to pass the number as it is")),
    }
}

fn convert(from: &Unit, to: &Unit, value: f64) -> f64 {
    Conversion::between(Some(from), Some(to)).ok().flatten().map_or(value, |conversion| conversion.apply(value))
}

/// A conversion's factor and offset.
fn as_linear(from: &Unit, to: &Unit) -> Result<(f64, f64)> {
    let is_linear = |unit: &Unit| unit.derived("", 1.0, 0.0).is_some();
    match is_linear(from) && is_linear(to) {
        true => Ok((convert(&from.relative(), &to.relative(), 1.0), convert(from, to, 0.0))),
        false => Err(unmodelled(format!("converting `{from}` to `{to}` between connectors"))),
    }
}

fn transformation(element: Element) -> Result<Step> {
    let kind = match element.name() {
        "LinearTransformation" => {
            let finite =
                |name| element.parsed(name, "a finite number", |it| it.parse().ok().filter(|it: &f64| it.is_finite()));
            return Ok(Step::Linear {
                factor: finite("factor")?.unwrap_or(1.0),
                offset: finite("offset")?.unwrap_or(0.0),
            });
        }
        "BooleanMappingTransformation" => Type::Boolean,
        "IntegerMappingTransformation" => Type::Int64,
        "EnumerationMappingTransformation" => Type::String,
        _ => return Err(element.place(unmodelled(element))),
    };
    let side = |entry: Element, name| kind.values(entry, name)?.pop().ok_or_else(|| entry.lacks(name));
    let entries = element.all("MapEntry").map(|entry| Ok((side(entry, "source")?, side(entry, "target")?)));
    let entries = entries.take(MAX_ENTRIES + 1).collect::<Result<Vec<_>>>()?;
    match entries.len() > MAX_ENTRIES {
        true => Err(element.error(format!("{element} has more entries than the limit of {MAX_ENTRIES}"))),
        false => Ok(Step::Map(entries)),
    }
}
