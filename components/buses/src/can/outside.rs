//! A real bus beyond an adapter, whose frames are recorded as they come; or that recording, played again.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Build, Error, Io, Playback, Recorder, Result, Sealed, Time};

use super::CanBusConfig;
use crate::frame::Frame;
use crate::slcan::{Adapter, decode, encode};

const SOURCE: &str = "can-bus";
/// A recording's one kind of entry: a frame as a line of SLCAN.
const FRAME: u8 = 1;

pub(super) enum Outside {
    /// The port is opened at its first use, so that neither `check` nor a checkpoint needs it.
    Live {
        port: String,
        bitrate: f64,
        adapter: Option<Adapter>,
        recorder: Recorder,
    },
    Recorded(Playback),
}

/// What a checkpoint keeps: the recording's sealed parts, or how far it has been played.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Progress(Sealed, Option<u64>);

impl Outside {
    pub fn new(config: &CanBusConfig, build: &Build) -> Result<Option<Self>> {
        if let Some(file) = config.recording() {
            let playback = Playback::open(file.path(), SOURCE).map_err(|error| error.in_setting("replay"))?;
            return Ok(Some(Self::Recorded(playback)));
        }
        let bitrate = config.bitrate(config.database()?);
        Ok(config.adapter.clone().map(|port| Self::Live {
            port,
            bitrate,
            adapter: None,
            recorder: Recorder::new(build, SOURCE),
        }))
    }

    pub fn open(&mut self, Progress(sealed, position): Progress) -> Result<()> {
        match self {
            Self::Live { recorder, .. } => recorder.open(sealed),
            Self::Recorded(playback) => position.map_or(Ok(()), |position| playback.seek(position)),
        }
    }

    pub fn seal(&mut self) -> Result<Progress> {
        match self {
            Self::Live { recorder, .. } => Ok(Progress(recorder.seal()?, None)),
            Self::Recorded(playback) => Ok(Progress(Sealed::default(), Some(playback.position()))),
        }
    }

    pub fn send(&mut self, frame: &Frame) {
        if let Self::Live { adapter: Some(adapter), .. } = self {
            adapter.send(frame);
        }
    }

    /// Writes what is to be sent, and gives the frames that have come.
    pub fn exchange(&mut self, io: &mut Io) -> Result<Vec<Frame>> {
        match self {
            Self::Live { port, bitrate, adapter, recorder } => {
                if adapter.is_none() {
                    *adapter = Some(Adapter::open(port, *bitrate).map_err(|error| error.in_setting("adapter"))?);
                }
                let frames = adapter.as_mut().map(Adapter::exchange).unwrap_or_default();
                frames.iter().try_for_each(|frame| recorder.record(io.now(), FRAME, &[encode(frame).as_bytes()]))?;
                recorder.flush().map(|()| frames)
            }
            Self::Recorded(playback) => {
                let mut frames = Vec::new();
                while let Some((_, line)) = playback.next_due(io)? {
                    let frame = str::from_utf8(&line).ok().and_then(decode);
                    frames.push(frame.ok_or_else(|| Error::new("the recording has a damaged frame"))?);
                }
                Ok(frames)
            }
        }
    }

    pub fn faults(&self) -> u64 {
        if let Self::Live { adapter: Some(adapter), .. } = self { adapter.faults() } else { 0 }
    }

    pub fn close(&mut self, now: Time) -> Result<()> {
        let Self::Live { adapter, recorder, .. } = self else { return Ok(()) };
        adapter.iter_mut().for_each(Adapter::close);
        recorder.close(now)
    }
}
