//! Streams the elements of one of SUMO's XML files, and reads their attributes as SUMO spells them.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, mpsc};

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use simbraid_engine::{Error, Result};
use smol_str::SmolStr;

use super::source::{Joined, Source, line_and_column};

/// How deep elements may nest. SUMO's formats need six levels.
const MAX_DEPTH: usize = 32;
/// How many files one may `include`, directly or not.
const MAX_INCLUDES: usize = 1000;
const MAX_INCLUDE_DEPTH: usize = 8;
/// The largest time, in seconds: about 130 years.
pub const MAX_TIME: f64 = 4e9;
/// The largest magnitude of any other number.
pub const LARGEST: f64 = 1e12;

/// Receives the elements of a file in order. An error without a place is given that of the element.
pub trait Visitor {
    /// An element begins.
    fn open(&mut self, tag: &Tag) -> Result<()>;

    /// The element at this depth ends.
    fn close(&mut self, _depth: usize) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&Tag) -> Result<()>> Visitor for F {
    fn open(&mut self, tag: &Tag) -> Result<()> {
        self(tag)
    }
}

/// A place in a file, for an error that shows only later.
#[derive(Clone, Debug)]
pub struct Spot {
    file: Arc<Path>,
    offset: u64,
}

impl Spot {
    /// Puts `error` here, unless it has a place.
    #[cold]
    pub fn place(&self, error: Error) -> Error {
        if error.location().is_some() {
            return error;
        }
        let (line, column) = line_and_column(&self.file, self.offset);
        error.at(&self.file, line, column)
    }
}

type Attributes<'a> = Vec<(&'a str, Cow<'a, str>)>;

/// The start of an element.
pub struct Tag<'a> {
    /// Its name.
    pub name: &'a str,
    /// How many elements surround it: 0 for the root.
    pub depth: usize,
    attributes: &'a [(&'a str, Cow<'a, str>)],
    file: &'a Arc<Path>,
    offset: u64,
}

/// Shows a file to `visitor`, with what it includes. One thread unpacks while this one parses.
pub fn read(path: &Path, visitor: &mut impl Visitor) -> Result<()> {
    Walk { visitor, includes: 0, nesting: 0 }.file(path, 0)
}

/// The name of a file's root element, if it is XML.
pub fn root(path: &Path) -> Option<SmolStr> {
    let mut reader = Reader::from_reader(Joined::new(Source::open(path).ok()?.take(2)));
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer).ok()? {
            Event::Start(tag) | Event::Empty(tag) => return Some(tag.name().0.into()),
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// Whether a file may have an element whose name begins so. It is far quicker than reading the file.
pub fn may_have(path: &Path, name: &str) -> bool {
    let (starts, mut text) = ([format!("<{name}"), "<include".into()], String::new());
    Source::open(path).into_iter().flatten().flatten().any(|piece| {
        text.drain(..text.floor_char_boundary(text.len().saturating_sub(name.len() + 8)));
        text.push_str(&piece);
        starts.iter().any(|start| text.contains(start.as_str()))
    })
}

struct Walk<'a, V> {
    visitor: &'a mut V,
    includes: usize,
    nesting: usize,
}

