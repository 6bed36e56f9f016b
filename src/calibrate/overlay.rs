//! Writes a pipeline that extends another, and states only what differs.

use std::path::Path;

use serde_json::Value as Json;

/// The keys that say what is simulated. The others only name, check or vary it.
const KEYS: [&str; 6] = ["start", "duration", "date", "seed", "groups", "components"];

/// The YAML that turns the pipeline `base`, which is in the file `extends`, into `fitted`. Both are resolved.
pub(super) fn write(comment: &str, extends: &str, base: &Json, fitted: &Json) -> String {
    let mut text = format!("# {comment}\nversion: 1\nextends: {}\nsweep: null\n", Json::from(extends));
    // Scripts go on importing from beside the base.
    if let Some(folder) = Path::new(extends).parent().filter(|it| *it != Path::new("") && base["folder"].is_null()) {
        text.push_str(&format!("folder: {}\n", Json::from(folder.to_string_lossy())));
    }
    KEYS.iter().for_each(|key| write_change(&mut text, 0, key, &base[key], &fitted[key]));
    text
}

fn write_change(text: &mut String, depth: usize, key: &str, old: &Json, new: &Json) {
    if old == new {
        return;
    }
    let is_plain =
        key.starts_with(char::is_alphabetic) && key.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    text.push_str(&format!(
        "{}{}:",
        "  ".repeat(depth),
        if is_plain { key.into() } else { Json::from(key).to_string() }
    ));
    match (old, new) {
        (Json::Object(before), Json::Object(after)) => {
            text.push('\n');
            for key in after.keys().chain(before.keys().filter(|key| !after.contains_key(*key))) {
                write_change(text, depth + 1, key, &old[key], &new[key]);
            }
        }
        (_, Json::Array(items)) => {
            text.push_str(&format!(" [{}]\n", items.iter().map(Json::to_string).collect::<Vec<_>>().join(", ")));
        }
        _ => text.push_str(&format!(" {new}\n")),
    }
}
