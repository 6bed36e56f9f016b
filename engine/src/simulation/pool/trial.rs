//! Lets an instance run ahead of the clock on trial, through a time in which no input is expected.
//!
//! Many instances that take turns in short stretches do not fit the processor's cache, and most stretches bring
//! them no input. So an instance notes its state and runs on, and what it sends waits for the clock. If an input
//! does come for a time that it has passed, it is made anew from that state. No result depends on any of this.

use super::mail::Mail;
use super::resident::{Mould, Resident, Stretch};
use crate::simulation::checkpoint::Saved;
use crate::simulation::{Failure, Simulation};
use crate::{Span, Time};

/// How long a new instance waits, so as to learn how often its inputs come.
const LEARNING: Span = Span::from_nanos(200_000_000);

/// How long one waits after a trial that was in vain. Making it anew costs a fraction of running it for that long.
const WARINESS: Span = Span::from_nanos(2_000_000_000);

/// Ticks are rounded, so an input that comes regularly may be this early.
const JITTER: Span = Span::from_nanos(1_000);

/// Noting a state of this many bytes takes about a quarter of the time of a component's step.
const BYTES_WORTH_A_STEP: u64 = 100;

pub(super) struct Trial {
    /// The state before it.
    start: Saved,
    /// Its first instant, if it ended in a failure. That is reported when it happens again in earnest.
    pub failed_from: Option<Time>,
}

/// When an instance's inputs are expected.
pub(super) struct Forecast {
    /// For each port: when it last had mail, and when it will again if that comes regularly.
    ports: Vec<(Time, Time)>,
    waits_until: Time,
}

impl Forecast {
    pub fn new(inbox: &Mail, born: Time) -> Self {
        Self { ports: vec![(Time::NEVER, Time::NEVER); inbox.rows.len()], waits_until: born + LEARNING }
    }

    pub fn note(&mut self, inbox: &Mail, through: Time) {
        for &(time, port, _) in inbox.items.iter().take_while(|item| item.0 <= through) {
            let (last, next) = &mut self.ports[port];
            if *last < time {
                *next = time + (time - *last) + Span::from_nanos(-JITTER.nanos());
            }
            *last = time;
        }
    }

    /// The last time before an input is expected. One that is overdue is expected no more.
    fn quiet_until(&self, now: Time) -> Time {
        let expected = self.ports.iter().map(|port| port.1).filter(|&next| next + JITTER > now);
        if now < self.waits_until { now } else { expected.min().unwrap_or(Time::NEVER) }
    }
}

impl Resident {
    /// Runs on beyond a stretch that it has been through, if that is likely to pay.
    pub(super) fn try_ahead(&mut self, mould: &Mould, stretch: Stretch) {
        let horizon = stretch.horizon.min(self.forecast.quiet_until(stretch.through));
        let is_idle = self.inbox.items.is_empty() && self.leaves == Time::NEVER;
        let Some(simulation) = &mut self.simulation else { return };
        let first = simulation.wires.agenda.next();
        if !is_idle || first > horizon || horizon - first < mould.shortest_trial {
            return;
        }
        let Ok(start) = simulation.catching(Simulation::state) else {
            self.forecast.waits_until = stretch.through + WARINESS;
            return;
        };
        let (steps, ahead) = (simulation.steps(), Stretch { through: horizon, ..stretch });
        let outcome =
            simulation.catching(|simulation| simulation.live(&mut self.inbox, Time::NEVER, &mut false, ahead));
        if (simulation.steps() - steps) * BYTES_WORTH_A_STEP < start.size() as u64 {
            self.forecast.waits_until = horizon + WARINESS;
        }
        self.trial = Some(Box::new(Trial { start, failed_from: outcome.is_err().then_some(first) }));
    }

    /// Ends a trial that the clock has overtaken or that was in vain, and says whether none is left.
    pub(super) fn judge_trial(&mut self, mould: &Mould, stretch: Stretch) -> Result<bool, Failure> {
        let (Some(trial), Some(simulation)) = (&self.trial, &self.simulation) else { return Ok(true) };
        let unforeseen = self.inbox.first_time().min(self.leaves).min(stretch.end);
        if trial.failed_from.is_some() || unforeseen <= simulation.now() {
            self.forecast.waits_until = stretch.through + WARINESS;
            self.take_back(mould, stretch)?;
        } else if simulation.now() <= stretch.through {
            self.trial = None;
        }
        Ok(self.trial.is_none())
    }

    /// Ends a trial, with the instance no further than the time up to which its inputs are certain.
    pub(super) fn take_back(&mut self, mould: &Mould, stretch: Stretch) -> Result<(), Failure> {
        let is_ahead = self.simulation.as_ref().is_some_and(|simulation| simulation.now() > stretch.certain);
        let Some(trial) = self.trial.take().filter(|trial| is_ahead || trial.failed_from.is_some()) else {
            return Ok(());
        };
        let simulation = self.simulation.insert(mould.cast(&self.id, self.born)?);
        let places: Vec<u32> = (0..simulation.wires.readers.len() as u32).collect();
        let again = Stretch { through: stretch.certain, stays_open: false, ..stretch };
        simulation.catching(|simulation| {
            simulation.take_up(trial.start, &places)?;
            simulation.live(&mut Mail::default(), Time::NEVER, &mut false, again)
        })?;
        // That much has been published.
        simulation.wires.outbox.drop_through(stretch.certain);
        Ok(())
    }
}

impl Simulation {
    fn steps(&self) -> u64 {
        self.wires.contents.work.iter().map(|work| work.steps).sum()
    }
}