impl<V: Visitor> Walk<'_, V> {
    /// Reads a file whose root stands in for an element at `base`.
    fn file(&mut self, path: &Path, base: usize) -> Result<()> {
        let source = Source::open(path)?;
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(8);
            scope.spawn(move || source.into_iter().try_for_each(|piece| sender.send(piece)));
            let mut reader = Reader::from_reader(Joined::new(receiver.into_iter()));
            let outcome = self.elements(&mut reader, &path.into(), base);
            reader.into_inner().failure.map_or(outcome, Err)
        })
    }

    fn elements(&mut self, reader: &mut Reader<impl std::io::BufRead>, file: &Arc<Path>, base: usize) -> Result<()> {
        let (mut buffer, mut spare, mut depth, mut seen_root) = (Vec::new(), Attributes::new(), base, false);
        loop {
            buffer.clear();
            let offset = reader.buffer_position();
            let outcome = match reader.read_event_into(&mut buffer) {
                Ok(ref event @ (Event::Start(ref start) | Event::Empty(ref start))) => {
                    let mut list = emptied(std::mem::take(&mut spare));
                    let mut outcome = split(start, &mut list).and_then(|()| {
                        self.open(&Tag { name: start.name().0, depth, attributes: &list, file, offset }, base)
                    });
                    match event {
                        Event::Start(_) => depth += 1,
                        _ => outcome = outcome.and_then(|()| self.close(depth, base)),
                    }
                    (spare, seen_root) = (emptied(list), true);
                    outcome
                }
                Ok(Event::End(_)) => {
                    depth -= 1;
                    self.close(depth, base)
                }
                Ok(Event::Eof) if !seen_root => return Err(Error::file(file, "it is not an XML file")),
                Ok(Event::Eof) if depth == base => return Ok(()),
                Ok(Event::Eof) => Err(Error::new("the file ends inside an element").help("it is cut short")),
                Ok(_) => Ok(()),
                Err(error) => Err(Error::new(format!("the XML is cut short or damaged: {error}"))),
            };
            outcome.map_err(|error| Spot { file: file.clone(), offset }.place(error))?;
        }
    }

    #[inline]
    fn open(&mut self, tag: &Tag, base: usize) -> Result<()> {
        if tag.depth > MAX_DEPTH {
            return Err(Error::new(format!("elements nest deeper than the limit of {MAX_DEPTH}")));
        }
        if tag.name == "include" && tag.depth > base {
            self.include(tag)?;
        }
        if self.nesting > 0 && tag.depth == base { Ok(()) } else { self.visitor.open(tag) }
    }

    #[inline]
    fn close(&mut self, depth: usize, base: usize) -> Result<()> {
        if self.nesting > 0 && depth == base { Ok(()) } else { self.visitor.close(depth) }
    }

    #[cold]
    fn include(&mut self, tag: &Tag) -> Result<()> {
        (self.includes, self.nesting) = (self.includes + 1, self.nesting + 1);
        if self.includes > MAX_INCLUDES || self.nesting > MAX_INCLUDE_DEPTH {
            let limits = format!("{MAX_INCLUDES} files, {MAX_INCLUDE_DEPTH} deep");
            return Err(Error::new(format!("more is included than the limit of {limits}")));
        }
        self.file(&tag.file.with_file_name("").join(tag.required("href")?), tag.depth - 1)?;
        self.nesting -= 1;
        Ok(())
    }
}

/// The same allocation, for the attributes of another element.
#[inline]
fn emptied<'b>(mut list: Attributes) -> Attributes<'b> {
    list.clear();
    list.into_iter().map(|_| ("", Cow::Borrowed(""))).collect()
}

#[inline]
fn split<'a>(start: &'a BytesStart, list: &mut Attributes<'a>) -> Result<()> {
    let damaged = |error: &dyn Display| Error::new(format!("the XML is damaged: {error}"));
    let escaped = start.contains('&');
    for attribute in start.attributes().with_checks(false) {
        let attribute = attribute.map_err(|error| damaged(&error))?;
        let value = match escaped {
            true => attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0).map_err(|error| damaged(&error))?,
            false => attribute.value,
        };
        list.push((attribute.key.0, value));
    }
    Ok(())
}

impl<'a> Tag<'a> {
    /// Its attributes, as written.
    pub fn attributes(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.attributes.iter().map(|(name, value)| (*name, &**value))
    }

