//! Bulk work on columns within scripts.

use serde_json::json;
use simbraid_engine::Value;

use crate::rig::*;

fn of_columns(expression: &str) -> Value {
    evaluate("const X = [3.0, -1.0, 4.0].to_column(); const N = [1, 2, 3].to_column();", expression)
}

#[test]
fn arithmetic_masks_and_reductions_work_on_whole_columns() {
    assert_eq!(of_columns("(2 * X + N / 2 - 1).to_array()"), vec![5.5, -2.0, 8.5].into());
    assert_eq!(of_columns("let y = -X; y += 1; y /= 2; (abs(y) ** 2).to_array()"), vec![1.0, 1.0, 2.25].into());
    assert_eq!(of_columns("X.filter(X > 0 & !(N == 3) | N == 2).to_array()"), vec![3.0, -1.0].into());
    assert_eq!(of_columns("X.filter(true && X > 0 && N < 3 || N == 2 || false).to_array()"), vec![3.0, -1.0].into());
    assert_eq!(of_columns("choose(X < 0, 0, max(X, 3.5)).to_array()"), vec![3.5, 0.0, 4.0].into());
    let reduced = "[X.sum(), N.sum(), X.mean(), N.std(), X.min(), X.max(), X.arg_min(), count(X > 0), X[-1], X.len()]";
    assert_eq!(of_columns(reduced), vec![6.0, 6.0, 2.0, 1.0, -1.0, 4.0, 1.0, 2.0, 4.0, 3.0].into());
    assert_eq!(of_columns("any(X < 0) && !all(X < 0) && sqrt(X).max() == 2"), true.into());
    assert_eq!(of_columns("let s = ``; for name in `car` + N { s += name; } s"), "car1car2car3".into());
}

#[test]
fn misused_columns_are_errors_with_advice() {
    let failing =
        |body: &str| failure(&alone("1s", plain(&format!("const X = [1, 2].to_column(); fn on_start() {{ {body} }}"))));
    assert_has(&failing("if X > 1 {}"), &["`choose`"]);
    assert_has(&failing("X + [1].to_column()"), &["2 rows and another 1"]);
    assert_has(&failing("X.filter(X)"), &["mask"]);
    assert_has(&failing("X[2]"), &["no row 2"]);
}

fn watching(code: &str, port: &str) -> Vec<String> {
    let mut system = alone("4s", script(code, json!({ "step": "2s" })));
    system.add("road", road()).connect("road", "it");
    watch(&system, port)
}

#[test]
fn a_batch_is_emitted_from_columns_and_unread_columns_stay_uncomputed() {
    let code = r#"input cars: table; output out: events { id: text, note: text, half?: m };
        fn on_step() {
            let far = cars.filter(cars.x > 0).sort_by(cars.x.filter(cars.x > 0));
            out.emit(#{ id: far.id, note: "far", half: far.x / 2 });
        }"#;
    assert_eq!(watching(code, "it.out"), ["2: b far 1.0", "2: a far 10.0", "4: b far 2.0"]);
}

#[test]
fn a_published_table_keeps_each_ids_key() {
    let code =
        "input cars: table { x: m }; output out: table { x: m }; fn on_step() { out.publish(cars.sort_by(cars.x)); }";
    assert_eq!(watching(code, "it.out"), ["0: a 0.0", "2: b 2.0", "2: a 20.0", "4: b 4.0"]);
    let mut system = alone("4s", stepped(code));
    system.add("road", road()).connect("road", "it").add("each", script("", json!({ "per": "it.out" })));
    assert_eq!(run(&system).metric("each", "instances"), Some(Value::Int(2)));
    let twice = plain(r#"output out: table {}; fn on_start() { out.publish(#{ id: ["a", "a"] }); }"#);
    assert_has(&failure(&alone("1s", twice)), &["two rows have the id `a`"]);
}

#[test]
fn rows_are_found_by_id_and_iterated() {
    let code = r#"input cars: table { x: m }; output sum: m;
        fn on_step() { sum = cars.find("b")?.x ?? -1; for car in cars { sum += car.x; } }"#;
    assert_eq!(watching(code, "it.sum"), ["0: -1.0", "2: 24.0", "4: 8.0"]);
}
