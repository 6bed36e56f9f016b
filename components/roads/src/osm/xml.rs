//! Reads OpenStreetMap XML, as the API, Overpass, Osmosis and JOSM write it.

use std::borrow::Cow;
use std::path::Path;
use std::str::FromStr;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use rayon::prelude::*;
use simbraid_engine::{Error, Result};

use super::elements::{Kind, Member, UNITS_PER_DEGREE};
use super::extract::Extract;
use super::tags::Tags;

/// About this many bytes are one thread's task.
const PART_SIZE: usize = 256 << 10;

/// The node, way or relation that is being read.
#[derive(Default)]
struct Element {
    kind: Option<Kind>,
    id: i64,
    position: [f64; 2],
    nodes: Vec<i64>,
    members: Vec<Member>,
    /// The keys and values of its tags, end to end, and where each ends.
    text: String,
    ends: Vec<(usize, usize)>,
    /// The kind, id and version of the last one that had a version, even if it is deleted.
    last: Option<(Kind, i64, u64)>,
}

#[derive(Default)]
struct Parser {
    extract: Extract,
    element: Element,
    depth: usize,
    seen_root: bool,
}

pub(super) fn read(path: &Path, text: &str) -> Result<Extract> {
    // A cut inside a comment fails just as a damaged file does. Reading it whole tells which it was.
    read_in_parts(path, text).or_else(|_| read_part(path, text, [true; 2]))
}

fn read_in_parts(path: &Path, text: &str) -> Result<Extract> {
    let mut cuts = vec![0];
    while let Some(rest) = text.as_bytes().get(cuts[cuts.len() - 1] + PART_SIZE..)
        && let Some(at) =
            (0..rest.len()).find(|&at| rest[at..].starts_with(b"<node ") || rest[at..].starts_with(b"<way "))
    {
        cuts.push(text.len() - rest.len() + at);
    }
    cuts.push(text.len());
    let part = |cut: &[usize]| read_part(path, &text[cut[0]..cut[1]], [cut[0] == 0, cut[1] == text.len()]);
    let mut whole = Extract::default();
    for part in cuts.par_windows(2).map(part).collect::<Vec<_>>() {
        whole.append(part?);
    }
    Ok(whole)
}

/// Reads whole elements, and the file's opening and closing if this is its `first` or `last` part.
fn read_part(path: &Path, text: &str, [first, last]: [bool; 2]) -> Result<Extract> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_unmatched_ends = !first;
    let mut parser = Parser { depth: usize::from(!first), seen_root: !first, ..Parser::default() };
    let at = |offset: u64, error: Error| {
        let before = &text[..text.floor_char_boundary(offset as usize)];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        error.at(path, before.matches('\n').count() + 1, column)
    };
    loop {
        let offset = reader.buffer_position();
        let outcome = match reader.read_event() {
            // Overpass and the API end a file properly even when they have given up on it.
            Ok(Event::Start(tag)) if parser.depth == 1 && matches!(tag.name().0, "remark" | "error") => {
                let note = text[reader.buffer_position() as usize..].split('<').next().unwrap_or_default().trim();
                match tag.name().0 == "error" || note.starts_with("runtime error") {
                    true => Err(Error::new(format!("the server left the map incomplete: {note}"))
                        .help("download it again, or a smaller area")),
                    false => parser.open(&tag),
                }
            }
            Ok(Event::Start(tag)) => parser.open(&tag),
            Ok(Event::Empty(tag)) => parser.open(&tag).and_then(|()| parser.close()),
            Ok(Event::End(tag)) if parser.depth <= 1 && tag.name().0 != "osm" => {
                Err(Error::new("`</osm>` is expected here"))
            }
            Ok(Event::End(_)) => parser.close(),
            Ok(Event::Eof) if !parser.seen_root => return Err(not_osm(path)),
            Ok(Event::Eof) if parser.depth == usize::from(!last) => return Ok(parser.extract),
            Ok(Event::Eof) => {
                Err(Error::new("the file ends before `</osm>`").help("it is cut short: download it again"))
            }
            Ok(_) => Ok(()),
            Err(_) if !parser.seen_root => return Err(not_osm(path)),
            Err(error) => Err(Error::new(format!("the XML is cut short or damaged: {error}"))),
        };
        outcome.map_err(|error| at(offset, error))?;
    }
}

fn not_osm(path: &Path) -> Error {
    Error::file(path, "it is not an OpenStreetMap file")
        .help("a map is OSM XML, gzipped or not, OSM PBF, or TIGER/Line: `.RT1`, `.shp` or `.zip`")
}

