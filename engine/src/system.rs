//! A system as it was declared: a clock, named components and connections, not yet checked.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Config, Span, Text, Time, Value};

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
}

impl Connection {
    /// A connection without delay.
    pub fn new(from: &str, to: &str) -> Self {
        Self { from: from.into(), to: to.into(), delay: Span::ZERO, initial: None }
    }

    /// Sets the delay.
    pub fn delayed(self, delay: Span) -> Self {
        Self { delay, ..self }
    }
}

/// Components and their connections. [`plan`](Self::plan) checks them.
#[derive(Clone, Default)]
pub struct System {
    pub(crate) clock: Clock,
    pub(crate) folder: PathBuf,
    pub(crate) components: BTreeMap<Text, Option<Arc<dyn Config>>>,
    pub(crate) connections: Vec<Connection>,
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
        self.components.insert(name.into(), config);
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
}
