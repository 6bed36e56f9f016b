//! Operators on bits for floats that are whole, such as the bytes in a frame's array.

use std::any::TypeId;

use rhai::{Dynamic, Engine};
use simbraid_engine::{Error, Kind, Value};

use super::convert::value_of_kind;
use super::fault::raise;

pub(super) fn register(engine: &mut Engine) {
    let (int, float) = (TypeId::of::<i64>(), TypeId::of::<f64>());
    for symbol in ["&", "|", "^", "<<", ">>"] {
        for types in [[float, int], [int, float], [float, float]] {
            engine.register_raw_fn(symbol, types, move |context, arguments| {
                let whole = |given: &Dynamic| match value_of_kind(given, Kind::Int) {
                    Ok(Value::Int(number)) => Ok(Dynamic::from_int(number)),
                    _ => Err(raise(Error::new(format!("`{symbol}` needs whole numbers, not {given}")))),
                };
                context.call_native_fn_raw(symbol, false, &mut [&mut whole(arguments[0])?, &mut whole(arguments[1])?])
            });
        }
    }
}
