//! CSV files as people save them: any usual separator and decimal mark, titles and empty rows.

use std::path::Path;

use csv::{Reader, ReaderBuilder, StringRecord};
use simbraid_engine::{Batch, Column, Error, Field, Kind, Result, Value, read_text};

use super::numbers::{self, Reading};
use super::{Contents, Hints, split_heading};
use crate::formulas::unguard;

const SIZE_LIMIT: u64 = 2 << 30;

/// How far down a header is looked for.
const MOST_TITLE_ROWS: usize = 100;

struct Source<'a> {
    path: &'a Path,
    text: &'a str,
    separator: u8,
    /// The number of records up to and including the header.
    skip: usize,
    header: Vec<String>,
}

/// A cell, for messages.
#[derive(Clone)]
struct Cell {
    line: usize,
    text: String,
}

/// What the cells of one column look like.
#[derive(Clone, Default)]
struct Survey {
    numbers: usize,
    bools: usize,
    texts: usize,
    missing: usize,
    first_text: Option<Cell>,
    /// The first cell that needs a decimal point, a decimal comma, or would do with either.
    point: Option<Cell>,
    comma: Option<Cell>,
    either: Option<(char, Cell)>,
}

pub(super) fn read(path: &Path, hints: Hints) -> Result<Contents> {
    let text = read_text(path, SIZE_LIMIT)?;
    // Line numbers count line feeds, which old Macintosh files lack.
    let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
    let source = Source::find_header(path, &text, hints)?;
    let mut surveys = vec![Survey::default(); source.header.len()];
    source.each_row(|line, record| {
        surveys.iter_mut().zip(record).for_each(|(survey, cell)| survey.add(line, cell.trim()));
        Ok(())
    })?;
    let mut fields = Vec::new();
    for (index, (title, survey)) in source.header.iter().zip(&surveys).enumerate() {
        // A column without a heading is a row number, or lies beyond the table.
        if !title.is_empty() {
            fields.push((index, Field::new(title, source.kind(split_heading(title).0, survey, hints)?)));
        }
    }
    let numeric = fields.iter().filter(|(_, field)| field.kind == Kind::Int).map(|(index, _)| &surveys[*index]);
    let decimal = source.decimal_mark(numeric)?;
    source.parse(fields, decimal)
}

impl Survey {
    fn add(&mut self, line: usize, text: &str) {
        let cell = || Cell { line, text: text.into() };
        if numbers::is_missing(text) {
            return self.missing += 1;
        }
        match numbers::reading(text) {
            Reading::NoNumber if parse_bool(text).is_some() => return self.bools += 1,
            Reading::NoNumber => {
                self.first_text.get_or_insert_with(cell);
                return self.texts += 1;
            }
            Reading::Unmarked => {}
            Reading::Only('.') => _ = self.point.get_or_insert_with(cell),
            Reading::Only(_) => _ = self.comma.get_or_insert_with(cell),
            Reading::Either(mark) => _ = self.either.get_or_insert_with(|| (mark, cell())),
        }
        self.numbers += 1;
    }
}

fn parse_bool(text: &str) -> Option<bool> {
    [false, true].into_iter().find(|value| text.eq_ignore_ascii_case(if *value { "true" } else { "false" }))
}

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

impl<'a> Source<'a> {
    fn find_header(path: &'a Path, text: &'a str, hints: Hints) -> Result<Self> {
        let is_time = |cell: &String| hints.time.iter().any(|name| split_heading(cell).0.eq_ignore_ascii_case(name));
        let find = |separator: u8| {
            let records = reader(text, separator).into_records().take(MOST_TITLE_ROWS).map_while(Result::ok);
            let rows =
                records.map(|record| record.iter().map(|cell| unguard(cell.trim()).to_owned()).collect::<Vec<_>>());
            // A note such as `Time,12:00` above the table is not as wide as its header.
            let named =
                |row: &[String]| row.iter().filter(|cell| cell.starts_with(|c: char| !c.is_ascii_digit())).count();
            let headers = rows.enumerate().filter(|(_, row)| row.iter().any(is_time));
            let (index, header) = headers.min_by_key(|(_, row)| std::cmp::Reverse(named(row)))?;
            Some(Self { path, text, separator, skip: index + 1, header })
        };
        [b'|', b'\t', b';', b','].into_iter().filter_map(find).max_by_key(|source| source.header.len()).ok_or_else(
            || {
                let error = Error::file(path, format!("no row at its top names a column `{}`", hints.time[0]));
                error.help("a CSV file needs a header with a time column; the setting `time` gives it another name")
            },
        )
    }

