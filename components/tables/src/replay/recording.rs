//! A replay's file, checked and ordered by time.

use std::f64::consts::TAU;

use rustc_hash::FxHashMap;
use simbraid_engine::{Batch, Clock, Column, Conversion, Error, Field, Kind, Result, Text, Time};

use super::ReplayConfig;
use crate::read::{Contents, Hints};

const TIME_NAMES: [&str; 3] = ["time", "timestamp", "t"];

/// Columns that other components look for in a table, and so are recognised in any letter case.
const TABLE_NAMES: [&str; 5] = ["id", "x", "y", "heading", "speed"];

pub(super) struct Recording {
    pub time_name: Text,
    /// The columns other than the time, in SI; `id` is the first if there is one.
    pub fields: Vec<Field>,
    pub has_ids: bool,
    pub times: Vec<Time>,
    pub rows: Batch,
    /// For each row, its entity's key. Keys count up in the order of appearance.
    pub keys: Vec<u32>,
    /// For each row, its entity's next row.
    pub next: Vec<Option<u32>>,
    /// For each column that has empty cells, the column with them filled in.
    filled: Vec<Option<Column>>,
}

impl Recording {
    pub fn load(config: &ReplayConfig, clock: Clock) -> Result<Self> {
        let path = config.file.path();
        let time_names = config.time.as_deref().map_or(TIME_NAMES.to_vec(), |name| vec![name]);
        let mut contents = Contents::read(path, Hints { time: &time_names, text: &config.text, logged: false })?;
        name_columns(&mut contents.fields, config).map_err(|error| error.context(path.display()))?;
        let find = |name: &&str| contents.fields.iter().position(|field| field.name.eq_ignore_ascii_case(name));
        let time = time_names.iter().find_map(find).ok_or_else(|| {
            let error = Error::file(path, format!("it has no column `{}`", time_names[0]));
            error.suggest(time_names[0], contents.fields.iter().map(|field| &field.name))
        })?;
        let times = super::times::read(path, &contents, time, clock)?;
        let mut order: Vec<usize> = (0..times.len()).collect();
        order.sort_by_key(|&row| times[row]);

        let mut kept: Vec<usize> = (0..contents.fields.len()).filter(|&index| index != time).collect();
        kept.sort_by_key(|&index| contents.fields[index].name != "id");
        let has_ids = kept.first().is_some_and(|&index| contents.fields[index].name == "id");
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for index in kept {
            let (field, column) = prepare(&contents.fields[index], contents.rows.column(index).select(&order), config)
                .map_err(|error| {
                    error.context(format!("{}, column `{}`", path.display(), contents.fields[index].name))
                })?;
            fields.push(field);
            columns.push(column);
        }
        if let Some(row) =
            columns.first().filter(|_| has_ids).and_then(|ids| ids.texts().iter().position(Text::is_empty))
        {
            return Err(contents.at_row(path, order[row], Error::new("this row has no `id`")));
        }
        let (keys, next) = chain(order.len(), columns.first().filter(|_| has_ids));
        let mut recording = Self {
            time_name: contents.fields[time].name.clone(),
            fields,
            has_ids,
            times: order.iter().map(|&row| times[row]).collect(),
            rows: Batch::from_columns(order.len(), columns)?,
            keys,
            next,
            filled: Vec::new(),
        };
        recording.filled = (0..recording.fields.len()).map(|field| recording.fill(field, config.interpolate)).collect();
        Ok(recording)
    }

    /// A signal named `events` takes that port's place.
    pub fn has_event_port(&self) -> bool {
        self.has_ids || self.fields.iter().all(|field| field.name != "events")
    }

    /// A column whose only empty cells come before an entity's first value.
    pub fn column(&self, field: usize) -> &Column {
        self.filled[field].as_ref().unwrap_or(self.rows.column(field))
    }

    /// The value of a float column at `now`, between a row and its entity's next.
    pub fn interpolated(&self, field: usize, row: usize, now: Time) -> f64 {
        let values = self.column(field).floats();
        self.next[row].map_or(values[row], |next| self.between(field, values, row, next as usize, now))
    }

