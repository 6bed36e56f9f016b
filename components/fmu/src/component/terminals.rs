//! A bus terminal as two event streams of operations. What the operations mean is the bus's business.

use std::collections::VecDeque;

use simbraid_engine::{Build, Describe, Error, Events, Field, Input, Interface, Io, Port, Result, Text, Trigger};

use crate::package::Terminal;

impl Terminal {
    pub(super) fn port_names(&self) -> [String; 2] {
        ["rx", "tx"].map(|direction| format!("{}.{direction}", self.name))
    }

    /// The one field is named for the kind of bus, so that only like can be connected to like.
    pub(super) fn declare(&self, describe: &Describe, interface: &mut Interface) {
        let [rx, tx] = self.port_names();
        let port = |name: &str| Port {
            minor: !describe.named_inputs().contains(rx.as_str()),
            ..Port::events(name, [Field::text(&self.bus).doc("Operations of FMI-LS-BUS, in hexadecimal.")])
        };
        interface.inputs.push(port(&rx).trigger(Trigger::React));
        interface.outputs.push(port(&tx));
    }

    /// Whether an ECU feeds it, and so confirms its frames. Another FMU, which a connection names, may not.
    pub(super) fn is_on_a_bus(&self, build: &Build) -> bool {
        let ([rx, _], mut inputs) = (self.port_names(), build.interface().inputs.iter().zip(build.inputs()));
        inputs.any(|(port, input)| port.name == rx && port.minor && build.is_fed(input))
    }
}

/// Operations on their way into an FMU. They are passed on within the instant in which it takes them.
pub(super) struct Receiver {
    pub input: Input,
    /// The places of its clock and its data among those that are exchanged.
    pub clock: usize,
    pub slot: usize,
    pub most_bytes: usize,
    pub inbox: Events,
    pub waiting: VecDeque<Text>,
}

impl Receiver {
    /// As many operations as the FMU can take at once.
    pub fn next(&mut self, io: &mut Io) -> Result<Option<String>> {
        if io.receive(self.input, &mut self.inbox) {
            self.waiting.extend(self.inbox.rows().column(0).texts().iter().cloned());
        }
        let mut digits = String::new();
        while let Some(next) = self.waiting.pop_front_if(|next| (digits.len() + next.len()) / 2 <= self.most_bytes) {
            digits.push_str(&next);
        }
        match self.waiting.front() {
            Some(next) if digits.is_empty() => Err(Error::new(format!(
                "an operation has {} bytes, and the terminal takes at most {}",
                next.len() / 2,
                self.most_bytes
            ))),
            _ => Ok(Some(digits).filter(|digits| !digits.is_empty())),
        }
    }
}
