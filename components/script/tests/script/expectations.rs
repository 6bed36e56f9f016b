//! A pipeline's `expect` lines.

use std::collections::BTreeMap;

use simbraid_engine::{Result, Text, Value};
use simbraid_script::{Expectation, Verdict};

use crate::rig::assert_has;

fn metrics() -> BTreeMap<Text, Vec<(Text, Value)>> {
    BTreeMap::from([
        ("traffic".into(), vec![("overlaps".into(), Value::Int(0)), ("mean_duration".into(), 250.5.into())]),
        ("my-traffic".into(), vec![("overlaps".into(), Value::Int(3))]),
        ("loop".into(), vec![("default".into(), "traffic.overlaps".into())]),
    ])
}

fn compile(text: &str) -> Result<Expectation> {
    let names = metrics().into_iter().map(|(name, own)| (name, Some(own.into_iter().map(|(name, _)| name).collect())));
    Expectation::compile(text, &names.chain([("broken".into(), None)]).collect())
}

fn verdict(text: &str) -> Result<Verdict> {
    compile(text)?.evaluate(&metrics())
}

#[test]
fn a_verdict_shows_each_value_once() {
    let values = vec![("traffic.mean_duration".into(), 250.5.into()), ("traffic.overlaps".into(), Value::Int(0))];
    let text = "traffic.mean_duration > 300 && traffic.overlaps == 0 || traffic.mean_duration < 1";
    assert_eq!(verdict(text), Ok(Verdict { holds: false, values }));
}

#[test]
fn names_may_hold_hyphens_or_be_keywords() {
    let all = [
        "my-traffic.overlaps-traffic.overlaps == 3",
        "loop.default == \"traffic.overlaps\"",
        "traffic.mean_duration < 5min && traffic.mean_duration > 4 min",
        "my-traffic.overlaps / 2 == 1.5 && traffic.overlaps < 1e-20",
        "traffic.mean_duration in 250..251 && (traffic.mean_duration - 251).abs() <= 0.5",
    ];
    for text in all {
        assert_eq!(verdict(text).map(|verdict| verdict.holds), Ok(true), "{text}");
    }
}

#[test]
fn mistakes_have_their_place_and_the_nearest_name() {
    let refused = |text| compile(text).unwrap_err().to_string();
    assert_has(&refused("1 < trafic.overlaps"), &["column 5", "unknown component `trafic`", "`traffic`?"]);
    assert_has(&refused("my-trafic.overlaps > 0"), &["unknown component `my-trafic`", "`my-traffic`?"]);
    assert_has(&refused("0 == traffic.overlap"), &["column 6", "no metric `overlap`", "`overlaps`?"]);
    assert_has(&refused("traffic == 0"), &["is a component"]);
    assert_has(&refused("traffic.overlaps = 0"), &["line 1"]);
    assert_has(&refused(""), &["incomplete"]);
    assert!(compile("broken.anything > 0").is_ok());
    assert_has(&verdict("traffic.overlaps + 1").unwrap_err().to_string(), &["not true or false"]);
}
