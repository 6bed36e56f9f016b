//! The files of a system: where their URIs lead, and what they hold.

use std::cell::OnceCell;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;
use simbraid_engine::{Error, Result, Text, Unit};

use super::unmodelled;
use crate::archive::Archive;
use crate::description::units::Units;
use crate::place::Place;
use crate::xml::{self, Document, Element};

const MAX_FILES: usize = 10_000;
const DEFAULT_STRUCTURE: &str = "SystemStructure.ssd";

/// Room for documents, which stay where they are as more are added.
pub(super) struct Shelf(Vec<OnceCell<Document>>);

impl Shelf {
    pub fn new() -> Self {
        Self(std::iter::repeat_with(OnceCell::new).take(MAX_FILES).collect())
    }
}

pub(super) struct Files<'a> {
    shelf: &'a Shelf,
    roots: FxHashMap<PathBuf, Element<'a>>,
    bytes: u64,
    /// By the element that has the list of units.
    units: FxHashMap<Element<'a>, Units<'a>>,
    /// Held so that each is opened once.
    archives: Vec<Arc<Archive>>,
}

/// A unit as a file names it.
#[derive(Clone, Default)]
pub(super) struct NamedUnit {
    /// Empty for none.
    pub name: Text,
    pub meaning: Option<Unit>,
}

impl<'a> Files<'a> {
    pub fn new(shelf: &'a Shelf) -> Self {
        Self { shelf, roots: FxHashMap::default(), bytes: 0, units: FxHashMap::default(), archives: Vec::new() }
    }

    /// The root of an XML file, which must be named `expected`.
    pub fn root(&mut self, path: &Path, expected: &str) -> Result<Element<'a>> {
        if !self.roots.contains_key(path) {
            let place = Place::find(path)?;
            self.archives.extend(place.holders()?.0);
            let bytes = place.read()?;
            self.bytes += bytes.len() as u64;
            let room =
                self.shelf.0.get(self.roots.len()).filter(|_| self.bytes <= xml::MAX_BYTES).ok_or_else(|| {
                    let limits = format!("{MAX_FILES} files, {} MiB in all", xml::MAX_BYTES >> 20);
                    Error::file(path, format!("the system has more XML than the limit of {limits}"))
                })?;
            let document = Document::parse(bytes, path)?;
            self.roots.insert(path.to_owned(), room.get_or_init(|| document).root());
        }
        let root = self.roots[path];
        match root.name() == expected {
            true => Ok(root),
            false => Err(root.error(format!("the file begins with {root}, but `<{expected}>` is needed"))),
        }
    }

    /// The root of a system's description, or of that in a package: its `variant`, or else its default one.
    pub fn structure(&mut self, path: &Path, variant: &str) -> Result<Element<'a>> {
        let is_package = !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ssd"));
        let inside = path.join(if variant.is_empty() { DEFAULT_STRUCTURE } else { variant });
        let root = self.root(if is_package { &inside } else { path }, "SystemStructureDescription")?;
        match root.text("version").trim().parse::<f64>() {
            Ok(version) if version >= 3.0 => Err(root.invalid("version", "1.0 or 2.0")),
            _ => Ok(root),
        }
    }

    /// What an element holds as `name`: the file of its `source`, or else what is written inside `inline`.
    pub fn content(
        &mut self,
        element: Element<'a>,
        inline: Option<Element<'a>>,
        name: &'static str,
        component: Option<&Path>,
    ) -> Result<Option<Element<'a>>> {
        if element.get("type").is_some_and(|kind| !kind.starts_with("application/x-ssp-")) {
            return Err(element.place(unmodelled(format!("{element} of the type `{}`", element.text("type")))));
        }
        if element.text("source").is_empty() {
            return Ok(inline.and_then(|inline| inline.child(name)));
        }
        let base = match element.choice("sourceBase", &[("SSD", false), ("component", true)])? {
            Some(true) => component.ok_or_else(|| element.invalid("sourceBase", "`SSD`, outside a component"))?,
            _ => folder_of(element),
        };
        let (path, _) = source(element, base)?;
        self.root(&path, name).map(Some).map_err(|error| element.place(error))
    }

    /// The unit of a connector, entry or parameter, by the definitions in `owner` or else at the top of its file.
    pub fn unit(&mut self, holder: Element<'a>, owner: Element<'a>) -> Result<NamedUnit> {
        let Some(name) = holder.children().find_map(|typed| typed.get("unit")) else { return Ok(NamedUnit::default()) };
        let definitions = || Units::new(owner.root().listed("Units").chain(owner.listed("Units")));
        let meaning = self.units.entry(owner).or_insert_with(definitions).meaning(name, false)?.unit;
        Ok(NamedUnit { name: name.into(), meaning })
    }
}

pub(super) fn folder_of(element: Element<'_>) -> &Path {
    element.file().parent().unwrap_or(Path::new(""))
}

/// The path that an element's `source` leads to from a folder, and its fragment.
pub(super) fn source(element: Element, base: &Path) -> Result<(PathBuf, String)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().replace('\\', "/");
    let written = element.text("source").trim();
    let (uri, fragment) = written.split_once('#').unwrap_or((written, ""));
    // One letter before the colon is a drive.
    let scheme = uri.split_once(':').filter(|(scheme, _)| scheme.len() > 1 && !scheme.contains(['/', '\\']));
    let local = match scheme {
        None => Some(uri),
        Some(("file", rest)) => match rest.strip_prefix("//") {
            Some(rest) => Some(rest.strip_prefix("localhost").unwrap_or(rest)).filter(|path| path.starts_with('/')),
            None => Some(rest),
        },
        Some(_) => None,
    };
    let local =
        local.ok_or_else(|| element.invalid("source", "a file on this computer").help("nothing is downloaded"))?;
    // URIs climb by their text, which also holds inside archives.
    let mut path = base.to_owned();
    for part in Path::new(&decoded(local)).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() && !path.is_symlink() => _ = path.pop(),
            _ => path.push(part),
        }
    }
    Ok((path, decoded(fragment)))
}
