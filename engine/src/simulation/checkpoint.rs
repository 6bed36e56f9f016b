//! Saves a simulation between two instants, and restores it into a fresh one.

use serde::{Deserialize, Serialize};

use super::agenda::Agenda;
use super::io::Phase;
use super::wires::Contents;
use super::{Failure, GroupState, Simulation, Stage};
use crate::{Error, RandomKey, Time, state};

/// Raised whenever the layout of the engine's own state changes.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Saved {
    stage: Stage,
    now: Time,
    groups: Vec<GroupState>,
    starting: Vec<u32>,
    agenda: Agenda,
    contents: Contents,
    components: Vec<Vec<u8>>,
}

impl Simulation {
    /// The whole state of a run that [`run_until`](Self::run_until) has paused.
    pub fn save(&mut self) -> Result<Vec<u8>, Failure> {
        let nodes = 0..self.nodes.len() as u32;
        let components = nodes.map(|node| self.call(node, Phase::Observe, |component, _| component.save()));
        let saved = Saved {
            components: components.collect::<Result<_, _>>()?,
            stage: self.stage,
            now: self.now(),
            groups: self.group_states.clone(),
            starting: self.starting.clone(),
            agenda: self.wires.agenda.clone(),
            contents: self.wires.contents.clone(),
        };
        state::encode(&(FORMAT, self.fingerprint(), saved)).map_err(|error| self.failure(error))
    }

    /// Takes up a [saved](Self::save) run of the same plan. This one must not have started.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let saved = self.read(bytes).map_err(|error| self.failure(error))?;
        for (node, state) in (0..).zip(&saved.components) {
            self.call(node, Phase::Observe, |component, _| component.restore(state))?;
        }
        self.stage = saved.stage;
        self.wires.now = saved.now;
        self.group_states = saved.groups;
        self.starting = saved.starting;
        self.wires.agenda = saved.agenda;
        self.wires.contents = saved.contents;
        if self.stage != Stage::Built {
            self.end_initialisation();
        }
        Ok(())
    }

    fn read(&self, bytes: &[u8]) -> Result<Saved, Error> {
        if self.stage != Stage::Built {
            return Err(Error::new("only a run that has not started can be restored"));
        }
        match state::decode::<(u32, RandomKey)>(bytes)? {
            (FORMAT, fingerprint) if fingerprint == self.fingerprint() => {}
            (FORMAT, _) => {
                return Err(Error::new(
                    "the state was saved with other components, ports, steps, connections or changes",
                ));
            }
            (other, _) => {
                return Err(Error::new(format!("the state has format {other}, and this version reads {FORMAT}")));
            }
        }
        state::decode::<(u32, RandomKey, Saved)>(bytes).map(|(.., saved)| saved)
    }

    /// A hash of all that gives meaning to the numbers in a saved state.
    fn fingerprint(&self) -> RandomKey {
        let mut key = RandomKey::new(self.plan.clock().start.nanos() as u64);
        for component in self.plan.components() {
            let interface = &component.interface;
            key = key
                .named(&component.path)
                .named(&interface.timing.period().map(|step| step.to_string()).unwrap_or_default());
            for port in interface.inputs.iter().chain(&interface.outputs) {
                key = key.named(&port.name).numbered(port.shape as u64);
                key = port.fields.iter().fold(key, |key, field| key.named(&field.name).numbered(field.kind as u64));
            }
        }
        key = self
            .plan
            .changes
            .iter()
            .fold(key, |key, one| key.numbered(one.input.into()).numbered(one.at.nanos() as u64));
        let links = self.wires.links.iter();
        links.fold(key, |key, link| {
            key.numbered(link.writer.into()).numbered(link.input.into()).numbered(link.delay.nanos() as u64)
        })
    }
}
