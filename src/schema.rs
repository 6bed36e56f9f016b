//! The JSON Schema of pipeline files, made from the config types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value as Json, json};

use crate::Registry;
use crate::pipeline::format::{LongConnection, LongInput, LongOutput, PipelineFile, TimedChange};
use crate::pipeline::registry::NESTED;

/// Draft 7 is what YAML editors support best.
pub(crate) fn generator() -> SchemaGenerator {
    SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator()
}

/// The schema, as the text of `pipeline.schema.json`.
pub fn pipeline(registry: &Registry) -> String {
    let mut generator = generator();
    let mut schema = PipelineFile::json_schema(&mut generator).to_value();
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    let (mut definitions, mut cases, mut types) = (json!({}), Vec::new(), Vec::new());
    for (name, kind) in &registry.types {
        let mut settings = (kind.schema)(&mut generator).to_value();
        allow_parameters(&mut settings);
        // A file that extends another states only what differs.
        settings.as_object_mut().and_then(|settings| settings.remove("required"));
        settings["properties"]["type"] = json!({"const": name});
        types.push(json!({"const": name, "description": settings["description"]}));
        definitions[name] = settings;
        let has_type = json!({"type": "object", "properties": {"type": {"const": name}}, "required": ["type"]});
        cases.push(json!({"if": has_type, "then": {"$ref": format!("#/definitions/{name}")}}));
    }
    let mut long = LongConnection::json_schema(&mut generator).to_value();
    allow_parameters(&mut long);
    for key in ["duration", "start", "date", "seed"] {
        or_parameter(&mut schema["properties"][key]);
    }
    schema["properties"]["components"]["additionalProperties"] = json!({
        "type": ["object", "null"],
        "properties": {"type": {"description": "The kind of component.", "anyOf": types}},
        "allOf": cases,
    });
    let short = json!({"type": "string", "pattern": "->", "description": "source.output -> target.input"});
    schema["properties"]["connections"]["items"] = json!({"anyOf": [short, long]});
    let changes = &mut schema["properties"]["changes"];
    changes["items"] = TimedChange::json_schema(&mut generator).to_value();
    allow_parameters(changes);
    allow_parameters(&mut schema["properties"]["groups"]);
    allow_parameters(&mut schema["properties"]["checkpoints"]);
    let long_ports =
        [("inputs", "to", LongInput::json_schema as fn(&mut _) -> _), ("outputs", "from", LongOutput::json_schema)];
    for (section, key, long) in long_ports {
        let (mut long, ends) = (
            long(&mut generator).to_value(),
            json!({"type": ["string", "array", "null"], "items": {"type": "string"}}),
        );
        long["properties"][key]["type"] = json!(["string", "array"]);
        schema["properties"][section]["additionalProperties"] = json!({"anyOf": [ends, long]});
    }
    if let Some(nested) = definitions.get_mut(NESTED) {
        for section in ["components", "connections", "changes", "groups", "inputs", "outputs"] {
            nested["properties"][section]["anyOf"][0] = json!({"$ref": format!("#/properties/{section}")});
        }
    }
    schema["required"] = json!(["version"]);
    definitions["parameter"] = json!({"type": ["string", "null"], "pattern": "^\\$\\w+$", "description": "A parameter, or null for the default."});
    schema["definitions"] = definitions;
    format!("{schema:#}\n")
}

/// Lets each setting, however deep, be `$name` or null instead.
fn allow_parameters(schema: &mut Json) {
    let Some(schema) = schema.as_object_mut() else { return };
    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("properties", Json::Object(properties)) => properties.values_mut().for_each(or_parameter),
            ("items" | "additionalProperties", inner @ Json::Object(_)) => or_parameter(inner),
            ("anyOf" | "oneOf" | "allOf", Json::Array(cases)) => cases.iter_mut().for_each(allow_parameters),
            _ => {}
        }
    }
}

fn or_parameter(schema: &mut Json) {
    allow_parameters(schema);
    let Some(own) = schema.as_object_mut() else { return };
    // Editors show these only from the outermost schema.
    let mut outer: Json =
        ["description", "default"].into_iter().filter_map(|key| Some((key, own.shift_remove(key)?))).collect();
    outer["anyOf"] = json!([schema.take(), {"$ref": "#/definitions/parameter"}]);
    *schema = outer;
}
