//! Walks a system, and those that it holds or refers to, into a graph.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use simbraid_engine::{Error, Result};

use super::files::{Files, folder_of, source};
use super::graph::{Connector, Flow, Graph, Scope};
use super::transformation::Link;
use super::{Part, Stepping, parameters, unmodelled};
use crate::package::Package;
use crate::xml::Element;

const MAX_DEPTH: usize = 64;
const MAX_PARTS: usize = 100_000;

const KINDS: [(&str, Flow); 9] = [
    ("input", Flow::In),
    ("parameter", Flow::In),
    ("structuralParameter", Flow::In),
    ("output", Flow::Out),
    ("calculatedParameter", Flow::Out),
    ("constant", Flow::Out),
    ("local", Flow::Out),
    ("inout", Flow::Either),
    ("unspecified", Flow::Either),
];

pub(super) fn read<'a>(root: Element<'a>, files: &mut Files<'a>) -> Result<Graph<'a>> {
    let mut walk =
        Walk { files, graph: Graph::default(), path: Vec::new(), open: Vec::new(), dictionaries: Vec::new() };
    let (system, stepping) = walk.top_system(root, Stepping::default())?;
    walk.graph.stepping = stepping.within(system, &mut Vec::new())?;
    let scope = walk.system(system, stepping)?;
    let outputs = scope.connectors.values().filter(|connector| connector.flow != Flow::In);
    walk.graph.outputs = outputs.map(|connector| connector.node).collect();
    Ok(walk.graph)
}

struct Walk<'a, 'f> {
    files: &'f mut Files<'a>,
    graph: Graph<'a>,
    /// The names that lead to the element that is being read.
    path: Vec<&'a str>,
    /// The systems around it.
    open: Vec<Element<'a>>,
    /// Their signal dictionaries, each with the node of each entry.
    dictionaries: Vec<(&'a str, IndexMap<&'a str, usize>)>,
}

