//! Carries values between the engine's ports and the driver's lists. Only what is connected travels.

use std::collections::BTreeMap;

use simbraid_engine::{Build, Conversion, Error, Events, Input, Io, Output, Result, Shape, Text, Value};

use super::ports::Ports;
use super::start::Target;
use super::terminals::Receiver;
use crate::description::{Causality, Type, Variability};
use crate::protocol::{ClockSlot, Exchanged, Inputs, Outputs, Slot};
use crate::values::{element, elements, gathered};

/// A variable that is set singly, with the ports for all of it or for its elements.
struct OtherInput {
    slot: Slot,
    start: Vec<Value>,
    ports: Vec<(Option<usize>, Input)>,
}

/// Where a variable that is read singly, or one of its elements, goes.
#[derive(Clone, Copy)]
enum Sink {
    Port(Output),
    Metric(usize),
    Terminal(Output),
}

/// Each with the place of its element, or none for the whole variable.
type Sinks = Vec<(Option<usize>, Sink)>;

/// Where a metric's value is, and how it gets into SI.
struct Gauge {
    name: Text,
    conversion: Option<Conversion>,
}

#[derive(Default)]
pub(super) struct Wiring {
    real_inputs: Vec<Input>,
    extrapolates: bool,
    other_inputs: Vec<OtherInput>,
    triggers: Vec<(usize, Input, Events)>,
    receivers: Vec<Receiver>,
    /// Operations wait until it is, since a clock cannot tick sooner.
    pub is_running: bool,
    real_outputs: Vec<Output>,
    real_names: Vec<Text>,
    other_outputs: Vec<(Slot, Sinks)>,
    ticks: Vec<(usize, Output)>,
    gauges: Vec<Gauge>,
    /// The latest value of each gauge.
    pub readings: Vec<Value>,
}

impl Wiring {
    pub fn new(ports: &Ports, metrics: &[String], build: &Build) -> Result<(Self, Exchanged)> {
        let (mut wiring, mut exchanged) = (Self::default(), Exchanged::default());
        let mut clocks = BTreeMap::new();
        let variables = ports.usage.description.variables.iter().enumerate();
        for (index, variable, ticking) in variables.filter_map(|(index, one)| Some((index, one, one.ticking?))) {
            clocks.insert(index, exchanged.clocks.len());
            let is_input = variable.causality == Causality::Input;
            let Slot { reference, clocks, .. } = ports.starts.slot(variable, ports.usage.description)?;
            exchanged.clocks.push(ClockSlot { reference, is_input, ticking, clocks });
        }
        wiring.wire_inputs(ports, build, &clocks, &mut exchanged)?;
        wiring.wire_outputs(ports, metrics, build, &clocks, &mut exchanged)?;
        Ok((wiring, exchanged))
    }

    fn wire_inputs(
        &mut self,
        ports: &Ports,
        build: &Build,
        clocks: &BTreeMap<usize, usize>,
        exchanged: &mut Exchanged,
    ) -> Result<()> {
        let description = ports.usage.description;
        let mut others: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for (port, input) in build
            .interface()
            .inputs
            .iter()
            .zip(build.inputs())
            .filter(|(port, input)| build.is_fed(*input) || (build.is_steered() && port.shape == Shape::Signal))
        {
            let Some(target @ (index, place)) = ports.resolve(&port.name) else { continue };
            let variable = ports.variable(target);
            if let Some(&clock) = clocks.get(&index) {
                self.triggers.push((clock, input, Events::default()));
            } else if is_plain(ports, target) && variable.variability == Variability::Continuous {
                let follows = ports.usage.capabilities.intermediate_update && variable.intermediate_update;
                self.real_inputs.push(input);
                self.extrapolates |= port.extrapolated;
                exchanged.real_inputs.push(variable.reference);
                exchanged.intermediate.push(port.extrapolated && follows && !ports.usage.is_exchange);
            } else if port.extrapolated {
                return Err(Error::new(format!("`{}` cannot be extrapolated", port.name))
                    .help("only a continuous input that is one 64-bit float can"));
            } else {
                others.entry(index).or_default().push((place, input));
            }
        }
        for (index, mut inputs) in others {
            let slot = ports.starts.slot(&description.variables[index], description)?;
            // An element's port overrules the whole array's.
            inputs.sort_by_key(|(place, _)| *place);
            exchanged.other_inputs.push(slot.clone());
            self.other_inputs.push(OtherInput {
                slot,
                start: ports.starts.elements(index, description)?,
                ports: inputs,
            });
        }
        for terminal in ports.terminals {
            let (input, data) = (build.input(&terminal.port_names()[0])?, &description.variables[terminal.rx_data]);
            let Some(&clock) = clocks.get(&terminal.rx_clock).filter(|_| build.is_fed(input)) else { continue };
            let most_bytes = data.max_size.and_then(|size| size.try_into().ok()).unwrap_or(usize::MAX);
            let (slot, (inbox, waiting)) = (ports.starts.slot(data, description)?, Default::default());
            self.receivers.push(Receiver { input, clock, slot: self.other_inputs.len(), most_bytes, inbox, waiting });
            exchanged.other_inputs.push(slot.clone());
            self.other_inputs.push(OtherInput { slot, start: Vec::new(), ports: Vec::new() });
        }
        Ok(())
    }

