//! A component of your own, in a crate of its own.
//!
//! ```text
//!            +---------+--> charge (signal)
//! power ---->| battery |
//!            +---------+--> empty (event, at the very time it runs out)
//! ```

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid::Registry;
use simbraid::engine::{
    Advanced, Build, Component, Config, Describe, Error, Field, Input, Interface, Io, Output, Period, Port, Result,
    Span, Stepping, Time, Timing, Value, state,
};

/// The built-in components, and `battery`.
pub fn registry() -> Registry {
    Registry::builtin().with::<BatteryConfig>("battery", "{capacity: 3600, step: 1s}")
}

/// An ideal battery, which starts full.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BatteryConfig {
    /// The energy that it holds, in joules.
    pub capacity: f64,
    /// The time between updates.
    pub step: Period,
}

impl Config for BatteryConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        if self.capacity <= 0.0 {
            describe.problem("capacity", Error::new("a battery's capacity is above zero"));
        }
        let interface = Interface::new(Timing::Advance(self.step))
            .stepping(Stepping::EndsEarly)
            .input(Port::signal(Field::float("power", "W").doc("The power that is drawn.")).required())
            .output(Port::signal(Field::float("charge", "J").doc("The energy that is left.")))
            .output(Port::events("empty", []).doc("One event when it runs out."))
            .metric("used", "J", "The energy that was drawn.");
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Battery {
            capacity: self.capacity,
            power: build.input("power")?,
            charge: build.output("charge")?,
            empty: build.output("empty")?,
            left: self.capacity,
        }))
    }
}

struct Battery {
    capacity: f64,
    power: Input,
    charge: Output,
    empty: Output,
    /// The only state.
    left: f64,
}

impl Component for Battery {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        io.set(self.charge, self.left)
    }

    fn advance(&mut self, io: &mut Io, until: Time) -> Result<Advanced> {
        let power = io.float(self.power);
        let wanted = power * (until - io.now()).seconds();
        let mut end = until;
        if self.left > 0.0 && wanted >= self.left {
            end = until.min(io.now() + Span::from_seconds(self.left / power)?.max(Span::from_nanos(1)));
            io.emit(self.empty, [])?;
        }
        self.left = (self.left - wanted).clamp(0.0, self.capacity);
        io.set(self.charge, self.left)?;
        Ok(Advanced::Until(end))
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        vec![("used", (self.capacity - self.left).into())]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.left)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.left = state::decode(bytes)?;
        Ok(())
    }
}
