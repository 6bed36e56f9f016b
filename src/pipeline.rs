//! Pipeline files: from YAML to a checked plan, with every mistake shown where it was written.

mod changes;
mod checkpoints;
pub(crate) mod components;
mod connections;
mod declarations;
mod decode;
mod document;
mod exposed;
pub(crate) mod format;
mod groups;
mod nesting;
mod outline;
mod overrides;
mod parameters;
pub(crate) mod registry;
mod repair;
pub(crate) mod sweep;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};
use simbraid_engine::{
    Environment, Error, Failure, Interface, Plan, PlannedComponent, Simulation, Source, Text, nearest,
};
use simbraid_script::Expectation;

use crate::checked::Metrics;
use crate::conventions::{VERSION, is_not_for_names};
use crate::{Checked, Diagnostic, Diagnostics, Registry};
use declarations::Declarations;
pub(crate) use decode::DecodeError;
pub use document::Document;
use format::PipelineFile;
use nesting::{Nesting, Opened};
pub(crate) use outline::{named_paths, read_change};
use overrides::Handed;
pub use overrides::Override;
use registry::NESTED;
use tree::Origin;
pub(crate) use tree::{Entry, Node, Yaml};

/// A pipeline in which no mistake was found.
#[derive(Clone)]
pub struct Pipeline {
    /// The file itself, and then those that it extends or nests.
    files: Vec<PathBuf>,
    plan: Arc<Plan>,
    declarations: Arc<Declarations>,
    registry: Registry,
    expectations: Vec<(String, Expectation)>,
    /// The wall time for checking it, in which scripts are compiled and replayed files read.
    pub(crate) checking: Duration,
}

/// A folder, which is the working directory if its path is empty.
fn or_here(folder: &Path) -> &Path {
    if folder == Path::new("") { Path::new(".") } else { folder }
}

impl Document {
    /// Applies the overrides and the parameters, and checks everything that can be checked without
    /// building the components.
    pub fn resolve(&self, overrides: &[Override], registry: &Registry) -> Result<Pipeline, Diagnostics> {
        let began = Instant::now();
        let mut diagnostics = self.diagnostics.clone();
        let Some((declarations, files)) = self.declare(overrides, registry, &mut diagnostics) else {
            return Err(diagnostics);
        };
        let plan = declarations.system().plan();
        if plan.is_err() && self.is_part() && declarations.file.duration.is_none() {
            let error = Error::file(self.path(), "this is a part, with `inputs` or `outputs` and no `duration`");
            return Err(error.help("nest it in a pipeline with `type: pipeline`, or give it a `duration`").into());
        }
        let names = |interface: &Interface| interface.metrics.iter().map(|metric| metric.name.clone()).collect();
        let metrics = match &plan {
            Ok(plan) => {
                let declared =
                    plan.metric_names().into_iter().filter(|(path, _)| declarations.component(path).is_some());
                declared.map(|(path, names)| (path, Some(names))).collect()
            }
            Err(problems) => {
                problems.interfaces.iter().map(|(path, known)| (path.clone(), known.as_ref().map(names))).collect()
            }
        };
        let expectations = declarations.expectations(&metrics, &mut diagnostics);
        let plan = plan.map_err(|problems| diagnostics.extend(declarations.place(problems.list))).ok();
        plan.iter().for_each(|plan| declarations.check_checkpoints(plan, &mut diagnostics));
        diagnostics.or_ok(plan.map(|plan| Pipeline {
            files,
            plan: Arc::new(plan),
            declarations: Arc::new(declarations),
            registry: registry.clone(),
            expectations,
            checking: began.elapsed(),
        }))
    }

