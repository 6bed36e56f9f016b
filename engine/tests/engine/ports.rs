//! What happens to values between an output and an input.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use simbraid_engine::*;

use crate::mock::*;

#[test]
fn a_connection_converts_units() {
    let source = mock(ticking("1s").output(Port::signal(Field::float("out", "km/h"))), |step| step.set(0, 36.0));
    let (reader, log) = recorder(ticking("1s").input(Port::signal(Field::float("in", "m/s"))));
    run(lasting("0s").add("source", source).add("reader", reader).connect("source", "reader"));
    assert_eq!(log.take(), [(0, 10.0)]);
}

#[test]
fn a_delayed_signal_has_its_initial_value_until_the_first_arrives() {
    let (reader, log) = recorder(ticking("1s").input(Port::signal(Field::float("in", "m"))));
    let connection = Connection {
        initial: Some("2km".into()),
        ..Connection::new("source", "reader").delayed("1.5s".parse().unwrap())
    };
    run(lasting("4s").add("source", clock_source("1s")).add("reader", reader).add_connection(connection));
    assert_eq!(log.take(), [(0, 2000.0), (1000, 2000.0), (2000, 2000.0), (3000, 1000.0), (4000, 2000.0)]);
}

#[test]
fn an_extrapolated_signal_follows_the_line_through_its_last_two_values() {
    let (reader, log) = recorder(ticking("750ms").input(signal("in").extrapolated()));
    run(lasting("3s").add("source", clock_source("1s")).add("reader", reader).connect("source", "reader"));
    assert_eq!(log.take(), [(0, 0.0), (750, 0.0), (1500, 1000.0), (2250, 2250.0), (3000, 3000.0)]);
}

#[test]
fn a_signal_triggers_a_reaction_only_when_its_value_is_new() {
    let source = mock(ticking("1s").output(signal("out")), |step| {
        step.set(0, if step.millis() < 2000 { 0.0 } else { f64::NAN })
    });
    let (reader, log) = recorder(Interface::default().input(signal("in").trigger(Trigger::React)));
    run(lasting("4s").add("source", source).add("reader", reader).connect("source", "reader"));
    assert_eq!(log.take().iter().map(|(time, _)| *time).collect::<Vec<_>>(), [0, 2000]);
}

#[test]
fn event_fields_are_matched_by_name_cast_converted_and_defaulted() {
    let given =
        [Field::text("extra"), Field::new("gap", Kind::Int).unit("cm".parse().ok()), Field::new("id", Kind::Int)];
    let source = mock(ticking("1s").output(Port::events("out", given)), |step| {
        step.io.emit(step.outputs[0], ["x".into(), Value::Int(250), Value::Int(7)])
    });
    let wanted = [Field::text("id"), Field::float("gap", "m"), Field::text("class").default("car")];
    let (log, handle) = Log::new();
    let reader = mock(ticking("1s").input(Port::events("in", wanted)), move |step| {
        handle.push(step.receive(0).rows().columns().to_vec())
    });
    run(lasting("0s").add("source", source).add("reader", reader).connect("source", "reader"));
    assert_eq!(
        log.take(),
        [[Column::Text(vec!["7".into()]), Column::Float(vec![2.5]), Column::Text(vec!["car".into()])]]
    );
}

fn poses(name: &str) -> Port {
    Port::table(
        name,
        [("x", "m"), ("y", "m"), ("heading", "rad"), ("speed", "m/s")].map(|(name, unit)| Field::float(name, unit)),
    )
}

/// One car at (1, 2), going north at 10 m/s, and a count of the times that its `y` was computed.
fn car() -> (Mock, Arc<AtomicUsize>) {
    let computed = Arc::new(AtomicUsize::new(0));
    let counter = computed.clone();
    let car = mock(ticking("1s").output(poses("out")), move |step| {
        let counter = counter.clone();
        let y = LazyColumn::new(move || {
            counter.fetch_add(1, Relaxed);
            Column::Float(vec![2.0])
        });
        let [x, heading, speed] =
            [1.0, std::f64::consts::FRAC_PI_2, 10.0].map(|value| Column::Float(vec![value]).into());
        step.io.publish(
            step.outputs[0],
            Table::new(vec![9], [Column::Text(vec!["car".into()]).into(), x, y, heading, speed]),
        )
    });
    (car, computed)
}

#[test]
fn a_costly_column_is_computed_once_and_only_if_it_is_read() {
    let (car, computed) = car();
    let reader = || {
        mock(ticking("5s").input(poses("in")), |step| {
            assert_eq!(step.io.table(step.inputs[0]).column(2).floats(), [2.0]);
            Ok(())
        })
    };
    run(lasting("9s").add("car", car).add("a", reader()).add("b", reader()).connect("car", "a").connect("car", "b"));
    assert_eq!(computed.load(Relaxed), 2, "of ten tables, two are read, each by two readers");
}

#[test]
fn an_extrapolated_table_moves_each_body_along_its_heading() {
    let (log, handle) = Log::new();
    let reader = mock(ticking("250ms").input(poses("in").extrapolated()), move |step| {
        let table = step.io.table(step.inputs[0]);
        assert!((table.column(1).floats()[0] - 1.0).abs() < 1e-12);
        handle.push(table.column(2).floats()[0])
    });
    run(lasting("500ms").add("car", car().0).add("reader", reader).connect("car", "reader"));
    assert_eq!(log.take(), [2.0, 4.5, 7.0]);
}

#[test]
fn a_tunable_setting_changes_by_an_event_and_survives_a_restore() {
    let (model, log) = recorder(ticking("1s").input(Port::tunable(Field::new("gain", Kind::Float), 2.0)));
    let mut system = lasting("3s");
    system.add("model", model);
    let (mut first, mut second) = (build(&system), build(&system));
    first.tune(at("1s"), "model", "gain", 3.0).unwrap();
    first.tune(at("2.5s"), "model", "gain", 4_i64).unwrap();
    first.run_until(at("1s")).unwrap();
    assert_says(&first.tune(at("1s"), "model", "gain", 0.0).unwrap_err().to_string(), "has passed");
    assert_says(&first.tune(at("2s"), "model", "gian", 0.0).unwrap_err().to_string(), "did you mean `gain`?");
    second.restore(&first.save().unwrap()).unwrap();
    second.run().unwrap();
    assert_eq!(log.take(), [(0, 2.0), (1000, 3.0), (2000, 3.0), (3000, 4.0)]);
}

#[test]
fn a_state_is_refused_by_another_system_or_when_it_is_cut_short() {
    let saved = build(lasting("1s").add("a", clock_source("1s"))).save().unwrap();
    let restore =
        |step, bytes| build(lasting("1s").add("a", clock_source(step))).restore(bytes).unwrap_err().to_string();
    assert_says(&restore("2s", &saved), "saved with other components");
    assert_says(&restore("1s", &saved[..saved.len() - 3]), "damaged");
}

#[test]
fn a_value_of_the_wrong_kind_names_the_output() {
    let source = mock(ticking("1s").output(signal("out")), |step| step.set(0, "fast"));
    assert_says(&failure(lasting("1s").add("source", source)), "output `out`: `fast` is text, but float is needed");
}