    fn wire_outputs(
        &mut self,
        ports: &Ports,
        metrics: &[String],
        build: &Build,
        clocks: &BTreeMap<usize, usize>,
        exchanged: &mut Exchanged,
    ) -> Result<()> {
        let description = ports.usage.description;
        let (mut reals, mut others) = (Vec::new(), BTreeMap::<usize, Vec<_>>::new());
        for (port, output) in build
            .interface()
            .outputs
            .iter()
            .zip(build.outputs())
            .filter(|(_, output)| build.is_read(*output) || build.is_steered())
        {
            let Some(target @ (index, place)) = ports.resolve(&port.name) else { continue };
            match clocks.get(&index) {
                Some(&clock) => self.ticks.push((clock, output)),
                None if is_plain(ports, target) => {
                    reals.push((ports.starts.slot(ports.variable(target), description)?, output))
                }
                None => others.entry(index).or_default().push((place, Sink::Port(output))),
            }
        }
        for terminal in ports.terminals {
            // An array of one binary stands for that binary.
            let place = (!description.variables[terminal.tx_data].dimensions.is_empty()).then_some(0);
            others
                .entry(terminal.tx_data)
                .or_default()
                .push((place, Sink::Terminal(build.output(&terminal.port_names()[1])?)));
        }
        for (name, target) in metrics.iter().filter_map(|name| Some((name, ports.resolve(name)?))) {
            let field = ports.field(name, target);
            let conversion = Conversion::between(field.unit.as_ref(), field.in_si().unit.as_ref())?;
            others.entry(target.0).or_default().push((target.1, Sink::Metric(self.gauges.len())));
            self.gauges.push(Gauge { name: name.into(), conversion });
            self.readings.push(field.kind.blank());
        }
        reals.sort_by_key(|(slot, _)| !slot.early);
        exchanged.early_outputs = reals.partition_point(|(slot, _)| slot.early);
        for (slot, output) in reals {
            exchanged.real_outputs.push(slot.reference);
            self.real_outputs.push(output);
            self.real_names.push(slot.name);
        }
        for (index, sinks) in others {
            let slot = ports.starts.slot(&description.variables[index], description)?;
            exchanged.other_outputs.push(slot.clone());
            self.other_outputs.push((slot, sinks));
        }
        Ok(())
    }

    pub fn blank_inputs(&self) -> Inputs {
        let slopes = vec![0.0; if self.extrapolates { self.real_inputs.len() } else { 0 }];
        Inputs { reals: vec![0.0; self.real_inputs.len()], slopes, ..Inputs::default() }
    }

    #[inline(always)]
    pub fn gather(&mut self, io: &mut Io, inputs: &mut Inputs) -> Result<()> {
        inputs.reals.iter_mut().zip(&self.real_inputs).for_each(|(real, &input)| *real = io.float(input));
        inputs.slopes.iter_mut().zip(&self.real_inputs).for_each(|(slope, &input)| *slope = io.slope(input));
        if self.other_inputs.is_empty() && self.triggers.is_empty() { Ok(()) } else { self.gather_others(io, inputs) }
    }

