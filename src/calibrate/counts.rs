//! Reads hourly counts, and sets some aside to judge the fit by.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::{Date, Time, Weekday};
use simbraid_engine::sheet::{Sheet, numbers};
use simbraid_engine::{Error, Result};
use simbraid_tables::Spelling;
use simbraid_traffic::trip_sheet::{Row, column, each_row, key};

use super::{CalibrationOptions, Days};

const TIME: &[&str] = &["hour", "hourofday", "datetime", "timestamp", "time", "start"];
const COUNT: &[&str] = &["count", "counts", "vehicles", "volume", "trafficvolume", "flow", "trips"];
const DETECTOR: &[&str] = &["detector", "loop"];

/// A detector, which is empty if the file names none, and an hour of the day.
pub(super) type Slot = (String, usize);

/// The mean count in each slot that has any.
pub(super) type Hourly = BTreeMap<Slot, f64>;

pub(super) struct Counts {
    pub(super) fitted: Hourly,
    pub(super) left_out: Hourly,
    /// What was left out, in words.
    pub(super) split: String,
}

impl Counts {
    pub(super) fn read(options: &CalibrationOptions) -> Result<Self> {
        let mut rows = rows(options)?;
        let is_weekend = |date: Date| matches!(date.weekday(), Weekday::Saturday | Weekday::Sunday);
        let is_wanted = |date| options.days == Days::All || is_weekend(date) == (options.days == Days::Weekends);
        rows.retain(|(date, _), _| date.is_none_or(is_wanted));
        let dates: BTreeSet<_> = rows.keys().filter_map(|row| row.0).collect();
        let every = options.hold_out;
        let by_day = dates.len() >= every;
        let held: BTreeSet<_> =
            dates.iter().zip(1..).filter(|day| every > 0 && day.1 % every == 0).map(|day| *day.0).collect();
        let mut sums = [BTreeMap::<Slot, (f64, f64)>::new(), BTreeMap::new()];
        for ((date, slot), count) in rows {
            let is_held =
                if by_day { date.is_some_and(|date| held.contains(&date)) } else { slot.1 % every == every / 2 };
            let sum = sums[usize::from(is_held)].entry(slot).or_default();
            *sum = (sum.0 + count, sum.1 + 1.0);
        }
        let [fitted, left_out]: [Hourly; 2] =
            sums.map(|sums| sums.into_iter().map(|(slot, sum)| (slot, sum.0 / sum.1)).collect());
        if fitted.len() < 3 || fitted.values().all(|&count| count == 0.0) {
            return Err(Error::file(
                &options.counts,
                "it has counts for fewer than three hours to fit, or they are all 0",
            )
            .help("of rows with dates, only weekdays are used unless `--days` says otherwise"));
        }
        let hours: BTreeSet<_> = left_out.keys().map(|slot| slot.1).collect();
        let split = match by_day {
            true => format!("{} of {} days", held.len(), dates.len()),
            false => format!("the hours {}", hours.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")),
        };
        Ok(Self { fitted, left_out, split })
    }

    pub(super) fn detectors(&self) -> BTreeSet<&str> {
        self.fitted.keys().chain(self.left_out.keys()).map(|slot| slot.0.as_str()).collect()
    }

    /// Whether they are shares of the day, and so say nothing of the scale.
    pub(super) fn are_shares(&self) -> bool {
        self.fitted.values().all(|&count| count < 1.0)
    }
}

fn rows(options: &CalibrationOptions) -> Result<BTreeMap<(Option<Date>, Slot), f64>> {
    let path = &options.counts;
    let filled = |row: &[String]| row.iter().filter(|cell| !cell.is_empty()).count();
    let merit = |row: &[String]| row.iter().any(|cell| TIME.contains(&key(cell).as_str())).then(|| filled(row));
    let lacks = || {
        Error::file(path, "no row at its top names a column `hour` or `date_time`")
            .help("counts have a header such as `hour,count` or `date_time,detector,count`")
    };
    let sheet = Sheet::read(path, merit)?.ok_or_else(lacks)?;
    let time = column(&sheet, TIME)?.ok_or_else(lacks)?;
    let (date, detector) = (column(&sheet, &["date"])?, column(&sheet, DETECTOR)?);
    let count = count_column(&sheet, options, [Some(time), date, detector])?;
    let in_percent = sheet.header()[count].contains('%');
    let (mut rows, mut dates) = (BTreeMap::new(), Vec::new());
    each_row(&sheet, &[], |row| {
        dates.extend((!numbers::is_missing(row.text(count))).then(|| row.text(date.unwrap_or(time)).into()));
        Ok(())
    })?;
    let spelling = Spelling::of(&dates).map_err(|(_, error)| error.context(path.display()))?;
    each_row(&sheet, &[count], |row| {
        if numbers::is_missing(row.text(count)) {
            return Ok(());
        }
        let (day, hour) = day_and_hour(row, date, time, spelling)?;
        let value = row.share(count)? / if in_percent && !row.text(count).ends_with('%') { 100.0 } else { 1.0 };
        let name =
            if detector.is_some() { row.text(detector) } else { options.detector.as_deref().unwrap_or_default() };
        if value < 0.0 {
            return Err(row.unreadable(count, "a count"));
        } else if let Some(column) = detector.filter(|_| name.is_empty()) {
            return Err(row.unreadable(column, "a detector"));
        }
        // Exports repeat a dated row for each note on it, such as the weather.
        match rows.insert((day, (name.to_owned(), hour)), value) {
            Some(other) if other != value || day.is_none() => {
                let error = Error::new("this hour has another count already");
                Err(row.fault(time, error.help("add up the directions, or name each one's `detector`")))
            }
            _ => Ok(()),
        }
    })?;
    Ok(rows)
}

/// The one that is asked for, or has a usual name, or is the only one that is not `taken`.
fn count_column(sheet: &Sheet, options: &CalibrationOptions, taken: [Option<usize>; 3]) -> Result<usize> {
    let header = sheet.header();
    let others: Vec<_> =
        (0..header.len()).filter(|&one| !taken.contains(&Some(one)) && !header[one].is_empty()).collect();
    let names: Vec<_> = others.iter().map(|&one| header[one].as_str()).collect();
    if let Some(name) = &options.column {
        return column(sheet, &[&key(name)])?
            .ok_or_else(|| Error::unknown("column", name, &names).context(sheet.path().display()));
    }
    let only = if let [only] = others[..] { Some(only) } else { None };
    column(sheet, COUNT)?.or(only).ok_or_else(|| {
        let help =
            if names.is_empty() { "add one".into() } else { format!("give `--column` one of: {}", names.join(", ")) };
        Error::file(sheet.path(), "it has no column `count`").help(help)
    })
}

fn day_and_hour(row: &Row, date: Option<usize>, time: usize, spelling: Spelling) -> Result<(Option<Date>, usize)> {
    let read = |column: usize| spelling.read(row.text(column).trim_end_matches('Z'));
    let day = |column| {
        read(column).map(|it| it.date()).ok_or_else(|| row.unreadable(column, "a date").help("write it as 2024-03-01"))
    };
    let (day, seconds) = match read(time).filter(|_| row.text(time).contains(':')) {
        Some(moment) => (Some(moment.date()), moment.time().duration_since(Time::midnight()).as_secs_f64()),
        None => {
            let seconds =
                row.number(time).map(|hour| hour * 3600.0).or_else(|_| row.time(time).map(|time| time.seconds()));
            let help = "write an hour, such as 7 or 07:00, or a date and time such as 2024-03-01 07:00";
            let seconds = seconds.map_err(|error| error.help(help))?;
            (date.map(day).transpose()?, seconds)
        }
    };
    let hour = Some(seconds / 3600.0).filter(|hour| hour.fract() == 0.0 && (0.0..24.0).contains(hour));
    let unfit = || {
        row.unreadable(time, "the start of an hour, from 0 to 23")
            .help("add up shorter counts by the hour, and count hours from 0")
    };
    Ok((day, hour.ok_or_else(unfit)? as usize))
}
