//! The variables of a model description, each by itself.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use simbraid_engine::{Error, Result, Text, Value};

use super::units::Units;
use super::{Causality, Description, Initial, Interval, Ticking, Type, Variability, Variable, Version};
use crate::xml::{self, Element};

/// Each variable holds its own list of an enumeration's items. This many in all is 1 GiB.
const MAX_ITEMS: usize = 32 << 20;

const CAUSALITIES: [(&str, Causality); 7] = [
    ("local", Causality::Local),
    ("parameter", Causality::Parameter),
    ("calculatedParameter", Causality::CalculatedParameter),
    ("input", Causality::Input),
    ("output", Causality::Output),
    ("independent", Causality::Independent),
    ("structuralParameter", Causality::StructuralParameter),
];

const VARIABILITIES: [(&str, Variability); 5] = [
    ("constant", Variability::Constant),
    ("fixed", Variability::Fixed),
    ("tunable", Variability::Tunable),
    ("discrete", Variability::Discrete),
    ("continuous", Variability::Continuous),
];

const INITIALS: [(&str, Initial); 3] =
    [("exact", Initial::Exact), ("approx", Initial::Approx), ("calculated", Initial::Calculated)];

const INTERVALS: [(&str, Interval); 6] = [
    ("constant", Interval::Constant),
    ("fixed", Interval::Fixed),
    ("tunable", Interval::Tunable),
    ("changing", Interval::Changing),
    ("countdown", Interval::Countdown),
    ("triggered", Interval::Triggered),
];

macro_rules! in_words {
    ($($type:ty: $words:ident),*) => {$(
        /// As the standard spells it.
        impl std::fmt::Display for $type {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.pad($words.iter().find(|pair| pair.1 == *self).map_or("", |pair| pair.0))
            }
        }
    )*};
}

in_words!(Causality: CAUSALITIES, Variability: VARIABILITIES, Initial: INITIALS, Interval: INTERVALS);

impl Type {
    /// The type that an element of FMI or SSP stands for.
    pub(crate) fn named(name: &str, version: Version) -> Option<Self> {
        Some(match name {
            "Real" | "Float64" => Self::Float64,
            "Float32" => Self::Float32,
            "Int8" => Self::Int8,
            "UInt8" => Self::UInt8,
            "Int16" => Self::Int16,
            "UInt16" => Self::UInt16,
            "Integer" | "Int32" => Self::Int32,
            "Enumeration" if version == Version::Two => Self::Int32,
            "UInt32" => Self::UInt32,
            "Enumeration" | "Int64" => Self::Int64,
            "UInt64" => Self::UInt64,
            "Boolean" => Self::Boolean,
            "String" => Self::String,
            "Binary" => Self::Binary,
            "Clock" => Self::Clock,
            _ => return None,
        })
    }

    /// The values of this type in an attribute of `element`: a text, or a list of anything else.
    pub(crate) fn values(self, element: Element, attribute: &str) -> Result<Vec<Value>> {
        let (expected, parse): (_, fn(&str) -> Option<Value>) = match self {
            Self::String | Self::Binary => return Ok(element.get(attribute).map(Value::from).into_iter().collect()),
            Self::Float64 | Self::Float32 => ("a number", |text| xml::number(text).map(Value::Float)),
            Self::Boolean | Self::Clock => ("`true` or `false`", |text| xml::flag(text).map(Value::Bool)),
            _ => ("a whole number", |text| xml::integer(text).map(Value::Int)),
        };
        let list = |text: &str| text.split_ascii_whitespace().map(parse).collect();
        Ok(element.parsed(attribute, expected, list)?.unwrap_or_default())
    }
}

