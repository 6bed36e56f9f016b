//! Builds a simulation from a plan: components, rate groups, and ports resolved to slots.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::agenda::{Agenda, Due, Pending};
use super::gates::{Gate, timeline};
use super::wires::{Bundle, Contents, Inlet, Link, Outlet, Reader, Wires};
use super::{Group, GroupState, Node, Simulation, Stage, equations};
use crate::{Build, Environment, Place, Plan, Port, Problems, Shape, Source, Span, Stepping, Time, Timing, Value};

impl Plan {
    /// Loads the resources and builds the components for one run.
    pub fn build(&self, environment: &Environment) -> Result<Simulation, Problems> {
        let mut problems = Problems::default();
        let mut resources = Vec::new();
        let mut components = BTreeMap::new();
        let mut providers_first: Vec<_> = self.components().iter().enumerate().collect();
        providers_first.sort_by_key(|(_, component)| component.interface.provides.is_none());
        let mut resource_failed = false;
        for (index, component) in providers_first {
            // Whoever needs a resource that failed to load would only report that again.
            if resource_failed && component.interface.provides.is_none() {
                break;
            }
            match component.config.build(&mut Build { plan: self, component, environment, provided: &mut resources }) {
                Ok(built) => drop(components.insert(index, RefCell::new(built))),
                Err(error) => {
                    resource_failed |= component.interface.provides.is_some();
                    problems.add(Place::setting(&component.path, error.setting().unwrap_or("")), error);
                }
            }
        }
        let (tasks, order) = equations::schedule(self);
        let mut wires = self.wires(order, &mut problems);
        if !problems.list.is_empty() {
            return Err(problems);
        }
        let mut nodes = self.nodes(&wires);
        let groups = self.groups(&mut nodes, &wires);
        (0..groups.len() as u32).for_each(|group| wires.agenda.push(wires.now, Due::Group(group)));
        Ok(Simulation {
            plan: self.clone(),
            components: components.into_values().collect(),
            resources,
            nodes,
            tasks,
            group_states: vec![GroupState::default(); groups.len()],
            groups,
            starting: Vec::new(),
            wires,
            stage: Stage::Built,
            monitor: Arc::default(),
        })
    }

    fn nodes(&self, wires: &Wires) -> Vec<Node> {
        let range = |first: usize, len: usize| first as u32..(first + len) as u32;
        let nodes = self.components().iter().map(|component| Node {
            group: None,
            advances: matches!(component.interface.timing, Timing::Advance(_)),
            inputs: range(component.first_input, component.interface.inputs.len()),
            outputs: range(component.first_output, component.interface.outputs.len()),
            bundle: wires.bundle(range(component.first_output, component.interface.outputs.len())),
            repeats: (Time::NEVER, 0),
        });
        nodes.collect()
    }

