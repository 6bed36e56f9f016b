//! An FMU as a file: zipped, unpacked, or inside an SSP archive. Nothing here loads its code.

mod platform;
mod scratch;
mod terminals;

use std::env::consts::DLL_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use simbraid_engine::{Error, Result};

use self::scratch::Scratch;
pub use self::scratch::remove_unpacked;
pub use self::terminals::Terminal;
use crate::archive::{Archive, unwritable};
use crate::description::Description;
use crate::place::{Cache, Place};

const DESCRIPTION: &str = "modelDescription.xml";

static PACKAGES: Cache<Package> = Cache::new();

/// An FMU whose description has been read.
pub struct Package {
    /// What it says of itself.
    pub description: Description,
    /// Its connections to buses.
    pub terminals: Vec<Terminal>,
    path: PathBuf,
    /// The archive, or an unpacked FMU's description.
    place: Place,
    contents: Contents,
    files: Files,
}

enum Files {
    /// In this folder, whose path is absolute.
    Unpacked(PathBuf),
    Zipped {
        scratch: OnceLock<Result<Scratch>>,
        /// Held so that the other FMUs of a system find its archive open.
        _holders: Vec<Arc<Archive>>,
    },
}

/// What an FMU holds to run it with.
struct Contents {
    /// The entries in the folders of `binaries`, in order.
    binaries: Vec<String>,
    has_sources: bool,
}

