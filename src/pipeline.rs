//! Pipeline files: from YAML to a checked plan, with every mistake shown where it was written.

mod changes;
mod checkpoints;
pub(crate) mod components;
mod connections;
mod decode;
mod document;
pub(crate) mod format;
mod groups;
mod outline;
mod overrides;
mod parameters;
mod repair;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value as Json, json};
use simbraid_engine::{
    Clock, Environment, Error, Failure, Group, Interface, Place, Plan, PlannedComponent, Problems, Simulation, Source,
    Span, System, Text, nearest,
};
use simbraid_script::Expectation;

use crate::report::Metrics;
use crate::{Checked, Diagnostic, Diagnostics, Registry};
use components::Declared;
pub(crate) use decode::DecodeError;
pub use document::Document;
use format::{PipelineFile, VERSION};
pub(crate) use outline::{named_paths, read_change};
pub use overrides::Override;
use repair::Repair;
use tree::Origin;
pub(crate) use tree::{Entry, Node, Yaml};

/// A pipeline in which no mistake was found.
#[derive(Clone)]
pub struct Pipeline {
    /// The file itself, and then the files that it extends.
    files: Vec<PathBuf>,
    plan: Arc<Plan>,
    declarations: Arc<Declarations>,
    registry: Registry,
    expectations: Vec<(String, Expectation)>,
    /// The wall time for checking it, in which scripts are compiled and replayed files read.
    pub(crate) checking: Duration,
}

/// What the file declares, with the places for showing mistakes that are found later.
struct Declarations {
    file: PipelineFile,
    root: Repair,
    components: BTreeMap<Text, Declared>,
    connections: Vec<connections::Declared>,
    changes: Vec<changes::Declared>,
    groups: Vec<(String, Group)>,
}

impl Document {
    /// Applies the overrides and the parameters, and checks everything that can be checked without
    /// building the components.
    pub fn resolve(&self, overrides: &[Override], registry: &Registry) -> Result<Pipeline, Diagnostics> {
        let began = Instant::now();
        let mut diagnostics = self.diagnostics.clone();
        let root = self.expand(overrides, &mut diagnostics);
        let Some(declarations) = Declarations::read(root, registry, &mut diagnostics) else { return Err(diagnostics) };
        let folder = self.path().parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let plan = declarations.system(folder).plan();
        let names = |interface: &Interface| interface.metrics.iter().map(|metric| metric.name.clone()).collect();
        let metrics = match &plan {
            Ok(plan) => plan.components().iter().map(|one| (one.path.clone(), Some(names(&one.interface)))).collect(),
            Err(problems) => {
                problems.interfaces.iter().map(|(path, known)| (path.clone(), known.as_ref().map(names))).collect()
            }
        };
        let expectations = declarations.expectations(&metrics, &mut diagnostics);
        let plan = plan.map_err(|problems| diagnostics.extend(declarations.place(problems))).ok();
        plan.iter().for_each(|plan| declarations.check_checkpoints(plan, &mut diagnostics));
        diagnostics.or_ok(plan.map(|plan| Pipeline {
            files: self.files.clone(),
            plan: Arc::new(plan),
            declarations: Arc::new(declarations),
            registry: registry.clone(),
            expectations,
            checking: began.elapsed(),
        }))
    }

    fn expand(&self, overrides: &[Override], diagnostics: &mut Diagnostics) -> Node {
        let mut root = self.root.clone();
        let mut changed = self.idle_parameters();
        for change in overrides {
            match change.apply(&mut root) {
                Ok(parameter) => changed.extend(parameter.map(|name| (name.to_owned(), change.entry.key.clone()))),
                Err(diagnostic) => diagnostics.push(diagnostic),
            }
        }
        let used = if self.is_resolved { BTreeSet::new() } else { parameters::substitute(&mut root, diagnostics) };
        for (name, origin) in changed.into_iter().filter(|(name, _)| !used.contains(name)) {
            let error = Error::new(format!("the parameter `{name}` is not used, so its value would change nothing"));
            diagnostics.push(origin.report(match nearest(&name, used.iter().map(String::as_str)) {
                Some(meant) => error.help(format!("did you mean `{meant}`?")),
                None => error.help(format!("write `${name}` where its value belongs")),
            }));
        }
        document::drop_nulls(&mut root);
        root
    }