/// Fills in the variables and their names, and gives the element that has each one's type.
pub(super) fn read<'a>(root: Element<'a>, description: &mut Description) -> Result<Vec<Element<'a>>> {
    let version = description.version;
    let declared = |element: Element<'a>| match version {
        Version::Two => Some((element.get("name")?, typed_child(element)?)),
        Version::Three => Some((element.get("name")?, element)),
    };
    let types = root.listed("TypeDefinitions").filter_map(declared).collect();
    let mut reader = Reader { version, types, units: Units::new(root.listed("UnitDefinitions")), items: 0 };
    let is_variable = |element: &Element| match version {
        Version::Two => element.name() == "ScalarVariable",
        Version::Three => element.get("valueReference").or(element.get("name")).is_some(),
    };
    let mut elements: Vec<Element> = root.listed("ModelVariables").filter(is_variable).collect();
    description.variables.reserve_exact(elements.len());
    description.names.reserve(elements.len());
    for (index, typed) in elements.iter_mut().enumerate() {
        let element = *typed;
        if version == Version::Two {
            *typed = typed_child(element).ok_or_else(|| element.error(format!("{element} has no type")))?;
        }
        description.variables.push(reader.variable(element, *typed)?);
        for named in [element].into_iter().chain(element.all("Alias")) {
            add_name(description, named, index)?;
        }
    }
    Ok(elements)
}

fn typed_child(element: Element) -> Option<Element> {
    element.children().find(|child| Type::named(child.name(), Version::Two).is_some())
}

/// Some tools repeat the names of internal variables. The name then goes to one that is not internal.
fn add_name(description: &mut Description, named: Element, index: usize) -> Result<()> {
    match description.names.entry(named.required("name")?.into()) {
        Entry::Vacant(entry) => _ = entry.insert(index),
        Entry::Occupied(mut entry) => {
            let (first, second) = (&description.variables[*entry.get()], &description.variables[index]);
            match (first.causality, second.causality) {
                (_, Causality::Local) => {}
                (Causality::Local, _) => _ = entry.insert(index),
                _ if (first.reference, first.kind) == (second.reference, second.kind) => {}
                _ => return Err(named.error(format!("two variables are named `{}`", entry.key()))),
            }
        }
    }
    Ok(())
}

struct Reader<'a> {
    version: Version,
    types: FxHashMap<&'a str, Element<'a>>,
    units: Units<'a>,
    items: usize,
}

/// A variable's type attributes, with those of its declared type behind them.
#[derive(Clone, Copy)]
struct Attributes<'a> {
    own: Element<'a>,
    declared: Option<Element<'a>>,
}

impl<'a> Attributes<'a> {
    /// Reads an attribute from the element that has it.
    fn get<T>(self, name: &str, read: impl FnOnce(Element<'a>, &str) -> T) -> T {
        read(self.declared.filter(|_| self.own.get(name).is_none()).unwrap_or(self.own), name)
    }
}

impl<'a> Reader<'a> {
    fn variable(&mut self, element: Element<'a>, typed: Element<'a>) -> Result<Variable> {
        let kind = Type::named(typed.name(), self.version);
        let kind = kind.ok_or_else(|| typed.error(format!("{typed} is not of a type that FMI 3 has")))?;
        let attributes = Attributes { own: typed, declared: self.declared(typed)? };
        let (causality, variability, initial) = roles(element, kind)?;
        let unit_name = attributes.get("unit", Element::text);
        let is_relative = attributes.get("relativeQuantity", Element::flag)?;
        let meaning = self.units.meaning(unit_name, is_relative)?;
        let mut start = kind.values(typed, "start")?;
        for element in typed.all("Start") {
            start.extend(kind.values(element, "value")?);
        }
        if start.len() > 1 && typed.child("Dimension").is_none() {
            return Err(element.error(format!("{element} has several start values, and is not an array")));
        }
        let reference = element.parsed("valueReference", "a whole number of 32 bits", |text| text.parse().ok())?;
        Ok(Variable {
            name: element.required("name")?.into(),
            doc: element.text("description").into(),
            reference: reference.ok_or_else(|| element.lacks("valueReference"))?,
            kind,
            causality,
            variability,
            initial,
            start,
            min: attributes.get("min", Element::number)?,
            max: attributes.get("max", Element::number)?,
            unit: meaning.unit,
            unit_name: unit_name.into(),
            is_relative,
            display_units: meaning.display,
            items: attributes.declared.map(|declared| self.items(declared)).transpose()?.unwrap_or_default(),
            dimensions: Vec::new(),
            clocks: Vec::new(),
            ticking: (kind == Type::Clock).then(|| ticking(attributes)).transpose()?,
            media_type: attributes.get("mimeType", Element::text).into(),
            max_size: attributes.get("maxSize", Element::integer)?,
            intermediate_update: element.flag("intermediateUpdate")?,
            is_state_or_derivative: false,
            is_state: false,
            dependencies: None,
            initial_dependencies: None,
        })
    }

