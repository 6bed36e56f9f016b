//! The names and units of a replayed file's columns.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use simbraid_engine::sheet::split_heading;
use simbraid_engine::{Conversion, Error, Field, Result, Unit};

/// The names that the time column has by default, the likeliest first.
pub(super) const TIME_NAMES: [&str; 3] = ["time", "timestamp", "t"];

/// Columns that other components look for in a table, and so are recognised in any letter case.
pub(super) const TABLE_NAMES: [&str; 5] = ["id", "x", "y", "heading", "speed"];

/// Turns headings into names and units. `units` is what the pipeline states.
pub(super) fn read(fields: &mut [Field], units: &IndexMap<String, Unit>) -> Result<()> {
    let written: BTreeSet<String> = fields.iter().map(|field| split_heading(&field.name).0.to_owned()).collect();
    let has_ids = written.iter().any(|name| name.eq_ignore_ascii_case("id"));
    let mut seen = BTreeSet::new();
    for field in fields {
        let heading = field.name.clone();
        let (name, bracketed) = split_heading(&heading);
        let usual = TABLE_NAMES
            .into_iter()
            .find(|usual| has_ids && name.eq_ignore_ascii_case(usual) && !written.contains(*usual));
        let stated = units.get(name).or_else(|| units.get(usual?));
        let own = match bracketed.map(|text| bracketed_unit(text, heading.ends_with(']'))) {
            Some(Ok(None)) => {
                // A remark belongs to the name.
                field.unit = units.get(heading.as_str()).or(field.unit.as_ref()).cloned();
                seen.insert(heading);
                continue;
            }
            Some(Ok(unit)) => unit,
            Some(Err(error)) if stated.is_none() => {
                let advice = error.advice().unwrap_or_default().to_owned();
                let help = format!("{advice} Correct the heading, or state the unit in the setting `units`");
                return Err(error.context(format!("column `{heading}`")).help(help));
            }
            Some(Err(_)) | None => field.unit.take(),
        };
        if let Some((own, stated)) =
            own.as_ref().zip(stated).filter(|(own, stated)| Conversion::between(Some(own), Some(stated)) != Ok(None))
        {
            return Err(Error::new(format!("the column `{name}` is in `{own}`, but `units` says `{stated}`")));
        }
        (field.name, field.unit) = (usual.unwrap_or(name).into(), own.or(stated.cloned()));
        if !seen.insert(field.name.clone()) {
            return Err(Error::new(format!("two columns are named `{}`", field.name)));
        }
    }
    Ok(())
}

/// Square brackets always hold a unit. Round ones may hold a remark, which gives `None`.
fn bracketed_unit(text: &str, square: bool) -> Result<Option<Unit>> {
    if text.eq_ignore_ascii_case("g") {
        return Err(Error::new("`g` may mean grams or gravity").help("standard gravity is `gn`."));
    }
    let lower = text.to_lowercase();
    let spelt = SPELT_OUT
        .iter()
        .find(|(word, _)| lower.strip_suffix('s').unwrap_or(&lower) == *word)
        .map_or(&*lower, |(_, unit)| unit);
    match text.parse().or_else(|error| spelt.parse().map_err(|_| error)) {
        Ok(unit) => Ok(Some(unit)),
        Err(error) if square || text.contains('/') => Err(error),
        Err(_) => Ok(None),
    }
}

/// How headings often spell units, in the singular.
const SPELT_OUT: [(&str, &str); 14] = [
    ("-", "1"),
    ("millisecond", "ms"),
    ("sec", "s"),
    ("second", "s"),
    ("minute", "min"),
    ("hour", "h"),
    ("meter", "m"),
    ("metre", "m"),
    ("kilometer", "km"),
    ("kilometre", "km"),
    ("kmh", "km/h"),
    ("mp", "m/s"),
    ("degree", "deg"),
    ("radian", "rad"),
];

/// The number of the time column, which has one of `names`.
pub(super) fn find_time(fields: &[Field], names: &[&str]) -> Result<usize> {
    let find = |name: &&str| fields.iter().position(|field| field.name.eq_ignore_ascii_case(name));
    let missing = || {
        Error::new(format!("it has no column `{}`", names[0])).suggest(names[0], fields.iter().map(|field| &field.name))
    };
    let index = names.iter().find_map(find).ok_or_else(missing)?;
    // `T` is as often a temperature.
    match fields.iter().find(|field| field.name.to_lowercase().contains("time")) {
        Some(other) if names.len() > 1 && fields[index].name.len() == 1 => {
            let error =
                Error::new(format!("either `{}` or `{}` may be the time column", fields[index].name, other.name));
            Err(error.help(format!("say which, like `time: {}`", other.name)))
        }
        _ => Ok(index),
    }
}
