//! Turns a batch into the pages of a Parquet row group. Polars encodes them; the choice of how is made here, because
//! its own search for a text column's dictionary costs more than the simulation that fills the column.

use std::io::Write;

use polars_arrow::array::{ArrayRef, DictionaryArray, PrimitiveArray};
use polars_core::prelude::{CompatLevel, PolarsResult};
use polars_io::parquet::write::BatchedWriter;
use polars_parquet::write::{
    CompressedPage, CompressionOptions, Encoding, ParquetType, StatisticsOptions, Version, WriteOptions,
    array_to_columns, compress,
};
use rustc_hash::FxHashMap;
use simbraid_engine::{Batch, Column, Text};

use crate::frame::to_series;

/// Texts are written out if most up to this row are distinct, and the one there never comes again.
const TRIAL_ROWS: usize = 512;

pub(crate) fn write_row_group(writer: &mut BatchedWriter<impl Write>, batch: Batch) -> PolarsResult<()> {
    if batch.is_empty() {
        return Ok(());
    }
    let (rows, types) = (batch.len() as u64, writer.parquet_schema().fields().to_vec());
    let columns = batch.into_columns().into_iter().zip(types).map(|(column, own)| pages(column, own));
    writer.write_row_group(rows, &columns.collect::<PolarsResult<Vec<_>>>()?)
}

fn pages(column: Column, parquet_type: ParquetType) -> PolarsResult<Vec<CompressedPage>> {
    let (array, encoding) = match (dictionary(column.texts()), column) {
        (Some((keys, texts)), _) => {
            let array =
                DictionaryArray::try_from_keys(PrimitiveArray::from_vec(keys), to_array(Column::Text(texts)), false)?;
            (array.boxed(), Encoding::RleDictionary)
        }
        (None, column @ Column::Int(_)) => (to_array(column), Encoding::RleDictionary),
        (None, column) => (to_array(column), Encoding::Plain),
    };
    let options = WriteOptions {
        statistics: StatisticsOptions::default(),
        version: Version::V1,
        // Simulated floats hardly compress, and Snappy gives up on them fastest.
        compression: CompressionOptions::Snappy,
        data_page_size: None,
    };
    let pages = array_to_columns(array, parquet_type, options, &[encoding])?.into_iter().flatten();
    pages.map(|page| Ok(compress(page?, Vec::new(), options.compression)?)).collect()
}

fn to_array(column: Column) -> ArrayRef {
    to_series("", column).to_arrow(0, CompatLevel::newest())
}

/// Each text's number, and the distinct texts; `None` if that would not pay. A log repeats itself, so a text is most
/// often the one that followed its predecessor the last time, and then needs no search.
fn dictionary(texts: &[Text]) -> Option<(Vec<u32>, Vec<Text>)> {
    let first = texts.first()?;
    let (mut numbers, mut entries) = (FxHashMap::from_iter([(first.as_str(), 0)]), vec![(first, 0)]);
    let (mut keys, mut key) = (Vec::with_capacity(texts.len()), 0);
    for text in texts {
        let (last, follower) = entries[key as usize];
        if *text == *entries[follower as usize].0 {
            key = follower;
        } else if text != last {
            let number = *numbers.entry(text.as_str()).or_insert(entries.len() as u32);
            if number as usize == entries.len() {
                if keys.len() == TRIAL_ROWS
                    && entries.len() > TRIAL_ROWS / 4 * 3
                    && !texts[TRIAL_ROWS + 1..].contains(text)
                {
                    return None;
                }
                entries.push((text, number));
            }
            (entries[key as usize].1, key) = (number, number);
        }
        keys.push(key);
    }
    Some((keys, entries.into_iter().map(|entry| entry.0.clone()).collect()))
}
