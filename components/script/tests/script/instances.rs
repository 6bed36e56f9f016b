//! One instance per row of a table. See [`road`] for who is there when.

use serde_json::json;
use simbraid_engine::Value;

use crate::rig::*;

#[test]
fn an_instance_lives_as_long_as_its_row_and_has_its_own_state() {
    let code = r#"
        output log: events { what: text, x: m };
        state steps = 0;
        fn on_start() { log.emit(#{ what: "start", x: me.x }); }
        fn on_step() { steps += 1; }
        fn on_leave() { log.emit(#{ what: `${me.id.to_upper()}${steps}`, x: me.x }); }"#;
    let system = per_vehicle(code, json!({ "step": "1s" }));
    assert_eq!(watch(&system, "it.log"), ["0: a start 0.0", "1: b start 1.0", "3: a A3 20.0", "5: b B4 4.0"]);
}

#[test]
fn signal_outputs_are_gathered_to_a_table() {
    let code = "output far: bool; output steps: int = 10; fn on_step() { far = me.x > 3; steps += 1; }";
    let expected = [
        "0: a false 11",
        "1: a false 11",
        "1: b false 10",
        "2: a true 12",
        "2: b false 11",
        "3: b false 11",
        "4: b true 12",
    ];
    assert_eq!(watch(&per_vehicle(code, json!({ "step": "2s" })), "it.instances"), expected);
}

const SENDER: &str = r#"output out: events { to: text };
    fn on_step() { if time == 3 { for to in ["a", "b", "c", "", "b"] { out.emit(#{ to: to }); } } }"#;

#[test]
fn events_go_to_their_instance_even_as_it_leaves_and_to_all_without_an_id() {
    let code = "input mail: events by to; output got: events { to: text } by me_id; fn on_mail(e) { got.emit(e); }";
    let mut system = per_vehicle(code, json!({}));
    system.add("sender", stepped(SENDER)).connect("sender", "it.mail");
    assert_eq!(watch(&system, "it.got"), ["3: a a", "3: b b", "3: b ", "3: b b"]);
    assert_eq!(
        run(&system).metrics("it"),
        [("instances".into(), Value::Int(2)), ("undelivered".into(), Value::Int(1))]
    );
}

#[test]
fn a_batch_handler_gets_its_instances_share_and_a_stream_without_ids_goes_to_all() {
    let counting = |by: &str| {
        let code = format!(
            "input mail: events {by}; output got: events {{ n: int }}; fn on_mail_batch(m) {{ got.emit(#{{ n: m.len }}); }}"
        );
        let mut system = per_vehicle(&code, json!({}));
        system.add("sender", stepped(SENDER)).connect("sender", "it.mail");
        watch(&system, "it.got")
    };
    assert_eq!(counting("by to"), ["3: a 1", "3: b 3"]);
    assert_eq!(counting(""), ["3: b 5"]);
}

#[test]
fn timers_belong_to_their_instance_and_die_with_it() {
    let code = r#"output log: events {};
        fn on_start() { every("beat", 1.75); }
        fn on_beat() { log.emit(#{}); }
        fn on_leave() { after("beat", 0.1); }"#;
    assert_eq!(watch(&per_vehicle(code, json!({})), "it.log"), ["1.75: a", "2.75: b", "4.5: b"]);
}

#[test]
fn the_row_can_be_extrapolated() {
    let code = "input me: table extrapolate; output at: events { x: m }; fn on_step() { if time == 1.5 { at.emit(#{ x: me.x }); } }";
    assert_eq!(watch(&per_vehicle(code, json!({ "step": "500ms" })), "it.at"), ["1.5: a 15.0", "1.5: b 1.5"]);
}

#[test]
fn each_instance_draws_from_its_own_stream() {
    let draws = |extra: &str| {
        let code = format!(
            "output r: events {{ x: float }}; fn on_step() {{ {extra} if time == 2 {{ r.emit(#{{ x: random() }}); }} }}"
        );
        watch(&per_vehicle(&code, json!({ "step": "1s" })), "it.r")
    };
    let (quiet, busy) = (draws(""), draws(r#"if me.id == "a" { random(); }"#));
    assert_ne!(quiet[0][5..], quiet[1][5..]);
    assert_ne!(quiet[0], busy[0]);
    assert_eq!(quiet[1], busy[1]);
}

#[test]
fn an_error_names_the_line_the_time_and_the_instance() {
    let system = per_vehicle("fn on_step() {\n  if me.speed == 1 { throw \"too slow\"; }\n}", json!({ "step": "1s" }));
    assert_has(&failure(&system), &["`it` failed at 1", "line 2, column 22", "instance `b`: too slow"]);
    assert_has(
        &problems(&per_vehicle("fn on_start() { me.sped }", json!({}))),
        &["line 1, column 20", "did you mean `speed`?"],
    );
}
