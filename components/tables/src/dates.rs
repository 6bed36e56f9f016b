//! Dates as people and spreadsheets write them.

use jiff::civil::DateTime;
use simbraid_engine::{Error, Text};

/// The spellings of a date beside strict ISO 8601. All of a column's dates share one.
const DATES: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
];
const TIMES_OF_DAY: [&str; 5] = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", ""];

/// How the dates of a column are written.
#[derive(Clone, Copy)]
pub struct Spelling(Option<&'static str>);

/// A year of two digits could as well be a day, so it is not taken.
fn parse_date(text: &str, date: &str) -> Option<DateTime> {
    TIMES_OF_DAY
        .iter()
        .find_map(|time| DateTime::strptime(format!("{date}{time}"), text).ok())
        .filter(|date| date.year() >= 1000)
}

impl Spelling {
    /// ISO 8601's, unless these texts show another. An error comes with its row.
    pub fn of(texts: &[Text]) -> Result<Self, (usize, Error)> {
        let mut possible: Vec<&str> = DATES
            .into_iter()
            .filter(|date| texts.first().is_some_and(|first| parse_date(first, date).is_some()))
            .collect();
        for text in texts {
            if possible.len() > 1 && possible.iter().any(|date| parse_date(text, date).is_some()) {
                possible.retain(|date| parse_date(text, date).is_some());
            }
        }
        let in_doubt =
            |text: &Text| possible.windows(2).any(|pair| parse_date(text, pair[0]) != parse_date(text, pair[1]));
        match texts.iter().position(in_doubt) {
            Some(row) => {
                let error = Error::new(format!("nothing shows which is day and month in `{}`", texts[row]));
                Err((row, error.help("write dates like 2024-03-01")))
            }
            None => Ok(Self(possible.first().copied())),
        }
    }

    /// A date, with or without a time of day.
    pub fn read(self, text: &str) -> Option<DateTime> {
        text.parse().ok().or_else(|| parse_date(text, self.0?))
    }
}
