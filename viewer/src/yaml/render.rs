//! Writes values as a person would in a pipeline file: in brackets where they fit on the line, and else in blocks.

use serde_json::{Value as Json, json};

use super::parse;

pub(super) const WIDTH: usize = 120;

/// A map as the text of a YAML file.
pub fn to_yaml(map: &Json) -> String {
    format!("{}\n", block(map, 0, true).trim_start())
}

/// A value on one line.
pub(super) fn inline(value: &Json, in_flow: bool) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Json::Array(items) => format!("[{}]", joined(items.iter().map(|item| inline(item, true)).collect())),
        Json::Object(map) => {
            format!(
                "{{{}}}",
                joined(map.iter().map(|(key, it)| format!("{}: {}", key_text(key), inline(it, true))).collect())
            )
        }
        Json::String(text) if is_plain(text, in_flow) => text.clone(),
        // JSON is YAML too, but for a few characters that it leaves unescaped.
        _ => value
            .to_string()
            .chars()
            .map(|it| if is_unprintable(it) { format!("\\u{:04x}", it as u32) } else { it.into() })
            .collect(),
    }
}

/// A text between these quotes, unless it would need escapes.
pub(super) fn quoted(text: &str, quote: char) -> Option<String> {
    (!text.contains(|it| it == quote || it == '\\' || is_unprintable(it))).then(|| format!("{quote}{text}{quote}"))
}

fn is_unprintable(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn is_plain(text: &str, in_flow: bool) -> bool {
    let is_word =
        text.starts_with(|it: char| it.is_alphanumeric() || "$._/".contains(it)) && !text.contains(is_unprintable);
    // Readers of YAML 1.1 take `7:30` for a number.
    let is_clock_time = text.chars().all(|it| it.is_ascii_digit() || ":.".contains(it)) && text.contains(':');
    is_word
        && !is_clock_time
        && !(in_flow && text.contains([',', '[', ']', '{', '}']))
        && parse(&format!("- {text}")).is_ok_and(|it| it == json!([text]))
}

pub(super) fn key_text(key: &str) -> String {
    inline(&key.into(), true)
}

/// What follows the colon of a key that begins at `indent` and ends at `column`. A `section` is never in brackets.
pub(super) fn after_colon(value: &Json, indent: usize, column: usize, section: bool) -> String {
    let line = format!(" {}", inline(value, false));
    let is_filled =
        value.as_array().is_some_and(|it| !it.is_empty()) || value.as_object().is_some_and(|it| !it.is_empty());
    match value {
        Json::String(text) if is_verse(text) => {
            let lines =
                text.lines().map(|line| format!("\n{:1$}{line}", "", if line.is_empty() { 0 } else { indent + 2 }));
            format!(" |{}{}", if text.ends_with('\n') { "" } else { "-" }, lines.collect::<String>())
        }
        _ if is_filled && (section || column + line.chars().count() > WIDTH || line.contains("\\n")) => {
            block(value, indent + 2, false)
        }
        _ => line,
    }
}

/// Whether a text has several lines, and can follow a `|` as it is.
fn is_verse(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    text.contains('\n')
        && !body.is_empty()
        && body.trim() == body
        && !body.contains(|it| it != '\n' && is_unprintable(it))
}

/// A line for each entry or item, each after its line break.
pub(super) fn block(value: &Json, indent: usize, are_sections: bool) -> String {
    let entry = |(key, value): (&String, &Json)| {
        let key = key_text(key);
        format!("\n{:indent$}{key}:{}", "", after_colon(value, indent, indent + key.chars().count() + 1, are_sections))
    };
    match value {
        Json::Object(map) => map.iter().map(entry).collect(),
        _ => value
            .as_array()
            .into_iter()
            .flatten()
            .map(|item| format!("\n{:indent$}- {}", "", inline(item, false)))
            .collect(),
    }
}
