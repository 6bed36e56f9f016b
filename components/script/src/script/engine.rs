//! The one Rhai engine that runs all scripts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rhai::Engine;

use super::intrinsics::node;
use crate::host;

pub(super) static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    let mut engine = host::engine();
    node::register(&mut engine);
    engine
});

/// The name of each function that the engine has, with the numbers of arguments that it takes.
pub(super) static NATIVE_FUNCTIONS: LazyLock<BTreeMap<String, BTreeSet<usize>>> = LazyLock::new(|| {
    let signature = |info: rhai::FuncInfo| Some((info.metadata.name.to_string(), info.metadata.num_params));
    let keywords = [("type_of", 1), ("Fn", 1), ("is_shared", 1), ("is_def_fn", 2), ("is_def_fn", 3), ("contains", 2)];
    let keywords = keywords.map(|(name, arity)| (name.to_owned(), arity));
    let mut functions = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, arity) in ENGINE.collect_fn_metadata(None, signature, true).into_iter().chain(keywords) {
        functions.entry(name).or_default().insert(arity);
    }
    functions.retain(|name, _| rhai::is_valid_identifier(name) && name != "sleep");
    functions
});
