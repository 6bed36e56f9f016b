//! An ECU's power state, when it needs its buses, and how it joins their sleep.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Io, Result, Span, Text, Time};

use super::{CONTROL, Coordination, Ecu};
use crate::ls_bus::Indication;
use crate::nm::{ASLEEP, is_going_to_sleep};

const COMMANDS: [&str; 7] = ["on", "off", "request", "release", "pull", "let-go", "recover"];
/// The places of `wake` and `sleep` among the application's ports.
const WAKE: usize = 3;
const SLEEP: usize = 4;

/// What it knows of its node on one bus.
#[derive(Clone, Serialize, Deserialize)]
struct View {
    nm: Text,
    /// On FlexRay, whether it is not yet or no longer active.
    is_bus_off: bool,
    is_needed_by_others: bool,
    is_requested: bool,
}

impl Default for View {
    fn default() -> Self {
        Self { nm: ASLEEP.into(), is_bus_off: false, is_needed_by_others: false, is_requested: false }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Power {
    is_on: bool,
    /// Whether its application needs the buses.
    is_requested: bool,
    views: Vec<View>,
    /// Empty before the start.
    state: Text,
    since: Time,
    pub wake_ups: u64,
    pub awake_time: Span,
}

impl Power {
    pub fn new(is_on: bool, buses: usize, start: Time) -> Self {
        let views = vec![View::default(); buses];
        Self {
            is_on,
            is_requested: false,
            views,
            state: Text::default(),
            since: start,
            wake_ups: 0,
            awake_time: Span::ZERO,
        }
    }

    fn is_awake(&self) -> bool {
        matches!(self.state.as_str(), "awake" | "going-to-sleep")
    }

    pub fn count_time(&mut self, now: Time) {
        let elapsed = now - std::mem::replace(&mut self.since, now);
        self.awake_time = Span::from_nanos(self.awake_time.nanos() + if self.is_awake() { elapsed.nanos() } else { 0 });
    }
}

impl Ecu {
    pub(super) fn command(&self, bus: usize, command: &str, io: &mut Io) -> Result<()> {
        match self.buses[bus].is_can {
            true => self.to_bus(bus, CONTROL, [command.into(), "".into(), f64::NAN.into(), f64::NAN.into()], io),
            false if command == "recover" => Ok(()),
            false => self.to_bus(bus, CONTROL, [command.into(), "".into(), f64::NAN.into(), "".into()], io),
        }
    }

    fn managed(&self) -> impl Iterator<Item = (usize, &View)> + Clone {
        self.state.power.views.iter().enumerate().filter(|(bus, _)| self.buses[*bus].is_managed)
    }

    pub(super) fn hears(&self, bus: usize) -> bool {
        let (power, view) = (&self.state.power, &self.state.power.views[bus]);
        power.is_on && !view.is_bus_off && !(self.buses[bus].is_managed && view.nm == ASLEEP)
    }

    pub(super) fn take_state(&mut self, bus: usize, aspect: &str, state: &Text, io: &mut Io) -> Result<()> {
        let view = &mut self.state.power.views[bus];
        match aspect {
            "errors" => view.is_bus_off = state == "bus-off",
            "protocol" => view.is_bus_off = state != "normal-active",
            "others" => view.is_needed_by_others = state == "needing",
            "nm" => {
                let has_woken =
                    is_going_to_sleep(&std::mem::replace(&mut view.nm, state.clone())) && !is_going_to_sleep(state);
                if has_woken {
                    self.indicate(bus, Indication::WakeUp, io)?;
                }
                if has_woken && self.config.coordination == Coordination::ForwardWakeUp {
                    self.managed()
                        .filter(|(other, _)| *other != bus)
                        .try_for_each(|(other, _)| self.command(other, "wake", io))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether something can be passed on to a bus, which is woken for it if that is the way.
    pub(super) fn open_for_routing(&self, bus: usize, io: &mut Io) -> Result<bool> {
        let view = &self.state.power.views[bus];
        if !self.buses[bus].is_managed || view.is_requested || !is_going_to_sleep(&view.nm) {
            return Ok(true);
        }
        let wakes = self.config.coordination == Coordination::ForwardWakeUp;
        if wakes { self.command(bus, "wake", io).map(|()| true) } else { Ok(false) }
    }

    pub(super) fn obey(&mut self, command: &str, io: &mut Io) -> Result<()> {
        match command {
            "request" if self.state.power.is_on => {
                self.state.power.is_requested = true;
                (0..self.buses.len())
                    .filter(|&bus| !self.buses[bus].is_can)
                    .try_for_each(|bus| self.command(bus, "wake", io))?;
            }
            "request" | "release" => self.state.power.is_requested = false,
            "pull" | "let-go" => {
                let (_, pulls) = self.line.ok_or_else(|| Error::new(format!("`{command}` needs a `wake_line`")))?;
                io.emit(pulls, [self.node.clone().into(), (command == "pull" && self.state.power.is_on).into()])?;
            }
            "on" | "off" | "recover" => {
                (0..self.buses.len()).try_for_each(|bus| self.command(bus, command, io))?;
                self.state.power.is_on = command == "on" || (command == "recover" && self.state.power.is_on);
            }
            _ => return Err(Error::unknown("command", command, COMMANDS)),
        }
        if command == "off" {
            let state = &mut self.state;
            (state.power.is_requested, state.dropped) =
                (false, state.dropped + std::mem::take(&mut state.parcels).len() as u64);
            state.power.views.fill(View::default());
            state.received.clear();
            self.line.iter().try_for_each(|line| io.emit(line.1, [self.node.clone().into(), false.into()]))?;
        }
        Ok(())
    }

    /// Requests or releases its buses as it needs them now, and tells of its new state.
    pub(super) fn update_power(&mut self, io: &mut Io) -> Result<()> {
        let power = &self.state.power;
        let is_pulled = self.line.is_some_and(|(level, _)| io.value(level) == true.into());
        let by_signal = self
            .awake_while
            .as_ref()
            .is_some_and(|(signal, raws)| self.state.received.get(signal).is_some_and(|raw| raws.contains(raw)));
        let needs = power.is_on && (power.is_requested || is_pulled || by_signal);
        let joins = self.config.coordination == Coordination::Synchronised && self.managed().count() > 1;
        let requests = needs || (power.is_on && joins && self.managed().any(|(_, view)| view.is_needed_by_others));
        for bus in 0..self.buses.len() {
            if self.buses[bus].is_managed
                && std::mem::replace(&mut self.state.power.views[bus].is_requested, requests) != requests
            {
                self.command(bus, if requests { "request" } else { "release" }, io)?;
            }
        }
        let states = || self.managed().map(|(_, view)| view.nm.as_str());
        let first = states().next();
        let state = match first {
            _ if !self.state.power.is_on => "off",
            Some(_) if !requests && states().all(|state| state == ASLEEP) => "asleep",
            Some(_) if !requests && states().all(is_going_to_sleep) => "going-to-sleep",
            _ => "awake",
        };
        let power = &mut self.state.power;
        if power.state == state {
            return Ok(());
        }
        power.count_time(io.now());
        let (was_awake, before) = (power.is_awake(), std::mem::replace(&mut power.state, state.into()));
        match (was_awake, power.is_awake()) {
            (false, true) => {
                power.wake_ups += 1;
                io.emit(self.application[WAKE], [if before.is_empty() { "off".into() } else { before.into() }])?;
            }
            (true, false) => io.emit(self.application[SLEEP], [state.into()])?,
            _ => {}
        }
        io.set(self.state_port, state)
    }
}
