//! Checks a system and resolves its names, collecting every mistake.

pub(crate) mod boundary;
pub(crate) mod changes;
pub(crate) mod connect;
pub(crate) mod describe;
pub(crate) mod flatten;
pub(crate) mod groups;
pub(crate) mod loops;
pub(crate) mod mapping;
mod order;
pub(crate) mod pool;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::system::{Member, path_in};
use crate::{Clock, Config, Error, Interface, Port, Shape, Source, Span, Stepping, System, Text, Timing};
use flatten::{Flat, Side};
use mapping::Mapping;
use pool::PoolPlan;

/// The most ticks of one component in one run: more than a year at 10 kHz.
const TICK_LIMIT: u64 = 1_000_000_000_000;

/// Where in a system a mistake is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the clock's duration, or its lack of one.
    Duration,
    /// In a component's setting; "" is the component itself.
    Setting {
        /// The component's path.
        component: Text,
        /// The setting, with dots leading into nested keys and list items.
        setting: String,
    },
    /// In a connection.
    Connection {
        /// The path of the nested system that it is in; "" for the outermost.
        scope: Text,
        /// Its number there, in the order in which they were added.
        index: usize,
        /// A key of its long form, such as `from` or `delay`; "" is the whole connection.
        part: &'static str,
    },
    /// In a timed change.
    Change {
        /// The path of the nested system that it is in; "" for the outermost.
        scope: Text,
        /// Its number there, in the order in which they were added.
        index: usize,
        /// One of its keys; "" is the whole change.
        part: &'static str,
    },
    /// In a group.
    Group {
        /// The path of the nested system that it is in; "" for the outermost.
        scope: Text,
        /// Its name.
        name: Text,
        /// The member's number, if one is at fault.
        member: Option<usize>,
    },
    /// In an exposed port.
    Exposed {
        /// The path of the nested system.
        scope: Text,
        /// `inputs` or `outputs`.
        section: &'static str,
        /// The port's name.
        name: Text,
    },
}

impl Place {
    pub(crate) fn setting(component: &Text, setting: &str) -> Self {
        Self::Setting { component: component.clone(), setting: setting.into() }
    }

    fn exposed(scope: &str, side: Side, name: &Text) -> Self {
        let section = if side == Side::Input { "inputs" } else { "outputs" };
        Self::Exposed { scope: scope.into(), section, name: name.clone() }
    }

    fn part(&self, key: &'static str) -> Self {
        let mut place = self.clone();
        if let Self::Connection { part, .. } | Self::Change { part, .. } = &mut place {
            *part = key;
        }
        place
    }
}

/// A mistake in a system.
#[derive(Clone, Debug)]
pub struct Problem {
    /// Where it is.
    pub place: Place,
    /// What it is.
    pub error: Error,
    /// Whether it is only something lacking that a system around this one could give: a duration, a
    /// resource, or a connection to an exposed input.
    pub is_lack: bool,
}

/// Every mistake in a system.
#[derive(Clone, Debug, Default)]
pub struct Problems {
    /// The mistakes.
    pub list: Vec<Problem>,
    /// Each component's interface, where it could be described all the same.
    pub interfaces: BTreeMap<Text, Option<Interface>>,
}

impl Problems {
    pub(crate) fn add(&mut self, place: Place, error: Error) {
        self.list.push(Problem { place, error, is_lack: false });
    }

    pub(crate) fn add_lack(&mut self, place: Place, error: Error) {
        self.list.push(Problem { place, error, is_lack: true });
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.list.iter().try_for_each(|Problem { place, error, .. }| match place {
            Place::Duration => writeln!(out, "duration: {error}"),
            Place::Setting { component, setting } if setting.is_empty() => writeln!(out, "{component}: {error}"),
            Place::Setting { component, setting } => writeln!(out, "{component}.{setting}: {error}"),
            Place::Connection { scope, index, .. } => {
                writeln!(out, "{} {}: {error}", path_in(scope, "connection"), index + 1)
            }
            Place::Change { scope, index, .. } => writeln!(out, "{} {}: {error}", path_in(scope, "change"), index + 1),
            Place::Group { scope, name, .. } => writeln!(out, "group {}: {error}", path_in(scope, name)),
            Place::Exposed { scope, section, name } => writeln!(out, "{scope}.{section}.{name}: {error}"),
        })
    }
}

impl std::error::Error for Problems {}

