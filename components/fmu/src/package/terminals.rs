//! The terminals by which an FMU joins a bus, as FMI-LS-BUS declares them in `terminalsAndIcons.xml`.

use std::path::Path;

use simbraid_engine::{Result, Text};

use crate::description::{Causality, Description, Type};
use crate::xml::{Document, Element};

pub(super) const FILE: &str = "terminalsAndIcons/terminalsAndIcons.xml";
const KIND: &str = "org.fmi-ls-bus.network-terminal";
const MEDIA_TYPE: &str = "application/org.fmi-standard.fmi-ls-bus.";

/// Its variables are given by their places in the description.
pub struct Terminal {
    /// Its name.
    pub name: Text,
    /// The kind of its bus, such as `can`.
    pub bus: Text,
    pub(crate) rx_clock: usize,
    pub(crate) rx_data: usize,
    pub(crate) tx_data: usize,
    /// The parameter which says that frames will be confirmed.
    pub(crate) notifications: Option<usize>,
}

pub(super) fn read(bytes: Vec<u8>, file: &Path, description: &Description) -> Result<Vec<Terminal>> {
    let document = Document::parse(bytes, file)?;
    let terminals = document.root().descendants().filter(|element| element.get("terminalKind") == Some(KIND));
    terminals.map(|element| terminal(element, description)).collect()
}

fn terminal(element: Element, description: &Description) -> Result<Terminal> {
    let variable = |member: Element| description.names.get(member.text("variableName")).copied();
    let member = |role: &str, kind: Type| {
        let member = element.children().find(|member| member.get("memberName") == Some(role));
        let member = member.ok_or_else(|| element.error(format!("{element} has no member `{role}`")))?;
        let found = variable(member).filter(|&index| description.variables[index].kind == kind);
        found.ok_or_else(|| member.invalid("variableName", &format!("a variable of the type {kind:?}")))
    };
    let tx_data = member("Tx_Data", Type::Binary)?;
    let media_type = description.variables[tx_data].media_type.strip_prefix(MEDIA_TYPE);
    // The standard spells it both with and without a final `s`, and its examples leave it out of the terminal.
    let is_flag = |name: &str| name.trim_end_matches('s').ends_with("BusNotification");
    let declared = element.descendants().find(|member| is_flag(member.text("memberName"))).and_then(variable);
    let is_settable = |index: &usize| {
        let variable = &description.variables[*index];
        variable.kind == Type::Boolean
            && matches!(variable.causality, Causality::Parameter | Causality::StructuralParameter)
    };
    Ok(Terminal {
        name: element.required("name")?.into(),
        bus: media_type.and_then(|rest| rest.split(';').next()).unwrap_or("can").trim().into(),
        rx_clock: member("Rx_Clock", Type::Clock)?,
        rx_data: member("Rx_Data", Type::Binary)?,
        tx_data,
        notifications: declared
            .or_else(|| description.variables.iter().position(|it| is_flag(&it.name)))
            .filter(is_settable),
    })
}
