//! Decision ports: questions that another component answers within the instant.

use simbraid_engine::*;

use crate::mock::*;

fn port(name: &str, unit: &'static str) -> Port {
    Port::decision(name, [Field::float("speed", unit)], [Field::new("brake", Kind::Bool)])
}

/// Asks about two speeds while it advances, and brakes for neither by default.
fn asker() -> (Mock, Log<Vec<bool>>) {
    let (log, handle) = Log::new();
    let asker = mock(advancing("1s").output(port("policy", "m/s")), move |step| {
        let answers = step.io.ask(step.outputs[0], &Batch::from_columns(2, vec![Column::Float(vec![10.0, 20.0])])?)?;
        handle.push(answers.map_or(vec![false; 2], |answers| answers.column(0).bools().to_vec()))
    });
    (asker, log)
}

#[test]
fn the_default_applies_when_nothing_is_connected() {
    let (asker, log) = asker();
    run(lasting("1s").add("car", asker));
    assert_eq!(log.take(), [[false, false]]);
}

#[test]
fn a_connected_component_answers_at_once_in_its_own_units() {
    let (asker, log) = asker();
    let policy = answering(port("in", "km/h"), |questions| {
        Batch::from_columns(
            2,
            vec![Column::Bool(questions.column(0).floats().iter().map(|&speed| speed > 50.0).collect())],
        )
    });
    run(lasting("1s").add("car", asker).add("policy", policy).connect("car", "policy"));
    assert_eq!(log.take(), [[false, true]]);
}

#[test]
fn too_few_answers_are_blamed_on_the_component_that_gave_them() {
    let policy = answering(port("in", "m/s"), |_| Batch::from_columns(1, vec![Column::Bool(vec![true])]));
    let failure = failure(lasting("1s").add("car", asker().0).add("policy", policy).connect("car", "policy"));
    assert_says(&failure, "`policy` failed at 0s: it gave 1 answers to 2 questions");
}

#[test]
fn only_one_component_answers() {
    let policy = || answering(port("in", "m/s"), |_| unreachable!());
    let mut system = lasting("1s");
    system.add("car", asker().0).add("a", policy()).add("b", policy()).connect("car", "a").connect("car", "b");
    assert_says(&problems(&system), "`car.policy` is answered by `a.in` already");
}