/// A component of a [`Plan`].
#[derive(Clone)]
pub struct PlannedComponent {
    /// Its name, after those of the nested pipelines that it is in.
    pub path: Text,
    /// Its interface, in which open inputs have their sources' fields.
    pub interface: Interface,
    /// The components whose resources it uses.
    pub resources: Vec<Text>,
    /// The defaults that it [filled in](crate::Describe::fill_in), by setting.
    pub filled: Vec<(String, serde_json::Value)>,
    /// The numbers of its inputs that a connection leads to.
    pub connected: BTreeSet<usize>,
    pub(crate) config: Arc<dyn Config>,
    pub(crate) folder: PathBuf,
    pub(crate) in_circle: bool,
    pub(crate) first_input: usize,
    pub(crate) first_output: usize,
    /// The number of each input, and of each output, by its name. There may be many thousands.
    pub(crate) numbers: Arc<[FxHashMap<Text, usize>; 2]>,
}

/// A connection of a [`Plan`].
#[derive(Clone, Debug)]
pub struct PlannedConnection {
    /// The number of the source component, and of its output.
    pub from: (usize, usize),
    /// The number of the target component, and of its input.
    pub to: (usize, usize),
    /// How much later the input sees what is published.
    pub delay: Span,
    pub(crate) place: Place,
    pub(crate) fields: Mapping,
    pub(crate) answers: Mapping,
}

/// A checked system, from which any number of runs can be [built](Self::build).
#[derive(Clone)]
pub struct Plan {
    clock: Clock,
    components: Vec<PlannedComponent>,
    connections: Vec<PlannedConnection>,
    files: Vec<PathBuf>,
    /// The components' numbers in the order in which they react.
    pub(crate) order: Vec<usize>,
    /// The stretches of that order whose components depend on each other; most hold one.
    pub(crate) circles: Vec<Range<usize>>,
    /// For each input of the system, whether a connection or a change leads to it.
    pub(crate) fed: Vec<bool>,
    pub(crate) changes: Vec<changes::PlannedChange>,
    pub(crate) loops: Vec<loops::Loop>,
    pub(crate) couplings: BTreeMap<Text, groups::Coupling>,
    /// The ports that each exposed one leads to.
    aliases: BTreeMap<(Text, Side), Vec<connect::End>>,
    /// Whether it has no mistake, and so can be built.
    is_sound: bool,
    warnings: Vec<String>,
}

impl System {
    /// Checks the system, without building or running anything.
    pub fn plan(&self) -> Result<Plan, Problems> {
        let (plan, mut problems, _) = Flat::new(self, "", self).plan();
        if plan.is_sound {
            return Ok(plan);
        }
        let has_ports = |member: &Member| !matches!(member, Member::Nested(nested) if nested.per.is_none());
        let members = self.descendants("").into_iter().filter(|(_, member)| has_ports(member));
        problems.interfaces = members.map(|(path, _)| (path, None)).collect();
        problems.interfaces.extend(plan.components.into_iter().map(|one| (one.path, Some(one.interface))));
        Err(problems)
    }
}

impl Flat<'_> {
    /// The plan as far as it goes, its mistakes, and the resources that it needs from outside.
    fn plan(&self) -> (Plan, Problems, Vec<describe::Need>) {
        let mut problems = self.problems.clone();
        let described = describe::describe(self, &mut problems);
        let mut plan = Plan {
            clock: self.root.clock,
            components: described.components,
            connections: Vec::new(),
            files: described.files,
            order: Vec::new(),
            circles: Vec::new(),
            fed: Vec::new(),
            changes: Vec::new(),
            loops: Vec::new(),
            couplings: BTreeMap::new(),
            aliases: BTreeMap::new(),
            is_sound: false,
            warnings: described.warnings,
        };
        connect::connect(self, &described.links, &mut plan, &mut problems);
        loops::report_unsolvable(&plan, &mut problems);
        groups::form(self, &mut plan, &mut problems);
        plan.check_timing(&mut problems);
        let complete =
            plan.components.len() == self.components.len() && plan.pools().all(|(_, pool)| pool.plan.is_sound);
        if self.top.is_empty() {
            plan.check_ending(complete, &mut problems);
            plan.check_files(&mut problems);
        }
        if complete && problems.list.is_empty() {
            order::arrange(&mut plan);
            (plan.loops, plan.is_sound) = (loops::within_instants(&plan), true);
        }
        (plan, problems, described.needs)
    }
}

impl PlannedComponent {
    /// The plan of each instance, if it is a nested pipeline with one for each row of a table. Two of that
    /// plan's components stand for the instance's inputs and outputs.
    pub fn instance(&self) -> Option<&Plan> {
        self.settings::<PoolPlan>().map(|pool| &*pool.plan)
    }
}

impl Plan {
    /// The run's clock.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// The components, ordered by path.
    pub fn components(&self) -> &[PlannedComponent] {
        &self.components
    }

    /// The components, and then those inside the instances of each, as the [monitor](crate::Monitor)
    /// numbers them. A path may come again, for a part that is run inside the instances.
    pub fn every_component(&self) -> Vec<&PlannedComponent> {
        self.components.iter().chain(self.pools().flat_map(|(_, pool)| pool.plan.every_component())).collect()
    }

