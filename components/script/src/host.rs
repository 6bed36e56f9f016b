//! Rhai as scripts and expressions have it: its settings and its functions.

mod arrays;
mod bits;
pub(crate) mod columns;
pub(crate) mod convert;
pub(crate) mod fault;
pub(crate) mod limits;

use std::any::TypeId;
use std::sync::LazyLock;

use rhai::module_resolvers::DummyModuleResolver;
use rhai::{Dynamic, Engine, ImmutableString, OptimizationLevel};
use simbraid_engine::{Error, LazyColumn, tell};

use crate::kernels::{AS_IN_RHAI, Function, MATHEMATICS, Operand};
use fault::{Outcome, raise};

/// Parses, and knows the names of types. It has no library, and runs nothing.
pub(crate) static PARSER: LazyLock<Engine> = LazyLock::new(|| configured(Engine::new_raw));

pub(crate) fn configured(new: fn() -> Engine) -> Engine {
    // This fails if a program that embeds us has set a seed of its own, which is as fixed as ours.
    let _ = rhai::config::hashing::set_hashing_seed(Some([0x73, 0x69, 0x6d, 0x62]));
    let mut engine = new();
    // The optimiser would fold `1 / 2` to 0 before the linker has replaced the operator. The linker
    // also resolves imports and refuses unknown variables, with better messages than Rhai's.
    engine.set_optimization_level(OptimizationLevel::None);
    engine.set_module_resolver(DummyModuleResolver);
    engine.set_fail_on_invalid_map_property(true);
    // The interner has a lock, which parallel runs would share.
    engine.set_max_strings_interned(0);
    engine.disable_symbol("eval");
    engine.on_print(|text| tell(text)).on_debug(|text, _, _| tell(text));
    engine.register_fn("sleep", |_: i64| Outcome::<()>::Err(raise(no_sleep())));
    engine.register_fn("sleep", |_: f64| Outcome::<()>::Err(raise(no_sleep())));
    engine.register_type_with_name::<Error>("error").register_fn("to_string", |error: &mut Error| error.to_string());
    limits::register(&mut engine);
    columns::register(&mut engine);
    engine
}

/// An engine with all functions.
pub(crate) fn engine() -> Engine {
    let mut engine = configured(Engine::new);
    arrays::register(&mut engine);
    bits::register(&mut engine);
    register_kernels(&mut engine);
    engine
}

pub(crate) fn no_sleep() -> Error {
    Error::new("a script cannot sleep").help("set a timer with `after`")
}

/// Registers each kernel for every mix of argument types that Rhai does not serve itself.
fn register_kernels(engine: &mut Engine) {
    let column = TypeId::of::<LazyColumn>();
    let numbers = [TypeId::of::<i64>(), TypeId::of::<f64>()];
    let all = [numbers[0], numbers[1], column, TypeId::of::<bool>(), TypeId::of::<ImmutableString>()];
    let mathematics = MATHEMATICS.iter().map(|function| (function, true));
    for (function, for_numbers) in mathematics.chain(AS_IN_RHAI.iter().map(|function| (function, false))) {
        for mix in 0..all.len().pow(function.arity as u32) {
            let types: Vec<TypeId> =
                (0..function.arity as u32).map(|place| all[mix / all.len().pow(place) % all.len()]).collect();
            let replaces = for_numbers && types.iter().all(|one| numbers.contains(one));
            if replaces || types.contains(&column) || matches!(function.name, "choose" | "to_text") {
                engine.register_raw_fn(function.name, types, move |_, arguments| {
                    apply(function, arguments).map_err(raise)
                });
            }
        }
    }
}

fn apply(function: &Function, arguments: &[&mut Dynamic]) -> simbraid_engine::Result<Dynamic> {
    let operand = |index: usize| convert::operand(arguments[index]);
    let result = match arguments.len() {
        1 => function.apply(&[operand(0)?]),
        2 => function.apply(&[operand(0)?, operand(1)?]),
        _ => function.apply(&[operand(0)?, operand(1)?, operand(2)?]),
    };
    Ok(match result? {
        Operand::One(value) => convert::dynamic(&value),
        Operand::Many(column) => {
            limits::charge_rows(column.get().len());
            Dynamic::from(column)
        }
    })
}
