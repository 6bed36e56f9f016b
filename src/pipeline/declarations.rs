//! What a pipeline and those nested in it declare, with the places for showing mistakes that are found later.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use simbraid_engine::{Clock, Error, Exposed, Group, Nested, Place, PlannedComponent, Problem, Span, System, Text};

use super::components::Declared;
use super::format::PipelineFile;
use super::nesting::{Nesting, Opened};
use super::registry::NESTED;
use super::repair::Repair;
use super::tree::Node;
use super::{changes, connections, exposed, groups};
use crate::{Diagnostic, Diagnostics};

pub(super) struct Declarations {
    pub file: PipelineFile,
    pub root: Repair,
    pub folder: PathBuf,
    per: Option<String>,
    pub components: BTreeMap<Text, Declared>,
    /// Those of the components that are pipelines and could be read.
    nested: BTreeMap<Text, Self>,
    connections: Vec<connections::Declared>,
    changes: Vec<changes::Declared>,
    groups: Vec<(String, Group)>,
    /// The inputs and the outputs.
    exposed: [Vec<Exposed>; 2],
}

fn path_in(scope: &str, name: &str) -> String {
    if scope.is_empty() { name.into() } else { format!("{scope}.{name}") }
}

impl Declarations {
    /// `scope` is the pipeline's own path, and "" for the outermost.
    pub fn read(opened: Opened, scope: &str, nesting: &mut Nesting, diagnostics: &mut Diagnostics) -> Option<Self> {
        let Opened { root, per, folder, file: source, handed } = opened;
        let mut root = Repair::new(root.clone(), root.origin);
        let file = root.decode(|node| PipelineFile::deserialize(node), || None, diagnostics)?;
        let folder = file.folder.as_ref().map_or(folder, |own| super::or_here(own.path()).to_owned());
        let (mut components, mut nested) = (BTreeMap::new(), BTreeMap::new());
        nesting.around.push(source);
        for (name, entry) in root.node.get("components").into_iter().flat_map(Node::entries) {
            let (path, mut found) = (path_in(scope, name), Diagnostics::default());
            let mut declared = Declared::read(name, entry, nesting.registry, &mut found);
            if declared.kind == Some(NESTED) {
                let opened =
                    nesting.open(&mut declared.settings, handed.get(name).map_or(&[], Vec::as_slice), &mut found);
                let inside = opened.and_then(|opened| Self::read(opened, &path, nesting, &mut found));
                nested.extend(inside.map(|inside| (Text::from(name), inside)));
            }
            diagnostics
                .extend_within(if scope.is_empty() && declared.kind != Some(NESTED) { "" } else { &path }, found);
            components.insert(Text::from(name), declared);
        }
        nesting.around.pop();
        if components.is_empty() {
            if !root.was_mended("components") {
                let error = Error::new("the pipeline has no `components`").help("`simbraid new DIR` writes an example");
                diagnostics.push(root.name.report(error));
            }
            return None;
        }
        let items = |section| root.node.get(section).map_or(&[][..], Node::items).iter();
        let connections = items("connections").filter_map(|item| connections::read(item, diagnostics)).collect();
        let changes = items("changes").filter_map(|item| changes::read(item, diagnostics)).collect();
        let groups = groups::read(&file.groups, &root.node, diagnostics);
        let exposed = exposed::SECTIONS.map(|section| exposed::read(&root.node, section, diagnostics));
        Some(Self { file, root, folder, per, components, nested, connections, changes, groups, exposed })
    }

    pub fn system(&self) -> System {
        let PipelineFile { start, duration, date, .. } = self.file;
        // A faulty duration still shows that the run is meant to have one.
        let duration = duration.or(self.root.was_mended("duration").then_some(Span::ZERO));
        let mut system = System::new(Clock { start, duration, date: date.map(|date| date.0) });
        system.set_folder(&self.folder);
        for (name, declared) in &self.components {
            system.add_shared(name, declared.decoded.as_ref().map(|(config, _)| config.clone()));
        }
        for (name, inside) in &self.nested {
            let [inputs, outputs] = inside.exposed.clone();
            system.add_nested(name, Nested { system: inside.system(), inputs, outputs, per: inside.per.clone() });
        }
        for declared in &self.connections {
            system.add_connection(declared.connection.clone());
        }
        for declared in &self.changes {
            system.add_change(declared.change.clone());
        }
        for (name, group) in &self.groups {
            system.add_group(name, group.clone());
        }
        system
    }

