//! Quantities in expressions, such as `50km/h`. Each stands for its value in SI.

use std::collections::BTreeMap;

use simbraid_engine::{Error, Result, si_quantity};

use crate::host::fault::within;
use crate::source::{Source, is_word};

/// Overwrites each quantity with a plain name of the same length, and gives its start and value.
/// `written` is the text before the variables, which start at the keys of `names`, were overwritten.
pub(super) fn hide(
    source: &mut Source,
    written: &[char],
    names: &BTreeMap<usize, usize>,
) -> Result<BTreeMap<usize, f64>> {
    let mut found = BTreeMap::new();
    for start in 0..written.len() {
        if !source.chars[start].is_ascii_digit() || !source.starts_word(start) {
            continue;
        }
        let quantity = Reader { written, hidden: &source.chars, names, start }.quantity();
        if let Some((end, value)) = quantity.map_err(|error| within(error, source.position(start)))? {
            source.chars[start..end].fill('v');
            found.insert(start, value);
        }
    }
    Ok(found)
}

struct Reader<'a> {
    written: &'a [char],
    hidden: &'a [char],
    names: &'a BTreeMap<usize, usize>,
    start: usize,
}

impl Reader<'_> {
    fn at(&self, index: usize) -> char {
        self.written.get(index).copied().unwrap_or_default()
    }

    fn skip(&self, from: usize, belongs: impl Fn(usize) -> bool) -> usize {
        (from..self.written.len()).find(|&index| !belongs(index)).unwrap_or(self.written.len())
    }

    fn text(&self, end: usize) -> String {
        self.written[self.start..end].iter().collect()
    }

    fn is_number(&self, end: usize) -> bool {
        self.text(end).parse::<f64>().is_ok()
    }

    fn word_end(&self, from: usize) -> usize {
        self.skip(from, |index| is_word(self.at(index)) || self.at(index) == '°')
    }

    /// The end of the number and of a unit's first factor, if one follows.
    fn head_end(&self) -> usize {
        let end = self.skip(self.start, |index| match self.at(index) {
            '.' => self.at(index + 1).is_ascii_digit(),
            '+' | '-' => matches!(self.at(index - 1), 'e' | 'E') && self.at(index + 1).is_ascii_digit(),
            other => is_word(other) || other == '°',
        });
        let next = self.skip(end, |index| self.at(index) == ' ');
        let after = self.at(self.skip(next + 1, |index| self.at(index).is_whitespace()));
        match self.at(next) {
            _ if !self.is_number(end) => end,
            // With an operand after it, this is the remainder.
            '%' if "\0)]},&|<>=*/".contains(after) => next + 1,
            letter if letter.is_alphabetic() || letter == '°' => self.word_end(next),
            _ => end,
        }
    }

    /// Where the quantity ends and its value, if the number begins one.
    fn quantity(&self) -> Result<Option<(usize, f64)>> {
        let mut end = self.head_end();
        while self.at(end) == '/' && self.at(end + 1).is_alphabetic() {
            let longer = self.word_end(end + 1);
            let divisor: String = self.written[end + 1..longer].iter().collect();
            let is_name = self.names.contains_key(&(end + 1));
            let goes_on = self.hidden.get(longer).is_some_and(|&next| is_word(next) || next == '(');
            let is_rate = !is_name && matches!(divisor.as_str(), "h" | "min" | "s");
            if goes_on || si_quantity(&self.text(longer)).is_none() || (self.is_number(end) && !is_rate) {
                break;
            }
            if is_name {
                return Err(Error::new(format!("`{divisor}` in `{}` could be a unit or a column", self.text(longer)))
                    .help("write a plain number in SI; or, to divide by the column, put spaces round `/`"));
            }
            end = longer;
        }
        let text = self.text(end);
        let Some((value, si)) = si_quantity(&text).filter(|_| !self.is_number(end)) else { return Ok(None) };
        let advice = match si.name() {
            "rad" if text.ends_with("deg") || text.ends_with('°') => {
                "angles are in radians, as in `to_radians(90)`, but `lat` and `lon` are plain numbers of degrees"
            }
            "K" if !text.ends_with('K') => "write kelvins, which are the same for a temperature and for a difference",
            name if name.starts_with("dB") => "write a plain number, in the unit of what it is compared with",
            _ => return Ok(Some((end, value))),
        };
        Err(Error::new(format!("`{text}` is ambiguous in an expression")).help(advice))
    }
}
