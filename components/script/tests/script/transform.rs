//! The `transform` component.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use simbraid_engine::{Connection, Shape, System};

use crate::rig::*;

/// Each second, one event: its kind is `odd` or `even`, `n` is the second, and `v` is `n` m/s.
const TRIPS: &str = r#"output out: events { kind: text, n: int, v: km/h };
    fn on_step() { out.emit(#{ kind: if time % 2 == 1 { "odd" } else { "even" }, n: time, v: time * 36 / 10 }); }"#;

fn of_trips(duration: &str, settings: serde_json::Value) -> System {
    let mut system = alone(duration, transform(settings));
    system.add("trips", stepped(TRIPS)).connect("trips", "it");
    system
}

fn rows(duration: &str, settings: serde_json::Value) -> Vec<String> {
    watch(&of_trips(duration, settings), "it.output")
}

#[test]
fn events_are_filtered_and_get_derived_columns() {
    let derive = json!({ "half": "n / 2", "late": "half + time > 4", "kind": "`${kind}-${n}`.to_upper()", "one": 1 });
    let settings = json!({ "derive": derive, "filter": "late && !(n in [4]) || n in 0..1" });
    assert_eq!(
        rows("5s", settings),
        ["0: EVEN-0 0 0.0 0.0 false 1", "3: ODD-3 3 3.0 1.5 true 1", "5: ODD-5 5 5.0 2.5 true 1"]
    );
}

#[test]
fn an_error_counts_only_in_rows_that_reach_it() {
    let guarded = json!({ "derive": { "r": "if n != 0 && 7 % n > 0 { div(7, n) } else { 0.5 }" }, "columns": ["r"] });
    assert_eq!(rows("2s", guarded), ["0: 0.5", "1: 0.5", "2: 3.0"]);
    assert_eq!(rows("2s", json!({ "filter": "n > 1", "derive": { "r": "7 % n" }, "columns": ["r", "n"] })), ["2: 1 2"]);
    assert_has(&failure(&of_trips("2s", json!({ "derive": { "r": "7 % n" } }))), &["in `r`", "divided by zero"]);
}

#[test]
fn a_table_keeps_its_ids_frame_units_and_lazy_columns() {
    let derive = json!({ "v": { "expression": "speed * 1", "unit": "m/s" }, "east": "x" });
    let mut system = alone("2s", transform(json!({ "filter": "x > 1", "derive": derive })));
    system.add("road", road()).connect("road", "it");
    let output = system.plan().unwrap().components()[0].interface.outputs[0].clone();
    let units: Vec<_> = output.fields.iter().map(|field| field.unit.as_ref().map_or("", |unit| unit.name())).collect();
    assert_eq!(units, ["", "m", "m", "rad", "m/s", "m", "m/s", "m"]);
    assert_eq!((output.shape, output.frame.as_deref()), (Shape::Table, Some("city")));
    system.add("narrow", transform(json!({ "columns": ["v"] }))).connect("it", "narrow");
    assert_eq!(watch(&system, "narrow.output"), ["1: a 10.0", "2: a 10.0", "2: b 1.0"]);
}

#[test]
fn a_row_on_a_boundary_belongs_to_the_window_that_begins_there() {
    let counting = json!({ "window": "2s", "aggregate": { "rows": "count()", "from": "first(n)", "to": "last(n)" } });
    assert_eq!(rows("4s", counting.clone()), ["2: 0.0 2 0 1", "4: 2.0 2 2 3", "4: 4.0 1 4 4"]);
    assert_eq!(rows("3500ms", counting), ["2: 0.0 2 0 1", "3.5: 2.0 2 2 3"]);
}

#[test]
fn an_empty_window_gives_a_row_only_without_keys() {
    let figures = json!({ "rows": "count", "mean": "mean(v)" });
    let settings = |by: &[&str]| json!({ "filter": "n == 2", "window": "2s", "by": by, "aggregate": figures });
    assert_eq!(rows("4s", settings(&[])), ["2: 0.0 0 NaN", "4: 2.0 1 2.0"]);
    assert_eq!(rows("4s", settings(&["kind"])), ["4: 2.0 even 1 2.0"]);
}

#[test]
fn without_a_window_each_key_gets_its_figures_at_the_end() {
    let figures = json!({
        "sum": "sum(n)", "mean": "mean(v)", "min": "min(n)", "max": "max(max(v, 4.5))", "std": "std(n)",
        "fast": "count(v > 2)", "roots": "mean(sqrt(3 - n) * 0 + n)",
    });
    let expected = ["5: even 6 2.0 0.0 4.5 2.0 1 1.0", "5: odd 9 3.0 1.0 5.0 2.0 2 2.0"];
    assert_eq!(rows("5s", json!({ "by": ["kind"], "aggregate": figures })), expected);
    let by_float = json!({ "derive": { "k": "(1 - n) * 1.5" }, "by": ["k"], "aggregate": { "n": "last(n)" } });
    assert_eq!(rows("3s", by_float), ["3: -3.0 3", "3: -1.5 2", "3: 0.0 1", "3: 1.5 0"]);
}

#[test]
fn signals_give_a_row_when_one_changes_and_a_sample_when_one_is_published() {
    let signals = |settings| {
        let mut system = alone("3s", transform(settings));
        system.add(
            "my-plant",
            stepped("output v: km/h; output on: bool; fn on_step() { v = min(time, 1) * 36; on = true; }"),
        );
        system.connect("my-plant.v", "it").connect("my-plant.on", "it.running");
        watch(&system, "it.output")
    };
    assert_eq!(signals(json!({ "derive": { "twice": "my-plant.v+v" } })), ["0: true 0.0 0.0", "1: true 10.0 20.0"]);
    assert_eq!(signals(json!({ "filter": "running", "aggregate": { "v": "mean(column(\"v\"))" } })), ["3: 7.5"]);
}

#[test]
fn a_signal_is_missing_until_it_has_a_value() {
    let late = |settings| {
        let mut system = alone("2s", transform(settings));
        system.add("early", stepped("output v: m; fn on_step() { v = time; }")).connect("early", "it");
        let code =
            "output w: m; output n: int; output on: bool; fn on_step() { if time == 2 { w = 5; n = 7; on = true; } }";
        system.add("late", stepped(code)).connect("late.w", "it").connect("late.n", "it").connect("late.on", "it");
        watch(&system, "it.output")
    };
    let figures = json!({ "a": "mean(w)", "b": "min(n)", "c": "first(twice)", "d": "mean(on)", "e": "count(!on)", "f": "count()" });
    assert_eq!(late(json!({ "derive": { "twice": "n * 2" }, "aggregate": figures })), ["2: 5.0 7.0 14 1.0 0 3"]);
    assert_eq!(late(json!({ "by": ["n"], "aggregate": { "rows": "count()" } })), ["2: 7 1"]);
    assert_eq!(late(json!({ "filter": "n < 9", "columns": ["v"] })), ["2: 2.0"]);
    let sums = json!({ "derive": { "a": "v + w", "b": "v + n" }, "columns": ["a", "b"] });
    assert_eq!(late(sums), ["0: NaN NaN", "1: NaN NaN", "2: 7.0 9.0"]);
}

#[test]
fn a_signal_with_an_initial_value_is_not_missing() {
    let mut system = alone("1s", transform(json!({ "aggregate": { "n": "mean(n)" } })));
    system.add("source", stepped("output v: m; output n: int; fn on_step() { v = time; if time == 1 { n = 7; } }"));
    system.connect("source.v", "it");
    system.add_connection(Connection {
        initial: Some(simbraid_engine::Value::Int(3)),
        ..Connection::new("source.n", "it")
    });
    assert_eq!(watch(&system, "it.output"), ["1: 5.0"]);
}

#[test]
fn a_stated_unit_is_si_or_the_degrees_of_a_coordinate() {
    let stating =
        |name: &str, unit| json!({ "derive": { name: { "expression": "v", "unit": unit } }, "columns": [name] });
    assert_has(&problems(&of_trips("1s", stating("k", "km/h"))), &["derive.k", "write `unit: m/s`"]);
    assert_has(&problems(&of_trips("1s", stating("k", "deg"))), &["write `unit: rad`"]);
    assert_eq!(rows("1s", stating("lat", "deg")), ["0: 0.0", "1: 1.0"]);
}

#[test]
fn a_quantity_stands_for_its_value_in_si_unless_it_is_ambiguous() {
    let of = |expression| json!({ "filter": "n == 2", "derive": { "t": "4", "y": expression }, "columns": ["y"] });
    let cases = [
        ("36km/h + v", "12.0"),
        ("-36 km/h", "-10.0"),
        ("1h30min/2", "2700.0"),
        ("1.5km/n", "750.0"),
        ("100m / t", "25.0"),
        ("7200/h", "2.0"),
        ("100/t", "25.0"),
        ("n * 50%", "1.0"),
        ("5%n + 7 % -n", "2"),
        ("1e-3km", "1.0"),
        ("1km/min(n, 5)", "500.0"),
        ("v in 1m/s..3m/s", "true"),
        ("0x10 + 1_000 + pow(n, 3)", "1024"),
        ("2 in [n]", "true"),
    ];
    for (expression, expected) in cases {
        assert_eq!(rows("2s", of(expression)), [format!("2: {expected}")], "{expression}");
    }
    for (expression, advice) in
        [("100m/t", "a unit or a column"), ("60deg", "radians"), ("-5degC", "kelvins"), ("3dBm", "plain")]
    {
        assert_has(&problems(&of_trips("1s", of(expression))), &[advice]);
    }
}

#[test]
fn mistakes_are_found_before_the_run() {
    let cases = [
        (json!({ "filter": "n > 1 && knid == \"odd\"" }), ["filter", "column 10", "did you mean `kind`?"]),
        (json!({ "filter": "kind == 1" }), ["filter", "column 6", "text cannot be compared with int"]),
        (json!({ "filter": "n + 1" }), ["filter", "int", "not true or false"]),
        (json!({ "filter": "n > 1 &&" }), ["filter", "line 1", "incomplete"]),
        (json!({ "filter": "n > 1 and v < 2" }), ["filter", "column 7", "`&&` for `and`"]),
        (json!({ "filter": "not(n > 1)" }), ["filter", "column 1", "`!` for `not`"]),
        (json!({ "filter": "v && true" }), ["filter", "column 1", "true or false"]),
        (json!({ "derive": { "a": "b", "b": "1" } }), ["derive.a", "unknown column", "`b`"]),
        (json!({ "derive": { "a": "sqr(v)" } }), ["derive.a", "unknown function", "`sqrt`"]),
        (json!({ "derive": { "a": "if true { 1 } else { kind }" } }), ["derive.a", "int", "text"]),
        (json!({ "derive": { "a": "if n > 1 { 1 }" } }), ["derive.a", "missing", "`else`"]),
        (json!({ "aggregate": { "a": "meen(v)" } }), ["aggregate.a", "function", "`mean`"]),
        (json!({ "aggregate": { "a": "mean(vv)" } }), ["aggregate.a", "column 6", "`v`"]),
        (json!({ "aggregate": { "a": "sum(v) / sum(n)" } }), ["aggregate.a", "one function", "second transform"]),
        (json!({ "aggregate": { "a": "count()" }, "by": ["kin"] }), ["by.0", "column", "`kind`"]),
        (json!({ "window": "1s" }), ["window", "no effect", "`aggregate`"]),
    ];
    for (settings, expected) in cases {
        assert_has(&problems(&of_trips("1s", settings)), &expected);
    }
    assert_has(&problems(&alone("1s", transform(json!({})))), &["nothing is connected"]);
}

/// A number, from the float `x`, the integer `n` and `time`.
fn number() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(&["x", "n", "time", "2", "0.5", "(-3)"][..]).prop_map(String::from);
    leaf.prop_recursive(3, 16, 4, |inner| {
        let pick = |options: &'static [&'static str]| prop::sample::select(options);
        let comparison = (inner.clone(), pick(&["<", "<=", "==", "!=", ">", ">="]), inner.clone());
        let comparison = comparison.prop_map(|(a, symbol, b)| format!("({a} {symbol} {b})"));
        prop_oneof![
            (inner.clone(), pick(&["+", "-", "*", "/"]), inner.clone())
                .prop_map(|(a, symbol, b)| format!("({a} {symbol} {b})")),
            (pick(&["abs", "-", "floor", "sin"]), inner.clone()).prop_map(|(name, a)| format!("({name}({a}))")),
            (pick(&["min", "hypot"]), inner.clone(), inner.clone())
                .prop_map(|(name, a, b)| format!("{name}({a}, {b})")),
            (comparison.clone(), pick(&["&&", "||", "&& !"]), comparison, inner.clone(), inner)
                .prop_map(|(p, symbol, q, a, b)| format!("(if {p} {symbol}{q} {{ {a} * 1.0 }} else {{ {b} * 1.0 }})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 200, ..Default::default() })]

    #[test]
    fn an_expression_on_columns_equals_a_script_row_by_row(expression in number()) {
        let source = "output out: events { x: float, n: int };
            fn on_step() { for i in 0..9 { out.emit(#{ x: random_int(-4, 4) / 2, n: random_int(-3, 3) }); } }";
        let by_row = format!("input rows: events; output out: events {{ y: float }};
            fn on_rows(e) {{ let x = e.x; let n = e.n; out.emit(#{{ y: {expression} * 1.0 }}); }}");
        let mut system = alone("1s", transform(json!({ "derive": { "y": format!("{expression} * 1.0") }, "columns": ["y"] })));
        system.add("source", stepped(source)).add("rows", plain(&by_row)).connect("source", "it").connect("source", "rows");
        let probes = ["it.output", "rows.out"].map(|port| Probe::on(&mut system, port));
        run(&system);
        let [by_column, by_row] = probes.map(|probe| probe.take());
        prop_assert_eq!(by_column.len(), 18);
        prop_assert_eq!(by_column, by_row);
    }
}
