//! Asks each config for its interface, sources first where ports depend on what is connected.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::connect::{outputs_meant, split_endpoint};
use super::{Place, PlannedComponent, Problems};
use crate::config::{Named, Report};
use crate::{Connection, Describe, Error, Incoming, Interface, Port, System, Text};

pub(super) struct Described {
    /// Those that could be described, by path.
    pub components: Vec<PlannedComponent>,
    /// The declared connections, and those that settings imply.
    pub connections: Vec<(Place, Connection)>,
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

type Known = BTreeMap<Text, (Option<Interface>, Report)>;

/// What is known so far of the connections into a component.
enum Upstream {
    Known(Vec<Incoming>),
    Waiting,
    /// A source has a mistake, which is reported elsewhere.
    Broken,
}

pub(super) fn describe(system: &System, problems: &mut Problems) -> Described {
    let known = describe_all(system, problems);
    let declared = system.connections.iter().enumerate();
    let placed = |(index, one)| {
        spelled_out(&known, one).into_iter().map(move |one| (Place::Connection { index, part: "" }, one))
    };
    let connections = declared.flat_map(placed).collect();
    let mut described = Described { components: Vec::new(), connections, files: Vec::new(), warnings: Vec::new() };
    let (mut first_input, mut first_output) = (0, 0);
    for (path, (interface, report)) in &known {
        for (setting, error) in &report.problems {
            problems.add(Place::setting(path, setting), error.clone());
        }
        for (setting, provider, kind) in &report.needs {
            if let Some(error) = missing_resource(&known, provider, *kind) {
                problems.add(Place::setting(path, setting), error);
            }
        }
        for of_setting in report.connections.chunk_by(|a, b| a.0 == b.0) {
            let (setting, before) = (&of_setting[0].0, described.connections.len());
            for (_, from, to, is_optional) in of_setting {
                if !is_optional || !(lacks(&known, from, |it| &it.outputs) || lacks(&known, to, |it| &it.inputs)) {
                    described.connections.push((Place::setting(path, setting), Connection::new(from, to)));
                } else if let Some((found, wanted)) = misspelt(system, &known, from, to) {
                    described
                        .warnings
                        .push(format!("`{found}` is not connected; `{path}.{setting}` would connect `{wanted}`"));
                }
            }
            if described.connections.len() == before {
                let ends =
                    of_setting.iter().map(|(_, from, to, _)| if split_endpoint(from).0 == path { to } else { from });
                let ends = ends.map(String::as_str).collect::<Vec<_>>().join(", ");
                described
                    .warnings
                    .push(format!("`{path}.{setting}` connects nothing, since none of these ports exists: {ends}"));
            }
        }
        described.warnings.extend(report.warnings.iter().cloned());
        described.files.extend(report.files.iter().cloned());
        if let (Some(interface), Some(config)) = (interface.clone(), system.components[path].clone()) {
            check_names(path, &interface, problems);
            let (inputs, outputs) = (interface.inputs.len(), interface.outputs.len());
            let resources = report.needs.iter().map(|(_, provider, _)| provider.clone()).collect();
            let path = path.clone();
            described.components.push(PlannedComponent {
                path,
                interface,
                resources,
                filled: report.filled.clone(),
                connected: BTreeSet::new(),
                config,
                in_circle: false,
                first_input,
                first_output,
            });
            (first_input, first_output) = (first_input + inputs, first_output + outputs);
        }
    }
    described.files.sort();
    described.files.dedup();
    described
}

/// A port that no connection names and that is spelt nearly as a missing end is, with that end.
fn misspelt<'a>(system: &System, known: &Known, from: &'a str, to: &'a str) -> Option<(String, &'a str)> {
    [(from, true), (to, false)].into_iter().find_map(|(end, is_output)| {
        let (component, wanted) = split_endpoint(end);
        let (interface, wanted) = (known.get(component)?.0.as_ref()?, wanted?);
        let ports = if is_output { &interface.outputs } else { &interface.inputs };
        let is_near =
            |port: &&Port| port.name != wanted && strsim::damerau_levenshtein(&port.name.to_lowercase(), wanted) <= 1;
        let found = format!("{component}.{}", ports.iter().find(is_near)?.name);
        system.connections.iter().all(|one| one.from != found && one.to != found).then_some((found, end))
    })
}

/// Whether an end's component is described, and has no such port.
fn lacks(known: &Known, end: &str, ports: fn(&Interface) -> &Vec<Port>) -> bool {
    let (component, name) = split_endpoint(end);
    let interface = known.get(component).and_then(|(interface, _)| interface.as_ref());
    interface.is_some_and(|interface| ports(interface).iter().all(|port| Some(port.name.as_str()) != name))
}

/// A connection from `component.*` as one for each output, and any other as it is.
fn spelled_out(known: &Known, connection: &Connection) -> Vec<Connection> {
    if let (source, port @ Some("*")) = split_endpoint(&connection.from)
        && let Some((Some(interface), _)) = known.get(source)
        && let Ok(outputs) = outputs_meant(source, &interface.outputs, port)
    {
        let from = |port: &Port| Connection { from: format!("{source}.{}", port.name), ..connection.clone() };
        return outputs.into_iter().map(from).collect();
    }
    vec![connection.clone()]
}

