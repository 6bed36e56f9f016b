//! The example scripts, and those in the manual.

use std::path::{Path, PathBuf};

use serde_json::json;
use simbraid_engine::Value;
use simbraid_script::ScriptConfig;

use crate::rig::*;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn example(name: &str, mut settings: serde_json::Value) -> ScriptConfig {
    settings["file"] = json!(repository().join("scripts").join(name));
    serde_json::from_value(settings).unwrap()
}

#[test]
fn the_cruise_control_settles_where_its_force_equals_the_drag() {
    let mut system = alone("2min", example("cruise_control.rhai", json!({ "step": "100ms" })));
    system.add("car", example("car.rhai", json!({ "step": "10ms" }))).connect("it", "car").connect("car", "it");
    // 0.4 kg/m at (25 m/s)^2 is 0.25 kN.
    let force: f64 = watch(&system, "it.force").last().unwrap().strip_prefix("120: ").unwrap().parse().unwrap();
    assert!((force - 0.25).abs() < 1e-6, "{force}");
}

#[test]
fn the_slow_zone_limits_a_vehicle_and_lifts_the_limit() {
    let parameters = json!({ "centre_x": 10, "radius": 5, "limit": "18km/h", "compliance": 1 });
    let settings = json!({ "step": "1s", "per": "road.vehicles", "parameters": parameters });
    let mut system = alone("5s", example("slow_zone.rhai", settings));
    system.add("road", road());
    assert_eq!(watch(&system, "it.commands"), ["1: a speed 5.0", "2: a speed NaN"]);
}

#[test]
fn the_congestion_watch_finds_the_slow_vehicle() {
    let mut system = alone("2s", example("congestion.rhai", json!({ "step": "1s" })));
    system.add("road", road()).connect("road", "it");
    assert_eq!(watch(&system, "it.queues"), ["1: b 1.0 0.0", "2: b 2.0 0.0"]);
    assert_eq!(watch(&system, "it.mean_speed"), ["0: 10.0", "1: 5.5", "2: 5.5"]);
    assert_eq!(run(&system).metric("it", "longest_queue"), Some(Value::Int(1)));
}

/// Each block of Rhai in the manual is a whole script.
#[test]
fn every_script_in_the_manual_runs() {
    let manual = std::fs::read_to_string(repository().join("docs/scripts.md")).unwrap();
    let blocks: Vec<&str> = manual.split("```rhai").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(blocks.len() >= 6);
    let arrivals = r#"output out: events { id: text, duration: s };
        fn on_step() { out.emit(#{ id: "a", duration: time * 300 }); }"#;
    for code in blocks {
        let mut settings = json!({ "step": code.contains("on_step").then_some("1s") });
        settings["per"] = json!(code.contains("// per: traffic.vehicles").then_some("traffic.vehicles"));
        let mut system = alone("20s", script(code, settings));
        system.add("traffic", road()).add("arrivals", stepped(arrivals));
        system.add("speed", stepped("output out: m/s; fn on_step() { out = time * 2; }"));
        system.add("detour", crate::decisions::asker::<false>());
        for (input, source) in
            [("vehicles", "traffic"), ("arrivals", "arrivals"), ("speed", "speed"), ("detour", "detour")]
        {
            if code.contains(&format!("input {input}")) {
                system.connect(source, &format!("it.{input}"));
            }
        }
        run(&system);
    }
}
