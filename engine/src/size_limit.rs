//! Limits on what a packed file may unpack to.

use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// How many times its own size a file may unpack to. Real ones reach about 15.
const MAX_EXPANSION: u64 = 100;

/// How much one kind of file may hold, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct SizeLimit {
    /// The kind, for messages: "a map".
    pub what: &'static str,
    /// Any file may unpack to this much.
    pub least: u64,
    /// None may hold more.
    pub most: u64,
    /// What to do with a larger one.
    pub advice: &'static str,
}

impl SizeLimit {
    /// How much a file of `size` bytes may unpack to.
    pub fn allowance(&self, size: u64) -> u64 {
        size.saturating_mul(MAX_EXPANSION).clamp(self.least, self.most)
    }

    /// Everything in `reader`, if that is at most `limit` bytes.
    pub fn read(&self, path: &Path, reader: impl Read, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Err(error) = reader.take(limit + 1).read_to_end(&mut bytes) {
            let cause = format!("it is cut short or damaged after {} bytes: {error}", bytes.len());
            return Err(Error::file(path, cause).help("download it again"));
        }
        if bytes.len() as u64 > limit { Err(self.exceeded(path, limit)) } else { Ok(bytes) }
    }

    /// The error for a file that holds more than `limit` bytes.
    pub fn exceeded(&self, path: &Path, limit: u64) -> Error {
        let Self { what, most, advice, .. } = self;
        Error::file(path, format!("it holds more than the limit of {} MiB", limit >> 20)).help(format!(
            "{what} may be {} GiB, and {MAX_EXPANSION} times the size of its archive; {advice}",
            most >> 30
        ))
    }
}
