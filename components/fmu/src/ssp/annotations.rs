//! What tools add to a system about running it. The standard itself has no step.

use simbraid_engine::{Error, Result};

use super::unmodelled;
use crate::xml::Element;

/// What the annotations of a system, and of those around it, say of steps. Times are in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stepping {
    /// A fixed step.
    pub step: Option<f64>,
    /// The most that a variable step may be.
    pub largest_step: Option<f64>,
    /// The relative tolerance of a solver.
    pub tolerance: Option<f64>,
}

impl Stepping {
    /// These, overridden by what a `System` or a `DefaultExperiment` says.
    pub(super) fn within(mut self, owner: Element, problems: &mut Vec<Error>) -> Result<Self> {
        // OMSimulator once wrote its settings outside the annotations.
        let notes = owner.children().filter(|child| matches!(child.name(), "Annotations" | "SimulationInformation"));
        for element in notes.flat_map(Element::descendants).chain([owner]) {
            let positive = |name| Ok::<_, Error>(element.number(name)?.filter(|it| it.is_finite() && *it > 0.0));
            match element.name() {
                // OMSimulator.
                "FixedStepMaster" | "DefaultExperiment" => self.step = positive("stepSize")?.or(self.step),
                "VariableStepMaster" => self.largest_step = positive("maximumStepSize")?,
                "VariableStepSolver" => {
                    (self.largest_step, self.tolerance) =
                        (positive("maximumStepSize")?, positive("relativeTolerance")?);
                }
                "TlmMaster" => problems.push(element.place(unmodelled("coupling by transmission lines"))),
                // The Open Simulation Platform, ecos, SSP4j and Vico.
                "FixedStepAlgorithm" | "FixedStepMasterAlgorithm" => {
                    self.step = positive("baseStepSize")?.or(positive("stepSize")?).or(self.step);
                }
                "Scenario" if element.child("action").is_some() => {
                    let help = "remove it, and write its actions as the pipeline's `changes`";
                    problems.push(element.place(unmodelled(element).help(help)));
                }
                _ => {}
            }
        }
        Ok(self)
    }
}
