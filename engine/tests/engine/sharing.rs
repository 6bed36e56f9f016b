//! Heavy components on several threads.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use simbraid_engine::*;

/// What the components have seen, and how many were ever at work together.
#[derive(Default)]
struct Witness {
    seen: Mutex<Vec<(String, Time, u64)>>,
    at_work: AtomicUsize,
    most: AtomicUsize,
}

/// Takes a millisecond to give `y = 3 u + 1`, and then a second turn by its timer.
#[derive(Clone)]
struct Slow(Timing, Arc<Witness>);

struct Built(Slow, String, Input, Output);

impl Config for Slow {
    fn describe(&self, _: &mut Describe) -> Option<Interface> {
        let [u, y] = ["u", "y"].map(|name| Port::signal(Field::new(name, Kind::Float)));
        Some(Interface::new(self.0).input(u).output(y))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Built(self.clone(), build.path().into(), build.input("u")?, build.output("y")?)))
    }
}

impl Built {
    fn work(&self, io: &mut Io) -> Result<()> {
        let witness = &self.0.1;
        witness.most.fetch_max(witness.at_work.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(1));
        witness.at_work.fetch_sub(1, SeqCst);
        witness.seen.lock().unwrap().push((self.1.clone(), io.now(), io.float(self.2).to_bits()));
        io.set(self.3, (3.0 * io.float(self.2) + 1.0) % 1009.0)
    }
}

impl Component for Built {
    fn advance(&mut self, io: &mut Io, _: Time) -> Result<Advanced> {
        self.work(io).map(|()| Advanced::Fully)
    }

    fn react(&mut self, io: &mut Io, cause: Cause) -> Result<()> {
        if cause.tick {
            io.wake_at(io.now() + Span::from_nanos(io.now().nanos() / 1_000_000_000 % 2))?;
        }
        self.work(io)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// What each saw, and whether two were ever at work together.
fn run(timing: Timing, connections: &[(&str, &str)], threads: usize) -> (Vec<(String, Time, u64)>, bool) {
    let (witness, mut system) = (Arc::<Witness>::default(), System::new(Clock::lasting("30s".parse().unwrap())));
    ["a", "b", "c"].into_iter().for_each(|name| _ = system.add(name, Slow(timing, witness.clone())));
    connections.iter().for_each(|(from, to)| _ = system.connect(from, to));
    let threads = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    threads.install(|| system.plan().unwrap().build(&Environment::default()).unwrap().run()).unwrap();
    let mut seen = witness.seen.lock().unwrap().clone();
    seen.sort();
    (seen, witness.most.load(SeqCst) > 1)
}

#[test]
fn independent_ones_work_together_and_see_what_they_would_alone() {
    let step = "1s".parse().unwrap();
    let (ring, fan) = ([("a", "b"), ("b", "c"), ("c", "a")], [("a", "a"), ("a", "b"), ("a", "c")]);
    for (timing, connections) in [(Timing::Advance(step), ring), (Timing::React(step), fan)] {
        let (alone, together) = (run(timing, &connections, 1), run(timing, &connections, 3));
        assert_eq!((alone.1, together.1), (false, true));
        assert_eq!(alone.0, together.0);
    }
}

#[test]
fn a_reader_waits_for_its_writer() {
    let (timing, chain) = (Timing::React("1s".parse().unwrap()), [("c", "a"), ("a", "b"), ("b", "c")]);
    assert_eq!(run(timing, &chain, 3), run(timing, &chain, 1));
}
