//! Zip archives, checked when they are opened and read within limits.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use simbraid_engine::{Error, Result, SizeLimit};
use zip::ZipArchive;

/// Tables of zeros in a library pack very well, hence the generous least.
const LIMIT: SizeLimit =
    SizeLimit { what: "an FMU or SSP", least: 256 << 20, most: 16 << 30, advice: "if you trust it, unpack it first" };
/// An FMU with a whole Python inside has some 30,000.
const MAX_ENTRIES: usize = 250_000;
/// Linux's `PATH_MAX`.
const LONGEST_LINK: u64 = 4096;

pub(crate) struct Archive {
    path: PathBuf,
    zip: Mutex<ZipArchive<BufReader<File>>>,
    /// By their names, which have `/` between their parts, and no `.` or `..`.
    entries: BTreeMap<String, Entry>,
}

struct Entry {
    index: usize,
    size: u64,
    packed_size: u64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Program,
    Folder,
    Link,
}

/// `relative` as seen from `folder`, without `.` and `..`. `None` if it leads outside.
fn enclosed(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with(['/', '\\']) || relative.as_bytes().get(1) == Some(&b':') {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ if cfg!(windows) && part.contains(':') => return None,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("it is not a zip archive, or is cut short or damaged: {cause}"))
        .help("copy or export it again")
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::file(path, error))?;
        let size = file.metadata().map_err(|error| Error::file(path, error))?.len();
        Self::new(file, size, path.to_owned())
    }

    /// Opens an entry that is an archive itself, through a temporary file without a name.
    pub fn open_inner(&self, name: &str) -> Result<Self> {
        let (path, entry) = (self.path.join(name), self.entry(name)?);
        let mut file = tempfile::tempfile().map_err(|error| unwritable(&path, error))?;
        self.copy(name, entry, &mut file)?;
        file.rewind().map_err(|error| unwritable(&path, error))?;
        // Packing twice earns no more allowance.
        Self::new(file, entry.packed_size.min(entry.size), path)
    }

    fn new(file: File, size: u64, path: PathBuf) -> Result<Self> {
        let mut zip = ZipArchive::new(BufReader::new(file)).map_err(|error| damaged(&path, error))?;
        if zip.len() > MAX_ENTRIES {
            return Err(Error::file(&path, format!("it has more entries than the limit of {MAX_ENTRIES}")));
        }
        let (mut entries, mut total) = (BTreeMap::new(), 0_u64);
        for index in 0..zip.len() {
            let raw = zip.by_index_raw(index).map_err(|error| damaged(&path, error))?;
            // Many tools write UTF-8 without saying so.
            let written = str::from_utf8(raw.name_raw()).unwrap_or(raw.name());
            let name = enclosed("", written)
                .ok_or_else(|| Error::file(&path, format!("its entry `{written}` escapes the archive's folder")))?;
            let kind = match raw.unix_mode().unwrap_or(0) {
                _ if written.ends_with(['/', '\\']) => Kind::Folder,
                _ if raw.is_symlink() => Kind::Link,
                mode if mode & 0o111 != 0 => Kind::Program,
                _ => Kind::File,
            };
            total = total.saturating_add(raw.size());
            // macOS adds a shadow of each file that it zips.
            if !name.is_empty() && !name.starts_with("__MACOSX") && name != ".DS_Store" {
                entries.insert(name, Entry { index, size: raw.size(), packed_size: raw.compressed_size(), kind });
            }
        }
        if total > LIMIT.allowance(size) {
            return Err(LIMIT.exceeded(&path, LIMIT.allowance(size)));
        }
        let archive = Self { path, zip: Mutex::new(zip), entries: tidied(entries) };
        archive.links().try_for_each(|(name, entry)| archive.target(name, entry).map(drop))?;
        Ok(archive)
    }

    /// The names of its files and links, in order.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(|(_, entry)| entry.kind != Kind::Folder).map(|(name, _)| name.as_str())
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.entries.get(name).is_some_and(|entry| entry.kind != Kind::Folder)
    }

    /// The error for a file that it does not have.
    pub fn lacks(&self, name: &str) -> Error {
        Error::file(&self.path, format!("it holds no `{name}`")).suggest(name, self.files())
    }

    fn entry(&self, name: &str) -> Result<&Entry> {
        self.entries.get(name).filter(|entry| entry.kind != Kind::Folder).ok_or_else(|| self.lacks(name))
    }

    /// The bytes of an XML file.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let entry = self.entry(name)?;
        if entry.size > crate::xml::MAX_BYTES {
            return Err(crate::xml::too_large(&self.path.join(name)));
        }
        let mut bytes = Vec::with_capacity(entry.size as usize);
        self.copy(name, entry, &mut bytes).map(|()| bytes)
    }

    /// Writes no more than the size that the entry declares, which is what the limit has counted.
    fn copy(&self, name: &str, entry: &Entry, out: &mut impl Write) -> Result<()> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::file(&self.path, format!("its entry `{name}` is damaged or cannot be unzipped: {cause}"))
                .help("copy or export it again")
        };
        let mut zip = self.zip.lock().unwrap_or_else(PoisonError::into_inner);
        let mut reader = zip.by_index(entry.index).map_err(|error| unreadable(&error))?;
        let (mut buffer, mut left) = (vec![0; entry.size.min(1 << 18) as usize + 1], entry.size);
        loop {
            let count = reader.read(&mut buffer).map_err(|error| unreadable(&error))?;
            if count == 0 {
                return Ok(());
            }
            let lie = || unreadable(&format!("it holds more than the {} bytes that it declares", entry.size));
            left = left.checked_sub(count as u64).ok_or_else(lie)?;
            out.write_all(&buffer[..count]).map_err(|error| unwritable(&self.path, error))?;
        }
    }

    fn links(&self) -> impl Iterator<Item = (&String, &Entry)> {
        self.entries.iter().filter(|(_, entry)| entry.kind == Kind::Link)
    }

    /// The name in the archive that a link leads to.
    fn target(&self, name: &str, link: &Entry) -> Result<String> {
        let mut bytes = Vec::new();
        if link.size > LONGEST_LINK {
            return Err(damaged(&self.path, format!("the link `{name}` is too long")));
        }
        self.copy(name, link, &mut bytes)?;
        let written = String::from_utf8_lossy(&bytes);
        enclosed(name.rsplit_once('/').map_or("", |(folder, _)| folder), &written).ok_or_else(|| {
            Error::file(&self.path, format!("its link `{name}` to `{written}` escapes the archive's folder"))
        })
    }

    /// Writes the entries that are `wanted` into an empty folder.
    ///
    /// Links come after every file and folder, so nothing is written through one. Each climbs only
    /// real folders and then descends, so no chain of them leads outside.
    pub fn unpack(&self, folder: &Path, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let failed = |name: &str, error| unwritable(&self.path.join(name), error);
        let mut made = PathBuf::new();
        for (name, entry) in self.entries.iter().filter(|(name, _)| wanted(name)) {
            let path = folder.join(name);
            let parent = if entry.kind == Kind::Folder { &path } else { path.parent().unwrap_or(folder) };
            if parent != made {
                fs::create_dir_all(parent).map_err(|error| failed(name, error))?;
                parent.clone_into(&mut made);
            }
            if matches!(entry.kind, Kind::File | Kind::Program) {
                let mut file = create(&path, entry.kind == Kind::Program).map_err(|error| failed(name, error))?;
                self.copy(name, entry, &mut file)?;
            }
        }
        for (name, entry) in self.links().filter(|(name, _)| wanted(name)) {
            let target = format!("{}./{}", "../".repeat(name.matches('/').count()), self.target(name, entry)?);
            link(&target, &folder.join(name)).map_err(|error| failed(name, error))?;
        }
        Ok(())
    }
}

