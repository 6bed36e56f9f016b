//! The text of an XML file, gzipped or not, piece by piece.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Decoder, Encoding, UTF_8};
use flate2::bufread::MultiGzDecoder;
use simbraid_engine::{Error, Result};

use crate::unpack::LIMIT;

const PIECE: usize = 1 << 16;

pub(super) struct Source<'a> {
    path: &'a Path,
    reader: Box<dyn Read + Send>,
    decoder: Option<Decoder>,
    bytes: Vec<u8>,
    total: u64,
    limit: u64,
    ended: bool,
}

impl<'a> Source<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Self> {
        let unreadable = |error| Error::file(path, error);
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        let mut file = BufReader::with_capacity(PIECE, file);
        let (reader, limit): (Box<dyn Read + Send>, _) = match file.fill_buf().map_err(unreadable)? {
            [] => return Err(Error::file(path, "it is empty")),
            [0x1f, 0x8b, ..] => (Box::new(MultiGzDecoder::new(file)), LIMIT.allowance(size)),
            _ if size > LIMIT.most => return Err(LIMIT.exceeded(path, LIMIT.most)),
            _ => (Box::new(file), LIMIT.most),
        };
        Ok(Self { path, reader, decoder: None, bytes: vec![0; PIECE], total: 0, limit, ended: false })
    }

    fn piece(&mut self) -> Result<String> {
        let count = self.reader.read(&mut self.bytes).map_err(|error| {
            let cause = format!("it is cut short or damaged after {} bytes: {error}", self.total);
            Error::file(self.path, cause).help("download it again")
        })?;
        self.total += count as u64;
        if self.total > self.limit {
            return Err(LIMIT.exceeded(self.path, self.limit));
        }
        self.ended = count == 0;
        let bytes = &self.bytes[..count];
        // A byte-order mark overrides the declaration.
        let decoder = self.decoder.get_or_insert_with(|| declared_encoding(bytes).unwrap_or(UTF_8).new_decoder());
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(count).unwrap_or(0));
        if let (_, _, true) = decoder.decode_to_string(bytes, &mut text, self.ended) {
            let error = Error::file(self.path, format!("it is not valid {}", decoder.encoding().name()));
            return Err(error.help("save it as UTF-8, or name its `encoding` in `<?xml ...?>`"));
        }
        Ok(text)
    }
}

impl Iterator for Source<'_> {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.ended).then(|| self.piece().inspect_err(|_| self.ended = true))
    }
}

fn declared_encoding(start: &[u8]) -> Option<&'static Encoding> {
    let declaration = start.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let label = str::from_utf8(declaration).ok()?.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}

/// Pieces of text as one stream. It ends at the first error, which it keeps.
pub(super) struct Joined<I> {
    pieces: I,
    piece: String,
    used: usize,
    pub(super) failure: Option<Error>,
}

impl<I> Joined<I> {
    pub(super) fn new(pieces: I) -> Self {
        Self { pieces, piece: String::new(), used: 0, failure: None }
    }
}

impl<I: Iterator<Item = Result<String>>> Read for Joined<I> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl<I: Iterator<Item = Result<String>>> BufRead for Joined<I> {
    #[inline]
    fn fill_buf(&mut self) -> std::io::Result<&[u8]> {
        while self.used == self.piece.len() {
            match self.pieces.next() {
                Some(Ok(piece)) => (self.piece, self.used) = (piece, 0),
                Some(Err(error)) => self.failure = Some(error),
                None => break,
            }
        }
        Ok(&self.piece.as_bytes()[self.used..])
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.used += count;
    }
}

/// The line and column of a byte of a file's text. Only errors need them, so the file is read again.
pub(super) fn line_and_column(path: &Path, offset: u64) -> (usize, usize) {
    let (mut line, mut column, mut left) = (1, 1, offset as usize);
    for piece in Source::open(path).into_iter().flatten().flatten() {
        for character in piece[..piece.floor_char_boundary(left)].chars() {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        left = left.saturating_sub(piece.len());
        if left == 0 {
            break;
        }
    }
    (line, column)
}
