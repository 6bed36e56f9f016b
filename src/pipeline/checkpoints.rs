//! The `checkpoints` section: whether a run can save them when it is asked to.

use simbraid_engine::{Error, Plan};

use super::{Declarations, Pipeline};
use crate::Diagnostics;

/// The most regular checkpoints in one run.
const LIMIT: u64 = 100_000;

fn unsavable(plan: &Plan) -> Option<Error> {
    let (path, reason) =
        plan.every_component().into_iter().find_map(|one| Some((&one.path, one.interface.unsavable?)))?;
    Some(Error::new(format!("no checkpoint can be saved because of `{path}`: {reason}")))
}

impl Declarations {
    pub(super) fn check_checkpoints(&self, plan: &Plan, diagnostics: &mut Diagnostics) {
        let (settings, clock) = (&self.file.checkpoints, plan.clock());
        let Some(section) = self.root.node.get("checkpoints") else { return };
        let mut report = |key, error| diagnostics.push(section.get(key).unwrap_or(section).report(error));
        if let Some(error) = unsavable(plan).filter(|_| settings.every.is_some() || !settings.at.is_empty()) {
            report(if settings.every.is_some() { "every" } else { "at" }, error);
        }
        if settings.every.zip(clock.duration).is_some_and(|(every, duration)| every.last_tick(duration) > LIMIT) {
            report("every", Error::new(format!("that is more than the limit of {LIMIT} checkpoints in a run")));
        }
        if settings.at.iter().any(|&at| at <= clock.start) {
            report("at", Error::new(format!("a checkpoint comes after the run's start, which is at {}", clock.start)));
        }
    }
}

impl Pipeline {
    /// Why its state cannot be saved, if it cannot.
    pub(crate) fn unsavable(&self) -> Option<Error> {
        unsavable(&self.plan)
    }

    pub(super) fn idle_checkpoints(&self) -> impl Iterator<Item = String> {
        let late = self.settings().checkpoints.at.iter().filter(|&&at| at > self.plan.clock().end());
        late.map(|at| format!("the run ends before its checkpoint at {at}"))
    }
}