/// Mends what people's and tools' zips get wrong: folders stored as empty files, and one folder around it all.
fn tidied(mut entries: BTreeMap<String, Entry>) -> BTreeMap<String, Entry> {
    let holds_more = |name: &String| {
        let folder = format!("{name}/");
        entries.range(folder.clone()..).next().is_some_and(|(next, _)| next.starts_with(&folder))
    };
    let empty = entries.iter().filter(|(name, entry)| entry.size == 0 && holds_more(name));
    let implied: Vec<String> = empty.map(|(name, _)| name.clone()).collect();
    implied.iter().for_each(|name| _ = entries.remove(name));
    let top = entries.keys().next().and_then(|name| name.find('/').map(|slash| name[..=slash].to_owned()));
    match top.filter(|top| entries.keys().all(|name| name.starts_with(top))) {
        Some(top) => entries.into_iter().map(|(name, entry)| (name[top.len()..].to_owned(), entry)).collect(),
        None => entries,
    }
}

pub(crate) fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::file(path, format!("it cannot be unpacked into `{}`: {error}", std::env::temp_dir().display()))
}

#[cfg(unix)]
fn create(path: &Path, is_program: bool) -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    File::options().write(true).create(true).truncate(true).mode(if is_program { 0o700 } else { 0o600 }).open(path)
}

#[cfg(not(unix))]
fn create(path: &Path, _is_program: bool) -> io::Result<File> {
    File::create(path)
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(not(unix))]
fn link(target: &str, path: &Path) -> io::Result<()> {
    fs::hard_link(path.with_file_name("").join(target), path)
}
