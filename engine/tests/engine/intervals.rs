//! Intervals that end early, and groups that roll back.

use simbraid_engine::*;

use crate::mock::*;

/// Adds up the milliseconds that it has covered, and stops once at `event`.
fn integrator(stepping: Stepping, event: &str, outcome: fn(Time) -> Advanced) -> Mock {
    let event = at(event);
    mock(advancing("1s").stepping(stepping).output(signal("out")), move |step| {
        let Call::Advance(mut until) = step.call else { return Ok(()) };
        if step.io.now() < event && event < until {
            (step.advanced, until) = (outcome(event), event);
        }
        *step.state += (until - step.io.now()).nanos() / 1_000_000;
        let covered = *step.state;
        step.set(0, covered)
    })
}

fn watcher() -> (Mock, Log<(i64, f64)>) {
    recorder(Interface::default().input(signal("in").trigger(Trigger::EndOfInstant)))
}

#[test]
fn an_interval_that_ends_early_publishes_then_and_keeps_its_ticks() {
    let (watcher, log) = watcher();
    let model = integrator(Stepping::EndsEarly, "1.25s", Advanced::Until);
    run(lasting("3s").add("model", model).add("watcher", watcher).connect("model", "watcher"));
    assert_eq!(log.take(), [(1000, 1000.0), (1250, 1250.0), (2000, 2000.0), (3000, 3000.0)]);
}

#[test]
fn a_group_rolls_back_so_that_all_its_members_stop_together() {
    for outcome in [Advanced::Until, Advanced::Rejected] {
        let group = || Stepping::RollsBack("plant".into());
        let (watcher, log) = watcher();
        let mut system = lasting("2s");
        system.add("a", integrator(group(), "1h", outcome)).add("b", integrator(group(), "0.7s", outcome));
        run(system.add("c", integrator(group(), "0.4s", outcome)).add("watcher", watcher).connect("a", "watcher"));
        assert_eq!(log.take(), [(400, 400.0), (700, 700.0), (1000, 1000.0), (2000, 2000.0)]);
    }
}

#[test]
fn rolling_back_gives_received_events_again_and_takes_sent_ones_back() {
    let group = || Stepping::RollsBack("plant".into());
    let source = every_call(Interface::default().output(events("out")), |step| {
        if step.call == Call::Start { step.emit(0, 7_i64) } else { Ok(()) }
    });
    let relay = mock(advancing("1s").stepping(group()).input(events("in")).output(events("out")), |step| {
        step.receive(0).rows().column(0).ints().iter().try_for_each(|&n| step.emit(0, n))
    });
    let (log, handle) = Log::new();
    let sink = mock(Interface::default().input(events("in").trigger(Trigger::React)), move |step| {
        handle.push((step.millis(), step.receive(0).rows().column(0).ints().to_vec()))
    });
    let mut system = lasting("1s");
    system.add("source", source).add("relay", relay).add("stopper", integrator(group(), "0.5s", Advanced::Rejected));
    run(system.add("sink", sink).connect("source", "relay").connect("relay", "sink"));
    assert_eq!(log.take(), [(500, vec![7])]);
}

#[test]
fn cutting_an_interval_short_must_be_declared() {
    let model = integrator(Stepping::Fixed, "0.5s", Advanced::Until);
    assert_says(&failure(lasting("1s").add("model", model)), "does not declare");
}

#[test]
fn an_interval_that_would_end_after_the_run_does_not_start() {
    let simulation = run(lasting("2.5s").add("model", integrator(Stepping::Fixed, "1h", Advanced::Until)));
    assert_eq!((simulation.metric("model", "state"), simulation.now()), (Some(Value::Int(2000)), at("2.5s")));
}