    /// Checks a [part](Self::is_part) as far as that can be done without a pipeline around it.
    pub fn check_part(&self, overrides: &[Override], registry: &Registry) -> Result<(), Diagnostics> {
        let name = self.path().file_stem().unwrap_or_default().to_string_lossy().replace(is_not_for_names, "_");
        let around = json!({"components": {&name: {"type": NESTED, "file": self.path().display().to_string()}}});
        let around = Self::from_resolved(&around, &[self.path().with_file_name("")])?;
        let inside = |change: &Override| Override { key: format!("{name}.{}", change.key), ..change.clone() };
        let mut diagnostics = Diagnostics::default();
        let declared = around.declare_around(
            Some(self),
            &overrides.iter().map(inside).collect::<Vec<_>>(),
            registry,
            &mut diagnostics,
        );
        if let Some((declarations, _)) = declared
            && let Err(mut problems) = declarations.system().plan()
        {
            problems.list.retain(|problem| !problem.is_lack);
            diagnostics.extend(declarations.place(problems.list));
        }
        diagnostics.or_ok(Some(()))
    }

    /// What it declares, and every pipeline file that was read for that.
    fn declare(
        &self,
        overrides: &[Override],
        registry: &Registry,
        diagnostics: &mut Diagnostics,
    ) -> Option<(Declarations, Vec<PathBuf>)> {
        self.declare_around(None, overrides, registry, diagnostics)
    }

    fn declare_around(
        &self,
        first: Option<&Self>,
        overrides: &[Override],
        registry: &Registry,
        diagnostics: &mut Diagnostics,
    ) -> Option<(Declarations, Vec<PathBuf>)> {
        let ((root, handed), file) = (self.expand(overrides, diagnostics), Some(self.path().to_owned()));
        let folder = or_here(self.path().parent().unwrap_or(Path::new(""))).to_owned();
        let mut nesting = Nesting { registry, files: self.files.clone(), around: Vec::new(), count: 0, first };
        let declarations =
            Declarations::read(Opened { root, per: None, folder, file, handed }, "", &mut nesting, diagnostics)?;
        Some((declarations, nesting.files))
    }

    fn expand(&self, overrides: &[Override], diagnostics: &mut Diagnostics) -> (Node, Handed) {
        let (mut root, mut handed) = (self.root.clone(), Handed::new());
        let mut changed = self.idle_parameters();
        for change in overrides {
            match change.apply(&mut root, &mut handed) {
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
        (root, handed)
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

    /// The folder that its scripts may import from.
    pub(crate) fn folder(&self) -> &Path {
        &self.declarations.folder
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
        self.plan.build(environment).map_err(|problems| self.declarations.place(problems.list))
    }

    /// The type of the component with this path.
    pub fn type_of(&self, component: &str) -> Option<&'static str> {
        self.declarations.component(component)?.kind
    }

    /// Gives a failure within a setting's text, such as an inline script, its place in the file.
    pub(crate) fn place(&self, mut failure: Failure) -> Failure {
        // An instance's id stands in brackets.
        let planned: String =
            failure.component.split('[').map(|part| part.rsplit(']').next().unwrap_or(part)).collect();
        let declared = self.declarations.component(&planned);
        let placed =
            declared.zip(failure.error.setting()).and_then(|(one, setting)| one.report(setting, failure.error.clone()));
        // Nobody has seen a resolved pipeline's text, so the place within the setting says more.
        if let Some((file, line, column)) = placed.as_ref().and_then(Diagnostic::place)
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
        let (file, components) = (&self.declarations.file, self.plan.every_component());
        let own = self.declarations.resolved("", &components.into_iter().map(|one| (one.path.as_str(), one)).collect());
        let mut resolved = json!({
            "version": VERSION,
            "start": file.start,
            "duration": file.duration,
            "date": file.date.and_then(format::Date::text),
            "seed": file.seed,
            "parameters": file.parameters,
            "components": own["components"],
            "connections": own["connections"],
            "changes": own["changes"],
            "groups": own["groups"],
            "expect": file.expect,
            "checkpoints": file.checkpoints,
            "snapshot": file.snapshot,
        });
        if file.folder.is_some() {
            resolved["folder"] = self.folder().display().to_string().into();
        }
        resolved
    }
}
