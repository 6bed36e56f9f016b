//! Messages: what a peer has to say at one step, as a block of columns for each port.

use simbraid_engine::{Column, Error, Field, Kind, Result, Shape, Text, Time};

const SHAPES: [Shape; 3] = [Shape::Signal, Shape::Events, Shape::Table];
const KINDS: [Kind; 5] = [Kind::Bool, Kind::Int, Kind::Float, Kind::Text, Kind::Array];
const MOST_BLOCKS: usize = 1 << 16;
const MOST_COLUMNS: usize = 4096;
const MOST_ROWS: usize = 1 << 20;

/// Starts a message, in place of what `bytes` held.
pub(crate) fn begin(time: Time, bytes: &mut Vec<u8>) {
    bytes.clear();
    bytes.extend(time.nanos().to_le_bytes());
}

pub(crate) fn time_of(bytes: &[u8]) -> Option<Time> {
    Some(Time::from_nanos(i64::from_le_bytes(*bytes.first_chunk()?)))
}

fn put_count(count: usize, bytes: &mut Vec<u8>) {
    bytes.extend_from_slice(&(count as u32).to_le_bytes());
}

fn put_text(text: &str, bytes: &mut Vec<u8>) {
    put_count(text.len(), bytes);
    bytes.extend_from_slice(text.as_bytes());
}

fn put_words<T: Copy>(values: &[T], word: impl Fn(T) -> [u8; 8], bytes: &mut Vec<u8>) {
    let start = bytes.len();
    bytes.resize(start + 8 * values.len(), 0);
    bytes[start..].as_chunks_mut().0.iter_mut().zip(values).for_each(|(place, &value)| *place = word(value));
}

fn code<T: PartialEq>(all: &[T], one: T) -> u8 {
    all.iter().position(|known| *known == one).map_or(0, |index| index as u8 + 1)
}

/// Appends the block of one port.
pub(crate) fn put_block(port: &str, shape: Shape, rows: usize, columns: &[(&Field, &Column)], bytes: &mut Vec<u8>) {
    if columns.is_empty() {
        // Every row takes a byte, so that a small message cannot stand for a vast number of them.
        let filler = (&Field::new("", Kind::Bool), &Column::Bool(vec![false; rows]));
        return put_block(port, shape, rows, &[filler], bytes);
    }
    put_text(port, bytes);
    bytes.push(code(&SHAPES, shape));
    put_count(rows, bytes);
    put_count(columns.len(), bytes);
    for (field, column) in columns {
        put_text(&field.name, bytes);
        put_text(field.unit.as_ref().map_or("", |unit| unit.name()), bytes);
        bytes.push(code(&KINDS, column.kind()));
        match column {
            Column::Bool(values) => bytes.extend(values.iter().map(|&value| u8::from(value))),
            Column::Int(values) => put_words(values, i64::to_le_bytes, bytes),
            Column::Float(values) => put_words(values, f64::to_le_bytes, bytes),
            Column::Text(values) => values.iter().for_each(|text| put_text(text, bytes)),
            Column::Array(arrays) => arrays.iter().for_each(|array| {
                put_count(array.len(), bytes);
                put_words(array, f64::to_le_bytes, bytes);
            }),
        }
    }
}

pub(crate) struct Block<'a> {
    pub port: &'a str,
    pub shape: Shape,
    pub rows: usize,
    pub columns: Vec<Cells<'a>>,
}

/// A column whose bytes are all there, and not yet read.
pub(crate) struct Cells<'a> {
    pub name: &'a str,
    pub unit: &'a str,
    pub kind: Kind,
    pub rows: usize,
    pub bytes: &'a [u8],
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| Error::new("the message ends too soon"))
    }

    #[inline]
    fn count(&mut self) -> Result<usize> {
        self.take(4).map(|bytes| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) as usize)
    }

    /// A count, and as many items of `size` bytes.
    #[inline]
    fn counted(&mut self, size: usize) -> Result<&'a [u8]> {
        let count = self.count()?;
        self.take(count.saturating_mul(size))
    }

    #[inline]
    fn text(&mut self) -> Result<&'a str> {
        std::str::from_utf8(self.counted(1)?).map_err(|_| Error::new("a text is not UTF-8"))
    }

    fn one_of<T: Copy>(&mut self, all: &[T], what: &str) -> Result<T> {
        let code = self.take(1)?[0];
        let found = all.get(usize::from(code).wrapping_sub(1));
        found.copied().ok_or_else(|| Error::new(format!("{code} is no {what}")))
    }

    fn cells(&mut self, rows: usize) -> Result<Cells<'a>> {
        let (name, unit, kind) = (self.text()?, self.text()?, self.one_of(&KINDS, "kind of column")?);
        let start = self.0;
        match kind {
            Kind::Bool => drop(self.take(rows)?),
            Kind::Int | Kind::Float => drop(self.take(8 * rows)?),
            Kind::Text => (0..rows).try_for_each(|_| self.counted(1).map(drop))?,
            Kind::Array => (0..rows).try_for_each(|_| self.counted(8).map(drop))?,
        }
        Ok(Cells { name, unit, kind, rows, bytes: &start[..start.len() - self.0.len()] })
    }
}

