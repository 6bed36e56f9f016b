//! Works out what is fixed before the run: the clock, constants, parameters and initial values.

use rhai::Dynamic;
use simbraid_engine::{Clock, Conversion, Error, Field, Kind, Result, Span, Unit, parse_quantity};

use super::config::ScriptConfig;
use super::declarations::{Declaration, Role};
use super::machine::Machine;
use super::program::{CLOCK, Problems};
use crate::host::convert::{self, number, type_name};

/// Sets each common variable in the machine's frame, and gives the values by declaration.
pub(super) fn evaluate(
    machine: &mut Machine,
    config: &ScriptConfig,
    clock: Clock,
    problems: &mut Problems,
) -> Vec<Dynamic> {
    let program = machine.program.clone();
    let names = || program.those(|one| one.role == Role::Parameter).map(|(_, one)| one.name());
    for name in config.parameters.keys().filter(|given| names().all(|name| name != *given)) {
        problems.add(&format!("parameters.{name}"), Error::unknown("parameter", name, names()));
    }
    let start = Some(clock.start.seconds());
    let times: [_; CLOCK.len()] =
        [start, config.step.map(|step| step.seconds()), start, clock.duration.map(Span::seconds)];
    for (number, seconds) in times.into_iter().enumerate() {
        machine.frame().provide(number, seconds.map_or(Dynamic::UNIT, Into::into));
    }
    machine.frame().now = clock.start;
    for (number, declaration) in program.those(|one| !one.is_own()).skip(CLOCK.len()) {
        let default = program.initial[number].as_ref().filter(|_| program.is_sound).and_then(|body| {
            let typed = |value| as_declared(declaration, value).map_err(|error| program.place(error, body.place));
            machine.run(body, None).and_then(typed).map_err(|error| problems.in_text(error)).ok()
        });
        let name = declaration.name();
        let given = config.parameters.get(name.as_str()).filter(|_| declaration.role == Role::Parameter);
        let given = given.and_then(|given| {
            let value = as_given(declaration, default.as_ref(), convert::from_json(given));
            value.map_err(|error| problems.add(&format!("parameters.{name}"), error)).ok()
        });
        if declaration.role == Role::Parameter
            && program.initial[number].is_none()
            && !config.parameters.contains_key(name.as_str())
        {
            let error = Error::new(format!("the script's parameter `{name}` has no default, and is not given"));
            problems.add("", error.help(format!("add `parameters: {{{name}: ...}}`")));
        }
        let value = given.or(default).unwrap_or_default();
        match declaration.role {
            Role::Metric => machine.frame().common[number] = value.into_shared(),
            _ => machine.frame().provide(number, value),
        }
    }
    machine.frame().common.iter().map(Dynamic::flatten_clone).collect()
}

/// A parameter's default as a pipeline would give it, unless none could, as with infinity.
pub(super) fn as_recorded(parameter: &Declaration, default: &Dynamic) -> Option<serde_json::Value> {
    Some(as_written(parameter, default))
        .filter(|written| as_given(parameter, Some(default), convert::from_json(written)).is_ok())
}

fn as_written(parameter: &Declaration, value: &Dynamic) -> serde_json::Value {
    match (&parameter.port.fields[0].unit, value.as_array_ref()) {
        (Some(_), Ok(items)) => items.iter().map(|item| as_written(parameter, item)).collect(),
        (Some(unit), _) => format!("{value} {unit}").into(),
        (None, _) => serde_json::to_value(value).unwrap_or_default(),
    }
}

fn quantity(text: &str, unit: &Unit) -> Result<f64> {
    if text.trim().parse::<f64>().is_ok_and(f64::is_finite) && Conversion::between(None, Some(unit))?.is_some() {
        let error = Error::new(format!("`{text}` needs its unit, since it could be in `{unit}` or in SI"));
        let gap = if unit.name().starts_with('1') { " " } else { "" };
        return Err(error.help(format!("write `{text}{gap}{unit}`")));
    }
    parse_quantity(text, unit).or_else(|error| {
        // Times have more forms, such as `1h30min` and `07:30`.
        let conversion = Conversion::between(Some(&"s".parse()?), Some(unit)).map_err(|_| error.clone())?;
        let seconds = text.parse::<Span>().map_err(|_| error)?.seconds();
        Ok(conversion.map_or(seconds, |conversion| conversion.apply(seconds)))
    })
}

/// A value as a field's kind. `is_quantity` says which values are read as a number with its unit.
fn typed(field: &Field, value: Dynamic, is_quantity: fn(&Dynamic) -> bool) -> Result<Dynamic> {
    let in_unit = |value: Dynamic| match &field.unit {
        Some(unit) if is_quantity(&value) => quantity(&value.to_string(), unit).map(Dynamic::from),
        _ => Ok(value),
    };
    let value = match value.try_cast_result::<rhai::Array>() {
        Ok(items) => Dynamic::from_array(items.into_iter().map(in_unit).collect::<Result<_>>()?),
        Err(value) => in_unit(value)?,
    };
    convert::value_of_kind(&value, field.kind).map(|value| convert::dynamic(&value))
}

/// An initial value in the script, where a bare number is in the declared unit.
pub(super) fn as_declared(declaration: &Declaration, value: Dynamic) -> Result<Dynamic> {
    let value = match declaration.role {
        Role::Metric if value.is_unit() => Ok(value),
        _ if !declaration.port.open => typed(&declaration.port.fields[0], value, Dynamic::is_string),
        Role::Input | Role::Metric => convert::value(&value).map(|_| value),
        _ => Ok(value),
    };
    value.map_err(|error| error.context(format!("`{}`", declaration.name())))
}

/// A value in the pipeline. Without a declared type it must be like the default.
fn as_given(declaration: &Declaration, default: Option<&Dynamic>, value: Dynamic) -> Result<Dynamic> {
    let is_text = declaration.port.fields[0].kind == Kind::Text || default.is_some_and(Dynamic::is_string);
    if is_text && number(&value).is_some() {
        // YAML reads `007`, `7.0` and `7e0` as the same float.
        if value.as_float().is_ok_and(|float| float.fract() == 0.0) {
            return Err(Error::new("text is needed, and the spelling of this number is lost").help("put it in quotes"));
        }
        return Ok(value.to_string().into());
    }
    if !declaration.port.open {
        return typed(&declaration.port.fields[0], value, |value| value.is_string() || number(value).is_some());
    }
    match default.filter(|default| !default.is_unit() && default.type_id() != value.type_id()) {
        None => Ok(value),
        Some(default) if number(default).is_some() && value.is_string() => {
            let name = declaration.name();
            Err(Error::new(format!("`{value}` is not a plain number"))
                .help(format!("to take a quantity, the script must declare a unit, as in `parameter {name}: m/s`")))
        }
        Some(default) if number(default).is_some() && number(&value).is_some() => {
            Ok(number(&value).map_or(value, Into::into))
        }
        Some(default) => {
            Err(Error::new(format!("`{value}` is {}, but {} is needed", type_name(&value), type_name(default))))
        }
    }
}
