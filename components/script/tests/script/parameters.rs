//! Parameters: their types, units and tuning.

use serde_json::json;
use simbraid_engine::*;

use crate::rig::*;

fn given(declaration: &str, value: serde_json::Value) -> System {
    let code = format!("{declaration}; metric seen = 0; fn on_start() {{ seen = p; }}");
    alone("1s", script(&code, json!({ "parameters": { "p": value } })))
}

#[test]
fn a_given_value_takes_the_declared_type_and_unit() {
    let cases: [(_, _, Value); 13] = [
        ("parameter p = 1", json!(2), Value::Int(2)),
        ("parameter p = 1", json!(2.5), 2.5.into()),
        ("parameter p = 1.5", json!(2), 2.0.into()),
        ("parameter p = true", json!(false), false.into()),
        ("parameter p = \"x\"", json!(4711), "4711".into()),
        ("parameter p: m/s = 1", json!("36km/h"), 10.0.into()),
        ("parameter p: km/h = 1", json!("10m/s"), 36.0.into()),
        ("parameter p: m/s = 1", json!(10), 10.0.into()),
        ("parameter p: text", json!(7), "7".into()),
        ("parameter p = \"x\"", json!(7.5), "7.5".into()),
        ("parameter p: min", json!("1h30min"), 90.0.into()),
        ("parameter p: [m] = []", json!(["1km", 5]), vec![1000.0, 5.0].into()),
        ("parameter p = [1]", json!([2, 3]), vec![2.0, 3.0].into()),
    ];
    for (declaration, value, expected) in cases {
        assert_eq!(run(&given(declaration, value)).metric("it", "seen"), Some(expected), "{declaration}");
    }
}

#[test]
fn a_default_may_be_a_quantity_and_use_earlier_parameters() {
    assert_eq!(evaluate("parameter a: m/s = \"36km/h\"; parameter b = a * 2;", "b"), 20.0.into());
    let code = "parameter roads; metric last = 0; fn on_start() { last = roads[1].name; }";
    let system = alone("1s", script(code, json!({ "parameters": { "roads": ["a", { "name": "b" }] } })));
    assert_eq!(run(&system).metric("it", "last"), Some("b".into()));
}

#[test]
fn a_mistaken_parameter_is_refused() {
    assert_has(&problems(&given("parameter p: m/s = 1", json!("5kg"))), &["parameters.p", "a speed"]);
    assert_has(&problems(&given("parameter p = 1", json!("50km/h"))), &["must declare a unit"]);
    assert_has(&problems(&given("parameter p: int = 1", json!(1.5))), &["int is needed"]);
    assert_has(&problems(&given("parameter p: rad = 1", json!(90))), &["needs a unit"]);
    assert_has(&problems(&given("parameter p = true", json!("yes"))), &["bool is needed"]);
    assert_has(&problems(&given("parameter p: text", json!(7.0))), &["in quotes"]);
    let misspelt = script("parameter limit = 1; parameter needed;", json!({ "parameters": { "limt": 2 } }));
    assert_has(
        &problems(&alone("1s", misspelt)),
        &["parameters.limt", "did you mean `limit`?", "`needed` has no default"],
    );
    assert_has(&problems(&alone("1s", plain("parameter p = random();"))), &["set before the run"]);
}

#[test]
fn a_bare_number_is_refused_unless_the_unit_is_si() {
    for unit in ["km/h", "degC", "%", "min"] {
        for (kind, value) in [(unit.into(), json!(50)), (unit.into(), json!("50")), (format!("[{unit}]"), json!([50]))]
        {
            assert_has(&problems(&given(&format!("parameter p: {kind}"), value)), &[&format!("write `50{unit}`")]);
        }
    }
}

#[test]
fn a_recorded_default_reads_back_as_itself() {
    for declared in [": km/h = 100 / 3", ": degC = -0.1", ": % = 7", ": min = 1e-20", ": /h = 600", ": [km] = [0.1, 2]"]
    {
        let code =
            format!("parameter p{declared}; parameter far: m = 1 / 0; metric seen = 0; fn on_start() {{ seen = p; }}");
        let system = alone("1s", plain(&code));
        let filled = system.plan().unwrap().components()[0].filled.clone();
        let [(_, recorded)] = &filled[..] else { panic!("no pipeline can give infinity, but there is {filled:?}") };
        let again = given(&format!("parameter p{declared}"), recorded.clone());
        assert_eq!(run(&again).metric("it", "seen"), run(&system).metric("it", "seen"), "{declared}");
    }
}

#[test]
fn a_scalar_parameter_is_tunable() {
    let code = "parameter gain: m = 1; output y: m; metric changes = 0; fn on_step() { y = gain; } fn on_gain() { changes += 1; }";
    let mut system = alone("2s", stepped(code));
    let probe = Probe::on(&mut system, "it.y");
    let mut simulation = build(&system);
    simulation.tune("1500ms".parse().unwrap(), "it", "gain", 3.0).unwrap();
    simulation.run().unwrap();
    assert_eq!(probe.take(), ["0: 1.0", "1: 1.0", "2: 3.0"]);
    assert_eq!(simulation.metric("it", "changes"), Some(Value::Int(1)));
}

struct Ruler;

impl Resource for Ruler {
    fn queries(&self) -> &'static [Query] {
        &[Query { name: "mark", arguments: &[("x", Kind::Float)], doc: "" }]
    }

    fn query(&self, _: &str, arguments: &[Value]) -> Result<serde_json::Value> {
        let [Value::Float(x)] = arguments else { panic!("the argument was not cast") };
        Ok(json!({ "twice": [x * 2.0] }))
    }
}

impl Config for Ruler {
    fn describe(&self, _: &mut Describe) -> Option<Interface> {
        Some(Interface::new(Timing::OnEvents).provides("ruler"))
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        build.provide(&(), || Ok(Self))?;
        Ok(Box::new(Self))
    }
}

impl Component for Ruler {
    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_resource_is_queried_by_methods_that_are_checked_before_the_run() {
    let querying = |query: &str| {
        let code = format!("metric x = 0; fn on_start() {{ x = {query}; }}");
        let mut system = alone("1s", script(&code, json!({ "map": "ruler" })));
        system.add("ruler", Ruler);
        system
    };
    assert_eq!(run(&querying("map.mark(2).twice[0]")).metric("it", "x"), Some(4.0.into()));
    assert_eq!(run(&querying("[3].map(|x| map.mark(x).twice[0])")).metric("it", "x"), Some(vec![6.0].into()));
    assert_has(&problems(&querying("map.marc(2)")), &["did you mean `mark`?"]);
    assert_has(&problems(&querying("map.mark()")), &["`map.mark(x)`"]);
    assert_has(&failure(&querying("map.mark(`a`)")), &["argument `x`"]);
}