impl Parser {
    fn open(&mut self, tag: &BytesStart) -> Result<()> {
        self.depth += 1;
        let element = &mut self.element;
        match (self.depth, tag.name().0) {
            (1, "osm") => self.seen_root = true,
            (1, other) => {
                let error = Error::new(format!("this is not an OpenStreetMap file: its root is `<{other}>`"));
                return Err(error.help("a map's root is `<osm>`"));
            }
            (2, "node") => element.begin(Kind::Node, tag)?,
            (2, "way") => element.begin(Kind::Way, tag)?,
            (2, "relation") => element.begin(Kind::Relation, tag)?,
            (3, "nd") if element.kind.is_some() => {
                let [node, latitude, longitude] = attributes(tag, ["ref", "lat", "lon"])?;
                let node = number(tag, "ref", node)?;
                element.nodes.push(node);
                // Overpass can put each node's position into the way.
                if latitude.is_some() {
                    self.extract.place_node(node, position(tag, latitude, longitude)?, Tags(&[]))?;
                }
            }
            (3, "member") if element.kind.is_some() => {
                let [kind, id, role] = attributes(tag, ["type", "ref", "role"])?;
                let kind = match kind.as_deref() {
                    Some("node") => Kind::Node,
                    Some("way") => Kind::Way,
                    _ => Kind::Relation,
                };
                element.members.push(Member {
                    kind,
                    id: number(tag, "ref", id)?,
                    role: role.unwrap_or_default().into(),
                });
            }
            (3, "tag") if element.kind.is_some() => {
                let [key, value] = attributes(tag, ["k", "v"])?;
                element.text.push_str(&key.unwrap_or_default());
                let key_end = element.text.len();
                element.text.push_str(&value.unwrap_or_default());
                element.ends.push((key_end, element.text.len()));
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.depth = self.depth.saturating_sub(1);
        let Some(kind) = self.element.kind.take_if(|_| self.depth == 1) else { return Ok(()) };
        let Element { id, position, nodes, members, text, ends, .. } = &mut self.element;
        let mut start = 0;
        let pair = |&(key_end, end): &(usize, usize)| {
            (&text[std::mem::replace(&mut start, end)..key_end], &text[key_end..end])
        };
        let tags: Vec<_> = ends.iter().map(pair).collect();
        match kind {
            Kind::Node => self.extract.add_node(*id, *position, Tags(&tags))?,
            Kind::Way => self.extract.add_way(*id, nodes.iter().copied(), Tags(&tags)),
            Kind::Relation => self.extract.add_relation(*id, members.drain(..), Tags(&tags)),
        }
        Ok(())
    }
}

impl Element {
    fn begin(&mut self, kind: Kind, tag: &BytesStart) -> Result<()> {
        let [id, latitude, longitude, action, visible, version] =
            attributes(tag, ["id", "lat", "lon", "action", "visible", "version"])?;
        let id = number(tag, "id", id);
        if let (&Ok(id), Some(Ok(version))) = (&id, version.map(|version| version.parse()))
            && self.last.replace((kind, id, version)).is_some_and(|it| (it.0, it.1) == (kind, id) && it.2 != version)
        {
            let error = Error::new(format!("there are several versions of {} {id}", tag.name().0));
            return Err(error.help("use a plain extract, without history"));
        }
        // Editors keep what the user deleted in the file, marked so.
        if action.as_deref() == Some("delete") || visible.as_deref() == Some("false") {
            return Ok(());
        }
        self.id = id?;
        if let Kind::Node = kind {
            self.position = position(tag, latitude, longitude)?;
        }
        self.kind = Some(kind);
        self.nodes.clear();
        self.members.clear();
        self.text.clear();
        self.ends.clear();
        Ok(())
    }
}

type Attribute<'a> = Option<Cow<'a, str>>;

fn attributes<'a, const N: usize>(tag: &'a BytesStart, names: [&str; N]) -> Result<[Attribute<'a>; N]> {
    let mut values = [const { None }; N];
    for attribute in tag.attributes().with_checks(false) {
        let attribute = attribute.map_err(Error::new)?;
        if let Some(index) = names.iter().position(|&name| name == attribute.key.0) {
            values[index] = Some(attribute.normalized_value(XmlVersion::Implicit1_0).map_err(Error::new)?);
        }
    }
    Ok(values)
}

fn number<T: FromStr>(tag: &BytesStart, name: &str, value: Attribute) -> Result<T> {
    let element = tag.name().0;
    let value = value.ok_or_else(|| Error::new(format!("`<{element}>` has no `{name}`")))?;
    let invalid = |_| Error::new(format!("the `{name}` of `<{element}>` is `{value}`, which is not a number"));
    value.trim().parse().map_err(invalid)
}

fn position(tag: &BytesStart, latitude: Attribute, longitude: Attribute) -> Result<[f64; 2]> {
    let degrees: [f64; 2] = [number(tag, "lat", latitude)?, number(tag, "lon", longitude)?];
    Ok(degrees.map(|degrees| degrees * UNITS_PER_DEGREE))
}