fn named_ports(system: &System) -> BTreeMap<&str, Named<'_>> {
    let mut named: BTreeMap<&str, Named> = system.components.keys().map(|path| (&**path, Named::default())).collect();
    let inputs = system.connections.iter().map(|one| &one.to).chain(system.changes.iter().map(|one| &one.input));
    for (component, port) in inputs.map(|end| split_endpoint(end)) {
        named.entry(component).or_default().inputs.extend(port);
    }
    for (component, port) in system.connections.iter().map(|one| split_endpoint(&one.from)) {
        named.entry(component).or_default().outputs.extend(port.filter(|port| *port != "*"));
    }
    named
}

fn describe_all(system: &System, problems: &mut Problems) -> Known {
    let mut into: BTreeMap<&str, Vec<&Connection>> = BTreeMap::new();
    for connection in &system.connections {
        into.entry(split_endpoint(&connection.to).0).or_default().push(connection);
    }
    let (mut known, named) = (Known::new(), named_ports(system));
    let mut waiting: Vec<_> = system.components.iter().collect();
    while !waiting.is_empty() {
        let before = waiting.len();
        waiting.retain(|&(path, config)| {
            let upstream = upstream(system, &known, into.get(path.as_str()).map_or(&[], Vec::as_slice));
            let may_wait = matches!(upstream, Upstream::Waiting);
            let incoming = if let Upstream::Known(incoming) = upstream { Some(incoming) } else { None };
            let mut describe = Describe {
                path,
                clock: system.clock,
                folder: &system.folder,
                incoming,
                named: &named[path.as_str()],
                system,
                report: Report::default(),
            };
            let interface = config.as_ref().and_then(|config| config.describe(&mut describe));
            let waits = may_wait && describe.report.read_incoming;
            if !waits {
                known.insert(path.clone(), (interface, describe.report));
            }
            waits
        });
        if waiting.len() == before {
            let names: Vec<String> = waiting.iter().map(|(path, _)| format!("`{path}`")).collect();
            let error = Error::new(format!("the columns of {} depend on each other in a circle", names.join(", ")));
            problems.add(
                Place::setting(waiting[0].0, ""),
                error.help("put a component with ports of its own, such as a script, in the circle"),
            );
            known.extend(waiting.drain(..).map(|(path, _)| (path.clone(), (None, Report::default()))));
        }
    }
    known
}

fn upstream(system: &System, known: &Known, connections: &[&Connection]) -> Upstream {
    let mut incoming = Vec::new();
    for connection in connections {
        let (source, port) = split_endpoint(&connection.from);
        let outputs = match known.get(source) {
            Some((Some(interface), _)) => &interface.outputs,
            None if system.components.contains_key(source) => return Upstream::Waiting,
            _ => return Upstream::Broken,
        };
        let Ok(meant) = outputs_meant(source, outputs, port) else { return Upstream::Broken };
        for port in meant {
            let input = split_endpoint(&connection.to).1.map(Text::from);
            incoming.push(Incoming { source: format!("{source}.{}", port.name), port: port.clone(), input });
        }
    }
    incoming.sort_by(|a, b| (&a.source, &a.input).cmp(&(&b.source, &b.input)));
    Upstream::Known(incoming)
}

fn missing_resource(known: &Known, provider: &str, kind: Option<&str>) -> Option<Error> {
    let suits = |interface: &Interface| interface.provides.is_some() && (kind.is_none() || kind == interface.provides);
    let what = kind.unwrap_or("resource");
    let error = match known.get(provider) {
        Some((Some(interface), _)) if !suits(interface) => Error::new(format!("`{provider}` is not a {what}")),
        Some(_) => return None,
        None => Error::new(format!("unknown {what} `{provider}`")),
    };
    let suitable = known.iter().filter(|(_, (interface, _))| interface.as_ref().is_none_or(suits));
    Some(error.suggest(provider, suitable.map(|(path, _)| path)))
}

fn check_names(path: &Text, interface: &Interface, problems: &mut Problems) {
    let mut fault = |error| problems.add(Place::setting(path, ""), error);
    for ports in [&interface.inputs, &interface.outputs] {
        if let Some(name) = repeated(ports.iter().map(|port| &port.name)) {
            fault(Error::new(format!("`{path}` has two ports named `{name}`")));
        }
        for Port { name: port, fields, .. } in ports {
            if let Some(name) = repeated(fields.iter().map(|field| &field.name)) {
                fault(Error::new(format!("`{path}.{port}` has two fields named `{name}`")));
            }
        }
    }
    let feeding: BTreeSet<&Text> = interface.outputs.iter().flat_map(|port| &port.feedthrough).collect();
    for input in feeding {
        if let Err(error) = crate::config::find(&interface.inputs, "feedthrough input", input) {
            fault(error);
        }
    }
}

fn repeated<'a>(mut names: impl Iterator<Item = &'a Text>) -> Option<&'a Text> {
    let mut seen = BTreeSet::new();
    names.find(|name| !seen.insert(*name))
}