    fn between(&self, field: usize, values: &[f64], from: usize, to: usize, now: Time) -> f64 {
        if now <= self.times[from] {
            return values[from];
        }
        let change = values[to] - values[from];
        // A heading turns the short way round.
        let change = if self.fields[field].name == "heading" { change - TAU * (change / TAU).round() } else { change };
        values[from]
            + change * (now - self.times[from]).nanos() as f64 / (self.times[to] - self.times[from]).nanos() as f64
    }

    fn fill(&self, field: usize, interpolate: bool) -> Option<Column> {
        let given = self.rows.column(field).floats();
        given.iter().find(|value| value.is_nan())?;
        let mut values = given.to_vec();
        for row in (0..given.len()).filter(|&row| !given[row].is_nan()) {
            let later =
                || std::iter::successors(self.next[row], |&row| self.next[row as usize]).map(|row| row as usize);
            let end = later().find(|&row| !given[row].is_nan()).filter(|_| interpolate);
            for gap in later().take_while(|&row| given[row].is_nan()) {
                values[gap] = end.map_or(given[row], |end| self.between(field, given, row, end, self.times[gap]));
            }
        }
        Some(Column::Float(values))
    }
}

fn name_columns(fields: &mut [Field], config: &ReplayConfig) -> Result<()> {
    let has_ids = fields.iter().any(|field| field.name.eq_ignore_ascii_case("id"));
    for index in 0..fields.len() {
        let unit = config.units.get(fields[index].name.as_str());
        let usual = TABLE_NAMES.iter().find(|name| has_ids && fields[index].name.eq_ignore_ascii_case(name));
        if let Some(usual) = usual.filter(|usual| fields.iter().all(|field| field.name != **usual)) {
            fields[index].name = (*usual).into();
        }
        let (earlier, [field, ..]) = fields.split_at_mut(index) else { continue };
        match (unit.or(config.units.get(field.name.as_str())), &field.unit) {
            (Some(set), Some(own)) if Conversion::between(Some(own), Some(set)) != Ok(None) => {
                return Err(Error::new(format!("the column `{}` is in `{own}`, but `units` says `{set}`", field.name)));
            }
            (Some(set), _) => field.unit = Some(set.clone()),
            (None, _) => {}
        }
        if earlier.iter().any(|other| other.name == field.name) {
            return Err(Error::new(format!("two columns are named `{}`", field.name)));
        }
    }
    Ok(())
}

/// A column in SI, as text if it is `id`, and as floats if it is to be interpolated.
fn prepare(field: &Field, column: Column, config: &ReplayConfig) -> Result<(Field, Column)> {
    let mut prepared = field.in_si();
    match prepared.kind {
        _ if field.name == "id" => prepared.kind = Kind::Text,
        Kind::Int if config.interpolate || field.unit.is_some() || TABLE_NAMES.contains(&field.name.as_str()) => {
            prepared.kind = Kind::Float
        }
        _ => {}
    }
    let mut values = Column::new(prepared.kind);
    if column.kind() == prepared.kind {
        values = column;
    } else {
        values.extend(&column)?;
    }
    // Latitudes and longitudes stay in degrees.
    if matches!(field.name.as_str(), "lat" | "lon")
        && field.unit.as_ref().is_some_and(|unit| matches!(unit.name(), "deg" | "°"))
    {
        prepared.unit = None;
    } else if let Some(conversion) = Conversion::between(field.unit.as_ref(), None)? {
        values.convert(0, &conversion);
    }
    Ok((prepared, values))
}

/// Each row's key, and the next row with that key. Without ids, all rows are of one entity.
fn chain(len: usize, ids: Option<&Column>) -> (Vec<u32>, Vec<Option<u32>>) {
    let (mut keys, mut next) = (Vec::with_capacity(len), vec![None; len]);
    let mut latest: FxHashMap<&str, usize> = FxHashMap::default();
    for row in 0..len {
        let count = latest.len() as u32;
        let earlier = latest.insert(ids.map_or("", |ids| &ids.texts()[row]), row);
        keys.push(earlier.map_or(count, |earlier| keys[earlier]));
        earlier.into_iter().for_each(|earlier| next[earlier] = Some(row as u32));
    }
    (keys, next)
}
