//! A run that is saved and restored equals one that is not.

use serde_json::json;
use simbraid_engine::{System, Time};

use crate::rig::*;

const EACH: &str = r#"
    input level: m previous; input news: events;
    output said: events { what: text }; output count: int;
    state memory = #{ list: [1, 2.5, "x", 'c', (), true], bytes: blob(2, 7), span: 1..3 };
    metric heard = 0;
    fn on_start() { every("beat", 0.7); after("once", 1.2); }
    fn on_beat() { count += 1; memory.list.push(random()); said.emit(#{ what: `${memory} ${level} ${me.x}` }); }
    fn on_once() { cancel("beat"); every("beat", 0.4); }
    fn on_news(e) { heard += 1; }
    fn on_leave() { said.emit(#{ what: `left at ${me.x} after ${heard}` }); }"#;

const SINGLE: &str = r#"
    input cars: table { x: m }; output level: m; output news: events { n: int }; output copy: table { x: m };
    state before = (); state xs = [0.0].to_column(); parameter gain = 2;
    fn on_step() {
        level = random() * gain + xs.sum() + (before?.len() ?? 0);
        before = cars; xs = cars.x;
        news.emit(#{ n: 1 }); copy.publish(cars);
    }"#;

fn busy_system() -> System {
    let mut system = per_vehicle(EACH, json!({}));
    let figures = json!({ "n": "count()", "spread": "std(time)", "first": "first(what)" });
    system.add("road", road_with::<false>());
    system.add("single", script(SINGLE, json!({ "step": "900ms" })));
    system.add("sums", transform(json!({ "by": ["id"], "window": "2s", "aggregate": figures })));
    system.add(
        "copies",
        script("output log: events {}; fn on_start() { log.emit(#{}); }", json!({ "per": "single.copy" })),
    );
    system.connect("road", "single").connect("single.level", "it.level").connect("single.news", "it.news");
    system.connect("it.said", "sums");
    system
}

#[test]
fn saving_and_restoring_at_any_time_changes_nothing() {
    let mut system = busy_system();
    let probes = ["it.said", "it.instances", "sums.output", "copies.log"].map(|port| Probe::on(&mut system, port));
    let metrics = run(&system).metrics("it");
    let expected = probes.each_ref().map(Probe::take);
    assert!(expected.iter().all(|rows| rows.len() >= 2));
    for tenths in 0..60 {
        let (mut first, mut second) = (build(&system), build(&system));
        first.run_until(Time::from_nanos(tenths * 100_000_000)).unwrap();
        second.restore(&first.save().unwrap()).unwrap();
        second.run().unwrap();
        assert_eq!(probes.each_ref().map(Probe::take), expected, "at {tenths} tenths");
        assert_eq!(second.metrics("it"), metrics);
    }
}

#[test]
fn what_cannot_be_saved_is_named() {
    let mut simulation = build(&per_vehicle("state fine = 1;\nstate later = [|x| x];", json!({})));
    simulation.run_until(Time::ZERO).unwrap();
    assert_has(&simulation.save().unwrap_err().to_string(), &["line 2", "instance `a`: `later`: it holds a function"]);
}

#[test]
fn the_state_of_another_script_is_refused() {
    let mut first = build(&alone("1s", plain("state a = 1;")));
    first.run_until(Time::ZERO).unwrap();
    let refused = build(&alone("1s", plain("state b = 1;"))).restore(&first.save().unwrap());
    assert_has(&refused.unwrap_err().to_string(), &["other state"]);
}
