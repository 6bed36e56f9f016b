//! A component's settings, and what they are told while describing and building it.

use std::any::Any;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::Serialize;

use crate::plan::describe::Need;
use crate::simulation::Site;
use crate::system::{Member, outwards, path_in, split_path};
use crate::{
    Clock, Component, Error, Input, InputFile, Interface, Output, Plan, PlannedComponent, Port, Problem, Problems,
    RandomKey, Ranks, Resource, Resources, Result, System, Text, Value,
};

/// A component's fixed settings. They never change during a run; see [`Port::tunable`] for those
/// that do.
pub trait Config: Any + Send + Sync {
    /// States the component's ports without building it, and reports every mistake in the settings
    /// through [`Describe::problem`]. Gives `None` only if a mistake leaves the ports unknown.
    fn describe(&self, describe: &mut Describe) -> Option<Interface>;

    /// Builds the component. `check` builds too, so this may read files, but writes none.
    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>>;

    /// What a user means by the value of a timed change to a signal input, if the component has its own rules
    /// for that, or knows why it has no such input.
    fn interpret(&self, _input: &str, _written: &Value) -> Option<Result<Value>> {
        None
    }

    /// For a component that writes a table: the settings of one that writes the same table from events. Inside
    /// the instances of a [nested](crate::Nested) system, what this one would take becomes such events, with the
    /// further field [`INSTANCE`](crate::INSTANCE), and one table holds them all.
    fn gatherer(&self) -> Option<Arc<dyn Config>> {
        None
    }
}

/// A connection into the component that is being described.
#[derive(Clone, Debug)]
pub struct Incoming {
    /// The source, as `component.port`.
    pub source: String,
    /// The source's port.
    pub port: Port,
    /// The input that the connection names, if it names one.
    pub input: Option<Text>,
}

/// What a [`Config`] may ask and report while it describes its component. A `setting` is the key
/// at which a mistake is shown; dots lead into nested keys and list items, and "" is the component.
pub struct Describe<'a> {
    pub(crate) path: &'a str,
    pub(crate) clock: Clock,
    pub(crate) is_in_instance: bool,
    pub(crate) incoming: Option<Vec<Incoming>>,
    pub(crate) named: &'a Named<'a>,
    /// The one that the component is declared in.
    pub(crate) system: &'a System,
    pub(crate) report: Report,
}

/// The names by which connections and changes refer to one component's ports.
#[derive(Default)]
pub(crate) struct Named<'a> {
    pub inputs: BTreeSet<&'a str>,
    pub outputs: BTreeSet<&'a str>,
}

#[derive(Default)]
pub(crate) struct Report {
    pub read_incoming: bool,
    pub problems: Vec<(String, Error)>,
    pub warnings: Vec<String>,
    pub files: Vec<PathBuf>,
    pub filled: Vec<(String, serde_json::Value)>,
    /// The setting, the provider and the kind of resource.
    pub needs: Vec<(String, Text, Option<&'static str>)>,
    /// Of a pool: the resources that its instances need from outside.
    pub inner_needs: Vec<Need>,
    /// Of a pool: the mistakes inside.
    pub inner_problems: Vec<Problem>,
    /// The setting, the two ends, and whether it is left out if either port is missing.
    pub connections: Vec<(String, String, String, bool)>,
}

impl<'a> Describe<'a> {
    /// The component's name, after those of the nested pipelines that it is in.
    pub fn path(&self) -> &str {
        self.path
    }

    /// The name that its own pipeline knows it by.
    pub fn name(&self) -> &str {
        split_path(self.path).1
    }

    /// Whether it is built once for each row of a table. It can then write no files of its own.
    pub fn is_in_instance(&self) -> bool {
        self.is_in_instance
    }

    /// The run's clock.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// The folder of the pipeline file.
    pub fn folder(&self) -> &Path {
        &self.system.folder
    }

    /// The inputs that connections and changes name. A component with very many possible ports can
    /// declare just those that are used.
    pub fn named_inputs(&self) -> &'a BTreeSet<&'a str> {
        &self.named.inputs
    }

    /// The outputs that connections name.
    pub fn named_outputs(&self) -> &'a BTreeSet<&'a str> {
        &self.named.outputs
    }

    /// Reports a mistake in a setting.
    pub fn problem(&mut self, setting: &str, error: Error) {
        self.report.problems.push((setting.into(), error));
    }

    /// Tells of something that is legal, but may not give the results that were meant.
    pub fn warn(&mut self, warning: impl std::fmt::Display) {
        self.report.warnings.push(format!("`{}`: {warning}", self.path));
    }

    /// Reports the error, if there is one.
    pub fn check<T>(&mut self, setting: &str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.problem(setting, error)).ok()
    }

    /// Records a default that the config's type cannot state, such as one that a script declares, so
    /// that the run's record has it. The setting's path leads through maps only.
    pub fn fill_in(&mut self, setting: &str, value: serde_json::Value) {
        self.report.filled.push((setting.into(), value));
    }