    /// Visits the rows below the header that are not empty, padded to its width.
    fn each_row(&self, mut visit: impl FnMut(usize, &StringRecord) -> Result<()>) -> Result<()> {
        let (mut reader, mut record) = (reader(self.text, self.separator), StringRecord::new());
        let (mut count, mut line, mut counted) = (0, 1, 0);
        let needed = self.header.iter().rposition(|title| !title.is_empty()).map_or(0, |last| last + 1);
        while reader.read_record(&mut record).map_err(|error| Error::file(self.path, error))? {
            count += 1;
            // A record's position is the end of the one before, ahead of any empty lines.
            let start = record.position().map_or(counted, |position| position.byte() as usize);
            let start =
                start + self.text.as_bytes()[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            line += self.text.as_bytes()[counted..start].iter().filter(|byte| **byte == b'\n').count();
            counted = start;
            if count <= self.skip || record.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            if record.len() < needed || record.iter().skip(needed).any(|cell| !cell.trim().is_empty()) {
                let error = Error::new(format!("this row has {} cells, and the header has {needed}", record.len()));
                return Err(error
                    .help("each row needs one cell for each column; quote a cell that holds the separator")
                    .at(self.path, line, 1));
            }
            visit(line, &record)?;
        }
        Ok(())
    }

    fn place(&self, error: Error, cell: &Cell) -> Error {
        let line = self.text.lines().nth(cell.line - 1).unwrap_or_default();
        let before = line.split_once(&cell.text).map_or("", |(before, _)| before);
        error.at(self.path, cell.line, before.chars().count() + 1)
    }

    /// `Int` stands for any number, until a cell shows that it takes a float.
    fn kind(&self, name: &str, survey: &Survey, hints: Hints) -> Result<Kind> {
        let named = name.eq_ignore_ascii_case("id") || hints.text.iter().any(|text| text == name);
        match &survey.first_text {
            _ if named => Ok(Kind::Text),
            Some(cell) if survey.numbers > survey.texts && !hints.logged => {
                let error = Error::new(format!("`{}` is not a number, as the other cells of `{name}` are", cell.text));
                let help = match hints.time.iter().any(|time| name.eq_ignore_ascii_case(time)) {
                    true => "correct it, or remove the row if it holds units, totals or a note".into(),
                    false => format!("correct it, or say `text: [{name}]` if the column is text"),
                };
                Err(self.place(error.help(help), cell))
            }
            Some(_) => Ok(Kind::Text),
            None if survey.bools > 0 && survey.numbers + survey.missing == 0 => Ok(Kind::Bool),
            None => Ok(Kind::Int),
        }
    }

    fn decimal_mark<'s>(&self, surveys: impl Iterator<Item = &'s Survey> + Clone) -> Result<char> {
        let point = surveys.clone().find_map(|survey| survey.point.as_ref());
        let comma = surveys.clone().find_map(|survey| survey.comma.as_ref());
        // Semicolons go with decimal commas, and other separators with points.
        let usual = if self.separator == b';' { ',' } else { '.' };
        let unusual = surveys.filter_map(|survey| survey.either.as_ref()).find(|(mark, _)| *mark != usual);
        match (point, comma, unusual) {
            (Some(point), Some(comma), _) => {
                let error = Error::new(format!(
                    "`{}` has a decimal comma, but `{}` on line {} has a decimal point",
                    comma.text, point.text, point.line
                ));
                Err(self.place(error.help("use one decimal mark throughout"), comma))
            }
            (Some(_), None, _) => Ok('.'),
            (None, Some(_), _) => Ok(','),
            (None, None, None) => Ok(usual),
            (None, None, Some((mark, cell))) => {
                let error =
                    Error::new(format!("the `{mark}` in `{}` may be a decimal mark or may group thousands", cell.text));
                Err(self.place(
                    error.help("save the numbers without grouping, with commas between cells and decimal points"),
                    cell,
                ))
            }
        }
    }

    fn parse(&self, mut fields: Vec<(usize, Field)>, decimal: char) -> Result<Contents> {
        let mut columns: Vec<Column> = fields.iter().map(|(_, field)| Column::new(field.kind)).collect();
        let mut lines = Vec::new();
        self.each_row(|line, record| {
            lines.push(line as u32);
            for ((index, field), column) in fields.iter_mut().zip(&mut columns) {
                let cell = record[*index].trim();
                let integer = if field.kind == Kind::Int { numbers::parse_integer(cell, decimal) } else { None };
                let value = match (field.kind, integer) {
                    (Kind::Text, _) => unguard(cell).into(),
                    (Kind::Bool, _) => (parse_bool(cell) == Some(true)).into(),
                    (_, Some(integer)) => integer.into(),
                    _ => Value::Float(
                        numbers::parse(cell, decimal).or(parse_bool(cell).map(f64::from)).unwrap_or(f64::NAN),
                    ),
                };
                if field.kind != value.kind() {
                    field.kind = Kind::Float;
                    *column = Column::Float(column.ints().iter().map(|&integer| integer as f64).collect());
                }
                column.push(value)?;
            }
            Ok(())
        })?;
        let fields = fields.into_iter().map(|(_, field)| field).collect();
        Ok(Contents { fields, rows: Batch::from_columns(lines.len(), columns)?, lines })
    }
}
