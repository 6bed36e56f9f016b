//! All that the engine needs to know of a component before it is built.

use crate::{Period, Port, Text};

/// When a component runs, apart from its timer and its triggering inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    /// At no other time.
    #[default]
    OnEvents,
    /// It [advances](crate::Component::advance) from each tick to the next.
    Advance(Period),
    /// It [reacts](crate::Component::react) at each tick.
    React(Period),
    /// It sees the [end of the instant](crate::Component::end_instant) at each tick.
    Observe(Period),
}

impl Timing {
    /// The time between ticks, if there are any.
    pub fn period(self) -> Option<Period> {
        match self {
            Self::OnEvents => None,
            Self::Advance(period) | Self::React(period) | Self::Observe(period) => Some(period),
        }
    }
}

/// Whether an advancing component always reaches its next tick.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stepping {
    /// It does.
    #[default]
    Fixed,
    /// It does, but where that is after the run's end, it advances to the end. So do those below.
    ToTheEnd,
    /// It may [end an interval early](crate::Advanced::Until).
    EndsEarly,
    /// It keeps in step with the other components that name this group. If one of them ends an
    /// interval early or [rejects](crate::Advanced::Rejected) it, all are restored to the interval's
    /// start and advance over the shorter one.
    RollsBack(Text),
}

/// Whether a component makes work of its own accord. This decides if a run needs a duration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// It only responds to others, or to its ticks.
    #[default]
    No,
    /// It does, and comes to an end.
    Finite,
    /// It does, for ever.
    Endless,
}

/// A figure that a component reports at the end of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    /// Its name.
    pub name: Text,
    /// Its SI unit; empty for a count.
    pub unit: Text,
    /// What it means, for users.
    pub doc: String,
}

/// A component's timing, ports, metrics and needs.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// When it runs.
    pub timing: Timing,
    /// Whether its intervals can be cut short.
    pub stepping: Stepping,
    /// Whether it can be put in a [group](crate::Group), which then sets its `stepping`.
    pub rolls_back: bool,
    /// Whether its outputs follow from equations, so that it may react to trial values. An algebraic
    /// loop through it is then solved, and it is told when to [begin](crate::Component::begin).
    pub equations: bool,
    /// Whether it makes work of its own accord.
    pub source: Source,
    /// Its inputs.
    pub inputs: Vec<Port>,
    /// Its outputs.
    pub outputs: Vec<Port>,
    /// Its metrics.
    pub metrics: Vec<Metric>,
    /// The kind of resource that it provides under its own name, such as "road map".
    pub provides: Option<&'static str>,
    /// The names of the tables that it writes into the result folder.
    pub files: Vec<String>,
    /// The names of the other files that it writes there.
    pub attachments: Vec<String>,
    /// Whether it deals with the world outside as time passes there. A run with one is paced in real time.
    pub live: bool,
    /// Whether it divides its work among the [ranks](crate::Build::ranks) of a run. It is then built and called on each.
    pub splits: bool,
    /// Whether it touches nothing but its ports and its saved state, and prints nothing. An instance made of such
    /// components may be run ahead on trial, which is faster.
    pub self_contained: bool,
    /// Why it cannot [save](crate::Component::save) its state, if it cannot.
    pub unsavable: Option<&'static str>,
}

impl Interface {
    /// An interface without ports.
    pub fn new(timing: Timing) -> Self {
        Self { timing, ..Self::default() }
    }

    /// Adds an input.
    pub fn input(mut self, port: Port) -> Self {
        self.inputs.push(port);
        self
    }

    /// Adds an output.
    pub fn output(mut self, port: Port) -> Self {
        self.outputs.push(port);
        self
    }

    /// Adds a metric.
    pub fn metric(mut self, name: &str, unit: &str, doc: &str) -> Self {
        self.metrics.push(Metric { name: name.into(), unit: unit.into(), doc: doc.into() });
        self
    }

    /// Sets whether intervals can be cut short.
    pub fn stepping(self, stepping: Stepping) -> Self {
        Self { stepping, ..self }
    }

    /// Sets whether it makes work of its own accord.
    pub fn source(self, source: Source) -> Self {
        Self { source, ..self }
    }

    /// Declares that it is [self-contained](Self#structfield.self_contained).
    pub fn self_contained(self) -> Self {
        Self { self_contained: true, ..self }
    }

    /// Declares the kind of resource that its `build` [provides](crate::Build::provide).
    pub fn provides(self, kind: &'static str) -> Self {
        Self { provides: Some(kind), ..self }
    }

    /// Declares an [`Attachment`](crate::Attachment) that it writes into the result folder.
    pub fn attaches(mut self, file: String) -> Self {
        self.attachments.push(file);
        self
    }

    /// Declares a table that it writes into the result folder.
    pub fn writes(mut self, file: String) -> Self {
        self.files.push(file);
        self
    }
}
