//! Files that are generated from the config types are current, and right.

use std::fs;

use serde_json::{Value as Json, json};
use simbraid::Registry;

use crate::project::repository;

fn assert_current(file: &str, generated: &str, command: &str) {
    let stored = fs::read_to_string(repository().join(file)).unwrap().replace("\r\n", "\n");
    assert!(stored == generated, "{file} is out of date: run `cargo run -- {command} > {file}`");
}

#[test]
fn the_schema_is_current() {
    assert_current("schemas/pipeline.schema.json", &simbraid::schema::pipeline(&Registry::builtin()), "schema");
}

#[test]
fn the_component_reference_is_current() {
    assert_current("docs/components.md", &simbraid::reference::manual(&Registry::builtin()), "components --all");
}

fn validator() -> jsonschema::Validator {
    jsonschema::validator_for(&serde_json::from_str(&simbraid::schema::pipeline(&Registry::builtin())).unwrap())
        .unwrap()
}

#[test]
fn the_schema_accepts_every_example() {
    let validator = validator();
    for path in crate::examples::paths() {
        let pipeline: Json = serde_saphyr::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        validator.validate(&pipeline).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    }
}

#[test]
fn the_schema_knows_each_types_own_settings() {
    let validator = validator();
    let accepts = |component: Json| validator.is_valid(&json!({"version": 1, "components": {"a": component}}));
    assert!(accepts(json!({"type": "logger", "format": "csv", "lat_lon": "$geographic"})));
    assert!(!accepts(json!({"type": "loger"})));
    assert!(!accepts(json!({"type": "logger", "rate": "1/s"})));
    assert!(!accepts(json!({"type": "logger", "format": "xls"})));
    assert!(!accepts(json!({"type": "random-trips", "rate": 1200})));
    assert!(!validator.is_valid(&json!({"version": 2})));
}