    fn declared(&self, typed: Element) -> Result<Option<Element<'a>>> {
        let Some(name) = typed.get("declaredType").filter(|name| !name.is_empty()) else { return Ok(None) };
        let unknown = || typed.place(Error::unknown("declared type", name, self.types.keys()));
        self.types.get(name).copied().map(Some).ok_or_else(unknown)
    }

    fn items(&mut self, declared: Element) -> Result<Vec<(Text, i64)>> {
        let items = items(declared)?;
        self.items += items.len();
        match self.items > MAX_ITEMS {
            true => Err(declared.error(format!("the variables have more items than the limit of {MAX_ITEMS}"))),
            false => Ok(items),
        }
    }
}

/// The items of an enumeration. Those without a value count from 1.
fn items(enumeration: Element) -> Result<Vec<(Text, i64)>> {
    let item =
        |(item, place): (Element, i64)| Ok((item.required("name")?.into(), item.integer("value")?.unwrap_or(place)));
    enumeration.all("Item").zip(1..).map(item).collect()
}

/// FMI 3's defaults serve FMI 2 too: where FMI 2's differ, they give a combination that it forbids.
fn roles(element: Element, kind: Type) -> Result<(Causality, Variability, Initial)> {
    use Causality::{CalculatedParameter, Independent, Input, Local, Parameter, StructuralParameter};
    let causality = element.choice("causality", &CAUSALITIES)?.unwrap_or(Local);
    let variability = match element.choice("variability", &VARIABILITIES)? {
        Some(given) if given != Variability::Continuous => given,
        _ if matches!(causality, StructuralParameter | Parameter | CalculatedParameter) => Variability::Fixed,
        _ if matches!(kind, Type::Float64 | Type::Float32) => Variability::Continuous,
        _ => Variability::Discrete,
    };
    let initial = match (causality, element.choice("initial", &INITIALS)?) {
        (Input, _) => Initial::Exact,
        (Independent, _) => Initial::Calculated,
        (_, Some(given)) => given,
        (StructuralParameter | Parameter, None) => Initial::Exact,
        (_, None) if variability == Variability::Constant => Initial::Exact,
        (_, None) => Initial::Calculated,
    };
    Ok((causality, variability, initial))
}

fn ticking(attributes: Attributes) -> Result<Ticking> {
    let number = |name| attributes.get(name, Element::number);
    let resolution = number("resolution")?.filter(|&resolution| resolution > 0.0);
    // The fraction is exact where the decimal may be rounded.
    let seconds = |counter, decimal| {
        Ok::<_, Error>(
            number(counter)?.zip(resolution).map(|(count, per_second)| count / per_second).or(number(decimal)?),
        )
    };
    let variability = attributes.get("intervalVariability", |element, name| element.choice(name, &INTERVALS))?;
    Ok(Ticking {
        variability: variability.unwrap_or(Interval::Triggered),
        interval: seconds("intervalCounter", "intervalDecimal")?,
        shift: seconds("shiftCounter", "shiftDecimal")?.unwrap_or(0.0),
    })
}