    /// Declares a file that the component reads, so that its hash is recorded with the results.
    /// Reports it and gives `None` if it is missing.
    pub fn file<'f>(&mut self, setting: &str, file: &'f InputFile) -> Option<&'f Path> {
        self.check(setting, file.check_exists())?;
        self.report.files.push(file.path().to_owned());
        Some(file.path())
    }

    /// Declares that a setting names the provider of a resource, of one kind or of any.
    pub fn resource(&mut self, setting: &str, provider: &str, kind: Option<&'static str>) {
        self.report.needs.push((setting.into(), provider.into(), kind));
    }

    /// Declares that a setting connects `source` (`component.port`) to one of its own inputs.
    pub fn connect(&mut self, setting: &str, source: &str, input: &str) {
        self.join(setting, source, &format!("{}.{input}", self.name()));
    }

    /// Declares that a setting connects any two ports.
    pub fn join(&mut self, setting: &str, from: &str, to: &str) {
        self.report.connections.push((setting.into(), from.into(), to.into(), false));
    }

    /// The same, but only if their components have those ports.
    pub fn join_if_present(&mut self, setting: &str, from: &str, to: &str) {
        self.report.connections.push((setting.into(), from.into(), to.into(), true));
    }

    /// The name and settings of each component of one type in its own pipeline.
    pub fn all<C: Config>(&self) -> Vec<(&'a str, &'a C)> {
        let of_type = |(name, member): (&'a Text, &'a Member)| match member {
            Member::Component(config) => Some((name.as_str(), (&**config as &dyn Any).downcast_ref()?)),
            Member::Faulty | Member::Nested(_) => None,
        };
        self.system.components.iter().filter_map(of_type).collect()
    }

    /// Whether a component's settings have mistakes of their own, so that it is missing from [`all`](Self::all).
    pub fn is_faulty(&self, component: &str) -> bool {
        matches!(self.system.components.get(component), Some(Member::Faulty))
    }

    /// The connections into this component, ordered by source, for ports that depend on them. Gives
    /// `None` while a source is not described: return `None` too, and the engine asks again if it can.
    ///
    /// A connection that names no input goes to the one named as its source, or else to the only one.
    pub fn incoming(&mut self) -> Option<Vec<Incoming>> {
        self.report.read_incoming = true;
        self.incoming.clone()
    }
}

/// What differs between runs of one [`Plan`].
#[derive(Clone, Default)]
pub struct Environment {
    /// The seed of every random stream.
    pub seed: u64,
    /// The folder that components write their files into.
    pub results: PathBuf,
    /// Resources that are loaded already. Runs that share this load each of them once.
    pub resources: Resources,
    /// Whether components are built only to find mistakes. They then load no foreign code.
    pub checking: bool,
    /// Raised when the run is to stop, so that a component that waits for the outside can give up.
    pub stop: Arc<AtomicBool>,
    /// Whether any output may be [watched](crate::Simulation::watch), and any input
    /// [changed](crate::Simulation::apply), while the run goes on.
    pub steered: bool,
    /// The processes that the run is spread over, if there are several.
    pub ranks: Option<Arc<Ranks>>,
}

/// What a [`Config`] may ask while it builds its component.
pub struct Build<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) component: &'a PlannedComponent,
    pub(crate) path: &'a str,
    pub(crate) site: &'a Site,
    pub(crate) clock: Clock,
    pub(crate) provided: &'a mut Vec<(Text, Arc<dyn Resource>)>,
    pub(crate) problems: &'a mut Problems,
}

