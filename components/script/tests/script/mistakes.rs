//! Mistakes in scripts, and when they are found.

use serde_json::json;
use simbraid_script::ScriptConfig;

use crate::rig::*;

#[test]
fn these_mistakes_are_found_before_the_run() {
    let cases: &[(&str, &[&str])] = &[
        ("fn on_start() {\n  let x = ;\n}", &["code", "line 2, column 11"]),
        ("state a = 1\nstate b = 2;", &["';'"]),
        ("input a: m\ninput b: m;", &["line 1, column 11", "`;` is missing"]),
        ("paramter x = 1;", &["did you mean `parameter`?"]),
        ("let x = 1;", &["`state`"]),
        ("print(1);", &["top level"]),
        ("input x: flaot;", &["column 10", "did you mean `float`?"]),
        ("input x: m extrapolated;", &["did you mean `extrapolate`?"]),
        ("output x;", &["needs its type"]),
        ("state x = 1; state x = 2;", &["declared twice"]),
        ("state time = 1;", &["has a meaning"]),
        ("state match = 1;", &["cannot be a name"]),
        ("state a = b; state b = 1;", &["no value yet"]),
        ("input x: m;", &["nothing is connected to `it.x`"]),
        ("fn on_strat() {}", &["did you mean `on_start`?"]),
        ("fn onStart() {}", &["did you mean `on_start`?"]),
        ("fn on_start(x) {}", &["takes no arguments"]),
        ("fn on_step() {}", &["no `step`"]),
        ("fn on_leave() {}", &["`per`"]),
        ("input trips: events; fn on_trip(e) {}", &["did you mean `on_trips`?", "has no handler"]),
        ("input trips: events { id: text }; fn on_trips(e) { e.idd }", &["did you mean `id`?"]),
        (
            "fn on_start() { after(\"wake\", 1); } fn on_waek() {}",
            &["`wake` has no handler", "did you mean `on_wake`?"],
        ),
        ("parameter limit = 1; fn on_start() { limt }", &["did you mean `limit`?"]),
        ("fn on_start() { let count = 1; [1].map(|x| cuont) }", &["did you mean `count`?"]),
        ("parameter p = 1; fn on_start() { p = 2; }", &["cannot be changed"]),
        ("output y: m; fn on_start() { let y = 2; }", &["hides"]),
        ("fn on_start() { sqr(2) }", &["did you mean `sqrt`?"]),
        ("fn on_start() { [].puhs(2) }", &["did you mean `push`?"]),
        ("fn f(a) {} fn on_start() { f(1, 2) }", &["takes 1 argument"]),
        ("output o: events { x: m }; fn on_start() { o.emit(#{ y: 1 }); }", &["no field `y`"]),
        ("output o: events { x: m }; fn on_start() { o.emit(#{}); }", &["`x` is missing"]),
        ("output o: events { x: m }; fn on_start() { o.send(#{ x: 1 }); }", &["`o.emit("]),
        ("output o: events { x: m }; fn on_start() { o = 1; }", &["`o.emit("]),
        ("fn on_start() { me.x }", &["`per`"]),
        ("fn on_start() { map.bounds() }", &["`map: city`"]),
        ("fn on_start() { sleep(1); }", &["cannot sleep"]),
        ("fn on_start() { timestamp() }", &["unknown function"]),
        ("fn on_start() { eval(\"1\") }", &["eval"]),
    ];
    for (code, expected) in cases {
        assert_has(&problems(&alone("1s", plain(code))), expected);
    }
    assert_has(&problems(&alone("1s", stepped(""))), &["no `on_step`"]);
    assert_has(&problems(&alone("1s", ScriptConfig::default())), &["needs `file` or `code`"]);
}

#[test]
fn all_mistakes_in_names_come_at_once() {
    let found = problems(&alone("1s", plain("fn on_start() {\n a;\n b();\n}\nfn on_stop() {}")));
    assert_has(&found, &["line 2", "line 3", "line 5"]);
}