    /// The parameters that this file lays over its base, and that nothing in either uses.
    fn idle_parameters(&self) -> Vec<(String, Origin)> {
        if self.files.len() == 1 || self.is_resolved {
            return Vec::new();
        }
        let used = parameters::substitute(&mut self.root.clone(), &mut Diagnostics::default());
        let is_own = |entry: &Entry| Arc::ptr_eq(&entry.node.origin.source, &self.root.origin.source);
        let all = self.root.get("parameters").into_iter().flat_map(Node::entries);
        all.filter(|(name, entry)| is_own(entry) && !used.contains(*name))
            .map(|(name, entry)| (name.clone(), entry.key.clone()))
            .collect()
    }
}

impl Declarations {
    fn read(root: Node, registry: &Registry, diagnostics: &mut Diagnostics) -> Option<Self> {
        let mut root = Repair::new(root.clone(), root.origin);
        let file = root.decode(|node| PipelineFile::deserialize(node), || None, diagnostics)?;
        let entries = root.node.get("components").into_iter().flat_map(Node::entries);
        let components: BTreeMap<Text, Declared> =
            entries.map(|(name, entry)| (name.into(), Declared::read(name, entry, registry, diagnostics))).collect();
        if components.is_empty() {
            if !root.was_mended("components") {
                let error = Error::new("the pipeline has no `components`").help("`simbraid new DIR` writes an example");
                diagnostics.push(root.name.report(error));
            }
            return None;
        }
        let items = root.node.get("connections").map_or(&[][..], Node::items);
        let connections = items.iter().filter_map(|item| connections::read(item, diagnostics)).collect();
        let items = root.node.get("changes").map_or(&[][..], Node::items);
        let changes = items.iter().filter_map(|item| changes::read(item, diagnostics)).collect();
        let groups = groups::read(&file.groups, &root.node, diagnostics);
        Some(Self { file, root, components, connections, changes, groups })
    }

    fn system(&self, folder: &Path) -> System {
        let PipelineFile { start, duration, date, .. } = self.file;
        // A faulty duration still shows that the run is meant to have one.
        let duration = duration.or(self.root.was_mended("duration").then_some(Span::ZERO));
        let mut system = System::new(Clock { start, duration, date: date.map(|date| date.0) });
        system.set_folder(folder);
        for (name, declared) in &self.components {
            system.add_shared(name, declared.decoded.as_ref().map(|(_, (config, _))| config.clone()));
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

    fn expectations(
        &self,
        metrics: &BTreeMap<Text, Option<Vec<Text>>>,
        diagnostics: &mut Diagnostics,
    ) -> Vec<(String, Expectation)> {
        let nodes = self.root.node.get("expect").map_or(&[][..], Node::items);
        let compile = |(text, node): (&String, &Node)| {
            let compiled = Expectation::compile(text, metrics).map_err(|error| diagnostics.push(node.report(error)));
            Some((text.clone(), compiled.ok()?))
        };
        self.file.expect.iter().zip(nodes).filter_map(compile).collect()
    }

    fn place(&self, problems: Problems) -> Diagnostics {
        let mut diagnostics = Diagnostics::default();
        for problem in problems.list {
            let placed = match problem.place {
                Place::Duration => {
                    Some(self.root.node.get("duration").unwrap_or(&self.root.node).report(problem.error))
                }
                Place::Setting { component, setting } => self.components[&component].report(&setting, problem.error),
                Place::Connection { index, part } => {
                    Some(connections::origin(&self.connections[index].node, part).report(problem.error))
                }
                Place::Change { index, part } => {
                    let node = &self.changes[index].node;
                    Some(node.get(part).unwrap_or(node).report(problem.error))
                }
                Place::Group { name, member } => {
                    Some(groups::node(&self.root.node, &name, member).report(problem.error))
                }
            };
            placed.into_iter().for_each(|placed| diagnostics.push(placed));
        }
        diagnostics
    }
}

impl Pipeline {
    /// Reads and resolves a file.
    pub fn load(path: &Path, overrides: &[Override], registry: &Registry) -> Result<Self, Diagnostics> {
        Document::read(path)?.resolve(overrides, registry)
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.files[0]
    }

    /// The components and connections.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        self.declarations.file.seed
    }

    /// Every file that a run reads: the pipeline files, and the components' own.
    pub fn input_files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().chain(self.plan.files()).map(PathBuf::as_path).filter(|path| path.is_file())
    }

