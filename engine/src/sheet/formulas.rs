//! Keeps text in a CSV file from being run as a formula when a spreadsheet opens it.

use crate::Text;

/// Puts an apostrophe before a text that a spreadsheet would run as a formula.
pub fn guard(text: Text) -> Text {
    if is_formula(text.trim_start_matches('\'')) { format!("'{text}").into() } else { text }
}

/// Undoes [`guard`].
pub fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest.trim_start_matches('\''))).unwrap_or(text)
}

/// Road ids such as `-4711#2` start with a sign, but hold nothing that could be run.
fn is_formula(text: &str) -> bool {
    let harmless = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_digit() || b".#_".contains(&byte));
    text.starts_with(['=', '@', '\t', '\r']) || text.strip_prefix(['+', '-']).is_some_and(|rest| !harmless(rest))
}