    #[inline(never)]
    fn gather_others(&mut self, io: &mut Io, inputs: &mut Inputs) -> Result<()> {
        inputs.others.clear();
        for (index, other) in self.other_inputs.iter().enumerate() {
            if other.ports.iter().fold(false, |changed, (_, input)| changed | io.take_changed(*input)) {
                let value = other.value(io).map_err(|error| error.context(format!("input `{}`", other.slot.name)))?;
                inputs.others.push((index, value));
            }
        }
        inputs.ticks.clear();
        for (clock, input, events) in &mut self.triggers {
            inputs.ticks.extend(io.receive(*input, events).then_some(*clock));
        }
        for receiver in self.receivers.iter_mut().filter(|_| self.is_running) {
            let slot = &self.other_inputs[receiver.slot].slot;
            if let Some(digits) = receiver.next(io).map_err(|error| error.context(format!("input `{}`", slot.name)))? {
                inputs.others.push((receiver.slot, gathered(slot.kind, slot.len, vec![digits.into()])?));
                inputs.ticks.push(receiver.clock);
            }
        }
        Ok(())
    }

    /// Whether operations are left that did not fit into the last exchange.
    pub fn has_backlog(&self) -> bool {
        self.receivers.iter().any(|receiver| !receiver.waiting.is_empty())
    }

    #[inline(always)]
    pub fn publish(&mut self, io: &mut Io, outputs: &Outputs, allow_nan: bool) -> Result<()> {
        for (index, (&value, &output)) in outputs.reals[..outputs.fresh].iter().zip(&self.real_outputs).enumerate() {
            if value.is_nan() && !allow_nan {
                return Err(not_a_number(&self.real_names[index]));
            }
            io.set(output, value)?;
        }
        if outputs.others.is_empty() && outputs.ticks.is_empty() {
            Ok(())
        } else {
            self.publish_others(io, outputs, allow_nan)
        }
    }

    #[inline(never)]
    fn publish_others(&mut self, io: &mut Io, outputs: &Outputs, allow_nan: bool) -> Result<()> {
        for (index, signal) in &outputs.others {
            let (slot, sinks) = &self.other_outputs[*index];
            for &(place, sink) in sinks {
                let value = match (place, signal) {
                    (None, _) => signal.clone(),
                    (Some(place), Value::Array(numbers)) => element(slot.kind, numbers[place].into())?,
                    (Some(place), _) => elements(slot.kind, slot.len, signal)?.swap_remove(place),
                };
                match sink {
                    Sink::Port(_) if !allow_nan && has_nan(&value) => return Err(not_a_number(&slot.name)),
                    Sink::Port(output) => io.set(output, value)?,
                    Sink::Terminal(_) if value.as_text() == Some("") => {}
                    Sink::Terminal(output) => io.emit(output, [value])?,
                    Sink::Metric(gauge) => self.readings[gauge] = value,
                }
            }
        }
        for ticked in &outputs.ticks {
            self.ticks.iter().filter(|(clock, _)| clock == ticked).try_for_each(|(_, output)| io.emit(*output, []))?;
        }
        Ok(())
    }

    pub fn metrics(&self) -> impl Iterator<Item = (&str, Value)> {
        let gauges = self.gauges.iter().zip(&self.readings);
        gauges
            .map(|(gauge, value)| (gauge.name.as_str(), gauge.conversion.iter().fold(value.clone(), Value::converted)))
    }
}

impl OtherInput {
    fn value(&self, io: &Io) -> Result<Value> {
        if let [(None, input)] = self.ports[..] {
            return Ok(io.value(input));
        }
        let mut all = self.start.clone();
        for &(place, input) in &self.ports {
            match place {
                Some(_) if io.arrived_at(input).is_none() => {}
                Some(place) => all[place] = io.value(input),
                None => all = elements(self.slot.kind, self.slot.len, &io.value(input))?,
            }
        }
        gathered(self.slot.kind, self.slot.len, all)
    }
}

/// Whether it is one 64-bit float without a clock.
fn is_plain(ports: &Ports, target: Target) -> bool {
    let variable = ports.variable(target);
    variable.kind == Type::Float64 && variable.dimensions.is_empty() && variable.clocks.is_empty()
}

fn has_nan(value: &Value) -> bool {
    match value {
        Value::Array(numbers) => numbers.iter().any(|number| number.is_nan()),
        _ => value.as_float().is_some_and(f64::is_nan),
    }
}

#[cold]
fn not_a_number(name: &str) -> Error {
    Error::new(format!("its variable `{name}` has become NaN"))
        .help("see to its inputs and its `step`; if NaN is meant, set `allow_nan: true`")
}
