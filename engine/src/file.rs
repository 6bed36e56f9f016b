//! Files that settings name, and reading them as text.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A setting that names a file to read. The pipeline reader resolves it against the file in which it
/// was written, and knows it by this type's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFile(PathBuf);

impl InputFile {
    /// The file at a path.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Its path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// An error, with the nearest name in its folder, unless the file exists.
    pub fn check_exists(&self) -> Result<()> {
        if self.0.is_dir() {
            return Err(Error::new(format!("`{}` is a folder, not a file", self.0.display())));
        }
        if self.0.exists() {
            return Ok(());
        }
        let error = Error::new(format!("there is no file `{}`", self.0.display()));
        let folder = self.0.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let Ok(entries) = fs::read_dir(folder) else {
            return Err(error.help(format!("there is no folder `{}`", folder.display())));
        };
        let names: Vec<String> = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into()).collect();
        let name = self.0.file_name().unwrap_or_default().to_string_lossy();
        Err(match crate::nearest(&name, names.iter().map(String::as_str)) {
            Some(nearest) => error.help(format!("did you mean `{nearest}`?")),
            None => error,
        })
    }
}

impl JsonSchema for InputFile {
    fn schema_name() -> Cow<'static, str> {
        "InputFile".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "description": "a path, relative to the file that it is written in" })
    }
}

/// Reads a text file of at most `limit` bytes, in whatever encoding it was saved.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Error::file(path, error))? as u64 > limit {
        return Err(Error::file(path, format!("it is larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(decode_text(bytes))
}

/// The text in `bytes`, in whatever encoding it was saved.
pub fn decode_text(bytes: Vec<u8>) -> String {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => return text,
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes, true);
    // A byte-order mark overrides the guess, and is dropped.
    detector.guess(None, Utf8Detection::Allow).decode(&bytes).0.into_owned()
}
