//! How the variables of a model description refer to each other: dimensions, clocks, states and
//! dependencies.

use rustc_hash::FxHashMap;
use simbraid_engine::Result;

use super::{Causality, Description, Dimension, Initial, Variability, Variable, Version};
use crate::xml::Element;

/// How a file names a variable: FMI 2 by its place from 1, and FMI 3 by its value reference.
enum Numbering {
    Places(usize),
    References(FxHashMap<u32, usize>),
}

impl Numbering {
    fn find(&self, text: &str) -> Option<usize> {
        let number: u32 = text.parse().ok()?;
        match self {
            Self::Places(count) => (number as usize).checked_sub(1).filter(|index| index < count),
            Self::References(indices) => indices.get(&number).copied(),
        }
    }

    fn list(&self, text: &str) -> Option<Vec<usize>> {
        text.split_ascii_whitespace().map(|number| self.find(number)).collect()
    }

    fn expected(&self) -> &'static str {
        match self {
            Self::Places(_) => "the index of a variable",
            Self::References(_) => "the value reference of a variable",
        }
    }

    fn optional(&self, element: Element, attribute: &str) -> Result<Option<usize>> {
        element.parsed(attribute, self.expected(), |text| self.find(text))
    }

    /// The variable that an entry of the model structure is about.
    fn subject(&self, element: Element) -> Result<usize> {
        let attribute = if matches!(self, Self::Places(_)) { "index" } else { "valueReference" };
        self.optional(element, attribute)?.ok_or_else(|| element.lacks(attribute))
    }
}

/// `elements` has the element with each variable's type.
pub(super) fn read(root: Element, elements: &[Element], description: &mut Description) -> Result<()> {
    let variables = &mut description.variables;
    let numbering = match description.version {
        Version::Two => Numbering::Places(variables.len()),
        Version::Three => {
            Numbering::References(variables.iter().enumerate().rev().map(|(index, it)| (it.reference, index)).collect())
        }
    };
    for (variable, &element) in variables.iter_mut().zip(elements) {
        let dimensions = element.all("Dimension").map(|dimension| self::dimension(dimension, &numbering));
        variable.dimensions = dimensions.collect::<Result<_>>()?;
        variable.clocks =
            element.parsed("clocks", numbering.expected(), |text| numbering.list(text))?.unwrap_or_default();
        assume_dependencies(variable);
    }
    let entries = entries(root, description.version);
    let is_derivative = |list: &str| matches!(list, "Derivatives" | "ContinuousStateDerivative");
    for &(_, entry) in entries.iter().filter(|(list, _)| is_derivative(list)) {
        let derivative = numbering.subject(entry)?;
        variables[derivative].is_state_or_derivative = true;
        if let Some(state) = numbering.optional(elements[derivative], "derivative")? {
            let state = &mut variables[state];
            (state.is_state, state.is_state_or_derivative) = (true, true);
            state.dependencies = (state.causality != Causality::Output).then(Vec::new);
        }
        description.states += 1;
    }
    for (list, entry) in entries {
        // A list that names no variable says as little as none.
        let dependencies = || entry.get("dependencies").and_then(|text| numbering.list(text));
        match list {
            "Outputs" | "Output" | "ClockedState" => variables[numbering.subject(entry)?].dependencies = dependencies(),
            "InitialUnknowns" | "InitialUnknown" => {
                let variable = &mut variables[numbering.subject(entry)?];
                if variable.initial != Initial::Exact {
                    variable.initial_dependencies = dependencies();
                }
            }
            "EventIndicator" => description.event_indicators += 1,
            _ if is_derivative(list) => {
                let variable = &mut variables[numbering.subject(entry)?];
                if variable.causality != Causality::Output && !variable.is_state {
                    variable.dependencies = dependencies();
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// The entries of the model structure, each with the name of its kind.
fn entries(root: Element<'_>, version: Version) -> Vec<(&str, Element<'_>)> {
    let children = root.listed("ModelStructure");
    match version {
        Version::Two => children.flat_map(|list| list.all("Unknown").map(move |entry| (list.name(), entry))).collect(),
        Version::Three => children.map(|entry| (entry.name(), entry)).collect(),
    }
}

fn dimension(element: Element, numbering: &Numbering) -> Result<Dimension> {
    let fixed = element.parsed("start", "a length", |text| text.parse::<u32>().ok())?;
    let fixed = fixed.map(|length| Dimension::Fixed(length as usize));
    let variable = numbering.optional(element, "valueReference")?.map(Dimension::Variable);
    variable.or(fixed).ok_or_else(|| element.lacks("start"))
}

/// What a variable depends on unless the model structure lists it.
fn assume_dependencies(variable: &mut Variable) {
    use Causality::{Independent, Input, Parameter, StructuralParameter};
    let is_given = matches!(variable.causality, StructuralParameter | Parameter | Input | Independent);
    let is_steady = matches!(variable.variability, Variability::Constant | Variability::Fixed);
    variable.dependencies = (is_given || is_steady).then(Vec::new);
    variable.initial_dependencies = (is_given || variable.initial == Initial::Exact).then(Vec::new);
}
