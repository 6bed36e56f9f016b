//! Mistakes that are found before anything is built.

use simbraid_engine::*;

use crate::mock::*;

fn gain() -> Mock {
    inert(ticking("1s").input(signal("in")).output(signal("out").feedthrough(["in"])))
}

#[test]
fn an_algebraic_loop_is_reported_with_its_cycle_and_a_delay_breaks_it() {
    let mut open = lasting("1s");
    open.add("a", gain()).add("b", gain()).add("c", gain()).connect("b", "c").connect("a", "b");
    assert_says(
        &problems(open.clone().connect("c", "a")),
        "algebraic loop: a.out -> b.in, b.out -> c.in, c.out -> a.in",
    );
    assert!(open.add_connection(Connection::new("c", "a").delayed(Span::from_nanos(1))).plan().is_ok());
    assert_says(&problems(lasting("1s").add("a", gain()).connect("a", "a")), "algebraic loop: a.out -> a.in");
}

#[test]
fn every_mistake_is_reported_at_once() {
    let source = Interface::default()
        .output(Port::signal(Field::float("speed", "km/h")))
        .output(signal("other"))
        .output(Port::events("orders", [Field::text("raod")]));
    let target = Interface::default()
        .input(Port::signal(Field::float("gap", "m")))
        .input(signal("gain"))
        .input(Port::events("commands", [Field::text("road").optional()]).strict())
        .input(Port::events("trips", [Field::text("from")]));
    let mut system = lasting("1s");
    system
        .add("source", inert(source))
        .add("target", inert(target))
        .add("lonely", inert(Interface::default().input(signal("in").required())));
    system
        .connect("sorce.speed", "target.gap")
        .connect("source.sped", "target.gap")
        .connect("source.speed", "target.gap");
    system
        .connect("source.speed", "target.gain")
        .connect("source.other", "target.gain")
        .connect("source.other", "target.trips");
    system
        .connect("source.orders", "target.commands")
        .connect("source.orders", "target.trips")
        .connect("source.other", "target");
    let text = problems(&system);
    for expected in [
        "unknown component `sorce` (did you mean `source`?)",
        "`source` has no output `sped` (did you mean `speed`?)",
        "`km/h` is a speed, but a length (`m`) is needed",
        "`target.gain` is connected to `source.speed` already",
        "it is a signal, and the input takes an event stream",
        "unknown field `raod` (did you mean `road`?)",
        "the field `from` is missing",
        "which input of `target` is meant?",
        "nothing is connected to `lonely.in`",
    ] {
        assert_says(&text, expected);
    }
    assert_eq!(text.lines().count(), 9, "{text}");
}

#[test]
fn after_the_first_dot_a_ports_name_is_verbatim() {
    let plant = inert(Interface::default().output(signal("der(body.v[1,2])")).output(signal("x")));
    assert!(
        lasting("1s").add("plant", plant).add("gain", gain()).connect("plant.der(body.v[1,2])", "gain").plan().is_ok()
    );
}

#[test]
fn a_run_needs_a_duration_unless_its_sources_end() {
    let without_duration =
        |source| problems(System::new(Clock::default()).add("a", inert(ticking("1s").source(source))));
    assert_says(&without_duration(Source::Endless), "`a` never ends");
    assert_says(&without_duration(Source::No), "no source whose end would end it");
}

#[test]
fn a_nanosecond_step_for_a_year_is_refused() {
    assert_says(
        &problems(lasting("365d").add("a", inert(ticking("1ns")))),
        "a.step: a step of 1ns for 365d is more than the limit",
    );
}
