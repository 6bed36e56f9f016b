//! Zips an FMU.

use std::env::consts::{ARCH, DLL_EXTENSION, OS};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::model::{Model, Version};

pub fn write(path: &Path, model: &Model, version: Version, description: &str, library: &Path) -> io::Result<()> {
    let system = if OS == "macos" { "darwin" } else { OS };
    let platform = match version {
        Version::Fmi2 => format!("{system}{}", usize::BITS),
        Version::Fmi3 => format!("{ARCH}-{system}"),
    };
    let mut archive = ZipWriter::new(File::create(path)?);
    let mut add = |name: &str, bytes: &[u8]| {
        archive.start_file(name, SimpleFileOptions::default())?;
        archive.write_all(bytes)
    };
    add("modelDescription.xml", description.as_bytes())?;
    add(&format!("binaries/{platform}/{}.{DLL_EXTENSION}", model.name), &fs::read(library)?)?;
    if !model.bare {
        // The kit reads its capabilities from this copy.
        add("resources/description.xml", description.as_bytes())?;
    }
    for (name, text) in model.resources {
        add(name, text.as_bytes())?;
    }
    archive.finish()?;
    Ok(())
}