    /// The groups, numbered in the order of their first members' paths.
    fn groups(&self, nodes: &mut [Node], wires: &Wires) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        let mut numbers = BTreeMap::new();
        for (index, (component, node)) in (0..).zip(self.components().iter().zip(&mut *nodes)) {
            let (timing, stepping) = (component.interface.timing, &component.interface.stepping);
            let Some(period) = timing.period() else { continue };
            let alone = (*stepping == Stepping::EndsEarly).then_some(index);
            let number = *numbers.entry((timing, stepping, alone)).or_insert_with(|| {
                groups.push(Group {
                    timing,
                    period,
                    stepping: stepping.clone(),
                    coupling: Arc::new(match stepping {
                        Stepping::RollsBack(name) => self.couplings.get(name).cloned().unwrap_or_default(),
                        _ => Default::default(),
                    }),
                    members: Vec::new(),
                    mask: Vec::new(),
                    bundle: Bundle::default(),
                });
                groups.len() - 1
            });
            groups[number].members.push(index);
            node.group = Some(number as u32);
        }
        for group in &mut groups {
            let pending = if let Timing::Observe(_) = group.timing { &wires.observations } else { &wires.reactions };
            group.bundle = wires.bundle(group.members.iter().flat_map(|&node| nodes[node as usize].outputs.clone()));
            group.mask = pending.mask(&group.members);
        }
        groups
    }

    /// Gives a gate to each input that needs one, and says at which of them loops are torn.
    fn gates(&self, readers: &mut [Reader], inputs: &[Port]) -> (Vec<Gate>, Vec<Option<u32>>) {
        let mut gated: BTreeMap<usize, Option<u32>> =
            self.changes.iter().map(|one| (one.input as usize, None)).collect();
        for (task, one) in (self.components().len() as u32..).zip(&self.loops) {
            gated.extend(one.torn.iter().map(|&link| (self.slot(self.connections()[link].to), Some(task))));
        }
        let gate = |(number, (input, tear)): (u32, (usize, _))| {
            readers[input].gate = number;
            let initial = inputs[input].fields.first().and_then(|field| field.initial().cast(field.kind).ok());
            (Gate { offered: initial.unwrap_or(Value::Bool(false)), active: Vec::new() }, tear)
        };
        (0..).zip(gated).map(gate).unzip()
    }

    fn wires(&self, order: Vec<usize>, problems: &mut Problems) -> Wires {
        let components = self.components();
        let (mut inlets, mut readers) = (Vec::new(), Vec::new());
        for (node, component) in (0..).zip(components) {
            for port in &component.interface.inputs {
                readers.push(Reader {
                    node,
                    trigger: port.trigger,
                    extrapolated: port.extrapolated,
                    connected: false,
                    gate: u32::MAX,
                });
                match Inlet::new(port) {
                    Ok(inlet) => inlets.push(inlet),
                    Err(error) => problems
                        .add(Place::setting(&component.path, ""), error.context(format!("input `{}`", port.name))),
                }
            }
        }
        let inputs: Vec<_> = components.iter().flat_map(|one| one.interface.inputs.iter().cloned()).collect();
        let (gates, tears) = self.gates(&mut readers, &inputs);
        let outputs: Vec<_> = components.iter().flat_map(|one| one.interface.outputs.iter().cloned()).collect();
        let mut fan_out = vec![0..0; outputs.len()];
        let mut links = Vec::new();
        for (number, connection) in (0..).zip(self.connections()) {
            let (writer, reader) = (&components[connection.from.0], &components[connection.to.0]);
            let (output, input) = (writer.first_output + connection.from.1, reader.first_input + connection.to.1);
            let fan = &mut fan_out[output];
            *fan = if fan.start == fan.end { number } else { fan.start }..number + 1;
            readers[input].connected = true;
            links.push(Link {
                output: output as u32,
                input: input as u32,
                writer: connection.from.0 as u32,
                delay: connection.delay,
                plain: connection.delay == Span::ZERO
                    && connection.fields.is_plain()
                    && readers[input].gate == u32::MAX,
                whole: connection.delay == Span::ZERO && connection.fields.is_whole(outputs[output].fields.len()),
                // A ticking component's signals are always on their way, and ticks are not work.
                is_work: outputs[output].shape == Shape::Events
                    || (writer.interface.source == Source::Finite && writer.interface.timing.period().is_none()),
                fields: connection.fields.clone(),
                answers: connection.answers.clone(),
            });
        }
        let contents = Contents {
            outlets: outputs.iter().map(Outlet::new).collect(),
            inlets,
            in_transit: vec![VecDeque::new(); links.len()],
            work_in_transit: 0,
            changes: VecDeque::new(),
            gates,
            timeline_passed: 0,
            end: None,
        };
        Wires {
            now: self.clock().start,
            contents,
            agenda: Agenda::new(components.len()),
            reactions: Pending::new(order),
            observations: Pending::new(0..components.len()),
            links,
            fan_out,
            readers,
            inputs,
            outputs,
            triggered_by: (0..components.len() as u32).collect(),
            changes: self.changes.clone(),
            timeline: timeline(&self.changes),
            tears,
        }
    }
}
