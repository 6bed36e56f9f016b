//! When handlers run, and what their ports carry.

use serde_json::json;
use simbraid_engine::*;

use crate::rig::*;

const RAMP: &str = "output level: m; fn on_step() { level = min(time, 2); }";

#[test]
fn what_on_step_sets_appears_in_the_same_instant_and_in_the_readers_unit() {
    let mut system = alone("2s", stepped("input level: cm; output copy: float; fn on_step() { copy = level; }"));
    system.add("ramp", stepped(RAMP)).connect("ramp", "it");
    assert_eq!(watch(&system, "it.copy"), ["0: 0.0", "1: 100.0", "2: 200.0"]);
}

#[test]
fn a_signals_handler_runs_only_when_it_changes() {
    let mut system =
        alone("5s", plain("input level; output seen: events { v: m }; fn on_level(v) { seen.emit(#{ v: v }); }"));
    system.add("ramp", stepped(RAMP)).connect("ramp", "it");
    assert_eq!(watch(&system, "it.seen"), ["0: 0.0", "1: 1.0", "2: 2.0"]);
}

#[test]
fn an_output_is_published_only_when_it_is_set() {
    let system = alone("3s", stepped("output n: int = 5; fn on_step() { if time == 2 { n += 4 / 2; } }"));
    assert_eq!(watch(&system, "it.n"), ["0: 5", "2: 7"]);
}

#[test]
fn arrays_and_extrapolated_signals_are_read() {
    let source = "output rays: [m]; output level: m; fn on_step() { rays = [1, time]; level = time; }";
    let reader =
        "input rays: [cm]; input level: m extrapolate; output sum: float; fn on_step() { sum = rays[1] + level; }";
    let mut system = alone("1500ms", script(reader, json!({ "step": "500ms" })));
    system.add("source", stepped(source)).connect("source.rays", "it.rays").connect("source.level", "it.level");
    assert_eq!(watch(&system, "it.sum"), ["0: 0.0", "0.5: 0.0", "1: 101.0", "1.5: 101.5"]);
}

#[test]
fn an_open_input_takes_over_its_sources_fields_in_si() {
    let source = r#"output out: events { name: text, v: km/h, note?: text };
        fn on_start() { out.emit(#{ v: 36, name: "a" }); out.emit(#{ name: "b", v: 72, note: "!" }); }"#;
    let relay = "input news: events; output out: events { name: text, v: m/s, note: text };
        fn on_news(e) { e.v += 1; out.emit(e); }";
    let mut system = alone("1s", plain(relay));
    system.add("source", plain(source)).connect("source", "it");
    assert_eq!(watch(&system, "it.out"), ["0: a 11.0 ", "0: b 21.0 !"]);
}

#[test]
fn a_circle_of_signals_is_an_algebraic_loop_unless_an_input_is_previous() {
    let circle = |option: &str| {
        let mut system =
            alone("3s", stepped(&format!("input u: float {option}; output y: float; fn on_step() {{ y += u; }}")));
        system.add("control", stepped("input y; output u: float; fn on_step() { u = (8 - y) / 2; }"));
        system.connect("it", "control").connect("control", "it");
        system
    };
    assert_has(&problems(&circle("")), &["algebraic loop", "control.u -> it.u"]);
    assert_eq!(watch(&circle("previous"), "it.y"), ["0: 0.0", "1: 4.0", "2: 6.0", "3: 7.0"]);
}

#[test]
fn previous_holds_without_a_circle_too() {
    let mut system =
        alone("2s", stepped("input level: m previous = -1; output copy: m; fn on_step() { copy = level; }"));
    system.add("ramp", stepped(RAMP)).connect("ramp", "it");
    assert_eq!(watch(&system, "it.copy"), ["0: -1.0", "1: 0.0", "2: 1.0"]);
}

const TIMERS: &str = r#"
    output log: events { what: text };
    fn on_start() { every("blink", 1); after("stop", "2500ms"); after("never", 1); cancel("never"); at("late " + 1, 4); }
    fn on_blink() { log.emit(#{ what: "blink" }); }
    fn on_stop() { cancel("blink"); every("idle", 1, 0); }
    fn on_timer(name) { log.emit(#{ what: name }); }
    fn on_finish() { log.emit(#{ what: "end" }); }"#;

#[test]
fn timers_fire_repeat_and_cancel_and_only_one_shots_keep_a_run_going() {
    let mut system = System::new(Clock::default());
    system.add("it", plain(TIMERS));
    let expected = ["1: blink", "2: blink", "2.5: idle", "3.5: idle", "4: late 1", "4: end"];
    assert_eq!(watch(&system, "it.log"), expected);
}

#[test]
fn a_timer_at_60_hz_does_not_drift() {
    let code = r#"metric n = 0; metric last = 0.0; fn on_start() { every("frame", "60Hz"); } fn on_frame() { n += 1; last = time; }"#;
    let simulation = run(&alone("100s", plain(code)));
    assert_eq!(simulation.metrics("it"), [("n".into(), Value::Int(6000)), ("last".into(), 100.0.into())]);
}

#[test]
fn a_timer_without_delay_fires_in_the_same_instant_but_not_for_ever() {
    let once = r#"output n: int; fn on_step() { after("now", 0); } fn on_now() { n += 1; }"#;
    assert_eq!(watch(&alone("1s", stepped(once)), "it.n"), ["0: 1", "1: 2"]);
    let endless = r#"fn on_start() { after("again", 0); } fn on_again() { after("again", 0); }"#;
    assert_has(&failure(&alone("1s", plain(endless))), &["`again` keeps firing"]);
}

#[test]
fn a_script_reads_the_runs_clock_and_reports_metrics_in_si() {
    let mut system = System::new(Clock { start: "10s".parse().unwrap(), ..Clock::lasting("4s".parse().unwrap()) });
    let code = "/// The clock.\nmetric all = []; metric v: km/h = 36; fn on_step() { all = [time, step, run_start, run_duration]; }";
    system.add("it", script(code, json!({ "step": "2s" })));
    let simulation = run(&system);
    assert_eq!(
        simulation.metrics("it"),
        [("all".into(), vec![14.0, 2.0, 10.0, 4.0].into()), ("v".into(), 10.0.into())]
    );
    let declared = &simulation.plan().components()[0].interface.metrics;
    assert_eq!((declared[0].doc.as_str(), declared[1].unit.as_str()), ("The clock.", "m/s"));
}

#[test]
fn random_numbers_depend_on_the_seed_and_the_name_alone() {
    let draw = |name: &str, seed, crowded| {
        let mut system = system("1s");
        let config = plain("metric x = 0.0; fn on_start() { x = random(); }");
        system.add(name, config.clone()).add("aaa", if crowded { config } else { plain("") });
        let mut simulation = system.plan().unwrap().build(&Environment { seed, ..Environment::default() }).unwrap();
        simulation.run().unwrap();
        simulation.metric(name, "x").unwrap()
    };
    assert_eq!(draw("it", 3, false), RandomKey::new(3).named("it").stream().uniform().into());
    assert_eq!(draw("it", 3, false), draw("it", 3, true));
    assert_ne!(draw("it", 3, false), draw("it", 4, false));
}