    /// The value of an attribute.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.attributes.iter().find(|attribute| attribute.0 == name).map(|attribute| &*attribute.1)
    }

    /// The value of an attribute that it must have.
    #[inline]
    pub fn required(&self, name: &str) -> Result<&'a str> {
        self.get(name).ok_or_else(|| self.lacks(name))
    }

    /// An attribute's value, which `parse` must accept as what is `expected`.
    #[inline]
    pub fn parsed<T>(&self, name: &str, expected: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<Option<T>> {
        self.get(name).map(|text| parse(text).ok_or_else(|| self.invalid(name, expected))).transpose()
    }

    /// A number.
    #[inline]
    pub fn number(&self, name: &str) -> Result<Option<f64>> {
        self.parsed(name, "a number", number)
    }

    /// A number in a range.
    #[inline]
    pub fn within(&self, name: &str, range: RangeInclusive<f64>) -> Result<Option<f64>> {
        match self.number(name)? {
            Some(value) if !range.contains(&value) => Err(self.invalid(
                name,
                &match range.into_inner() {
                    (least, LARGEST) => format!("at least {least}"),
                    (least, most) => format!("from {least} to {most}"),
                },
            )),
            value => Ok(value),
        }
    }

    /// A whole number that is not negative.
    #[inline]
    pub fn count(&self, name: &str) -> Result<Option<usize>> {
        self.parsed(name, "a whole number", |text| text.parse::<u32>().ok().map(|count| count as usize))
    }

    /// A time or duration, in seconds.
    #[inline]
    pub fn time(&self, name: &str) -> Result<Option<f64>> {
        self.parsed(name, "seconds or hours:minutes:seconds", time)
    }

    /// A truth value.
    #[inline]
    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.parsed(name, "`true` or `false`", flag)
    }

    /// Refuses each of these attributes, unless it has the default value beside it.
    pub fn refuse(&self, unmodelled: &[(&str, &str)]) -> Result<()> {
        let changed = |&(name, value): &(&str, &str)| {
            unmodelled.iter().any(|&(other, default)| other == name && !same(value, default))
        };
        self.attributes().find(changed).map_or(Ok(()), |(name, _)| Err(self.unmodelled_attribute(name)))
    }

    /// Where it is.
    pub fn spot(&self) -> Spot {
        Spot { file: self.file.clone(), offset: self.offset }
    }

    /// The error for an attribute that is missing.
    #[cold]
    pub fn lacks(&self, name: &str) -> Error {
        Error::new(format!("{self} needs `{name}`"))
    }

    /// The error for an attribute that is not as `expected`.
    #[cold]
    pub fn invalid(&self, name: &str, expected: &str) -> Error {
        Error::new(format!("`{}` of {self} must be {expected}", self.quote(name)))
    }

    /// The error for an id that is taken.
    #[cold]
    pub fn repeated(&self) -> Error {
        Error::new(format!("{self} is defined twice"))
    }

    /// The error for an element that would change the result.
    #[cold]
    pub fn unmodelled(&self) -> Error {
        unmodelled(self)
    }

    /// The error for an attribute that would change the result.
    #[cold]
    pub fn unmodelled_attribute(&self, name: &str) -> Error {
        unmodelled(format!("`{}` of {self}", self.quote(name)))
    }

    fn quote(&self, name: &str) -> String {
        let value = self.get(name).unwrap_or_default();
        let shown = &value[..value.floor_char_boundary(60)];
        format!("{name}=\"{shown}{}\"", if shown.len() < value.len() { "..." } else { "" })
    }
}

impl Display for Tag<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match ["id", "key"].into_iter().find(|name| self.get(name).is_some()) {
            Some(name) => write!(out, "`<{} {}>`", self.name, self.quote(name)),
            None => write!(out, "`<{}>`", self.name),
        }
    }
}

/// The error for something that would change the result.
pub fn unmodelled(what: impl Display) -> Error {
    Error::new(format!("{what} would change the result, and is not modelled")).help("remove it to run without it")
}

/// Whether two spellings mean one value.
pub fn same(a: &str, b: &str) -> bool {
    a == b || time(a).is_some_and(|a| Some(a) == time(b)) || flag(a).is_some_and(|a| Some(a) == flag(b))
}

/// A finite number.
#[inline]
pub fn number(text: &str) -> Option<f64> {
    text.trim_ascii().parse::<f64>().ok().filter(|number| number.abs() <= LARGEST)
}

/// The seconds in `90.5`, `0:01:30.5` or, with days, `1:0:01:30.5`. Beyond [`MAX_TIME`] is as good as never.
#[inline]
pub fn time(text: &str) -> Option<f64> {
    if let Ok(seconds) = text.trim_ascii().parse::<f64>() {
        return seconds.is_finite().then(|| seconds.clamp(-MAX_TIME, MAX_TIME));
    }
    let (sign, text) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let parts = text.rsplit(':').zip([1.0, 60.0, 3600.0, 86400.0]).map(|(part, unit)| Some(number(part)? * unit));
    let seconds = parts.sum::<Option<f64>>().filter(|_| matches!(text.split(':').count(), 3 | 4))?;
    Some((sign * seconds).clamp(-MAX_TIME, MAX_TIME))
}

/// A truth value, in any of SUMO's spellings.
pub fn flag(text: &str) -> Option<bool> {
    let among = |words: [&str; 6]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if among(["0", "false", "no", "off", "-", "f"]) {
        return Some(false);
    }
    among(["1", "true", "yes", "on", "x", "t"]).then_some(true)
}
