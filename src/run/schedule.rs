//! When a run saves checkpoints, and which it keeps.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use simbraid_engine::{Error, Result, Span, Time};

use crate::Pipeline;
use crate::checkpoint::{self, CHECKPOINTS};
use crate::pipeline::format::CheckpointSettings;

pub(super) struct Schedule {
    settings: CheckpointSettings,
    start: Time,
    folder: PathBuf,
    /// The regular ones that are kept, the oldest first.
    regular: VecDeque<Time>,
}

impl Schedule {
    /// That of a run that begins at `reached`, in a folder that may have checkpoints up to then.
    pub fn new(pipeline: &Pipeline, results: &Path, reached: Time) -> Self {
        let (settings, start) = (pipeline.settings().checkpoints.clone(), pipeline.plan().clock().start);
        let mut schedule = Self { settings, start, folder: results.join(CHECKPOINTS), regular: VecDeque::new() };
        let earlier = checkpoint::all_in(results).into_iter().filter_map(|(time, _)| time);
        // The one that the run goes on from may be wanted again.
        schedule.regular = earlier.filter(|&time| time < reached && schedule.is_regular(time)).collect();
        schedule
    }

    /// The time of the first checkpoint after `time`.
    pub fn next(&self, time: Time) -> Option<Time> {
        let regular = self.settings.every.map(|every| self.start + every.tick(every.last_tick(time - self.start) + 1));
        self.settings.at.iter().copied().filter(|&at| at > time).chain(regular).min()
    }

    fn is_regular(&self, time: Time) -> bool {
        !self.settings.at.contains(&time) && self.next(time + Span::from_nanos(-1)) == Some(time)
    }

    pub fn path(&self, time: Time) -> PathBuf {
        self.folder.join(format!("{}s", time.seconds()))
    }

    /// Takes note of a checkpoint that is complete, and removes those that it makes surplus.
    pub fn note(&mut self, time: Time) -> Result<()> {
        self.regular.extend(self.is_regular(time).then_some(time));
        let surplus: Vec<Time> =
            self.regular.drain(..self.regular.len().saturating_sub(self.settings.keep.get())).collect();
        let mut paths = surplus.into_iter().map(|time| self.path(time));
        paths.try_for_each(|path| checkpoint::remove(&path).map_err(|error| Error::file(&path, error)))
    }
}
