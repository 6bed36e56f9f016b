//! How runs end: out of work, interrupted or failed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use simbraid_engine::*;

use crate::mock::*;

fn one_event_at(time: &str) -> Mock {
    let time = at(time);
    every_call(Interface::default().source(Source::Finite).output(events("out")), move |step| match step.call {
        Call::Start => step.io.wake_at(time),
        Call::React(_) => step.emit(0, 1_i64),
        _ => Ok(()),
    })
}

#[test]
fn without_a_duration_a_run_ends_when_the_last_event_has_been_dealt_with() {
    let relay = mock(advancing("1s").input(events("in")).output(events("out")), |step| {
        (0..step.receive(0).rows().len()).try_for_each(|_| step.emit(0, 1_i64))
    });
    let mut system = System::new(Clock::default());
    system
        .add("source", one_event_at("2.5s"))
        .add("relay", relay)
        .add("sink", inert(Interface::default().input(events("in"))));
    system.add_connection(Connection::new("source", "relay").delayed("1s".parse().unwrap())).connect("relay", "sink");
    // Ticks, and the signals that they keep sending, are not work.
    system.add("clock", clock_source("300ms")).add("reader", inert(Interface::default().input(signal("in"))));
    system.add_connection(Connection::new("clock", "reader").delayed("1s".parse().unwrap()));
    assert_eq!(run(&system).now(), at("5s"), "it arrives at 3.5 s, is read at 4 s and is sent on at 5 s");
}

fn witness() -> (Mock, Log<(Call, i64)>) {
    let (log, handle) = Log::new();
    (every_call(Interface::default(), move |step| handle.push((step.call, step.millis()))), log)
}

#[test]
fn an_interrupted_run_stops_after_the_instant_and_finishes_its_components() {
    let stop = Arc::new(AtomicBool::new(false));
    let flag = stop.clone();
    let stopper = mock(ticking("1s"), move |step| {
        flag.store(step.millis() == 3000, Relaxed);
        Ok(())
    });
    let (witness, log) = witness();
    let ending = build(lasting("1h").add("stopper", stopper).add("witness", witness)).run_with(&stop, None);
    assert_eq!(ending.unwrap(), Ending::Interrupted);
    assert_eq!(log.take(), [(Call::Start, 0), (Call::Finish, 3000), (Call::Close, 3000)]);
}

#[test]
fn an_interval_that_is_under_way_at_an_interruption_is_still_published() {
    let stop = Arc::new(AtomicBool::new(false));
    let flag = stop.clone();
    let model = mock(advancing("1s").output(signal("out")), move |step| {
        flag.store(true, Relaxed);
        step.set(0, 7.0)
    });
    let (watcher, log) = recorder(Interface::default().input(signal("in").trigger(Trigger::EndOfInstant)));
    build(lasting("1h").add("model", model).add("watcher", watcher).connect("model", "watcher"))
        .run_with(&stop, None)
        .unwrap();
    assert_eq!(log.take(), [(1000, 7.0)]);
}

#[test]
fn after_an_error_or_a_panic_every_component_is_closed() {
    type Fault = fn() -> Result<()>;
    let faults: [(Fault, &str); 2] =
        [(|| Err(Error::new("out of fuel")), "out of fuel"), (|| panic!("oops"), "it panicked: oops")];
    for (fault, message) in faults {
        let faulty = mock(advancing("1s"), move |step| if step.millis() == 2000 { fault() } else { Ok(()) });
        let (witness, log) = witness();
        assert_eq!(
            failure(lasting("1h").add("faulty", faulty).add("witness", witness)),
            format!("`faulty` failed at 2s: {message}")
        );
        assert_eq!(log.take(), [(Call::Start, 0), (Call::Close, 2000)]);
    }
}

#[test]
fn in_real_time_no_instant_runs_before_its_time() {
    let began = Instant::now();
    let (log, handle) = Log::new();
    let ticker = mock(ticking("100ms"), move |step| handle.push((step.millis(), began.elapsed())));
    build(lasting("500ms").add("ticker", ticker)).run_with(&AtomicBool::new(false), Some(5.0)).unwrap();
    let ticks = log.take();
    assert_eq!(ticks.len(), 6);
    assert!(ticks.iter().all(|&(millis, wall)| wall >= Duration::from_millis(millis as u64 / 5)), "{ticks:?}");
}
