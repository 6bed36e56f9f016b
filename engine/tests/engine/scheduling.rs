//! Who runs when and sees what, including the faults that users of other co-simulators meet.

use simbraid_engine::*;

use crate::mock::*;

#[test]
fn a_slow_components_value_does_not_leak_from_the_future() {
    let (reader, log) = recorder(ticking("100ms").input(signal("in")));
    run(lasting("1s").add("slow", clock_source("1s")).add("fast", reader).connect("slow", "fast"));
    let expected: Vec<_> = (0..10).map(|k| (k * 100, 0.0)).chain([(1000, 1000.0)]).collect();
    assert_eq!(log.take(), expected);
}

#[test]
fn a_reader_sees_the_latest_value_although_the_steps_share_no_tick() {
    let (reader, log) = recorder(advancing("0.7s").input(signal("in")));
    run(lasting("2.8s").add("source", clock_source("0.3s")).add("reader", reader).connect("source", "reader"));
    assert_eq!(log.take(), [(0, 0.0), (700, 600.0), (1400, 1200.0), (2100, 2100.0)]);
}

#[test]
fn a_step_is_not_rounded_to_another_components() {
    let (reader, log) = recorder(ticking("0.07s").input(signal("in")));
    run(lasting("0.3s").add("base", clock_source("0.1s")).add("odd", reader).connect("base", "odd"));
    assert_eq!(log.take(), [(0, 0.0), (70, 0.0), (140, 100.0), (210, 200.0), (280, 200.0)]);
}

/// Runs a component that fails unless tick `k` is at `expected(k)`, and counts its ticks.
fn count_ticks(step: &str, duration: &str, expected: fn(i64) -> i64) -> Option<Value> {
    let counter = mock(ticking(step), move |step| {
        assert_eq!(step.io.now().nanos(), expected(*step.state));
        *step.state += 1;
        Ok(())
    });
    run(lasting(duration).add("counter", counter)).metric("counter", "state")
}

#[test]
fn a_tenth_of_a_second_reaches_ten_thousand_seconds_exactly() {
    assert_eq!(count_ticks("0.1", "10000s", |k| k * 100_000_000), Some(Value::Int(100_001)));
}

#[test]
fn sixty_hertz_runs_for_a_day_without_drift() {
    assert_eq!(count_ticks("60Hz", "24h", |k| k * 1_000_000_000 / 60), Some(Value::Int(60 * 86_400 + 1)));
}

#[test]
fn ticks_count_from_the_clocks_start() {
    let (reader, log) = recorder(ticking("400ms").input(signal("in")));
    run(System::new(Clock { start: at("1.1s"), ..Clock::lasting("1s".parse().unwrap()) }).add("reader", reader));
    assert_eq!(log.take(), [(1100, 0.0), (1500, 0.0), (1900, 0.0)]);
}

#[test]
fn a_plant_and_its_controller_form_a_legal_loop() {
    // x' = u with u = 8 - x, in Euler steps of 0.5 s: 0, 4, 6, 7.
    let plant = mock(advancing("500ms").input(signal("u")).output(signal("x")), |step| {
        *step.state += (step.float(0) * 0.5) as i64;
        let x = *step.state;
        step.set(0, x)
    });
    let controller = ticking("500ms").input(signal("x")).output(signal("u").feedthrough(["x"]));
    let controller = mock(controller, |step| step.set(0, 8.0 - step.float(0)));
    let simulation =
        run(lasting("1.5s").add("plant", plant).add("pid", controller).connect("plant", "pid").connect("pid", "plant"));
    assert_eq!(simulation.metric("plant", "state"), Some(Value::Int(7)));
}

#[test]
fn feedthrough_follows_the_ports_even_through_a_circle_of_components() {
    // `z.x` is a state and `z.y` is twice `z.u`, so x -> gain -> u -> y -> reader is no loop.
    let model = advancing("1s")
        .input(signal("u").trigger(Trigger::React))
        .output(signal("x"))
        .output(signal("y").feedthrough(["u"]));
    let model = mock(model, |step| match step.call {
        Call::Advance(until) => step.set(0, until.seconds()),
        _ => step.set(1, 2.0 * step.float(0)),
    });
    let gain = mock(ticking("1s").input(signal("in")).output(signal("out").feedthrough(["in"])), |step| {
        step.set(0, 10.0 * step.float(0))
    });
    let (reader, log) = recorder(ticking("1s").input(signal("in")));
    run(lasting("2s")
        .add("z", model)
        .add("gain", gain)
        .add("a", reader)
        .connect("z.x", "gain")
        .connect("gain", "z.u")
        .connect("z.y", "a"));
    assert_eq!(log.take(), [(0, 0.0), (1000, 20.0), (2000, 40.0)]);
}

