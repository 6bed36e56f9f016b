//! Resolves connections to ports, and checks that their ends agree.

use std::collections::{BTreeMap, BTreeSet};

use super::mapping::Mapping;
use super::{Place, Plan, PlannedConnection, Problems};
use crate::config::find;
use crate::{
    Connection, Conversion, Error, Field, Kind, Port, Result, Shape, Span, System, Text, Value, parse_quantity,
    si_quantity,
};

/// The columns by which a table is extrapolated.
pub(crate) const POSE: [&str; 4] = ["x", "y", "heading", "speed"];

pub(super) type End = (usize, usize);

pub(super) fn connect(system: &System, declared: &[(Place, Connection)], plan: &mut Plan, problems: &mut Problems) {
    let mut resolved = Vec::new();
    let mut addressed = BTreeSet::new();
    for (place, connection) in declared {
        let mut end = |part, result: Result<Option<End>>| {
            result.map_err(|error| problems.add(place.part(part), error)).ok().flatten()
        };
        let from = end("from", resolve_output(system, plan, &connection.from));
        let to = end("to", resolve_input(system, plan, &connection.to, from));
        match from.zip(to) {
            Some((from, to)) => resolved.push((from, to, place, connection)),
            // An input that a faulty connection may have meant is not also reported as unconnected.
            None => addressed.extend(plan.find(split_endpoint(&connection.to).0)),
        }
    }
    resolved.sort_by_key(|&(from, to, _, connection)| (from, to, connection.delay));
    let mut sources: BTreeMap<End, Vec<Port>> = BTreeMap::new();
    resolved.iter().for_each(|&(from, to, ..)| sources.entry(to).or_default().push(plan.output(from).clone()));
    for ((component, input), sources) in sources {
        plan.components[component].connected.insert(input);
        adopt(&sources, &mut plan.components[component].interface.inputs[input]);
    }
    let mut writers: BTreeMap<End, End> = BTreeMap::new();
    for (from, to, place, connection) in resolved {
        let linked = check_exclusive(plan, from, to, connection.delay, writers.insert(to, from))
            .map_err(|error| (place.clone(), error))
            .and_then(|()| link(plan, from, to, place, connection));
        match linked {
            Ok(linked) => plan.connections.push(linked),
            Err((place, error)) => problems.add(place, error),
        }
    }
    plan.fed = vec![false; plan.components.iter().map(|one| one.interface.inputs.len()).sum()];
    addressed.extend(super::changes::resolve(system, plan, problems));
    let inputs = writers.keys().map(|&input| plan.slot(input)).chain(plan.changes.iter().map(|one| one.input as usize));
    inputs.collect::<Vec<_>>().into_iter().for_each(|input| plan.fed[input] = true);
    for (index, component) in plan.components.iter().enumerate().filter(|(index, _)| !addressed.contains(index)) {
        for (port, input) in component.interface.inputs.iter().enumerate() {
            if input.required && !plan.fed[plan.slot((index, port))] {
                let name = plan.input_name((index, port));
                let error = Error::new(format!("nothing is connected to `{name}`"));
                problems.add(Place::setting(&component.path, ""), error.help(format!("connect {} to it", input.shape)));
            }
        }
    }
}

/// The component, and the port verbatim after the first dot.
pub(super) fn split_endpoint(endpoint: &str) -> (&str, Option<&str>) {
    endpoint.split_once('.').map_or((endpoint, None), |(component, port)| (component, Some(port)))
}

impl Plan {
    pub(crate) fn find(&self, path: &str) -> Option<usize> {
        self.components.binary_search_by(|component| component.path.as_str().cmp(path)).ok()
    }

    /// The numbers of the component and of the output that `component.port` names.
    pub fn find_output(&self, endpoint: &str) -> Result<(usize, usize)> {
        self.find_port(endpoint, "output", |interface| &interface.outputs)
    }

    /// The same for an input.
    pub fn find_input(&self, endpoint: &str) -> Result<(usize, usize)> {
        self.find_port(endpoint, "input", |interface| &interface.inputs)
    }

    fn find_port(&self, endpoint: &str, what: &str, ports: fn(&crate::Interface) -> &Vec<Port>) -> Result<End> {
        let (name, port) = split_endpoint(endpoint);
        let unknown = || Error::unknown("component", name, self.components.iter().map(|one| &one.path));
        let node = self.find(name).ok_or_else(unknown)?;
        Ok((node, port_index(name, ports(&self.components[node].interface), what, port)?))
    }
}

/// `None` for a component that exists, but could not be described.
pub(super) fn resolve_component(system: &System, plan: &Plan, name: &str) -> Result<Option<usize>> {
    match system.components.contains_key(name) {
        true => Ok(plan.find(name)),
        false => Err(Error::unknown("component", name, system.components.keys())),
    }
}

fn resolve_output(system: &System, plan: &Plan, endpoint: &str) -> Result<Option<End>> {
    let (name, port) = split_endpoint(endpoint);
    let Some(component) = resolve_component(system, plan, name)? else { return Ok(None) };
    Ok(Some((component, output_index(name, &plan.components[component].interface.outputs, port)?)))
}

