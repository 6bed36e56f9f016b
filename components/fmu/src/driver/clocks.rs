//! FMI 3's clocks: when they tick, and the variables that can be touched only then.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Result};

use super::Session;
use crate::description::Interval;
use crate::protocol::{ClockSlot, Outputs, SAME_TIME};

/// When a clock that goes by time ticks next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Schedule {
    pub next: Option<f64>,
    /// Of a periodic clock: its origin and interval, and the number of the next tick. Ticks are never summed.
    period: Option<(f64, f64, u64)>,
}

impl Schedule {
    fn periodic(origin: f64, interval: f64, tick: u64) -> Result<Self> {
        if interval.is_nan() || interval < SAME_TIME {
            return Err(Error::new(format!("it has a periodic clock with an interval of {interval} s")));
        }
        Ok(Self { next: Some(origin + tick as f64 * interval), period: Some((origin, interval, tick)) })
    }

    fn once(next: Option<f64>) -> Self {
        Self { next, period: None }
    }

    /// A period counts from the clock's last tick, and does not move its first. One that is already over ends `now`.
    fn retuned((origin, old, tick): (f64, f64, u64), new: f64, now: f64) -> Result<Self> {
        match tick.checked_sub(1).map(|last| origin + last as f64 * old) {
            None => Self::periodic(origin, new, 0),
            Some(last) if last + new < now => Self::periodic(now, new, 0),
            Some(last) => Self::periodic(last, new, 1),
        }
    }
}

impl Session {
    /// Settles each clock's first tick, in Initialization Mode.
    pub(super) fn plan_clocks(&mut self) -> Result<()> {
        let (instance, start) = (&self.instance, self.progress.time);
        let plan = |&ClockSlot { reference, ticking, .. }: &ClockSlot| {
            let asked = || Ok::<_, Error>(instance.interval(reference)?.map(|(interval, _)| interval));
            match (ticking.variability, ticking.interval) {
                (Interval::Triggered, _) => Ok(Schedule::default()),
                (Interval::Changing | Interval::Countdown, _) => Ok(Schedule::once(asked()?.map(|wait| start + wait))),
                (Interval::Constant, Some(interval)) => Schedule::periodic(start + ticking.shift, interval, 0),
                (_, Some(interval)) => {
                    instance.set_interval(reference, interval)?;
                    Schedule::periodic(start + ticking.shift, interval, 0)
                }
                (_, None) => Schedule::periodic(start + instance.shift(reference)?, asked()?.unwrap_or(0.0), 0),
            }
        };
        self.progress.clocks = self.setup.exchanged.clocks.iter().map(plan).collect::<Result<_>>()?;
        Ok(())
    }

    /// Activates the input clocks that are due, finds the FMU's own that tick, and exchanges the
    /// variables of both. Gives the references of them all. `spent` gathers those that have ticked by
    /// time in this Event Mode, which they may do only once.
    pub(super) fn tick_clocks(&mut self, spent: &mut Vec<usize>, outputs: &mut Outputs) -> Result<Vec<u32>> {
        let (setup, triggered) = (self.setup.clone(), std::mem::take(&mut self.progress.triggered));
        let (clocks, mut active, mut unasked) = (&setup.exchanged.clocks, Vec::new(), Vec::new());
        for (index, clock) in clocks.iter().enumerate() {
            if !clock.is_input {
                unasked.push(index);
                continue;
            } else if !spent.contains(&index) && self.pass_tick(index)? {
                spent.push(index);
            } else if !triggered.contains(&index) {
                continue;
            }
            self.instance.activate(clock.reference)?;
            active.push(clock.reference);
            outputs.ticks.push(index);
        }
        self.set_clocked(&active)?;
        let inputs = active.len();
        // A clock may itself be a clocked variable.
        while let Some(place) =
            unasked.iter().position(|&one| clocks[one].clocks.is_empty() || is_among(&clocks[one].clocks, &active))
        {
            let index = unasked.remove(place);
            if self.instance.is_active(clocks[index].reference)? {
                active.push(clocks[index].reference);
                outputs.ticks.push(index);
            }
        }
        self.set_clocked(&active[inputs..])?;
        for (index, slot) in setup.exchanged.other_outputs.iter().enumerate() {
            if is_among(&slot.clocks, &active) {
                outputs.others.push((index, self.instance.get(slot)?));
            }
        }
        Ok(active)
    }

    /// Sets the inputs that belong to these clocks.
    fn set_clocked(&self, active: &[u32]) -> Result<()> {
        for (index, value) in &self.progress.clocked {
            let slot = &self.setup.exchanged.other_inputs[*index];
            if is_among(&slot.clocks, active) {
                self.instance.set(slot, value)?;
            }
        }
        Ok(())
    }

    /// The numbers of the clocks whose time has come.
    pub(super) fn due_clocks(&self) -> impl Iterator<Item = usize> {
        (0..self.progress.clocks.len()).filter(|&index| self.is_due(self.progress.clocks[index].next))
    }

    /// Moves a clock's schedule on if its time has come, and says whether it has.
    fn pass_tick(&mut self, index: usize) -> Result<bool> {
        let is_due = self.is_due(self.progress.clocks[index].next);
        let schedule = &mut self.progress.clocks[index];
        match schedule.period {
            _ if !is_due => {}
            Some((origin, interval, tick)) => *schedule = Schedule::periodic(origin, interval, tick + 1)?,
            None => schedule.next = None,
        }
        Ok(is_due)
    }

    /// Asks for the intervals that the present event may have changed.
    pub(super) fn ask_intervals(&mut self, active: &[u32]) -> Result<()> {
        let now = self.progress.time;
        for (clock, schedule) in self.setup.exchanged.clocks.iter().zip(&mut self.progress.clocks) {
            let may_change = match clock.ticking.variability {
                Interval::Countdown => true,
                Interval::Changing => active.contains(&clock.reference),
                Interval::Tunable => clock.ticking.interval.is_none(),
                _ => false,
            };
            let answer = if may_change { self.instance.interval(clock.reference)? } else { None };
            match (answer, schedule.period) {
                (Some((new, true)), Some(period)) if new != period.1 => {
                    *schedule = Schedule::retuned(period, new, now)?
                }
                (Some((wait, is_news)), None) if is_news || clock.ticking.variability == Interval::Changing => {
                    schedule.next = Some(now + wait);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn is_among(clocks: &[u32], active: &[u32]) -> bool {
    clocks.iter().any(|clock| active.contains(clock))
}
