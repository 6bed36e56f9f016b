//! The headings and cells of CSV files of demand.

use simbraid_engine::sheet::formulas::unguard;
use simbraid_engine::sheet::{Cell, Marks, Sheet, StringRecord, numbers, split_heading};
use simbraid_engine::{Error, Result, Span, Text, Time};

use crate::timetable::class_named;

pub(crate) const FROM: &[&str] = &["from", "origin", "orig", "source", "pickup"];
pub(crate) const TO: &[&str] = &["to", "destination", "dest", "target", "dropoff"];
pub(crate) const TYPE: &[&str] = &["type", "vehicletype", "vtype", "mode"];

/// A heading without its unit, letter case, spaces and punctuation: `From_Lat [deg]` is `fromlat`.
pub(crate) fn key(heading: &str) -> String {
    split_heading(heading).0.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The one column whose heading `fits`, if there is any.
pub(crate) fn column_where(sheet: &Sheet, fits: impl Fn(&str) -> bool) -> Result<Option<usize>> {
    let header = sheet.header();
    let mut found = (0..header.len()).filter(|&column| fits(&key(&header[column])));
    match [found.next(), found.next()] {
        [Some(a), Some(b)] => {
            let error =
                Error::file(sheet.path(), format!("the columns `{}` and `{}` mean the same", header[a], header[b]));
            Err(error.help("rename or remove one"))
        }
        [first, _] => Ok(first),
    }
}

/// The column with the first of `names` that any has.
pub(crate) fn column(sheet: &Sheet, names: &[&str]) -> Result<Option<usize>> {
    names.iter().find_map(|name| column_where(sheet, |key| key == *name).transpose()).transpose()
}

/// A row below the header.
pub(crate) struct Row<'a> {
    sheet: &'a Sheet,
    pub(crate) line: usize,
    cells: &'a StringRecord,
    decimal: char,
}

/// Visits each row. The `numeric` columns show the file's decimal mark.
pub(crate) fn each_row(sheet: &Sheet, numeric: &[usize], mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let mut marks = Marks::default();
    sheet.each_row(|line, cells| {
        numeric.iter().for_each(|&column| _ = marks.add(line, cells[column].trim()));
        Ok(())
    })?;
    let decimal = sheet.decimal_mark([&marks].into_iter())?;
    sheet.each_row(|line, cells| visit(&Row { sheet, line, cells, decimal }))
}

impl Row<'_> {
    /// Empty if the file has no such column.
    pub(crate) fn text(&self, column: impl Into<Option<usize>>) -> &str {
        column.into().map_or("", |column| unguard(self.cells[column].trim()))
    }

    /// Places an error at a cell.
    pub(crate) fn fault(&self, column: impl Into<Option<usize>>, error: Error) -> Error {
        self.sheet.place(error, &Cell { line: self.line, text: self.text(column).into() })
    }

    fn unreadable(&self, column: usize, what: &str) -> Error {
        let (heading, text) = (&self.sheet.header()[column], self.text(column));
        let message = if text.is_empty() {
            format!("this row has no `{heading}`")
        } else {
            format!("`{text}` under `{heading}` is not {what}")
        };
        self.fault(column, Error::new(message))
    }

    pub(crate) fn number(&self, column: usize) -> Result<f64> {
        let number = numbers::parse(self.text(column), self.decimal).filter(|number| number.is_finite());
        number.ok_or_else(|| self.unreadable(column, "a number"))
    }

    /// A number in the heading's unit or else in seconds, a time with a unit, or a time of day.
    pub(crate) fn time(&self, column: usize) -> Result<Time> {
        if let Some(number) = numbers::parse(self.text(column), self.decimal) {
            let time = self.seconds_per_unit(column).and_then(|unit| Time::from_seconds(number * unit));
            return time.map_err(|error| self.fault(column, error));
        }
        let text = self.text(column).to_ascii_lowercase().replace(',', ".");
        let twelve_hours = [("am", 0), ("a.m.", 0), ("pm", 12), ("p.m.", 12)].into_iter().find_map(|(word, noon)| {
            let clock = text.strip_suffix(word)?.trim();
            let (hour, rest) = clock.split_once(':').unwrap_or((clock, "00"));
            Some(format!("{}:{rest}", hour.parse::<u8>().ok().filter(|hour| *hour <= 12)? % 12 + noon))
        });
        let help = "write seconds, or a time of day without a date, such as 07:30 or 7:30:15 PM";
        twelve_hours.unwrap_or(text).parse().map_err(|_| self.unreadable(column, "a time").help(help))
    }

    fn seconds_per_unit(&self, column: usize) -> Result<f64> {
        let Some(unit) = split_heading(&self.sheet.header()[column]).1.map(str::to_lowercase) else { return Ok(1.0) };
        let spelt = [("sec", "s"), ("minute", "min"), ("hour", "h")].into_iter().find(|word| unit.starts_with(word.0));
        format!("1{}", spelt.map_or(unit.as_str(), |word| word.1))
            .parse()
            .map(Span::seconds)
            .map_err(|error: Error| error.context(format!("the heading `{}`", self.sheet.header()[column])))
    }

    /// A vehicle type's name. Those of the usual types may be in any letter case.
    pub(crate) fn type_name(&self, column: Option<usize>) -> Text {
        let lower = self.text(column).to_lowercase();
        if class_named(&lower).is_some() { lower.into() } else { self.text(column).into() }
    }
}