    /// Loads the resources and builds the components, to run or to step.
    pub fn build(&self, environment: &Environment) -> Result<Simulation, Diagnostics> {
        self.plan.build(environment).map_err(|problems| self.declarations.place(problems))
    }

    /// The type of a component.
    pub fn type_of(&self, component: &str) -> Option<&'static str> {
        self.declarations.components.get(component)?.decoded.as_ref().map(|(kind, _)| *kind)
    }

    /// Gives a failure within a setting's text, such as an inline script, its place in the file.
    pub(crate) fn place(&self, mut failure: Failure) -> Failure {
        let declared = self.declarations.components.get(&failure.component);
        let placed =
            declared.zip(failure.error.setting()).and_then(|(one, setting)| one.report(setting, failure.error.clone()));
        if let Some((file, line, column)) = placed.as_ref().and_then(Diagnostic::place)
// Nobody has seen that text, so the place within the setting says more.
&& !file.ends_with(" (resolved)")
        {
            failure.error = failure.error.at(Path::new(file), line, column);
        }
        failure
    }

    /// What is legal, but looks like an oversight: sources whose output goes nowhere, and loops that lag.
    pub fn warnings(&self) -> Vec<String> {
        let connected: BTreeSet<usize> = self.plan.connections().iter().map(|connection| connection.from.0).collect();
        let is_idle = |(index, one): &(usize, &PlannedComponent)| {
            one.interface.source != Source::No && !one.interface.outputs.is_empty() && !connected.contains(index)
        };
        let idle = self.plan.components().iter().enumerate().filter(is_idle);
        idle.map(|(_, one)| format!("no output of `{}` is connected", one.path))
            .chain(self.plan.warnings().to_vec())
            .chain(self.idle_checkpoints())
            .collect()
    }

    /// Evaluates its expectations.
    pub(crate) fn check(&self, metrics: &Metrics) -> Vec<Checked> {
        let checked = self.expectations.iter().map(|(text, expectation)| match expectation.evaluate(metrics) {
            Ok(verdict) => {
                Checked { expression: text.clone(), holds: verdict.holds, values: verdict.values, error: None }
            }
            Err(error) => Checked { expression: text.clone(), holds: false, values: Vec::new(), error: Some(error) },
        });
        checked.collect()
    }

    /// The same files with other contents, which are given as [`resolved`](Self::resolved) gives them.
    pub(crate) fn revised(&self, resolved: &Json) -> Result<Self, Diagnostics> {
        let revised = Document::from_resolved(resolved, &self.files)?.resolve(&[], &self.registry)?;
        Ok(Self { checking: self.checking + revised.checking, ..revised })
    }

    pub(crate) fn settings(&self) -> &PipelineFile {
        &self.declarations.file
    }

    /// The pipeline with overrides and parameters applied, and every default filled in.
    pub fn resolved(&self) -> Json {
        let Declarations { file, components, connections, changes, .. } = &*self.declarations;
        let components = self.plan.components().iter().filter_map(|PlannedComponent { path: name, filled, .. }| {
            let (kind, (_, settings)) = components[name].decoded.as_ref()?;
            let mut settings = settings.clone();
            for (setting, value) in filled {
                *setting.split('.').fold(&mut settings, |inside, key| &mut inside[key]) = value.clone();
            }
            let settings = settings.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.clone()));
            Some((name.to_string(), Json::Object([("type".into(), json!(kind))].into_iter().chain(settings).collect())))
        });
        let mut connections: Vec<_> = connections.iter().map(|declared| &declared.long).collect();
        connections.sort_by_key(|one| (&one.from, &one.to, one.delay));
        json!({
            "version": VERSION,
            "start": file.start,
            "duration": file.duration,
            "date": file.date.and_then(format::Date::text),
            "seed": file.seed,
            "parameters": file.parameters,
            "components": Json::Object(components.collect()),
            "connections": connections,
            "changes": changes.iter().map(|declared| &declared.written).collect::<Vec<_>>(),
            "groups": file.groups,
            "expect": file.expect,
            "checkpoints": file.checkpoints,
            "snapshot": file.snapshot,
        })
    }
}