impl<'a> Walk<'a, '_> {
    fn top_system(&mut self, root: Element<'a>, mut stepping: Stepping) -> Result<(Element<'a>, Stepping)> {
        for owner in [root].into_iter().chain(root.child("DefaultExperiment")) {
            stepping = stepping.within(owner, &mut self.graph.problems)?;
        }
        Ok((root.child("System").ok_or_else(|| root.error("the description has no `<System>`"))?, stepping))
    }

    fn system(&mut self, system: Element<'a>, stepping: Stepping) -> Result<Scope<'a>> {
        if self.open.contains(&system) || self.open.len() >= MAX_DEPTH {
            return Err(system.error(format!("{system} contains itself, or systems nest more than {MAX_DEPTH} deep")));
        }
        self.open.push(system);
        let (stepping, outer_dictionaries) =
            (stepping.within(system, &mut self.graph.problems)?, self.dictionaries.len());
        let mut scope = self.connectors(system)?;
        system.listed("SignalDictionaries").try_for_each(|dictionary| self.dictionary(dictionary))?;
        for element in system.listed("Elements") {
            let name = element.required("name")?;
            self.graph.grow(element, 1)?;
            self.path.push(name);
            let inner = match element.name() {
                "System" => self.system(element, stepping),
                "Component" => self.component(element, stepping),
                "SignalDictionaryReference" => self.reference(element),
                _ => Err(element.place(unmodelled(element))),
            }?;
            self.path.pop();
            if scope.elements.insert(name, inner).is_some() {
                return Err(element.error(format!("two elements of {system} are named `{name}`")));
            }
        }
        for connection in system.listed("Connections").filter(|element| element.name() == "Connection") {
            self.graph.grow(connection, 1)?;
            if let Err(problem) = self.connection(connection, &scope) {
                self.graph.problems.push(connection.place(problem));
            }
        }
        // What is bound last holds, so outer systems come after inner ones.
        parameters::bind(system, &scope, None, self.files, &mut self.graph)?;
        self.dictionaries.truncate(outer_dictionaries);
        self.open.pop();
        Ok(scope)
    }

    /// The scope of anything but an FMU, with its connectors.
    fn connectors(&mut self, owner: Element<'a>) -> Result<Scope<'a>> {
        let mut scope = Scope::default();
        for connector in owner.listed("Connectors") {
            self.graph.grow(connector, 1)?;
            let name = connector.required("name")?;
            let node = self.graph.add_node(name, self.files.unit(connector, connector.root())?);
            let flow = connector.choice("kind", &KINDS)?.unwrap_or(Flow::Either);
            scope.connectors.insert(name, Connector { node, flow, entry: None });
        }
        Ok(scope)
    }

    fn component(&mut self, component: Element<'a>, stepping: Stepping) -> Result<Scope<'a>> {
        let (mut file, fragment) = match source(component, folder_of(component)) {
            Ok(found) if !component.text("source").trim().is_empty() => found,
            Ok(_) => return self.absent(component, PathBuf::new(), Error::new(format!("{component} has no `source`"))),
            Err(problem) => return self.absent(component, PathBuf::new(), problem),
        };
        let is_here = component.text("source").trim().starts_with('#');
        let scope = match component.text("type").split(';').next().unwrap_or_default().trim() {
            kind if is_here
                || matches!(kind, "application/x-ssp-definition" | "application/x-ssp-package")
                || super::System::is_at(&file) =>
            {
                let root = if is_here { Ok(component.root()) } else { self.files.structure(&file, &fragment) };
                let root = root.map_err(|error| component.place(error))?;
                let by_id = (is_here || root.file() == file).then_some(&*fragment).filter(|id| !id.is_empty());
                let (system, stepping) = match by_id {
                    Some(id) => (
                        identified(root, id).ok_or_else(|| component.invalid("source", "the `id` of a system"))?,
                        stepping,
                    ),
                    None => self.top_system(root, stepping)?,
                };
                file = folder_of(root).to_owned();
                self.system(system, stepping)?
            }
            "" | "application/x-fmu-sharedlibrary" => match self.fmu(component, &file, stepping) {
                Ok(scope) => scope,
                Err(problem) => return self.absent(component, file, problem),
            },
            kind => {
                let problem =
                    Error::new(format!("{component} is of the type `{kind}`, and only FMUs and systems can run"));
                return self.absent(component, file, problem.help("export it as an FMU"));
            }
        };
        parameters::bind(component, &scope, Some(&file), self.files, &mut self.graph)?;
        Ok(scope)
    }

    fn add_part(&mut self, component: Element, file: PathBuf, stepping: Stepping) -> Result<&mut Part> {
        if self.graph.parts.len() >= MAX_PARTS {
            return Err(component.error(format!("the system has more components than the limit of {MAX_PARTS}")));
        }
        let path = self.path.iter().map(|&name| name.into()).collect();
        Ok(self.graph.parts.push_mut(Part {
            path,
            file,
            package: None,
            interface: None,
            stepping,
            start: IndexMap::new(),
        }))
    }

    /// A component that cannot run stands as its connectors, so that the rest can be read.
    fn absent(&mut self, component: Element<'a>, file: PathBuf, problem: Error) -> Result<Scope<'a>> {
        self.add_part(component, file, Stepping::default())?;
        self.graph.problems.push(component.place(problem));
        self.connectors(component)
    }

    fn fmu(&mut self, component: Element<'a>, file: &Path, stepping: Stepping) -> Result<Scope<'a>> {
        let package = Package::open(file)?;
        let model = &package.description;
        let implementations = [
            ("any", (None, true)),
            ("CoSimulation", (Some("co-simulation"), model.co_simulation.is_some())),
            ("ModelExchange", (Some("model-exchange"), model.model_exchange.is_some())),
            ("ScheduledExecution", (None, false)),
        ];
        let (interface, is_offered) = component.choice("implementation", &implementations)?.unwrap_or((None, true));
        if !is_offered {
            return Err(
                component.invalid("implementation", "Co-Simulation or Model Exchange, and one that its FMU has")
            );
        }
        let units =
            component.listed("Connectors").map(|it| Ok((it.required("name")?, self.files.unit(it, it.root())?)));
        let units = units.collect::<Result<Vec<_>>>()?;
        self.graph.grow(component, units.len())?;
        let scope = Scope { part: Some(self.graph.parts.len()), ..Scope::default() };
        let part = self.add_part(component, file.to_owned(), stepping)?;
        (part.package, part.interface) = (Some(package), interface);
        // A connector's unit says what the variable's numbers mean. Under one name, the FMU knows best.
        for (name, unit) in units.into_iter().filter(|(_, unit)| unit.meaning.is_some()) {
            if let Some(connector) = self.graph.connector(&scope, name) {
                let own = &mut self.graph.nodes[connector.node].unit;
                if own.meaning.is_none() || own.name != unit.name {
                    *own = unit;
                }
            }
        }
        Ok(scope)
    }

    fn dictionary(&mut self, element: Element<'a>) -> Result<()> {
        let content = self.files.content(element, Some(element), "SignalDictionary", None)?;
        let mut entries = IndexMap::new();
        for (content, entry) in
            content.into_iter().flat_map(|it| it.all("DictionaryEntry").map(move |entry| (it, entry)))
        {
            self.graph.grow(entry, 1)?;
            let name = entry.required("name")?;
            entries.insert(name, self.graph.add_node(name, self.files.unit(entry, content)?));
        }
        self.dictionaries.push((element.required("name")?, entries));
        Ok(())
    }

    fn reference(&mut self, element: Element<'a>) -> Result<Scope<'a>> {
        let (mut scope, name) = (self.connectors(element)?, element.required("dictionary")?);
        let names = self.dictionaries.iter().map(|dictionary| dictionary.0);
        let found = self.dictionaries.iter().rfind(|dictionary| dictionary.0 == name);
        let (_, entries) = found.ok_or_else(|| element.place(Error::unknown("signal dictionary", name, names)))?;
        for (name, connector) in &mut scope.connectors {
            let unknown = || element.place(Error::unknown("dictionary entry", name, entries.keys()));
            connector.entry = Some(*entries.get(name).ok_or_else(unknown)?);
        }
        Ok(scope)
    }

    /// The kinds of its connectors give a connection its direction. Start and end only break a tie.
    fn connection(&mut self, connection: Element<'a>, scope: &Scope) -> Result<()> {
        if ["startIndices", "endIndices"].iter().any(|name| !connection.text(name).trim().is_empty()) {
            return Err(unmodelled("a connection of single elements of an array"));
        }
        let start = self.end(scope, connection.text("startElement"), connection.required("startConnector")?)?;
        let end = self.end(scope, connection.text("endElement"), connection.required("endConnector")?)?;
        let (from, to) = match (start.flow, end.flow) {
            (Flow::Out | Flow::Either, Flow::In | Flow::Either) => (start, end),
            (Flow::In | Flow::Either, Flow::Out | Flow::Either) => (end, start),
            (flow, _) => {
                let [start, end] = [start, end].map(|connector| &self.graph.nodes[connector.node].name);
                let verb = if flow == Flow::In { "take" } else { "give" };
                return Err(Error::new(format!(
                    "`{start}` and `{end}` cannot be connected, since both {verb} a value"
                )));
            }
        };
        self.graph.connect(from, to, Link::read(connection)?)
    }

    /// One end of a connection inside the system `scope`.
    fn end(&mut self, scope: &Scope, element: &str, name: &str) -> Result<Connector> {
        let unknown = || Error::unknown("element", element, scope.elements.keys());
        let owner = if element.is_empty() { scope } else { scope.elements.get(element).ok_or_else(unknown)? };
        let connector = self.graph.connector(owner, name).ok_or_else(|| self.graph.unknown_connector(owner, name))?;
        // From inside, a system's inputs give values and its outputs take them.
        let flow = match connector.flow {
            Flow::In if element.is_empty() => Flow::Out,
            Flow::Out if element.is_empty() => Flow::In,
            flow => flow,
        };
        Ok(Connector { flow, ..connector })
    }
}

fn identified<'a>(root: Element<'a>, id: &str) -> Option<Element<'a>> {
    root.descendants().find(|element| element.name() == "System" && element.get("id") == Some(id))
}