impl<'a> Build<'a> {
    /// The component's name, after those of the nested pipelines that it is in, such as `cars[17].ecu`.
    pub fn path(&self) -> &'a str {
        self.path
    }

    /// The name that its own pipeline knows it by.
    pub fn name(&self) -> &'a str {
        split_path(&self.component.path).1
    }

    /// What `make` gives, which is called just once for all the instances of this component in a run.
    pub fn once<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        self.site.made.get_or_load(&(self.site.first_number, &self.component.path), make)
    }

    /// The run's clock. That of an instance starts when its entity appears.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// The folder of the pipeline file.
    pub fn folder(&self) -> &'a Path {
        &self.component.folder
    }

    /// The folder for result files. It may not exist until the component starts.
    pub fn results(&self) -> &'a Path {
        &self.site.environment.results
    }

    /// Whether the component is built [only to find mistakes](Environment::checking).
    pub fn is_checking(&self) -> bool {
        self.site.environment.checking
    }

    /// The flag that is raised when the run is [to stop](Environment::stop).
    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        self.site.environment.stop.clone()
    }

    /// Whether what it publishes can come back to its inputs without delay.
    pub fn is_in_circle(&self) -> bool {
        self.component.in_circle
    }

    /// The root of this component's random streams, from the seed and its path.
    pub fn random(&self) -> RandomKey {
        RandomKey::new(self.site.environment.seed).named(self.path())
    }

    /// The component's interface, in which [open](Port::open) inputs have their sources' fields.
    pub fn interface(&self) -> &'a Interface {
        &self.component.interface
    }

    /// The handle of an input.
    pub fn input(&self, name: &str) -> Result<Input> {
        let index =
            self.component.numbers[0].get(name).ok_or_else(|| unknown(&self.interface().inputs, "input", name))?;
        Ok(Input((self.component.first_input + index) as u32))
    }

    /// The handle of an output.
    pub fn output(&self, name: &str) -> Result<Output> {
        let index =
            self.component.numbers[1].get(name).ok_or_else(|| unknown(&self.interface().outputs, "output", name))?;
        Ok(Output((self.component.first_output + index) as u32))
    }

    /// The handle of each input, in the interface's order.
    pub fn inputs(&self) -> impl Iterator<Item = Input> + use<> {
        (self.component.first_input as u32..).take(self.interface().inputs.len()).map(Input)
    }

    /// The handle of each output, in the interface's order.
    pub fn outputs(&self) -> impl Iterator<Item = Output> + use<> {
        (self.component.first_output as u32..).take(self.interface().outputs.len()).map(Output)
    }

    /// Whether a connection or a timed change leads to an input.
    pub fn is_fed(&self, input: Input) -> bool {
        self.plan.fed[input.0 as usize]
    }

    /// Whether the run is [steered](Environment::steered), so that ports may be used which are not connected.
    pub fn is_steered(&self) -> bool {
        self.site.environment.steered
    }

    /// The processes among which it is to [split](Interface::splits) its work, if there are several.
    pub fn ranks(&self) -> Option<Arc<Ranks>> {
        self.site.environment.ranks.clone().filter(|_| self.interface().splits && self.site.instance.is_none())
    }

    /// Whether a connection starts at an output.
    pub fn is_read(&self, output: Output) -> bool {
        let slot = |(component, port): (usize, usize)| self.plan.components()[component].first_output + port;
        self.plan.connections().binary_search_by_key(&(output.0 as usize), |one| slot(one.from)).is_ok()
    }

    /// The name and settings of each component of one type in its own pipeline.
    pub fn all<C: Config>(&self) -> Vec<(&'a str, &'a C)> {
        let beside = self.plan.components().iter().filter(|one| split_path(&one.path).0 == self.scope());
        beside.filter_map(|one| Some((split_path(&one.path).1, one.settings()?))).collect()
    }

    fn scope(&self) -> &'a str {
        split_path(&self.component.path).0
    }

    /// The settings of the components of one type that an output is connected to.
    pub fn readers<C: Config>(&self, output: &str) -> Vec<&'a C> {
        let (plan, components) = (self.plan, self.plan.components());
        let connections = plan.connections().iter();
        let own = connections
            .filter(|one| components[one.from.0].path == self.component.path && plan.output(one.from).name == output);
        own.filter_map(|one| components[one.to.0].settings()).collect()
    }

    /// Provides this component's resource. `load` runs only if no run that shares the
    /// [`Environment`]'s resources has loaded one of this type from equal `settings`.
    pub fn provide<R: Resource>(
        &mut self,
        settings: &impl Serialize,
        load: impl FnOnce() -> Result<R>,
    ) -> Result<Arc<R>> {
        let resource = self.site.environment.resources.get_or_load(settings, load)?;
        self.provided.push((self.component.path.clone(), resource.clone()));
        Ok(resource)
    }

    /// The resource of a provider that was [declared](Describe::resource), as its own type.
    pub fn resource<R: Resource>(&self, provider: &str) -> Result<Arc<R>> {
        let resource: Arc<dyn Any + Send + Sync> = self.any_resource(provider)?;
        resource.downcast().map_err(|_| Error::new(format!("`{provider}` provides another kind of resource")))
    }

    /// The system's resource, if it has exactly one.
    pub fn only_resource(&self) -> Option<Arc<dyn Resource>> {
        if let [(_, only)] = &self.provided[..] { Some(only.clone()) } else { None }
    }

    /// The resource of any provider: the nearest of that name, from its own pipeline outwards.
    pub fn any_resource(&self, provider: &str) -> Result<Arc<dyn Resource>> {
        // A port's frame is a whole path.
        let is_frame = self.interface().inputs.iter().any(|port| port.frame.as_deref() == Some(provider));
        let mut paths = outwards(if is_frame { "" } else { self.scope() }).map(|scope| path_in(scope, provider));
        let found = paths.find_map(|path| self.provided.iter().find(|(name, _)| *name == path));
        let unknown = || Error::unknown("resource", provider, self.provided.iter().map(|(name, _)| name));
        found.map(|(_, resource)| resource.clone()).ok_or_else(unknown)
    }
}

impl PlannedComponent {
    /// Its settings, if they are of this type.
    pub fn settings<C: Config>(&self) -> Option<&C> {
        (&*self.config as &dyn Any).downcast_ref()
    }
}

pub(crate) fn unknown(ports: &[Port], what: &str, name: &str) -> Error {
    Error::unknown(what, name, ports.iter().map(|port| &port.name))
}
