//! Gates stand before the inputs at which what arrives is not simply what is read: those that timed
//! changes act on, and those at which a loop is torn.

use serde::{Deserialize, Serialize};

use super::agenda::Due;
use super::wires::{Held, Wires};
use crate::plan::changes::PlannedChange;
use crate::{Effect, Result, Time, Value};

/// A gate's state.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Gate {
    /// A signal's latest value from its source.
    pub offered: Value,
    /// The changes that are in force, the oldest first, each with the value that it holds the signal at.
    pub active: Vec<(u32, Option<Value>)>,
}

/// The beginnings and ends of the timed changes, in order: the time, whether it begins, and the change.
pub(super) fn timeline(changes: &[PlannedChange]) -> Vec<(Time, bool, u32)> {
    let numbered = || (0..).zip(changes);
    let ends = numbered().filter_map(|(number, change)| Some((change.until?, false, number)));
    let mut timeline: Vec<_> = numbered().map(|(number, change)| (change.at, true, number)).chain(ends).collect();
    timeline.sort();
    timeline
}

impl Wires {
    fn gate(&self, input: u32) -> Option<&Gate> {
        self.contents.gates.get(self.readers[input as usize].gate as usize)
    }

    /// What the changes in force at an input make of a signal's value.
    pub fn through_gate(&self, input: u32, value: Value) -> Value {
        let active = self.gate(input).into_iter().flat_map(|gate| &gate.active);
        active.fold(value, |value, (change, held)| match (held, &self.changes[*change as usize].effect) {
            (Some(held), _) => held.clone(),
            (None, Effect::Adjust(adjustment)) => adjustment.apply(value),
            (None, _) => value,
        })
    }

    /// The value that is waiting at a gate.
    pub fn gated(&self, input: u32) -> Value {
        self.through_gate(input, self.gate(input).map_or(Value::Float(f64::NAN), |gate| gate.offered.clone()))
    }

    /// Whether events and tables are kept from an input.
    pub fn is_cut(&self, input: u32) -> bool {
        self.gate(input).is_some_and(|gate| !gate.active.is_empty())
    }

    /// Takes a signal's value at an input, which may have a gate.
    pub fn offer(&mut self, input: u32, writer: u32, value: Value) {
        match self.contents.gates.get_mut(self.readers[input as usize].gate as usize) {
            Some(gate) => {
                gate.offered = value;
                self.pass_on(input, writer);
            }
            None => self.deliver_value(input, writer, value),
        }
    }

    fn pass_on(&mut self, input: u32, writer: u32) {
        match self.tears[self.readers[input as usize].gate as usize] {
            Some(solver) => self.reactions.insert(solver),
            None => self.deliver_value(input, writer, self.gated(input)),
        }
    }

    /// Begins and ends the timed changes that are due.
    pub fn apply_timeline(&mut self) -> Result<()> {
        while let Some(&(time, begins, change)) = self.timeline.get(self.contents.timeline_passed) {
            if time > self.now {
                self.agenda.push(time, Due::Timeline);
                break;
            }
            self.contents.timeline_passed += 1;
            self.switch(change, begins)?;
        }
        Ok(())
    }

    fn switch(&mut self, number: u32, begins: bool) -> Result<()> {
        let PlannedChange { input, until, effect, .. } = self.changes[number as usize].clone();
        let reader = self.readers[input as usize];
        let (gate, inlet) = (&mut self.contents.gates[reader.gate as usize], &mut self.contents.inlets[input as usize]);
        match (effect, &mut inlet.held) {
            _ if !begins => gate.active.retain(|(other, _)| *other != number),
            (Effect::Send(fields), Held::Events(inbox)) => {
                inbox.rows.push(fields.into_iter().map(|(_, value)| value))?;
                inbox.origins.push((self.now, u32::MAX));
                self.notify(input, reader.node, true);
                return Ok(());
            }
            // Nothing is overridden here, so it is just the input's new value.
            (Effect::Set(value), _) if until.is_none() && !reader.connected => {
                gate.active.clear();
                gate.offered = value;
            }
            (Effect::Set(value), _) => {
                gate.active.retain(|_| until.is_some());
                gate.active.push((number, Some(value)));
            }
            (Effect::Cut, Held::Signal(value)) => gate.active.push((number, Some(value.clone()))),
            _ => gate.active.push((number, None)),
        }
        if let Held::Signal(_) = inlet.held {
            // A jump is not a slope to extrapolate along.
            (inlet.before, inlet.arrived) = (None, Time::NEVER);
            self.pass_on(input, reader.node);
        }
        Ok(())
    }
}
