//! Numbers as people and spreadsheets write them, with either decimal mark and grouped thousands.

use std::borrow::Cow;

/// What a cell shows of its file's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    /// It has no mark.
    Unmarked,
    /// It is a number only if this is the decimal mark.
    Only(char),
    /// It is a number either way, like `1,234`, and holds this mark.
    Either(char),
    NoNumber,
}

/// Whether a cell is empty, or holds one of the usual words for no value.
pub fn is_missing(cell: &str) -> bool {
    cell.is_empty()
        || ["na", "n/a", "#n/a", "nan", "null", "none", "-"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub(super) fn reading(cell: &str) -> Reading {
    // Nearly every cell of a large file is one of these, and need not be parsed twice to tell.
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = cell.strip_prefix('-').unwrap_or(cell);
    match unsigned.bytes().position(|byte| !byte.is_ascii_digit()).map(|end| unsigned.split_at(end)) {
        None if !unsigned.is_empty() => return Reading::Unmarked,
        Some((_, rest)) if rest.len() != ".000".len() && rest.strip_prefix('.').is_some_and(digits) => {
            return Reading::Only('.');
        }
        _ => {}
    }
    match (parse(cell, '.').is_some(), parse(cell, ',').is_some()) {
        (true, true) => cell.chars().find(|mark| matches!(mark, '.' | ',')).map_or(Reading::Unmarked, Reading::Either),
        (true, false) => Reading::Only('.'),
        (false, true) => Reading::Only(','),
        (false, false) => Reading::NoNumber,
    }
}

/// The number in a cell of a file with this `decimal` mark.
pub fn parse(cell: &str, decimal: char) -> Option<f64> {
    let as_written = if decimal == '.' { cell.parse().ok() } else { None };
    as_written.or_else(|| plain(cell, decimal)?.parse().ok())
}

/// The same, if it is whole.
pub fn parse_integer(cell: &str, decimal: char) -> Option<i64> {
    plain(cell, decimal)?.parse().ok()
}

/// The cell with a decimal point and no grouping; `None` if its groups are not thousands.
fn plain(cell: &str, decimal: char) -> Option<Cow<'_, str>> {
    let groups = [if decimal == '.' { ',' } else { '.' }, ' ', '\u{a0}', '\u{202f}', '\'', '’'];
    if cell
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+') || (byte == b'.' && decimal == '.'))
    {
        return Some(cell.into());
    }
    let (whole, fraction) = cell.split_once(decimal).map_or((cell, None), |(whole, fraction)| (whole, Some(fraction)));
    if whole.contains(groups) {
        let mut parts = whole.trim_start_matches(['+', '-', '−']).split(groups);
        let leading = parts.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'));
        if !leading || parts.any(|part| part.len() != 3) {
            return None;
        }
    }
    let whole = whole.replace(groups, "");
    Some(fraction.map_or_else(|| whole.clone(), |fraction| format!("{whole}.{fraction}")).replace('−', "-").into())
}
