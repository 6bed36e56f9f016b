//! Reads the US Census Bureau's TIGER/Line files: fixed-width records or shapefiles, loose or zipped.

mod classes;
mod fixed;
mod shapes;
mod sketching;

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use simbraid_engine::{Error, Result};
use smol_str::SmolStr;
use zip::ZipArchive;

use crate::import::Import;
use crate::rules::Side;
use crate::unpack::LIMIT;

/// The extensions of the two files that hold a county, in each format.
const PAIRS: [[&str; 2]; 2] = [["rt1", "rt2"], ["shp", "dbf"]];

/// A latitude and longitude in millionths of a degree, as the Census Bureau stores them.
type Spot = [i32; 2];

/// A road of any kind, footpaths too.
struct Line {
    id: i64,
    /// Its CFCC or MTFCC.
    code: SmolStr,
    name: SmolStr,
    /// At least two.
    spots: Vec<Spot>,
    /// The house numbers at its start and end, on the left and on the right.
    numbers: [[SmolStr; 2]; 2],
}

/// The roads of some files, and how many lines of all kinds those hold.
#[derive(Default)]
struct Lines {
    roads: Vec<Line>,
    records: usize,
}

/// A file's name and content.
struct Part(PathBuf, Vec<u8>);

/// A file's path in lower case, without any `.gz`, as its stem and extension.
fn split(path: &Path) -> (String, String) {
    let name = path.to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (stem.into(), extension.into())
}

fn is_part(path: &Path) -> bool {
    PAIRS.as_flattened().contains(&split(path).1.as_str())
}

/// Whether a file is for this reader, by its name.
pub(crate) fn recognises(path: &Path) -> bool {
    is_part(path) || split(path).1 == "zip"
}

/// The other file of the pair that `path` belongs to, if it lies beside it.
pub(crate) fn companion(path: &Path) -> Option<PathBuf> {
    let (stem, extension) = split(path.file_name()?.as_ref());
    let pair = PAIRS.iter().find(|pair| pair.contains(&extension.as_str()))?;
    let wanted = (stem, pair[usize::from(pair[0] == extension)].to_owned());
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let names = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
    names.filter(|name| split(name.as_ref()) == wanted).min().map(|name| path.with_file_name(name))
}

pub(crate) fn read(paths: &[&Path], side: Option<Side>) -> Result<Import> {
    let mut lines = Lines::default();
    for &path in paths {
        let parts = if is_part(path) {
            [path.to_owned()].into_iter().chain(companion(path)).map(loose).collect::<Result<_>>()?
        } else {
            zipped(path)?
        };
        if parts.is_empty() {
            let error = Error::file(path, "it holds no TIGER/Line files: no `.RT1` and no `.shp`");
            return Err(error.help("if it holds an OpenStreetMap file, unpack it first"));
        }
        for part in &parts {
            read_pair(part, &parts, &mut lines)?;
        }
    }
    Ok(sketching::import(lines, side))
}

/// Reads `part` with its companion, if it is the first of the two.
fn read_pair(part: &Part, parts: &[Part], lines: &mut Lines) -> Result<()> {
    let (stem, extension) = split(&part.0);
    let with = |extension: &str| {
        let found = parts.iter().find(|other| split(&other.0) == (stem.clone(), extension.to_owned()));
        found.ok_or_else(|| {
            Error::file(&part.0, format!("the `.{extension}` file of the same name is missing"))
                .help("keep a county's files together, or give its zip file")
        })
    };
    match extension.as_str() {
        "rt1" => fixed::read(part, with("rt2")?, lines),
        "shp" => shapes::read(part, with("dbf")?, lines),
        "rt2" => with("rt1").map(drop),
        _ => with("shp").map(drop),
    }
}

fn open(path: &Path) -> Result<(File, u64)> {
    let file = File::open(path).map_err(|error| Error::file(path, error))?;
    let size = file.metadata().map_err(|error| Error::file(path, error))?.len();
    Ok((file, size))
}

fn loose(path: PathBuf) -> Result<Part> {
    let (file, size) = open(&path)?;
    let bytes = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        LIMIT.read(&path, MultiGzDecoder::new(file), LIMIT.allowance(size))?
    } else {
        LIMIT.read(&path, file, LIMIT.most)?
    };
    Ok(Part(path, bytes))
}

fn zipped(path: &Path) -> Result<Vec<Part>> {
    let (file, size) = open(path)?;
    let damaged = |error| Error::file(path, format!("it cannot be unzipped: {error}")).help("download it again");
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let (mut parts, mut left) = (Vec::new(), LIMIT.allowance(size));
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        // macOS adds a shadow of each file that it zips.
        if is_part(name.as_ref()) && !name.starts_with("__MACOSX") {
            let name = PathBuf::from(format!("{}/{name}", path.display()));
            let bytes = LIMIT.read(&name, entry, left)?;
            left -= bytes.len() as u64;
            parts.push(Part(name, bytes));
        }
    }
    Ok(parts)
}
