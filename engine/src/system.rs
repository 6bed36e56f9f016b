//! A system as it was declared: a clock, named components and connections, not yet checked.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Config, Error, Kind, Result, Span, Text, Time, Value};

/// When a run starts and ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    /// The first instant. Ticks count from it.
    pub start: Time,
    /// How long the run lasts; without it, until no work is left.
    pub duration: Option<Span>,
    /// The Unix time, in nanoseconds, at which the clock reads zero.
    pub date: Option<i64>,
}

impl Clock {
    /// A clock from zero to `duration`.
    pub fn lasting(duration: Span) -> Self {
        Self { duration: Some(duration), ..Self::default() }
    }

    /// The last instant; [`Time::NEVER`] without a duration.
    pub fn end(&self) -> Time {
        self.duration.map_or(Time::NEVER, |duration| self.start + duration)
    }
}

/// A connection from an output to an input.
#[derive(Clone, Debug, PartialEq)]
pub struct Connection {
    /// The output, as `component.port`; a component alone stands for its only output.
    pub from: String,
    /// The input, likewise.
    pub to: String,
    /// How much later the input sees what is published.
    pub delay: Span,
    /// What a signal's reader sees until the first value arrives: a number in SI, or for a port with
    /// a unit, a text such as `50km/h`.
    pub initial: Option<Value>,
    /// Whether the input is read as [extrapolated](crate::Port::extrapolated). By default its port says.
    pub extrapolated: Option<bool>,
    /// Whether a signal's numbers are converted to the input's unit.
    pub converts_units: bool,
    /// What is done to a signal after that.
    pub adjustment: Option<Adjustment>,
}

/// A change to each value of a signal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Adjustment {
    /// `factor * value + offset`, in the input's unit.
    Linear {
        /// The factor.
        factor: f64,
        /// The offset.
        offset: f64,
    },
    /// The first of each pair becomes the second. Other values pass unchanged.
    Map(Vec<(Value, Value)>),
}

impl Adjustment {
    /// Checks that it suits an input of this kind.
    pub(crate) fn check(&self, kind: Kind) -> Result<()> {
        match self {
            Self::Linear { .. } if matches!(kind, Kind::Float | Kind::Array) => Ok(()),
            Self::Linear { .. } => Err(Error::new(format!("a `factor` or `offset` needs a float, not {kind}"))),
            Self::Map(pairs) => {
                pairs.iter().flat_map(|(from, to)| [from, to]).try_for_each(|value| value.clone().cast(kind).map(drop))
            }
        }
    }

    pub(crate) fn apply(&self, value: Value) -> Value {
        match (self, value) {
            (Self::Linear { factor, offset }, Value::Float(value)) => Value::Float(factor * value + offset),
            (Self::Linear { factor, offset }, Value::Array(values)) => {
                Value::Array(values.iter().map(|value| factor * value + offset).collect())
            }
            (Self::Linear { .. }, other) => other,
            (Self::Map(pairs), value) => {
                let alike = |other: &Value| other.clone().cast(value.kind()).ok();
                let pair = pairs.iter().find(|(from, _)| alike(from).as_ref() == Some(&value));
                pair.and_then(|(_, to)| alike(to)).unwrap_or(value)
            }
        }
    }
}

/// Something that is done to an input at a set time, whatever is connected to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The input, as `component.port`.
    pub input: String,
    /// When it takes effect.
    pub at: Time,
    /// When it ends, if it does.
    pub until: Option<Time>,
    /// What it does.
    pub effect: Effect,
}

/// What a [`Change`] does. Values are written as a connection's [initial](Connection::initial) one is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    /// A signal has this value.
    Set(Value),
    /// A signal's values are adjusted.
    Adjust(Adjustment),
    /// Nothing arrives: a signal or a table stays as it is, and events are lost.
    Cut,
    /// One event arrives, with these fields.
    Send(Vec<(Text, Value)>),
}

/// Components that [can roll back](crate::Interface::rolls_back), and are to keep in step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    /// Their names.
    pub members: Vec<String>,
    /// Whether each interval is repeated until the members' inputs agree with its results.
    pub iterate: bool,
    /// Shortens the intervals so that the error of coupling stays within bounds.
    pub control: Option<ErrorControl>,
}

/// How far a signal within a [`Group`] may end an interval from where its reader took it to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorControl {
    /// The share of its greatest magnitude so far.
    pub relative: f64,
    /// What is allowed on top of that, in the input's unit.
    pub absolute: f64,
    /// An interval this short is taken whatever its error, as it must be across a jump.
    pub shortest: Span,
}

impl Connection {
    /// A connection without delay.
    pub fn new(from: &str, to: &str) -> Self {
        Self {
            from: from.into(),
            to: to.into(),
            delay: Span::ZERO,
            initial: None,
            extrapolated: None,
            converts_units: true,
            adjustment: None,
        }
    }

    /// Sets the delay.
    pub fn delayed(self, delay: Span) -> Self {
        Self { delay, ..self }
    }
}

