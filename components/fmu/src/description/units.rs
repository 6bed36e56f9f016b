//! What the names of units mean in one file. FMI and SSP define them alike.

use rustc_hash::FxHashMap;
use simbraid_engine::{Result, Unit};

use crate::xml::{self, Element};

const BASES: [&str; 8] = ["kg", "m", "s", "A", "K", "mol", "cd", "rad"];

/// Names that engineers use for something else as well: gravities, tons, days, horsepower.
const AMBIGUOUS_ALONE: [&str; 6] = ["g", "mg", "t", "d", "ps", "Gs"];
/// Likewise within a product: Celsius, bel, and `kN` and `Nm` in lower case.
const AMBIGUOUS_ANYWHERE: [&str; 4] = ["C", "B", "kn", "nm"];
/// Real files give a unit a dozen at most.
const MAX_DISPLAY_UNITS: usize = 32;

/// A unit, if it is known what its name means, and those in which it is displayed.
#[derive(Clone, Default)]
pub(crate) struct Meaning {
    pub unit: Option<Unit>,
    pub display: Vec<Unit>,
}

/// The definitions in a file, each read when it is first used.
pub(crate) struct Units<'a> {
    definitions: FxHashMap<&'a str, Element<'a>>,
    meanings: FxHashMap<(&'a str, bool), Meaning>,
}

impl<'a> Units<'a> {
    pub fn new(definitions: impl Iterator<Item = Element<'a>>) -> Self {
        let definitions = definitions.filter_map(|unit| Some((unit.get("name")?, unit))).collect();
        Self { definitions, meanings: FxHashMap::default() }
    }

    /// What `name` means for a value, or for a `relative` one, which is a difference of two.
    pub fn meaning(&mut self, name: &'a str, relative: bool) -> Result<Meaning> {
        if name.is_empty() {
            return Ok(Meaning::default());
        }
        if let Some(known) = self.meanings.get(&(name, relative)) {
            return Ok(known.clone());
        }
        let mut meaning = read(name, self.definitions.get(name).copied())?;
        if relative {
            meaning.unit.iter_mut().chain(&mut meaning.display).for_each(|unit| *unit = unit.relative());
        }
        self.meanings.insert((name, relative), meaning.clone());
        Ok(meaning)
    }
}

fn read(name: &str, definition: Option<Element>) -> Result<Meaning> {
    let base = definition.and_then(|unit| unit.child("BaseUnit")).map(|base| base_unit(name, base)).transpose()?;
    let Some(unit) = base.flatten().map(as_named).or_else(|| name.parse().ok().filter(|_| !is_ambiguous(name))) else {
        return Ok(Meaning::default());
    };
    let mut display = Vec::new();
    for element in definition.into_iter().flat_map(|unit| unit.all("DisplayUnit")).take(MAX_DISPLAY_UNITS) {
        let (factor, offset) = (element.number("factor")?.unwrap_or(1.0), element.number("offset")?.unwrap_or(0.0));
        // A displayed number is `factor * value + offset`.
        if !element.flag("inverse")? && factor.is_normal() && offset.is_finite() {
            display.extend(unit.derived(element.text("name"), 1.0 / factor, -offset / factor).map(as_named));
        }
    }
    Ok(Meaning { unit: Some(unit), display })
}

/// `None` for an empty `BaseUnit`, which tools also write for a unit that they do not know.
fn base_unit(name: &str, base: Element) -> Result<Option<Unit>> {
    let mut exponents = [0; 8];
    for (exponent, symbol) in exponents.iter_mut().zip(BASES) {
        let small = |text| i8::try_from(xml::integer(text)?).ok();
        *exponent = base.parsed(symbol, "a small whole number", small)?.unwrap_or(0);
    }
    let factor =
        base.parsed("factor", "a number other than 0", |text| xml::number(text).filter(|it| it.is_normal()))?;
    let offset = base.parsed("offset", "a finite number", |text| xml::number(text).filter(|it| it.is_finite()))?;
    let (factor, offset) = (factor.unwrap_or(1.0), offset.unwrap_or(0.0));
    Ok(((exponents, factor, offset) != ([0; 8], 1.0, 0.0)).then(|| Unit::defined(name, exponents, factor, offset)))
}

/// The unit of the same name, if the definition agrees with it. Its factor has every digit, and it
/// has `rad` where some tools leave that out.
fn as_named(defined: Unit) -> Unit {
    defined.name().parse().ok().filter(|named| defined.resembles(named)).unwrap_or(defined)
}

/// Whether a name could mean something other than what it is read as.
fn is_ambiguous(name: &str) -> bool {
    let name = name.trim();
    let is_doubtful = |factor: &str| {
        let (symbol, exponent) = factor.split_at(factor.find(|c: char| !c.is_alphabetic()).unwrap_or(factor.len()));
        // `ms-1` is mostly a speed, and `Nm3` a normal cubic metre.
        AMBIGUOUS_ANYWHERE.contains(&symbol) || matches!(symbol, "ms" | "Nm") && !exponent.is_empty()
    };
    // Is the `h` of `g/kW.h` above the line or below it?
    let has_open_divisor = name.split('/').skip(1).map(str::trim).any(|divisor| {
        let outside = divisor.strip_prefix('(').and_then(|inside| inside.split_once(')')).map_or(divisor, |it| it.1);
        outside.contains(['.', '*', '·', ' '])
    });
    AMBIGUOUS_ALONE.contains(&name)
        || has_open_divisor
        || name.split(['.', '*', '·', ' ', '/', '(', ')']).any(is_doubtful)
}
