//! How times, units and quantities are taken from text.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::Visitor;
use serde::{Deserializer, de};

use crate::{Error, Result};

/// Splits a leading decimal number from what follows it.
pub(crate) fn split_number(text: &str) -> (&str, &str) {
    let bytes = text.as_bytes();
    let digits = |from: usize| {
        let sign = usize::from(matches!(bytes.get(from), Some(b'+' | b'-')));
        let count = bytes[from + sign..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
        if count == 0 { 0 } else { sign + count }
    };
    let mut end = digits(0);
    if end > 0 && matches!(bytes.get(end), Some(b'e' | b'E')) && digits(end + 1) > 0 {
        end += 1 + digits(end + 1);
    }
    (&text[..end], text[end..].trim_start())
}

/// Deserialises a type through its text, which may be written as a bare number. An error's advice
/// follows its message on a second line.
pub(crate) fn deserialize_text<'de, D, T>(deserializer: D, expecting: &'static str) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err = Error>,
{
    struct Parse<T>(&'static str, PhantomData<T>);

    impl<T: FromStr<Err = Error>> Visitor<'_> for Parse<T> {
        type Value = T;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(|error: Error| match error.advice() {
                Some(advice) => E::custom(format!("{}\n{advice}", error.message())),
                None => E::custom(error),
            })
        }

        fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }

        // The shortest digits that give this float are the digits that were written.
        fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }
    }

    let visitor = Parse(expecting, PhantomData);
    match deserializer.is_human_readable() {
        true => deserializer.deserialize_any(visitor),
        false => deserializer.deserialize_str(visitor),
    }
}

/// The schema of a type that is written as text, or as a bare number if `$bare`.
macro_rules! quantity_schema {
    ($type:ident, $description:literal, $bare:expr) => {
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let types: &[&str] = if $bare { &["string", "number"] } else { &["string"] };
                schemars::json_schema!({ "type": types, "description": $description })
            }
        }
    };
}
pub(crate) use quantity_schema;