impl Package {
    /// Reads the description and the list of files of an archive, of a folder, or of the folder of a
    /// `modelDescription.xml`. While a package is held, opening its unchanged file again gives the same one.
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let is_folder = path.is_dir();
        if is_folder && !path.join(DESCRIPTION).is_file() {
            return Err(Error::file(
                path,
                format!("this folder is not an unpacked FMU, since it has no `{DESCRIPTION}`"),
            ));
        }
        let place = if is_folder { Place::find(&path.join(DESCRIPTION)) } else { Place::find(path) }?;
        PACKAGES.get(&place, || match place.inner.is_empty() && place.file.ends_with(DESCRIPTION) {
            true => Self::read_folder(place.clone()),
            false => Self::read_archive(path, place.clone()),
        })
    }

    /// Whether a path is that of an FMU, by its name or by the description in it.
    pub fn is_at(path: &Path) -> bool {
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("fmu"))
            || path.ends_with(DESCRIPTION)
            || path.join(DESCRIPTION).is_file()
    }

    fn read_folder(place: Place) -> Result<Self> {
        let path = place.file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new(".")).to_owned();
        let folder = path.canonicalize().map_err(|error| Error::file(&path, error))?;
        let contents = Contents::of_folder(&folder);
        let description = Description::parse_packaged(place.read()?, &place.file, Some(&contents.in_words()))?;
        let file = path.join(terminals::FILE);
        let read = || terminals::read(Place::find(&file)?.read()?, &file, &description);
        let terminals = if description.has_clocks() && file.is_file() { read()? } else { Vec::new() };
        Ok(Self { description, terminals, path, place, contents, files: Files::Unpacked(folder) })
    }

    fn read_archive(path: &Path, place: Place) -> Result<Self> {
        let (holders, _) = place.holders()?;
        let archive = place.archive()?;
        if !archive.has_file(DESCRIPTION) {
            return Err(archive.lacks(DESCRIPTION).context("not an FMU"));
        }
        let contents = Contents {
            binaries: archive.files().filter(|name| platform::of(name).is_some()).map(String::from).collect(),
            has_sources: archive.files().any(|name| name.starts_with("sources/")),
        };
        let bytes = archive.read(DESCRIPTION)?;
        let description = Description::parse_packaged(bytes, &path.join(DESCRIPTION), Some(&contents.in_words()))?;
        let read = || terminals::read(archive.read(terminals::FILE)?, &path.join(terminals::FILE), &description);
        let terminals =
            if description.has_clocks() && archive.has_file(terminals::FILE) { read()? } else { Vec::new() };
        let files = Files::Zipped { scratch: OnceLock::new(), _holders: holders };
        Ok(Self { description, terminals, path: path.to_owned(), place, contents, files })
    }

    /// The archive or folder, as it was first named.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file on disk that stands for it: the `.fmu`, the `.ssp` around it, or an unpacked FMU's description.
    pub fn source_file(&self) -> &Path {
        &self.place.file
    }

    /// The platforms that it has binaries for.
    pub fn platforms(&self) -> Vec<&str> {
        self.contents.platforms()
    }

    /// Whether it holds source code.
    pub fn has_sources(&self) -> bool {
        self.contents.has_sources
    }

    /// This platform's library for an interface's `identifier`, relative to the [unpacked](Self::unpacked) folder.
    pub fn library_entry(&self, identifier: &str) -> Result<PathBuf> {
        let (own, binaries) = (platform::own(self.description.version), &self.contents.binaries);
        let entries = own.each_ref().map(|folder| format!("binaries/{folder}/{identifier}{DLL_SUFFIX}"));
        if let Some(entry) = entries.iter().find(|entry| binaries.binary_search(entry).is_ok()) {
            return Ok(entry.into());
        }
        let is_own = |entry: &&String| own.iter().any(|folder| platform::of(entry) == Some(folder));
        // Some exporters name the library after the file.
        if let [only] =
            binaries.iter().filter(|entry| is_own(entry) && entry.ends_with(DLL_SUFFIX)).collect::<Vec<_>>()[..]
        {
            return Ok(only.into());
        }
        if binaries.iter().any(|entry| is_own(&entry)) {
            let error = Error::file(&self.path, format!("it lacks `{}`, which its description names", entries[0]));
            return Err(error.suggest(&entries[0], binaries.iter().filter(is_own)));
        }
        let cause = format!("it has no binary for this platform ({}); it holds {}", own[0], self.contents.in_words());
        Err(Error::file(&self.path, cause).help(match self.has_sources() {
            true => format!("compile its sources into `{}`, or export it again for this platform", entries[0]),
            false => "export it again for this platform".into(),
        }))
    }

    /// The absolute path of the folder that has its files. An archive is unpacked by the first call,
    /// without the binaries of other platforms, into a folder that lasts as long as the package.
    pub fn unpacked(&self) -> Result<&Path> {
        match &self.files {
            Files::Unpacked(folder) => Ok(folder),
            Files::Zipped { scratch, .. } => {
                scratch.get_or_init(|| self.unpack()).as_ref().map(Scratch::path).map_err(Error::clone)
            }
        }
    }

    fn unpack(&self) -> Result<Scratch> {
        let (archive, own) = (self.place.archive()?, platform::own(self.description.version));
        let scratch = Scratch::new().map_err(|error| unwritable(&self.path, error))?;
        archive
            .unpack(scratch.path(), |entry| !platform::of(entry).is_some_and(|it| platform::is_foreign(it, &own)))?;
        Ok(scratch)
    }
}

impl std::fmt::Debug for Package {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_tuple("Package").field(&self.path).finish()
    }
}

impl Contents {
    fn of_folder(folder: &Path) -> Self {
        let inside = |relative: String| {
            let entries = fs::read_dir(folder.join(&relative)).into_iter().flatten().flatten();
            entries.map(move |entry| format!("{relative}/{}", entry.file_name().to_string_lossy()))
        };
        let mut binaries: Vec<String> = inside("binaries".into()).flat_map(inside).collect();
        binaries.sort();
        Self { binaries, has_sources: inside("sources".into()).next().is_some() }
    }

    fn platforms(&self) -> Vec<&str> {
        let mut platforms: Vec<&str> = self.binaries.iter().filter_map(|entry| platform::of(entry)).collect();
        platforms.dedup();
        platforms
    }

    fn in_words(&self) -> String {
        let sources = if self.has_sources { "source code" } else { "no source code" };
        match &self.platforms()[..] {
            [] => format!("no binaries, and {sources}"),
            platforms => format!("binaries for {}, and {sources}", platforms.join(", ")),
        }
    }
}
