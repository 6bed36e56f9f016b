//! A setting that is an expression, alone or with its unit.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use simbraid_engine::Unit;

/// A computed column. It is written as its expression, or as `{expression: ..., unit: ...}`.
#[derive(Clone, Debug, Serialize)]
pub struct Derived {
    /// The Rhai expression.
    pub expression: String,
    /// The SI unit that the expression's result is in.
    pub unit: Option<Unit>,
}

impl From<&str> for Derived {
    fn from(expression: &str) -> Self {
        Self { expression: expression.into(), unit: None }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LongForm {
    expression: String,
    #[serde(default)]
    unit: Option<Unit>,
}

struct EitherForm;

impl<'de> Visitor<'de> for EitherForm {
    type Value = Derived;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an expression, or `{expression: ..., unit: ...}`")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Derived, E> {
        Ok(text.into())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Derived, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Derived, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Derived, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Derived, E> {
        self.visit_str(&format!("{value:?}"))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Derived, A::Error> {
        let LongForm { expression, unit } = LongForm::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Derived { expression, unit })
    }
}

impl<'de> Deserialize<'de> for Derived {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EitherForm)
    }
}

impl JsonSchema for Derived {
    fn schema_name() -> Cow<'static, str> {
        "Derived".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["string", "number", "boolean", "object"],
            "description": "an expression, alone or with the unit of its result",
            "properties": {
                "expression": { "type": "string", "description": "The Rhai expression." },
                "unit": { "type": ["string", "null"], "description": "The SI unit that its result is in." },
            },
            "required": ["expression"],
            "additionalProperties": false,
        })
    }
}
