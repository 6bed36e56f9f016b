//! Sorting and ranges that take integers and floats alike, where Rhai's own do not.

use std::ops::{Range, RangeInclusive};

use rhai::{Array, Dynamic, Engine, FuncRegistration};
use simbraid_engine::Error;

use super::convert::number;
use super::fault::{Outcome, raise};
use super::limits::charge;

pub(super) fn register(engine: &mut Engine) {
    for (in_place, as_copy, descending) in [("sort", "order", false), ("sort_desc", "order_desc", true)] {
        let sorting = move |array: &mut Array| sort(array, descending);
        FuncRegistration::new(in_place).with_purity(false).register_into_engine(engine, sorting);
        engine.register_fn(as_copy, move |mut array: Array| sorting(&mut array).map(|()| array));
    }
    engine
        .register_fn("contains", |range: Range<i64>, item: f64| (range.start as f64..range.end as f64).contains(&item));
    engine.register_fn("contains", |range: RangeInclusive<i64>, item: f64| {
        (*range.start() as f64..=*range.end() as f64).contains(&item)
    });
}

/// NaN counts as the largest number.
fn sort(array: &mut Array, descending: bool) -> Outcome<()> {
    charge(array.len());
    let all = |test: fn(&Dynamic) -> bool| array.iter().all(test);
    if array.len() < 2 || all(Dynamic::is_int) || all(Dynamic::is_bool) || all(Dynamic::is_char) {
        array.sort_by_key(|item| (item.as_int().ok(), item.as_bool().ok(), item.as_char().ok()));
    } else if all(Dynamic::is_string) {
        array.sort_by_cached_key(|item| item.clone().into_immutable_string().ok());
    } else if all(|item| number(item).is_some()) {
        array.sort_by(|a, b| {
            let [a, b] = [a, b].map(|item| number(item).unwrap_or_default());
            a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
        });
    } else {
        let error = Error::new("only an array of numbers, of texts or of bools has an order of its own");
        return Err(raise(error.help("give a function that compares two items, as in `sort(|a, b| sign(a.x - b.x))`")));
    }
    if descending {
        array.reverse();
    }
    Ok(())
}