fn output_index(component: &str, outputs: &[Port], port: Option<&str>) -> Result<usize> {
    port_index(component, outputs, "output", port)
}

/// The outputs that a connection starts at: one, or for `*` every signal that is not minor.
pub(super) fn outputs_meant<'a>(component: &str, outputs: &'a [Port], port: Option<&str>) -> Result<Vec<&'a Port>> {
    let signals = || outputs.iter().filter(|port| port.shape == Shape::Signal && !port.minor);
    match output_index(component, outputs, port) {
        Err(_) if port == Some("*") && signals().next().is_some() => Ok(signals().collect()),
        index => Ok(vec![&outputs[index?]]),
    }
}

fn resolve_input(system: &System, plan: &Plan, endpoint: &str, from: Option<End>) -> Result<Option<End>> {
    let (name, port) = split_endpoint(endpoint);
    let Some(component) = resolve_component(system, plan, name)? else { return Ok(None) };
    let inputs = &plan.components[component].interface.inputs;
    if port.is_none() {
        let Some(source) = from.map(|from| plan.output_name(from)) else { return Ok(None) };
        if let Some(index) = inputs.iter().position(|input| input.name == source) {
            return Ok(Some((component, index)));
        }
    }
    Ok(Some((component, port_index(name, inputs, "input", port)?)))
}

pub(super) fn port_index(component: &str, ports: &[Port], what: &str, port: Option<&str>) -> Result<usize> {
    const MOST_LISTED: usize = 16;
    if let Some(port) = port {
        let unknown = || Error::new(format!("`{component}` has no {what} `{port}`"));
        return find(ports, what, port).map_err(|_| unknown().suggest(port, ports.iter().map(|port| &port.name)));
    }
    let candidates: Vec<usize> = (0..ports.len()).filter(|&index| !ports[index].minor).collect();
    let mut names: Vec<String> =
        ports.iter().take(MOST_LISTED).map(|port| format!("`{component}.{}`", port.name)).collect();
    names.extend((ports.len() > MOST_LISTED).then(|| "and others".into()));
    match candidates[..] {
        [only] => Ok(only),
        _ if ports.is_empty() => Err(Error::new(format!("`{component}` has no {what}s"))),
        _ => Err(Error::new(format!("which {what} of `{component}` is meant?"))
            .help(format!("write one of {}", names.join(", ")))),
    }
}

/// Gives an open input the fields of its sources.
fn adopt(sources: &[Port], input: &mut Port) {
    input.frame = input.frame.take().or_else(|| sources.iter().find_map(|source| source.frame.clone()));
    let sources: Vec<&Port> = sources.iter().filter(|source| input.open && source.shape == input.shape).collect();
    if let (Shape::Signal, Some(source)) = (input.shape, sources.first()) {
        let adopted = Field { name: input.name.clone(), ..source.fields[0].in_si() };
        let default = input.fields[0].default.take().and_then(|value| value.cast(adopted.kind).ok());
        input.fields[0] = Field { default, ..adopted };
        return;
    }
    adopt_fields(&sources.iter().map(|source| &source.fields[..]).collect::<Vec<_>>(), &mut input.fields);
    let declared = input.answers.len();
    adopt_fields(&sources.iter().map(|source| &source.answers[..]).collect::<Vec<_>>(), &mut input.answers);
    // Only the asker can say which answers may be left out.
    for answer in &mut input.answers[declared..] {
        let asked = sources.iter().flat_map(|source| &source.answers).find(|asked| asked.name == answer.name);
        answer.default = asked.and_then(|asked| asked.default.clone());
    }
}

fn adopt_fields(sources: &[&[Field]], own: &mut Vec<Field>) {
    let mut known: BTreeSet<Text> = own.iter().map(|field| field.name.clone()).collect();
    for field in sources.iter().copied().flatten().filter(|field| known.insert(field.name.clone())) {
        let mut adopted = field.in_si();
        let agrees = |fields: &&[Field]| {
            fields.iter().any(|other| other.name == field.name && other.in_si().kind == adopted.kind)
        };
        // Where a source lacks it, only a float can say that there is no value.
        if sources.len() > 1 && adopted.kind.fits(Kind::Float) && !sources.iter().all(agrees) {
            adopted.kind = Kind::Float;
        }
        own.push(adopted.optional());
    }
}

/// Only event streams and merged tables have several sources, and only one component answers a decision.
fn check_exclusive(plan: &Plan, from: End, to: End, delay: Span, other_writer: Option<End>) -> Result<()> {
    let (source, target) = (plan.output_name(from), plan.input_name(to));
    let from_here = || plan.connections.iter().rev().take_while(|other| other.from == from);
    if from_here().any(|other| other.to == to && other.delay == delay) {
        return Err(Error::new(format!("`{source}` is connected to `{target}` twice")));
    }
    if let (Shape::Decision, Some(other)) = (plan.output(from).shape, from_here().next()) {
        return Err(Error::new(format!("`{source}` is answered by `{}` already", plan.input_name(other.to))));
    }
    match (plan.input(to).shape, other_writer) {
        (shape @ (Shape::Signal | Shape::Table), Some(other)) if !plan.input(to).merged => {
            let error = Error::new(format!("`{target}` is connected to `{}` already", plan.output_name(other)));
            Err(error.help(format!("{shape} has one writer")))
        }
        _ => Ok(()),
    }
}

