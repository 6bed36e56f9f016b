//! An FMU in a process of its own, whose crash or hang is an error like any other.
//!
//! The child is this program, started with a socket as its standard input, so that whatever the FMU
//! prints does no harm. It is sent a `Setup`, and then makes each `Call` on a `Driver`.

use std::ffi::OsString;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::process::{Child, Command};
use std::sync::OnceLock;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use simbraid_engine::{Error, Result, Span, state};

use crate::driver::Driver;
use crate::protocol::{Call, Inputs, Outputs, Setup};

/// The hidden command with which a program is asked to [`host`] an FMU.
pub const HOST_COMMAND: &str = "host-fmu";

/// Starting a process and loading a library may take this long on a busy machine, whatever the `timeout`.
const LEAST_LOADING_TIME: Duration = Duration::from_secs(10);
/// More than this is not a message, but damage.
const MESSAGE_LIMIT: u64 = 1 << 32;

static HOST: OnceLock<Vec<OsString>> = OnceLock::new();

/// Names the program that hosts isolated FMUs, and its first arguments. Until then it is the `simbraid` on the `PATH`.
pub fn set_host(program: Vec<OsString>) {
    drop(HOST.set(program));
}

/// An error's message and advice.
type Outcome = Result<(), (String, Option<String>)>;

fn outcome(result: Result<()>) -> Outcome {
    result.map_err(|error| (error.message().into(), error.advice().map(Into::into)))
}

fn result(outcome: Outcome) -> Result<()> {
    outcome.map_err(|(message, advice)| advice.into_iter().fold(Error::new(message), Error::help))
}

struct Channel(BufReader<UnixStream>);

impl Channel {
    fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let bytes = state::encode(message).map_err(io::Error::other)?;
        self.0.get_mut().write_all(&[&(bytes.len() as u64).to_le_bytes(), &bytes[..]].concat())
    }

    fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let (mut size, mut bytes) = ([0; 8], Vec::new());
        self.0.read_exact(&mut size)?;
        self.0.by_ref().take(u64::from_le_bytes(size).min(MESSAGE_LIMIT)).read_to_end(&mut bytes)?;
        state::decode(&bytes).map_err(io::Error::other)
    }
}

/// The parent's side.
pub(crate) struct Isolated {
    child: Child,
    channel: Channel,
    timeout: Span,
    is_lost: bool,
}

impl Isolated {
    pub fn new(setup: &Setup, timeout: Span) -> Result<Self> {
        let (program, first) = HOST
            .get()
            .and_then(|host| host.split_first())
            .map_or(("simbraid".as_ref(), &[][..]), |(program, first)| (program.as_os_str(), first));
        let unstarted = |error| Error::new(format!("`{}` cannot be started to host it: {error}", program.display()));
        let (ours, theirs) = UnixStream::pair().map_err(unstarted)?;
        // In a group of its own it misses Ctrl-C, and is ended in good order instead.
        let child =
            Command::new(program).args(first).arg(HOST_COMMAND).stdin(OwnedFd::from(theirs)).process_group(0).spawn();
        let channel = Channel(BufReader::new(ours));
        let mut isolated = Self { child: child.map_err(unstarted)?, channel, timeout, is_lost: false };
        let patience = Duration::from_nanos(timeout.nanos() as u64);
        isolated.channel.0.get_ref().set_read_timeout(Some(patience.max(LEAST_LOADING_TIME))).map_err(unstarted)?;
        result(isolated.ask(setup)?)?;
        isolated.channel.0.get_ref().set_read_timeout(Some(patience)).map_err(unstarted)?;
        Ok(isolated)
    }

    pub fn call(&mut self, call: Call, inputs: &Inputs, outputs: &mut Outputs) -> Result<()> {
        if self.is_lost {
            return Ok(());
        }
        let outcome;
        (outcome, *outputs) = self.ask(&(call, inputs))?;
        result(outcome)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T> {
        self.channel.send(request).and_then(|()| self.channel.receive()).map_err(|error| self.lost(&error))
    }

    fn lost(&mut self, cause: &io::Error) -> Error {
        self.is_lost = true;
        // One that is on its way out keeps the status that it has.
        drop(self.child.kill());
        let status = self.child.wait().ok();
        if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
            return Error::new(format!("the FMU hangs: it has not answered for {}", self.timeout))
                .help("if it is only slow, raise its `timeout`");
        }
        let signal = status.and_then(|status| status.signal()).and_then(signal_hook::low_level::signal_name);
        Error::new(match (signal, status.and_then(|status| status.code())) {
            (Some(signal), _) => format!("the FMU crashed with {signal}"),
            (None, Some(code)) => format!("the FMU ended its process with status {code}"),
            (None, None) => format!("the FMU's process is lost: {cause}"),
        })
    }
}

impl Drop for Isolated {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

/// The child's side: serves one FMU on standard input, until the parent hangs up or is gone.
pub fn host() -> io::Result<()> {
    const WATCH_EVERY: Duration = Duration::from_millis(500);
    let parent = parent_id();
    std::thread::spawn(move || {
        while parent_id() == parent {
            std::thread::sleep(WATCH_EVERY);
        }
        signal_hook::low_level::exit(1);
    });
    let mut channel = Channel(BufReader::new(io::stdin().as_fd().try_clone_to_owned()?.into()));
    let driver = Driver::new(channel.receive()?);
    channel.send(&outcome(driver.as_ref().map(drop).map_err(Clone::clone)))?;
    let (Ok(mut driver), mut outputs) = (driver, Outputs::default()) else { return Ok(()) };
    loop {
        let (call, inputs): (Call, Inputs) = channel.receive()?;
        let is_last = matches!(call, Call::End);
        let result = driver.call(call, &inputs, &mut outputs);
        if is_last {
            crate::binding::flush_output();
        }
        channel.send(&(outcome(result), &outputs))?;
        outputs.messages.clear();
        outputs.saved.clear();
    }
}