/// The blocks of a message, if it is whole.
pub(crate) fn blocks(bytes: &[u8]) -> Result<Vec<Block<'_>>> {
    let (mut reader, mut blocks) = (Reader(bytes), Vec::new());
    reader.take(8)?;
    while !reader.0.is_empty() {
        let (port, shape) = (reader.text()?, reader.one_of(&SHAPES, "shape of port")?);
        let (rows, columns) = (reader.count()?, reader.count()?);
        if rows > MOST_ROWS || !(1..=MOST_COLUMNS).contains(&columns) || blocks.len() == MOST_BLOCKS {
            return Err(Error::new(format!(
                "a message has at most {MOST_BLOCKS} blocks, each of 1 to {MOST_COLUMNS} columns and at most {MOST_ROWS} rows"
            )));
        }
        let columns = (0..columns).map(|_| reader.cells(rows)).collect::<Result<_>>()?;
        blocks.push(Block { port, shape, rows, columns });
    }
    Ok(blocks)
}

/// The cells of a column of texts, each unchecked.
pub(crate) fn raw_texts(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut reader = Reader(bytes);
    std::iter::from_fn(move || if reader.0.is_empty() { None } else { reader.counted(1).ok() })
}

impl Cells<'_> {
    pub fn read(&self) -> Result<Column> {
        fn words<T>(bytes: &[u8], value: impl Fn([u8; 8]) -> T) -> impl Iterator<Item = T> {
            bytes.as_chunks().0.iter().map(move |&word| value(word))
        }
        let mut reader = Reader(self.bytes);
        Ok(match self.kind {
            Kind::Bool => Column::Bool(self.bytes.iter().map(|&byte| byte != 0).collect()),
            Kind::Int => Column::Int(words(self.bytes, i64::from_le_bytes).collect()),
            Kind::Float => Column::Float(words(self.bytes, f64::from_le_bytes).collect()),
            Kind::Text => {
                let mut texts = Vec::with_capacity(self.rows);
                (0..self.rows).try_for_each(|_| reader.text().map(|text| texts.push(Text::new(text))))?;
                Column::Text(texts)
            }
            Kind::Array => {
                let array = |_| reader.counted(8).map(|bytes| words(bytes, f64::from_le_bytes).collect());
                Column::Array((0..self.rows).map(array).collect::<Result<_>>()?)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sample() -> ([Column; 5], Vec<u8>) {
        let columns = [
            Column::Bool(vec![true, false]),
            Column::Int(vec![i64::MIN, 7]),
            Column::Float(vec![-0.0, f64::INFINITY]),
            Column::Text(vec!["Töölö".into(), "".into()]),
            Column::Array(vec![[1.5, 2.5].into(), [].into()]),
        ];
        let (field, mut bytes) = (Field::float("x", "m"), Vec::new());
        begin(Time::from_nanos(5), &mut bytes);
        put_block("p", Shape::Events, 2, &columns.each_ref().map(|column| (&field, column)), &mut bytes);
        (columns, bytes)
    }

    #[test]
    fn every_kind_of_column_comes_back_and_no_cut_message_does() {
        let (columns, bytes) = sample();
        let read: Vec<Column> = blocks(&bytes).unwrap()[0].columns.iter().map(|cells| cells.read().unwrap()).collect();
        assert_eq!(read, columns);
        assert!((9..bytes.len()).all(|length| blocks(&bytes[..length]).is_err()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_changed_message_is_refused_or_has_its_stated_rows(changes in prop::collection::vec(any::<(usize, u8)>(), 1..4)) {
            let mut bytes = sample().1;
            let length = bytes.len();
            changes.into_iter().for_each(|(place, byte)| bytes[place % length] = byte);
            for block in blocks(&bytes).unwrap_or_default() {
                prop_assert!(block.columns.iter().flat_map(Cells::read).all(|column| column.len() == block.rows));
            }
        }
    }
}
