//! FMI 3's clocks: when they tick, and the variables that can be touched only then.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Result};

use super::Session;
use crate::description::Interval;
use crate::protocol::{ClockSlot, Outputs, SAME_TIME, Slot};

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
    /// variables of both. Gives the references of them all.
    pub(super) fn tick_clocks(&mut self, outputs: &mut Outputs) -> Result<Vec<u32>> {
        let (setup, triggered) = (self.setup.clone(), std::mem::take(&mut self.progress.triggered));
        let mut active = Vec::new();
        for is_input in [true, false] {
            let first = active.len();
            for (index, clock) in setup.exchanged.clocks.iter().enumerate().filter(|(_, one)| one.is_input == is_input)
            {
                if is_input && (triggered.contains(&index) || self.pass_tick(index)?) {
                    self.instance.activate(clock.reference)?;
                } else if is_input || !self.instance.is_active(clock.reference)? {
                    continue;
                }
                active.push(clock.reference);
                outputs.ticks.push(index);
            }
            for (index, value) in &self.progress.clocked {
                let slot = &setup.exchanged.other_inputs[*index];
                if is_clocked_by(slot, &active[first..]) {
                    self.instance.set(slot, value)?;
                }
            }
        }
        for (index, slot) in setup.exchanged.other_outputs.iter().enumerate() {
            if is_clocked_by(slot, &active) {
                outputs.others.push((index, self.instance.get(slot)?));
            }
        }
        Ok(active)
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
                (Some((new, true)), Some((_, old, _))) if new != old => *schedule = Schedule::periodic(now, new, 1)?,
                (Some((wait, is_news)), None) if is_news || clock.ticking.variability == Interval::Changing => {
                    schedule.next = Some(now + wait);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn is_clocked_by(slot: &Slot, clocks: &[u32]) -> bool {
    slot.clocks.iter().any(|clock| clocks.contains(clock))
}
