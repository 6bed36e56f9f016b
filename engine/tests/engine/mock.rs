//! A component whose behaviour is a closure, and whose state is one integer.

use std::sync::{Arc, Mutex};

use simbraid_engine::*;

/// Which of the component's methods is being called.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Start,
    Advance(Time),
    React(Cause),
    EndInstant,
    Finish,
    Close,
}

pub struct Step<'a, 'b> {
    pub call: Call,
    pub io: &'a mut Io<'b>,
    pub inputs: &'a [Input],
    pub outputs: &'a [Output],
    pub state: &'a mut i64,
    pub advanced: Advanced,
}

impl Step<'_, '_> {
    pub fn millis(&self) -> i64 {
        self.io.now().nanos() / 1_000_000
    }

    pub fn float(&self, input: usize) -> f64 {
        self.io.float(self.inputs[input])
    }

    pub fn set(&mut self, output: usize, value: impl Into<Value>) -> Result<()> {
        self.io.set(self.outputs[output], value)
    }

    pub fn emit(&mut self, output: usize, value: impl Into<Value>) -> Result<()> {
        self.io.emit(self.outputs[output], [value.into()])
    }

    pub fn receive(&mut self, input: usize) -> Events {
        let mut events = Events::default();
        self.io.receive(self.inputs[input], &mut events);
        events
    }
}

type Behaviour = Arc<dyn Fn(&mut Step) -> Result<()> + Send + Sync>;

#[derive(Clone)]
pub struct Mock {
    interface: Interface,
    behaviour: Behaviour,
    answer: Option<fn(&Batch) -> Result<Batch>>,
    inputs: Vec<Input>,
    outputs: Vec<Output>,
    state: i64,
}

/// A component whose closure sees every call.
pub fn every_call(interface: Interface, behaviour: impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static) -> Mock {
    Mock { interface, behaviour: Arc::new(behaviour), answer: None, inputs: Vec::new(), outputs: Vec::new(), state: 0 }
}

/// A component whose closure sees only advances, reactions and the ends of instants.
pub fn mock(interface: Interface, behaviour: impl Fn(&mut Step) -> Result<()> + Send + Sync + 'static) -> Mock {
    every_call(interface, move |step| match step.call {
        Call::Start | Call::Finish | Call::Close => Ok(()),
        _ => behaviour(step),
    })
}

pub fn inert(interface: Interface) -> Mock {
    mock(interface, |_| Ok(()))
}

pub fn answering(port: Port, answer: fn(&Batch) -> Result<Batch>) -> Mock {
    Mock { answer: Some(answer), ..inert(Interface::default().input(port)) }
}

impl Mock {
    fn call(&mut self, call: Call, io: &mut Io) -> Result<Advanced> {
        let mut step = Step {
            call,
            io,
            inputs: &self.inputs,
            outputs: &self.outputs,
            state: &mut self.state,
            advanced: Advanced::Fully,
        };
        (self.behaviour)(&mut step).map(|()| step.advanced)
    }
}

impl Config for Mock {
    fn describe(&self, _: &mut Describe) -> Option<Interface> {
        Some(self.interface.clone())
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let inputs = self.interface.inputs.iter().map(|port| build.input(&port.name)).collect::<Result<_>>()?;
        let outputs = self.interface.outputs.iter().map(|port| build.output(&port.name)).collect::<Result<_>>()?;
        Ok(Box::new(Self { inputs, outputs, ..self.clone() }))
    }
}

impl Component for Mock {
    fn start(&mut self, io: &mut Io) -> Result<()> {
        self.call(Call::Start, io).map(drop)
    }

    fn advance(&mut self, io: &mut Io, until: Time) -> Result<Advanced> {
        self.call(Call::Advance(until), io)
    }

    fn react(&mut self, io: &mut Io, cause: Cause) -> Result<()> {
        self.call(Call::React(cause), io).map(drop)
    }

    fn end_instant(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        self.call(Call::EndInstant, io).map(drop)
    }

    fn answer(&mut self, _: &mut Io, _: Input, questions: &Batch) -> Result<Batch> {
        self.answer.expect("only an answering mock is asked")(questions)
    }

    fn finish(&mut self, io: &mut Io) -> Result<()> {
        self.call(Call::Finish, io).map(drop)
    }

    fn close(&mut self, io: &mut Io) -> Result<()> {
        self.call(Call::Close, io).map(drop)
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        vec![("state", self.state.into())]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.state)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        state::decode(bytes).map(|state| self.state = state)
    }
}

/// A list that closures append to.
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Log<T> {
    /// The log, and a handle to move into a closure.
    pub fn new() -> (Self, Self) {
        let log = Self(Arc::default());
        (log.share(), log)
    }

    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn push(&self, item: T) -> Result<()> {
        self.0.lock().unwrap().push(item);
        Ok(())
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

pub fn lasting(duration: &str) -> System {
    System::new(Clock::lasting(duration.parse().unwrap()))
}

pub fn at(time: &str) -> Time {
    time.parse().unwrap()
}

pub fn advancing(step: &str) -> Interface {
    Interface::new(Timing::Advance(step.parse().unwrap()))
}

pub fn ticking(step: &str) -> Interface {
    Interface::new(Timing::React(step.parse().unwrap()))
}

pub fn signal(name: &str) -> Port {
    Port::signal(Field::new(name, Kind::Float))
}

pub fn events(name: &str) -> Port {
    Port::events(name, [Field::new("n", Kind::Int)])
}

/// Publishes, at the end of each interval, that time in milliseconds.
pub fn clock_source(step: &str) -> Mock {
    mock(advancing(step).output(signal("out")), |step| match step.call {
        Call::Advance(until) => step.set(0, until.nanos() as f64 / 1e6),
        _ => Ok(()),
    })
}

/// Notes the time in milliseconds and the value of its first input whenever it runs.
pub fn recorder(interface: Interface) -> (Mock, Log<(i64, f64)>) {
    let (log, handle) = Log::new();
    (mock(interface, move |step| handle.push((step.millis(), step.float(0)))), log)
}

pub fn build(system: &System) -> Simulation {
    system.plan().unwrap().build(&Environment::default()).unwrap()
}

pub fn run(system: &System) -> Simulation {
    let mut simulation = build(system);
    simulation.run().unwrap();
    simulation
}

pub fn failure(system: &System) -> String {
    build(system).run().unwrap_err().to_string()
}

pub fn problems(system: &System) -> String {
    system.plan().err().expect("the system has mistakes").to_string()
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
