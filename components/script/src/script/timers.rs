//! Named timers, once or repeating, for all instances of a script.

use std::collections::BTreeMap;

use rhai::Dynamic;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Period, Result, Span, Text, Time, Timers};

use crate::host::convert::{number, type_name};

/// The function that a script called.
#[derive(Clone, Copy)]
pub(super) enum Setting {
    After,
    At,
    Every,
    Cancel,
}

/// A timer can be set at any time, so the limit on the steps of a run cannot see it.
pub(super) const SHORTEST_PERIOD: Span = Span::from_nanos(1_000);

/// Each firing is counted from the origin, so that a timer at 60 Hz does not drift.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Repeat {
    origin: Time,
    period: Period,
    tick: u64,
}

impl Repeat {
    fn due(self) -> Time {
        self.origin + self.period.tick(self.tick)
    }
}

/// The timers that one actor has set.
pub(super) type Pending = BTreeMap<Text, Option<Repeat>>;

pub(super) struct Request {
    pub name: Text,
    /// `None` cancels.
    due: Option<Time>,
    repeat: Option<Repeat>,
}

/// Seconds, or a text such as `100ms`.
fn span(given: &Dynamic) -> Result<Span> {
    let span = match (number(given), given.as_immutable_string_ref()) {
        (Some(seconds), _) if seconds < 0.0 => return Err(Error::new(format!("a delay of {seconds:?} s is negative"))),
        (Some(seconds), _) => Span::from_seconds(seconds),
        (None, Ok(text)) => text.parse(),
        _ => Err(Error::new(format!("a time is seconds or a text such as \"100ms\", not {}", type_name(given)))),
    };
    span.map_err(|error| error.context("the timer"))
}

impl Request {
    pub fn new(setting: Setting, arguments: &[Dynamic], now: Time) -> Result<Self> {
        let name = arguments[0].as_immutable_string_ref().map(|name| Text::from(name.as_str()));
        let name = name.map_err(|_| Error::new("a timer's name comes first, as in `after(\"retry\", 0.5)`"))?;
        let (due, repeat) = match setting {
            Setting::Cancel => (None, None),
            Setting::After => (Some(now + span(&arguments[1])?), None),
            Setting::At => match number(&arguments[1]) {
                Some(seconds) => (Some(Time::from_seconds(seconds)?), None),
                None => (Some(arguments[1].to_string().parse()?), None),
            },
            Setting::Every => {
                let period: Period = match arguments[1].as_immutable_string_ref() {
                    Ok(text) => text.parse()?,
                    Err(_) => span(&arguments[1])?.to_string().parse()?,
                };
                if period.tick(1) < SHORTEST_PERIOD {
                    return Err(Error::new(format!(
                        "a timer repeats every {SHORTEST_PERIOD} at most, not every {period}"
                    )));
                }
                let repeat = match arguments.get(2) {
                    Some(first) => Repeat { origin: now + span(first)?, period, tick: 0 },
                    None => Repeat { origin: now, period, tick: 1 },
                };
                (Some(repeat.due()), Some(repeat))
            }
        };
        match due {
            Some(due) if due < now => Err(Error::new(format!("the timer `{name}` is set for {due}, which has passed"))),
            _ => Ok(Self { name, due, repeat }),
        }
    }
}

/// The timers of all actors, which are known by their slots.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Schedule {
    queue: Timers<(usize, Text)>,
    one_shots: usize,
    /// How many were set for the very instant in which they were set, since this was last cleared.
    #[serde(skip)]
    pub immediate: usize,
    /// How many were set for a moment later, each within such a moment of the last, and when that was.
    pub hasty: (usize, Time),
}

impl Schedule {
    pub fn apply(&mut self, Request { name, due, repeat }: Request, slot: usize, pending: &mut Pending, now: Time) {
        let key = (slot, name);
        let earlier = match due {
            Some(due) => {
                self.one_shots += usize::from(repeat.is_none());
                self.immediate += usize::from(due == now);
                if now < due && due - now < SHORTEST_PERIOD {
                    let (count, last) = self.hasty;
                    self.hasty = (if now - last < SHORTEST_PERIOD { count + 1 } else { 1 }, now);
                }
                self.queue.set(key.clone(), due);
                pending.insert(key.1, repeat)
            }
            None => {
                self.queue.cancel(&key);
                pending.remove(&key.1)
            }
        };
        self.one_shots -= usize::from(matches!(earlier, Some(None)));
    }

    pub fn cancel_all(&mut self, slot: usize, pending: &mut Pending) {
        for (name, repeat) in std::mem::take(pending) {
            self.one_shots -= usize::from(repeat.is_none());
            self.queue.cancel(&(slot, name));
        }
    }

    /// The slot and name of a timer that is due. Pass them on to [`fired`](Self::fired).
    pub fn pop(&mut self, now: Time) -> Option<(usize, Text)> {
        self.queue.pop(now)
    }

    pub fn fired(&mut self, slot: usize, name: &Text, pending: &mut Pending) {
        if let Some(Some(repeat)) = pending.get_mut(name) {
            repeat.tick += 1;
            self.queue.set((slot, name.clone()), repeat.due());
        } else if pending.remove(name).is_some() {
            self.one_shots -= 1;
        }
    }

    pub fn next(&self) -> Time {
        self.queue.next()
    }

    /// Repeating timers are like ticks: they do not keep a run going.
    pub fn has_work(&self) -> bool {
        self.one_shots > 0
    }
}
