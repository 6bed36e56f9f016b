//! The parts of a step that only Co-Simulation has.

use simbraid_engine::{Error, Result};

use super::Session;
use crate::binding::Stepped;
use crate::description::Version;
use crate::protocol::{Inputs, Step};

/// The smallest share of a step that is tried after discards.
const LEAST_SHARE: f64 = 1e-4;

impl Session {
    /// Makes one `doStep`, within a step that began at `origin`.
    pub(super) fn co_simulate(&mut self, origin: f64, size: f64, inputs: &Inputs) -> Result<Stepped> {
        if inputs.slopes.is_empty() {
            self.hold(&inputs.reals)?;
        } else {
            self.extrapolate(self.progress.time - origin, size, inputs)?;
        }
        let unusual = self.instance.do_step(&self.context, self.progress.time, size, !self.setup.rolls_back)?;
        Ok(*unusual.unwrap_or_default())
    }

    /// An FMU that cannot follow a slope gets the value in the middle of the step, which has the same mean.
    fn extrapolate(&self, elapsed: f64, size: f64, inputs: &Inputs) -> Result<()> {
        let (exchanged, takes_slopes) = (&self.setup.exchanged, self.setup.capabilities.interpolates_inputs);
        let value = |index: usize| {
            let follows = takes_slopes || exchanged.intermediate[index];
            inputs.reals[index] + inputs.slopes[index] * (elapsed + if follows { 0.0 } else { size / 2.0 })
        };
        self.instance.set_reals(&exchanged.real_inputs, &(0..inputs.reals.len()).map(value).collect::<Vec<_>>())?;
        if takes_slopes { self.instance.set_slopes(&exchanged.real_inputs, &inputs.slopes) } else { Ok(()) }
    }

    /// The size to try after a discard. Only in FMI 3 does a discard leave the FMU as it was.
    pub(super) fn shorter(&self, size: f64, step: Step) -> Result<f64> {
        let capabilities = &self.setup.capabilities;
        if self.setup.version == Version::Three && capabilities.variable_step && size > step.size * LEAST_SHARE {
            return Ok(size / 2.0);
        }
        let error = Error::new(format!("it discarded a step of {} s", size as f32));
        Err(match self.setup.version == Version::Two && capabilities.variable_step && capabilities.saves_state {
            true => error.help("give it a shorter `step`, or put it in a group, which rolls it back and tries less"),
            false => error.help("give it a shorter `step`"),
        })
    }
}
