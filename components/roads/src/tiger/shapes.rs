//! The shapefiles of 2007 and later: the `edges`, `roads` and `addrfeat` products.

use std::io::{Cursor, Read, Seek};

use shapefile::dbase::{self, FieldIterator, FieldValue, ReadableRecord};
use shapefile::{Shape, ShapeReader};
use simbraid_engine::{Error, Result};
use smol_str::{SmolStr, ToSmolStr};

use super::{Line, Lines, Part, Spot};

/// The columns that are read, each by its names in the several products.
const COLUMNS: [&[&str]; 7] = [
    &["TLID", "LINEARID"],
    &["MTFCC", "ROAD_MTFCC"],
    &["FULLNAME"],
    &["LFROMADD", "LFROMHN"],
    &["LTOADD", "LTOHN"],
    &["RFROMADD", "RFROMHN"],
    &["RTOADD", "RTOHN"],
];

struct Row([SmolStr; COLUMNS.len()]);

fn column(name: &str) -> Option<usize> {
    COLUMNS.iter().position(|names| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

impl ReadableRecord for Row {
    fn read_using<S: Read + Seek, M: Read + Seek>(fields: &mut FieldIterator<S, M>) -> Result<Self, dbase::FieldError> {
        let mut row = Self(Default::default());
        for field in fields {
            let field = field?;
            match (column(field.name), field.value) {
                (Some(index), FieldValue::Character(Some(text))) => row.0[index] = text.trim().into(),
                (Some(index), FieldValue::Numeric(Some(number))) => row.0[index] = number.to_smolstr(),
                _ => {}
            }
        }
        Ok(row)
    }
}

fn damaged(part: &Part, record: usize, cause: impl std::fmt::Display) -> Error {
    let place = if record == 0 { "its header".into() } else { format!("record {record}") };
    Error::file(&part.0, format!("{place} cannot be read: {cause}"))
        .help("the file is cut short or damaged: download it again")
}

pub(super) fn read(shapes: &Part, table: &Part, lines: &mut Lines) -> Result<()> {
    let mut rows = dbase::Reader::new(Cursor::new(&table.1)).map_err(|error| damaged(table, 0, error))?;
    if let Some(missing) = (0..2).find(|&index| rows.fields().iter().all(|field| column(field.name()) != Some(index))) {
        let error = Error::file(&table.0, format!("it has no column `{}`", COLUMNS[missing].join("` or `")));
        return Err(error.help("use a TIGER/Line `edges`, `roads` or `addrfeat` shapefile"));
    }
    let count = rows.header().num_records as usize;
    let mut rows = rows.iter_records_as::<Row>();
    let mut reader = ShapeReader::new(Cursor::new(&shapes.1)).map_err(|error| damaged(shapes, 0, error))?;
    let mut geometry = reader.iter_shapes();
    for record in 1..=count {
        let row = rows.next().ok_or_else(|| damaged(table, record, "it is missing"))?;
        let Row([id, code, name, numbers @ ..]) = row.map_err(|error| damaged(table, record, error))?;
        let shape = geometry.next().ok_or_else(|| damaged(shapes, record, "it is missing"))?;
        let shape = shape.map_err(|error| damaged(shapes, record, error))?;
        lines.records += 1;
        if !code.starts_with('S') {
            continue;
        }
        let Shape::Polyline(polyline) = shape else { return Err(damaged(shapes, record, "a road is not a line")) };
        let id = id.parse().map_err(|_| damaged(table, record, format!("the id `{id}` is not a number")))?;
        let [left_from, left_to, right_from, right_to] = numbers;
        let mut numbers = [[left_from, left_to], [right_from, right_to]];
        for part in polyline.parts().iter().filter(|part| part.len() > 1) {
            let spots = part.iter().map(spot).collect::<Option<_>>().ok_or_else(|| {
                Error::file(&shapes.0, format!("record {record} is not in degrees of longitude and latitude"))
                    .help("use the file as the Census Bureau ships it, not a projected copy")
            })?;
            let numbers = std::mem::take(&mut numbers);
            lines.roads.push(Line { id, code: code.clone(), name: name.clone(), spots, numbers });
        }
    }
    geometry.next().map_or(Ok(()), |_| Err(damaged(table, count + 1, "it is missing")))
}

fn spot(point: &shapefile::Point) -> Option<Spot> {
    (point.x.abs() <= 180.0 && point.y.abs() <= 90.0).then(|| [point.y, point.x].map(|at| (at * 1e6).round() as i32))
}
