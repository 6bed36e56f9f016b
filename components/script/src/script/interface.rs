//! The ports and metrics that a script's declarations give its component.

use rhai::Dynamic;
use simbraid_engine::{Field, Interface, Kind, Port, Shape, Source, Timing, Trigger};

use super::config::ScriptConfig;
use super::declarations::{ME, Role};
use super::program::{INSTANCES, Program, UNDELIVERED};
use crate::host::convert;

/// `values` holds the value that each declaration has before the run.
pub(super) fn of(program: &Program, config: &ScriptConfig, values: &[Dynamic]) -> Interface {
    let finite = config.step.is_none() || !program.uses.timers.is_empty();
    let mut interface = Interface::new(config.step.map_or(Timing::OnEvents, Timing::React)).source(if finite {
        Source::Finite
    } else {
        Source::No
    });
    interface.self_contained = !program.uses.prints;
    for (number, declaration) in program.declarations.iter().enumerate() {
        interface.inputs.extend(input(program, number, &values[number]));
        if let (Role::Metric, Port { name, fields, doc, .. }) = (declaration.role, &declaration.port) {
            let unit = fields[0].unit.as_ref().map(|unit| unit.si().to_string()).unwrap_or_default();
            interface = interface.metric(name, &unit, doc);
        }
    }
    interface.outputs = outputs(program, config.per.is_some());
    // Any handler may keep what it reads for another, so each output may depend on each input.
    let holds = |port: &Port| matches!(port.shape, Shape::Signal | Shape::Table);
    let immediate = interface.inputs.iter().filter(|port| holds(port) && port.trigger != Trigger::EndOfInstant);
    let immediate: Vec<_> = immediate.map(|port| port.name.clone()).collect();
    for port in &mut interface.outputs {
        port.feedthrough = if holds(port) { immediate.clone() } else { Vec::new() };
        port.frame = config.map.as_deref().filter(|_| port.field("x").and(port.field("y")).is_some()).map(Into::into);
    }
    match config.per {
        Some(_) => interface.metric(INSTANCES, "", "How many instances there have been.").metric(
            UNDELIVERED,
            "",
            "Events and questions for entities that had no instance.",
        ),
        None => interface,
    }
}

fn input(program: &Program, number: usize, value: &Dynamic) -> Option<Port> {
    let (declaration, has_handler) = (&program.declarations[number], program.handlers.reactions.contains_key(&number));
    // A mistake elsewhere can leave a default unknown, which must not look like a second mistake.
    let in_doubt = program.initial[number].is_some() && value.is_unit();
    let mut port = declaration.port.clone();
    let value = convert::value(value).ok();
    match declaration.role {
        Role::Parameter | Role::Input if in_doubt && !program.is_sound => {
            port.tunable = declaration.role == Role::Parameter
        }
        Role::Parameter => {
            let value = value.filter(|value| value.kind() != Kind::Array)?;
            let field = Field { kind: value.kind(), ..port.fields[0].clone() };
            port = Port::tunable(field.doc(&port.doc), value);
        }
        Role::Input if let Some(value) = value => {
            port.fields[0].kind = value.kind();
            port.fields[0].default = Some(value);
        }
        // Unconnected and without a default, it would read as zero for ever.
        Role::Input => port.required = matches!(port.shape, Shape::Signal | Shape::Table) && port.name != ME,
        _ => return None,
    }
    port.trigger = match port.shape {
        Shape::Decision => Trigger::Sampled,
        _ if declaration.previous => Trigger::EndOfInstant,
        _ if has_handler || port.name == ME => Trigger::React,
        _ => Trigger::Sampled,
    };
    Some(port)
}

fn outputs(program: &Program, per: bool) -> Vec<Port> {
    let mut ports: Vec<Port> = program.those(|one| one.role == Role::Output).map(|(_, one)| one.port.clone()).collect();
    let gathered: Vec<Field> = (ports.extract_if(.., |port| per && port.shape == Shape::Signal))
        .map(|port| port.fields[0].clone().doc(&port.doc))
        .collect();
    if !gathered.is_empty() {
        ports.push(Port::table(INSTANCES, gathered).doc("The signal outputs of all instances."));
    }
    ports
}
