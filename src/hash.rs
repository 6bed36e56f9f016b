//! The hashes by which inputs and checkpoints are recognised.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};
use simbraid_engine::{Error, Result};

use crate::Pipeline;

/// Files' hashes by their paths.
pub(crate) type Hashes = BTreeMap<String, String>;

pub(crate) fn hash_of(bytes: &[u8]) -> String {
    written(Sha256::new_with_prefix(bytes))
}

pub(crate) fn hash_of_file(path: &Path) -> Result<String> {
    let read = || -> io::Result<Sha256> {
        let (mut file, mut hash) = (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
        while let block @ [_, ..] = file.fill_buf()? {
            let len = block.len();
            hash.update(block);
            file.consume(len);
        }
        Ok(hash)
    };
    read().map(written).map_err(|error| Error::file(path, error))
}

/// Of every file that a run reads.
pub(crate) fn input_hashes(pipeline: &Pipeline) -> Result<Hashes> {
    pipeline.input_files().map(|path| Ok((path.display().to_string(), hash_of_file(path)?))).collect()
}

fn written(hash: Sha256) -> String {
    ["sha256:".into()].into_iter().chain(hash.finalize().iter().map(|byte| format!("{byte:02x}"))).collect()
}
