//! Files that are generated from the config types are current.

use std::fs;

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
