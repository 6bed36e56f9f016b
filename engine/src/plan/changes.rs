//! Resolves timed changes to inputs, and checks their values.

use super::connect::{End, port_index, resolve_component, split_endpoint, written_value};
use super::{Place, Plan, Problems};
use crate::{Change, Effect, Error, Port, Result, Shape, System, Text, Time, Value};

/// A change whose values are in the input's kinds and units; an event has all its fields, in order.
#[derive(Clone)]
pub(crate) struct PlannedChange {
    pub input: u32,
    pub at: Time,
    pub until: Option<Time>,
    pub effect: Effect,
}

type Faulty = (&'static str, Error);

/// Adds the changes to the plan, and gives the components that faulty ones refer to.
pub(super) fn resolve(system: &System, plan: &mut Plan, problems: &mut Problems) -> Vec<usize> {
    let mut addressed = Vec::new();
    for (index, change) in system.changes.iter().enumerate() {
        let input = find_input(system, plan, &change.input).map_err(|error| ("input", error));
        match input.and_then(|input| input.map(|input| check(plan, input, change)).transpose()) {
            Ok(planned) => plan.changes.extend(planned),
            Err((part, error)) => {
                problems.add(Place::Change { index, part }, error);
                addressed.extend(plan.find(split_endpoint(&change.input).0));
            }
        }
    }
    addressed
}

fn find_input(system: &System, plan: &Plan, endpoint: &str) -> Result<Option<End>> {
    let (name, port) = split_endpoint(endpoint);
    let Some(node) = resolve_component(system, plan, name)? else { return Ok(None) };
    let interface = &plan.components[node].interface;
    let found = port_index(name, &interface.inputs, "input", port).map(|port| Some((node, port)));
    match interface.outputs.iter().any(|output| Some(output.name.as_str()) == port) {
        true => found.map_err(|error| error.help("that is an output; change the input that it is connected to")),
        false => found,
    }
}

fn check(plan: &Plan, input: End, change: &Change) -> Result<PlannedChange, Faulty> {
    let (port, Change { at, until, .. }) = (plan.input(input), change);
    if until.is_some_and(|until| until <= *at) {
        return Err(("until", Error::new(format!("it would end before it begins, at {at}"))));
    }
    let unsuited = |help: &str| ("", Error::new(format!("`{}` takes {}", change.input, port.shape)).help(help));
    let is_connected = || plan.connections.iter().any(|one| one.to == input);
    let effect = match (&change.effect, port.shape) {
        (Effect::Cut | Effect::Adjust(_), _) if !is_connected() && !port.tunable => {
            return Err(("input", Error::new(format!("nothing is connected to `{}`", change.input))));
        }
        (_, Shape::Decision) => return Err(unsuited("questions cannot be changed")),
        (Effect::Cut, _) => Effect::Cut,
        (Effect::Set(value), Shape::Signal) => {
            Effect::Set(written_value(value, &port.fields[0]).map_err(|error| ("value", error))?)
        }
        (Effect::Adjust(adjustment), Shape::Signal) => {
            adjustment.check(port.fields[0].kind).map_err(|error| ("", error))?;
            change.effect.clone()
        }
        (Effect::Send(_), Shape::Events) if until.is_some() => {
            return Err(("until", Error::new("an event happens once, and does not last")));
        }
        (Effect::Send(_), Shape::Events) if *at < plan.clock.start => {
            return Err(("at", Error::new(format!("the run starts later, at {}", plan.clock.start))));
        }
        (Effect::Send(fields), Shape::Events) => Effect::Send(event(fields, port).map_err(|error| ("event", error))?),
        (_, Shape::Signal) => return Err(unsuited("give it a `value`")),
        (_, Shape::Events) => return Err(unsuited("send it an `event`, or `cut` it")),
        (_, Shape::Table) => return Err(unsuited("it can only be `cut`")),
    };
    Ok(PlannedChange { input: plan.slot(input) as u32, at: *at, until: *until, effect })
}

fn event(given: &[(Text, Value)], port: &Port) -> Result<Vec<(Text, Value)>> {
    if let Some((name, _)) = given.iter().find(|(name, _)| port.field(name).is_none()) {
        return Err(Error::unknown("field", name, port.fields.iter().map(|field| &field.name)));
    }
    let fields = port.fields.iter().map(|field| {
        let value = match given.iter().find(|(name, _)| *name == field.name) {
            Some((_, value)) => written_value(value, field),
            None => field.default.clone().ok_or_else(|| Error::new("it is missing")),
        };
        Ok((field.name.clone(), value.map_err(|error| error.context(format!("field `{}`", field.name)))?))
    });
    fields.collect()
}
