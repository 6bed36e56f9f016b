//! Serial ports, served by threads, so that no device can hold up the run. An unplugged one is opened again.
#![allow(missing_docs, reason = "only the other crates of Simbraid use it")]

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serial2::{CharSize, SerialPort, Settings, StopBits};
use simbraid_engine::{Describe, Error, Result};

/// How long a thread waits for its device, before it looks whether the run is over.
const NAP: Duration = Duration::from_millis(100);

/// How a serial line is set up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Line {
    /// Bits a second. NMEA 0183 has 4800, and many receivers 9600 or more.
    pub baud: u32,
    /// From 5 to 8.
    pub data_bits: u8,
    /// 1 or 2.
    pub stop_bits: u8,
    /// `none`, `odd` or `even`.
    pub parity: Parity,
}

/// A serial line's parity bit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Parity {
    None,
    Odd,
    Even,
}

impl Default for Line {
    fn default() -> Self {
        Self { baud: 4800, data_bits: 8, stop_bits: 1, parity: Parity::None }
    }
}

impl Line {
    pub fn check(self, describe: &mut Describe) {
        let rules = [
            ("baud", self.baud >= 50, "the baud rate is in bits a second, such as 4800"),
            ("data_bits", CharSize::try_from(self.data_bits).is_ok(), "there are 5 to 8 data bits"),
            ("stop_bits", StopBits::try_from(self.stop_bits).is_ok(), "there are 1 or 2 stop bits"),
        ];
        for (setting, _, rule) in rules.into_iter().filter(|rule| !rule.1) {
            describe.problem(&format!("serial.{setting}"), Error::new(rule));
        }
    }

    fn open(self, port: &str) -> io::Result<SerialPort> {
        let mut port = SerialPort::open(port, |mut settings: Settings| {
            settings.set_raw();
            settings.set_baud_rate(self.baud)?;
            settings.set_char_size(CharSize::try_from(self.data_bits).unwrap_or(CharSize::Bits8));
            settings.set_stop_bits(StopBits::try_from(self.stop_bits).unwrap_or(StopBits::One));
            settings.set_parity(match self.parity {
                Parity::None => serial2::Parity::None,
                Parity::Odd => serial2::Parity::Odd,
                Parity::Even => serial2::Parity::Even,
            });
            Ok(settings)
        })?;
        port.set_read_timeout(NAP)?;
        port.set_write_timeout(NAP)?;
        Ok(port)
    }

    fn open_first(self, port: &str) -> Result<SerialPort> {
        self.open(port).map_err(|cause| {
            let error = Error::new(format!("the serial port `{port}` cannot be opened: {cause}")).in_setting("port");
            match cause.kind() {
                ErrorKind::PermissionDenied => error.help("on Linux, join the group `dialout`"),
                ErrorKind::NotFound => error.help("plug the device in, or correct the name"),
                _ => error,
            }
        })
    }
}

/// A thread that is told to stop, and waited for, when this is dropped.
struct Worker(Arc<AtomicBool>, Option<JoinHandle<()>>);

impl Worker {
    fn spawn(work: impl FnOnce(&AtomicBool) + Send + 'static) -> Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let seen = stop.clone();
        Ok(Self(stop, Some(thread::Builder::new().spawn(move || work(&seen)).map_err(Error::new)?)))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
        self.1.take().map(JoinHandle::join);
    }
}

pub enum Heard {
    Bytes(Vec<u8>),
    Unplugged,
}

/// Reads a port.
pub struct Listener {
    // Dropped first, which frees a thread that waits for room.
    heard: Receiver<Heard>,
    _worker: Worker,
}

impl Listener {
    /// The pieces that may wait, of at most 4 KiB each. Beyond that the device's own buffer overflows.
    const BACKLOG: usize = 16_384;

    pub fn open(name: &str, line: Line) -> Result<Self> {
        let (name, mut port) = (name.to_owned(), Some(line.open_first(name)?));
        let (sender, heard) = sync_channel(Self::BACKLOG);
        let worker = Worker::spawn(move |stop| {
            let mut buffer = [0; 4096];
            while !stop.load(Relaxed) {
                match port.as_ref().map(|port| port.read(&mut buffer)) {
                    Some(Ok(length @ 1..)) => drop(sender.send(Heard::Bytes(buffer[..length].to_vec()))),
                    Some(Err(error)) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) => {}
                    Some(_) => {
                        port = None;
                        drop(sender.send(Heard::Unplugged));
                    }
                    None => {
                        thread::sleep(NAP);
                        port = line.open(&name).ok();
                    }
                }
            }
        })?;
        Ok(Self { heard, _worker: worker })
    }

    pub fn take(&self) -> Vec<Heard> {
        self.heard.try_iter().take(Self::BACKLOG).collect()
    }
}

/// Writes to a port, and drops what it cannot take.
pub struct Talker {
    // Dropped first, which ends the thread once it has written the rest.
    queue: SyncSender<Vec<u8>>,
    dropped: Arc<AtomicU64>,
    _worker: Worker,
}

impl Talker {
    pub fn open(name: &str, line: Line, dropped: Arc<AtomicU64>) -> Result<Self> {
        const BACKLOG: usize = 8;
        let (name, mut port) = (name.to_owned(), Some(line.open_first(name)?));
        let ((queue, queued), lost) = (sync_channel::<Vec<u8>>(BACKLOG), dropped.clone());
        let worker = Worker::spawn(move |_| {
            for bytes in queued {
                port = port.take().or_else(|| line.open(&name).ok());
                let written = port.as_ref().map_or(Err(ErrorKind::NotFound.into()), |port| port.write_all(&bytes));
                if let Err(error) = written {
                    lost.fetch_add(1, Relaxed);
                    port.take_if(|_| error.kind() != ErrorKind::TimedOut);
                }
            }
        })?;
        Ok(Self { queue, dropped, _worker: worker })
    }

    pub fn send(&self, bytes: &[u8]) {
        self.dropped.fetch_add(self.queue.try_send(bytes.to_vec()).is_err().into(), Relaxed);
    }
}
