//! The scheduler's overhead: 100 trivial components in a chain, against a bare loop over trait objects
//! that do the same sum. The time per element is the time per component step.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use simbraid_engine::*;

const COMPONENTS: usize = 100;
const TICKS: i64 = 1_000;

struct LagConfig(Timing);

struct Lag {
    state: f64,
    ports: Option<(Input, Output)>,
}

/// The step without the engine: its input and output are plain numbers.
trait Bare {
    fn step(&mut self, input: f64) -> f64;
}

impl Bare for Lag {
    fn step(&mut self, input: f64) -> f64 {
        self.state = 0.5 * self.state + 0.25 * input + 1.0;
        self.state
    }
}

impl Config for LagConfig {
    fn describe(&self, _: &mut Describe) -> Option<Interface> {
        let port = |name| Port::signal(Field::new(name, Kind::Float));
        Some(Interface::new(self.0).input(port("in")).output(port("out")))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Lag { state: 0.0, ports: Some((build.input("in")?, build.output("out")?)) }))
    }
}

impl Component for Lag {
    fn advance(&mut self, io: &mut Io, _: Time) -> Result<Advanced> {
        self.react(io, Cause::default()).map(|()| Advanced::Fully)
    }

    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        self.ports.map_or(Ok(()), |(input, output)| io.set(output, self.step(io.float(input))))
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&self.state)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        state::decode(bytes).map(|state| self.state = state)
    }
}

fn chain(timing: impl Fn(usize) -> Timing) -> Simulation {
    let mut system = System::new(Clock::lasting("1000d".parse().unwrap()));
    for index in 0..COMPONENTS {
        system.add(&format!("lag{index}"), LagConfig(timing(index)));
        if index > 0 {
            system.connect(&format!("lag{}", index - 1), &format!("lag{index}"));
        }
    }
    system.plan().unwrap().build(&Environment::default()).unwrap()
}

fn steps(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("step");
    group.throughput(Throughput::Elements(COMPONENTS as u64 * TICKS as u64));
    group.bench_function("bare loop", |bencher| {
        let mut lags: Vec<Box<dyn Bare>> =
            black_box((0..COMPONENTS).map(|_| Box::new(Lag { state: 0.0, ports: None }) as _).collect());
        let (mut held, mut next) = (vec![0.0; COMPONENTS + 1], vec![0.0; COMPONENTS + 1]);
        bencher.iter(|| {
            for _ in 0..TICKS {
                lags.iter_mut()
                    .zip(&held)
                    .zip(&mut next[1..])
                    .for_each(|((lag, input), output)| *output = lag.step(*input));
                std::mem::swap(&mut held, &mut next);
            }
        });
    });
    let millisecond = Period::from_millis(1);
    // Five rates that average 1 kHz, and have no common base to speak of.
    let mixed = ["600Hz", "770Hz", "1kHz", "1230Hz", "1400Hz"].map(|rate| Timing::Advance(rate.parse().unwrap()));
    for (name, mut simulation) in [
        ("advancing", chain(|_| Timing::Advance(millisecond))),
        ("reacting", chain(|_| Timing::React(millisecond))),
        ("five rates", chain(|index| mixed[index % mixed.len()])),
    ] {
        let mut until = Time::ZERO;
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                until = until + millisecond.tick(TICKS as u64);
                assert!(simulation.run_until(until).unwrap());
            });
        });
    }
}

criterion_group!(benches, steps);
criterion_main!(benches);
