//! Resolves connections to ports, and checks that their ends agree.

use std::collections::{BTreeMap, BTreeSet};

use super::flatten::{Alias, Endpoint, Flat, Link, Side};
use super::mapping::Mapping;
use super::{Place, Plan, PlannedComponent, PlannedConnection, Problems};
use crate::system::split_path;
use crate::{Conversion, Error, Field, Kind, Port, Result, Shape, Span, Text, Value, parse_quantity, si_quantity};

/// The columns by which a table is extrapolated.
pub(crate) const POSE: [&str; 4] = ["x", "y", "heading", "speed"];

pub(crate) type End = (usize, usize);

pub(super) fn connect(flat: &Flat, links: &[Link], plan: &mut Plan, problems: &mut Problems) {
    let mut resolved = Vec::new();
    let mut addressed = BTreeSet::new();
    let faulty = resolve_aliases(flat, plan, problems);
    for link in links {
        let mut end = |part, end: &Option<Endpoint>, source: Option<&str>, side| {
            let end = end.as_ref().filter(|end| !faulty.contains(&(&end.component, &end.port, side)))?;
            plan.resolve(end, side, source).map_err(|error| problems.add(link.place.part(part), error)).ok().flatten()
        };
        let from = end("from", &link.from, None, Side::Output);
        let label = link.from.as_ref().zip(from).map(|(source, from)| source.label(&plan.output(from).name));
        let is_findable = from.is_some() || link.to.as_ref().is_some_and(|to| to.port.is_some());
        let to = is_findable.then(|| end("to", &link.to, label.as_deref(), Side::Input)).flatten();
        match from.zip(to) {
            Some((from, to)) => resolved.push((from, to, link)),
            // An input that a faulty connection may have meant is not also reported as unconnected.
            None => addressed.extend(link.to.as_ref().and_then(|to| plan.find(&to.component))),
        }
    }
    resolved.sort_by_key(|&(from, to, link)| (from, to, link.options.delay));
    let mut sources: BTreeMap<End, Vec<Port>> = BTreeMap::new();
    resolved.iter().for_each(|&(from, to, ..)| sources.entry(to).or_default().push(plan.output(from).clone()));
    for ((component, input), sources) in sources {
        plan.components[component].connected.insert(input);
        adopt(&sources, &mut plan.components[component].interface.inputs[input]);
    }
    let mut writers: BTreeMap<End, End> = BTreeMap::new();
    for (from, to, link) in resolved {
        let linked = check_exclusive(plan, from, to, link.options.delay, writers.insert(to, from))
            .map_err(|error| (link.place.clone(), error))
            .and_then(|()| plan_link(plan, from, to, link));
        match linked {
            Ok(linked) => plan.connections.push(linked),
            Err((place, error)) => problems.add(place, error),
        }
    }
    plan.fed = vec![false; plan.components.iter().map(|one| one.interface.inputs.len()).sum()];
    addressed.extend(super::changes::resolve(flat, plan, problems));
    let inputs = writers.keys().map(|&input| plan.slot(input)).chain(plan.changes.iter().map(|one| one.input as usize));
    inputs.collect::<Vec<_>>().into_iter().for_each(|input| plan.fed[input] = true);
    for (index, component) in plan.components.iter().enumerate().filter(|(index, _)| !addressed.contains(index)) {
        for (port, input) in component.interface.inputs.iter().enumerate() {
            if input.required && !plan.fed[plan.slot((index, port))] {
                let is_its = |((_, side), ends): &(&(Text, Side), &Vec<End>)| {
                    *side == Side::Input && ends.contains(&(index, port))
                };
                let exposed =
                    plan.aliases.iter().filter(is_its).map(|((path, _), _)| path).min_by_key(|path| path.len());
                let name = exposed.map_or_else(|| plan.input_name((index, port)), Text::to_string);
                let error = Error::new(format!("nothing is connected to `{name}`"))
                    .help(format!("connect {} to it", input.shape));
                match exposed {
                    Some(path) => problems.add_lack(Place::setting(&split_path(path).0.into(), ""), error),
                    None => problems.add(Place::setting(&component.path, ""), error),
                }
            }
        }
    }
}

/// Notes the ports that exposed ones lead to, and gives those that do not exist.
fn resolve_aliases<'a>(
    flat: &'a Flat,
    plan: &mut Plan,
    problems: &mut Problems,
) -> BTreeSet<(&'a Text, &'a Option<Text>, Side)> {
    let mut faulty = BTreeSet::new();
    for Alias { path, side, place, end } in &flat.aliases {
        match plan.resolve(end, *side, None) {
            Ok(found) => plan.aliases.entry((path.clone(), *side)).or_default().extend(found),
            // Which input is meant may depend on what is connected.
            Err(_) if *side == Side::Input && end.port.is_none() => {}
            Err(error) if faulty.insert((&end.component, &end.port, *side)) => problems.add(place.clone(), error),
            Err(_) => {}
        }
    }
    faulty
}

impl Plan {
    pub(crate) fn find(&self, path: &str) -> Option<usize> {
        self.components.binary_search_by(|component| component.path.as_str().cmp(path)).ok()
    }