#[test]
fn each_function_reports_its_own_syntax_error() {
    let code = "fn a() { let x = ; }\nfn b() { if true { 1 }\nprivate fn c() { 1 }\nstate s = 1;\nprivate fn d() { 1 and 2 }\nfn e() {}\nstate t = 1 +;";
    let found = problems(&alone("1s", plain(code)));
    assert_has(&found, &["line 1, column 18", "line 2", "line 5", "`&&` for `and`", "line 7"]);
    assert_eq!(found.lines().count(), 4, "{found}");
    let found = problems(&alone("1s", plain("input x: flaot;\nfn a() { let x = ; }\nparamter y = 1;")));
    assert_has(&found, &["`float`", "line 2", "`parameter`"]);
    assert_eq!(found.lines().count(), 3, "{found}");
    assert_has(&problems(&alone("1s", plain("fn a() {}\nfn a() {}"))), &["line 2", "already"]);
}

#[test]
fn one_mistake_does_not_lead_to_others() {
    let mut system = alone("1s", plain("parameter gain = 1; input u: m = 0; fn on_start() { gian }"));
    system.add("source", plain("output y: float;")).connect("source", "it.gain");
    assert_eq!(problems(&system).lines().count(), 1);
}

#[test]
fn a_field_of_an_open_input_is_checked_against_its_source() {
    let mut system = alone("1s", plain("input news: events; fn on_news(e) { if false { e.sped + e.spede } }"));
    system.add("source", plain("output out: events { speed: m/s };")).connect("source", "it");
    assert_has(&problems(&system), &["column 50", "did you mean `speed`?", "column 59", "`spede`"]);
}

#[test]
fn these_mistakes_stop_the_run_at_their_line() {
    let cases = [
        ("y = \"fast\";", "float is needed"),
        ("#{ a: 1 }.b", "no field `b`"),
        ("\"7\" == 7", "text cannot be compared with int"),
        ("() < 7", "cannot be compared"),
        ("[1, 2][2 / 2]", "`div(a, b)`"),
        ("9223372036854775807 + 1", "overflow"),
        ("true && time", "true or false"),
        ("y += \"a\";", "float is needed"),
        ("let m = #{ a: 1 }; m.b + 1", "no field `b`"),
        ("LIST[1]", "out of bounds"),
        ("this.x = 1;", "`state"),
        ("o.emit(#{ n: 1.5 });", "field `n`"),
        ("let e = #{ m: 1 }; o.emit(e);", "no field `m`"),
        ("at(\"t\", -1);", "has passed"),
        ("after(\"t\", -1e300);", "-1e300 s"),
        ("every(\"t\", 0);", "not a step"),
        ("Fn(\"sleep\").call(1)", "cannot sleep"),
    ];
    for (statement, expected) in cases {
        let code = format!(
            "const LIST = [1]; output y: m; output o: events {{ n: int }};\nfn helper() {{\n{statement}\n}}\nfn on_step() {{ helper(); after(\"t\", 9); }} fn on_t() {{}}"
        );
        assert_has(&failure(&alone("1s", script(&code, json!({ "step": "1s" })))), &["line 3", expected]);
    }
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 400,
        ..Default::default()
    })]

    #[test]
    fn a_script_with_a_piece_missing_runs_or_is_refused_but_never_panics(start in 0..1000_usize, len in 1..12_usize) {
        let text = include_str!("../../../../scripts/slow_zone.rhai");
        let code: String = text.lines().filter(|line| !line.starts_with("//")).collect::<Vec<_>>().join("\n");
        let start = start % (code.len() - len);
        let system = per_vehicle(&format!("{}{}", &code[..start], &code[start + len..]), json!({ "step": "1s" }));
        if let Ok(mut simulation) = system.plan().and_then(|plan| plan.build(&Default::default())) {
            let outcome = simulation.run().map_err(|failure| failure.to_string());
            proptest::prop_assert!(!outcome.is_err_and(|failure| failure.contains("panicked")));
        }
    }
}