    /// The components that run instances, with their numbers.
    pub(crate) fn pools(&self) -> impl Iterator<Item = (usize, &PoolPlan)> {
        self.components.iter().enumerate().filter_map(|(node, one)| Some((node, one.settings()?)))
    }

    /// The names of each component's metrics. Those inside instances come with their extremes.
    pub fn metric_names(&self) -> BTreeMap<Text, Vec<Text>> {
        let mut names = BTreeMap::new();
        for (number, one) in self.every_component().into_iter().enumerate() {
            let suffixes = if number < self.components.len() { &[""][..] } else { &pool::METRIC_SUFFIXES };
            let metrics = one.interface.metrics.iter();
            let metrics =
                metrics.flat_map(|metric| suffixes.iter().map(|suffix| format!("{}{suffix}", metric.name).into()));
            names.entry(one.path.clone()).or_insert_with(|| metrics.collect());
        }
        names
    }

    /// The outputs that nested pipelines without instances expose, as `pipeline.port`.
    pub fn exposed_outputs(&self) -> impl Iterator<Item = (&str, &Port)> {
        let outputs = self.aliases.iter().filter(|((_, side), _)| *side == Side::Output);
        outputs.filter_map(|((path, _), ends)| Some((path.as_str(), self.output(*ends.first()?))))
    }

    /// The connections, ordered by source.
    pub fn connections(&self) -> &[PlannedConnection] {
        &self.connections
    }

    /// The files that components read.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// What is legal, but may not give the results that were meant.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// An input's number among those of the whole system.
    pub(crate) fn slot(&self, (component, port): (usize, usize)) -> usize {
        self.components[component].first_input + port
    }

    /// The output at which a connection starts.
    pub fn output(&self, (component, port): (usize, usize)) -> &Port {
        &self.components[component].interface.outputs[port]
    }

    /// The input at which a connection ends.
    pub fn input(&self, (component, port): (usize, usize)) -> &Port {
        &self.components[component].interface.inputs[port]
    }

    pub(crate) fn output_name(&self, output: (usize, usize)) -> String {
        format!("{}.{}", self.components[output.0].path, self.output(output).name)
    }

    pub(crate) fn input_name(&self, input: (usize, usize)) -> String {
        format!("{}.{}", self.components[input.0].path, self.input(input).name)
    }

    fn check_timing(&self, problems: &mut Problems) {
        let mut rollback_steps = BTreeMap::new();
        for PlannedComponent { path, interface, .. } in &self.components {
            let mut fault = |setting, message: String| problems.add(Place::setting(path, setting), Error::new(message));
            let decides = |ports: &[Port]| ports.iter().any(|port| port.shape == Shape::Decision);
            if let (Some(step), Some(duration)) = (interface.timing.period(), self.clock.duration)
                && step.last_tick(duration) > TICK_LIMIT
            {
                fault("step", format!("a step of {step} for {duration} is more than the limit of 10^12 steps"));
            }
            // Its state is ahead of the clock, so its answers would come from the future.
            if matches!(interface.timing, Timing::Advance(_)) && decides(&interface.inputs) {
                fault("", "an advancing component cannot answer decisions".into());
            }
            if let Stepping::RollsBack(group) = &interface.stepping {
                if *rollback_steps.entry(group).or_insert(interface.timing) != interface.timing {
                    fault("step", format!("the components of the group `{group}` need one step"));
                }
                if decides(&interface.outputs) {
                    fault("", "a component that rolls back cannot ask for decisions".into());
                }
            }
        }
    }

    /// Two copies of a nested pipeline may name the same file.
    fn check_files(&self, problems: &mut Problems) {
        let mut writers = BTreeMap::new();
        for PlannedComponent { path, interface, .. } in &self.components {
            for file in interface.files.iter().chain(&interface.attachments) {
                if let Some(other) = writers.insert(file, path).filter(|other| *other != path) {
                    let error = Error::new(format!("`{other}` writes `{file}` too"));
                    problems.add(Place::setting(path, ""), error.help("give each file a name of its own"));
                }
            }
        }
    }

    fn check_ending(&self, complete: bool, problems: &mut Problems) {
        if self.clock.duration.is_some() {
            return;
        }
        for endless in self.components.iter().filter(|one| one.interface.source == Source::Endless) {
            let error = Error::new(format!("`{}` never ends, and the run has no `duration`", endless.path));
            problems.add_lack(
                Place::setting(&endless.path, ""),
                error.help("give the run a `duration`, or the source an `until`"),
            );
        }
        if complete && self.components.iter().all(|one| one.interface.source == Source::No) {
            let error = Error::new("the run has no `duration`, and no source whose end would end it");
            problems.add_lack(Place::Duration, error.help("give it one, such as `duration: 10min`"));
        }
    }
}
