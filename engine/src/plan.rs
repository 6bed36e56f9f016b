//! Checks a system and resolves its names, collecting every mistake.

pub(crate) mod changes;
pub(crate) mod connect;
mod describe;
pub(crate) mod groups;
pub(crate) mod loops;
pub(crate) mod mapping;
mod order;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Clock, Config, Error, Interface, Port, Shape, Source, Span, Stepping, System, Text, Timing};
use mapping::Mapping;

/// The most ticks of one component in one run: more than a year at 10 kHz.
const TICK_LIMIT: u64 = 1_000_000_000_000;

/// Where in a system a mistake is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the clock's duration, or its lack of one.
    Duration,
    /// In a component's setting; "" is the component itself.
    Setting {
        /// The component.
        component: Text,
        /// The setting, with dots leading into nested keys and list items.
        setting: String,
    },
    /// In a connection.
    Connection {
        /// Its number, in the order in which they were added.
        index: usize,
        /// A key of its long form, such as `from` or `delay`; "" is the whole connection.
        part: &'static str,
    },
    /// In a timed change.
    Change {
        /// Its number, in the order in which they were added.
        index: usize,
        /// One of its keys; "" is the whole change.
        part: &'static str,
    },
    /// In a group.
    Group {
        /// Its name.
        name: Text,
        /// The member's number, if one is at fault.
        member: Option<usize>,
    },
}

impl Place {
    pub(crate) fn setting(component: &Text, setting: &str) -> Self {
        Self::Setting { component: component.clone(), setting: setting.into() }
    }

    fn part(&self, part: &'static str) -> Self {
        match *self {
            Self::Connection { index, .. } => Self::Connection { index, part },
            _ => self.clone(),
        }
    }
}

/// A mistake in a system.
#[derive(Clone, Debug)]
pub struct Problem {
    /// Where it is.
    pub place: Place,
    /// What it is.
    pub error: Error,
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
        self.list.push(Problem { place, error });
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.list.iter().try_for_each(|Problem { place, error }| match place {
            Place::Duration => writeln!(out, "duration: {error}"),
            Place::Setting { component, setting } if setting.is_empty() => writeln!(out, "{component}: {error}"),
            Place::Setting { component, setting } => writeln!(out, "{component}.{setting}: {error}"),
            Place::Connection { index, .. } => writeln!(out, "connection {}: {error}", index + 1),
            Place::Change { index, .. } => writeln!(out, "change {}: {error}", index + 1),
            Place::Group { name, .. } => writeln!(out, "group {name}: {error}"),
        })
    }
}

impl std::error::Error for Problems {}

/// A component of a [`Plan`].
#[derive(Clone)]
pub struct PlannedComponent {
    /// Its name.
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
    pub(crate) in_circle: bool,
    pub(crate) first_input: usize,
    pub(crate) first_output: usize,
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
    pub(crate) folder: PathBuf,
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
    warnings: Vec<String>,
}

impl System {
    /// Checks the system, without building or running anything.
    pub fn plan(&self) -> Result<Plan, Problems> {
        let mut problems = Problems::default();
        let mut described = describe::describe(self, &mut problems);
        let mut plan = Plan {
            clock: self.clock,
            folder: self.folder.clone(),
            components: std::mem::take(&mut described.components),
            connections: Vec::new(),
            files: std::mem::take(&mut described.files),
            order: Vec::new(),
            circles: Vec::new(),
            fed: Vec::new(),
            changes: Vec::new(),
            loops: Vec::new(),
            couplings: BTreeMap::new(),
            warnings: described.warnings,
        };
        connect::connect(self, &described.connections, &mut plan, &mut problems);
        loops::report_unsolvable(&plan, &mut problems);
        groups::form(self, &mut plan, &mut problems);
        plan.check_timing(&mut problems);
        let complete = plan.components.len() == self.components.len();
        plan.check_ending(complete, &mut problems);
        if complete && problems.list.is_empty() {
            order::arrange(&mut plan);
            plan.loops = loops::within_instants(&plan);
            return Ok(plan);
        }
        problems.interfaces = self.components.keys().map(|name| (name.clone(), None)).collect();
        problems.interfaces.extend(plan.components.into_iter().map(|one| (one.path, Some(one.interface))));
        Err(problems)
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

    /// The components, as the [monitor](crate::Monitor) numbers them.
    pub fn every_component(&self) -> Vec<&PlannedComponent> {
        self.components.iter().collect()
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

    fn check_ending(&self, complete: bool, problems: &mut Problems) {
        if self.clock.duration.is_some() {
            return;
        }
        for endless in self.components.iter().filter(|one| one.interface.source == Source::Endless) {
            let error = Error::new(format!("`{}` never ends, and the run has no `duration`", endless.path));
            problems.add(
                Place::setting(&endless.path, ""),
                error.help("give the run a `duration`, or the source an `until`"),
            );
        }
        if complete && self.components.iter().all(|one| one.interface.source == Source::No) {
            let error = Error::new("the run has no `duration`, and no source whose end would end it");
            problems.add(Place::Duration, error.help("give it one, such as `duration: 10min`"));
        }
    }
}