fn link(
    plan: &mut Plan,
    from: End,
    to: End,
    place: &Place,
    connection: &Connection,
) -> Result<PlannedConnection, (Place, Error)> {
    let (source, target) = (plan.output_name(from), plan.input_name(to));
    if let Some(extrapolated) = connection.extrapolated {
        plan.components[to.0].interface.inputs[to.1].extrapolated = extrapolated;
    }
    let (output, input) = (plan.output(from), plan.input(to));
    let mismatch = |error: Error| (place.clone(), error.context(format!("`{source}` does not fit `{target}`")));
    if output.shape != input.shape {
        let inputs = &plan.components[to.0].interface.inputs;
        let error = mismatch(Error::new(format!("it is {}, and the input takes {}", output.shape, input.shape)));
        let fitting: Vec<_> = inputs.iter().filter(|port| port.shape == output.shape).map(|port| &port.name).collect();
        return Err(if fitting.is_empty() { error } else { (error.0, error.1.suggest(&input.name, fitting)) });
    }
    if connection.delay < Span::ZERO || (output.shape == Shape::Decision && connection.delay > Span::ZERO) {
        return Err((
            place.part("delay"),
            Error::new(format!("{} cannot be delayed by {}", output.shape, connection.delay)),
        ));
    }
    let fields = match output.shape {
        Shape::Signal => Mapping::signal(&output.fields[0], &input.fields[0], connection),
        _ if connection.adjustment.is_some() || !connection.converts_units => {
            Err(Error::new("only a signal takes `factor`, `offset`, `map` or `convert_units`"))
        }
        _ => Mapping::by_name(&output.fields, &input.fields, input.strict),
    };
    let fields = fields.map_err(mismatch)?;
    let answers = Mapping::by_name(&input.answers, &output.answers, true).map_err(mismatch)?;
    check_extrapolation(output, input).map_err(mismatch)?;
    if connection.converts_units {
        check_stated_unit(output, input).map_err(mismatch)?;
    }
    if let Some(initial) = &connection.initial {
        let initial = initial_value(initial, input).map_err(|error| (place.part("initial"), error))?;
        plan.components[to.0].interface.inputs[to.1].fields[0].default = Some(initial);
    }
    Ok(PlannedConnection { from, to, delay: connection.delay, place: place.clone(), fields, answers })
}

/// A setting that takes no bare number in the file takes none from a connection either.
fn check_stated_unit(output: &Port, input: &Port) -> Result<()> {
    match input.fields.first().and_then(|field| field.unit.as_ref()).filter(|_| input.tunable) {
        Some(unit) if unit.must_be_written() && output.fields[0].unit.is_none() && !input.fields[0].is_geographic() => {
            Err(Error::new(format!("{} needs a unit", unit.quantity_name()))
                .help(format!("state the unit of `{}` at its source", output.name)))
        }
        _ => Ok(()),
    }
}

fn check_extrapolation(output: &Port, input: &Port) -> Result<()> {
    let has_float =
        |name| output.field(name).and(input.field(name)).is_some_and(|index| input.fields[index].kind == Kind::Float);
    match input.shape {
        _ if !input.extrapolated => Ok(()),
        Shape::Signal if input.fields[0].kind == Kind::Float => Ok(()),
        Shape::Table if POSE.into_iter().all(has_float) => Ok(()),
        _ => {
            Err(Error::new("only a float signal, or a table with `x`, `y`, `heading` and `speed`, can be extrapolated"))
        }
    }
}

fn initial_value(initial: &Value, input: &Port) -> Result<Value> {
    if input.shape != Shape::Signal {
        return Err(Error::new(format!("only a signal has an initial value, and this is {}", input.shape)));
    }
    written_value(initial, &input.fields[0])
}

/// A value as a user wrote it, in a field's kind and unit.
pub(super) fn written_value(written: &Value, Field { kind, unit, .. }: &Field) -> Result<Value> {
    if *kind == Kind::Float && written.as_float().is_some_and(f64::is_nan) {
        return Ok(written.clone());
    }
    if let (Kind::Float, Some(unit)) = (kind, unit) {
        return parse_quantity(&written.to_string(), unit).map(Value::Float);
    }
    if let (Kind::Float, Some((number, _))) = (kind, written.as_text().and_then(si_quantity)) {
        return Ok(number.into());
    }
    let value = written.clone().cast(*kind)?;
    Ok(match Conversion::between(None, unit.as_ref())? {
        Some(conversion) => value.converted(&conversion),
        None => value,
    })
}