#[test]
fn an_advancing_component_reacts_only_once_its_interval_has_ended() {
    let (log, handle) = Log::new();
    let slow = mock(advancing("1s").input(signal("in").trigger(Trigger::React)), move |step| match step.call {
        Call::React(_) => handle.push((step.millis(), step.float(0))),
        _ => Ok(()),
    });
    run(lasting("2s").add("fast", clock_source("300ms")).add("slow", slow).connect("fast", "slow"));
    assert_eq!(log.take(), [(1000, 900.0), (2000, 1800.0)]);
}

#[test]
fn an_advancing_components_timer_waits_for_the_end_of_its_interval() {
    let (log, handle) = Log::new();
    let slow = every_call(advancing("1s"), move |step| match step.call {
        Call::Start => step.io.wake_at(at("300ms")),
        Call::React(cause) => handle.push((step.millis(), cause.timer)),
        _ => Ok(()),
    });
    run(lasting("2s").add("slow", slow));
    assert_eq!(log.take(), [(1000, true)]);
}

/// Answers each number below `limit` with the next one.
fn player(limit: i64, serves: bool) -> Mock {
    let interface =
        Interface::default().source(Source::Finite).input(events("in").trigger(Trigger::React)).output(events("out"));
    every_call(interface, move |step| {
        if serves && step.call == Call::Start {
            step.emit(0, 0_i64)?;
        }
        for &n in step.receive(0).rows().column(0).ints().iter().filter(|&&n| n < limit) {
            *step.state = n + 1;
            step.emit(0, n + 1)?;
        }
        Ok(())
    })
}

#[test]
fn events_go_round_a_loop_within_one_instant_before_it_ends() {
    let (log, handle) = Log::new();
    let observer = Interface::default().input(events("in").trigger(Trigger::EndOfInstant));
    let observer =
        mock(observer, move |step| handle.push((step.millis(), step.receive(0).rows().column(0).ints().to_vec())));
    let mut system = lasting("1s");
    system.add("ping", player(6, true)).add("pong", player(6, false)).add("a", observer);
    run(system.connect("ping", "pong").connect("pong", "ping").connect("pong", "a").connect("ping", "a"));
    assert_eq!(log.take(), [(0, vec![0, 2, 4, 6, 1, 3, 5])], "one call, with the events ordered by source");
}

#[test]
fn an_endless_loop_of_events_is_stopped_and_named() {
    let mut system = lasting("1s");
    system.add("ping", player(i64::MAX, true)).add("pong", player(i64::MAX, false));
    assert_says(&failure(system.connect("ping", "pong").connect("pong", "ping")), "in the loop ping -> pong -> ping");
}

#[test]
fn a_loop_that_multiplies_its_events_is_stopped_before_it_fills_the_memory() {
    let interface = Interface::default().input(events("in").trigger(Trigger::React)).output(events("out"));
    let echo =
        every_call(interface, |step| (0..=2 * step.receive(0).rows().len()).try_for_each(|_| step.emit(0, 0_i64)));
    assert_says(
        &failure(lasting("1s").add("echo", echo).connect("echo", "echo")),
        "events multiply to more than 1048576",
    );
}

#[test]
fn a_timer_that_is_set_again_fires_only_at_its_last_time() {
    let (log, handle) = Log::new();
    let watchdog = mock(ticking("1s"), move |step| match step.call {
        Call::React(Cause { timer: true, .. }) => handle.push(step.millis()),
        _ if step.millis() <= 50_000 => step.io.wake_at(step.io.now() + "20.5s".parse()?),
        _ => Ok(()),
    });
    run(lasting("100s").add("watchdog", watchdog));
    assert_eq!(log.take(), [70_500]);
}

#[test]
fn a_timer_in_the_past_is_an_error() {
    let late = mock(ticking("1s"), |step| step.io.wake_at(at("-1s")));
    assert_says(&failure(lasting("1s").add("late", late)), "`late` failed at 0s: a timer was set for -1s");
}

#[test]
fn timers_fire_by_time_and_then_in_the_order_they_were_set() {
    let mut timers = Timers::default();
    for (key, time) in [("z", "2s"), ("moved", "1s"), ("cancelled", "1s"), ("a", "2s"), ("moved", "3s")] {
        timers.set(key, at(time));
    }
    timers.cancel(&"cancelled");
    assert_eq!(std::iter::from_fn(|| timers.pop(at("2s"))).collect::<Vec<_>>(), ["z", "a"]);
    assert_eq!(timers.next(), at("3s"));
}

#[test]
fn of_conflicting_commands_the_last_wins_and_the_others_are_counted() {
    let resolved = last_wins([("elm", "close"), ("oak", "close"), ("elm", "open"), ("oak", "close")]);
    assert_eq!(resolved, Resolved { commands: vec![("elm", "open"), ("oak", "close")], conflicts: 1 });
}
