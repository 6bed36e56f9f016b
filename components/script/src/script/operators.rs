//! Binary operators in scripts. Numbers are worked out here, and all else is handed to Rhai.

use rhai::{Dynamic, EvalContext};
use simbraid_engine::{Error, Result};

use super::intrinsics::node::Item;
use crate::host::convert::type_name;
use crate::host::fault::{Outcome, raise};
use crate::kernels::Comparison;

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Compare(Comparison),
}

#[derive(Clone, Copy)]
pub(super) struct Operator {
    symbol: &'static str,
    operation: Operation,
}

const OPERATORS: [(&str, Operation); 10] = [
    ("+", Operation::Add),
    ("-", Operation::Subtract),
    ("*", Operation::Multiply),
    ("/", Operation::Divide),
    ("==", Operation::Compare(Comparison::Equal)),
    ("!=", Operation::Compare(Comparison::Unequal)),
    ("<", Operation::Compare(Comparison::Less)),
    ("<=", Operation::Compare(Comparison::AtMost)),
    (">", Operation::Compare(Comparison::Greater)),
    (">=", Operation::Compare(Comparison::AtLeast)),
];

impl Operator {
    pub fn written(symbol: &str) -> Option<Self> {
        OPERATORS.into_iter().find(|(own, _)| *own == symbol).map(|(symbol, operation)| Self { symbol, operation })
    }

    /// The result, unless either is no number or an integer overflows.
    #[inline(always)]
    pub fn of_numbers(self, a: &Item, b: &Item) -> Option<Item> {
        if let (&Item::Int(a), &Item::Int(b)) = (a, b) {
            return match self.operation {
                Operation::Add => a.checked_add(b).map(Item::Int),
                Operation::Subtract => a.checked_sub(b).map(Item::Int),
                Operation::Multiply => a.checked_mul(b).map(Item::Int),
                Operation::Divide => Some(Item::Float(a as f64 / b as f64)),
                Operation::Compare(comparison) => Some(Item::Bool(comparison.holds(&a, &b))),
            };
        }
        let (a, b) = (a.number()?, b.number()?);
        Some(match self.operation {
            Operation::Add => Item::Float(a + b),
            Operation::Subtract => Item::Float(a - b),
            Operation::Multiply => Item::Float(a * b),
            Operation::Divide => Item::Float(a / b),
            Operation::Compare(comparison) => Item::Bool(comparison.holds(&a, &b)),
        })
    }

    #[inline(always)]
    pub fn apply(self, context: &mut EvalContext, a: Item, b: Item) -> Outcome<Item> {
        match self.of_numbers(&a, &b) {
            Some(result) => Ok(result),
            None => self.of_others(context, a.into_dynamic(), b.into_dynamic()),
        }
    }

    #[inline(never)]
    fn of_others(self, context: &mut EvalContext, mut a: Dynamic, mut b: Dynamic) -> Outcome<Item> {
        if let Operation::Compare(comparison) = self.operation
            && let Some(holds) = compare(comparison, &a, &b).map_err(raise)?
        {
            return Ok(Item::Bool(holds));
        }
        context.call_native_fn_raw(self.symbol, false, &mut [&mut a, &mut b]).map(Item::of)
    }
}

/// Compares texts and bools, and refuses what Rhai would call false without a word, such as
/// `"7" == 7`. Gives `None` for what is left to Rhai.
fn compare(comparison: Comparison, a: &Dynamic, b: &Dynamic) -> Result<Option<bool>> {
    if let (Ok(a), Ok(b)) = (a.as_immutable_string_ref(), b.as_immutable_string_ref()) {
        return Ok(Some(comparison.holds(a.as_str(), b.as_str())));
    }
    if let (Ok(a), Ok(b)) = (a.as_bool(), b.as_bool()) {
        return Ok(Some(comparison.holds(&a, &b)));
    }
    let either = |test: fn(&Dynamic) -> bool| test(a) || test(b);
    if matches!(comparison, Comparison::Equal | Comparison::Unequal) && either(Dynamic::is_unit) {
        return Ok(Some(comparison.holds(&a.is_unit(), &b.is_unit())));
    }
    let are_texts = either(Dynamic::is_string) && either(Dynamic::is_char);
    match are_texts || either(Dynamic::is_variant) || a.type_id() == b.type_id() {
        true => Ok(None),
        false => Err(Error::new(format!("{} cannot be compared with {}", type_name(a), type_name(b)))),
    }
}
