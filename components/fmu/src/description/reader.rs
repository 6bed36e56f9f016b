//! The top level of a model description: the version, the interfaces and the default experiment.

use simbraid_engine::{Error, Result};

use super::{Capabilities, Description, Experiment, Version, structure, variables};
use crate::xml::Element;

pub(super) fn read(root: Element, binaries: Option<&str>) -> Result<Description> {
    let version = version(root, binaries)?;
    let interface = |name| root.child(name).map(|element| capabilities(element, version)).transpose();
    let categories = root.listed("LogCategories").filter_map(|category| category.get("name"));
    let mut description = Description {
        version,
        name: root.text("modelName").into(),
        doc: root.text("description").into(),
        tool: root.text("generationTool").into(),
        token: root.required(if version == Version::Two { "guid" } else { "instantiationToken" })?.into(),
        co_simulation: interface("CoSimulation")?,
        model_exchange: interface("ModelExchange")?,
        scheduled_execution: interface("ScheduledExecution")?,
        experiment: root.child("DefaultExperiment").map(Experiment::read).transpose()?.unwrap_or_default(),
        log_categories: categories.map(String::from).collect(),
        variables: Vec::new(),
        names: Default::default(),
        states: 0,
        event_indicators: root.parsed("numberOfEventIndicators", "a count", count)?.unwrap_or(0),
    };
    if [&description.co_simulation, &description.model_exchange, &description.scheduled_execution]
        .iter()
        .all(|interface| interface.is_none())
    {
        return Err(root.error("the FMU has no interface: neither `<CoSimulation>` nor `<ModelExchange>`"));
    }
    let elements = variables::read(root, &mut description)?;
    structure::read(root, &elements, &mut description)?;
    Ok(description)
}

/// Memory is set aside by this count, so it has a limit that no model reaches.
fn count(text: &str) -> Option<usize> {
    text.parse().ok().filter(|&count| count <= 100_000_000)
}

fn version(root: Element, binaries: Option<&str>) -> Result<Version> {
    if root.name() != "fmiModelDescription" {
        return Err(root.error(format!("this is not a model description, since it begins with {root}")));
    }
    let written = root.required("fmiVersion")?.trim();
    match written.split('.').next() {
        Some("2") => Ok(Version::Two),
        // The functions of the drafts take other arguments.
        Some("3") if !written.contains("alpha") && !written.contains("beta") => Ok(Version::Three),
        _ => {
            let is_slave = root.child("Implementation").or(root.child("CoSimulation")).is_some();
            let interface = if is_slave { "Co-Simulation" } else { "Model Exchange" };
            let binaries = binaries.map(|binaries| format!(", with {binaries}")).unwrap_or_default();
            let error = Error::new(format!(
                "this is an FMU of FMI {written}, and FMI 2 and FMI 3 are supported; it holds the model `{}` for \
                 {interface}{binaries}",
                root.text("modelName")
            ));
            Err(root.place(error.help("export it again as FMI 2 or FMI 3")))
        }
    }
}

fn capabilities(element: Element, version: Version) -> Result<Capabilities> {
    let identifier = element.required("modelIdentifier")?.trim();
    if identifier.is_empty() || identifier.contains(['/', '\\', '\0']) {
        return Err(element.invalid("modelIdentifier", "the name of a library, without a folder"));
    }
    // FMI 2 spells it `FMUstate`, and tools mix the two up.
    let either =
        |stem: &str| Ok::<_, Error>(element.flag(&format!("{stem}state"))? | element.flag(&format!("{stem}State"))?);
    Ok(Capabilities {
        identifier: identifier.into(),
        needs_tool: element.flag("needsExecutionTool")?,
        once_per_process: element.flag("canBeInstantiatedOnlyOncePerProcess")?,
        saves_state: either("canGetAndSetFMU")?,
        serialises_state: either("canSerializeFMU")?,
        variable_step: element.flag("canHandleVariableCommunicationStepSize")?,
        internal_step: element.number("fixedInternalStepSize")?.filter(is_positive),
        interpolates_inputs: element.flag("canInterpolateInputs")?,
        intermediate_update: element.flag("providesIntermediateUpdate")?,
        event_mode: element.flag("hasEventMode")?,
        needs_completed_step: match version {
            Version::Two => element.name() == "ModelExchange" && !element.flag("completedIntegratorStepNotNeeded")?,
            Version::Three => element.flag("needsCompletedIntegratorStep")?,
        },
    })
}

/// Tools write 0, -1 or an infinity for "not given".
fn is_positive(number: &f64) -> bool {
    number.is_finite() && *number > 0.0
}

impl Experiment {
    /// Reads the `DefaultExperiment` of an FMU or a system.
    pub(crate) fn read(element: Element) -> Result<Self> {
        Ok(Self {
            start: element.number("startTime")?.filter(|time| time.is_finite()),
            stop: element.number("stopTime")?.filter(|time| time.is_finite()),
            step: element.number("stepSize")?.filter(is_positive),
            tolerance: element.number("tolerance")?.filter(is_positive),
        })
    }
}
