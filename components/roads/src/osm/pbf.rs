//! Reads OpenStreetMap PBF, several blocks at a time.

use std::fs::File;
use std::io::{BufReader, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use osmpbf::{Blob, BlobDecode, BlobReader, Element, PrimitiveBlock, RelMemberType};
use rayon::prelude::*;
use simbraid_engine::{Error, Result};

use super::elements::{Kind, Member};
use super::extract::Extract;
use super::tags::Tags;

const BLOCKS_AT_ONCE: usize = 16;
/// Real files hold about one node for every eight bytes.
const MAX_NODES_PER_BYTE: u64 = 4;
/// Any file may hold this many nodes.
const MIN_ALLOWANCE: u64 = 1 << 20;
const UNDERSTOOD_FEATURES: [&str; 2] = ["OsmSchema-V0.6", "DenseNodes"];

pub(super) fn read(path: &Path, mut reader: BufReader<File>, size: u64) -> Result<Extract> {
    let damaged = |offset: u64, cause: &dyn std::fmt::Display| {
        Error::file(path, format!("the block at byte {offset} cannot be read: {cause}"))
            .help("the file is cut short or damaged: download it again")
    };
    let mut extract = Extract::default();
    let mut offset = 0;
    while offset < size {
        let mut blobs = Vec::new();
        while offset < size && blobs.len() < BLOCKS_AT_ONCE {
            let blob = BlobReader::new(&mut reader).next();
            let blob = blob.ok_or_else(|| damaged(offset, &"its header is incomplete"))?;
            blobs.push((offset, blob.map_err(|error| damaged(offset, &error))?));
            offset = reader.stream_position().map_err(|error| Error::file(path, error))?;
        }
        let parts: Vec<_> = blobs.par_iter().map(|(offset, blob)| (*offset, decode(blob))).collect();
        for (offset, part) in parts {
            extract.append(part.map_err(|error| match error.advice() {
                Some(_) => error.context(path.display()),
                None => damaged(offset, &error),
            })?);
        }
        if extract.counts.nodes as u64 > size.saturating_mul(MAX_NODES_PER_BYTE).max(MIN_ALLOWANCE) {
            let cause = format!("it unpacks to more than the limit of {MAX_NODES_PER_BYTE} nodes a byte");
            return Err(Error::file(path, cause));
        }
    }
    Ok(extract)
}

fn decode(blob: &Blob) -> Result<Extract> {
    match blob.decode().map_err(Error::new)? {
        // The library panics at a member of an unknown type.
        BlobDecode::OsmData(block) => catch_unwind(AssertUnwindSafe(|| read_block(&block)))
            .unwrap_or_else(|_| Err(Error::new("an element in it is invalid"))),
        BlobDecode::OsmHeader(header) => {
            let features = header.required_features();
            match features.iter().find(|feature| !UNDERSTOOD_FEATURES.contains(&feature.as_str())) {
                Some(feature) => Err(Error::new(format!("it needs the PBF feature `{feature}`"))
                    .help("use a plain extract, without history")),
                None => Ok(Extract::default()),
            }
        }
        BlobDecode::Unknown(_) => Ok(Extract::default()),
    }
}

fn read_block(block: &PrimitiveBlock) -> Result<Extract> {
    let units = |nanodegrees: [i64; 2]| nanodegrees.map(|nanodegrees| nanodegrees as f64 / 100.0);
    let mut extract = Extract::default();
    let mut tags = Vec::new();
    for element in block.elements() {
        tags.clear();
        match element {
            Element::DenseNode(node) => {
                tags.extend(node.tags());
                extract.add_node(node.id(), units([node.nano_lat(), node.nano_lon()]), Tags(&tags))?;
            }
            Element::Node(node) => {
                tags.extend(node.tags());
                extract.add_node(node.id(), units([node.nano_lat(), node.nano_lon()]), Tags(&tags))?;
            }
            Element::Way(way) => {
                tags.extend(way.tags());
                extract.add_way(way.id(), way.refs(), Tags(&tags));
            }
            Element::Relation(relation) => {
                tags.extend(relation.tags());
                let members = relation.members().map(|member| {
                    let kind = match member.member_type {
                        RelMemberType::Node => Kind::Node,
                        RelMemberType::Way => Kind::Way,
                        RelMemberType::Relation => Kind::Relation,
                    };
                    Member { kind, id: member.member_id, role: member.role().unwrap_or_default().into() }
                });
                extract.add_relation(relation.id(), members, Tags(&tags));
            }
        }
    }
    Ok(extract)
}