/// A system that is one component of another. Its own clock is not used.
#[derive(Clone, Default)]
pub struct Nested {
    /// What is inside. Its components have paths such as `car.ecu`.
    pub system: System,
    /// The inputs by which it is reached.
    pub inputs: Vec<Exposed>,
    /// The outputs likewise.
    pub outputs: Vec<Exposed>,
    /// An entity table, as `component.port`. With one, there is an instance of the system for each row.
    pub per: Option<String>,
}

/// A port of a [`Nested`] system.
#[derive(Clone, Debug, Default)]
pub struct Exposed {
    /// Its name.
    pub name: Text,
    /// The ports inside that it stands for, as `component.port`.
    pub ends: Vec<String>,
    /// The field that holds an instance's id.
    pub by: Option<Text>,
    /// What it is for, for users.
    pub doc: String,
}

#[derive(Clone)]
pub(crate) enum Member {
    /// Its settings could not be read.
    Faulty,
    Component(Arc<dyn Config>),
    Nested(Arc<Nested>),
}

/// The path of a member of the system at `scope`, which is "" for the outermost.
pub(crate) fn path_in(scope: &str, name: &str) -> Text {
    if scope.is_empty() { name.into() } else { format!("{scope}.{name}").into() }
}

/// The scope and the name that a path is made of.
pub(crate) fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or(("", path))
}

/// A scope, and then each that it lies in.
pub(crate) fn outwards(scope: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(scope), |scope| (!scope.is_empty()).then(|| split_path(scope).0))
}

/// Components and their connections. [`plan`](Self::plan) checks them.
#[derive(Clone, Default)]
pub struct System {
    pub(crate) clock: Clock,
    pub(crate) folder: PathBuf,
    pub(crate) components: BTreeMap<Text, Member>,
    pub(crate) connections: Vec<Connection>,
    pub(crate) changes: Vec<Change>,
    pub(crate) groups: BTreeMap<Text, Group>,
}

impl System {
    /// An empty system.
    pub fn new(clock: Clock) -> Self {
        Self { clock, folder: ".".into(), ..Self::default() }
    }

    /// Sets the folder that counts as the pipeline's own. The default is the working directory.
    pub fn set_folder(&mut self, folder: impl Into<PathBuf>) {
        self.folder = folder.into();
    }

    /// Adds a component, in place of any with the same name.
    pub fn add(&mut self, name: &str, config: impl Config) -> &mut Self {
        self.add_shared(name, Some(Arc::new(config)))
    }

    /// Adds a component by a shared config. `None` stands for one whose settings could not be read:
    /// planning then fails, but checks the rest without faulting what refers to it.
    pub fn add_shared(&mut self, name: &str, config: Option<Arc<dyn Config>>) -> &mut Self {
        self.components.insert(name.into(), config.map_or(Member::Faulty, Member::Component));
        self
    }

    /// Adds another system as one component.
    pub fn add_nested(&mut self, name: &str, nested: Nested) -> &mut Self {
        self.components.insert(name.into(), Member::Nested(Arc::new(nested)));
        self
    }

    /// Connects two ports without delay.
    pub fn connect(&mut self, from: &str, to: &str) -> &mut Self {
        self.add_connection(Connection::new(from, to))
    }

    /// Adds a connection.
    pub fn add_connection(&mut self, connection: Connection) -> &mut Self {
        self.connections.push(connection);
        self
    }

    /// Adds a timed change. Changes that overlap at one input apply in the order in which they began.
    pub fn add_change(&mut self, change: Change) -> &mut Self {
        self.changes.push(change);
        self
    }

    /// Adds a group, in place of any with the same name.
    pub fn add_group(&mut self, name: &str, group: Group) -> &mut Self {
        self.groups.insert(name.into(), group);
        self
    }

    pub(crate) fn member(&self, path: &str) -> Option<&Member> {
        let (scope, name) = split_path(path);
        self.scope(scope)?.components.get(name)
    }

    /// This system for "", or else the nested one with this path.
    pub(crate) fn scope(&self, path: &str) -> Option<&Self> {
        if path.is_empty() {
            return Some(self);
        }
        if let Member::Nested(nested) = self.member(path)? { Some(&nested.system) } else { None }
    }

    /// The path of the component that `name` means in a scope: the nearest, from there outwards.
    pub(crate) fn look_up(&self, scope: &str, name: &str) -> Option<Text> {
        let is_component = |path: &Text| matches!(self.member(path), Some(Member::Faulty | Member::Component(_)));
        outwards(scope).map(|scope| path_in(scope, name)).find(is_component)
    }

    /// Every member with its path, however deep.
    pub(crate) fn descendants(&self, scope: &str) -> Vec<(Text, &Member)> {
        let mut found = Vec::new();
        for (name, member) in &self.components {
            found.push((path_in(scope, name), member));
            if let Member::Nested(nested) = member {
                found.extend(nested.system.descendants(&path_in(scope, name)));
            }
        }
        found
    }
}
