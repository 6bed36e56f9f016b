//! Reads OpenStreetMap files: XML, gzipped XML and PBF, told apart by their content.

mod extract;
mod lanes;
mod pbf;
mod restrictions;
mod sketching;
mod speeds;
mod surroundings;
mod tags;
mod xml;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use simbraid_engine::{Error, Result, decode_text};

pub(crate) use surroundings::Surroundings;

use crate::map::Import;
use crate::rules::Side;

/// The most XML that is read. A country comes as PBF.
const MAX_XML_BYTES: u64 = 2 << 30;
/// How many times its own size a gzip file may unpack to. Real extracts reach about 15.
const MAX_EXPANSION: u64 = 100;
/// Any file may unpack to this much.
const MIN_ALLOWANCE: u64 = 16 << 20;

pub(crate) fn read(path: &Path, side: Option<Side>) -> Result<Import> {
    let unreadable = |error| Error::file(path, error);
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let extract = match reader.fill_buf().map_err(unreadable)? {
        [] => return Err(Error::file(path, "it is empty")),
        [0x1f, 0x8b, ..] => {
            let limit = size.saturating_mul(MAX_EXPANSION).clamp(MIN_ALLOWANCE, MAX_XML_BYTES);
            xml::read(path, &text(path, MultiGzDecoder::new(reader), limit)?)?
        }
        [b'B', b'Z', b'h', ..] | [b'P', b'K', 3, 4, ..] => {
            return Err(Error::file(path, "it is a bzip2 or zip archive").help("unpack it first"));
        }
        // A PBF file opens with the size of a short header, then the tag of that header's type.
        [0, 0, _, _, 0x0a, ..] => pbf::read(path, reader, size)?,
        _ if size > MAX_XML_BYTES => return Err(too_large(path, MAX_XML_BYTES)),
        _ => xml::read(path, &text(path, reader, MAX_XML_BYTES)?)?,
    };
    Ok(sketching::import(extract, side))
}

fn text(path: &Path, reader: impl Read, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    if let Err(error) = reader.take(limit + 1).read_to_end(&mut bytes) {
        let cause = format!("it is cut short or damaged after {} bytes of XML: {error}", bytes.len());
        return Err(Error::file(path, cause).help("download it again"));
    }
    if bytes.len() as u64 > limit {
        return Err(too_large(path, limit));
    }
    Ok(decode_text(bytes))
}

fn too_large(path: &Path, limit: u64) -> Error {
    Error::file(path, format!("it holds more than the limit of {} MiB of XML", limit >> 20)).help(format!(
        "XML may be {} GiB, and {MAX_EXPANSION} times the size of its gzip file; use PBF for more",
        MAX_XML_BYTES >> 30
    ))
}
