//! The values of a range, and those that are drawn from a distribution, as a user would write them.

use serde_json::Value as Json;
use simbraid_engine::{Error, RandomKey, Result, Span, Unit, parse_quantity, si_quantity};

use super::RUN_LIMIT;
use super::statistics::normal_quantile;
use crate::pipeline::sweep::{Distribution, Method, Range, SampleSettings};
use crate::pipeline::{Node, Yaml};

/// The digits that a drawn value has, counted from the first one of its distribution's width.
const DRAWN_DIGITS: i32 = 7;
/// Those of a range's value: few enough that three steps of 0.1 give 0.3.
const RANGE_DIGITS: i32 = 12;

/// The unit in which some numbers are read and written; empty for bare numbers.
struct Scale(String);

impl Scale {
    /// That of the first number which has a unit, and all of them in it.
    fn read<const N: usize>(written: [&Json; N]) -> Result<(Self, [f64; N])> {
        let texts = written.map(|value| value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into()));
        let unit_of = |text: &String| {
            let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || "+-.".contains(c)).trim();
            let own = unit.parse::<Unit>().ok().map(|_| unit.to_owned());
            own.or_else(|| Some(si_quantity(text)?.1.name().to_owned())).filter(|_| text.parse::<f64>().is_err())
        };
        let scale = Self(texts.iter().find_map(unit_of).unwrap_or_default());
        let mut numbers = [0.0; N];
        for (number, text) in numbers.iter_mut().zip(&texts) {
            *number = scale.number(text)?;
        }
        Ok((scale, numbers))
    }

    fn number(&self, text: &str) -> Result<f64> {
        if self.0.is_empty() {
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            return number.ok_or_else(|| Error::new(format!("`{text}` is no number or quantity")));
        }
        let unit = self.0.parse()?;
        // A duration may be written as `1h30min`.
        let seconds = |error| text.parse::<Span>().map_err(|_| error).map(|span| format!("{}s", span.seconds()));
        parse_quantity(text, &unit).or_else(|error| parse_quantity(&seconds(error)?, &unit))
    }

    /// A number, rounded to some digits of `magnitude`. A duration has whole nanoseconds.
    fn write(&self, number: f64, magnitude: f64, digits: i32) -> Yaml {
        let mut decimals = (digits - 1 - libm::log10(magnitude).floor().clamp(-290.0, 290.0) as i32).max(0) as usize;
        if let Some(one) = format!("1{}", self.0).parse::<Span>().ok().filter(|_| !self.0.is_empty()) {
            decimals = decimals.min(one.nanos().to_string().bytes().rev().take_while(|digit| *digit == b'0').count());
        }
        let number = format!("{number:.decimals$}").parse().unwrap_or(number) + 0.0;
        match self.0.as_str() {
            "" => Yaml::Float(number),
            unit if unit.starts_with('1') => Yaml::Text(format!("{number} {unit}")),
            unit => Yaml::Text(format!("{number}{unit}")),
        }
    }
}

pub(super) fn of_range(Range { from, to, step, count }: &Range) -> Result<Vec<Yaml>> {
    let (scale, [first, last, length]) = Scale::read([from, to, step.as_ref().unwrap_or(to)])?;
    let (count, step) = match (step, count) {
        (None, Some(count)) => (count.get() as f64, (last - first) / (count.get() - 1).max(1) as f64),
        (Some(_), None) if length != 0.0 && (last - first) / length >= 0.0 => {
            (((last - first) / length + 1e-9).floor() + 1.0, length)
        }
        (Some(_), None) => return Err(Error::new("this `step` does not lead from `from` to `to`")),
        _ => return Err(Error::new("a range has either a `step` or a `count`")),
    };
    if count > RUN_LIMIT as f64 {
        return Err(Error::new(format!("the range has more than {RUN_LIMIT} values")));
    }
    let is_whole = from.is_i64() && scale.0.is_empty() && step.fract() == 0.0;
    let value = |index: usize| match first + step * index as f64 {
        number if is_whole => Yaml::Int(number as i128),
        number => scale.write(number, first.abs().max(last.abs()), RANGE_DIGITS),
    };
    Ok((0..count as usize).map(value).collect())
}

/// The draws of one key, which do not depend on what other keys there are.
pub(super) fn drawn(sample: &SampleSettings, key: &str, node: &Node) -> Result<Vec<Node>> {
    let (count, mut random) = (sample.count.get(), RandomKey::new(sample.seed).named(key).stream());
    let mut shares: Vec<f64> = (0..count).map(|_| random.uniform()).collect();
    if sample.method == Method::LatinHypercube {
        for part in 0..count {
            shares[part] = (part as f64 + shares[part]) / count as f64;
            shares.swap(part, random.below(part as u64 + 1) as usize);
        }
    }
    let each = |value: &dyn Fn(f64) -> Yaml| shares.iter().map(|&share| node.with(value(share))).collect();
    let one_of = |share: f64, count: f64| (share * count).floor().min(count - 1.0);
    Ok(match &sample.values[key] {
        Distribution::Uniform(ends) => {
            let (scale, [low, high]) = bounds(ends)?;
            each(&|share| scale.write(low + share * (high - low), high - low, DRAWN_DIGITS))
        }
        Distribution::LogUniform(ends) => {
            let (scale, [low, high]) = bounds(ends)?;
            if low <= 0.0 {
                return Err(Error::new("a logarithmic scale begins above zero"));
            }
            each(&|share| {
                let number = low * libm::pow(high / low, share);
                scale.write(number, number.min(high - low), DRAWN_DIGITS)
            })
        }
        Distribution::Integer(ends) => {
            let (_, [low, high]) = bounds(&ends.iter().map(|&end| end.into()).collect::<Vec<_>>())?;
            each(&|share| Yaml::Int((low + one_of(share, high - low + 1.0)) as i128))
        }
        Distribution::Normal { mean, deviation } => {
            let (scale, [mean, deviation]) = Scale::read([mean, deviation])?;
            if deviation <= 0.0 {
                return Err(Error::new("a deviation is above zero"));
            }
            each(&|share| scale.write(mean + deviation * normal_quantile(share), deviation, DRAWN_DIGITS))
        }
        Distribution::Choice(values) if values.is_empty() => return Err(Error::new("there is nothing to choose from")),
        Distribution::Choice(_) => {
            let items = node.entries().next().map_or(&[][..], |(_, entry)| entry.node.items());
            shares.iter().map(|&share| items[one_of(share, items.len() as f64) as usize].clone()).collect()
        }
    })
}

fn bounds(ends: &[Json]) -> Result<(Scale, [f64; 2])> {
    let error = || Error::new("the bounds are `[lowest, highest]`, with the lower one first");
    let [low, high] = ends else { return Err(error()) };
    Some(Scale::read([low, high])?).filter(|(_, [low, high])| low < high).ok_or_else(error)
}
