//! Makes `switch` match as `==` does.
//!
//! Rhai finds a case by its hash, which tells `2` from `2.0`. So every whole float becomes an
//! integer, both in the cases and in the value that is looked up.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rhai::{ASTNode, Dynamic, Engine, Position, Stmt, SwitchCasesCollection, Token};

use crate::host;

/// The cases of each `switch` in a file, by its place.
pub(super) type Cases = BTreeMap<Position, SwitchCasesCollection>;

static WHOLE_PARSER: LazyLock<Engine> = LazyLock::new(|| {
    let mut parser = host::configured(Engine::new_raw);
    #[allow(deprecated, reason = "Rhai marks its unstable API so, and its version is pinned")]
    parser.on_parse_token(|token, _, _| match &token {
        Token::FloatConstant(float) => whole(*float.0).map_or(token, Token::IntegerConstant),
        _ => token,
    });
    parser
});

fn whole(value: f64) -> Option<i64> {
    (value.fract() == 0.0 && value.abs() < i64::MAX as f64).then_some(value as i64)
}

/// Rhai keeps nothing of a case but its hash, so the text is parsed once more.
pub(super) fn cases(text: &str) -> Cases {
    let mut cases = Cases::new();
    if let Some(Ok(ast)) = text.contains("switch").then(|| WHOLE_PARSER.compile(text)) {
        ast.walk(&mut |path| note(path, &mut cases));
    }
    cases
}

fn note(path: &[ASTNode], cases: &mut Cases) -> bool {
    match path.last() {
        Some(ASTNode::Stmt(Stmt::Switch(switch, position))) => drop(cases.insert(*position, switch.1.clone())),
        // Rhai's walk leaves this value out.
        Some(ASTNode::Stmt(Stmt::BreakLoop(Some(value), ..))) => {
            return value.walk(&mut Vec::new(), &mut |path| note(path, cases));
        }
        _ => {}
    }
    true
}

/// The value as it is looked up among the [`cases`].
pub(super) fn subject(mut value: Dynamic) -> Dynamic {
    value.deep_scan(|part| {
        if let Some(integer) = part.as_float().ok().and_then(whole) {
            *part = integer.into();
        }
    });
    value
}