    /// Its own tree, and that of each pipeline nested in it.
    pub fn trees(&self) -> Vec<&Node> {
        [&self.root.node].into_iter().chain(self.nested.values().flat_map(Self::trees)).collect()
    }

    fn scope(&self, path: &str) -> Option<&Self> {
        path.split('.').filter(|name| !name.is_empty()).try_fold(self, |scope, name| scope.nested.get(name))
    }

    pub fn component(&self, path: &str) -> Option<&Declared> {
        let (scope, name) = path.rsplit_once('.').unwrap_or(("", path));
        self.scope(scope)?.components.get(name)
    }

    pub fn place(&self, problems: Vec<Problem>) -> Diagnostics {
        let mut diagnostics = Diagnostics::default();
        problems.into_iter().filter_map(|problem| self.place_one(problem)).for_each(|one| diagnostics.push(one));
        diagnostics
    }

    /// Gives nothing for a mistake that follows from one which is shown already.
    fn place_one(&self, Problem { place, error, .. }: Problem) -> Option<Diagnostic> {
        let inside = |scope: &str| self.scope(scope).unwrap_or(self);
        Some(match place {
            Place::Duration => self.root.node.get("duration").unwrap_or(&self.root.node).report(error),
            Place::Setting { component, setting } => match self.component(&component) {
                Some(declared) => {
                    declared.report(&setting, error)?.within(if component.contains('.') { &component } else { "" })
                }
                None => error.into(),
            },
            Place::Connection { scope, index, part } => {
                connections::origin(&inside(&scope).connections[index].node, part).report(error).within(&scope)
            }
            Place::Change { scope, index, part } => {
                let node = &inside(&scope).changes[index].node;
                node.get(part).unwrap_or(node).report(error).within(&scope)
            }
            Place::Group { scope, name, member } => {
                groups::node(&inside(&scope).root.node, &name, member).report(error).within(&scope)
            }
            Place::Exposed { scope, section, name } => {
                let root = &inside(&scope).root.node;
                root.get(section).and_then(|ports| ports.get(&name)).unwrap_or(root).report(error).within(&scope)
            }
        })
    }

    /// Its components, connections, changes and groups, with every default filled in and nested files written out.
    pub fn resolved(&self, scope: &str, planned: &BTreeMap<&str, &PlannedComponent>) -> Json {
        let component = |(name, declared): (&Text, &Declared)| {
            let (path, mut settings) = (path_in(scope, name), json!({"type": declared.kind}));
            let own = match (self.nested.get(name), &declared.decoded) {
                (Some(inside), _) => inside.resolved(&path, planned),
                (None, decoded) => decoded.as_ref().map(|(_, settings)| settings.clone()).unwrap_or_default(),
            };
            own.as_object().into_iter().flatten().for_each(|(key, value)| settings[key] = value.clone());
            for (setting, value) in planned.get(path.as_str()).into_iter().flat_map(|one| &one.filled) {
                *setting.split('.').fold(&mut settings, |inside, key| &mut inside[key]) = value.clone();
            }
            (name.to_string(), settings)
        };
        let mut connections: Vec<_> = self.connections.iter().map(|declared| &declared.long).collect();
        connections.sort_by_key(|one| (&one.from, &one.to, one.delay));
        let mut resolved = json!({
            "components": self.components.iter().map(component).collect::<Json>(),
            "connections": connections,
            "changes": self.changes.iter().map(|declared| &declared.written).collect::<Vec<_>>(),
            "groups": self.file.groups,
        });
        if !scope.is_empty() {
            (resolved["per"], resolved["folder"]) = (json!(self.per), json!(self.folder.display().to_string()));
            for ((section, key), ports) in exposed::SECTIONS.into_iter().zip(&self.exposed) {
                resolved[section] = exposed::resolved(ports, key);
            }
        }
        resolved
    }
}
