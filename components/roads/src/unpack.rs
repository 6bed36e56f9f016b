//! Reads a map's bytes, packed or not, within limits.

use std::io::Read;
use std::path::Path;

use simbraid_engine::{Error, Result};

/// The most that is read into memory. A country comes as PBF, which is streamed.
pub(crate) const MAX_BYTES: u64 = 2 << 30;
/// How many times its own size a file may unpack to. Real ones reach about 15.
const MAX_EXPANSION: u64 = 100;
/// Any file may unpack to this much.
const MIN_ALLOWANCE: u64 = 16 << 20;

/// How much a file of `size` bytes may unpack to.
pub(crate) fn allowance(size: u64) -> u64 {
    size.saturating_mul(MAX_EXPANSION).clamp(MIN_ALLOWANCE, MAX_BYTES)
}

pub(crate) fn read_up_to(path: &Path, reader: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Err(error) = reader.take(limit + 1).read_to_end(&mut bytes) {
        let cause = format!("it is cut short or damaged after {} bytes: {error}", bytes.len());
        return Err(Error::file(path, cause).help("download it again"));
    }
    if bytes.len() as u64 > limit { Err(too_large(path, limit)) } else { Ok(bytes) }
}

pub(crate) fn too_large(path: &Path, limit: u64) -> Error {
    Error::file(path, format!("it holds more than the limit of {} MiB", limit >> 20)).help(format!(
        "a map may be {} GiB, and {MAX_EXPANSION} times the size of its archive; use OSM PBF for more",
        MAX_BYTES >> 30
    ))
}
