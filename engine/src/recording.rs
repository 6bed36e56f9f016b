//! Live input as it reached a component, so that the run can be replayed exactly.
//!
//! The file starts with the line `simbraid recording FORMAT TYPE`. Each entry is its time in nanoseconds (i64), its
//! kind (u8), its length (u32), all little-endian, and its bytes. Kind 0 marks the end of the run.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::{Attachment, Build, Error, Io, Result, Sealed, Time};

const MAGIC: &str = "simbraid recording";
const FORMAT: &str = "1";
const END: u8 = 0;
const HEAD: usize = 13;

/// Writes a component's live input into the result folder.
pub struct Recorder {
    file: Attachment,
    source: &'static str,
}

impl Recorder {
    /// The name of a component's recording, which its interface [attaches](crate::Interface::attaches).
    pub fn file_name(component: &str) -> String {
        format!("{component}.recording")
    }

    /// The recorder of a component whose type is `source`.
    pub fn new(build: &Build, source: &'static str) -> Self {
        Self { file: Attachment::new(build.results().join(Self::file_name(build.path()))), source }
    }

    /// Begins the file, or goes on after the parts that [`seal`](Self::seal) gave.
    pub fn open(&mut self, sealed: Sealed) -> Result<()> {
        let heading = if sealed.is_empty() { format!("{MAGIC} {FORMAT} {}\n", self.source) } else { String::new() };
        self.file.open(sealed)?;
        self.file.write(heading.as_bytes())
    }

    /// Adds an entry of these pieces. Its `kind` is the component's own, from 1.
    pub fn record(&mut self, time: Time, kind: u8, pieces: &[&[u8]]) -> Result<()> {
        let length = u32::try_from(pieces.iter().map(|piece| piece.len()).sum::<usize>()).map_err(Error::new)?;
        let head: [&[u8]; 3] = [&time.nanos().to_le_bytes(), &[kind], &length.to_le_bytes()];
        head.iter().chain(pieces).try_for_each(|piece| self.file.write(piece))
    }

    /// See [`Attachment::flush`].
    pub fn flush(&mut self) -> Result<()> {
        self.file.flush()
    }

    /// See [`Attachment::seal`].
    pub fn seal(&mut self) -> Result<Sealed> {
        self.file.seal()
    }

    /// Completes the file of a run that ended at `time`.
    pub fn close(&mut self, time: Time) -> Result<()> {
        self.record(time, END, &[])?;
        self.file.close()
    }
}

/// Reads what a [`Recorder`] wrote. A killed run's file is read up to its last whole entry.
pub struct Playback {
    path: PathBuf,
    file: BufReader<File>,
    size: u64,
    /// Where the next entry starts.
    position: u64,
    /// That entry's time, kind and length.
    next: Option<(Time, u8, u32)>,
}

impl Playback {
    /// Opens the recording of a component whose type is `source`.
    pub fn open(path: &Path, source: &str) -> Result<Self> {
        let open = || -> io::Result<_> {
            let (mut file, mut heading) = (BufReader::with_capacity(1 << 16, File::open(path)?), Vec::new());
            file.by_ref().take(80).read_until(b'\n', &mut heading)?;
            Ok((file.get_ref().metadata()?.len(), file, heading))
        };
        let (size, file, heading) = open().map_err(|error| Error::file(path, error))?;
        let text = String::from_utf8_lossy(&heading);
        let fault = match text.strip_prefix(MAGIC).and_then(|rest| rest.trim().split_once(' ')) {
            Some((FORMAT, found)) if found == source => None,
            Some((FORMAT, found)) => Some(format!("it is the recording of a `{found}`, not of a `{source}`")),
            Some((other, _)) => Some(format!("the recording has format {other}, and this Simbraid reads {FORMAT}")),
            None => Some("it is not the `.recording` file of a live run".into()),
        };
        fault.map_or(Ok(()), |fault| Err(Error::file(path, fault)))?;
        let mut playback = Self { path: path.into(), file, size, position: 0, next: None };
        playback.seek(heading.len() as u64)?;
        Ok(playback)
    }

    /// How far it has been read, for a checkpoint.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Goes on from a [position](Self::position).
    pub fn seek(&mut self, position: u64) -> Result<()> {
        self.position = position;
        let sought = self.file.seek(SeekFrom::Start(position));
        sought.and_then(|_| self.read_head()).map_err(|error| Error::file(&self.path, error))
    }

    fn read_head(&mut self) -> io::Result<()> {
        self.next = None;
        let Some(left) = self.size.checked_sub(self.position + HEAD as u64) else { return Ok(()) };
        let mut head = [0; HEAD];
        self.file.read_exact(&mut head)?;
        let [time @ .., kind, a, b, c, d] = head;
        let length = u32::from_le_bytes([a, b, c, d]);
        self.next = (u64::from(length) <= left).then_some((Time::from_nanos(i64::from_le_bytes(time)), kind, length));
        Ok(())
    }

    /// The kind and bytes of the next entry of this instant. It also makes the run end where the recorded one did.
    pub fn next_due(&mut self, io: &mut Io) -> Result<Option<(u8, Vec<u8>)>> {
        match self.next {
            None => io.end_run(io.now()),
            Some((time, END, _)) => io.end_run(time),
            Some((time, ..)) if time > io.now() => {}
            Some((time, ..)) if time < io.now() => {
                let error = Error::file(&self.path, format!("it has input at {time}, where this run has no step"));
                return Err(error.help("replay it with the `start` and `step` that it was recorded with"));
            }
            Some((_, kind, length)) => {
                let mut bytes = vec![0; length as usize];
                self.position += HEAD as u64 + u64::from(length);
                let read = self.file.read_exact(&mut bytes);
                read.and_then(|()| self.read_head()).map_err(|error| Error::file(&self.path, error))?;
                return Ok(Some((kind, bytes)));
            }
        }
        Ok(None)
    }
}