    /// The numbers of the component and of the output that `component.port` names. The component may
    /// be a nested pipeline, or the path of one inside it.
    pub fn find_output(&self, endpoint: &str) -> Result<(usize, usize)> {
        self.find_ports(endpoint, Side::Output).map(|ends| ends[0])
    }

    /// The same for an input; the first, if an exposed one leads to several.
    pub fn find_input(&self, endpoint: &str) -> Result<(usize, usize)> {
        self.find_ports(endpoint, Side::Input).map(|ends| ends[0])
    }

    pub(crate) fn find_ports(&self, endpoint: &str, side: Side) -> Result<Vec<End>> {
        if let Some(ends) = self.aliases.get(&(endpoint.into(), side)).filter(|ends| !ends.is_empty()) {
            return Ok(ends.clone());
        }
        let dots = endpoint.match_indices('.').map(|(dot, _)| (&endpoint[..dot], Some(&endpoint[dot + 1..])));
        let Some((path, port)) = dots.chain([(endpoint, None)]).find(|(path, _)| self.find(path).is_some()) else {
            let exposed = self.aliases.keys().filter(|(_, own)| *own == side).map(|(path, _)| path);
            let paths = self.components.iter().map(|one| &one.path).chain(exposed);
            let name = if endpoint.contains('.') { split_path(endpoint).0 } else { endpoint };
            return Err(Error::unknown("component", name, paths));
        };
        Ok(self.resolve(&Endpoint::new(path.into(), port), side, None)?.into_iter().collect())
    }

    /// `None` for a port of a component that could not be described. An input without a name is the
    /// one that is named as its `source`, or else the only one.
    pub(super) fn resolve(&self, end: &Endpoint, side: Side, source: Option<&str>) -> Result<Option<End>> {
        let Some(node) = self.find(&end.component) else { return Ok(None) };
        let PlannedComponent { interface, numbers, .. } = &self.components[node];
        let (ports, numbers) =
            if side == Side::Input { (&interface.inputs, &numbers[0]) } else { (&interface.outputs, &numbers[1]) };
        let number = match end.port.as_deref().or(source).and_then(|name| numbers.get(name)) {
            Some(&number) => number,
            None => port_index(&end.component, ports, side.noun(), end.port.as_deref())?,
        };
        Ok(Some((node, number)))
    }
}

/// The outputs that a connection starts at: one, or for `*` every signal that is not minor.
pub(super) fn outputs_meant<'a>(source: &Endpoint, outputs: &'a [Port]) -> Result<Vec<&'a Port>> {
    let signals = || outputs.iter().filter(|port| port.shape == Shape::Signal && !port.minor);
    match port_index(&source.component, outputs, "output", source.port.as_deref()) {
        Err(_) if source.port.as_deref() == Some("*") && signals().next().is_some() => Ok(signals().collect()),
        Ok(index) if source.if_signal && outputs[index].shape != Shape::Signal => Ok(Vec::new()),
        index => Ok(vec![&outputs[index?]]),
    }
}

pub(super) fn port_index(component: &str, ports: &[Port], what: &str, port: Option<&str>) -> Result<usize> {
    match port.and_then(|name| ports.iter().position(|port| port.name == name)) {
        Some(index) => Ok(index),
        None => {
            choose_port(component, &ports.iter().map(|port| (&*port.name, port.minor)).collect::<Vec<_>>(), what, port)
        }
    }
}

/// The port of this name, or without one the only port that is not minor.
pub(super) fn choose_port(component: &str, ports: &[(&str, bool)], what: &str, port: Option<&str>) -> Result<usize> {
    const MOST_LISTED: usize = 16;
    // The outputs of a pool that only its own loggers read are nothing to advise.
    let listed = || ports.iter().map(|(name, _)| *name).filter(|name| !name.starts_with('['));
    if let Some(port) = port {
        let unknown = || Error::new(format!("`{component}` has no {what} `{port}`")).suggest(port, listed());
        return ports.iter().position(|(name, _)| *name == port).ok_or_else(unknown);
    }
    let candidates: Vec<usize> = (0..ports.len()).filter(|&index| !ports[index].1).collect();
    let mut names: Vec<String> = listed().take(MOST_LISTED).map(|name| format!("`{component}.{name}`")).collect();
    names.extend((ports.len() > MOST_LISTED).then(|| "and others".into()));
    match candidates[..] {
        [only] => Ok(only),
        _ if names.is_empty() => Err(Error::new(format!("`{component}` has no {what}s"))),
        _ => Err(Error::new(format!("which {what} of `{component}` is meant?"))
            .help(format!("write one of {}", names.join(", ")))),
    }
}

/// Gives an open input the fields of its sources.
pub(super) fn adopt(sources: &[Port], input: &mut Port) {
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

fn plan_link(plan: &mut Plan, from: End, to: End, link: &Link) -> Result<PlannedConnection, (Place, Error)> {
    let Link { place, options: connection, spare, .. } = link;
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
        _ => {
            let is_extra = |field: &Field| Some(&field.name) != spare.as_ref() && input.field(&field.name).is_none();
            Mapping::by_name(&output.fields, &input.fields, input.strict && output.fields.iter().any(is_extra))
        }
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
